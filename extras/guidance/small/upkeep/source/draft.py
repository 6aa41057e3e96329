"""The new texts of a project's files. Nothing is written until all are there, and then as one edit."""

import ast
import re
from dataclasses import dataclass, field
from functools import lru_cache, partial

from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.upkeep.source import spans
from support import files, textfile
from support.errors import Failure
from support.workspace import edits, patching, syntax
from tools import Workdir

OTHER_CODING = re.compile(r"(?i)(?:#.*\n)?#.*coding[:=][ \t]*(?!utf)\w")
_decoded = lru_cache(maxsize=256)(textfile.decode)


@dataclass
class Draft:
    work: Workdir
    files: list[str]
    spared: set[str]  # these must not change
    changed: dict[str, str] = field(default_factory=dict)
    _loaded: dict[str, bytes | None] = field(default_factory=dict)

    def original(self, path: str) -> str:
        """Empty if there is no such file."""
        return self._file(path).plain

    def _file(self, path: str) -> textfile.TextFile:
        if path not in self._loaded:
            self._loaded[path] = files.read(self.work.path(path))
        found = _decoded(self._loaded[path] or b"")
        if found is None:
            raise Failure(f"{path} is not a text file.")
        return found

    def text(self, path: str) -> str:
        return self.changed[path] if path in self.changed else self.original(path)

    def tree(self, path: str) -> ast.Module:
        return spans.parsed(path, self.text(path))

    def put(self, path: str, text: str) -> None:
        before = self.text(path)
        if syntax.problem(path, text) and (problem := syntax.new_problem(path, before, text)):
            raise Unusable(f"{path} would not parse: {problem}")
        foreign = sorted(each for each in set(text) - set(before) if not each.isascii())
        if foreign and (OTHER_CODING.match(before) or not self._file(path).encoding.startswith("utf")):
            raise Unusable(f"{path} is not in UTF-8, and would get the character {foreign[0]}.")
        self.changed[path] = text

    def with_line(self, pattern: str) -> list[str]:
        """The files that have a matching line, or that have changed and so may have one."""
        work, known = self.work, set(self.files)
        found = [path for path, _, _ in work.tree.search(pattern, work.root, skip=work.is_secret) if path in known]
        return sorted({*found, *self.changed})

    def write(self) -> None:
        self.work.apply([self._edit(path) for path in self.changed if self._differs(path)])

    def _differs(self, path: str) -> bool:
        return self.changed[path] != self.original(path) or self._loaded[path] is None

    def _edit(self, path: str) -> edits.Edit:
        text = self.changed[path]
        old_files = [self._file(each).text for each in self.changed if self._loaded[each]]
        if self._loaded[path] is None and all("\r\n" in each for each in old_files):
            text = text.replace("\n", "\r\n")
        change = partial(patching.rewrite, content=text) if text.strip() else lambda _: ""
        return edits.prepare(path, self._loaded[path], change, self.work.mask)

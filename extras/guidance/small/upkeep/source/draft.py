"""The new texts of a project's files. Nothing is written until all are there, and then as one edit."""

from dataclasses import dataclass, field
from functools import partial

from support import files, textfile
from support.errors import Failure
from support.workspace import edits, patching, syntax
from tools import Workdir


@dataclass
class Draft:
    work: Workdir
    files: list[str]
    spared: set[str]  # these must not change
    changed: dict[str, str] = field(default_factory=dict)
    _loaded: dict[str, bytes | None] = field(default_factory=dict)

    def original(self, path: str) -> str:
        """Empty if there is no such file."""
        if path not in self._loaded:
            self._loaded[path] = files.read(self.work.path(path))
        found = textfile.decode(self._loaded[path] or b"")
        if found is None:
            raise Failure(f"{path} is not a text file.")
        return found.plain

    def text(self, path: str) -> str:
        return self.changed[path] if path in self.changed else self.original(path)

    def put(self, path: str, text: str) -> None:
        if problem := syntax.new_problem(path, self.text(path), text):
            raise Failure(f"{path} would not parse: {problem}")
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
        change = partial(patching.rewrite, content=text) if text.strip() else lambda _: ""
        return edits.prepare(path, self._loaded[path], change, self.work.mask)

"""Show folders and files within a budget, and remember how much of each file has been shown."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from support import excerpts, files, textfile
from support.errors import Failure
from support.text import first_lines, size
from support.text import names as some_names
from support.workspace import hunks, lookalikes, notebooks, search, syntax
from support.workspace.tree import Tree, describe

MOST_ENTRIES = 300


def listing(tree: Tree, place: Path, glob: str, outline: bool, limit: int) -> str:
    """A folder's entries, the paths under it that fit a glob, or the outlines of its source files."""
    if not place.is_dir() and not outline:
        return describe(place)
    if not glob and not outline:
        entries, more = tree.listing(place, MOST_ENTRIES)
        return _bounded(entries, more, limit) or "The folder is empty."
    if place.is_file():
        names = [str(place.relative_to(tree.root))]
    elif glob:
        names = [name for name in tree.files(place, nested=True) if search.glob_matches(glob, name)]
    else:
        names = sorted(tree.walk(5000, place))
    if not outline:
        found = [lookalikes.listed(name) for name in names]
        none = f"No file matches {glob}. (Ignored files are not listed.){search.advice_on(glob)}"
        return _bounded(found, 0, limit) or none
    lines = syntax.outlines(tree.root, [name for name in names if not os.path.islink(tree.root / name)], limit)
    shown = first_lines(lines, limit - 80)
    if len(shown) < len(lines):
        shown = [*shown, "[There is more. Name a smaller folder.]"]
    elif shown and (others := [name for name in names if not syntax.is_source(name)]):
        shown = first_lines([*shown, f"[Without an outline: {some_names(others, 30)}]"], limit)
    return "\n".join(shown) or "No source files in a language that has outlines."


def _bounded(entries: list[str], more: int, limit: int) -> str:
    shown = first_lines(entries[:MOST_ENTRIES], limit - 80)
    more += len(entries) - len(shown)
    if more:
        shown = [*shown, f"[{more:,} more. Use a glob or grep to find a file.]"]
    return "\n".join(shown)


class Knowledge(Protocol):
    """The part of a conversation that says what the model has seen."""

    seen: dict[str, str]
    seen_whole: set[str]


@dataclass(frozen=True)
class Range:
    start: int = 1
    end: int | None = None
    numbered: bool = False


@dataclass
class Reader:
    """Shows files, and knows which edits the model has seen enough for."""

    root: Path
    knowledge: Knowledge
    emit: Callable[..., None]
    hide: Callable[[str], str]
    shown: dict[str, tuple[str, set[int]]] = field(default_factory=dict)  # a file's digest, and the lines shown of it

    def show(self, path: Path, wanted: Range, limit: int, convert: Callable[[bytes], str] | None = None) -> str:
        """Some lines of a file. `convert` gives the text of a format that is not plain text."""
        length = path.stat().st_size
        binary = f"{path.name} is a binary file of {size(length)}."
        if length > files.LARGEST and path.is_file() and not convert:
            with path.open("rb") as file:
                if textfile.decode(file.read(8192)) is None:
                    return binary
            self.record(path, None)
            return self._select(map(self.hide, excerpts.stream(path)), None, wanted, limit).text
        data = files.read(path) or b""
        found = textfile.TextFile(convert(data)) if convert else textfile.decode(data)
        if not found:
            return binary
        lines = hunks.lines_of(self.hide(notebooks.view(path.name, found.plain)))
        excerpt = self._select(lines, len(lines), wanted, limit)
        self._count_lines(path, data, excerpt.lines, len(lines))
        return excerpt.text

    def _select(self, lines: Iterable[str], total: int | None, wanted: Range, limit: int) -> excerpts.Excerpt:
        if wanted.numbered:
            lines = excerpts.with_numbers(lines)
        return excerpts.select(lines, total, wanted.start, None if wanted.end == -1 else wanted.end, limit)

    def _count_lines(self, path: Path, data: bytes, numbers: range, total: int) -> None:
        name, digest = self._name(path), files.digest(data)
        is_known = self.knowledge.seen.get(name) == digest
        earlier_digest, lines = self.shown.get(name, ("", set()))
        if not is_known or earlier_digest != digest:
            lines = set()
        lines.update(numbers)
        self.shown[name] = digest, lines
        self._record(name, digest, whole=len(lines) == total or (is_known and name in self.knowledge.seen_whole))

    def _name(self, path: Path) -> str:
        return lookalikes.listed(str(path.relative_to(self.root)))

    def record(self, path: Path, data: bytes | None, whole: bool = False) -> None:
        """Note that the model knows the file as it is now: all of it, or enough for an exact edit."""
        self._record(self._name(path), files.digest(data), whole)

    def _record(self, name: str, digest: str, whole: bool) -> None:
        if (self.knowledge.seen.get(name), name in self.knowledge.seen_whole) != (digest, whole):
            self.emit("file", path=name, digest=digest, whole=whole)

    def follow(self, name: str, before: str, after: str) -> None:
        """The model's own command has taken a file from one digest to another. It may go on with exact edits."""
        name = lookalikes.listed(name)
        if before != after and before and self.knowledge.seen.get(name) == before:
            self.emit("file", path=name, digest=after, whole=False)

    def knows(self, path: Path, data: bytes | None) -> bool:
        return self.knowledge.seen.get(self._name(path)) == files.digest(data)

    def is_partly_known(self, path: Path) -> bool:
        name = self._name(path)
        return bool(self.knowledge.seen.get(name)) and name not in self.knowledge.seen_whole

    def require_current(self, path: Path, data: bytes) -> None:
        if self.knowledge.seen.get(self._name(path)) and not self.knows(path, data):
            raise Failure(f"{self._name(path)} has changed since you read it. Read it again, then redo the edit.")

    def remark_on_write(self, path: Path) -> str:
        """For one that would bring back a file which someone else has taken away, or replace an unread one."""
        name = self._name(path)
        if not path.exists() and self.knowledge.seen.get(name):
            return f"\n{name} had been moved or deleted since you saw it. Check that it belongs here."
        if name not in self.knowledge.seen and path.is_file() and (length := path.stat().st_size):
            return f"\nIt held {size(length)} that you had not read. If you took it for a new file, tell the user."
        return ""

    def require_whole(self, path: Path) -> None:
        if path.exists() and self.is_partly_known(path):
            raise Failure(
                f"You have not seen all of {self._name(path)} as it is now, so a rewrite could lose the rest. "
                "Use `replace` or `diff`, or read all of it first."
            )

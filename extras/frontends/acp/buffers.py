"""Ask before writing to a file that has unsaved changes in the editor. A later save would lose one of the two."""

from collections.abc import Callable
from pathlib import Path

from support import files
from support.errors import Refusal
from support.text import names
from support.workspace.edits import Edit
from tools import Workdir

ACTION = "unsaved"
QUESTION = "The editor has unsaved changes to {}.\nSave first, or either they or this edit will be lost."


class Buffers:
    """`read` gives the editor's text of a file, or None if it does not tell."""

    def __init__(self, work: Workdir, read: Callable[[Path], str | None]) -> None:
        self.work, self.read = work, read
        self._on_disk: set[tuple[Path, str]] = set()  # what files have held: an editor may be slow to reload one

    def forget(self) -> None:
        """By the next message the editor has reloaded, and an earlier text is the user's own undo."""
        self._on_disk.clear()

    def require_saved(self, pending: dict[Path, Edit]) -> None:
        unsaved = [self.work.name(path) for path in pending if self._is_unsaved(path)]
        if unsaved and not self.work.ask(ACTION, QUESTION.format(names(unsaved))):
            raise Refusal(f"The user is editing {names(unsaved)}, so nothing was written. Finish, and say so.")
        self._on_disk |= {(path, _digest(edit.after)) for path, edit in pending.items() if edit.after is not None}

    def _is_unsaved(self, path: Path) -> bool:
        saved = files.read(path)
        if saved is None or not _is_utf8(saved):  # an editor may read another encoding differently
            return False
        self._on_disk.add((path, _digest(saved)))
        text = self.read(path)
        return text is not None and (path, _digest(text.encode(errors="replace"))) not in self._on_disk


def _is_utf8(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def _digest(data: bytes) -> str:
    """An editor's text may lack a file's byte-order mark, its carriage returns and its last line end."""
    return files.digest(b"\n".join(data.removeprefix(b"\xef\xbb\xbf").splitlines()).rstrip(b"\n"))

"""Copy a folder's files as they are, with or without git, and carry what changed in the copy back."""

import json
import os
import shutil
import stat
from base64 import b64decode, b64encode
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath

from support import files, places, textfile
from support.errors import Cancelled, Failure, StorageError, explain
from support.text import size
from support.workspace import hunks
from support.workspace.tree import Tree
from support.workspace.undo.keeping import MOST_BYTES, folders_above
from support.workspace.undo.snapshots import Snapshots
from support.workspace.undo.store import is_folder, is_kept, mode_of
from tools import Workdir


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes | None
    after: bytes | None
    mode: int | None  # None keeps the mode that the file has

    def headline(self) -> str:
        """What happens to the file, with all that a diff of its text would not show."""
        verb = "Change"
        if self.before is None:
            verb = "Create"
        elif self.after is None:
            verb = "Delete"
        old, new = (textfile.decode(data or b"") for data in (self.before, self.after))
        remarks = []
        if self.mode is not None and self.mode != (files.new_mode() if self.before is None else None):
            remarks.append(f"mode {self.mode:o}")
        if not (old and new):
            remarks.append(f"binary, {size(len(self.before or b''))} to {size(len(self.after or b''))}")
        elif self.after and (old.encoding, old.mark) != (new.encoding, new.mark):
            remarks.append(f"now in {new.encoding} with a byte order mark" if new.mark else f"now in {new.encoding}")
        if {".git", "tether.toml"} & set(PurePath(self.path.lower()).parts):
            remarks.append("GUARDED: it steers git or Tether")
        headline = f"{verb} {_shown(self.path)}"
        return f"{headline} ({'; '.join(remarks)})" if remarks else headline

    def diff(self) -> str:
        old, new = (textfile.decode(data or b"") for data in (self.before, self.after))
        if not (old and new) or old.text == new.text:
            return ""
        if all(each.text == each.plain.replace("\n", "\r\n") for each in (old, new)):
            return hunks.unified(_shown(self.path), old.plain, new.plain)  # CR LF throughout, so not worth showing
        return hunks.unified(_shown(self.path), old.text, new.text)


def _shown(name: str) -> str:
    """A name with a line feed in it could pass for lines of the patch."""
    return name if name.isprintable() else ascii(name)


def patch(edits: list[Edit]) -> str:
    return "".join([*(edit.headline() + "\n" for edit in edits), *(edit.diff() for edit in edits)])


def duplicate(work: Workdir, target: Path) -> list[str]:
    """Copy the files that are not ignored, and return the names of those that had to be left out."""
    ours = (places.config_home().resolve(), places.state_home().resolve())
    left_out, total = [], 0
    target.mkdir()
    for name in work.tree.files():
        source, goal = work.root / name, target / name
        if work.cancel.is_set():
            raise Cancelled
        if any(source.is_relative_to(home) and home.is_relative_to(work.root) for home in ours):
            continue
        goal.parent.mkdir(parents=True, exist_ok=True)
        try:
            found = source.lstat()
            end = Path(os.path.realpath(source)) if stat.S_ISLNK(found.st_mode) else None
            if end and end.is_relative_to(work.root):
                # Made relative: an absolute link would lead back to the real folder.
                goal.symlink_to(os.path.relpath(end, source.parent))
            elif stat.S_ISREG(found.st_mode) and found.st_size <= files.LARGEST:
                shutil.copy2(source, goal)
                total += found.st_size
            else:
                left_out.append(name)
        except (FileNotFoundError, PermissionError):
            left_out.append(name)
        if total > MOST_BYTES:
            raise Failure(f"The folder holds over {size(MOST_BYTES)}, too much to copy. List its data in .gitignore.")
    return left_out


def made_in(copy: Path) -> tuple[list[Edit], list[str]]:
    """What the last task changed in a copy, deletions first, and the changes that the write path cannot make."""
    edits, left_out = [], []
    with closing(Snapshots(Tree(copy), lambda _: None)) as snapshots:
        snapshots.recover()
        for change in snapshots.changes(snapshots.latest()):
            states = (change.before, "" if is_folder(change.after) else change.after)  # its files make a folder
            if all(stat.S_ISREG(mode_of(state)) and is_kept(state) for state in states if state):
                before, after = (snapshots.store.content(state) if state else None for state in states)
                new_mode = after is not None and mode_of(change.before) != mode_of(change.after)
                edits.append(Edit(change.path, before, after, mode_of(change.after) & 0o777 if new_mode else None))
            else:
                left_out.append(_shown(change.path))
    return sorted(edits, key=lambda edit: edit.after is not None), left_out


def ignored_among(work: Workdir, copy: Path, edits: list[Edit]) -> set[str]:
    """The new files that the real folder ignores, unless they were made on purpose and can be put there.

    The copy has no ignored files, so what a command writes under such a name is a by-product, such as `.coverage`.
    """
    ignored = work.tree.ignored([edit.path for edit in edits if edit.before is None])
    with closing(Snapshots(Tree(copy), lambda _: None)) as snapshots:
        written = snapshots.written_by_tools()
    deleted = {edit.before for edit in edits if edit.after is None}
    moved = {edit.path for edit in edits if edit.after and edit.after in deleted}
    on_purpose = written | moved
    return {name for name in ignored if name not in on_purpose or os.path.lexists(work.root / name)}


def save(path: Path, edits: list[Edit]) -> None:
    def encoded(data: bytes | None) -> str | None:
        return None if data is None else b64encode(data).decode()

    rows = [{"path": e.path, "before": encoded(e.before), "after": encoded(e.after), "mode": e.mode} for e in edits]
    files.write(path, json.dumps(rows, indent=1).encode() + b"\n", 0o600)


def load(path: Path) -> list[Edit]:
    def decoded(text: str | None) -> bytes | None:
        return None if text is None else b64decode(text, validate=True)

    try:
        rows = json.loads(path.read_bytes())
        return [Edit(row["path"], decoded(row["before"]), decoded(row["after"]), row["mode"]) for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        raise StorageError(f"{path} is damaged ({explain(error)}). Move its folder away to go on.") from None


def _holds(path: Path, content: bytes | None) -> bool:
    """Whether the path, reached through no link, has this content. A content of None is no file."""
    if os.path.realpath(path) != str(path):
        return False
    try:
        return (files.read(path) if path.is_file() else None) == content
    except (Failure, OSError):
        return False


def obstacles(root: Path, edits: list[Edit]) -> list[str]:
    """The files that cannot take their edit, each with the reason."""
    going = {root / edit.path for edit in edits if edit.after is None}
    found = []
    for edit in edits:
        path = root / edit.path
        if _holds(path, edit.after):
            continue
        in_the_way = [each for each in path.parents if each.is_file() and each not in going]
        if not _holds(path, edit.before) or in_the_way or path.is_dir():
            found.append(f"{_shown(edit.path)} (changed since the copy was made)")
        elif edit.before is not None and not os.access(path, os.W_OK):
            found.append(f"{_shown(edit.path)} (read-only)")
    return found


def carry(work: Workdir, edits: list[Edit]) -> None:
    """Make edits that the user has agreed to. Those that an interrupted try has made are passed over."""
    for edit in edits:
        path = work.root / edit.path
        done = _holds(path, edit.after)
        if not done or (edit.mode is not None and stat.S_IMODE(path.stat().st_mode) != edit.mode):
            before = edit.after if done else edit.before
            work.write(edit.path, before, edit.after, edit.headline(), edit.mode, consent="given")
    _remove_emptied_folders(work, [edit.path for edit in edits if edit.after is None])


def _remove_emptied_folders(work: Workdir, deleted: list[str]) -> None:
    above = {work.root / folder for name in deleted for folder in folders_above(name)}
    folders = sorted((folder for folder in above if folder.is_dir() and folder.resolve() == folder), reverse=True)
    if folders:
        with work.commanding():
            for folder in folders:
                with suppress(OSError):  # it is not empty
                    folder.rmdir()

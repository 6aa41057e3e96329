"""Give back what an undo or redo removed or overwrote."""

import os
import shutil
import stat
import time
from itertools import count
from pathlib import Path

from support.errors import Failure, UsageError, explain
from support.text import names, one_line
from support.workspace.undo.progress import Progress
from support.workspace.undo.snapshots import Snapshots
from support.workspace.undo.store import Store, is_kept, mode_of, what_of


def listing(snapshots: Snapshots) -> str:
    """Each undo or redo that replaced something, the latest last."""
    lines = []
    for number, title, when in snapshots.store.rows("SELECT id, title, time FROM turns ORDER BY id"):
        lines.append(f"{number:>4}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(when))}  {one_line(title, 70)}")
        lines.append(f"      {names([one_line(path) for path, _ in _replaced(snapshots.store, number)], 6)}")
    if not lines:
        return "No undo has removed or overwritten anything here."
    return "\n".join([*lines, "--recover NUMBER copies the files into a new folder."])


def _replaced(store: Store, number: int) -> list[tuple[str, str]]:
    rows = store.rows("SELECT path, state FROM replaced WHERE turn = ? ORDER BY path", (number,))
    return [(os.fsdecode(path), state) for path, state in rows]


def bring_back(snapshots: Snapshots, number: str) -> str:
    """Copy what one undo replaced into a new folder in the work folder, so that nothing is overwritten."""
    is_number = number.isascii() and number.isdigit() and len(number) < 18
    replaced = _replaced(snapshots.store, int(number)) if is_number else []
    if not replaced:
        raise UsageError(f"There is no undo numbered {one_line(number)}. --recover without a number lists them.")
    folder = _new_folder(snapshots.root, f"recovered-{number}")
    failed = []
    for path, state in Progress(snapshots.tell).over("Recovering", replaced):
        try:
            _copy_out(snapshots.store, state, folder / path)
        except (OSError, Failure) as error:
            failed.append(f"{path} ({explain(error)})")
    if failed:
        raise Failure(f"Could not recover {names(failed, 50)}. The rest is in {folder}.")
    return f"Copied into {folder}: {names([path for path, _ in replaced], 50)}"


def _new_folder(root: Path, name: str) -> Path:
    candidates = (root / (f"{name}-{number}" if number > 1 else name) for number in count(1))
    folder = next(each for each in candidates if not os.path.lexists(each))
    folder.mkdir()
    return folder


def _copy_out(store: Store, state: str, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    mode = mode_of(state)
    if not is_kept(state):
        source = store.shelved(what_of(state))
        if source is None:
            raise Failure("it is too large to copy, and has been put back into the work folder since")
        shutil.copy2(source, place)
    elif stat.S_ISLNK(mode):
        place.symlink_to(os.fsdecode(store.content(state) or b""))
    else:
        data = store.content(state) or b""
        with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode & 0o777), "wb") as file:
            file.write(data)

"""Take a task's changes back, or make them again. Whatever is replaced or removed is stored first."""

import os
import stat
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from support import files, textfile
from support.errors import Failure, explain
from support.text import names, one_line
from support.workspace import hunks
from support.workspace.tree import Tree
from support.workspace.undo.snapshots import Change, Snapshots, Steps
from support.workspace.undo.store import is_folder, is_kept, mode_of


@dataclass
class Outcome:
    headline: str
    restored: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        groups = {
            "Restored": self.restored,
            "Kept, as they were changed since": self.kept,
            "Could not restore": self.lost,
        }
        return "\n".join([self.headline, *(f"{what}: {names(sorted(it), 200)}" for what, it in groups.items() if it)])


def undo(snapshots: Snapshots) -> Outcome:
    return _turn(snapshots, "SELECT id, title, status FROM tasks WHERE status != 'undone' ORDER BY id DESC", back=True)


def redo(snapshots: Snapshots) -> Outcome:
    newest = "SELECT ifnull(max(id), 0) FROM tasks WHERE status = 'done'"
    query = f"SELECT id, title, status FROM tasks WHERE status = 'undone' AND id > ({newest}) ORDER BY id"
    return _turn(snapshots, query, back=False)


def in_folder(root: Path, log: Path, back: bool) -> Outcome:
    """Undo or redo without an agent."""
    with closing(Snapshots(Tree(root, log), lambda _: None)) as snapshots:
        return undo(snapshots) if back else redo(snapshots)


def _turn(snapshots: Snapshots, query: str, back: bool) -> Outcome:
    snapshots.recover()
    with snapshots.store.transaction() as db:
        found = db.execute(f"{query} LIMIT 1").fetchone()
        if not found:
            return Outcome(f"There is nothing to {'undo' if back else 'redo'}.")
        task, title, status = found
        if status in ("running", "command"):
            raise Failure(f"The last task is still running: {one_line(title)}")
        steps = _backwards(snapshots.steps(task)) if back else snapshots.steps(task)
        outcome = _follow(snapshots, steps, Outcome(f"{'Undid' if back else 'Redid'}: {one_line(title)}"))
        db.execute("UPDATE tasks SET status = ? WHERE id = ?", ("undone" if back else "done", task))
    return outcome


def discard(snapshots: Snapshots, busy: bool = False) -> list[str]:
    """Take back what the open task changed, leaving no trace of it, and return the paths."""
    if snapshots.task is None:
        return []
    snapshots.catch_up(busy)
    with snapshots.store.transaction() as db:
        outcome = _follow(snapshots, _backwards(snapshots.steps(snapshots.task)), Outcome(""))
        db.execute("DELETE FROM changes WHERE task = ?", (snapshots.task,))
    snapshots.finish()
    return outcome.restored


def _backwards(steps: dict[str, Steps]) -> dict[str, Steps]:
    return {path: [(after, before) for before, after in reversed(each)] for path, each in steps.items()}


def _same(one: str, other: str) -> bool:
    return one == other or (is_folder(one) and is_folder(other))


def _follow(snapshots: Snapshots, steps: dict[str, Steps], outcome: Outcome) -> Outcome:
    """Move each path along its steps for as long as nobody else has touched it. Doing so twice is harmless."""
    moves = {}
    for path, each in sorted(steps.items()):
        now = goal = snapshots.state(snapshots.root / path)
        for source, target in each if now != each[-1][1] else ():
            if _same(goal, source):
                goal = target
            elif goal != target:  # a step that a crash stopped is already at its target
                outcome.kept.append(path)
                break
        if goal != now and is_kept(now) and is_kept(goal):
            moves[path] = now, goal
        elif goal != now:
            outcome.lost.append(f"{path} (too large, or unreadable)")
    for path, (now, _) in moves.items():
        if is_folder(now):
            with suppress(OSError):
                (snapshots.root / path).chmod(stat.S_IMODE(mode_of(now)) | 0o700)
    for path, (now, goal) in reversed(moves.items()):  # children before their folders
        if now and (stat.S_IFMT(mode_of(now)) != stat.S_IFMT(mode_of(goal)) or stat.S_ISLNK(mode_of(now))):
            with suppress(OSError):  # a folder that has the user's files in it stays
                (os.rmdir if is_folder(now) else os.unlink)(snapshots.root / path)
    for path, (now, goal) in moves.items():
        try:
            _restore(snapshots, snapshots.root / path, goal)
            if not all(is_folder(state) for state in (now, goal) if state):
                outcome.restored.append(path)
        except (OSError, Failure) as error:
            outcome.lost.append(f"{path} ({explain(error)})")
    for path, (_, goal) in reversed(moves.items()):
        place = snapshots.root / path
        if is_folder(goal) and place.is_dir() and place.resolve() == place:
            place.chmod(stat.S_IMODE(mode_of(goal)))
    return outcome


def _restore(snapshots: Snapshots, path: Path, state: str) -> None:
    if not state:
        if path.parent.resolve() == path.parent and (path.is_symlink() or path.is_file()):
            raise Failure("it could not be removed")
        return
    if path.parent.resolve() != path.parent or path.is_symlink():
        raise Failure("a link is in its way")
    data = snapshots.store.content(state)
    if is_folder(state):
        path.mkdir(parents=True, exist_ok=True)
    elif data is None:
        raise Failure("its content was not kept")
    elif stat.S_ISLNK(mode_of(state)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(data))
    else:
        files.write(path, data, stat.S_IMODE(mode_of(state)))


def diff(snapshots: Snapshots, changes: list[Change]) -> str:
    """The changes as a unified diff. A secrets file is named, never shown."""
    parts = []
    for change in changes:
        before, after = (textfile.decode(snapshots.store.content(s) or b"") for s in (change.before, change.after))
        secret = files.secret_name(Path(change.path)) or files.is_secret(snapshots.root / change.path)
        if before and after and before.text != after.text and not secret:
            parts.append(hunks.unified(change.path, before.plain, after.plain))
        else:
            parts.append(f"{change.path}: {change.kind} (no text to show)\n")
    return "".join(parts)

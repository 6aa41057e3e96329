"""Record what each task changes in a folder, so that it can be taken back."""

import fcntl
import os
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from time import time

from support import files, places
from support.errors import Failure
from support.text import names, size
from support.workspace.tree import Tree
from support.workspace.undo.scanning import UNSURE, Scanner, stamp
from support.workspace.undo.store import Store, is_folder, is_kept

MOST_BYTES = 2_000_000_000  # stored in one look at the folder
MOST_PATHS = 500_000
Steps = list[tuple[str, str]]  # one path's states, before and after each change


@dataclass(frozen=True)
class Change:
    path: str
    before: str
    after: str

    @property
    def kind(self) -> str:
        return "changed" if self.before and self.after else "created" if self.after else "deleted"


class Snapshots:
    """Nothing is opened or read until a task is about to change something."""

    def __init__(self, tree: Tree, tell: Callable[[str], None]) -> None:
        self.tree, self.root, self.tell = tree, tree.root, tell
        self.title = ""
        self.task: int | None = None
        self._lock: int | None = None
        self._witness: subprocess.Popen[bytes] | None = None
        self._scanner: Scanner | None = None
        self._states: dict[str, str] = {}
        self._told: set[str] = set()

    @cached_property
    def store(self) -> Store:
        return Store(places.state_of(self.root) / "snapshots")

    def _open_task(self, status: str = "running") -> None:
        if self.task is None:
            self.recover()
        with self.store.transaction() as db:
            if self.task is None:
                self.task = db.execute(
                    "INSERT INTO tasks VALUES (NULL, ?, ?, ?)", (self.title, time(), status)
                ).lastrowid
                self._lock = os.open(self._lock_file(self.task), os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
                fcntl.flock(self._lock, fcntl.LOCK_EX)
            elif status == "command":
                db.execute("UPDATE tasks SET status = ? WHERE id = ?", (status, self.task))

    def _lock_file(self, task: int | None) -> Path:
        return self.store.folder / f"task-{task}.lock"

    def before_write(self, path: Path, data: bytes | None, mode: int) -> None:
        """Record that a file is about to get this content and mode, or be deleted, and the folders made for it."""
        self._open_task()
        with self.store.transaction():
            made = [parent for parent in reversed(path.parents) if not parent.exists()]
            rows = [(parent, "", f"{stat.S_IFDIR | 0o755:o}:") for parent in made]
            rows.append((path, self.state(path), "" if data is None else self.store.keep(mode, data)))
            for each, before, after in rows:
                self._record(self.task, str(each.relative_to(self.root)), before, after)

    def state(self, path: Path) -> str:
        """What is at the path now, with its content stored. What lies behind a link is not there."""
        if path.parent.resolve() != path.parent or not os.path.lexists(path):
            return ""
        return self.store.capture(str(path), path.lstat())

    def _record(self, task: int | None, path: str, before: str, after: str) -> None:
        self.store.db.execute("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?)", (task, os.fsencode(path), before, after))

    @contextmanager
    def watching(self, busy: bool = False) -> Iterator[None]:
        """What changes in this block is the task's. What changed before is the user's, unless a job is `busy`."""
        self._open_task()
        self._look(self.task if busy and self._witness else None)
        self._open_task("command")
        if not self._witness:
            # It outlives us by a moment and writes to the lock file, whose time then tells when we died.
            self._witness = subprocess.Popen(
                ["/bin/sh", "-c", "read _; echo"],
                stdin=subprocess.PIPE,
                stdout=self._lock,
                env={},
                start_new_session=True,
            )
        try:
            yield
        finally:
            self._look(self.task)

    def _look(self, task: int | None, until: float = float("inf")) -> None:
        """Bring the record of the folder up to date. Differences made before `until` go to the task, if any."""
        try:
            with self.store.transaction() as db:
                scanner, room = self._scanner or self._load(), MOST_BYTES
                for path, found in scanner.differences():
                    before = self._states.get(path, "")
                    after = self.store.capture(f"{self.root}/{path}", found, min(files.LARGEST, room))
                    if found is None:
                        self._states.pop(path, None)
                        db.execute("DELETE FROM seen WHERE path = ?", (os.fsencode(path),))
                    else:
                        self._states[path] = after
                        room -= found.st_size * is_kept(after)
                        db.execute("REPLACE INTO seen VALUES (?, ?, ?)", (os.fsencode(path), stamp(found), after))
                    if task and before != after and (found is None or is_folder(after) or found.st_ctime_ns <= until):
                        self._record(task, path, before, after)
                    if len(self._states) > MOST_PATHS:
                        raise Failure(
                            f"The work folder holds over {MOST_PATHS:,} files, too many for undo. Use a smaller one."
                        )
                db.execute("UPDATE tasks SET status = 'running' WHERE id = ?", (task,))
        except BaseException:
            self._scanner = None  # what is in memory ran ahead of the transaction
            raise
        unkept = [f"{path}/" for path, out in scanner.left_out.items() if out and "__pycache__" not in path]
        if not self._told:
            unkept += [path for path, state in self._states.items() if not is_kept(state)]
        self._scanner = scanner
        if news := sorted(set(unkept) - self._told):
            self.tell(f"Undo leaves out build folders and files over {size(files.LARGEST)}: {names(news, 6)}")
        self._told |= {"", *news}

    def _load(self) -> Scanner:
        scanner, self._states = Scanner(self.tree), {}
        for name, seen, state in self.store.db.execute("SELECT * FROM seen"):
            path = os.fsdecode(name)
            self._states[path] = state
            scanner.remember(path, seen if is_kept(state) else UNSURE, is_folder(state))
        return scanner

    def steps(self, task: int | None) -> dict[str, Steps]:
        found: dict[str, Steps] = {}
        query = "SELECT path, before, after FROM changes WHERE task = ? ORDER BY id"
        for path, before, after in self.store.db.execute(query, (task,)) if task else ():
            found.setdefault(os.fsdecode(path), []).append((before, after))
        return found

    def count(self) -> int:
        """A number that grows with each change that the open task makes."""
        query = "SELECT max(id) FROM changes WHERE task = ?"
        return (self.task and self.store.db.execute(query, (self.task,)).fetchone()[0]) or 0

    def changes(self, task: int | None = None) -> list[Change]:
        """The files that differ over a task (default: the open one)."""
        every = [
            Change(path, steps[0][0], steps[-1][1]) for path, steps in sorted(self.steps(task or self.task).items())
        ]
        return [c for c in every if c.before != c.after and not all(is_folder(s) for s in (c.before, c.after) if s)]

    def latest(self) -> int | None:
        """The open task if it changed something, else the last one that did and was not undone."""
        query = "SELECT max(task) FROM changes WHERE task IN (SELECT id FROM tasks WHERE status != 'undone')"
        return self.store.db.execute(query).fetchone()[0] or None

    def catch_up(self, busy: bool) -> None:
        """Record what background jobs changed since the last look, or what an interrupted look missed."""
        if self._witness and (busy or self._scanner is None):
            self._look(self.task)

    def title_of(self, task: int) -> str:
        return str(self.store.db.execute("SELECT title FROM tasks WHERE id = ?", (task,)).fetchone()[0])

    def finish(self, busy: bool = False) -> list[Change]:
        """Close the open task, and return what it changed."""
        if self.task is None:
            return []
        try:
            self.catch_up(busy)
            changes = self.changes()
            self._close(self.task)
            return changes
        finally:
            if self._witness:
                self._witness.communicate()
            if self._lock is not None:
                os.close(self._lock)
            self.task = self._lock = self._witness = None

    def _close(self, task: int) -> None:
        steps = self.steps(task).values()
        with self.store.transaction() as db:
            db.execute("UPDATE tasks SET status = 'done' WHERE id = ?", (task,))
            if all(each[0][0] == each[-1][1] for each in steps):
                db.execute("DELETE FROM changes WHERE task = ?", (task,))
                db.execute("DELETE FROM tasks WHERE id = ?", (task,))
        self._lock_file(task).unlink(missing_ok=True)

    def recover(self) -> None:
        """Close the tasks of agents that died, with what their last command had changed by then."""
        query = "SELECT id, status FROM tasks WHERE status IN ('running', 'command')"
        for task, status in self.store.db.execute(query).fetchall():
            with suppress(BlockingIOError), self._lock_file(task).open("ab") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                witnessed = os.fstat(lock.fileno())
                if status == "command":
                    self._scanner = None
                    self._look(task, witnessed.st_mtime_ns if witnessed.st_size else float("inf"))
                for folder in {(self.root / path).parent for path in self.steps(task)}:
                    for leftover in folder.glob(files.TEMPORARY) if folder.resolve() == folder else ():
                        leftover.unlink(missing_ok=True)
                self._close(task)

    def close(self) -> None:
        if store := vars(self).pop("store", None):
            store.close()
        self._scanner = None

"""Record what each task changes in a folder, so that it can be taken back."""

import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from support import files, places
from support.errors import Cancelled, Failure
from support.text import names
from support.workspace.tree import Tree
from support.workspace.undo import witness
from support.workspace.undo.keeping import folders_above, in_tool_cache
from support.workspace.undo.progress import Progress
from support.workspace.undo.recording import ADD_CHANGE, Owner, Recorder
from support.workspace.undo.store import Damaged, Origin, Standing, Store, is_damaged, is_folder, link_of, set_aside

WARM_UP_AFTER = 0.3  # seconds; by then the request is sent, and a quick answer is over
IN_FOLDER = f"standing IN ({Standing.APPLIED}, {Standing.MOVING})"
CLOCK_LAG = 0.02  # seconds by which a file's time may be behind the clock


@dataclass(frozen=True)
class Change:
    path: str
    before: str
    after: str

    @property
    def kind(self) -> str:
        if not self.after:
            return "deleted"
        return "changed" if self.before else "created"

    @property
    def is_of_folder(self) -> bool:
        return all(is_folder(state) for state in (self.before, self.after) if state)


class Snapshots:
    """Nothing is opened or read until a task is about to change something, or `warm_up` is called.

    A task's status is `command` while a command or background job of it may be changing files, `running` otherwise,
    and `done` at the end. Whichever Tether looks next gives what it finds to the task with that first status.
    """

    def __init__(self, tree: Tree, tell: Callable[[str], None], jobs: Callable[[], frozenset[int]] = frozenset) -> None:
        self.tree, self.root, self.tell = tree, tree.root, tell
        self.jobs = jobs  # the numbers of the background jobs that are running
        self.opened: Callable[[int], None] = lambda task: None  # hears a task's number before its first change
        self.title = ""
        self.task: int | None = None
        self._recorder: Recorder | None = None
        self._opening = threading.Lock()
        self._life: witness.Life | None = None
        self._has_intents = False
        self._earlier_jobs = self._jobs_at_look = frozenset[int]()  # the first, when the task was opened
        self._in_command = False  # until a look has found what it changed
        self._has_scanned = False  # the whole tree, during this task
        self._warmer: threading.Thread | None = None
        self._warmer_news = ""
        self._hurry, self._stop = threading.Event(), threading.Event()

    @property
    def folder(self) -> Path:
        return places.state_of(self.root) / "snapshots"

    @property
    def recorder(self) -> Recorder:
        with self._opening:
            if self._recorder is None:
                self._recorder = Recorder(self.tree, Store(self.folder))
            return self._recorder

    @property
    def store(self) -> Store:
        return self.recorder.store

    # Opening and closing tasks

    def _begin(self, step: Callable[[int], None]) -> None:
        """Do the first part of a change, in the open task or a new one. A damaged store does not stand in its way."""
        if self.task is not None or not is_damaged(self.folder):
            with suppress(Damaged):
                return step(self._open_task())
        self._let_go(recorded=False)
        self.close()
        self.tell(f"Undo's records were damaged, so earlier changes cannot be undone. See {set_aside(self.folder)}.")
        step(self._open_task())

    def _open_task(self) -> int:
        if self.task is None:
            with self.store.locked():  # nobody may see the task before its lock is held
                with self.store.transaction() as db:
                    query = "INSERT INTO tasks (title, time, status) VALUES (?, ?, 'running')"
                    task = db.execute(query, (self.title, time.time())).lastrowid
                assert task
                self._life, self.task = witness.Life(self.folder, task), task
            self._earlier_jobs, self._in_command = self.jobs(), False
            self.opened(task)
        return self.task

    def finish(self, busy: bool = False) -> list[Change]:
        """Close the open task, and return what it changed."""
        self._end_warm_up(wait=False)
        self._has_scanned = False
        if self.task is None:
            return []
        recorded = False
        try:
            with self.store.transaction():
                self.catch_up(busy)
                if self._life and self._life.ran_commands and self.recorder.is_watching:
                    # No event tells of a write through a hard link elsewhere, or through a mapping that is still open.
                    self.look(self.commanding())
                    self.look(self.owner(self.task), thorough=True)
                changes = self.changes()
                self._close_task(self.task)
            recorded = True
            return changes
        finally:
            self._let_go(recorded)

    def _let_go(self, recorded: bool) -> None:
        life, task = self._life, self.task
        self.task, self._life, self._has_intents = None, None, False
        if life and task:
            life.end(recorded)
            if recorded:
                witness.forget(self.folder, task)

    def _close_task(self, task: int) -> None:
        self._set_status(task, "done")
        if all(in_tool_cache(change.path) for change in self._net("task = ?", [task])):
            self.store.rows("DELETE FROM changes WHERE task = ?", (task,))
            self.store.rows("DELETE FROM tasks WHERE id = ?", (task,))

    def _set_status(self, task: int, status: str) -> None:
        self.store.rows("UPDATE tasks SET status = ? WHERE id = ?", (status, task))

    def recover(self) -> None:
        """Close the tasks of agents that died, with what their last command had changed by then."""
        query = "SELECT id, status FROM tasks WHERE status IN ('running', 'command')"
        with self.store.locked():
            dead, living = [], None
            for task, status in self.store.rows(query):
                death = None if task == self.task else witness.death_of(self.folder, task, self.owner(task).began)
                if death:
                    dead.append((death.time, task, status, death))
                elif status == "command":
                    living = task
            # A look finds each difference once, so the one that died last looks first.
            for _, task, status, death in sorted(dead, reverse=True):
                self._recover(replace(self.owner(task), death=death, otherwise=living), status)

    def _recover(self, owner: Owner, status: str) -> None:
        task = owner.task
        with self.store.transaction():
            query = f"SELECT path FROM changes WHERE task = ? AND origin = '{Origin.INTENT}'"
            remove_temporary_files(self.root, [os.fsdecode(path) for (path,) in self.store.rows(query, (task,))])
            self._confirm_intents(task)
            if status == "command":
                self.look(owner, thorough=True)
            self._close_task(task)
        witness.forget(self.folder, task)

    # The file tools

    @contextmanager
    def writing(self, path: Path, data: bytes | None, mode: int) -> Iterator[None]:
        """In this block a file gets this content and mode, or is deleted. If it does not, nothing is recorded."""
        if data is not None and path.is_file() and path.stat().st_nlink > 1:
            with self.watching():  # its other names change with it
                yield
            return
        self.before_write(path, data, mode)
        with self.store.locked():
            try:
                yield
            finally:
                self._settle()

    def before_write(self, path: Path, data: bytes | None, mode: int) -> None:
        """Record that a file is about to get this content and mode, or be deleted, and the folders made for it."""
        self._end_warm_up(wait=False)
        self._begin(lambda task: self._intend(task, path, data, mode))

    def _intend(self, task: int, path: Path, data: bytes | None, mode: int) -> None:
        self.recover()
        with self.store.transaction() as db:
            self.catch_up(busy=False)
            owner = self.commanding()
            if owner and owner.task != task:
                self.look(owner)
            folder = f"{stat.S_IFDIR | 0o755:o}:"
            rows = [(parent, "", folder, 0) for parent in reversed(path.parents) if not parent.exists()]
            before = self.state(path)
            after = "" if data is None else self.store.keep(mode, data)
            rows.append((path, before, after, link_of(path.lstat()) if before else 0))
            for place, old, new, link in rows:
                name = os.fsencode(place.relative_to(self.root))
                db.execute(ADD_CHANGE, (task, name, old, new, Origin.INTENT, False, link, link if new else 0))
            self.store.move_to_top(task)
        self._has_intents = True

    def _settle(self) -> None:
        if self.task and self._has_intents:
            with self.store.transaction():
                self._confirm_intents(self.task)
            self._has_intents = False

    def _confirm_intents(self, task: int) -> None:
        """Keep the record of each write that took place, and drop that of one that did not."""
        query = f"SELECT id, path, before, after FROM changes WHERE task = ? AND origin = '{Origin.INTENT}' ORDER BY id"
        for number, name, before, after in self.store.rows(query, (task,)):
            path = os.fsdecode(name)
            now = self.state(self.root / path)
            if now == before:
                self.store.rows("DELETE FROM changes WHERE id = ?", (number,))
                continue
            if is_folder(now) and is_folder(after):
                after = now  # with the mode that the umask gave it
            self.store.rows("UPDATE changes SET origin = ?, after = ? WHERE id = ?", (Origin.TOOL, after, number))
            if self.commanding():
                self.recorder.note(path, now)

    def state(self, path: Path) -> str:
        """What is at the path now, with its content stored. What lies behind a link is not there."""
        if os.path.realpath(path.parent) != str(path.parent) or not os.path.lexists(path):
            return ""
        return self.store.capture(str(path), path.lstat())

    # Commands

    @contextmanager
    def watching(self, busy: bool = False) -> Iterator[None]:
        """What changes in this block is the task's. What changed before is the user's, unless a job is `busy`."""
        self._end_warm_up(wait=True)
        self._begin(lambda task: self._before_command(task, busy))
        assert self.task
        self._in_command = True
        try:
            yield
        finally:
            self._after_command(self.task)

    def _before_command(self, task: int, busy: bool) -> None:
        assert self._life
        self.recover()
        with self.store.transaction():
            self._settle()
            owner = self.owner(task) if busy and self._life.ran_commands else self.commanding()
            self.look(owner, thorough=not self._has_scanned)
            self._life.before_command(self.root)
            self._set_status(task, "command")
        self._has_scanned = True
        self._tell_left_out()

    def _after_command(self, task: int) -> None:
        still_busy = self.jobs()  # asked first: a job that ends during the look may change files behind it
        self.recover()
        with self.store.transaction():
            self.look(self.owner(task))
            if not still_busy:
                self._set_status(task, "running")
        self._in_command = False
        self._tell_left_out()

    def catch_up(self, busy: bool) -> None:
        """Record what background jobs changed since the last look, or what an interrupted look missed."""
        if self.task is None or self._life is None:
            return
        self._settle()
        owner = self.commanding()
        if (busy and self._life.ran_commands) or (owner and owner.task == self.task):
            self._after_command(self.task)

    def look(self, owner: Owner | None, thorough: bool = False) -> None:
        jobs = self.jobs()
        are_earlier_jobs_alone = bool(jobs) and jobs == self._jobs_at_look and jobs <= self._earlier_jobs
        with self.store.transaction():
            if owner and owner.task == self.task and are_earlier_jobs_alone and not self._in_command:
                # Beside an earlier task's server, a change between two commands is more likely the user's own.
                rows = self.store.rows("SELECT path FROM changes WHERE task = ?", (owner.task,))
                owner = replace(owner, only=frozenset(os.fsdecode(path) for (path,) in rows))
            self.recorder.look(owner, Progress(self.tell), thorough)
        self._jobs_at_look = jobs

    def owner(self, task: int) -> Owner:
        began = self.store.value("SELECT time FROM tasks WHERE id = ?", (task,)) or 0
        return Owner(task, int((began - CLOCK_LAG) * 1e9))

    def commanding(self) -> Owner | None:
        """The task whose command may be changing files now: our own before another Tether's."""
        task = self.store.value("SELECT id FROM tasks WHERE status = 'command' ORDER BY id IS ? DESC", (self.task,))
        return self.owner(task) if task else None

    def _tell_left_out(self) -> None:
        left_out = self.recorder.left_out
        if left_out:
            self.tell(f"Undo leaves out what is too large to copy: {names(sorted(left_out), 6)}")
            left_out.clear()

    # The first look, ahead of need

    def warm_up(self) -> None:
        """Look at the folder in the background, so that the task's first command need not wait for that."""
        if self._warmer or self._has_scanned or Path.home().is_relative_to(self.root):
            return
        self._hurry.clear()
        self._stop.clear()
        self._warmer = threading.Thread(target=self._warm, daemon=True)
        self._warmer.start()

    def _warm(self) -> None:
        def note(text: str) -> None:
            self._warmer_news = text

        if self._hurry.wait(WARM_UP_AFTER):
            return
        # Whatever goes wrong here goes wrong again before the first command, where it is reported.
        with suppress(Failure, Cancelled, OSError), self.store.transaction():
            if not self.commanding():
                self.recorder.look(None, Progress(note), thorough=True, stop=self._stop)
                self._has_scanned = not self._stop.is_set()

    def _end_warm_up(self, wait: bool) -> None:
        if self._warmer is None:
            return
        self._hurry.set()
        if not wait:
            self._stop.set()
        while self._warmer.is_alive():
            self._warmer.join(1)
            if wait and self._warmer_news:
                self.tell(self._warmer_news)
            self._warmer_news = ""
        self._warmer = None

    # What was recorded

    def count(self) -> int:
        """A number that grows with each change that the open task makes, apart from build output and caches."""
        if self.task is None:
            return 0
        return self.store.value("SELECT max(id) FROM changes WHERE task = ? AND NOT generated", (self.task,)) or 0

    def _net(self, condition: str, values: list[int]) -> list[Change]:
        """Each path's first and last state over the matching changes that are not undone, if the two differ."""
        query = f"SELECT path, before, after FROM changes WHERE {condition} AND {IN_FOLDER} ORDER BY id"
        ends: dict[bytes, tuple[str, str]] = {}
        for path, before, after in self.store.rows(query, values):
            ends[path] = (ends[path][0] if path in ends else before), after
        return [Change(os.fsdecode(path), old, new) for path, (old, new) in sorted(ends.items()) if old != new]

    def changes(self, task: int | None = None) -> list[Change]:
        """The files that differ over a task (default: the open one), without build output."""
        return self._files(task or self.task, since=0)

    def changes_since(self, count: int) -> list[Change]:
        """The files that the open task has changed since `count()` gave this number."""
        return self._files(self.task, count)

    def _files(self, task: int | None, since: int) -> list[Change]:
        if task is None:
            return []
        every = self._net("task = ? AND id > ? AND NOT generated", [task, since])
        return [change for change in every if not change.is_of_folder]

    def changes_of(self, tasks: Iterable[int], path: str | None = None) -> list[Change]:
        """What several tasks changed together, at or below `path`. A folder is listed if no file in it is."""
        numbers = ",".join(str(int(task)) for task in tasks)
        if not numbers:
            return []
        every = self._net(f"task IN ({numbers}) AND NOT generated", [])
        wanted = os.path.normpath(path or ".")
        if wanted != ".":
            every = [change for change in every if f"{change.path}/".startswith(f"{wanted}/")]
        implied = {folder for change in every for folder in folders_above(change.path)}
        return [c for c in every if not (c.is_of_folder and c.path in implied and c.kind != "changed")]

    def written_by_tools(self) -> set[str]:
        """The paths that any task has changed through a file tool, and not by a command."""
        rows = self.store.rows("SELECT path FROM changes WHERE origin = ?", (Origin.TOOL,))
        return {os.fsdecode(path) for (path,) in rows}

    def latest(self) -> int | None:
        """The task that an undo would take back: the last to change something that is not undone."""
        changed = f"EXISTS (SELECT 1 FROM changes WHERE task = tasks.id AND {IN_FOLDER})"
        task: int | None = self.store.value(f"SELECT id FROM tasks WHERE {changed} ORDER BY position DESC LIMIT 1")
        if task is None:
            return None
        # Of two tasks that ran at the same time, the one that changed their common files last goes first.
        span = "(SELECT min(id) FROM changes WHERE task = ?1) AND (SELECT max(id) FROM changes WHERE task = ?1)"
        query = f"SELECT DISTINCT task FROM changes WHERE id BETWEEN {span} AND task != ?1 AND {IN_FOLDER}"
        for (other,) in self.store.rows(query, (task,)):
            ours, theirs = self._last_changes(task), self._last_changes(other)
            common = ours.keys() & theirs.keys()
            if common and all(theirs[path] > ours[path] for path in common):
                return int(other)
        return task

    def _last_changes(self, task: int) -> dict[bytes, int]:
        query = f"SELECT path, max(id) FROM changes WHERE task = ? AND {IN_FOLDER} GROUP BY path"
        return dict(self.store.rows(query, (task,)))

    def is_undone(self, task: int) -> bool:
        """Whether nothing of this task is left to undo."""
        return not self.store.value(f"SELECT 1 FROM changes WHERE task = ? AND {IN_FOLDER} LIMIT 1", (task,))

    def title_of(self, task: int) -> str:
        return str(self.store.value("SELECT title FROM tasks WHERE id = ?", (task,)) or "")

    def close(self) -> None:
        self._end_warm_up(wait=False)
        if self._recorder:
            self._recorder.close()
            self._recorder.store.close()
        self._recorder, self._has_scanned = None, False


def remove_temporary_files(root: Path, paths: Iterable[str]) -> None:
    """Remove the half-written files that a crash left beside these paths."""
    for name in {os.path.dirname(path) for path in paths}:
        folder = root / name
        if os.path.realpath(folder) == str(folder):
            with suppress(OSError):
                for leftover in folder.glob(files.TEMPORARY):
                    leftover.unlink()

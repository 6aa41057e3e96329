"""The SQLite file behind undo: contents by digest, the folder as last seen, and each task's changes.

A path's state is one string, `MODE:WHAT`. MODE is octal, with the type bits. WHAT is the digest of a file's bytes or
a link's target, and empty for a folder or a FIFO. Where the content was not kept, WHAT starts with `?` and
identifies the file by its size, time and inode. No such path is "".
"""

import fcntl
import os
import sqlite3
import stat
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import Any

from support import files, places
from support.errors import Failure, StorageError, explain

VERSION = 2
KEPT_TASKS, KEPT_DAYS = 50, 30
DAY = 86400
# A new store is made by the same statements that bring an old one up to date.
MIGRATIONS = (
    """
    CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS seen (path BLOB PRIMARY KEY, stamp INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, time REAL, status TEXT);
    CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY, task INTEGER, path BLOB, before TEXT, after TEXT);
    CREATE INDEX IF NOT EXISTS changes_of_task ON changes (task);
    -- Journals name tasks by id, so a store that replaces another must not give the same ids again.
    INSERT INTO sqlite_sequence VALUES ('tasks', CAST((julianday() - 2440587.5) * 86400000 AS INTEGER))
    """,
    """
    ALTER TABLE seen ADD inode INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE seen ADD link INTEGER NOT NULL DEFAULT 0;  -- the inode, of a file with several names
    UPDATE seen SET stamp = -1;
    ALTER TABLE tasks ADD position INTEGER NOT NULL DEFAULT 0;  -- highest for the last one changed, undone or redone
    UPDATE tasks SET position = CASE status WHEN 'undone' THEN -id ELSE id END;
    ALTER TABLE changes ADD origin TEXT NOT NULL DEFAULT 'command';
    ALTER TABLE changes ADD standing INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE changes ADD generated INTEGER NOT NULL DEFAULT 0;  -- build output and the like, which is not listed
    ALTER TABLE changes ADD link_before INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE changes ADD link_after INTEGER NOT NULL DEFAULT 0;
    UPDATE changes SET standing = 1 WHERE task IN (SELECT id FROM tasks WHERE status = 'undone');
    UPDATE tasks SET status = 'done' WHERE status = 'undone';
    CREATE INDEX tasks_by_status ON tasks (status);
    -- What a file that was not kept turned out to hold, once it was read under another name.
    CREATE TABLE aliases (identity TEXT PRIMARY KEY, what TEXT NOT NULL) WITHOUT ROWID;
    -- Each undo or redo, and what it removed or overwrote.
    CREATE TABLE turns (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, time REAL);
    CREATE TABLE replaced (turn INTEGER, path BLOB, state TEXT);
    -- The modes of the folders that a running undo has made writable.
    CREATE TABLE opened (path BLOB PRIMARY KEY, mode INTEGER NOT NULL)
    """,
)


class Origin(StrEnum):
    """Who made a change."""

    INTENT = "intent"  # a file tool is about to
    TOOL = "tool"
    COMMAND = "command"
    UNPROVEN = "unproven"  # it showed up with a command, but may hold what is not the task's


class Standing(IntEnum):
    """Whether a change is in the folder now."""

    APPLIED = 0
    UNDONE = 1
    DROPPED = 2  # neither undo nor redo comes back to it
    MOVING = 3  # an undo or redo has begun on it, and may have been cut off


class Damaged(StorageError):
    """SQLite cannot make sense of the file."""


def mode_of(state: str) -> int:
    return int(state.partition(":")[0] or "0", 8)


def what_of(state: str) -> str:
    return state.partition(":")[2]


def is_folder(state: str) -> bool:
    return state.startswith("4")


def is_kept(state: str) -> bool:
    return ":?" not in state


def inode_of(found: os.stat_result) -> int:
    return found.st_ino % 2**63  # SQLite's integers are signed


def link_of(found: os.stat_result | None) -> int:
    """The inode of a file that has several names, and otherwise 0."""
    if found and found.st_nlink > 1 and stat.S_ISREG(found.st_mode):
        return inode_of(found)
    return 0


def identity_of(found: os.stat_result) -> str:
    """What stays the same when a file is renamed or linked, and changes when it is written."""
    return f"?{found.st_size}-{found.st_mtime_ns}-{found.st_ino}"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = places.private(folder)
        self.path = folder / "undo.sqlite"
        self.shelf = folder / "large"  # files too large for the database, which an undo has taken away
        self._thread_lock = threading.RLock()
        self._depth = self._rollbacks = 0
        self._descriptors: list[int] = []
        self.db = sqlite3.connect(":memory:")
        try:
            with self._errors():
                self._open()
        except BaseException:
            self.close()
            raise

    def _open(self) -> None:
        for name in ("users.lock", "writer.lock"):
            self._descriptors.append(os.open(self.folder / name, os.O_RDWR | os.O_CREAT, 0o600))
        self._users, self._writer = self._descriptors
        fcntl.flock(self._users, fcntl.LOCK_SH)
        # Not opened if it is there: closing any descriptor of a file drops this process's SQLite locks on it.
        with suppress(FileExistsError):
            os.close(os.open(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600))
        self.db.close()
        self.db = sqlite3.connect(self.path, timeout=600, isolation_level=None, check_same_thread=False)
        if self.value("PRAGMA user_version") != VERSION:
            self._migrate()
        self.db.execute("PRAGMA synchronous = NORMAL")
        swept = self.folder / "swept"
        if not swept.exists() or time.time() - swept.stat().st_mtime > DAY:
            with suppress(StorageError):  # a full disk must not keep undo from opening
                self.prune()

    def _migrate(self) -> None:
        with self.locked():
            version = self.value("PRAGMA user_version")
            if version > VERSION:
                raise StorageError(f"{self.path} was written by a newer Tether (format {version}).")
            if version == 0:
                self.db.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            statements = ";".join(MIGRATIONS[version:])
            self.db.executescript(f"BEGIN; {statements}; PRAGMA user_version = {VERSION}; COMMIT")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if not _shows_damage(error):
                raise StorageError(f"Cannot keep undo's records in {self.folder} ({explain(error)}).") from error
            with suppress(OSError):
                (self.folder / "damaged").touch(0o600)
            raise Damaged(
                f"Undo's records in {self.path} are damaged ({error}), so earlier tasks cannot be undone. "
                "Your files are as they were. The next task that changes a file moves the records aside and "
                "starts new ones."
            ) from error

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other Tether from looking at the folder or changing it by a tool or an undo."""
        with self._thread_lock:
            try:
                self._depth += 1
                if self._depth == 1:
                    fcntl.flock(self._writer, fcntl.LOCK_EX)
                yield
            finally:
                self._depth -= 1
                if self._depth == 0:
                    fcntl.flock(self._writer, fcntl.LOCK_UN)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """One that is opened inside another is part of it."""
        with self.locked(), self._errors():
            if self.db.in_transaction:
                yield self.db
                return
            try:
                with self.db:
                    self.db.execute("BEGIN IMMEDIATE")
                    yield self.db
            except BaseException:
                self._rollbacks += 1
                raise

    @contextmanager
    def durable_transaction(self) -> Iterator[sqlite3.Connection]:
        """A transaction that outlasts a power cut."""
        self.rows("PRAGMA synchronous = FULL")
        try:
            with self.transaction() as db:
                yield db
        finally:
            self.rows("PRAGMA synchronous = NORMAL")

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self._errors():
            return self.db.execute(query, values).fetchall()

    def value(self, query: str, values: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        found = self.rows(query, values)
        return found[0][0] if found else None

    def generation(self) -> tuple[int, int]:
        """This changes when the tables may no longer be as this connection last wrote them."""
        return self.value("PRAGMA data_version"), self._rollbacks

    def move_to_top(self, task: int) -> None:
        self.rows("UPDATE tasks SET position = (SELECT max(position) + 1 FROM tasks) WHERE id = ?", (task,))

    def prune(self, days: int = KEPT_DAYS, spared: int = KEPT_TASKS) -> None:
        """Drop the tasks and undos older than `days`, except the last `spared`, and give their disk space back."""
        with self.transaction() as db:
            limits = (time.time() - days * DAY, spared)
            old = "time < ? AND id NOT IN (SELECT id FROM {} ORDER BY id DESC LIMIT ?)"
            db.execute(f"DELETE FROM tasks WHERE status = 'done' AND {old.format('tasks')}", limits)
            db.execute(f"DELETE FROM turns WHERE {old.format('turns')}", limits)
            db.execute("DELETE FROM changes WHERE task NOT IN (SELECT id FROM tasks)")
            db.execute("DELETE FROM replaced WHERE turn NOT IN (SELECT id FROM turns)")
            states = """SELECT state FROM seen UNION ALL SELECT before FROM changes
                UNION ALL SELECT after FROM changes UNION ALL SELECT state FROM replaced"""
            named = f"SELECT substr(state, instr(state, ':') + 1) FROM ({states})"
            db.execute(f"DELETE FROM aliases WHERE identity NOT IN ({named})")
            needed = f"{named} UNION ALL SELECT what FROM aliases"
            db.execute(f"DELETE FROM blobs WHERE digest NOT IN ({needed})")
            if self.shelf.is_dir():
                for name in set(os.listdir(self.shelf)) - {what for (what,) in db.execute(needed)}:
                    (self.shelf / name).unlink()
        with self.locked(), self._errors():
            if self.value("PRAGMA freelist_count"):
                # As a script, since `execute` takes one step of the vacuum, which frees one page.
                self.db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
            (self.folder / "swept").touch(0o600)

    def keep(self, mode: int, data: bytes, verify: bool = False) -> str:
        """Store a content and return the state that names it. `verify` also mends a stored copy that is damaged."""
        digest = files.digest(data)
        stored = self._unpacked(digest) == data if verify else self.has(digest)
        if not stored:
            self.db.execute("REPLACE INTO blobs VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return f"{mode:o}:{digest}"

    def has(self, digest: str) -> bool:
        return self.db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone() is not None

    def capture(
        self, path: str, found: os.stat_result | None, largest: int = files.LARGEST, verify: bool = False
    ) -> str:
        """The state of a path, with its content stored if it can be. A socket holds nothing, and counts as absent."""
        if found is None or stat.S_ISSOCK(found.st_mode):
            return ""
        mode = found.st_mode
        if stat.S_ISDIR(mode) and not os.access(path, os.R_OK | os.X_OK):
            return f"{mode:o}:{identity_of(found)}"
        if stat.S_ISDIR(mode) or stat.S_ISFIFO(mode):
            return f"{mode:o}:"
        try:
            if stat.S_ISLNK(mode):
                return self.keep(mode, os.fsencode(os.readlink(path)), verify)
            if stat.S_ISREG(mode) and found.st_size <= largest:
                return self.keep(mode, _read(path, found.st_size), verify)
        except OSError:
            pass  # unreadable, or gone this moment
        return f"{mode:o}:{identity_of(found)}"

    def content(self, state: str) -> bytes | None:
        """The bytes that a state names, or None if they were not kept."""
        digest = what_of(state)
        try:
            data = self._unpacked(digest)
        except sqlite3.Error:
            with self._errors():
                raise
        if digest and is_kept(state) and files.digest(data) != digest:
            raise Failure(f"the copy in {self.path} is damaged")
        return data

    def _unpacked(self, digest: str) -> bytes | None:
        row = self.db.execute("SELECT data FROM blobs WHERE digest = ?", (digest,)).fetchone()
        try:
            return zlib.decompress(row[0]) if row else None
        except (zlib.error, TypeError):
            return None

    def shelved(self, what: str) -> Path | None:
        """The large file with this identity, if an undo has put it aside and nothing has written to it since."""
        with suppress(OSError):
            found = (self.shelf / what).lstat()
            if what.startswith(f"?{found.st_size}-{found.st_mtime_ns}-"):
                return self.shelf / what
        return None

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.db.close()
        while self._descriptors:
            os.close(self._descriptors.pop())


def _shows_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code == sqlite3.SQLITE_ERROR:  # its general code, so only the words tell a broken schema from anything else
        return any(words in str(error) for words in ("no such", "no column", "columns but", "file format"))
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _read(path: str, size: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        data = os.read(descriptor, size + 1)
    finally:
        os.close(descriptor)
    if len(data) != size:
        raise OSError("it is being written")
    return data


def is_damaged(folder: Path) -> bool:
    return (folder / "damaged").exists()


def set_aside(folder: Path) -> Path:
    """Move a damaged store into a folder of its own, which is returned. The caller has closed it."""
    aside = folder / f"damaged-{time.time_ns()}"
    with (folder / "users.lock").open("ab") as users:
        try:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StorageError(
                f"Undo's records in {folder} are damaged, and another conversation has them open. "
                "Close it and try again, and they will be moved aside."
            ) from None
        aside.mkdir(mode=0o700)
        for path in [*folder.glob("undo.sqlite*"), *folder.glob("large"), *folder.glob("task-*")]:
            path.rename(aside / path.name)
        (folder / "damaged").unlink(missing_ok=True)
    return aside

"""The SQLite file behind undo: contents by digest, the folder as last seen, and each task's changes.

A path's state is one string, `MODE:WHAT`. MODE is octal, with the type bits. WHAT is the digest of a file's bytes or
a link's target, empty for a folder, and starts with `?` where the content was not kept. No such path is "".
"""

import fcntl
import os
import sqlite3
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from support import files, places
from support.errors import StorageError, explain

VERSION = 1
KEPT_TASKS, KEPT_DAYS = 50, 30
TABLES = f"""
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS seen (path BLOB PRIMARY KEY, stamp INTEGER NOT NULL, state TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS tasks (id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT, time REAL, status TEXT);
CREATE TABLE IF NOT EXISTS changes (id INTEGER PRIMARY KEY, task INTEGER, path BLOB, before TEXT, after TEXT);
CREATE INDEX IF NOT EXISTS changes_of_task ON changes (task);
PRAGMA user_version = {VERSION};
"""


def mode_of(state: str) -> int:
    return int(state.partition(":")[0] or "0", 8)


def is_folder(state: str) -> bool:
    return state.startswith("4")


def is_kept(state: str) -> bool:
    return ":?" not in state


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = places.private(folder)
        self.path = folder / "undo.sqlite"
        with self._errors():
            self.users = os.open(folder / "users.lock", os.O_RDWR | os.O_CREAT, 0o600)
            os.close(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600))
            self.db = sqlite3.connect(self.path, timeout=600, isolation_level=None, check_same_thread=False)
            alone = True
            try:
                fcntl.flock(self.users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                alone = False
                fcntl.flock(self.users, fcntl.LOCK_SH)
            ((version,),) = self.db.execute("PRAGMA user_version")
            if version > VERSION:
                raise StorageError(f"{self.path} was written by a newer Tether (format {version}).")
            if version == 0:
                self.db.executescript(f"PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; {TABLES}")
            self.db.execute("PRAGMA synchronous = NORMAL")
            if alone:  # another agent may hold digests that no table names yet
                self._prune()
                fcntl.flock(self.users, fcntl.LOCK_SH)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"Cannot keep undo's records in {self.folder} ({explain(error)}).") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._errors(), self.db:
            self.db.execute("BEGIN IMMEDIATE")
            yield self.db

    def _prune(self) -> None:
        with self.transaction() as db:
            old = "time < ? AND id NOT IN (SELECT id FROM tasks ORDER BY id DESC LIMIT ?)"
            if db.execute(f"DELETE FROM tasks WHERE {old}", (time.time() - KEPT_DAYS * 86400, KEPT_TASKS)).rowcount:
                db.execute("DELETE FROM changes WHERE task NOT IN (SELECT id FROM tasks)")
            swept = self.folder / "swept"
            if swept.exists() and time.time() - swept.stat().st_mtime < 86400:
                return
            states = "SELECT state FROM seen UNION SELECT before FROM changes UNION SELECT after FROM changes"
            db.execute(
                f"DELETE FROM blobs WHERE digest NOT IN (SELECT substr(state, instr(state, ':') + 1) FROM ({states}))"
            )
            db.execute("PRAGMA incremental_vacuum").fetchall()
            files.write(swept, b"", 0o600)

    def keep(self, mode: int, data: bytes) -> str:
        """Store a content and return the state that names it."""
        digest = files.digest(data)
        if not self.db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
            self.db.execute("INSERT INTO blobs VALUES (?, ?)", (digest, zlib.compress(data, 1)))
        return f"{mode:o}:{digest}"

    def capture(self, path: str, found: os.stat_result | None, largest: int = files.LARGEST) -> str:
        """The state of a path, with its content stored if it can be."""
        if found is None or stat.S_ISDIR(found.st_mode):
            return f"{found.st_mode:o}:" if found else ""
        data = None
        with suppress(OSError):
            if stat.S_ISLNK(found.st_mode):
                data = os.fsencode(os.readlink(path))
            elif stat.S_ISREG(found.st_mode) and found.st_size <= largest:
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
                    data = file.readall()
        if data is None:
            return f"{found.st_mode:o}:?{found.st_size}-{found.st_mtime_ns}"
        return self.keep(found.st_mode, data)

    def content(self, state: str) -> bytes | None:
        row = self.db.execute("SELECT data FROM blobs WHERE digest = ?", (state.partition(":")[2],)).fetchone()
        return zlib.decompress(row[0]) if row else None

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.db.close()
        os.close(self.users)

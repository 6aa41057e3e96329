"""Give back the disk space of what is old or was left behind by a killed run."""

import fcntl
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from support import files, places
from support.errors import Failure
from support.text import size
from support.workspace.undo.store import DAY, KEPT_DAYS, KEPT_TASKS, Store

SCRATCH_SUFFIX = ".scratch"


class ScratchFolder:
    """A private temporary folder. It is locked while in use, so that one left by a killed run can be told apart."""

    def __init__(self, purpose: str = "shell") -> None:
        self.name = tempfile.mkdtemp(SCRATCH_SUFFIX, f"tether-{purpose}-")
        self._lock: int | None = os.open(self.name, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_SH)

    def __enter__(self) -> Path:
        return Path(self.name).resolve()

    def __exit__(self, *_: object) -> None:
        self.cleanup()

    def cleanup(self) -> None:
        if self._lock is not None:
            with suppress(OSError):
                files.delete_folder(Path(self.name))
            os.close(self._lock)
        self._lock = None


def remove_stale_scratch() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"tether-*{SCRATCH_SUFFIX}"):
        with suppress(OSError):
            found = folder.lstat()
            just_made = time.time() - found.st_mtime < 2  # and perhaps not locked yet
            if found.st_uid == os.geteuid() and not folder.is_symlink() and not just_made:
                with _unused(folder):
                    files.delete_folder(folder)


@contextmanager
def _unused(path: Path) -> Iterator[None]:
    """Hold a lock file, or raise BlockingIOError if a running Tether does."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def tidy(root: Path, keep_days: int | None) -> None:
    """What every run does unasked. Conversations go only if the user has set an age."""
    with suppress(OSError, Failure):
        state = places.state_of(root)
        if keep_days is not None:
            _remove_journals(state, keep_days)
        _remove_leftovers(state, KEPT_DAYS)
        remove_stale_scratch()


def prune(root: Path, days: int | None, keep_days: int | None) -> str:
    """`--prune [DAYS]`: without DAYS, what would go in time anyway; with it, all that is older."""
    state = places.state_of(root)
    before = _bytes_in(state)
    age = keep_days if days is None else days
    conversations = 0 if age is None else _remove_journals(state, age)
    _remove_leftovers(state, KEPT_DAYS if days is None else days)
    remove_stale_scratch()
    if (state / "snapshots").is_dir():
        with closing(Store(state / "snapshots")) as store:
            if days is None:
                store.prune(KEPT_DAYS, KEPT_TASKS)
            else:
                store.prune(days, spared=0)
    after = _bytes_in(state)
    return f"Freed {size(max(0, before - after))}; {size(after)} remain. Conversations removed: {conversations}."


def _is_older(path: Path, days: int) -> bool:
    return time.time() - path.stat().st_mtime > days * DAY


def _remove_journals(state: Path, days: int) -> int:
    removed = 0
    for path in state.glob("journals/*.jsonl"):
        with suppress(OSError):
            if _is_older(path, days):
                with _unused(path):
                    path.unlink()
                    removed += 1
    return removed


def _remove_leftovers(state: Path, days: int) -> None:
    """Damaged undo stores, and audits that nobody answered. A studio run holds work, so it is never pruned."""
    for folder in state.glob("snapshots/damaged-*"):
        if _is_older(folder, days):
            shutil.rmtree(folder, ignore_errors=True)
    for record in state.glob("copies/*/copy.json"):
        folder = record.parent
        with suppress(OSError, ValueError, KeyError, TypeError):
            if _is_older(record, days) and json.loads(record.read_bytes())["kind"] == "audit":
                (folder / "lock").touch(0o600)
                with _unused(folder / "lock"):
                    files.delete_folder(places.state_of(folder.resolve() / "tree"))
                    files.delete_folder(folder)


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, children in os.walk(folder):
        for name in children:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total

"""Tell whether a task's Tether is alive and, if it is not, which changes were made before it died."""

import fcntl
import os
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

BEAT_SECONDS = 0.2
# It outlives a killed Tether: it gives the command a moment to die, notes the time, and lists what has changed.
WITNESS = """
read _ && exit
sleep 0.02
echo >> "$1"
find . -path ./.git -prune -o -cnewer "$2" -print0
[ $? -le 1 ] && printf END
"""


def _files(folder: Path, task: int) -> tuple[Path, Path, Path]:
    """The task's lock, the mark of when its first command began, and the witness's list."""
    return folder / f"task-{task}.lock", folder / f"task-{task}.began", folder / f"task-{task}.changed"


@dataclass(frozen=True)
class Death:
    time: int  # in nanoseconds; nothing later is the task's
    changed: set[str] | None  # the paths that had changed by then; None if the witness was killed too


class Life:
    """The lock that an open task holds, with a heartbeat and a witness once it runs commands."""

    def __init__(self, folder: Path, task: int) -> None:
        self._lock_file, self._began, self._list = _files(folder, task)
        self._lock = os.open(self._lock_file, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self._witness: subprocess.Popen[bytes] | None = None
        self._over = threading.Event()

    @property
    def ran_commands(self) -> bool:
        return self._witness is not None

    def before_command(self, root: Path) -> None:
        if self._witness:
            return
        self._began.touch(0o600)
        moment_ago = time.time() - 0.02  # the file system's clock lags by a tick
        os.utime(self._began, (moment_ago, moment_ago))
        os.utime(self._lock)
        with open(os.open(self._list, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as listing:
            fcntl.flock(listing, fcntl.LOCK_EX)  # held until the witness ends
            self._witness = subprocess.Popen(
                ["/bin/sh", "-c", WITNESS, "witness", self._lock_file, self._began],
                stdin=subprocess.PIPE,
                stdout=listing,
                stderr=subprocess.DEVNULL,
                cwd=root,
                env={"PATH": os.defpath},
                start_new_session=True,
            )
        threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._lock_file)

    def end(self, recorded: bool) -> None:
        """Let go of the task. If its changes could not be `recorded`, it is left as after a crash."""
        self._over.set()
        try:
            if self._witness:
                self._witness.communicate(b"\n" if recorded else b"")
        finally:
            os.close(self._lock)


def death_of(folder: Path, task: int, began: int) -> Death | None:
    """How the task's Tether ended, or None if it is alive."""
    lock_file, _, list_file = _files(folder, task)
    try:
        with lock_file.open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return None
    except FileNotFoundError:
        return Death(began, None)
    names = [b""]
    with suppress(FileNotFoundError), list_file.open("rb") as listing:
        fcntl.flock(listing, fcntl.LOCK_EX)
        names = listing.read().split(b"\0")
    last_sign = lock_file.stat()
    if not last_sign.st_size:
        return Death(last_sign.st_mtime_ns + int(2 * BEAT_SECONDS * 1e9), None)
    if names[-1] != b"END":
        return Death(last_sign.st_mtime_ns, None)
    return Death(last_sign.st_mtime_ns, {os.fsdecode(name[2:]) for name in names[:-1]})


def forget(folder: Path, task: int) -> None:
    for path in _files(folder, task):
        path.unlink(missing_ok=True)

"""Set up the next command's sandbox while the model answers, since that takes longer than most commands.

It is used only if one that was set up now would be the same: see `Standby.fits`.
"""

import os
import subprocess
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

# The first byte shows that the sandbox is up. A command that lacks its closing NUL, as the agent died, does not run.
WAIT = 'printf "\\0" && IFS= read -r -d "" _command || exit; exec </dev/null; SECONDS=0; eval " $_command"'


@dataclass(frozen=True)
class Launch:
    """How to start a shell in its sandbox."""

    words: list[str]
    folder: Path
    env: dict[str, str]

    def start(self, stdin: int, pass_fds: tuple[int, ...] = ()) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            self.words,
            cwd=self.folder,
            env=self.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=pass_fds,
            start_new_session=True,
        )


def hand_over(waiting: subprocess.Popen[bytes], command: bytes) -> None:
    """Give a shell that runs WAIT its command."""
    pipe, waiting.stdin = waiting.stdin, None
    assert pipe
    with suppress(BrokenPipeError), pipe:  # if the sandbox did not come up, its output says why
        pipe.write(command + b"\0")


def _mounts() -> bytes:
    with open("/proc/self/mountinfo", "rb", buffering=0) as table:
        return table.read()


class Standby:
    """A shell that runs WAIT, with a record of all that its sandbox was made from."""

    def __init__(self, launch: Launch) -> None:
        self.launch, self.mounts = launch, _mounts()
        self.thread = threading.current_thread()  # bubblewrap dies with the thread that made it
        self.places: dict[str, os.stat_result] = {}
        with ExitStack() as opened:
            for path in {word for word in launch.words if word.startswith("/")}:
                descriptor = os.open(path, os.O_PATH)  # while it is open, no other file can get its inode number
                opened.callback(os.close, descriptor)
                self.places[path] = os.fstat(descriptor)
            self.process = launch.start(subprocess.PIPE)
            self._opened = opened.pop_all()

    def fits(self, launch: Launch) -> bool:
        """A mount holds a file, not its name: a replaced `.git` would be writable, and a replaced `.netrc` readable."""
        if launch != self.launch or self.thread is not threading.current_thread() or self.process.poll() is not None:
            return False
        try:
            replaced = any(not os.path.samestat(os.stat(path), before) for path, before in self.places.items())
            return not replaced and _mounts() == self.mounts
        except OSError:
            return False

    def take(self) -> subprocess.Popen[bytes]:
        self._opened.close()
        return self.process

    def dismiss(self) -> None:
        """End it with an empty command. A kill could leave behind a sandbox that is half set up."""
        self.take().communicate(b"\0")

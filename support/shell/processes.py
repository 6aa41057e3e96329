"""Run shell commands with bounded output, and leave no process behind."""

import codecs
import os
import re
import selectors
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from support.errors import Cancelled, Failure
from support.masking import Mask
from support.shell.sandbox import Sandbox

KEPT = 40_000  # characters at each end of the output
STREAMED = 20_000
MOST_JOBS = 16
UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR"), "false"),
    **{"TERM": "dumb", "NO_COLOR": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "PYTHONUNBUFFERED": "1"},
    "PYTHONDONTWRITEBYTECODE": "1",  # cached bytecode hides an edit of equal length made within the same second
}
COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Output:
    """The head and the tail of a stream, keys masked, in bounded memory."""

    def __init__(self, mask: Mask, show: Callable[[str], None] | None) -> None:
        self.mask, self.show = mask, show
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.head = self.tail = self.held = ""
        self.length = 0

    def add(self, data: bytes, last: bool = False) -> None:
        text = self.held + self.decoder.decode(data, last)
        text, self.held = (self.mask.hide(text), "") if last else self.mask.split(text)
        if self.show and text and self.length < STREAMED:
            shown = COLOURS.sub("", text[: STREAMED - self.length])
            self.show(shown + "\n[more output is not shown]\n" * (self.length + len(text) >= STREAMED))
        self.head += text[: KEPT - len(self.head)]
        self.tail = (self.tail + text)[-KEPT:]
        self.length += len(text)

    def text(self, limit: int) -> str:
        whole, part = self.head, min(limit, KEPT) - 60
        if self.length > min(limit, KEPT):
            gap = f"\n[… {self.length - part:,} characters left out …]\n"
            whole = self.head[: part // 3] + gap + self.tail[part // 3 - part :]
        return COLOURS.sub("", whole).replace("\r\n", "\n")


class Process:
    def __init__(self, shell: "Shell", command: str, git: bool, show: Callable[[str], None] | None = None) -> None:
        self.command = command
        self.output = Output(shell.mask, show)
        self.stop = threading.Event()
        self.status: int | None = None  # stays None if it had to be ended
        self.over = threading.Event()
        self.contained = shell.sandbox.program is not None
        # The first byte shows that the sandbox is up. If the agent died meanwhile, writing it ends the command.
        inner = [shell.program, "-c", 'printf "\\0" || exit; _command=$1; shift; eval " $_command"', "bash", command]
        watched, self.lifeline = os.pipe()
        try:
            self.process = subprocess.Popen(
                shell.sandbox.wrap(inner, shell.scratch(), watched, git),
                cwd=shell.sandbox.root,
                env=shell.environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=() if self.contained else (watched,),
                start_new_session=True,
            )
        except BaseException:
            os.close(self.lifeline)
            raise
        finally:
            os.close(watched)

    def follow(self, seconds: float, cancel: threading.Event) -> None:
        """Gather output until the command ends, the time is up or `cancel` is set. Then nothing of it is left."""
        assert self.process.stdout
        pipe, deadline = self.process.stdout.fileno(), time.monotonic() + seconds
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(pipe, selectors.EVENT_READ)
                while not cancel.is_set() and time.monotonic() < deadline:
                    ready = selector.select(0.1)
                    data = os.read(pipe, 1 << 16) if ready else b""
                    self.output.add(data if self.output.length else data.removeprefix(b"\0"))
                    # The wrapper holds the pipe to its own end, so the pipe's end is the command's.
                    if not data and (ready or self.process.poll() is not None):
                        self.status = self.process.wait()
                        break
        finally:
            os.close(self.lifeline)
            if self.contained and self.status is None:
                self.process.kill()
                self.process.communicate()  # the pipe closes when the namespace's last process is gone
            self.process.wait()
            self.process.stdout.close()
            self.output.add(b"", last=True)
            self.over.set()


class Shell:
    """The commands of one agent, with their private temporary folder."""

    def __init__(self, sandbox: Sandbox, mask: Mask) -> None:
        self.sandbox, self.mask = sandbox, mask
        self.program = shutil.which("bash") or "/bin/sh"
        self.jobs: list[Process] = []
        self._was_busy = False
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def scratch(self) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="tether-", ignore_cleanup_errors=True)
        return Path(self._scratch.name).resolve()

    def environment(self) -> dict[str, str]:
        env = self.mask.environment() | UNATTENDED
        if self.sandbox.kind == "none":
            return env
        scratch = "/tmp" if self.sandbox.program else str(self.scratch())
        caches = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm"}
        for variable, name in caches.items():
            if not any((Path.home() / name).is_relative_to(place) for place in self.sandbox.writable):
                env[variable] = f"{scratch}/{name}"
        env.pop("SSH_AUTH_SOCK", None)
        return env | {"TMPDIR": scratch}

    def run(
        self, command: str, seconds: float, cancel: threading.Event, git: bool, show: Callable[[str], None]
    ) -> Process:
        process = Process(self, command, git, show)
        process.follow(seconds, cancel)
        if cancel.is_set():
            raise Cancelled
        return process

    def start(self, command: str, git: bool) -> int:
        """Start a command that lives until it is stopped or the agent ends, and return its number."""
        if sum(not job.over.is_set() for job in self.jobs) >= MOST_JOBS:
            raise Failure(f"{MOST_JOBS} jobs are running already. Stop one first.")
        started: Future[Process] = Future()

        def keep() -> None:
            # Started in the thread that follows it: bubblewrap dies with the thread that made it.
            try:
                job = Process(self, command, git)
            except Exception as error:
                return started.set_exception(error)
            started.set_result(job)
            job.follow(float("inf"), job.stop)

        threading.Thread(target=keep, daemon=True).start()
        self.jobs.append(started.result())
        self._was_busy = True
        return len(self.jobs)

    @property
    def busy(self) -> bool:
        return any(not job.over.is_set() for job in self.jobs)

    def has_worked(self) -> bool:
        """Whether a job has been running at any time since this was last asked."""
        worked, self._was_busy = self._was_busy or self.busy, self.busy
        return worked

    def close(self) -> None:
        for job in self.jobs:
            job.stop.set()
        for job in self.jobs:
            job.over.wait()
        if self._scratch:
            self._scratch.cleanup()
        self._scratch = None

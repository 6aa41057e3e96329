"""Run shell commands with bounded output, and leave no process behind."""

import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from support.errors import Cancelled, Failure
from support.masking import Mask
from support.shell import command_line, copied
from support.shell.output import Output as Output
from support.shell.sandbox import Sandbox
from support.shell.standby import WAIT, Launch, Standby, hand_over
from support.workspace.undo.pruning import ScratchFolder

MOST_JOBS = 16
STOPPED = "The user stopped this command while it ran."
STOPPED_OUTPUT = 4000  # characters that the model gets of a command that the user stopped
ROOM_FOR_REMARKS = 600  # characters of a result, for the ending and the hints after a command's output
# The first byte shows that the sandbox is up. If the agent died meanwhile, writing it ends the command.
RUN = 'printf "\\0" || exit; _command=$1; shift; eval " $_command"'
AWAIT_JOBS = "\n_status=$?; wait; exit $_status"  # keeps what `&` has started in a background command
UNATTENDED = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER"), "cat"),
    **dict.fromkeys(("EDITOR", "VISUAL"), "false"),
    "GIT_EDITOR": "true",  # takes the proposed message, as `git rebase --continue` needs; an empty one still aborts
    **{"TERM": "dumb", "NO_COLOR": "1", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "PYTHONUNBUFFERED": "1"},
    "PYTHONDONTWRITEBYTECODE": "1",  # cached bytecode hides an edit of equal length made within the same second
}


class Process:
    def __init__(
        self,
        shell: "Shell",
        command: str,
        git: bool,
        show: Callable[[str], None] | None = None,
        writable: tuple[Path, ...] = (),
        epilogue: str = "",
    ) -> None:
        self.started = time.monotonic()
        self.command, self.sandbox = command, shell.sandbox
        self.output = Output(shell.mask, show)
        self.stop = threading.Event()
        self.status: int | None = None  # stays None if it had to be ended
        self.over = threading.Event()
        self.is_up = False
        self.is_end_told = False  # of a job: to the model
        self.contained = shell.sandbox.program is not None
        self.lifeline: int | None = None
        if "\0" in command:
            raise Failure("A command cannot hold a NUL character.")
        encoded = os.fsencode(command + epilogue)
        if shell.can_wait:
            self.process = shell.waiting(git, writable)
        else:
            self._start_with_lifeline(shell, command + epilogue, git, writable)
        if shell.is_bash:  # through a pipe, since Linux allows an argument only 128 KB
            hand_over(self.process, encoded)

    def _start_with_lifeline(self, shell: "Shell", command: str, git: bool, writable: tuple[Path, ...]) -> None:
        script = [WAIT, "bash"] if shell.is_bash else [RUN, "bash", command]
        stdin = subprocess.PIPE if shell.is_bash else subprocess.DEVNULL
        watched, self.lifeline = os.pipe()
        try:
            launch = shell.launch(script, git, writable, watched)
            self.process = launch.start(stdin, () if self.contained else (watched,))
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
                    self._take(data)
                    # The wrapper holds the pipe to its own end, so the pipe's end is the command's.
                    if not data and (ready or self.process.poll() is not None):
                        self.status = self.process.wait()
                        break
        finally:
            if self.lifeline is not None:
                os.close(self.lifeline)
            if self.contained and self.status is None:
                self._end_sandbox()
            self.process.wait()
            if not self.contained and self.status is None:  # what it printed while it was being ended
                os.set_blocking(pipe, False)
                self._take(self.process.stdout.read())
            self.process.stdout.close()
            self.output.add(b"", last=True)
            self.over.set()

    def _end_sandbox(self) -> None:
        from support.shell.keeper import ask_to_end

        try:
            if self.is_up and self.process.poll() is None:
                self.process.send_signal(signal.SIGSTOP)  # or bubblewrap would kill the rest as soon as the shell ends
                ask_to_end(self.process.pid)
        finally:
            self.process.kill()
            self._take(self.process.communicate()[0])  # the pipe closes when the namespace's last process is gone

    def _take(self, data: bytes) -> None:
        if data:
            self.output.add(data if self.is_up else data.removeprefix(b"\0"))
            self.is_up = True

    def wait(self, seconds: float, cancel: threading.Event) -> None:
        """Wait for a job's end, at most this long."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self.over.wait(0.05):
            if cancel.is_set():
                raise Cancelled("The user stopped the wait. The job is still running.")

    def result(self, seconds: float, limit: int) -> str:
        """The output and the ending of a command that was given `seconds`."""
        ending = f"[Exit status {self.status}]"
        if self.status is None:
            ending = f"[Ended after {seconds} seconds. Give a longer timeout=SECONDS, or background=true for a server.]"
        elif command_line.leaves_a_job(self.command):
            ending += " [Whatever & started has been ended. Use background=true to keep it.]"
        return f"{self.output.text(limit).rstrip()}\n{ending}".lstrip("\n")

    def state(self) -> str:
        if not self.over.is_set():
            return f"is running ({time.monotonic() - self.started:.1f} s so far)"
        return "was stopped" if self.status is None else f"ended with exit status {self.status}"

    def progress(self, limit: int, is_in_prompt: Callable[[str], bool]) -> str:
        """A job's state and its output so far."""
        self.is_end_told = self.over.is_set()
        state = self.state()
        if self.is_end_told:
            return f"{state}. Output:\n{self.explained_output(limit)}"
        hint = self.sandbox.hint(self.output.text(limit)) or ""
        return f"{state}. Output:\n{self.output.news(limit - len(hint) - 1, is_in_prompt)}\n{hint}".rstrip()

    def explained_output(self, limit: int) -> str:
        """The output and, if it shows that the sandbox blocked a write, how to allow that."""
        text = self.output.text(limit)
        hint = self.sandbox.hint(text)
        return f"{self.output.text(limit - len(hint) - 1).rstrip()}\n{hint}" if hint else text


class Shell:
    """The commands of one agent, with their private temporary folder."""

    def __init__(self, sandbox: Sandbox, mask: Mask, original: Path | None = None) -> None:
        self.sandbox, self.mask, self.original = sandbox, mask, original
        self.program = shutil.which("bash") or "/bin/sh"
        self.jobs: list[Process] = []
        self.keeps_jobs = True  # from one task to the next
        self._was_busy = False
        self._scratch: ScratchFolder | None = None
        self._standby: Standby | None = None

    @property
    def is_bash(self) -> bool:
        return self.program.endswith("/bash")

    @property
    def can_wait(self) -> bool:
        """Whether a shell can be started before its command is known."""
        return self.sandbox.program is not None and self.is_bash

    def scratch(self) -> Path:
        if not self._scratch:
            self._scratch = ScratchFolder()
            if self.original:
                copied.place_hook(Path(self._scratch.name))
        return Path(self._scratch.name).resolve()

    def environment(self) -> dict[str, str]:
        env = self.mask.environment() | UNATTENDED
        scratch = "/tmp" if self.sandbox.program else str(self.scratch())
        if self.original:
            env |= copied.variables(env, self.original, self.sandbox.root, scratch)
        if self.sandbox.kind == "none":
            return env
        caches = {"XDG_CACHE_HOME": ".cache", "npm_config_cache": ".npm"}
        for variable, name in caches.items():
            if not any((Path.home() / name).is_relative_to(place) for place in self.sandbox.writable):
                env[variable] = f"{scratch}/{name}"
        env.pop("SSH_AUTH_SOCK", None)
        # Gradle would hand the build to a daemon that the user has started, outside the sandbox.
        env["GRADLE_OPTS"] = f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false".strip()
        if not self.sandbox.program:  # Java ignores TMPDIR
            env["JAVA_TOOL_OPTIONS"] = f'-Djava.io.tmpdir="{scratch}" {env.get("JAVA_TOOL_OPTIONS", "")}'.strip()
        return env | {"TMPDIR": scratch}

    def launch(self, script: list[str], git: bool, writable: tuple[Path, ...] = (), lifeline: int = -1) -> Launch:
        words = self.sandbox.wrap([self.program, "-c", *script], self.scratch(), lifeline, git, writable)
        return Launch(words, self.sandbox.root, self.environment())

    def waiting(self, git: bool, writable: tuple[Path, ...]) -> subprocess.Popen[bytes]:
        """A shell in a sandbox that waits for a command: the one on standby if it still fits, else a new one."""
        launch = self.launch([WAIT, "bash"], git, writable)
        if self._standby and self._standby.fits(launch):
            standby, self._standby = self._standby, None
            return standby.take()
        self.stand_down()
        return launch.start(subprocess.PIPE)

    def _stand_by(self, git: bool) -> None:
        # A job could swap a path while it is being mounted, and what BASH_ENV names must run when the command does.
        if self.can_wait and not self.busy and not os.environ.get("BASH_ENV"):
            with suppress(OSError):  # the next command meets the same fault, and reports it
                self._standby = Standby(self.launch([WAIT, "bash"], git))

    def stand_down(self) -> None:
        """No command is expected for now."""
        standby, self._standby = self._standby, None
        if standby:
            standby.dismiss()

    def run(
        self,
        command: str,
        seconds: float,
        cancel: threading.Event,
        git: bool,
        show: Callable[[str], None],
        writable: tuple[Path, ...] = (),
    ) -> Process:
        """Run a command to its end. `writable` are further places for this once. A stop keeps the output."""
        process = Process(self, command, git, show, writable)
        try:
            process.follow(seconds, cancel)
        except KeyboardInterrupt:
            cancel.set()
        if cancel.is_set():
            output = process.output.text(STOPPED_OUTPUT).rstrip() or "(none)"
            raise Cancelled(f"{STOPPED} Its output until then:\n{output}")
        self._stand_by(git)
        return process

    def job(self, number: int) -> Process:
        if not 1 <= number <= len(self.jobs):
            raise Failure(f"There is no job {number}.")
        return self.jobs[number - 1]

    def start(self, command: str, git: bool) -> int:
        """Start a command that lives until it is stopped or the agent ends, and return its number."""
        if len(self.running_jobs()) >= MOST_JOBS:
            raise Failure(f"{MOST_JOBS} jobs are running already. Stop one first.")
        started: Future[Process] = Future()

        def run_job() -> None:
            # Started in the thread that follows it: bubblewrap dies with the thread that made it.
            try:
                job = Process(self, command, git, epilogue=AWAIT_JOBS if command_line.leaves_a_job(command) else "")
            except Exception as error:
                return started.set_exception(error)
            started.set_result(job)
            job.follow(float("inf"), job.stop)

        threading.Thread(target=run_job, daemon=True).start()
        self.jobs.append(started.result())
        self._was_busy = True
        return len(self.jobs)

    @property
    def busy(self) -> bool:
        return bool(self.running_jobs())

    def running_jobs(self) -> frozenset[int]:
        return frozenset(number for number, job in enumerate(self.jobs, 1) if not job.over.is_set())

    def has_worked(self) -> bool:
        """Whether a job has been running at any time since this was last asked."""
        worked = self._was_busy or self.busy
        self._was_busy = self.busy
        return worked

    def stop_jobs(self, after: int = 0) -> None:
        """End every job whose number is above `after`."""
        for job in self.jobs[after:]:
            job.is_end_told = True
            job.stop.set()
        for job in self.jobs[after:]:
            job.over.wait()

    def end_task(self) -> bool:
        """End what is not to outlive the task, so that undo sees its last writes. Returns `has_worked()`."""
        self.stand_down()
        if not self.keeps_jobs:
            self.stop_jobs()
        return self.has_worked()

    def close(self) -> None:
        self.stand_down()
        self.stop_jobs()
        if self._scratch:
            self._scratch.cleanup()
        self._scratch = None

"""Run git's filters and merge drivers in the sandbox. They may call a script that the model has just edited."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from support.setup.settings import Settings
from support.shell.sandbox import Sandbox
from support.workspace import git
from support.workspace.undo.pruning import ScratchFolder

PROGRAMS = r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver)$"
LIFELINE = 9  # the descriptor that ends a sandboxed command when it closes; a driver ends when git is done with it


class Drivers:
    """The programs that a repository's settings name. They are not turned off, since LFS and git-crypt need them."""

    def __init__(self, top: Path, common: Path, settings: Settings | None) -> None:
        self.top, self.common = top, common
        self.mode = settings.sandbox if settings else "auto"
        self.network = settings.network if settings else True

    @cached_property
    def commands(self) -> dict[str, str]:
        listed = os.fsdecode(git.attempt(self.top, "config", "-z", "--get-regexp", PROGRAMS).stdout)
        pairs = (entry.partition("\n") for entry in git.paths(listed))
        latest = {key: command for key, _, command in pairs}
        return {key: command for key, command in latest.items() if command}

    @contextmanager
    def confined(self, folder: Path) -> Iterator[dict[str, str]]:
        """Variables for one run of git in `folder`, under which each driver can write only there and in LFS's store."""
        if not self.commands or self.mode == "off":
            yield {}
            return
        with ScratchFolder("git") as scratch:
            yield self._overrides(self._launcher(folder, scratch))

    def is_clean(self, folder: Path, submodule: Path) -> bool:
        """Whether a submodule in `folder` has no changes. Its settings can name programs, so git is confined."""
        caches = [f":(exclude,glob)**/{name}/**" for name in ("__pycache__", ".*_cache")]
        status = ("--no-optional-locks", "status", "--porcelain", "-uall", "--", *caches)
        command = shlex.join(git.command(submodule, *status))
        with ScratchFolder("git") as scratch, suppress(subprocess.TimeoutExpired):
            words = ["/bin/sh", str(self._launcher(folder, scratch)), command]
            done = subprocess.run(words, input=b"", capture_output=True, env=git.environment(), timeout=600)
            return done.returncode == 0 and not done.stdout
        return False

    def _launcher(self, folder: Path, scratch: Path) -> Path:
        """A script that runs its argument in the sandbox."""
        lfs = self.common.resolve() / "lfs"
        sandbox = Sandbox(self.mode, folder, (lfs,) if lfs.is_dir() else (), self.network)
        temporary, lifeline, launcher = scratch / "tmp", scratch / "lifeline", scratch / "launcher"
        temporary.mkdir()
        os.mkfifo(lifeline)
        wrapped = shlex.join(sandbox.wrap(["/bin/sh", "-c"], temporary, LIFELINE, False))
        inner = shlex.quote("/tmp" if sandbox.program else str(temporary))
        script = f'TMPDIR={inner} exec {wrapped} "$1" {LIFELINE}<>{shlex.quote(str(lifeline))}\n'
        launcher.write_bytes(os.fsencode(script))
        return launcher

    def _overrides(self, launcher: Path) -> dict[str, str]:
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        variables = {"GIT_CONFIG_COUNT": str(first + len(self.commands))}
        end = f"END_{os.urandom(8).hex()}"
        for number, (key, command) in enumerate(self.commands.items(), first):
            # A here-document, so that what git puts in the place of %f and the like keeps its own quoting.
            quoted = f"\"$(cat <<'{end}'\n{command}\n{end}\n)\""
            variables[f"GIT_CONFIG_KEY_{number}"] = key
            variables[f"GIT_CONFIG_VALUE_{number}"] = f"/bin/sh {shlex.quote(str(launcher))} {quoted}"
        return variables

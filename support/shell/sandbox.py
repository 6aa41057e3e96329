"""Choose a sandbox, and wrap a command in it: bubblewrap where it works, else Landlock."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from support import places
from support.errors import UsageError

CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".databricks", ".password-store", ".mozilla"),
    *(".netrc", ".git-credentials", ".pypirc", ".pgpass", ".databrickscfg", ".vault-token", ".cargo/credentials.toml"),
    *(".config/gh", ".config/gcloud", ".config/git/credentials", ".config/anthropic", ".config/databricks-sdk-py"),
    *(".config/google-chrome", ".config/chromium", ".local/share/keyrings", ".cache/huggingface/token"),
)
BASE = ("--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc", "--ro-bind", "/", "/")
BASE_MOUNTS = ("--dev", "/dev", "--proc", "/proc")
# Root could otherwise mount the disk writable again. It keeps what it needs for files that others own.
ROOT = ("--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN")
GRAPHICS = ("dri", "kfd", "nvidia*")


def _bubblewrap(root: Path) -> str | None:
    found = shutil.which("bwrap")
    return found if found and not Path(found).resolve().is_relative_to(root) and _works(found) else None


@cache
def _works(program: str) -> bool:
    return subprocess.run([program, *BASE, *BASE_MOUNTS, "/bin/sh", "-c", ":"], capture_output=True).returncode == 0


class Sandbox:
    def __init__(self, mode: str, root: Path, writable: tuple[Path, ...] = (), network: bool = True) -> None:
        self.root, self.writable, self.network = root, writable, network
        for path in writable:
            if not path.exists() and path != root / ".git":
                raise UsageError(f"--writable {path}: there is no such place. Make it first.")
        self._elsewhere = _linked_repository(root / ".git")  # found once: a command could point it anywhere
        self.program = _bubblewrap(root) if mode not in ("off", "landlock") else None
        self.kind = "bubblewrap" if self.program else "none"
        if not self.program and mode not in ("off", "bubblewrap"):
            from support.shell.keeper import landlock_version

            # Before version 3 a command could still truncate any file, and before 4 use TCP.
            self.kind = "Landlock" if landlock_version() >= (3 if network else 4) else "none"
        if self.kind == "none" and (mode not in ("auto", "off") or not network):
            need = f"--sandbox {mode}" if network else "--no-network"
            raise UsageError(f"{need} needs a sandbox, and none works here. Install bubblewrap: see docs/safety.md.")

    def describe(self) -> str:
        if self.kind == "none":
            return "Sandbox: none. Commands can change anything that you can."
        where = "the work folder" + "".join(f", {path}" for path in self.writable)
        if self.kind == "Landlock":
            return f"Sandbox: Landlock. Commands write only in {where}; it cannot protect .git" + (
                "." if self.network else "; TCP is off."
            )
        git = "" if self.root / ".git" in self.writable else "; .git is read-only"
        return f"Sandbox: bubblewrap. Commands write only in {where}{git}" + ("." if self.network else "; no network.")

    def hint(self, output: str) -> str | None:
        """How to allow what the sandbox seems to have blocked."""
        if ("Read-only file system" if self.program else "Permission denied") not in output or self.kind == "none":
            return None
        if self.program and ".git/" in output:
            return "The sandbox keeps .git read-only. The user can allow it at the prompt, or give --writable .git."
        return "The sandbox blocks writes outside the work folder. The user can allow a place with --writable PATH."

    def hidden(self) -> list[Path]:
        home = Path.home()
        every = [*(f"{home}/{name}" for name in CREDENTIALS), str(places.config_home()), str(places.state_home())]
        found = {Path(path).resolve() for path in every if os.path.exists(path)}
        return sorted(found - {self.root, *self.writable})

    def wrap(self, command: list[str], scratch: Path, lifeline: int, git: bool) -> list[str]:
        """The command inside the sandbox. `git` lets it write to the repository."""
        writable = [self.root, *(path for path in self.writable if path.exists() and path.resolve() == path)]
        repository = self._repository()
        git = git or (self.root / ".git").resolve() in self.writable
        if not self.program:
            rules = {
                "writable": [*writable, scratch, *repository * git],
                "hidden": self.hidden(),
                "network": self.network,
            }
            keeper = [sys.executable, "-I", "-S", str(places.PROGRAM / "support/shell/keeper.py"), str(lifeline)]
            return [*keeper, json.dumps(rules if self.kind == "Landlock" else None, default=str), *command]
        # /run holds the sockets of Docker, D-Bus and key agents, each of them a way out.
        mounts = [("--bind", scratch, Path("/tmp")), *[("--tmpfs", Path("/run"))] * os.path.isdir("/run")]
        mounts += [("--ro-bind", path, path) for path in _still_needed() if not path.is_relative_to(self.root)]
        mounts += [("--bind", path, path) for path in writable]
        mounts += [("--bind" if git else "--ro-bind", path, path) for path in repository]
        mounts += [("--dev-bind", path, path) for path in _graphics()]
        hidden = self.hidden()
        mounts += [("--tmpfs", path) if path.is_dir() else ("--ro-bind", Path("/dev/null"), path) for path in hidden]
        mounts.sort(key=lambda mount: len(Path(mount[-1]).parts))  # a mount covers those below it, so parents go first
        options = [*BASE, *BASE_MOUNTS, *ROOT * (os.geteuid() == 0), *["--unshare-net"] * (not self.network)]
        options += [str(word) for mount in mounts for word in mount]
        options += [word for path in hidden if path.is_dir() for word in ("--remount-ro", str(path))]
        return [self.program, *options, "--chdir", str(self.root), "--", *command]

    def _repository(self) -> list[Path]:
        marker = self.root / ".git"
        return [marker] * (marker.exists() and not marker.is_symlink()) + self._elsewhere


def _linked_repository(marker: Path) -> list[Path]:
    """The repository that `.git` points to, if it is a link, or the file of a worktree or submodule."""
    own = marker.resolve()
    if marker.is_file():
        own = (marker.parent / marker.read_text(errors="replace").removeprefix("gitdir:").strip()).resolve()
    shared = own.parent.parent if own.parent.name == "worktrees" else own
    return [shared] if shared != marker and (shared / "objects").is_dir() and (own / "HEAD").is_file() else []


@cache
def _graphics() -> list[Path]:
    return [path for pattern in GRAPHICS for path in Path("/dev").glob(pattern)]


@cache
def _still_needed() -> list[Path]:
    """What the private /tmp and the empty /run would hide: the resolver's settings, and programs on the PATH."""
    wanted = {Path("/etc/resolv.conf").resolve(), Path("/run/current-system"), Path("/run/opengl-driver")}
    for entry in os.environ.get("PATH", "").split(os.pathsep):
        wanted.add(Path(entry).parent if Path(entry, "../pyvenv.cfg").exists() else Path(entry))
    return sorted(p for p in wanted if len(p.parts) > 2 and p.parts[:2] in (("/", "tmp"), ("/", "run")) and p.exists())

"""Choose a sandbox, and wrap a command in it: bubblewrap where it works, else Landlock."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support import places
from support.errors import UsageError
from support.places import CREDENTIALS
from support.workspace import repository

BASE = ("--die-with-parent", "--new-session", "--unshare-pid", "--unshare-ipc", "--ro-bind", "/", "/")
BASE_MOUNTS = ("--dev", "/dev", "--proc", "/proc")
# Root could otherwise mount the disk writable again. It keeps what it needs for files that others own.
ROOT = ("--cap-drop", "ALL", "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER", "--cap-add", "CAP_CHOWN")
GRAPHICS = ("dri", "kfd", "dxg", "nvidia*")
# A path in an error message: in quotes of any kind, or a word with a slash or a leading dot.
NAMED_PATH = re.compile(r"""[`'"‘]([^`'"’]*[/.][^`'"’]*)[`'"’]|([^\s:,`'"‘(]*/[^\s:,`'"’)]*|\.\w+)""")
# These do not give the cause. Node's recursive mkdir has the error of its first try, and not that of the parent.
FAILED_MKDIR = re.compile(
    r"(?:ENOENT: no such file or directory, mkdir|could not create directory|parent directory for lock file)"
    r" '?([^'\0\n]+)"
)
GRADLE_CANNOT_START = "Could not initialize native services"  # which it unpacks into its home folder
# A package manager writes all over its store, so one folder in it would not do.
PACKAGE_STORE = re.compile(
    r".*?/(?:pnpm/store|\.pnpm-store|\.yarn/berry|\.bun/install/cache|\.cargo/registry|\.cargo/git|pkg/mod"
    r"|\.m2/repository|\.gradle|\.nuget/packages|\.cache/[^/]+)(?=/)"
)
GIT_CHANGING_FILES = re.compile(
    r"(?:error|warning|fatal): (?:unable to (?:unlink|create file)|cannot create directory)"
)
HALF_DONE = (
    "The sandbox kept git from changing files outside the work folder, so it may have done only a part of its work."
)


@dataclass(frozen=True)
class Blocked:
    """A write that the sandbox seems to have stopped."""

    hint: str  # how to allow it
    place: Path | None = None  # what would have to be writable, if that is known and safe to offer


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
        self.repository = repository.find(root)  # found once: a command could point `.git` anywhere
        self.program = _bubblewrap(root) if mode not in ("off", "landlock") else None
        self.kind = "bubblewrap" if self.program else "none"
        if not self.program and mode not in ("off", "bubblewrap"):
            from support.shell.keeper import landlock_version

            # Before version 3 a command could still truncate any file, and before 4 use TCP.
            self.kind = "Landlock" if landlock_version() >= (3 if network else 4) else "none"
        if self.kind == "none" and (mode not in ("auto", "off") or not network):
            need = f"--sandbox {mode}" if network else "--no-network"
            raise UsageError(f"{need} needs a sandbox, and none works here. Install bubblewrap: see docs/safety.md.")

    def describe(self, asks: bool = False) -> str:
        """`asks`: the trust level has every command wait for the user's yes or rule."""
        if self.kind == "none":
            return "Sandbox: none. Commands can change anything that you can."
        where = "the work folder" + "".join(f", {path}" for path in self.writable)
        if self.kind == "Landlock":
            network = "" if self.network else "; TCP is off"
            return f"Sandbox: Landlock. Commands write only in {where}; it cannot protect .git{network}."
        git = "" if self._git_is_writable(self.writable) else "; .git is read-only"
        if git and asks:
            git = ", and in .git once approved"
        network = "" if self.network else "; no network"
        return f"Sandbox: bubblewrap. Commands write only in {where}{git}{network}."

    def hint(self, output: str) -> str | None:
        blocked = self.blocked(output)
        return blocked.hint if blocked else None

    def blocked(self, output: str) -> Blocked | None:
        """What a command's output says that the sandbox has blocked."""
        symptom = "read-only file system" if self.program else "permission denied"
        if self.kind == "none":
            return None
        if symptom not in output.lower():
            places_named = FAILED_MKDIR.findall(output)
            if GRADLE_CANNOT_START in output:
                places_named.append(Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle", "native"))
            return self._blocked_at(Path(os.path.realpath(self.root / places_named[0]))) if places_named else None
        lines = output.splitlines()
        symptoms = [(index, line) for index, line in enumerate(lines) if symptom in line.lower()]
        top = self.repository.top if self.repository else self.root
        for index, line in symptoms:
            if top != self.root and GIT_CHANGING_FILES.match(line):
                return Blocked(f"{HALF_DONE} The user can allow it with --writable {shlex.quote(str(top))}")
            # Cargo and others name the path a few lines before the cause.
            for path in self._named_paths([line, *reversed(lines[max(0, index - 3) : index])]):
                blocked = self._blocked_at(path)
                if blocked:
                    return blocked
        if not self.program and all(self._names_a_file_inside(line) for _, line in symptoms):
            return None  # its own mode is the cause
        return Blocked(
            "The sandbox blocks writes outside the work folder. The user can allow a place with --writable PATH."
        )

    def _names_a_file_inside(self, line: str) -> bool:
        return any(path.is_relative_to(self.root) and os.path.isfile(path) for path in self._named_paths([line]))

    def _named_paths(self, lines: list[str]) -> list[Path]:
        """The last path of a line comes first, since a message starts with the program's own."""
        names = [quoted or bare for line in lines for quoted, bare in reversed(NAMED_PATH.findall(line[:2000]))]
        paths = [Path(os.path.realpath(self.root / name)) for name in names if name.isprintable()]
        return [path for path in paths if not (os.path.isfile(path) and os.access(path, os.X_OK))]

    def _blocked_at(self, path: Path) -> Blocked | None:
        folders = self._git_folders()
        if any(path.is_relative_to(folder) for folder in folders):
            if not self.program and folders[-1].is_relative_to(self.root):
                return None
            hint = f"The sandbox keeps {folders[-1]} read-only. The user can allow it with --writable .git"
            rule = 'a rule such as --allow "git commit". Rules count only if they cover every command of the line'
            return Blocked(f"{hint}, or with {rule}, so run an allowed one alone.", folders[-1])
        if any(path.is_relative_to(place) for place in (self.root, *self.writable, Path("/dev"), Path("/proc"))):
            return None
        hidden = self.hidden()
        if any(path.is_relative_to(place) for place in hidden):
            return Blocked(f"The sandbox hides {path}, since it may hold credentials.")
        place = next(folder for folder in (path, *path.parents) if os.path.isdir(folder))
        if store := PACKAGE_STORE.match(str(place)):
            place = Path(store[0])
        said = f"The sandbox blocked a write to {path}. The user can allow it with --writable"
        too_wide = any(each.is_relative_to(place) for each in (Path.home().resolve(), *hidden))
        if not too_wide:
            return Blocked(f"{said} {shlex.quote(str(place))}", place)
        narrower = place.joinpath(*path.relative_to(place).parts[:1])
        if narrower == place:
            return None
        if os.path.exists(narrower):
            return Blocked(f"{said} {shlex.quote(str(narrower))}", narrower)
        return Blocked(f"{said} {shlex.quote(str(narrower))}, once that exists.")

    def hidden(self) -> list[Path]:
        home = Path.home()
        every = [*(f"{home}/{name}" for name in CREDENTIALS), str(places.config_home()), str(places.state_home())]
        found = {Path(path).resolve() for path in every if os.access(path, os.F_OK)}
        return sorted(found - {self.root, *self.writable})

    def wrap(
        self, command: list[str], scratch: Path, lifeline: int, git: bool, also_writable: tuple[Path, ...] = ()
    ) -> list[str]:
        """The command inside the sandbox. `git` lets it write to the repository."""
        allowed = (*self.writable, *also_writable)
        writable = [self.root, *(path for path in allowed if path.exists() and path.resolve() == path)]
        git = git or self._git_is_writable(allowed)
        if self.program:
            return [self.program, *self._bubblewrap_options(scratch, writable, git), "--", *command]
        if git:
            writable += self._git_folders()
        rules = {"writable": [*writable, scratch], "hidden": self.hidden(), "network": self.network}
        keeper = [sys.executable, "-I", "-S", str(places.PROGRAM / "support/shell/keeper.py"), str(lifeline)]
        return [*keeper, json.dumps(rules if self.kind == "Landlock" else None, default=str), *command]

    def _bubblewrap_options(self, scratch: Path, writable: list[Path], git: bool) -> list[str]:
        mounts: list[tuple[str | Path, ...]] = [("--bind", scratch, "/tmp")]
        if os.path.isdir("/run"):  # it holds the sockets of Docker, D-Bus and key agents, each of them a way out
            mounts.append(("--tmpfs", "/run"))
        mounts += [("--ro-bind", path, path) for path in _still_needed() if not path.is_relative_to(self.root)]
        top = self.repository.top if self.repository else self.root
        if top != self.root and Path("/tmp") in top.parents:  # or git would find the other packages deleted
            mounts.append(("--ro-bind", top, top))
        mounts += [("--bind", path, path) for path in writable]
        mounts += [("--bind" if git else "--ro-bind", path, path) for path in self._git_folders()]
        mounts += [("--dev-bind", path, path) for path in _graphics()]
        hidden = self.hidden()
        hidden_folders = [path for path in hidden if path.is_dir()]
        mounts += [("--tmpfs", path) for path in hidden_folders]
        mounts += [("--ro-bind", "/dev/null", path) for path in hidden if path not in hidden_folders]
        mounts.sort(key=lambda mount: str(mount[-1]).count("/"))  # a mount covers those below it, so parents go first
        mounts += [("--remount-ro", path) for path in hidden_folders]
        options = [*BASE, *BASE_MOUNTS]
        if os.geteuid() == 0:
            options += ROOT
        if not self.network:
            options.append("--unshare-net")
        return [*options, *(str(word) for mount in mounts for word in mount), "--chdir", str(self.root)]

    def _git_folders(self) -> list[Path]:
        """The work folder's `.git`, which a command may have just made, and the repository's, if that is elsewhere."""
        marker = self.root / ".git"
        folders = [marker] if marker.exists() and not marker.is_symlink() else []
        if self.repository and self.repository.shared != marker and self.repository.shared.is_dir():
            folders.append(self.repository.shared)
        return folders

    def _git_is_writable(self, allowed: tuple[Path, ...]) -> bool:
        return bool(allowed) and any(path in allowed for path in ((self.root / ".git").resolve(), *self._git_folders()))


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

"""Find the git repository that a folder belongs to: as its top, as one of its packages, or as a linked worktree."""

import os
from dataclasses import dataclass
from pathlib import Path

from support import places
from support.workspace import git

SUBMODULE_MODE = "160000"
# In a partial clone git may fetch, by a program that the repository's settings name. No protocol, no fetch.
OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
UNFINISHED = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase or am",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class Repository:
    top: Path  # the folder that holds `.git`
    own: Path  # the git folder with this working tree's HEAD and index
    shared: Path  # the one with the objects, which differs in a linked worktree

    def index_state(self) -> tuple[int, ...]:
        """A value that changes whenever the index does."""
        try:
            found = (self.own / "index").stat()
        except OSError:
            return ()
        return found.st_ino, found.st_mtime_ns, found.st_size

    def head_moved_since(self, moment: float) -> bool:
        """By its reflog, which every commit, checkout, reset and rebase adds to, or by that of a submodule."""
        folders = ("", "modules/*/", "modules/*/*/", "modules/*/*/*/")
        logs = [log for folder in folders for log in self.own.glob(f"{folder}logs/HEAD")]
        return any(os.path.isfile(log) and log.stat().st_mtime > moment for log in logs)

    def branch(self) -> str:
        """Empty if HEAD is detached, or is kept in a reftable."""
        try:
            head = os.fsdecode((self.own / "HEAD").read_bytes())
        except OSError:
            return ""
        return head.partition("refs/heads/")[2].strip().removeprefix(".invalid")

    def rebased_branch(self) -> str:
        """The one that a rebase in progress has detached HEAD from, if any."""
        names = (os.fsdecode(file.read_bytes()) for file in self.own.glob("rebase-*/head-name"))
        return next(names, "").partition("refs/heads/")[2].strip()

    def unfinished(self) -> str:
        """The operation that waits to be continued, if any."""
        return next((name for marker, name in UNFINISHED.items() if os.path.exists(self.own / marker)), "")


def find(folder: Path) -> Repository | None:
    state = places.state_home()
    for top in (folder, *folder.parents):
        if top == state:  # Tether's own copies are no part of a repository in the home folder
            break
        marker = top / ".git"
        if os.path.exists(marker):
            return _behind(marker)
    return None


def _behind(marker: Path) -> Repository | None:
    """`.git` is the git folder, a link to it, or the file with which a worktree or submodule points to it."""
    try:
        own = marker.resolve()
        if marker.is_file():
            own = (marker.parent / os.fsdecode(marker.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        shared = own.parent.parent if own.parent.name == "worktrees" else own
        if (shared / "objects").is_dir() and (own / "HEAD").is_file():
            return Repository(marker.parent, own, shared)
    except (OSError, ValueError):
        pass
    return None


def excludes_option(repository: Repository) -> tuple[str, ...]:
    """What makes git read the file of ignore rules that the settings name for this repository, if they name one."""
    done = git.attempt(repository.top, f"--git-dir={repository.own}", "config", "--path", "core.excludesFile")
    if done.returncode:
        return ()
    named = repository.top / os.fsdecode(done.stdout).removesuffix("\n")
    return "-c", f"core.excludesFile={named if os.path.isfile(named) else os.devnull}"


def tracked(repository: Repository, folder: Path, *filters: str) -> list[str]:
    """The tracked files under a folder, relative to it. `filters` are options of `git ls-files`."""
    location = [f"--git-dir={repository.own}", f"--work-tree={repository.top}"]
    done = git.attempt(folder, *location, "ls-files", "-z", "--cached", *filters, env=OFFLINE)
    return git.paths(os.fsdecode(done.stdout))


def tracked_below(repository: Repository, folder: Path) -> list[str]:
    """The tracked files of the submodules under a folder, at any depth, relative to it."""
    if not (repository.top / ".gitmodules").is_file():
        return []
    found = []
    for row in tracked(repository, folder, "--stage"):
        name = row.partition("\t")[2]
        inner = _behind(folder / name / ".git") if row.startswith(SUBMODULE_MODE) else None
        if inner and inner.top.resolve() == inner.top:
            found += [f"{name}/{each}" for each in tracked(inner, inner.top) + tracked_below(inner, inner.top)]
    return found

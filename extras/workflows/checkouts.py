"""Run git on the user's repository and on the worktrees that Tether adds to it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from extras.workflows.drivers import Drivers
from support import files
from support.errors import Failure, UsageError
from support.setup.settings import Settings
from support.text import names, one_line
from support.workspace import git
from support.workspace.repository import SUBMODULE_MODE

# Nothing here may wait for a passphrase, outlive the command, or move the user's changes aside.
SETTINGS = ("commit.gpgSign", "maintenance.auto", "rerere.enabled", "merge.autoStash", "submodule.recurse")
OPTIONS = [word for name in SETTINGS for word in ("-c", f"{name}=false")] + ["-c", "gc.auto=0"]
STAND_IN = ["-c", "user.name=Tether", "-c", "user.email=tether@localhost"]
DIFF = (
    *("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-relative"),
    *(git.NOT_INTO_SUBMODULES, "--submodule=short"),
)


class Conflict(Failure):
    way_out = "merge your branch"  # what resolves it, in the run's folder

    def __init__(self, paths: list[str]) -> None:
        super().__init__(f"Conflict in {names(paths, 50)}.")


class Repository:
    """The repository that holds a work folder."""

    def __init__(self, root: Path, settings: Settings | None = None) -> None:
        found = git.attempt(root, "rev-parse", "--show-toplevel")
        if found.returncode:
            said = one_line(found.stderr.decode(errors="replace"), 300)
            raise UsageError(f"Studio and flock need a git repository with a commit, and git says of {root}: {said}")
        self.top = Path(os.fsdecode(found.stdout).removesuffix("\n")).resolve()
        self.prefix = "" if root == self.top else str(root.relative_to(self.top))
        self.common = self.top / git.git(self.top, "rev-parse", "--git-common-dir")
        self.drivers = Drivers(self.top, self.common, settings)

    @cached_property
    def options(self) -> list[str]:
        known = all(git.attempt(self.top, "var", f"GIT_{who}_IDENT").returncode == 0 for who in ("AUTHOR", "COMMITTER"))
        return OPTIONS if known else OPTIONS + STAND_IN

    def git(self, *words: str | Path) -> str:
        return self.git_in(self.top, *words)

    def git_in(self, folder: Path, *words: str | Path, given: bytes = b"") -> str:
        with self.drivers.confined(folder) as variables:
            return git.git(folder, *self.options, *words, given=given, env=variables | {"GIT_OPTIONAL_LOCKS": "0"})

    def succeeds(self, *words: str) -> bool:
        return git.attempt(self.top, *words).returncode == 0

    def head(self) -> str:
        if not self.succeeds("rev-parse", "--verify", "HEAD"):
            raise UsageError("The repository has no commit yet, and a run starts from one. Commit first.")
        return self.git("rev-parse", "HEAD")

    def starting_point(self) -> str:
        head = self.head()
        if self.prefix and not self.git("--literal-pathspecs", "ls-tree", "-d", head, "--", self.prefix):
            raise UsageError(f"Nothing in {self.prefix} is committed, and a run starts from the last commit.")
        return head

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Git stumbles over a worktree that another git is just adding or removing."""
        descriptor = os.open(self.common, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def add(self, folder: Path, commit: str, *how: str) -> "Checkout":
        with self.alone():
            self.git("worktree", "add", "--quiet", "--no-checkout", *how, folder, commit)
        return Checkout(self, folder, Path(git.git(folder, "rev-parse", "--absolute-git-dir")))

    @contextmanager
    def scratch(self, folder: Path, commit: str) -> Iterator["Checkout"]:
        self.drop(folder)  # what a crash left behind
        try:
            checkout = self.add(folder, commit, "--detach")
            checkout.reset()
            yield checkout
        finally:
            self.drop(folder)

    def drop(self, folder: Path) -> None:
        """Remove one worktree. `git worktree prune` would also forget the user's, if their disk is unplugged."""
        with self.alone():
            for pointer in self.common.glob("worktrees/*/gitdir"):
                if Checkout(self, folder, pointer.parent).registered():
                    files.delete_folder(pointer.parent)
        files.delete_folder(folder)


class Checkout:
    """A worktree of ours. Git is told where its records are, and never reads the `.git` file."""

    def __init__(self, repository: Repository, folder: Path, git_dir: Path) -> None:
        self.repository, self.folder, self.git_dir = repository, folder, git_dir

    def registered(self) -> bool:
        pointer = os.fsdecode(files.read(self.git_dir / "gitdir") or b"").removesuffix("\n")
        return (self.git_dir / pointer).parent.resolve() == self.folder

    def git(self, *words: str, given: bytes = b"") -> str:
        where = (f"--git-dir={self.git_dir}", f"--work-tree={self.folder}")
        return self.repository.git_in(self.folder, *where, *words, given=given)

    def reset(self, commit: str = "HEAD") -> None:
        """Go to a commit, with exactly its files."""
        self.git("reset", "--quiet", "--hard", commit, "--")
        self.git("clean", "-qffd")

    def submodules(self) -> list[str]:
        rows = git.paths(self.git("ls-files", "-z", "--stage"))
        return sorted({row.partition("\t")[2] for row in rows if row.startswith(SUBMODULE_MODE)})

    def unmerged(self) -> list[str]:
        return git.paths(self.git(*DIFF, "--name-only", "-z", "--diff-filter=U"))

    def combine(self, *command: str) -> None:
        """Run a merge or a cherry-pick. If it fails, nothing of it is left."""
        try:
            self.git(*command)
        except Failure as error:
            paths = self.unmerged()
            self.reset()
            raise (Conflict(paths) if paths else error) from None

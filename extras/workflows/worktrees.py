"""The git side of a studio run: its worktree and branch, and merging them without touching uncommitted work."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from extras.workflows.copies import Copy
from extras.workflows.drivers import Drivers
from support import files
from support.errors import Failure, UsageError
from support.setup.settings import Settings
from support.text import names, one_line, visible
from support.workspace import git
from support.workspace.tree import CACHES
from tools import Workdir

# Nothing here may wait for a passphrase, outlive the command, or move the user's changes aside.
SETTINGS = ("commit.gpgSign", "maintenance.auto", "rerere.enabled", "merge.autoStash", "submodule.recurse")
OPTIONS = [word for name in SETTINGS for word in ("-c", f"{name}=false")] + ["-c", "gc.auto=0"]
STAND_IN = ["-c", "user.name=Tether", "-c", "user.email=tether@localhost"]
LITTER = [f"--exclude={name}" for name in (*sorted(CACHES), "thoughts.log", files.TEMPORARY)]
DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--no-relative")


class Conflict(Failure):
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

    def reset(self) -> None:
        """Make the files those of the last commit."""
        self.git("reset", "--quiet", "--hard")
        self.git("clean", "-qffd")

    def unmerged(self) -> list[str]:
        return git.paths(self.git(*DIFF, "--name-only", "-z", "--diff-filter=U"))

    def untracked(self, *how: str) -> list[str]:
        return git.paths(self.git("ls-files", "-z", "--others", *how, *LITTER))

    def combine(self, *command: str) -> None:
        """Run a merge or a cherry-pick. If it fails, nothing of it is left."""
        try:
            self.git(*command)
        except Failure as error:
            paths = self.unmerged()
            self.reset()
            raise (Conflict(paths) if paths else error) from None


class Run:
    """A copy that is a worktree, with a branch of its own."""

    def __init__(self, repository: Repository, copy: Copy) -> None:
        self.repository, self.copy = repository, copy
        self.branch = f"tether-{copy.id}"
        self.ref = f"refs/heads/{self.branch}"

    @property
    def checkout(self) -> Checkout:
        return Checkout(self.repository, self.copy.tree, Path(self.copy.git_dir))

    def _has_files(self) -> bool:
        return bool(self.copy.git_dir) and self.copy.tree.is_dir() and self.checkout.registered()

    def _has_branch(self) -> bool:
        return self.repository.succeeds("rev-parse", "--verify", self.ref)

    def begin(self, base: str) -> None:
        try:
            checkout = self.repository.add(self.copy.tree, base, "-b", self.branch)
            checkout.reset()
            # Recorded last: a worktree that is only half there must not be taken for deleted files.
            self.copy.base, self.copy.git_dir, self.copy.prefix = base, str(checkout.git_dir), self.repository.prefix
            self.copy.save()
        except BaseException:
            self.remove()
            raise

    def commit(self) -> None:
        """Put all that is in the worktree on the branch."""
        if not self._has_files():
            return
        checkout = self.checkout
        if checkout.git("rev-parse", "--symbolic-full-name", "HEAD") != self.ref:
            raise Failure(f"The worktree {self.copy.tree} has left its branch. Switch it back to {self.branch}.")
        paths = checkout.unmerged()
        if paths:
            raise Failure(f"A merge in {self.copy.tree} is not finished: {names(paths)}.")
        checkout.git("add", "--update")
        new = b"".join(os.fsencode(name) + b"\0" for name in checkout.untracked("--exclude-standard"))
        checkout.git("update-index", "--add", "--replace", "-z", "--stdin", given=new)
        if checkout.git(*DIFF, "--cached", "--name-only") or (checkout.git_dir / "MERGE_HEAD").exists():
            message = visible(f"{one_line(self.copy.task, 72)}\n\n{self.copy.summary}")
            checkout.git("commit", "--quiet", "--file=-", given=message.encode())

    def changed(self) -> list[str]:
        """The files that differ from the start, committed or not."""
        if self._has_files():
            tracked = git.paths(self.checkout.git(*DIFF, "--name-only", "-z", self.copy.base, "--"))
            return sorted({*tracked, *self.checkout.untracked("--exclude-standard")})
        if self.copy.base and self._has_branch():
            return git.paths(self.repository.git(*DIFF, "--name-only", "-z", self.copy.base, self.ref, "--"))
        return []

    def unsaved(self) -> list[str]:
        """What a commit does not take, which is ignored files and other repositories. Caches do not count."""
        if not self._has_files():
            return []
        taken = {name for name in self.checkout.untracked("--exclude-standard") if not name.endswith("/")}
        return [name for name in self.checkout.untracked() if name not in taken]

    def diff(self) -> str:
        return self.repository.git(*DIFF, self.copy.base, self.ref, "--")

    def merge_into(self, checkout: Checkout) -> None:
        subject = f"Merge: {one_line(self.copy.task, 64)}"
        checkout.combine("merge", "--quiet", "--ff", "--commit", "--no-squash", "-m", subject, self.ref)

    def accept(self, work: Workdir) -> list[str]:
        """Move the user's branch and files to a commit that has this run's work, and return the changed files."""
        repository = self.repository
        if not self.copy.base or not self._has_branch():
            raise Failure(f"The branch {self.branch} is not there.")
        self.commit()
        if not self.changed():
            return []
        head = repository.head()
        goal = self._on_top_of(head)
        changed = git.paths(repository.git(*DIFF, "--name-only", "-z", head, goal, "--"))
        # Git itself would bring back a file that the user has deleted.
        dirty = sorted(set(changed) & set(git.paths(repository.git(*DIFF, "--name-only", "-z", head, "--"))))
        if dirty:
            raise Failure(f"You have uncommitted changes in {names(dirty, 50)}. Commit or stash them first.")
        with work.commanding():
            repository.git("merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", goal)
        return changed

    def _on_top_of(self, head: str) -> str:
        repository, base = self.repository, self.copy.base
        same_line = repository.succeeds("merge-base", "--is-ancestor", base, head)
        if same_line and repository.succeeds("merge-base", "--is-ancestor", head, self.ref):
            return repository.git("rev-parse", self.ref)
        with repository.scratch(self.copy.folder / "merge", head) as scratch:
            if same_line:
                self.merge_into(scratch)
            else:
                # After a rebase or on another branch, a merge would also bring the commits that the user has left.
                subject = one_line(self.copy.task, 72)
                whole = repository.git("commit-tree", "-p", base, "-m", subject, f"{self.ref}^{{tree}}")
                scratch.combine("cherry-pick", "--keep-redundant-commits", whole)
            return scratch.git("rev-parse", "HEAD")

    def shelve(self) -> str:
        """The short name of a commit with the run's work, if there is any, so that a discard can be regretted."""
        with suppress(Failure):  # a broken worktree must still be discardable
            self.commit()
            if self.changed():
                return self.repository.git("rev-parse", "--short", self.ref)
        return ""

    def remove(self) -> None:
        for folder in (self.copy.tree, self.copy.folder / "merge"):
            self.repository.drop(folder)
        if self._has_branch():
            with self.repository.alone():
                self.repository.git("branch", "--quiet", "-D", self.branch)
        self.copy.remove()

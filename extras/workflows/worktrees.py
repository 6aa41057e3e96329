"""The git side of a studio run: its worktree and branch, and merging them without touching uncommitted work."""

import os
from contextlib import suppress
from pathlib import Path

from extras.workflows import untracked
from extras.workflows.checkouts import DIFF, Checkout, Conflict, Repository
from extras.workflows.copies import Copy
from support.errors import Failure
from support.text import names, one_line, visible
from support.workspace import git
from tools import Workdir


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
        if (checkout.git_dir / "rebase-merge").exists():
            raise Failure(f"A rebase in {self.copy.tree} is not finished. Go on with `git rebase --continue` there.")
        if checkout.git("rev-parse", "--symbolic-full-name", "HEAD") != self.ref:
            raise Failure(f"The worktree {self.copy.tree} has left its branch. Switch it back to {self.branch}.")
        paths = checkout.unmerged()
        if paths:
            raise Failure(f"A merge in {self.copy.tree} is not finished: {names(paths)}.")
        self._stage()
        if checkout.git(*DIFF, "--cached", "--name-only") or (checkout.git_dir / "MERGE_HEAD").exists():
            message = visible(f"{one_line(self.copy.task, 72)}\n\n{self.copy.summary}")
            checkout.git("commit", "--quiet", "--file=-", given=message.encode())

    def _stage(self) -> None:
        checkout = self.checkout
        # `git add` would run git in each submodule, with settings that a command can write.
        nested = [name for name in checkout.submodules() if (checkout.folder / name / ".git").exists()]
        checkout.git("add", "--update", "--", *(f":(exclude,literal){name}" for name in nested))
        new = b"".join(os.fsencode(name) + b"\0" for name in [*nested, *untracked.new(checkout)])
        checkout.git("update-index", "--add", "--replace", "-z", "--stdin", given=new)

    def changed(self) -> list[str]:
        """The files that differ from the start, committed or not."""
        if self._has_files():
            tracked = git.paths(self.checkout.git(*DIFF, "--name-only", "-z", self.copy.base, "--"))
            return sorted({*tracked, *untracked.new(self.checkout)})
        if self.copy.base and self._has_branch():
            return git.paths(self.repository.git(*DIFF, "--name-only", "-z", self.copy.base, self.ref, "--"))
        return []

    def unsaved(self) -> list[str]:
        """What a commit does not take, and what therefore goes with the worktree."""
        return untracked.left_out(self.checkout) if self._has_files() else []

    def stranded(self) -> list[str]:
        """The work in submodules. No commit takes it, so a merged run that has some is kept."""
        return untracked.in_submodules(self.checkout, self.copy.base) if self._has_files() else []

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
        head = repository.head()
        goal = self._on_top_of(head)
        changed = git.paths(repository.git(*DIFF, "--name-only", "-z", head, goal, "--"))
        if not changed:
            return []
        # Git itself would bring back a file that the user has deleted.
        dirty = sorted(set(changed) & set(git.paths(repository.git(*DIFF, "--name-only", "-z", head, "--"))))
        if dirty:
            raise Failure(f"You have uncommitted changes in {names(dirty, 50)}. Commit or stash them first.")
        with work.commanding():
            repository.git("merge", "--quiet", "--ff-only", "--no-squash", "--no-overwrite-ignore", goal)
        return changed

    def _on_top_of(self, head: str) -> str:
        repository = self.repository
        # After a rebase or on another branch, a merge would also bring the commits that the user has left.
        left = ("rev-list", "--count", self.copy.base, f"^{head}")
        holds_left_commits = repository.git(*left) != repository.git(*left, f"^{self.ref}")
        if not holds_left_commits and repository.succeeds("merge-base", "--is-ancestor", head, self.ref):
            return repository.git("rev-parse", self.ref)
        with repository.scratch(self.copy.folder / "merge", head) as scratch:
            if holds_left_commits:
                self._pick_into(scratch, head)
            else:
                self.merge_into(scratch)
            return scratch.git("rev-parse", "HEAD")

    def _pick_into(self, scratch: Checkout, head: str) -> None:
        """Apply only the run's own change, as one commit."""
        start = self._without_own_work(scratch, head)
        subject = one_line(self.copy.task, 72)
        whole = self.repository.git("commit-tree", "-p", start, "-m", subject, f"{self.ref}^{{tree}}")
        try:
            scratch.combine("cherry-pick", "--keep-redundant-commits", whole)
        except Conflict as conflict:
            # A merge cannot resolve a conflict with a commit that the user has left.
            conflict.way_out = f"run `git rebase --onto {head[:12]} {start[:12]}`"
            raise

    def _without_own_work(self, scratch: Checkout, head: str) -> str:
        """A commit with the run's start, and with what has been merged into the run from the user's branch since."""
        repository, base = self.repository, self.copy.base
        shared = git.attempt(repository.top, "merge-base", head, self.ref).stdout.decode().strip()
        if not shared or repository.succeeds("merge-base", "--is-ancestor", shared, base):
            return base
        scratch.reset(shared)
        # Where the two clash, the user's side wins, so that their resolution counts as the run's work.
        try:
            scratch.git("merge", "--no-commit", "--ff", "--no-squash", "--allow-unrelated-histories", "-Xours", base)
        except Failure:
            paths = scratch.unmerged()
            if not paths:
                raise
            scratch.git("--literal-pathspecs", "reset", "--quiet", shared, "--", *paths)
        both = scratch.git("commit-tree", "-p", base, "-p", shared, "-m", "Start", scratch.git("write-tree"))
        scratch.reset(head)
        return both

    def shelve(self) -> str:
        """The short name of a commit with the run's work, if there is any, so that a discard can be regretted."""
        with suppress(Failure):  # a broken worktree must still be discardable
            self.commit()
        with suppress(Failure):
            if self.repository.git("rev-parse", "--verify", self.ref) != self.copy.base:
                return self.repository.git("rev-parse", "--short", self.ref)
        return ""

    def shelve_files(self) -> str:
        """The same for files that `shelve` could not put on the branch: amid a merge, say, or on another branch."""
        if not self._has_files():
            return ""
        with suppress(Failure):
            self._stage()
            tree = self.checkout.git("write-tree")
            if not self._has_branch() or tree != self.repository.git("rev-parse", f"{self.ref}^{{tree}}"):
                commit = self.checkout.git("commit-tree", "-p", "HEAD", "-m", one_line(self.copy.task, 72), tree)
                return self.repository.git("rev-parse", "--short", commit)
        return ""

    def remove(self) -> None:
        for folder in (self.copy.tree, self.copy.folder / "merge"):
            self.repository.drop(folder)
        if self._has_branch():
            with self.repository.alone():
                self.repository.git("branch", "--quiet", "-D", self.branch)
        self.copy.remove()

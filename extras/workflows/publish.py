"""Publish the work folder to GitHub: as a new private repository, or as a pull request to one that exists.

The commit is built in a temporary repository from the files that were previewed. The user's own repository is
never written to, and its history is never sent.
"""

import argparse
import os
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from extras.workflows import github
from llm import Agent
from support import files
from support.console.terminal import Terminal
from support.errors import Failure, UsageError, explain
from support.masking import SHORTEST
from support.text import names, size, visible
from support.workspace import git
from support.workspace.tree import Tree
from support.workspace.undo.pruning import ScratchFolder

LARGEST = 100 * 1024 * 1024  # GitHub refuses a larger file
PLAIN, EXECUTABLE, LINK = "100644", "100755", "120000"
TITLE = "Publish the work folder"
# Git hands this to the shell. The token itself is only in git's environment.
HELPER = '!f() { test "$1" = get && printf "username=x-access-token\\npassword=%s\\n" "$TETHER_PUSH_TOKEN"; }; f'
Tell = Callable[[str], None]


@dataclass(frozen=True)
class Entry:
    name: str
    mode: str
    digest: str
    size: int


@dataclass(frozen=True)
class Plan:
    """What would be published, and where."""

    root: Path
    target: str
    api: str
    author: tuple[str, str]  # name and email
    entries: tuple[Entry, ...]

    @property
    def headline(self) -> str:
        amount = "1 file" if len(self.entries) == 1 else f"{len(self.entries):,} files"
        return f"Publish {amount} ({size(sum(each.size for each in self.entries))}) to {self.target} at {self.api}:"

    @property
    def listing(self) -> str:
        return "\n".join(
            f"  {_shown(each.name)} ({'link' if each.mode == LINK else size(each.size)})" for each in self.entries
        )

    @property
    def terms(self) -> str:
        name, email = self.author
        return (
            f"They go as one commit by {name} <{email}>, without your history.\n"
            "A missing repository is created, private. One that has commits gets a pull request.\n"
            "If the repository is public, so are these files."
        )

    @property
    def preview(self) -> str:
        return f"{self.headline}\n{self.listing}\n{self.terms}"


def normalised(target: str) -> str:
    return target.strip().removesuffix(".git")


def _shown(name: str) -> str:
    return visible(name).replace("\n", "\\n")


def _read(root: Path, name: str) -> tuple[Entry, bytes]:
    """A file as git would store it. A link is the path that it names, and is never followed."""
    path = root / name
    try:
        found = path.lstat()
        if path.is_symlink():
            mode, data = LINK, os.fsencode(os.readlink(path))
        elif not path.is_file():
            raise Failure(f"{_shown(name)} is not a regular file.")
        elif found.st_size > LARGEST:
            raise Failure(f"{_shown(name)} is {size(found.st_size)}, over GitHub's 100 MiB. Name it in .gitignore.")
        else:
            mode, data = EXECUTABLE if found.st_mode & 0o100 else PLAIN, path.read_bytes()
    except OSError as error:
        raise Failure(f"Cannot read {_shown(name)}: {error.strerror}.") from None
    return Entry(name, mode, files.digest(data), len(data)), data


def _author(root: Path) -> tuple[str, str]:
    """The user's git identity. Left to guess one, git would give away the machine's name."""
    said = git.attempt(root, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT").stdout
    found = re.match(r"(.+) <(.*)> \d", said.decode(errors="replace"))
    return (found[1], found[2]) if found else ("Tether", "tether@localhost")


def plan(agent: Agent, target: str) -> Plan:
    """Work out what publishing would send, without using the network."""
    target, work = normalised(target), agent.work
    if not re.fullmatch(r"\w[-\w]{0,38}/(?!\.\.?$)[-\w.]{1,100}", target, re.ASCII):
        raise UsageError("Name the repository as OWNER/NAME, such as octocat/notes.")
    api = github.api_address()
    keys = [os.fsencode(key) for key in agent.mask.stand_ins]
    entries, secrets = [], []
    for name in work.tree.files(rules_only=True):
        entry, data = _read(work.root, name)
        entries.append(entry)
        if entry.mode != LINK and work.is_secret(work.root / name):
            secrets.append(_shown(name))
        elif any(key in data for key in keys):
            secrets.append(f"{_shown(name)} (it holds one of your keys)")
    if secrets:
        raise Failure(f"Secrets are not published: {names(secrets, 30)}. Move them, or name them in .gitignore.")
    if not entries:
        raise Failure("There is nothing to publish: the folder has no files but ignored ones.")
    return Plan(work.root, target, api, _author(work.root), tuple(entries))


class Stage:
    """A temporary repository, in which the commit is built and from which it is pushed."""

    def __init__(self, folder: Path, plan: Plan, token: str) -> None:
        self.folder, self.plan, self.token = folder, plan, token
        self.git("init", "--quiet", "--template=", "--object-format=sha1")

    def git(self, *words: str, given: bytes = b"") -> str:
        return git.git(self.folder, *words, given=given)

    def remote(self, url: str, verb: str, options: list[str], refs: list[str]) -> str:
        """Talk to the server. The empty helper keeps the user's own credential store from saving the token."""
        settings = ["credential.helper=", f"credential.{github.origin(url)}.helper={HELPER}"]
        settings += ["http.followRedirects=false", "gc.auto=0", "maintenance.auto=false"]
        words = [word for each in settings for word in ("-c", each)]
        env = {"TETHER_PUSH_TOKEN": self.token, "GIT_ASKPASS": ""}
        return git.git(self.folder, *words, verb, *options, url, *refs, env=env)

    def store(self) -> bytes:
        """Copy the previewed files in, byte for byte. Returns them as rows for git's index."""
        entries = self.plan.entries
        ignored = Tree(self.plan.root).matching_a_rule([entry.name for entry in entries])
        if ignored:
            raise Failure(f"Ignored since the preview: {names(sorted(map(_shown, ignored)))}. Nothing was published.")
        for number, entry in enumerate(entries):
            now, data = _read(self.plan.root, entry.name)
            if now != entry:
                raise Failure(f"{_shown(entry.name)} has changed since the preview. Nothing was published.")
            if len(self.token) >= SHORTEST and self.token.encode() in data:
                raise Failure(f"{_shown(entry.name)} holds the GitHub token. Nothing was published.")
            (self.folder / str(number)).write_bytes(data)
        copies = "\n".join(map(str, range(len(entries)))).encode()
        blobs = self.git("hash-object", "-w", "--no-filters", "--stdin-paths", given=copies).split()
        rows = (f"{entry.mode} {blob}\t{entry.name}\0" for entry, blob in zip(entries, blobs, strict=True))
        return os.fsencode("".join(rows))

    def tree(self, rows: bytes, base: str | None, tell: Tell) -> str:
        """The stored files, laid over those of the commit `base`."""
        self.git("read-tree", base or "--empty")
        theirs = set(git.paths(self.git("ls-files", "-z")))
        self.git("update-index", "-z", "--index-info", given=rows)
        held, planned = set(git.paths(self.git("ls-files", "-z"))), {each.name for each in self.plan.entries}
        refused = planned - held
        if refused:
            raise Failure(f"git cannot store a file named {_shown(min(refused))}. Rename it.")
        kept = held - planned
        if kept:
            tell(f"Only on GitHub, and left as they are: {names(sorted(map(_shown, kept)))}")
        displaced = theirs - held
        if displaced:
            listed = names(sorted(map(_shown, displaced)))
            tell(f"The pull request deletes these, as a file and a folder cannot share a name: {listed}")
        return self.git("write-tree")

    def commit(self, tree: str, base: str | None) -> str:
        name, email = self.plan.author
        env = {f"GIT_{who}_NAME": name for who in ("AUTHOR", "COMMITTER")}
        env |= {f"GIT_{who}_EMAIL": email for who in ("AUTHOR", "COMMITTER")}
        return git.git(self.folder, "commit-tree", tree, "-m", TITLE, *(["-p", base] if base else []), env=env)

    def branches(self, url: str) -> list[str]:
        return [
            row.partition("\trefs/heads/")[2] for row in self.remote(url, "ls-remote", ["--heads"], []).splitlines()
        ]

    def fetch(self, url: str, branch: str) -> tuple[str, str]:
        """The last commit of a branch, and its tree."""
        self.remote(url, "fetch", ["--quiet", "--depth=1", "--no-tags"], [f"refs/heads/{branch}"])
        return self.git("rev-parse", "FETCH_HEAD"), self.git("rev-parse", "FETCH_HEAD^{tree}")

    def proposes(self, url: str, branch: str, tree: str, base: str) -> bool:
        """Whether the branch holds `tree` directly on top of the commit `base`."""
        commit, found = self.fetch(url, branch)
        # In a shallow fetch, only the commit's own text still names its parents.
        headers = self.git("cat-file", "commit", commit).partition("\n\n")[0].splitlines()
        return found == tree and f"parent {base}" in headers

    def send(self, url: str, commit: str, branch: str) -> None:
        self.remote(url, "push", ["--quiet"], [f"{commit}:refs/heads/{branch}"])


def push(plan: Plan, token: str, tell: Tell = lambda text: None) -> str:
    """Publish exactly the previewed files. Returns a line with the address of the result."""
    token = github.checked_token(token)

    def hide(text: str) -> str:
        return text.replace(token, "[token]") if len(token) >= SHORTEST else text

    try:
        with ScratchFolder("publish") as folder:
            return hide(_publish(Stage(folder, plan, token), lambda text: tell(hide(text))))
    except (Failure, OSError) as error:
        raise Failure(hide(explain(error))) from None


def _publish(stage: Stage, tell: Tell) -> str:
    target = stage.plan.target
    rows = stage.store()
    server = github.GitHub(stage.plan.api, stage.token, tell)
    repository = server.find(target)
    if not repository:
        repository = server.create(target)
        tell(f"Created {repository.page}")
    url, main = repository.clone_url, repository.default_branch
    branches = stage.branches(url)
    if not branches:
        stage.send(url, stage.commit(stage.tree(rows, None, tell), None), main)
        return f"Published to the {'private' if repository.private else 'public'} repository {repository.page}"
    base, base_tree = stage.fetch(url, main)
    tree = stage.tree(rows, base, tell)
    if tree == base_tree:
        return f"Nothing to publish: these files are already in {repository.page}"
    # Named after its content, so that a second try finds the branch and the pull request of the first.
    name = f"tether-{tree[:10]}"
    branch = next((each for each in branches if each.startswith(name) and stage.proposes(url, each, tree, base)), None)
    if not branch:
        commit = stage.commit(tree, base)
        branch = f"{name}-{commit[:7]}" if name in branches else name
        stage.send(url, commit, branch)
        tell(f"Pushed the branch {branch}.")
    body = f"Made with Tether. {stage.git('diff-tree', '-r', '--shortstat', base, tree).strip()}."
    try:
        return f"Pull request: {server.pull_request(target, branch, main, TITLE, body)}"
    except Failure as failure:
        raise Failure(f"The branch {branch} is pushed, but has no pull request. {failure}") from None


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    planned = plan(agent, args.publish)
    token = github.checked_token(os.environ.get("GITHUB_TOKEN", ""))
    # An identity that never comes again: an earlier `a` must not stand in for this answer.
    if not agent.work.ask("publish", planned.preview, identity=os.urandom(8).hex()):
        terminal.say("Nothing was published.")
        agent.emit("end", status="rejected", message="")
        return 3
    signal.signal(signal.SIGHUP, signal.default_int_handler)  # a closed terminal, too, removes the staging folder
    terminal.answer(push(planned, token, lambda text: terminal.say(text, "dim")))
    return 0

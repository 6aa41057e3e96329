"""Work in a copy of the work folder, then accept or discard it. Studio, flock and audit all stand on this.

A copy is a folder in Tether's state, with a record, a lock and the files. docs/workflows.md describes the format.
"""

import fcntl
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from extras.workflows import visitors
from llm import Agent, Listener
from support import files, places
from support.errors import Failure, StorageError, explain
from tools import Approver, Question

VERSION = 1


@dataclass
class Copy:
    folder: Path
    kind: str  # studio or audit
    task: str
    time: float
    state: str = "running"
    summary: str = ""
    base: str = ""  # of a worktree: the commit that it started from,
    git_dir: str = ""  # its folder in the repository, since a command can rewrite the `.git` file,
    prefix: str = ""  # and where in it the work folder is

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def tree(self) -> Path:
        return self.folder / "tree"

    @property
    def workdir(self) -> Path:
        return self.tree / self.prefix

    def save(self) -> None:
        record = {"version": VERSION} | {name: value for name, value in asdict(self).items() if name != "folder"}
        files.write(self.folder / "copy.json", json.dumps(record, indent=1).encode() + b"\n", 0o600)

    def mark(self, state: str, summary: str) -> None:
        self.state, self.summary = state, summary
        self.save()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep every other Tether from accepting or discarding this copy."""
        if not self.folder.exists():
            raise Failure(f"{self.id} was accepted or discarded elsewhere.")
        with (self.folder / "lock").open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Failure(f"{self.id} is still running. Wait for it, or stop it with Ctrl-C there.") from None
            if visitors.any_in(self.tree):
                raise Failure(f"Another Tether is working in the folder of {self.id}. End that one first.")
            yield

    def present_state(self) -> str:
        """The recorded state, unless the process has died or another one has come to work here."""
        if visitors.any_in(self.tree):
            return "running"
        return "crashed" if self.crashed() else self.state

    def crashed(self) -> bool:
        """Whether the process that worked here died without a last word."""
        if self.state != "running":
            return False
        with suppress(Failure, FileNotFoundError), self.held():
            return load(self.folder).state == "running"  # it may have finished since the record was read
        return False

    def empty(self) -> None:
        """Delete the copied files, and the journal and snapshots of the agent that worked on them."""
        files.delete_folder(places.state_of(self.workdir))
        files.delete_folder(self.tree)

    def remove(self) -> None:
        self.empty()
        files.delete_folder(self.folder)


delete = files.delete_folder  # its released name


def home(root: Path) -> Path:
    return (places.state_of(root) / "copies").resolve()


@contextmanager
def created(agent: Agent, kind: str, task: str) -> Iterator[Copy]:
    """A new, empty copy that is held for the length of the block."""
    task = agent.mask.hide(task)
    folder = places.private(home(agent.work.root)) / f"{places.slug(task, 3)}-{os.urandom(3).hex()}"
    folder.mkdir(mode=0o700)
    copy = Copy(folder, kind, task, time.time())
    with copy.held():
        copy.save()
        yield copy


def load(folder: Path) -> Copy:
    path = folder / "copy.json"
    try:
        record = json.loads(path.read_bytes())
        version = record["version"]
        if version > VERSION:
            raise StorageError(f"{path} was written by a newer Tether (format {version}).")
        return Copy(folder, **{name: value for name, value in record.items() if name != "version"})
    except (ValueError, KeyError, TypeError) as error:
        raise StorageError(f"{path} is damaged ({explain(error)}). Move its folder away to go on.") from None


def every(root: Path, kind: str) -> list[Copy]:
    """The work folder's copies of one kind, the latest last."""
    found = []
    for record in home(root).glob("*/copy.json"):
        with suppress(FileNotFoundError):  # another Tether has just removed it
            found.append(load(record.parent))
    return sorted((copy for copy in found if copy.kind == kind), key=lambda copy: copy.time)


def worker(
    agent: Agent, copy: Copy, approver: Approver, listeners: Iterable[Listener], job: str = "player", **changed: Any
) -> Agent:
    """An agent like this one whose work folder is the copy. No --writable place opens the real folder to it."""
    root = agent.work.root
    writable = []
    for place in agent.settings.writable:
        if place.is_relative_to(root):
            inside = copy.workdir / place.relative_to(root)
            if inside.exists() and inside.resolve() == inside:
                writable.append(inside)
        elif not root.is_relative_to(place):
            writable.append(place)
    changed |= {"workdir": copy.workdir, "original": root, "writable": tuple(writable), "acd": False}
    return agent.sibling(approver, listeners, job, **changed)


def offer(agent: Agent, action: str, preview: str) -> bool | None:
    """Ask at any trust level. None means that nobody answered, which is not a no."""
    answer = agent.work.gate.ask(Question(action, preview))
    return None if answer.kind == "nobody" else answer.allows

"""The tool table, the trust gate and the tools: all that a model can do to this machine."""

import inspect
import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from dataclasses import replace as changed
from enum import Enum
from pathlib import Path
from stat import S_IFREG, S_IMODE
from typing import Any, Literal, TypeVar

from support import files, released
from support.conversation import gathering, images, questions
from support.conversation.context import notes
from support.conversation.events import Emit
from support.conversation.fragments import Pager
from support.conversation.journal import Journal
from support.conversation.observations import Observation
from support.conversation.questions import Answer
from support.conversation.questions import Approver as Approver
from support.conversation.questions import Question as Question
from support.conversation.state import Conversation
from support.errors import Cancelled, Failure, Refusal, StorageError, explain
from support.masking import Mask
from support.model import aliases, schema
from support.model.actions import Action
from support.model.replies import BadReply, Call
from support.setup import install
from support.setup.settings import Settings
from support.shell import programs, runners
from support.shell.processes import ROOM_FOR_REMARKS, Process, Shell
from support.shell.rules import Rules
from support.shell.sandbox import Sandbox
from support.text import clip, similar
from support.workspace import aftermath, edits, hunks, lookalikes, patching, reading, search
from support.workspace.controls import Controls
from support.workspace.edits import Edit
from support.workspace.tree import Tree
from support.workspace.undo.snapshots import Snapshots

MEMORY = "analysis/memory.md"
REFUSED = "The user refused this action."
UNANSWERED = "This action needs the user's permission, and nobody is there to give it."
Function = Callable[..., Observation | str]
Consent = Literal["by level", "needed", "given"]
F = TypeVar("F", bound=Function)


# The table


@dataclass(frozen=True)
class Tool(Action):
    """An action's name, description and parameters, with the function that does it and the trust that it needs."""

    function: Function
    level: int
    parameters: list[schema.Parameter]
    gates_itself: bool = False  # it calls the gate once it knows what would happen: the diff, say
    name: str = ""
    description: str = ""
    is_foreign: bool = False
    refresh: Callable[["Workdir", dict[str, "Tool"]], None] | None = None  # updates a table whose tools come and go
    stands_for: frozenset[str] = frozenset()  # tools too many to list, which this one calls by `name` with `values`

    def __post_init__(self) -> None:
        if not self.name:
            vars(self)["name"] = self.function.__name__
            vars(self)["description"] = " ".join((inspect.getdoc(self.function) or "").split())


TOOLS: dict[str, Tool] = {}
CALLING: ContextVar[Tool] = ContextVar("calling")  # set during one call, so that its questions carry its name


def define(function: Function, level: int, gates_itself: bool = False, required: tuple[str, ...] = ()) -> Tool:
    """The tool of a typed function. `required` names the parameters that must be given although they have defaults."""
    return Tool(function, level, schema.parameters(function, required), gates_itself)


def foreign(name: str, description: str, json_schema: schema.Schema, level: int, function: Function) -> Tool:
    """A tool that another program describes. It is called as `function(work, arguments)`, and checks them itself."""
    parameters = schema.foreign_parameters(json_schema)
    return Tool(function, level, parameters, name=name, description=" ".join(description.split()), is_foreign=True)


def tool(level: int, gates_itself: bool = False, required: tuple[str, ...] = ()) -> Callable[[F], F]:
    """File a function in the table. Its name, types and docstring are all that the model is told of it."""

    def register(function: F) -> F:
        TOOLS[function.__name__] = define(function, level, gates_itself, required)
        return function

    return register


def refresh(work: "Workdir", toolset: dict[str, Tool], table: dict[str, Tool]) -> None:
    for each in toolset.values():
        if each.refresh:
            each.refresh(work, table)


def resolve(call: Call, offered: dict[str, Tool]) -> Call:
    """The call under our own names, with checked arguments."""
    for each in offered.values():
        if call.name in each.stands_for:
            return Call(each.name, {"name": call.name, "values": call.arguments}, call.thought)
    name = aliases.action(call.name, offered)
    if name not in offered:
        raise BadReply(f"there is no action `{call.name[:60]}` here. The actions are: {', '.join(offered)}")
    return Call(name, offered[name].check(call.arguments, call.thought), call.thought)


def observe(work: "Workdir", chosen: Tool, arguments: dict[str, Any]) -> Observation:
    """Run a tool behind the gate. Whatever goes wrong becomes its result."""
    call = CALLING.set(chosen)
    try:
        if not chosen.gates_itself:
            work.permit("\n".join(f"{name}: {value}" for name, value in arguments.items()))
        if chosen.is_foreign:
            result = chosen.function(work, arguments)
        else:
            result = chosen.function(work, **chosen.converted(arguments))
    except (Cancelled, StorageError):
        raise
    except Exception as error:
        result = Observation(f"Error: {explain(error)}", "refused" if isinstance(error, Refusal) else "failed")
    finally:
        CALLING.reset(call)
    if not isinstance(result, Observation):
        result = Observation(str(result))
    result = changed(result, text=clip(work.mask.hide(result.text), work.max_result_chars))
    return result.adding(chosen.remark_on_unknown(arguments))


# The gate


class Place(Enum):
    INSIDE = "inside"
    GUARDED = "guarded"
    OUTSIDE = "outside"


def decide(level: int, trust: int, place: Place) -> Literal["allow", "ask", "refuse"]:
    if place is Place.OUTSIDE:
        return "refuse"
    # A git hook written at level 2 would later run as a command, which is level 3.
    if place is Place.GUARDED or level > trust:
        return "ask"
    return "allow"


@dataclass
class Gate:
    """Decides each question by its level, its place and the user's rules, and asks the user where that is needed."""

    settings: Settings
    conversation: Conversation
    emit: Emit
    approver: Approver
    cancel: threading.Event
    mask: Mask
    rules: Rules

    def permit(self, question: Question, place: Place = Place.INSIDE, identity: str = "") -> bool:
        """Let an action through, or raise. Returns whether the user allowed it, by an answer or by a rule."""
        decision = decide(question.level, self.settings.trust_level, place)
        if decision == "refuse":
            raise Refusal(f"{question.preview} is outside the work folder, which no tool may leave.")
        denied_by = self.rules.denying(question.action, question.command)
        if denied_by:
            raise Refusal(f"The user's rules forbid `{denied_by}`. Do not work around that: finish, or do without it.")
        rules_apply = place is Place.INSIDE and question.level > 0 and not question.paths
        if rules_apply and self.rules.allow(question.action, question.command):
            return True
        if decision == "allow":
            return False
        if rules_apply:
            question = changed(question, rules=self.rules.propose(question.action, question.command))
        answer = self.ask(question, identity)
        if answer.allows:
            return True
        if answer.reason:
            raise Refusal(f"{REFUSED} They said: {answer.reason}")
        said = UNANSWERED if answer.kind == "nobody" else REFUSED
        raise Refusal(f"{said} Do not repeat it: find another way, or finish and say why.")

    def ask(self, question: Question, identity: str = "") -> Answer:
        """Ask the user, at any trust level. `identity` is what an answer of `a` holds for (default: the preview)."""
        digest = files.digest(json.dumps([question.action, identity or question.preview]).encode())
        if digest in self.conversation.always:
            return Answer("always")
        self.emit("question", action=question.action, level=question.level)
        shown = Question(**self.mask.hide_in(vars(question)))
        answer = questions.understand(self.approver(shown), question)
        if self.cancel.is_set():
            raise Cancelled
        self.emit("approval", action=question.action, digest=digest, **answer.recorded())
        if answer.kind == "rule" and question.rules:
            self.rules.save(question.rules)
            self.emit("notice", text=f"Allowed in this folder from now on: {', '.join(question.rules)}.")
        return answer


class Workdir:
    """One agent's folder, with the gate and the one write path."""

    def __init__(
        self,
        settings: Settings,
        conversation: Conversation,
        emit: Emit,
        approver: Approver,
        cancel: threading.Event,
        mask: Mask,
        pager: Pager | None = None,
    ) -> None:
        self.settings, self.conversation, self.emit = settings, conversation, emit
        self.cancel, self.mask = cancel, mask
        self.root = settings.workdir.resolve()
        self.controls = Controls(self.root, settings)  # .git, tether.toml, .mcp.json and the like
        self.pager = pager or Pager(Journal(self.root))
        self.gate = Gate(settings, conversation, emit, approver, cancel, mask, Rules(self.root, settings))
        self.tree = Tree(self.root, settings.log)
        self.reader = reading.Reader(self.root, conversation, emit, mask.hide)
        self.loss_guard = edits.LossGuard()
        self.before_writing: Callable[[dict[Path, Edit]], None] = lambda pending: None  # a front end's; it may raise
        self.sandbox = Sandbox(settings.sandbox, self.root, settings.writable, settings.network)
        self.shell = Shell(self.sandbox, mask, settings.original)
        self.snapshots = Snapshots(self.tree, lambda text: emit("notice", text=text), self.shell.running_jobs)
        self.snapshots.opened = lambda number: emit("recording", undo=number)
        self.cleanup = ExitStack()
        self.cleanup.callback(self.snapshots.close)
        self.cleanup.callback(self.shell.close)

    @property
    def max_result_chars(self) -> int:
        return self.pager.max_result_chars

    def permit(self, preview: str, place: Place = Place.INSIDE, identity: str = "", **details: Any) -> bool:
        """Put the calling tool's question to the gate. Outside a tool's call, it is a question about a write."""
        caller = CALLING.get(TOOLS["write"])
        return self.gate.permit(Question(caller.name, preview, caller.level, **details), place, identity)

    def ask(self, action: str, preview: str, identity: str = "") -> bool:
        """Ask the user, at any trust level. Only a yes allows."""
        return self.gate.ask(Question(action, preview), identity).allows

    def path(self, name: str) -> Path:
        """Where a name leads, links followed. A place outside is refused."""
        path = Path(os.path.realpath(lookalikes.meant(self.root, name)))
        if not path.is_relative_to(self.root):
            self.permit(name, Place.OUTSIDE)
        return path

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def is_secret(self, path: Path) -> bool:
        return files.is_secret(path) or self.controls.holds_secrets(path)

    def existing(self, name: str) -> Path:
        """A path to read from. A secrets file asks."""
        path = self.path(name)
        if not path.exists():
            raise Failure(f"There is no {name}.{similar(name, self.tree.walk(2000))}")
        if self.is_secret(path) or (files.secret_name(Path(name)) and path.is_file()):
            self.permit(f"Open {self.name(path)}, which may hold secrets.", Place.GUARDED)
        return path

    def saw(self, path: Path, data: bytes | None) -> None:
        self.reader.record(path, data, whole=data is not None)

    def load(self, name: str) -> bytes:
        """The bytes of a file that is about to be edited."""
        path = self.existing(name)
        data = files.read(path) or b""
        self.reader.require_current(path, data)
        return data

    def edit(self, name: str, change: Callable[[str], str], may_create: bool = False, show_lines: bool = True) -> str:
        """Change a text file's text, keeping its encoding."""
        path = self.path(name)
        before = None if may_create and not path.exists() else self.load(name)
        edit = edits.prepare(self.name(path), before, change, self.mask, show_lines)
        return self.apply([changed(edit, name=name)])  # the diff shows where a link leads

    def write(
        self,
        name: str,
        before: bytes | None,
        data: bytes | None,
        preview: str,
        mode: int | None = None,
        consent: Consent = "by level",
    ) -> None:
        """Give a file these bytes. `data` of None deletes it."""
        self.apply([Edit(name, before, data, preview, mode=mode)], consent)

    def apply(self, wanted: list[Edit], consent: Consent = "by level") -> str:
        """The one write path: confine, gate, check that each file is still as it was, snapshot, write all or none.

        An extra that has asked about a whole patch says that consent is given.
        """
        pending = {self.path(edit.name): edit for edit in wanted if edit.changes_something}
        edits.require_writable(pending)
        shown = False
        if pending and consent != "given":
            guarded = consent == "needed" or any(self.controls.include(e.name, path) for path, e in pending.items())
            preview = "".join(edit.preview for edit in pending.values())
            identity = "\0".join(f"{path}\0{files.digest(edit.after)}" for path, edit in pending.items())
            place = Place.GUARDED if guarded else Place.INSIDE
            shown = self.permit(preview, place, identity, paths=tuple(map(self.name, pending)))
        self.before_writing(pending)
        for path, edit in pending.items():
            if self.path(edit.name) != path or files.read(path) != edit.before:
                raise Failure(f"{edit.name} has changed meanwhile. Read it again, then redo the edit.")
        with ExitStack() as rollback:
            for path, edit in pending.items():
                old_mode = files.new_mode() if edit.before is None else S_IMODE(path.stat().st_mode)
                self._store(path, edit.after, old_mode if edit.mode is None else edit.mode)
                rollback.callback(self._store, path, edit.before, old_mode)
            rollback.pop_all()
        for path, edit in pending.items():
            self.reader.record(path, edit.after, whole=edit.before is None or not self.reader.is_partly_known(path))
            self.emit("diff", path=self.name(path), text=clip(edit.preview, 100_000), shown=shown)
        return "\n".join(edit.report for edit in wanted if edit.report)

    def _store(self, path: Path, data: bytes | None, mode: int) -> None:
        with self.snapshots.writing(path, data, S_IFREG | mode):
            if data is None:
                path.unlink()
            else:
                files.write(path, data, mode)

    def commanding(self) -> AbstractContextManager[None]:
        """Let a command change the folder, with undo looking on."""
        return self.snapshots.watching(self.shell.has_worked())

    @contextmanager
    def showing_changes(self) -> Iterator[None]:
        """As `commanding`, and then show the user what has changed."""
        count = self.snapshots.count()
        try:
            with self.commanding():
                yield
        finally:
            aftermath.report(self.snapshots, count, self.reader, self.emit)

    def run(self, command: str, seconds: float, git: bool = False, writable: tuple[Path, ...] = ()) -> Process:
        def show(text: str) -> None:
            self.emit("output", text=text)

        with self.showing_changes():
            return self.shell.run(command, seconds, self.cancel, git, show, writable)


# The tools


@tool(level=0)
def ls(work: Workdir, path: str = ".", outline: bool = False, glob: str = "") -> str:
    """List a folder. `glob`, such as *.py: the matching paths at any depth. outline=true: the classes and functions
    of each source file."""
    return reading.listing(work.tree, work.existing(path), glob, outline, work.max_result_chars)


@tool(level=0)
def read(
    work: Workdir,
    path: str,
    start: int = 1,
    end: int | None = None,
    also: list[str] | None = None,
    numbered: bool = False,
) -> Observation:
    """Show a file or image, or its lines `start` to `end` (from 1, inclusive). `also`: more files, whole."""

    def show(name: str, limit: int) -> Observation:
        file = work.existing(name)
        remark = ""
        if images.is_image(file.name):
            try:
                return Observation(f"{name} is an image.", images=(images.load(files.read(file) or b"", name),))
            except Failure as error:  # it may be text all the same, such as a pointer of Git LFS
                remark = str(error)
        wanted = reading.Range(start, end, numbered) if name == path else reading.Range(numbered=numbered)
        convert = _word(work).view if file.suffix.lower() == ".docx" else None
        return Observation(work.reader.show(file, wanted, limit, convert)).adding(remark)

    return gathering.gather([path, *(also or [])], show, work.max_result_chars)


@tool(level=0)
def grep(work: Workdir, pattern: str, path: str = ".", glob: str = "", context: int = 0) -> str:
    """Find the lines that match a regular expression, in the files that fit `glob`, with `context` lines around."""
    place = work.path(path)
    if not place.exists():
        raise Failure(f"There is no {path}.")
    finder = search.Search(work.tree, work.is_secret, work.cancel, glob)
    return search.report(finder, pattern, place, context, work.max_result_chars, work.mask.hide)


@tool(level=0)
def tldr(work: Workdir, command: str) -> str:
    """Show usage examples of a command-line program."""
    return programs.tldr(command, work.mask.environment())


@tool(level=0)
def mypy(work: Workdir, path: str) -> str:
    """Type-check a Python file or folder."""
    return programs.mypy(work.root, work.existing(path), work.mask.environment())


@tool(level=0)
def rehydrate(work: Workdir, id: str, start: int = 1) -> str:
    """Fetch a fragment of earlier work, such as f1, from step `start` on."""
    return work.pager.page(id, start)


@tool(level=1)
def webgrep(work: Workdir, url: str, keywords: list[str]) -> str:
    """Show the passages of a web page that hold any word of the list `keywords`."""
    from support import pages

    return pages.search(url, keywords, min(work.max_result_chars, 8000), work.cancel)


@tool(level=2, gates_itself=True)
def write(work: Workdir, path: str, content: str) -> str:
    """Create a file, or replace all of it. Markdown written to a .docx becomes a Word file."""
    if path.endswith("/"):
        raise Failure(f"{path} names a folder. Write a file in it, and the folder is made.")
    file = work.path(path)
    work.reader.require_whole(file)
    if not path.lower().endswith(".docx"):
        remark = work.reader.remark_on_write(file)
        return work.edit(path, work.loss_guard.rewriting(path, content), may_create=True, show_lines=False) + remark
    edit = edits.document(path, files.read(file), _word(work).from_markdown(content), content, work.mask)
    # Markdown cannot carry all that a Word file may hold, so replacing one always asks.
    return work.apply([edit], "needed" if edit.before else "by level")


def _word(work: Workdir) -> Any:
    install.require("docx", work.emit)
    return install.load("toolsets.word")


@tool(level=2, gates_itself=True, required=("diff",))
def diff(work: Workdir, path: str = "", diff: str = "") -> str:
    """Apply a unified diff to one file or, without `path`, to all that its ---/+++ headers name (/dev/null creates or
    deletes one). Hunks are placed by their context; all apply or none."""
    folder = edits.Folder(work.root, work.path, work.load)
    if not path or edits.goes_by_headers(diff, path, folder):
        return work.apply(edits.from_diff(diff, folder, work.mask))
    return work.edit(path, lambda text: patching.apply_diff(text, diff), may_create=hunks.can_create(diff))


@tool(level=2, gates_itself=True)
def replace(work: Workdir, path: str, old: str, new: str, all: bool = False) -> str:
    """Replace `old`, which must stand exactly once in the file, with `new`. all=true replaces it everywhere."""
    change = patching.replace_all if all else patching.replace
    return work.edit(path, lambda text: change(text, old, new))


@tool(level=2, gates_itself=True)
def remember(work: Workdir, note: str) -> str:
    """Keep a lasting fact about this project for later conversations."""
    work.saw(work.path(MEMORY), None)  # a note is merged into whatever the file holds now
    return work.edit(MEMORY, lambda text: patching.rewrite(text, notes.merge(text, note)), True, show_lines=False)


@tool(level=3, gates_itself=True)
def shell(work: Workdir, command: str, timeout: int = 120, background: bool = False) -> Observation | str:
    """Run a bash command in the folder, without input; `timeout` is in seconds. Use it to move or delete files.
    background=true keeps a server or watcher running."""
    if work.mask.count(command):
        raise Failure("The command holds the stand-in for a hidden key, not the key.")
    if timeout <= 0:
        raise Failure("`timeout` must be at least 1 second.")
    preview = f"$ {command}\n(in the background)" if background else f"$ {command}"
    allowed_by_user = work.permit(preview, command=command)
    if background:
        with work.showing_changes():
            number = work.shell.start(command, git=allowed_by_user)
            work.shell.job(number).over.wait(0.3)  # long enough to show a command that fails at once
        return job(work, number, wait=0)
    process = work.run(runners.with_their_status(command), timeout, git=allowed_by_user)
    result = process.result(timeout, work.max_result_chars - ROOM_FOR_REMARKS)
    blocked = work.sandbox.blocked(result)
    if blocked:
        work.emit("notice", text=blocked.hint)
    # A line in a pipe was written for another question, so only a person is offered this.
    if blocked and blocked.place and process.status and os.isatty(0) and not work.settings.json:
        offer = f"$ {command}\nRun it again, this once with {blocked.place} writable? Undo does not cover that place."
        if work.gate.ask(Question("shell", offer, command=command)).allows:
            process = work.run(process.command, timeout, allowed_by_user, writable=(blocked.place,))
            result = f"[The user ran it again with {blocked.place} writable.]\n"
            result += process.result(timeout, work.max_result_chars - ROOM_FOR_REMARKS)
            blocked = work.sandbox.blocked(result)
    return Observation(result, "ok" if process.status == 0 else "failed").adding(blocked.hint if blocked else "")


@tool(level=0)
def job(work: Workdir, id: int, stop: bool = False, wait: int = 1) -> str:
    """Show the output of a background command, once it has ended or after `wait` seconds. stop=true ends it."""
    process = work.shell.job(id)
    if stop and not process.over.is_set():
        with work.showing_changes():
            process.stop.set()
            process.over.wait()
    process.wait(wait, work.cancel)
    return f"Job {id} {process.progress(work.max_result_chars - 80, work.conversation.shows)}"


@tool(level=0)
def final(work: Workdir, message: str) -> str:
    """End the task, with your answer for the user."""
    return message


@tool(level=0)
def verdict(work: Workdir, approved: bool, feedback: str) -> str:
    """End the review. If not approved, `feedback` says exactly what to mend."""
    return feedback


released.keep(__name__)

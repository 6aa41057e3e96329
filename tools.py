"""The tool table, the trust gate and the tools: all that a model can do to this machine."""

import inspect
import json
import os
import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from stat import S_IFREG, S_IMODE
from typing import Any, Literal, TypeVar

from support import excerpts, files, places, released, textfile
from support.conversation import notes, questions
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
from support.model.replies import BadReply, Call
from support.setup import install
from support.setup.settings import Settings
from support.shell import programs
from support.shell.processes import Process, Shell
from support.shell.sandbox import Sandbox
from support.text import clip, first_lines, similar, size
from support.workspace import hunks, patching, syntax
from support.workspace.tree import Tree, describe
from support.workspace.undo.snapshots import Snapshots

MEMORY = "analysis/memory.md"
REFUSED = "The user refused this action."
UNANSWERED = "This action needs the user's permission, and nobody is there to give it."
F = TypeVar("F", bound=Callable[..., Observation | str])


# The table


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Observation | str]
    level: int
    parameters: list[schema.Parameter]
    gates_itself: bool = False  # it calls the gate once it knows what would happen: the diff, say

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())

    def signature(self) -> str:
        return f"{self.name}({', '.join(each.name + '?' * (not each.required) for each in self.parameters)})"

    def variant(self, thought: bool = True, **narrower: schema.Schema) -> schema.Schema:
        """This action's part of the reply's schema."""
        head = {"thought": schema.TYPES[str]} if thought else {}
        head["action"] = schema.choice([self.name])
        own = {each.name: narrower.get(each.name, schema.TYPES[each.kind]) for each in self.parameters}
        return schema.record(head | own, [*head, *(each.name for each in self.parameters if each.required)])

    def as_action(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A call of this tool as the model writes it."""
        return {"action": self.name, **arguments}

    def check(self, given: dict[str, Any]) -> dict[str, Any]:
        given = aliases.arguments(given, [each.name for each in self.parameters])
        arguments = {}
        for each in self.parameters:
            if (value := given.pop(each.name, None)) is not None and (each.required or value != ""):
                try:
                    arguments[each.name] = each.convert(value)
                except ValueError as error:
                    raise BadReply(f"{error}, in {self.signature()}") from None
            elif each.required:
                raise BadReply(f"`{each.name}` is missing from {self.signature()}")
        # To pass over `"append": true` would overwrite the file.
        if self.level >= 2 and (unknown := [name for name, value in given.items() if value]):
            raise BadReply(f"{self.signature()} has no argument `{unknown[0]}`")
        return arguments


TOOLS: dict[str, Tool] = {}
CALLING: ContextVar[Tool] = ContextVar(
    "calling"
)  # set for the length of one call, so that its questions carry its name


def define(function: Callable[..., Observation | str], level: int, gates_itself: bool = False) -> Tool:
    return Tool(function, level, schema.parameters(function), gates_itself)


def tool(level: int, gates_itself: bool = False) -> Callable[[F], F]:
    """File a function in the table. Its name, types and docstring are all that the model is told of it."""

    def register(function: F) -> F:
        TOOLS[function.__name__] = define(function, level, gates_itself)
        return function

    return register


def resolve(call: Call, offered: dict[str, Tool]) -> Call:
    """The call under our own names, with checked arguments."""
    name = aliases.action(call.name, offered)
    if name not in offered:
        raise BadReply(f"there is no action `{call.name[:60]}` here. The actions are: {', '.join(offered)}")
    return Call(name, offered[name].check(call.arguments), call.thought)


def observe(work: "Workdir", chosen: Tool, arguments: dict[str, Any]) -> Observation:
    """Run a tool behind the gate. Whatever goes wrong becomes its result."""
    call = CALLING.set(chosen)
    try:
        if not chosen.gates_itself:
            work.permit("\n".join(f"{name}: {value}" for name, value in arguments.items()))
        result = chosen.function(work, **arguments)
    except (Cancelled, StorageError):
        raise
    except Exception as error:
        result = Observation(f"Error: {explain(error)}", "refused" if isinstance(error, Refusal) else "failed")
    finally:
        CALLING.reset(call)
    if not isinstance(result, Observation):
        result = Observation(str(result))
    return Observation(clip(work.mask.hide(result.text), work.max_result_chars), result.status, result.images)


def perform(work: "Workdir", chosen: Tool, arguments: dict[str, Any]) -> str:
    return observe(work, chosen, arguments).text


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
    """Decides each question by its level and place, and asks the user where that is needed."""

    settings: Settings
    conversation: Conversation
    emit: Emit
    approver: Approver
    cancel: threading.Event
    mask: Mask

    def permit(self, question: Question, place: Place = Place.INSIDE, identity: str = "") -> bool:
        """Let an action through, or raise. Returns whether the user themself allowed it."""
        decision = decide(question.level, self.settings.trust_level, place)
        if decision == "refuse":
            raise Refusal(f"{question.preview} is outside the work folder, which no tool may leave.")
        if decision == "allow":
            return False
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
        self.pager = pager or Pager(Journal(self.root))
        self.gate = Gate(settings, conversation, emit, approver, cancel, mask)
        self.tree = Tree(self.root, settings.log)
        self.snapshots = Snapshots(self.tree, lambda text: emit("notice", text=text))
        self.sandbox = Sandbox(settings.sandbox, self.root, settings.writable, settings.network)
        self.shell = Shell(self.sandbox, mask)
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
        path = Path(os.path.realpath(self.root / (os.path.expanduser(name) if name.startswith("~/") else name)))
        if not path.is_relative_to(self.root):
            self.permit(name, Place.OUTSIDE)
        return path

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def _is_ours(self, path: Path) -> bool:
        """Tether's settings and state lie in the work folder when that is, say, the home folder."""
        homes = (places.config_home().resolve(), places.state_home().resolve())
        return any(path.is_relative_to(home) and home.is_relative_to(self.root) for home in homes)

    def is_secret(self, path: Path) -> bool:
        return files.is_secret(path) or self._is_ours(path)

    def existing(self, name: str) -> Path:
        """A path to read from. A secrets file asks."""
        path = self.path(name)
        if not path.exists():
            raise Failure(f"There is no {name}.{similar(name, self.tree.walk(2000))}")
        if self.is_secret(path) or (path.is_file() and files.secret_name(Path(name))):
            self.permit(f"Open {self.name(path)}, which may hold secrets.", Place.GUARDED)
        return path

    def saw(self, path: Path, data: bytes | None) -> None:
        if self.conversation.seen.get(self.name(path)) != (digest := files.digest(data)):
            self.emit("file", path=self.name(path), digest=digest)

    def edit(self, name: str, change: Callable[[str], str], may_create: bool = False) -> str:
        """Change a text file's text, keeping its encoding."""
        path = self.path(name)
        before = files.read(self.existing(name)) if path.exists() or not may_create else None
        if before is not None and self.conversation.seen.get(self.name(path), "") not in ("", files.digest(before)):
            raise Failure(f"{name} has changed since you read it. Read it again, then redo the edit.")
        if (old := textfile.decode(before or b"")) is None:
            raise Failure(f"{name} is a binary file, which this tool does not change.")
        text = change(old.text)
        if self.mask.count(text) > self.mask.count(old.text):
            raise Failure("The text holds the stand-in for a hidden key. Use `replace` and leave the key's line alone.")
        if line := patching.placeholder(old.text, text):
            raise Failure(f"`{line}` stands for text that would be lost. Write it all out, or use `replace`.")
        problem = syntax.problem(path.name, text)
        breaks = problem and old.text and not syntax.problem(path.name, old.text)
        if (data := old.encode(text)) == before:
            return f"{name} already has this content; nothing changed."
        self.write(name, before, data, hunks.unified(self.name(path), old.plain, textfile.TextFile(text).plain))
        result = f"{'Created' if before is None else 'Changed'} {name}."
        if problem and (breaks or not old.text or path.suffix == ".py"):
            result += f" But it does not parse now. Error: {problem}"
        return result

    def write(
        self,
        name: str,
        before: bytes | None,
        data: bytes | None,
        preview: str,
        mode: int | None = None,
        consent: Literal["by level", "needed", "given"] = "by level",
    ) -> None:
        """The one write path: confine, gate, check that the file still holds `before`, snapshot, write atomically.

        `data` of None deletes the file. An extra that has asked about a whole patch says that consent is given.
        """
        path = self.path(name)
        parts = {part.lower() for each in (Path(self.name(path)), Path(name)) for part in each.parts}
        guarded = (
            parts & {".git", "tether.toml"} or path == (self.root / "tether.toml").resolve() or self._is_ours(path)
        )
        if before is not None and not os.access(path, os.W_OK):
            raise Failure(f"{name} is read-only.")
        shown = False
        if consent != "given":
            place = Place.GUARDED if guarded or consent == "needed" else Place.INSIDE
            shown = self.permit(preview, place, f"{path}\0{files.digest(data)}", paths=(self.name(path),))
        if self.path(name) != path or files.read(path) != before:
            raise Failure(f"{name} has changed meanwhile. Read it again, then redo the edit.")
        if mode is None:
            mode = S_IMODE(path.stat().st_mode) if before is not None else files.new_mode()
        self.snapshots.before_write(path, data, S_IFREG | mode)
        if data is None:
            path.unlink()
        else:
            files.write(path, data, mode)
        self.saw(path, data)
        self.emit("diff", path=self.name(path), text=clip(preview, 100_000), shown=shown)

    def commanding(self) -> AbstractContextManager[None]:
        """Let a command change the folder, with undo looking on."""
        return self.snapshots.watching(self.shell.has_worked())

    def run(self, command: str, seconds: float, git: bool = False) -> Process:
        with self.commanding():
            return self.shell.run(command, seconds, self.cancel, git, lambda text: self.emit("output", text=text))


# The tools


@tool(level=0)
def ls(work: Workdir, path: str = ".", outline: bool = False) -> str:
    """List a folder. With outline=true: the classes and functions of each Python file under `path`."""
    folder = work.existing(path)
    if outline:
        found = [work.name(folder)] if folder.is_file() else sorted(work.tree.walk(5000, folder))
        lines, more = syntax.outlines(work.root, found, work.max_result_chars), 0
    elif folder.is_dir():
        lines, more = work.tree.listing(folder, 300)
    else:
        return describe(folder)
    shown = first_lines(lines[:300] if not outline else lines, work.max_result_chars - 80)
    if more := more + len(lines) - len(shown):
        shown.append(
            "[There is more. Name a smaller folder.]" if outline else f"[{more:,} more. Use grep to find a file.]"
        )
    return "\n".join(shown) or ("No Python files." if outline else "The folder is empty.")


@tool(level=0)
def read(work: Workdir, path: str, start: int = 1, end: int | None = None) -> str:
    """Show a file, or its lines `start` to `end` (from 1, inclusive)."""
    file = work.existing(path)
    if file.is_file() and file.stat().st_size > files.LARGEST:
        with file.open("rb") as opened:
            if b"\0" not in opened.read(8192):
                work.saw(file, None)
                return excerpts.excerpt(
                    map(work.mask.hide, excerpts.stream(file)), None, start, end, work.max_result_chars
                )
        return f"{path} is a binary file of {size(file.stat().st_size)}."
    data = files.read(file) or b""
    if file.suffix.lower() == ".docx":
        text = _word(work).to_markdown(data)
    elif found := textfile.decode(data):
        text = found.plain
    else:
        return f"{path} is a binary file of {size(len(data))}."
    work.saw(file, data)
    lines = hunks.lines_of(work.mask.hide(text))
    return excerpts.excerpt(lines, len(lines), start, None if end == -1 else end, work.max_result_chars)


@tool(level=0)
def grep(work: Workdir, pattern: str, path: str = ".") -> str:
    """Find the lines that match a regular expression."""
    place = work.path(path)
    if not place.exists():
        raise Failure(f"There is no {path}.")
    lines: list[str] = []
    room = work.max_result_chars - 80
    with closing(work.tree.search(pattern, place, skip=work.is_secret)) as matches:
        for name, number, line in matches:
            lines.append(f"{name}:{number}: {excerpts.matching_part(work.mask.hide(line), pattern)}")
            room -= len(lines[-1]) + 1
            if room < 0 or len(lines) > 200:
                lines[-1] = "[There are more matches. Narrow the pattern or the path.]"
                break
    return "\n".join(lines) or "No match. (Secrets files and ignored files are not searched.)"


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

    page = pages.fetch(url, work.cancel)
    if not any(word.strip() for word in keywords):
        return page
    found = pages.passages(page, keywords)
    shown = first_lines(found, min(work.max_result_chars, 8000) - 200)
    more = [f"[{len(found) - len(shown)} more passages. Use rarer keywords.]"] * (len(found) > len(shown))
    return "\n\n".join(shown + more) or f"No passage holds those words. The page starts:\n{page[:400]}"


@tool(level=2, gates_itself=True)
def write(work: Workdir, path: str, content: str) -> str:
    """Create a file, or replace all of it. Markdown written to a .docx becomes a Word file."""
    file = work.path(path)
    if not path.lower().endswith(".docx"):
        return work.edit(path, lambda text: patching.rewrite(text, content), may_create=True)
    if work.mask.count(content):
        raise Failure("The text holds the stand-in for a hidden key. Leave it out.")
    before = files.read(file)
    # Markdown cannot carry all that a Word file may hold, so replacing one always asks.
    preview = (
        f"{'Create' if before is None else 'Replace, with its layout and images,'} the Word file {path}:\n{content}"
    )
    work.write(path, before, _word(work).from_markdown(content), preview, consent="needed" if before else "by level")
    return f"Wrote the Word file {path}."


def _word(work: Workdir) -> Any:
    install.require("docx", work.emit)
    return install.load("toolsets.word")


@tool(level=2, gates_itself=True)
def diff(work: Workdir, path: str, diff: str) -> str:
    """Apply a unified diff to one file. Hunks are placed by their context; all apply or none."""
    adds_only = not any(hunk.old for hunk in hunks.parse(diff))
    return work.edit(path, lambda text: patching.apply_diff(text, diff), may_create=adds_only)


@tool(level=2, gates_itself=True)
def replace(work: Workdir, path: str, old: str, new: str) -> str:
    """Replace `old`, which must stand exactly once in the file, with `new`."""
    return work.edit(path, lambda text: patching.replace(text, old, new))


@tool(level=2, gates_itself=True)
def remember(work: Workdir, note: str) -> str:
    """Keep a lasting fact about this project for later conversations."""
    work.saw(work.path(MEMORY), None)  # a note is merged into whatever the file holds now
    return work.edit(MEMORY, lambda text: patching.rewrite(text, notes.merge(text, note)), may_create=True)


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
        with work.commanding():
            number = work.shell.start(command, git=allowed_by_user)
            work.shell.jobs[-1].over.wait(0.3)  # long enough to show a command that fails at once
        return job(work, number)
    process = work.run(command, timeout, git=allowed_by_user)
    output = process.output.text(work.max_result_chars - 400)
    status = f"[Exit status {process.status}]"
    if process.status is None:
        status = f"[Ended after {timeout} seconds. Give a longer timeout=SECONDS, or background=true for a server.]"
    elif re.search(r"(?<![&>|])&(?![&>])\s*(\s|$)", command) and "wait" not in command:
        status += " [Whatever & started has been ended. Use background=true to keep it.]"
    if hint := work.sandbox.hint(output):
        work.emit("notice", text=hint)
        status += f"\n{hint}"
    return Observation(f"{output.rstrip()}\n{status}".lstrip("\n"), "ok" if process.status == 0 else "failed")


@tool(level=0)
def job(work: Workdir, id: int, stop: bool = False) -> str:
    """Show the output of a background command. stop=true ends it."""
    if not 1 <= id <= len(work.shell.jobs):
        raise Failure(f"There is no job {id}.")
    process = work.shell.jobs[id - 1]
    if stop and not process.over.is_set():
        with work.commanding():
            process.stop.set()
            process.over.wait()
    state = "was stopped" if process.status is None else f"ended with exit status {process.status}"
    return f"Job {id} {state if process.over.is_set() else 'is running'}. Output:\n{process.output.text(work.max_result_chars - 80)}"


@tool(level=0)
def final(work: Workdir, message: str) -> str:
    """End the task, with your answer for the user."""
    return message


@tool(level=0)
def verdict(work: Workdir, approved: bool, feedback: str) -> str:
    """End the review. If not approved, `feedback` says exactly what to mend."""
    return feedback


released.keep(__name__)

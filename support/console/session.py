"""The steps around a run from the command line: what comes with the task, the first lines and the last."""

import argparse
import sys
from collections.abc import Callable

from support import textfile
from support.console import describing, recap
from support.console.status import Supervised
from support.console.terminal import Terminal
from support.conversation import unapproved
from support.conversation.context import attachments
from support.conversation.events import Event, Listener
from support.conversation.journal import Journal
from support.conversation.observations import Observation
from support.conversation.results import Result
from support.errors import UsageError
from support.setup import options
from support.text import clip

CONVERSING = ("frontends.chat", "frontends.retro")  # the extras that talk to a person at this terminal
MOST_LISTED = 15
FIRST_BYTE_SECONDS = 0.05
LONGEST_IN_A_TASK = 50_000  # characters of attachments, for a workflow that takes its task as one text
CUT_SHORT = "Standard input has not ended, so the rest of it is left out. `--attach -` waits for all of it."


def gather(args: argparse.Namespace, terminal: Terminal) -> None:
    """Set `args.attachments` from --attach and from a pipe. A workflow gets them as part of its TASK."""
    is_workflow = bool(args.autonomous or args.flock or args.audit or args.studio == "run")
    if args.attach and args.studio not in (None, "run"):
        raise UsageError(f"--attach does not go with --studio {args.studio}.")
    args.attachments = [_attached(name, terminal) for name in args.attach]
    if args.task and (is_workflow or not args.extra):
        terminal.input.expect_context()
        args.attachments += _piped(terminal, FIRST_BYTE_SECONDS)
    if args.attachments and (is_workflow or args.accumulative):
        if not args.task or any(each.images for each in args.attachments):
            raise UsageError("In this mode, --attach takes only text, and needs a TASK to go with.")
        fitting = attachments.fitted(args.attachments, LONGEST_IN_A_TASK, lambda _, text: terminal.warn(text))
        args.task = "\n\n".join([args.task, *(each.text for each in fitting)])
        args.attachments = []


def _attached(name: str, terminal: Terminal) -> Observation:
    if name == "-":
        return attachments.from_bytes(attachments.PIPE, terminal.input.whole())
    return attachments.from_file(name)


def _piped(terminal: Terminal, seconds: float) -> list[Observation]:
    data = terminal.input.context(seconds)
    if not data:
        return []
    if terminal.input.is_cut_short:
        terminal.warn(CUT_SHORT)
    return [attachments.from_bytes(attachments.PIPE, data)]


def requirements_of(agent: Supervised, given: str | None) -> str:
    """What was given, else what a resumed conversation was working on, else requirements.md."""
    if agent.conversation.planning:
        raise UsageError("--autonomous cannot work in plan mode. Resume in chat, and type `/plan off` first.")
    path = agent.work.root / "requirements.md"
    text = given if given and not unapproved.GO_ON.fullmatch(given) else unapproved.requirements(agent.conversation)
    if not text and path.is_file():
        text = textfile.load(agent.work.path(path.name))
    if not text.strip():
        raise UsageError(f"There are no requirements: give a TASK or --requirements, or write them in {path}.")
    return text.strip()


def late_context(agent: Supervised, terminal: Terminal) -> Listener:
    """A listener that passes on the text of a pipe that was still silent when the task began."""

    def listen(event: Event) -> None:
        if event["type"] != "observation" or "agent" in event:
            return
        try:
            late = _piped(terminal, seconds=0)
        except UsageError as error:
            late = []
            terminal.warn(f"{error} It is left out.")
        agent.steering.extend(clip(each.text, agent.work.max_result_chars) for each in late)

    return listen


def chosen_conversation(args: argparse.Namespace, journal: Journal, terminal: Terminal) -> str:
    """The id to resume. Only a person who opens a chat without naming one is asked; else it is the latest."""
    if args.resume or args.task or args.extra not in CONVERSING or not (terminal.live and sys.stdin.isatty()):
        return str(args.resume)
    rows = journal.history()[::-1]
    if len(rows) < 2:
        return ""
    by_number = {str(number): row for number, row in enumerate(rows[:MOST_LISTED], 1)}
    for number, row in by_number.items():
        terminal.say(f"{number:>2}. {row.split(maxsplit=1)[1]}")
    if len(rows) > MOST_LISTED:
        terminal.say("--history lists the older ones, and --resume ID opens one.", "dim")
    while True:
        terminal.screen.write("Resume which conversation? [1] ")
        typed = sys.stdin.readline()
        if not typed:
            raise KeyboardInterrupt
        number = typed.strip() or "1"
        if number in by_number:
            return by_number[number].split()[0]
        terminal.warn(f"Type a number from 1 to {len(by_number)}.")


def greet(agent: Supervised, args: argparse.Namespace, terminal: Terminal) -> None:
    """Name the mode, the trust level and the sandbox, and show where a resumed conversation stood."""
    if args.publish or args.studio not in (None, "run"):
        return
    modes = [flag for flag in ("autonomous", *options.EXTRAS) if getattr(args, flag)]
    modes.append("one task" if args.task else "chat")
    level = agent.settings.trust_level
    terminal.say(f"Tether ({modes[0]}) in {agent.work.root}", "dim")
    terminal.say(f"Trust level {level}: {describing.TRUST[level]}.", "dim")
    terminal.say(agent.work.sandbox.describe(asks=agent.settings.trust_level < 3), "dim")
    if not args.retro:
        for style, text in recap.lines(agent, 1 if args.task else 5, terminal.without_markup):
            terminal.say(text, style)


def supervise(agent: Supervised, args: argparse.Namespace, terminal: Terminal, work: Callable[[], Result]) -> int:
    """Do the one task of this run, say what is left over, and return the exit status."""
    agent.listeners.append(late_context(agent, terminal))
    agent.work.shell.keeps_jobs = False
    terminal.stop_on_hangup()
    with terminal.supervising(agent) as supervisor:
        result = work()
    for line in filter(None, [*supervisor.unsent(), supervisor.draft.text]):
        terminal.warn(f"Not sent, as the task had ended: {line}")
    if terminal.input.has_unread_context():
        terminal.warn("Standard input came too late, so the model never saw it. `--attach -` waits for it.")
    if result.exit_status not in (0, 2):
        say_how_to_go_on(agent, args, terminal)
    return result.exit_status


def say_how_to_go_on(agent: Supervised, args: argparse.Namespace, terminal: Terminal) -> None:
    if agent.journal.id:
        terminal.say(f"To go on: {options.resume_command(args, agent.journal.id, agent.settings.trust_level)}")

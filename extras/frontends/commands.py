"""The one table of slash commands, and what a line typed in any front end does."""

import inspect
from collections.abc import Callable
from typing import TypeVar

import llm
import tools
from extras.workflows import requirements
from llm import Agent, Result
from support import textfile
from support.console import describing
from support.errors import Cancelled, Failure, explain
from support.text import similar
from support.workspace.undo import restore

Command = Callable[[Agent, str], str | Result]
COMMANDS: dict[str, Command] = {}
FREE = ("only reads", "reads and browses", "edits without asking", "runs commands without asking")  # by trust level
C = TypeVar("C", bound=Command)


def command(function: C) -> C:
    """File a function as `/name`. The first line of its docstring is its help."""
    COMMANDS["/" + function.__name__.removeprefix("do_")] = function
    return function


def submit(agent: Agent, line: str, accumulative: bool = False) -> str | Result:
    """Handle one line. A command returns the text to show; a task reports through events and returns its result."""
    name, *rest = line.strip().split(maxsplit=1) or [""]
    try:
        if name in COMMANDS:
            return COMMANDS[name](agent, "".join(rest))
        if name.startswith("/") and name[1:].isalpha():  # /usr/bin/x is the start of a task
            return f"There is no command {name}.{similar(name, list(COMMANDS))} /help lists them."
        return requirements.add(agent, line.strip()) if accumulative else agent.run(line)
    except (Failure, OSError) as error:
        return agent.mask.hide(explain(error))
    except (Cancelled, KeyboardInterrupt):
        agent.cancel.clear()
        return "Interrupted."


def context_use(agent: Agent) -> int:
    """The share of the window in use, in percent."""
    return round(100 * llm.used_tokens(agent) / agent.provider.window) if agent.conversation.turns else 0


def summary(name: str) -> str:
    return (inspect.getdoc(COMMANDS[name]) or "").split("\n")[0]


@command
def do_help(agent: Agent, argument: str) -> str:
    """List the commands."""
    return "\n".join([*(f"{name:<14}{summary(name)}" for name in COMMANDS), f"{'exit':<14}Leave."])


def _tell_model(agent: Agent, outcome: restore.Outcome) -> str:
    if outcome.restored and agent.conversation.turns:
        agent.emit("note", text=f"The user has changed files back. {outcome}")
    return str(outcome)


@command
def do_undo(agent: Agent, argument: str) -> str:
    """Take back the last task's changes."""
    return _tell_model(agent, restore.undo(agent.work.snapshots))


@command
def do_redo(agent: Agent, argument: str) -> str:
    """Take back the last undo."""
    return _tell_model(agent, restore.redo(agent.work.snapshots))


@command
def do_diff(agent: Agent, argument: str) -> str:
    """Show what the last task changed."""
    snapshots = agent.work.snapshots
    task = snapshots.latest()
    return (
        agent.mask.hide(restore.diff(snapshots, snapshots.changes(task)).rstrip("\n"))
        if task
        else "Nothing has changed."
    )


@command
def do_compact(agent: Agent, argument: str) -> str:
    """Summarise the conversation now."""
    before, count = llm.used_tokens(agent), len(agent.conversation.fragments)
    llm.summarise(agent, tail=0)
    if len(agent.conversation.fragments) == count:
        return "There is nothing to compact."
    return f"The prompt went from about {before:,} to {llm.used_tokens(agent):,} tokens."


@command
def do_fragments(agent: Agent, argument: str) -> str:
    """List what has left the prompt."""
    return "\n".join(agent.conversation.fragments.values()) or "Nothing has left the prompt."


@command
def do_rehydrate(agent: Agent, argument: str) -> str:
    """ID [STEP]: put a fragment back into the prompt."""
    name, _, start = argument.partition(" ")
    if not name or (start and not start.isdecimal()):
        raise Failure("Usage: /rehydrate ID [STEP]. /fragments lists the ids.")
    text = tools.rehydrate(agent.work, name, int(start or 1))
    agent.emit("note", text=f"Fragment {name}:\n{text}")
    return text


@command
def do_memory(agent: Agent, argument: str) -> str | Result:
    """[NOTE]: show the project's memory, or add to it."""
    if argument:
        remember = tools.TOOLS["remember"]
        return agent.task(
            f"Remember: {argument}",
            lambda: Result("completed", tools.perform(agent.work, remember, {"note": argument})),
        )
    path = agent.work.path(tools.MEMORY)
    return agent.mask.hide(textfile.load(path).rstrip()) if path.is_file() else "Nothing is remembered yet."


@command
def do_model(agent: Agent, argument: str) -> str:
    """[PROVIDER:][MODEL]: show the model, or change it."""
    if argument:
        agent.switch(argument)
    return f"{agent.provider.describe()}; window {agent.provider.window:,} tokens"


@command
def do_trust(agent: Agent, argument: str) -> str:
    """[0-3]: show the trust level, or set it. At 0 the model can only look and plan."""
    if argument not in ("", "0", "1", "2", "3"):
        raise Failure("The trust level is 0, 1, 2 or 3.")
    agent.settings.trust_level = int(argument or agent.settings.trust_level)
    if argument:
        agent.emit("trust", level=int(argument))
    return f"Trust level {agent.settings.trust_level}: {FREE[agent.settings.trust_level]}."


@command
def do_stats(agent: Agent, argument: str) -> str:
    """Show requests, tokens, time and context use."""
    steps = agent.conversation.steps
    lines = [f"Conversation {agent.journal.id or '(not begun)'}: {steps} steps, context {context_use(agent)}%"]
    for job, used in agent.conversation.usage.items():
        lines.append(f"{job}: {used['requests']} requests, {used['seconds']:.1f} s, tokens {describing.tokens(used)}")
    return "\n".join(lines)


@command
def do_clear(agent: Agent, argument: str) -> str:
    """Begin a new conversation. The old one stays in --history."""
    agent.clear()
    return "This is a new conversation."


@command
def do_requirements(agent: Agent, argument: str) -> str | Result:
    """[edit N TEXT | remove N | export | replay]: list or change the requirements."""
    return requirements.manage(agent, argument)

"""The one table of slash commands, and what a line typed in any front end does."""

import inspect
from collections.abc import Callable
from typing import TypeVar

import llm
import tools
from extras.frontends import changes, planning
from extras.workflows import requirements
from llm import Agent, Result
from support import textfile
from support.console import describing, slash
from support.console.slash import Command, Prefill
from support.conversation.observations import Observation
from support.errors import Cancelled, Failure, UsageError, explain
from support.setup import install
from support.text import one_line, similar

COMMANDS: dict[str, Command] = dict(changes.COMMANDS)
# Extras with commands of their own. Each has `commands(agent) -> dict[str, Command]`.
SOURCES = ["toolsets.mcp", "frontends.prompts"]
FREE = describing.TRUST
LONGEST_COMMAND = 3600  # seconds
F = TypeVar("F", bound=Callable[[Agent, str], str | Result])


def command(usage: str = "") -> Callable[[F], F]:
    """File a function `do_name` as `/name`. Its docstring is its help."""

    def register(function: F) -> F:
        COMMANDS["/" + function.__name__.removeprefix("do_")] = Command(function, inspect.getdoc(function) or "", usage)
        return function

    return register


def table(agent: Agent) -> dict[str, Command]:
    """Every command that this agent has. An extra cannot replace one of Tether's own."""
    found = dict(COMMANDS)
    for source in SOURCES:
        for name, each in install.load(source).commands(agent).items():
            found.setdefault(name, each)
    return found


def submit(
    agent: Agent, line: str, accumulative: bool = False, attachments: list[Observation] | None = None
) -> str | Result:
    """Handle one line. A command returns the text to show; a task reports through events and returns its result.

    A task takes the `attachments` out of their list. After a command they are still in it, for the next line.
    """
    try:
        outcome = _handle(agent, line, accumulative, [] if attachments is None else attachments)
    except (Failure, OSError) as error:
        outcome = explain(error)
    except (Cancelled, KeyboardInterrupt):
        agent.cancel.clear()
        return slash.Stopped("Interrupted.")
    if isinstance(outcome, Prefill):
        return Prefill(agent.mask.hide(outcome), outcome.draft)
    return agent.mask.hide(outcome) if isinstance(outcome, str) else outcome


def _handle(agent: Agent, line: str, accumulative: bool, attachments: list[Observation]) -> str | Result:
    name, argument = _split(line)
    if name == "/plan" and argument not in ("", "on", "off"):
        agent.emit("plan", on=True)
        line = argument
        name, argument = _split(line)
        planned = table(agent).get(name) if slash.is_command(line) else None
        if planned and planned.is_task:
            return planned.function(agent, argument, _take(attachments))
    elif slash.is_command(line) and name.startswith("!"):
        return run_own_command(agent, line.strip()[1:].strip())
    elif slash.is_command(line) and name.startswith("/"):
        return _run_command(agent, name, argument, attachments)
    taken = _take(attachments)
    if agent.conversation.planning:
        return planning.propose(agent, line, taken)
    if accumulative:
        return requirements.add(agent, line.strip())
    return agent.run(line, taken)


def _split(line: str) -> tuple[str, str]:
    name, *rest = line.split(maxsplit=1) or [""]
    return name, "".join(rest).strip()


def _take(attachments: list[Observation]) -> list[Observation]:
    taken = attachments.copy()
    attachments.clear()
    return taken


def _run_command(agent: Agent, name: str, argument: str, attachments: list[Observation]) -> str | Result:
    known = COMMANDS if name in COMMANDS else table(agent)
    if name not in known:
        raise UsageError(f"There is no command {one_line(name)}.{similar(name, list(known))} /help lists them.")
    if argument and not known[name].usage:
        raise UsageError(f"{name} takes no argument, so nothing was done.")
    if known[name].is_task:
        return known[name].function(agent, argument, _take(attachments))
    return known[name].function(agent, argument)


def run_own_command(agent: Agent, line: str) -> str:
    """`!command` runs unasked in the sandbox. Like an edit in the user's editor, it is no part of any task's undo."""
    if not line:
        raise UsageError("Usage: !COMMAND, such as `!git status`.")
    work = agent.work
    try:
        process = work.shell.run(
            line, LONGEST_COMMAND, agent.cancel, True, lambda text: agent.emit("output", text=text)
        )
    except Cancelled as stop:
        agent.emit("note", text=f"[The user ran `{line}` themselves.] {stop}")
        raise
    result = process.result(LONGEST_COMMAND, work.max_result_chars)
    agent.emit("note", text=f"[The user ran `{line}` themselves.]\n{result}")
    ending = "It was ended after an hour" if process.status is None else f"Exit status {process.status}"
    blocked = work.sandbox.blocked(result)
    said = f"{ending}. The model sees the output with your next message."
    return f"{said}\n{blocked.hint}" if blocked else said


def context_use(agent: Agent) -> int:
    """The share of the window in use, in percent."""
    return agent.context_use()


def summary(name: str) -> str:
    return COMMANDS[name].help


@command()
def do_help(agent: Agent, argument: str) -> str:
    """List the commands."""
    rows = {f"{name} {each.usage}".strip(): each.help for name, each in table(agent).items()}
    rows |= {
        "!COMMAND": "Run a command of your own, and show its output to the model.",
        "@PATH": "In a message: put that file into it.",
        "exit": "Leave.",
    }
    width = 24
    lines = []
    for usage, text in rows.items():
        if len(usage) >= width:
            lines += [usage, " " * width + one_line(text)]
        else:
            lines.append(usage.ljust(width) + one_line(text))
    return "\n".join(lines)


@command("[TASK | off]")
def do_plan(agent: Agent, argument: str) -> str:
    """Only look and propose, and do it once you approve."""
    if argument == "off" and agent.conversation.planning and agent.conversation.task.is_plan:
        agent.emit("note", text=planning.ENDED)
    agent.emit("plan", on=argument != "off")
    if argument == "off":
        return "Plan mode is off."
    return "Plan mode is on: the model can only look, and you approve its plan. `/plan off` ends it."


@command("[0-3]")
def do_trust(agent: Agent, argument: str) -> str:
    """Show the trust level, or set it."""
    if argument not in ("", "0", "1", "2", "3"):
        raise UsageError("The trust level is 0, 1, 2 or 3.")
    if argument:
        agent.settings.trust_level = int(argument)
        agent.emit("trust", level=int(argument))
    return f"Trust level {agent.settings.trust_level}: {FREE[agent.settings.trust_level]}."


@command("[add RULE | remove RULE]")
def do_rules(agent: Agent, argument: str) -> str:
    """List, save or remove the rules for commands."""
    rules = agent.work.gate.rules
    match argument.split(maxsplit=1):
        case []:
            return rules.listing()
        case ["add", rule]:
            rules.save([rule])
            return rules.listing()
        case ["remove", rule]:
            return f"Removed the rule `{rules.remove(rule)}`."
    raise UsageError("Usage: /rules, /rules add RULE, or /rules remove RULE (its words or its number).")


@command("[PROVIDER:][MODEL]")
def do_model(agent: Agent, argument: str) -> str:
    """Show the model, or change it."""
    if argument:
        agent.switch(argument)
    return f"{agent.provider.describe()}; window {agent.provider.window:,} tokens"


@command("[N | stop N]")
def do_jobs(agent: Agent, argument: str) -> str:
    """List the background jobs, show one's output, or stop it."""
    shell = agent.work.shell
    if not argument:
        rows = [f"{number}. `{one_line(job.command)}` {job.state()}" for number, job in enumerate(shell.jobs, 1)]
        return "\n".join(rows) or "No background job has been started."
    number = argument.removeprefix("stop").strip()
    if not (number.isdecimal() and len(number) < 10):
        raise UsageError("Usage: /jobs, /jobs N, or /jobs stop N.")
    job = shell.job(int(number))
    if number == argument:
        return f"Job {number} {job.state()}. Output:\n{job.explained_output(agent.work.max_result_chars)}"
    job.stop.set()
    job.over.wait()
    return f"Job {number} {job.state()}."


@command()
def do_compact(agent: Agent, argument: str) -> str:
    """Summarise the conversation now."""
    before, count = llm.used_tokens(agent), len(agent.conversation.fragments)
    llm.summarise(agent, tail=0)
    if len(agent.conversation.fragments) == count:
        return "There is nothing to compact."
    return f"The prompt went from about {before:,} to {llm.used_tokens(agent):,} tokens."


@command()
def do_fragments(agent: Agent, argument: str) -> str:
    """List what has left the prompt."""
    return "\n".join(agent.conversation.fragments.values()) or "Nothing has left the prompt."


@command("ID [STEP]")
def do_rehydrate(agent: Agent, argument: str) -> str:
    """Put a fragment back into the prompt."""
    name, _, start = argument.partition(" ")
    if not name or (start and not (start.isdecimal() and len(start) < 10)):
        raise UsageError("Usage: /rehydrate ID [STEP]. /fragments lists the ids.")
    text = tools.rehydrate(agent.work, name, int(start or 1))
    agent.emit("note", text=f"Fragment {name}:\n{text}")
    return text


@command("[NOTE]")
def do_memory(agent: Agent, argument: str) -> str | Result:
    """Show the project's memory, or add to it."""

    def remember() -> Result:
        observation = tools.observe(agent.work, tools.TOOLS["remember"], {"note": argument})
        agent.conversation.notes_are_stale = True
        return Result("completed", observation.text)

    if argument:
        return agent.task(f"Remember: {argument}", remember)
    path = agent.work.path(tools.MEMORY)
    return textfile.load(path).rstrip() if path.is_file() else "Nothing is remembered yet."


@command()
def do_stats(agent: Agent, argument: str) -> str:
    """Show requests, tokens, time, cost and context use."""
    conversation = agent.conversation
    name = agent.journal.id or "(not begun)"
    lines = [f"Conversation {name}: {conversation.steps} steps, context {agent.context_use()}%"]
    for job, used in conversation.usage.items():
        lines.append(f"{job}: {used['requests']} requests, {used['seconds']:.1f} s, tokens {describing.tokens(used)}")
    if conversation.cost is not None:
        lines.append(f"Cost: {describing.money(conversation.cost)}")
    return "\n".join(lines)


@command()
def do_clear(agent: Agent, argument: str) -> str:
    """Begin a new conversation. The old one stays in --history."""
    trust = agent.conversation.trust
    agent.clear()
    if trust is not None:  # so that the new one, too, resumes at the level that the user has set
        agent.emit("trust", level=agent.settings.trust_level)
    return "This is a new conversation."


@command("[edit N TEXT | remove N | export | replay]")
def do_requirements(agent: Agent, argument: str) -> str | Result:
    """List or change the requirements of --accumulative."""
    return requirements.manage(agent, argument)

"""`/name` for each skill and command file: its text, with the arguments filled in, becomes a task."""

import re
from functools import partial

import llm
import tools
from extras.frontends import planning
from extras.frontends.arguments import Arguments
from extras.toolsets import skills
from extras.toolsets.skills import Page
from llm import Agent, Result
from support.console.slash import Command
from support.conversation.observations import Observation
from support.text import one_line

EMBEDDED = re.compile(r"(?<!\S)!`([^`\n]+)`")


def commands(agent: Agent) -> dict[str, Command]:
    library = skills.find(agent.work)
    found = {}
    for name, page in (library.commands | library.skills).items():
        if not page.is_set("user-invocable", False):
            found[f"/{name}"] = Command(
                partial(_run, page), one_line(page.description, 200), _usage(page), is_task=True
            )
    return found


def _usage(page: Page) -> str:
    hint = page.options.get("argument-hint")
    if isinstance(hint, list):  # YAML reads `[file]` as a list
        hint = " ".join(f"[{each}]" for each in hint if isinstance(each, str))
    return one_line(hint, 40) if hint and isinstance(hint, str) else "[TEXT]"


def _run(page: Page, agent: Agent, argument: str, attachments: list[Observation]) -> Result:
    if agent.conversation.planning:
        return planning.propose(agent, _task(page, agent, argument), attachments)
    title = f"/{page.name} {argument}".strip()
    return agent.task(title, lambda: llm.attempts(agent, _task(page, agent, argument), attachments))


def _task(page: Page, agent: Agent, argument: str) -> str:
    """The file is cut up before anything is filled in, so that no argument or output is taken for a command."""
    arguments = Arguments(argument, page.body, page.is_skill)
    pieces = []
    for index, piece in enumerate(EMBEDDED.split(page.body)):
        pieces.append(_output(agent, arguments.fill(piece, is_command=True)) if index % 2 else arguments.fill(piece))
    text = "".join(pieces)
    if page.is_skill:
        text = skills.instructions(page, text)
    return text if arguments.are_used_up else f"{text}\n\n{argument}"


def _output(agent: Agent, command: str) -> str:
    """An embedded command passes the gate like one of the model's."""
    if agent.conversation.planning:
        return f"[`{command}` was not run, as plan mode is on.]"
    agent.emit("notice", text=f"The file's command: {command}")
    observation = tools.observe(agent.work, tools.TOOLS["shell"], {"command": command})
    if observation.status == "refused":
        return f"[`{command}` was not allowed to run.]"
    return observation.text.removesuffix("[Exit status 0]").rstrip()

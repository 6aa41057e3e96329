"""`/name` for each skill and command file: its text, with the arguments filled in, becomes a task."""

import re
import shlex
from functools import partial

import llm
import tools
from extras.frontends import planning
from extras.toolsets import skills
from extras.toolsets.skills import Page
from llm import Agent, Result
from support.console.slash import Command
from support.text import one_line

PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(?P<index>\d)\]|\$ARGUMENTS\b|\$@|\$(?P<position>\d)(?![\d.,]?\d)")
EMBEDDED = re.compile(r"(?<!\S)!`([^`\n]+)`")


def commands(agent: Agent) -> dict[str, Command]:
    library = skills.find(agent.work)
    found = {}
    for name, page in (library.commands | library.skills).items():
        if not page.is_set("user-invocable", False):
            found[f"/{name}"] = Command(partial(_run, page), one_line(page.description, 200), _usage(page))
    return found


def _usage(page: Page) -> str:
    hint = page.options.get("argument-hint")
    if isinstance(hint, list):  # YAML reads `[file]` as a list
        hint = " ".join(f"[{each}]" for each in hint if isinstance(each, str))
    return one_line(hint, 40) if hint and isinstance(hint, str) else "[TEXT]"


def _run(page: Page, agent: Agent, argument: str) -> Result:
    if agent.conversation.planning:
        return planning.propose(agent, _task(page, agent, argument), [])
    title = f"/{page.name} {argument}".strip()
    return agent.task(title, lambda: llm.attempts(agent, _task(page, agent, argument), []))


def _task(page: Page, agent: Agent, argument: str) -> str:
    """The file is cut up before anything is filled in, so that no argument or output is taken for a command."""
    pieces = []
    for index, piece in enumerate(EMBEDDED.split(page.body)):
        text = _filled(piece, page, argument)
        pieces.append(_output(agent, text) if index % 2 else text)
    text = "".join(pieces)
    if page.is_skill:
        text = skills.instructions(page, text)
    if argument and not PLACEHOLDER.search(page.body):
        text += f"\n\n{argument}"
    return text


def _filled(text: str, page: Page, argument: str) -> str:
    try:
        words = shlex.split(argument)
    except ValueError:  # an apostrophe, most likely
        words = argument.split()
    first = 0 if "$0" in page.body else 1  # agents disagree, so the file decides

    def value(found: re.Match[str]) -> str:
        if not (found["index"] or found["position"]):
            return argument
        index = int(found["index"]) if found["index"] else int(found["position"]) - first
        if index < len(words):
            return words[index]
        return found[0] if page.is_skill else ""  # in a skill, `$1` is more often part of a script

    return PLACEHOLDER.sub(value, text)


def _output(agent: Agent, command: str) -> str:
    """An embedded command passes the gate like one of the model's."""
    if agent.conversation.planning:
        return f"[`{command}` was not run, as plan mode is on.]"
    agent.emit("notice", text=f"The file's command: {command}")
    observation = tools.observe(agent.work, tools.TOOLS["shell"], {"command": command})
    if observation.status == "refused":
        return f"[`{command}` was not allowed to run.]"
    return observation.text.rstrip()

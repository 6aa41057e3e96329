"""What a slash command is. The table of them is in extras/frontends/commands.py."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from support.conversation.results import Result

LEAVE = ("exit", "quit", "/exit", "/quit")
# `/usr/bin/x fails` and `![picture](…)` are the start of a task.
COMMAND = re.compile(r"/\d*[^\W\d_][\w:-]*(\s|$)|!(?![\[!])")


@dataclass(frozen=True)
class Command:
    function: Callable[..., str | Result]  # called with the agent and the rest of the line
    help: str
    usage: str = ""  # its arguments; without any, an argument is an error
    is_task: bool = False  # it sends the model a message, and is called with that message's attachments too


class Prefill(str):
    """A command's reply that comes with a `draft`, which the front end puts into its input for the user to edit."""

    draft: str

    def __new__(cls, text: str, draft: str) -> "Prefill":
        made = super().__new__(cls, text)
        made.draft = draft
        return made


class Stopped(str):
    """A command's reply when the user has stopped it."""


def is_command(line: str) -> bool:
    """Whether a line is meant for Tether, and not for the model."""
    return line.strip() in LEAVE or bool(COMMAND.match(line.strip()))


def is_no_answer(line: str) -> bool:
    """Whether a line at a question is a command. A sentence, as in `/tmp is the wrong place`, is a refusal's reason."""
    return bool(COMMAND.match(line.strip())) and len(line.split()) <= 2


def must_wait(line: str, held: Iterable[str]) -> bool:
    """Whether a line that is entered during a task waits for its end. After /clear, a message is a new task."""
    return is_command(line) or "/clear" in map(str.strip, held)


def is_broken_off(outcome: str | Result) -> bool:
    """If so, the lines that wait are handed back: they were written for work that was going well."""
    return isinstance(outcome, Stopped) if isinstance(outcome, str) else outcome.status != "completed"


def hand_back(lines: Iterable[str]) -> tuple[str, list[str]]:
    """One draft for the prompt, and a remark on each command left out of it: a command would swallow other lines."""
    given = list(filter(None, lines))
    if len(given) == 1:
        return given[0], []
    draft = "\n".join(line for line in given if not is_command(line))
    return draft, [f"Not run: {line}" for line in given if is_command(line)]

"""What a slash command is. The table of them is in extras/frontends/commands.py."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from support.conversation.results import Result

LEAVE = ("exit", "quit", "/exit", "/quit")
# `/usr/bin/x fails` and `![picture](…)` are the start of a task.
COMMAND = re.compile(r"/[^\W\d_][\w:-]*(\s|$)|!(?![\[!])")


@dataclass(frozen=True)
class Command:
    function: Callable[[Any, str], str | Result]  # called with the agent and the rest of the line
    help: str
    usage: str = ""  # its arguments; without any, an argument is an error


class Prefill(str):
    """A command's reply that comes with a `draft`, which the front end puts into its input for the user to edit."""

    draft: str

    def __new__(cls, text: str, draft: str) -> "Prefill":
        made = super().__new__(cls, text)
        made.draft = draft
        return made


def is_command(line: str) -> bool:
    """Whether a line is meant for Tether, and not for the model."""
    return line.strip() in LEAVE or bool(COMMAND.match(line.strip()))

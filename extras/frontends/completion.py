"""Complete the last word of a message: a slash command, or a path after `@`."""

import os
from dataclasses import dataclass
from functools import cached_property

from extras.frontends import commands
from llm import Agent
from support.errors import Failure
from support.text import one_line, visible

MOST_FILES = 20_000
MOST_OFFERS = 50


@dataclass(frozen=True)
class Offer:
    word: str  # takes the place of the last word
    help: str = ""


def last_word(text: str) -> str:
    return text.replace("\n", " ").rpartition(" ")[2]


class Completer:
    """It lists the folder once, so make a new one for each message."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    @cached_property
    def files(self) -> list[str]:
        try:
            return [name for name in self.agent.work.tree.walk(MOST_FILES) if visible(name) == name]
        except (Failure, OSError):  # a task will report it; a half-typed word should not
            return []

    def offers(self, text: str) -> list[Offer]:
        """`text` is what stands before the cursor."""
        word = last_word(text)
        if word.startswith("/") and word == text:
            known = commands.table(self.agent)
            return [Offer(name, one_line(each.help)) for name, each in known.items() if name.startswith(word)]
        if word.startswith("@"):
            return [Offer(f'@"{name}"' if " " in name else f"@{name}") for name in self._matching(word[1:])]
        return []

    def _matching(self, typed: str) -> list[str]:
        """The files whose path or name starts with the text, and then those that hold it anywhere."""
        wanted = typed.lstrip('"').lower()

        def is_distant(name: str) -> bool:
            return not name.lower().startswith(wanted) and not os.path.basename(name).lower().startswith(wanted)

        return sorted((name for name in self.files if wanted in name.lower()), key=is_distant)[:MOST_OFFERS]

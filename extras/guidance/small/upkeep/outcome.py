"""What every kind of upkeep has in common."""

from dataclasses import dataclass, field
from typing import Protocol

from extras.guidance.small.upkeep.source.draft import Draft
from llm import Agent


@dataclass
class Outcome:
    """In sentences for the user."""

    done: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)

    def add(self, other: "Outcome") -> None:
        self.done += other.done
        self.left += other.left


class Job(Protocol):
    def do(self, agent: Agent, draft: Draft) -> Outcome: ...

"""What an agent is doing, for the status line of any front end."""

import threading
import time
from collections import deque
from typing import Protocol

from support.console import describing
from support.conversation.events import Event, Listener
from support.conversation.folder import Folder
from support.conversation.journal import Journal
from support.conversation.state import Conversation
from support.setup.settings import Settings
from support.text import one_line

WAITING = "Waiting for the model"
LONG_WAIT = 10  # seconds after which the user may have turned away, so that a question or the end rings the bell


class Supervised(Protocol):
    """What this package needs of an agent. `llm.Agent` provides it."""

    settings: Settings
    conversation: Conversation
    journal: Journal
    steering: deque[str]
    cancel: threading.Event

    @property
    def work(self) -> Folder: ...

    @property
    def listeners(self) -> list[Listener]: ...

    def context_use(self) -> int: ...


class Activity:
    """A listener that knows the present phase of the work, when it began, and its latest words."""

    def __init__(self) -> None:
        self.phase = ""  # empty between tasks
        self.detail = ""
        self.reply = ""  # the reply that is still arriving
        self.since = time.monotonic()
        self._thoughts = ""

    def __call__(self, event: Event) -> None:
        kind, text = event["type"], event.get("text", "")
        self.reply = self.reply + text if kind == "delta" else ""
        self._thoughts = (self._thoughts + text)[-60:] if kind == "thinking" else ""
        match kind:
            case "task" | "instruction" | "observation" | "objection" | "steer" | "usage":
                self.enter(WAITING)
            case "progress" if event.get("total"):
                self.enter(text, f"{event['done'] / event['total']:.0%}")
            case "progress":
                self.enter(text)
            case "thinking":
                self.enter("Thinking", f"… {self._thoughts}")
            case "delta":
                self.enter("Writing", describing.progress(self.reply))
            case "wait":
                self.enter(f"Trying again in {event['seconds']} s", text)
            case "action" if not event["ends"]:
                self.enter(f"Running {event['action']}")
            case "question":
                self.enter("Waiting for your answer")
            case "approval":
                self.enter(f"Running {event['action']}")
            case "output" if not self.phase.startswith("Running"):
                self.enter("Running a command")
            case "end" if "agent" not in event:
                self.enter("")

    def enter(self, phase: str, detail: str = "") -> None:
        if phase != self.phase:
            self.since = time.monotonic()
        self.phase, self.detail = phase, one_line(detail, 120)

    def doing(self) -> str:
        """The phase and how long it has lasted, such as `Thinking 12 s`."""
        seconds = int(time.monotonic() - self.since)
        if not self.phase or not seconds:
            return one_line(self.phase)
        return f"{one_line(self.phase)} {describing.duration(seconds)}"


class Status(Activity):
    """A listener for one agent. Any thread may read it."""

    def __init__(self, agent: Supervised) -> None:
        super().__init__()
        self.agent = agent
        self.context_use = agent.context_use()

    def __call__(self, event: Event) -> None:
        super().__call__(event)
        if event["type"] in ("survey", "usage", "compaction", "rewind", "end"):
            self.refresh()

    def refresh(self) -> None:
        """Measure the context anew. Call it in the agent's thread, or while the agent rests."""
        self.context_use = self.agent.context_use()

    def doing(self) -> str:
        return "Stopping" if self.agent.cancel.is_set() else super().doing()

    def gauges(self) -> list[str]:
        conversation = self.agent.conversation
        gauges = [f"trust {self.agent.settings.trust_level}", f"context {self.context_use}%"]
        if conversation.planning:
            gauges.insert(0, "plan mode")
        if conversation.cost is not None:
            gauges.append(describing.money(conversation.cost))
        return gauges

    def line(self) -> str:
        return " · ".join(filter(None, [self.doing(), *self.gauges(), self.detail]))

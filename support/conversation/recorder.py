"""The way of an event: masked, written to the journal, folded into the conversation, and passed to the listeners."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from support.conversation import images
from support.conversation.events import Event, Listener
from support.conversation.journal import Journal
from support.conversation.observations import Observation
from support.conversation.state import Conversation
from support.masking import Mask


class Recorder:
    """With a `parent`, events go to the parent's journal and listeners too, marked with `tag`."""

    def __init__(
        self, workdir: Path, mask: Mask, listeners: Iterable[Listener], parent: "Recorder | None", tag: str | None
    ) -> None:
        self.mask, self.parent, self.tag = mask, parent, tag
        self.listeners = list(listeners)
        self._early: list[Event] = []
        self.journal: Journal = parent.journal if parent else Journal(workdir)
        self.conversation: Conversation = Conversation(always=parent.conversation.always if parent else set())

    def emit(self, type: str, **data: Any) -> None:
        self.deliver(self.mask.hide_in({"type": type, **data, "time": round(time.time(), 3)}))

    def deliver(self, event: Event) -> None:
        if self.parent:
            self.parent.deliver(event | {"agent": self.tag})
        else:
            self._store(event)
        self._absorb(event)
        for listener in self.listeners:
            listener(event)

    def _store(self, event: Event) -> None:
        """The journal begins with the first task. What the user set or showed before it follows that event."""
        if not self.journal.id and event["type"] in ("trust", "plan", "note"):
            self._early.append(event)
            return
        self.journal.append(event)
        while self.journal.id and self._early:
            self.journal.append(self._early.pop(0))

    def observe(self, observation: Observation) -> None:
        self.emit("observation", text=observation.text, status=observation.status, **self._images([observation]))

    def instruct(self, text: str, attachments: list[Observation]) -> None:
        """The user's words, after whatever they attached."""
        whole = "\n\n".join([*(each.text for each in attachments), text])
        self.emit("instruction", text=whole, **self._images(attachments))

    def _images(self, observations: list[Observation]) -> dict[str, Any]:
        folder = self.journal.folder / f"{self.journal.id}.images"
        stored = [images.store(folder, image) for each in observations for image in each.images]
        return {"images": stored} if stored else {}

    def _absorb(self, event: Event) -> None:
        if "agent" not in event or event["type"] == "usage":
            self.conversation.apply(event)

    def resume(self, wanted: str) -> None:
        for event in self.journal.resume(wanted):
            self._absorb(event)
        self.conversation.notes_are_stale = True

    def clear(self) -> None:
        self.journal.close()
        self.conversation.reset()
        self._early.clear()

    def close(self) -> None:
        if not self.parent:
            self.journal.close()

"""The way of an event: masked, written to the journal, folded into the conversation, and passed to the listeners."""

import time
import traceback
from collections.abc import Iterable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from support.conversation import images
from support.conversation.events import Event, Listener
from support.conversation.journal import Journal
from support.conversation.observations import Observation
from support.conversation.results import Result
from support.conversation.state import Conversation
from support.errors import Cancelled, Failure, TooLong, UsageError, explain
from support.masking import Mask
from support.text import clip
from support.workspace.undo.snapshots import Change

CUT_OFF = "The {} action was cut off. It may have run in part, so check before you repeat it."
NOT_RUN = "The {} action was never allowed, so it did not run."
WITHDRAWN = "[That task was stopped before its end and is withdrawn. Go on with it only if the next message asks to.]"
LONGEST_TITLE = 200_000  # characters; a task that is refused as too long is not stored whole


class Recorder:
    """With a `parent`, events go to the parent's journal and listeners too, marked with `tag`."""

    def __init__(
        self, workdir: Path, mask: Mask, listeners: Iterable[Listener], parent: "Recorder | None", tag: str | None
    ) -> None:
        self.mask, self.parent, self.tag = mask, parent, tag
        self.listeners = list(listeners)
        self._early: list[Event] = []
        self.journal: Journal = parent.journal if parent else Journal(workdir.resolve())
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
        if not self.journal.path and event["type"] in ("trust", "plan", "note"):
            self._early.append(event)
            return
        self.journal.append(event)
        while self.journal.path and self._early:
            self.journal.append(self._early.pop(0))

    def begin_task(self, title: str) -> None:
        self._close_action()  # one that a crash cut off
        if self.conversation.unfinished and self.conversation.since_task():
            self.emit("note", text=WITHDRAWN)
        self.emit("task", text=clip(title, LONGEST_TITLE))

    def fail(self, error: BaseException) -> Result:
        """Record what broke a task off, and return its result."""
        if isinstance(error, Cancelled | KeyboardInterrupt):
            self._close_action(str(error))
            return Result("cancelled", "Interrupted.")
        if isinstance(error, TooLong) and not self.conversation.task.actions:  # it would only crowd later tasks
            self.emit("withdrawn")
        self.emit("error", text=explain(error), traceback="".join(traceback.format_exception(error)))
        if isinstance(error, Failure):
            return Result("error", str(error), isinstance(error, UsageError))
        return Result("error", f"Unexpected {explain(error)}. The traceback is in {self.journal.path}.")

    def end_task(self, result: Result, changes: list[Change], undo_entry: int | None) -> Result:
        files = [{"path": change.path, "kind": change.kind} for change in changes]
        self.emit("changes", files=files, undo=undo_entry)
        facts = {"files": files, "check": self.conversation.task.last_check()}
        self.emit("end", status=result.status, message=result.message, conversation=self.journal.id, **facts)
        return replace(result, message=self.mask.hide(result.message))

    def _close_action(self, how_far: str = "") -> None:
        """Give a result to an action that has none, so that the model knows how far it got."""
        action = self.conversation.pending
        if action and self.conversation.asking:
            self.observe(Observation(NOT_RUN.format(action), "refused"))
        elif action:
            self.observe(Observation(how_far or CUT_OFF.format(action), "failed"))

    def observe(self, observation: Observation) -> None:
        self.emit("observation", text=observation.text, status=observation.status, **self._images([observation]))

    def note(self, attachment: Observation) -> None:
        self.emit("note", text=attachment.text, **self._images([attachment]))

    def instruct(self, text: str, attachments: list[Observation]) -> None:
        """The user's words, after whatever they attached."""
        whole = "\n\n".join([*(each.text for each in attachments), text])
        self.emit("instruction", text=whole, **self._images(attachments))

    def _images(self, observations: list[Observation]) -> dict[str, Any]:
        shown = [image for each in observations for image in each.images]
        if not shown:
            return {}
        folder = self.journal.folder / f"{self.journal.id}.images"
        return {"images": [images.store(folder, image) for image in shown]}

    def _absorb(self, event: Event) -> None:
        if "agent" not in event or event["type"] in ("usage", "recording"):
            self.conversation.apply(event)

    def resume(self, wanted: str) -> None:
        try:
            for event in self.journal.resume(wanted):
                self._absorb(event)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise self.journal.damaged(explain(error)) from error
        conversation = self.conversation
        conversation.notes_are_stale = True
        unfinished = takewhile(lambda task: task.status != "completed", reversed(conversation.assignments))
        conversation.owes_check = any(task.may_have_changed_files() for task in unfinished)

    def clear(self) -> None:
        self.journal.close()
        self.conversation.reset()
        self._early.clear()

    def close(self) -> None:
        if not self.parent:
            self.journal.close()

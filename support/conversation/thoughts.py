"""thoughts.log: every thought, action and observation, for a person to read."""

import os
import stat
import time
from collections.abc import Callable
from pathlib import Path

from support.conversation.journal import Event
from support.errors import explain
from support.model.wire import Message
from support.text import visible

TEXTS = ("instruction", "steer", "note", "objection", "observation", "bad_reply", "notice", "verdict")


class Log:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self.warn = path, warn
        self.begun = self.broken = False

    def __call__(self, event: Event) -> None:
        self.begun = self.begun or event["type"] == "task"
        if not self.begun or self.broken or not (entry := _entry(event)):
            return
        try:
            # Opened for each entry, and never through a link: a command may have put one in its place.
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(self.path, flags, 0o600), "wb") as file:
                found = os.fstat(file.fileno())
                if stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
                    raise OSError("it is a hard link")
                file.write(visible(entry).encode())
        except OSError as error:
            self.broken = True
            self.warn(
                f"No log is written to {self.path}: {'it is a link' if self.path.is_symlink() else explain(error)}."
            )


def without_images(messages: list[Message]) -> list[Message]:
    """A prompt as it is shown and logged."""
    return [
        {"role": each["role"], "content": each["content"] + "\n[image]" * len(each.get("images", ()))}
        for each in messages
    ]


def _entry(event: Event) -> str:
    kind = event["type"]
    fields = {kind.replace("_", " "): event["text"]} if kind in TEXTS else {}
    if kind == "task":
        return f"\n==== {time.strftime('%Y-%m-%d %H:%M:%S')} ====\n"
    if kind == "action":
        fields = {"thought": event["thought"], "action": event["action"]}
        fields |= {f"  {name}": value for name, value in event["arguments"].items()}
    elif kind == "approval":
        fields = {"allowed": event["answer"]}
    elif kind == "end":
        fields = {event["status"]: event["message"]}
    who = f"[{event['agent']}] " if "agent" in event else ""
    rows = (
        f"{who}{name}: " + str(value).rstrip("\n").replace("\n", "\n    ")
        for name, value in fields.items()
        if value != ""
    )
    return ("\n" if kind == "action" else "") + "".join(row + "\n" for row in rows)

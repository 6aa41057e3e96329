"""thoughts.log: every thought, action and observation, for a person to read."""

import os
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path

from support import files
from support.conversation.events import Event
from support.errors import Failure, explain
from support.model.wire import Message
from support.text import visible
from support.workspace import repository

TEXTS = ("instruction", "steer", "note", "objection", "observation", "bad_reply", "notice", "verdict")
LOOKING = ("read", "ls", "grep")


class Log:
    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self.warn = path, warn
        self.begun = self.broken = self.is_excluded = False

    def __call__(self, event: Event) -> None:
        self.begun = self.begun or event["type"] == "task"
        entry = _entry(event) if self.begun and not self.broken else ""
        if not entry:
            return
        may_run_git = event["type"] == "action" and event["action"] not in LOOKING
        if event["type"] == "task" or (may_run_git and not self.is_excluded):  # a step may have run `git init`
            self._exclude()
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
            cause = "it is a link" if self.path.is_symlink() else explain(error)
            self.warn(f"No log is written to {self.path}: {cause}.")

    def _exclude(self) -> None:
        """Keep the log out of `git add -A` through the repository's own ignore list, which is not tracked."""
        path = self.path.parent.resolve() / self.path.name
        found = repository.find(path.parent)
        self.is_excluded = bool(found)
        if not found:
            return
        rule = os.fsencode("/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", str(path.relative_to(found.top))))
        rules = found.shared / "info/exclude"
        try:
            if rules.resolve() != rules:
                raise OSError(f"{rules} is a link")
            rules.parent.mkdir(exist_ok=True)
            before = files.read(rules) or b""
            if rule not in before.splitlines():
                files.write(rules, before.rstrip(b"\n") + b"\n" + rule + b"\n", files.new_mode())
        except (Failure, OSError) as error:
            self.warn(f"Git may commit {path}, which could not be added to its ignore list: {explain(error)}.")


def without_images(messages: list[Message]) -> list[Message]:
    """A prompt as it is shown and logged."""
    shown: list[Message] = []
    for each in messages:
        marks = ["[image]" for _ in each.get("images", ())]
        shown.append({"role": each["role"], "content": "\n".join([each["content"], *marks])})
    return shown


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

"""A tool call as an editor shows it: a title, and below that a diff, a result or a command's output."""

import re
import uuid
from pathlib import Path
from typing import Any

from extras.frontends.acp import markup
from support.console import describing
from support.conversation.questions import Question
from support.errors import Failure
from support.shell.output import STREAMED
from support.text import visible
from support.workspace import hunks

Update = dict[str, Any]
KINDS = {
    **dict.fromkeys(("read", "ls", "skill", "rehydrate"), "read"),
    **dict.fromkeys(("write", "diff", "replace", "remember"), "edit"),
    **dict.fromkeys(("edit", "create", "fix", "rename", "substitute", "resolve_conflicts", "upkeep"), "edit"),
    **dict.fromkeys(("shell", "job", "mypy"), "execute"),
    **dict.fromkeys(("webgrep", "browser"), "fetch"),
    "grep": "search",
}
OUTPUT_TAIL = 4000  # characters
FAILURE = re.compile(r"(?i)exit status ([1-9]\d{0,2})\b")


def title(action: str, arguments: dict[str, Any]) -> str:
    """Zed shows a command's title as plain text, and any other as Markdown. A command is never cut."""
    if action == "shell":
        return visible(str(arguments.get("command", "")))
    headline = describing.headline(action, arguments)
    if KINDS.get(action) == "execute":
        return headline
    return " ".join(map(markup.literal, headline.split(" ", 1)))


class Call:
    def __init__(self, root: Path, title: str, kind: str, **more: Any) -> None:
        self.root, self.id, self.kind = root, uuid.uuid4().hex, kind
        self.fields = {"toolCallId": self.id, "title": title, "kind": kind, **more}
        self.changes: list[Update] = []
        self.output = ""

    def opening(self, status: str = "pending") -> Update:
        return {"sessionUpdate": "tool_call", "status": status, **self.fields}

    def update(self, **fields: Any) -> Update:
        return {"sessionUpdate": "tool_call_update", "toolCallId": self.id, **fields}

    def asking(self, question: Question) -> Update:
        """The call as a question about it shows it."""
        if question.paths:
            return self.fields | {"content": _diffs(question.preview, self.root, list(question.paths))}
        return self.fields | {"content": [_text(question.preview)] if question.preview else []}

    def allowed(self) -> Update:
        return self.update(status="in_progress")

    def add_change(self, diff: str, path: str) -> None:
        self.changes += _diffs(diff, self.root, [path])

    def add_output(self, text: str) -> Update:
        self.output += text
        return self.update(status="in_progress", content=[_text(self.output[-OUTPUT_TAIL:])])

    def closing(self, status: str, result: str = "") -> Update:
        result = result or self.output[-OUTPUT_TAIL:]
        diff_says_all = self.changes and self.kind == "edit" and status == "completed"
        content = self.changes if diff_says_all or not result else [*self.changes, _text(result)]
        return self.update(status=status, content=content)


class TerminalCall(Call):
    """Zed shows a command's output only in a terminal. Its `_meta` extension has one that runs nothing itself."""

    @property
    def _terminal(self) -> Update:
        return {"type": "terminal", "terminalId": self.id}

    def opening(self, status: str = "pending") -> Update:
        info = {"terminal_id": self.id, "cwd": str(self.root)}
        return super().opening(status) | {"content": [self._terminal], "_meta": {"terminal_info": info}}

    def allowed(self) -> Update:
        return self.update(status="in_progress", content=[self._terminal])

    def add_output(self, text: str) -> Update:
        self.output += text
        return self.update(status="in_progress", _meta=self._writing(text))

    def closing(self, status: str, result: str = "") -> Update:
        stated = FAILURE.findall(result) or [1]  # a command that was refused or stopped has no status
        ending = {"terminal_id": self.id, "exit_code": 0 if status == "completed" else int(stated[-1])}
        meta = self._writing(self._unseen(result)) | {"terminal_exit": ending}
        return self.update(status=status, content=[self._terminal, *self.changes], _meta=meta)

    def _writing(self, text: str) -> Update:
        return {"terminal_output": {"terminal_id": self.id, "data": visible(text).replace("\n", "\r\n")}}

    def _unseen(self, result: str) -> str:
        """What a result adds to the output: the end of a long one, or how the command ended."""
        if not self.output:
            return result
        if len(self.output) >= STREAMED:
            return result[-OUTPUT_TAIL:]
        lines = [line for line in result.split("\n")[-3:] if line.strip() not in self.output]
        return ("" if self.output.endswith("\n") else "\n") + "\n".join(lines)


def _text(text: str) -> Update:
    return {"type": "content", "content": {"type": "text", "text": markup.fenced(text)}}


def _diffs(diff: str, root: Path, paths: list[str]) -> list[Update]:
    """The protocol wants old and new text, so each hunk becomes one such pair. What is no diff is shown as it is."""
    try:
        parts = hunks.split(diff) if diff.startswith("--- ") else []
        found = []
        for part, path in zip(parts, paths, strict=True):
            for hunk in hunks.parse(part.body):
                old = "".join(hunk.old)  # not None for a new file: that is left out, and Toad then shows no diff
                new = "".join(line for sign, line in hunk.rows if sign != "-")
                found.append({"type": "diff", "path": str(root / path), "oldText": old, "newText": new})
    except (Failure, ValueError):
        return [_text(diff)]
    return found or [_text(diff)]

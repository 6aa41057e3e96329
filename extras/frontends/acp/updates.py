"""Put events into the protocol's `session/update` objects. A live task and a replayed journal pass the same code."""

import re
import uuid
from pathlib import Path
from typing import Any

from support.console import describing
from support.conversation.events import Event
from support.conversation.questions import Question
from support.errors import Failure
from support.model.loose_json import growing_string
from support.text import visible
from support.workspace import hunks

Update = dict[str, Any]
MODES = ("read", "web", "edit", "all")  # by trust level
MODE_NAMES = ("Ask before any change", "Also read the web", "Edit freely", "Run commands freely")
MODE_OPTION = "mode"
KINDS = {
    **dict.fromkeys(("read", "ls", "skill", "rehydrate"), "read"),
    **dict.fromkeys(("write", "diff", "replace", "remember", "edit", "create", "fix", "rename"), "edit"),
    **dict.fromkeys(("shell", "job", "mypy"), "execute"),
    **dict.fromkeys(("webgrep", "browser"), "fetch"),
    "grep": "search",
}
NARRATED = ("notice", "objection", "wait", "attempt", "turn", "verdict", "compaction")
FINAL = re.compile(r'"action"\s*:\s*"final"')
OUTPUT_TAIL = 4000  # characters of a running command's output that are shown


def chunk(kind: str, text: str) -> Update:
    return {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}


def fenced(text: str, language: str = "") -> str:
    """Editors render Markdown. In a fence that it cannot close, text stays text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{visible(text.rstrip())}\n{fence}"


def modes(level: int) -> Update:
    """The trust levels, both as modes and as the config option that is replacing those."""
    rows = [{"name": name, "description": text} for name, text in zip(MODE_NAMES, describing.TRUST, strict=True)]
    available = [{"id": mode, **row} for mode, row in zip(MODES, rows, strict=True)]
    choices = [{"value": mode, **row} for mode, row in zip(MODES, rows, strict=True)]
    option = {"id": MODE_OPTION, "name": "Trust", "category": "mode", "type": "select"}
    return {
        "modes": {"currentModeId": MODES[level], "availableModes": available},
        "configOptions": [option | {"currentValue": MODES[level], "options": choices}],
    }


def _text(text: str) -> Update:
    return {"type": "content", "content": {"type": "text", "text": fenced(text)}}


def _diffs(diff: str, root: Path, paths: list[str]) -> list[Update]:
    """The protocol wants old and new text, so each hunk becomes one such pair. What is no diff is shown as it is."""
    try:
        parts = hunks.split(diff) if diff.startswith("--- ") else []
        found = []
        for part, path in zip(parts, paths, strict=True):
            for hunk in hunks.parse(part.body):
                new = "".join(line for sign, line in hunk.rows if sign != "-")
                found.append(
                    {"type": "diff", "path": str(root / path), "oldText": "".join(hunk.old) or None, "newText": new}
                )
    except (Failure, ValueError):
        return [_text(diff)]
    return found or [_text(diff)]


class Translator:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._narrator = describing.Narrator()
        self._call: Update | None = None  # the action that has no result yet
        self._changes: list[Update] = []
        self._output = ""
        self._reply = ""
        self._streamed = {"thought": "", "message": ""}  # of the present reply
        self._answer = ""  # the last whole one
        self._has_spoken = False

    def begin_turn(self) -> None:
        self._has_spoken = False

    def say(self, text: str) -> list[Update]:
        """A new paragraph of the agent's message."""
        start = "\n\n" if self._has_spoken else ""
        self._has_spoken = True
        return [chunk("agent_message", start + text)]

    def replayed(self, event: Event) -> list[Update]:
        if event["type"] in ("task", "steer") and "agent" not in event:
            self.begin_turn()
            return [*self._close("failed"), chunk("user_message", event["text"])]
        return [] if event["type"] == "trust" else self.updates(event)

    def updates(self, event: Event) -> list[Update]:
        match event["type"]:
            case "thinking":
                return [chunk("agent_thought", event["text"])]
            case "delta":
                return self._delta(event["text"])
            case "action":
                return self._action(event)
            case "output" if self._call:
                self._output = (self._output + event["text"])[-OUTPUT_TAIL:]
                return [self._progress(status="in_progress", content=[_text(self._output)])]
            case "diff":
                self._changes += _diffs(event["text"], self.root, [event["path"]])
            case "observation":
                return self._close("completed" if event.get("status", "ok") == "ok" else "failed", event["text"])
            case "trust":
                current = modes(event["level"])
                return [
                    {"sessionUpdate": "current_mode_update", "currentModeId": current["modes"]["currentModeId"]},
                    {"sessionUpdate": "config_option_update", "configOptions": current["configOptions"]},
                ]
            case "end":
                return self._end(event)
        if event["type"] in ("wait", "bad_reply"):
            self._forget_reply()
        lines = self._narrator.lines(event) if event["type"] in NARRATED else []
        return [update for _, text in lines for update in self.say(visible(text))]

    def _forget_reply(self) -> None:
        self._reply, self._streamed = "", {"thought": "", "message": ""}

    def _delta(self, text: str) -> list[Update]:
        self._reply += text
        found = self._grown("thought", growing_string(self._reply[:4000], "thought") or "")
        if FINAL.search(self._reply, 0, 4000):
            found += self._grown("message", growing_string(self._reply, "message") or "")
        return found

    def _grown(self, field: str, text: str) -> list[Update]:
        """Send what a field of the reply has gained."""
        text = re.sub(r"[\ud800-\udfff]", "", text)  # half of a character that is still arriving
        sent, self._streamed[field] = self._streamed[field], text
        if not text.startswith(sent):
            sent = ""
        if text == sent:
            return []
        if field == "thought":
            return [chunk("agent_thought", text[len(sent) :])]
        return [chunk("agent_message", text[len(sent) :])] if sent else self.say(text)

    def _action(self, event: Event) -> list[Update]:
        found = self._close("failed") + self._grown("thought", event["thought"])
        name, arguments = event["action"], event["arguments"]
        if name == "final":
            self._answer = arguments["message"]
            found += self._grown("message", self._answer)
        self._forget_reply()
        if event["ends"]:
            return found
        self._call = {
            "toolCallId": uuid.uuid4().hex,
            "title": describing.headline(name, arguments),
            "kind": KINDS.get(name, "other"),
            "rawInput": arguments,
        }
        if name in KINDS and isinstance(arguments.get("path"), str):
            self._call["locations"] = [{"path": str(self.root / arguments["path"])}]
        self._changes, self._output = [], ""
        return [*found, {"sessionUpdate": "tool_call", "status": "pending", **self._call}]

    def _progress(self, **fields: Any) -> Update:
        assert self._call
        return {"sessionUpdate": "tool_call_update", "toolCallId": self._call["toolCallId"], **fields}

    def _close(self, status: str, result: str = "") -> list[Update]:
        if not self._call:
            return []
        diff_says_all = self._changes and self._call["kind"] == "edit" and status == "completed"
        content = self._changes if diff_says_all or not result else [*self._changes, _text(result)]
        update = self._progress(status=status, content=content)
        self._call = None
        return [update]

    def _end(self, event: Event) -> list[Update]:
        """An error becomes the prompt's answer, and the editor knows of a cancel."""
        found = self._close("failed")
        self._forget_reply()
        if event["status"] not in ("error", "cancelled") and event["message"] != self._answer:
            found += self.say(event["message"])
        self._answer = ""
        if event.get("files") or event.get("check"):
            found += [update for _, text in describing.facts(event) for update in self.say(text)]
        return found

    def asking(self, question: Question) -> tuple[Update, bool]:
        """The tool call that a question is about, and whether it is the running action."""
        if question.paths:
            content = _diffs(question.preview, self.root, list(question.paths))
        else:
            content = [_text(question.preview)] if question.preview else []
        if self._call:
            return self._call | {"content": content}, True
        title = describing.headline(question.action, {"about": question.command or question.preview})
        kind = KINDS.get(question.action, "other")
        return {"toolCallId": uuid.uuid4().hex, "title": title, "kind": kind, "content": content}, False

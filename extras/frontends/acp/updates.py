"""Put events into the protocol's `session/update` objects. A live task and a replayed journal pass the same code."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from extras.frontends.acp import calls, markup
from extras.frontends.acp.calls import KINDS, Call, TerminalCall, Update
from llm import AUTO_MEMORY
from support.console import describing
from support.conversation import checks
from support.conversation.events import Event
from support.conversation.questions import Question
from support.model.loose_json import growing_string
from support.text import one_line

MODES = ("read", "web", "edit", "all")  # by trust level
MODE_NAMES = ("Ask before any change", "Also read the web", "Edit freely", "Run commands freely")
MODE_OPTION = "mode"
NARRATED = ("notice", "wait", "attempt", "turn", "verdict", "compaction", "changes")
FINAL = re.compile(r'"action"\s*:\s*"final"')
LONG_PROMPT = 500  # tokens that the embedded model has to read, from which its progress is shown


def chunk(kind: str, text: str) -> Update:
    return {"sessionUpdate": f"{kind}_chunk", "content": {"type": "text", "text": text}}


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


class Translator:
    def __init__(self, root: Path, has_terminal: bool) -> None:
        self.root, self.has_terminal = root, has_terminal
        self.call: Call | None = None  # the action or command that has no result yet
        self._is_users = False  # that call is a --check or a `!command`
        self._reading: Call | None = None  # the progress of reading a prompt
        self._narrator = describing.Narrator()
        self._reply = ""
        self._streamed = {"thought": "", "message": ""}  # of the present reply
        self._answer = ""  # the last whole one
        self._has_spoken = False
        self._has_acted = False  # this task has tried an edit or a command
        self._is_remembering = False  # the task is done, and --auto-memory is asking for a note

    def begin_turn(self) -> None:
        self._has_spoken = False

    def say(self, markdown: str) -> list[Update]:
        """A new paragraph of the agent's message."""
        start = "\n\n" if self._has_spoken else ""
        self._has_spoken = True
        return [chunk("agent_message", start + markdown)]

    def tell(self, text: str) -> list[Update]:
        """Tether's own words. What follows their first line may be a command's output."""
        first, _, rest = text.strip().partition("\n")
        found = self.say(markup.prose(first)) if first else []
        return found + self.say(markup.fenced(rest.lstrip("\n"))) if rest else found

    def _tell_lines(self, lines: Iterable[describing.Line]) -> list[Update]:
        return [update for _, text in lines for update in self.tell(text)]

    def replayed(self, event: Event) -> list[Update]:
        if event["type"] in ("task", "steer") and "agent" not in event:
            self.begin_turn()
            return [*self.close("failed"), chunk("user_message", event["text"])]
        if event["type"] == "rewind":
            return self.tell(f"The conversation and its files went back before message {event['task']}.")
        return [] if event["type"] == "trust" else self.updates(event)

    def replay_end(self, standing: list[describing.Line]) -> list[Update]:
        """Close what a crash has left open, and say what the journal does not."""
        return self.close("failed") + self._tell_lines((style, text) for style, text in standing if style != "dim")

    def updates(self, event: Event) -> list[Update]:
        if event["type"] == "progress" and (event.get("total") or 0) >= LONG_PROMPT:
            return self._progress(f"{event['text']}: {event['done'] / event['total']:.0%}")
        reading, self._reading = self._reading, None
        return ([reading.closing("completed")] if reading else []) + self._translated(event)

    def _progress(self, title: str) -> list[Update]:
        if self._reading:
            return [self._reading.update(title=title)]
        self._reading = Call(self.root, title, "think")
        return [self._reading.opening("in_progress")]

    def _translated(self, event: Event) -> list[Update]:
        match event["type"]:
            case "note" if event["text"] == AUTO_MEMORY:
                self._is_remembering = True
            case "delta" | "action" if self._is_remembering and event.get("action") != "remember":
                return []  # the user has the answer already
            case "thinking":
                return [chunk("agent_thought", event["text"])]
            case "delta":
                return self._delta(event["text"])
            case "action":
                return self._action(event)
            case "notice" if not self.call and event["text"].startswith(checks.NOTICE):
                return self.begin_command(event["text"].removeprefix(checks.NOTICE))
            case "check" if self._is_users:
                return self.close("completed" if event["passed"] else "failed", event.get("output", ""))
            case "note" if self._is_users:  # tells the model the result of a `!command`
                result = event["text"].partition(" themselves.]")[2].strip()
                return self.close("completed" if "[Exit status 0]" in result.split("\n")[-1] else "failed", result)
            case "output" if self.call:
                return [self.call.add_output(event["text"])]
            case "diff" if self.call:
                self.call.add_change(event["text"], event["path"])
            case "observation":
                return self.close("completed" if event.get("status", "ok") == "ok" else "failed", event["text"])
            case "objection":
                return self.tell(f"Tether to the model: {event['text']}")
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
        return self._tell_lines(self._narrator.lines(event)) if event["type"] in NARRATED else []

    def _forget_reply(self) -> None:
        self._reply, self._streamed = "", {"thought": "", "message": ""}

    def _delta(self, text: str) -> list[Update]:
        self._reply += text
        final = FINAL.search(self._reply, 0, 4000)
        if not final:
            return self._grown("thought", markup.settled(growing_string(self._reply[:4000], "thought") or ""))
        thought = growing_string(self._reply[: final.start()], "thought") or ""
        message = markup.settled(growing_string(self._reply, "message") or "")
        return self._grown("thought", thought) + self._grown("message", message)

    def _grown(self, field: str, text: str) -> list[Update]:
        """Send what a field of the reply has gained."""
        text = markup.prose(text)
        sent, self._streamed[field] = self._streamed[field], text
        if not text.startswith(sent):
            sent = ""
        if text == sent:
            return []
        if field == "thought":
            return [chunk("agent_thought", text[len(sent) :])]
        return [chunk("agent_message", text[len(sent) :])] if sent else self.say(text)

    def _action(self, event: Event) -> list[Update]:
        found = self.close("failed")
        if not self._streamed["message"]:  # else a late thought would cut the answer in two
            found += self._grown("thought", event["thought"])
        name, arguments = event["action"], event["arguments"]
        if name == "final":
            self._answer = arguments["message"]
            found += self._grown("message", self._answer)
        self._forget_reply()
        if event["ends"]:
            return found
        more: dict[str, Any] = {"rawInput": arguments}
        if name in KINDS and isinstance(arguments.get("path"), str):
            more["locations"] = [{"path": str(self.root / arguments["path"])}]
        self.call = self._new_call(name, arguments, **more)
        self._has_acted |= self.call.kind in ("edit", "execute")
        return [*found, self.call.opening()]

    def _new_call(self, action: str, arguments: dict[str, Any], **more: Any) -> Call:
        kind = KINDS.get(action, "other")
        shown_as = TerminalCall if kind == "execute" and self.has_terminal else Call
        return shown_as(self.root, calls.title(action, arguments), kind, **more)

    def begin_command(self, command: str) -> list[Update]:
        """A command of the user's own."""
        self.call, self._is_users = self._new_call("shell", {"command": command}), True
        return [self.call.opening("in_progress")]

    def close(self, status: str, result: str = "") -> list[Update]:
        call, self.call, self._is_users = self.call, None, False
        return [call.closing(status, result)] if call else []

    def _end(self, event: Event) -> list[Update]:
        """An error becomes the prompt's answer, and the editor knows of a cancel."""
        found = self.close("failed")
        self._forget_reply()
        if event["status"] not in ("error", "cancelled"):
            unsaid = event["message"].removeprefix(self._answer).replace(f" The model says: {self._answer}", "")
            found += self.tell(unsaid)
        if event.get("files") or event.get("check") or self._has_acted:
            found += self._tell_lines(describing.facts(event))
        self._answer, self._has_acted, self._is_remembering = "", False, False
        return found

    def call_for(self, question: Question) -> Call:
        """The tool call that a question is about: the running one, or else one of its own."""
        first_line = question.preview.partition("\n")[0]
        return self.call or Call(self.root, markup.literal(one_line(first_line, 200) or question.action), "other")

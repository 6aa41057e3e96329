"""A conversation's state as a fold over its events: the same code builds it live and from a journal."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

from support.model.wire import Message

TOKENS = ("prompt_tokens", "completion_tokens", "cached_tokens")
COUNTS = (*TOKENS, "seconds")


@dataclass(frozen=True)
class Turn:
    kind: str  # instruction, note, summary, action or observation; or an example's cue or response
    text: str
    step: int
    action: str = ""
    topic: str = ""


def real(turns: list[Turn]) -> list[Turn]:
    """Without the examples that a small model was shown on the way."""
    return [turn for turn in turns if turn.kind not in ("cue", "response")]


@dataclass
class Conversation:
    turns: list[Turn] = field(default_factory=list)
    steps: int = 0
    notes: str | None = None  # what the project said about itself when the conversation began
    pending: str | None = None  # an action that was started and has no result
    unfinished: bool = False
    seen: dict[str, str] = field(default_factory=dict)  # each file's digest when the model last read or wrote it
    always: set[str] = field(default_factory=set)  # digests of the actions that the user answered with `a`
    fragments: dict[str, str] = field(default_factory=dict)  # the stub of each
    requirements: list[str] = field(default_factory=list)
    usage: dict[str, Counter[str]] = field(default_factory=dict)  # by job

    def apply(self, event: dict[str, Any]) -> None:
        match event["type"]:
            case "task":
                self.unfinished = True
            case "end":
                self.unfinished = event["status"] != "completed"
            case "notes":
                self.notes = event["text"]
            case "instruction" | "note":
                self.turns.append(Turn(event["type"], event["text"], self.steps + 1))
            case "action" | "bad_reply":
                self.steps += 1
                arguments = event.get("arguments", {})
                topic = next(
                    (str(arguments[key]) for key in ("path", "command", "pattern", "url") if key in arguments), ""
                )
                self.turns.append(Turn("action", event["text"], self.steps, event.get("action", ""), topic[:400]))
                self.pending = None if event.get("ends") else event.get("action")
            case "observation":
                self.turns.append(Turn("observation", event["text"], self.steps))
                self.pending = None
            case "examples":
                for cue, response in event["pairs"]:
                    self.turns += [Turn("cue", cue, self.steps), Turn("response", response, self.steps)]
            case "file":
                self.seen[event["path"]] = event["digest"]
            case "approval" if event["answer"] == "always":
                self.always.add(event["digest"])
            case "trust" if event["level"] == 0:  # planning only: earlier answers of `a` no longer hold
                self.always.clear()
            case "requirements":
                self.requirements = list(event["items"])
            case "usage":
                self.count(event)
            case "compaction":
                self._compact(event)

    def count(self, event: dict[str, Any]) -> None:
        self.usage.setdefault(event["job"], Counter()).update({name: event[name] for name in COUNTS}, requests=1)

    def spent(self) -> Counter[str]:
        """The counts of all jobs together."""
        return sum(self.usage.values(), Counter())

    def since_instruction(self) -> list[Turn]:
        """The turns after the user's last words."""
        return list(takewhile(lambda turn: turn.kind != "instruction", reversed(self.turns)))[::-1]

    def _compact(self, event: dict[str, Any]) -> None:
        self.fragments[event["id"]] = event["stub"]
        for index, text in event["shortened"]:
            self.turns[index] = replace(self.turns[index], text=text)
        if removed := set(event["removed"]):
            # The summary stands where the last removed turn did, so every instruction keeps its place before it.
            last = max(removed)
            self.turns[last] = Turn("summary", event["summary"], self.turns[last].step)
            self.turns = [turn for index, turn in enumerate(self.turns) if index == last or index not in removed]

    def messages(self, examples: bool = True) -> list[Message]:
        """Neighbouring turns of one role are joined, since many chat templates want roles to alternate."""
        messages: list[Message] = []
        for turn in self.turns if examples else real(self.turns):
            role = "assistant" if turn.kind in ("action", "response") else "user"
            if messages and messages[-1]["role"] == role:
                messages[-1]["content"] += "\n\n" + turn.text
            else:
                messages.append({"role": role, "content": turn.text})
        return messages

"""Every kind of event, with its fields. Listeners get each event as a JSON-ready dict.

The table in docs/formats.md is checked against this one, and so is every event that the source emits.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import UnionType
from typing import Any

Event = dict[str, Any]
Listener = Callable[[Event], None]
Emit = Callable[..., None]
Fields = dict[str, type | UnionType]
Number = int | float
TEXT: Fields = {"text": str}
TOKENS: Fields = {"prompt_tokens": int, "completion_tokens": int, "cached_tokens": int}


@dataclass(frozen=True)
class Kind:
    required: Fields
    optional: Fields = field(default_factory=dict)  # also those that a journal of an earlier release lacks
    stored: bool = True  # otherwise it is for the screen only


KINDS = {
    "task": Kind(TEXT),
    "model": Kind(TEXT | {"model": str, "window": int}),
    "notes": Kind(TEXT),
    "survey": Kind(TEXT),
    "intent": Kind({"wants": str}),
    "instruction": Kind(TEXT, {"images": list}),
    "steer": Kind(TEXT),
    "note": Kind(TEXT, {"source": str, "images": list}),
    "examples": Kind({"pairs": list}),
    "prompt": Kind({"messages": list}, stored=False),
    "progress": Kind(TEXT, {"done": Number, "total": Number | None}, stored=False),
    "thinking": Kind(TEXT, stored=False),
    "delta": Kind(TEXT, stored=False),
    "wait": Kind(TEXT | {"seconds": int}, stored=False),
    "usage": Kind({"job": str, "model": str, "seconds": Number, **TOKENS}, {"cost": Number | None}),
    "action": Kind({"action": str, "arguments": dict, "thought": str, "ends": bool} | TEXT),
    "bad_reply": Kind(TEXT),
    "question": Kind({"action": str, "level": int}),
    "approval": Kind({"action": str, "answer": str, "digest": str}, {"answered": bool, "reason": str}),
    "output": Kind(TEXT, stored=False),
    "recording": Kind({"undo": int}),
    "file": Kind({"path": str, "digest": str}, {"whole": bool}),
    "diff": Kind({"path": str, "shown": bool} | TEXT, {"by": str}),
    "observation": Kind(TEXT, {"status": str, "images": list}),
    "check": Kind({"command": str, "passed": bool, "edited": bool, "output": str}),
    "objection": Kind(TEXT),
    "withdrawn": Kind({}),
    "attempt": Kind({"number": int, "most": int}),
    "notice": Kind(TEXT),
    "trust": Kind({"level": int}),
    "plan": Kind({"on": bool}),
    "rewind": Kind({"task": int}),
    "compaction": Kind(
        {"id": str, "stub": str, "content": list, "shortened": list, "removed": list, "summary": str},
        {"reversible": bool},
    ),
    "requirements": Kind({"items": list}),
    "turn": Kind({"number": int, "most": int}),
    "verdict": Kind({"approved": bool, "outcome": str} | TEXT),
    "report": Kind({"status": str, "turns": list, "seconds": Number, "files": list, **TOKENS}),
    "studio": Kind({"id": str, "branch": str, "workdir": str}),
    "parts": Kind({"parts": list}),
    "proposal": Kind({"findings": str, "patch": str}),
    "listing": Kind(TEXT),
    "changes": Kind({"files": list}, {"undo": int | None}),
    "error": Kind(TEXT | {"traceback": str}),
    "end": Kind({"status": str, "message": str}, {"conversation": str | None, "files": list, "check": dict | None}),
}
FLEETING = {name for name, kind in KINDS.items() if not kind.stored}


def is_valid(event: Event) -> bool:
    """Whether an event has the fields of its kind. A kind that a program of the user's emits has no rules."""
    name = event.get("type")
    if not isinstance(name, str):
        return False
    kind = KINDS.get(name, Kind({}))
    present = {key: wanted for key, wanted in kind.optional.items() if key in event}
    return all(isinstance(event.get(key), wanted) for key, wanted in (kind.required | present).items())

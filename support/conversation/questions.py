"""What the gate asks the user, and what they can answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Question:
    action: str
    preview: str  # whole and raw: the front end makes its control characters visible
    level: int = 3  # the trust level from which it would not be asked
    command: str = ""
    paths: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()  # what the answer `rule` would save for this folder


@dataclass(frozen=True)
class Answer:
    kind: Literal["yes", "always", "rule", "no", "nobody"]
    reason: str = ""  # of a no, for the model

    @property
    def allows(self) -> bool:
        return self.kind in ("yes", "always", "rule")

    def recorded(self) -> dict[str, object]:
        """The fields of an `approval` event."""
        word = {"rule": "yes", "nobody": "no"}.get(self.kind, self.kind)
        return {"answer": word, "answered": self.kind != "nobody", "reason": self.reason}


Approver = Callable[[Question], Answer | str]  # a string is the line that the user typed


def understand(said: Answer | str, question: Question) -> Answer:
    """The meaning of a typed line. An empty string, with no line end, is the end of input: nobody is there."""
    if isinstance(said, Answer):
        return said
    if not said:
        return Answer("nobody")
    word = said.strip().lower()
    if word in ("y", "yes"):
        return Answer("yes")
    if word in ("a", "always"):
        return Answer("always")
    if word == "r" and question.rules:
        return Answer("rule")
    return Answer("no", "" if word in ("", "n", "no", "r") else said.strip())

"""Watch a reply as it streams, and stop one that would go on to the token limit, or past it."""

import re
import time
from collections.abc import Callable

from support.model.faults import BadGeneration, Passing

LONGEST_PHRASE = 400
PADDING = 400  # characters of white space between the tokens of a JSON reply
REPETITION = 2000
# The limit on a reply with its thinking, in characters. It is only reached if a server ignores the token limit.
SPARE_CHARACTERS = 2_000_000
CHARACTERS_PER_TOKEN = 20
# Closed strings and what lies between them, up to the opening quote of a string that the text ends in.
# It has no possessive quantifiers, which Debian's Python 3.11.2 matches wrongly.
UP_TO_OPEN_STRING = re.compile(r'[^"]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"]*)*', re.DOTALL)
SHORT_FIELD = re.compile(r'"(?:thought|path|action)"\s*:\s*\Z')


class TooLong(Exception):
    """The reply has passed its limit."""


def repeats(text: str, span: int) -> bool:
    """Whether the last `span` characters are one short phrase, over and over."""
    if len(text) < span:
        return False
    tail = text[-span:]
    period = tail.find(tail[:-LONGEST_PHRASE], 1)
    return 0 < period <= LONGEST_PHRASE and tail.startswith(tail[period:])


def fault_in(text: str) -> str | None:
    """What shows that a reply under a schema has run away. A file's text may repeat itself, so that does not count."""
    padded = len(text) >= PADDING and text[-PADDING:].isspace()
    if not padded and not repeats(text, REPETITION):
        return None
    closed = UP_TO_OPEN_STRING.match(text)
    end = closed.end() if closed else 0
    in_string = end < len(text)
    if padded and (not in_string or text[-REPETITION:].isspace()):
        return "is padded with white space"
    in_free_text = in_string and not SHORT_FIELD.search(text[max(0, end - 40) : end])
    if text.lstrip().startswith("{") and not in_free_text:
        return "repeats itself"
    return None


class Watch:
    """Hears each piece of one reply, and raises when it is time to stop listening."""

    def __init__(
        self,
        max_tokens: int = 1_000_000,
        patience: float = float("inf"),
        has_schema: bool = False,
        on_thinking: Callable[[str], None] | None = None,
    ) -> None:
        self.limit = SPARE_CHARACTERS + CHARACTERS_PER_TOKEN * max_tokens
        self.patience = patience  # seconds for which a stream may bring nothing but keep-alives
        self.has_schema, self.on_thinking = has_schema, on_thinking
        self.parts: list[str] = []
        self.length = 0  # of all pieces together
        self.thinking_length = 0
        self.next_look = PADDING
        self.last_piece = time.monotonic()

    def count(self, piece: str) -> None:
        if piece:
            self.length += len(piece)
            self.last_piece = time.monotonic()
        if self.length > self.limit:
            raise TooLong

    def text(self, piece: str) -> None:
        self.count(piece)
        self.parts.append(piece)
        if self.has_schema and self.length >= self.next_look:
            self.next_look = self.length + max(100, self.length // 50)
            fault = fault_in("".join(self.parts))
            if fault:
                raise BadGeneration(f"The reply {fault}.", schema_is_cause=True)

    def thinking(self, piece: str) -> None:
        self.count(piece)
        self.thinking_length += len(piece)
        if piece and self.on_thinking:
            self.on_thinking(piece)

    def event(self) -> None:
        """Call this after each event of the stream, whatever it held."""
        if time.monotonic() - self.last_piece > self.patience:
            raise Passing(
                f"The server has sent only keep-alives for {self.patience:.0f} seconds. "
                "If it is only slow, raise --stall-seconds."
            )

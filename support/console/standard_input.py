"""Standard input outside a line editor: a pipe's answers or context, and a terminal's plain lines."""

import io
import os
import select
import sys
import termios
import time
from codecs import BOM_UTF8
from contextlib import suppress
from typing import cast

from support.conversation.context.attachments import MOST_BYTES
from support.errors import UsageError

ANSWERS = ("y", "yes", "n", "no", "a", "")
PAUSE_SECONDS, WHOLE_SECONDS = 1.0, 5.0  # after either, the rest of a pipe that stays open is not waited for
LOOK_AHEAD = 100_000  # bytes of a pipe that begins with an empty line


def _is_answer(line: str) -> bool:
    return line.removeprefix("\ufeff").strip().lower() in ANSWERS


def _is_ready(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _buffer() -> io.BufferedReader:
    return cast(io.BufferedReader, sys.stdin.buffer)


def _read_on(most: int) -> tuple[bytes, bool]:
    """What a pipe holds until it ends, pauses or has given over `most` bytes, and whether it has ended."""
    deadline = time.monotonic() + WHOLE_SECONDS
    data = more = _buffer().read1(1 << 20)
    while more and len(data) <= most and time.monotonic() < deadline and _is_ready(PAUSE_SECONDS):
        more = _buffer().read1(1 << 20)
        data += more
    return data, not more


class StandardInput:
    def __init__(self) -> None:
        self.is_undecided = False  # a pipe beside a TASK, whose first line has yet to say what it carries
        self.is_context = False
        self.is_cut_short = False  # the producer had not finished when its text was taken
        self._may_be_log = False  # the pipe began with an empty line, and has held only answers so far
        self._ahead = b""  # what has been read from it, and not used yet
        self._has_ended = False

    def expect_context(self) -> None:
        is_real = isinstance(getattr(sys.stdin, "buffer", None), io.BufferedReader)  # a program may have replaced it
        self.is_undecided = is_real and not sys.stdin.isatty()

    def _decide(self, seconds: float) -> None:
        if self.is_undecided and _is_ready(seconds):
            try:
                first_line = _buffer().peek().partition(b"\n")[0]
            except OSError:  # nohup leaves standard input open for writing only
                sys.stdin, self.is_undecided = io.StringIO(), False
                return
            self.is_context = not _is_answer(first_line.decode(errors="replace"))
            self.is_undecided = False
            self._may_be_log = first_line.removeprefix(BOM_UTF8).strip() == b""
            if self._may_be_log:
                self._look_ahead()
        elif self._can_look_further() and _is_ready(seconds):
            self._look_ahead()

    def _can_look_further(self) -> bool:
        return self._may_be_log and not self._has_ended and len(self._ahead) <= LOOK_AHEAD

    def _look_ahead(self) -> None:
        """An empty line is an answer, but many a log begins with one. Any line that is no answer gives a log away."""
        more, self._has_ended = _read_on(LOOK_AHEAD)
        self._ahead += more
        lines = self._ahead.decode(errors="replace").split("\n")
        if len(self._ahead) > LOOK_AHEAD and len(lines) > 1:
            lines.pop()  # it may be the first half of a `yes`
        if not all(map(_is_answer, set(lines))):
            self.is_context, self._may_be_log = True, False

    def has_unread_context(self) -> bool:
        self._decide(0)
        return self.is_context

    def context(self, seconds: float) -> bytes:
        """A pipe's text, if it begins within `seconds` and is not answers. It is given once."""
        self._decide(seconds)
        if not self.is_context:
            return b""
        data = self._ahead
        if not data or _is_ready(PAUSE_SECONDS):
            more, self._has_ended = _read_on(MOST_BYTES)
            data += more
        self.is_cut_short = not self._has_ended
        self._turn_to_the_terminal()
        return self._within_limit(data)

    def whole(self) -> bytes:
        """All of standard input, however long it takes."""
        data = self._within_limit(_buffer().read(MOST_BYTES + 1)) if sys.stdin else b""
        self._turn_to_the_terminal()
        return data

    def _within_limit(self, data: bytes) -> bytes:
        if len(data) > MOST_BYTES:
            raise UsageError(
                f"Standard input is over the limit of {MOST_BYTES:,} bytes. Pipe less of it, say through `tail`."
            )
        return data

    def _turn_to_the_terminal(self) -> None:
        """Let go of the pipe, so that no line of it can answer. A person who is watching answers on their keyboard."""
        self.is_undecided = self.is_context = False
        try:
            descriptor = os.open("/dev/tty" if sys.stderr.isatty() else os.devnull, os.O_RDONLY)
        except OSError:
            descriptor = os.open(os.devnull, os.O_RDONLY)
        os.dup2(descriptor, 0)
        sys.stdin = open(descriptor, errors="replace")  # noqa: SIM115

    def forget_typed(self) -> None:
        """Drop what has been typed ahead, before a question appears."""
        if sys.stdin and sys.stdin.isatty():
            with suppress(termios.error):
                termios.tcflush(sys.stdin, termios.TCIFLUSH)

    def answer(self) -> str:
        """The next line, or an empty string if there is nobody to answer."""
        self._decide(0)
        while self.is_undecided or (self._can_look_further() and b"\n" not in self._ahead):
            self._decide(60)
        if self.is_context or not sys.stdin:
            return ""
        if self._may_be_log:
            line, end, self._ahead = self._ahead.partition(b"\n")
            return (line + end).decode("utf-8-sig")
        return sys.stdin.readline(MOST_BYTES).removeprefix("\ufeff")

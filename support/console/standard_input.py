"""Standard input outside a line editor: a pipe's answers or context, and a terminal's plain lines."""

import io
import os
import select
import sys
import termios
import time
from contextlib import suppress
from typing import cast

from support.conversation.context.attachments import MOST_BYTES
from support.errors import UsageError

ANSWERS = ("y", "yes", "n", "no", "a", "")
PAUSE_SECONDS, WHOLE_SECONDS = 1.0, 5.0  # after either, the rest of a pipe that stays open is not waited for


def _is_answer(line: str) -> bool:
    return line.removeprefix("\ufeff").strip().lower() in ANSWERS


def _is_ready(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def _buffer() -> io.BufferedReader:
    return cast(io.BufferedReader, sys.stdin.buffer)


class StandardInput:
    def __init__(self) -> None:
        self.is_undecided = False  # a pipe beside a TASK, whose first line has yet to say what it carries
        self.is_context = False
        self.is_cut_short = False  # the producer had not finished when its text was taken

    def expect_context(self) -> None:
        is_real = isinstance(getattr(sys.stdin, "buffer", None), io.BufferedReader)  # a program may have replaced it
        self.is_undecided = is_real and not sys.stdin.isatty()

    def _decide(self, seconds: float) -> None:
        if self.is_undecided and _is_ready(seconds):
            try:
                first_line = _buffer().peek().partition(b"\n")[0]
            except OSError:  # nohup leaves standard input open for writing only
                sys.stdin, first_line = io.StringIO(), b""
            self.is_context = not _is_answer(first_line.decode(errors="replace"))
            self.is_undecided = False

    def has_unread_context(self) -> bool:
        self._decide(0)
        return self.is_context

    def context(self, seconds: float) -> bytes:
        """A pipe's text, if it begins within `seconds` and is not answers. It is given once."""
        self._decide(seconds)
        if not self.is_context:
            return b""
        deadline = time.monotonic() + WHOLE_SECONDS
        data = more = _buffer().read1(1 << 20)
        while more and len(data) <= MOST_BYTES and time.monotonic() < deadline and _is_ready(PAUSE_SECONDS):
            more = _buffer().read1(1 << 20)
            data += more
        self.is_cut_short = bool(more)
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
        while self.is_undecided:
            self._decide(60)
        if self.is_context or not sys.stdin:
            return ""
        return sys.stdin.readline(MOST_BYTES).removeprefix("\ufeff")

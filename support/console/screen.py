"""Standard error as a screen: lines that scroll away, and below them a footer that is redrawn in place."""

import os
import shutil
import sys
import threading
from contextlib import suppress
from typing import TextIO
from unicodedata import combining, east_asian_width

from support.text import visible

CODES = {"dim": "2", "bold": "1", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
WRAP_OFF, WRAP_ON = "\x1b[?7l", "\x1b[?7h"  # without wrapping, the footer's height is its number of lines


def write(stream: TextIO, text: str) -> OSError | None:
    """Returns the fault, since output that cannot be written must not stop the work half done."""
    try:
        stream.write(text)
        stream.flush()
    except BlockingIOError as error:
        return error
    except OSError as error:
        with suppress(OSError), open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())  # or the flush at exit would fail too
        return error
    return None


def open_closed_streams() -> None:
    """After `>&-`, say, the next file to be opened would get the stream's descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


def cells(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text if not combining(character))


def tail(text: str, width: int) -> str:
    """The end of a text that is being typed, on one line of `width` columns."""
    line = _flat(text[-width - 1 :])
    if cells(line) <= width:
        return line
    while line and cells(line) >= width:
        line = line[1:]
    return f"…{line}"


def with_cursor(text: str, cursor: int, width: int) -> str:
    """As much of a text as fits around its cursor, and the sequence that moves the terminal's cursor there."""
    before, after = text[:cursor], _flat(text[cursor : cursor + width + 1])
    room = width - min(cells(_flat(before[-width:])), width // 2)
    if cells(after) > room:
        while after and cells(after) >= room:
            after = after[:-1]
        after += "…"
    back = cells(after)
    return tail(before, width - back) + after + (f"\x1b[{back}D" if back else "")


def _flat(text: str) -> str:
    return visible(text).replace("\n", "↵").replace("\t", " ")


class Screen:
    def __init__(self) -> None:
        self.live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.colour = self.live and not os.environ.get("NO_COLOR")
        self.lock = threading.RLock()
        self.last_line = ""
        self._footer: list[str] = []
        self._is_line_open = False

    @property
    def size(self) -> os.terminal_size:
        with suppress(OSError, ValueError):
            found = os.get_terminal_size(sys.stderr.fileno())
            if found.columns and found.lines:
                return found
        return shutil.get_terminal_size()

    def styled(self, text: str, style: str) -> str:
        return f"\x1b[{CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def write(self, text: str) -> None:
        """Text that is already safe, or Tether's own control sequences."""
        write(sys.stderr, text)

    def say(self, text: str, style: str = "", end: str = "\n") -> None:
        self.say_all([(style, text)], end)

    def say_all(self, lines: list[tuple[str, str]], end: str = "\n") -> None:
        """One or more lines, each a style and a text, in one write."""
        with self.lock:
            self.footer([])
            start = "\n" if self._is_line_open and end else ""
            self.write(start + "\n".join(self.styled(visible(text), style) for style, text in lines) + end)
            self.last_line = lines[-1][1]
            self._is_line_open = not (self.last_line + end).endswith("\n")

    def footer(self, lines: list[str]) -> None:
        """Show these lines in place of the last ones, with the cursor at their end."""
        with self.lock:
            if not self.live:
                return
            lines = lines[-max(1, self.size.lines - 1) :]
            if lines == self._footer:
                return
            start = "\r"
            if len(self._footer) > 1:
                start += f"\x1b[{len(self._footer) - 1}A"
            elif self._is_line_open:
                start, self._is_line_open = "\n", False
            self._footer = lines
            self.write(f"{start}\x1b[J{WRAP_OFF}" + "\n".join(lines) + WRAP_ON)

    def answer_so_far(self, prompt: str, text: str = "", cursor: int = 0) -> None:
        """Redraw what stands after the prompt on the cursor's line."""
        column = cells(prompt) % self.size.columns
        move = f"\r\x1b[{column}C" if column else "\r"
        self.write(f"{move}\x1b[K{with_cursor(text, cursor, max(2, self.size.columns - column - 1))}")

    def ring(self) -> None:
        if self.live:
            self.write("\a")

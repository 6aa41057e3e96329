"""Read a terminal's keys while the agent works, and edit them into lines."""

import codecs
import os
import re
import select
import termios
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

PASTE_ON, PASTE_OFF = "\x1b[?2004h", "\x1b[?2004l"  # the terminal then marks where a paste begins and ends
BURST_SECONDS = 0.02  # keys that follow each other this closely were not typed one by one
LOCAL_MODES, CONTROL_CHARACTERS = 3, 6  # places in the list of termios attributes
NAMES = {
    **{"c-m": "enter", "c-j": "enter", "c-d": "end", "escape": "escape"},
    **{"c-h": "backspace", "delete": "delete", "c-u": "clear", "c-k": "clear-rest", "c-w": "delete-word"},
    **{"left": "left", "c-b": "left", "right": "right", "c-f": "right"},
    **{"c-left": "word-left", "c-right": "word-right"},
    **{"home": "line-start", "c-a": "line-start", "end": "line-end", "c-e": "line-end"},
}
WITH_ALT = {"b": "word-left", "left": "word-left", "f": "word-right", "right": "word-right", "c-h": "delete-word"}


@dataclass(frozen=True)
class Key:
    name: str  # `text`, or a value of NAMES
    text: str = ""


class Keyboard:
    """Standard input, without echo or line buffering. Ctrl-C and Ctrl-Z still send their signals."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self.write = write
        self.is_terminal = os.isatty(0)
        self.last_key = 0.0
        self.is_gone = False  # the terminal has been closed
        self._saved: list[Any] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._parser: Any = None
        self._presses: list[Any] = []

    def claim(self) -> bool:
        """Set the terminal's mode, as is needed again after Ctrl-Z. A background job leaves the terminal alone."""
        if not in_foreground():
            self.is_gone = self.is_terminal and not os.isatty(0)
            return False
        mode = termios.tcgetattr(0)
        if self._saved is None or mode[LOCAL_MODES] & termios.ICANON:
            self._saved = self._saved or termios.tcgetattr(0)
            mode[LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
            mode[CONTROL_CHARACTERS][termios.VMIN], mode[CONTROL_CHARACTERS][termios.VTIME] = 1, 0
            termios.tcsetattr(0, termios.TCSANOW, mode)
            self.write(PASTE_ON)
        return True

    def release(self) -> None:
        if self._saved and in_foreground():
            self.write(PASTE_OFF)
            with suppress(termios.error):
                termios.tcsetattr(0, termios.TCSANOW, self._saved)

    def read(self) -> list[Key]:
        """The keys that have arrived. It does not wait for any."""
        data, patience = b"", 0.0
        while not self.is_gone and select.select([0], [], [], patience)[0]:
            try:
                more = os.read(0, 1 << 16)
            except OSError:
                more = b""
            self.is_gone = not more
            data, patience = data + more, BURST_SECONDS
        if not data:
            return []
        self.last_key = time.monotonic()
        return self._keys_in(self._decoder.decode(data))

    def _keys_in(self, text: str) -> list[Key]:
        from prompt_toolkit.input.vt100_parser import Vt100Parser

        self._parser = self._parser or Vt100Parser(self._presses.append)
        self._parser.feed_and_flush(text)
        presses = [(getattr(press.key, "value", "text"), press.data) for press in self._presses]
        presses = [(name, data) for name, data in presses if name != "<cursor-position-response>"]
        self._presses.clear()
        keys = []
        is_alt = False
        for number, (name, data) in enumerate(presses, 1):
            is_last = number == len(presses)
            if NAMES.get(name) == "enter" and (is_alt or not is_last):  # the latter is a paste that is not marked
                keys.append(Key("text", "\n"))
            elif is_alt and (meaning := WITH_ALT.get(data if name == "text" else name)):
                keys.append(Key(meaning))
            elif name in ("text", "c-i", "<bracketed-paste>") and not is_alt:
                keys.append(Key("text", re.sub("\r\n?", "\n", data)))
            elif name in NAMES and (is_last or name != "escape"):
                keys.append(Key(NAMES[name]))
            is_alt = name == "escape" and data == "\x1b"
        return keys


class Draft:
    """A line that is being typed."""

    def __init__(self) -> None:
        self.text = ""
        self.cursor = 0

    def press(self, key: Key) -> str | None:
        """Apply a key. Enter returns the line, unless a backslash continues it."""
        before, after = self.text[: self.cursor], self.text[self.cursor :]
        word_start = len(before.rstrip()) - len("".join(before.rsplit(maxsplit=1)[-1:]))
        word_end = len(self.text) - len(after.lstrip()) + len("".join(after.split(maxsplit=1)[:1]))
        match key.name:
            case "text":
                self._set(before + key.text, after)
            case "backspace":
                self._set(before[:-1], after)
            case "delete" | "end":
                self._set(before, after[1:])
            case "delete-word":
                self._set(before[:word_start], after)
            case "clear":
                self._set("", after)
            case "clear-rest":
                self._set(before, "")
            case "left":
                self.cursor -= bool(before)
            case "right":
                self.cursor += bool(after)
            case "word-left":
                self.cursor = word_start
            case "word-right":
                self.cursor = word_end
            case "line-start":
                self.cursor = 0
            case "line-end":
                self.cursor = len(self.text)
            case "enter" if before.endswith("\\") and not after:
                self._set(before[:-1] + "\n", "")
            case "enter":
                self._set("", "")
                return before + after
        return None

    def _set(self, before: str, after: str) -> None:
        self.text, self.cursor = before + after, len(before)


def in_foreground() -> bool:
    """Whether standard input is a terminal that this program may read now."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # no terminal, or one without job control
        return os.isatty(0)

"""Show events on a plain terminal or as JSON lines, and ask on standard input."""

import io
import json
import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

from support.console import describing
from support.conversation.journal import Event
from support.text import one_line, visible

CODES = {"dim": "2", "bold": "1", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
STATUSES = {0: "completed", 3: "limit", 130: "cancelled"}


class Terminal:
    """Standard output gets the answer alone, or the JSON events. All else goes to standard error."""

    def __init__(self, as_json: bool = False, show_code: bool = False) -> None:
        self.as_json = as_json
        self.live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self.colour = self.live and not os.environ.get("NO_COLOR")
        self.narrator = describing.Narrator(whole=show_code)
        self._lock = threading.RLock()
        self._reply = ""
        self._status = self._open_line = self._ended = False

    def take_over(self) -> None:
        """Let no character crash the output or the input, and let `kill` end a task as Ctrl-C does."""
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                with suppress(io.UnsupportedOperation):
                    stream.reconfigure(errors="replace")
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    def __call__(self, event: Event) -> None:
        with self._lock:
            kind = event["type"]
            if self.as_json:
                self._json(event)
            self._reply = self._reply + event["text"] if kind == "delta" else ""
            if kind == "delta":
                self.status(describing.progress(self._reply) if self.live else "")
            elif kind == "wait" and self.live:
                self.status(f"Trying again in {event['seconds']} s. {event['text']}")
            elif kind == "output":
                self.say(event["text"].replace("\r\n", "\n").replace("\r", "\n"), "dim", end="")
            for style, text in self.narrator.lines(event):
                self.say(text, style)
            if kind == "end" and event["status"] == "completed" and not self.as_json and "agent" not in event:
                self.answer(event["message"])

    def _json(self, event: Event) -> None:
        self._ended = event["type"] == "end"
        self._write(sys.stdout, json.dumps(event) + "\n")

    def _write(self, stream: TextIO, text: str) -> None:
        with suppress(OSError):  # a reader that went away must not stop the work half done
            stream.write(text)
            stream.flush()

    def status(self, text: str) -> None:
        """One line that the next output replaces."""
        if self.live and (text or self._status):
            line = one_line(text, max(20, shutil.get_terminal_size().columns - 2)) if text else ""
            self._write(sys.stderr, "\r\x1b[K" + self._styled(line, "dim"))
            self._status = bool(text)

    def _styled(self, text: str, style: str) -> str:
        return f"\x1b[{CODES[style]}m{text}\x1b[0m" if self.colour and style and text else text

    def say(self, text: str, style: str = "", end: str = "\n") -> None:
        """Progress, on standard error."""
        with self._lock:
            self.status("")
            start = "\n" * bool(self._open_line and end)
            self._write(sys.stderr, start + self._styled(visible(text), style) + end)
            self._open_line = not (text + end).endswith("\n")

    def answer(self, text: str) -> None:
        """An answer, or a listing that was asked for, on standard output."""
        with self._lock:
            self.status("")
            if self.as_json:
                self._json({"type": "listing", "text": text})
            elif text:
                self._write(sys.stdout, visible(text.replace("\r\n", "\n")) + "\n")

    def approve(self, question: Any) -> str:
        """Show what would happen, whole, and return the line that the user answers."""
        with self._lock:
            for style, text in describing.coloured(question.preview.rstrip("\n")):
                self.say(text, style)
            self._write(sys.stderr, self._styled(f"Perform {question.action}? [y/N] ", "bold"))
            answer = sys.stdin.readline() if sys.stdin else ""
            if not (answer.endswith("\n") and sys.stdin.isatty()):
                self._write(sys.stderr, f"{one_line(answer, 20)}\n")
            return answer

    def finish(self, exit_status: int, message: str = "") -> int:
        """Close the output: in JSON, the last event is always `end`."""
        if message:
            self.say(message, "red")
        if self.as_json and (message or not self._ended):
            self._json({"type": "end", "status": STATUSES.get(exit_status, "error"), "message": message})
        return exit_status

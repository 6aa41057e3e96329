"""Show events on a plain terminal or as JSON lines, and ask on standard input."""

import io
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from support.console import describing, screen
from support.console.standard_input import StandardInput
from support.console.status import LONG_WAIT, Activity, Supervised
from support.console.supervisor import Supervisor
from support.conversation.events import Event
from support.conversation.questions import Question
from support.text import one_line, visible

STATUSES = {0: "completed", 3: "limit", 130: "cancelled"}
ARRIVING = ("delta", "thinking", "progress", "wait")


class Terminal:
    """Standard output gets the answer alone, or the JSON events. All else goes to standard error."""

    def __init__(self, as_json: bool = False, show_code: bool = False) -> None:
        self.as_json = as_json
        screen.open_closed_streams()
        self.screen = screen.Screen()
        self.live, self.colour = self.screen.live, self.screen.colour
        self.input = StandardInput()
        self.narrator = describing.Narrator(whole=show_code)
        self.markdown = False  # chat turns it on: answers are laid out, also while they arrive
        self._output = describing.OutputLines()
        self._activity = Activity()
        self._supervisor: Supervisor | None = None
        self._attended = time.monotonic()  # when the user was last known to be there
        self._laid_out: tuple[str, list[str]] = ("", [])
        self._is_asking = self._has_ended = False
        self._lost_output: OSError | None = None

    def take_over(self) -> None:
        """Let no character crash the output or the input, and let `kill` end a task as Ctrl-C does."""
        for stream in (sys.stdin, sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                with suppress(io.UnsupportedOperation):
                    stream.reconfigure(errors="replace")
        with suppress(OSError):  # a caller may hand over a pipe that drops what its reader is not ready for
            if not sys.stdout.isatty():
                os.set_blocking(sys.stdout.fileno(), True)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, signal.default_int_handler)

    def stop_on_hangup(self) -> None:
        """Let a closed terminal end a task as Ctrl-C does, unless `nohup` says otherwise."""

        def stop(*_: object) -> None:
            signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the shell sends another
            raise KeyboardInterrupt

        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
            signal.signal(signal.SIGHUP, stop)

    @contextmanager
    def supervising(self, agent: Supervised) -> Iterator[Supervisor]:
        """Keep a status line up while the agent works, and let the user steer and stop it."""
        self._attended = time.monotonic()
        supervisor = Supervisor(agent, self.screen, self._redraw)
        self._supervisor = supervisor if self.live else None
        try:
            with supervisor:
                yield supervisor
        finally:
            self._ring_after_a_long_wait()
            self._supervisor = None

    def __call__(self, event: Event) -> None:
        with self.screen.lock:
            kind = event["type"]
            if self.as_json:
                self._json(event)
            if self._supervisor:
                broken_off = describing.answer_so_far(self._supervisor.status.reply) if kind == "changes" else ""
                self._supervisor.status(event)
                if broken_off and self.markdown:  # the user may have stopped it in order to read
                    self._final(broken_off)
            elif self.live:
                self._activity(event)
                self.status(f"{self._activity.doing()} {self._activity.detail}" if kind in ARRIVING else "")
            if kind == "end" and event["status"] == "completed" and not self.as_json and "agent" not in event:
                self._final(event["message"])
            lines = self._output_lines(event) + self.narrator.lines(event)
            if lines:
                self.screen.say_all(lines)

    def _output_lines(self, event: Event) -> list[describing.Line]:
        """A screen gets whole lines, and shows the unfinished one in its footer. A log gets output as it comes."""
        if self._supervisor:
            return self._output.lines(event)
        if event["type"] == "output":
            self.say(event["text"].replace("\r\n", "\n").replace("\r", "\n"), "dim", end="")
        return []

    def _redraw(self) -> None:
        if not self._supervisor or self._is_asking:
            return
        lines = self._answer_so_far(self._supervisor.status.reply) if self.markdown else []
        if self._output.partial:
            lines = [self.screen.styled(f"  {screen.tail(self._output.partial, self.screen.size.columns - 3)}", "dim")]
        self.screen.footer([*lines, *self._supervisor.footer()])

    def _answer_so_far(self, reply: str) -> list[str]:
        text = describing.answer_so_far(reply)
        if text != self._laid_out[0]:
            self._laid_out = text, self._lay_out(text)
        return self._laid_out[1]

    def _lay_out(self, text: str) -> list[str]:
        from support.console import markdown

        return markdown.render(text, self.screen.size.columns - 1, self.colour) if text else []

    def without_markup(self, text: str) -> str:
        """An earlier answer's Markdown, laid out as plain lines if a person is watching."""
        if not self.live:
            return text
        from support.console import markdown

        return "\n".join(line.rstrip() for line in markdown.render(text, self.screen.size.columns - 1, colour=False))

    def _final(self, message: str) -> None:
        if self.markdown:
            self.status("")
            self._print("".join(f"{line}\n" for line in self._lay_out(message)))
        else:
            self.answer(message)

    def _print(self, text: str) -> None:
        fault = screen.write(sys.stdout, text)
        if not isinstance(fault, BrokenPipeError):  # a reader such as `head` has all that it wants
            self._lost_output = self._lost_output or fault

    def _json(self, event: Event) -> None:
        self._has_ended = event["type"] == "end"
        self.status("")
        self._print(json.dumps(event) + "\n")

    def status(self, text: str) -> None:
        """One line that the next output replaces."""
        line = self.screen.styled(one_line(text, max(20, self.screen.size.columns - 2)), "dim") if text else ""
        self.screen.footer([line] if line else [])

    def say(self, text: str, style: str = "", end: str = "\n") -> None:
        """Progress, on standard error."""
        self.screen.say(text, style, end)

    def warn(self, text: str) -> None:
        self.say(text, "yellow")

    def answer(self, text: str) -> None:
        """An answer, or a listing that was asked for, on standard output."""
        with self.screen.lock:
            self.status("")
            if self.as_json:
                self._json({"type": "listing", "text": text})
            elif text:
                lines = describing.coloured(visible(text.replace("\r\n", "\n")))
                shown = (self.screen.styled(line, style if self.markdown else "") for style, line in lines)
                self._print("\n".join(shown) + "\n")

    def approve(self, question: Question) -> str:
        """Show what would happen, whole, and return the line that the user answers."""
        self._ring_after_a_long_wait()
        try:
            if self._supervisor and self._supervisor.has_keys:
                return self._supervisor.ask(lambda: self._show(question))
            self.input.forget_typed()
            self._show(question)
            answer = self.input.answer()
            if not (answer.endswith("\n") and sys.stdin.isatty()):
                self.screen.write(f"{one_line(answer, 20)}\n")
            return answer
        finally:
            self._is_asking, self._attended = False, time.monotonic()

    def _show(self, question: Question) -> str:
        """Print a question, and return its last line."""
        with self.screen.lock:
            self._is_asking = True
            preview = question.preview.rstrip("\n")
            if question.command and self.screen.last_line == f"> {question.action} {question.command}":
                preview = question.preview.removeprefix(f"$ {question.command}").strip("\n")
            for style, text in describing.coloured(preview) if preview else ():
                self.say(text, style)
            if sys.stdin and sys.stdin.isatty():
                self.say(describing.keys(question), "dim")
            self.status("")
            prompt = visible(f"Perform {question.action}? [y/N] ")
            self.screen.write(self.screen.styled(prompt, "bold"))
            return prompt

    def _ring_after_a_long_wait(self) -> None:
        last_key = self._supervisor.keyboard.last_key if self._supervisor else 0
        if time.monotonic() - max(self._attended, last_key) >= LONG_WAIT:
            self.screen.ring()

    def finish(self, exit_status: int, message: str = "") -> int:
        """Close the output: in JSON, the last event is always `end`."""
        if message:
            self.say(message, "red")
        if self.as_json and (message or not self._has_ended):
            self._json({"type": "end", "status": STATUSES.get(exit_status, "error"), "message": message})
        if self._lost_output:
            self.say(f"Standard output could not be written: {self._lost_output.strerror}.", "red")
            return exit_status or 1
        return exit_status

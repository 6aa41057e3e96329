"""A person's hold on running work: the status line, steering, Esc, and the answer to a question."""

import queue
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from support.console import slash
from support.console.keyboard import Draft, Key, Keyboard, in_foreground
from support.console.screen import Screen, with_cursor
from support.console.status import Status, Supervised
from support.text import one_line

TICK_SECONDS = 0.1
TYPING_SECONDS = 1.0  # a question waits for a pause this long, so that the rest of a sentence cannot answer it
MOST_WAITING = 3  # lines
ANSWER_FIRST = "A command cannot run while a question is open. Answer it, or press Esc to stop the task."


class Supervisor:
    """While it is open, a thread reads the keys and redraws the footer. All that it does holds the screen's lock."""

    def __init__(self, agent: Supervised, screen: Screen, redraw: Callable[[], None]) -> None:
        self.agent, self.screen, self.redraw = agent, screen, redraw
        self.status = Status(agent)
        self.keyboard = Keyboard(screen.write)
        self.draft = Draft()
        self.held: list[str] = []  # lines that wait for the end of the work
        self.has_keys = False
        self._answer: Draft | None = None  # set while a question is on the screen
        self._prompt = ""
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        if self.screen.live:
            self.has_keys = self.keyboard.claim()
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with self.screen.lock:
                self._closed.set()
                self.screen.footer([])
        finally:
            self.keyboard.release()

    def unsent(self) -> list[str]:
        """Take back the lines that the work ended before: those that were to steer it first."""
        lines = [*self.agent.steering, *self.held]
        self.agent.steering.clear()
        self.held.clear()
        return lines

    def footer(self) -> list[str]:
        width = self.screen.size.columns - 1
        waiting = [f"Waiting to be sent: {line}" for line in self.agent.steering.copy()]
        waiting += [f"After this task: {line}" for line in self.held]
        lines = [self.screen.styled(one_line(line, width), "cyan") for line in waiting[-MOST_WAITING:]]
        lines.append(self.screen.styled(one_line(self.status.line(), width), "dim"))
        if self.has_keys and self.draft.text:
            lines.append(f"» {with_cursor(self.draft.text, self.draft.cursor, width - 2)}")
        elif self.has_keys:
            lines.append(self.screen.styled("Type to steer; Esc stops » ", "dim"))
        return lines

    def _watch(self) -> None:
        while True:
            if self.has_keys:
                select.select([0], [], [], TICK_SECONDS)
            else:
                time.sleep(TICK_SECONDS)
            with self.screen.lock:
                if self._closed.is_set():
                    return
                self._take_keys()
                if self._answer is None and (self.has_keys or not self.is_in_background):
                    self.redraw()

    @property
    def is_in_background(self) -> bool:
        return self.keyboard.is_terminal and not in_foreground()

    def _take_keys(self) -> None:
        self.has_keys = not self.keyboard.is_gone and self.keyboard.claim()
        for key in self.keyboard.read() if self.has_keys else []:
            if key.name == "escape":
                self.agent.cancel.set()
            elif self._answer is None:
                self._steer(key)
            else:
                self._add_to_answer(self._answer, key)
        if self._answer and self.has_keys and time.monotonic() - self.keyboard.last_key < 1:
            self.screen.answer_so_far(self._prompt, self._answer.text, self._answer.cursor)

    def _steer(self, key: Key) -> None:
        line = self.draft.press(key)
        if line and slash.must_wait(line, self.held):
            self.held.append(line)
        elif line and line.strip():
            self.agent.steering.append(line)

    def _add_to_answer(self, answer: Draft, key: Key) -> None:
        was_empty, line = not answer.text, answer.press(key)
        if line is not None and slash.is_no_answer(line):
            self.screen.answer_so_far(self._prompt)
            self.screen.write(f"{one_line(line, 2000)}\n{ANSWER_FIRST}\n{self._prompt}")
        elif line is not None:
            self._close_question(f"{line}\n")
        elif key.name == "end" and was_empty:
            self._close_question("")

    def _close_question(self, line: str) -> None:
        self._answer = None
        self.screen.answer_so_far(self._prompt)
        self.screen.write(f"{one_line(line, 2000)}\n")
        self._answers.put(line)

    def ask(self, show: Callable[[], str]) -> str:
        """Have `show` print a question and return its prompt. Only keys that arrive after that can answer it.

        A line that the user had begun is set aside, and comes back afterwards.
        """
        self._answers = queue.SimpleQueue()
        while not self._open_question(show):
            if self.agent.cancel.wait(TICK_SECONDS):
                return ""
        try:
            while not self.agent.cancel.is_set() and not self.keyboard.is_gone:
                with suppress(queue.Empty):
                    return self._answers.get(timeout=TICK_SECONDS)
            return ""
        finally:
            with self.screen.lock:
                if self._answer is not None:
                    self._close_question("")

    def _open_question(self, show: Callable[[], str]) -> bool:
        with self.screen.lock:
            self._take_keys()
            if self.draft.text and time.monotonic() - self.keyboard.last_key < TYPING_SECONDS:
                return False
            self._prompt, self._answer = show(), Draft()
            return True

"""The flock's status table: redrawn in place on a terminal, a line for each change of state elsewhere."""

import shutil
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from support.console import describing
from support.console.terminal import Terminal
from support.conversation.journal import Event
from support.text import one_line

REDRAW_SECONDS = 0.1


@dataclass
class Row:
    task: str
    state: str = "waiting"
    turn: int = 0
    steps: int = 0
    doing: str = ""


class Table:
    def __init__(self, terminal: Terminal, tasks: list[str]) -> None:
        self.terminal = terminal
        self.rows = {number: Row(task) for number, task in enumerate(tasks, 1)}
        self.live = terminal.live and not terminal.as_json
        self._height = 0
        self._drawn = 0.0

    def follow(self, number: int, event: Event) -> None:
        row = self.rows[number]
        match event["type"]:
            case "turn":
                row.turn = event["number"]
                self.set(number, "working")
            case "instruction" if "agent" in event:
                self.set(number, "in review")
            case "action":
                row.steps += 1
                row.doing = "" if event["ends"] else describing.headline(event["action"], event["arguments"])
            case "wait" | "verdict":
                row.doing = event["text"]
            case "notice" if not self.terminal.as_json:
                self.clear()
                self.terminal.say(f"[part {number}] {event['text']}", "yellow")

    def set(self, number: int, state: str) -> None:
        row = self.rows[number]
        if row.state != state and not self.live:
            self.terminal.say(f"[part {number}] {state}", "dim")
        row.state, row.doing = state, ""

    def lines(self) -> list[str]:
        lines = [f"Part  {'State':<12}  Turn  Steps  Task"]
        for number, row in self.rows.items():
            cells = f"{number:>4}  {row.state:<12}  {row.turn:>4}  {row.steps:>5}  {one_line(row.task, 32):<32}"
            lines.append(f"{cells}  {one_line(row.doing, 80)}".rstrip())
        return lines

    def draw(self) -> None:
        if not self.live or (self._height and time.monotonic() - self._drawn < REDRAW_SECONDS):
            return
        lines, screen = self.lines(), shutil.get_terminal_size()
        if len(lines) >= screen.lines:  # what has scrolled away cannot be redrawn
            counts = Counter(row.state for row in self.rows.values())
            lines = [*lines[: max(0, screen.lines - 2)], ", ".join(f"{n} {state}" for state, n in counts.items())]
        body = "".join(line[: screen.columns - 1] + "\n" for line in lines)
        self._replace(f"\x1b[?7l{body}\x1b[?7h")  # with wrapping off, wide characters cannot add a line
        self._height, self._drawn = len(lines), time.monotonic()

    def clear(self) -> None:
        """Take the table off the screen, before anything else is written there."""
        if self._height:
            self._replace("")
            self._height = 0

    def _replace(self, text: str) -> None:
        with suppress(OSError):
            erase = f"\r\x1b[{self._height}A\x1b[J" if self._height else ""
            sys.stderr.write(erase + text)
            sys.stderr.flush()

    def close(self) -> None:
        self.clear()
        self.terminal.say("\n".join(self.lines()))

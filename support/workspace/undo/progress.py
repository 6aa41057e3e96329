"""Say how far a long job is, and nothing about a short one."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")
QUIET_SECONDS, PAUSE_SECONDS = 1.0, 3.0


class Progress:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self.tell = tell
        self._due = time.monotonic() + QUIET_SECONDS

    def report(self, doing: str, done: int, total: int | None = None) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + PAUSE_SECONDS
            self.tell(f"{doing}: {done:,} files" if total is None else f"{doing}: {done:,} of {total:,} files")

    def over(self, doing: str, items: Collection[Item]) -> Iterator[Item]:
        total = len(items)
        for done, item in enumerate(items):
            self.report(doing, done, total)
            yield item

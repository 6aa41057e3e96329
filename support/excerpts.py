"""Show a range of a text's lines within a budget, and say how to get the rest."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from support.errors import Failure

LONGEST_LINE = 1 << 16


def excerpt(lines: Iterable[str], total: int | None, start: int, end: int | None, limit: int) -> str:
    """Lines `start` to `end`, from 1 and inclusive. `total` is their count, where it is known."""
    start = max(start, 1)
    if end is not None and end < start:
        raise Failure(f"`end` ({end}) is before `start` ({start}).")
    room = limit - 160
    shown: list[str] = []
    note, more = "", False
    for line in islice(lines, start - 1, end):
        if len(line) > room:
            more = True
            if not shown:
                shown, note = [line[:room]], f" Line {start} is cut after {room:,} characters; grep shows other parts."
            break
        shown.append(line)
        room -= len(line)
    if not shown:
        if start == 1:
            return "[The file is empty.]"
        raise Failure(f"There is no line {start}." + (f" The last is {total}." if total else ""))
    text, last = "".join(shown), start + len(shown) - 1
    if start == 1 and last == total and not note:
        return text
    if last != total and (more or total):
        note += f" For more, read with start={last + 1}."
    return text.removesuffix("\n") + f"\n[Lines {start}-{last}" + (f" of {total}" if total else "") + f".{note}]"


def stream(path: Path) -> Iterator[str]:
    """The lines of a file too large to load, each cut to a length that no budget exceeds."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(LONGEST_LINE):
            yield line
            while line and not line.endswith("\n"):
                line = file.readline(LONGEST_LINE)


def around(line: str, at: int, width: int) -> str:
    """A long line cut down to the part around index `at`."""
    start = max(0, min(at - width // 3, len(line) - width))
    return "…" * bool(start) + line[start : start + width] + "…" * (start + width < len(line))


def matching_part(line: str, pattern: str, width: int = 240) -> str:
    """A long line cut down to where the pattern's longest plain word stands. Python's `re` has no time limit."""
    word = max(re.findall(r"(?<!\\)\w+", pattern), key=len, default="")
    return around(line, max(0, line.lower().find(word.lower())), width)

"""Show a range of a text's lines within a budget, and say how to get the rest."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from support import textfile
from support.errors import Failure

LONGEST_LINE = 1 << 16
NOT_LITERAL = re.compile(r"\\.|\[[^]]*\]|\{[\d,]*\}")  # in a regular expression: an escape, a class, a count
# The lines with which Tether says that it left something out.
MARK = re.compile(
    r"^\[(?:Lines \d+-\d+(?: of \d+)?\..*|… [\d,]+ \w+ left out …|There (?:is|are) more\b.*\. (?:Name|Narrow) .*"
    r"|[\d,]+ more(?: passages)?\. Use .*|For more, rehydrate .*|more output is not shown|The file is empty\."
    r"|Besides its body, (?:this Word file has|in which tracked changes) .*)\]\r?$",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Excerpt:
    text: str
    lines: range  # the numbers of those that it shows in full


def select(lines: Iterable[str], total: int | None, start: int, end: int | None, limit: int) -> Excerpt:
    """Lines `start` to `end`, from 1 and inclusive. `total` is their count, where it is known."""
    start = max(start, 1)
    if end is not None and end < start:
        raise Failure(f"`end` ({end}) is before `start` ({start}).")
    room = max(limit - 160, 40)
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
    if not shown and start == 1:
        return Excerpt("[The file is empty.]", range(0))
    if not shown:
        raise Failure(f"There is no line {start}. The last is {total}." if total else f"There is no line {start}.")
    text, last = "".join(shown), start + len(shown) - 1
    in_full = range(0) if note else range(start, last + 1)
    if len(in_full) == total:
        return Excerpt(text, in_full)
    if last != total and (more or total):
        note += f" For more, read with start={last + 1}."
    of_total = f" of {total}" if total else ""
    return Excerpt(text.removesuffix("\n") + f"\n[Lines {start}-{last}{of_total}.{note}]", in_full)


def excerpt(lines: Iterable[str], total: int | None, start: int, end: int | None, limit: int) -> str:
    return select(lines, total, start, end, limit).text


def with_numbers(lines: Iterable[str]) -> Iterator[str]:
    return (f"{number}: {line}" for number, line in enumerate(lines, 1))


def stream(path: Path) -> Iterator[str]:
    """The lines of a file too large to load, each cut to a length that no budget exceeds."""
    with path.open("rb") as raw:
        encoding = textfile.encoding_of(raw.read(1 << 20))
    with path.open(encoding="utf-8" if encoding == "ascii" else encoding, errors="replace") as file:
        for line in iter(lambda: file.readline(LONGEST_LINE), ""):
            yield line
            while line and not line.endswith("\n"):
                line = file.readline(LONGEST_LINE)


def around(line: str, at: int, width: int) -> str:
    """A long line cut down to the part around index `at`."""
    start = _start(line, at, width)
    before = "…" if start else ""
    after = "…" if start + width < len(line) else ""
    return before + line[start : start + width] + after


def _start(line: str, at: int, width: int) -> int:
    return max(0, min(at - width // 3, len(line) - width))


def matching_part(line: str, pattern: str, width: int = 240, at: int | None = None) -> str:
    """A long line cut down to index `at`, where a match starts, and to where the pattern's longest plain word stands.

    The two lie far apart for a pattern such as `.*word`. The pattern is not run, as Python's `re` has no time limit.
    """
    if len(line) <= width:
        return line
    word = max(re.findall(r"\w+", NOT_LITERAL.sub(" ", pattern)), key=len, default="")
    found = re.compile(re.escape(word), re.IGNORECASE).search(line, at or 0)
    if at is None:
        return around(line, found.start() if found else 0, width)
    if not found or found.end() <= _start(line, at, width) + width:
        return around(line, at, width)
    if found.start() - at <= width:  # the two parts would overlap
        return around(line, at + width // 3, 2 * width)
    return around(line, at, width) + around(line, found.start(), width).removeprefix("…")

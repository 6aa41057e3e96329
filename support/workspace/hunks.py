"""Read unified diffs, exact or sloppy, and write exact ones."""

import difflib
import re
from dataclasses import dataclass, field

from support.errors import Failure

RANGES = re.compile(r"@@+ *-(\d+)(?:,(\d+))? +\+\d+(?:,(\d+))?")
FENCED = re.compile(r"\s*(`{3,})\w*[ \t]*\r?\n(.*\n)\1\s*", re.DOTALL)
PREAMBLE = ("diff ", "index ", "Index: ", "====", "new file mode", "old mode", "new mode")
ENVELOPE = ("*** Begin Patch", "*** End Patch", "*** Update File:", "*** Add File:", "*** End of File")
SLOW_DIFF_LINES = 4000  # difflib is quadratic; past this, a changed stretch is shown as one block


@dataclass
class Hunk:
    # Each row is a sign and a line with its end. The sign is " ", "-", "+", or "" where the model gave none.
    rows: list[tuple[str, str]] = field(default_factory=list)
    start: int | None = None  # the index at which the header says the old lines begin
    marked: bool = False  # it says "No newline at end of file", so its last line ends are meant

    @property
    def old(self) -> list[str]:
        return [line for sign, line in self.rows if sign != "+"]


def lines_of(text: str) -> list[str]:
    """Split at line feeds alone and keep them: `str.splitlines` also splits at form feeds and the like."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse(diff: str) -> list[Hunk]:
    if fenced := FENCED.fullmatch(diff):
        diff = fenced[2]
    if re.search(r"(?m)^@@.*\r$", diff):  # the whole diff was saved with CRLF
        diff = diff.replace("\r\n", "\n")
    lines = lines_of(diff if diff.endswith("\n") else diff + "\n")
    hunks: list[Hunk] = []
    index = 0
    while index < len(lines):
        if lines[index].startswith("+++ /dev/null") or lines[index].startswith("*** Delete File"):
            raise Failure("A diff cannot delete a file: use the shell.")
        if _is_header(lines, index) or (not hunks and (lines[index].startswith("+++ ") or not lines[index].strip())):
            if hunks and not lines[index].startswith(("*** End", "*** Begin")):
                raise Failure("The diff names a second file. Send one diff for each file.")
            index += 1
            continue
        hunk, index = _hunk(lines, index)
        hunks.append(hunk)
    hunks = [hunk for hunk in hunks if any(sign in ("+", "-") for sign, _ in hunk.rows)]
    if not hunks:
        raise Failure("The diff has no line that starts with + or -, so it changes nothing.")
    return hunks


def _is_header(lines: list[str], index: int) -> bool:
    line, following = lines[index], "".join(lines[index + 1 : index + 2])
    if line.startswith("--- ") and following.startswith("+++ "):
        return True
    return line.startswith(("diff --git ", *ENVELOPE)) or (
        line.startswith(PREAMBLE) and any(later.startswith("+++ ") for later in lines[index : index + 5])
    )


def _hunk(lines: list[str], index: int) -> tuple[Hunk, int]:
    hunk, end = Hunk(), None
    if lines[index].startswith("@@"):
        if ranges := RANGES.match(lines[index]):
            old, new = int(ranges[2] or 1), int(ranges[3] or 1)
            hunk.start = int(ranges[1]) - (1 if old else 0)
            end = _counted_end(lines, index + 1, old, new)
        index += 1
    counted = end is not None
    if end is None:
        end = index
        while end < len(lines) and not lines[end].startswith("@@") and not _is_header(lines, end):
            end += 1
    for line in lines[index:end]:
        if line.startswith("\\ ") and hunk.rows:
            sign, last = hunk.rows.pop()
            hunk.rows.append((sign, last.removesuffix("\n")))
            hunk.marked = True
        else:
            hunk.rows.append((line[0], line[1:]) if line[0] in " +-" else ("", line))
    while not counted and hunk.rows and hunk.rows[-1] == ("", "\n"):
        hunk.rows.pop()
    if not counted and not hunk.old:
        hunk.start = None  # a header with wrong counts is too weak to place lines by itself
    return hunk, end


def _counted_end(lines: list[str], index: int, old: int, new: int) -> int | None:
    """Where the hunk ends, if its header's counts are right. Only counts tell a removed `-- x` from a header."""
    while index < len(lines) and (old > 0 or new > 0 or lines[index].startswith("\\ ")):
        sign = lines[index][0]
        if sign not in " +-\\\n":
            return None
        old -= sign in " -\n"
        new -= sign in " +\n"
        index += 1
    at_boundary = index == len(lines) or lines[index].startswith("@@") or _is_header(lines, index)
    return index if old == new == 0 and at_boundary else None


def common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines the two share at their start and, of the rest, at their end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)


def unified(name: str, before: str, after: str) -> str:
    """A diff for people to read."""
    old, new = lines_of(before), lines_of(after)
    head, tail = (max(0, count - 3) for count in common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > SLOW_DIFF_LINES:
        rows = [f"@@ -1,{len(old)} +1,{len(new)} @@\n", *("-" + line for line in old), *("+" + line for line in new)]
    else:
        rows = list(difflib.unified_diff(old, new))[2:]
    shown = [f"--- a/{name}\n+++ b/{name}\n"]
    for row in rows:
        if row.startswith("@@"):
            row = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), row)
        shown.append(row if row.endswith("\n") else row + "\n\\ No newline at end of file\n")
    return "".join(shown)

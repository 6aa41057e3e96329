"""Change the lines that an edit names and no other byte. A doubtful edit raises, and says how to go on.

Every function takes and returns a text with the file's own line ends.
"""

import difflib
import re
from collections.abc import Callable
from dataclasses import replace as changed
from functools import wraps
from itertools import pairwise
from typing import Concatenate, NamedTuple, ParamSpec

from support.errors import Failure
from support.text import names
from support.workspace import lookalikes
from support.workspace.hunks import SLOW_DIFF_LINES, Hunk, common_ends, lines_of, parse

P = ParamSpec("P")
COMMENT = r"(?:#|//|/\*|\{/\*|<!--|--|;|%|\[|\()"
DEFINITION = re.compile(r"@\w|(?:(?:export|pub|async) )*(?:def|class|function|func|fn) ")
ABOVE_A_DEFINITION = ("@", "#", "/", "*", "[")  # the start of a decorator, an attribute or a comment
PARTS = "code|content|methods|functions|imports|lines|tests|implementation"
WHOLES = "code|file|class|function|method|module|content|implementation|script|config|document|test"
REST = rf"(?:rest|remainder) of (?:the |your |this )?(?:\w+ )?(?:{WHOLES})s?"
OTHERS = rf"(?:existing|previous|original|remaining|other) (?:{PARTS})|rest|everything else"
STAYS = r"(?:goes |go |is |are |remains? |stays? )?(?:here|unchanged|omitted|as before|as is|the same)"
# `# Other imports` is a heading. It stands for text only with dots, or with words such as `unchanged`.
OMITTED = re.compile(rf"(?:{REST}|existing code)\W*$|(?:{REST}|{OTHERS})\W+{STAYS}\W*$", re.IGNORECASE)
TRAILS_OFF = re.compile(rf"(?:{OTHERS})\W*$", re.IGNORECASE)
ELLIPSIS = re.compile(r"(?:\.\.\.|…).*\b(?:unchanged|omitted|same as before|rest of|existing)\b", re.IGNORECASE)


class Splice(NamedTuple):
    start: int
    end: int
    lines: list[str]
    exact_ends: bool = False  # otherwise the new lines end as their neighbours do


def _any_line_ends(edit: Callable[Concatenate[str, P], str]) -> Callable[Concatenate[str, P], str]:
    """Let an edit work on a file whose lines end in a bare carriage return."""

    @wraps(edit)
    def wrapped(text: str, /, *args: P.args, **kwargs: P.kwargs) -> str:
        if "\r" in text and "\n" not in text and not any("\r" in str(arg) for arg in args):
            return edit(text.replace("\r", "\n"), *args, **kwargs).replace("\n", "\r")
        return edit(text, *args, **kwargs)

    return wrapped


@_any_line_ends
def apply_diff(text: str, diff: str) -> str:
    """Apply all hunks or none. Each is placed by its context."""
    lines, hunks = lines_of(text), parse(diff)
    exact_ends = any(line.endswith("\r\n") for hunk in hunks for _, line in hunk.rows)
    splices = []
    for number, hunk in enumerate(hunks, 1):
        if not lines and all(sign != "-" and (sign == "+" or not line.strip()) for sign, line in hunk.rows):
            hunk.rows = [("+", line) for _, line in hunk.rows]  # a new file's empty lines often lack their sign
        splices += _place(lines, hunk, f"Hunk {number} of {len(hunks)}", exact_ends)
    splices.sort(key=lambda splice: splice[:2])
    if any(one.end > two.start or one[:2] == two[:2] for one, two in pairwise(splices)):
        raise Failure("Two hunks change the same lines. Join them into one.")
    result = _splice(lines, splices)
    return result if any(hunk.marked for hunk in hunks) else _same_ending(text, result)


@_any_line_ends
def replace(text: str, old: str, new: str) -> str:
    """Replace the one place where `old` stands."""
    lines = lines_of(text)
    plain, old, new = (each.replace("\r\n", "\n") for each in (text, old, new))
    if not old and plain:
        raise Failure("`old` is empty. To add text, put a neighbouring line in `old` and repeat it in `new`.")
    at = plain.find(old)
    if at < 0:
        rows = [("-", line) for line in lines_of(old)] + [("+", line + "\n") for line in _bare(lines_of(new))]
        return _same_ending(text, _splice(lines, _place(lines, Hunk(rows), "`old`", exact_ends=False)))
    places = [at]
    further = plain.find(old, at + 1)
    while further >= 0 and len(places) < 9:
        places.append(further)
        further = plain.find(old, further + 1)
    if len(places) > 1:
        raise _ambiguous("`old`", [plain.count("\n", 0, place) for place in places])
    # Whole lines from the first one touched to the one that holds the character after `old`.
    first, last = plain.count("\n", 0, at), plain.count("\n", 0, at + len(old)) + 1
    begin = plain.rfind("\n", 0, at) + 1
    finish = plain.find("\n", at + len(old)) + 1 or len(plain)
    result = _splice(
        lines, _differences(lines[first:last], plain[begin:at] + new + plain[at + len(old) : finish], first)
    )
    return result if old.strip() == new.strip() else _same_ending(text, result)


@_any_line_ends
def replace_all(text: str, old: str, new: str) -> str:
    """Replace every place where `old` stands exactly."""
    plain, old, new = (each.replace("\r\n", "\n") for each in (text, old, new))
    if not old or old not in plain:
        return replace(text, old, new)
    lines = lines_of(text)
    return _same_ending(text, _splice(lines, _differences(lines, plain.replace(old, new), 0)))


@_any_line_ends
def rewrite(text: str, content: str) -> str:
    """New content for a whole file, with the old file's line ends."""
    if text.strip() and not content.strip():
        raise Failure("That would empty the file. Send its whole new content, or use the shell if it must be empty.")
    if not text or ("\r\n" in content and "\r\n" not in text):
        return content
    lines, content = lines_of(text), content.replace("\r\n", "\n")
    result = _splice(lines, _differences(lines, content, 0))
    # When the final line end is all that differs, it is what the edit is for.
    return result if result.rstrip("\r\n") == text.rstrip("\r\n") else _same_ending(text, result)


def placeholder(before: str, after: str) -> str | None:
    """A new line that stands for text left out, such as `# ... rest unchanged ...`, in an edit that drops lines."""
    old, new = ({line.strip() for line in text.splitlines()} for text in (before, after))
    if old <= new:
        return None
    return next(filter(stands_for_text, sorted(new - old)), None)


def stands_for_text(line: str) -> bool:
    opening = re.match(rf"{COMMENT}*[\s.…]*(?:keep |the )*", line, re.IGNORECASE)
    if not opening or not opening[0] or len(line) >= 120:
        return False
    words = line[opening.end() :]
    hints = "..." in line or "…" in line or "keep" in opening[0].lower()
    uncommented = re.sub(rf"^{COMMENT}*\s*", "", line)
    return bool(OMITTED.match(words) or (hints and TRAILS_OFF.match(words)) or ELLIPSIS.match(uncommented))


def _bare(lines: list[str]) -> list[str]:
    return [line.removesuffix("\n").removesuffix("\r") for line in lines]


def _differences(old: list[str], content: str, offset: int) -> list[Splice]:
    """The splices that turn `old` into `content`, so that unchanged lines keep their own ends."""
    before, after = [line.replace("\r\n", "\n") for line in old], lines_of(content)
    head, tail = common_ends(before, after)
    before, after, offset = before[head : len(before) - tail], after[head : len(after) - tail], offset + head
    mixed_ends = len({line.endswith("\r\n") for line in old if line.endswith("\n")}) > 1
    if not mixed_ends or len(before) > 10 * SLOW_DIFF_LINES:
        return [Splice(offset, offset + len(before), after)]
    opcodes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [Splice(offset + i, offset + j, after[k:m]) for tag, i, j, k, m in opcodes if tag != "equal"]


def _splice(lines: list[str], splices: list[Splice]) -> str:
    result: list[str] = []
    done = 0
    for start, end, new, exact_ends in splices:
        result += lines[done:start]
        if new and result and not result[-1].endswith("\n"):
            result[-1] += _end_near(lines, start)
        for offset, line in enumerate(new):
            if line.endswith("\n") and not exact_ends:
                line = _bare([line])[0] + _end_near(lines, min(start + offset, end - 1))
            result.append(line)
        done = end
    return "".join(result + lines[done:])


def _end_near(lines: list[str], index: int) -> str:
    index = max(0, min(index, len(lines) - 1))
    ended = [line for line in lines[max(0, index - 1) : index + 1] if line.endswith("\n")]
    return "\r\n" if ended and ended[-1].endswith("\r\n") else "\n"


def _same_ending(before: str, after: str) -> str:
    """Keep a final line end, or the lack of one."""
    if not before or not after or before.endswith("\n") == after.endswith("\n"):
        return after
    if before.endswith("\r\n"):
        return after + "\r\n"
    if before.endswith("\n"):
        return after + "\n"
    return _bare([after])[0]


def _place(lines: list[str], hunk: Hunk, name: str, exact_ends: bool) -> list[Splice]:
    """Find the hunk's one place: exactly, then ignoring spaces at line ends, then ignoring indentation."""
    if not hunk.old:
        start = hunk.start if lines else 0
        if start is None or start > len(lines):
            raise Failure(f"{name} has no context. Add the unchanged lines around it, each after one space.")
        if _splits_a_block(lines, start, [line for _, line in hunk.rows]):
            raise Failure(f"{name} has no context, and line {start} is inside another block. Add the lines around it.")
        return _splices(hunk, start, exact_ends)
    # Some models leave out the space before each context line, so that one space of its indentation passes for it.
    unsigned = changed(hunk, rows=[("", " " + line) if sign == " " else (sign, line) for sign, line in hunk.rows])
    exact: Callable[[str], str] = str if exact_ends else lambda line: line.removesuffix("\n").removesuffix("\r")
    for reading, key in ((hunk, exact), (hunk, str.rstrip), (unsigned, str.rstrip), (hunk, str.strip)):
        places = _find([key(line) for line in lines], [key(line) for line in reading.old])
        if key is exact and hunk.start in places:
            places = [hunk.start]
        places = _anchored(lines, hunk, places, name)
        if len(places) > 1:
            raise _ambiguous(name, places)
        if not places:
            continue
        fitted = _indented(reading, lines[places[0] :]) if key is str.strip else reading
        if fitted:
            return _splices(fitted, places[0], exact_ends and key is exact)
    raise _missed(name, lines, hunk)


def _splits_a_block(lines: list[str], start: int, new: list[str]) -> bool:
    """Whether a new definition would take over the rest of an old one. A model's line numbers are often guesses."""
    above, below, added = (list(map(_depth, filter(str.strip, each))) for each in (lines[:start], lines[start:], new))
    is_definition = bool(DEFINITION.match("".join(new).lstrip()))
    return bool(is_definition and above and below) and added[0] < min(above[-1], below[0])


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _anchored(lines: list[str], hunk: Hunk, places: list[int], name: str) -> list[int]:
    """The places that fit the hunk's anchors. An anchor that is no line of the file is only a remark."""
    block = range(len(lines))
    for anchor in hunk.anchors:
        found = [index for index in block if lines[index].strip() == anchor]
        if not found or not places:
            break
        top = found[0]
        while top and lines[top - 1].lstrip().startswith(ABOVE_A_DEFINITION):
            top -= 1
        places = [place for place in places if place + len(hunk.old) > top]
        if not places:
            raise Failure(f"{name} does not match below `{anchor}` (line {found[0] + 1}), only above it.")
        if len(found) > 1:
            break
        block = _block(lines, found[0])
        places = [place for place in places if place < block.stop] or places
    return places


def _block(lines: list[str], head: int) -> range:
    """A line, and the lines after it that are indented further."""
    depths = (_depth(line) if line.strip() else None for line in lines[head:])
    own = next(depths) or 0
    ends = (index for index, depth in enumerate(depths, head + 1) if depth is not None and depth <= own)
    return range(head, next(ends, len(lines)))


def _find(lines: list[str], wanted: list[str]) -> list[int]:
    # A search in joined text stays fast where thousands of lines are alike.
    text, needle = ("".join(f"\0{line}" for line in each) + "\0" for each in (lines, wanted))
    places, index, before = [], 0, 0
    at = text.find(needle)
    while at >= 0:
        index += text.count("\0", before, at)
        places.append(index)
        before, at = at, text.find(needle, at + 1)
    return places


def _indented(hunk: Hunk, real: list[str]) -> Hunk | None:
    """Shift the added lines, if every old line is off by the same indentation."""
    shifts = set()
    for given, found in zip(hunk.old, real, strict=False):
        if given.strip():
            have, want = (line[: _depth(line)] for line in (given, found))
            shared = min(len(have), len(want))
            if have[len(have) - shared :] != want[len(want) - shared :]:
                return None
            shifts.add((have[: len(have) - shared], want[: len(want) - shared]))
    if len(shifts) != 1:
        return None
    surplus, missing = shifts.pop()
    rows = []
    for sign, line in hunk.rows:
        if sign == "+" and line.strip():
            if not line.startswith(surplus):
                return None
            line = missing + line[len(surplus) :]
        rows.append((sign, line))
    return changed(hunk, rows=rows)


def _splices(hunk: Hunk, at: int, exact_ends: bool) -> list[Splice]:
    splices: list[Splice] = []
    start = at
    added: list[str] = []
    for sign, line in [*hunk.rows, (" ", "")]:
        if sign == "+":
            added.append(line)
        elif sign == "-":
            at += 1
        else:
            if added or at > start:
                splices.append(Splice(start, at, added, exact_ends))
            at += 1
            start, added = at, []
    return splices


def _ambiguous(name: str, places: list[int]) -> Failure:
    where = names([str(place + 1) for place in places[:8]])
    return Failure(f"{name} matches more than one place (lines {where}). Include more of the lines around it.")


def _missed(name: str, lines: list[str], hunk: Hunk) -> Failure:
    if not lines:
        return Failure(f"{name} does not match, as the file is empty or new. Start each of its lines with +.")
    added = [line.strip() for sign, line in hunk.rows if sign != "-"]
    if any(added) and _find([line.strip() for line in lines], added):
        return Failure(f"{name} does not match, and the new text is already in the file.")
    wanted = hunk.old
    unseen = lookalikes.explain_miss(lines, wanted)
    if unseen:
        return Failure(f"{name} does not match, because of characters that look like others. {unseen}")
    words = [set(re.findall(r"\w+|\S", line)) for line in wanted[:12]]
    real = [set(re.findall(r"\w+|\S", line[:300])) for line in lines[:50_000]]

    def likeness(start: int) -> float:
        return sum(len(a & b) / len(a | b) for a, b in zip(words, real[start : start + 12], strict=False) if a)

    best = max(range(len(real)), key=likeness, default=0)
    first, last = max(0, best - 2), min(len(lines), best + min(len(wanted), 30) + 2)
    shown = "\n".join(line[:300] for line in _bare(lines[first:last]))
    return Failure(f"{name} does not match the file. Copy from the nearest real lines ({first + 1}-{last}):\n{shown}")

"""Tell the white space that a small model meant to change from what it lost in copying a file."""

import re
from typing import NamedTuple

from support.workspace import syntax
from support.workspace.hunks import lines_of, opcodes

CALLED_FOR = re.compile(
    r"(?i)(?:blank|empty) lines?|trailing (?:white ?)?space|line break|paragraph|indent|\btabs\b|reformat|pep ?8"
)
SPACING = re.compile(r"(?i)\b(?:spaces?\b|align|margin)")
EMPTY_COMMENT = re.compile(r"\s*(?:#:?|//[/!]?|\*)\s*")
INDENTATION_MATTERS = (*syntax.PYTHON, ".yml", ".yaml", ".mk", "Makefile", "makefile")


class Line(NamedTuple):
    gap: str  # the blank lines before it
    text: str


def is_same(path: str, before: str, after: str, request: str) -> bool:
    """Whether the two differ at most in white space around their lines that means nothing and was not asked about."""
    if CALLED_FOR.search(request):
        return before.rstrip() == after.rstrip()
    if path.endswith(INDENTATION_MATTERS) and _nesting(before) != _nesting(after):
        return False
    if [line.text.strip() for line in _lines(before)] != [line.text.strip() for line in _lines(after)]:
        return False
    return not _indents_a_string(path, before, after, request)


def _indents_a_string(path: str, before: str, after: str, request: str) -> bool:
    """That changes its value. But where the code around it has moved too, it may be just a careless copy."""
    data = syntax.in_strings(path, before)
    numbers = [index for index, line in enumerate(lines_of(before)) if line.strip()]
    old, new = ([line.rstrip() for line in lines_of(text) if line.strip()] for text in (before, after))
    moved = {index for index, one, other in zip(numbers, old, new, strict=True) if one != other}
    return bool(moved & data) and (moved <= data or bool(SPACING.search(request)))


def _nesting(text: str) -> list[tuple[int, bool]]:
    """Each line's depth, however wide a level is, and whether it begins with a tab, which make insists on."""
    margins = re.findall(r"(?m)^[ \t]*(?=\S)", text)
    widths = sorted(set(map(len, margins)))
    return [(widths.index(len(margin)), margin.startswith("\t")) for margin in margins]


def restored(before: str, after: str, request: str) -> str:
    """The new text, with the old one's blank lines, empty comments and trailing spaces around its unchanged lines."""
    if CALLED_FOR.search(request):
        return after
    old, new = _lines(before), _lines(after)
    twins = _twins([line.text.rstrip() for line in old], [line.text.rstrip() for line in new])
    for index, twin in twins.items():
        gap, text = new[index]
        follows_the_same_line = index == twin == 0 or twins.get(index - 1) == twin - 1
        # After a changed line the gap may be meant, as none is under a new decorator. One that only shrank is not.
        if follows_the_same_line or 0 < gap.count("\n") < old[twin].gap.count("\n"):
            gap = old[twin].gap
        elif index - 1 in twins and "comment" not in request.lower():
            between = old[twins[index - 1] + 1 : twin]
            if all(EMPTY_COMMENT.fullmatch(line.text) for line in between):
                gap = "".join(line.gap + line.text for line in between) + old[twin].gap
        if old[twin].text.endswith("\n") == text.endswith("\n"):
            text = old[twin].text
        new[index] = Line(gap, text)
    return "".join(line.gap + line.text for line in new)


def _lines(text: str) -> list[Line]:
    """The lines that are not blank, and then an empty one for the end of the file."""
    lines, gap = [], ""
    for line in lines_of(text):
        if line.strip():
            lines.append(Line(gap, line))
            gap = ""
        else:
            gap += line
    return [*lines, Line(gap, "")]


def _twins(old: list[str], new: list[str]) -> dict[int, int]:
    """For each unchanged line of `new`, its place in `old`."""
    runs = [(first, last, start) for tag, first, last, start, _ in opcodes(old, new) if tag == "equal"]
    return {start + n: first + n for first, last, start in runs for n in range(last - first)}

"""Put together the lines that both sides have added at one place."""

import re

from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.editing.splitting import margin
from extras.guidance.verifying import is_prose
from support.workspace.hunks import common_ends

IMPORT = re.compile(r"(?:import|from \S+ import|use|#include) .*[^({\n]$")
# What a line gives a value to or declares. Two sides that add the same one contradict each other.
SUBJECTS = [
    re.compile(r"""(?:(?:export|const|let|var|case) )*["']?([\w.-]+)["']?\s*(?:[:=]|[<>~]=)"""),
    re.compile(r"- (\w+)="),
    re.compile(r"import (\w+) from"),
    re.compile(r"(\S+) v\d"),  # in go.mod
    re.compile(r"([A-Z]\w*) +[\w.*\[\]]+(?: +`.*`)?$"),  # a field in Go
    re.compile(r"(CMD|ENTRYPOINT) "),
    re.compile(r"""(\w+\.\w+\(["']/[^"']*)"""),  # a route
]
SECTION = re.compile(r"\[+[^\]\n]+\]+$")
HEADING = re.compile(r"(#+) ")
UNDERLINE = re.compile(r"([=~^-])\1{2,}$")
FOR_WHAT_FOLLOWS = re.compile(r"\s*(?:@\w|#|//|/\*|\*/|\* )")
DOCSTRING = re.compile(r"""\s*r?(?:\"{3}|'{3})""")


def together(path: str, ours: list[str], theirs: list[str]) -> list[str] | None:
    """Ours first, where either order would do. There is none if they contradict each other, or neither order does."""
    for longer, shorter in ((ours, theirs), (theirs, ours)):
        if "".join(shorter) in "".join(longer) and set(shorter) <= set(longer):
            return longer
    if is_prose(path):
        return _in_prose(path, ours, theirs)
    if _subjects(ours) & _subjects(theirs):
        return None
    return _ordered(path, ours, [line for line in theirs if not (line in ours and IMPORT.match(line))])


def _in_prose(path: str, ours: list[str], theirs: list[str]) -> list[str] | None:
    """Under a heading that both have added, or as two sections with the higher version first."""
    our_release, their_release = _release(ours), _release(theirs)
    if our_release and their_release and our_release != their_release:
        return ours + theirs if our_release > their_release else theirs + ours
    head, tail = common_ends(ours, theirs)
    if not "".join(ours[:head]).strip():
        return _ordered(path, ours, theirs)
    between = _ordered(path, ours[head : len(ours) - tail], theirs[head : len(theirs) - tail])
    return between and ours[:head] + between + ours[len(ours) - tail :]


def _release(lines: list[str]) -> tuple[int, ...]:
    heading = changelogs.HEADING.match("".join(lines).lstrip())
    return changelogs.as_numbers(heading[1]) if heading else ()


def _subjects(lines: list[str]) -> set[str]:
    least = len(margin("".join(lines)))
    outermost = [line.strip() for line in lines if len(margin(line)) == least]
    return {found[1].lower() for line in outermost for each in SUBJECTS if (found := each.match(line))}


def _ordered(path: str, ours: list[str], theirs: list[str]) -> list[str] | None:
    orders = ((ours, theirs), (theirs, ours))
    return next((above + below for above, below in orders if _may_precede(path, above, below)), None)


def _may_precede(path: str, above: list[str], below: list[str]) -> bool:
    """Whether each still belongs to what it did: a line to its block or section, and a decorator to its function."""
    upper, lower = ([line for line in lines if line.strip()] for lines in (above, below))
    if not (upper and lower):
        return True
    if min(_depths(path, upper)) < _depths(path, lower)[0]:
        return False
    if is_prose(path):
        return True
    is_parted = FOR_WHAT_FOLLOWS.match(above[-1]) and not all(map(FOR_WHAT_FOLLOWS.match, lower))
    return not (is_parted or DOCSTRING.match(lower[0]))


def _depths(path: str, lines: list[str]) -> list[int]:
    """The indentation of each, and less than none for the heading of a section."""
    depths = []
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        heading = HEADING.match(line) if is_prose(path) else None
        is_a_title = SECTION.match(line) or (is_prose(path) and UNDERLINE.match(following))
        depths.append(len(heading[1]) - 10 if heading else -1 if is_a_title else len(margin(line)))
    return depths

"""What can be seen to be wrong with a conflict's new lines."""

import re
from collections import Counter

from extras.guidance.small.configs import slips
from extras.guidance.small.merges import markers
from extras.guidance.small.merges.markers import Conflict, Piece, Versions
from support.text import names
from support.workspace import syntax, unreachable

WORD = re.compile(r"\w+")
BOUND = re.compile(r"(?m)^(?:[ \t]*(?=\w+(?:: [^=\n]+)? = )|from \S+ import )(\w+)")
NAME = re.compile(r"\b[^\W\d]\w*")
LONG_LINE = re.compile(r"(?m)^[ \t]*(?=.*\w)([^\s@].{15,})$")
DEFINED = re.compile(
    r"""\b(?:def|class|function|func|fn) [^\n]+|\b(?:test|it)\(["'`].+|^\s*(?:public|private) .+\{""", re.M
)


def in_file(path: str, versions: Versions, pieces: list[Piece], number: int, lines: str) -> str:
    """The other conflicts may depend on this one, so it is enough that one side of them goes with the lines."""
    if syntax.conflict_markers(lines):
        return "it has conflict markers."
    tried = [*pieces[:number], lines, *pieces[number + 1 :]]
    ours = _new_fault(path, versions, versions.ours, markers.joined(tried, "ours"))
    return ours and _new_fault(path, versions, versions.theirs, markers.joined(tried, "theirs"))


def _new_fault(path: str, versions: Versions, before: str, after: str) -> str:
    if problem := syntax.new_problem(path, before, after):
        return f"it does not parse ({problem})."
    ours, theirs, now = (
        Counter(each.name for each in syntax.definitions(path, text))
        for text in (versions.ours, versions.theirs, after)
    )
    if twice := repeated(now, ours, theirs) or slips.doubled(path, before, after):
        return f"it defines {names(twice)} twice."
    if dead := unreachable.new_statements(path, before, after):
        return f"`{dead[0][:80]}` would never run."
    return ""


def repeated(result: Counter[str], ours: Counter[str], theirs: Counter[str]) -> list[str]:
    """What the result has several times, and more often than either side."""
    return [each for each in result - (ours | theirs) if result[each] > 1]


def has_a_change_twice(conflict: Conflict, lines: str) -> bool:
    """Both sides may have one change in two forms, as after a cherry-pick. Two new functions may well be alike."""
    ours, theirs, _ = _gains(DEFINED, conflict, lines)
    if ours - theirs and theirs - ours:
        return False
    ours, theirs, doubled = _gains(NAME, conflict, lines)
    if any(each and each <= doubled for each in (ours, theirs)):
        return True
    return any(_gains(pattern, conflict, lines)[2] for pattern in (LONG_LINE, BOUND))


def _gains(pattern: re.Pattern[str], conflict: Conflict, lines: str) -> tuple[set[str], set[str], set[str]]:
    """What each side has more of than the base, and what the lines repeat more than either side."""
    base, ours, theirs, result = _counts(pattern, conflict, lines)
    return set(ours - base), set(theirs - base), set(repeated(result, ours, theirs))


def _counts(pattern: re.Pattern[str], conflict: Conflict, lines: str) -> list[Counter[str]]:
    return [Counter(pattern.findall(text)) for text in (conflict.base or "", conflict.ours, conflict.theirs, lines)]


def in_writing(conflict: Conflict, lines: str, may_leave_out: bool) -> str:
    """A model drops a side, or writes one below the other."""
    if not lines.strip():
        return "it held no code block."
    base, ours, theirs, result = _counts(WORD, conflict, lines)
    needed = ((ours | theirs).keys() - base.keys()) | (ours & theirs).keys()
    if not may_leave_out and (lost := needed - result.keys()):
        return f"it leaves out {names(sorted(lost))}, which must stay."
    back = [word for word in base if result[word] and not (ours[word] and theirs[word])]
    if not may_leave_out and len(back) > 1:
        return f"it brings back {names(back)}, which one side has removed."
    too_often = [
        word for word in base if result[word] > max(ours[word] + theirs[word] - base[word], ours[word], theirs[word])
    ]
    if len(too_often) > 1 or has_a_change_twice(conflict, lines):
        return "it has some code twice. Work both changes into one version."
    return ""

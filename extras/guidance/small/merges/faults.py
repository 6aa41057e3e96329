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
    if twice := [name for name in now - (ours | theirs) if now[name] > 1] or slips.doubled(path, before, after):
        return f"it defines {names(twice)} twice."
    if dead := Counter(unreachable.statements(path, after)) - Counter(unreachable.statements(path, before)):
        return f"`{next(iter(dead))[:80]}` would never run."
    return ""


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
    texts = (conflict.base or "", conflict.ours, conflict.theirs, lines)
    base, ours, theirs, result = (Counter(pattern.findall(text)) for text in texts)
    return set(ours - base), set(theirs - base), {each for each in result - (ours | theirs) if result[each] > 1}


def in_writing(conflict: Conflict, lines: str, may_leave_out: bool) -> str:
    """A model drops a side, or writes one below the other."""
    if not lines.strip():
        return "it held no code block."
    texts = (conflict.base or "", conflict.ours, conflict.theirs, lines)
    base, ours, theirs, result = (Counter(WORD.findall(text)) for text in texts)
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

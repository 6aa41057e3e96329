"""Make both sides' changes to the base of a conflict, where they do not contradict each other.

git also calls it a conflict if the changes are on neighbouring lines, at different places of one line, or add
something at the same place.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.merges import additions, faults
from extras.guidance.small.merges.markers import Conflict
from support.workspace.hunks import lines_of, opcodes

VERSION = re.compile(r"v?\d+(?:\.\d+)+")
TOKEN = re.compile(rf"\n[ \t]*|[ \t]+|{VERSION.pattern}(?:[.-]?\w+)*|\w+|[<>=!+*/&|-]+|.")
OF_VERSIONS = re.compile(r"""(?i)version|\brev:|@v\d|>=|~=|["'][~^]\d""")
VERSION_IN_PARTS = re.compile(r"(?i)version\w*\W+\d+, ?\d")
LIST_ITEMS = (re.compile(r"^,"), re.compile(r",\s*$"))
SEPARATOR = re.compile(r"[,;|\n]|\. ")
KEY = re.compile(r"""(?<!: )\b(\w+)["']? ?[:=](?!=)""")
MOST_TOKENS = 3000  # difflib takes long over more


class Clash(Exception):
    """The changes cannot both be made."""


class Change(NamedTuple):
    start: int
    end: int
    new: list[str]
    side: str


Settle = Callable[[list[str], list[str], list[str]], list[str]]  # from a stretch's base, ours and theirs


def combined(path: str, conflict: Conflict, winner: str = "") -> str | None:
    """Where the changes clash, the `winner` has its way. With none, there is then no result."""

    def settle_lines(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
        if not base:
            return additions.together(path, ours, theirs) or _taken(winner, ours, theirs)
        try:
            return _by_tokens(base, ours, theirs, winner)
        except Clash:
            return _taken(winner, ours, theirs)

    try:
        if conflict.ours == conflict.theirs:  # but for their line ends
            return conflict.ours
        if conflict.base is None:
            return "".join(_taken(winner, [conflict.ours], [conflict.theirs]))
        base, ours, theirs = map(lines_of, (conflict.base, conflict.ours, conflict.theirs))
        return "".join(_merged(base, ours, theirs, settle_lines, _is_orphaned))
    except Clash:
        return None


def _taken(winner: str, ours: list[str], theirs: list[str]) -> list[str]:
    if not winner:
        raise Clash
    return ours if winner == "ours" else theirs


def _merged(
    base: list[str],
    ours: list[str],
    theirs: list[str],
    settle: Settle,
    belong_together: Callable[[list[str], Change, Change], bool],
) -> list[str]:
    changes = sorted([*_changes(base, ours, "ours"), *_changes(base, theirs, "theirs")])
    groups: list[list[Change]] = []
    for change in changes:
        if groups and any(_overlap(each, change) or belong_together(base, each, change) for each in groups[-1]):
            groups[-1].append(change)
        else:
            groups.append([change])
    result: list[str] = []
    done = 0
    for group in groups:
        start, end = group[0].start, max(each.end for each in group)
        old = base[start:end]
        our, their = (_applied(base, start, end, group, side) for side in ("ours", "theirs"))
        result += base[done:start]
        result += their if our in (old, their) else our if their == old else settle(old, our, their)
        done = end
    return result + base[done:]


def _changes(base: list[str], new: list[str], side: str) -> Iterator[Change]:
    for tag, start, end, first, last in opcodes(base, new):
        if tag != "equal":
            yield Change(start, end, new[first:last], side)


def _overlap(earlier: Change, later: Change) -> bool:
    return later.start < earlier.end or earlier.start == later.end


def _is_orphaned(base: list[str], earlier: Change, later: Change) -> bool:
    """Lines that are added to the end of a block which the other side removes would join the block above."""
    if later.start != earlier.end or later.start != later.end or earlier.new:
        return False
    first_added, removed = "".join(later.new[:1]), "".join(base[earlier.start : earlier.end])
    return len(margin(first_added)) > len(margin(removed))


def _applied(base: list[str], start: int, end: int, group: list[Change], side: str) -> list[str]:
    result: list[str] = []
    for change in (each for each in group if each.side == side):
        result += base[start : change.start] + change.new
        start = change.end
    return result + base[start:end]


def _by_tokens(base: list[str], ours: list[str], theirs: list[str], winner: str) -> list[str]:
    old, our, their = (TOKEN.findall("".join(lines)) for lines in (base, ours, theirs))
    if max(map(len, (old, our, their))) > MOST_TOKENS or VERSION_IN_PARTS.search("".join(base)):
        raise Clash
    if not (_is_alike(old, our) and _is_alike(old, their)):
        raise Clash
    for one, other in ((ours, theirs), (theirs, ours)):
        if _is_indented_anew(base, one) and len(other) > len(base):
            raise Clash  # the new lines would have the old indentation

    def settle(was: list[str], our_new: list[str], their_new: list[str]) -> list[str]:
        both = ["".join(our_new), "".join(their_new)]
        if not was and any(all(map(form.search, both)) for form in LIST_ITEMS):
            return both
        if not winner and all(map(VERSION.fullmatch, both)) and OF_VERSIONS.search("".join(base)):
            return [max(both, key=changelogs.as_numbers)]
        return _taken(winner, our_new, their_new)

    result = _merged(old, our, their, settle, _are_in_one_term)
    our_keys, their_keys, keys = (Counter(KEY.findall("".join(each))) for each in (our, their, result))
    if faults.repeated(keys, our_keys, their_keys):
        raise Clash
    return result


def _are_in_one_term(base: list[str], earlier: Change, later: Change) -> bool:
    """`i <= n` and `i < n + 1` may each mend the same fault. So a comma or the like must part the two changes."""
    is_an_item = any(form.search("".join(each.new)) for each in (earlier, later) for form in LIST_ITEMS)
    between = "".join([*earlier.new[-1:], *base[earlier.end : later.start], *later.new[:1]])
    return earlier.side != later.side and not (is_an_item or SEPARATOR.search(between))


def _is_alike(old: list[str], new: list[str]) -> bool:
    """Lines that were written anew share brackets and commas with the old ones only by chance."""
    kept = [token for tag, start, end, _, _ in opcodes(old, new) if tag == "equal" for token in old[start:end]]
    return 2 * sum(map(bool, map(str.strip, kept))) >= sum(map(bool, map(str.strip, old)))


def _is_indented_anew(base: list[str], new: list[str]) -> bool:
    stripped = {line.strip() for line in new}
    return any(line.strip() in stripped and line not in new for line in base)

"""Carry a name that one side has changed throughout a file over to the other side's lines."""

import re
from collections import Counter
from dataclasses import replace

from extras.guidance.small.merges.combining import TOKEN
from extras.guidance.small.merges.faults import WORD
from extras.guidance.small.merges.markers import Conflict, Versions
from support.workspace.hunks import opcodes

MOST_CHARS = 10_000


def carried_over(conflict: Conflict, versions: Versions) -> Conflict:
    base = conflict.base
    if not base or max(map(len, (base, conflict.ours, conflict.theirs))) > MOST_CHARS:
        return conflict
    by_us = _renamed(base, conflict.ours, versions.base, versions.ours)
    by_them = _renamed(base, conflict.theirs, versions.base, versions.theirs)
    names = {old: new for old, new in (by_us | by_them).items() if old not in by_us.keys() & by_them.keys()}

    def renamed(text: str) -> str:
        return WORD.sub(lambda found: names.get(found[0], found[0]), text)

    return replace(conflict, base=renamed(base), ours=renamed(conflict.ours), theirs=renamed(conflict.theirs))


def _renamed(base: str, side: str, base_file: str, side_file: str) -> dict[str, str]:
    """A name that the file defined and has lost, where a new one stands in its place."""
    old, new = TOKEN.findall(base), TOKEN.findall(side)
    before, after = (Counter(WORD.findall(text)) for text in (base_file, side_file))
    pairs = [(old[a], new[c]) for tag, a, b, c, d in opcodes(old, new) if tag == "replace" and b - a == d - c == 1]
    return {
        was: now
        for was, now in pairs
        if was.isidentifier() and now.isidentifier() and not (after[was] or before[now]) and _defines(base_file, was)
    }


def _defines(text: str, name: str) -> bool:
    """Also as a parameter. Not so `min` where it has become `max`."""
    by_keyword = rf"\b(?:def|class|function|func|fn|const|let|var|for)\b[^\n=]*?(?<![.\w]){name}\b"
    return bool(re.search(rf"(?m)^\s*(?:\w+ )*(?:{by_keyword}|(?:self\.)?{name}\s*:?=(?!=))", text))

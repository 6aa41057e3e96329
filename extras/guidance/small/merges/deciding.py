"""Resolve the conflicts of one file, one after the other."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from extras.guidance.small.merges import asking, combining, faults, markers, renames, sides
from extras.guidance.small.merges.markers import Conflict
from extras.guidance.small.renaming import LOCK_FILE
from llm import Agent
from support.errors import Failure
from support.workspace import syntax

COMBINED = "both sides' changes were made"
HIGHER = "the higher version was taken"
WON = "{} won wherever the changes clash"
WRITTEN = "the model wrote these lines, so read them"
KEPT = "the lines that one side deleted were kept"
DELETED = "the lines that one side deleted are gone, with the other's change to them"
CONTRADICTING = 'the sides contradict each other. Say which wins, as in "take theirs in FILE"'
NOT_COMBINED = "the model could not combine the sides"
GENERATED = "a lock file is to be made anew by its tool"
UNCLEAR = 'in a rebase or with a stash, "ours" and "theirs" are reversed, so say "mine" or "upstream".'
VALUE = re.compile(r"""\d[\w.]*|"[^"\n]*"|'[^'\n]*'|\b(?:[Tt]rue|[Ff]alse|None|null)\b""")
LINES_ABOVE = 8


@dataclass
class Outcome:
    text: str
    resolved: list[tuple[int, str]] = field(default_factory=list)  # the line in the new text, and how
    left: list[tuple[int, str]] = field(default_factory=list)  # the same, and why


def resolved(agent: Agent, reader: sides.Reader, path: str, text: str, versions: markers.Versions) -> Outcome:
    if reader.is_unclear(path):
        raise Failure(UNCLEAR)
    pieces = markers.with_bases(markers.split(text, versions.theirs), versions)
    outcome = Outcome("")
    for number, piece in enumerate(pieces):
        if isinstance(piece, Conflict):
            line = outcome.text.count("\n") + 1
            verdict = reader.verdict(path, piece, "\n".join(outcome.text.split("\n")[-LINES_ABOVE:]))
            if syntax.is_source(path) and not verdict.is_whole:
                piece = renames.carried_over(piece, versions)
            fault = partial(faults.in_file, path, versions, pieces, number)
            lines, how = _decided(agent, path, piece, verdict, reader.request, fault)
            (outcome.left if lines is None else outcome.resolved).append((line, how))
            pieces[number] = pieces[number] if lines is None else lines
        outcome.text += markers.joined([pieces[number]])
    return outcome if outcome.resolved else Outcome(text, left=_as_marked(text, outcome))


def _as_marked(text: str, outcome: Outcome) -> list[tuple[int, str]]:
    """A file in which nothing was resolved stays as git wrote it."""
    return [(syntax.conflict_markers(text)[0], outcome.left[0][1])]


def _decided(
    agent: Agent, path: str, conflict: Conflict, verdict: sides.Verdict, request: str, fault: Callable[[str], str]
) -> tuple[str | None, str]:
    label = conflict.our_label if verdict.side == "ours" else conflict.their_label
    if verdict.side and verdict.is_whole:
        return getattr(conflict, verdict.side), f"the side of {label} was taken"
    if LOCK_FILE.search(path):
        return None, GENERATED
    lines = None if verdict.takes_away else combining.combined(path, conflict, verdict.side)
    if lines is not None and not (faults.has_a_change_twice(conflict, lines) or fault(lines)):
        is_a_pick = not verdict.side and _lacks_a_version(conflict, lines)
        if all(value in lines for value in verdict.values) and not (is_a_pick and verdict.is_spoken_of):
            return lines, WON.format(label) if verdict.side else HIGHER if is_a_pick else COMBINED
    wish = request if verdict.winners or verdict.is_spoken_of else ""
    if not wish and _is_a_choice(conflict):
        return None, CONTRADICTING
    if not (conflict.ours.strip() and conflict.theirs.strip()):
        removed, changed = sorted([conflict.ours, conflict.theirs], key=len)
        outcomes = {"keep": (changed, KEPT), "delete": (removed, DELETED)}
        return outcomes.get(asking.keep_or_delete(agent, changed, wish), (None, CONTRADICTING))
    lines = asking.written(agent, path, conflict, wish, fault)
    return lines, NOT_COMBINED if lines is None else WRITTEN


def _lacks_a_version(conflict: Conflict, lines: str) -> bool:
    versions = combining.VERSION.findall(conflict.ours + conflict.theirs)
    return any(each not in lines and each not in (conflict.base or "") for each in versions)


def _is_a_choice(conflict: Conflict) -> bool:
    """One side has removed what the other has changed, or the two differ only in a value."""
    ours, theirs = (VALUE.sub("0", each).strip() for each in (conflict.ours, conflict.theirs))
    return ours == theirs or not (ours and theirs)

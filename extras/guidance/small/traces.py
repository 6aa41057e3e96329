"""Find the wishes of a task that have left no trace in the changes. A small model does one, and reports them all."""

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass

from extras.guidance.small.editing.locations import Location
from extras.guidance.small.editing.wording import quotations
from extras.guidance.small.wishes import telling_words
from support.workspace import hunks, syntax

WORD = re.compile(r"\w+(?:\.\d+)*")
# A call, a name with an underscore or a capital inside, a capital within a sentence, or a number of several digits.
AS_CODE = re.compile(r"\b(?:\w+(?=\()|\w*_\w+|[A-Za-z]+[A-Z]\w*|(?<=[a-z] )[A-Z]\w+|\d[\d.]*\d)")


@dataclass(frozen=True)
class Place:
    """The lines that came and went in one definition, or in one stretch outside any."""

    path: str
    name: str
    text: str


def places(path: str, before: str, after: str) -> list[Place]:
    old, new = hunks.lines_of(before), hunks.lines_of(after)
    head, tail = hunks.common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = [(0, len(old), 0, len(new))]
    if min(len(old), len(new)) <= hunks.SLOW_DIFF_LINES:
        runs = [each[1:] for each in difflib.SequenceMatcher(None, old, new).get_opcodes() if each[0] != "equal"]
    sides = [(old, _owners(path, before)), (new, _owners(path, after))]
    found: dict[tuple[str, int], list[str]] = defaultdict(list)
    for number, run in enumerate(runs):
        for (lines, owners), (start, end) in zip(sides, (run[:2], run[2:]), strict=True):
            for index in range(start, end):
                name = owners.get(head + index, "")
                if lines[index].strip():
                    found[name, 0 if name else number].append(lines[index])
    return [Place(path, name, "".join(lines)) for (name, _), lines in found.items()] or [Place(path, "", "")]


def _owners(path: str, text: str) -> dict[int, str]:
    """The innermost definition of each line."""
    return {index: each.name for each in syntax.definitions(path, text) for index in range(each.first - 1, each.last)}


def reaches(changed: list[Place], location: Location, before: str) -> bool:
    """Whether something has changed in the definition that held these lines."""
    owners = _owners(location.path, before)
    names = {owners.get(number - 1, "") for number in (location.first, location.last)}
    return any(place.path == location.path and place.name in names for place in changed)


def missing(wishes: list[str], changed: list[Place]) -> list[str]:
    """What several wishes say proves nothing about any one of them."""
    text = "\n".join(f"{place.path} {place.name} {place.text}" for place in changed)
    written = set(WORD.findall(text))
    defined = {place.name.rpartition(".")[2] for place in changed}
    left = []
    for wish in wishes:
        others = " ".join(each for each in wishes if each != wish)
        own = set(WORD.findall(wish)) - set(WORD.findall(others))
        marks = own.intersection(WORD.findall(" ".join(quotations(wish) + AS_CODE.findall(wish))))
        marks -= {"None", "True", "False"}
        if own & defined or marks & written:
            continue
        echoes = (telling_words(wish) - telling_words(others)) & telling_words(text)
        if marks or (len(changed) < len(wishes) and not echoes):
            left.append(wish)
    return left

"""Put a small model's reply for a block of configuration in its place."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from extras.guidance.small.configs import blocks
from extras.guidance.small.configs.outline import KEY
from extras.guidance.small.editing.splitting import Part
from support.workspace import syntax
from support.workspace.hunks import lines_of


def spliced(path: str, part: Part, code: str, change: str) -> str:
    """The whole file. The reply may have more of it than was asked for, or only what is new."""
    before = "".join(part.lines)
    if _is_only_new(part, code, change):
        is_a_section = part.lines[part.start][0].strip() and len(lines_of(code)) > 1 and part.end - part.start > 1
        old = part.text.removesuffix("\n") + ("\n\n" if is_a_section else "\n")
        tries = [part.replaced_by(old + part.indented(code))]
    else:
        pieces = _with_commas(path, part, code)
        tries = [place.replaced_by(each) for each in pieces for place in (_widened(part, each), part)]
    return next((each for each in tries if not syntax.new_problem(path, before, each)), tries[0])


def _is_only_new(part: Part, code: str, change: str) -> bool:
    old, new = (set(map(_head, filter(str.strip, lines_of(text)))) for text in (part.text, code))
    return blocks.only_adds(change) and old.isdisjoint(new)


def _head(line: str) -> str:
    key = KEY.match(line.strip())
    return key[1] if key else line.strip()


def _widened(part: Part, code: str) -> Part:
    """With the lines before and after it that the reply has copied too. A key that stands once may have changed."""
    heads = Counter(map(_head, part.lines))

    def marks(lines: Iterable[str]) -> list[str]:
        return [_head(line) if heads[_head(line)] == 1 else line.strip() for line in lines]

    given, own = marks(lines_of(code)), marks(lines_of(part.text))
    if own[0] not in given:
        return part
    first = given.index(own[0])
    above = _copied(marks(reversed(part.lines[: part.start])), Counter(given[:first]))
    below = _copied(marks(part.lines[part.end :]), Counter(given[first:]) - Counter(own))
    return replace(part, start=part.start - above, end=part.end + below)


def _copied(lines: list[str], given: Counter[str]) -> int:
    """How many of the first lines are among the given ones."""
    count = 0
    for number, line in enumerate(lines, 1):
        if line:
            if not given[line]:
                break
            given[line] -= 1
            count = number
    return count


def _with_commas(path: str, part: Part, code: str) -> list[str]:
    """A model makes a piece of JSON whole: it drops the last comma, or puts braces around it."""
    if not path.endswith(".json"):
        return [code]
    braced = re.fullmatch(r"(?s)\{\n(.*\n)\}\n", code)
    pieces = [code, braced[1]] if braced else [code]
    ending = ",\n" if part.text.rstrip().endswith(",") else "\n"
    return [code, *(each.rstrip().removesuffix(",") + ending for each in pieces)]

"""Choose the block of a configuration file that a small model writes anew. Given it all, it copies it unchanged."""

import re
from itertools import takewhile

from extras.guidance.small.configs import outline, topics
from extras.guidance.small.configs.outline import CLOSING, COMMENT, Entry
from extras.guidance.small.editing import wording
from extras.guidance.small.editing.splitting import Part

STYLESHEETS = (".css", ".scss", ".less")
ADDING = re.compile(r"(?i)\b(?:add|append|insert|include|ignore)\b")
NOT_ONLY_ADDING = re.compile(
    r"(?i)\b(?:remov|delet|drop|rid\b|stop|replac|renam|mov|chang|switch|instead|bump|upgrad|updat|sort|every|each|all\b)"
)
SHORT = 500  # characters of a file that is written whole
MOST_LINES = 30  # of a block
NEAR_LINES = 5  # on each side of a line in a longer one
MOST_TIED = 200
NEAR = 0.95  # of the best line's score, for another to be meant too


def only_adds(said: str) -> bool:
    return bool(ADDING.search(said)) and not NOT_ONLY_ADDING.search(said)


def meant(path: str, lines: list[str], said: str, most_chars: int) -> list[Part]:
    """The likeliest first. There are none where the usual choice is better, such as all of a short file."""
    size = sum(map(len, lines))
    if size <= SHORT or wording.AT_THE_END.search(said) or wording.AT_THE_TOP.search(said):
        return []
    is_long = size > most_chars
    if not (topics.NAME.search(path) or (is_long and path.endswith(STYLESHEETS))):
        return []
    every = outline.entries(path, lines)
    best = _closest(every, said)[:MOST_TIED]
    if only_adds(said):
        best = best[:1] or every[-1:]
    found: list[Part] = []
    for entry in best:
        is_inherited = any(each in best and best.index(each) < best.index(entry) for each in entry.parents)
        if not is_inherited and not any(each.start <= entry.index < each.end for each in found):
            found.append(_around(lines, every, entry, most_chars))
            if len(found) > 2:
                break
    return found if is_long or len(found) == 1 else []


def _closest(every: list[Entry], said: str) -> list[Entry]:
    """Of equal lines, those with the fewest other words come first. There are none if all fit alike."""
    scored, wanted = dict(zip(every, outline.scores(every, said), strict=True)), outline.tokens(said)
    settings = [score for entry, score in scored.items() if not COMMENT.match(entry.text)]
    if max(scored.values(), default=0) <= min(settings, default=0):
        return []
    least = NEAR * max(scored.values())
    near = [entry for entry in every if scored[entry] >= least]
    return sorted(near, key=lambda entry: (-scored[entry], len(outline.tokens(entry.address) - wanted)))


def end_of(every: list[Entry], head: Entry) -> int:
    """The index of the line after all that stands under it."""
    within = takewhile(lambda each: head in each.parents or COMMENT.match(each.text), every[every.index(head) + 1 :])
    return max((each.index for each in within if head in each.parents), default=head.index) + 1


def _around(lines: list[str], every: list[Entry], entry: Entry, most_chars: int) -> Part:
    """The widest short block with that line. A long block is shown by its first entries."""
    for head in (*entry.parents, entry):
        block = Part(lines, head.index, end_of(every, head))
        if 1 < block.end - block.start <= MOST_LINES and len(block.text) <= most_chars:
            return block
    if first := next((each for each in every if entry in each.parents), None):
        return _around(lines, every, first, most_chars)
    near = _with_neighbours(lines, every, entry)
    return near if len(near.text) <= most_chars else Part(lines, entry.index, entry.index + 1)


def _with_neighbours(lines: list[str], every: list[Entry], entry: Entry) -> Part:
    """Whole entries only, as a model would close a bracket that is left open."""
    near = [each for each in every if each.parents == entry.parents and abs(each.index - entry.index) <= NEAR_LINES]
    last = entry.index + NEAR_LINES + 1
    whole = [each for each in near if end_of(every, each) <= last and not CLOSING.match(each.text)] or [entry]
    return Part(lines, whole[0].index, end_of(every, whole[-1]))

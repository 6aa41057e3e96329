"""Tell the user when the model, asked for a change everywhere, has made it in only some places."""

import re
from collections.abc import Iterator

from extras.guidance.small import briefing, wishes
from extras.guidance.small.progress import MOST_COMPARED, Progress
from extras.guidance.small.sweeps import hits, reading, scope
from extras.guidance.small.sweeps.swaps import Swap
from support.text import names
from support.workspace.hunks import SLOW_DIFF_LINES, lines_of, opcodes

TOKEN = re.compile(r"\w+(?:[./@-]\w+)*|\W")
LEFT = "`{}` became `{}` in some places, and still stands in {}. Check whether it should."
SHORTEST = 4  # characters of a text that is worth looking for
MOST_TEXTS, MOST_FILES = 3, 50


def warnings(now: Progress) -> list[str]:
    wish = scope.without_spared(now.wanted[: wishes.MOST_CHARS])
    if not reading.EVERYWHERE.search(wish) or not any(turn.action == "edit" for turn in now.actions):
        return []
    present = briefing.texts(now.agent, now.changed[:MOST_COMPARED])
    swaps = [swap for path, text in present.items() for swap in _made(now.original(path) or "", text)]
    within = scope.of(wish, now.wanted, now.files) if swaps else None
    if not within:
        return []
    said = []
    for swap in list(dict.fromkeys(swaps))[:MOST_TEXTS]:
        if paths := _holding(now, swap, within.files):
            said.append(LEFT.format(swap.old, swap.new, names(paths)))
    return said


def _made(before: str, after: str) -> Iterator[Swap]:
    """From each line in which one text has taken the place of a like one, and nothing else has changed."""
    old, new = lines_of(before), lines_of(after)
    for tag, first, last, start, end in opcodes(old, new) if len(old) <= SLOW_DIFF_LINES else []:
        if tag == "replace" and last - first == end - start:
            for was, now in zip(map(TOKEN.findall, old[first:last]), map(TOKEN.findall, new[start:end]), strict=True):
                swaps = {Swap(*pair) for pair in zip(was, now, strict=False) if pair[0] != pair[1]}
                if len(was) == len(now) and len(swaps) == 1:
                    yield from (swap for swap in swaps if len(swap.old) >= SHORTEST and swap.is_alike)


def _holding(now: Progress, swap: Swap, files: set[str]) -> list[str]:
    work = now.agent.work
    paths = [path for path in hits.files_with(work, swap) if path in files][:MOST_FILES]
    found = hits.found(work, swap, briefing.texts(now.agent, paths))
    return list(dict.fromkeys(hit.path for hit in found if not hit.is_fixed))

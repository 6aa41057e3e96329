"""Settle whether a task is a sweep, and which lines it changes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from extras.guidance.small import briefing, wishes
from extras.guidance.small.renaming.writing import MOST_RENAMED
from extras.guidance.small.sweeps import doubts, hits, places, reading, scope, versions
from extras.guidance.small.sweeps.swaps import Swap
from llm import Agent
from support.workspace.hunks import lines_of

FEWEST_LINES = 2  # one line is an ordinary edit, and may need more than the new text
MOST_FILES = 50_000


@dataclass
class Sweep:
    swap: Swap
    lines: dict[str, set[int]]  # by file, counted from 0
    left: list[str]  # the files in which the old text also stands and stays


@dataclass
class Plan:
    project: str
    sweeps: list[Sweep] = field(default_factory=list)
    is_all: bool = True  # the task asks for nothing else

    def applied(self, path: str, text: str) -> str:
        """All at once, so that one sweep's new text is not another's old one."""
        lines = lines_of(text)
        for index, line in enumerate(lines):
            swaps = [each.swap for each in self.sweeps if index in each.lines.get(path, ())]
            found = {each.start(): (each, swap) for swap in swaps for each in swap.found_in(line, self.project)}
            pieces, done = [], 0
            for start, (each, swap) in sorted(found.items()):
                if start >= done:
                    pieces += [line[done:start], swap.text_for(each)]
                    done = each.end()
            lines[index] = "".join([*pieces, line[done:]])
        has_lost_its_top = lines[:1] == [""]
        return "".join(lines).lstrip("\n") if has_lost_its_top else "".join(lines)


def plan(agent: Agent, task: str) -> Plan:
    found = Plan(agent.work.root.name)
    asked = wishes.split(task) if len(task) <= wishes.MOST_CHARS else []
    if any(wish.endswith(":") for wish in asked):  # "Fix the README: replace a with b"
        asked = [task]
    for wish in filter(str.strip, map(scope.without_spared, asked)):
        swaps = reading.swaps(wish) or versions.swaps(agent, wish)
        sweeps = [_sweep(agent, swap, swaps, _blanked(wish, swaps), task) for swap in swaps]
        usable = [each for each in sweeps if each]
        if sum(len(lines) for each in usable for lines in each.lines.values()) < FEWEST_LINES:
            usable = []
        found.sweeps += usable
        found.is_all = found.is_all and bool(usable) and len(usable) == len(sweeps)
    return found


def _blanked(wish: str, swaps: list[Swap]) -> str:
    texts = sorted({text for swap in swaps for text in (swap.old, swap.new) if text}, key=len, reverse=True)
    either = "|".join(map(re.escape, texts))
    return re.sub(rf"""(?<![\w/.])[`"']*(?:{either})(?:\(\))?[`"']*(?![\w/]|\.\w)""", scope.BLANK, wish)


def _sweep(agent: Agent, swap: Swap, siblings: list[Swap], wish: str, task: str) -> Sweep | None:
    work = agent.work
    files = work.tree.walk(MOST_FILES) if doubts.is_called_for(swap, wish) else []
    is_a_file = "." in swap.old and any(f"/{path}".endswith(f"/{swap.old}") for path in files)  # to be moved, then
    within = scope.of(wish, task, files) if files and not is_a_file else None
    if not within or doubts.has_other_words(swap, " ".join(each.subject for each in siblings), wish, files):
        return None
    paths = hits.files_with(work, swap)
    if len(paths) > MOST_RENAMED:
        return None
    texts = briefing.texts(agent, paths)
    every = hits.found(work, swap, texts)
    meant = hits.meant(every, swap, within, wish)
    if not meant or hits.need_more_than_text(meant, swap, wish):
        return None
    if doubts.is_an_example(meant, swap, wish) or doubts.names_a_file_in_passing(meant, wish, task, files):
        return None
    lines = defaultdict(set)
    for hit in meant:
        lines[hit.path].add(hit.number)
    left = [hit.path for hit in every if hit.number not in lines.get(hit.path, ())]
    left += [path for path in paths if path not in texts]
    return Sweep(swap, dict(lines), [path for path in dict.fromkeys(left) if not places.GENERATED.search(path)])

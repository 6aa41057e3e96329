"""Settle whether a task is a sweep, and which lines it changes."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from extras.guidance.small import briefing, wishes
from extras.guidance.small.renaming.writing import MOST_RENAMED
from extras.guidance.small.sweeps import hits, places, reading, scope, versions
from extras.guidance.small.sweeps.swaps import Swap
from llm import Agent
from support.conversation.context.survey import TEST_FILE
from support.workspace.hunks import lines_of

FEWEST_LINES = 2  # one line is an ordinary edit, and may need more than the new text
MOST_FILES = 50_000
RENAMING = re.compile(r"(?i)renam")
GOING_AWAY = re.compile(r"(?i)\b(?:deprecat|retir|end.of.life)")
PLAINLY = re.compile(rf"(?i)\b(?:{reading.REPLACING}|everywhere|throughout|spell\w*|typo|in (?:\w+ ){{0,2}}tests?)\b")
A_VERSION = re.compile(r"v|\d+\.\d|20[12]\d$")  # or a year
A_FUNCTION = re.compile(r"(?<![\w./-])(?:\w+_\w+|[a-z]+[A-Z]\w+|\w+(?=\(\))|[A-Z]\w+\.[a-z]\w{4,})(?![\w/-]|\.\w)")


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
        return "".join(lines) if lines[:1] != [""] else "".join(lines).lstrip("\n")


def plan(agent: Agent, task: str) -> Plan:
    found = Plan(agent.work.root.name)
    for wish in wishes.split(task) if len(task) <= wishes.MOST_CHARS else []:
        wish = scope.without_spared(wish)
        swaps = reading.swaps(wish) or versions.swaps(agent, wish)
        sweeps = [_sweep(agent, found.project, swap, _blanked(wish, swaps), task) for swap in swaps]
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


def _sweep(agent: Agent, project: str, swap: Swap, wish: str, task: str) -> Sweep | None:
    work = agent.work
    files = work.tree.walk(MOST_FILES) if _is_called_for(swap, wish) else []
    is_a_file = "." in swap.old and any(f"/{path}".endswith(f"/{swap.old}") for path in files)  # to be moved, then
    within = scope.of(wish, task, files) if files and not is_a_file else None
    if not within:
        return None
    paths = hits.files_with(work, swap)
    if len(paths) > MOST_RENAMED:
        return None
    texts = briefing.texts(agent, paths)
    every = [hit for path, text in texts.items() for hit in hits.found(swap, project, path, text)]
    meant = hits.meant(every, swap, within)
    if not meant or hits.need_more_than_text(meant, swap, wish) or _is_an_example(meant, swap, wish):
        return None
    lines = defaultdict(set)
    for hit in meant:
        lines[hit.path].add(hit.number)
    left = [hit.path for hit in every if hit.number not in lines.get(hit.path, ())]
    left += [path for path in paths if path not in texts]
    return Sweep(swap, dict(lines), [path for path in dict.fromkeys(left) if not places.GENERATED.search(path)])


def _is_an_example(meant: list[hits.Hit], swap: Swap, wish: str) -> bool:
    """A report of a bug quotes a result, which then stands in the tests and the documents, and not in the code."""
    in_tests = any(TEST_FILE.search(hit.path) for hit in meant)
    if not in_tests or not swap.new or any(not hit.is_prose and not TEST_FILE.search(hit.path) for hit in meant):
        return False
    return not (swap.is_of_addresses or PLAINLY.search(wish) or GOING_AWAY.search(wish))


def _is_called_for(swap: Swap, wish: str) -> bool:
    """Without a word such as "everywhere", "change the timeout from 30 to 60" is about one place."""
    if not (swap.old.strip() and swap.old.isprintable()):
        return False
    if RENAMING.search(wish) and swap.old.isidentifier() and not reading.OF_TEXT.search(wish):
        return False
    has_subject = bool(places.telling(swap.subject))
    if swap.is_of_numbers and not has_subject and len(swap.old) <= 2:
        return False
    if not swap.new:
        return bool(reading.EVERYWHERE.search(wish) or re.search(r"(?i)\b(?:lines|imports|comments|headers)\b", wish))
    if swap.is_of_addresses or reading.EVERYWHERE.search(wish) or GOING_AWAY.search(wish):
        return True
    if swap.is_of_numbers:
        return bool(A_VERSION.match(swap.old) or (not has_subject and re.search(f"(?i){reading.REPLACING}", wish)))
    return not (has_subject or A_FUNCTION.search(wish))

"""The parts of long files that a task points to, for the prompt of a small model."""

import re
from itertools import chain, pairwise, zip_longest
from pathlib import PurePath

from extras.guidance.small import wishes
from extras.guidance.small.editing import locations, parts, splitting
from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.editing.splitting import Part
from support.conversation.context import survey
from support.workspace import syntax

MOST_CHARS = 4000
MOST_PARTS = 4
MOST_OTHER_CHARS = 1500  # of a file that is not code and only shares words with the task


def chosen(texts: dict[str, str], task: str, room: int, may_guess: bool) -> list[tuple[str, Part]]:
    """From the long ones of `texts`, which has the files closest to the task first."""
    room, task = min(room, MOST_CHARS), task[:2000]
    shown: list[tuple[str, Part]] = []
    located = locations.find(task, list(texts))
    by_wish = [
        _at_lines(texts, [each for each in located if each.is_in(wish)], wish, room)
        or _pointed_to(texts, wish, room, may_guess)
        for wish in wishes.split(task)
    ]
    for name, part in filter(None, chain.from_iterable(zip_longest(*by_wish))):
        if len(part.text) <= room and len(shown) < MOST_PARTS and (name, part) not in shown:
            shown.append((name, part))
            room -= len(part.text)
    return shown


def worth_showing(texts: dict[str, str], shown: list[tuple[str, Part]], task: str) -> list[str]:
    """Beside the parts: files that are closer to the task, that it names, or that define a name in it."""
    first = min(list(texts).index(name) for name, _ in shown)
    wanted = []
    for index, (name, text) in enumerate(texts.items()):
        is_closer = index < first and (is_code(name) or len(text) <= MOST_OTHER_CHARS)
        is_close = (is_closer or defines_a_word(name, text, task)) and not survey.TEST_FILE.search(name)
        if (is_close or is_named(name, task)) and name not in dict(shown):
            wanted.append(name)
    return wanted


def defined_names(name: str, text: str) -> set[str]:
    """Without their classes."""
    return {each.name.rpartition(".")[2] for each in syntax.definitions(name, text)}


def defines_a_word(name: str, text: str, task: str) -> bool:
    """Or two words in a row: "the late fee" may be `lateFee` or `late_fee`."""
    defined = defined_names(name, text)
    compounds = {each.replace("_", "").lower() for each in defined if re.search(r"[a-z][_A-Z]", each)}
    pairs = map("".join, pairwise(re.findall(r"\w+", task.lower())))
    return not (defined.isdisjoint(re.findall(r"\w{4,}", task)) and compounds.isdisjoint(pairs))


def is_code(name: str) -> bool:
    return syntax.is_source(name) and not survey.TEST_FILE.search(name)


def is_named(name: str, task: str) -> bool:
    """Also by a word that may be just English, as in "the history" for HISTORY.rst."""
    stem = PurePath(name).stem
    if changelogs.is_the_projects(name) and _has_word(task, "changelog"):
        return True
    return is_surely_named(name, task) or (stem.isupper() and _has_word(task, stem))


def is_surely_named(name: str, task: str) -> bool:
    return _has_word(task, "README" if name.startswith("README") else PurePath(name).name)


def _has_word(task: str, word: str) -> bool:
    return bool(re.search(rf"(?i)(?<![\w.-]){re.escape(word)}\b", task))


def _at_lines(texts: dict[str, str], located: list[locations.Location], task: str, room: int) -> list[tuple[str, Part]]:
    """The parts with these lines, and those that the task names beyond doubt."""
    long = [each for each in located if len(texts[each.path]) > parts.MOST_CHARS]
    found = [(each.path, part) for each in long for part in locations.parts_at(each, texts[each.path], room)]
    if not found:
        return []
    named = _pointed_to(texts, task, room, may_guess=False)
    return found + [(name, part) for name, part in named if parts.is_named_as_code(part, task)]


def _pointed_to(texts: dict[str, str], task: str, room: int, may_guess: bool) -> list[tuple[str, Part]]:
    long = {name: text for name, text in texts.items() if len(text) > parts.MOST_CHARS}
    sources = [name for name in texts if is_code(name)]
    split = {name: splitting.split(name, long[name], room) for name in sources if name in long}
    found = []
    for name, text in long.items():
        if is_named(name, task):
            found += [(name, part) for part in parts.candidates(name, text, task, "", room)]
    for name, every in split.items():
        found += [(name, part) for part in parts.named(every, task) or parts.within_named_classes(every, task)]
    if found or not may_guess or not sources or sources[0] not in split:
        return found
    return [(sources[0], part) for part in parts.closest(split[sources[0]], task)]

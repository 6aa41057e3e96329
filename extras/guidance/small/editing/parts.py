"""Choose the lines that a small model writes anew: all of a short file, a function or a paragraph of a long one."""

import re

from extras.guidance.small.compiled import members
from extras.guidance.small.configs import blocks
from extras.guidance.small.editing import namesakes, splitting, wording
from extras.guidance.small.editing.documents import passages
from extras.guidance.small.editing.splitting import Part as Part
from support.workspace.hunks import lines_of

MOST_CHARS = 5000
MOST_CANDIDATES = 5
MOST_GUESSES = 3  # where nothing is named
KINDS = "function|method|property|class|constant|variable"
LINKS = r"(?:to|in|on|of|at|as|for|with|from)\b"  # "add a method to Job" is not about a method called `to`


def to_rewrite(path: str, text: str, change: str, task: str, most_chars: int) -> Part:
    return candidates(path, text, change, task, most_chars)[0]


def candidates(path: str, text: str, change: str, task: str, most_chars: int) -> list[Part]:
    """The parts that a change may be meant for, the likeliest first."""
    lines, most_chars = lines_of(text), min(most_chars, MOST_CHARS)
    change, task = (wording.SPARED.sub("", wording.plain(said)) for said in (change, task))
    said = f"{change}\n{task}"
    if found := blocks.meant(path, lines, said, most_chars):
        return found
    if len(text) <= most_chars:
        return [Part(lines, 0, len(lines))]
    every = splitting.split(path, text, most_chars)
    if not every:
        return [passages.meant(path, lines, change, task, most_chars)]
    owners = _owners_meant(every, change, task)
    # "total should raise PriceError" is no change to PriceError.
    if named(every, wording.USING.sub("", said)):
        change, task = wording.USING.sub("", change), wording.USING.sub("", task)
    by_change, by_task = named(every, change, owners), named(every, task)
    # A plain word such as `first` may be just English, unless the task has it too.
    certain = [part for part in by_change if part in by_task or is_named_as_code(part, change)]
    found = certain or by_task + [part for part in by_change if part not in by_task]
    found = _without_namesakes(found, owners)
    found = _written_out(found, said) or found
    declaring = members.declaring(path, every, owners, change)
    others = [part for part in found if part.name and part.defines[0] not in owners]  # than the constructors
    if declaring and not any(is_named_as_code(part, change) for part in others):
        found = declaring[:MOST_GUESSES] + [part for part in found if part not in declaring]
    elif wording.OUTSIDE_CLASSES.search(change):
        found = [part for part in found if not part.owner] or found
    elif set(owners) - _classes(every):
        found = [part for part in found if part.name][: MOST_CANDIDATES - MOST_GUESSES] + closest(every, said, owners)
    elif owners and not any(part.owner for part in found) and (owners_named(every, change) or not certain):
        found = found[: MOST_CANDIDATES - 1] + closest(every, said, owners)
    return namesakes.settled(path, found or closest(every, said, owners), change, task)[:MOST_CANDIDATES]


def forgotten(path: str, original: str, text: str, task: str) -> list[Part]:
    """The functions of a long file that a task tells to do something, and that are as they were."""
    told = {name for pair in wording.TOLD_TO.findall(task) for name in pair}
    if not told or len(original) <= MOST_CHARS:
        return []
    every = splitting.split(path, original, MOST_CHARS)
    meant = [part for part in named(every, task) if part.name and part.defines[0] in told]
    meant = namesakes.settled(path, meant, task, task)
    present = {(part.name, part.text.rstrip()): part for part in splitting.split(path, text, MOST_CHARS)}
    twins = [(part.defines[0], present.get((part.name, part.text.rstrip()))) for part in meant]
    changed = {name for name, twin in twins if not twin}
    # If one of two namesakes has changed, the other is meant too only where the task says the name twice.
    return [twin for name, twin in twins if twin and (name not in changed or task.count(name) > 1)]


def named(every: list[Part], said: str, owners: list[str] | None = None) -> list[Part]:
    """The parts whose names stand in a text: those written as code first, and otherwise in the text's order."""
    said = wording.with_special_methods(said)
    order = {word: index for index, word in enumerate(dict.fromkeys(re.findall(r"\w+", said)))}
    owners = owners or owners_named(every, said)
    found = []
    for part in every:
        names = [name for name in part.defines if name in order]
        if not names:
            continue
        as_code = is_named_as_code(part, said)
        is_far_fetched = owners and part.owner not in owners and (part.owner or not part.name)
        if as_code or (max(map(len, names)) > 2 and not is_far_fetched):
            found.append(((not as_code, min(order[name] for name in names), part.owner not in owners), part))
    found.sort(key=lambda pair: pair[0])
    return _without_namesakes([part for _, part in found], owners)


def _without_namesakes(found: list[Part], owners: list[str]) -> list[Part]:
    """A text that names Cart and `total` does not mean `Order.total`."""
    settled = {name for part in found if part.owner in owners for name in part.defines}
    settled |= {owner.rpartition(".")[2] for owner in owners if owner.rpartition(".")[0] in owners}
    return [part for part in found if part.owner in ("", *owners) or not settled.intersection(part.defines)]


def is_named_as_code(part: Part, said: str) -> bool:
    said = wording.with_special_methods(said)
    for name in map(re.escape, part.defines):
        marked = rf"[`.]{name}\b|\b{name}(?:[`(]| (?:{KINDS})\b)|\b(?:def|{KINDS}) (?!{LINKS}){name}\b"
        if re.search(rf"\b{name}\b" if re.search(r"[_\d]|.[A-Z]", name) else marked, said):
            return True
    return False


def _written_out(found: list[Part], said: str) -> list[Part]:
    """The functions of which the text has another version, as a diagnosis does that ends with the corrected code."""
    code = said.partition("```")[2]
    for part in found:  # a mere quotation corrects neither its function nor a namesake
        code = code.replace(part.text.strip(), "")
    heads = [(part, re.search(rf"(?m)^.*\b{re.escape(part.defines[0])}\(", part.text)) for part in found if part.name]
    return [part for part, head in heads if head and re.search(rf"(?m)^\s*{re.escape(head[0].strip())}", code)]


def owners_named(every: list[Part], said: str) -> list[str]:
    spoken = set(re.findall(r"\w+", said))
    return [owner for owner in dict.fromkeys(part.owner for part in every) if owner.rpartition(".")[2] in spoken]


def _owners_meant(every: list[Part], change: str, task: str) -> list[str]:
    """A function that is too long for one part owns its paragraphs. But its name does not say which class is meant."""
    holders = _classes(every)
    by_change, by_task = owners_named(every, change), owners_named(every, task)
    classes = [owner for owner in by_change if owner in holders] or [owner for owner in by_task if owner in holders]
    functions = [owner for owner in by_change or by_task if owner not in holders]
    return classes + [owner for owner in functions if not classes or owner.rpartition(".")[0] in ("", *classes)]


def _classes(every: list[Part]) -> set[str]:
    return {(part.name or part.owner).rpartition(".")[0] for part in every}


def within_named_classes(every: list[Part], said: str) -> list[Part]:
    return closest(every, said) if owners_named(every, said) else []


def closest(every: list[Part], said: str, owners: list[str] | None = None) -> list[Part]:
    """The parts that share the rarest words with a text, within the classes that it names."""
    owners = owners or owners_named(every, said)
    owners = [owner for owner in owners if not any(other.startswith(f"{owner}.") for other in owners)]
    pool = [part for part in every if part.owner in owners] or every
    most = MOST_GUESSES
    if wording.ABOUT_A_FUNCTION.search(said):
        pool = [part for part in pool if part.name] or pool
        if len(owners) == 1 and wording.ADDING.search(said):  # a new method may stand beside any other
            most = 1
    # A word of a part's own name counts for more than one in its body.
    bodies = wording.scores([part.text for part in pool], said)
    heads = wording.scores([" ".join(part.defines) for part in pool], said)
    order = sorted(range(len(pool)), key=lambda index: (bodies[index] + heads[index], index), reverse=True)
    return [pool[index] for index in order[:most]]

"""The types that a task touches, without comments and the bodies of functions. Unseen, their fields get made up."""

import re
from collections import defaultdict

from extras.guidance.small.compiled import SUFFIXES
from support.text import first_lines
from support.workspace import syntax
from support.workspace.hunks import lines_of

MOST_OF_ONE = 1200  # characters
COMMENT = re.compile(r"\s*(?://|/\*|\*[ /\n])")
OF_A_TRAIT = re.compile(r"(?:unsafe )?impl\b.* for ")
NO_TYPE = re.compile(r"impl\b|(?:pub\S* )?mod ")


def for_words(texts: dict[str, str], said: str, room: int) -> dict[str, str]:
    """By file: the types that `said` names, and then those that they name."""
    types = _types({path: text for path, text in texts.items() if path.endswith(SUFFIXES)})
    shown: dict[str, list[str]] = defaultdict(list)
    waiting = _named(said, types)
    for name in waiting:
        path, text = types[name]
        if len(text) <= room:
            shown[path].append(text)
            room -= len(text)
            waiting += [other for other in _named(text, types) if other not in waiting]
    return {path: "\n".join(found) for path, found in shown.items()}


def _named(text: str, types: dict[str, tuple[str, str]]) -> list[str]:
    return [word for word in dict.fromkeys(re.findall(r"\w+", text)) if word in types]


def _types(texts: dict[str, str]) -> dict[str, tuple[str, str]]:
    """By name, the file and the text. The methods that Go and Rust have in a type's own file go with it."""
    found: dict[str, tuple[str, str]] = {}
    for path, text in texts.items():
        lines, every = lines_of(text), syntax.definitions(path, text)
        members = defaultdict(list)
        for each in every:
            if not each.depth and not OF_A_TRAIT.match(each.signature):
                members[each.name.partition(".")[0]].append(each)
        for name, own in members.items():
            if any(each.is_type and not NO_TYPE.match(each.signature) for each in own):
                heads = [line for each in own for line in _skeleton(lines, each, every)]
                found.setdefault(name, (path, "\n".join(first_lines(heads, MOST_OF_ONE))))
    return found


def _skeleton(lines: list[str], outer: syntax.Definition, every: list[syntax.Definition]) -> list[str]:
    if not outer.is_type:
        return [outer.signature]
    kept = {number: lines[number - 1] for number in range(outer.first, outer.last + 1)}
    for each in every:
        if not each.is_type and outer.first < each.first <= outer.last:
            for number in range(each.first, each.last + 1):
                kept.pop(number, None)
            kept[each.first] = f"{'    ' * each.depth}{each.signature};"
    return [line.rstrip() for _, line in sorted(kept.items()) if line.strip() and not COMMENT.match(line)]

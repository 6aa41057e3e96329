"""Tell apart the functions of one name where their parameters do not: by an `impl`, an `#if` or a line of their own."""

import re

from extras.guidance.small.editing import splitting, wording
from extras.guidance.small.editing.splitting import Part
from support.workspace import syntax

DECLARING = re.compile(r"(?i)\b(?:declaration|prototype)")
SELF = re.compile(r"\bself\.\w")


def marks(path: str, found: list[Part]) -> dict[int, str]:
    """By their first lines, a few words for each of these parts that is such a function."""
    defined = _definitions(path, found)
    marked = {}
    for start, own in defined.items():
        others = [each for each in defined.values() if each.name == own.name and each is not own]
        if not all(_is_an_overload(own, each) for each in others):
            taken = {feature for each in others for feature in _features(each, found[0].lines)}
            unique = (feature for feature in _features(own, found[0].lines) if feature not in taken)
            marked[start] = next(unique, f"at line {own.first}")
    return marked


def settled(path: str, found: list[Part], change: str, task: str) -> list[Part]:
    """Among namesakes the likeliest comes first, and a prototype gives way to its function unless it is spoken of."""
    if not DECLARING.search(change):
        defined = _definitions(path, found)
        bodies = {(each.name, each.variant) for each in defined.values() if not each.is_prototype}
        spare = [start for start, each in defined.items() if each.is_prototype and (each.name, each.variant) in bodies]
        found = [part for part in found if part.start not in spare]
    marked = marks(path, found)
    by_change, by_task = (wording.scores(list(marked.values()), said) for said in (change, task))
    scores = dict(zip(marked, zip(by_change, by_task, strict=True), strict=True))
    twins = [part for part in found if part.start in marked]
    ranked = iter(sorted(twins, key=lambda part: scores[part.start], reverse=True))
    return [next(ranked) if part.start in marked else part for part in found]


def method_meant(path: str, part: Part, code: str, most_chars: int) -> Part | None:
    """The one method of a Python function's name, if the reply for that function needs a `self`."""
    is_a_function = path.endswith(syntax.PYTHON) and part.name and not part.owner
    if not is_a_function or SELF.search(part.text) or not SELF.search(code) or re.search(r"(?m)^\s*class ", code):
        return None
    every = splitting.split(path, "".join(part.lines), most_chars)
    methods = [each for each in every if each.name.endswith(f".{part.name}")]
    return methods[0] if len(methods) == 1 else None


def _definitions(path: str, found: list[Part]) -> dict[int, syntax.Definition]:
    if len(found) < 2 or path.endswith(syntax.PYTHON):
        return {}
    wanted = {(part.name, part.start + 1) for part in found}
    every = syntax.definitions(path, "".join(found[0].lines))
    return {each.first - 1: each for each in every if (each.name, each.first) in wanted}


def _is_an_overload(one: syntax.Definition, other: syntax.Definition) -> bool:
    return one.variant != other.variant and (one.within, one.is_prototype) == (other.within, other.is_prototype)


def _features(function: syntax.Definition, lines: list[str]) -> list[str]:
    """The most telling first. They have no closing brace, at which the model's answer would be cut."""
    own = [line.partition("}")[0].strip()[:60] for line in lines[function.first - 1 : function.last]]
    features = ["as a prototype"] if function.is_prototype else []
    features += [f"in `{head}`" for head in function.within]
    return features + [f"with `{line}`" for line in own if re.search(r"\w", line)]

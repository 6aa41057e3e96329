"""The slips in a rewritten file that can be seen without running it."""

import ast
import re
from collections import Counter

from extras.guidance.small.editing import changelogs, docstrings, layout, unbound, wording
from support.errors import Failure
from support.text import names
from support.workspace import patching, syntax

UNCHANGED = "it is the same as before."
REMOVING = re.compile(r"(?i)\b(?:remov|delet|drop|renam|mov|replac|merg|inlin|extract|split|rid\b)")


class Unusable(Failure):
    """The model gave no sound text."""


class Unchanged(Unusable):
    """The model gave the text as it was."""


def complaint(path: str, before: str, after: str, request: str) -> str:
    """What is wrong with the new text, if anything."""
    if layout.is_same(path, before, after, request):
        return UNCHANGED
    problem = syntax.new_problem(path, before, after)
    if problem:
        return f"it does not parse ({problem})."
    placeholder = patching.placeholder(before, after)
    if placeholder:
        return f"it has `{placeholder}` in the place of real code."
    kept = {each.name for each in syntax.definitions(path, after)}
    lost = [each.name for each in syntax.definitions(path, before) if each.name not in kept]
    removals = "\n".join(filter(REMOVING.search, request.splitlines()))
    lost = [name for name in lost if not _is_spoken_of(name, removals)]
    if wording.ADDING.search(request) and not removals:
        lost += changelogs.lost(path, before, after)
    if lost:
        return f"it leaves out {names(lost)}, which must stay."
    twice = _newly_doubled(path, before, after)
    if twice:
        return f"it defines {names(twice)} twice. Give only the new version."
    if changelogs.misplaced(path, before, after, request):
        return "the new version must come first, and the older ones must stay as they are."
    if _is_mostly_lost(before, after, request):
        return "it leaves out most of the file."
    undefined = unbound.new_names(path, before, after)
    if undefined:
        return f"it uses {names(undefined)} without importing or defining it."
    return ""


def _newly_doubled(path: str, before: str, after: str) -> list[str]:
    """Python would take the last of two definitions without a word."""
    if not path.endswith(syntax.PYTHON) or max(len(before), len(after)) > syntax.LARGEST:
        return []
    try:
        return sorted(_doubles(after) - _doubles(before))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _doubles(source: str) -> Counter[str]:
    """With a decorator, a second function may be meant: a setter, or an overload."""
    found: Counter[str] = Counter()
    for node in ast.walk(syntax.tree(source)):
        if isinstance(node, ast.Module | ast.ClassDef):
            every = [each for each in node.body if isinstance(each, docstrings.Node)]
            defined = [each for each in every if isinstance(each, ast.ClassDef) or not each.decorator_list]
            found += Counter(each.name for each in defined) - Counter({each.name for each in defined})
    return found


def _is_spoken_of(name: str, request: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name.rpartition('.')[2])}(?![\w$])", request))


def lost_lines(old: str, new: str, request: str) -> str:
    """For a window or a paragraph of a long file, whose loss would not show in the size of the whole."""
    return "it leaves out most of the lines." if _is_mostly_lost(old, new, request) else ""


def _is_mostly_lost(old: str, new: str, request: str) -> bool:
    return len(new) < len(old) / 2 and not REMOVING.search(request)

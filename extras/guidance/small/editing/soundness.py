"""The slips in a rewritten file that can be seen without running it."""

import ast
import re
from collections import Counter
from collections.abc import Callable

from extras.guidance.small.editing import changelogs, docstrings, layout, unbound, wording
from support.conversation.context import survey
from support.errors import Failure
from support.text import names
from support.workspace import patching, syntax

UNCHANGED = "it is the same as before."
CHECK = re.compile(r"\b(?:assert|fail\(|raise)")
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
    twice = _new_in(path, before, after, _doubles)
    if twice:
        return f"it defines {names(twice)} twice. Give only the new version."
    lenient = _new_in(path, before, after, _lenient_tests) if survey.TEST_FILE.search(path) else []
    if lenient:
        return f"{names(lenient)} would also pass if nothing were raised. Make it fail then, and use no try."
    if changelogs.misplaced(path, before, after, request):
        return "the new version must come first, and the older ones must stay as they are."
    if _is_mostly_lost(before, after, request):
        return "it leaves out most of the file."
    undefined = unbound.new_names(path, before, after)
    if undefined:
        return f"it uses {names(undefined)} without importing or defining it."
    return ""


def _new_in(path: str, before: str, after: str, find: Callable[[str], Counter[str]]) -> list[str]:
    if not path.endswith(syntax.PYTHON) or max(len(before), len(after)) > syntax.LARGEST:
        return []
    try:
        return sorted(find(after) - find(before))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _lenient_tests(source: str) -> Counter[str]:
    """The tests whose only checks are in an `except` clause."""
    found: Counter[str] = Counter()
    for test in ast.walk(syntax.tree(source)):
        if isinstance(test, ast.FunctionDef) and test.name.startswith("test"):
            handlers = [node for node in ast.walk(test) if isinstance(node, ast.ExceptHandler)]
            handling = "".join(map(ast.unparse, handlers))
            says_must_not_raise = re.search(r"\b(?:fail|raise|assert False)\b", handling)
            checks, within = (len(CHECK.findall(text)) for text in (ast.unparse(test), handling))
            if handlers and checks == within and not says_must_not_raise:
                found[test.name] += 1
    return found


def _doubles(source: str) -> Counter[str]:
    """Python takes the last of two without a word. With a decorator, a second may be meant, as for a setter."""
    found: Counter[str] = Counter()
    for node in ast.walk(syntax.tree(source)):
        if isinstance(node, ast.Module | ast.ClassDef):
            defined = [each for each in node.body if isinstance(each, docstrings.Node) and not each.decorator_list]
            found += Counter(each.name for each in defined) - Counter({each.name for each in defined})
    return found


def _is_spoken_of(name: str, request: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name.rpartition('.')[2])}(?![\w$])", request))


def lost_lines(old: str, new: str, request: str) -> str:
    """For a window or a paragraph of a long file, whose loss would not show in the size of the whole."""
    return "it leaves out most of the lines." if _is_mostly_lost(old, new, request) else ""


def _is_mostly_lost(old: str, new: str, request: str) -> bool:
    return len(new) < len(old) / 2 and not REMOVING.search(request)

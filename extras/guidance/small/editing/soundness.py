"""The slips in a rewritten file that can be seen without running it."""

import ast
import re
from collections import Counter

from extras.guidance.small.configs import slips
from extras.guidance.small.editing import docstrings, layout, overloads, splitting, unbound, wording
from extras.guidance.small.editing.documents import changelogs, fences, paragraphs
from support.errors import Failure
from support.text import names
from support.workspace import patching, syntax, unreachable
from support.workspace.hunks import lines_of

UNCHANGED = "it is the same as before."
REMOVING = re.compile(r"(?i)\b(?:remov|delet|drop|renam|mov|replac|merg|inlin|extract|split|rid\b)")

SHORTENING = re.compile(r"(?i)\b(?:simpl|shorte|refactor|rewrit|convert|instead of|data ?class|named ?tuple)")
RESPELLING = re.compile(r"(?i)private|public|internal|export|underscore|(?:snake|camel|pascal).?case|pep ?8")
RECORD = re.compile(r"(?i)data ?class|named ?tuple|\battrs?\b")
DECORATOR = re.compile(r"\s*(?:@|#\[)([\w.:]+)")  # also Java's annotations and Rust's attributes
GENERATED = re.compile(r"__(?:init|repr|eq|hash|lt|le|gt|ge)__")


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
    if fences.faults(path, after) > fences.faults(path, before):
        return "a code block in it lacks its opening or its closing fence."
    placeholder = patching.placeholder(before, after)
    if placeholder:
        return f"it has `{placeholder}` in the place of real code."
    lost, removals = unasked_losses(path, before, after, request), REMOVING.search(request)
    if not removals and not SHORTENING.search(request):
        lost += overloads.replaced(path, before, after, request)
    if wording.ADDING.search(request) and not removals:
        lost += changelogs.lost(path, before, after)
    if lost:
        return f"it leaves out {names(lost)}, which must stay."
    twice = _newly_doubled(path, before, after) or slips.doubled(path, before, after)
    if twice:
        return f"it defines {names(twice)} twice. Give only the new version."
    if paragraphs.are_repeated(path, before, after, request):
        return "it has some of the old lines twice."
    if changelogs.misplaced(path, before, after, request):
        return "the new version must come first, and the older ones must stay as they are."
    if _is_mostly_lost(before, after, request) and not _only_shortens(path, before, after, request):
        return "it leaves out most of the file."
    undefined = unbound.new_names(path, before, after)
    if undefined:
        return f"it uses {names(undefined)} without importing or defining it."
    return ""


def unasked_losses(path: str, before: str, after: str, request: str) -> list[str]:
    """The definitions that have gone, although the request does not remove them."""
    removals = "\n".join(filter(REMOVING.search, request.splitlines()))
    return [name for name in _lost(path, before, after, request) if not _is_spoken_of(name, removals)]


def _lost(path: str, before: str, after: str, request: str) -> list[str]:
    """The definitions that have gone, but for those that have a new name or are now generated."""
    old, new = ([each.name for each in syntax.definitions(path, text)] for text in (before, after))
    gone, fresh = set(old) - set(new), set(new) - set(old)
    renamed = {name for name in gone if any(_is_renamed(name, other, request) for other in fresh)}
    records = _records(path, after) - _records(path, before) if RECORD.search(request) else set()
    lost = []
    for name in old:
        owner, _, own = name.rpartition(".")
        is_generated = owner in records and GENERATED.fullmatch(own)
        if name in gone and renamed.isdisjoint((name, owner)) and not is_generated:
            lost.append(name)
    return lost


def _is_renamed(old: str, new: str, request: str) -> bool:
    """As in "Make helper private", or "Change helper to assist"."""
    (owner, _, old), (new_owner, _, new) = old.rpartition("."), new.rpartition(".")
    if owner != new_owner or not _is_spoken_of(old, request):
        return False
    subject = rf"""(?:\S+ ){{0,4}}?(?:\S*[.`'"])?{re.escape(old)}\W*"""
    changing = rf"""(?i:change|turn|convert) {subject} (?:in)?to [`'"]?{re.escape(new)}\b"""
    is_respelled = old.replace("_", "").lower() == new.replace("_", "").lower() and RESPELLING.search(request)
    return bool(is_respelled or re.search(changing, request))


def _records(path: str, text: str) -> set[str]:
    """The classes whose decorator or base writes methods for them."""
    lines, classes = lines_of(text), [each for each in syntax.definitions(path, text) if each.is_type]
    return {each.name for each in classes if RECORD.search("".join(lines[each.first - 1 : each.line]))}


def _only_shortens(path: str, before: str, after: str, request: str) -> bool:
    """Whether the loss is within definitions that the request names, and asks to have simpler."""
    old, new = (_unspoken(path, text, request) for text in (before, after))
    return bool(SHORTENING.search(request)) and len(new) >= len(old) / 2


def _unspoken(path: str, text: str, request: str) -> str:
    spoken = [each for each in syntax.definitions(path, text) if _is_spoken_of(each.name, request)]
    return "".join(splitting.outside(text, spoken))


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


def doubt(path: str, before: str, after: str, request: str) -> str:
    """A slip that may be meant: "make the page public" removes `@login_required` without naming it."""
    dead = unreachable.new_statements(path, before, after)
    if dead:
        return f"`{dead[0][:80]}` would never run, as the statement before it leaves the function."
    if paragraphs.are_lost(path, before, after, request):
        return "it leaves out a paragraph. Keep that, unless the change is to remove it."
    old, new = (_decorators(path, text) for text in (before, after))
    gone = [(name, each) for name in new for each in old.get(name, []) if each not in new[name]]
    lost = [f"the line with `{each}` above {name}" for name, each in gone if not _is_spoken_of(each, request)]
    if not REMOVING.search(request):
        lost += overloads.dropped(path, before, after)
    return f"it leaves out {names(lost)}. Keep that, unless the change is to remove it." if lost else ""


def _decorators(path: str, text: str) -> dict[str, list[str]]:
    """The names of each definition's."""
    lines = lines_of(text)
    found: dict[str, list[str]] = {}
    for each in syntax.definitions(path, text):
        heads = filter(None, map(DECORATOR.match, lines[each.first - 1 : each.line]))
        found.setdefault(each.name, []).extend(head[1] for head in heads)
    return found


def lost_lines(old: str, new: str, request: str) -> str:
    """For a window or a paragraph of a long file, whose loss would not show in the size of the whole."""
    return "it leaves out most of the lines." if _is_mostly_lost(old, new, request) else ""


def _is_mostly_lost(old: str, new: str, request: str) -> bool:
    return len(new) < len(old) / 2 and not REMOVING.search(request)

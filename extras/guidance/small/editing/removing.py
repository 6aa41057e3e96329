"""Take a function out of a long file. Asked for the new version of one that is to go, a small model copies it."""

import re

from extras.guidance.small.editing import comments, parts, splitting, unbound, wording
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import Part
from support.text import names
from support.workspace import syntax
from support.workspace.hunks import lines_of

REMOVAL = re.compile(r"(?i)(?:remove|delete|drop) (.+?)(?: (?:from|in|of) (.+?))?(?:,? (?:as|because|since|which) .*)?")
CALLED_FOR = re.compile(r"(?i)\b(?:remov|delet|drop|rid\b)")
# "Remove the check from total" names the function as a place.
PLACE = re.compile(r"(?i)\b(?:from|in|inside|(?<!rid )of) (?:the )?(?:function |method )?`?[\w.]+")
FILLERS = re.compile(
    r"(?i)the|and|unused|old|obsolete|deprecated|whole|entire|entirely|completely|module|level|private|helper"
    r"|def|definition|functions?|methods?|property|class|file"
)


def meant(path: str, text: str, change: str, task: str) -> list[Part]:
    """The functions that a change removes, if that is all that it says, and the task speaks of their removal too."""
    removal = REMOVAL.fullmatch(change.strip().rstrip("."))
    if not removal or len(text) <= parts.MOST_CHARS or not CALLED_FOR.search(task):
        return []
    what, where = removal[1], removal[2] or ""
    every = [part for part in splitting.split(path, text, len(text)) if part.name]
    classes = parts.owners_named(every, change)
    found = parts.named(every, what, classes or parts.owners_named(every, task))
    if wording.OUTSIDE_CLASSES.search(change):
        found = [part for part in found if not part.owner]
    elif classes:
        found = [part for part in found if part.owner]
    own = {part.defines[0] for part in found}
    owners = {word for part in found for word in _words(part.owner)}
    is_ambiguous = len({part.name for part in found}) > len(own)
    says_more = _words(what) - own - owners or _words(where) - owners - _words(path)
    is_asked_for = own <= _words(PLACE.sub("", task))
    is_code = any(parts.is_named_as_code(part, f"{change}\n{task}") for part in found)
    return found if is_asked_for and is_code and not is_ambiguous and not says_more else []


def _words(text: str) -> set[str]:
    return {word for word in re.findall(r"\w+", text) if not FILLERS.fullmatch(word)}


def new_text(path: str, before: str, going: list[Part]) -> str:
    after = _without(before, going)
    problem = syntax.new_problem(path, before, after)
    if problem:
        raise Unusable(f"{path} was not changed, as it would not parse without that ({problem}).")
    used = unbound.new_names(path, before, after)
    if used:
        raise Unusable(f"{path} was not changed, as it still uses {names(used)}. Change those uses first.")
    return after


def _without(text: str, functions: list[Part]) -> str:
    """Each goes with the comment on top of it, and the blank lines on one side."""
    lines = lines_of(text)
    for part in sorted(functions, key=lambda part: part.start, reverse=True):
        start = comments.start_above(lines, part.start) or part.start  # one on the first line is the file's
        end = part.end
        if start and not lines[start - 1].strip():
            while start and not lines[start - 1].strip():
                start -= 1
        else:
            while end < len(lines) and not lines[end].strip():
                end += 1
        del lines[start:end]
    return "".join(lines)

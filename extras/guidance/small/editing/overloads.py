"""Tell a new overload in Java or C++ from a function whose parameters were changed. Only the request's words can."""

import re
from collections import Counter
from pathlib import PurePath

from support.workspace import grammars, syntax

LINKS = r"(?:to|in|into|on|of|for|from|with|by|that|param\w*|arg\w*)\b"  # "add a count to the constructor" adds none
ADDING = (
    r"(?:(?:^|[.,;:] |\b(?:and|then|also|please) )(?:add|create|write|provide|introduce|implement|define)"
    rf"|\bgive \S+|\bneeds) (?:(?!{LINKS})\S+ ){{0,5}}?`?"
)
REST_OF_CLAUSE = r"(?:(?! and |[.;] ).)*"
ABOUT_PARAMETERS = re.compile(r"(?i)\b(?:param|argument|signature|takes?\b|accept)")


def are_possible(path: str) -> bool:
    return grammars.LANGUAGES.get(PurePath(path).suffix) in ("java", "cpp")


def is_asked_for(path: str, name: str, said: str) -> bool:
    """Whether the words ask for a further function of this name."""
    return are_possible(path) and bool(_asking(name).search(said))


def _asking(name: str) -> re.Pattern[str]:
    *owners, own = name.split(".")
    kinds = "overload|constructor" if owners[-1:] == [own] else "overload"
    own = re.escape(own)
    what = rf"(?:{kinds})\w*\b(?! (?:param|arg|call))|(?-i:{own})(?:\(|`? method\b(?! (?:param|arg|call)))"
    return re.compile(rf"(?im)(?:{ADDING}(?:\w+\.)?(?:{what})|^overload ){REST_OF_CLAUSE}")


def lost(path: str, before: str, after: str, request: str) -> list[str]:
    """Those that have gone while a namesake stays. New parameters are no loss, unless an overload was asked for."""
    if not are_possible(path):
        return []
    old, new = (_functions(path, text) for text in (before, after))
    had, has = (Counter(name for name, _ in found) for found in (old, new))
    gone = [(name, variant) for name, variant in sorted(old - new) if has[name]]
    return [f"{name}({variant})" for name, variant in gone if has[name] < had[name] or _only_adds(name, request)]


def _functions(path: str, text: str) -> set[tuple[str, str]]:
    return {(each.name, each.variant) for each in syntax.definitions(path, text) if not each.is_type}


def _only_adds(name: str, request: str) -> bool:
    rest, found = _asking(name).subn("", request)
    return bool(found) and not ABOUT_PARAMETERS.search(rest)

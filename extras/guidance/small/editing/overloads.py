"""Tell a new overload in Java or C++ from a function whose parameters were changed. Only the request's words can."""

import re
from collections import Counter
from pathlib import PurePath

from support.workspace import grammars, syntax

LINKS = r"(?:to|in|into|on|of|for|from|with|by|that|param\w*|arg\w*)\b"  # "add a count to the constructor" adds none
ADDING = (
    r"(?:(?:^|[.,;:] |\b(?:and|then|also|please) )(?:add|create|write|provide|introduce|implement|define)"
    rf"|\bgive \S+(?= an?\b| another)|\bneeds) (?:(?!{LINKS})\S+ ){{0,5}}?`?"
)
REST_OF_CLAUSE = r"(?:(?! and |[.;] ).)*"
REPLACING = re.compile(r"(?i)\b(?:instead|in place) of \w+\(")
ABOUT_PARAMETERS = re.compile(r"(?i)\b(?:param|argument|signature|takes?\b|accept)")


def are_possible(path: str) -> bool:
    return grammars.LANGUAGES.get(PurePath(path).suffix) in ("java", "cpp")


def is_asked_for(path: str, name: str, said: str) -> bool:
    """Whether the words ask for a further function of this name."""
    return are_possible(path) and bool(_asking(name).search(said)) and not REPLACING.search(said)


def _asking(name: str) -> re.Pattern[str]:
    *owners, own = name.split(".")
    kinds = "overload|constructor" if owners[-1:] == [own] else "overload"
    own = re.escape(own)
    what = rf"(?:{kinds})\w*\b(?! (?:param|arg|call|inject))|(?-i:{own})(?:\(|`? method\b(?! (?:param|arg|call)))"
    return re.compile(rf"(?im)(?:{ADDING}(?:\w+\.)?(?:{what})|^overload ){REST_OF_CLAUSE}")


def replaced(path: str, before: str, after: str, request: str) -> list[str]:
    """Those that have given way to the overload that was to stand beside them."""
    old, new = (_functions(path, text) for text in (before, after))
    gone = [(name, variant) for name, variant in sorted(old - new) if name in dict(new)]
    return [f"{name}({variant})" for name, variant in gone if _only_adds(name, request)]


def dropped(path: str, before: str, after: str) -> list[str]:
    """Those that have gone from a name that now has fewer."""
    old, new = (_functions(path, text) for text in (before, after))
    had, has = (Counter(name for name, _ in found) for found in (old, new))
    return [f"{name}({variant})" for name, variant in sorted(old - new) if 0 < has[name] < had[name]]


def _functions(path: str, text: str) -> set[tuple[str, str]]:
    defined = syntax.definitions(path, text) if are_possible(path) else []
    return {(each.name, each.variant) for each in defined if not each.is_type}


def _only_adds(name: str, request: str) -> bool:
    rest, found = _asking(name).subn("", request)
    return bool(found) and not ABOUT_PARAMETERS.search(rest) and not REPLACING.search(request)

"""Rename a Rust module in the paths that lead to it, and not in those of another crate's module of that name."""

import re

ROOTS = {"crate", "self", "super", "prelude"}  # a prelude passes the crate's modules on
# A declaration, up to a place inside it. A comment that says "use the cart" is none.
USE = re.compile(r"(?m)(?:^|[;{]|\bpub(?:\(\w+\))?)[ \t]*use\s[\w\s:{},*]*\Z")
SEGMENTS = r"(?<!\w)(?:\w+::)+"
CLOSED = re.compile(r"\{[^{}]*\}")
BINDS_THE_NAME = re.compile(r"\s*[,;}]|::\{\s*self\b")
MOST_CHARS = 4000  # of a declaration


def renamed(text: str, old: str, new: str, own: set[str]) -> str:
    """`own` has the names of the project's crates, and those of the folders above the module."""
    places = [found for found in re.finditer(rf"\b{re.escape(old)}\b", text) if _is_a_module(found)]
    foreign = [found for found in places if not _segments(_before(found)) <= ROOTS | own]
    binding = [found for found in places if BINDS_THE_NAME.match(text, found.end())]
    is_shadowed = bool(binding) and all(found in foreign for found in binding)
    if f"{old}::" not in text and re.search(rf"(?<![\w.]){re.escape(old)}\(", text):  # a function of the module's name
        foreign += [found for found in binding if not _before(found).endswith("mod ")]
    for found in reversed(places):
        if found not in foreign and (_segments(_before(found)) or not is_shadowed):
            text = text[: found.start()] + new + text[found.end() :]
    return text


def _before(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - MOST_CHARS) : found.start()]


def _is_a_module(found: re.Match[str]) -> bool:
    """Unlike a variable or a function of that name."""
    before, after = _before(found), found.string[found.end() : found.end() + MOST_CHARS]
    if re.search(r"\bmod \Z", before):
        return after.startswith(";")
    is_imported = USE.search(before) and re.match(r"[\w\s:{},*]*;", after)
    return bool(is_imported or re.match(r"::(?!<)", after)) or before.endswith("crate::")


def _segments(before: str) -> set[str]:
    """Those of the path that leads to the end of this text, also through the open braces of a `use`."""
    use = USE.search(before)
    if not use:
        return set(re.findall(r"\w+", "".join(re.findall(rf"{SEGMENTS}\Z", before))))
    text = use[0]
    while CLOSED.search(text):
        text = CLOSED.sub(",", text)
    return set(re.findall(r"\w+", "".join(re.findall(rf"{SEGMENTS}(?=\{{|\Z)", text))))

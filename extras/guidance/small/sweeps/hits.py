"""The lines that hold a swap's old text, and which of them it is meant for."""

import re
from typing import NamedTuple

from extras.guidance.small.configs import topics
from extras.guidance.small.editing import indentation
from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.sweeps import places, scope
from extras.guidance.small.sweeps.reading import EVERYWHERE, OF_TEXT
from extras.guidance.small.sweeps.swaps import LINK, Swap
from extras.guidance.verifying import is_prose
from support.errors import Failure
from support.workspace import syntax
from support.workspace.hunks import lines_of
from tools import Workdir

# A version that is history, or that only labels a checksum.
FIXED = re.compile(r"(?i)version(?:added|changed)|deprecated::|\b(?:since|(?:added|new|removed) in) |@[0-9a-f]{40}")
WITH_CHECKSUMS = re.compile(r"==\S+ \\$")
WITHOUT_TLS = re.compile(r"http://(?:localhost|127\.|www\.w3\.org/)")
COMMENT = re.compile(r'(?:^|\s)(?:#|//|/\*|\*\s)|"""')
IMPORT = re.compile(r"\s*(?:import|from \S+ import|use|#\s*include)\b|.*\brequire\(")
DEFINING = r"(?:\b(?:def|class|function|func|fn|const|let|var|type|struct) |^(?=\w+\s*[:=])){}\b"
YEAR = re.compile(r"20[12]\d")
LANGUAGE = re.compile(r"(?i)c?python|node\S*|go|ruby|java|rust")  # its versions stand for many things
NEAR = 8  # lines


class Hit(NamedTuple):
    path: str
    number: int  # from 0
    line: str
    is_prose: bool  # or a comment, or within a string of several lines
    is_fixed: bool


def lines_with(work: Workdir, *texts: str) -> list[tuple[str, str]]:
    """Each with its file. There are none if the search runs out of time, and the model then gets the task."""
    try:
        matches = work.tree.search("|".join(map(re.escape, texts)), work.root, skip=work.is_secret)
        return [(path, line) for path, _, line in matches]
    except Failure:
        return []


def files_with(work: Workdir, swap: Swap) -> list[str]:
    lines = lines_with(work, *swap.spellings)
    return [path for path in dict(lines) if not (work.root / path).is_symlink()]


def found(work: Workdir, swap: Swap, texts: dict[str, str]) -> list[Hit]:
    return [hit for path, text in texts.items() for hit in _in_file(swap, work.root.name, path, text)]


def _in_file(swap: Swap, project: str, path: str, text: str) -> list[Hit]:
    lines, hits = lines_of(text), []
    in_strings = set().union(*indentation.in_strings(text)) if syntax.is_source(path) else set()
    for number, line in enumerate(lines):
        if matches := swap.found_in(line):
            in_words = is_prose(path) or number in in_strings or COMMENT.search(line[: matches[0].start()])
            near = lines[max(0, number - NEAR) : number + NEAR]
            is_sample = not swap.new and number in in_strings  # such as a test's input
            is_fixed = is_sample or not swap.found_in(line, project) or _is_fixed(swap, path, line, near)
            hits.append(Hit(path, number, line, bool(in_words), is_fixed))
    return hits


def _is_fixed(swap: Swap, path: str, line: str, near: list[str]) -> bool:
    """Also where a version is in a list that has the new one already."""
    if swap.old.rstrip(":/") == "http":
        return bool(WITHOUT_TLS.search(line))
    if not re.search(r"\d$", swap.new) or not re.search(r"\d$|latest$", swap.old):
        return False
    is_a_heading = is_prose(path) and changelogs.HEADING.match(line)
    has_both = Swap(swap.new, swap.old).found_in(line) or line.replace(swap.old, swap.new) in near
    return bool(FIXED.search(line) or WITH_CHECKSUMS.search(line) or is_a_heading or has_both)


def meant(hits: list[Hit], swap: Swap, within: scope.Scope, wish: str) -> list[Hit]:
    hits = [hit for hit in hits if hit.path in within.files and not hit.path.endswith(".ipynb")]
    hits = [hit for hit in hits if not hit.is_fixed and (hit.is_prose or hit.path not in within.only_comments)]
    hits = [hit for hit in hits if not any(text in hit.line for text in within.spared if text != swap.old)]
    if within.only_links and swap.is_of_names:
        hits = [hit for hit in hits if any(swap.found_in(link) for link in LINK.findall(hit.line))]
    if within.limits and not swap.is_of_numbers:
        return []
    subject = [word for word in places.telling(swap.subject) if not scope.AN_OBJECT.match(word)] + within.limits
    if not subject:
        return hits
    if swap.is_of_addresses:
        return [] if _is_one_use(hits, subject) and not EVERYWHERE.search(wish) else hits
    if not within.is_confined and any(map(LANGUAGE.fullmatch, subject)):
        return []
    # Many things have the same value, so its line must say whose it is.
    for word in [word for word in subject if word.lower() != "version"] or subject:
        hits = _having(hits, word)
    # If only the documents say so, the code has the value in another form.
    is_only_talk = all(hit.is_prose for hit in hits) and not all(map(is_prose, within.files))
    return hits if YEAR.fullmatch(swap.old) or not is_only_talk else []


def _is_one_use(hits: list[Hit], subject: list[str]) -> bool:
    """In "the homepage URL", a word that only some of the lines have picks those out."""
    return any(0 < len(_having(hits, word)) < len(hits) for word in subject)


def _having(hits: list[Hit], word: str) -> list[Hit]:
    stems = ("version", "release") if word.lower() == "version" else (word.lower().removesuffix("s"),)
    return [hit for hit in hits if any(stem in hit.line.lower() for stem in stems)]


def need_more_than_text(hits: list[Hit], swap: Swap, wish: str) -> bool:
    """The project's own name is for `rename`, and another library or tool takes new code."""
    code = [hit for hit in hits if not hit.is_prose]
    defining = re.compile(DEFINING.format(re.escape(swap.old)))
    is_one_name = swap.old.isidentifier()
    for hit in code:
        if syntax.is_source(hit.path) and is_one_name and (defining.search(hit.line) or IMPORT.match(hit.line)):
            return True
    if not swap.new or swap.is_alike or swap.is_of_numbers or re.search(r"[^\w.-]", swap.old) or OF_TEXT.search(wish):
        return False
    if EVERYWHERE.search(wish) and not topics.TOOL.fullmatch(swap.old):  # such as an owner's name
        code = [hit for hit in code if not re.search(rf"""(?:["'/]|\w: ).*{re.escape(swap.old)}""", hit.line)]
    return bool(code)

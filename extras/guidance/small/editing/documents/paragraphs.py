"""Put back what a small model lost in copying a document: whole paragraphs, and where their lines break."""

import difflib
import re
from collections import Counter
from typing import NamedTuple

from extras.guidance.verifying import PROSE
from support.workspace.hunks import lines_of, opcodes

SHORTENING = re.compile(
    r"(?i)\b(?:remov|delet|drop|rid\b|cut\b|strip|trim|prun|tak\w+ (?:\S+ ){0,5}out\b|no longer|obsolete|outdated"
    r"|(?:de)?duplicat|shorte|condens|simpl|summar|rewrit|merg|combin|mov|convert|turn|unwrap|clean|tidy|keep only"
    r"|instead|replac\w+ (?![\"'`“]))"
)
REFLOWING = re.compile(r"(?i)wrap|reflow|format|\b(?:one|single|own|separate|per|long) line|\bcolumns|join|split|break")
COPYING = re.compile(r"(?i)\b(?:cop[yi]|repeat|duplicat|same|like|similar|also|too\b|each|every|both)")
ALONE = re.compile(r"\s*(?:```|~~~|#{1,6} |\|)")  # a fence, a heading or a table's row
ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")


class Paragraph(NamedTuple):
    words: str
    text: str  # with the blank lines before it


Run = tuple[str, list[Paragraph], list[Paragraph]]  # a tag, the old paragraphs and the new


def restored(path: str, before: str, after: str, request: str) -> str:
    """A loss that is the only change stays, as it may be what was asked for in other words."""
    if not path.endswith(PROSE):
        return after
    runs = _runs(before, after)
    has_other_changes = any(tag in ("insert", "replace") for tag, _, _ in runs)
    may_restore = has_other_changes and not SHORTENING.search(request)
    may_reflow = REFLOWING.search(request) or path.endswith(".txt")  # in which each line may be an entry
    kept: list[Paragraph] = []
    for tag, old, new in runs:
        if tag == "equal" and not may_reflow:
            kept += [one if _is_reflowed(one, other) else other for one, other in zip(old, new, strict=True)]
        else:
            kept += old if tag == "lost" and may_restore else new
    return "".join(each.text for each in kept)


def are_lost(path: str, before: str, after: str, request: str) -> bool:
    """Whether some are gone unasked, with nothing in their place."""
    is_guarded = path.endswith(PROSE) and not SHORTENING.search(request)
    return is_guarded and any(tag == "lost" for tag, _, _ in _runs(before, after))


def are_repeated(path: str, before: str, after: str, request: str) -> bool:
    """Whether what was added is mostly a second copy of several old lines. A model may start over in mid-reply."""
    if not path.endswith(PROSE) or COPYING.search(request):
        return False
    old, new = (Counter(line.strip() for line in lines_of(text)) for text in (before, after))
    added = list((new - old).elements())
    copies = [line for line in added if line in old and len(line) > 20]
    return len(copies) > 1 and len("".join(copies)) > len("".join(added)) / 2


def _is_reflowed(old: Paragraph, new: Paragraph) -> bool:
    return list(map(str.split, lines_of(old.text.strip()))) != list(map(str.split, lines_of(new.text.strip())))


def _runs(before: str, after: str) -> list[Run]:
    """As difflib tags them, but `lost` for what is deleted and has not turned up elsewhere."""
    old, new = _paragraphs(before), _paragraphs(after)
    was, now = [each.words for each in old], [each.words for each in new]
    runs = [run for tag, a, b, c, d in opcodes(was, now) for run in _split(tag, old[a:b], new[c:d])]
    added = " ".join(each.words for tag, _, fresh in runs if tag != "equal" for each in fresh)
    inserted = [each for tag, _, fresh in runs if tag == "insert" for each in fresh]

    def has_moved(gone: Paragraph) -> bool:
        return gone.words in added or any(_are_alike(gone, each) for each in inserted)

    for index, (tag, gone, fresh) in enumerate(runs):
        if tag == "delete" and not any(map(has_moved, gone)):
            runs[index] = ("lost", gone, fresh)
    return runs


def _split(tag: str, old: list[Paragraph], new: list[Paragraph]) -> list[Run]:
    """Set the paragraphs that were reworded apart from their neighbours that were deleted."""
    if tag == "replace":
        for start in range(len(old) - len(new) + 1):
            end = start + len(new)
            if all(map(_are_alike, old[start:end], new)):
                runs: list[Run] = [("delete", old[:start], []), (tag, old[start:end], new), ("delete", old[end:], [])]
                return [run for run in runs if run[1]]
    return [(tag, old, new)]


def _are_alike(one: Paragraph, other: Paragraph) -> bool:
    return difflib.SequenceMatcher(None, one.words.split(), other.words.split(), autojunk=False).ratio() > 0.6


def _paragraphs(text: str) -> list[Paragraph]:
    """A list's item counts as one. The last has no words, and stands for the end of the file."""
    found: list[str] = []
    gap = last = ""
    for line in lines_of(text):
        if not line.strip():
            gap += line
        elif gap or not found or ITEM.match(line) or ALONE.match(line) or ALONE.match(last):
            found.append(gap + line)
            gap = ""
        else:
            found[-1] += line
        last = line
    return [Paragraph(" ".join(each.split()), each) for each in [*found, gap]]

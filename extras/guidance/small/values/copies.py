"""Compare what a model has written with the values of its task."""

import re
import unicodedata
from collections.abc import Callable

from extras.guidance.small.editing import wording
from extras.guidance.small.values import finding

# Not a raw one, which is a pattern.
STRING = re.compile(r"""(?<!\w)[bf]?(["'])(?P<text>(?:\\.|(?!\1)[^\\\n]){3,200})\1""")
# What stands for something else, or may be written in another way: a placeholder, a sample number, a quote, an escape.
VARYING = re.compile(r"""<\w+>|\$?\{[^{}]*\}|%[sd]|\d+|["'`]|\\.|…|\.\.\.""")
FOLDING = re.compile(r"(?i)(?:upper|lower|casefold)\w*\(")


def corrected(change: str, task: str, text: str) -> str:
    """The model's words for a change to this text, with the task's value in the place of a near copy."""
    for value in finding.mentioned(task):
        if _holds(change, value) or _holds(text, value):
            continue
        for copy in _near_copies(change, value, f"{task}\n{text}"):
            exact = next((fold(value) for fold in _foldings(value, text) if fold(copy) == copy), value)
            for quote in "'\"":
                change = change.replace(f"{quote}{copy}{quote}", f"{quote}{exact}{quote}")
    return change


def missing(task: str, before: str, after: str) -> list[str]:
    """The values that are miscopied in the changed files, or dictated and not there at all."""
    old_lines = set(before.split("\n"))
    added = "\n".join(line for line in after.split("\n") if line not in old_lines)
    dictated = finding.dictated(task)
    left = []
    for value in finding.mentioned(task):
        spellings = [value, *(fold(value) for fold in _foldings(value, after))]
        if any(_holds(f"{before}\n{after}", each) for each in spellings):
            continue
        new_words = [word for word in finding.own_words(value, task) if word not in before.lower()]
        is_left_out = value in dictated and new_words and not any(word in added.lower() for word in new_words)
        if is_left_out or _near_copies(added, value, f"{task}\n{before}"):
            left.append(value)
    return left


def _holds(text: str, value: str) -> bool:
    text = wording.plain(text)
    return all(piece.strip() in text for piece in VARYING.split(value))


def _foldings(value: str, text: str) -> list[Callable[[str], str]]:
    """Code that folds what it looks up may need a key in one case."""
    return [str.upper, str.lower] if value.isalnum() and FOLDING.search(text) else []


def _near_copies(text: str, value: str, known: str) -> list[str]:
    """The strings that have its letters, with other capitals, accents or marks. `dry_run` is none of `--dry-run`."""
    strings = [found["text"] for found in STRING.finditer(text)]
    alike = [each for each in strings if _letters(each) == _letters(value)]
    new = [each for each in alike if each not in known.replace(value, " ")]
    return [each for each in new if value.isidentifier() or not each.isidentifier()]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", VARYING.sub("", text)))).lower()

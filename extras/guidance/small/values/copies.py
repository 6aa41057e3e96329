"""Compare what a model has written with the values of its task."""

import re
import unicodedata

from extras.guidance.small.editing import wording
from extras.guidance.small.values import finding

# Not a raw one, which is a pattern.
STRING = re.compile(r"""(?<!\w)[bf]?(["'])(?P<text>(?:\\.|(?!\1)[^\\\n]){3,200})\1""")
# What stands for something else, or may be written in another way: a placeholder, a sample number, a quote, an escape.
VARYING = re.compile(r"""<\w+>|\$?\{[^{}]*\}|%[sd]|\d+|["'`]|\\.|…|\.\.\.""")


def holds(text: str, value: str) -> bool:
    pieces = [piece.strip() for piece in VARYING.split(value)]
    cases = (str, str.upper, str.lower) if value.isalnum() else (str,)  # a table may have all its keys in one case
    text = wording.plain(text)
    return any(all(case(piece) in text for piece in pieces) for case in cases)


def corrected(change: str, task: str, known: str) -> str:
    """The model's words for a change, with the task's value in the place of a near copy. `known` is the file."""
    for value in finding.mentioned(task):
        if holds(change, value) or holds(known, value):
            continue
        for copy in _near_copies(change, value, f"{task}\n{known}"):
            exact = value.upper() if value.isalnum() and copy.isupper() else value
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
        if holds(before, value) or holds(after, value):
            continue
        new_words = [word for word in finding.own_words(value, task) if word not in before.lower()]
        is_left_out = value in dictated and new_words and not any(word in added.lower() for word in new_words)
        if is_left_out or _near_copies(added, value, f"{task}\n{before}"):
            left.append(value)
    return left


def _near_copies(text: str, value: str, known: str) -> list[str]:
    """The strings that have its letters, with other capitals, accents or marks. `dry_run` is none of `--dry-run`."""
    strings = [found["text"] for found in STRING.finditer(text)]
    alike = [each for each in strings if _letters(each) == _letters(value)]
    new = [each for each in alike if each not in known.replace(value, " ")]
    return [each for each in new if value.isidentifier() or not each.isidentifier()]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", VARYING.sub("", text)))).lower()

"""Which texts of a task are to be written as they stand. In doubt, one is only an example or a symptom."""

import re

from extras.guidance.small.editing import wording

MOST_CHARS = 2000  # a longer task holds pasted text
MOST = 8
LEAD_CHARS = 150
WORD = re.compile(r"[^\W\d_]{3,}")
FENCED = re.compile(r"(?s)```.*?(?:```|\Z)")
# Without quotes: a path, an address, a file's or a variable's name, or a code with a digit.
BARE = re.compile(r"""(?<!\S)(?=\S*?(?:[/_.]\w|\w--\w|[^\W\d]\d))[^\s"'`()]*[\w/](?=[.,;:!?]?(?!\S))""")
# A call, a method, a file's line, and the name of a style or a format, as in snake_case or YYYY.
NO_VALUE = re.compile(r"\w\(|\w ?=|\w\[|^[A-Z]\w+\.\w+$|\.\w+:\d|[_-]case$|[a-z]Case$|(?i:yyyy)")
IN_THE_SENTENCE = r"\b(?:(?![.!?]\s).)*"
INTRODUCING = re.compile(
    r"(?i)(?:Error\(|\b(?:(?:should|must) (?:be|read)|say|saying|print|show|that (?:says|prints|shows)"
    r"|message|text|line|label|class|key|called|named|var|variable"
    rf"|(?:change|set|reword|update){IN_THE_SENTENCE} to|(?:replace|start|end){IN_THE_SENTENCE} with)):?\s*$"
)
NOT_WANTED = re.compile(
    r"(?i)\b(?:now|currently|today|fail|crash|di(?:es|ed)|got|gets?|when|if|given|pass|call|run|instead|not|never)"
    r"(?:s|es|ed|ing)?\b(?:(?!should|must)[^.,;:!?])*$"
)


def mentioned(task: str) -> list[str]:
    """Each once, in the task's order."""
    return list(dict.fromkeys(value for _, value in _located(task)))[:MOST]


def dictated(task: str) -> list[str]:
    """Those that words such as "should say" introduce."""
    wanted = []
    for before, value in _located(task):
        if INTRODUCING.search(before) and not NOT_WANTED.search(before):
            wanted.append(value)
    return list(dict.fromkeys(wanted))[:MOST]


def own_words(value: str, task: str) -> set[str]:
    """Without those that the task also has elsewhere: an example of output repeats its input."""
    elsewhere = wording.plain(task).replace(value, " ")
    return set(WORD.findall(value.lower())) - set(WORD.findall(elsewhere.lower()))


def _located(task: str) -> list[tuple[str, str]]:
    """Each value after the words that lead up to it."""
    said = FENCED.sub(" ", wording.plain(task)) if len(task) <= MOST_CHARS else ""
    unquoted = wording.QUOTED.sub(lambda found: "'" * len(found[0]), said)
    found = {each.start(): each[0][1:-1] for each in wording.QUOTED.finditer(said)}
    found |= {each.start(): each[0] for each in BARE.finditer(unquoted)}
    usable = [start for start in sorted(found) if WORD.search(found[start]) and not NO_VALUE.search(found[start])]
    return [(unquoted[:start][-LEAD_CHARS:], found[start]) for start in usable]

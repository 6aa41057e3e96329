"""What the user's later words make of a task. This goes by English words alone.

Each function takes the task, and then the lines that followed it. Most of those, such as "Keep it short", ask for no
further change, and must not lift a guard.
"""

import re

from extras.guidance.small import questions, testing, wishes
from extras.guidance.small.editing.wording import SPARED, plain

TURNING = re.compile(r"(?i)^(?:(?:actually|no|wait|sorry|ok|okay|but|instead|never mind|on second thoughts?)\b\W*)+")
ORDER = re.compile(
    rf"(?i)(?:{wishes.ITEM})?{wishes.LEAD_IN}(?:{questions.EDITING}|(?:undo|revert)\b)"
    r"|(?!you\b)(?:\S+ ){1,3}(?:should|must)\b|(?:I|we)(?:'d| would)? (?:like|want) \S+ to\b"
)
# "Give an example" and "make it shorter" may be about the answer. They count only if they name code or a file.
TWO_SIDED = re.compile(
    rf"(?i){wishes.LEAD_IN}(?:give|show|list|use|mention|note|skip|ignore|stop|take|leave|make it|write in)\b"
    r"|.*\b(?:answer|explanation|reply)\b"
)
CODE = re.compile(r"\w_|_\w|\w\.\w\w|\w\(|xxx")  # what is quoted is blotted out with x
WAIVING = re.compile(
    r"(?i)(?:^|(?<=[.,;!] ))(?:skip|forget(?: about)?|never mind|no need for|no)(?: the| any| an?)? "
    r"(?:tests?|readme|changelog|docs|\S+\.\w+)\b(?=(?: after all| for now| needed| please)?(?:$|[.,;!]))"
)
GO_AHEAD = re.compile(r"(?i)\b(?:go ahead|go on|proceed|continue|(?:do|apply) (?:it|so|that))\b|^(?:yes|ok|okay)\W*$")
SPARING = (SPARED, testing.SPARING, WAIVING)
ADDING = re.compile(r"(?i)^(?:and|add)\b|\b(?:also|too|as well)\b")
CORRECTING = re.compile(r"(?i)\b(?:instead|rather|(?:call|name|make) it)\b")
EDITING = re.compile(r"(?i)\b(?:add|change|use|rename|remove|delete|replace|set|fix|update)\b")
NAMING = re.compile(r"(?i)\b(?:(?:call|name) it (?!done|quits|good)\S+|make it \W?\d\S*)(?: instead)?\W*$")


def is_question(at_first: bool, lines: list[str]) -> bool:
    """An order makes a change of a question. A line that forbids edits holds until the next order or go-ahead."""
    asks, is_held = at_first, False
    for line in lines:
        if _is_an_order(line):
            asks = is_held = False
        elif forbids_edits(line):
            is_held = True
        elif GO_AHEAD.search(line):
            is_held = False
    return asks or is_held


def forbids_edits(line: str) -> bool:
    """All of them. "Don't change the code" leaves the tests and the documents, and "README: no changes" the rest."""
    line = re.sub(r"(?i)^please ", "", TURNING.sub("", plain(line).strip()))
    hands_off = questions.HANDS_OFF.match(line)
    return bool(hands_off and "code" not in hands_off[0] and not re.search(r"(?i)\b(?:except|but|apart)\b", line))


def calls_for_an_edit(line: str) -> bool:
    """Plainly so. "Wrap it up" and "That should do" are worded like orders too."""
    return bool((_is_an_order(line) and EDITING.search(_unsparing(line))) or NAMING.search(line))


def orders(task: str, lines: list[str]) -> list[str]:
    """The task and the lines that ask for a change, without the words in which those spare something."""
    return [task, *(_unsparing(line) for line in lines if _is_an_order(line))]


def on_tests(task: str, lines: list[str]) -> list[str]:
    """The orders that still count for the tests: none from before a line that spares them."""
    for index in reversed(range(len(lines))):
        if _spares_the_tests(lines[index], " ".join([task, *lines[:index]])):
            return orders("Leave the tests alone.", lines[index:])
    return orders(task, lines)


def _spares_the_tests(line: str, earlier: str) -> bool:
    """All of them, or a file that was asked for. To spare some tests, or their names, leaves room for a new one."""
    spared = _spared(line)
    if re.search(r"(?i)\btests?\b(?!/)", spared):
        return not re.search(r"(?i)\b(?:existing|other|old|many|more)\b|\btests? (?:in|of|names?|runner)\b", line)
    return any(testing.MENTION.search(name) and name in earlier for name in re.findall(r"\w+\.\w+", spared))


def standing(task: str, lines: list[str]) -> list[str]:
    """The orders that the model may be held to. Words cannot tell what a correction replaces, so it ends them all."""
    kept = [task]
    for line in lines:
        is_an_order = _is_an_order(line)
        if CORRECTING.search(line) or (is_an_order and not ADDING.search(line)):
            kept = []
        if spared := wishes.telling_words(_spared(line)):
            kept = [wish for each in kept for wish in wishes.split(each) if not spared & wishes.telling_words(wish)]
        if is_an_order:
            kept.append(_unsparing(line))
    return kept


def _is_an_order(line: str) -> bool:
    for clause in wishes.clauses(_unsparing(line)[: wishes.MOST_CHARS]):
        clause = TURNING.sub("", clause)
        if testing.are_to_be_written(clause):
            return True
        is_about_the_answer = questions.is_question(clause) or (TWO_SIDED.match(clause) and not CODE.search(clause))
        if ORDER.match(clause) and not is_about_the_answer:
            return True
    return False


def _spared(line: str) -> str:
    """The phrases such as "leave README.md alone"."""
    return " ".join(found[0] for pattern in SPARING for found in pattern.finditer(plain(line).strip()))


def _unsparing(line: str) -> str:
    line = plain(line).strip()
    for pattern in SPARING:
        line = pattern.sub("", line)
    return line

"""What the words of a request say about a change and its place."""

import math
import re
from collections import Counter

from support.conversation.context.survey import words

ABOUT_A_FUNCTION = re.compile(r"(?i)\b(?:function|method|property)\b")
OUTSIDE_CLASSES = re.compile(r"(?i)\b(?:module|top)[- ]level\b")
STAYING = r" (?:not|still|stay|keep|remain|continue)\b"
TOLD_TO = re.compile(
    r"(?i)(?:\b(?:make|let|fix|update|change)|(?:^|[.,;] |\b(?:and|then|also) )(?:give|have)) `?(?:\w+\.)?(\w+)"
    rf"|(\w+)[`()]* (?:should|must|needs to)\b(?!{STAYING})"
)
RAISING = r"rais(?:e|es|ing)(?= (?:an? )?`?(?-i:[A-Z][a-z]))"  # an error, not a limit
USING = re.compile(rf"(?i)\b(?:{RAISING}|throws?|catch|call(?:s|ing)?|us(?:es?|ing)|returns?|like) (?:an? )?`?[\w.]+")
SPARED = re.compile(
    r"(?i)\b(?:(?:don't|do not|never|without) (?:touch|chang|modify|edit)\w*(?: [\w`()]+(?:\.[\w`()]+)*){1,3}"
    r"|leave(?: \S+){1,3} (?:alone|untouched|unchanged|as (?:it )?is))"
)
DO_NOT = r"(?:don'?t|do not|never|without|no need to)"
ADDING = re.compile(r"(?i)\b(?:add|insert|new|note|record|mention)")
SPECIAL = r"(repr|str|len|hash)"
NEW_SECTION = re.compile(r"(?i)\b(?:an?|new|another) (?:\S+ ){0,3}section\b")
AT_THE_TOP = re.compile(r"(?i)\b(?:at|to) the (?:very )?(?:top|start|beginning)(?! of (?!the file))")
AT_THE_END = re.compile(r"(?i)\b(?:at|to) the (?:very )?(?:bottom|end)(?! of (?!the file))")
QUOTED = re.compile(r"""`[^`\n]+`|"[^"\n]+"|(?<!\w)'[^\n]+?'(?!\w)""")
TYPESET = str.maketrans("‘’“”\u00a0", "''\"\" ")


def plain(said: str) -> str:
    """With the quotes and spaces of a word processor as a keyboard has them. The length stays."""
    return said.translate(TYPESET)


def quotations(said: str) -> list[str]:
    return [found[1:-1] for found in QUOTED.findall(plain(said))]


def is_reworded(change: str, task: str, text: str) -> bool:
    """Whether the task dictates new words for a text, and the change quotes others in their place."""

    def phrases(said: str, other: str) -> list[str]:
        known = plain(f"{other}\n{text}")
        return [each for each in quotations(said) if " " in each and each.rstrip(".") not in known]

    return bool(phrases(task, change) and phrases(change, task))


def with_special_methods(said: str) -> str:
    """Read "the repr of a Cart" as `__repr__`, and "Cart's len" as `__len__`, but `__init__.py` as no method."""
    said = plain(said).replace("__init__.py", "")
    said = re.sub(rf"\b{SPECIAL}(?=(?:\(\))? of (?:an? |the )?`?[A-Z][a-z])", r"__\1__", said)
    return re.sub(rf"(?<=\w's ){SPECIAL}\b", r"__\1__", said)


def scores(texts: list[str], said: str) -> list[float]:
    """For each text, the words that it shares with a request. The fewer texts have a word, the more it counts."""
    wanted = words(said)
    shared = [wanted & words(text) for text in texts]
    frequency = Counter(word for found in shared for word in found)
    return [math.fsum(1 / frequency[word] for word in found) for found in shared]

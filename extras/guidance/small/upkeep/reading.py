"""Which kinds of upkeep a task asks for, in which of its words, and whether it asks for more. English only."""

import re
from dataclasses import dataclass
from enum import Enum

from extras.guidance.small import questions, wishes
from extras.guidance.small.editing import wording
from extras.guidance.small.sweeps import scope
from extras.guidance.small.upkeep.lint import rules
from extras.guidance.small.wishes import mentions


class Kind(Enum):
    """In the order in which they are done, with the words that speak of each."""

    MOVE = (
        r"\b(?:mov(?:e|ed|ing)|relocat\w+|hoist|extract|pull|split|belongs?|lives?|(?:break|take|factor) .{1,60} out)\b"
    )
    LINT = (
        r"\b(?:unused|unneeded|unnecessary|dead|lint\w*|ruff|flake8|pyflakes|pylint|isort|(?-i:[A-Z]{1,3}\d{3,4}))\b"
        r"|(?:never|not|n't|no longer) (?:\w+ )?(?:use[ds]?|reads?|need(?:ed)?)\b|\b(?:sort|order) (?:\w+ ){0,2}imports"
    )
    HINTS = (
        r"\btype[- ]?(?:hint|annotat|signature)\w*|\b(?:un)?annotat\w+|\b(?:hints|untyped|typing)\b"
        r"|\b(?:return|param\w*|argument) types?\b|\b(?:add\w*|put|needs?|missing|no) (?:\w+ )?types\b"
    )
    DOCSTRINGS = r"\bdoc[- ]?strings?\b|\bundocumented\b|^(?:\w+ ){0,3}document\b(?!.*(?:readme|\bdocs\b|\.md|\.rst))"

    @property
    def words(self) -> re.Pattern[str]:
        return re.compile(f"(?i){self.value}")


# These go with any kind: "and fix the imports", "make it so", "keep the tests green".
FOLLOWING_UP = re.compile(
    rf"(?i)(?:{wishes.ITEM})?{wishes.LEAD_IN}(?:make sure|do\b|start with|include|mention|say|note"
    r"|use\b.*(?:style|format|syntax|typing|optional|union|built-?in|google|numpy|sphinx|generics|\w\[)"
    r"|(?:fix|remove|delete|drop|mend|resolve|sort|add|write|put|give|take|get rid of|clean up)"
    r"(?: (?:it|them|th[eo]se|that|this|ones?|some|all|both|up|out|the rest|please|pls|too))*\W*$"
    r"|(?:add|write|give \w+) (?:one|some)\b(?! more| test)"
    r"|(?:it|they|each(?: one)?) should (?:say|mention|explain|be))"
    r"|.*\b(?:(?:re-?)?(?:im|ex)port\w*|callers?|call sites?|references|usages|uses|users|create (?:it|th\w+)\b"
    r"|mypy|should be an? \w+\W*$)"
)
SPARED_FILES = re.compile(
    rf"(?i)\b(?:except(?: for| in)?|excluding|apart from|other than|but not(?: in)?|skip) (?:the )?({mentions.LISTED})"
    rf"|\b{wording.DO_NOT} (?:touch|chang|modif|edit)\w* (?:the )?({mentions.LISTED})"
    rf"|\bleave (?:the )?({mentions.LISTED}) (?:alone|untouched|unchanged|as)\b"
)
UNWANTED = re.compile(
    rf"(?i)\b(?:{wording.DO_NOT} (?:add|writ|put|bother|mov)\w*|no (?:\w+ ){{1,2}}(?:needed|necessary|please))"
    rf".*?{mentions.CLAUSE_END}"
)
# What ruff prints around its findings.
FRAME = re.compile(r"(?m)^(?:[\d ]*\||\d* +[+-] |help: |\[\*\] |Found \d|No fixes|```).*")


@dataclass
class Reading:
    task: str
    phrases: list[str]
    spared: str  # the words on what is to stay

    @property
    def spared_files(self) -> str:
        """Without a file that is only a place, as in "keep a re-export in cart.py"."""
        return " ".join(map("".join, SPARED_FILES.findall(self.task)))

    def about(self, kind: Kind) -> list[str]:
        """The phrases that speak of a kind, and then those that may say more about it."""
        own = [each for each in self.phrases if kind.words.search(each)]
        others = [each for each in self.phrases if not _kinds(each) and not _is_a_further_order(each)]
        return [" ".join(own), " ".join(others)] if own else []

    def on(self, kind: Kind) -> str:
        """Both of those, in the task's order."""
        about = self.about(kind)
        return " ".join(each for each in self.phrases if any(each in words for words in about))

    def is_covered_by(self, kinds: set[Kind]) -> bool:
        return not any(_is_a_further_order(each) for each in self.phrases if not _kinds(each) & kinds)


def read(task: str) -> Reading:
    task = wording.plain(task)
    findings = [found[0] for output in rules.OUTPUTS for found in output.finditer(task)]
    words = FRAME.sub("", rules.without_output(task)).strip() if findings else task
    words = UNWANTED.sub("", words)
    pieces = scope.phrases(words) if len(words) <= wishes.MOST_CHARS else []
    spared = " ".join(piece for piece, spares in pieces if spares)
    return Reading(task, findings + [piece.strip() for piece, spares in pieces if not spares], spared)


def _kinds(phrase: str) -> set[Kind]:
    return {kind for kind in Kind if kind.words.search(phrase)}


def _is_a_further_order(phrase: str) -> bool:
    is_an_order = questions.ORDERING.match(phrase) or wishes.WISH.search(phrase)
    return bool(is_an_order) and not FOLLOWING_UP.match(phrase)

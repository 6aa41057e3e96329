"""Which kinds of upkeep a task speaks of, in which of its words, and whether it asks for more. English only."""

import re
from dataclasses import dataclass
from enum import Enum

from extras.guidance.small import questions, testing, wishes
from extras.guidance.small.editing import wording
from extras.guidance.small.sweeps import scope
from extras.guidance.small.upkeep.lint import rules
from extras.guidance.small.wishes import mentions

# "Annotate" and "document" have other meanings, unless code is their object.
CODE = (
    r" (?:(?:the|all|every|each|its|of|public|private|remaining) )*(?:function|method|class|def|signature|param|arg"
    r"|helper|module|code|file|return|them\b|it\b|`|\S*(?:_|\.\w|\()|(?-i:[A-Z])|\w+(?: in \S+\.py|,| and|\W*$))"
)


class Kind(Enum):
    """In the order in which they are done, with the words that speak of each."""

    MOVE = (
        r"\b(?:mov(?:e|ed|ing)|mv|relocat\w+|hoist|extract|pull|split|belongs?|lives?|should go"
        r"|(?:break|take|factor) .{1,60} out|put \S+ in(?:to)?)\b"
    )
    LINT = (
        rf"{rules.UNUSED}|{rules.NOT_USED}|\b(?:lint\w*|ruff|flake8|pyflakes|pylint|isort|(?-i:[A-Z]{{1,5}}\d{{3,4}}))\b"
        rf"|{'|'.join(rules.WORDS.values())}"
    )
    HINTS = (
        rf"\btype[- ]?(?:hint|annotat|signature)|\b(?:hints|annotations|untyped|unannotated|typing)\b|\bannotate{CODE}"
        r"|\b(?:return|param\w*|argument) types?\b|\b(?:add\w*|put|needs?|missing|no|proper|static) types\b"
    )
    DOCSTRINGS = rf"\bdoc[- ]?strings?\b|\bundocumented\b|\bdocument(?!.*(?:readme|\bdocs\b|\.md|\.rst)){CODE}"

    @property
    def words(self) -> re.Pattern[str]:
        return re.compile(f"(?i){self.value}")


# These go with any kind: "and fix the imports", "do Cart first", "use Google's style".
FOLLOWING_UP = re.compile(
    rf"(?i)(?:{wishes.ITEM})?{wishes.LEAD_IN}(?:make (?:sure|it (?:green|pass))|do\b|start with|include|mention"
    r"|same\b|say|note|just|only|(?:in)?to\b"
    r"|use\b.*(?:style|format|syntax|typing|optional|union|built-?in|google|numpy|sphinx|generics|\w\[)"
    r"|(?:fix|remove|delete|drop|mend|resolve|sort|add|write|put|give|take|get rid of|clean up)"
    r"(?: (?:it|them|th[eo]se|that|this|ones?|some|all|both|up|out|the rest|please|pls|too|\w+ly))*\W*$"
    r"|(?:add|write|give \w+) (?:one|some)\b(?! more| test)"
    r"|(?:it|they|each(?: one)?) should (?:say|mention|explain|be))"
    r"|.*\b(?:(?:re-?)?(?:im|ex)port\w*|callers?|call sites?|references|usages|uses|users|create (?:it|th\w+)\b"
    r"|mypy|(?:should|must)(?: be an? \w+)?\W*$)"
)
# Other work, in words that speak of a kind too.
OTHER_WORK = re.compile(
    rf"(?i)(?:{rules.UNUSED}) (?:\w+ and )?(?:functions?|methods?|class|code|files?|dependenc|param|arg)"
    rf"|\b(?:add|set up|enable|configure) .*{rules.SETTING_UP}|\brenam"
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
SENTENCE_IN_QUOTES = re.compile(r'"\w+(?: [^"\s]+){2,}"')
A_HABIT = re.compile(r"(?i)\b(?:I|we|it|they|people) keeps? (?=\w+ing)")  # which spares nothing
WITH_TESTS = re.compile(rf"(?i),? (?:with|and|plus) {testing.SOME}tests? (?:for|of)\b(?:[^.;\n]|\.(?=\w))*")
# Commas at which a new thought begins: "a.py, type hints in b.py", "b.py, Cart stays".
NEW_THOUGHT = re.compile(
    r"(?i)(?<!string)(?<!strings)(?<!hints)(?<!types)(?<!tions)(?:,? and|,) "
    r"(?=(?:an? )?(?:docstrings?|(?:type )?(?:hints|annotations)) (?:to|in|for|on) )"
    r"|, (?=\S+ (?:stays|remains|can stay))"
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
        others = [each for each in self.phrases if not _kinds(each) and not _is_further_work(each)]
        return [" ".join(own), " ".join(others)] if own else []

    def on(self, kind: Kind) -> str:
        """Both of those, in the task's order."""
        about = self.about(kind)
        return " ".join(each for each in self.phrases if any(each in words for words in about))

    def is_covered_by(self, kinds: set[Kind]) -> bool:
        if testing.are_to_be_written(self.task) or any(map(OTHER_WORK.search, self.phrases)):
            return False
        return not any(_is_further_work(each) for each in self.phrases if not _kinds(each) & kinds)


def read(task: str) -> Reading:
    task = wording.plain(task)
    findings = [found[0] for output in rules.OUTPUTS for found in output.finditer(task)]
    words = FRAME.sub("", rules.without_output(task)).strip() if findings else task
    if len(words) > wishes.MOST_CHARS:
        return Reading(task, [], "")
    for aside in (SENTENCE_IN_QUOTES, A_HABIT, UNWANTED, WITH_TESTS):
        words = aside.sub("", words)
    words = mentions.SOURCE.sub(lambda found: "" if re.search(r"\.\w", found[0]) else found[0], words)  # "as in b.py"
    pieces = scope.phrases(NEW_THOUGHT.sub(". ", words).replace(", not ", " but not "))
    if any(_only_asks(piece) and _kinds(piece) for piece, _ in pieces):
        return Reading(task, [], "")
    spared = " ".join(piece for piece, spares in pieces if spares)
    return Reading(task, findings + [piece.strip() for piece, spares in pieces if not spares], spared)


def _kinds(phrase: str) -> set[Kind]:
    return {kind for kind in Kind if kind.words.search(phrase)}


def _only_asks(phrase: str) -> bool:
    """As in "Should we move it? Pros and cons, please"."""
    begins_like_one = re.match(rf"(?i){questions.OPENER}(?:{questions.INTERROGATIVE}|should|shall)\b", phrase)
    return bool(begins_like_one and phrase.rstrip().endswith("?") and not questions.FAVOUR.search(phrase))


def _is_further_work(phrase: str) -> bool:
    is_a_wish = questions.ORDERING.match(phrase) or wishes.WISH.search(phrase) or re.match(f"(?i){wishes.ALSO}", phrase)
    return bool(is_a_wish) and not FOLLOWING_UP.match(phrase)

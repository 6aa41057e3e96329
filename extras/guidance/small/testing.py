"""What a task says about the tests: that they fail, that they are to be written, or that they must stay."""

import re

from extras.guidance.small import questions, wishes
from extras.guidance.small.editing.wording import DO_NOT, plain
from extras.guidance.small.wishes import MOST_CHARS

TEST = r"(?:(?<![a-z])(?:py|unit|doc)?test|(?-i:(?<=[a-z])Test))"  # not "latest"
MENTION = re.compile(rf"(?i){TEST}")
FAILURE = re.compile(r"(?i)\b(?:fail|pass(?:es|ed|ing)?\b|brok|break|red\b)")
# "Add two more unit tests", but not "add the method that the tests need".
SOME = r"(?:(?!(?:so|that|which|until|to|for|if|because|since|make|run|and|but|not|with|plus)\b)[\w'-]+ ){0,4}"
TO_WRITE = (
    r"(?:add|writ|creat|includ|extend|updat|adjust|rewrit)(?:e|ing)?"
    r"|(?:needs?|want|like)(?! (?:the|all|my|our|th[eo]se)\b)"
    r"|(?:with|and|plus)(?= an? | tests| unit)"
)
NOW_FAILING = r"\w* (?:(?:is|are|now|started|keeps?) )*(?:fail|brok|break|red\b)"
WRITING = re.compile(rf"(?i)\b(?:{TO_WRITE}) {SOME}{TEST}(?!{NOW_FAILING})(?:[^.;\n]|\.(?=\w))*")
COVERING = re.compile(r"(?i)\bcover(?:age)?\b|\buntested\b")
SPARING = re.compile(
    rf"(?i)\b{DO_NOT} (?:touch|chang|modify|edit|add|writ|updat)\w* {SOME}{TEST}\w*"
    rf"|\bleave {SOME}{TEST}\S* (?:alone|untouched|unchanged|as)\b|\bnot the {TEST}\w*"
)
# A condition on some other change.
STAYING_GREEN = re.compile(
    rf"(?i)\b(?:(?:{DO_NOT}|not|doesn't) break\w* {SOME}{TEST}\w*"
    rf"|keep {SOME}{TEST}\w* (?:passing|green)"
    rf"|{TEST}\w* (?:(?:should|must|need to|have to) )?(?:still|keep|stay|continue to) (?:pass\w*|green))"
)
RUNNING = re.compile(rf"(?i)\b(?:re-?)?run(?:ning)? {SOME}{TEST}\w*")
# The thing itself, unlike in "add a test mode".
A_TEST = (
    r"(?:tests?|specs?)(?: cases?)?"
    r"(?:\s*$|[:.,;!?]| (?:for|that|to|of|on|in|which|where|too|and|showing|proving|checking|covering|called|named)\b)"
)
SURELY_WRITING = re.compile(rf"(?i)\b(?:{TO_WRITE}) {SOME}{A_TEST}")
JUST_A_TEST = re.compile(
    rf"(?i){questions.OPENER}(?:(?:(?:I|we)(?:'d)? )?(?:add|write|create|need|want|like) {SOME}{A_TEST}|cover )"
)
ALONG_WITH = re.compile(r"(?i)\b(?:(?:fix|implement|refactor)(?:ing)?|(?:and|then|so) (?:make|write))\b")


def are_failing(task: str) -> bool:
    """A test that is still to be written may well be about a failure."""
    rest = WRITING.sub("", STAYING_GREEN.sub("", plain(task[:MOST_CHARS])))
    return bool(MENTION.search(rest) and FAILURE.search(rest))


def are_spared(task: str) -> bool:
    return bool(SPARING.search(plain(task[:MOST_CHARS])))


def are_asked_for(task: str) -> bool:
    rest = STAYING_GREEN.sub("", SPARING.sub("", plain(task[:MOST_CHARS])))
    if WRITING.search(rest):
        return True
    rest = RUNNING.sub("", rest)
    return bool(MENTION.search(rest) or COVERING.search(rest)) and not are_failing(task)


def are_to_be_written(task: str) -> bool:
    """In so many words."""
    return bool(SURELY_WRITING.search(SPARING.sub("", plain(task[:MOST_CHARS])))) or are_all_that_is_asked_for(task)


def are_all_that_is_asked_for(task: str) -> bool:
    if len(task) > MOST_CHARS or not MENTION.search(task) or ALONG_WITH.search(task) or are_failing(task):
        return False
    clauses = wishes.clauses(plain(task))
    others = [clause for clause in clauses if not JUST_A_TEST.match(clause)]
    harmless = (questions.is_remark, questions.RUNNING.match, questions.HANDS_OFF.match)
    return others != clauses and all(any(is_so(clause) for is_so in harmless) for clause in others)

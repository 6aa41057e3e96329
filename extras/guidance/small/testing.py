"""What a task says about the tests: that they fail, that they are to be written, or that they must stay."""

import re
from pathlib import PurePosixPath

from extras.guidance.small import questions, wishes
from extras.guidance.small.editing.wording import DO_NOT, plain
from extras.guidance.small.wishes import MOST_CHARS
from support.conversation.context.survey import TEST_FILE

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
    r"(?:tests?|specs?)(?: cases?| coverage)?(?:\s*$|[:.,;!?]| (?:for|that|to|of|on|in|which|where|when|too|and|so"
    r"|about|around|called|named|(?:show|prov|check|cover|assert|verify|ensur|mak|confirm)ing)\b)"
)
COVERING_IT = rf"\bcover (?:it|this|that|them) (?:in|with) {SOME}\S*{TEST}"
SURELY_WRITING = re.compile(rf"(?i)\b(?:{TO_WRITE}) {SOME}{A_TEST}|{COVERING_IT}")
ASKING_FOR = r"(?:(?:I|we)(?:'d)? |let'?s )?(?:add|write|create|need|want|like)"
JUST_A_TEST = re.compile(
    rf"(?i){questions.OPENER}(?:(?:{ASKING_FOR}|\S+ needs|one more|another) {SOME}{A_TEST}"
    r"|cover |test (?:that|what|how) )"
)
# After a request for a test, these say how it is to be written.
SPELLING_OUT = re.compile(
    r"(?i)(?:(?:it|they|the tests?) (?:should|must)|check|assert|expect|verify|use|follow|e\.g\.|for example"
    r"|(?:put|name|call) (?:it|them))\W"
)
OF_CODE = re.compile(r"^(?:xxx|\w+[._(=]\S|[a-z]+[A-Z])\S*")  # a name as the subject of a sentence
# Then the code is right as it is, and a "should" describes it.
LACKING = re.compile(
    rf"(?i)\b(?:(?:no|not|never|only|\w+n't|lacks?|missing) {SOME}(?:{A_TEST}|tested|cover)"
    r"|nothing (?:checks|tests|covers)|untested)"
)
ADDING_ONE = re.compile(rf"(?i){questions.OPENER}(?:(?:add|write) (?:one|some|a case)|check that)\b")
SEVERAL = re.compile(rf"(?i)\b{ASKING_FOR} {SOME}(?:tests|cases|specs)\b(?!/)|\band (?:an?|one|another) {TEST}")
NEW_FILE = re.compile(r"(?i)\b(?:new|own|separate) (?:tests? )?(?:file|module|class)\b")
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


def need_a_new_place(task: str, files: list[str]) -> bool:
    named = filter(TEST_FILE.search, re.findall(r"[\w./-]+\.\w+", task[:MOST_CHARS]))
    known = {PurePosixPath(name).name for name in files}
    return bool(NEW_FILE.search(task[:MOST_CHARS])) or any(PurePosixPath(name).name not in known for name in named)


def are_several(task: str) -> bool:
    return bool(SEVERAL.search(task[:MOST_CHARS])) or len(SURELY_WRITING.findall(task[:MOST_CHARS])) > 1


def are_all_that_is_asked_for(task: str) -> bool:
    if len(task) > MOST_CHARS or not MENTION.search(task) or ALONG_WITH.search(task) or are_failing(task):
        return False
    task = plain(task)
    lacks_one = bool(LACKING.search(SPARING.sub("", task)))
    is_asked = follows_colon = False
    for clause in wishes.clauses(task.replace(", so ", "; so ")):
        if JUST_A_TEST.match(clause) or (lacks_one and ADDING_ONE.match(clause)):
            is_asked, follows_colon = True, clause.endswith(":")
        elif follows_colon:
            follows_colon = not clause.endswith((".", "!", "?"))
        elif is_asked and SPELLING_OUT.match(clause) and not questions.GOING_ON.search(clause):
            continue
        elif not _is_harmless(re.sub(wishes.SHOULD, "does", clause) if lacks_one else clause):
            return False
    return is_asked


def _is_harmless(clause: str) -> bool:
    """Whether it asks for no change to the code."""
    if questions.RUNNING.match(clause) or questions.HANDS_OFF.match(clause):
        return True
    return questions.is_remark(OF_CODE.sub("it", clause))

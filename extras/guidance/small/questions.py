"""Tell a task that wants an answer from one that wants a change. This goes by English words alone."""

import re

from extras.guidance.small import wishes
from extras.guidance.small.editing.wording import DO_NOT, plain

OPENER = (
    rf"(?:{wishes.ITEM})?(?:(?:{wishes.ALSO}|and|so|but|just|now|please|pls|first|briefly|quickly|ok|okay|hi|hey|btw"
    r"|(?:can|could|would|will) (?:you|u)|(?:in|for|about|apart from) (?:[^\s,]+ ){0,3}[^\s,]+,)[,:]? ){0,4}"
)
AUXILIARY = r"(?:is|are|was|were|does|do|did|can|could|will|would|should)(?:n'?t)?"
INTERROGATIVE = (
    r"(?:what|which|who|why|how)(?:s|'\w+)?(?! (?:about|if|not|don't|(?:I|we)(?:'d)? (?:want|need|like))\b)"
    rf"|(?:when|where)(?:'?s| {AUXILIARY})|(?:is|are|does|did)(?:n'?t)?|do (?:I|we|you)|any idea"
)
TELLING = (
    r"explain|describe|summari[sz]e|review|list (?:the|all|every|each|which|what)"
    r"|(?:tell|remind|walk|talk) me|let me know(?! when| once)|help me understand|find out"
    r"|show me|give me an? (?:\w+ )?(?:overview|summary|rundown|tour|list|explanation)|point me"
    r"|(?:check|see) (?:if|whether)|(?:find|figure out) (?:where|which|what|why|how|all|every)"
    r"|I(?:'d| would)? (?:like|want|need) to (?:know|understand)|(?:I(?:'m| am| was)? )?(?:wonder(?:ing)?|curious)"
    r"|I (?:don't|do not) (?:understand|get)"
)
ASKING = re.compile(rf"(?i){OPENER}(?:{INTERROGATIVE}|{TELLING})\b")
RUNNING = re.compile(
    rf"(?i){OPENER}run (?:(?:\w+ ){{0,3}}(?:tests?|suite|linter|script)\b|\S+\.\w"
    r"|xxx|(?:py\w+|mypy|ruff|node|npm|make|cargo|go|git)\b)"  # a quoted command is blotted out with x
)
# Words that begin like a question and go on to ask for a change: "list it in the README", "find all x and mend them".
FOR_A_FILE = re.compile(
    rf"(?i){OPENER}(?:explain|describe|summari[sz]e|list)\b(?! (?:to )?me\b).* (?:in|to|under) (?:\S+ ){{0,2}}"
    r"\S*(?:readme|changelog|doc|comment|\.md|\.rst|\.txt|output|report|table|page|order|help|message|command)"
)
GOING_ON = re.compile(
    rf"(?i)(?:,| and| then| -+|—) ?(?:please )?(?:{wishes.COMMON_VERB}\b(?! me\b)|(?!{AUXILIARY} )\w+ (?:it|them)\W*$)"
)
# What is looked at is often to be worked on next: "run mypy and tidy up".
LOOKING_FIRST = re.compile(
    rf"(?i){OPENER}(?:run|review|find|figure|check|see)\b.*"
    rf"\b(?:and|then) (?!then |{TELLING}|{INTERROGATIVE}|report|say)"
)
ORDER = re.compile(rf"(?i)(?:^|[.!]\s+){wishes.LEAD_IN}{wishes.COMMON_VERB} (?!me\b|that\b)[^?]*[.!]\s")
# "Can we drop it?" may be a wish.
SUGGESTING = re.compile(r"(?i)\b(?:(?<!how )(?<!where )(?:can|could|shall) (?:we|I)|(?:how|what) about|possible to)\b")
REQUESTING = re.compile(r"(?i)\b(?:can|could|would|will) (?:you|u)\b|^please\b")
REMARK = re.compile(
    rf"(?i){OPENER}(?!if\b|when\b)(?:(?:I|we|it|this|that|there|these|read|look|(?:have|take) a look|quick|question"
    rf"|hi|hey|hello|thanks|sorry|curious)\b|{wishes.NO_VERB}|\S+ (?:is|are|has|was|does)(?:n'?t)? )"
)
HANDS_OFF = re.compile(
    rf"(?i)\b(?:{DO_NOT} (?:chang|edit|modify|touch|fix|writ)\w* (?:anything|any (?:files?|code)|the code)"
    r"|no (?:code )?(?:changes|edits))(?: yet| needed| please)?\s*(?:$|[^\w\s])"
)
SMALL_TALK = re.compile(
    r"(?i)(?:(?:ok|okay|great|nice|cool|perfect|good)\W+)?(?:hi|hey|hello|thanks?(?: you| a lot)?|thx|cheers|bye)"
    r"(?:\W+(?:there|that(?:'s| is) (?:all|it)|that (?:works|worked|helps|helped)))?\W*"
)
EDITING = (
    rf"(?:{wishes.COMMON_VERB}|end|extract|handle|indent|insert|leave(?!.* (?:alone|as)\b)|mend|put|refactor|repair"
    r"|resolve|round|simplify|sort|split|take|use|wrap)\b(?! me\b| an? (?:\w+ )?(?:look|guess))"
)
ORDERING = re.compile(
    rf"(?i)(?:{wishes.ITEM})?{wishes.LEAD_IN}(?:{EDITING}"
    r"|do (?:it|so|th(?:e|at|is))\b"
    r"|(?:yes|ok|okay|sure|go on|go ahead|continue|proceed|try again)\W*(?:please\W*)?$)"
)
SHOULD_DO = re.compile(r"(?i)\w\S* (?:should|must) (?!(?:I|we)\b)")
FAVOUR = re.compile(r"(?i)\b(?:(?:chance|think) you (?:could|can)|are you able to|do you mind|why don't you)\b.*\?")
POLITE_ORDER = re.compile(
    rf"(?i){wishes.LEAD_IN}{wishes.COMMON_VERB} (?:of )?(?:the|an?|all|it|them|th[eo]se)\b(?!.* or )"
)  # "Remove the old one?"
# Words that the other widely written languages lack.
ENGLISH = re.compile(
    r"(?i)\b(?:the|is|are|of|for|with|this|that|it|there|what|where|when|how|why|we|you|does|should|can|could)\b"
)


def is_question(task: str) -> bool:
    """Whether the first step need not be a change."""
    task = plain(task).strip()
    if len(task) > wishes.MOST_CHARS:
        return False
    if SMALL_TALK.fullmatch(task):
        return True
    if _is_worded_as_one(task):
        return True
    return task.endswith("?") and not REQUESTING.search(task) and not ORDER.search(task)


def _is_worded_as_one(task: str) -> bool:
    clauses = wishes.clauses(task)
    asking = list(filter(_asks, clauses))
    others = [clause for clause in clauses if clause not in asking]
    return bool(asking) and all(map(is_remark, others))


def is_unclear(task: str) -> bool:
    """Whether `is_question` can only guess. A question mark may end a polite order.

    "Can we ...?" is left to the words: a small model takes half of the real questions of that form for wishes.
    """
    task = plain(task).strip()
    if is_question(task) and any(map(FAVOUR.search, wishes.clauses(task))):
        return True
    if not task or SMALL_TALK.fullmatch(task) or _is_worded_as_one(task):
        return False
    clauses = wishes.clauses(task)
    if is_question(task):
        return not any(map(ENGLISH.search, clauses)) or bool(POLITE_ORDER.match(clauses[-1]))
    return not any(ORDERING.match(clause) or SHOULD_DO.search(clause) for clause in clauses)


def only_asks(task: str) -> bool:
    """Whether no later step may be one either."""
    task = plain(task).strip()
    if not is_question(task):
        return False
    is_one_sentence = not re.search(r"[.!]\s|\n|\?\s.*[^?]$", task)
    return bool(HANDS_OFF.search(task)) or (is_one_sentence and not SUGGESTING.search(task))


def asks_to_run(task: str) -> bool:
    return any(map(RUNNING.match, wishes.clauses(plain(task[: wishes.MOST_CHARS]))))


def _asks(clause: str) -> bool:
    if FOR_A_FILE.match(clause) or LOOKING_FIRST.match(clause) or GOING_ON.search(clause):
        return False
    if ASKING.match(clause) or RUNNING.match(clause):
        return not SUGGESTING.search(clause)
    return bool(HANDS_OFF.match(clause))


def is_remark(clause: str) -> bool:
    """Whether it only describes something."""
    return bool(REMARK.match(clause)) and not (wishes.WISH.search(clause) or GOING_ON.search(clause))

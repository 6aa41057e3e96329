"""Split a task into the separate changes that it asks for. In doubt, two clauses stay one wish."""

import re
from itertools import pairwise

from extras.guidance.small.editing.wording import plain, quotations
from support.conversation.context.survey import words

MOST_CHARS = 2000
MOST_WISHES = 5  # a longer list is a specification, or pasted text
COMMON_VERB = (
    r"(?:accept|add|allow|bump|change|convert|correct|create|decrease|define|delete|derive|disable|document|drop|enable"
    r"|export|expose|fix|get rid|give|have|hide|ignore|implement|increase|let|list|lower|make|mark|mention|move|note"
    r"|raise|record|reduce|reject|remove|rename|replace|set|show|skip|stop|support|switch|teach|treat|turn|update"
    r"|upgrade|write)"
)
NO_VERB = (
    r"(?:an?|the|in|on|at|of|to|for|from|with|without|after|before|since|because|when|if|but|and|or|not|all|both|then"
    r"|also|so|now|today|like|our|my|are|\w+(?:[^s]s|ing|ed|ly)|is|as)\b"
)
# Any other word counts before an article or a name: "round the total", "sort Cart.items".
VERB = rf"(?:{COMMON_VERB}|(?!{NO_VERB})[a-z]+(?= (?:the |an? |every |\w+[._]\w)))"
ALSO = (
    r"(?:also|then|next|finally|lastly|separately|additionally|second(?:ly)?|plus|oh|unrelated|by the way|btw"
    r"|(?:another|one more) thing|while (?:you(?:'re| are) )?(?:in )?(?:there|at it))\b"
)
SHOULD = r"(?:should|must|needs?|ought)\b"
LEAD_IN = rf"(?:(?:{ALSO}|and|so|always|just|now|please|first|(?:can|could) you)[,:]? ){{0,4}}"
BEFORE_AN_ORDER = rf"(?:^|[.,;!]\s+|\b(?:and|then) ){LEAD_IN}"
ITEM = r"(?:[-*•–]|\(?\d[.)]) "
NAME = r"(?!(?:the|an?|its?|this|that|them|they|all|sure|you|we)\b)\w+"

# Quoted text and the inside of brackets never end a clause.
ENCLOSED = re.compile(r"""(?s)```.*?```|`[^`\n]*`|"[^"\n]*"|(?<!\w)'[^'\n]*'(?!\w)|(?<=\()[^()\n]*(?=\))""")
CLAUSE_END = re.compile(
    rf"(?im)(?<=[.!?;:])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)\s+|\n\s*(?={ITEM}|\n)"
    rf"|(?:,? and|,) (?={LEAD_IN}{VERB} (?!and\b|or\b))|,? and (?=(?:\S+ ){{1,4}}{SHOULD})"
)
NEW_TOPIC = re.compile(rf"(?i)(?P<item>{ITEM})|(?:and )?{ALSO}")
WISH = re.compile(
    rf"(?i)^(?:{ITEM})?{LEAD_IN}{VERB} "
    rf"|\b(?:{SHOULD}|(?:I|we)(?:'d| would)? (?:like|want|prefer)\b|would be|(?:can|could) (?:you|we))"
)
# Something to change that is not the function just spoken of.
SUBJECT = re.compile(
    r"""\w_|_\w|\w\.\w\w|\w\(|\d\.\d|(?<!\w)[`"']\W?\w{3}"""  # code, a version, or a quoted word
    r"|(?<=[a-z] )(?!None|True|False|\w*(?:Error|Exception))[A-Z]\w"  # a class or a constant
    rf"|(?i:\b(?:make|have|give|let|fix) {NAME}|^{NAME} {SHOULD}|\b{NAME} (?:method|function|class|property)\b)"
    r"|(?i:\b(?:tests?|readme|changelog|docs|dependenc(?:y|ies))\b)"
    r"|(?i:\b(?:bump|change|decrease|increase|lower|raise|reduce) the (?:\w+ ){1,5}to \d)"  # a setting, in plain words
)
# These spell out the wish before them, say what is to stay, or ask for something other than an edit.
DETAIL = re.compile(
    rf"(?i)(?:{ITEM})?{LEAD_IN}(?:(?:it|its|they|that|this|if|when|otherwise|but|keep|leave|don't|do not|no need"
    r"|return|use|call|make sure|what|why|how|which|where"
    r"|run|test|check|verify|commit|push|install|build|deploy|tell|explain|summari[sz]e|(?:show|give|let) me)\b"
    rf"|{COMMON_VERB} (?:it|them|that)\b(?! (?:in|to|on) (?!\d))"
    r"|(?:update|fix|change) (?:\w+ ){0,2}(?:callers|calls|uses|usages|references|imports)\b)"
    rf"|.*\b(?:{SHOULD} (?:not (?:change|break)|still|stay|keep|remain|continue)|unchanged|as before)\b"
)
COMMON = words(
    "that this with when from return should make change also then have self none true false else instead line"
)
SEVERAL = re.compile(r"(?i)\b(?:these|following|things|changes)\b")


def split(task: str) -> list[str]:
    """Each wish with the clauses that lead up to it or spell it out. Most tasks are one."""
    starts = _starts(plain(task)) if len(task) <= MOST_CHARS else []
    pieces = [task[start:end].strip() for start, end in pairwise([*starts, len(task)])]
    found = [re.sub(rf"^{ITEM}|,? and$|[,;]$", "", piece) for piece in pieces]
    return found if 1 < len(found) <= MOST_WISHES and all(found) else [task]


def behind(change: str, task: str) -> str:
    """The wish that a model's words for a change stand for, or the whole task if that is not clear."""
    said, quoted = telling_words(change), telling_words(" ".join(quotations(change)))
    shared = {wish: (len(telling_words(wish) & said), len(telling_words(wish) & quoted)) for wish in split(task)}
    closest = [wish for wish, count in shared.items() if count == max(shared.values())]
    return closest[0] if len(closest) == 1 else task


def clauses(task: str) -> list[str]:
    """With what is quoted or in brackets blotted out."""
    masked = _masked(task)
    return [masked[start:end].strip() for start, end in pairwise(_bounds(masked))]


def telling_words(text: str) -> set[str]:
    return {word for word in words(text) if len(word) > 3 and word.lower() not in COMMON}


def _masked(task: str) -> str:
    return ENCLOSED.sub(lambda found: "x" * len(found[0]), task)


def _bounds(masked: str) -> list[int]:
    return [0, *(found.end() for found in CLAUSE_END.finditer(masked)), len(masked)]


def _starts(task: str) -> list[int]:
    """Where each wish begins. Clauses that wish nothing describe a problem, and belong to the next wish."""
    masked = _masked(task)
    starts, background = [0], 0
    has_wish = in_list = False
    for start, end in pairwise(_bounds(masked)):
        clause = masked[start:end]
        is_wish, topic = bool(WISH.search(clause)), NEW_TOPIC.match(clause)
        if topic and topic["item"] and not in_list:
            if has_wish and not SEVERAL.search(masked[starts[-1] : start]):
                break  # the list spells out the wish above it
            in_list, has_wish = True, is_wish
        elif DETAIL.match(clause):
            has_wish, background = has_wish or is_wish, 0
        elif topic and start and (is_wish or topic["item"]):
            starts.append(start)
            has_wish, background = is_wish, 0
        elif not has_wish:
            has_wish = is_wish
        elif is_wish:
            begin, background = background or start, 0
            if SUBJECT.search(task[begin:end]) or NEW_TOPIC.match(masked, begin):
                starts.append(begin)
        elif topic or not background:
            background = start
    return starts

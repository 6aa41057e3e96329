"""The files and lines to which a task confines a replacement, and those that it spares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from extras.guidance.small import wishes
from extras.guidance.small.editing import wording
from extras.guidance.small.sweeps import places
from extras.guidance.small.wishes import mentions
from support.workspace import syntax

BLANK = "…"  # in a wish, for the old or the new text
SPARING = (
    r"(?<![^\s(])(?:(?:except|apart from|other than|excluding|but not|not in|leave|keep|skip) "
    rf"|{wording.DO_NOT} (?:touch|chang|modif|edit|updat|alter|rewrit))"
)
SPARED = re.compile(rf"(?i){SPARING}|\b(?:stays?|remains?|(?:should|must) not|shouldn't|untouched|(?:is|are) fine)\b")
TURN = re.compile(rf"(?i)(?={SPARING}|\bbut |\((?=\w+ )|(?<=, )(?:just|only) )|(?<=\w\) )")
NO_FILE = re.compile(r"(?i)\b(?:else|others?|rest|pass\w*|green|working)\b(?! than)")  # even with "tests" beside it
HARMLESS = re.compile(rf"{NO_FILE.pattern}|\b(?:histor\w+|behaviou?r|format\w*)\b")
INCLUDING = re.compile(r"(?i)\b(?:including|incl\.|even in)(?:[^.;!?\n]|[.?](?=\S))*|, (?:\S+ ){1,3}(?:too|included)\b")
REASON = re.compile(r"(?i)\b(?:deprecated|removed|renamed|dropped|gone|added|retired|moved|changed) (?:in|on)\b")
ELSEWHERE = re.compile(r"(?i)\b(?:\w+where else|elsewhere|other places|repo-?wide|project-?wide)\b")
EVERYWHERE = re.compile(r"(?i)\b(?:everywhere|wherever)\b")  # which may be within a place
PREPOSITION = (
    r"in(?! favou?r| place| order)|under|inside|within|across|throughout|for|on|at|during"
    r"|from(?= every| all| each| the)"
)
PHRASE_END = (
    r"(?:to|with|from|so|because|since|as|but|which|that|is|are|still|should|says?|uses?|has|have|it|we|please|in|under"
    rf"|accordingly|instead|only|too|{wishes.COMMON_VERB}(?= (?:the|all|every|it|them|{BLANK})))(?![\w./-])"
)
PHRASE = re.compile(
    rf"(?i)\b(?:(?P<preposition>{PREPOSITION})|update|fix|move|pin|switch|change) "
    rf"(?P<words>(?:(?!{PHRASE_END})[^\s{BLANK}]*[^\s{BLANK}.;:!?)] ?)+)"
)
AN_OBJECT = re.compile(r"(?i)\b(?:docs|documentation|workflows?|ci|tests)$")  # of a verb, and a place all the same
A_PART = re.compile(r"(?i)(?!every|each).*\b(?:section|job|step|function|method|class|table|block|example|target)$")
RELATIVE = re.compile(r"(?i)\b(?:in|under|from) (?:\S*\w ){1,3}(?:that|which) (?!still)")  # "in the tests that need it"
PARTS = re.compile(r"(?i)\b(?:block|sample|snippet|comment|docstring)s?\b")
LINKS = re.compile(r"(?i)\b(?:links|urls|badges)\b")
NOT_ONLY_LINKS = re.compile(rf"{LINKS.pattern}(?:,| and)|(?:,| and)(?: \w+)? (?:links|urls|badges)|everywhere")
ONLY = re.compile(r"(?i)(?<!is )(?<!'s )(?<!are )(?<!not )(?<!-)\bonly\b(?![-\w])")
COMMENTS = re.compile(r"(?i)\b(?:comments|docstrings)\b")


@dataclass
class Scope:
    files: set[str] = field(default_factory=set)
    only_comments: set[str] = field(default_factory=set)  # those of the files in which no code may change
    spared: list[str] = field(default_factory=list)  # a line with one of these texts stays
    limits: list[str] = field(default_factory=list)  # words such as "for errors", which name no file
    is_confined: bool = False
    only_links: bool = False


def without_spared(task: str) -> str:
    return mentions.SOURCE.sub(" ", "".join(phrase for phrase, spares in phrases(task) if not spares))


def phrases(task: str) -> list[tuple[str, bool]]:
    """The task in pieces, each with whether it says what is to stay."""
    masked = wording.QUOTED.sub(lambda found: "x" * len(found[0]), wording.plain(task))
    cuts = {found.end() for pattern in (wishes.CLAUSE_END, TURN) for found in pattern.finditer(masked)}
    spans = pairwise(sorted({0, *cuts, len(task)}))
    return [(task[start:end], bool(SPARED.search(masked[start:end]))) for start, end in spans]


def of(wish: str, task: str, files: list[str]) -> Scope | None:
    """There is none if the words confine it to a part of a file, or spare what Tether cannot find."""
    further = included(wish, files)
    wish = REASON.sub(" ", INCLUDING.sub(" ", wish))
    if RELATIVE.search(wish):
        return None
    scope, wants_comments = Scope(set(places.named(wish, files))), False
    for item, is_binding in items(wish):
        if A_PART.match(item):
            return None
        found = places.meant(item, files)
        scope.files.update(found)
        scope.is_confined |= bool(is_binding and found)
        if COMMENTS.search(item):
            wants_comments = scope.is_confined = True
        elif is_binding and not found:
            scope.limits += places.telling(item)
    if ONLY.search(task) and not (scope.files or wants_comments):  # the limit is in words that were not understood
        return None
    is_everywhere = ELSEWHERE.search(wish) or (EVERYWHERE.search(wish) and not scope.is_confined)
    if is_everywhere or not (scope.files or wants_comments):
        scope.files.update(places.usual(files))
    elif wants_comments:
        sources = set(filter(syntax.is_source, places.usual(files)))
        scope.only_comments = sources.intersection(places.named(wish, files)) or sources
    scope.files.update(scope.only_comments, further)
    scope.only_links = bool(LINKS.search(wish)) and not NOT_ONLY_LINKS.search(wish)
    return _less_spared(scope, task, files)


def included(wish: str, files: list[str]) -> list[str]:
    """The files of "including the changelog" or "docs too"."""
    return places.mentioned(" ".join(INCLUDING.findall(wish)), files)


def sentences(wish: str) -> list[str]:
    return re.split(r"(?<=[.!?;:])\s|, (?=\w+ (?:it|them|that)\b)", wish)


def is_about_it(sentence: str) -> bool:
    """Whether it is about the change, and no mere remark."""
    return BLANK in sentence or bool(wishes.WISH.search(sentence))


def items(wish: str) -> Iterator[tuple[str, bool]]:
    """The words for each place, with whether its sentence is about the change."""
    for sentence in sentences(wish):
        for phrase in PHRASE.finditer(sentence):
            for item in filter(None, map(str.strip, re.split(r",|\band\b", phrase["words"]))):
                if phrase["preposition"] or AN_OBJECT.search(item):
                    yield item, is_about_it(sentence)


def _less_spared(scope: Scope, task: str, files: list[str]) -> Scope | None:
    for phrase in [phrase for phrase, spares in phrases(task) if spares]:
        spared, quoted = places.mentioned(phrase, files), wording.quotations(phrase)
        if not (quoted or HARMLESS.search(phrase) or (spared and not PARTS.search(phrase))):
            return None
        scope.files.difference_update(places.named(phrase, files) if NO_FILE.search(phrase) else spared)
        scope.spared += quoted
    return scope

"""Whether a task surely wants its old text replaced wherever it stands.

A limit can be put in any words, as in "the RSA error is vague" or "hands off release.yml". So a word that Tether
cannot account for leaves the task to the model.
"""

import re

from extras.guidance.small import wishes
from extras.guidance.small.sweeps import places, reading, scope
from extras.guidance.small.sweeps.hits import YEAR, Hit
from extras.guidance.small.sweeps.swaps import Swap
from support.conversation.context.survey import TEST_FILE

RENAMING = re.compile(r"(?i)renam")
GOING_AWAY = re.compile(r"(?i)\b(?:deprecat|retir|end.of.life)")
SPELLING = re.compile(r"(?i)\b(?:mis)?spel|\btypo")
MANY = re.compile(r"(?i)\b(?:workflows|jobs|docs|documentation|tests|lines|imports|comments|headers|links|urls)$")
PLAINLY = re.compile(rf"(?i)\b(?:{reading.REPLACING}|everywhere|throughout|in (?:\w+ ){{0,2}}tests?)\b")
A_VERSION = re.compile(rf"v|\d+\.\d|{YEAR.pattern}$")
OF_AN_ORDER = re.compile(
    rf"(?i){reading.CHANGING}|{reading.EVERYWHERE.pattern.removeprefix('(?i)')}|{wishes.ALSO}"
    r"|moved?|migrate|pin|set|raise|lower|remove|delete|drop|get|rid|write|make|go|do|find|search|instead|rather"
    r"|than|not|but|by|into|under|inside|within|out|over|so|too|would|like|want|need|hi|hey|thanks"
    r"|appears?|occurs?|else|version|v?[\d.]+"
)
# At the words that confine the change.
POINTING_BACK = re.compile(rf"(?i)\b(?:them|those|these)(?: all)? from {scope.BLANK}")
REASON = re.compile(r"(?i)\b(?:because|since|which|so that)\b.*")


def is_called_for(swap: Swap, wish: str) -> bool:
    """Without a word such as "everywhere", "change the timeout from 30 to 60" is about one place."""
    if not (swap.old.strip() and swap.old.isprintable()):
        return False
    if RENAMING.search(wish) and swap.old.isidentifier() and not reading.OF_TEXT.search(wish):
        return False
    has_subject = bool(places.telling(swap.subject))
    if swap.is_of_numbers and not has_subject and len(swap.old) <= 2:
        return False
    if swap.is_of_addresses or _speaks_of_many(wish):
        return True
    if swap.is_of_numbers:
        return bool(A_VERSION.match(swap.old) or (not has_subject and re.search(f"(?i){reading.REPLACING}", wish)))
    return bool(swap.new) and not has_subject


def _speaks_of_many(wish: str) -> bool:
    orders = " ".join(sentence for sentence in scope.sentences(wish) if scope.is_about_it(sentence))
    has_many_places = any(MANY.search(item) for item, is_binding in scope.items(wish) if is_binding)
    return bool(reading.EVERYWHERE.search(orders) or has_many_places or GOING_AWAY.search(wish))


def has_other_words(swap: Swap, subjects: str, wish: str, files: list[str]) -> bool:
    """Beside a word such as "everywhere", an earlier clause or another sentence may give the reason."""
    if swap.is_of_addresses or (swap.is_of_words and swap.is_alike and SPELLING.search(wish)):
        return False
    wish = scope.INCLUDING.sub("", wish)
    may_give_a_reason = _speaks_of_many(wish) or (swap.is_of_numbers and places.telling(swap.subject))
    if may_give_a_reason and not POINTING_BACK.search(wish):
        before, _, after = wish.rpartition(scope.BLANK)
        wish = re.split(r"[,;:.!?] ", before)[-1] + REASON.sub("", re.split(r"[.!?]\s", after)[0])
    known = {*places.telling(subjects), *(word for item, _ in scope.items(wish) for word in places.telling(item))}
    words = [word for word in places.telling(wish) if word not in known and not OF_AN_ORDER.fullmatch(word)]
    return any(not places.named(word, files) for word in words)


def names_a_file_in_passing(meant: list[Hit], wish: str, task: str, files: list[str]) -> bool:
    """That file may be the only one to change, or the only one to stay."""
    given = scope.included(wish, files)
    for item, is_binding in scope.items(wish):
        first = next(filter(places.telling, item.split()), "")
        given += places.named(item, files) if is_binding and places.named(first, files) else []
    in_passing = set(places.named(scope.without_spared(task), files)).difference(given)
    return any(hit.path in in_passing for hit in meant)


def is_an_example(meant: list[Hit], swap: Swap, wish: str) -> bool:
    """A report of a bug quotes a result, which then stands in the tests and the documents, and not in the code."""
    in_tests = any(TEST_FILE.search(hit.path) for hit in meant)
    if not in_tests or not swap.new or any(not hit.is_prose and not TEST_FILE.search(hit.path) for hit in meant):
        return False
    return not (swap.is_of_addresses or any(each.search(wish) for each in (PLAINLY, SPELLING, GOING_AWAY)))

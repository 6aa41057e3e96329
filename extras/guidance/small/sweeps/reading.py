"""Find the old and the new text in a wish. This goes by English words alone, and in doubt finds none."""

import re
from typing import NamedTuple

from extras.guidance.small import wishes
from extras.guidance.small.editing.wording import QUOTED, plain
from extras.guidance.small.sweeps.swaps import NUMBER, Swap

ARROW = r"→|(?<!\S)(?:-+>|=>)(?!\S)"
TERM = re.compile(rf"(?P<quoted>``[^`\n]+``|{QUOTED.pattern})|{ARROW}|(?:(?!{ARROW})\S)+")
LITERAL = re.compile(r"[^\w']|[\d_]|.[A-Z]")
REPLACING = r"replace|replacing|swap|substitute"
CHANGING = rf"{REPLACING}|chang(?:e[sd]?|ing)|switch\w*|updat\w+|upgrad\w+|bump|correct|fix|convert|renamed?"
A_CHANGE = re.compile(
    rf"(?i)\b(?:{CHANGING}|mov(?:e|ed|ing)|replaced|migrat\w+|deprecated|retir\w+|instead|rather than"
    rf"|(?:is|are) now|point|raise|lower|should (?:\w+ )?(?:be|say|read|use)|make that|write"
    rf"|misspel\w+|spell\w*|typo)\b|^\S+ ?(?:{ARROW})"
)
EVERYWHERE = re.compile(r"(?i)\b(?:every\w*|all|each|throughout|across|wherever|anywhere|consistently)\b")
OF_TEXT = re.compile(r"(?i)\b(?:word|term|occurrence|mention|spelling|string|text|branch|search)(?:e?s)?\b")
DETERMINER = re.compile(r"\b(?:the|an?|our|its) $")
# Then the texts are the program's data, as in "make the parser replace CR with LF".
BUILDING = re.compile(
    rf"(?i)(?:^|[.!?] ){wishes.LEAD_IN}(?:add|implement|create|give|support|define|make|have|teach|let(?!'))\b(?! sure)"
    rf"|(?<!\bwe)(?<!\byou) (?:should|must|needs to) (?:\w+ly )?(?:{CHANGING})\b(?! (?:to|from) )"
)
# With these, the old text is to stay beside the new, or to go only from some places.
NO_SWEEP = re.compile(
    r"(?i)(?<![^\s(])(?:add|support|as well as|alongside|next to|copy|if|when|unless|where|first|second|last|line"
    r"|don't|do not|never|revert|undo|by default|as the default|tried|after|since (?:we|I|you)|crash\w*)(?![^\s.,;])"
)
FILLER = (
    r"(?:(?:the|an?|all|any|every|each|our|of|its|old|new|plain|just|deprecated|remaining|word|term|string|text|name"
    r"|spelling|typo|url|link|version|branch|(?:occurrence|instance|mention|use|usage|call)s?"
    r"|(?:references?|links|calls) to) )*"
)
# These are matched against the words before a term, and the next three against those after it.
BEFORE_NEW = re.compile(
    rf"(?:^| )(to|with|by|for|into|{ARROW}|be|now|becomes|use|at|say|read|spelled|called"
    r"|make (?:that|it|them)|favou?r of) "
    r"(?:(?:the|an?|our|new|plain|just|word|term|string|text|name|spelling|url|link|version|calls? to) )*$"
)
BEFORE_OLD = re.compile(rf"(?:^| )(from|{CHANGING}) (?:out )?({FILLER})$")
ORDERED = re.compile(r"(?:^|\b(?:use|write|say|be|to|at|spelled|prefer) (?:\w+ )?)$")
IN_PLACE_OF = re.compile(r"(?:instead of|rather than|in place of|not) ")
AFTER_A_WORD = re.compile(r"$|(?:in|under|across|throughout|everywhere|wherever|and|but|so|please|instead|rather) ")
AFTER_OLD = re.compile(r"(?:\w+s |everywhere )?(?:(?:in|under|across|throughout) .*)?")
REMOVING = re.compile(
    rf"(?i)(?:^|[.!?;:,] ){wishes.LEAD_IN}(?:remove|delete|drop|get rid of) (?:(?:the|all|every|old|lines?) )*"
    rf"({QUOTED.pattern})(?: (?:line|import|comment|header)s?\b)?(?= (?:from|in|under|across|everywhere)\b|\W*$)"
)
A_VALUE = re.compile(r"[^\w#]*v?\d")
NEW_CLAUSE = re.compile(rf"(?i){CHANGING}|and|so|raise|lower|mov\w+")
LOOKED_BACK, MOST_TERMS = 12, 70  # words


class Term(NamedTuple):
    text: str
    is_literal: bool  # quoted, or no plain word
    ends_a_clause: bool


def swaps(wish: str) -> list[Swap]:
    if removal := REMOVING.search(plain(wish)):
        return [Swap(wish[slice(*removal.span(1))][1:-1], "")] if not NO_SWEEP.search(REMOVING.sub("", wish)) else []
    unquoted = QUOTED.sub("x", plain(wish))
    if not A_CHANGE.search(unquoted) or BUILDING.search(unquoted) or "```" in wish:
        return []
    terms, found = _terms(wish), []
    used: set[int] = set()
    for new in reversed(range(len(terms))):
        old = _old_for(terms, new) if new not in used and _is_new(terms, new) else None
        if old is not None and old not in used and (swap := _swap(terms, old, new)):
            used |= {old, new}
            found.append(swap)
    sentences = [each for each in re.split(r"(?<=[.!?;])\s+", wish) if any(swap.new in each for swap in found)]
    return [] if any(NO_SWEEP.search(QUOTED.sub("", plain(each))) for each in sentences) else found[::-1]


def _terms(wish: str) -> list[Term]:
    terms = []
    for found in TERM.finditer(plain(wish)):
        if found["quoted"]:
            marks = 2 if found[0].startswith("``") else 1
            terms.append(Term(wish[found.start() + marks : found.end() - marks], True, False))
            continue
        text = found[0].rstrip(".,;:!?")
        text = text.removeprefix("(") if text.count("(") > text.count(")") else text
        text = text.removesuffix(")") if text.count(")") > text.count("(") else text
        if text:
            terms.append(Term(text, bool(LITERAL.search(text)), not found[0].endswith(text)))
        elif terms:
            terms[-1] = terms[-1]._replace(ends_a_clause=True)
    return terms


def _words(terms: list[Term]) -> str:
    return "".join(f"{term.text.lower()} " for term in terms)


def _before(terms: list[Term], index: int, start: int = 0) -> str:
    """The words before a term, without the name of what a number counts, as in "to Python 3.12"."""
    is_named = index > start and NUMBER.fullmatch(terms[index].text) and terms[index - 1].text[0].isupper()
    is_named = is_named and not NEW_CLAUSE.fullmatch(terms[index - 1].text)
    return _words(terms[max(start, index - LOOKED_BACK) : index - bool(is_named)])


def _is_whole(terms: list[Term], index: int) -> bool:
    """Not so "list" in "with a list comprehension"."""
    term = terms[index]
    return term.is_literal or term.ends_a_clause or bool(AFTER_A_WORD.match(_words(terms[index + 1 : index + 2])))


def _is_new(terms: list[Term], index: int) -> bool:
    is_introduced = BEFORE_NEW.search(_before(terms, index)) or IN_PLACE_OF.match(_words(terms[index + 1 : index + 4]))
    return bool(is_introduced) and _is_whole(terms, index) and not re.fullmatch(ARROW, terms[index].text)


def _old_for(terms: list[Term], new: int) -> int | None:
    """The term that the words set against the new one, or else the one that is most like it."""
    if instead := IN_PLACE_OF.match(_words(terms[new + 1 : new + 4])):
        if not ORDERED.search(_before(terms, new)):  # 'It prints "1 items" instead of "1 item"' has them reversed
            return None
        old = new + 1 + len(instead[0].split())
        while old < len(terms) and not terms[old].is_literal and re.fullmatch(FILLER, _words([terms[old]])):
            old += 1
        return old if old < len(terms) and _is_whole(terms, old) and _are_texts(terms, old, new) else None
    for old in reversed(range(max(0, new - LOOKED_BACK), new)):
        if _stands_against(terms, old, new):
            return old
    return _most_alike(terms, new)


def _most_alike(terms: list[Term], new: int) -> int | None:
    """As in "`a.old` is deprecated, use `a.new`"."""
    if terms[new].text.isdigit() or len(terms) > MOST_TERMS:  # then two are alike by chance
        return None
    pairs = {index: Swap(term.text, terms[new].text) for index, term in enumerate(terms) if term.is_literal}
    alike = [index for index, pair in pairs.items() if new in pairs and pair.old != pair.new and pair.is_alike]
    alike = [index for index in alike if _may_be_old(terms, index, new)]
    return max(alike, key=lambda index: (pairs[index].likeness, -abs(new - index)), default=None)


def _may_be_old(terms: list[Term], index: int, new: int) -> bool:
    """Not so the first name in "make `parse_a` use `parse_b`", nor a later one that is only mentioned."""
    following = _words(terms[index + 1 : index + 3])
    if index < new:
        return terms[index].ends_a_clause or not re.match(r"(?:to |should |must )?(?:use|call) ", following)
    return following.startswith(("is ", "are ", "was ")) or _before(terms, index).endswith("from ")


def _stands_against(terms: list[Term], old: int, new: int) -> bool:
    between = _before(terms, new, old + 1)
    marker, opener = BEFORE_NEW.search(between), BEFORE_OLD.search(_before(terms, old))
    if not opener and old and NUMBER.fullmatch(terms[old].text):  # "change port 80 to 90"
        opener = BEFORE_OLD.search(_before(terms, old - 1))
    if marker and not marker.start() and re.fullmatch(ARROW, marker[1]):
        return not terms[old].text.endswith(")") or terms[new].text.endswith(")")  # or it is a result
    if not (marker and opener and AFTER_OLD.fullmatch(f"{between[: marker.start()]} ".lstrip())):
        return False
    if marker[1] in ("with", "by", "for") and not re.fullmatch(REPLACING, opener[1]):
        return False
    is_set_against = re.fullmatch(f"from|{REPLACING}", opener[1]) or "everywhere" in _words(terms)
    return _are_texts(terms, old, new, bool(is_set_against))


def _are_texts(terms: list[Term], old: int, new: int, is_set_against: bool = True) -> bool:
    """The words in "replace the title with Shop", "tabs with spaces" and "change license to MIT" stand for things."""
    if terms[old].is_literal or Swap(terms[old].text, terms[new].text).is_alike:
        return True
    is_a_noun = any(DETERMINER.search(_before(terms, each)) for each in (old, new))
    if is_a_noun or re.fullmatch(FILLER, _words([terms[old]])):
        return False
    is_called_a_word = OF_TEXT.search(_words(terms[max(0, old - 2) : old]))
    return bool(is_called_a_word or (is_set_against and not terms[old].text.endswith("s")))


def _swap(terms: list[Term], old: int, new: int) -> Swap | None:
    was, now = terms[old].text, terms[new].text
    if was == now or (A_VALUE.match(now) and not re.search(r"\d", was)):  # "change LIMIT to 10"
        return None
    if was.endswith("()") and now.endswith("()") and len(was) > 2:  # they name functions
        was, now = was.removesuffix("()"), now.removesuffix("()")
    return Swap(was, now, _subject(terms, min(old, new)))


def _subject(terms: list[Term], first: int) -> str:
    """Whose value it is: what its clause says after the verb, as in "raise the default port from 80"."""
    said: list[str] = []
    for term in reversed(terms[max(0, first - LOOKED_BACK) : first]):
        if term.ends_a_clause or NEW_CLAUSE.fullmatch(term.text):
            break
        said.insert(0, term.text)
    return re.sub(r"(?i)\b(?:in|under|across|throughout) .*?(?=\b(?:from|should|is|are)\b|$)", "", " ".join(said))

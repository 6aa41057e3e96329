"""What a small model gets wrong in configuration that still parses: a lost line, and a key that stands twice."""

import re
from collections import Counter

from extras.guidance.small.configs import outline, topics
from extras.guidance.small.configs.outline import KEY
from support.workspace import syntax
from support.workspace.hunks import lines_of, opcodes

LESS = re.compile(
    r"(?i)\b(?:remov|delet|drop|rid\b|tak\w+ (?:\S+ ){0,5}out\b|stop|no\b|not\b|\w+n't|never|only|just|disabl|off\b"
    r"|without|un[a-z]{3}|less|fewer|instead|replac|switch|mov|merg|simpl|clean|tidy|trim|prun|cut\b|ditch|kill|gone"
    r"|obsolete|dead|redundant|duplicat|retire|default)"
)
LONG_TEXT = re.compile(r"[|>][+-]?$")  # in YAML
INI = (".cfg", ".ini")
WITH_UNIQUE_KEYS = (".json", ".yml", ".yaml", *INI)


def with_lost_lines(path: str, before: str, after: str, request: str) -> str:
    """Those that are gone with nothing in their place, where the request says nothing of less."""
    if not topics.NAME.search(path) or LESS.search(request):
        return after
    old, new = lines_of(before), lines_of(after)
    runs = opcodes(old, new)
    written = {line.strip() for tag, _, _, start, end in runs if tag != "equal" for line in new[start:end]} - {""}
    kept = []
    for tag, first, last, start, end in runs:
        gone, fresh = old[first:last], new[start:end]
        is_lost = tag == "delete" or (tag == "replace" and _is_displaced(gone, fresh, request))
        kept += gone + fresh if is_lost and written.isdisjoint(map(str.strip, gone)) else fresh
    whole = "".join(kept)
    return after if syntax.new_problem(path, after, whole) else whole


def _is_displaced(gone: list[str], fresh: list[str], request: str) -> bool:
    """Whether a new key has taken the place of one that the request does not speak of."""
    old, new = ({key[1] for line in lines if (key := KEY.match(line.strip()))} for lines in (gone, fresh))
    is_spoken_of = outline.tokens(" ".join(old)) & outline.tokens(request)
    return bool(old and new) and old.isdisjoint(new) and not is_spoken_of


def doubled(path: str, before: str, after: str) -> list[str]:
    """The keys that now stand twice in one place. Most parsers take the last without a word."""
    if not topics.NAME.search(path) or not path.endswith(WITH_UNIQUE_KEYS):
        return []
    return sorted(_doubles(path, after) - _doubles(path, before))


def _is_in_a_value(path: str, entry: outline.Entry) -> bool:
    """One of several lines, such as a script or tox's `py312: pytest`."""
    if path.endswith(INI):
        return len(entry.parents) > 1
    return any(LONG_TEXT.search(each.text) for each in entry.parents)


def _doubles(path: str, text: str) -> Counter[str]:
    keys: Counter[tuple[tuple[outline.Entry, ...], int, str]] = Counter()
    document = 0
    for entry in outline.entries(path, lines_of(text)):
        document += entry.text == "---"
        key = KEY.match(entry.text)
        if key and not _is_in_a_value(path, entry):
            keys[entry.parents, document, key[1]] += 1
    return Counter(key for (_, _, key), count in keys.items() for _ in range(count - 1))

"""Put a small model's reply for a block of configuration in its place, and notice an entry that it has doubled."""

import difflib
import re
from collections import Counter
from dataclasses import replace

from extras.guidance.small.configs import blocks, outline, topics
from extras.guidance.small.editing.splitting import Part
from support.workspace import syntax
from support.workspace.hunks import common_ends, lines_of

KEY = re.compile(r"""("[^"]+"|[\w.-]+)\s*(?::(?:\s|$)|=(?!=))""")
LESS = re.compile(
    r"(?i)\b(?:remov|delet|drop|rid\b|tak\w+ (?:\S+ ){0,5}out\b|stop|no\b|not\b|\w+n't|never|only|just|disabl|off\b"
    r"|without|un[a-z]{3}|less|fewer|instead|replac|switch|mov|merg|simpl|clean|tidy|trim|prun|cut\b|ditch|kill|gone"
    r"|obsolete|dead|redundant|duplicat|retire|default)"
)
LONG_TEXT = re.compile(r"[|>][+-]?$")  # in YAML
INI = (".cfg", ".ini")
WITH_UNIQUE_KEYS = (".json", ".yml", ".yaml", *INI)


def spliced(path: str, part: Part, code: str, change: str) -> str:
    """The whole file. The reply may have more of it than was asked for, or only what is new."""
    before = "".join(part.lines)
    if _is_only_new(part, code, change):
        is_a_section = part.lines[part.start][0].strip() and len(lines_of(code)) > 1 and part.end - part.start > 1
        old = part.text.removesuffix("\n") + ("\n\n" if is_a_section else "\n")
        tries = [part.replaced_by(old + part.indented(code))]
    else:
        tries = [_widened(part, code).replaced_by(each) for each in _with_commas(path, part, code)]
    return next((each for each in tries if not syntax.new_problem(path, before, each)), tries[0])


def _is_only_new(part: Part, code: str, change: str) -> bool:
    old, new = (set(map(_head, filter(str.strip, lines_of(text)))) for text in (part.text, code))
    return blocks.only_adds(change) and old.isdisjoint(new)


def _head(line: str) -> str:
    key = KEY.match(line.strip())
    return key[1] if key else line.strip()


def _widened(part: Part, code: str) -> Part:
    """With the lines before and after it that the reply has copied too."""
    own = {line.rstrip() for line in lines_of(part.text)}
    counts = Counter(line.rstrip() for line in part.lines)
    copied = {line.rstrip() for line in lines_of(code) if re.search(r"\w", line)} - own
    outside = [index for index, line in enumerate(part.lines) if line.rstrip() in copied and counts[line.rstrip()] == 1]
    if not outside:
        return part
    start, end = min(part.start, outside[0]), max(part.end, outside[-1] + 1)
    given = [line.rstrip() for line in lines_of(code)]
    known = set(given)
    while start and part.lines[start - 1].rstrip() in given[: given.index(part.lines[outside[0]].rstrip())]:
        start -= 1
    tail = given[given.index(part.lines[outside[-1]].rstrip()) + 1 :]
    while end < len(part.lines) and end > part.end and part.lines[end].strip() and part.lines[end].rstrip() in tail:
        end += 1
    between = [line.rstrip() for line in part.lines[start : part.start] + part.lines[part.end : end] if line.strip()]
    is_a_copy = sum(line in known for line in between) >= 0.9 * len(between)
    return replace(part, start=start, end=end) if is_a_copy else part


def _with_commas(path: str, part: Part, code: str) -> list[str]:
    """A model makes a piece of JSON whole: it drops the last comma, or puts braces around it."""
    if not path.endswith(".json"):
        return [code]
    braced = re.fullmatch(r"(?s)\{\n(.*\n)\}\n", code)
    comma = "," if part.text.rstrip().endswith(",") else ""
    return [
        code,
        *(f"{each.rstrip().removesuffix(',')}{comma}\n" for each in [code, *(braced.groups() if braced else ())]),
    ]


def with_lost_lines(path: str, before: str, after: str, request: str) -> str:
    """Those that are gone with nothing in their place, where the request says nothing of less."""
    if not topics.NAME.search(path) or LESS.search(request):
        return after
    old, new = lines_of(before), lines_of(after)
    head, tail = common_ends(old, new)
    was, now = old[head : len(old) - tail], new[head : len(new) - tail]
    runs = difflib.SequenceMatcher(None, was, now, autojunk=False).get_opcodes()
    written = {line.strip() for tag, _, _, start, end in runs if tag != "equal" for line in now[start:end]} - {""}
    kept = []
    for tag, first, last, start, end in runs:
        gone, fresh = was[first:last], now[start:end]
        is_lost = tag == "delete" or (tag == "replace" and _is_displaced(gone, fresh, request))
        kept += gone + fresh if is_lost and written.isdisjoint(map(str.strip, gone)) else fresh
    whole = "".join([*new[:head], *kept, *new[len(new) - tail :]])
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

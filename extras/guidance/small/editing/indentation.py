"""Keep the tabs of Go, and Python's tabs or two spaces, which a small model's copy tends to turn into four spaces."""

import io
import re
import tokenize
from collections import defaultdict
from itertools import pairwise

from support.workspace import syntax
from support.workspace.hunks import lines_of

CALLED_FOR = re.compile(r"(?i)\b(?:tabs|spaces?)\b|re-?indent|reformat|pep ?8")
LONG_QUOTES = re.compile(r"\"{3}|'{3}")
DOCSTRING = re.compile(rf"\s*r?(?:{LONG_QUOTES.pattern})")

# Comments and strings. Only those in long quotes or backticks have several lines.
LITERAL = re.compile(
    r"(?s)(?<!\S)(?:#|//)[^\n]*|/\*.*?\*/"
    r"|(?P<long>\"{3}|'{3}|`)(?:\\.|[^\\])*?(?P=long)"
    r"|(?P<short>[\"'])(?:\\.|[^\\\n])*?(?P=short)"
)


def in_strings(code: str) -> list[range]:
    """For each string of several lines, those after its first, counted from 0."""
    found = []
    for each in LITERAL.finditer(code):
        if each["long"] and "\n" in each[0]:
            start = code.count("\n", 0, each.start()) + 1
            found.append(range(start, start + each[0].count("\n")))
    return found


def outer_margin(code: str) -> str:
    """The least indentation outside strings."""
    inside = {index for string in in_strings(code) for index in string}
    margins = [_margin(line) for index, line in enumerate(lines_of(code)) if line.strip() and index not in inside]
    return min(margins, key=len, default="")


def moved(code: str, margin: str, old: str = "") -> str:
    """The code at another margin. A string keeps its value, unless `old` shows that it was moved with the code."""
    lines, given, known = lines_of(code), outer_margin(code), set(lines_of(old))
    new = [margin + line.removeprefix(given) if line.strip() else line for line in lines]
    for string in in_strings(code):
        above = "".join(lines[: string.start - 1]).rstrip()
        is_docstring = DOCSTRING.match(lines[string.start - 1]) and above.endswith(":")
        inside = slice(string.start, string.stop)
        if not is_docstring and len(known.intersection(new[inside])) <= len(known.intersection(lines[inside])):
            new[inside] = lines[inside]
    return "".join(new)


def restored(path: str, before: str, after: str, request: str) -> str:
    """The new code, indented as the old. Where either mixes two styles, it stays as the model wrote it."""
    if path.endswith(".go"):
        return _with_tabs(after)
    if not path.endswith(syntax.PYTHON) or CALLED_FOR.search(request):
        return after
    try:
        wanted, used = _steps(before), _steps(after)
    except (SyntaxError, tokenize.TokenError):
        return after
    if len(wanted) != 1 or len(used) != 1 or wanted == used:
        return after
    return _reindented(before, after, used.pop(), wanted.pop())


def _with_tabs(code: str) -> str:
    """gofmt knows no other way. A raw string of several lines is data, and may be indented with spaces."""
    if any(line.count("`") % 2 for line in lines_of(code)) or re.search(r"(?m)^\t", code):
        return code
    return re.sub(r"(?m)^(?: {4})+", lambda found: "\t" * (len(found[0]) // 4), code)


def _reindented(before: str, after: str, used: str, wanted: str) -> str:
    old_margins = defaultdict(list)
    for line in lines_of(before):
        old_margins[line.strip()].append(_margin(line))
    lines = lines_of(after)
    margins = [_margin(line).replace(used, wanted) for line in lines]
    # A statement's later lines may be aligned or inside a string, so one that the old code has gets its old margin.
    for statement in _statements(after):
        text = "".join(lines[statement.start : statement.stop])
        holds_data = LONG_QUOTES.search(text) and not DOCSTRING.match(text)
        for index in statement[1:]:
            likely = [_margin(lines[index]), margins[index]] if holds_data else [margins[index]]
            had = old_margins[lines[index].strip()]
            margins[index] = ([margin for margin in likely if margin in had] or had or likely)[0]
    return "".join(margin + line.lstrip(" \t") for margin, line in zip(margins, lines, strict=True))


def _steps(source: str) -> set[str]:
    """What the blocks add to the margin."""
    lines = lines_of(source)
    margins = [_margin(lines[statement.start]) for statement in _statements(source)]
    return {inner.removeprefix(outer) for outer, inner in pairwise(margins) if len(inner) > len(outer)}


def _statements(source: str) -> list[range]:
    """The lines of each statement, or of the head of a block, counted from 0."""
    statements, first = [], 0
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type not in (tokenize.COMMENT, tokenize.NL, tokenize.INDENT, tokenize.DEDENT):
            first = first or token.start[0]
        if token.type == tokenize.NEWLINE:
            statements.append(range(first - 1, token.start[0]))
            first = 0
    return statements


def _margin(line: str) -> str:
    return line.removesuffix(line.lstrip(" \t"))

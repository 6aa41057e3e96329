"""Where a node of Python's syntax tree stands in the text."""

import ast
from collections.abc import Iterable
from typing import NamedTuple

from support.errors import Failure
from support.workspace import syntax
from support.workspace.hunks import lines_of

Placed = ast.stmt | ast.expr | ast.arg | ast.alias


class Splice(NamedTuple):
    start: int
    end: int
    new: str


def parsed(path: str, text: str) -> ast.Module:
    if len(text) > syntax.LARGEST:
        raise Failure(f"{path} has over {syntax.LARGEST:,} characters.")
    try:
        return syntax.tree(text)
    except (SyntaxError, ValueError, RecursionError):
        raise Failure(f"{path} does not parse: {syntax.problem(path, text)}") from None


def line_start(text: str, number: int) -> int:
    return sum(map(len, lines_of(text)[: number - 1]))


def of(text: str, node: Placed) -> tuple[int, int]:
    assert node.end_lineno and node.end_col_offset
    return _offset(text, node.lineno, node.col_offset), _offset(text, node.end_lineno, node.end_col_offset)


def _offset(text: str, number: int, column: int) -> int:
    """The tree counts a line's bytes."""
    start = line_start(text, number)
    return start + len(text[start : start + column].encode()[:column].decode())


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def source_of(text: str, node: ast.stmt) -> str:
    """Its whole lines, with its decorators."""
    return "".join(lines_of(text)[first_line(node) - 1 : node.end_lineno])


def spliced(text: str, splices: Iterable[Splice]) -> str:
    for start, end, new in sorted(splices, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def has_its_lines_alone(text: str, node: ast.stmt) -> bool:
    """Not so in `import a; import b` or `if x: import a`."""
    start, end = of(text, node)
    before, after = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
    return not before.strip() and after.strip()[:1] in ("", "#")


def without_lines(text: str, first: int, last: int) -> str:
    """Of the blank lines above and below them the longer run stays, and at either end of the file none."""
    lines = lines_of(text)
    above, below = "".join(lines[: first - 1]), "".join(lines[last:])
    gap_above = len(above) - len(above.rstrip("\n")) - 1
    gap_below = len(below) - len(below.lstrip("\n"))
    if not above.strip():
        return below.lstrip("\n")
    if not below.strip():
        return above.rstrip("\n") + "\n"
    return above.rstrip("\n") + "\n" * (1 + max(gap_above, gap_below)) + below.lstrip("\n")

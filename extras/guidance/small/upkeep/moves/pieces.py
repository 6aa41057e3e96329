"""Take statements out of one module's text and put them into another's, byte for byte."""

import ast
import re

from extras.guidance.small.editing import comments, imports
from extras.guidance.small.upkeep.moves import needs
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.source import bindings, spans
from extras.guidance.small.upkeep.source.draft import Draft
from support.errors import Failure
from support.workspace.hunks import lines_of

OF_THE_FILE = re.compile(r"(?i)licen[cs]e|copyright|coding[:=]|[-=#*~]{4}")  # a comment that is about more


def take_out(draft: Draft, move: Move) -> list[str]:
    """Neighbours stay together, with the blank lines between them."""
    text, tree = draft.text(move.source), draft.tree(move.source)
    lines, end = lines_of(text), 0
    places = [_lines_of(text, tree, node) for node in needs.statements(tree, move.names)]
    pieces: list[str] = []
    for place in places:
        piece = "".join(lines[place.start : place.stop]).removesuffix("\n") + "\n"
        between = "".join(lines[end : place.start])
        pieces.append(pieces.pop() + between + piece if pieces and not between.strip() else piece)
        end = place.stop
    for place in reversed(places):
        text = spans.without_lines(text, place.start + 1, place.stop)
    draft.put(move.source, text)
    return pieces


def _lines_of(text: str, tree: ast.Module, node: ast.stmt) -> range:
    """With the comment on top of it, those at the end of its body, and the docstring below a constant."""
    if not spans.has_its_lines_alone(text, node):
        raise Failure(f"line {node.lineno} holds other code too.")
    lines, start, end = lines_of(text), spans.first_line(node) - 1, node.end_lineno or 0
    top = comments.start_above(lines, start) or start  # one on the first line is the file's
    start = max([top, *(index + 1 for index in range(top, start) if OF_THE_FILE.search(lines[index]))])
    for following in tree.body[tree.body.index(node) + 1 :][:1]:
        is_a_text = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
        end = (following.end_lineno or 0) if is_a_text and following.lineno == end + 1 else end
    while end < len(lines) and re.match(r"[ \t]+#", lines[end]):
        end += 1
    return range(start, end)


def put_in(draft: Draft, move: Move, pieces: list[str], wanted: list[needs.Addition]) -> None:
    text = draft.text(move.destination)
    for add in wanted:
        text = add(text)
    for piece in pieces:
        text = _with_piece(move.destination, text, piece)
    draft.put(move.destination, text)


def _with_piece(path: str, text: str, piece: str) -> str:
    """A definition goes to the end, and a constant to the others at the top. Either goes before its first use."""
    body, new = spans.parsed(path, text).body, spans.parsed(path, piece).body
    defined = {name for node in new for name in bindings.bound_by(node)}
    needed = set().union(*map(bindings.read_on_loading, new))
    is_constant = not any(isinstance(node, imports.DEFINITIONS) for node in new)
    earliest = max((n + 1 for n, node in enumerate(body) if needed.intersection(bindings.bound_by(node))), default=0)
    place = len(body)
    for index, node in enumerate(body):
        if defined.intersection(bindings.read_on_loading(node)) or (
            index >= earliest and _ends_the_room(node, is_constant)
        ):
            place = index
            break
    if place < earliest:
        raise Failure(f"{path} uses it above what it needs.")
    lines = lines_of(text)
    cut = comments.start_above(lines, spans.first_line(body[place]) - 1) if place < len(body) else len(lines)
    above, below = "".join(lines[:cut]).rstrip("\n"), "".join(lines[cut:])
    previous = body[place - 1] if place else None
    gap_above = _gap(previous, new[0]) if above else ""
    return above + gap_above + piece.rstrip("\n") + (_gap(new[-1], body[place]) + below if below else "\n")


def _ends_the_room(node: ast.stmt, is_constant: bool) -> bool:
    is_a_script = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    return is_a_script or (is_constant and isinstance(node, imports.DEFINITIONS))


def _gap(upper: ast.stmt | None, lower: ast.stmt) -> str:
    if isinstance(upper, imports.DEFINITIONS) or isinstance(lower, imports.DEFINITIONS):
        return "\n\n\n"
    return "\n" if isinstance(upper, bindings.ASSIGNMENTS) and isinstance(lower, bindings.ASSIGNMENTS) else "\n\n"

"""Take definitions out of one module and put them into another, byte for byte."""

import ast
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from extras.guidance.small.editing import comments, imports
from extras.guidance.small.upkeep.lint import unused
from extras.guidance.small.upkeep.moves import choosing, importers, needs
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Reading
from extras.guidance.small.upkeep.source import bindings, linter, spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.modules import Modules
from llm import Agent
from support.errors import Failure
from support.text import names
from support.workspace.hunks import lines_of


@dataclass
class Moving:
    moves: list[Move]

    def do(self, agent: Agent, draft: Draft) -> Outcome:
        outcome = Outcome()
        for move in self.moves:
            trial = replace(draft, changed=dict(draft.changed))
            try:
                outcome.done += _make(trial, move)
                draft.changed = trial.changed
            except Failure as failure:
                outcome.left.append(f"the move of {names(move.names)} to {move.destination}, as {failure}")
        return outcome


def planned(reading: Reading, draft: Draft) -> Moving | None:
    moves = choosing.chosen(reading, draft)
    return Moving(moves) if moves else None


def _make(draft: Draft, asked: Move) -> list[str]:
    source, destination = asked.source, asked.destination
    if spared := sorted({source, destination} & draft.spared):
        raise Failure(f"{spared[0]} is to stay as it is.")
    if not PurePosixPath(destination).stem.isidentifier():
        raise Failure("Python cannot import a module of that name.")
    earlier = replace(draft, changed=dict(draft.changed))
    _add_packages(draft, asked)
    modules = Modules(draft, destination)
    without_a_cycle = [path for path in (source, destination) if not modules.loads(path, path)]
    move = _settled(modules, asked)
    wanted = needs.imports_for(modules, move)
    pieces = _take_out(draft, move)
    importers.follow(modules, move)
    _put_in(draft, move, pieces, wanted)
    importers.import_back(modules, move)
    for path in [path for path, text in draft.changed.items() if path.endswith(".py") and text != earlier.text(path)]:
        _tidy_imports(draft, path, earlier.text(path), modules.full_name(destination).partition(".")[0])
    if circular := [path for path in without_a_cycle if modules.loads(path, path)]:
        raise Failure(f"{circular[0]} would then import itself by way of others.")
    said = [f"Moved {names(asked.names)} from {source} to {destination}."]
    if along := move.names[len(asked.names) :]:
        said.append(f"{names(along)} went along, or the two modules would import each other.")
    if move.keeps_the_old_name:
        said.append(f"Imports from {source} still work.")
    return said


def _settled(modules: Modules, asked: Move) -> Move:
    """A name in `__all__` stays importable from its old module too, unless that would take a cycle or more moves."""
    keeping = replace(asked, keeps_the_old_name=True)
    if asked.keeps_the_old_name or importers.need_the_old_name(modules, asked):
        return needs.widened(modules, keeping)
    move, draft = needs.widened(modules, asked), modules.draft
    if bindings.exported(spans.parsed(asked.source, draft.text(asked.source))).isdisjoint(asked.names):
        return move
    with suppress(Failure):
        if needs.widened(modules, keeping).names == move.names:
            return replace(move, keeps_the_old_name=True)
    draft.put(asked.source, bindings.unexported(draft.text(asked.source), asked.names))
    return move


def _add_packages(draft: Draft, move: Move) -> None:
    """A new folder in a package is one too."""
    for folder in PurePosixPath(move.destination).parents[::-1]:
        outer = str(folder.parent / "__init__.py")
        if not (draft.work.root / folder).exists() and (outer in draft.files or outer in draft.changed):
            draft.put(str(folder / "__init__.py"), "")


def _take_out(draft: Draft, move: Move) -> list[str]:
    """Each statement with the comment on top of it, and with the blank lines that stood between two of them."""
    text = draft.text(move.source)
    lines, end = lines_of(text), 0
    pieces: list[str] = []
    nodes = needs.statements(spans.parsed(move.source, text), move.names)
    firsts = [comments.start_above(lines, spans.first_line(node) - 1) or spans.first_line(node) - 1 for node in nodes]
    for node, first in zip(nodes, firsts, strict=True):
        if not spans.has_its_lines_alone(text, node):
            raise Failure(f"line {node.lineno} of {move.source} holds other code too.")
        piece = "".join(lines[first : node.end_lineno]).removesuffix("\n") + "\n"
        if pieces and not "".join(lines[end:first]).strip():
            piece = pieces.pop() + "".join(lines[end:first]) + piece
        pieces.append(piece)
        end = node.end_lineno or 0
    for node, first in reversed(list(zip(nodes, firsts, strict=True))):
        text = spans.without_lines(text, first + 1, node.end_lineno or 0)
    draft.put(move.source, text)
    return pieces


def _put_in(draft: Draft, move: Move, pieces: list[str], wanted: list[needs.Addition]) -> None:
    text = draft.text(move.destination)
    for piece in pieces:
        text = _with_piece(move.destination, text, piece)
    for add in wanted:
        text = add(text)
    draft.put(move.destination, text)


def _with_piece(path: str, text: str, piece: str) -> str:
    """A definition goes to the end, and a constant to the others at the top. Either goes before its first use."""
    body, new = spans.parsed(path, text).body, spans.parsed(path, piece).body
    defined = {name for node in new for name in bindings.bound_by(node)}
    needed = {name for node in new for name in bindings.read_on_loading(node)}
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
    return "\n" if isinstance(upper, needs.ASSIGNMENTS) and isinstance(lower, needs.ASSIGNMENTS) else "\n\n"


def _tidy_imports(draft: Draft, path: str, before: str, package: str) -> None:
    """Without those that only the moved code used. Raises if one is lacking."""
    root, seen = draft.work.root, set()
    if unknown := linter.new_findings(root, path, before, draft.text(path), linter.UNDEFINED):
        raise Failure(f"{path} would not know the name {unknown[0].subject}.")
    while True:
        found = linter.new_findings(root, path, before, draft.text(path), linter.UNUSED_IMPORT)
        finding = next((each for each in found if each.message not in seen), None)
        if finding is None:
            break
        seen.add(finding.message)
        if not unused.reason_to_stay(draft, path, finding):
            draft.put(path, unused.fixed(draft.text(path), finding))
    draft.put(path, linter.still_sorted(root, path, before, draft.text(path), package))

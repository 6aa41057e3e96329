"""Make a move: all of it, or none."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from extras.guidance.small.upkeep.lint import unused
from extras.guidance.small.upkeep.moves import choosing, importers, needs, pieces, ties
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Reading
from extras.guidance.small.upkeep.source import bindings, linter
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.modules import Modules
from llm import Agent
from support.errors import Failure
from support.text import names


@dataclass
class Moving:
    moves: list[Move]

    def do(self, agent: Agent, draft: Draft) -> Outcome:
        outcome = Outcome()
        for move in self.moves:
            trial = replace(draft, changed=dict(draft.changed))
            try:
                outcome.add(_make(trial, move))
                draft.changed = trial.changed
            except Failure as failure:
                outcome.left.append(f"the move of {names(move.names)} to {move.destination}, as {failure}")
        return outcome


def planned(reading: Reading, draft: Draft) -> Moving | None:
    moves = choosing.chosen(reading, draft)
    return Moving(moves) if moves else None


def _make(draft: Draft, asked: Move) -> Outcome:
    source, destination = asked.source, asked.destination
    earlier = replace(draft, changed=dict(draft.changed))
    _add_packages(draft, asked)
    modules = Modules(draft, destination)
    ties.refuse_the_destination(modules, asked)
    without_a_cycle = [path for path in (source, destination) if not modules.loads(path, path)]
    move, tree = _settled(modules, asked), draft.tree(source)
    used = bindings.read_by(needs.statements(tree, move.names)) & bindings.at_the_top(tree).keys()
    wanted, name_there = needs.imports_for(modules, move), needs.name_of_the_destination(modules, move)
    taken_out = pieces.take_out(draft, move)
    importers.follow(modules, move)
    pieces.put_in(draft, move, taken_out, wanted)
    importers.import_back(modules, move, name_there)
    for path in [path for path, text in draft.changed.items() if path.endswith(".py") and text != earlier.text(path)]:
        _tidy_imports(modules, move, path, earlier.text(path))
    if circular := [path for path in without_a_cycle if modules.loads(path, path)]:
        raise Failure(f"{circular[0]} would then import itself by way of others.")
    said = [f"Moved {names(asked.names)} from {source} to {destination}."]
    if along := move.names[len(asked.names) :]:
        said.append(f"{names(along)} went along, or the two modules would import each other.")
    if move.keeps_the_old_name:
        said.append(f"Imports from {source} still work.")
    return Outcome(said, ties.doubts(modules, move, used))


def _settled(modules: Modules, asked: Move) -> Move:
    """A name in `__all__` stays importable from its old module too, unless that would take a cycle or more moves."""
    keeping = replace(asked, keeps_the_old_name=True)
    if (
        asked.keeps_the_old_name
        or importers.need_the_old_name(modules, asked)
        or ties.may_be_registered(modules, asked)
    ):
        return needs.widened(modules, keeping)
    move, draft = needs.widened(modules, asked), modules.draft
    if bindings.exported(draft.tree(asked.source)).isdisjoint(asked.names):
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


def _tidy_imports(modules: Modules, move: Move, path: str, before: str) -> None:
    """Without those that only the moved code used. Raises if one is lacking."""
    draft, seen = modules.draft, set()
    root, package = draft.work.root, modules.full_name(move.destination).partition(".")[0]
    if unknown := linter.new_findings(root, path, before, draft.text(path), linter.UNDEFINED):
        raise Failure(f"{path} would not know the name {unknown[0].subject}.")
    while True:
        found = linter.new_findings(root, path, before, draft.text(path), linter.UNUSED_IMPORT)
        finding = next((each for each in found if each.message not in seen), None)
        if finding is None:
            break
        seen.add(finding.message)
        is_redirected = finding.message.split("`")[1].rpartition(".")[2] in move.names
        if not is_redirected and not unused.reason_to_stay(draft, path, finding):
            draft.put(path, unused.fixed(draft.text(path), finding))
    draft.put(path, linter.still_sorted(root, path, before, draft.text(path), package))

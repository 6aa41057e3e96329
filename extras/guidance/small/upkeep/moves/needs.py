"""What moved code uses of its old module, and how it gets that in the new one."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import filterfalse

from extras.guidance.small.upkeep.moves import ties
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.source import bindings, import_lines, spans
from extras.guidance.small.upkeep.source.modules import Modules
from support.errors import Failure
from support.text import names

Addition = Callable[[str], str]
COPIED = re.compile(
    r"\w+ = [\w.]*[gG]et_?[lL]ogger\(.*\)"
    r"|try:(?:\n(?:except .*|else:| +(?:from \w\S* )?import .*| +\w+ = (?:None|True|False)))+"
)
MOST_ALONG = 5  # constants and private helpers that go along unasked
CYCLE = "it uses {}, so the two modules would import each other. Name what is to go along."


def statements(tree: ast.Module, wanted: Iterable[str]) -> list[ast.stmt]:
    bound = bindings.at_the_top(tree)
    return [node for node in tree.body if any(node in bound[name] for name in wanted)]


def widened(modules: Modules, move: Move) -> Move:
    """With what the code uses of its old module, if that must import the new one. Raises if it cannot be moved."""
    tree = modules.draft.tree(move.source)
    bound, going = bindings.at_the_top(tree), list(move.names)
    while True:
        nodes = statements(tree, going)
        going += [name for node in nodes for name in bindings.bound_by(node) if name not in going]
        ties.refuse_the_code(tree, nodes, replace(move, names=going))
        staying = [node for node in tree.body if node not in nodes]
        imports_it = move.keeps_the_old_name or not bindings.read_by(staying).isdisjoint(going)
        used = sorted(bindings.read_by(nodes) & bound.keys() - set(going))
        own = [name for name in used if not all(_is_an_import(each) or _is_copied(each) for each in bound[name])]
        if not own or not (imports_it or modules.loads(move.source, move.destination)):
            return replace(move, names=going)
        going += own
        is_minor = all(name.startswith("_") or name.isupper() for name in own)
        if not is_minor or len(going) > len(move.names) + MOST_ALONG:
            raise Failure(CYCLE.format(names(going[len(move.names) :])))


def _is_an_import(node: ast.stmt) -> bool:
    if isinstance(node, ast.If) and import_lines.is_for_checkers(node):
        return all(isinstance(each, import_lines.Import) for each in node.body) and not node.orelse
    return isinstance(node, import_lines.Import)


def _is_copied(node: ast.stmt) -> bool:
    """Each module has its own logger, and its own `try` around an import."""
    return bool(COPIED.fullmatch(ast.unparse(node)))


def imports_for(modules: Modules, move: Move) -> list[Addition]:
    """Raises if the new module has one of the names for something else."""
    tree, there = modules.draft.tree(move.source), modules.draft.tree(move.destination)
    bound, bound_there = bindings.at_the_top(tree), bindings.at_the_top(there)
    taken = modules.takes_from(move.destination, move.source)
    for name in move.names if "*" not in taken else ():
        if (name in bound_there or name in bindings.read_by(there.body)) and name not in taken:
            raise Failure(f"that module has a {name} already.")
    nodes = statements(tree, move.names)
    used = bindings.read_by(nodes) - set(move.names)
    copied = list(filter(_is_copied, statements(tree, used & bound.keys())))
    used |= bindings.read_by(copied) | ({"annotations"} & bound.keys() if bindings.has_hints(nodes) else set())
    if hidden := sorted(used & bound_there.keys() - bound.keys()):
        raise Failure(f"{hidden[0]} means something else in that module.")
    wanted: list[Addition] = []
    for name in sorted(used & bound.keys(), key=lambda name: bound[name][0].lineno):
        if bound[name][0] not in copied:
            wanted += _imports_of(name, modules, move, bound[name], bound_there.get(name, []))
    for node in bound.get("*", ()) if used - bound.keys() else ():
        if isinstance(node, ast.ImportFrom):
            wanted.append(partial(import_lines.with_line, line=f"from {_respelt(modules, move, node)} import *"))
    for node in reversed(copied):
        if bound_there.keys().isdisjoint(bindings.bound_by(node)):
            wanted.append(
                partial(import_lines.below_the_imports, lines=spans.source_of(modules.draft.text(move.source), node))
            )
    return wanted


def _imports_of(name: str, modules: Modules, move: Move, here: list[ast.stmt], there: list[ast.stmt]) -> list[Addition]:
    if all(map(_is_an_import, here)):
        origins = _origins(name, here, move.source, modules)
        lines = {ast.unparse(alias): _line(modules, move, node, alias) for node, alias in _aliases(name, here)}
    else:
        origins, like = {(move.source, name)}, modules.manner(move.destination) or modules.manner(move.source)
        lines = {name: f"from {modules.name_of(move.source, move.destination, like)} import {name}"}
    if there and origins == {(move.destination, name)}:
        return []
    if there and _origins(name, there, move.destination, modules) != origins:
        raise Failure(f"{name} means something else in that module.")
    if import_lines.is_for_checkers(here[0]):
        missing = [] if there else list(lines.values())
        return [partial(import_lines.with_statement_for_checkers, statement=f"{each}\n") for each in missing]
    present = {
        ast.unparse(alias) for _, alias in _aliases(name, list(filterfalse(import_lines.is_for_checkers, there)))
    }
    return [partial(import_lines.with_line, line=line) for alias, line in lines.items() if alias not in present]


def _line(modules: Modules, move: Move, node: import_lines.Import, alias: ast.alias) -> str:
    origin = f"from {_respelt(modules, move, node)} " if isinstance(node, ast.ImportFrom) else ""
    return f"{origin}import {ast.unparse(alias)}{import_lines.comment_on(modules.draft.text(move.source), node, alias)}"


def _aliases(name: str, nodes: list[ast.stmt]) -> list[tuple[import_lines.Import, ast.alias]]:
    every = [(each, alias) for node in nodes for each in import_lines.every(node) for alias in each.names]
    return [(each, alias) for each, alias in every if import_lines.bound_by(alias) == name]


def _origins(name: str, nodes: list[ast.stmt], importer: str, modules: Modules) -> set[tuple[str, str]]:
    """The module and the name in it, however the import is spelt."""
    found = set()
    for node, alias in _aliases(name, nodes):
        module = import_lines.module_of(node) if isinstance(node, ast.ImportFrom) else ""
        if module:
            found.add((modules.path_of(module, importer) or module, alias.name))
        else:
            found.add(("", alias.name if alias.asname else name))
    return found


def _respelt(modules: Modules, move: Move, node: ast.ImportFrom) -> str:
    module = import_lines.module_of(node)
    if not node.level or move.source.rpartition("/")[0] == move.destination.rpartition("/")[0]:
        return module
    path = modules.path_of(module, move.source)
    if not path:
        raise Failure(f"it is not clear which module `{module}` is.")
    return modules.name_of(path, move.destination, module)


def name_of_the_destination(modules: Modules, move: Move) -> str:
    """As the old module is to import it."""
    return modules.name_of(
        move.destination, move.source, modules.manner(move.source) or modules.manner(move.destination)
    )

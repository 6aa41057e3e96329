"""What moved code uses of its old module, and how it gets that in the new one."""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

from extras.guidance.small.editing import imports
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.source import bindings, import_lines, spans
from extras.guidance.small.upkeep.source.modules import Modules
from support.errors import Failure
from support.text import names

Addition = Callable[[str], str]
ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
CHANGING = re.compile(r"(\w+)(?:(?:\[.*\]|\.\w+) [|+]?= |\.(?:append|extend|update|add|insert|setdefault)\()")
MOST_ALONG = 5  # constants and private helpers that go along unasked
CYCLE = "it uses {}, so the two modules would import each other. Name what is to go along."


def statements(tree: ast.Module, wanted: Iterable[str]) -> list[ast.stmt]:
    bound = bindings.at_the_top(tree)
    return [node for node in tree.body if any(node in bound[name] for name in wanted)]


def widened(modules: Modules, move: Move) -> Move:
    """With what the code uses of its old module, if that must import the new one. Raises if it cannot be moved."""
    tree = _tree(modules, move.source)
    bound, going = bindings.at_the_top(tree), list(move.names)
    while True:
        nodes = statements(tree, going)
        going += [name for node in nodes for name in bindings.bound_by(node) if name not in going]
        _refuse_what_is_tied(tree, nodes, going)
        staying = [node for node in tree.body if node not in nodes]
        imports_it = move.keeps_the_old_name or not bindings.read_by(staying).isdisjoint(going)
        used = sorted(bindings.read_by(nodes) & bound.keys() - set(going))
        own = [name for name in used if not all(map(_is_copied, bound[name]))]
        if not own or not (imports_it or modules.loads(move.source, move.destination)):
            return replace(move, names=going)
        going += own
        is_minor = all(name.startswith("_") or isinstance(bound[name][0], ASSIGNMENTS) for name in own)
        if not is_minor or len(going) > len(move.names) + MOST_ALONG:
            raise Failure(CYCLE.format(names(going[len(move.names) :])))


def _refuse_what_is_tied(tree: ast.Module, nodes: list[ast.stmt], going: list[str]) -> None:
    for node in nodes:
        if not isinstance(node, imports.DEFINITIONS + ASSIGNMENTS):
            raise Failure(f"{next(bindings.bound_by(node))} is bound under a condition or by an import.")
    for node in tree.body:
        if node not in nodes and (found := CHANGING.match(ast.unparse(node))) and found[1] in going:
            raise Failure(f"line {node.lineno} goes on to change {found[1]}, and would stay behind.")
    declared = {name for each in ast.walk(tree) if isinstance(each, ast.Global) for name in each.names}
    if shared := sorted(declared & (bindings.read_by(nodes) | set(going))):
        raise Failure(f"each module would have its own {shared[0]}, which a `global` statement changes.")
    if "__file__" in bindings.read_by(nodes):
        raise Failure("it uses `__file__`, which would be another.")


def _is_copied(node: ast.stmt) -> bool:
    """Each module has its own imports and its own logger."""
    if isinstance(node, ast.Assign):
        return ast.unparse(node.value).endswith("getLogger(__name__)")
    if isinstance(node, ast.If) and import_lines.is_for_checkers(node):
        return all(isinstance(each, import_lines.Import) for each in node.body) and not node.orelse
    return isinstance(node, import_lines.Import)


def imports_for(modules: Modules, move: Move) -> list[Addition]:
    """Raises if the new module has one of the names for something else."""
    tree, there = _tree(modules, move.source), _tree(modules, move.destination)
    bound, bound_there = bindings.at_the_top(tree), bindings.at_the_top(there)
    taken = modules.takes_from(move.destination, move.source)
    for name in move.names:
        if name in bound_there and name not in taken:
            raise Failure(f"that module has a {name} already.")
    nodes = statements(tree, move.names)
    used = bindings.read_by(nodes) - set(move.names)
    loggers = [
        node for node in statements(tree, used & bound.keys()) if isinstance(node, ast.Assign) and _is_copied(node)
    ]
    used |= bindings.read_by(loggers) | ({"annotations"} if "annotations" in bound else set())
    if hidden := sorted(used & bound_there.keys() - bound.keys() - {"__name__"}):
        raise Failure(f"{hidden[0]} means something else in that module.")
    wanted: list[Addition] = []
    for name in sorted(used & bound.keys(), key=lambda name: bound[name][0].lineno):
        if bound[name][0] in loggers:
            wanted += [] if name in bound_there else [partial(_with_logger, line=ast.unparse(bound[name][0]))]
        else:
            wanted += _imports_of(name, modules, move, bound[name], bound_there.get(name, []))
    if "*" in bound and used - bound.keys():
        stars = [node for node in bound["*"] if isinstance(node, ast.ImportFrom)]
        wanted += [
            partial(import_lines.with_statement, statement=f"from {_respelt(modules, move, node)} import *\n")
            for node in stars
        ]
    return wanted


def _imports_of(name: str, modules: Modules, move: Move, here: list[ast.stmt], there: list[ast.stmt]) -> list[Addition]:
    if not all(map(_is_copied, here)):
        origins, lines = (
            {(move.source, name)},
            [f"from {modules.name_of(move.source, move.destination, _like(modules, move))} import {name}"],
        )
    else:
        origins = _origins(name, here, move.source, modules)
        lines = [
            f"import {ast.unparse(alias)}"
            if isinstance(node, ast.Import)
            else f"from {_respelt(modules, move, node)} import {ast.unparse(alias)}"
            for node, alias in _aliases(name, here)
        ]
    if there and origins == {(move.destination, name)}:
        return []
    if there and _origins(name, there, move.destination, modules) != origins:
        raise Failure(f"{name} means something else in that module.")
    if import_lines.is_for_checkers(here[0]):
        return (
            []
            if there
            else [partial(import_lines.with_statement_for_checkers, statement=f"{each}\n") for each in lines]
        )
    if there and import_lines.is_for_checkers(there[0]):
        there = []
    present = {ast.unparse(alias) for _, alias in _aliases(name, there)}
    return [partial(import_lines.with_line, line=each) for each in lines if each.partition("import ")[2] not in present]


def _aliases(name: str, nodes: list[ast.stmt]) -> list[tuple[import_lines.Import, ast.alias]]:
    every = [(each, alias) for node in nodes for each in import_lines.every(node) for alias in each.names]
    return [(each, alias) for each, alias in every if import_lines.bound_by(alias) == name]


def _origins(name: str, nodes: list[ast.stmt], importer: str, modules: Modules) -> set[tuple[str, str]]:
    """The module and the name in it, however the import is spelt."""
    found = set()
    for node, alias in _aliases(name, nodes):
        module = import_lines.module_of(node) if isinstance(node, ast.ImportFrom) else ""
        found.add(
            (modules.path_of(module, importer) or module, alias.name)
            if module
            else ("", alias.name if alias.asname else name)
        )
    return found


def _respelt(modules: Modules, move: Move, node: ast.ImportFrom) -> str:
    module = import_lines.module_of(node)
    if not node.level or move.source.rpartition("/")[0] == move.destination.rpartition("/")[0]:
        return module
    path = modules.path_of(module, move.source)
    if not path:
        raise Failure(f"it is not clear which module `{module}` is.")
    return modules.name_of(path, move.destination, module)


def _like(modules: Modules, move: Move) -> str:
    return modules.manner(move.destination) or modules.manner(move.source)


def _with_logger(text: str, line: str) -> str:
    return import_lines.below_the_imports(text, f"{line}\n")


def _tree(modules: Modules, path: str) -> ast.Module:
    return spans.parsed(path, modules.draft.text(path))

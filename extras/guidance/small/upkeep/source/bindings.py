"""The global names that a Python module's statements bind and read."""

import ast
import re
from collections.abc import Iterator, Sequence

from extras.guidance.small.editing import imports, unbound
from extras.guidance.small.upkeep.source import import_lines, spans
from support.workspace import syntax

ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
HINTS = ("annotation", "returns")  # fields of nodes
LITERAL = re.compile(r"Literal\[.*?\]")


def at_the_top(tree: ast.Module) -> dict[str, list[ast.stmt]]:
    """For each name, the statements of the module's own body that bind it. One may be an `if` or a `try`."""
    found: dict[str, list[ast.stmt]] = {}
    for node in tree.body:
        for name in dict.fromkeys(bound_by(node)):
            found.setdefault(name, []).append(node)
    return found


def bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, imports.DEFINITIONS):
        yield node.name
    elif isinstance(node, import_lines.Import):
        yield from map(import_lines.bound_by, node.names)
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from bound_by(child)


def read_by(nodes: Sequence[ast.stmt]) -> set[str]:
    """Also in type hints that are in quotes."""
    hints = [getattr(each, field, None) for node in nodes for each in ast.walk(node) for field in HINTS]
    quoted = re.findall(r"'[^']*'", LITERAL.sub("", " ".join(map(ast.unparse, filter(None, hints)))))
    statements = [node for node in nodes if getattr(node, "module", "") != "__future__"]
    return unbound.read_globals("\n".join(map(ast.unparse, statements))) | set(re.findall(r"\w+", " ".join(quoted)))


def has_hints(nodes: Sequence[ast.stmt]) -> bool:
    return any(getattr(each, field, None) for node in nodes for each in ast.walk(node) for field in HINTS)


def run_on_loading(node: ast.AST) -> Iterator[ast.AST]:
    """A node and those within it, but for the bodies of functions and what is only for a type checker."""
    yield node
    for child in ast.iter_child_nodes(node):
        is_deferred = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and child in node.body
        if not is_deferred and not import_lines.is_for_checkers(child):
            yield from run_on_loading(child)


def read_on_loading(node: ast.AST) -> set[str]:
    return {each.id for each in run_on_loading(node) if isinstance(each, ast.Name)}


def is_a_script(tree: ast.Module) -> bool:
    """Whether loading it calls a function for its effect, as `main()` or `print(x)` does."""
    return any(re.match(r"\w+\(", ast.unparse(node)) for node in tree.body if isinstance(node, ast.Expr))


def exported(tree: ast.Module) -> set[str]:
    """The names in `__all__`."""
    return {str(each.value) for node in _listing(tree) for each in ast.walk(node) if isinstance(each, ast.Constant)}


def unexported(text: str, names: list[str]) -> str:
    """Without them in `__all__`."""
    item = rf"""["'](?:{"|".join(names)})["']"""
    pattern = re.compile(rf"(?m)^[ \t]*{item},?[ \t]*\n|{item},[ \t]*|[ \t]*{item}")
    places = [spans.of(text, node) for node in _listing(syntax.tree(text))]
    return spans.spliced(text, [spans.Splice(start, end, pattern.sub("", text[start:end])) for start, end in places])


def _listing(tree: ast.Module) -> list[ast.stmt]:
    return [node for node in tree.body if re.match(r"__all__\b", ast.unparse(node))]

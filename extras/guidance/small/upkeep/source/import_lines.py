"""Read, add and remove the import statements of a Python file."""

import ast
import re
from itertools import takewhile

from extras.guidance.small.editing import imports
from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.upkeep.source import spans
from extras.guidance.small.upkeep.source.spans import Splice
from support.workspace import syntax
from support.workspace.hunks import lines_of

Import = ast.Import | ast.ImportFrom
WIDTH = 86  # of a statement that takes one more name
BLOCKS = ("body", "orelse", "finalbody")


def every(tree: ast.AST) -> list[Import]:
    return [node for node in ast.walk(tree) if isinstance(node, Import)]


def is_for_checkers(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test).rpartition(".")[2] == "TYPE_CHECKING"


def module_of(node: ast.ImportFrom) -> str:
    return "." * node.level + (node.module or "")


def joined(module: str, name: str) -> str:
    return module + name if module.endswith(".") else f"{module}.{name}"


def full_name(node: Import, alias: ast.alias) -> str:
    return joined(module_of(node), alias.name) if isinstance(node, ast.ImportFrom) else alias.name


def comment_on(text: str, node: Import, alias: ast.alias) -> str:
    """With the spaces before it. That of a statement's first line, such as `# noqa`, counts for all its names."""
    found = (re.search(r"\s+#.*", lines_of(text)[number - 1]) for number in (alias.lineno, node.lineno))
    return next((each[0] for each in found if each), "")


def bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def with_name(text: str, module: str, name: str, comment: str = "") -> str:
    """With `from module import name`, in a short statement for that module if there is one."""
    for node in syntax.tree(text).body:
        if isinstance(node, imports.DEFINITIONS):
            break
        if isinstance(node, ast.ImportFrom) and module_of(node) == module and not comment:
            listed = [ast.unparse(alias) for alias in node.names]
            if name in listed:
                return text
            if listed != ["*"] and node.lineno == node.end_lineno and (node.end_col_offset or 0) + len(name) < WIDTH:
                end = spans.of(text, node.names[-1])[1]
                return spans.spliced(text, [Splice(end, end, f", {name}")])
    return with_statement(text, f"from {module} import {name}{comment}\n")


def with_line(text: str, line: str) -> str:
    """For an import of one name."""
    origin, _, name = line.partition("import ")
    return with_name(text, origin.split()[1], name) if origin and "#" not in name else with_statement(text, f"{line}\n")


def with_statement(text: str, statement: str) -> str:
    if not syntax.tree(text).body:
        return text + statement
    after = imports.added(text if text.endswith("\n") else f"{text}\n", [statement])
    return re.sub(rf"""(?m)(["']{{3}}\n)(?={re.escape(statement)})""", r"\1\n", after)  # below a docstring


def with_statement_for_checkers(text: str, statement: str) -> str:
    """Under `if TYPE_CHECKING`, where an import does not run."""
    block = next((node for node in syntax.tree(text).body if is_for_checkers(node)), None)
    if isinstance(block, ast.If):
        if statement.strip() in map(ast.unparse, block.body):
            return text
        place = spans.line_start(text, (block.body[-1].end_lineno or 0) + 1)
        return spans.spliced(text, [Splice(place, place, margin(spans.source_of(text, block.body[-1])) + statement)])
    return below_the_imports(with_name(text, "typing", "TYPE_CHECKING"), f"if TYPE_CHECKING:\n    {statement}")


def below_the_imports(text: str, lines: str) -> str:
    tree = syntax.tree(text)
    above = takewhile(lambda node: not isinstance(node, imports.DEFINITIONS), tree.body)
    docstring = tree.body[:1] if ast.get_docstring(tree) is not None else []
    last = max((node.end_lineno or 0 for node in above if isinstance(node, Import) or node in docstring), default=0)
    place = spans.line_start(text, last + 1)
    return spans.spliced(text, [Splice(place, place, f"\n{lines}" if last else lines)])


def without(text: str, node: Import, alias: ast.alias) -> str:
    """A line that held only this name goes, with its comment."""
    if len(node.names) == 1:
        return _without_statement(text, node)
    start, end = spans.of(text, alias)
    index = node.names.index(alias)
    own_line = lines_of(text)[alias.lineno - 1].partition("#")[0].strip()
    is_last_on_its_line = alias is node.names[-1] or node.names[index + 1].lineno > alias.lineno
    if own_line.rstrip(",") == text[start:end] and text[: spans.of(text, node)[1]].endswith(")"):
        start, end = spans.line_start(text, alias.lineno), spans.line_start(text, alias.lineno + 1)
    elif alias is node.names[-1] or (is_last_on_its_line and index and node.names[index - 1].lineno == alias.lineno):
        start = spans.of(text, node.names[index - 1])[1]
    else:
        end = spans.of(text, node.names[index + 1])[0]
    return spans.spliced(text, [Splice(start, end, "")])


def _without_statement(text: str, node: Import) -> str:
    """An `if TYPE_CHECKING` that it was alone in goes too. Any other block that would be empty gets `pass`."""
    tree = syntax.tree(text)
    blocks = [each for each in tree.body if isinstance(each, ast.If) and is_for_checkers(each) and not each.orelse]
    if emptied := [each for each in blocks if _places(each.body) == _places([node])]:
        return spans.without_lines(text, emptied[0].lineno, node.end_lineno or 0)
    bodies = [getattr(each, field, None) for each in ast.walk(tree) if each is not tree for field in BLOCKS]
    is_alone = any(isinstance(body, list) and _places(body) == _places([node]) for body in bodies)
    if is_alone or not spans.has_its_lines_alone(text, node):
        return spans.spliced(text, [Splice(*spans.of(text, node), "pass")])
    return spans.without_lines(text, node.lineno, node.end_lineno or 0)


def _places(nodes: list[ast.stmt]) -> list[tuple[int, int]]:
    return [(each.lineno, each.col_offset) for each in nodes]

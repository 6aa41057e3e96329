"""Find the comment on top of a function, and tell a change to Python's code from one to its comments and docstrings."""

import ast
import re

from support.workspace import syntax

CALLED_FOR = re.compile(r"(?i)\b(?:doc|comment|typo|spell|wording|expla|descri|say|mention|example|format|lint|noqa)")
COMMENT = re.compile(r"\s*(?:#[ \[]|//|/\*|\*[ /\n])")


def start_above(lines: list[str], index: int) -> int:
    """Where the comment on top of a line begins. Without one, that is the line itself."""
    while index and COMMENT.match(lines[index - 1]):
        index -= 1
    return index


def only_these_differ(path: str, before: str, after: str) -> bool:
    if not path.endswith(syntax.PYTHON):
        return False
    try:
        return _code(before) == _code(after)
    except (SyntaxError, ValueError, RecursionError):
        return False


def _code(source: str) -> str:
    module = syntax.tree(source)
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(module)

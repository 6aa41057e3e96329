"""Find the statements that can never run, as they come straight after a `return` or the like."""

import ast
from collections import Counter
from itertools import pairwise
from pathlib import PurePath

from support.workspace import grammars, syntax

LEAVING = {"return_statement", "throw_statement"}
BLOCKS = {"statement_block", "block", "statement_list", "compound_statement"}
# Not a function, which JavaScript hoists, nor a label, a `case` or a branch of the preprocessor.
PLAIN = {"expression_statement", "if_statement", "for_statement", "lexical_declaration", *LEAVING}


def statements(path: str, text: str) -> list[str]:
    """The first line of each."""
    if len(text) > syntax.LARGEST:
        return []
    language = grammars.LANGUAGES.get(PurePath(path).suffix.lower())
    if language:
        return _by_grammar(language, text)
    try:
        return _in_python(text) if path.endswith(".py") else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def new_statements(path: str, before: str, after: str) -> list[str]:
    """Those that an edit has brought in."""
    return list(Counter(statements(path, after)) - Counter(statements(path, before)))


def _by_grammar(language: str, text: str) -> list[str]:
    found = []
    for block in grammars.descendants(grammars.parse(language, text)):
        if block.type in BLOCKS:
            own = [node for node in block.named_children if not node.is_extra]
            found += [later for earlier, later in pairwise(own) if earlier.type in LEAVING and later.type in PLAIN]
    return [grammars.text_of(node).partition("\n")[0].strip() for node in found]


def _in_python(text: str) -> list[str]:
    blocks = [getattr(node, field, None) for node in ast.walk(syntax.tree(text)) for field in ("body", "orelse")]
    pairs = [pair for block in blocks if isinstance(block, list) for pair in pairwise(block)]
    found = [ast.unparse(later) for earlier, later in pairs if isinstance(earlier, ast.Return | ast.Raise)]
    return [each.partition("\n")[0] for each in found if each != "yield"]  # that makes an empty generator

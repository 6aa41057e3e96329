"""The names that Python code uses and nothing binds."""

import ast
import builtins
import re
import symtable
import warnings
from collections.abc import Iterator

from support.workspace import syntax

OWN_CALL = re.compile(r"\bself\.(\w+)\(")
DYNAMIC = re.compile(r"setattr\(|__getattr|__dict__")


def new_names(before: str, after: str) -> list[str]:
    """The global names that the new text of a module reads and lacks, and the old one did not."""
    return sorted(_global_names(after) - _global_names(before))


def _global_names(source: str) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = symtable.symtable(source, "module", "exec")
    except (SyntaxError, ValueError):
        return set()
    if re.search(r"import \*", source):
        return set()
    symbols = [symbol for table in _tables(module) for symbol in table.get_symbols() if symbol.is_global()]
    bound = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported() or each.is_namespace()}
    used = {each.get_name() for each in symbols if each.is_referenced() and not each.get_name().startswith("__")}
    return used - bound - set(dir(builtins))


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)


def invented_methods(before: str, after: str, request: str) -> dict[str, str]:
    """New calls of `self.name()` where the name stands nowhere else, each with its class.

    A class that inherits from another file's may have any method, and so may a mixin.
    """
    elsewhere = re.findall(r"\w+", f"{before} {request} {OWN_CALL.sub('', after)}")
    new = set(OWN_CALL.findall(after)).difference(elsewhere, dir(object))
    if not new or DYNAMIC.search(after):
        return {}
    try:
        classes = [node for node in syntax.tree(after).body if isinstance(node, ast.ClassDef)]
    except (SyntaxError, ValueError):
        return {}
    closed = {"object"}
    found: dict[str, str] = {}
    for each in classes:
        if closed.issuperset(map(ast.unparse, each.bases)) and "mixin" not in each.name.lower():
            closed.add(each.name)
            found |= {name: each.name for name in sorted(new) if f"self.{name}(" in ast.unparse(each)}
    return found

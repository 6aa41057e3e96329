"""The global names that a Python module reads and nothing binds."""

import builtins
import re
import symtable
import warnings
from collections.abc import Iterator


def new_names(path: str, before: str, after: str) -> list[str]:
    """Those that an edit has brought in."""
    return sorted(_global_names(after) - _global_names(before)) if path.endswith(".py") else []


def read_globals(source: str) -> set[str]:
    """Bound or not, and with the built-in ones."""
    return {each.get_name() for each in _global_symbols(source) if each.is_referenced() or each.is_declared_global()}


def _global_names(source: str) -> set[str]:
    if re.search(r"import \*", source):
        return set()
    symbols = _global_symbols(source)
    bound = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported() or each.is_namespace()}
    used = {each.get_name() for each in symbols if each.is_referenced() and not each.get_name().startswith("__")}
    return used - bound - set(dir(builtins))


def _global_symbols(source: str) -> list[symtable.Symbol]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = symtable.symtable(source, "module", "exec")
    except (SyntaxError, ValueError):
        return []
    return [symbol for table in _tables(module) for symbol in table.get_symbols() if symbol.is_global()]


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)

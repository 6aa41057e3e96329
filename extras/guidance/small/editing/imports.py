"""Put the imports that a small model's Python needs at the top of the file."""

import ast
import importlib
import re

from extras.guidance.small.editing import unbound
from support.workspace import syntax
from support.workspace.hunks import lines_of

IMPORT = re.compile(r"(?:import|from \S+ import) [^(\\\n]+\n")
FUTURE = "from __future__ "
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# Tether imports these to look a name up. Not every standard module can be: one opens a browser.
STANDARD = """
    abc argparse asyncio base64 bisect calendar collections contextlib copy csv dataclasses datetime decimal enum errno
    fnmatch fractions functools glob hashlib heapq html inspect io itertools json logging math numbers operator os
    pathlib pickle random re secrets shlex shutil statistics string struct subprocess sys tempfile textwrap threading
    time traceback types typing unicodedata uuid warnings weakref
""".split()  # noqa: SIM905


def split_off(code: str) -> tuple[list[str], str]:
    """The imports that a reply begins with, and the rest."""
    lines = lines_of(code)
    head = next((n for n, line in enumerate(lines) if line.strip() and not IMPORT.fullmatch(line.lstrip())), len(lines))
    return [line.lstrip() for line in lines[:head] if line.strip()], "".join(lines[head:])


def completed(path: str, before: str, after: str) -> str:
    """With the standard modules that the new text uses, as in `copy.deepcopy`. Told to import one, a model does not."""
    new = [name for name in unbound.new_names(path, before, after) if name in STANDARD and f"{name}." in after]
    # An import that was there before may be gone on purpose.
    missing = [name for name in new if not re.search(rf"\bimport {name}\b", before)]
    return added(after, [f"import {name}\n" for name in missing if _is_the_module(name, after)])


def with_siblings(path: str, before: str, after: str) -> str:
    """With the new names that come from a standard module of which it imports others: `timezone` beside `datetime`."""
    modules = [name for name in STANDARD if re.search(rf"(?m)^from {name} import ", before)]
    missing = []
    for name in unbound.new_names(path, before, after):
        homes = [module for module in modules if name in getattr(importlib.import_module(module), "__all__", ())]
        missing += [f"from {module} import {name}\n" for module in homes[:1]]
    return added(after, missing)


def _is_the_module(name: str, source: str) -> bool:
    """Not so in `string.lower()` or `datetime.now()`."""
    parents = [
        node
        for node in ast.walk(syntax.tree(source))
        if any(isinstance(child, ast.Name) and child.id == name for child in ast.iter_child_nodes(node))
    ]
    members = dir(importlib.import_module(name))
    return all(isinstance(node, ast.Attribute) and node.attr in members for node in parents)


def added(source: str, imports: list[str]) -> str:
    future = [line for line in imports if line.startswith(FUTURE)]
    return _inserted(_inserted(source, [line for line in imports if line not in future]), future)


def _inserted(source: str, imports: list[str]) -> str:
    if not imports:
        return source
    lines = lines_of(source)
    try:
        body = syntax.tree(source).body
    except (SyntaxError, ValueError):
        return source
    place = _place(body, lines, imports)
    # A reply that is written like an example imports from the very module that it stands in.
    own = {node.name for node in body if isinstance(node, DEFINITIONS)}
    missing = [line for line in imports if line not in lines and line.split()[-1] not in own]
    rest = "".join(lines[place:])
    gap = "\n\n" if missing and rest.startswith(("def ", "async ", "class ", "@")) else ""
    return "".join([*lines[:place], *missing, gap, rest])


def _place(body: list[ast.stmt], lines: list[str], imports: list[str]) -> int:
    """After the imports above the first use, or else after the file's docstring or opening comment."""
    bound = {word for line in imports for word in re.findall(r"\w+", line.partition("import ")[2])}
    place = 0
    for index, node in enumerate(body):
        is_docstring = index == 0 and isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if imports[0].startswith(FUTURE) and not is_docstring:
            break
        if is_docstring or isinstance(node, ast.Import | ast.ImportFrom):
            place = node.end_lineno or node.lineno
        elif isinstance(node, DEFINITIONS) or bound & _names_in(node):
            break
    return place or next(index for index, line in enumerate(lines) if not line.startswith("#"))


def _names_in(node: ast.stmt) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}

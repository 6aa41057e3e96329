"""Look at source files without running them."""

import ast
import json
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePath

from support import textfile
from support.errors import Failure, explain
from support.workspace import grammars
from support.workspace.grammars import Definition as Definition

LARGEST = 1_000_000  # characters. A syntax tree takes some 200 times the memory of its text.
PYTHON = (".py", ".pyi")
# JSON that may have comments and trailing commas.
JSONC = re.compile(
    r"(?:^|/)(?:(?:[tj]sconfig[\w.-]*|\.?devcontainer|\.eslintrc|\.oxlintrc|deno|turbo|\.vscode/[^/]+)\.json|[^/]+\.jsonc)$"
)
JSON_STRING = r'"(?:\\.|[^"\\\n])*"?'
TEMPLATED = re.compile(r"(?m)^ *\{[{%]|\{\{-")  # YAML that Helm or Jinja fills in first
# Python 3.12's type parameters and aliases.
TYPE_PARAMETERS = re.compile(r"(?m)^( *(?:(?:async )?def|class|type) \w+)(\[(?:[^][\n]|\[[^][\n]*\])+\])")
TYPE_ALIAS = re.compile(r"(?m)^( *type) (?=\w+ *=)")
NEEDS_NEWER = "type parameters and `type` statements need Python 3.12"
CONFLICT_MARKER = re.compile(r"<{7} |>{7} ")


def _suffix(name: str) -> str:
    return PurePath(name).suffix.lower()


def is_source(name: str) -> bool:
    """Whether the file is in a language whose definitions can be listed."""
    return _suffix(name) in PYTHON or _suffix(name) in grammars.LANGUAGES


def caveat(name: str, problem: str) -> str:
    """A grammar knows no macros and may lag behind its language, and so may Tether's own Python."""
    if _suffix(name) in grammars.LANGUAGES:
        return "\nThis check can be wrong. If the code looks right, go by the compiler."
    if _suffix(name) in PYTHON and (problem == NEEDS_NEWER or "f-string" in problem or "exception types" in problem):
        return f"\nThat is by Python 3.{sys.version_info.minor}. If the project has a newer one, it may be right."
    return ""


def conflict_markers(text: str) -> list[int]:
    """The numbers of their lines."""
    if "<<<<<<< " not in text and ">>>>>>> " not in text:
        return []
    return [number for number, line in enumerate(text.split("\n"), 1) if CONFLICT_MARKER.match(line)]


def problem(name: str, text: str) -> str | None:
    """Why a text does not parse, with the line. None if it does, is of no known kind, or is over `LARGEST`."""
    return next(iter(_problems(name, text)), None)


def new_problem(name: str, before: str, after: str) -> str | None:
    """Why `after` does not parse, if the edit is to blame. A grammar can stumble over sound code, such as macros."""
    problems = _problems(name, after)
    if not problems and _needs_newer_python(name, after) and not _needs_newer_python(name, before):
        return NEEDS_NEWER
    if not problems or len(before) > LARGEST:
        return None
    earlier = _problems(name, before) if before.strip() else []
    if len(problems) <= len(earlier):
        return None
    known = {each.partition(": ")[2] for each in earlier}
    return next((each for each in problems if each.partition(": ")[2] not in known), problems[-1])


def _needs_newer_python(name: str, text: str) -> bool:
    if _suffix(name) not in PYTHON or len(text) > LARGEST or _as_older_python(text) == text:
        return False
    try:
        _parsed(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return True
    return False  # it stood in a string


def _problems(name: str, text: str) -> list[str]:
    suffix = _suffix(name)
    if len(text) > LARGEST:
        return []
    if suffix in grammars.LANGUAGES:
        return grammars.errors(grammars.LANGUAGES[suffix], text)
    if JSONC.search(name):
        suffix, text = ".json", _plain_json(text)
    try:
        found = CHECKS[suffix](text) if suffix in CHECKS else None
    except (RecursionError, MemoryError):
        found = "it is nested too deeply"
    return [found] if found else []


def tree(text: str) -> ast.Module:
    try:
        return _parsed(text)
    except SyntaxError:
        older = _as_older_python(text)
        if older == text:
            raise
        return _parsed(older)


def _parsed(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _as_older_python(text: str) -> str:
    """A project may be for a newer Python than Tether's. Each character keeps its place."""
    if sys.version_info >= (3, 12):
        return text
    return TYPE_ALIAS.sub(r"\1_", TYPE_PARAMETERS.sub(lambda found: found[1].ljust(len(found[0])), text))


def _python(text: str) -> str | None:
    try:
        tree(text)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except ValueError as error:
        return str(error)
    return None


def _json(text: str) -> str | None:
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        return f"line {error.lineno}: {error.msg}"
    return None


def _plain_json(text: str) -> str:
    """Each line keeps its number."""
    for extra in (r"//.*|(?s:/\*.*?(?:\*/|\Z))", r",(?=\s*[]}])"):
        text = re.sub(f"({JSON_STRING})|{extra}", lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
    return text if text.strip() else "{}"


def _toml(text: str) -> str | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return str(error).replace("end of document", f"line {len(text.splitlines())}")
    return None


def _yaml(text: str) -> str | None:
    import yaml

    if TEMPLATED.search(text):
        return None
    try:
        list(yaml.compose_all(text, yaml.SafeLoader))  # builds no objects, so tags such as !Ref pass
    except yaml.MarkedYAMLError as error:
        return f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
    except yaml.YAMLError as error:
        return str(error)
    return None


CHECKS = {
    **dict.fromkeys(PYTHON, _python),
    **dict.fromkeys((".json", ".ipynb"), _json),
    **dict.fromkeys((".yaml", ".yml"), _yaml),
    ".toml": _toml,
}


def definitions(name: str, text: str) -> list[Definition]:
    """The classes, types, functions and methods of a source file, in order. Those inside a function are left out.

    There are none for a file of another kind, one over `LARGEST`, or Python that does not parse.
    """
    if len(text) > LARGEST or not is_source(name):
        return []
    try:
        if _suffix(name) in PYTHON:
            return list(_python_definitions(tree(text).body, "", 0))
        return grammars.definitions(grammars.LANGUAGES[_suffix(name)], text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def in_strings(name: str, text: str) -> set[int]:
    """The lines that begin inside a string, counted from 0. Only for the languages of `grammars`."""
    if len(text) > LARGEST or _suffix(name) not in grammars.LANGUAGES:
        return set()
    nodes = grammars.descendants(grammars.parse(grammars.LANGUAGES[_suffix(name)], text))
    strings = [node for node in nodes if node.type in grammars.STRINGS]
    return {index for node in strings for index in range(node.start_point[0] + 1, node.end_point[0] + 1)}


def outline(text: str, name: str = "any.py") -> list[str]:
    """The heads of a source file's definitions, each after its line number."""
    found = definitions(name, text)
    if found:
        return [f"{each.line}: {'  ' * each.depth}{each.signature}" for each in found]
    why = problem(name, text)
    return [f"(does not parse: {why})"] if why else []


def outlines(root: Path, names: list[str], limit: int) -> list[str]:
    """The outlines of the source files among `names`, up to a little past `limit` characters."""
    lines: list[str] = []
    for name in filter(is_source, names):
        try:
            found = [name, *(f"  {line}" for line in outline(textfile.load(root / name, LARGEST), name))]
        except (Failure, OSError) as error:
            found = [f"{name} ({explain(error)})"]
        lines += found
        limit -= sum(map(len, found))
        if limit < 0:
            break
    return lines


def _python_definitions(body: list[ast.stmt], prefix: str, depth: int) -> Iterator[Definition]:
    for node in body:
        if isinstance(node, ast.If | ast.Try):
            yield from _python_definitions(node.body + node.orelse, prefix, depth)
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        first = min(each.lineno for each in (node, *node.decorator_list))
        last = node.end_lineno or node.lineno
        is_class = isinstance(node, ast.ClassDef)
        yield Definition(prefix + node.name, first, last, depth, _python_signature(node), node.lineno, is_class)
        if is_class:
            yield from _python_definitions(node.body, f"{prefix}{node.name}.", depth + 1)


def _python_signature(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    if isinstance(node, ast.ClassDef):
        bases = ", ".join(map(ast.unparse, node.bases))
        return f"class {node.name}({bases})" if bases else f"class {node.name}"
    keyword = "def" if isinstance(node, ast.FunctionDef) else "async def"
    returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
    return f"{keyword} {node.name}({ast.unparse(node.args)}){returns}"

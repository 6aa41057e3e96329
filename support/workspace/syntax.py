"""Look at source files without running them."""

import ast
import json
import warnings
from pathlib import Path, PurePath

from support import textfile
from support.errors import Failure, explain


def problem(name: str, text: str) -> str | None:
    """Why a Python, JSON, TOML or YAML text does not parse, with the line; None if it does or is of another kind."""
    check = CHECKS.get(PurePath(name).suffix.lower())
    try:
        return check(text) if check else None
    except (RecursionError, MemoryError):
        return "it is nested too deeply"


def _tree(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _python(text: str) -> str | None:
    try:
        _tree(text)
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


def _toml(text: str) -> str | None:
    import tomllib

    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        return str(error).replace("end of document", f"line {len(text.splitlines())}")
    return None


def _yaml(text: str) -> str | None:
    import yaml

    try:
        list(yaml.compose_all(text, yaml.SafeLoader))  # builds no objects, so tags such as !Ref pass
    except yaml.MarkedYAMLError as error:
        return f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
    except yaml.YAMLError as error:
        return str(error)
    return None


CHECKS = {".py": _python, ".pyi": _python, ".json": _json, ".toml": _toml, ".yaml": _yaml, ".yml": _yaml}


def outline(text: str) -> list[str]:
    """The classes and function signatures of a Python text, each after its line number."""
    if why := problem("any.py", text):
        return [f"(does not parse: {why})"]
    return _definitions(_tree(text).body, "")


def outlines(root: Path, names: list[str], limit: int) -> list[str]:
    """The outlines of the Python files among `names`, up to a little past `limit` characters."""
    lines: list[str] = []
    for name in (name for name in names if name.endswith((".py", ".pyi"))):
        try:
            found = [name, *(f"  {line}" for line in outline(textfile.load(root / name)))]
        except (Failure, OSError) as error:
            found = [f"{name} ({explain(error)})"]
        lines += found
        limit -= sum(map(len, found))
        if limit < 0:
            break
    return lines


def _definitions(body: list[ast.stmt], indent: str) -> list[str]:
    lines = []
    for node in body:
        if isinstance(node, ast.ClassDef):
            bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
            lines += [f"{node.lineno}: {indent}class {node.name}{bases}", *_definitions(node.body, indent + "  ")]
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            word = "def" if isinstance(node, ast.FunctionDef) else "async def"
            returns = f" -> {ast.unparse(node.returns)}" if node.returns else ""
            lines.append(f"{node.lineno}: {indent}{word} {node.name}({ast.unparse(node.args)}){returns}")
        elif isinstance(node, ast.If | ast.Try):
            lines += _definitions(node.body + node.orelse, indent)
    return lines

"""`--tools FILE.py`: the user's own `@tool` functions. They run inside Tether, behind the same gate as its own."""

import ast
import inspect
import json
import re
import sys
import threading
import traceback
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import tools
from support import files, textfile
from support.conversation.observations import Observation
from support.errors import Cancelled, Failure, UsageError, explain
from tools import Tool, Workdir

_loading = threading.Lock()  # `@tool` writes into the one table of the process


def load(work: Workdir) -> list[Tool]:
    found: dict[str, Tool] = {}
    for path in work.settings.tools:
        for tool in _defined_in(path):
            problem = _problem(tool, taken=tool.name in found or tool.name in tools.TOOLS)
            if problem:
                line = inspect.unwrap(tool.function).__code__.co_firstlineno
                raise UsageError(f"{path}, line {line}: the tool `{tool.name}` {problem}")
            found[tool.name] = replace(tool, function=partial(_call, path, tool))
    return list(found.values())


def _defined_in(path: Path) -> list[Tool]:
    """Run the file, and take what it has registered out of Tether's table again."""
    try:
        source = textfile.load(path)
    except (Failure, OSError) as error:
        raise UsageError(f"Cannot read the tools in {path}: {explain(error)}") from None
    with _loading:
        built_in, search_path = dict(tools.TOOLS), list(sys.path)
        sys.path.append(str(path.parent))  # last, so that a neighbour of the file replaces no module of Tether's
        try:
            _run(source, path)
            defined = [tool for name, tool in tools.TOOLS.items() if built_in.get(name) is not tool]
        except (Exception, SystemExit) as error:
            raise UsageError(_located(error, path)) from None
        finally:
            sys.path[:] = search_path
            for name in tools.TOOLS.keys() - built_in.keys():
                del tools.TOOLS[name]
            tools.TOOLS.update(built_in)
    if not defined:
        raise UsageError(f"{path} defines no tool. Put `@tool(level=N)` from `tools` above a function.")
    return defined


def _run(source: str, path: Path) -> None:
    tree = ast.parse(source, path)
    for node in ast.walk(tree):
        for decorator in getattr(node, "decorator_list", []):
            if ast.unparse(decorator) in ("tool", "tools.tool"):  # Python would take this, and register nothing
                raise SyntaxError("write `@tool(level=N)`, with a level", (str(path), decorator.lineno, 1, ""))
    module = ModuleType(f"tether_tools_{files.digest(bytes(path))[:8]}")
    # Standard output belongs to the answer, the JSON events or the editor.
    vars(module).update(__file__=str(path), print=partial(print, file=sys.stderr))
    sys.modules[module.__name__] = module  # dataclasses look their module up there
    exec(compile(tree, path, "exec"), vars(module))


def _problem(tool: Tool, taken: bool) -> str:
    first = next(iter(inspect.signature(tool.function).parameters.values()), None)
    if taken:
        return "has the name of another action. Rename it."
    if not re.fullmatch(r"\w{1,64}", tool.name, re.ASCII):
        return "needs a name of at most 64 ASCII letters, digits and underscores."
    if tool.level not in (0, 1, 2, 3):
        return "needs a level from 0 to 3."
    if not first or (first.name != "work" and first.annotation not in (first.empty, Workdir, "Workdir")):
        return "must take `work`, the work folder, as its first parameter."
    if inspect.iscoroutinefunction(tool.function):
        return "must be a plain function. It may call asyncio.run itself."
    for parameter in tool.parameters:
        try:
            json.dumps(parameter.schema)
        except Exception:  # pydantic has several errors for this
            return f"has the parameter `{parameter.name}`, whose type cannot be given as JSON."
    return ""


def _call(path: Path, tool: Tool, work: Workdir, /, **arguments: Any) -> Observation | str:
    """From level 2 on, undo looks on, so the function may write files in any way."""
    with work.showing_changes() if tool.level >= 2 else nullcontext():
        try:
            result: Any = tool.function(work, **arguments)
            if inspect.isgenerator(result):
                result = list(result)
        except (Failure, Cancelled):
            raise
        except (Exception, SystemExit) as error:
            raise Failure(_located(error, path)) from error
    if isinstance(result, Observation | str):
        return result
    if isinstance(result, dict | list):
        with suppress(TypeError):  # a key that JSON cannot hold, such as a date
            return json.dumps(result, ensure_ascii=False, default=str)
    return "Done." if result is None else str(result)


def _located(error: BaseException, path: Path) -> str:
    """The fault, with the last line of the user's file that led to it."""
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}, line {error.lineno}: SyntaxError: {error.msg}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f"{path}, line {lines[-1]}" if lines else str(path)
    return f"{where}: {explain(error)}"

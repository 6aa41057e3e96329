"""Import what a new test uses. A function that had no test is seldom imported, and a small model guesses its module."""

import posixpath
import re
import sys
from collections import Counter
from pathlib import PurePosixPath

from extras.guidance.small.editing import imports, unbound
from support.workspace import syntax
from support.workspace.hunks import lines_of

IMPORTING = re.compile(r"(?m)^\s*(from \S+ )?import ([\w., ]+)")
BOUND = re.compile(r"\bimport (.*?)(?: from |$)")
EXPORTING = re.compile(r"(?m)^export (?:async )?(?:function\*?|class|const|let) ([\w$]+)")
DECLARING = re.compile(r"\b(?:function|class|const|let|var) ([\w$]+)")
NAME = re.compile(r"(?<![\w$./])[\w$]+(?![\w$:])")  # not a property, a key or a part of a path
IMPORTS = re.compile(r"""(?ms).*^(?:import [^\n]*|\} )from ["'][^\n]*\n""")
FIRST_CODE = re.compile(r"(?m)^(?:const|let|var|function|class|describe|test|it)\b")  # a string below may hold imports
WITHOUT_SUFFIX = re.compile(r"""from ["']\.\.?/[^"'\n]*(?<!\.[jt]s)(?<!\.[jt]sx)(?<!\.[mc][jt]s)["']""")


def completed(path: str, before: str, after: str, reply: str, sources: dict[str, str]) -> str:
    """Of two source files that have a name, the earlier counts."""
    if not path.endswith(syntax.PYTHON):
        return _with_exports(path, before, after, sources)
    missing = unbound.new_names(path, before, after)
    if not missing:
        return after
    given = _given_in(reply)
    standard = {name: line for name, line in given.items() if re.split(r"[\s.]", line)[1] in sys.stdlib_module_names}
    known = {"pytest": "import pytest\n"} | given | _defined_in(sources) | standard
    needed = [known[name] for name in missing if name in known]
    return imports.completed(path, before, imports.added(after, needed))


def without_unused(source: str, original: str) -> str:
    """Without the new imports that nothing uses. A formatter may have merged one with an old one."""
    lines = lines_of(source)
    used = set(re.findall(r"\w+", "".join(line for line in lines if not imports.IMPORT.fullmatch(line))))
    new = set(filter(imports.IMPORT.fullmatch, lines)) - set(lines_of(original))
    unused = {line for line in new if not used.intersection(re.findall(r"\w+", BOUND.findall(line)[0]))}
    return "".join(line for line in lines if line not in unused)


def _given_in(reply: str) -> dict[str, str]:
    return {
        each.split()[-1].partition(".")[0]: f"{module}import {each}\n"
        for module, listed in IMPORTING.findall(reply)
        for each in filter(None, map(str.strip, listed.split(",")))
    }


def _defined_in(sources: dict[str, str]) -> dict[str, str]:
    lines: dict[str, str] = {}
    for name, text in reversed(sources.items()):
        module = name.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        if name.endswith(".py") and all(map(str.isidentifier, module.split("."))):
            package = module.partition(".")[0]
            lines.setdefault(package, f"import {package}\n")
            defined = [each.name for each in syntax.definitions(name, text)] + re.findall(r"(?m)^([A-Z_]+) = ", text)
            lines |= {each: f"from {module} import {each}\n" for each in defined}
    return lines


def _with_exports(path: str, before: str, after: str, sources: dict[str, str]) -> str:
    """Only in an ES module."""
    head = IMPORTS.match(FIRST_CODE.split(after)[0])
    if not head:
        return after
    bound = {*NAME.findall(head[0]), *DECLARING.findall(after)}
    missing = set(_uses(after) - _uses(before)) - bound
    drops_suffix = WITHOUT_SUFFIX.search(head[0])
    lines = {}
    for name, text in reversed(sources.items()):
        place = posixpath.relpath(f"/{name}", f"/{PurePosixPath(path).parent}")
        place = place if place.startswith("../") else f"./{place}"
        place = posixpath.splitext(place)[0] if drops_suffix else place
        for each in missing.intersection(EXPORTING.findall(text)):
            lines[each] = f'import {{ {each} }} from "{place}";\n'
    return "".join([head[0], *sorted(lines.values()), after[head.end() :]])


def _uses(source: str) -> Counter[str]:
    return Counter(NAME.findall(re.sub(r"""//.*|"[^"\n]*"|'[^'\n]*'""", "", source)))

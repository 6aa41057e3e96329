"""What speaks for a function's types beyond its own code, and what mypy has against those that are chosen."""

import ast
import re
import tempfile
from itertools import islice
from pathlib import Path

from extras.guidance.small.excerpts import is_code
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.targets import Target
from support.shell import programs

MOST_CALLS, MOST_CLASSES = 3, 3
BUILT_IN = {name for kind in (str, bytes, list, dict, set, int) for name in dir(kind)}
# The errors that a wrong hint brings. A right one can bring others, as when a parameter is given another type later.
ERROR = re.compile(
    r"(?m)^.*?:(\d+): error: (Incompatible default.*"
    r"|.*\[(?:attr-defined|return-value|arg-type|index|operator|call-overload|type-arg|valid-type|name-defined)\])$"
)
OF_THE_HINT_ITSELF = re.compile(r"\[(?:type-arg|valid-type|name-defined)\]$")


def calls(draft: Draft, target: Target) -> list[str]:
    work, name = draft.work, target.node.name
    name = target.owner.rpartition(".")[2] if name == "__init__" else name
    found = work.tree.search(rf"\b{name}\(", work.root, skip=work.is_secret)
    lines = (line.strip() for path, _, line in found if path.endswith(".py"))
    return list(islice((line[:160] for line in lines if not re.match(r"(?:async )?def |class ", line)), MOST_CALLS))


def classes(draft: Draft, target: Target) -> dict[str, list[str]]:
    """For each variable, the project's classes that have all the attributes which the function reads of it."""
    used: dict[str, set[str]] = {}
    for each in ast.walk(target.node):
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name):
            used.setdefault(each.value.id, set()).add(each.attr)
    used = {name: found for name, found in used.items() if found - BUILT_IN and name not in ("self", "cls")}
    paths = draft.with_line(rf"\b({'|'.join(set().union(*used.values()))})\b") if used else []
    known = [
        each for each in targets.in_files(draft, list(filter(is_code, paths))) if isinstance(each.node, ast.ClassDef)
    ]
    fitting = {name: [each.name for each in known if found <= _members(each.node)] for name, found in used.items()}
    return {name: found for name, found in fitting.items() if 0 < len(found) <= MOST_CLASSES}


def corrected(given: dict[str, str], error: str, fitting: dict[str, list[str]]) -> dict[str, str]:
    """Where an error shows the right type. Told of it, a model mostly gives the same answer again."""
    if found := re.match(r'Incompatible return value type \(got "([^"]+)"', error):
        return given | {"return": found[1]} if "return" in given else given
    candidates = {name for each in fitting.values() for name in each}
    if len(candidates) == 1 and (found := re.match(r'"(\w+)[^"]*" has no attribute', error)):
        wrong = re.compile(rf"(?i)\b{found[1]}\b(?:\[[^][]*\])?")
        return {name: wrong.sub(min(candidates), hint, count=1) for name, hint in given.items()}
    return given


def namesakes(draft: Draft, target: Target, parameters: list[str]) -> list[str]:
    """The type of a parameter of the same name, where the file's other functions agree on it."""
    every = [each for each in ast.walk(draft.tree(target.path)) if isinstance(each, ast.arg)]
    hints = {
        name: {ast.unparse(each.annotation) for each in every if each.annotation and each.arg == name}
        for name in parameters
    }
    return [f"Elsewhere in the file, `{name}` is `{min(found)}`." for name, found in hints.items() if len(found) == 1]


def _members(node: ast.AST) -> set[str]:
    text = ast.unparse(node)
    return set(re.findall(r"(?m)(?:^    (?:(?:async )?def )?|\bself\.)(\w+)(?=[(:]| = )", text))


def errors(draft: Draft, target: Target, text: str) -> list[str]:
    """Those within the function, if its file had this text. A file that is not yet written cannot be checked."""
    work, file = draft.work, draft.work.path(target.path)
    if not file.exists():
        return []
    with tempfile.TemporaryDirectory() as scratch:
        shadow = Path(scratch, file.name)
        shadow.write_bytes(text.encode(errors="replace"))
        output = programs.mypy(work.root, file, work.mask.environment(), shadow)
    namesakes = [each for each in targets.in_text(target.path, text) if each.name == target.name]
    return [message for line, message in ERROR.findall(output) if any(each.holds(int(line)) for each in namesakes)]

"""What ruff cannot know of an unused name: that another module needs it, or that its value has no effect."""

import ast
import re
import sys
from contextlib import suppress
from pathlib import PurePosixPath

from extras.guidance.small.upkeep.source import import_lines, spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.linter import UNUSED_IMPORT, UNUSED_VARIABLE, Finding
from extras.guidance.small.upkeep.source.modules import Modules
from support.conversation.context.survey import TEST_FILE
from support.errors import Failure
from support.workspace import syntax

WITHOUT_EFFECT = re.compile(
    r"len|str|repr|int|float|bool|abs|round|type|isinstance|id|(?:\w+\.)*(?:now|utcnow|today|monotonic|perf_counter)"
    r"|time\.time"
)
FOR_THEIR_EFFECT = re.compile(r"readline|rlcompleter|__future__|.*\b(?:signals|receivers|admin|plugins?|patch\w*)")


def reason_to_stay(draft: Draft, path: str, finding: Finding) -> str:
    if finding.code != UNUSED_IMPORT:
        return ""
    name = finding.subject.partition(".")[0]
    is_standard = re.findall(r"[\w.]+", finding.message)[0].partition(".")[0] in sys.stdlib_module_names
    if PurePosixPath(path).name in ("__init__.py", "conftest.py") and not is_standard:
        return "such a file imports names for others"
    if TEST_FILE.search(path) and _is_asked_for_by_a_test(name, draft.text(path)):
        return "it may be a fixture"
    if FOR_THEIR_EFFECT.fullmatch(finding.subject):
        return "importing it may have an effect"
    modules = Modules(draft)
    for other in draft.with_line(rf"\b{name}\b"):
        with suppress(Failure, OSError):
            if other.endswith(".py") and other != path and _needs(modules, other, path, name):
                return f"{other} takes it from there"
    return ""


def _is_asked_for_by_a_test(name: str, text: str) -> bool:
    is_a_parameter = any(isinstance(each, ast.arg) and each.arg == name for each in ast.walk(syntax.tree(text)))
    return is_a_parameter or bool(re.search(rf"""fixture\w*\(.*["']{name}["']""", text))


def _needs(modules: Modules, importer: str, path: str, name: str) -> bool:
    text, stem = modules.draft.text(importer), PurePosixPath(path).stem
    if stem not in text:
        return False
    taken = modules.takes_from(importer, path)
    is_through_a_star = "*" in taken and not re.search(rf"(?m)^\s*(?:from \S+ )?import .*\b{name}\b", text)
    return name in taken or is_through_a_star or bool(re.search(rf"""{stem}\.{name}\b[\w.]*["']""", text))


def fixed(text: str, finding: Finding) -> str:
    """Ruff's own fix would take all unused names out of an import, and leave `len(jobs)` of `count = len(jobs)`."""
    for each in import_lines.every(syntax.tree(text)) if finding.code == UNUSED_IMPORT else ():
        for alias in each.names:
            if alias.lineno == finding.line and finding.subject == (alias.asname or alias.name):
                return import_lines.without(text, each, alias)
    for block in ast.walk(syntax.tree(text)) if finding.code == UNUSED_VARIABLE else ():
        body = getattr(block, "body", None)
        for node in body if isinstance(body, list) and len(body) > 1 else ():
            if _is_idle(node, finding) and spans.has_its_lines_alone(text, node):
                start, end = spans.line_start(text, node.lineno), spans.line_start(text, node.end_lineno + 1)
                return text[:start] + text[end:]
    return spans.spliced(text, finding.fix)


def _is_idle(node: ast.AST, finding: Finding) -> bool:
    if not isinstance(node, ast.Assign) or node.lineno != finding.line:
        return False
    effects = [
        each for each in ast.walk(node) if isinstance(each, ast.Await | ast.Yield | ast.YieldFrom | ast.NamedExpr)
    ]
    called = [ast.unparse(each.func) for each in ast.walk(node) if isinstance(each, ast.Call)]
    is_its_own = list(map(ast.unparse, node.targets)) == [finding.subject]
    return is_its_own and not effects and all(map(WITHOUT_EFFECT.fullmatch, called))

"""What ruff cannot know of an unused name: that another module needs it, or that its value has no effect."""

import ast
import re
import sys
from contextlib import suppress
from pathlib import PurePosixPath

from extras.guidance.small.upkeep.source import import_lines, spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.linter import OF_NAMES, UNUSED_IMPORT, UNUSED_VARIABLE, Finding
from extras.guidance.small.upkeep.source.modules import Modules
from support.conversation.context.survey import TEST_FILE
from support.errors import Failure
from support.workspace import syntax
from support.workspace.hunks import lines_of

WITHOUT_EFFECT = re.compile(r"len|str|repr|type|id|(?:\w+\.)*(?:now|utcnow|today|monotonic|perf_counter)|time\.time")
FOR_THEIR_EFFECT = re.compile(r"readline|rlcompleter|.*\b(?:signals|receivers|admin|plugins?|patch\w*)")
NEEDED = re.compile(r"(?i)#.*\b(?:regist|side.?effect|needed|required|keep)")


def reason_to_stay(draft: Draft, path: str, finding: Finding) -> str:
    if finding.code not in OF_NAMES:
        return ""
    text, name = draft.text(path), finding.subject.partition(".")[0]
    line = lines_of(text)[finding.line - 1]
    if finding.code == UNUSED_VARIABLE:
        if re.search(rf"""["'].*@{name}\b""", text):
            return "a query may use it"
        return "its temporary file lives as long as it does" if "Temporary" in line else ""
    if re.search(rf"(?m)(?:^\s*>>> (?!import|from)|# type:).*\b{name}\b", text):
        return "a doctest or a type comment uses it"
    tree = draft.tree(path)
    is_standard = finding.message.split("`")[1].partition(".")[0] in sys.stdlib_module_names
    only_imports = all(isinstance(each, import_lines.Import | ast.Expr) for each in tree.body) and "(" not in text
    if not is_standard and (only_imports or PurePosixPath(path).name in ("__init__.py", "conftest.py")):
        return "such a file imports names for others"
    if _is_tried(tree, finding.line):
        return "it may test whether a package is installed"
    if TEST_FILE.search(path) and _is_asked_for_by_a_test(name, text):
        return "it may be a fixture"
    if FOR_THEIR_EFFECT.fullmatch(finding.subject) or NEEDED.search(line):
        return "importing it may have an effect"
    modules = Modules(draft)
    for other in draft.with_line(rf"\b{name}\b"):
        with suppress(Failure, OSError):
            if other.endswith(".py") and other != path and _needs(modules, other, path, name):
                return f"{other} takes it from there"
    return ""


def _is_tried(tree: ast.Module, line: int) -> bool:
    """Whether it is in a `try` or in one of its handlers."""
    tries = [each for each in ast.walk(tree) if isinstance(each, ast.Try) and each.handlers]
    return any(each.lineno < line <= (each.handlers[-1].end_lineno or 0) for each in tries)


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
    tree = syntax.tree(text)
    for each in import_lines.every(tree) if finding.code == UNUSED_IMPORT else ():
        for alias in each.names:
            if alias.lineno == finding.line and finding.subject == (alias.asname or alias.name):
                return import_lines.without(text, each, alias)
    for block in ast.walk(tree) if finding.code == UNUSED_VARIABLE and not _is_tried(tree, finding.line) else ():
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

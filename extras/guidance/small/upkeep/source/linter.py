"""Ruff's findings in a text, and its fixes. It reads the project's settings, runs no code and writes no file."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from extras.guidance.small.upkeep.source import spans
from extras.guidance.small.upkeep.source.spans import Splice
from support.errors import Failure
from support.text import clip

UNUSED_IMPORT, UNUSED_VARIABLE, UNDEFINED, UNSORTED = "F401", "F841", "F821", "I001"
UNREADABLE = "E902"
OF_NAMES = (UNUSED_IMPORT, UNUSED_VARIABLE)
CHECK = ("check", "--no-cache", "--no-fix", "--no-fix-only", "--exit-zero", "--fixable=ALL", "--output-format=json")
ENDS = ("location", "end_location")
SECONDS = 60


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    line: int
    subject: str  # the text that it points at
    fix: tuple[Splice, ...]
    is_unsafe: bool


def is_installed() -> bool:
    return find_spec("ruff") is not None


def _run(root: Path, words: Sequence[str], text: str = "") -> Any:
    from ruff import find_ruff_bin

    for further in ([], ["--isolated"]):  # the project's settings may be for another version
        command = [find_ruff_bin(), *further, *words]
        try:
            done = subprocess.run(command, cwd=root, env={}, input=text.encode(), capture_output=True, timeout=SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure(f"ruff did not end within {SECONDS} seconds.") from None
        if not done.returncode:
            return json.loads(done.stdout or "[]")
    raise Failure(f"ruff failed: {clip(done.stderr.decode(errors='replace').strip(), 300)}")


@cache
def rules(root: Path) -> dict[str, dict[str, Any]]:
    """By code, and by name."""
    every = _run(root, ["rule", "--all", "--output-format=json"])
    return {rule[key]: rule for rule in every for key in ("code", "name") if rule["code"]}


def files_with_findings(root: Path, paths: list[str], flags: Sequence[str]) -> list[str]:
    """And those that ruff cannot read, which is any that is not in UTF-8."""
    flags = [*flags, f"--extend-select={UNREADABLE}"]
    batches = [paths[start : start + 500] for start in range(0, len(paths), 500)]
    found = {each["filename"] for batch in batches for each in _run(root, [*CHECK, *flags, "--", *batch])}
    return [path for path in paths if str(root / path) in found]


def findings(root: Path, path: str, text: str, flags: Sequence[str]) -> list[Finding]:
    def span(each: dict[str, Any]) -> tuple[int, int]:
        start, end = (spans.line_start(text, each[key]["row"]) + each[key]["column"] - 1 for key in ENDS)
        return start, end

    found = []
    for each in _run(root, [*CHECK, *flags, f"--stdin-filename={path}", "-"], text):
        applicability = each["fix"] and each["fix"]["applicability"]
        edits = each["fix"]["edits"] if applicability in ("safe", "unsafe") else ()
        fix = tuple(Splice(*span(edit), edit["content"]) for edit in edits)
        line, subject = each["location"]["row"], text[slice(*span(each))]
        found.append(Finding(each["code"], each["message"], line, subject, fix, applicability == "unsafe"))
    return found


def new_findings(root: Path, path: str, before: str, after: str, code: str) -> list[Finding]:
    if not is_installed():
        return []
    flags = [f"--select={code}"]
    known = {each.message for each in findings(root, path, before, flags)}
    return [each for each in findings(root, path, after, flags) if each.message not in known]


def still_sorted(root: Path, path: str, before: str, after: str, own_package: str = "") -> str:
    """With its imports in isort's order, if they were. Ruff takes a module that is not yet written for another's."""
    flags = [f"--select={UNSORTED}"]
    flags += [f"--config=lint.isort.known-first-party={json.dumps([own_package])}"] if own_package else []
    if not is_installed() or findings(root, path, before, flags):
        return after
    return spans.spliced(after, [splice for each in findings(root, path, after, flags) for splice in each.fix])

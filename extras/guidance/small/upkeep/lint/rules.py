"""The rules whose findings a task wants mended, from its words or from a linter's output in it."""

import re
from pathlib import Path
from typing import NamedTuple

from extras.guidance.small.upkeep.source import linter

PLACE = r"(?P<path>[\w./\\-]+\.py):(?P<line>\d+)(?::\d+)?"
CODE = r"(?P<code>[A-Z]{1,5}\d{3,4})\b"
# As flake8, pylint and ruff's concise form have it, as pyflakes does, and ruff's full form.
OUTPUTS = (
    re.compile(rf"{PLACE}:? +{CODE}(?P<message>.*)"),
    re.compile(rf"{PLACE}:? +(?P<code>)(?P<message>(?:'.*' imported but unused|local variable .* never used).*)"),
    re.compile(rf"{CODE}(?P<message>.*)\n\s*--> {PLACE}"),
)
NOT_USED = r"(?:never|not|n't|no longer|nothing|nobody) (?:\w+ ){0,2}(?:use[ds]?|reads?|need(?:ed|s)?)\b"
UNUSED = r"\b(?:unused|unneeded|unnecessary|dead|stale|leftover|useless)\b"
WORDS = {
    linter.UNUSED_IMPORT: rf"(?:{UNUSED}) (?:\S+ ){{0,3}}imports?\b|\bimport\w*\b.*(?:{UNUSED}|{NOT_USED})",
    linter.UNUSED_VARIABLE: rf"(?:{UNUSED}) (?:\S+ ){{0,2}}(?:variable|var|local|assignment)s?\b"
    rf"|\b(?:variables?|locals?|assign\w+)\b.*(?:{UNUSED}|{NOT_USED})",
    linter.UNSORTED: r"\b(?:sort|order|reorder|organi[sz]e) (?:\w+ ){0,2}imports",
    "F541": r"f-strings? (?:\w+ ){0,3}placeholders",
    "F811": r"\bduplicated? imports?\b|\bimport\w* (?:\w+ ){0,3}twice",
    "E711": r"\bcompar\w+ (?:to|with) `?None`? (?:with|using) `?[!=]=",
    "E703": r"\b(?:stray|trailing|useless|unnecessary) semicolons?",
    "E722": r"\bbare `?except",
}
MENDING = re.compile(
    r"(?i)\b(?:fix|remove|delete|drop|clean|clear|get rid|prune|strip|tidy|mend|resolve|sort|order|organi[sz]e|address"
    r"|take (?:\w+ ){1,3}out|make \w+ (?:pass|happy|green)|rm|kill|nuke|trim|cut|go\b|gone\b|nits)"
)
SILENCING = r"\b(?:noqa|ignor|disabl|suppress|silenc)"
NOT_SILENCING = re.compile(rf"(?i)(?:\bno|n't|\bnot|\bwithout|\brather than|\binstead of)\b[^.;,\n]{{0,30}}{SILENCING}")
SETTING_UP = r"\b(?:config|pre-commit|hook|workflow|job|upgrad|bump|toml|cfg)"
ANY_FINDING = re.compile(
    r"(?i)\b(?:lint\w*|ruff|flake8|pyflakes)`? (?:check )?(?:errors?|warnings?|issues?|findings?|complain\w*|problems?"
    r"|violations?|failures?|reports?|flags?|says|finds|fails|pass|happy|clean|is (?:red|failing|complaining|unhappy))"
    r"|\b(?:fix|clean up) (?:the |all )*lint(?:ing)?\b(?! \w*(?:job|step|target|script|rule))"
)
USUAL = ("E4", "E7", "F")  # for a project with no settings for ruff
FOR_OTHER_JOBS = re.compile(r"D1|ANN|C011")  # missing docstrings and type hints


class Pasted(NamedTuple):
    path: str  # as it was written
    line: int
    code: str  # ruff's, if it has the rule
    message: str


def pasted(task: str, root: Path) -> list[Pasted]:
    found = [each for output in OUTPUTS for each in output.finditer(task) if not FOR_OTHER_JOBS.match(each["code"])]
    return [Pasted(each["path"], int(each["line"]), _code(each, root), each["message"]) for each in found]


def _code(found: re.Match[str], root: Path) -> str:
    if not found["code"]:
        return linter.UNUSED_IMPORT if "imported" in found["message"] else linter.UNUSED_VARIABLE
    pylints = [f"PL{found['code']}", *re.findall(r"\(([a-z-]+)\)\s*$", found["message"])]
    known = [linter.rules(root)[key]["code"] for key in (found["code"], *pylints) if key in linter.rules(root)]
    return str(known[0] if known else found["code"])


def without_output(task: str) -> str:
    for output in OUTPUTS:
        task = output.sub("", task)
    return task


def is_to_be_silenced(task: str) -> bool:
    return bool(re.search(f"(?i){SILENCING}", NOT_SILENCING.sub("", without_output(task))))


def in_words(words: str, root: Path) -> list[str]:
    described = [code for code, pattern in WORDS.items() if re.search(f"(?i){pattern}", words)]
    named = [code for code in re.findall(CODE, words) if code in linter.rules(root) and not FOR_OTHER_JOBS.match(code)]
    return list(dict.fromkeys(described + named))

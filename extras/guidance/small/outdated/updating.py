"""Give an outdated test the value that the code gives now, and take only a version that checks as much as before."""

import ast
import re

from extras.guidance.small import briefing, rewriting
from extras.guidance.small.editing import indentation, soundness
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import Part, margin
from extras.guidance.small.new_tests import cases
from extras.guidance.small.outdated import finding
from extras.guidance.small.progress import Progress, gist
from support.text import clip
from support.workspace.hunks import lines_of

ASK = """The code is right, and the test expects an old value. Make it expect what the code gives now.
Reply with only that test, in one code block. Keep all else as it is."""
CHECKING = re.compile(r"\bassert\b|\b\w+\(|[=!<>]=|\b(?:not|in|or)\b")
VALUE = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\\n])*\1|(?:#|//).*""")
UNFIT = re.compile(
    r"\.\.\.|^(?:None|True|False)$"
)  # shortened by pytest, or a sign that a case has turned into another
FAILED_LINE = re.compile(r"(?m)^> +(assert .* == (.+))\nE +(?:AssertionError: )?assert (.+) == (.+)$")  # from pytest


def updated(now: Progress, path: str, tests: list[Part], before: str) -> str:
    """The whole file."""
    after = before
    for name in [test.name for test in tests]:
        for test in [each for each in cases.found(path, after) if each.name == name][:1]:
            after = _with_reported_value(test, now.test_output()) or _with_new_version(now, path, test)
    if after == before:
        raise Unusable(f"{path} still expects the old values, and could not be updated.")
    return after


def _with_reported_value(test: Part, output: str) -> str:
    """The whole file, if the test compares with a literal. A model often miscopies the number from a report."""
    failed = FAILED_LINE.search(finding.report(test, output))
    if not failed or test.text.count(f"{failed[1]}\n") != 1:
        return ""
    line, written, actual, expected = failed.groups()
    try:
        ast.literal_eval(actual)
        if ast.literal_eval(written) != ast.literal_eval(expected) or UNFIT.search(actual):
            return ""
    except (SyntaxError, ValueError, TypeError):
        return ""
    if '"' in written and not re.search(r"\"|\\'", actual):
        actual = actual.replace("'", '"')
    new = test.text.replace(f"{line}\n", f"{line.removesuffix(written)}{actual}\n")
    return "".join([*test.lines[: test.start], new, *test.lines[test.end :]])


def _with_new_version(now: Progress, path: str, test: Part) -> str:
    before, shown = "".join(test.lines), indentation.moved(test.text, "")
    sections = [f"The code was changed for this task: {clip(now.request, 4000)}", briefing.block(path, shown, "From")]
    asked = "\n\n".join([*sections, _failure(test, now.test_output()), ASK])
    complaint = ""
    for temperature in (0, *rewriting.TEMPERATURES[1:]):
        reply = rewriting.ask(now.agent, asked, complaint, temperature, max_tokens=len(shown) + 100, stop=("\n```\n",))
        given = cases.found(path, indentation.moved(rewriting.code_in(reply, "", has_fences=False), ""))
        new = next((each.text for each in given if cases.title(each) == cases.title(test)), "")
        lines = lines_of(indentation.moved(new, margin(test.lines[test.start])))
        after = "".join([*test.lines[: test.start], *lines, *test.lines[test.end :]])
        complaint = _complaint(test.text, new) or soundness.complaint(path, before, after, "")
        if not complaint:
            return after
    return before


def _failure(test: Part, output: str) -> str:
    """Without the test's code, which the model would copy."""
    code = set(map(str.strip, test.text.splitlines()))
    lines = [line for line in finding.report(test, output).splitlines() if line.strip() not in code]
    return "It fails:\n" + gist("\n".join(lines))


def _complaint(old: str, new: str) -> str:
    if new.split() == old.split():
        return "it still expects the old value."
    checks = [CHECKING.findall(VALUE.sub("", text)) for text in (old, new)]
    return "" if checks[0] == checks[1] else "it must be the same test, with only other values."

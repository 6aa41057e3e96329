"""Give an outdated test the value that the code gives now, and take only a version that checks as much as before."""

import re

from extras.guidance.small import briefing, rewriting
from extras.guidance.small.editing import indentation, soundness
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import Part, margin
from extras.guidance.small.new_tests import cases
from extras.guidance.small.outdated import finding, reported
from extras.guidance.small.progress import Progress, gist
from support.text import clip

ASK = """The code is right, and the test expects an old value. Make it expect what the code gives now.
Reply with only that test, in one code block. Keep all else as it is."""
CHECKING = re.compile(r"\bassert\b|\b\w+\(|[=!<>]=|\b(?:not|in|or)\b")
VALUE = re.compile(r"""(["'`])(?:\\.|(?!\1)[^\\\n])*\1|(?:#|//).*""")


def updated(now: Progress, path: str, tests: list[Part], before: str) -> str:
    """The whole file."""
    after = before
    for name in [test.name for test in tests]:
        for test in [each for each in cases.found(path, after) if each.name == name][:1]:
            new = reported.with_actual_value(test.text, finding.report(test, now.test_output()))
            after = _in_place(test, new) if new else _with_new_version(now, path, test)
    if after == before:
        raise Unusable(f"{path} still expects the old values, and could not be updated.")
    return after


def _in_place(test: Part, new: str) -> str:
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
        after = _in_place(test, indentation.moved(new, margin(test.lines[test.start])))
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

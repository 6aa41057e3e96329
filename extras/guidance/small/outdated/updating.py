"""Give an outdated test the value that the code gives now, and take only a version that checks as much as before."""

from extras.guidance.failures import gist
from extras.guidance.small import briefing, rewriting
from extras.guidance.small.editing import indentation, soundness
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.new_tests import cases
from extras.guidance.small.outdated import finding, literals, reported
from extras.guidance.small.progress import Progress
from support.text import clip

ASK = """The code is right, and the test expects an old value. Make it expect what the code gives now.
Reply with only that test, in one code block. Keep all else as it is."""
MOST_ROUNDS = 8  # a runner reports one assertion of a test at a time


def is_spent(now: Progress) -> bool:
    return now.has_failed_a_repair or now.repairs >= MOST_ROUNDS


def updated(now: Progress, path: str, names: list[str], before: str) -> str:
    """The whole file."""
    after, replaced = before, finding.replaced_values(now)
    for index, old in enumerate(cases.found(path, before)):
        report = finding.report(path, old, now.test_output()) if old.name in names else ""
        for test in cases.found(path, after)[index : index + 1] if report else ():
            new = reported.with_new_value(test.text, report, replaced, finding.lines_named(path, old, report))
            after = test.replaced_by(new) if new else _with_new_version(now, path, test, report)
    if after == before:
        raise Unusable(f"The code is right, and {path} still expects the old values. Edit that file.")
    return after


def _with_new_version(now: Progress, path: str, test: Part, report: str) -> str:
    before, shown = "".join(test.lines), indentation.moved(test.text, "")
    sections = [f"The code was changed for this task: {clip(now.request, 4000)}", briefing.block(path, shown, "From")]
    asked = "\n\n".join([*sections, f"It fails:\n{gist(cases.without_code(report, test.text))}", ASK])
    complaint = ""
    for temperature in (0, *rewriting.TEMPERATURES[1:]):
        reply = rewriting.ask(now.agent, asked, complaint, temperature, max_tokens=len(shown) + 100, stop=("\n```\n",))
        given = cases.found(path, indentation.moved(rewriting.code_in(reply, "", has_fences=False), ""))
        new = next((each.text for each in given if cases.title(each) == cases.title(test)), "")
        after = test.replaced_by(new)
        complaint = _complaint(path, shown, new) or soundness.complaint(path, before, after, "")
        if not complaint:
            return after
    return before


def _complaint(path: str, old: str, new: str) -> str:
    if new.split() == old.split():
        return "it still expects the old value."
    return "" if literals.have_the_same_logic(path, old, new) else "it must be the same test, with only other values."

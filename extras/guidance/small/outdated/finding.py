"""Which of the project's tests a change has outdated, and which of them have been changed."""

import re

from extras.guidance.small.briefing import texts
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.new_tests import cases
from extras.guidance.small.outdated import literals
from extras.guidance.small.progress import MOST_COMPARED, REPORT, Progress
from extras.guidance.verifying import PROSE
from support.conversation.context.survey import TEST_FILE

WRONG_VALUE = re.compile(r"(?m)^E +assert |AssertionError|ERR_ASSERTION")
MOST_TESTS = 5
MOST_CHARS = 1500  # of one test


def due(now: Progress) -> dict[str, list[Part]]:
    """By file, the tests that get another value only because the task's values are in the code now."""
    if not now.tests_fail or now.speaks_of_failing_tests or now.failed_from_the_start or not now.may_change_tests:
        return {}
    was_refused = any(turn.action == "fix" and now.ended(turn, "refused") for turn in now.actions)
    if was_refused or now.unheeded_line or not _only_values_changed(now):
        return {}
    output = now.test_output()
    reported = [path for path in now.files if TEST_FILE.search(path) and path in output]
    found = {path: cases.failing(path, tests, output) for path, tests in _tests(now, reported).items()}
    every = [test for tests in found.values() for test in tests]
    is_simple = all(len(test.text) <= MOST_CHARS and WRONG_VALUE.search(report(test, output)) for test in every)
    return {path: tests for path, tests in found.items() if tests} if is_simple and len(every) <= MOST_TESTS else {}


def report(test: Part, output: str) -> str:
    """What the runner says of this test."""
    named = re.compile(rf"(?<!\w){re.escape(cases.title(test))}(?!\w)")
    return next((each for each in REPORT.split(output)[1:] if named.search(each.partition("\n")[0])), "")


def _only_values_changed(now: Progress) -> bool:
    code = [path for path in now.changed if not TEST_FILE.search(path) and not path.endswith(PROSE)]
    if not code or len(now.changed) > MOST_COMPARED or not all(map(now.original, now.changed)):
        return False
    present = texts(now.agent, code)
    return all(
        literals.are_all_that_changed(path, now.original(path) or "", present.get(path, ""), now.request)
        for path in code
    )


def changed(now: Progress) -> list[str]:
    """The names of the tests that are no longer as they were, or are gone."""
    found = []
    for path, tests in _tests(now, list(filter(TEST_FILE.search, now.changed))).items():
        present = {test.text.strip() for test in tests}
        found += [test.name for test in cases.found(path, now.original(path) or "") if test.text.strip() not in present]
    return found


def _tests(now: Progress, paths: list[str]) -> dict[str, list[Part]]:
    readable = texts(now.agent, [path for path in paths if path.endswith(cases.SUFFIXES)][:MOST_COMPARED])
    return {path: cases.found(path, text) for path, text in readable.items()}

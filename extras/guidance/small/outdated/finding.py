"""Which of the project's tests a change has outdated, and which of them have been changed."""

import re
from pathlib import PurePosixPath

from extras.guidance import failures
from extras.guidance.small.briefing import texts
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.new_tests import cases
from extras.guidance.small.outdated import literals
from extras.guidance.small.progress import MOST_COMPARED, Progress
from support.conversation.context.survey import TEST_FILE
from support.workspace import syntax

WRONG_VALUE = re.compile(r"(?m)^E +assert |AssertionError|ERR_ASSERTION|^ +expect\(received\)\.")
SETTINGS = (".json", ".toml", ".yaml", ".yml")
MOST_FAILURES = 5
MOST_CHARS = 1500  # of one test


def due(now: Progress) -> dict[str, list[str]]:
    if not now.tests_fail or now.speaks_of_failing_tests or now.failed_from_the_start or not now.may_change_tests:
        return {}
    if now.was_refused("fix") or now.unheeded_line:
        return {}
    return outdated(now, now.test_output())


def outdated(now: Progress, output: str) -> dict[str, list[str]]:
    """By file, the names of the tests that get another value only because the task's values are in the code now."""
    reports = failures.reports(output)
    if len(reports) > MOST_FAILURES or not all(map(WRONG_VALUE.search, reports)) or not replaced_values(now):
        return {}
    reported = _tests(now, [path for path in now.files if TEST_FILE.search(path) and path in output])
    found = {
        path: [test.name for test in tests if len(test.text) <= MOST_CHARS and report(path, test, output)]
        for path, tests in reported.items()
    }
    return {path: names for path, names in found.items() if names}


def report(path: str, test: Part, output: str) -> str:
    """What the runner says of this test, and not of its namesake in another class or file."""
    title = re.escape(cases.title(test))
    named = rf"\b{test.owner}\.{title}\b|: {title} \(\S*\b{test.owner}\b" if test.owner else rf"(?<![\w.]){title}(?!\w)"
    own = (each for each in failures.reports(output) if re.search(named, each.partition("\n")[0]))
    if path.endswith(cases.JAVASCRIPT):  # titles repeat, and hold each other
        return next((each for each in own if lines_named(path, test, each)), "")
    return next((each for each in own if PurePosixPath(path).name in each), "")


def lines_named(path: str, test: Part, report: str) -> list[str]:
    """The test's lines that a report gives by number."""
    numbers = map(int, re.findall(rf"(?<![\w.-]){re.escape(PurePosixPath(path).name)}:(\d+)", report))
    return [test.lines[number - 1] for number in dict.fromkeys(numbers) if test.start < number <= test.end]


def edited(now: Progress) -> list[str]:
    """The changed sources and settings, without documents and without the logs that a test run leaves."""
    settings = [path for path in now.changed if path.endswith(SETTINGS) and not TEST_FILE.search(path)]
    return [*filter(syntax.is_source, now.changed), *filter(now.original, settings)]


def replaced_values(now: Progress) -> list[tuple[str, str]]:
    """Each old literal with its new one. There are none if anything else in the code has changed."""
    paths = edited(now)
    present = texts(now.agent, paths) if len(paths) <= MOST_COMPARED else {}
    if not all(path in present and now.original(path) for path in paths):
        return []
    code = [path for path in paths if not TEST_FILE.search(path)]
    pairs = [literals.replaced(path, now.original(path) or "", present[path], now.request) for path in code]
    return [pair for each in pairs for pair in each] if all(pairs) else []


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

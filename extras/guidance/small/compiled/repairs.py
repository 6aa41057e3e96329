"""Which compile errors are mended where they stand, with no plan. Asked for one, a small model redesigns the code."""

import re

from extras.guidance.small.briefing import names_in, texts
from extras.guidance.small.compiled import diagnostics, inline_tests
from extras.guidance.small.compiled.diagnostics import Error
from extras.guidance.small.progress import Progress
from support.conversation.context.survey import TEST_FILE


def due(now: Progress) -> list[Error]:
    if not now.tests_fail or _has_just_failed(now):
        return []
    if now.broken_builds > 1 and now.repairs_were_useless:  # a guess at a bug, which is now taken back
        return []
    errors = diagnostics.errors(now.checks[-1]["output"], now.files)
    request = now.request[:2000]
    asked_for = {*names_in(request), *re.findall(r"(\w+)\(", request)}
    if any(each.unknown_name in asked_for for each in errors):  # that is work still to do, and in another place
        return []
    return [each for each in errors if not _is_in_an_old_test(now, each)]


def _has_just_failed(now: Progress) -> bool:
    """The model would only give the same reply."""
    finished = list(filter(now.result_of, now.actions))
    return any(turn.action == "fix" and not now.ended(turn, "ok") for turn in finished[-1:])


def _is_in_an_old_test(now: Progress, error: Error) -> bool:
    """There the fault may well be in the code that it calls."""
    if TEST_FILE.search(error.path):
        return error.path not in now.changed
    text = texts(now.agent, [error.path]).get(error.path, "")
    code, tests = inline_tests.split(error.path, text)
    return bool(tests) and error.line > code.count("\n") and (now.original(error.path) or text).endswith(tests)

"""Ask a small model for a new test alone, and for another in its place if it fails."""

import re

from extras.guidance.failures import gist
from extras.guidance.small import briefing, excerpts, rewriting, testing
from extras.guidance.small.editing import indentation, soundness, wording
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.new_tests import cases, importing
from extras.guidance.small.progress import Progress
from support.text import clip, names
from support.workspace import syntax

# Each gets tests right that the other gets wrong, so they take turns.
WORDINGS = (
    "Write {what} that checks just what the task says.{hint} Reply with only the new code, in one code block.",
    "First say in one sentence which input would show this, and the result. Then write {what} in a code block.{hint}",
)
ERROR = re.compile(r"(?i:\b(?:rais|throw|exception))|[a-z]Error\b")
VALUE = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?\b|\b(?:True|False|None|null|\w+Error)\b")
COMMENT = re.compile(r"(?m)^(?:#|//).*\n")
MOST_TOKENS = 300  # for one test. A longer reply is usually a list that never ends.
HEAD_CHARS = 700
FAILURE_CHARS = 500


def applies(now: Progress, path: str, text: str) -> bool:
    """Not to a change that mends a test, nor where the task names one, which may be meant to grow."""
    tests = cases.found(path, text) if now.only_adds_tests else []
    spoken = re.findall(r"(?<![/\w])test\w+\b(?!\.\w)", now.request)
    is_named = any(cases.title(test) in spoken for test in tests)
    return bool(tests) and not is_named and not (now.tests_fail and path in now.changed)


def added(now: Progress, path: str, text: str) -> str:
    """The file with the new test."""
    task = now.wishes_left[0] if now.wishes_left else now.request
    return _written(now, path, text, task)


def replaced(now: Progress, path: str) -> str:
    """The file with other tests in the place of the new ones."""
    tried = now.added_tests[path]
    before, code = importing.without_unused(cases.without(tried), now.original(path) or ""), cases.code_of(tried)
    return _written(now, path, before, now.request, code)


def _written(now: Progress, path: str, before: str, task: str, failed: str = "") -> str:
    agent, tests = now.agent, cases.found(path, before)
    neighbour, sources = cases.closest(tests, task), briefing.closest_code(agent, task)
    subjects, several = _subjects(task, sources), testing.are_several(task)
    what = "a short test for each case" if several else "one new, short test"
    expects_error = ERROR.search(f"{task} {[turn.arguments for turn in now.actions]}")
    hint = f" To expect an error, use {_expecting(path, before, neighbour)}." if expects_error else ""
    context = [_surroundings(path, tests, neighbour, task), _lesson(now, failed), f"Task: {task}"]
    limits = {"max_tokens": MOST_TOKENS * (4 if several else 1), "stop": ("\n```\n",)}
    complaint = ""
    for turn, temperature in enumerate(rewriting.TEMPERATURES, now.repairs):
        asked = "\n\n".join(filter(None, [*context, WORDINGS[turn % 2].format(what=what, hint=hint)]))
        reply = rewriting.ask(agent, asked, complaint, temperature, **limits)
        code = indentation.restored(path, before, rewriting.code_in(reply, "", has_fences=False), "")
        new = cases.in_reply(path, code, tests)
        after = importing.completed(path, before, cases.inserted(path, neighbour, new), code, sources)
        complaint = "it was too long." if reply.cut else _complaint(task, cases.code_of(new), failed, subjects)
        complaint = complaint or soundness.complaint(path, before, after, "")
        if not complaint:
            return after
    raise Unusable(f"{path} was not changed, as the new test could not be used: {complaint}")


def _subjects(task: str, sources: dict[str, str]) -> list[str]:
    """What the task names of the code, apart from names such as `__len__`, which a test need not spell out."""
    defined = {name for path, text in sources.items() for name in excerpts.defined_names(path, text)}
    return [name for name in briefing.names_in(task) if name in defined and not name.startswith("_")]


def _complaint(task: str, code: str, failed: str, subjects: list[str]) -> str:
    if not code:
        return "it held no new test."
    if code.split() == failed.split():
        return "it is the test that failed."
    if subjects and not any(re.search(rf"\b{name}\b", code) for name in subjects):
        return f"it does not use {subjects[0]}."
    # The test that failed may have found a bug, and one that expects the bug would pass.
    dropped = sorted((_values(task) & _values(failed)) - _values(code))
    return f"it must have the task's {names(dropped)}." if dropped else ""


def _values(text: str) -> set[str]:
    return {*VALUE.findall(text), *wording.quotations(text)}


def _lesson(now: Progress, failed: str) -> str:
    if not failed:
        return ""
    report = cases.without_code(now.test_output(), failed)
    return f"An earlier test was wrong. Do not repeat its mistake:\n{clip(gist(report), FAILURE_CHARS)}"


def _surroundings(path: str, tests: list[Part], neighbour: Part, task: str) -> str:
    """The file's imports and constants, and one of its tests."""
    lines = neighbour.lines
    definitions = syntax.definitions(path, "".join(lines))
    first = min([tests[0].start, *(each.first - 1 for each in definitions)])
    head = clip(COMMENT.sub("", "".join(lines[:first])).strip(), HEAD_CHARS)
    owner = "".join(lines[each.line - 1] for each in definitions if each.name == neighbour.owner)
    return briefing.block(path, f"{head}\n\n{owner}{cases.example(tests, neighbour, task)}", "Some of the file")


def _expecting(path: str, text: str, neighbour: Part) -> str:
    """Left to itself, a model writes a `try` that also passes if nothing is raised."""
    if not path.endswith(syntax.PYTHON):
        return "`toThrow`" if "expect(" in text else "`assert.throws`"
    return "`with self.assertRaises(...)`" if neighbour.owner and "unittest" in text else "`with pytest.raises(...)`"

"""Find out whether a failure of the tests is older than the task."""

import re
from dataclasses import replace
from typing import Any

from extras.guidance import failures, verifying
from extras.guidance.small import briefing, traces, wishes
from extras.guidance.small.baseline import swapping
from extras.guidance.small.compiled import diagnostics
from extras.guidance.small.outdated import finding
from extras.guidance.small.progress import CHANGING, Progress
from extras.guidance.small.renaming.writing import MOST_RENAMED
from extras.guidance.verifying import FAILED_BEFORE, MISSING_MODULE
from llm import Agent
from support.conversation import checks
from support.conversation.observations import Observation
from support.conversation.state import Turn
from support.errors import Refusal
from support.shell import runners
from support.shell.processes import ROOM_FOR_REMARKS
from tools import TOOLS, Tool, Workdir

NO_NEWS = "The tests could not check your change."
HARMLESS = ("read", "grep", "webgrep", "final")
# What differs between two runs of one test: its number in the list, and its time.
COUNTERS = re.compile(r"^\W*(?:not ok )?\d+\W+| \([\d.]+ ?m?s\)")
MODULE = re.compile(rf"""(?:{MISSING_MODULE.pattern}) ['"][^'"\n]+""")
TIMED_OUT = re.compile(r"(?m)^\[Ended after(?= \d+ seconds)")


def watching(agent: Agent, tool: Tool) -> Tool:
    """`shell`, with a remark where the tests fail as they did before. It becomes part of the recorded check."""
    if tool != TOOLS["shell"] or agent.job != "player":
        return tool

    def shell(work: Workdir, **arguments: Any) -> Observation | str:
        result: Observation | str = tool.function(work, **arguments)
        if isinstance(result, str) or result.status != "failed":
            return result
        if not checks.is_check(arguments, result, work.settings):
            return result
        seconds = arguments.get("timeout", swapping.USUAL_SECONDS)
        is_old = _is_old(Progress(agent), arguments["command"], seconds, result.text)
        return result.adding(FAILED_BEFORE) if is_old else result

    return replace(tool, function=shell)


def without_old_failures(agent: Agent, turns: list[Turn]) -> list[Turn]:
    """The model goes after any failure that it sees, whatever it is told. The user's next words may ask about it."""
    conversation = agent.conversation
    if agent.settings.check or not conversation.task.edited:
        return turns
    commands = {check["command"] for check in conversation.task.checks}
    runs = {turn.step for turn in conversation.since_instruction() if turn.arguments.get("command") in commands}

    def is_old(turn: Turn) -> bool:
        is_result = turn.kind == "observation" and turn.status == "failed" and turn.step in runs
        return is_result and (verifying.failed_before(turn.text) or verifying.lacks_runner(turn.text))

    return [replace(turn, text=NO_NEWS) if is_old(turn) else turn for turn in turns]


def _is_old(now: Progress, command: str, seconds: int, output: str) -> bool:
    if not _may_be_old(now, output):
        return False
    causes = _causes(output)
    for check in now.checks:
        if not check["passed"] and _causes(check["output"]) == causes:
            return verifying.failed_before(check["output"]) and _is_no_worse(output, check["output"])
    try:
        process = swapping.run(now, runners.with_their_status(command), sorted(now.task.edited), seconds)
    except Refusal:
        return False
    earlier = process.result(seconds, now.agent.work.max_result_chars - ROOM_FOR_REMARKS)
    return process.status != 0 and _is_no_worse(output, earlier)


def _may_be_old(now: Progress, output: str) -> bool:
    """Not where the tests are the task, where the answer is known, or where the start cannot be brought back."""
    if now.agent.settings.check or now.speaks_of_failing_tests or any(not each["edited"] for each in now.checks):
        return False
    if not 0 < len(now.task.edited.intersection(now.changed)) <= MOST_RENAMED or _has_other_changes(now):
        return False
    if verifying.lacks_runner(output) or finding.outdated(now, output):  # the second has a run of its own
        return False
    return not _seems_related(now, output)


def _has_other_changes(now: Progress) -> bool:
    """Those that a command may have made, or the task that this one goes on with."""
    for turn in now.actions:
        runs_tests = turn.action == "shell" and checks.runs_tests(turn.arguments, now.agent.settings)
        if not runs_tests and turn.action not in (*CHANGING, "fix", *HARMLESS):
            return True
    return any(verifying.continued(now.agent.conversation))


def _seems_related(now: Progress, output: str) -> bool:
    """Then the model is to work on it even if it is old: it may be the very bug that the task reports."""
    if any(error.path in now.changed for error in diagnostics.errors(output, now.files)):
        return True
    reports = [each for each in failures.reports(output) if not MISSING_MODULE.search(each)]
    titles = "\n".join(each.partition("\n")[0] for each in reports)
    if wishes.telling_words(now.request) & wishes.telling_words(titles) - {"test", "tests"}:
        return True
    names = set(briefing.names_in(now.request[:2000]))
    for path, text in briefing.texts(now.agent, sorted(now.task.edited)).items():
        places = traces.places(path, now.original(path) or "", text)
        names |= {re.sub(r"\.__\w+__$", "", place.name).rpartition(".")[2] for place in places}
    return not names.isdisjoint(re.findall(r"[^\W\d]\w{2,}", "\n".join(reports)))


def _is_no_worse(output: str, earlier: str) -> bool:
    """The count of passes covers what has been cut from the middle of a long output."""
    return _causes(output) <= _causes(earlier) and failures.passes(output) >= failures.passes(earlier)


def _causes(output: str) -> set[str]:
    """Missing modules, the time limit, and the names of the other tests that fail. Or else the whole output."""
    reports = [each for each in failures.reports(output) if not MODULE.search(each)]
    named = {COUNTERS.sub("", each.partition("\n")[0]) for each in reports}
    named.update(MODULE.findall(output), TIMED_OUT.findall(output))
    return named or {re.sub(r"\d+", "0", output.partition("[Exit status")[0])}

"""--verify: a model that ends too soon is told so, once."""

import re
from collections.abc import Iterator
from itertools import pairwise

from llm import Agent, Guidance, Result
from support.conversation.context import survey
from support.conversation.state import Conversation, Task

UNCHANGED = "No file has changed. If the task asks for a change, make it now. If it only asks a question, answer it."
UNTESTED = "You changed code and have not tested it. Run `{}`, or say why not."
FAILED_BEFORE = "The tests fail in the same way without the changes."
PROSE = (".md", ".rst", ".txt", "README", "LICENSE", "AUTHORS", "NEWS", "CHANGES", "CHANGELOG", "ChangeLog")
GO_ON = re.compile(r"(?i)\s*(?:please )?(?:go on|carry on|continue|keep going|try again|retry)\W*(?:please\W*)?")
BUILD_FILE = re.compile(r"(?:^|/)(?:CMakeLists|(?:requirements|constraints)[\w./-]*)\.txt$")
FAILED_TEST = re.compile(r"(?m)^\W*(?:FAIL|ERROR|not ok|✖|test \S+ \.\.\. FAILED)")
# What Python's -m, a shell and make say of a program that is not installed. A failed import has its name in quotes.
NO_RUNNER = re.compile(
    r"(?m)^(?:\S*python[\d.]*: No module named \w+|\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found"
    r"|make: \S+: No such file or directory)$"
)
MISSING_MODULE = re.compile(r"No module named|Cannot find (?:module|package)")


class Verifying(Guidance):
    name = "verifying"
    by_default = True

    def applies(self, agent: Agent) -> bool:
        wanted = self.by_default if agent.settings.verify is None else agent.settings.verify
        return wanted and agent.job == "player" and not agent.conversation.planning

    def objections(self, agent: Agent) -> list[str]:
        return self.reasons(agent) if self.applies(agent) else []

    def judge(self, agent: Agent, claim: Result) -> Result:
        """A task that plainly failed does not end as completed, whatever the model says. --check has the last word."""
        miss = self.miss(agent) if self.applies(agent) and not agent.settings.check else ""
        return Result("rejected", f"{miss} The model says: {claim.message}") if miss else claim

    def miss(self, agent: Agent) -> str:
        check = agent.conversation.task.last_check()
        if check and check["current"] and not check["passed"] and changed_paths(agent):
            if cannot_run_tests(agent):
                return "The changes are untested: the program that runs the tests is not installed."
            if failed_before(agent.conversation.task.checks[-1]["output"]):
                return FAILED_BEFORE
            return "The tests fail after the changes."
        return ""

    def reasons(self, agent: Agent) -> list[str]:
        changed = changed_paths(agent)
        if not changed:
            return [UNCHANGED]
        if agent.settings.check or all(map(is_prose, changed)):
            return []
        if ran_since_last_edit(agent) and not has_a_command_left(agent):
            return []
        command = test_command(agent)
        return [UNTESTED.format(command)] if command else []


def is_prose(path: str) -> bool:
    return path.endswith(PROSE) and not BUILD_FILE.search(path)


def changed_paths(agent: Agent) -> list[str]:
    """What the task has changed. One that only says to go on answers for the unfinished tasks before it too."""
    own = [change.path for change in agent.work.snapshots.changes()]
    return own + [path for task in continued(agent.conversation) for path in task.files]


def continued(conversation: Conversation) -> Iterator[Task]:
    """The unfinished tasks that the present one only says to go on with, the latest first."""
    for later, earlier in pairwise(reversed(conversation.assignments)):
        if earlier.status == "completed" or not GO_ON.fullmatch(later.text):
            return
        yield earlier


def lacks_runner(output: str) -> bool:
    return bool(NO_RUNNER.search(output)) and not FAILED_TEST.search(output)


def failed_before(output: str) -> bool:
    return FAILED_BEFORE in output.split("\n")


def cannot_run_tests(agent: Agent) -> bool:
    """A command that stands in for another may also lack the packages that the other would have installed."""
    outputs = [check["output"] for check in agent.conversation.task.checks]
    if agent.settings.check or not any(map(lacks_runner, outputs)):
        return False
    return lacks_runner(outputs[-1]) or bool(MISSING_MODULE.search(outputs[-1]))


def test_command(agent: Agent) -> str | None:
    """The likeliest one that has not been found to lack its program, or else the last."""
    if agent.settings.check:
        return agent.settings.check
    lacking = [check["command"] for check in agent.conversation.task.checks if lacks_runner(check["output"])]
    command = None
    for command in survey.test_commands(agent.work.root, agent.work.tree.walk(survey.MOST_FILES)):
        if command not in lacking:
            break
    return command


def has_a_command_left(agent: Agent) -> bool:
    """Whether the tests could not be run, and another way to run them is untried."""
    tried = [check["command"] for check in agent.conversation.task.checks]
    return cannot_run_tests(agent) and test_command(agent) not in (None, *tried)


def ran_since_last_edit(agent: Agent) -> bool:
    task = agent.conversation.task
    if task.checks and not task.edited_since_check:  # whatever was tried after them, it changed nothing
        return True
    offered = agent.offered()
    changing = [
        turn.action
        for turn in agent.conversation.since_task()
        if turn.action in offered and offered[turn.action].level >= 2
    ]
    return changing[-1:] == ["shell"]


GUIDANCE = Verifying()

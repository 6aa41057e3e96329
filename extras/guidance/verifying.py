"""--verify: a model that ends too soon is told so, once."""

import re

from llm import Agent, Guidance, Result
from support.conversation.context import survey

UNCHANGED = "No file has changed. If the task asks for a change, make it now. If it only asks a question, answer it."
UNTESTED = "You changed code and have not tested it. Run `{}`, or say why not."
PROSE = (".md", ".rst", ".txt", "README", "LICENSE", "AUTHORS", "NEWS", "CHANGES", "CHANGELOG", "ChangeLog")
FAILED_TEST = re.compile(r"(?m)^\W*(?:FAIL|ERROR|not ok|✖)")
# What Python's -m, a shell and make say of a program that is not installed. A failed import has its name in quotes.
NO_RUNNER = re.compile(
    r"(?m)^(?:\S*python[\d.]*: No module named \w+|\S*sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found"
    r"|make: \S+: No such file or directory)$"
)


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
        if check and check["current"] and not check["passed"] and agent.work.snapshots.changes():
            if lacks_runner(agent.conversation.task.checks[-1]["output"]):
                return "The changes are untested: the program that runs the tests is not installed."
            return "The tests fail after the changes."
        return ""

    def reasons(self, agent: Agent) -> list[str]:
        changed = [change.path for change in agent.work.snapshots.changes()]
        if not changed:
            return [UNCHANGED]
        if agent.settings.check or all(path.endswith(PROSE) for path in changed) or ran_since_last_edit(agent):
            return []
        command = test_command(agent)
        return [UNTESTED.format(command)] if command else []


def lacks_runner(output: str) -> bool:
    return bool(NO_RUNNER.search(output)) and not FAILED_TEST.search(output)


def test_command(agent: Agent) -> str | None:
    return agent.settings.check or survey.test_command(agent.work.root, agent.work.tree.walk(survey.MOST_FILES))


def ran_since_last_edit(agent: Agent) -> bool:
    offered = agent.offered()
    changing = [
        turn.action
        for turn in agent.conversation.since_task()
        if turn.action in offered and offered[turn.action].level >= 2
    ]
    return changing[-1:] == ["shell"]


GUIDANCE = Verifying()

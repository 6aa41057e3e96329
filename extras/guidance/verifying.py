"""--verify: a model that ends too soon is told so, once."""

from llm import Agent, Guidance
from support.conversation.context import survey

UNCHANGED = "No file has changed. If the task asks for a change, make it now. If it only asks a question, answer it."
UNTESTED = "You changed code and have not tested it. Run `{}`, or say why not."
PROSE = (".md", ".rst", ".txt")


class Verifying(Guidance):
    name = "verifying"
    by_default = True

    def objections(self, agent: Agent) -> list[str]:
        wanted = self.by_default if agent.settings.verify is None else agent.settings.verify
        if not wanted or agent.job != "player" or agent.conversation.planning:
            return []
        return self.reasons(agent)

    def reasons(self, agent: Agent) -> list[str]:
        changed = [change.path for change in agent.work.snapshots.changes()]
        if not changed:
            return [UNCHANGED]
        if agent.settings.check or all(path.endswith(PROSE) for path in changed) or ran_since_last_edit(agent):
            return []
        command = test_command(agent)
        return [UNTESTED.format(command)] if command else []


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

"""The `upkeep` action, and where a task stands that began with it."""

from extras.guidance.small import briefing
from extras.guidance.small.progress import CHANGING, Progress
from extras.guidance.small.upkeep import planning, reading
from extras.guidance.small.upkeep.outcome import Outcome
from llm import Agent
from support.conversation.observations import Observation
from support.errors import Failure

LEFT = "Left to you: "


def upkeep(agent: Agent) -> Observation:
    """Each kind is planned on what the one before has made: a function may be moved, and then documented."""
    now = Progress(agent)
    said = reading.read(now.first_words)
    draft, outcome = planning.draft_for(now, said), Outcome()
    for kind in planning.plan(now).kinds:
        if job := planning.job(kind, said, draft):
            outcome.add(job.do(agent, draft))
    if outcome == Outcome():
        raise Failure("There is nothing left to do.")
    draft.write()
    return Observation("\n".join([*outcome.done, *(LEFT + each for each in outcome.left)]))


def has_done_all(now: Progress) -> bool:
    """Given the choice, the model would go over the files again, or bend a test that fails."""
    return now.is_kept_up and not (now.tests_fail and now.agent.settings.check)


def has_work_left(now: Progress) -> bool:
    """Whether the task asks for more, and the model has tried nothing yet. It would report it all done."""
    edits = [turn.action for turn in now.actions if turn.action in CHANGING]
    return (
        edits == ["upkeep"] and bool(_report(now)) and not briefing.is_only_upkeep(now.agent) and len(now.actions) < 5
    )


def _report(now: Progress) -> list[str]:
    results = [now.result_of(turn) for turn in now.actions if turn.action == "upkeep" and now.ended(turn, "ok")]
    return [line for result in results if result for line in result.text.split("\n")]


def done(now: Progress) -> str:
    """For the answer, as the model's account of it is a guess."""
    return "\n".join(line for line in _report(now) if not line.startswith(LEFT))


def left(now: Progress) -> list[str]:
    return [line for line in _report(now) if line.startswith(LEFT)]

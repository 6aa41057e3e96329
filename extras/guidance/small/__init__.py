"""Guidance for a model of 1 to 14 billion parameters.

Such a model reasons well enough about code that is in front of it, but explores badly, cannot write code inside a JSON
string, and ends too soon. So it is shown the files, its action only names the file to change, and the new text comes
from a second, plain request. Both requests begin alike, so the second reads little that is new.
"""

import re
from dataclasses import replace

from extras.guidance.failures import gist
from extras.guidance.small import actions, briefing, choices, intent, progress, resuming
from extras.guidance.small.baseline import comparing
from extras.guidance.small.merges import asked, merging
from extras.guidance.small.outdated import finding
from extras.guidance.small.progress import Progress
from extras.guidance.small.rewriting import TAKING_BACK
from extras.guidance.small.sweeps import leftovers, planning
from extras.guidance.small.upkeep import planning as upkeep_planning
from extras.guidance.small.upkeep import upkeeping
from extras.guidance.verifying import Verifying, cannot_run_tests
from llm import Agent, Result
from support.conversation import checks
from support.conversation.observations import Observation
from support.conversation.state import as_messages, real
from support.model.schema import Schema
from support.model.wire import Message, Request
from support.text import clip, names
from tools import Tool

PYTEST_ERROR = re.compile(r"(?m)^E .*")
REVERTING = re.compile(r"(?i)\b(?:revert|undo|restor)")
STUCK = f"Tether ended the work after {progress.MOST_SETBACKS} failed edits or test runs, so read the diff."
TAKEN_BACK = "The tests failed after the change, and it was taken back. They may expect what the task was to change."
BENT = "After the tests failed, these were changed: {}. Check that they expect what you meant."
RETRY_TEMPERATURE = 0.7
FIRST_CHECK_SECONDS = 60  # the bug to be mended may be an endless loop


class Small(Verifying):
    name = "small"

    def begin(self, agent: Agent, task: str) -> None:
        is_playing = agent.job == "player" and not agent.conversation.planning
        meant = resuming.task_meant(agent.conversation)
        if agent.mask.hide(task) == agent.conversation.task.text:  # not a coach's or a later attempt's words
            task = meant.text
            if is_playing and not meant.intent:
                intent.settle(agent, task)
        # Each task gets the files as they are now, although that empties the prompt cache if one has changed.
        now = Progress(agent)
        remark = _on_an_action(now, task) if is_playing else ""
        if remark:
            survey = briefing.survey_for_an_action(agent, task, remark)
        elif now.only_adds_tests:
            survey = briefing.survey_for_a_test(agent, task)
        else:
            survey = briefing.survey_with_files(agent, task, now.speaks_of_failing_tests)
        if survey != agent.conversation.survey:
            agent.emit("survey", text=survey)
        if remark not in (briefing.A_MERGE, briefing.ONLY_A_SWEEP, briefing.ONLY_UPKEEP):
            looked_up = [briefing.whereabouts(agent, meant.text), *briefing.lines_pointed_to(agent, meant.text)]
            if lines := "\n\n".join(filter(None, looked_up)):
                agent.emit("note", text=lines)
        if is_playing and not agent.conversation.task.checks:
            failure = checks.run(agent.work, agent.settings.check, FIRST_CHECK_SECONDS) if agent.settings.check else ""
            if failure:
                agent.emit("note", text=_shortened(agent, gist(failure)))

    def tools(self, agent: Agent, offered: dict[str, Tool]) -> dict[str, Tool]:
        return actions.for_small_model(agent, offered)

    def preamble(self, agent: Agent) -> list[Message]:
        return [briefing.system(agent)]

    def messages(self, agent: Agent) -> list[Message]:
        turns = comparing.without_old_failures(agent, real(agent.conversation.turns))
        messages = as_messages([replace(t, text=f"Task: {t.text}") if t.kind == "instruction" else t for t in turns])
        if messages:
            messages[0]["content"] = f"{briefing.protocol(agent)}\n\n{messages[0]['content']}"
        return messages

    def schema(self, agent: Agent) -> Schema:
        return {"anyOf": choices.next_actions(agent, Progress(agent))}

    def adjust(self, agent: Agent, wanted: Request) -> Request:
        if wanted.temperature is None:
            wanted = replace(wanted, temperature=RETRY_TEMPERATURE if Progress(agent).is_retrying else 0)
        if wanted.schema:
            wanted = replace(wanted, cached_prefix=briefing.opening(agent, ""))
        return wanted

    def report(self, agent: Agent, observation: Observation) -> None:
        if observation.status == "failed":
            observation = replace(observation, text=gist(observation.text))
        super().report(agent, replace(observation, text=_shortened(agent, observation.text)))
        task = clip(resuming.instruction(agent.conversation), 600)
        reminder = "" if agent.steering else Progress(agent).reminder()  # a waiting line may take back what is left
        agent.emit("note", text=f"Task: {task}\n{reminder}")

    def reasons(self, agent: Agent) -> list[str]:
        now = Progress(agent)
        needs_no_change = now.is_question or (now.is_kept_up and not now.changed)
        if needs_no_change or now.failing_tests or merging.has_left_conflicts(now):
            return []
        if now.is_stuck:
            return super().reasons(agent) if now.changed else []
        forgotten = [f"The task names {name}, and you have not changed it." for name in now.still_due]
        if now.only_documented:
            forgotten.append("Only the documents have changed. If the task needs a change to the code, make it now.")
        if merging.is_to_be_concluded(now) and not super().reasons(agent):
            forgotten.append(merging.how_to_conclude(now))
        if now.test_is_due:
            forgotten.append("The task asks for a test, and no test file has changed.")
        if not forgotten and now.unheeded_line:
            forgotten = [f"You have changed nothing since the user said this. Do it now: {now.unheeded_line}"]
        if not forgotten:
            forgotten = [f"You have changed nothing for this part. Do it now: {wish}" for wish in now.wishes_left]
        return forgotten + super().reasons(agent) if now.changed else super().reasons(agent)

    def judge(self, agent: Agent, claim: Result) -> Result:
        """Words are weak evidence, so a part that seems left out is named, and does not change the exit status."""
        result, now = super().judge(agent, claim), Progress(agent)
        if unresolved := merging.left(now):
            result = Result("rejected", "\n".join(unresolved))
        elif merging.is_to_be_concluded(now):
            result = Result("rejected", merging.NOT_CONCLUDED)
        elif undone := upkeeping.left(now):
            result = Result("rejected", "\n".join(undone + ([result.message] if result.status == "rejected" else [])))
        left = now.wishes_left if self.applies(agent) else []
        warnings = [f"Tether found no change for this part, so read the diff: {wish}" for wish in left]
        warnings += leftovers.warnings(now) if self.applies(agent) else []
        warnings += [*merging.remarks(now), upkeeping.done(now)]
        if now.failures_after_edits and (tests := finding.changed(now)):
            warnings.append(BENT.format(names(tests)))
        return replace(result, message="\n\n".join(filter(None, [result.message, *warnings, _on_new_tests(now)])))

    def miss(self, agent: Agent) -> str:
        now = Progress(agent)
        edits = [turn for turn in now.actions if turn.action in (*choices.CHANGING, "fix")]
        if not now.changed and any(now.ended(turn, "failed") for turn in edits):
            return "No edit succeeded."
        may_go_back = REVERTING.search(now.first_words) or any(map(TAKING_BACK.search, now.later_words))
        if not now.changed and now.failures_after_edits and not may_go_back:
            return TAKEN_BACK
        check = now.task.checks[-1] if now.changed and now.task.edited_since_check and now.task.checks else None
        if check and check["edited"] and not check["passed"] and not cannot_run_tests(agent):
            return "The tests failed after the changes, and have not run since."
        return super().miss(agent) or (STUCK if now.is_stuck else "")


def _on_an_action(now: Progress, task: str) -> str:
    """The remark that opens the prompt, if an action of Tether's own is to do the task or a part of it."""
    if asked.is_a_merge(now):
        return briefing.A_MERGE
    if now.only_adds_tests or not now.is_fresh:
        return ""
    if now.may_sweep and (sweep := planning.plan(now.agent, task)).sweeps:
        return briefing.ONLY_A_SWEEP if sweep.is_all else briefing.PARTLY_A_SWEEP
    if (upkeep := upkeep_planning.plan(now)).kinds:
        return briefing.ONLY_UPKEEP if upkeep.is_all else briefing.PARTLY_UPKEEP
    return ""


def _on_new_tests(now: Progress) -> str:
    """A test that failed may have found a bug, so the user hears of it even if another has taken its place."""
    if not now.added_tests:
        return ""
    if now.failing_tests:
        return "The new test fails. It was kept, since the fault may be in the code."
    failures = [check["output"] for check in now.checks if check["edited"] and not check["passed"]]
    sentences = ["Read the new test: a small model's test can pass without checking what you asked for."]
    if now.tests_fail:
        sentences.append("The failure does not name the new test, so it may have another cause.")
    if now.repairs and failures:
        report = clip("\n".join(PYTEST_ERROR.findall(failures[0])) or gist(failures[0]), 600)
        sentences.append(f"Its first version failed and was replaced. If that was right, the code has a bug:\n{report}")
    return "\n".join(sentences)


def _shortened(agent: Agent, result: str) -> str:
    """`fix` shows a failure in a request of its own, and a CPU would take half a minute to read it here as well."""
    return clip(result, 400) if choices.is_repairing(Progress(agent)) else result


GUIDANCE = Small()

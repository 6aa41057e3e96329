"""The `substitute` action: make a task's replacements as one edit, with no request to the model."""

from extras.guidance.small import resuming
from extras.guidance.small.editing import imports, unbound
from extras.guidance.small.progress import CHANGING, Progress
from extras.guidance.small.renaming.writing import change_all
from extras.guidance.small.sweeps import planning
from llm import Agent
from support import textfile
from support.errors import Failure
from support.text import names
from support.workspace import patching

STAYS = "`{}` was left as it is in {}."
MOST_STEPS = 8
UNIMPORTED = "must still import"


def substitute(agent: Agent) -> str:
    work, plan = agent.work, planning.plan(agent, resuming.task_meant(agent.conversation).text)
    if not plan.sweeps:
        raise Failure("There is nothing left to replace.")
    unimported: dict[str, list[str]] = {}

    def change(path: str, text: str) -> str:
        before = textfile.TextFile(text).plain
        after = imports.with_siblings(path, before, imports.completed(path, before, plan.applied(path, before)))
        unimported[path] = unbound.new_names(path, before, after)
        return patching.rewrite(text, after)

    change_all(work, sorted({path for each in plan.sweeps for path in each.lines}), change, {})
    said = []
    for each in plan.sweeps:
        old, new = each.swap.old, each.swap.new
        done = f"Replaced every `{old}` with `{new}`" if new else f"Removed every line `{old}`"
        said.append(f"{done} in {names(list(each.lines), 20)}.")
        if each.left:  # for the user alone: the model would go and change those too
            work.emit("notice", text=STAYS.format(old, names(each.left)))
    said += [f"{path} {UNIMPORTED} {names(missing)}." for path, missing in unimported.items() if missing]
    return "\n".join(said)


def has_work_left(now: Progress) -> bool:
    """Whether the task needs more than the sweep, and the model has tried nothing yet. It would report it all done."""
    report = _report(now)
    return bool(report and (UNIMPORTED in report or now.wishes_left or now.still_due))


def has_broken_tests(now: Progress) -> bool:
    """The user has dictated the change, so there is nothing to mend, and the model would bend the tests."""
    report = _report(now)
    is_done = now.is_swept and bool(report) and UNIMPORTED not in report
    return is_done and now.tests_fail and not now.agent.settings.check


def _report(now: Progress) -> str:
    """The result of the sweep, if that is the only edit so far and the model has taken few steps since."""
    edits = [turn for turn in now.actions if turn.action in CHANGING]
    if [turn.action for turn in edits] != ["substitute"] or len(now.actions) > MOST_STEPS:
        return ""
    result = now.result_of(edits[0])
    return result.text if result and result.status == "ok" else ""

"""Where a resumed conversation stood."""

from collections.abc import Callable
from contextlib import suppress

from support.console.describing import Line
from support.console.status import Supervised
from support.conversation.state import Task
from support.text import clip, names, one_line
from support.workspace.undo.snapshots import Snapshots
from support.workspace.undo.store import Damaged

COACH_CUT_OFF = "The coach was cut off, and what its commands changed in {} is still there. --undo takes that back."


def lines(agent: Supervised, most: int = 5, lay_out: Callable[[str], str] = str) -> list[Line]:
    """The last `most` tasks, each with its answer and what has become of its changes."""
    conversation = agent.conversation
    tasks = conversation.tasks
    if not tasks:
        return []
    shown: list[Line] = [("dim", f"Resuming {agent.journal.id}.")]
    if len(tasks) > most:
        shown.append(("dim", f"Earlier messages: {len(tasks) - most}. In chat, /rewind lists them."))
    for task in tasks[-most:]:
        shown.append(("bold", f"» {one_line(task.text, 300)}"))
        if task.status != "completed":
            shown.append(("yellow", f"It did not finish. {one_line(task.message, 300)}".strip()))
        elif task is tasks[-1]:
            shown.append(("", lay_out(clip(task.message.replace("\r\n", "\n"), 3000))))
        else:
            shown.append(("", one_line(lay_out(task.message[:3000]), 300)))
        shown += _changes(task, agent.work.snapshots)
    return shown + _standing(agent)


def beside_a_transcript(agent: Supervised) -> list[Line]:
    """What the journal's events do not show: a task that was killed, and an undo from elsewhere."""
    conversation = agent.conversation
    if not conversation.tasks:
        return []
    shown: list[Line] = [("dim", f"Resuming {agent.journal.id}.")]
    if gone := {path for task in conversation.tasks for path in undone(task, agent.work.snapshots)}:
        shown.append(("cyan", f"Changed, and since undone: {names(sorted(gone))}"))
    if conversation.unfinished:
        shown.append(("yellow", "The last task did not finish."))
    return shown + _standing(agent)


def _standing(agent: Supervised) -> list[Line]:
    conversation = agent.conversation
    shown: list[Line] = []
    steps = [turn for turn in conversation.since_task() if turn.action]
    if left := _left_by_coach(conversation.task, agent.work.snapshots):
        shown.append(("yellow", COACH_CUT_OFF.format(names(left))))
    if conversation.unfinished and steps:
        shown.append(("yellow", f"Its last step: {steps[-1].action} {one_line(steps[-1].topic)}"))
    if conversation.planning:
        shown.append(("yellow", "Plan mode is on, so nothing can be changed. In chat, `/plan off` ends it."))
    return shown


def _left_by_coach(task: Task, snapshots: Snapshots) -> list[str]:
    return _at_the_crash(task.coach_undo, snapshots) if task.status == "unfinished" else []


def _at_the_crash(entry: int | None, snapshots: Snapshots) -> list[str]:
    """What a task had changed when it was killed, before it could list that."""
    if entry is not None:
        with suppress(Damaged):  # the next change tells of that, and starts new records
            snapshots.recover()
            return [change.path for change in snapshots.changes(entry)]
    return []


def undone(task: Task, snapshots: Snapshots) -> list[str]:
    """The files whose change by this task has been taken back."""
    with suppress(Damaged):
        if task.undo is not None and snapshots.title_of(task.undo):  # else undo has no record of it
            standing = {change.path for change in snapshots.changes(task.undo)}
            return [path for path in task.files if path not in standing]
    return []


def _changes(task: Task, snapshots: Snapshots) -> list[Line]:
    gone = undone(task, snapshots)
    files = _at_the_crash(task.undo, snapshots) if task.status == "unfinished" and task.undo else task.files
    groups = {"Changed files": sorted(set(files) - set(gone)), "Changed, and since undone": gone}
    return [("cyan", f"{label}: {names(paths)}") for label, paths in groups.items() if paths]

"""The work that a coach has yet to approve. It can span several tasks: a stopped run, a chat, and the next run."""

import re
from dataclasses import replace

from support.conversation.folder import Folder
from support.conversation.state import Conversation, Task
from support.workspace.undo import diffs
from support.workspace.undo.snapshots import Change
from support.workspace.undo.store import Damaged

GO_ON = re.compile(r"\s*(?:go on|continue)[.!]?\s*", re.IGNORECASE)
ADDED = "The user added this during the work. Where it differs from the above, it counts:"
LONGEST_DIFF = 60_000  # characters


def tasks(conversation: Conversation) -> list[Task]:
    """The tasks from the first coached one since the last approval."""
    found: list[Task] = []
    for task in conversation.tasks:
        if task.is_coached and task.status == "completed":
            found = []
        elif task.is_coached or found:
            found.append(task)
    return found


def requirements(conversation: Conversation) -> str:
    """What a resumed conversation was working on."""
    candidates = [task for task in tasks(conversation) if task.is_coached] or conversation.assignments
    return next((task.text for task in reversed(candidates) if not GO_ON.fullmatch(task.text)), "")


def with_steering(conversation: Conversation, requirements: str) -> str:
    """With the lines that steered the runs on these requirements, or on the first ones of a list that has grown."""
    items = conversation.requirements
    is_the_list = bool(items) and requirements.startswith("1. " + items[0].partition("\n")[0])
    same = [task for task in tasks(conversation) if task.text == conversation.task.text]
    lines = []
    for task in conversation.tasks:
        count = len(task.reviewed)
        if is_the_list and 0 < count < len(items) and task.reviewed == items[:count]:
            lines += [f"(Before requirement {count + 1} was added:) {line}" for line in task.steering]
        elif (is_the_list and task.reviewed == items) or any(task is each for each in same):
            lines += task.steering
    return with_added(requirements, lines)


def with_added(task: str, lines: list[str]) -> str:
    return "\n".join([f"{task}\n\n{ADDED}", *lines]) if lines else task


def for_review(work: Folder, requirements: str, room: int) -> str:
    """What a coach is told, with `room` characters for the diff."""
    shown = diffs.within(work.snapshots, changes(work), min(room, LONGEST_DIFF)) or "No file has changed."
    passed = f"The user's check, `{work.settings.check}`, has just passed.\n\n" if work.settings.check else ""
    return f"Requirements:\n{with_steering(work.conversation, requirements)}\n\n{passed}The diff:\n{shown}"


def changes(work: Folder) -> list[Change]:
    snapshots = work.snapshots
    earlier = [task.undo for task in tasks(work.conversation) if task.undo not in (None, snapshots.task)]
    if not earlier:
        return snapshots.changes()
    try:
        snapshots.recover()  # a run that was killed
        recorded = snapshots.changes_of(filter(None, [*earlier, snapshots.task]))
    except Damaged:  # the next change tells of that, and starts new records
        return snapshots.changes()
    with snapshots.store.transaction():  # the user may have changed the files between two runs
        now = [replace(each, after=snapshots.state(work.root / each.path)) for each in recorded]
    return [each for each in now if each.before != each.after and not each.is_of_folder]

"""The work that a coach has yet to approve. It can span several tasks: a stopped run, a chat, and the next run."""

import re
from dataclasses import replace

from support.conversation.folder import Folder
from support.conversation.state import Conversation, Task
from support.workspace.undo.snapshots import Change

GO_ON = re.compile(r"\s*(?:go on|continue)[.!]?\s*", re.IGNORECASE)
ADDED = "The user added this during the work. Where it differs from the above, it counts:"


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
    candidates = [task for task in tasks(conversation) if task.is_coached] or conversation.tasks
    return next((task.text for task in reversed(candidates) if not GO_ON.fullmatch(task.text)), "")


def with_steering(conversation: Conversation, requirements: str) -> str:
    """With the lines that steered the runs on these requirements."""
    lines = [line for task in tasks(conversation) if task.text == conversation.task.text for line in task.steering]
    return with_added(requirements, lines)


def with_added(task: str, lines: list[str]) -> str:
    return "\n".join([f"{task}\n\n{ADDED}", *lines]) if lines else task


def changes(work: Folder) -> list[Change]:
    snapshots = work.snapshots
    earlier = [task.undo for task in tasks(work.conversation) if task.undo]
    if not earlier:
        return snapshots.changes()
    recorded = snapshots.changes_of(filter(None, [*earlier, snapshots.task]))
    with snapshots.store.transaction():  # the user may have changed the files between two runs
        now = [replace(each, after=snapshots.state(work.root / each.path)) for each in recorded]
    return [each for each in now if each.before != each.after and not each.is_of_folder]

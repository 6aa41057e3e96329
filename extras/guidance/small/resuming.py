"""Find the task that "Go on." stands for. The guidance goes by a task's words, and those two say nothing."""

import re

from support.conversation.state import Conversation, Task

GO_ON = re.compile(r"(?i)\s*(?:please )?(?:go on|carry on|continue|keep going|try again|retry)\W*(?:please\W*)?")


def task_meant(conversation: Conversation) -> Task:
    """The unfinished one before it, unless that changed a file: then its words would call for work that is done."""
    task = conversation.task
    for earlier in reversed(conversation.tasks[:-1]):
        if not GO_ON.fullmatch(task.text) or earlier.status == "completed" or _has_changed_a_file(earlier):
            break
        task = earlier
    return task


def instruction(conversation: Conversation) -> str:
    said = conversation.instruction()
    return task_meant(conversation).text if said == conversation.task.text else said


def _has_changed_a_file(task: Task) -> bool:
    """A task that a crash cut off has no list of files."""
    return bool(task.files) or task.edited_since_check or any(check["edited"] for check in task.checks)

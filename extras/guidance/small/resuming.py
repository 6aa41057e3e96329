"""Gather the user's words for the present task: those that "Go on." stands for, and those said during the work."""

from itertools import takewhile

from extras.guidance.verifying import continued
from support.conversation.state import Conversation, Task
from support.conversation.unapproved import with_added
from tools import REFUSED

REASON = f"Error: {REFUSED} They said: "
WRITING = ("edit", "create", "rename", "substitute", "resolve_conflicts", "upkeep", "fix")


def task_meant(conversation: Conversation) -> Task:
    return _tasks_meant(conversation)[0]


def _tasks_meant(conversation: Conversation) -> list[Task]:
    """With the unfinished one before, unless that changed a file: then its words would call for work that is done."""
    earlier = takewhile(lambda task: not _has_changed_a_file(task), continued(conversation))
    return [conversation.task, *earlier][::-1]


def later_words(conversation: Conversation) -> list[str]:
    """The steering lines and the reasons for refusing an edit, in their order."""
    steering = [line for task in _tasks_meant(conversation) for line in task.steering]
    heard, action = [], ""
    for turn in conversation.since_task():
        action = turn.action or action
        if turn.kind == "instruction" and turn.text in steering:
            heard.append(turn.text)
        elif turn.status == "refused" and action in WRITING and turn.text.startswith(REASON):
            heard.append(turn.text.removeprefix(REASON))
    return [line for line in steering if line not in heard] + heard  # the former have left the prompt


def instructions(conversation: Conversation) -> list[str]:
    """The task's, and those of a coach or a later attempt."""
    said = [turn.text for turn in conversation.since_task() if turn.kind == "instruction"]
    return [text for text in said if text not in conversation.task.steering]


def unsteered(conversation: Conversation) -> str:
    """The last instruction, without the later words."""
    said = [conversation.task.text, *instructions(conversation)][-1]
    return task_meant(conversation).text if said == conversation.task.text else said


def with_later_words(conversation: Conversation, task: str) -> str:
    return with_added(task, later_words(conversation))


def instruction(conversation: Conversation) -> str:
    return with_later_words(conversation, unsteered(conversation))


def _has_changed_a_file(task: Task) -> bool:
    """A task that a crash cut off has no list of files."""
    return bool(task.files) or task.edited_since_check or any(check["edited"] for check in task.checks)

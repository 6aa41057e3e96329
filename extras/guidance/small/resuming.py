"""Gather the user's words for the present task: those that "Go on." stands for, and those said during the work."""

from extras.guidance.verifying import GO_ON
from support.conversation.state import Conversation, Task
from support.conversation.unapproved import ADDED
from tools import REFUSED

REASON = f"Error: {REFUSED} They said: "
WRITING = ("edit", "create", "rename", "fix")


def task_meant(conversation: Conversation) -> Task:
    return _tasks_meant(conversation)[0]


def _tasks_meant(conversation: Conversation) -> list[Task]:
    """With the unfinished one before, unless that changed a file: then its words would call for work that is done."""
    tasks = [conversation.task]
    for earlier in reversed(conversation.tasks[:-1]):
        if not GO_ON.fullmatch(tasks[0].text) or earlier.status == "completed" or _has_changed_a_file(earlier):
            break
        tasks.insert(0, earlier)
    return tasks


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
    lines = later_words(conversation)
    return "\n".join([f"{task}\n\n{ADDED}", *lines]) if lines else task


def instruction(conversation: Conversation) -> str:
    return with_later_words(conversation, unsteered(conversation))


def _has_changed_a_file(task: Task) -> bool:
    """A task that a crash cut off has no list of files."""
    return bool(task.files) or task.edited_since_check or any(check["edited"] for check in task.checks)

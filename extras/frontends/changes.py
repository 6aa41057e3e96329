"""The slash commands that show or take back what was done."""

import os
import shlex
from dataclasses import replace

from llm import Agent
from support.console import recap
from support.console.slash import Command, Prefill
from support.conversation.context.attachments import OPENING
from support.errors import UsageError
from support.text import names, one_line
from support.workspace.undo import command, recovery, restore

UNDO_USAGE = "[--merge|--force|--skip] [PATH...]"
CHANGED_BACK = "The user has changed files back."
CHANGED_AGAIN = "The user has made undone changes again."


def tell_model(agent: Agent, outcome: restore.Outcome, lead: str = CHANGED_BACK) -> str:
    if outcome.restored and agent.conversation.turns:
        agent.emit("note", text=f"{lead} {replace(outcome, advice=[])}")
    return _for_chat(outcome)


def _for_chat(outcome: restore.Outcome) -> str:
    return str(outcome).replace(": --recover ", ": /recover ")


def _path(agent: Agent, argument: str) -> str:
    """A path as it is typed or completed, perhaps after `@` or in quotes, relative to the work folder."""
    root = agent.work.root
    name = argument if os.path.lexists(root / argument) else argument.removeprefix("@").strip("\"'")
    return os.path.relpath(root / name, root)


def undo(agent: Agent, argument: str) -> str:
    snapshots = agent.work.snapshots
    entries = [task.undo for task in reversed(agent.conversation.tasks) if task.undo]
    if argument and snapshots.changes_of(entries, _path(agent, argument)):
        argument = shlex.quote(f"./{_path(agent, argument)}")
    return tell_model(agent, command.typed(snapshots, argument, among=entries))


def redo(agent: Agent, argument: str) -> str:
    return tell_model(agent, command.typed(agent.work.snapshots, argument, back=False), CHANGED_AGAIN)


def recover(agent: Agent, argument: str) -> str:
    if argument:
        return recovery.bring_back(agent.work.snapshots, argument)
    return recovery.listing(agent.work.snapshots)


def diff(agent: Agent, argument: str) -> str:
    snapshots, root = agent.work.snapshots, agent.work.root
    if argument == "--last":
        changes = snapshots.changes_of(filter(None, [snapshots.latest()]))
        return restore.diff(snapshots, changes).rstrip("\n") or "Nothing has changed."
    path = _path(agent, argument)
    changes = snapshots.changes_of([task.undo for task in agent.conversation.tasks if task.undo], path)
    if changes:
        return restore.diff(snapshots, changes).rstrip("\n")
    if not os.path.lexists(root / path):
        raise UsageError(f"There is no {one_line(argument)}. Usage: /diff [PATH | --last]")
    if argument:
        return f"This conversation has not changed {path}."
    return "Nothing has changed in this conversation. `/diff --last` shows the folder's last task."


def rewind(agent: Agent, argument: str) -> str:
    tasks = agent.conversation.tasks
    if not tasks:
        return "There is no message to go back to."
    if not argument:
        rows = [f"{number:>3}. {one_line(task.text)}" for number, task in enumerate(tasks, 1)]
        return "\n".join([*rows, "`/rewind N` goes back to just before message N, files included."])
    if argument not in map(str, range(1, len(tasks) + 1)):
        raise UsageError(f"There is no message {one_line(argument)}: they are 1 to {len(tasks)}. /rewind lists them.")
    number = int(argument)
    dropped = tasks[number - 1 :]
    if any(task.files and task.undo is None for task in dropped):
        files = "Some of the changes since were recorded by an earlier release, so they stay. /undo takes them back.\n"
    else:
        files = ""
    cut_off_reviews = [task.coach_undo for task in dropped if task.status == "unfinished"]
    outcome = restore.rewind(agent.work.snapshots, filter(None, [*(task.undo for task in dropped), *cut_off_reviews]))
    if outcome.exit_status:
        return f"{tell_model(agent, outcome)}\nThe conversation was not rewound, as the files are not as they were."
    if outcome.restored:
        files += f"{_for_chat(outcome)}\n"
    said = f"{files}The conversation is back before message {number}."
    turns = [turn for turn in agent.conversation.turns if turn.task == number and turn.kind == "instruction"]
    if turns and (turns[0].images or OPENING in turns[0].text):
        said += " What was attached to it is not sent again."
    agent.emit("rewind", task=number)
    _recall_undone(agent)
    needs_plan = dropped[0].is_plan and not agent.conversation.planning
    return Prefill(said, f"/plan {dropped[0].text}" if needs_plan else dropped[0].text)


def _recall_undone(agent: Agent) -> None:
    """The note of an earlier /undo may have gone with the messages after it."""
    tasks = agent.conversation.tasks
    for number, task in enumerate(tasks, 1):
        changed_later = (path for later in tasks[number:] for path in later.files)
        if undone := set(recap.undone(task, agent.work.snapshots)).difference(changed_later):
            said = f"Still undone: {one_line(task.text, 80)}\nRestored: {names(sorted(undone), 30)}"
            agent.emit("note", text=f"{CHANGED_BACK} {said}")


COMMANDS = {
    "/diff": Command(diff, "Show what this conversation has changed.", "[PATH | --last]"),
    "/undo": Command(undo, "Take back the last task's changes, or those to some files.", UNDO_USAGE),
    "/redo": Command(redo, "Take back the last undo.", UNDO_USAGE),
    "/rewind": Command(rewind, "List your messages, or go back to one, files included.", "[N]"),
    "/recover": Command(recover, "List what undo removed or overwrote, or copy it back.", "[N]"),
}

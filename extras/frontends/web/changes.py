"""The Changes panel: the task that Undo would take back, and the one that Redo would make again."""

from extras.frontends import changes
from extras.frontends.web import markup
from extras.frontends.web.tab import Tab
from llm import Agent
from support.errors import Failure
from support.text import clip, one_line
from support.workspace.undo import restore
from support.workspace.undo.snapshots import Snapshots

MOST_FILES, LONGEST_DIFF = 100, 20_000


def own_tasks(agent: Agent) -> list[int]:
    """The conversation's entries in the undo store, that of a running task included."""
    entries = [*(task.undo for task in agent.conversation.tasks), agent.work.snapshots.task]
    return [entry for entry in entries if entry]


def draw(agent: Agent, snapshots: Snapshots | None = None) -> str:
    """The conversation's last task that changed something or, if it has none, the folder's."""
    snapshots = snapshots or agent.work.snapshots
    latest = snapshots.latest()
    if not latest:
        return markup.words("dim", "There is nothing to undo. The files that a task changes are listed here.")
    own = next((task for task in reversed(own_tasks(agent)) if not snapshots.is_undone(task)), None)
    task = own or latest
    parts = [markup.words("heading", f"Changed by: {one_line(snapshots.title_of(task))}")]
    if not own:
        parts.append(markup.words("remark yellow", "That task is not from this conversation."))
    elif own != latest:
        later = one_line(snapshots.title_of(latest))
        parts.append(markup.words("remark yellow", f"Undo leaves a later task from elsewhere alone: {later}"))
        parts.append(markup.words("remark dim", "To take that one back, type /undo."))
    found = snapshots.changes_of([task])
    for change in found[:MOST_FILES]:
        path, whole = agent.mask.hide(change.path), agent.mask.hide(restore.diff(snapshots, [change]))
        name = markup.words("path", path, "span") + markup.words("dim", change.kind, "span")
        diff = markup.code(clip(whole, LONGEST_DIFF)) + markup.way_to_whole_diff(path, len(whole) > LONGEST_DIFF)
        parts.append(markup.details(name, diff, is_open=len(found) <= 3))
    if len(found) > MOST_FILES:
        parts.append(markup.words("dim", f"… and {len(found) - MOST_FILES:,} more"))
    if not found:
        parts.append(markup.words("dim", "It changed only build output or ignored files."))
    return markup.named(task, "undoable", "".join(parts))


def draw_undone(snapshots: Snapshots) -> str:
    task = restore.latest_undone(snapshots)
    if not task:
        return ""
    return markup.named(task, "remark dim", markup.escaped(f"Redo brings back: {one_line(snapshots.title_of(task))}"))


def undo(tab: Tab, task: int) -> None:
    """Take back the task that the panel showed, whatever has happened in the folder since."""

    def command() -> str:
        outcome = restore.undo(tab.agent.work.snapshots, task)
        if outcome.exit_status:
            outcome.advice.append("To give an option, type it after /undo.")
        return changes.tell_model(tab.agent, outcome)

    tab.start(lambda: tab.do_command("Undo", command))


def redo(tab: Tab, task: int) -> None:
    def command() -> str:
        if restore.latest_undone(tab.agent.work.snapshots) != task:
            raise Failure("Nothing was redone, as that is no longer the task that was last undone.")
        return changes.redo(tab.agent, "")

    tab.start(lambda: tab.do_command("Redo", command))

"""The changed files: what Undo would take back."""

from extras.frontends.web import markup
from llm import Agent
from support.text import clip, one_line
from support.workspace.undo import restore

MOST_FILES, LONGEST_DIFF = 100, 20_000


def draw(agent: Agent) -> str:
    """The folder's last task that changed something, whichever tab ran it."""
    snapshots = agent.work.snapshots
    if not (task := snapshots.latest()):
        return markup.words("dim", "There is nothing to undo. The files that a task changes are listed here.")
    changes = snapshots.changes(task)
    parts = [markup.words("heading", f"Changed by: {one_line(snapshots.title_of(task))}")]
    for change in changes[:MOST_FILES]:
        name = markup.words("path", agent.mask.hide(change.path), "span") + markup.words("dim", change.kind, "span")
        diff = markup.code(clip(agent.mask.hide(restore.diff(snapshots, [change])), LONGEST_DIFF))
        parts.append(f"<details{' open' * (len(changes) <= 3)}><summary>{name}</summary>{diff}</details>")
    if len(changes) > MOST_FILES:
        parts.append(markup.words("dim", f"… and {len(changes) - MOST_FILES:,} more"))
    return markup.box("undoable", "".join(parts))

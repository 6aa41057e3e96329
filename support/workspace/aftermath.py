"""After a command: show the user what it changed, and keep the model's exact edits possible."""

from collections.abc import Callable

from support.text import clip, names
from support.workspace.reading import Reader
from support.workspace.undo import diffs
from support.workspace.undo.snapshots import Snapshots
from support.workspace.undo.store import what_of

MOST_DIFFS = 8
LONGEST_DIFF = 6000  # characters


def report(snapshots: Snapshots, count: int, reader: Reader, emit: Callable[..., None]) -> None:
    """Emit a `diff` event for each of the first files that changed since `snapshots.count()` gave `count`."""
    changes = snapshots.changes_since(count)
    for change in changes:
        reader.follow(change.path, what_of(change.before), what_of(change.after))
    for change in changes[:MOST_DIFFS]:
        emit(
            "diff",
            path=change.path,
            text=clip(diffs.diff(snapshots, [change]), LONGEST_DIFF),
            shown=False,
            by="command",
        )
    others = [change.path for change in changes[MOST_DIFFS:]]
    if others:
        emit("notice", text=f"The command also changed {names(others)}.")

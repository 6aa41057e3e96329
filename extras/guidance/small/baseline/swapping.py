"""Put the edited files back as they were, run the tests, and make the edits again."""

import stat
from contextlib import ExitStack

from extras.guidance.small.progress import Progress
from support import files, textfile
from support.shell.processes import Process
from support.workspace import hunks
from support.workspace.edits import Edit
from support.workspace.undo import store
from support.workspace.undo.snapshots import Change
from tools import TOOLS, Question

TRYING = "Running the tests without the change, to see whether they passed before."
USUAL_SECONDS = 120  # as for the model's own run


def run(now: Progress, command: str, paths: list[str], seconds: int = USUAL_SECONDS) -> Process:
    work = now.agent.work
    work.emit("notice", text=TRYING)
    if command != work.settings.check:
        work.gate.permit(Question("shell", f"$ {command}", TOOLS["shell"].level, command=command))
    swaps = [_swap(now, change) for change in work.snapshots.changes() if change.path in paths]
    with ExitStack() as redo:
        for back, forth in swaps:
            # Consent is given: these are the user's own bytes, and then the ones that they have allowed.
            work.apply([back], "given")
            redo.callback(work.apply, [forth], "given")
        return work.run(command, seconds)


def _swap(now: Progress, change: Change) -> tuple[Edit, Edit]:
    work, path = now.agent.work, change.path
    original = work.snapshots.store.content(change.before) if change.before else None
    present = files.read(work.root / path)
    old, new = now.original(path) or "", textfile.load(work.root / path) if present else ""
    back = Edit(path, present, original, hunks.unified(path, new, old), mode=_mode(change.before))
    forth = Edit(path, original, present, hunks.unified(path, old, new), mode=_mode(change.after))
    return back, forth


def _mode(state: str) -> int | None:
    return stat.S_IMODE(store.mode_of(state)) if state else None

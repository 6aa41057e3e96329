"""Make sure that the tests passed before the task. To update one that failed already would hide a bug."""

import tools
from extras.guidance.small.progress import Progress
from support import files, textfile
from support.errors import Failure, Refusal
from support.workspace import hunks
from support.workspace.edits import Edit

TRYING = "Running the tests without the change, to see whether they passed before."
FAILED = "The tests fail without the change too, so none of them is updated."


def require_passing(now: Progress) -> None:
    is_known = now.repairs > 1 or not now.checks[0]["edited"]  # from the first update, or a run before the change
    if is_known:
        return
    work = now.agent.work
    back, forth = [], []
    for change in work.snapshots.changes():
        original, present = work.snapshots.store.content(change.before), files.read(work.root / change.path)
        old, new = now.original(change.path) or "", textfile.load(work.root / change.path)
        back.append(Edit(change.path, present, original, hunks.unified(change.path, new, old)))
        forth.append(Edit(change.path, original, present, hunks.unified(change.path, old, new)))
    work.emit("notice", text=TRYING)
    work.apply(back, "given")  # these are the user's own bytes, and then the ones that they have allowed
    try:
        result = tools.observe(work, tools.TOOLS["shell"], {"command": now.checks[-1]["command"]})
    finally:
        work.apply(forth, "given")
    if result.status == "refused":
        raise Refusal(result.text.removeprefix("Error: "))
    if result.status != "ok":
        raise Failure(FAILED)

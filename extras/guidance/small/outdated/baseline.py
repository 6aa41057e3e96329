"""Make sure that the tests passed before the task. To update one that failed already would hide a bug."""

from contextlib import ExitStack

from extras.guidance.small.outdated import finding
from extras.guidance.small.progress import Progress
from support import files, textfile
from support.errors import Failure
from support.workspace import hunks
from support.workspace.edits import Edit
from tools import TOOLS, Question

TRYING = "Running the tests without the change, to see whether they passed before."
FAILED = "The tests fail without the change too, so none of them is updated."
LONGEST_SECONDS = 120  # as for the model's own run


def require_passing(now: Progress) -> None:
    work, command = now.agent.work, now.checks[-1]["command"]
    ran_before = any(check["command"] == command and check["passed"] and not check["edited"] for check in now.checks)
    if ran_before or now.repairs > 1:  # the first round has found it out
        return
    work.emit("notice", text=TRYING)
    if command != work.settings.check:
        work.gate.permit(Question("shell", f"$ {command}", TOOLS["shell"].level, command=command))
    originals = {change.path: change.before for change in work.snapshots.changes()}
    with ExitStack() as redo:
        for path in finding.edited(now):
            original, present = work.snapshots.store.content(originals[path]), files.read(work.root / path)
            old, new = now.original(path) or "", textfile.load(work.root / path)
            # Consent is given: these are the user's own bytes, and then the ones that they have allowed.
            work.apply([Edit(path, present, original, hunks.unified(path, new, old))], "given")
            redo.callback(work.apply, [Edit(path, original, present, hunks.unified(path, old, new))], "given")
        if work.run(command, LONGEST_SECONDS).status != 0:
            raise Failure(FAILED)


def has_failed(now: Progress) -> bool:
    return any(turn.status == "failed" and turn.text.endswith(FAILED) for turn in now.turns)

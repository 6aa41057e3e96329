"""Make sure that the tests passed before the task. To update one that failed already would hide a bug."""

from extras.guidance.small.baseline import swapping
from extras.guidance.small.outdated import finding
from extras.guidance.small.progress import Progress
from support.errors import Failure

FAILED = "The tests fail without the change too, so none of them is updated."


def require_passing(now: Progress) -> None:
    command = now.checks[-1]["command"]
    ran_before = any(check["command"] == command and check["passed"] and not check["edited"] for check in now.checks)
    if ran_before or now.repairs > 1:  # the first round has found it out
        return
    if swapping.run(now, command, finding.edited(now)).status != 0:
        raise Failure(FAILED)


def has_failed(now: Progress) -> bool:
    return any(turn.status == "failed" and turn.text.endswith(FAILED) for turn in now.turns)

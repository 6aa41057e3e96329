"""Run the user's --check and --after-edit commands, and record each check for a task's closing lines."""

import re
import shlex
from typing import Any

from support import files
from support.conversation.folder import Folder
from support.conversation.observations import Observation
from support.setup.settings import Settings
from support.shell import runners
from support.workspace.undo import diffs

LONGEST_SECONDS = 3600
LONGEST_DIFF = 3000  # characters of what a formatter has changed
NO_TESTS = re.compile(r"(?i)no tests ran.*\n\[Exit status 5\]$")  # from pytest or unittest
# What the runners that succeed without a test then print, and what shows that another package had one.
NONE_RAN = re.compile(
    r"(?m)\[no tests to run\]$|; [1-9]\d* filtered out|^No tests were found!|^Ran 0 tests"
    r"|^No projects matched the filters|^None of the selected packages has a"
    r"|^0 examples, |^0 runs, |^No tests executed!|^> Task \S*:test NO-SOURCE$"
)
SOME_RAN = re.compile(
    r"(?m)^ok .*(?<!no tests to run\])$|\b[1-9]\d*(?:% tests)? passed|^Ran [1-9]|characters left out"
    r"|^[1-9]\d* (?:examples?|runs), |^OK \([1-9]|^> Task \S*(?::test|Test)(?: UP-TO-DATE| FROM-CACHE)?$"
)
NOTICE = "Check: "  # and then the command


def run(work: Folder, command: str, seconds: int = LONGEST_SECONDS) -> str:
    """What is wrong, if anything."""
    work.emit("notice", text=NOTICE + command)
    failure = _failure_of(work, command, seconds)
    _record(work, command, not failure, failure)
    return f"The check {failure}" if failure else ""


def record_if_tests(work: Folder, arguments: dict[str, Any], observation: Observation) -> None:
    """A shell action that runs the project's tests counts as a check."""
    if is_check(arguments, observation, work.settings):
        _record(work, arguments["command"], observation.status == "ok", observation.text)


def is_check(arguments: dict[str, Any], observation: Observation, settings: Settings) -> bool:
    if observation.status == "refused" or not runs_tests(arguments, settings):
        return False
    return arguments["command"].strip() == settings.check or not _found_no_test(observation)


def _found_no_test(observation: Observation) -> bool:
    if observation.status == "ok":
        return bool(NONE_RAN.search(observation.text)) and not SOME_RAN.search(observation.text)
    return bool(NO_TESTS.search(observation.text))


def runs_tests(arguments: dict[str, Any], settings: Settings) -> bool:
    """Whether a shell action is a check whose exit status tells how it went. `| head` or `||` would hide that."""
    command = arguments["command"].strip()
    if arguments.get("background"):
        return False
    return command == settings.check or runners.runs_tests(runners.with_their_status(command))


def after_edit(work: Folder) -> str:
    """Run the user's formatter or linter on what the last action wrote. Returns what the model should know."""
    paths = [path for path in dict.fromkeys(work.conversation.written) if (work.root / path).is_file()]
    if not work.settings.after_edit or not paths:
        return ""
    count = work.snapshots.count()
    before = [files.read(work.root / path) for path in paths]
    arguments = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)
    said = _failure_of(work, f"{work.settings.after_edit} {arguments}")
    changed = [path for path, data in zip(paths, before, strict=True) if files.read(work.root / path) != data]
    if changed:
        own = [change for change in work.snapshots.changes_since(count) if change.path in changed]
        said += f"\nThe user's formatter then changed {', '.join(changed)}.\n"
        said += work.mask.hide(diffs.within(work.snapshots, own, min(LONGEST_DIFF, work.max_result_chars // 4)))
    return said.strip()


def _failure_of(work: Folder, command: str, seconds: int = LONGEST_SECONDS) -> str:
    process = work.run(command, seconds)
    if process.status == 0:
        return ""
    ending = f"took over {seconds:,} seconds" if process.status is None else f"ended with exit status {process.status}"
    return f"`{command}` {ending}:\n{process.explained_output(work.max_result_chars - 400)}"


def _record(work: Folder, command: str, passed: bool, output: str) -> None:
    work.emit(
        "check", command=command, passed=passed, edited=bool(work.snapshots.changes()), output="" if passed else output
    )

"""Undo as the user types it: the options of the command line, and the words after `/undo` and `/redo`."""

import argparse
import os
import shlex
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from support.errors import UsageError
from support.text import one_line
from support.workspace.tree import Tree
from support.workspace.undo import pruning, recovery, restore
from support.workspace.undo.planning import Choices
from support.workspace.undo.snapshots import Snapshots

CHOICES = ("merge", "force", "skip")


def wanted(args: argparse.Namespace) -> bool:
    chosen = any(getattr(args, name) for name in ("undo", "redo", *CHOICES))
    return chosen or args.recover is not None or args.prune is not None


def main(
    args: argparse.Namespace, root: Path, log: Path, keep_days: int | None, tell: Callable[[str], None]
) -> tuple[str, int]:
    """Do what the options ask for, and return what to print and the exit status."""
    choices = Choices(args.merge, args.force, args.skip)
    if choices != Choices() and not (args.undo or args.redo):
        raise UsageError("--merge, --force and --skip go with --undo or --redo.")
    if sum([args.undo, args.redo, args.recover is not None, args.prune is not None]) > 1:
        raise UsageError("Give only one of --undo, --redo, --recover and --prune.")
    _check(choices)
    if args.prune is not None:
        return pruning.prune(root, _days(args.prune), keep_days), 0
    with closing(Snapshots(Tree(root, log), tell)) as snapshots:
        if args.recover:
            return recovery.bring_back(snapshots, args.recover), 0
        if args.recover is not None:
            return recovery.listing(snapshots), 0
        outcome = restore.undo(snapshots, choices=choices) if args.undo else restore.redo(snapshots, choices)
        return str(outcome), outcome.exit_status


def _check(choices: Choices) -> None:
    if choices.merge and choices.force:
        raise UsageError("--merge keeps later edits and --force replaces them. Give one of the two.")


def _days(word: str) -> int | None:
    if not word:
        return None
    if not (word.isascii() and word.isdigit() and len(word) < 6):
        raise UsageError(f"--prune takes a number of days, not {one_line(word)}.")
    return int(word)


def typed(snapshots: Snapshots, argument: str, back: bool = True, among: Iterable[int] = ()) -> restore.Outcome:
    """`/undo` or `/redo`, with any of `--merge`, `--force` and `--skip`, and paths.

    Paths are taken back in the first task `among` these that has changed one of them, or else in the latest.
    """
    words = _words(snapshots, argument.strip())
    flags = {word.removeprefix("--") for word in words if word.startswith("--")}
    unknown = sorted(flags.difference(CHOICES))
    if unknown:
        raise UsageError(f"There is no option --{one_line(unknown[0])}. There are --merge, --force and --skip.")
    choices = Choices(**dict.fromkeys(flags, True))
    _check(choices)
    paths = [os.path.relpath(snapshots.root / word, snapshots.root) for word in words if not word.startswith("--")]
    if back:
        task = next((task for task in among if any(snapshots.changes_of([task], path) for path in paths)), None)
        return restore.undo(snapshots, task, paths, choices)
    return restore.redo(snapshots, choices, paths)


def _words(snapshots: Snapshots, argument: str) -> list[str]:
    if argument and os.path.lexists(snapshots.root / argument):
        return [argument]  # a name with spaces needs no quotes
    try:
        return shlex.split(argument)
    except ValueError:
        raise UsageError(f"A quote is not closed in: {one_line(argument)}") from None

"""The core's tools, refusing the usual slips of a tiny model."""

from collections.abc import Callable
from dataclasses import replace as changed
from typing import Any

import tools
from extras.guidance.tiny import narrowing
from support.conversation.observations import Observation
from support.errors import Failure
from support.workspace import hunks, patching, syntax
from tools import Tool, Workdir


def guarded(offered: dict[str, Tool]) -> dict[str, Tool]:
    guards: dict[str, Callable[..., Observation | str]] = {"grep": grep, "write": write, "replace": replace}
    return offered | {name: changed(offered[name], function=guards[name]) for name in guards.keys() & offered.keys()}


def grep(work: Workdir, pattern: str, **options: Any) -> Observation | str:
    """Find the lines that match a regular expression."""
    place = work.path(options.get("path", "."))
    if place.exists() and not any(work.tree.search(pattern, place, skip=work.is_secret)):
        pattern = f"(?i){pattern}"
    return tools.grep(work, pattern, **options)


def write(work: Workdir, path: str, content: str) -> Observation | str:
    """Create a file, or replace all of it."""
    file = work.path(path)
    if file.is_file() and file.stat().st_size:
        earlier = [(step.action, step.topic) for step in _earlier_steps(work)[-1:]]
        if work.name(file) not in work.conversation.seen or earlier == [("write", path)]:
            raise Failure(f"{path} exists. Read it first.")
    if path.lower().endswith(".docx"):
        return tools.write(work, path, content)
    return _edit(work, path, lambda text: patching.rewrite(text, content))


def replace(work: Workdir, path: str, old: str, new: str, **_: Any) -> Observation | str:
    """Replace `old`, which must stand exactly once in the file, with `new`."""
    if old.rstrip() == new.rstrip():
        raise Failure("`new` is the same as `old`.")
    # After an edit that changed nothing, such a model tends to paste the same line elsewhere.
    for step in _earlier_steps(work)[-1:]:
        if step.idle and step.field("old") in new and step.field("old") not in old:
            raise Failure("`new` only copies another part of the file.")
    work.existing(path)
    return _edit(work, path, lambda text: _replaced(text, old, new))


def _replaced(text: str, old: str, new: str) -> str:
    """`old` is offered as a whole line, so `port = 80` means that line and no part of `admin_port = 8080`."""
    lines = hunks.lines_of(text)
    places = [index for index, line in enumerate(lines) if line.strip() == old]
    if not old or len(places) != 1 or text.count(old) == 1:
        return patching.replace(text, old, new)
    lines[places[0]] = patching.replace(lines[places[0]], old, new)
    return "".join(lines)


def _earlier_steps(work: Workdir) -> list[narrowing.Step]:
    return narrowing.steps(work.conversation.since_instruction())[:-1]


def _edit(work: Workdir, path: str, change: Callable[[str], str]) -> Observation:
    """An edit that may not break the file's syntax. Its result is as short as those in the examples."""

    def checked(before: str) -> str:
        after = change(before)
        problem = syntax.problem(path, after)
        if problem and before and not syntax.problem(path, before):
            raise Failure(f"Nothing changed, as {path} would not parse: {problem}")
        return after

    result = work.edit(path, checked, may_create=True)
    return Observation(result.partition("\n")[0], "ok" if work.conversation.written else "failed")

"""`@path` in a task."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from support.conversation.context import notes, references
from support.conversation.context.attachments import OPENING
from support.conversation.folder import Folder
from support.conversation.observations import Observation
from support.text import names

AROUND = 40  # lines
MOST_RANGES = 5  # of one file


def files_in(task: str, root: Path) -> list[str]:
    """The files that a task mentions. An `@word` in an attachment is only text."""
    return references.files_in(_typed(task), root)


def _typed(task: str) -> str:
    return f"\n{task}".partition(f"\n{OPENING}")[0]


def _ranges(work: Folder, words: str, name: str) -> list[dict[str, int]]:
    """Of a file that is too long to show whole, the lines that the user names."""
    if (work.root / name).stat().st_size < work.max_result_chars - 400:
        return []
    ranges: list[dict[str, int]] = []
    for first, last in references.lines_in(words, name):
        if ranges and first - AROUND <= ranges[-1]["end"]:
            ranges[-1]["end"] = max(ranges[-1]["end"], last + AROUND)
        else:
            ranges.append({"start": max(1, first - AROUND), "end": last + AROUND})
    return ranges[:MOST_RANGES]


def attach(work: Folder, words: str, read: Callable[[dict[str, Any]], Observation]) -> list[Observation]:
    """The files that the user's words mention. Their subfolders' instructions go into the conversation."""
    if mistyped := references.mistyped_in(_typed(words), work.root):
        work.emit("notice", text=f"Not attached, as there is no such file: {names(mistyped)}")
    attached = []
    for name in files_in(words, work.root):
        parts = [read({"path": name, **lines}) for lines in _ranges(work, words, name)]
        parts = [part for part in parts if part.status == "ok"] or [read({"path": name})]  # the lines may be gone
        content = replace(parts[0], text="\n".join(part.text for part in parts))
        if content.status == "ok":
            notes.load_for_subfolders(work, {"path": name})
        elif not (work.root / name).resolve().is_relative_to(work.root):
            work.emit("notice", text=f"{name} is outside the work folder, so it is not attached. --attach takes it.")
        attached.append(replace(content, text=f"[{name}]\n{content.text}"))
    return attached

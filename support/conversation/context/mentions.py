"""`@path` in a task."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from support.conversation.context import notes, references
from support.conversation.context.attachments import OPENING
from support.conversation.folder import Folder
from support.conversation.observations import Observation


def files_in(task: str, root: Path) -> list[str]:
    """The files that a task mentions. An `@word` in an attachment is only text."""
    return references.files_in(f"\n{task}".partition(f"\n{OPENING}")[0], root)


def attach(work: Folder, words: str, read: Callable[[str], Observation]) -> list[Observation]:
    """The files that the user's words mention. Their subfolders' instructions go into the conversation."""
    attached = []
    for name in files_in(words, work.root):
        content = read(name)
        if content.status == "ok":
            notes.load_for_subfolders(work, {"path": name})
        elif not (work.root / name).resolve().is_relative_to(work.root):
            work.emit("notice", text=f"{name} is outside the work folder, so it is not attached. --attach takes it.")
        attached.append(replace(content, text=f"[{name}]\n{content.text}"))
    return attached

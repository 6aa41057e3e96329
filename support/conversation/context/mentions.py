"""`@path` in a task."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from support.conversation.context import notes
from support.conversation.context.attachments import OPENING
from support.conversation.folder import Folder
from support.conversation.observations import Observation

MENTION = re.compile(r"""(?<![\w@/])@(?:"([^"\n\0]{1,400})"|((?:(?![,;]@)[^\s"'`\0]){1,400}))""")
AFTER_A_NAME = re.compile(r"(?:[:#]L?\d[\dL:-]*)?[.,:;!?)\]}*]*$")  # line numbers, then the sentence's marks
MOST = 20


def files_in(task: str, root: Path) -> list[str]:
    """The files that a task mentions. An `@word` that names no file is only text, as is one in an attachment."""
    found = []
    for quoted, plain in MENTION.findall(f"\n{task[:100_000]}".partition(f"\n{OPENING}")[0]):
        readings = [quoted] if quoted else [plain, AFTER_A_NAME.sub("", plain)]
        found += [name for name in readings if os.path.isfile(root / name)][:1]
    return list(dict.fromkeys(found))[:MOST]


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

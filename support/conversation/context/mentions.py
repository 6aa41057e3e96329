"""`@path` in a task."""

import os
import re
from dataclasses import replace
from pathlib import Path

from support.conversation.context.attachments import OPENING
from support.conversation.observations import Observation

MENTION = re.compile(r"""(?<![\w@/])@(?:"([^"\n\0]{1,400})"|([^\s"'`\0]{1,400}))""")
MOST = 20


def files_in(task: str, root: Path) -> list[str]:
    """The files that a task mentions. An `@word` that names no file is only text, as is one in an attachment."""
    found = []
    for quoted, plain in MENTION.findall(task[:100_000].partition(OPENING)[0]):
        readings = [quoted] if quoted else [plain, plain.rstrip(".,:;!?)]}")]
        found += [name for name in readings if os.path.isfile(root / name)][:1]
    return list(dict.fromkeys(found))[:MOST]


def labelled(name: str, content: Observation) -> Observation:
    return replace(content, text=f"[{name}]\n{content.text}")

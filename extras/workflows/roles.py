"""Roles: a page of instructions added to the system prompt. A role is only text, so it cannot raise trust."""

import re
from pathlib import Path

from support import textfile
from support.errors import Failure, UsageError, explain
from support.text import names, one_line
from tools import Workdir

BUILT_IN = Path(__file__).with_name("builtin_roles")
NAME = re.compile(r"\w[\w.-]{0,99}")
LONGEST = 32_000  # bytes; a role is in every request and is never compacted


def on_offer(work: Workdir) -> list[str]:
    found = [*BUILT_IN.glob("*.md"), *(work.root / "agents").glob("*.md")]
    return sorted({path.stem for path in found if NAME.fullmatch(path.stem)})


def load(work: Workdir, name: str) -> str:
    """The prompt in the work folder's agents/NAME.md, or else the built-in role of that name."""
    known = on_offer(work)
    if name not in known:
        raise UsageError(
            f"There is no role `{one_line(name, 60)}`. On offer: {names(known, 50)}. Write your own in agents/NAME.md."
        )
    try:
        path = work.path(f"agents/{name}.md") if (work.root / f"agents/{name}.md").exists() else BUILT_IN / f"{name}.md"
        if not path.is_file():
            raise Failure(f"agents/{name}.md is not a file.")
        if work.is_secret(path):
            raise Failure(f"{path} may hold secrets.")
        text = textfile.load(path, LONGEST).strip()
        if not text:
            raise Failure(f"{path} is empty.")
    except (Failure, OSError) as error:
        raise UsageError(f"Cannot load the role `{name}`: {explain(error)}") from error
    return work.mask.hide(text)

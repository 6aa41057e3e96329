"""A project's servers run only once the user has approved them as they are written."""

import json
from pathlib import Path

from extras.toolsets.mcp.entries import Entry
from support import files, places
from support.errors import Failure
from support.setup.conventions import PROJECT_SERVERS
from tools import Workdir

VERSION = 1
QUESTION = (
    f"This project's {PROJECT_SERVERS} names the MCP servers below. A command runs as you, outside the sandbox, and "
    "a server is sent the variables that its entry names.\n{}\nStart them, now and whenever they are written so?"
)


def refused(work: Workdir, root: Path, entries: list[Entry]) -> list[Entry]:
    """Ask about the project's entries that are new or changed, and return those that may not start."""
    from_project = [entry for entry in entries if entry.from_project]
    if not from_project:
        return []
    file = places.state_of(root) / "mcp.json"  # in the user's state, where no project can write
    approved = stored(file)
    new = [entry for entry in from_project if _digest(entry) not in approved]
    listing = "\n".join(f"  {json.dumps(entry.name)}: {json.dumps(entry.written)}" for entry in new)
    if not new or not work.ask("mcp", QUESTION.format(listing)):
        return new
    places.private(file.parent)
    record = {"version": VERSION, "approved": [*approved, *map(_digest, new)]}
    files.write(file, json.dumps(record, indent=2).encode() + b"\n", 0o600)
    return []


def stored(file: Path) -> list[str]:
    """A damaged file approves nothing, so the user is asked again."""
    try:
        record = json.loads(file.read_bytes())
        if record["version"] > VERSION:
            raise Failure(f"The approvals in {file} were saved by a newer Tether. Update, or delete that file.")
        return list(record["approved"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return []


def _digest(entry: Entry) -> str:
    return files.digest(json.dumps([entry.name, entry.written], sort_keys=True).encode())

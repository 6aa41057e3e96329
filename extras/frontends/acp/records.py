"""Which conversation each session is. An editor needs a session's id before a first task has named its journal."""

import json
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from support import files, places
from support.conversation import journal
from support.conversation.journal import Journal
from support.errors import StorageError
from support.text import one_line

VERSION = 1


def new_id() -> str:
    return str(uuid.uuid4())


def _folder(root: Path) -> Path:
    return places.state_of(root) / "sessions"


def save(root: Path, session: str, conversation: str | None, trust: int | None = None) -> None:
    record = json.dumps({"version": VERSION, "conversation": conversation, "trust": trust}) + "\n"
    files.write(places.private(_folder(root)) / f"{session}.json", record.encode(), 0o600)


def chosen_trust(root: Path, session: str) -> int | None:
    """The level that the user last chose in a session, which may have been before its first task."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        level = json.loads((_folder(root) / f"{session}.json").read_bytes())["trust"]
        if level in range(4):
            return int(level)
    return None


def conversations(root: Path) -> dict[str, str | None]:
    """Each session's conversation, or None before its first task. Any other conversation goes by its own id."""
    existing = [path.stem for path in Journal(root).paths()]
    found: dict[str, str | None] = {name: name for name in existing}
    for path in _folder(root).glob("*.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):  # its conversation is still listed, by its own id
            record = json.loads(path.read_bytes())
            if record["version"] <= VERSION and record["conversation"] in (None, *existing):
                found[path.stem] = record["conversation"]
    return found


def listing(root: Path) -> list[dict[str, Any]]:
    """The folder's conversations for `session/list`, the latest first."""
    session_of = {conversation: session for session, conversation in conversations(root).items()}
    found = []
    for path in reversed(Journal(root).paths()):
        with suppress(StorageError, OSError, StopIteration, KeyError):
            title = one_line(next(journal.read(path, "task"))["text"], 80)
            updated = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
            found.append({"sessionId": session_of[path.stem], "cwd": str(root), "title": title, "updatedAt": updated})
    return found

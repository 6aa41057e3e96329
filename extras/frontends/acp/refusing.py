"""Tell an editor why Tether cannot start. It shows the answer to its first request, and not standard error."""

import json
import select
import sys
from contextlib import suppress

from extras.frontends.acp import markup

INTERNAL_ERROR = -32603
PATIENCE = 3  # seconds


def refuse(reason: str) -> None:
    """This does without the protocol's library, whose absence may be the reason."""
    with suppress(OSError, ValueError, LookupError, TypeError):  # no editor is there
        if not sys.stdin or sys.stdin.isatty() or not _has_input():
            return
        error = {"code": INTERNAL_ERROR, "message": markup.prose(reason)}
        print(json.dumps({"jsonrpc": "2.0", "id": json.loads(sys.stdin.readline())["id"], "error": error}), flush=True)
        _has_input()  # an editor that sees the exit first reports only that


def _has_input() -> bool:
    return bool(select.select([sys.stdin], [], [], PATIENCE)[0])

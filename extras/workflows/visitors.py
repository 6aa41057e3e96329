"""Tell whether a Tether has a conversation open in a folder or below it, by the lock on its journal."""

import fcntl
import json
from contextlib import suppress
from pathlib import Path

from support import places


def any_in(folder: Path) -> bool:
    for journals in places.state_home().glob("*/journals"):
        for path in journals.glob("*.jsonl"):
            with suppress(OSError, ValueError, KeyError, TypeError), path.open("rb") as journal:
                if not Path(json.loads(journal.readline())["workdir"]).is_relative_to(folder):
                    break  # the journals of one folder all have the same work folder
                try:
                    fcntl.flock(journal, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return True
    return False

"""Start a program that cannot outlive Tether, however Tether ends."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# A watcher waits for the end of a pipe that only Tether holds open, and then kills the whole process group.
WATCHED = 'exec 3<&0 </dev/null; (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & exec "$@" 3<&-'


@contextmanager
def started(command: list[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command without input. It and its children are killed when the block ends."""
    words = ["/bin/sh", "-c", WATCHED, "sh", *command]
    with subprocess.Popen(words, stdin=subprocess.PIPE, start_new_session=True, **options) as process:
        assert process.stdin
        try:
            yield process
        finally:
            process.stdin.close()

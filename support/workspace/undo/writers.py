"""Find the files that running programs hold open for writing. Only Linux tells, and only of the user's own."""

import glob
import os
import re
import stat
from contextlib import suppress

LOG = re.compile(r"\.(?:log|out|err)$|(?:^|/)logs?/[^/]+$")


def is_log(path: str) -> bool:
    return bool(LOG.search(path))


def open_for_writing(root: str) -> set[str]:
    """The paths below a folder, relative to it."""
    paths = set()
    for descriptor in glob.iglob("/proc/[0-9]*/fd/*"):
        with suppress(OSError):  # it was closed meanwhile
            path = os.readlink(descriptor)
            if path.startswith(f"{root}/") and os.lstat(descriptor).st_mode & stat.S_IWUSR:
                paths.add(path.removeprefix(f"{root}/"))
    return paths

"""Ask Linux which names in a large tree were touched, so that a look need not visit the others."""

import os
from pathlib import Path

from inotify_simple import INotify, flags

from support import files

WRITES = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
REPLACES = flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
EVENTS = WRITES | REPLACES | flags.CREATE | flags.ONLYDIR | flags.DONT_FOLLOW
# On any other file system, such as a network share, changes can be made that this kernel never hears of.
LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay"}
TEMPORARY_PREFIX = files.TEMPORARY.partition("*")[0]


def is_local(root: Path) -> bool:
    """Whether the file system of `root`, and each one mounted inside it, reports all its changes."""
    kinds = {}
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        _, place, kind = os.fsdecode(line).split(" ")[:3]
        kinds[Path(place.replace("\\040", " "))] = kind
    holder = max((place for place in kinds if root.is_relative_to(place)), key=lambda place: len(place.parts))
    return all(kind in LOCAL for place, kind in kinds.items() if place == holder or place.is_relative_to(root))


class Watcher:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._inotify = INotify()
        self._folders: dict[int, str] = {}

    def add(self, folder: str) -> None:
        """Watch a folder. This raises OSError once the system's limit on watches is reached."""
        self._folders[self._inotify.add_watch(os.path.join(self.root, folder), EVENTS)] = folder

    def touched(self) -> dict[str, set[str]] | None:
        """The names touched in each folder since the last call, or None if only a whole scan can tell."""
        touched: dict[str, set[str]] = {}
        # The kernel names only the hard link that was written through. If that name is gone, so is the clue.
        written: set[tuple[int, str]] = set()
        travelling = set()  # the renames of written files that have not arrived yet
        for watch, mask, rename, name in self._inotify.read(timeout=0):
            if mask & (flags.Q_OVERFLOW | flags.UNMOUNT):
                return None
            if mask & flags.ISDIR and not mask & flags.CREATE:
                return None  # all that lies below may have moved with it, or come within reach
            if not name or watch not in self._folders or name.startswith(TEMPORARY_PREFIX):
                continue
            if mask & REPLACES and (watch, name) in written:
                if not mask & flags.MOVED_FROM:
                    return None
                written.remove((watch, name))
                travelling.add(rename)
            elif mask & WRITES or (mask & flags.MOVED_TO and rename in travelling):
                written.add((watch, name))
                travelling.discard(rename)
            touched.setdefault(self._folders[watch], set()).add(name)
        return None if travelling else touched

    def close(self) -> None:
        self._inotify.close()

"""Find what changed in a folder since the last look, by the times that the kernel keeps."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from support.workspace.tree import CACHES, Tree

BUILD_FOLDERS = {"build", "dist", "target", "out", "obj", "venv", "env", "coverage", ".next", ".gradle", ".cache"}
IGNORED_FILES, IGNORED_BYTES = 1000, 50_000_000  # any other folder that git ignores is kept up to this size
UNSURE = -1


def stamp(found: os.stat_result) -> int:
    """A number that changes with any write, chmod or replacement.

    A second change within the same tick of the file system's clock would not show, so a fresh one is unsure.
    """
    tick = 20_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    return UNSURE if time.time_ns() - found.st_ctime_ns < tick else found.st_ctime_ns + found.st_ino % 2**48


@dataclass
class Folder:
    own: int = UNSURE  # the folder's stamp: while it holds, so does the list of names
    total: int | None = None  # of its entries' change times, at a look that found nothing new
    stamps: dict[str, int] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


def _moved(folder: Folder, descriptor: int) -> list[tuple[str, os.stat_result | None]]:
    """The entries whose stamps are not as remembered."""
    own, lstat = stamp(os.fstat(descriptor)), os.lstat
    names = folder.stamps
    if own == UNSURE or own != folder.own:
        names = dict.fromkeys(os.listdir(descriptor), UNSURE) | folder.stamps
    elif folder.total is not None:
        # The hot path of a large tree. Change times only rise, so their sum shows any change.
        with suppress(OSError):
            if sum([lstat(name, dir_fd=descriptor).st_ctime_ns for name in names]) == folder.total:
                return []
    moved: list[tuple[str, os.stat_result | None]] = []
    total, sure = 0, True
    for name, before in names.items():
        try:
            found = lstat(name, dir_fd=descriptor)
        except FileNotFoundError:
            moved.append((name, None))
        except OSError:
            sure = False
        else:
            total += found.st_ctime_ns
            if (now := stamp(found)) != before or now == UNSURE:
                moved.append((name, found))
    folder.own, folder.total = own, total if sure and not moved else None
    return moved


class Scanner:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.known: dict[str, Folder] = {}
        self.left_out: dict[str, bool] = {}

    def remember(self, path: str, seen: int, is_folder: bool) -> None:
        parent, _, name = path.rpartition("/")
        folder = self.known.get(parent) or self.known.setdefault(parent, Folder())
        folder.stamps[name] = seen
        if is_folder:
            folder.folders.add(name)

    def differences(self) -> Iterator[tuple[str, os.stat_result | None]]:
        """Each path that may have changed, with its state, or None if it is gone. Links are never followed."""
        level = [""]
        while level:
            changed = [difference for path in level for difference in self._compare(path)]
            below = [f"{path}/{name}" if path else name for path in level for name in self.known[path].folders]
            undecided = [path for path in below if path not in self.left_out]
            ignored = self.tree.ignored(undecided)
            self.left_out |= {path: self._too_much(path, path in ignored) for path in undecided}
            yield from changed
            level = [path for path in below if not self.left_out[path]]

    def _compare(self, path: str) -> Iterator[tuple[str, os.stat_result | None]]:
        folder = self.known.get(path) or self.known.setdefault(path, Folder())
        try:
            descriptor = os.open(f"{self.tree.root}/{path}".rstrip("/") or "/", os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:  # unreadable, or gone this moment: what we know of it stands
            return
        try:
            moved = _moved(folder, descriptor)
        finally:
            os.close(descriptor)
        for name, state in moved:
            inner = f"{path}/{name}" if path else name
            if name == ".git" or self.tree.omits_name(inner):
                continue
            is_folder = state is not None and stat.S_ISDIR(state.st_mode)
            if name in folder.folders and not is_folder:
                folder.folders.remove(name)
                yield from self._forget(inner)
            if state is None:
                folder.stamps.pop(name, None)
            else:
                self.remember(inner, stamp(state), is_folder)
            yield inner, state

    def _forget(self, path: str) -> Iterator[tuple[str, None]]:
        folder = self.known.pop(path, Folder())
        if not self.left_out.pop(path, False):
            for name in folder.stamps:
                yield from self._forget(f"{path}/{name}") if name in folder.folders else ()
                yield f"{path}/{name}", None

    def _too_much(self, path: str, ignored: bool) -> bool:
        name, place = path.rpartition("/")[2], f"{self.tree.root}/{path}"
        if name in CACHES or (ignored and name in BUILD_FOLDERS) or os.path.exists(f"{place}/pyvenv.cfg"):
            return True
        count = total = 0
        for parent, _, names in os.walk(place) if ignored else ():
            count += len(names)
            total += sum(
                os.path.getsize(each) for n in names[:IGNORED_FILES] if os.path.isfile(each := f"{parent}/{n}")
            )
            if count > IGNORED_FILES or total > IGNORED_BYTES:
                return True
        return False

"""Find what changed in a folder since the last look, by the times that the kernel keeps."""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from support import places
from support.workspace.tree import Tree

if TYPE_CHECKING:
    from support.workspace.undo.watcher import Watcher

UNSURE = -1
WATCHED_FROM = 2000  # paths; a smaller tree is scanned in a few milliseconds
Difference = tuple[str, os.stat_result | None]


def stamp(found: os.stat_result) -> int:
    """A number that changes with any write, chmod or replacement.

    A second change within the same tick of the file system's clock would not show, so a fresh one is unsure.
    """
    tick = 20_000_000 if found.st_ctime_ns % 1_000_000_000 else 2_000_000_000
    if time.time_ns() - found.st_ctime_ns < tick:
        return UNSURE
    return found.st_ctime_ns + found.st_ino % 2**48


def birth_time(path: str, found: os.stat_result) -> int | None:
    """When the file was made, in nanoseconds, if its file system records that."""
    if sys.platform != "linux":
        return int(found.st_birthtime * 1e9)
    statx, buffer = _statx()  # Python has no call for this on Linux
    answer = buffer(256)
    current_folder, no_follow, birth = -100, 0x100, 0x800
    if statx is None or statx(current_folder, os.fsencode(path), no_follow, birth, answer):
        return None
    mask, seconds, nanoseconds = (
        int.from_bytes(answer.raw[start:end], sys.byteorder) for start, end in ((0, 4), (80, 88), (88, 92))
    )
    return seconds * 10**9 + nanoseconds if mask & birth and seconds else None


@cache
def _statx() -> tuple[Any, Any]:
    import ctypes

    return getattr(ctypes.CDLL(None), "statx", None), ctypes.create_string_buffer


@dataclass
class Folder:
    own: int = UNSURE  # the folder's stamp: while it holds, so does the list of names
    total: int | None = None  # of its entries' change times, at a look that found nothing new
    stamps: dict[str, int] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


def _changed_entries(folder: Folder, descriptor: int) -> list[Difference]:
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
    changed: list[Difference] = []
    total = 0
    for name, before in names.items():
        try:
            found = lstat(name, dir_fd=descriptor)
        except FileNotFoundError:
            changed.append((name, None))
        except OSError:
            own = UNSURE
        else:
            total += found.st_ctime_ns
            now = stamp(found)
            if now != before or now == UNSURE:
                changed.append((name, found))
    folder.own, folder.total = own, None if changed else total
    return changed


def _named_entries(names: Iterable[str], descriptor: int) -> list[Difference]:
    entries: list[Difference] = []
    for name in names:
        try:
            entries.append((name, os.lstat(name, dir_fd=descriptor)))
        except FileNotFoundError:
            entries.append((name, None))
        except OSError:
            continue
    return entries


class Scanner:
    """It goes everywhere but into the work folder's own `.git` and Tether's state. Links are never followed."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.known: dict[str, Folder] = {}
        self.paths = 0
        self.watcher: Watcher | None = None
        self._may_watch = sys.platform == "linux"
        homes = [home.resolve() for home in (places.state_home(), places.cache_home(), places.state_of(tree.root))]
        self._own = {str(home.relative_to(tree.root)) for home in homes if home.is_relative_to(tree.root)}

    def remember(self, path: str, seen: int, is_folder: bool) -> None:
        parent, _, name = path.rpartition("/")
        folder = self._folder(parent)
        if name not in folder.stamps:
            self.paths += 1
        folder.stamps[name], folder.total = seen, None
        if is_folder and path != ".git":
            folder.folders.add(name)

    def _folder(self, path: str) -> Folder:
        if path not in self.known:
            self.known[path] = Folder()
        return self.known[path]

    def differences(self, thorough: bool = False) -> Iterator[Difference]:
        """Each path that may have changed, with its state, or None if it is gone. A folder comes before its files."""
        touched = self.watcher.touched() if self.watcher else None
        if touched is None or thorough:
            self._start_watching()
            yield from self._walk("")
        else:
            linked = False
            for path, found in self._revisit(touched):
                if found and found.st_nlink > 1 and not stat.S_ISDIR(found.st_mode):
                    linked = True  # its other names changed with it, and no event says so
                yield path, found
            if linked:
                yield from self._walk("")
        if self._start_watching():
            yield from self._walk("")  # a folder is watched from just before it is read

    def _start_watching(self) -> bool:
        """Returns whether it has started just now."""
        if not self._may_watch or self.paths < WATCHED_FROM:
            return False
        from support.workspace.undo import watcher

        self._may_watch = False
        with suppress(OSError):
            if watcher.is_local(self.tree.root):
                self.watcher = watcher.Watcher(self.tree.root)
        return self.watcher is not None

    def _walk(self, top: str) -> Iterator[Difference]:
        waiting = [top]
        while waiting:
            path = waiting.pop()
            yield from self._compare(path)
            waiting += [f"{path}/{name}" if path else name for name in self.known[path].folders]

    def _revisit(self, touched: dict[str, set[str]]) -> Iterator[Difference]:
        for folder, names in sorted(touched.items()):
            if folder in self.known:
                yield from self._compare(folder, names)
                for name in names & self.known[folder].folders:
                    yield from self._walk(f"{folder}/{name}" if folder else name)

    def _compare(self, path: str, names: set[str] | None = None) -> Iterator[Difference]:
        folder = self._folder(path)
        try:
            descriptor = os.open(os.path.join(self.tree.root, path or "."), os.O_DIRECTORY | os.O_NOFOLLOW)
        except OSError:  # unreadable, or gone this moment: what we know of it stands
            return
        try:
            if names is None:
                self._watch(path)
                entries = _changed_entries(folder, descriptor)
            else:
                entries = _named_entries(names, descriptor)
        finally:
            os.close(descriptor)
        for name, found in entries:
            inner = f"{path}/{name}" if path else name
            if inner in self._own or self.tree.omits_name(inner):
                found = None
            is_folder = found is not None and stat.S_ISDIR(found.st_mode)
            if name in folder.folders and not is_folder:
                folder.folders.remove(name)
                yield from self._forget(inner)
            if found is not None:
                self.remember(inner, stamp(found), is_folder)
                yield inner, found
            elif folder.stamps.pop(name, None) is not None:
                self.paths -= 1
                folder.total = None
                yield inner, None

    def _watch(self, path: str) -> None:
        if self.watcher:
            try:
                self.watcher.add(path)
            except OSError:
                self.close()  # from now on every look is a whole scan

    def _forget(self, path: str) -> Iterator[Difference]:
        folder = self.known.pop(path, Folder())
        self.paths -= len(folder.stamps)
        for name in folder.stamps:
            if name in folder.folders:
                yield from self._forget(f"{path}/{name}")
            yield f"{path}/{name}", None

    def close(self) -> None:
        if self.watcher:
            self.watcher.close()
        self.watcher = None

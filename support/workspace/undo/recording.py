"""One look at the work folder: bring the record of it up to date, and say whose each difference is."""

import os
import stat
import threading
from dataclasses import dataclass
from typing import NamedTuple

from support.errors import Cancelled, Failure
from support.workspace.tree import Tree
from support.workspace.undo.keeping import Budget, folders_above, repository_of
from support.workspace.undo.progress import Progress
from support.workspace.undo.scanning import UNSURE, Scanner, birth_time, stamp
from support.workspace.undo.store import (
    Origin,
    Standing,
    Store,
    identity_of,
    inode_of,
    is_folder,
    is_kept,
    link_of,
    mode_of,
    what_of,
)
from support.workspace.undo.witness import Death

MOST_PATHS = 1_500_000
ADD_CHANGE = f"""INSERT INTO changes (task, path, before, after, origin, generated, link_before, link_after, standing)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, {Standing.APPLIED})"""


class Seen(NamedTuple):
    state: str = ""
    inode: int = 0
    link: int = 0


UNSEEN = Seen()


@dataclass(frozen=True)
class Owner:
    """The task whose command ran since the last look."""

    task: int
    began: int  # in nanoseconds
    death: Death | None = None
    otherwise: int | None = None  # a living task whose command ran too, and gets what came after that death
    inside: tuple[str, ...] = ("",)  # only paths that start with one of these can be its own
    only: frozenset[str] | None = None  # only these paths and build output can be its own


class Attribution:
    """Whose each difference of one look is. It is asked about a folder before the files in it."""

    def __init__(self, root: str, owner: Owner, earlier: dict[str, Seen]) -> None:
        self.root, self.owner, self.earlier = root, owner, earlier
        self.inodes = {seen.inode for seen in earlier.values()}
        self.users_folders: set[str] = set()

    def origin(self, path: str, found: os.stat_result | None, before: Seen, after: str) -> Origin | None:
        """None means that the change is the user's."""
        if not path.startswith(self.owner.inside):
            return None
        origin: Origin | None = Origin.COMMAND
        if self.owner.death:
            origin = self._around_death(self.owner.death, path, found, before)
        if origin is None and is_folder(after) and not is_folder(before.state):
            self.users_folders.add(path)
        if origin and found and self._came_from_elsewhere(path, found, before):
            return Origin.UNPROVEN
        return origin

    def _came_from_elsewhere(self, path: str, found: os.stat_result, before: Seen) -> bool:
        """Whether a file is older than the task although no look has seen it: it was moved in, or out of reach."""
        if inode_of(found) in self.inodes or (before.state and not before.inode):
            return False
        born = birth_time(f"{self.root}/{path}", found)
        if born is not None and born >= self.owner.began:
            return False
        if any(not is_kept(self.earlier.get(folder, UNSEEN).state) for folder in folders_above(path)):
            return True
        has_other_names = found.st_nlink > 1 and not stat.S_ISDIR(found.st_mode)
        return born is not None and not has_other_names

    def _around_death(self, death: Death, path: str, found: os.stat_result | None, before: Seen) -> Origin | None:
        if not self.users_folders.isdisjoint(folders_above(path)):
            return None
        if found is None:
            # A deletion leaves no time but its folder's. In doubt it is the task's: bringing a file back harms nothing.
            folder = next((each for each in folders_above(path) if os.path.isdir(f"{self.root}/{each}")), "")
            if death.changed is None or folder in death.changed:
                return Origin.COMMAND
            return Origin.COMMAND if os.stat(f"{self.root}/{folder}").st_ctime_ns <= death.time else None
        if found.st_ctime_ns <= death.time:
            return Origin.COMMAND
        if death.changed is not None:
            touched = path in death.changed
        else:
            touched = bool(before.state) or (birth_time(f"{self.root}/{path}", found) or 0) <= death.time
        if not touched:
            return None
        return Origin.COMMAND if stat.S_ISDIR(found.st_mode) else Origin.UNPROVEN


class Recorder:
    """All Tethers in a folder share one record of it, so each difference is found once. Call it in a transaction."""

    def __init__(self, tree: Tree, store: Store) -> None:
        self.tree, self.store, self.root = tree, store, str(tree.root)
        self.left_out: set[str] = set()  # what was not copied, until the user has been told
        self._scanner: Scanner | None = None
        self._generation = (0, 0)

    @property
    def is_watching(self) -> bool:
        return bool(self._scanner and self._scanner.watcher)

    def look(
        self, owner: Owner | None, progress: Progress, thorough: bool = False, stop: threading.Event | None = None
    ) -> None:
        """Record the differences as the owner's. Without one they are the user's, and `stop` may end it early."""
        scanner = self._current_scanner()
        changed: dict[str, os.stat_result | None] = {}
        stamps: dict[str, int] = {}
        for path, found in scanner.differences(thorough):
            changed[path] = found
            stamps[path] = stamp(found) if found else UNSURE
            progress.report("Looking at the folder for undo", len(changed))
            if stop and stop.is_set():
                raise Cancelled
            if scanner.paths > MOST_PATHS:
                raise Failure(f"The work folder holds over {MOST_PATHS:,} files, too many for undo. Use a smaller one.")
        if changed:
            self._record(changed, stamps, owner, progress, stop)

    def _record(
        self,
        changed: dict[str, os.stat_result | None],
        stamps: dict[str, int],
        owner: Owner | None,
        progress: Progress,
        stop: threading.Event | None,
    ) -> None:
        db, budget = self.store.db, Budget(self.tree, changed)
        earlier = self._seen(changed)
        unread = {what_of(seen.state) for seen in earlier.values() if not is_kept(seen.state)}
        attribution = owner and Attribution(self.root, owner, earlier)
        changes = []
        in_repositories: dict[str, list[tuple[bytes, str]]] = {}
        for path, found in progress.over("Taking a snapshot for undo", changed.items()):
            if stop and stop.is_set():
                self.close()  # what is done so far is saved, and the scanner has run ahead of it
                break
            name, before = os.fsencode(path), earlier.get(path, UNSEEN)
            after = self._capture(path, found, budget)
            self._save(name, found, stamps[path], after)
            if found and unread and what_of(after) and is_kept(after) and identity_of(found) in unread:
                db.execute("REPLACE INTO aliases VALUES (?, ?)", (identity_of(found), what_of(after)))
            if _is_unchanged(path, before.state, after, found):
                continue
            origin = attribution.origin(path, found, before, after) if attribution else None
            if owner and owner.only is not None and path not in owner.only and not budget.is_generated(path):
                origin = None
            repository = repository_of(path)
            task = owner and (owner.task if origin else owner.otherwise)
            if task:
                facts = (origin or Origin.COMMAND, budget.is_generated(path), before.link, link_of(found))
                changes.append((task, name, before.state, after, *facts))
            elif repository and after:
                in_repositories.setdefault(repository, []).append((name, after))
        db.executemany(ADD_CHANGE, changes)
        for task in sorted({change[0] for change in changes}):
            self.store.move_to_top(task)
        for repository, states in in_repositories.items():
            self._protect(repository, states)
        self.left_out |= budget.left_out

    def _seen(self, paths: dict[str, os.stat_result | None]) -> dict[str, Seen]:
        earlier = {}
        for path in paths:
            query = "SELECT state, inode, link FROM seen WHERE path = ?"
            row = self.store.db.execute(query, (os.fsencode(path),)).fetchone()
            if row:
                earlier[path] = Seen(*row)
        return earlier

    def _capture(self, path: str, found: os.stat_result | None, budget: Budget) -> str:
        place = f"{self.root}/{path}"
        if path == ".git" and found and stat.S_ISDIR(found.st_mode):
            return f"{stat.S_IFDIR:o}:?{found.st_ino}-{birth_time(place, found)}"  # enough to notice its loss
        return self.store.capture(place, found, budget.largest(path, found))

    def _save(self, name: bytes, found: os.stat_result | None, seen: int, state: str) -> None:
        if found is None:
            self.store.db.execute("DELETE FROM seen WHERE path = ?", (name,))
        else:
            row = (name, seen, state, inode_of(found), link_of(found))
            self.store.db.execute("REPLACE INTO seen VALUES (?, ?, ?, ?, ?)", row)

    def _protect(self, repository: str, states: list[tuple[bytes, str]]) -> None:
        """The user has worked in a nested repository. Their commits may now rest on what a task put there."""
        inside = "path > ? AND path < ?"
        bounds = (os.fsencode(f"{repository}/"), os.fsencode(f"{repository}0"))  # `0` follows `/`
        rows = self.store.rows(f"SELECT path, before, after FROM changes WHERE {inside}", bounds)
        from_undo = {(path, state) for path, before, after in rows for state in (before, after)}
        if rows and not from_undo.issuperset(states):
            query = f"UPDATE changes SET origin = '{Origin.UNPROVEN}' WHERE standing = {Standing.APPLIED} AND {inside}"
            self.store.rows(query, bounds)

    def note(self, path: str, state: str) -> None:
        """Enter what a file tool has done, so that the next look does not take it for a running command's."""
        found = os.lstat(f"{self.root}/{path}") if state else None
        self._save(os.fsencode(path), found, UNSURE, state)
        if self._scanner and found:
            self._scanner.remember(path, UNSURE, is_folder(state))

    def _current_scanner(self) -> Scanner:
        if self._scanner is None or self._generation != self.store.generation():
            self.close()
            scanner = Scanner(self.tree)
            for name, seen, folder in self.store.db.execute("SELECT path, stamp, state LIKE '4%' FROM seen"):
                scanner.remember(os.fsdecode(name), seen, folder)
            self._scanner, self._generation = scanner, self.store.generation()
        return self._scanner

    def close(self) -> None:
        if self._scanner:
            self._scanner.close()
        self._scanner = None


def _is_unchanged(path: str, before: str, after: str, found: os.stat_result | None) -> bool:
    if before == after or (path == ".git" and not before and is_folder(after)):
        return True
    if found is None or stat.S_ISDIR(found.st_mode):
        return False
    return what_of(before) == identity_of(found) and mode_of(before) == found.st_mode  # only now is it copied

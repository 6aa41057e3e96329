"""Carry out a plan so that a kill or a full disk at any moment leaves each path as it was or as it should be."""

import errno
import os
import shutil
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from support import files, places
from support.errors import Failure, explain
from support.workspace.undo.keeping import folders_above, parent_of
from support.workspace.undo.planning import ONLY_COPY, Move, Plan, is_file, may_be_a_copy
from support.workspace.undo.progress import Progress
from support.workspace.undo.store import Store, identity_of, inode_of, is_folder, is_kept, link_of, mode_of, what_of

TEMPORARY = files.TEMPORARY.replace("*", "undo")
MOST_SYNCED = 100  # files; flushing each of thousands to the disk would take minutes
LONG_AGO = 315_619_200  # 2 January 1980: a zip file takes no earlier year
NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def open_folders(root: Path, store: Store, folders: Iterable[str]) -> list[str]:
    """Give ourselves every right on these folders until `close_folders`, and return those that lacked one."""
    opened = []
    for folder in sorted(folders):
        place = root / folder
        if os.access(place, os.R_OK | os.W_OK | os.X_OK) or not _is_real_folder(place):
            continue
        mode = stat.S_IMODE(place.stat().st_mode)
        store.rows("INSERT OR IGNORE INTO opened VALUES (?, ?)", (os.fsencode(folder), mode))
        with suppress(OSError):
            place.chmod(mode | 0o700)
            opened.append(folder)
    return opened


def close_folders(root: Path, store: Store) -> None:
    """Give folders the modes that wait in the store, also after an undo that was killed."""
    waiting = store.rows("SELECT path, mode FROM opened ORDER BY path DESC")
    for name, mode in waiting:
        place = root / os.fsdecode(name)
        if _is_real_folder(place):
            with suppress(OSError):
                place.chmod(mode)
    if waiting:
        store.rows("DELETE FROM opened")


def _is_real_folder(place: Path | str) -> bool:
    return os.path.isdir(place) and os.path.realpath(place) == str(place)


class Mover:
    """What is missing is put back first, and what the task made is removed last."""

    def __init__(self, root: Path, store: Store, plan: Plan, progress: Progress) -> None:
        self.root, self.store, self.plan, self.progress = str(root).rstrip("/"), store, plan, progress
        self.moved: list[Move] = []
        self.occupied: list[Move] = []  # folders to remove that have other files in them
        self._sync = len(plan.moves) <= MOST_SYNCED
        self._folders = {""}  # those known to be there, and to be no links
        self._made: set[str] = set()  # by us, so that nothing can be in the way in them
        self._cleared: set[str] = set()
        self._placed: set[str] = set()  # the large files that have their new place
        self._homeless: set[str] = set()  # the contents that could not be put back
        self._failed_to_restore = False
        self._rewritten: dict[int, str] = {}  # the state given to each inode that has several names
        self._links: dict[tuple[int, str], str] = {}  # a restored name of each such inode

    def run(self) -> None:
        moves = list(self.plan.moves.values())  # a folder before its files
        in_the_way = {move.path for move in moves if move.now and move.goal and _changes_kind(move)}
        early, missing, changed, linked, unwanted = [], [], [], [], []
        for move in moves:
            if in_the_way and move.now and not in_the_way.isdisjoint([move.path, *folders_above(move.path)]):
                early.append(move)
            if not move.goal:
                unwanted.append(move)
            elif _link(move):
                linked.append(move)
            elif not move.now or is_folder(move.goal):
                missing.append(move)
            else:
                changed.append(move)
        linked.sort(key=lambda move: not self._is_in_place(move))
        for move in reversed(early):
            self._try(self._remove, move)
        for move in self.progress.over("Restoring", missing + changed + linked):
            if self._try(self._put, move):
                self.moved.append(move)
        for move in self.progress.over("Removing", unwanted[::-1]):
            if self._try(self._remove, move) and move.path in self._cleared:
                self.moved.append(move)
        for what in self._placed:
            (self.store.shelf / what).unlink(missing_ok=True)

    def _try(self, action: Callable[[Move], None], move: Move) -> bool:
        plan = self.plan
        what = what_of(move.now)
        may_be_its_copy = self._failed_to_restore and may_be_a_copy(move)
        if (may_be_its_copy or (what and what in self._homeless)) and move.path not in self._cleared:
            plan.left.setdefault(move.path, ONLY_COPY)
            self._homeless.add(what_of(move.goal))
            return False
        try:
            action(move)
        except (OSError, Failure) as error:
            plan.lost.setdefault(move.path, getattr(error, "strerror", None) or explain(error))
            self._failed_to_restore |= is_file(move.goal)
            self._homeless.add(what_of(move.goal))
            return False
        return True

    def _give_up(self, move: Move) -> None:
        """Make sure that what is at the path is what the plan stored, and put it aside if it was too large for that."""
        place = f"{self.root}/{move.path}"
        try:
            found = os.lstat(place)
        except FileNotFoundError:
            return
        if stat.S_ISSOCK(found.st_mode):
            return
        same = move.found is not None and identity_of(found) == identity_of(move.found)
        if not same and inode_of(found) not in self._rewritten:
            raise Failure("it changed while undo was at work")
        what = what_of(move.now)
        if not is_kept(move.now) and what not in self._placed and not self.store.shelved(what):
            shelf = places.private(self.store.shelf)
            _link_or_copy(place, f"{shelf}/{TEMPORARY}")
            os.replace(shelf / TEMPORARY, shelf / what)

    def _remove(self, move: Move) -> None:
        if move.path in self._cleared:
            return
        place = f"{self.root}/{move.path}"
        if not is_folder(move.now):
            self._give_up(move)
            os.unlink(place)
        else:
            try:
                os.rmdir(place)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:
                    raise
                if move.goal:
                    raise Failure("a folder with other files in it is in its place") from None
                self.occupied.append(move)
                return
        self._cleared.add(move.path)

    def _enter(self, folder: str) -> None:
        """Make sure that a folder is there, and that no link leads to it."""
        if folder in self._folders:
            return
        self._enter(parent_of(folder))
        try:
            os.mkdir(f"{self.root}/{folder}")
            self._made.add(folder)
        except FileExistsError:
            if not stat.S_ISDIR(os.lstat(f"{self.root}/{folder}").st_mode):
                raise Failure("a link or a file is in the place of its folder") from None
        self._folders.add(folder)

    def _put(self, move: Move) -> None:
        place, parent, mode = f"{self.root}/{move.path}", parent_of(move.path), mode_of(move.goal)
        if stat.S_ISDIR(mode):
            self._enter(move.path)
            os.chmod(place, stat.S_IMODE(mode) | 0o700)
            # The folder gets its true mode at the end, when nothing more is to be written in it.
            self.store.rows("DELETE FROM opened WHERE path = ?", (os.fsencode(move.path),))
            if mode & 0o700 != 0o700:
                self.store.rows("INSERT INTO opened VALUES (?, ?)", (os.fsencode(move.path), stat.S_IMODE(mode)))
            return
        self._enter(parent)
        if move.found and self._is_in_place(move):
            self._change_in_place(move, place, inode_of(move.found))
            return
        temporary = f"{self.root}/{parent}/{TEMPORARY}"
        try:
            self._make(move, temporary)
            if parent not in self._made:
                self._give_up(move)
            os.rename(temporary, place)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary)
            raise
        if _link(move):
            self._links[_link(move), move.goal] = place
            with suppress(FileNotFoundError):
                os.unlink(temporary)  # renaming one name of a file onto another of its names does nothing
        if not is_kept(move.goal):
            self._note_placed(move, place)

    def _is_in_place(self, move: Move) -> bool:
        """Whether the file itself is to be changed, under all its names, as the task changed it."""
        if not (move.found and is_file(move.now) and is_file(move.goal)):
            return False
        same_content = what_of(move.now) == what_of(move.goal)
        if same_content and (move.found.st_nlink == 1 or not is_kept(move.now)):
            return True
        link = link_of(move.found)
        if not link or link != _link(move) or not (is_kept(move.now) and is_kept(move.goal)):
            return False
        return self._rewritten.get(link, move.goal) == move.goal

    def _change_in_place(self, move: Move, place: str, inode: int) -> None:
        if what_of(move.now) != what_of(move.goal) and inode not in self._rewritten:
            self._give_up(move)
            if not os.access(place, os.R_OK | os.W_OK):
                os.chmod(place, 0o600)
            try:
                files.write(Path(place), self.store.content(move.goal) or b"")
            except BaseException:
                files.set_mode(place, stat.S_IMODE(mode_of(move.now)))
                raise
            self._rewritten[inode] = move.goal
        files.set_mode(place, stat.S_IMODE(mode_of(move.goal)))
        self._links[_link(move), move.goal] = place

    def _make(self, move: Move, temporary: str) -> None:
        mode, what = mode_of(move.goal), what_of(move.goal)
        if not is_kept(move.goal):
            source = self.store.shelved(what) or f"{self.root}/{self.plan.sources[what]}"
            _link_or_copy(str(source), temporary)
            os.chmod(temporary, stat.S_IMODE(mode))
        elif stat.S_ISFIFO(mode):
            os.mkfifo(temporary)
            os.chmod(temporary, stat.S_IMODE(mode))
        elif stat.S_ISLNK(mode):
            os.symlink(self.store.content(move.goal) or b"", os.fsencode(temporary))
        elif not (_link(move) and self._link_again(move, temporary)):
            self._write(move, temporary, stat.S_IMODE(mode))

    def _write(self, move: Move, temporary: str, mode: int) -> None:
        data = self.store.content(move.goal) or b""
        descriptor = os.open(temporary, NEW_FILE, mode & 0o777)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
            if move.found and is_file(move.now):
                files.copy_identity(Path(self.root, move.path), move.found, descriptor)
            os.fchmod(descriptor, mode)
            if move.path in self.plan.built:  # with a new time, make would take it for newer than its sources
                os.utime(descriptor, (LONG_AGO, LONG_AGO))
            if self._sync:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def _link_again(self, move: Move, temporary: str) -> bool:
        """Make it another name of the file that it was one with, if that is there as it was."""
        known = self._links.get((_link(move), move.goal))
        for place in [known] if known else self._other_names.get(_link(move), []):
            with suppress(OSError):
                found = os.lstat(place)
                if known or (inode_of(found) == _link(move) and self.store.capture(place, found) == move.goal):
                    os.link(place, temporary, follow_symlinks=False)
                    return True
        return False

    @cached_property
    def _other_names(self) -> dict[int, list[str]]:
        wanted = {_link(move) for move in self.plan.moves.values()}
        names: dict[int, list[str]] = {}
        for name, inode in self.store.rows("SELECT path, inode FROM seen"):
            if inode in wanted and os.fsdecode(name) not in self.plan.moves:
                names.setdefault(inode, []).append(f"{self.root}/{os.fsdecode(name)}")
        return names

    def _note_placed(self, move: Move, place: str) -> None:
        what, identity = what_of(move.goal), identity_of(os.lstat(place))
        self._placed.add(what)
        self.plan.sources[what] = move.path
        if identity != what:  # it came from another file system
            self.store.rows("REPLACE INTO aliases VALUES (?, ?)", (identity, what))


def _changes_kind(move: Move) -> bool:
    return is_folder(move.now) != is_folder(move.goal)


def _link(move: Move) -> int:
    return move.steps[-1].link if move.steps else 0


def _link_or_copy(source: str, target: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(target)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:
        if not stat.S_ISREG(os.lstat(source).st_mode):
            raise
        try:
            shutil.copy2(source, target)
            with open(target, "rb") as copy:
                os.fsync(copy.fileno())
        except BaseException:
            with suppress(OSError):
                os.unlink(target)
            raise

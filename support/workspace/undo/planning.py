"""Work out what an undo or redo can safely do to each path, before anything is touched."""

import os
import stat
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from support import textfile
from support.errors import Failure, explain
from support.workspace import git
from support.workspace.tree import Tree
from support.workspace.undo import writers
from support.workspace.undo.keeping import (
    build_cache_of,
    in_tool_cache,
    is_installed,
    may_be_built,
    parent_of,
    repository_of,
)
from support.workspace.undo.progress import Progress
from support.workspace.undo.store import Origin, Store, identity_of, is_folder, is_kept, mode_of, what_of

MOST_MERGES = 200  # tried only to offer them: each costs a run of git
NOT_KEPT = "too large to copy, or unreadable, or in a folder too large to copy"
UNPROVEN = "may hold what is not the task's"
ONLY_COPY = "may hold what could not be restored"
BEING_WRITTEN = "a running program has it open for writing: stop that first"
IN_REPOSITORY = "a repository is restored whole or not at all"


@dataclass(frozen=True)
class Choices:
    """What the user wants done with the paths that cannot simply be put back."""

    merge: bool = False  # where the file was edited since, take the task's lines out of it
    force: bool = False  # put it back whatever it holds now
    skip: bool = False  # leave it, and do not come back to it


class Step(NamedTuple):
    """One recorded change, turned the way that it is to be followed."""

    row: int
    source: str
    target: str
    origin: str
    link: int  # the target's inode, if it had several names


@dataclass(slots=True)
class Move:
    path: str
    found: os.stat_result | None
    now: str
    goal: str
    steps: list[Step]  # those that this move completes


@dataclass
class Plan:
    moves: dict[str, Move] = field(default_factory=dict)
    done: list[int] = field(default_factory=list)  # the rows that need no move
    edited: set[str] = field(default_factory=set)  # changed since the task
    left: dict[str, str] = field(default_factory=dict)  # not touched, to be safe; with the reason
    lost: dict[str, str] = field(default_factory=dict)
    merged: set[str] = field(default_factory=set)
    mergeable: set[str] = field(default_factory=set)
    stale: set[str] = field(default_factory=set)  # build caches that cannot go back whole
    logs: set[str] = field(default_factory=set)  # those that running programs add to: they stay, and nothing is lost
    built: set[str] = field(default_factory=set)  # the build output among the moves
    sources: dict[str, str] = field(default_factory=dict)  # where each file that has no copy is now

    @property
    def stuck(self) -> set[str]:
        return self.edited | self.left.keys() | self.lost.keys()


class Planner:
    """Use it in a transaction: whatever is at the paths now is stored as it is read."""

    def __init__(self, tree: Tree, store: Store, choices: Choices, back: bool) -> None:
        self.root, self.store, self.choices, self.back = str(tree.root), store, choices, back
        self.plan = Plan()
        self._tree = tree
        self._aliases: dict[str, str] = dict(store.rows("SELECT * FROM aliases"))
        self._reachable: dict[str, bool] = {"": True}
        self._merges_tried = 0

    def make(self, steps: dict[str, list[Step]], progress: Progress) -> Plan:
        unread = {
            what_of(state)
            for path_steps in steps.values()
            for step in path_steps
            for state in (step.source, step.target)
            if not is_kept(state)
        }
        present = {}
        for path in progress.over("Checking", sorted(steps)):
            try:
                present[path] = self._read(path, unread)
            except OSError as error:
                self.plan.lost[path] = explain(error)
        if self._aliases:
            steps = {path: [self._resolved(step) for step in each] for path, each in steps.items()}
        for path, (found, now) in present.items():
            self._follow(path, found, now, steps[path])
        if not self.choices.force:
            self._leave_open_files(present, steps)
        self._excuse_caches(steps)
        if self.plan.stuck and not self.choices.force:
            self._hold_back(steps)
        written = [move for move in self.plan.moves.values() if is_file(move.goal)]
        products = [move.path for move in written if may_be_built(move.path, mode_of(move.goal))]
        self.plan.built = self._tree.ignored(products)
        return self.plan

    def _read(self, path: str, unread: set[str]) -> tuple[os.stat_result | None, str]:
        found = self._lstat(path)
        if found is None:
            return None, ""
        now = self.store.capture(f"{self.root}/{path}", found, verify=True)
        if not is_kept(now) and not is_folder(now):
            now = self._known_as(now)
            self.plan.sources[what_of(now)] = path
        elif unread and stat.S_ISREG(found.st_mode) and identity_of(found) in unread:
            self._aliases[identity_of(found)] = what_of(now)
            self.store.db.execute("REPLACE INTO aliases VALUES (?, ?)", (identity_of(found), what_of(now)))
        return found, now

    def _lstat(self, path: str) -> os.stat_result | None:
        """What lies behind a link is not there."""
        parent = parent_of(path)
        if parent not in self._reachable:
            found = self._lstat(parent)
            self._reachable[parent] = found is not None and stat.S_ISDIR(found.st_mode)
        try:
            return os.lstat(f"{self.root}/{path}") if self._reachable[parent] else None
        except FileNotFoundError:
            return None

    def _known_as(self, state: str) -> str:
        mode, _, what = state.partition(":")
        return f"{mode}:{self._aliases[what]}" if what in self._aliases else state

    def _resolved(self, step: Step) -> Step:
        return step._replace(source=self._known_as(step.source), target=self._known_as(step.target))

    def _follow(self, path: str, found: os.stat_result | None, now: str, steps: list[Step]) -> None:
        """Move a path along its steps for as long as nobody else has touched it. Doing so twice is harmless."""
        plan, end = self.plan, steps[-1].target
        # A folder and a file cannot replace each other in one step, so an undo that was cut off may have left neither.
        half_replaced = not now and is_folder(steps[0].source) != is_folder(end)
        goal, taken = end, len(steps)
        if not (now == end or half_replaced or self.choices.force):
            goal, taken = self._walk(now, steps)
        if taken < len(steps) and self.back and steps[taken].origin == Origin.UNPROVEN:
            plan.left[path] = UNPROVEN
        elif taken < len(steps):
            merged = self._merged(goal, steps[taken:])
            if merged and self.choices.merge:
                goal, taken = merged, len(steps)
                plan.merged.add(path)
            else:
                plan.edited.add(path)
                if merged:
                    plan.mergeable.add(path)
        if goal == now:
            plan.done += [step.row for step in steps[:taken]]
        elif self._can_make(goal, found):
            plan.moves[path] = Move(path, found, now, goal, steps[:taken])
        else:
            plan.lost[path] = NOT_KEPT

    def _walk(self, state: str, steps: list[Step]) -> tuple[str, int]:
        """The state that the steps lead to before one does not fit, and how many fit."""
        for taken, step in enumerate(steps):
            if state == step.source or (is_folder(state) and is_folder(step.source)):
                if self.back and state and step.origin == Origin.UNPROVEN:
                    return state, taken
                state = step.target
            elif state != step.target:  # a step that was cut off may be at its target already
                return state, taken
        return state, len(steps)

    def _can_make(self, goal: str, found: os.stat_result | None) -> bool:
        if is_kept(goal):
            return True
        if is_folder(goal):  # it could not be read, so all that can be put back is its mode
            return not self.back or (found is not None and identity_of(found) == what_of(goal))
        return what_of(goal) in self.plan.sources or self.store.shelved(what_of(goal)) is not None

    def _merged(self, state: str, steps: list[Step]) -> str | None:
        """The state after the steps are merged into a file that was edited since, if that is clean."""
        self._merges_tried += 1
        if self._merges_tried > MOST_MERGES and not self.choices.merge:
            return None
        for step in steps:
            versions = (state, step.source, step.target)
            if not all(stat.S_ISREG(mode_of(each)) and is_kept(each) for each in versions):
                return None
            try:
                data = three_way_merge(self.store.folder, [self.store.content(each) or b"" for each in versions])
            except Failure:
                return None
            if data is None:
                return None
            mode = mode_of(step.target) if mode_of(state) == mode_of(step.source) else mode_of(state)
            state = self.store.keep(mode, data)
        return state

    def _leave_open_files(
        self, present: dict[str, tuple[os.stat_result | None, str]], steps: dict[str, list[Step]]
    ) -> None:
        """A server would go on writing to the file that was replaced or removed, where nobody can read it again."""
        plan = self.plan
        replaced = {path for path, move in plan.moves.items() if is_file(move.now)}
        candidates = replaced | plan.edited
        for path in candidates & writers.open_for_writing(self.root) if candidates else ():
            plan.moves.pop(path, None)
            plan.merged.discard(path)
            if writers.is_log(path) and self._has_only_grown(present[path][1], steps[path]):
                plan.edited.discard(path)
                plan.mergeable.discard(path)
                plan.logs.add(path)
                plan.done += [step.row for step in steps[path]]
            elif path not in plan.edited:
                plan.left[path] = BEING_WRITTEN

    def _has_only_grown(self, now: str, steps: list[Step]) -> bool:
        """Whether the file still begins with all that the steps would put there, and no file tool has written it."""
        goal = steps[-1].target
        if any(step.origin == Origin.TOOL for step in steps):
            return False
        if not goal:
            return True
        if not all(is_file(state) and is_kept(state) for state in (now, goal)):
            return False
        held, wanted = self.store.content(now), self.store.content(goal)
        return held is not None and wanted is not None and held.startswith(wanted)

    def _excuse_caches(self, steps: dict[str, list[Step]]) -> None:
        plan = self.plan
        built = {path: cache for path in plan.stuck if (cache := build_cache_of(self.root, path, steps))}
        for path in {*filter(in_tool_cache, plan.stuck), *self._tree.ignored(list(built))}:
            if all(step.origin != Origin.TOOL for step in steps[path]):
                if not in_tool_cache(path):
                    plan.stale.add(f"{built[path]}/")
                plan.edited.discard(path)
                plan.left.pop(path, None)
                plan.lost.pop(path, None)
                plan.done += [step.row for step in steps[path]]

    def _hold_back(self, steps: dict[str, list[Step]]) -> None:
        """Where something cannot go back, leave the files that may be all that remains of it."""
        plan = self.plan
        lost_inodes = {steps[path][-1].target.rpartition("-")[2] for path in plan.lost}
        possible_copies = {path for path, move in plan.moves.items() if plan.lost and may_be_a_copy(move)}
        if all(map(is_installed, plan.lost)):
            possible_copies = {path for path in possible_copies if _is_large_and_apart(plan.moves[path])}
        while True:
            stuck = plan.stuck
            homeless = {what_of(steps[path][-1].target) for path in stuck} - {""}
            returning = {what_of(move.goal) for move in plan.moves.values()}
            repositories = set(map(repository_of, stuck)) - {None}
            held = {}
            for path, move in plan.moves.items():
                what = what_of(move.now)
                if repository_of(path) in repositories:
                    held[path] = IN_REPOSITORY
                elif not move.found or not stat.S_ISREG(move.found.st_mode) or what in returning:
                    continue
                elif what in homeless or str(move.found.st_ino) in lost_inodes or path in possible_copies:
                    held[path] = ONLY_COPY
            if not held:
                return
            for path, reason in held.items():
                del plan.moves[path]
                plan.merged.discard(path)
                plan.left[path] = reason


def is_file(state: str) -> bool:
    return stat.S_ISREG(mode_of(state))


def may_be_a_copy(move: Move) -> bool:
    """Whether this would remove a file that a command made: perhaps an archive of what it then deleted."""
    by_command = any(step.origin != Origin.TOOL for step in move.steps)
    return by_command and is_file(move.now) and not is_file(move.goal) and not in_tool_cache(move.path)


def _is_large_and_apart(move: Move) -> bool:
    """Beside lost packages, only such a file is left: a smaller one is kept for --recover."""
    return not is_kept(move.now) and not is_installed(move.path)


def three_way_merge(folder: Path, versions: list[bytes]) -> bytes | None:
    """Make in the first version the changes that lead from the second to the third. None if they collide."""
    texts = [text for text in map(textfile.decode, versions) if text]
    if len(texts) < 3:
        return None
    wide = all(text.encoding == texts[0].encoding for text in texts) and b"\0" in versions[0]
    if wide:  # git takes UTF-16 for binary
        versions = [text.text.encode() for text in texts]
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        names = ("now", "source", "target")
        for name, data in zip(names, versions, strict=True):
            Path(scratch, name).write_bytes(data)
        done = git.attempt(Path(scratch), "merge-file", "--stdout", *names)
    if done.returncode:
        return None
    return texts[0].encode(done.stdout.decode()) if wide else done.stdout

"""Take a task's changes back, or make them again. Whatever is replaced or removed is stored first."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from support.errors import Failure
from support.text import names, one_line
from support.workspace import repository
from support.workspace.tree import Tree
from support.workspace.undo.applying import Mover, close_folders, open_folders
from support.workspace.undo.diffs import diff
from support.workspace.undo.keeping import counted, folders_above, in_tool_cache, is_installed, parent_of, repository_of
from support.workspace.undo.planning import Choices, Plan, Planner, Step
from support.workspace.undo.progress import Progress
from support.workspace.undo.snapshots import IN_FOLDER, Change, Snapshots, remove_temporary_files
from support.workspace.undo.store import Standing, Store, is_folder, is_kept, what_of

__all__ = ["Choices", "Outcome", "diff", "discard", "in_folder", "latest_undone", "redo", "rewind", "take_back", "undo"]

OUT_OF_FOLDER = f"standing IN ({Standing.UNDONE}, {Standing.MOVING})"


@dataclass
class Outcome:
    headline: str
    restored: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # changed since the task
    lost: list[str] = field(default_factory=list)  # each with the reason
    left: list[str] = field(default_factory=list)  # not touched, to be safe; each with the reason
    mergeable: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    tasks: list[int] = field(default_factory=list)

    @property
    def exit_status(self) -> int:
        """0 only if all that was asked for is exactly as it was."""
        return 1 if self.kept or self.lost or self.left else 0

    def __str__(self) -> str:
        groups = {
            "Restored": counted(self.restored),
            "Kept, as they were changed since": counted(self.kept),
            "Left in place": self.left,
            "Could not restore": self.lost,
        }
        lines = [f"{label}: {names(sorted(paths), 200)}" for label, paths in groups.items() if paths]
        return "\n".join(filter(None, [self.headline, *lines, *self.advice]))


def _with_reasons(reasons: dict[str, str]) -> list[str]:
    return [
        f"{name} ({reason})"
        for reason in sorted(set(reasons.values()))
        for name in counted([path for path in reasons if reasons[path] == reason])
    ]


def undo(
    snapshots: Snapshots, task: int | None = None, paths: Sequence[str] = (), choices: Choices = Choices()
) -> Outcome:
    """Take back the latest task or the given one, or only its changes at and below `paths`."""
    with snapshots.store.locked():
        _prepare(snapshots)
        if task is not None:
            _refuse_unsafe(snapshots, [task], paths)
        task = task or snapshots.latest()
        if task is None:
            return Outcome("There is nothing to undo.")
        is_only_output = not paths and not snapshots.changes_of([task])
        outcome = _turn(snapshots, task, paths, choices, back=True)
        if is_only_output and outcome.restored and not outcome.exit_status and (following := snapshots.latest()):
            other = one_line(snapshots.title_of(following))
            outcome.advice.append(f"That was only build output or packages. The next undo takes back: {other}")
        return outcome


def latest_undone(snapshots: Snapshots) -> int | None:
    """The task that a redo would make again."""
    undone = f"EXISTS (SELECT 1 FROM changes WHERE task = tasks.id AND {OUT_OF_FOLDER})"
    task: int | None = snapshots.store.value(f"SELECT id FROM tasks WHERE {undone} ORDER BY position DESC LIMIT 1")
    return task


def redo(snapshots: Snapshots, choices: Choices = Choices(), paths: Sequence[str] = ()) -> Outcome:
    """Make the changes of the task that was last undone again."""
    with snapshots.store.locked():
        _prepare(snapshots)
        task = latest_undone(snapshots)
        if task is None:
            return Outcome("There is nothing to redo.")
        return _turn(snapshots, task, paths, choices, back=False)


def rewind(snapshots: Snapshots, tasks: Iterable[int]) -> Outcome:
    """Take back several tasks, the latest first, and stop at one that cannot be taken back exactly."""
    with snapshots.store.locked():
        _prepare(snapshots)
        wanted = set(tasks)
        latest_first = snapshots.store.rows("SELECT id FROM tasks ORDER BY position DESC")
        waiting = [task for (task,) in latest_first if task in wanted and not snapshots.is_undone(task)]
        if not waiting:
            return Outcome("There is nothing to undo.")
        _refuse_unsafe(snapshots, waiting)
        whole = Outcome("")
        for task in waiting:
            last = _turn(snapshots, task, (), Choices(), back=True)
            whole = replace(
                last,
                headline=f"{whole.headline}\n{last.headline}".strip(),
                restored=sorted({*whole.restored, *last.restored}),
                advice=whole.advice + last.advice,
                tasks=[*whole.tasks, task],
            )
            if last.exit_status:
                break
        return whole


def in_folder(root: Path, log: Path, back: bool) -> Outcome:
    """Undo or redo without an agent."""
    with closing(Snapshots(Tree(root, log), lambda _: None)) as snapshots:
        return undo(snapshots) if back else redo(snapshots)


def take_back(snapshots: Snapshots, since: int = 0, busy: bool = False) -> Outcome:
    """Take back what the open task has changed since `count()` gave `since`. The task stays open."""
    if snapshots.task is None:
        return Outcome("")
    with snapshots.store.locked():
        snapshots.catch_up(busy)
        turn = Turn(snapshots, snapshots.task, back=True, since=since)
        outcome = turn.run(f"Taken back in: {snapshots.title}", Choices(), Standing.DROPPED)
        if snapshots.commanding():
            snapshots.look(None)  # or what was just put back would count as a background job's work
        return outcome


def discard(snapshots: Snapshots, busy: bool = False) -> list[str]:
    """Take back what the open task changed, close it, and return the paths."""
    outcome = take_back(snapshots, 0, busy)
    if outcome.exit_status and not snapshots.title:
        snapshots.store.rows("UPDATE tasks SET title = 'What could not be taken back' WHERE id = ?", (snapshots.task,))
    snapshots.finish()
    if outcome.exit_status:
        snapshots.tell(str(replace(outcome, headline="Not all could be taken back.", restored=[])))
    return outcome.restored


def _prepare(snapshots: Snapshots) -> None:
    close_folders(snapshots.root, snapshots.store)
    snapshots.recover()
    owner = snapshots.commanding()
    if owner:
        raise _still_running(snapshots, owner.task)


def _still_running(snapshots: Snapshots, task: int) -> Failure:
    return Failure(f"A task is still running here: {one_line(snapshots.title_of(task))}. Wait for it, or stop it.")


def _refuse_unsafe(snapshots: Snapshots, tasks: list[int], paths: Sequence[str] = ()) -> None:
    """A task can be undone out of turn only if no later one has changed the same files."""
    numbers = ",".join(str(int(task)) for task in tasks)
    query = f"""SELECT path, title FROM changes JOIN tasks ON task = tasks.id
        WHERE {IN_FOLDER} AND NOT generated AND task NOT IN ({numbers})
        AND position > (SELECT position FROM tasks WHERE id = ?1)
        AND path IN (SELECT path FROM changes WHERE task = ?1 AND {IN_FOLDER})"""
    for task in tasks:
        if snapshots.is_undone(task):
            raise Failure("That task has nothing to undo: it changed no file, was undone already, or is too old.")
        shared = {os.fsdecode(path): title for path, title in snapshots.store.rows(query, (task,))}
        clashing = sorted(path for path in shared if not paths or _is_below(path, paths))
        if clashing:
            later = one_line(shared[clashing[0]])
            raise Failure(f"Nothing was undone, as a later task has changed {names(clashing)}. Undo it first: {later}")


def _is_below(path: str, tops: Sequence[str]) -> bool:
    return any(top == "." or f"{path}/".startswith(f"{top}/") for top in map(os.path.normpath, tops))


def _turn(snapshots: Snapshots, task: int, paths: Sequence[str], choices: Choices, back: bool) -> Outcome:
    if snapshots.store.value("SELECT status FROM tasks WHERE id = ?", (task,)) != "done":
        raise _still_running(snapshots, task)
    title = one_line(snapshots.title_of(task))
    verb, past, participle = ("undo", "undid", "undone") if back else ("redo", "redid", "redone")
    turn = Turn(snapshots, task, back, paths)
    outcome = turn.run(f"{verb.capitalize()} of: {title}", choices, Standing.UNDONE if back else Standing.APPLIED)
    if not outcome.exit_status:
        outcome.headline = f"{past.capitalize()} {names(list(paths))} of: " if paths else f"{past.capitalize()}: "
        outcome.headline += title
        began = snapshots.store.value("SELECT time FROM tasks WHERE id = ?", (task,))
        if back and (found := repository.find(snapshots.root)) and found.head_moved_since(began):
            stays = "A commit or checkout since the task began stays as it is. So does a stash. See `git status`."
            outcome.advice.append(stays)
        return outcome
    outcome.headline = f"Only partly {past}: {title}"
    if choices.skip:
        outcome.advice.append(f"The rest stays as it is, and the next {verb} goes on to another task.")
        return outcome
    following = snapshots.latest()
    if back and following and following != task:
        other = one_line(snapshots.title_of(following))
        outcome.advice.append(f"The task is only partly undone. The next undo takes back one that ran with it: {other}")
        return outcome
    outcome.advice.append(f"The task is only partly {participle}. The next {verb} tries the rest again; add")
    if outcome.mergeable:
        merged = names(outcome.mergeable)
        outcome.advice.append(f"  --merge  to {verb} the task's lines and keep the later edits, cleanly, in {merged}")
    if outcome.kept or outcome.left:
        outcome.advice.append(f"  --force  to {verb} it whatever the files hold now (that is kept for --recover)")
    outcome.advice.append("  --skip   to leave the rest as it is")
    return outcome


class Turn:
    """One undo or redo of one task. The caller holds the store's lock."""

    def __init__(self, snapshots: Snapshots, task: int, back: bool, paths: Sequence[str] = (), since: int = 0) -> None:
        self.snapshots, self.root, self.store = snapshots, snapshots.root, snapshots.store
        self.task, self.back, self.paths, self.since = task, back, paths, since
        self.progress = Progress(snapshots.tell)

    def run(self, title: str, choices: Choices, standing: Standing) -> Outcome:
        """Follow the task's changes, and give the rows that were followed this standing."""
        store = self.store
        try:
            every = self._all_steps()
            steps = self._chosen(every)
            open_folders(self.root, store, {parent_of(path) for path in steps})
            query = f"SELECT path FROM changes WHERE standing = {Standing.MOVING} AND task = ?"
            cut_off = [os.fsdecode(path) for (path,) in store.rows(query, (self.task,))]
            remove_temporary_files(self.root, cut_off)
            # Nothing is touched before all that will be replaced is safely on the disk.
            with store.durable_transaction():
                plan = Planner(self.snapshots.tree, store, choices, self.back).make(steps, self.progress)
                number = _note_replaced(store, title, plan)
                self._mark([step.row for move in plan.moves.values() for step in move.steps], Standing.MOVING)
                store.move_to_top(self.task)
            mover = Mover(self.root, store, plan, self.progress)
            mover.run()
            with store.transaction():
                self._settle(every, steps, mover, choices, standing)
        finally:
            close_folders(self.root, store)
        return self._outcome(mover, number)

    def _all_steps(self) -> dict[str, list[Step]]:
        steps = self._recorded()
        if not self.back:
            return steps
        # What a command did in a folder before it locked us out could not be seen then.
        while True:
            locked = [path for path, each in steps.items() if _is_locked(each[0].source) and path != ".git"]
            opened = open_folders(self.root, self.store, locked)
            if not opened:
                break
            inside = tuple(f"{folder}/" for folder in opened)
            self.snapshots.look(replace(self.snapshots.owner(self.task), inside=inside), thorough=True)
            steps = self._recorded()
        if any(map(repository_of, steps)):
            self.snapshots.look(self.snapshots.commanding(), thorough=True)  # for the user's later commits
            steps = self._recorded()
        return steps

    def _recorded(self) -> dict[str, list[Step]]:
        if self.back:
            columns, condition = "after, before, origin, link_before", f"{IN_FOLDER} ORDER BY id DESC"
        else:
            columns, condition = "before, after, origin, link_after", f"{OUT_OF_FOLDER} ORDER BY id"
        query = f"SELECT path, id, {columns} FROM changes WHERE task = ? AND id > ? AND {condition}"
        steps: dict[str, list[Step]] = {}
        for row in self.store.rows(query, (self.task, self.since)):
            steps.setdefault(os.fsdecode(row[0]), []).append(Step._make(row[1:]))
        return steps

    def _chosen(self, steps: dict[str, list[Step]]) -> dict[str, list[Step]]:
        """The steps of the paths that were asked for, and of the folders that came or went with them."""
        if not self.paths:
            return steps
        for top in self.paths:
            if not any(_is_below(path, [top]) for path in steps):
                changed = names([change.path for change in self.snapshots.changes(self.task)])
                hint = f" It changed {changed}." if changed and self.back else ""
                raise Failure(f"Nothing was done: {one_line(top)} is not among the task's changes.{hint}")
        chosen = {path: each for path, each in steps.items() if _is_below(path, self.paths)}
        above = {folder for path in chosen for folder in folders_above(path)} & steps.keys()
        return chosen | {path: steps[path] for path in above if not (steps[path][0].source and steps[path][-1].target)}

    def _mark(self, rows: Iterable[int], standing: Standing) -> None:
        query = f"UPDATE changes SET standing = {standing} WHERE id = ?"
        self.store.db.executemany(query, [(row,) for row in sorted(rows)])

    def _settle(
        self,
        every: dict[str, list[Step]],
        steps: dict[str, list[Step]],
        mover: Mover,
        choices: Choices,
        standing: Standing,
    ) -> None:
        plan = mover.plan
        # A folder that holds only the user's later files is theirs now. One with the task's waits for those.
        waiting = plan.stuck | (every.keys() - steps.keys())
        needed = {folder for path in waiting for folder in folders_above(path)}
        over = mover.moved + [move for move in mover.occupied if move.path not in needed]
        done = {*plan.done, *(step.row for move in over for step in move.steps)}
        self._mark(done, standing)
        rest = [step.row for each in steps.values() for step in each if step.row not in done]
        if choices.skip:
            self._mark(rest, Standing.DROPPED)
        else:
            self._mark(rest, Standing.APPLIED if self.back else Standing.UNDONE)

    def _outcome(self, mover: Mover, number: int | None) -> Outcome:
        plan = mover.plan
        files = [move for move in mover.moved if not Change(move.path, move.now, move.goal).is_of_folder]
        outcome = Outcome(
            headline="",
            restored=sorted(move.path for move in files if not in_tool_cache(move.path)),
            kept=sorted(plan.edited),
            lost=_with_reasons(plan.lost),
            left=_with_reasons(plan.left),
            mergeable=sorted(plan.mergeable),
            tasks=[self.task],
        )
        if plan.logs:
            outcome.advice.append(f"A running program logs to {names(sorted(plan.logs))}, so those lines stay.")
        if plan.stale:
            outcome.advice.append(f"Not all in {names(sorted(plan.stale))} could be put back, so build again.")
        if any(map(is_installed, plan.lost)):
            outcome.advice.append("The installed packages are not as they were, so install them again.")
        if number:
            outcome.advice.append(f"What this removed or overwrote is kept: --recover {number} brings it back.")
        return outcome


def _is_locked(state: str) -> bool:
    return is_folder(state) and not is_kept(state)


def _note_replaced(store: Store, title: str, plan: Plan) -> int | None:
    """Enter what the plan will remove or overwrite, and return the number under which it can be had back."""
    only_moved = {what_of(move.goal) for move in plan.moves.values() if not is_kept(move.goal)}
    replaced = [
        (os.fsencode(move.path), move.now)
        for move in plan.moves.values()
        if move.now and not is_folder(move.now) and what_of(move.now) not in {"", what_of(move.goal)}
        if what_of(move.now) not in only_moved
    ]
    if not replaced:
        return None
    number = store.db.execute("INSERT INTO turns VALUES (NULL, ?, ?)", (title, time.time())).lastrowid
    store.db.executemany(f"INSERT INTO replaced VALUES ({number}, ?, ?)", replaced)
    return number

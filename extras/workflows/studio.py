"""Studio: do a task in a git worktree of its own, then accept or discard it."""

import argparse
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extras.workflows import copies
from extras.workflows.checkouts import Conflict, Repository
from extras.workflows.copies import Copy
from extras.workflows.worktrees import Run
from llm import Agent, Result
from support.console.terminal import Terminal
from support.errors import Failure, UsageError
from support.text import names, one_line
from support.workspace import git

STATES = {
    "completed": "done",
    "error": "failed",
    "limit": "stopped",
    "rejected": "not approved",
    "cancelled": "interrupted",
}
SETUP_SECONDS = 3600


class SetupFailed(Failure):
    """The user's set-up command did not succeed in a new worktree."""


def set_up(worker: Agent, copy: Copy) -> None:
    """Run the user's set-up command, in the sandbox and without asking. What it makes is no task's work."""
    command = worker.settings.setup
    if not command:
        return
    worker.emit("notice", text=f"Set-up: {command}")
    # `git submodule update` clones into the worktree's own records. The rest of `.git` stays read-only.
    modules = Path(copy.git_dir, "modules")
    modules.mkdir(exist_ok=True)
    process = worker.work.shell.run(
        command, SETUP_SECONDS, worker.cancel, False, lambda text: worker.emit("output", text=text), (modules,)
    )
    if process.status != 0:
        ending = "took over an hour" if process.status is None else f"ended with exit status {process.status}"
        raise SetupFailed(f"The set-up command `{command}` {ending}:\n{process.explained_output(2000)}".rstrip())


def starting_point(agent: Agent, repository: Repository) -> str:
    base = repository.starting_point()
    if repository.git("status", "--porcelain", git.NOT_INTO_SUBMODULES):
        agent.emit("notice", text="The work starts from the last commit, without your uncommitted changes.")
    installed = [name for name in (".venv", "venv", "node_modules") if (agent.work.root / name).is_dir()]
    if not agent.settings.setup and (missing := sorted(agent.work.tree.ignored(installed))):
        agent.emit("notice", text=f"A worktree has no {names(missing)}. --setup COMMAND installs what it needs.")
    return base


@contextmanager
def opened(agent: Agent, repository: Repository, base: str, task: str) -> Iterator[Run]:
    """A new run, which counts as running for the length of the block."""
    with copies.created(agent, "studio", task) as copy:
        run = Run(repository, copy)
        run.begin(base)
        yield run


def finish(run: Run, result: Result) -> str:
    """Record how a run ended, and commit its work whatever the ending. Returns a warning, if there is one."""
    run.copy.mark(STATES[result.status], result.message)
    run.commit()
    warnings = {
        "Git does not track these, so they go when the worktree does": run.unsaved(),
        "These are in submodules, so they are not committed": run.stranded(),
    }
    return "\n".join(f"{warning}: {names(paths)}" for warning, paths in warnings.items() if paths)


def retire(run: Run) -> str:
    """Remove a run that has been merged. If it has to be kept, this returns why."""
    stranded = run.stranded()
    if not stranded:
        run.remove()
        return ""
    return (
        f"Work in submodules is not merged: {names(stranded)}. "
        f"Copy it from {run.copy.tree}, then run `--studio discard {run.copy.id}`."
    )


def choices(copy: Copy) -> str:
    return f"`--studio accept {copy.id}` merges it; `--studio discard {copy.id}` drops it."


def start(agent: Agent, task: str | None, terminal: Terminal) -> int:
    if not task:
        raise UsageError('--studio run needs a TASK, as in: --studio run "Add a --verbose flag"')
    repository = Repository(agent.work.root, agent.settings)
    with opened(agent, repository, starting_point(agent, repository), task) as run:
        terminal.say(f"Studio run {run.copy.id}, in {run.copy.workdir}", "dim")
        agent.emit("studio", id=run.copy.id, branch=run.branch, workdir=str(run.copy.workdir))
        with copies.worker(agent, run.copy, agent.work.gate.approver, agent.listeners) as worker:
            try:
                set_up(worker, run.copy)
            except BaseException:
                run.remove()  # it holds no work yet
                raise
            with terminal.supervising(worker):
                result = worker.run(task)
        warning = finish(run, result)
        if warning:
            terminal.say(warning, "yellow")
    terminal.say(f"The work is on the branch {run.branch}. {choices(run.copy)}")
    return result.exit_status


def find(agent: Agent, wanted: str | None) -> Copy:
    """The run with this id, or a unique start of it, or else the latest."""
    every = copies.every(agent.work.root, "studio")
    if not every:
        raise UsageError(f"There is no studio run in {agent.work.root}.")
    found = [copy for copy in every if copy.id.startswith(wanted)] if wanted else every[-1:]
    if len(found) != 1:
        ids = names([copy.id for copy in found or every], 30)
        raise UsageError(f"There is no single studio run `{one_line(wanted or '', 60)}`. Choose from: {ids}.")
    return found[0]


def describe(run: Run) -> str:
    copy = run.copy
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(copy.time))
    rows = {
        "Task": one_line(copy.task, 200),
        "Summary": one_line(copy.summary, 400),
        "Files": names([one_line(name, 200) for name in run.changed()], 30) or "none",
        "Ignored": names([one_line(name, 200) for name in run.unsaved()]),
        "Apart": names([f"{one_line(name, 200)} (in a submodule)" for name in run.stranded()]),
        "Branch": run.branch,
        "Folder": str(copy.workdir),
    }
    lines = [f"  {name + ':':<9}{value}" for name, value in rows.items() if value]
    return "\n".join([f"{copy.id}  {copy.present_state()}  {when}", *lines])


def status(agent: Agent, wanted: str | None) -> str:
    chosen = [find(agent, wanted)] if wanted else copies.every(agent.work.root, "studio")
    if not chosen:
        return "There are no studio runs."
    repository = Repository(agent.work.root, agent.settings)
    return "\n\n".join(describe(Run(repository, copy)) for copy in chosen)


def accept(agent: Agent, run: Run) -> Result:
    """Merge a run and remove it. Call it inside a task, for undo's sake."""
    with run.copy.held():
        try:
            changed = run.accept(agent.work)
        except Failure as error:
            reason = str(error)
            if isinstance(error, Conflict):
                reason += f" To resolve it, {error.way_out} in {run.copy.tree}, then accept again."
            raise Failure(f"{reason}\nNothing was changed, and {run.copy.id} is kept.") from error
        kept = retire(run)
    if not changed:
        ending = f". {kept}" if kept else ", and is removed."
        return Result("completed", f"{run.copy.id} had nothing new to merge{ending}")
    undoing = "--undo puts the files back, as uncommitted changes; the commits stay."
    return Result("completed", f"Merged {run.copy.id}: {names(changed, 30)}\n{undoing}\n{kept}".rstrip())


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    if args.resume is not None:
        raise UsageError("--resume does not go with --studio. To go on with a run, give its folder as --workdir.")
    if args.studio == "run":
        return start(agent, args.task, terminal)
    if args.studio == "status":
        terminal.answer(status(agent, args.task))
        return 0
    copy = find(agent, args.task)
    run = Run(Repository(agent.work.root, agent.settings), copy)
    if args.studio == "accept":
        return agent.task(f"Accept {copy.id}", lambda: accept(agent, run)).exit_status
    with copy.held():
        tip, loose = run.shelve(), run.shelve_files()
        run.remove()
    way_back = f" For a while, `git branch NAME {tip}` brings its work back." if tip else ""
    if loose:
        way_back += f" The files of its folder were not all on its branch, and are in the commit {loose}."
    terminal.answer(f"Discarded {copy.id}.{way_back}")
    return 0

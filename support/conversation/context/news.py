"""Tell the model what has happened without it: to the files that it has read, the branch and its background jobs."""

import re
from contextlib import suppress
from itertools import pairwise

from support import files
from support.conversation.context import notes
from support.conversation.folder import Folder
from support.errors import Failure
from support.text import names, one_line
from support.workspace import lookalikes, repository

SURVEYED_BRANCH = re.compile(r"(?m)^Git: branch (?:No commits yet on )?(\S+?)(?:\.\.\.|;)")
BRANCH = "[The git branch is now "
JOBS_GONE = "[The background jobs above ended when Tether did. Job numbers begin again.]"


def before_instruction(work: Folder) -> None:
    of_ended_jobs(work)
    for text in filter(None, (_changed_files(work), _branch(work), _earlier_jobs(work))):
        work.emit("note", text=text)


def after_summary(work: Folder) -> None:
    """Say again what still holds: the running jobs, and the instructions of the subfolder that the model is in."""
    if jobs := _earlier_jobs(work):
        work.emit("note", text=jobs)
    for action in [turn for turn in work.conversation.turns if turn.action][-1:]:
        notes.load_for_subfolders(work, action.arguments)


def of_ended_jobs(work: Folder) -> None:
    for number, job in enumerate(work.shell.jobs, 1):
        if job.over.is_set() and not job.is_end_told:
            job.is_end_told = True
            said = f"Job {number}, `{one_line(job.command)}`, {job.state()}. The job action shows its output."
            work.emit("note", text=f"[{said}]")


def _changed_files(work: Folder) -> str:
    changed = []
    for name, digest in work.conversation.seen.items():
        with suppress(Failure, OSError):
            if digest and files.digest(files.read(lookalikes.meant(work.root, name))) != digest:
                changed.append(name)
    return f"[Changed or deleted since you saw them: {names(changed, 20)}]" if changed else ""


def _branch(work: Folder) -> str:
    surveyed = SURVEYED_BRANCH.search(work.conversation.survey or "")
    found = repository.find(work.root) if surveyed else None
    if not (surveyed and found and (branch := found.branch())):
        return ""
    told = [turn.text for turn in work.conversation.turns if turn.kind == "note" and turn.text.startswith(BRANCH)]
    note = f"{BRANCH}{branch}.]"
    return "" if note == (told[-1] if told else f"{BRANCH}{surveyed[1]}.]") else note


def _earlier_jobs(work: Folder) -> str:
    """After /clear or a summary, running jobs are not in the prompt. After a resume, those in it are gone."""
    started: list[str] = []
    for before, turn in pairwise(work.conversation.turns):
        if turn.text == JOBS_GONE:
            started.clear()
        elif before.action == "shell" and before.arguments.get("background") and turn.status == "ok":
            started.append(before.arguments["command"])
    if started and not work.shell.jobs:
        return JOBS_GONE
    running = [(number, work.shell.job(number)) for number in sorted(work.shell.running_jobs())]
    unknown = [f"job {number}, `{one_line(job.command)}`" for number, job in running if job.command not in started]
    return f"[Running in the background: {'; '.join(unknown)}.]" if unknown else ""

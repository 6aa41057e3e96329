"""The `resolve_conflicts` action: all that can be resolved, as one edit, and a report on each conflict."""

import re
from functools import partial

from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.merges import asked, deciding, index, markers, sides
from extras.guidance.small.progress import Progress
from llm import Agent
from support import files, textfile
from support.conversation.observations import Observation
from support.errors import Failure
from support.model.faults import Fault
from support.workspace import edits, patching, repository
from tools import Workdir

LEFT = "Still in conflict: "
OWN_EDITS = re.compile(r"(?m)^>{7} (?:Stashed changes|local)$")  # after `git stash pop` or `git switch --merge`


def resolve(agent: Agent) -> Observation:
    now, work = Progress(agent), agent.work
    unmerged = index.unmerged(work)
    place = repository.find(work.root)
    branch = (place.branch() or place.rebased_branch()) if place else ""
    is_a_rebase = place is not None and place.unfinished().startswith("rebase")
    wanted, done, left = [], [], []
    for path in asked.files(now, list(unmerged)):
        try:
            before = _loaded(work, path, unmerged[path])
            text = textfile.load(work.path(path), files.LARGEST)
            if not markers.has_any(text):  # resolved, and not yet staged
                continue
            reader = sides.Reader(now.request, branch, is_a_rebase or bool(OWN_EDITS.search(text)), list(unmerged))
            outcome = deciding.resolved(agent, reader, path, text, index.versions(work, unmerged[path]))
            if outcome.resolved:
                wanted.append(edits.prepare(path, before, partial(patching.rewrite, content=outcome.text), work.mask))
        except Fault:
            raise
        except (Failure, OSError) as failure:
            left.append(f"{LEFT}{path}: {failure}")
            continue
        done += [f"{path}:{line}: {how}." for line, how in outcome.resolved]
        left += [f"{LEFT}{path}:{line}: {why}." for line, why in outcome.left]
    work.apply(wanted)
    return Observation("\n".join(left + done), "failed" if left else "ok")


def _loaded(work: Workdir, path: str, stages: index.Stages) -> bytes:
    if index.lacks_a_side(stages):
        raise Failure("one side has deleted or moved it. Keep it with `git add`, or delete it with `git rm`.")
    if work.is_secret(work.root / path):
        raise Failure("it may hold secrets.")
    work.saw(work.path(path), None)
    return work.load(path)


def refuse_an_edit(work: Workdir, path: str) -> None:
    """In a task that was not read as being about the merge, the model's rewrite would drop a side all the same."""
    if work.name(work.path(path)) in index.unresolved(work):
        raise Unusable(f'{path} is in conflict, and was not changed. The user must first say "resolve the conflicts".')

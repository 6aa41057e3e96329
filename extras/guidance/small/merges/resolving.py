"""The `resolve` action: all the conflicts that can be resolved, as one edit, and a report on each."""

import re
from functools import partial

from extras.guidance.small import resuming, wishes
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.merges import asked, deciding, index, markers, sides
from extras.guidance.small.progress import Progress
from llm import Agent
from support import files, textfile
from support.conversation.observations import Observation
from support.errors import Failure
from support.model.faults import Fault
from support.text import names
from support.workspace import edits, patching, repository
from tools import Workdir

LEFT = "Still in conflict: "
SPARED = "The conflicts in {} were left alone."
UNSTAGED = "Nothing is staged. Read the diff, then `git add` the files."
FURTHER_WORK = re.compile(
    rf"(?i)(?:^|[.,;!]\s+|\b(?:and|then) ){wishes.LEAD_IN}"
    r"(?:add|write|create|document|bump|update|rename|commit|stage|push|git|continue|finish|regenerate|install)\b"
)


def resolve(agent: Agent) -> Observation:
    now, work = Progress(agent), agent.work
    unmerged = index.unmerged(work)
    place = repository.find(work.root)
    is_reversed = place is not None and place.unfinished() not in ("merge", "cherry-pick", "revert")
    reader = sides.Reader(now.request, place.branch() if place else "", is_reversed, list(unmerged))
    wanted, done, left = [], [], []
    for path in asked.files(now, list(unmerged)):
        try:
            before = _loaded(work, path, unmerged[path])
            text = textfile.load(work.path(path), files.LARGEST)
            if not markers.has_any(text):  # resolved, and not yet staged
                continue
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


def is_due(now: Progress) -> bool:
    """Also after further words of the user's, which may say what wins."""
    turns = now.agent.conversation.since_instruction()
    tries = [turn for turn in turns if turn.action == "resolve"]
    has_a_reason = any(turn.text.startswith(resuming.REASON) for turn in turns[-2:])
    return (
        not now.is_question and (not tries or has_a_reason) and bool(asked.files(now, index.unresolved(now.agent.work)))
    )


def has_left_conflicts(now: Progress) -> bool:
    """Then no test can pass, and an edit of the model's would drop a side."""
    return now.is_merged and bool(left(now) or index.unresolved(now.agent.work))


def has_done_all(now: Progress) -> bool:
    """Given the choice, the model would go over what is resolved, and take a side's work back to please a test."""
    if now.tests_fail:
        return now.is_merged and not now.agent.settings.check
    return now.is_merged and not (now.later_words or FURTHER_WORK.search(now.request))


def left(now: Progress) -> list[str]:
    if now.is_merged and not _report(now):  # the edit was refused
        return [f"{LEFT}{path}." for path in asked.files(now, index.unresolved(now.agent.work))]
    return [line for line in _report(now) if line.startswith(LEFT)]


def remarks(now: Progress) -> list[str]:
    """For the answer: how each conflict was resolved, and what remains to do."""
    if not now.is_merged:
        return []
    unresolved = index.unresolved(now.agent.work)
    spared = sorted(set(unresolved).difference(asked.files(now, unresolved)))
    said = ["\n".join(line for line in _report(now) if not line.startswith(LEFT))]
    if spared:
        said.append(SPARED.format(names(spared)))
    if now.changed and not any("git " in turn.arguments.get("command", "") for turn in now.actions):
        said.append(UNSTAGED)
    return said


def _report(now: Progress) -> list[str]:
    tries = [turn for turn in now.actions if turn.action == "resolve"]
    result = now.result_of(tries[-1]) if tries else None
    return result.text.split("\n") if result and result.status != "refused" else []

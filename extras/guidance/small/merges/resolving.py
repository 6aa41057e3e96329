"""The `resolve` action: all the conflicts that can be resolved, as one edit, and a report on each."""

import re
from functools import partial

from extras.guidance.small import briefing, resuming, wishes
from extras.guidance.small.editing import wording
from extras.guidance.small.merges import deciding, index, markers, sides
from extras.guidance.small.progress import Progress
from extras.guidance.small.renaming.writing import MOST_RENAMED
from llm import Agent
from support import files, textfile
from support.conversation.observations import Observation
from support.errors import Failure
from support.model.faults import Fault
from support.workspace import edits, patching, repository
from tools import Workdir

OPERATION = "(?:merge|rebase|cherry.pick)"
ASKED_FOR = re.compile(
    rf"(?i)\bconflict(?:s|ed|ing)?\b|\bresolve (?:it|them|this|these)\b|\b{OPERATION} (?:\w+ )?(?:failed|stopped|stuck)"
    rf"|\b(?:finish|complete|continue|fix|resolve|sort out) (?:\w+ ){{1,2}}{OPERATION}\b"
    r"|\b(?:take|keep|use|accept|prefer) (?:ours|theirs|mine|upstream|both)\b"
)
LATER = re.compile(
    rf"(?i)\b(?:{wording.DO_NOT} (?:resolv|touch|fix)\w*|ignore|leave|never mind) (?:the |any )?(?:merge )?conflicts?\b"
    rf"|\b(?:abort|cancel|undo) (?:the|this|that) {OPERATION}"
)
ONLY_THERE = re.compile(r"(?i)\b(?:only|just) (?:\w+ ){0,4}(?:in )?`?(\S+\.\w+)|\b(\S+\.\w+)`? only\b")
BY_THE_USER = re.compile(r"(?i)(\S+\.\w+)`? (?:myself|by hand|to me)\b")
LEFT = "Still in conflict: "
UNSTAGED = "Nothing is staged. Read the diff, then `git add` the files."
FURTHER_WORK = re.compile(
    rf"(?i)(?:^|[.,;!]\s+|\b(?:and|then) ){wishes.LEAD_IN}"
    r"(?:add|write|create|document|bump|update|rename|commit|stage|push|git|continue|finish|regenerate|install)\b"
)


def is_called_for(agent: Agent, task: str) -> bool:
    said = wording.plain(task)
    return bool(ASKED_FOR.search(said) and not LATER.search(said) and _marked(agent))


def _marked(agent: Agent) -> list[str]:
    paths = [path for path in index.unmerged(agent.work) if not agent.work.is_secret(agent.work.root / path)]
    return [path for path, text in briefing.texts(agent, paths[:MOST_RENAMED]).items() if markers.has_any(text)]


def resolve(agent: Agent) -> Observation:
    now, work = Progress(agent), agent.work
    unmerged = index.unmerged(work)
    place = repository.find(work.root)
    is_reversed = place is not None and place.unfinished() not in ("merge", "cherry-pick", "revert")
    reader = sides.Reader(now.request, place.branch() if place else "", is_reversed, list(unmerged))
    wanted, done, left = [], [], []
    for path in _meant(now, list(unmerged)):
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


def _meant(now: Progress, paths: list[str]) -> list[str]:
    def named(pattern: re.Pattern[str]) -> list[str]:
        names = ["".join(found.groups("")).strip("`") for found in pattern.finditer(now.request)]
        return [path for path in paths if any(f"/{path}".endswith(f"/{name}") for name in names)]

    spared = [*now.forbidden, *named(BY_THE_USER)]
    return [path for path in named(ONLY_THERE) or paths if path not in spared]


def _loaded(work: Workdir, path: str, stages: index.Stages) -> bytes:
    if not {index.OURS, index.THEIRS} <= stages.keys():
        raise Failure("one side has deleted or moved it. Keep it with `git add`, or delete it with `git rm`.")
    if work.is_secret(work.root / path):
        raise Failure("it may hold secrets.")
    work.saw(work.path(path), None)
    return work.load(path)


def is_due(now: Progress) -> bool:
    """Also after further words of the user's, which may say what wins."""
    turns = now.agent.conversation.since_instruction()
    tries = [turn for turn in turns if turn.action == "resolve"]
    has_a_reason = any(turn.text.startswith(resuming.REASON) for turn in turns[-2:])
    return not now.is_question and (not tries or has_a_reason) and bool(_meant(now, _marked(now.agent)))


def has_left_markers(now: Progress) -> bool:
    """Then no test can pass, and an edit of the model's would drop a side."""
    return now.is_merged and bool(left(now) or _marked(now.agent))


def has_done_all(now: Progress) -> bool:
    """Given the choice, the model would go over what is resolved, and take a side's work back to please a test."""
    if now.tests_fail:
        return now.is_merged and not now.agent.settings.check
    return now.is_merged and not (now.later_words or FURTHER_WORK.search(now.request))


def left(now: Progress) -> list[str]:
    if now.is_merged and not _report(now):  # the edit was refused
        return [f"{LEFT}{path}." for path in _meant(now, _marked(now.agent))]
    return [line for line in _report(now) if line.startswith(LEFT)]


def remarks(now: Progress) -> list[str]:
    """For the answer: what is not simply the work of both sides."""
    decided = [line for line in _report(now) if line not in left(now) and not line.endswith(f"{deciding.COMBINED}.")]
    has_run_git = any("git " in turn.arguments.get("command", "") for turn in now.actions)
    return ["\n".join(decided), "" if has_run_git or not now.changed else UNSTAGED] if now.is_merged else []


def _report(now: Progress) -> list[str]:
    results = [now.result_of(turn) for turn in now.actions if turn.action == "resolve"]
    return [
        line for result in results[-1:] if result and result.status != "refused" for line in result.text.split("\n")
    ]

"""Where a task stands that resolves conflicts: what is due, and what the answer must say."""

import re
import shlex

from extras.guidance.small import resuming, wishes
from extras.guidance.small.merges import asked, index
from extras.guidance.small.merges.resolving import LEFT
from extras.guidance.small.progress import Progress
from support.text import names

SPARED = "The conflicts in {} were left alone."
UNSTAGED = "The resolved files are not staged. Read the diff, then `git add` them."
NOT_CONCLUDED = "The conflicts are resolved, but the task also asks for them to be staged or committed."
AN_ORDER = rf"(?i){wishes.BEFORE_AN_ORDER}"
CONCLUDING = re.compile(
    rf"{AN_ORDER}(?:commit|stage|push|git add|(?:continue|finish|complete) the {asked.OPERATION})\b"
)
FURTHER_WORK = re.compile(rf"{AN_ORDER}(?:add|write|create|document|bump|update|rename|git|regenerate|install)\b")


def is_due(now: Progress) -> bool:
    """Also after further words of the user's, which may say what wins."""
    turns = now.agent.conversation.since_instruction()
    tries = [turn for turn in turns if turn.action == "resolve_conflicts"]
    has_a_reason = any(turn.text.startswith(resuming.REASON) for turn in turns[-2:])
    return not now.is_question and (not tries or has_a_reason) and bool(_to_resolve(now))


def has_left_conflicts(now: Progress) -> bool:
    """Then no test can pass, and an edit of the model's would drop a side."""
    return now.is_merged and bool(index.unresolved(now.agent.work))


def has_done_all(now: Progress) -> bool:
    """Given the choice, the model would go over what is resolved, and take a side's work back to please a test."""
    if not now.is_merged:
        return False
    if now.tests_fail:
        return not now.agent.settings.check
    return not (now.later_words or FURTHER_WORK.search(now.request) or CONCLUDING.search(now.request))


def is_to_be_concluded(now: Progress) -> bool:
    """The model would report a commit that it has not made."""
    is_asked_for = now.is_merged and CONCLUDING.search(now.request) and not now.tests_fail
    return bool(is_asked_for and index.unmerged(now.agent.work) and not has_left_conflicts(now))


def how_to_conclude(now: Progress) -> str:
    return f"{NOT_CONCLUDED} Run `git add {shlex.join(index.unmerged(now.agent.work))}`, and go on from there."


def left(now: Progress) -> list[str]:
    """Also after an edit that was refused or could not be written."""
    if not now.is_merged:
        return []
    reported = [line for line in _report(now) if line.startswith(LEFT)]
    return reported or [f"{LEFT}{path}." for path in _to_resolve(now)]


def _to_resolve(now: Progress) -> list[str]:
    return asked.files(now, index.unresolved(now.agent.work))


def remarks(now: Progress) -> list[str]:
    """For the answer: how each conflict was resolved, and what remains to do."""
    if not now.is_merged:
        return []
    unresolved = index.unresolved(now.agent.work)
    spared = sorted(set(unresolved).difference(asked.files(now, unresolved)))
    said = ["\n".join(line for line in _report(now) if not line.startswith(LEFT))]
    if spared:
        said.append(SPARED.format(names(spared)))
    if set(now.changed) & index.unmerged(now.agent.work).keys():
        said.append(UNSTAGED)
    return said


def _report(now: Progress) -> list[str]:
    tries = [turn for turn in now.actions if turn.action == "resolve_conflicts"]
    result = now.result_of(tries[-1]) if tries else None
    return result.text.split("\n") if result and result.status != "refused" else []

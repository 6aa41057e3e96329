"""Settle whether a task is upkeep, and what there is to do."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from extras.guidance.small import testing
from extras.guidance.small.progress import Progress
from extras.guidance.small.sweeps import places
from extras.guidance.small.sweeps.planning import MOST_FILES
from extras.guidance.small.upkeep import reading
from extras.guidance.small.upkeep.describing import annotating, documenting
from extras.guidance.small.upkeep.lint import linting
from extras.guidance.small.upkeep.moves import moving
from extras.guidance.small.upkeep.outcome import Job
from extras.guidance.small.upkeep.reading import Kind
from extras.guidance.small.upkeep.source.draft import Draft
from support.conversation.context.survey import TEST_FILE
from support.errors import Failure

PLANNERS = {
    Kind.MOVE: moving.planned,
    Kind.LINT: linting.planned,
    Kind.HINTS: annotating.planned,
    Kind.DOCSTRINGS: documenting.planned,
}
MOST_CHARS = 20_000  # of a task, with a linter's output


@dataclass
class Plan:
    kinds: list[Kind] = field(default_factory=list)
    is_all: bool = False  # the task asks for nothing else


def plan(now: Progress) -> Plan:
    said = reading.read(now.first_words) if len(now.first_words) <= MOST_CHARS else None
    if not said or not any(map(said.about, Kind)):
        return Plan()
    draft = draft_for(now, said)
    kinds = [kind for kind in Kind if job(kind, said, draft)]
    return Plan(kinds, said.is_covered_by(set(kinds)))


def job(kind: Kind, said: reading.Reading, draft: Draft) -> Job | None:
    """There is none if a file cannot be read or a search is out of time, and the model then gets the task."""
    with suppress(Failure, OSError):
        return PLANNERS[kind](said, draft)
    return None


def draft_for(now: Progress, said: reading.Reading) -> Draft:
    work = now.agent.work
    files = [
        path for path in work.tree.walk(MOST_FILES) if not path.endswith(".py") or not work.is_secret(work.root / path)
    ]
    spared = {*now.forbidden, *places.named(said.spared_files, files)}
    if testing.are_spared(said.task) or re.search(r"\btests?\b(?![\w/])", said.spared_files):
        spared.update(filter(TEST_FILE.search, files))
    return Draft(work, files, spared)

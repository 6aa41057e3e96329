"""The files that git holds unmerged, and their versions."""

from collections import defaultdict

from extras.guidance.small.merges import markers
from extras.guidance.small.merges.markers import Versions
from support import files, textfile
from support.errors import Failure
from support.workspace import git, repository
from tools import Workdir

BASE, OURS, THEIRS = "1", "2", "3"  # git's stages
Stages = dict[str, str]  # the blob of each


def unmerged(work: Workdir) -> dict[str, Stages]:
    found: dict[str, Stages] = defaultdict(dict)
    place = repository.find(work.root)
    for row in repository.tracked(place, work.root, "--unmerged") if place else ():
        fields, _, path = row.partition("\t")
        _, blob, stage = fields.split()
        found[path][stage] = blob
    return dict(found)


def lacks_a_side(stages: Stages) -> bool:
    return OURS not in stages or THEIRS not in stages


def unresolved(work: Workdir) -> list[str]:
    """Not those that have lost their markers, and only wait to be staged."""
    return [path for path, stages in unmerged(work).items() if lacks_a_side(stages) or _may_have_markers(work, path)]


def _may_have_markers(work: Workdir, path: str) -> bool:
    try:
        return work.is_secret(work.root / path) or markers.has_any(textfile.load(work.root / path, files.LARGEST))
    except (Failure, OSError):  # such as a binary file
        return True


def versions(work: Workdir, stages: Stages) -> Versions:
    """A file that both sides have added has an empty base."""
    return Versions(*(_text(work, stages[each]) if each in stages else "" for each in (OURS, BASE, THEIRS)))


def _text(work: Workdir, blob: str) -> str:
    file = textfile.decode(git.attempt(work.root, "cat-file", "blob", blob, env=repository.OFFLINE).stdout)
    return file.plain if file else ""

"""A text with git's conflict markers, as the stretches that merged and the conflicts between them."""

import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from support.errors import Failure
from support.workspace import git

USUAL_SIZE = 7
OWN_SIZE = 41  # of markers that no file's own lines are taken for


@dataclass(frozen=True)
class Conflict:
    ours: str
    theirs: str
    base: str | None = None  # what both were made from, if that is known
    our_label: str = ""
    their_label: str = ""


class Versions(NamedTuple):
    """Of a whole file, in the order that `git merge-file` takes them."""

    ours: str
    base: str
    theirs: str


Piece = str | Conflict


def has_any(text: str) -> bool:
    return bool(_pattern(USUAL_SIZE).search(text))


def split(text: str, their_file: str = "", size: int = USUAL_SIZE) -> list[Piece]:
    """`their_file` tells the marker between the sides from the underline of a heading."""
    pieces: list[Piece] = []
    done = 0
    for found in _pattern(size).finditer(text):
        body = found["body"]
        cuts = [(body[: line.start()], body[line.end() :]) for line in re.finditer(rf"(?m)^={{{size}}}\n", body)]
        if len(cuts) > 1:
            cuts = [(above, below) for above, below in cuts if their_file and below in their_file][:1]
        if not cuts or re.search(rf"(?m)^<{{{size}}} ", body):
            raise Failure("its conflict markers do not pair up.")
        above, theirs = cuts[0]
        ours, *base = re.split(rf"(?m)^\|{{{size}}}(?: .*)?\n", above, maxsplit=1)
        pieces.append(text[done : found.start()])
        pieces.append(Conflict(ours, theirs, base[0] if base else None, found["ours"], found["theirs"]))
        done = found.end()
    return [*pieces, text[done:]]


def _pattern(size: int) -> re.Pattern[str]:
    return re.compile(rf"(?m)^<{{{size}}} (?P<ours>.*)\n(?P<body>(?s:.*?))^>{{{size}}} (?P<theirs>.*)\n?")


def joined(pieces: list[Piece], side: str = "") -> str:
    """With "ours" or "theirs" for each conflict, or else with its markers."""
    texts = (each if isinstance(each, str) else getattr(each, side) if side else _marked(each) for each in pieces)
    return "".join(texts)


def _marked(conflict: Conflict) -> str:
    base = "" if conflict.base is None else f"||||||| base\n{conflict.base}"
    return (
        f"<<<<<<< {conflict.our_label}\n{conflict.ours}{base}=======\n{conflict.theirs}>>>>>>> {conflict.their_label}\n"
    )


def with_bases(pieces: list[Piece], versions: Versions) -> list[Piece]:
    """Merge again, since git's usual markers leave out the base. The result must differ in nothing else."""
    first = next(each for each in pieces if isinstance(each, Conflict))
    as_now = Versions(joined(pieces, "ours"), versions.base, joined(pieces, "theirs"))  # with the user's own edits
    for again in map(_merged, (versions, as_now)):
        if len(again) > 1 and (joined(again, "ours"), joined(again, "theirs")) == (as_now.ours, as_now.theirs):
            labels = {"our_label": first.our_label, "their_label": first.their_label}
            return [each if isinstance(each, str) else replace(each, **labels) for each in again]
    return pieces


def _merged(versions: Versions) -> list[Piece]:
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in versions._asdict().items():
            Path(scratch, name).write_bytes(text.encode(errors="surrogateescape"))
        done = git.attempt(Path(scratch), "merge-file", "-p", "--diff3", f"--marker-size={OWN_SIZE}", *Versions._fields)
    return split(done.stdout.decode(errors="surrogateescape"), size=OWN_SIZE)

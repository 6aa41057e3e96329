"""A small model adds a new version to the end of what it was shown. Put it where a changelog has its newest."""

import re

from extras.guidance.small.editing.documents import sections
from support.workspace.hunks import lines_of

NAME = re.compile(r"(?i)(?:^|/)(?:changelog|changes|history|news|releases)(?:\.(?:md|rst|txt))?$")
HEADING = re.compile(r"(?i)(?:#+ *)?\[?(?:v|version |release )?(\d{1,9}(?:\.\d{1,9})+)")
README = re.compile(r"(?i)(?:^|/)readme(?:\.(?:md|rst|txt))?$")
ELSEWHERE = re.compile(r"(?i)\b(?:at|to) the (?:very )?(?:bottom|end)\b|\b(?:below|after|under) \D{0,12}\d+\.\d")


def is_the_projects(path: str) -> bool:
    """Whether "the changelog" may mean this file."""
    return "/" not in path and bool(NAME.match(path))


def in_order(path: str, before: str, after: str, task: str) -> str:
    """Only where the misplaced section is the one change."""
    start = misplaced(path, before, after, task)
    if not start:
        return after
    old, new = lines_of(before), lines_of(after)
    top, second, *_ = _versions(path, old)
    rest = [index for index in range(start, len(new)) if new[index].strip()]
    section = rest[: len(_filled(new)) - len(_filled(old))]
    if not section or _filled(new[:start] + new[section[-1] + 1 :]) != _filled(old):
        return after
    above_second = "".join(old[:second])
    gap = above_second[len(above_second.rstrip("\n")) :]
    return "".join(old[:top]) + "".join(new[start : section[-1] + 1]).rstrip("\n") + gap + "".join(old[top:])


def misplaced(path: str, before: str, after: str, task: str) -> int | None:
    """The line of a new version that is higher than the first and stands below it, where the newest come first."""
    if ELSEWHERE.search(task):
        return None
    known, written = _versions(path, lines_of(before)), _versions(path, lines_of(after))
    added = [(index, version) for index, version in written.items() if version not in known.values()]
    if len(known) < 2 or len(added) != 1:
        return None
    (start, version), (top, second, *_) = added[0], known
    return start if version > known[top] >= known[second] and start != min(written) else None


def lost(path: str, before: str, after: str) -> list[str]:
    """The versions that have no heading any more."""
    old, new = (_versions(path, lines_of(text)).values() for text in (before, after))
    return [".".join(map(str, version)) for version in old if version not in new]


def as_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.removeprefix("v").split(".")))


def _versions(path: str, lines: list[str]) -> dict[int, tuple[int, ...]]:
    """The version of each heading, by its line. A changelog without headings is a list with an item for each."""
    span = range(len(lines)) if NAME.search(path) else None
    if README.search(path):
        span = sections.named(lines, "in the changelog")
    for bullets in ("", "-* "):
        headings = {index: HEADING.match(lines[index].lstrip(bullets)) for index in span or ()}
        if any(headings.values()):
            return {index: as_numbers(found[1]) for index, found in headings.items() if found}
    return {}


def _filled(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]

"""A small model adds a new version to the end of what it was shown. Put it where a changelog has its newest."""

import re

from support.workspace.hunks import lines_of

NAME = re.compile(r"(?i)(?:^|/)(?:changelog|changes|history|news|releases)(?:\.(?:md|rst|txt))?$")
VERSION = r"\d{1,9}(?:\.\d{1,9})+"
HEADING = re.compile(rf"(?i)(?:#+ *)?\[?(?:v|version |release )?({VERSION})")
ELSEWHERE = re.compile(r"(?i)\b(?:at|to) the (?:very )?(?:bottom|end)\b|\b(?:below|after|under) \D{0,12}\d+\.\d")


def in_order(path: str, before: str, after: str, task: str) -> str:
    """Only where the one change is a section for a version that is higher than the first, and the newest come first."""
    if not NAME.search(path) or ELSEWHERE.search(task):
        return after
    old, new = lines_of(before), lines_of(after)
    known, written = _versions(old), _versions(new)
    added = [(index, version) for index, version in written.items() if version not in known.values()]
    if len(known) < 2 or len(added) != 1:
        return after
    (start, version), (top, second, *_) = added[0], known
    if not version > known[top] >= known[second] or start == min(written):
        return after
    rest = [index for index in range(start, len(new)) if new[index].strip()]
    section = rest[: len(_filled(new)) - len(_filled(old))]
    if not section or _filled(new[:start] + new[section[-1] + 1 :]) != _filled(old):
        return after
    above_second = "".join(old[:second])
    gap = above_second[len(above_second.rstrip("\n")) :]
    return "".join(old[:top]) + "".join(new[start : section[-1] + 1]).rstrip("\n") + gap + "".join(old[top:])


def end_of_newest(path: str, lines: list[str], said: str) -> int:
    """Where the first section ends, if a higher version is spoken of; otherwise 0. Older ones would get stray lines."""
    known = _versions(lines) if NAME.search(path) and not ELSEWHERE.search(said) else {}
    if len(known) < 2:
        return 0
    top, second, *_ = known
    spoken = [_numbers(each) for each in re.findall(rf"(?<![\d.]){VERSION}", said)]
    is_new = any(version > known[top] for version in spoken) and not set(spoken) & (set(known.values()) - {known[top]})
    if not is_new or known[top] < known[second]:
        return 0
    return 1 + max(index for index in range(second) if lines[index].strip())


def lost(path: str, before: str, after: str) -> list[str]:
    """The versions that have no heading any more."""
    if not NAME.search(path):
        return []
    old, new = (_versions(lines_of(text)).values() for text in (before, after))
    return [".".join(map(str, version)) for version in old if version not in new]


def _versions(lines: list[str]) -> dict[int, tuple[int, ...]]:
    """The version of each heading, by its line."""
    headings = {index: HEADING.match(line) for index, line in enumerate(lines)}
    return {index: _numbers(found[1]) for index, found in headings.items() if found}


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _filled(lines: list[str]) -> list[str]:
    return [line.strip() for line in lines if line.strip()]

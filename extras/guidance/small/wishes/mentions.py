"""Which of the files and definitions that a task mentions it wants changed. This goes by English words alone."""

import re
from collections.abc import Collection

from extras.guidance.small import wishes
from extras.guidance.small.editing import wording

CLAUSE_END = (
    rf"(?=[.!?](?:\s|$)|[;\n)]|$|,? (?:but|just|only|then)\b|(?:,? and|,) {wishes.LEAD_IN}{wishes.COMMON_VERB}\b)"
)
LISTED = r"[^\s,]++(?:(?:,? (?:and|or)|,) (?:the )?(?=[^\s,]*\.\w|README)[^\s,]++){0,8}"  # files
UNWANTED = re.compile(
    rf"(?i)\b{wording.DO_NOT} (?:touch|chang|modif|edit|updat|alter|add|mention|bother)(?:\(\)|.){{0,200}}?{CLAUSE_END}"
    rf"|\b(?:leave|keep) (?:the )?{LISTED} (?:file )?(?:alone|untouched|unchanged|as (?:it |they )?(?:is|are))"
    rf"|(?<!\S){LISTED} (?:(?:should|must|can) (?:not (?:change|be \w+ed)|stay|remain)|stays|is (?:fine|correct))"
    rf"|(?:\bexcept|\bbut not|, not) (?:in |for )?(?:the )?{LISTED}"
)
FORBIDDEN = re.compile(
    rf"(?i)\b{wording.DO_NOT} (?:touch|chang|modify|edit)\w* (?:the )?({LISTED})(?:(?<=[.!;)])|(?=[,\n]|$))"
    rf"|\bleave (?:the )?({LISTED}) (?:alone|untouched|unchanged)\b"
)
SOURCE = re.compile(
    r"(?i)\b(?:(?:like|as)(?: \w+ed| shown| done)? in|(?:described|documented|specified|explained) in|according to"
    rf"|based on|similar to|to match|see) (?:the )?{LISTED}"
    rf"|\b(?:as|what|like) (?:the )?{LISTED} (?:says|does|has|describes|shows|specifies|documents)\b"
)
CHANGELOG = re.compile(
    r"(?i)\b(?:in|to|into|update) the change ?log(?=\W*$|[.,;:]|"
    r" (?:that|and|as|under|for|with|too|to|about|saying|accordingly|file)\b)|\bchange ?log (?:entry|note|line)\b"
)
NAME = r"`?(?:\w+\.)?\w+(?:\(\))?`?"
NAMES = re.compile(rf"(?<![\w.`]){NAME}(?:, {NAME}){{0,8}},? and {NAME}")
RELATING = re.compile(r"(?i)\b(?:between|us(?:es?|ing)|call(?:s|ing)?|like|from|with|by|than)(?: the| both)? $")


def to_change(task: str) -> str:
    """The task without its words on what is to stay, or only to be looked at."""
    return SOURCE.sub(" ", UNWANTED.sub(" ", wording.plain(task)))


def forbidden(task: str, files: list[str]) -> list[str]:
    """The files that are to stay as a whole. "Don't change the table in README.md" leaves room for an edit."""
    listed = " ".join(found[1] or found[2] for found in FORBIDDEN.finditer(wording.plain(task)))
    names = {name.rstrip(".") for name in re.findall(r"[\w./-]+", listed)}
    readmes = [path for path in files if path.startswith("README.") and "README" in map(str.upper, names)]
    return readmes + [path for path in files if "." in path and names & {path, path.rpartition("/")[2]}]


def left_of_lists(task: str, defined: Collection[str], changed: Collection[str]) -> list[str]:
    """In "Give Cart and Order a total", the one that is as it was once the other has changed."""
    left = []
    for found in NAMES.finditer(task):
        listed = [name for name in re.findall(r"\w+\b(?!\.)", found[0]) if name in defined]
        if any(name in changed for name in listed) and not RELATING.search(task[: found.start()]):
            left += [name for name in listed if name not in changed]
    return left

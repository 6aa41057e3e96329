"""The files that words such as "the docs", "src/" or "the release workflow" stand for."""

import re
from collections.abc import Callable
from fnmatch import fnmatch

from extras.guidance.small import excerpts
from extras.guidance.small.configs import finding, topics
from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.renaming import LOCK_FILE
from extras.guidance.verifying import is_prose
from support.conversation.context.survey import TEST_FILE
from support.workspace import syntax

GENERATED = re.compile(
    rf"{LOCK_FILE.pattern}|{finding.GENERATED.pattern}|(?:^|/)PKG-INFO$|\.min\.\w+$|\.map$"
    r"|(?:^|/)(?:_?vendor(?:ed)?|third.party|node_modules)/"
)
RELEASE_NOTES = re.compile(r"(?i)(?:^|/)(?:release.?notes|changelog\.d|newsfragments)\b")
BY_STEM = re.compile(r"[A-Z_]{4,}|(?i:readme|licen[cs]e|makefile)")
# Words that say nothing of which file or line is meant.
GENERIC = re.compile(
    r"(?i)(?!as$)(?:the|an?|all|any|every|each|both|our|my|this|that|these|those|it|them|we|i|you|there|please|still|now"
    r"|of|from|for|to|on|at|in|with|and|or|everywhere"
    r"|is|are|was|were|be|been|has|have|should|must|can|could|let|say|read|point|use|call(?:ed)?|renamed|spell(?:ed|t)?"
    r"|whole|entire|old|new|default|current|pinned|own|other|existing|remaining|few|several|deprecated|retiring|they|write"
    r"|github|gh|action|package|project|repo|repository|codebase|tree|branch|org|organi[sz]ation|account|username"
    r"|file|folder|director(?:y|ie)|module|place|spot|line|header|function|job|runner|link|url|badge|reference|occurrence"
    r"|mention|instance|usage|word|term|string|text|name|spelling|typo|value|number|year"
    r"|consistency|clarity|reproducibility|compatibility|good|me|once|only|time)s?"
)
EACH = re.compile(r"(?i)every|each|any")
MOST_WORDS = 8  # for one place


GROUPS: dict[str, Callable[[str], object]] = {
    r"docs?|documentation": lambda path: is_prose(path) or re.match(r"docs?/", path),
    r"workflows?|ci|runners|jobs": re.compile(topics.CI).match,
    r"tests?|suite": TEST_FILE.search,
    r"sources?|code|library": excerpts.is_code,
    r"python(?= file)": lambda path: path.endswith(syntax.PYTHON),
    r"markdown": lambda path: path.endswith(".md"),
}


def usual(files: list[str]) -> list[str]:
    """What is generated or tells of the past changes only if the task names it."""
    aside = (GENERATED, RELEASE_NOTES, changelogs.NAME)
    return [path for path in files if not any(pattern.search(path) for pattern in aside)]


def telling(words: str) -> list[str]:
    return [word for word in re.findall(r"[\w./@-]*\w", re.sub(r"['’]s\b", "", words)) if not GENERIC.fullmatch(word)]


def named(words: str, files: list[str]) -> list[str]:
    """By a path, a name or a pattern, or by a folder with its slash."""
    found: list[str] = []
    for word in re.findall(r"[\w./*-]*[\w/]", words):
        name = word.removeprefix("./")
        if name.lower() == "changelog":
            found += filter(changelogs.is_the_projects, files)
        elif name in files:
            found.append(name)
        elif BY_STEM.fullmatch(name):
            found += [path for path in files if path.partition(".")[0].lower() == name.lower()]
        elif "." in name or "/" in name:
            patterns = [f"*{name}" if name.startswith(".") else f"*/{name}", f"*/{name.rstrip('/')}/*"]
            matching = [path for path in files if any(fnmatch(f"/{path}", each) for each in patterns)]
            found += usual(matching) or matching
    return found


def meant(item: str, files: list[str]) -> list[str]:
    """For the words of one place. There are none if it is no file, as in "the error messages"."""
    if found := named(item, files):
        return found
    words = telling(item)
    last = re.sub(r"(?i) files?$", "", item).rpartition(" ")[2]
    for said, is_member in GROUPS.items():
        if re.search(rf"(?i)(?:^| )(?:{said})(?: files?)?$", item):
            members = list(filter(is_member, usual(files)))
            own = [path for path in members if any(word != last and word.lower() in path.lower() for word in words)]
            is_one_of_many = last.lower() in ("workflow", "test") and len(members) > 1 and not EACH.match(item)
            return own or ([] if is_one_of_many else members)
    return [path for path in usual(files) if words and words[-1] in path.split("/")[:-1]]


def mentioned(words: str, files: list[str]) -> list[str]:
    """For a list of places among other words: "leave the docs and the tests alone"."""
    found = named(words, files)
    for item in re.split(r",|\b(?:and|or|in)\b", words):
        each = item.rstrip(".;:!?) ").split()[:MOST_WORDS]
        longest_first = (meant(" ".join(each[:end]), files) for end in range(len(each), 0, -1))
        found += next(filter(None, longest_first), [])
    return found

"""The lines that a task points to by number. A model cannot count lines, and may not be shown those at all."""

import difflib
import re
from dataclasses import dataclass, replace

from extras.guidance.small.editing import splitting
from extras.guidance.small.editing.documents import fences
from extras.guidance.small.editing.splitting import Part
from support.workspace.hunks import lines_of

MOST_CHARS = 4000  # of a task
MOST = 4
NUMBERS = r"L?(\d{1,6})(?:(?: ?[-–] ?| to | through )L?(\d{1,6}))?\b"
PATH = re.compile(r"[\w./\\-]*\w")
ATTACHED = re.compile(rf"(?::|#|\((?=\d+,\d+\))){NUMBERS}")  # a.py:12, a.py#L12-L15 and a.ts(12,3)
SPOKEN = re.compile(rf"(?i)\b(?:lines? |(?-i:(?=L\d)))((?:{NUMBERS}(?:,? and |, | & )?){{1,{MOST}}})")
BELONGING = re.compile(r"(?i)\)? (?:of|in|from) (?:the )?(?:file )?@?[`\"']?")
FRAME = re.compile(r"""File "[^"\n]+", line \d+|(?m:^\s+at .*:\d+\)?$)""")  # of a traceback
INSTALLED = re.compile(r"/lib/python\d|/node_modules/")


@dataclass(frozen=True)
class Location:
    path: str
    first: int  # counted from 1
    last: int

    def lines_in(self, text: str) -> str:
        return "".join(lines_of(text)[self.first - 1 : self.last])

    def is_in(self, said: str) -> bool:
        """Whether a piece of the task, or a model's words for a change, has this one's number."""
        return bool(re.search(rf"(?i)(?:[:#(]|\bL|\blines? (?:\d+\D{{1,6}}){{0,3}}){self.first}\b", said))


def find(task: str, files: list[str]) -> list[Location]:
    """In the task's order. Of a Python traceback the innermost frames come first."""
    task = task[:MOST_CHARS]
    if not re.search(r"(?i)[:#(L]\d|lines? \d", task):
        return []
    mentions = _files_mentioned(task, files)
    found = [(word.start(), name, [ATTACHED.match(task, word.end())]) for word, name in mentions]
    for spoken in SPOKEN.finditer(task):
        if not task[: spoken.start()].endswith(("#", "-")):
            found.append((spoken.start(), _file_of(spoken, mentions), list(re.finditer(NUMBERS, spoken[1]))))
    located = [
        Location(name, int(numbers[1]), max(int(numbers[1]), int(numbers[2] or 0)))
        for _, name, every in sorted(found, key=lambda each: each[0], reverse="most recent call last" in task)
        for numbers in every
        if name and numbers and int(numbers[1])
    ]
    return list(dict.fromkeys(located))[:MOST]


def _files_mentioned(task: str, files: list[str]) -> list[tuple[re.Match[str], str]]:
    """Each with the project's file that it is, or with "" if it is another's or could be several."""
    namesakes: dict[str, list[str]] = {}
    for name in files:
        namesakes.setdefault(name.rpartition("/")[2], []).append(name)
    mentions = []
    for word in PATH.finditer(task):
        path = "/" + word[0].replace("\\", "/").removeprefix("./")
        known = namesakes.get(path.rpartition("/")[2], [])
        fitting = sorted((name for name in known if path.endswith(f"/{name}")), key=len)[-1:]
        fitting = fitting or [name for name in known if name.endswith(path)]
        if known or re.search(r"./.*\.\w+$", path):
            mentions.append((word, fitting[0] if len(fitting) == 1 and not INSTALLED.search(path) else ""))
    return mentions


def _file_of(spoken: re.Match[str], mentions: list[tuple[re.Match[str], str]]) -> str:
    """The one in "line 12 of a.py", else the last one before, else the first."""
    link = BELONGING.match(spoken.string, spoken.end())
    own = [name for word, name in mentions if link and word.start() == link.end()]
    before = [name for word, name in mentions if word.start() < spoken.start()]
    return (own or before[-1:] or [name for _, name in mentions] or [""])[0]


def moved(location: Location, before: str, after: str) -> Location:
    """Where its lines are after an edit."""
    if before == after:
        return location
    runs = difflib.SequenceMatcher(None, lines_of(before), lines_of(after)).get_opcodes()

    def now_at(number: int) -> int:
        for _, start, end, new_start, new_end in runs:
            if start < number <= end:
                return max(min(new_start + number - start, new_end), 1)
        return number

    return replace(location, first=now_at(location.first), last=now_at(location.last))


def parts_at(location: Location, text: str, most_chars: int) -> list[Part]:
    """The parts of a long file that hold its lines. There are none if the file has no such line."""
    lines = lines_of(text)
    if location.first > len(lines):
        return []
    every = splitting.split(location.path, text, most_chars)
    around = [part for part in every if part.start < location.last and location.first <= part.end]
    return around[:MOST] or [fences.window(location.path, lines, location.first - 1, most_chars)]

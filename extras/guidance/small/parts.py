"""Choose the lines that a small model writes anew: all of a short file, a function or a window of a long one."""

import textwrap
from collections import Counter
from dataclasses import dataclass

from support.conversation.context.survey import words
from support.workspace import syntax
from support.workspace.hunks import lines_of

MOST_CHARS = 5000
WINDOW_LINES = 40


@dataclass(frozen=True)
class Part:
    lines: list[str]  # of the whole file
    start: int
    end: int

    @property
    def text(self) -> str:
        return "".join(self.lines[self.start : self.end])

    @property
    def is_whole(self) -> bool:
        return (self.start, self.end) == (0, len(self.lines))

    def replaced_by(self, code: str) -> str:
        """The whole file. A model often moves a method to the left margin, so its indentation is put back."""
        indentation = _margin(self.text)
        if indentation and not _margin(code):
            code = textwrap.indent(code, indentation)
        return "".join([*self.lines[: self.start], code, *self.lines[self.end :]])


def _margin(text: str) -> str:
    margins = [line[: len(line) - len(line.lstrip())] for line in text.splitlines() if line.strip()]
    return min(margins, key=len, default="")


def to_rewrite(path: str, text: str, change: str, task: str, most_chars: int) -> Part:
    lines, most_chars = lines_of(text), min(most_chars, MOST_CHARS)
    if len(text) <= most_chars:
        return Part(lines, 0, len(lines))
    definitions = {each.name: Part(lines, each.first - 1, each.last) for each in syntax.definitions(path, text)}
    definitions = {name: part for name, part in definitions.items() if len(part.text) <= most_chars}
    for said in (change, task):
        named = [
            name for name in definitions if name.rpartition(".")[2] in words(said) and name.rpartition(".")[2] in said
        ]
        if named:
            return definitions[max(named, key=len)]
    line = _closest_line(lines, words(change) | words(task))
    around = [part for part in definitions.values() if part.start <= line < part.end]
    if around:
        return around[-1]
    part = Part(lines, max(0, line - WINDOW_LINES // 2), min(len(lines), line + WINDOW_LINES // 2))
    return part if len(part.text) <= most_chars else Part(lines, line, line + 1)


def _closest_line(lines: list[str], wanted: set[str]) -> int:
    """The line that shares the rarest words with the request; of equals the last, where new things go."""
    shared = [wanted & words(line) for line in lines]
    frequency = Counter(word for found in shared for word in found)
    return max(reversed(range(len(lines))), key=lambda index: sum(1 / frequency[word] for word in shared[index]))

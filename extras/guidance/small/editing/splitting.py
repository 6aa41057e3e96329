"""Split a long source file into parts that a small model can write anew: functions, and the paragraphs between them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from extras.guidance.small.editing import comments, indentation
from support.workspace import syntax
from support.workspace.hunks import lines_of

WINDOW_LINES = 40
FEWEST_LINES = 4
ASSIGNMENT = re.compile(r"(?m)^[ \t]*(?:\w+ )*(\w+)(?::[^=\n]+)? *=(?!=)")


@dataclass(frozen=True)
class Part:
    lines: list[str]  # of the whole file
    start: int
    end: int
    name: str = ""  # of the definition that these lines are: `Cart.total`
    owner: str = ""  # of the definition that they stand in: `Cart`

    @property
    def text(self) -> str:
        return "".join(self.lines[self.start : self.end])

    @property
    def is_whole(self) -> bool:
        return (self.start, self.end) == (0, len(self.lines))

    @property
    def defines(self) -> list[str]:
        """The function's own name, or the names that a paragraph assigns to."""
        return [self.name.rpartition(".")[2]] if self.name else ASSIGNMENT.findall(self.text)

    @property
    def label(self) -> str:
        if self.name:
            return f"the method {self.name}" if self.owner else f"the module-level {self.name}"
        return f"the lines that begin with `{self.lines[self.start].strip()[:80]}`"

    def replaced_by(self, code: str) -> str:
        """The whole file."""
        return "".join([*self.lines[: self.start], self.indented(code), *self.lines[self.end :]])

    def standing_in(self, text: str) -> str:
        """What a new text of the file has in the place of these lines."""
        lines = lines_of(text)
        return "".join(lines[self.start : len(lines) - len(self.lines) + self.end])

    def indented(self, code: str) -> str:
        """A model often moves a method to the left margin, or indents a function like a method."""
        given = indentation.outer_margin(code)
        if not given:
            return indentation.moved(code, indentation.outer_margin(self.text), self.text)
        own = margin(self.lines[self.start]) if self.name else given
        return code if own == given else indentation.moved(code, own, self.text)


def margin(text: str) -> str:
    margins = [line[: len(line) - len(line.lstrip())] for line in text.splitlines() if line.strip()]
    return min(margins, key=len, default="")


def outside(text: str, definitions: list[syntax.Definition]) -> list[str]:
    """The lines that are in none of them and not blank, without their margins."""
    inside = {number for each in definitions for number in range(each.first, each.last + 1)}
    return [line.strip() for number, line in enumerate(lines_of(text), 1) if number not in inside and line.strip()]


def split(path: str, text: str, most_chars: int) -> list[Part]:
    """The parts in order. There are none if the file has no definitions."""
    lines, definitions = lines_of(text), syntax.definitions(path, text)
    if not definitions:
        return []
    holders = {each.name.rpartition(".")[0] for each in definitions}
    owners = [""] * len(lines)
    functions = []
    for each in definitions:
        part = Part(lines, each.first - 1, each.last, each.name, each.name.rpartition(".")[0])
        if each.name in holders or len(part.text) > most_chars:
            # A paragraph's owner is that of its first line, which outside Python may be the doc comment.
            start = part.start if path.endswith(syntax.PYTHON) else comments.start_above(lines, part.start)
            owners[start : part.end] = [each.name] * (part.end - start)
        else:
            functions.append(part)
    taken = {index for part in functions for index in range(part.start, part.end)}
    free = [index for index, line in enumerate(lines) if line.strip() and index not in taken]
    paragraphs = [Part(lines, run.start, run.stop, owner=owners[run.start]) for run in _runs(free)]
    return sorted(
        (part for part in functions + paragraphs if len(part.text) <= most_chars), key=lambda part: part.start
    )


def _runs(numbers: list[int]) -> Iterator[range]:
    first = 0
    for index, number in enumerate(numbers, 1):
        if numbers[index : index + 1] != [number + 1] or index - first == WINDOW_LINES:
            yield range(numbers[first], number + 1)
            first = index


def window(lines: list[str], line: int, most_chars: int, size: int = WINDOW_LINES) -> Part:
    """The lines around one, without the pieces of paragraphs at either end, which a model would drop or complete."""
    start, end = max(0, line - size // 2), min(len(lines), line + size // 2)
    blank = [index for index in range(start, end) if not lines[index].strip()]
    if start and lines[start - 1].strip() and lines[start].strip():
        start = min((index + 1 for index in blank if index < line), default=start)
    if end < len(lines) and lines[end - 1].strip() and lines[end].strip():
        items = [index for index in range(line + 1, end + 1) if lines[index].startswith(("- ", "* "))]
        end = max((index for index in blank if index > line), default=end)
        if end - start < FEWEST_LINES:  # just the heading of a long list, which would not show how entries look
            end = max([end, *items[:FEWEST_LINES]])
    part = Part(lines, start, end)
    return part if len(part.text) <= most_chars else Part(lines, line, line + 1)

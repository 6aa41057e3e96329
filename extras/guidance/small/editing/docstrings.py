"""Keep a Python function's docstring out of a small model's hands: it copies one slowly, and drops or rewords lines."""

import ast
import re
from dataclasses import dataclass

from extras.guidance.small.editing import comments, wording
from extras.guidance.small.editing.splitting import Part, margin
from support.workspace import syntax
from support.workspace.hunks import lines_of

CALLED_FOR = re.compile(r"(?i)\bdoc(?:string|test|ument)")
END_OF_SUMMARY = re.compile(r"(?<=[.!?])\s|\n\s*\n")
OVERLOAD = re.compile(r"(?m)^\s*@(?:\w+\.)?overload\b")
Node = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class Kept:
    part: Part
    start: int  # the docstring's lines in the file
    end: int
    summary: str
    namesakes_above: int  # a property's setter has the name of its getter

    @property
    def shown(self) -> str:
        """The part, with just the docstring's first sentence."""
        lines, part = self.part.lines, self.part
        if self.end - self.start == 1:
            return part.text
        short = f'{margin(lines[self.start])}"""{self.summary}"""\n'
        return "".join([*lines[part.start : self.start], short, *lines[self.end : part.end]])

    def put_back(self, path: str, after: str) -> str | None:
        """The new file with the docstring as it was. None if the function has gone, or has no lines to put it on."""
        if syntax.problem(path, after):
            return after
        lines = lines_of(after)
        namesakes = _namesakes(path, after, self.part)
        if len(namesakes) <= self.namesakes_above:
            return None
        place = lines_for(lines, _node(after, namesakes[self.namesakes_above].line))
        if place is None:
            return None
        return "".join([*lines[: place.start], *self.part.lines[self.start : self.end], *lines[place.stop :]])


def kept(path: str, part: Part, task: str, change: str) -> Kept | None:
    """None if the part has no docstring, or the docstring may be what is to change."""
    if (
        not (part.name and path.endswith(syntax.PYTHON))
        or comments.CALLED_FOR.search(task)
        or CALLED_FOR.search(change)
    ):
        return None
    text = "".join(part.lines)
    namesakes = _namesakes(path, text, part)
    index = [each.first - 1 for each in namesakes].index(part.start)
    node = _node(text, namesakes[index].line)
    words, place = ast.get_docstring(node), lines_for(part.lines, node)
    if not words or not place or _is_quoted(words, task):
        return None
    summary = " ".join(END_OF_SUMMARY.split(words, 1)[0].split())[:200]
    return Kept(part, place.start, place.stop, summary.replace("\\", "").replace('"', "'"), index)


def _namesakes(path: str, text: str, part: Part) -> list[syntax.Definition]:
    """Overload stubs count only for a part that is one, since a reply may put new ones above their function."""
    lines = lines_of(text)
    found = [each for each in syntax.definitions(path, text) if each.name == part.name]
    stubs = [each for each in found if OVERLOAD.search("".join(lines[each.first - 1 : each.line]))]
    is_stub = OVERLOAD.search(re.split(r"(?m)^\s*(?:async def|def|class) ", part.text)[0])
    return stubs if is_stub else [each for each in found if each not in stubs]


def _is_quoted(docstring: str, task: str) -> bool:
    """As in "Change 'teh' to 'the' in total". Backticks mark code, which a docstring only mentions."""
    quoted = wording.quotations(task[:2000].replace("`", ""))
    return any(len(each) > 2 and each in wording.plain(docstring) for each in quoted)


def _node(text: str, line: int) -> Node:
    return next(node for node in ast.walk(syntax.tree(text)) if isinstance(node, Node) and node.lineno == line)


def lines_for(lines: list[str], node: Node) -> range | None:
    """The docstring's lines, or the empty range where one belongs. None if other code shares such a line."""
    first, *others = node.body
    start = min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1
    if lines[first.lineno - 1].encode()[: first.col_offset].strip():
        return None
    if ast.get_docstring(node) is not None:
        end = first.end_lineno or first.lineno
        return None if others and others[0].lineno == end else range(start, end)
    while lines[start - 1].strip()[:1] in ("", "#"):
        start -= 1
    return range(start, start)

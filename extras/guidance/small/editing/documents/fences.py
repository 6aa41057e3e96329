"""Keep the code blocks of a Markdown file whole. A small model mixes up their fences with that of its own reply."""

import re

from extras.guidance.small.editing import splitting
from extras.guidance.small.editing.splitting import Part
from support.workspace.hunks import lines_of

MARKDOWN = (".md", ".markdown", ".mdx")
FENCE = re.compile(r"[\s>]*(`{3,}|~{3,})([^`]*)$")


def window(path: str, lines: list[str], line: int, most_chars: int, size: int = splitting.WINDOW_LINES) -> Part:
    """The lines around one. A model closes a block that is cut, so only a long one that holds this line is."""
    plain = splitting.window(lines, line, most_chars, size)
    start, end = plain.start, plain.end
    for block in _blocks(path, lines):
        if not (block.start < start < block.stop or block.start < end < block.stop):
            continue
        wider = Part(lines, min(start, block.start), max(end, block.stop))
        if len(block) <= size and len(wider.text) <= most_chars:
            start, end = wider.start, wider.end
        elif line < block.start:
            end = block.start
        elif line >= block.stop:
            start = block.stop
    return Part(lines, start, end)


def with_tildes(path: str, text: str) -> str:
    """The text as it is shown for a rewrite. Among backticks, a model cannot tell where its own reply ends."""
    return _swapped(text, "`", "~") if path.endswith(MARKDOWN) and "~~~" not in text else text


def with_backticks(path: str, old: str, new: str) -> str:
    return new if with_tildes(path, old) == old else _swapped(new, "~", "`")


def _swapped(text: str, old: str, new: str) -> str:
    """Also in a fence that has both, as a model's may."""
    return re.sub(r"(?m)^[ \t>]*[`~]{3,}(?=[^`~\n]*$)", lambda fence: fence[0].replace(old, new), text)


def completed(path: str, part: Part, code: str) -> str:
    """A reply without a spare fence at its end, or with the one that it has taken for its own."""
    old, new = lines_of(part.text.rstrip() + "\n"), lines_of(code)
    spare = sum(bool(FENCE.match(line)) for line in new) - sum(bool(FENCE.match(line)) for line in old)
    if spare > 0 and FENCE.match(new[-1]):
        other = "".join(new[:-1])
    elif spare < 0 and new and FENCE.match(old[-1]):
        other = code + old[-1]
    else:
        return code
    return min(code, other, key=lambda text: faults(path, part.replaced_by(text)))


def faults(path: str, text: str) -> int:
    """How many blocks lack their closing fence, and so run on to the end or over the start of the next."""
    lines, count = lines_of(text), 0
    for block in _blocks(path, lines):
        opening, *inner = (FENCE.match(line) for line in lines[block.start : block.stop])
        closing = [each for each in inner if each and opening and each[1].startswith(opening[1])]
        count += bool(opening) and (len(closing) != 1 or bool(closing[0][2].strip()))
    return count


def _blocks(path: str, lines: list[str]) -> list[range]:
    if not path.endswith(MARKDOWN):
        return []
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse("".join(lines))
    return [range(*token.map) for token in tokens if token.type == "fence" and token.map]

"""Turn untrusted text into HTML in which it stays text."""

import html
import re
import time
from collections.abc import Iterable

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

from support.console import describing
from support.text import visible

ADDRESS = re.compile(r"(https?://[-\w.:/%~\[\]]*[\w/])", re.ASCII)
MARKS = re.compile(r"\*+|_+")
BOLD_MARK = re.compile(r"""(?<![^\s(\["'])\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*(?![^\s.,:;!?)\]"'])""")


def _literal_marks(state: StateInline, silent: bool) -> bool:
    """`__init__.py`, `2*3*4` and `src/*.py` are far more common here than italics, so only **bold** is markup."""
    marks = MARKS.match(state.src, state.pos, state.posMax)
    if not marks or BOLD_MARK.match(state.src, state.pos):
        return False
    if not silent:
        state.pending += marks[0]
    state.pos = marks.end()
    return True


# An image would be fetched, a link's words can hide where it leads, and an entity can spell a hidden character.
# The other rules would take characters out of paths and patterns.
MARKDOWN = MarkdownIt("js-default", {"breaks": True})
MARKDOWN.disable(["image", "link", "autolink", "reference", "entity", "escape", "strikethrough"])
MARKDOWN.inline.ruler.before("emphasis", "literal_marks", _literal_marks)


def escaped(text: str) -> str:
    return html.escape(visible(text))


def box(kind: str, inner: str, tag: str = "div") -> str:
    """An element around HTML that is already safe. Nothing inside, no element."""
    return f'<{tag} class="{kind}">{inner}</{tag}>' if inner else ""


def words(kind: str, text: str, tag: str = "div") -> str:
    return box(kind, escaped(text), tag)


def linked(kind: str, text: str) -> str:
    """Like `words`, but each web address is a link that shows where it leads."""
    parts = [escaped(part) for part in ADDRESS.split(text)]
    parts[1::2] = [f'<a href="{each}" target="_blank" rel="noreferrer">{each}</a>' for each in parts[1::2]]
    return box(kind, "".join(parts))


def markdown(text: str) -> str:
    return box("markdown", MARKDOWN.render(visible(text.replace("\r\n", "\n"))))


def lines(styled: Iterable[describing.Line]) -> str:
    return "".join(words(f"line {style}", text or " ") for style, text in styled)


def code(text: str, kind: str = "") -> str:
    """A command, its output or a diff, whole."""
    return box(f"code {kind}", lines(describing.coloured(text.removesuffix("\n")))) if text else ""


def details(summary: str, inner: str, is_open: bool = False) -> str:
    start = "<details open>" if is_open else "<details>"
    return f"{start}<summary>{summary}</summary>{inner}</details>"


def folded(text: str, most: int, keep_end: bool = False) -> str:
    """All of a text: about `most` lines of its start or its end in view, and the rest one click away."""
    styled = list(describing.coloured(text.replace("\r\n", "\n").rstrip("\n")))
    if len(styled) <= most + 2:
        return lines(styled)
    hidden = len(styled) - most
    if keep_end:
        return details(f"{hidden:,} earlier lines", lines(styled[:hidden])) + lines(styled[hidden:])
    return lines(styled[:most]) + details(f"{hidden:,} more lines", lines(styled[most:]))


def clock(when: float | None = None, form: str = "%H:%M:%S") -> str:
    return words("dim", time.strftime(form, time.localtime(when)), "span")


def named(number: int, kind: str, inner: str) -> str:
    """Something to decide on. The button that decides it sends this number back."""
    return f'<div class="{kind}" data-number="{number}">{inner}</div>'


def button(label: str, route: str, number: int = 0, value: str = "") -> str:
    """A button in a list. It sends its own number and value to the route."""
    sent = f'data-route="{route}" data-item="{number}" data-value="{html.escape(value)}"'
    return f'<button class="small" {sent}>{escaped(label)}</button>'


def row(text: str, control: str = "", kind: str = "") -> str:
    """An item of a list, with its button. Both are HTML."""
    return box(f"item {kind}", box("about", text) + control)

"""Turn untrusted text into HTML in which it stays text."""

import html
import re
import time
from collections.abc import Iterable

from support.console import describing, markdown_parser
from support.text import visible

ADDRESS = re.compile(r"(https?://[-\w.:/%~\[\]]*[\w/])", re.ASCII)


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
    return box("markdown", markdown_parser.as_html(text))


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


def way_to_whole_diff(path: str, is_cut: bool) -> str:
    return words("remark dim", f"/diff {path} shows all of it.") if is_cut else ""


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

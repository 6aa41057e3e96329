"""Turn untrusted text into HTML in which it stays text."""

import html
from collections.abc import Iterable

from markdown_it import MarkdownIt

from support.console import describing
from support.text import visible

# An image would be fetched, a link's words can hide where it leads, and an entity can spell a hidden character.
MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "link", "autolink", "reference", "entity"])


def escaped(text: str) -> str:
    return html.escape(visible(text))


def box(kind: str, inner: str, tag: str = "div") -> str:
    """An element around HTML that is already safe. Nothing inside, no element."""
    return f'<{tag} class="{kind}">{inner}</{tag}>' if inner else ""


def words(kind: str, text: str, tag: str = "div") -> str:
    return box(kind, escaped(text), tag)


def markdown(text: str) -> str:
    return box("markdown", MARKDOWN.render(visible(text.replace("\r\n", "\n"))))


def lines(styled: Iterable[describing.Line]) -> str:
    return "".join(words(f"line {style}", text or " ") for style, text in styled)


def code(text: str, kind: str = "") -> str:
    """A command, its output or a diff, whole."""
    return box(f"code {kind}", lines(describing.coloured(text.removesuffix("\n")))) if text else ""


def named(number: int, kind: str, inner: str) -> str:
    """Something to decide on. The button that decides it sends this number back."""
    return f'<div class="{kind}" data-number="{number}">{inner}</div>'

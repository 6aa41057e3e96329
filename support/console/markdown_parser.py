"""Read an answer's Markdown so that no character of a path, a type or a formula is taken for markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from support.text import visible

MARKS = re.compile(r"\*+|_+")
BOLD_MARK = re.compile(r"(?<![\w*)\]])\*\*(?=[^\s*/])|(?<=[^\s*/])\*\*(?![\w*(])")
CODE = re.compile(r"`[^`]+`")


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
# The other rules would take characters out of paths and patterns. HTML is text in this preset.
PARSER = MarkdownIt("js-default", {"breaks": True})
PARSER.disable(["image", "link", "autolink", "reference", "entity", "escape", "strikethrough"])
PARSER.inline.ruler.before("emphasis", "literal_marks", _literal_marks)


def parse(text: str) -> list[Token]:
    lines = visible(text.replace("\r\n", "\n")).split("\n")
    tokens = PARSER.parse("\n".join(lines))
    rows = [token.map[0] for token in tokens if token.type == "tr_open" and token.map]
    for row in rows:  # the bar of `int | None` would end its cell, and the row's last cell would be dropped
        lines[row] = CODE.sub(lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), lines[row])
    return PARSER.parse("\n".join(lines)) if rows else tokens


def as_html(text: str) -> str:
    return str(PARSER.renderer.render(parse(text), PARSER.options, {}))

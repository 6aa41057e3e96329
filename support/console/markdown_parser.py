"""Read an answer's Markdown so that no character of a path, a type or a formula is taken for markup."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from support.text import visible

PAIR = re.compile(r"(?<![0-9A-Za-z_*)\]])(\*{2,3})(?![\s*])((?:`[^`]*`|[^`*]|\*(?!\*)){1,2000}?)(?<![\s*])\1(?!\*)")
BAR = re.compile(r"(?<!\\)\|")
OPERAND = re.compile(r"[\w(]", re.ASCII)
CODE = re.compile(r"(?<!`)(`+)(?!`).+?(?<!`)\1(?!`)")


def _is_code(before: str, inner: str, after: str) -> bool:
    """Whether two double stars are those of globs, of powers or of unpacked arguments."""
    if inner.startswith("/") and "/" in (inner[-1], after):
        return True
    if before == "/" and inner.endswith("/"):
        return True
    is_one_word = inner.isalnum() and not after.isdigit()
    return bool(OPERAND.match(after)) and inner.isascii() and not is_one_word


def _bold(state: StateInline, silent: bool) -> bool:
    """`__init__.py`, `2*3*4` and `src/*.py` are far more common here than italics, so only **bold** is markup."""
    source, limit = state.src, state.posMax
    pair = PAIR.match(source, state.pos, limit)
    if not pair or _is_code(source[pair.start() - 1 : pair.start()], pair[2], source[pair.end() : pair.end() + 1]):
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        state.pos, state.posMax = pair.span(2)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
    state.pos, state.posMax = pair.end(), limit
    return True


# An image would be fetched, a link's words can hide where it leads, and an entity can spell a hidden character.
# The other rules would take characters out of paths and patterns. HTML is text in this preset.
PARSER = MarkdownIt("js-default", {"breaks": True})
PARSER.disable(["image", "link", "autolink", "reference", "entity", "escape", "emphasis", "strikethrough"])
PARSER.inline.ruler.before("emphasis", "bold", _bold)


def _inside(row: str) -> str:
    return row.strip(" >").removeprefix("|").removesuffix("|")


def parse(text: str) -> list[Token]:
    lines = visible(text.replace("\r\n", "\n")).split("\n")
    tokens = PARSER.parse("\n".join(lines))
    columns, crowded = 0, []
    for token in tokens:
        columns = 0 if token.type == "table_open" else columns + (token.type == "th_open")
        if token.type == "tr_open" and token.map and 0 < columns <= len(BAR.findall(_inside(lines[token.map[0]]))):
            crowded.append(token.map[0])
    for row in crowded:  # the bar of `int | None` would end its cell, and the row's last cell would be dropped
        lines[row] = CODE.sub(lambda code: BAR.sub(r"\\|", code[0]), lines[row])
    return PARSER.parse("\n".join(lines)) if crowded else tokens


def as_html(text: str) -> str:
    return str(PARSER.renderer.render(parse(text), PARSER.options, {}))

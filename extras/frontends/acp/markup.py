"""Editors render Markdown, which would make init.py of `__init__.py` and 234 of `2*3*4`. Keep such text as it is.

Backticks do that, and unlike backslashes they also read well in a client that shows plain text.
"""

import re
import string

from support.text import visible

FENCED = r"^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*$(?s:.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)"
INDENTED = r"^(?: {4}|\t).*"
SPAN = r"(?P<ticks>`+).*?(?:(?P=ticks)|$)"
LETTER = r"[!-_a-{}~]"  # of a word: visible ASCII other than a backtick and a table's bar
WORD = rf"(?<![!-{{}}~])(?={LETTER}*?(?:__|\*|<|!\[|--))(?P<word>{LETTER}++)(?!`)"
PIECE = re.compile(f"{FENCED}|{INDENTED}|{SPAN}|{WORD}", re.MULTILINE)
# A name such as __init__, a product, a glob, a type's argument or a tag, and an option, whose dashes would become one.
MISREAD = re.compile(r"[^_]__(?!\w)|^__\w|[\w/)]\*+\.?\w|\*/\*|/\*+/|</?[A-Za-z]|^\W?--\w")
MARK = re.compile(r"[*`<\[\\~&]|--|\b_|_\b")


def fenced(text: str, language: str = "") -> str:
    """In a fence that it cannot close, text stays text."""
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{visible(text.rstrip())}\n{fence}"


def literal(line: str) -> str:
    """A line that holds no Markdown."""
    if not MARK.search(line):
        return line
    ticks, space = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def prose(text: str) -> str:
    """Markdown as a model writes it, with the words that were not meant as Markdown marked as code."""
    return PIECE.sub(_protected, visible(text.replace("\r\n", "\n")))


def settled(text: str) -> str:
    """A text that is still arriving, without its last word. What `prose` makes of this will not change."""
    text = re.sub(r"[\ud800-\udfff]", "", text)  # half of a character
    return text.rstrip(string.ascii_letters + string.digits + string.punctuation + "\r")


def _ticks(text: str, fewest: int) -> str:
    return "`" * max(fewest, 1 + max(map(len, re.findall("`+", text)), default=0))


def _protected(piece: re.Match[str]) -> str:
    word = piece["word"]
    if not word:
        return piece[0]
    bold = "**" if word.startswith("**") and not word.startswith("**/") else ""
    name = word.removeprefix(bold).rstrip(".,:;!?").removesuffix("**").rstrip(".,:;!?")
    is_image = "![" in name  # an editor might fetch it
    is_link = "://" in name or "](" in name
    if is_image or (MISREAD.search(name) and not is_link):
        return f"{bold}`{name}`{word[len(bold) + len(name) :]}"
    return word

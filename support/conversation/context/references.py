"""Find the files that a text names with `@`."""

import os
import re
from pathlib import Path

MENTION = re.compile(r"""(?<![\w@/])@(?:"([^"\n\0]{1,400})"|((?:(?![,;]@)[^\s"'`\0]){1,400}))""")
AFTER_A_NAME = re.compile(r"(?:[:#]L?\d[\dL:-]*)?[.,:;!?)\]}*]*$")  # line numbers, then the sentence's marks
LINES = re.compile(r"[:#]L?(\d{1,9})(?:-L?(\d{1,9}))?")
CODE = re.compile(r"(?ms)^ *(```|~~~).*?(?:^ *\1|\Z)|<!--.*?(?:-->|\Z)|`[^`\n]*`")
DOCUMENTS = (".md", ".mdc", ".rst", ".txt")
MOST = 20


def files_in(text: str, folder: Path) -> list[str]:
    """An `@word` that names no file is only text."""
    found = []
    for quoted, plain in MENTION.findall(text[:100_000]):
        readings = [quoted] if quoted else [plain, AFTER_A_NAME.sub("", plain)]
        found += [name for name in readings if os.path.isfile(folder / name)][:1]
    return list(dict.fromkeys(found))[:MOST]


def lines_in(text: str, name: str) -> list[tuple[int, int]]:
    """The first and last lines that follow the mentions of a file, in order."""
    found = re.findall(f'@"?{re.escape(name)}"?{LINES.pattern}', text[:100_000])
    pairs = ((int(first), int(last or first)) for first, last in found)
    return sorted((min(pair), max(pair)) for pair in pairs)


def mistyped_in(text: str, folder: Path) -> list[str]:
    """The mentions that lead into a folder that is there, and to nothing in it."""
    named = (quoted or AFTER_A_NAME.sub("", plain) for quoted, plain in MENTION.findall(text[:100_000]))
    inside = (name for name in named if "/" in name[1:] and os.path.isdir(folder / name.partition("/")[0]))
    return [name for name in dict.fromkeys(inside) if not os.path.lexists(folder / name)][:MOST]


def included_by(markdown: str, folder: Path) -> list[Path]:
    """The documents that instructions include. A name in code is only spoken of, and other files may hold secrets."""
    named = files_in(CODE.sub(" ", markdown[:100_000]), folder)
    return [Path(os.path.normpath(folder / name)) for name in named if name.endswith(DOCUMENTS)]

"""Characters that a model cannot see or cannot tell from others, in a file's text or in its name."""

import os
import unicodedata
from pathlib import Path

SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
UNSEEN = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2028\u2029\ufe0f\ufeff"
PLAIN = {
    **dict.fromkeys(SPACES, " "),
    **dict.fromkeys(UNSEEN, ""),
    **dict.fromkeys("\u2018\u2019", "'"),
    **dict.fromkeys("\u201c\u201d", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"),
}
TABLE = str.maketrans(PLAIN)


def fold(text: str) -> str:
    """One form for all texts that look the same."""
    return unicodedata.normalize("NFC", text.translate(TABLE))


def listed(name: str) -> str:
    r"""A file's name as text. A byte that is not UTF-8 is spelled out, as in `caf\xe9.txt`."""
    return os.fsencode(name).decode(errors="backslashreplace")


def meant(root: Path, name: str) -> Path:
    """The path that a name means: itself or, part by part, the only entry that is listed or looks the same."""
    if name.startswith("~/"):
        name = os.path.expanduser(name)
    path = root / name
    if os.path.lexists(path):
        return path
    path = root
    for part in Path(name).parts:
        if not os.path.lexists(path / part) and path.is_relative_to(root) and os.access(f"{path}/", os.R_OK):
            wanted = fold(part)
            alike = [entry for entry in os.listdir(path) if not entry.isascii() and fold(listed(entry)) == wanted]
            part = alike[0] if len(alike) == 1 else part
        path /= part
    return path


def explain_miss(lines: list[str], wanted: list[str]) -> str:
    """If `wanted` would stand in `lines` but for such characters: which they are, and the real lines. Otherwise ""."""
    text, needle = ("\n".join(fold(line).strip() for line in each) for each in (lines, wanted))
    at = text.find(needle)
    if at < 0:
        return ""
    first = text.count("\n", 0, at)
    real = "".join(lines[first : first + len(wanted)]).replace("\r\n", "\n").rstrip("\n")
    sentences = []
    for owner, sample in (("The file has", real), ("Your text has", "".join(wanted))):
        found = sorted({character for character in sample if _deceives(character)})
        if found:
            sentences.append(f"{owner} {', '.join(map(_named, found))}.")
    if not sentences:
        return ""
    spelled = "".join(f"\\u{ord(each):04x}" if _deceives(each) else each for each in real[:2000])
    return f"{' '.join(sentences)} Copy from line {first + 1}, with these JSON escapes:\n{spelled}"


def _deceives(character: str) -> bool:
    return character in PLAIN or bool(unicodedata.combining(character))


def _named(character: str) -> str:
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'unnamed').lower()})"

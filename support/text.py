"""Make untrusted text safe to show, and short enough to send."""

import re

# Control characters, lone surrogates, and the invisible ones that reorder or hide what stands around them.
HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)


def visible(text: str) -> str:
    """Spell out every character that a terminal would obey or hide. Line feeds and tabs stay."""
    return HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str, width: int = 100) -> str:
    line = visible(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail of a text that is over `limit` characters."""
    if len(text) <= limit:
        return text
    half = max(limit - 50, 2) // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def first_lines(lines: list[str], limit: int) -> list[str]:
    """As many of the leading lines as fit in `limit` characters."""
    for index, line in enumerate(lines):
        limit -= len(line) + 1
        if limit < 0:
            return lines[:index]
    return lines


def names(items: list[str], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def similar(name: str, known: list[str]) -> str:
    """A sentence that offers the closest of the known paths, if any is close."""
    from difflib import get_close_matches

    close = [each for each in known if each.rpartition("/")[2] == name.rpartition("/")[2]]
    close = close or get_close_matches(name[:200], known, 2)
    return f" Did you mean {' or '.join(close[:3])}?" if close else ""


def size(count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if count < 1000:
            return f"{count:.0f} {unit}"
        count /= 1000
    return f"{count:.1f} GB"

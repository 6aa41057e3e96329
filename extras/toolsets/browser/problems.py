"""Put the errors in Chromium's console into a few lines: exceptions, `console.error` and failed requests."""

import re
from collections.abc import Callable

from support.text import first_lines, one_line

# As chromedriver words an entry: an address, a line and column counted from 0 or else a dash, and the message.
ENTRY = re.compile(r"(?P<address>\S+) (?:(?P<line>\d{1,9})(?::\d+)?|-) (?P<message>.*)", re.DOTALL)
FAVICON = re.compile(r"\S*/favicon[^/\s]* - ")
MOST_CHARS = 2000


def is_noise(entry: str, failed_page: str) -> bool:
    """Whether an entry is about the icon that Chromium asks for by itself, or repeats the page's own status."""
    return bool(FAVICON.match(entry)) or entry.startswith(f"{failed_page} - Failed to load resource")


def _line(entry: str) -> str:
    parts = ENTRY.fullmatch(entry)
    if not parts:
        return f"- {one_line(entry, 300)}"
    place = one_line(parts["address"], 150)
    if parts["line"]:
        place += f", line {int(parts['line']) + 1}"
    message = one_line(parts["message"], 300)
    if message == "Uncaught":  # all that is kept of an exception in a new tab, from before the driver joined it
        message = "Uncaught exception. `open` the page to see its text"
    return f"- {message} ({place})"


def report(entries: list[str], hide: Callable[[str], str], limit: int) -> str:
    """The first distinct entries, within about `limit` characters. Keys are hidden first, as a cut would split them."""
    lines = list(dict.fromkeys(_line(hide(entry)) for entry in entries))
    if not lines:
        return ""
    shown = first_lines(lines, min(limit, MOST_CHARS)) or lines[:1]
    if len(shown) < len(lines):
        shown = [*shown, f"[{len(lines) - len(shown):,} more]"]
    return "\n".join(["Problems in the page's console:", *shown])

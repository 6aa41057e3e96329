"""What one conversation shows, as named pieces of HTML. A browser asks for those that changed since it last looked."""

import threading
from itertools import count

# Shared by all conversations, so that a number which was meant for one can never decide anything in another.
NUMBERS = count(1)


class Screen:
    """Replacing only what changed keeps the reader's selection and scrolling."""

    def __init__(self) -> None:
        self.number = next(NUMBERS)
        self._lock = threading.Lock()
        self._version = 0
        self._pieces: dict[str, tuple[int, str, str]] = {}  # by name: the version, the region and the HTML

    def put(self, region: str, html: str, name: str = "") -> None:
        """Set a piece of a region; without a name, its only one. Empty HTML takes the piece away."""
        name = name or f"{region}-content"
        with self._lock:
            if name not in self._pieces or self._pieces[name][2] != html:
                self._version += 1
                self._pieces[name] = (self._version, region, html)

    def add(self, region: str, html: str) -> str:
        """Put a piece at the end of a region, and return its name."""
        name = f"{region}-{next(NUMBERS)}"
        self.put(region, html, name)
        return name

    def since(self, version: int) -> tuple[int, list[tuple[str, str, str]]]:
        """The present version, and the region, name and HTML of each piece that is newer than `version`."""
        with self._lock:
            newer = [(region, name, html) for name, (at, region, html) in self._pieces.items() if at > version]
            return self._version, newer

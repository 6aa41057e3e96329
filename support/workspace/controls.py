"""The files of a work folder that decide what git or Tether later does. A write to one asks at every trust level."""

from pathlib import Path

from support import places
from support.setup.conventions import PROJECT_SERVERS
from support.setup.settings import Settings

NAMES = {".git", "tether.toml", PROJECT_SERVERS}
LOGINS = (*places.CREDENTIALS, ".npmrc", ".claude/.credentials.json", ".codex/auth.json")


class Controls:
    def __init__(self, root: Path, settings: Settings) -> None:
        self.root = root
        self._files = [root / "tether.toml", root / PROJECT_SERVERS, *settings.mcp, *settings.tools]
        # Tether's settings and state lie in the work folder when that is, say, the home folder.
        homes = (places.config_home().resolve(), places.state_home().resolve())
        self._our_folders = [home for home in homes if home.is_relative_to(root)]
        user_home = Path.home().resolve()
        logins = [user_home / name for name in LOGINS]
        self._logins = [place for place in logins if root in place.parents]

    def holds_secrets(self, path: Path) -> bool:
        return self.is_ours(path) or any(path.is_relative_to(place) for place in self._logins)

    def is_ours(self, path: Path) -> bool:
        """Whether a path lies in Tether's own settings or state."""
        return any(path.is_relative_to(home) for home in self._our_folders)

    def include(self, name: str, path: Path) -> bool:
        """`name` is the path as the model wrote it, and `path` is where its links lead."""
        parts = {part.lower() for part in (*path.relative_to(self.root).parts, *Path(name).parts)}
        return bool(parts & NAMES) or path in map(Path.resolve, self._files) or self.is_ours(path)

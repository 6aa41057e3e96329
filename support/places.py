"""Where Tether keeps its settings, state and caches, and where other programs keep credentials."""

import hashlib
import os
import re
from pathlib import Path

from support.errors import StorageError, explain

PROGRAM = Path(__file__).resolve().parent.parent
# In the home folder.
CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".databricks", ".password-store", ".mozilla"),
    *(".netrc", ".git-credentials", ".pypirc", ".pgpass", ".databrickscfg", ".vault-token", ".cargo/credentials.toml"),
    *(".config/gh", ".config/gcloud", ".config/git/credentials", ".config/anthropic", ".config/databricks-sdk-py"),
    *(".config/google-chrome", ".config/chromium", ".local/share/keyrings", ".cache/huggingface/token"),
)


def _base(variable: str, default: str) -> Path:
    value = os.environ.get(variable, "")
    return Path(value if os.path.isabs(value) else os.path.expanduser(f"~/{default}"), "tether")


def config_home() -> Path:
    return _base("XDG_CONFIG_HOME", ".config")


def state_home() -> Path:
    return _base("XDG_STATE_HOME", ".local/state")


def cache_home() -> Path:
    return _base("XDG_CACHE_HOME", ".cache")


def private(folder: Path) -> Path:
    """Make a folder, and any missing parents, that only the user can enter."""
    try:
        for each in reversed([folder, *folder.parents]):
            if not each.is_dir():
                each.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        variable = "XDG_CACHE_HOME" if folder.is_relative_to(cache_home()) else "XDG_STATE_HOME"
        variable = "XDG_CONFIG_HOME" if folder.is_relative_to(config_home()) else variable
        raise StorageError(f"Cannot make Tether's own folder ({explain(error)}). {variable} moves it.") from error
    return folder


def slug(text: str, words: int = 5) -> str:
    """A short readable name, safe as a file or branch name."""
    return "-".join(re.findall(r"[^\W_]+", text[:400].lower())[:words])[:48].strip("-") or "task"


def state_of(workdir: Path) -> Path:
    """The folder of one work folder's journals and snapshots. It may not exist yet."""
    return state_home() / f"{slug(workdir.name)}-{hashlib.sha256(os.fsencode(workdir)).hexdigest()[:12]}"


def expand(path: str) -> str:
    """A path as a person types it, with `~` and variables filled in."""
    return os.path.expanduser(os.path.expandvars(path))

"""Run git so that it starts no hook, monitor or prompt, and sees no key."""

import os
import subprocess
from pathlib import Path

from support.errors import Failure
from support.masking import Mask

QUIET = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false")
# To see whether a submodule is dirty, git would run the filters in its settings, which a command can write.
NOT_INTO_SUBMODULES = "--ignore-submodules=dirty"
LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")


def command(folder: Path, *words: str | Path) -> list[str]:
    return ["git", "-C", str(folder), *QUIET, *map(str, words)]


def environment() -> dict[str, str]:
    kept = {name: value for name, value in Mask().environment().items() if name not in LOCATING}
    return kept | {"GIT_TERMINAL_PROMPT": "0"}


def attempt(
    folder: Path, *words: str | Path, given: bytes = b"", env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            command(folder, *words), input=given, capture_output=True, env=environment() | (env or {}), timeout=600
        )
    except FileNotFoundError:
        raise Failure("Tether needs git, which is not installed.") from None
    except subprocess.TimeoutExpired:
        raise Failure("git did not finish within 10 minutes.") from None


def git(folder: Path, *words: str | Path, given: bytes = b"", env: dict[str, str] | None = None) -> str:
    """What the command prints. A failure raises with git's own words."""
    done = attempt(folder, *words, given=given, env=env)
    if done.returncode:
        raise Failure(f"git: {(done.stderr or done.stdout).decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def paths(output: str) -> list[str]:
    """The names in the output of a command run with -z."""
    return [name for name in output.split("\0") if name]

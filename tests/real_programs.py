"""Programs that others wrote, as .ci/run installs them. A test that needs a missing one is skipped."""

import shutil

import pytest

from support import places
from support.shell.keeper import landlock_version

FOLDERS = ("ecosystem-python/bin", "ecosystem-node/node_modules/.bin", "actionlint/bin", "gitea/bin")
COMPILERS = {".go": "go", ".rs": "cargo", ".java": "javac"}
needs_bubblewrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
BUBBLEWRAP = pytest.param("bubblewrap", marks=needs_bubblewrap)
LANDLOCK = pytest.param("landlock", marks=pytest.mark.skipif(landlock_version() < 4, reason="needs Linux 6.7"))


def program(name, source="by .ci/run"):
    for folder in FOLDERS:
        path = places.cache_home() / folder / name
        if path.exists():
            return str(path)
    pytest.skip(f"{name} is missing. It is installed {source}.")


def require_compilers(project):
    for suffix, name in COMPILERS.items():
        if not shutil.which(name) and any(project.rglob(f"*{suffix}")):
            pytest.skip(f"{name} is missing. It is installed by .ci/run.")

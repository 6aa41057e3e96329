"""Programs that others wrote, as .ci/run installs them. A test that needs a missing one is skipped."""

import pytest

from support import places

FOLDERS = ("ecosystem-python/bin", "ecosystem-node/node_modules/.bin", "actionlint/bin", "gitea/bin")


def program(name, source="by .ci/run"):
    for folder in FOLDERS:
        path = places.cache_home() / folder / name
        if path.exists():
            return str(path)
    pytest.skip(f"{name} is missing. It is installed {source}.")

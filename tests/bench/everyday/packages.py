"""The source of a published package, as a project for tasks. It is downloaded once, into Tether's cache."""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from support import places

CACHE = places.cache_home() / "packages"


def source(requirement):
    """The folder of `name==version`. A package under src/ is moved to the top, so that it imports without an install."""
    name, version = requirement.split("==")
    folder = CACHE / f"{name}-{version}"
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        download = ["download", "--quiet", "--no-deps", "--no-binary", name, "--dest", scratch, requirement]
        subprocess.run([sys.executable, "-m", "pip", *download], check=True)
        with tarfile.open(Path(scratch, f"{folder.name}.tar.gz")) as archive:
            archive.extractall(scratch, filter="data")
        unpacked = Path(scratch, folder.name)
        for package in list(unpacked.glob("src/*")):
            package.rename(unpacked / package.name)
        if not folder.exists():  # another run may have fetched it meanwhile
            unpacked.rename(folder)
    return folder

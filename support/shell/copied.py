"""Make commands in a copy of the work folder run the copy's code, where the environment leads to the original's."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

# Setuptools installs some layouts as an import hook with a table of the packages' folders.
FINDER_TABLE = re.compile(r"(?m)^MAPPING\b.*")
FINDER_PATH = re.compile(r"'(/[^']*)'")


def variables(env: Mapping[str, str], original: Path, copy: Path) -> dict[str, str]:
    """Those that differ in the copy. The original's programs stay on the PATH, since the copy may have none."""

    def mirrored(paths: list[str]) -> list[str]:
        real = (Path(os.path.realpath(path)) for path in paths if os.path.isabs(path))
        inside = (copy / path.relative_to(original) for path in real if path.is_relative_to(original))
        return [str(path) for path in inside if path.is_dir()]

    programs, modules = (env[name].split(os.pathsep) if env.get(name) else [] for name in ("PATH", "PYTHONPATH"))
    changed = {name: own[0] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (own := mirrored([env.get(name, "")]))}
    if first := mirrored(programs):
        changed["PATH"] = os.pathsep.join([*first, *programs])
    if first := mirrored([*modules, *_editable_installs(original, tuple(programs))]):
        changed["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([*first, *modules]))
    return changed


@cache
def _editable_installs(original: Path, programs: tuple[str, ...]) -> list[str]:
    """The folders that `pip install -e` and its like have added to the path of a Python that may be used here."""
    prefixes = [original / ".venv", original / "venv", *(Path(each).parent for each in programs), Path(sys.base_prefix)]
    sites = [site for prefix in dict.fromkeys(prefixes) for site in prefix.glob("lib/python3*/site-packages")]
    return [path for site in sites for path in _added_by(site)]


def _added_by(site: Path) -> Iterator[str]:
    for file in sorted([*site.glob("*.pth"), *site.glob("__editable__*finder.py")]):
        with suppress(OSError):
            text = os.fsdecode(file.read_bytes())
            if file.suffix == ".pth":
                yield from text.splitlines()
            else:
                yield from map(os.path.dirname, FINDER_PATH.findall("".join(FINDER_TABLE.findall(text))))

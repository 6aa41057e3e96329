"""Make commands in a copy of the work folder run the copy's code, where the environment leads to the original's."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

HOOK = ".python"  # a folder in the commands' temporary one, since the sandbox may hide Tether's own


def place_hook(scratch: Path) -> None:
    """Call it before any command has run, while nothing in `scratch` can be a link."""
    (scratch / HOOK).mkdir()
    shutil.copyfile(Path(__file__).with_name("copied_imports.py"), scratch / HOOK / "sitecustomize.py")


def variables(env: Mapping[str, str], original: Path, copy: Path, scratch: str) -> dict[str, str]:
    """Those that differ in the copy. The original's programs stay on the PATH, since the copy may have none."""

    def mirrored(paths: list[str]) -> list[str]:
        real = (Path(os.path.realpath(path)) for path in paths if os.path.isabs(path))
        inside = (copy / path.relative_to(original) for path in real if path.is_relative_to(original))
        return [str(path) for path in inside if path.is_dir()]

    programs, modules = (env[name].split(os.pathsep) if env.get(name) else [] for name in ("PATH", "PYTHONPATH"))
    changed = {name: own[0] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if (own := mirrored([env.get(name, "")]))}
    if first := mirrored(programs):
        changed["PATH"] = os.pathsep.join([*first, *programs])
    changed["PYTHONPATH"] = os.pathsep.join([f"{scratch}/{HOOK}", *modules])
    return changed | {"TETHER_ORIGINAL": str(original), "TETHER_COPY": str(copy)}

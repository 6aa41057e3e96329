"""Turn the import paths that lead into the work folder, as those of `pip install -e` do, to the same in its copy.

It runs as `sitecustomize` in the project's own Python, which may be old, and so imports nothing of Tether's.
"""

import os
import sys
from importlib.machinery import PathFinder


def in_copy(path: str, original: str, copy: str) -> str:
    real = os.path.realpath(path) + "/"
    if not real.startswith(original + "/") or real.startswith(copy + "/"):
        return path
    inside = real[len(original) : -1]
    is_installed = "/lib/python3" in inside
    return copy + inside if _holds_code(copy + inside) and not is_installed else path


def _holds_code(path: str) -> bool:
    """In a worktree, a submodule is an empty folder."""
    return bool(_names_in(path)) or os.path.isfile(path) or os.path.isfile(path + ".py")


def _names_in(folder: str) -> "list[str]":
    try:
        return os.listdir(folder)
    except OSError:
        return []


def turn_paths(original: str, copy: str) -> None:
    turned = [in_copy(path, original, copy) for path in sys.path]
    # `setup.py develop` keeps a package's version and scripts beside its code, and git ignores them.
    left = [path for path in sys.path if path not in turned]
    sys.path[:] = turned + [path for path in left if any(name.endswith(".egg-info") for name in _names_in(path))]
    # Setuptools installs some layouts as an import hook with tables of the packages' folders.
    for hook in [module for name, module in sys.modules.items() if name.startswith("__editable__")]:
        packages = getattr(hook, "MAPPING", {})
        packages.update({name: in_copy(path, original, copy) for name, path in packages.items()})
        for paths in getattr(hook, "NAMESPACES", {}).values():
            paths[:] = [in_copy(path, original, copy) for path in paths]


def run_the_hook_that_this_hides() -> None:
    own = os.path.dirname(__file__)
    sys.path[:] = [path for path in sys.path if path != own]
    spec = PathFinder.find_spec(__name__)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


if __name__ == "sitecustomize":
    if "TETHER_ORIGINAL" in os.environ and "TETHER_COPY" in os.environ:
        turn_paths(os.environ["TETHER_ORIGINAL"], os.environ["TETHER_COPY"])
    run_the_hook_that_this_hides()

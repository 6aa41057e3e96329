"""Sort the files of a worktree that git does not track into those that a commit takes and those that it leaves."""

import os
from pathlib import PurePath

from extras.workflows.checkouts import DIFF, Checkout
from support import files
from support.workspace import git
from support.workspace.tree import CACHES
from support.workspace.undo.keeping import folders_above

LITTER = ("**/__pycache__/*.pyc", "thoughts.log", files.TEMPORARY)
# People also make folders of these names, as fixtures or to vendor a package. An installer leaves one of these files.
INSTALLERS_MARKS = {
    "node_modules": (".package-lock.json", ".yarn-integrity", ".yarn-state.yml", ".modules.yaml", ".bin"),
    ".venv": ("pyvenv.cfg", "conda-meta"),
}


def _listed(checkout: Checkout, *how: str) -> list[str]:
    return git.paths(checkout.git("ls-files", "-z", "--others", *how, *(f"--exclude={name}" for name in LITTER)))


def _is_made_by_a_tool(checkout: Checkout, name: str) -> bool:
    """Whether this place with a cache's name is a cache or an installation, of which git tracks nothing."""
    place = checkout.folder / name
    marks = INSTALLERS_MARKS.get(place.name)
    # In a workspace, only the installation at the top has them.
    parents = PurePath(name).parents if (place.parent / "package.json").exists() else [PurePath(name).parent]
    alike = [checkout.folder / parent / place.name for parent in parents]
    if marks and not place.is_symlink() and not any(os.path.lexists(each / mark) for each in alike for mark in marks):
        return False
    return not checkout.git("--literal-pathspecs", "ls-files", "--", name)


def _not_ignored(checkout: Checkout) -> tuple[list[str], list[str]]:
    """The new files, and apart from them the folders that tools have made."""
    found = _listed(checkout, "--exclude-standard")
    places = {place for name in found for place in (name, *folders_above(name))}
    made: set[str] = set()
    for place in sorted(place for place in places if PurePath(place).name in CACHES):
        if made.isdisjoint(folders_above(place)) and _is_made_by_a_tool(checkout, place):
            made.add(place)
    return [name for name in found if made.isdisjoint((name, *folders_above(name)))], sorted(made)


def new(checkout: Checkout) -> list[str]:
    """The new files that are a run's work. Another repository is listed as a folder, with a final slash."""
    return _not_ignored(checkout)[0]


def left_out(checkout: Checkout) -> list[str]:
    """Ignored files, other repositories and the folders that tools have made, unless git ignores those."""
    fresh, made = _not_ignored(checkout)
    taken = {name for name in fresh if not name.endswith("/")}
    outside_caches = _listed(checkout, *(f"--exclude={name}" for name in CACHES))
    return sorted({*made, *fresh, *outside_caches} - taken)


def in_submodules(checkout: Checkout, base: str) -> list[str]:
    """The files in submodules that are not checked out, and the checked-out ones that have changed since `base`."""
    found = []
    for name in checkout.submodules():
        folder = checkout.folder / name
        if not (folder / ".git").exists():
            found += [str(path.relative_to(checkout.folder)) for path in folder.rglob("*") if not path.is_dir()]
            continue
        has_moved = checkout.git("--literal-pathspecs", *DIFF, "--name-only", base, "--", name)
        if has_moved or not checkout.repository.drivers.is_clean(checkout.folder, folder):
            found.append(f"{name}/")
    return sorted(found)

"""Decide which changed files are copied for undo, and which are only noted by size, time and inode."""

import os
import re
import stat
from collections import Counter
from collections.abc import Container, Iterator, Mapping

from support import files
from support.workspace.tree import CACHES, Tree

TOOL_CACHES = {"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis"}
TOOL_CACHES |= {".phpunit.cache", ".phpunit.result.cache", ".rspec_status", ".eslintcache"}
NODE_CACHE = re.compile(r"(?:^|/)node_modules/\.(?:vite|vite-temp|vitest|cache|tmp|package-lock\.json)(?:/|$)")
INSTALLATIONS = {"node_modules", ".venv", "site-packages"}
BUILD_CACHES = {".next", ".nuxt", ".svelte-kit", ".angular", ".turbo", ".parcel-cache", ".gradle"}
BUILD_FOLDERS = {"build", "dist", "target", "out", "obj", "venv", "env", "vendor", "coverage", ".cache", *BUILD_CACHES}
BUILD_FOLDERS |= {"_build", "cmake-build-debug", "cmake-build-release"}
MADE_BY_TOOLS = CACHES | TOOL_CACHES
CARGO_FILES = (".rustc_info.json", "CACHEDIR.TAG")
OBJECT_FILES = (".o", ".lo", ".class")
IN_BUILD_FOLDER = re.compile(
    r"^(?!.*(?:node_modules|site-packages)/)(?:.*/)?(?:(?:_|cmake-)?build[\w-]*|target|out|obj)/"
)
IGNORED_FILES, IGNORED_BYTES = 1000, 50_000_000  # what is copied of one ignored folder in one look
MOST_NAMED = 40  # past this, the paths in a folder are counted
MOST_BYTES = 2_000_000_000  # copied in one look at the work folder


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> Iterator[str]:
    """The folders that hold a path, the nearest first, without the work folder."""
    path = parent_of(path)
    while path:
        yield path
        path = parent_of(path)


def in_tool_cache(path: str) -> bool:
    """Its tool makes it again, so undo does not report what it could not do there."""
    return not TOOL_CACHES.isdisjoint(path.split("/")) or bool(NODE_CACHE.search(path))


def is_installed(path: str) -> bool:
    """A package manager can make it again."""
    return not INSTALLATIONS.isdisjoint(path.split("/"))


def build_cache_of(root: str, path: str, changed: Container[str]) -> str | None:
    """The folder around a path that the next build brings up to date. Cargo's have its lock, or had it."""
    if os.path.basename(path) in CARGO_FILES:
        return parent_of(path) or None
    for folder in folders_above(path):
        lock = f"{folder}/.cargo-lock"
        if os.path.basename(folder) in BUILD_CACHES or lock in changed or os.path.exists(f"{root}/{lock}"):
            return folder
    return None


def may_be_built(path: str, mode: int) -> bool:
    """Whether it looks like a compiler's product. A generated header is an input too, and an old time would hide it."""
    is_product = bool(mode & stat.S_IXUSR) or path.endswith(".a") or "/.fingerprint/" in path  # the last is Cargo's
    return path.endswith(OBJECT_FILES) or (is_product and bool(IN_BUILD_FOLDER.search(path)))


def repository_of(path: str) -> str | None:
    """The nested `.git` folder that a path is in."""
    holder, marker, _ = path.partition("/.git/")
    return f"{holder}/.git" if marker else None


def counted(paths: list[str]) -> list[str]:
    """Where there are many paths, a count stands for those of each crowded folder or repository."""
    if len(paths) <= MOST_NAMED:
        return paths
    groups = {path: repository_of(path) or path.partition("/")[0] for path in paths}
    counts = Counter(groups.values())
    crowded = {group for group, count in counts.items() if count > 5}
    singles = [path for path in paths if groups[path] not in crowded]
    return singles + [f"{counts[group]:,} files in {group}/" for group in crowded]


class Budget:
    """The decisions for the changes of one look."""

    def __init__(self, tree: Tree, changed: Mapping[str, os.stat_result | None]) -> None:
        self._tree = tree
        self._room = MOST_BYTES
        self.left_out: set[str] = set()
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for path, found in changed.items():
            counts[parent_of(path)] += 1
            if found and stat.S_ISREG(found.st_mode) and found.st_size <= files.LARGEST:
                sizes[parent_of(path)] += found.st_size
        for totals in (counts, sizes):
            for folder, amount in list(totals.items()):
                totals.update(dict.fromkeys(folders_above(folder), amount))
        folders = sorted(set(counts) - {""})  # a folder before those inside it
        large = {each for each in folders if counts[each] > IGNORED_FILES or sizes[each] > IGNORED_BYTES}
        # Asking git costs a process, so it is asked only where the answer matters.
        ignored = tree.ignored([each for each in folders if each in large or os.path.basename(each) in BUILD_FOLDERS])
        self._generated: dict[str, str] = {}  # each folder of build output or the like, with the top one around it
        for folder in folders:
            if parent_of(folder) in self._generated:
                self._generated[folder] = self._generated[parent_of(folder)]
            elif folder in ignored or self._is_made_by_a_tool(folder):
                self._generated[folder] = folder
        self._large = large

    def _is_made_by_a_tool(self, folder: str) -> bool:
        name = os.path.basename(folder)
        return name in MADE_BY_TOOLS or name == ".git" or os.path.exists(f"{self._tree.root}/{folder}/pyvenv.cfg")

    def is_generated(self, path: str) -> bool:
        return parent_of(path) in self._generated or path in self._generated or os.path.basename(path) in MADE_BY_TOOLS

    def largest(self, path: str, found: os.stat_result | None) -> int:
        """The size up to which this path's content is to be copied. Asking uses up that much of the budget."""
        if found is None or not stat.S_ISREG(found.st_mode):
            return 0
        top = self._generated.get(parent_of(path))
        if top and not TOOL_CACHES.isdisjoint(path.split("/")):
            return 0
        if top in self._large or found.st_size > min(files.LARGEST, self._room):
            self.left_out.add(f"{top}/" if top in self._large else path)
            return 0
        self._room -= found.st_size
        return files.LARGEST

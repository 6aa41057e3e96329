"""List a folder by git's ignore rules, whether or not it is a repository, or only one package of one.

Git runs on an empty repository of our own, so the project's git settings, which can name programs, are not read.
The exceptions list the index and name the file of ignore rules: see `repository.tracked` and `excludes_option`.
"""

import os
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import islice
from pathlib import Path

from support import files, places
from support.text import size
from support.workspace import git, lookalikes, repository
from support.workspace.search import Search

CACHES = {"node_modules", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".hypothesis"}
MOST_NESTED = 100_000
Match = tuple[str, int, str]


class Tree:
    def __init__(self, root: Path, omitted: Path | None = None) -> None:
        self.root = root
        self.omitted = os.path.relpath(omitted.parent.resolve() / omitted.name, root) if omitted else None
        self._tracked: tuple[object, set[str]] = (None, set())  # with the state of the index that it is for

    def omits(self, path: Path) -> bool:
        """Tether's own log, its redirected output and half-written files are never part of the project."""
        return self.omits_name(str(path.relative_to(self.root)))

    def omits_name(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return name == "thoughts.log" or path in self._own or fnmatchcase(name, files.TEMPORARY)

    @cached_property
    def _own(self) -> set[str | None]:
        """The log, and the untracked files that standard output and standard error go to, as Linux names them."""
        paths = [Path(os.path.realpath(f"/dev/fd/{descriptor}")) for descriptor in (1, 2)]
        inside = [str(path.relative_to(self.root)) for path in paths if path.is_relative_to(self.root)]
        return {self.omitted, *(name for name in inside if name not in self._tracked_places())}

    @cached_property
    def _repository(self) -> repository.Repository | None:
        """The repository whose rules hold here. One that ignores this whole folder has no say in it."""
        found = repository.find(self.root)
        if found and found.top != self.root:
            asked = git.attempt(found.top, *self._prepare(found), "check-ignore", "--no-index", "-q", "--", self.root)
            if asked.returncode == 0:
                return None
        return found

    @cached_property
    def git_options(self) -> tuple[str, ...]:
        return self._prepare(self._repository)

    def _prepare(self, found: repository.Repository | None) -> tuple[str, ...]:
        """Set up our empty repository, and return the options that make git use it."""
        home = places.private(places.state_of(self.root) / "ignore")
        for name in ("objects", "refs", "info"):
            places.private(home / name)
        rules = "".join(f"{name}/\n" for name in sorted(CACHES)).encode()
        if found and (found.shared / "info/exclude").is_file():
            rules += (found.shared / "info/exclude").read_bytes()
        # Without this attribute, a text file that the project marks `-diff` would not be searched.
        contents = {"HEAD": b"ref: refs/heads/main\n", "info/exclude": rules, "info/attributes": b"* !diff\n"}
        for name, content in contents.items():
            if files.read(home / name) != content:
                files.write(home / name, content, 0o600)
        excludes = repository.excludes_option(found) if found else ()
        return *excludes, f"--git-dir={home}", f"--work-tree={found.top if found else self.root}"

    def tracked_but_ignored(self, nested: bool = False) -> list[str]:
        """The files that the repository tracks although a rule matches them. `nested` adds those of its submodules."""
        if not self._repository:
            return []
        rules = ["--ignored", "--exclude-standard", *(f"--exclude={name}/" for name in CACHES)]
        ignored = repository.tracked(self._repository, self.root, *rules)
        return ignored + sorted(self.matching_a_rule(self._in_submodules())) if nested else ignored

    def _in_submodules(self) -> list[str]:
        """The files that they track. The rules from above would hide some, though git does not apply those there."""
        return repository.tracked_below(self._repository, self.root) if self._repository else []

    def _tracked_places(self) -> set[str]:
        """Every tracked file, and every folder that holds one."""
        found = self._repository
        state = found.index_state() if found else None
        if found and state != self._tracked[0]:
            names: set[str] = set()
            for name in repository.tracked(found, self.root) + self._in_submodules():
                while name and name not in names:
                    names.add(name)
                    name = name.rpartition("/")[0]
            self._tracked = state, names
        return self._tracked[1]

    def matching_a_rule(self, names: list[str]) -> set[str]:
        """Which of these paths, relative to the root, an ignore rule matches, even if git tracks them."""
        if not names:
            return set()
        given = os.fsencode("".join(f"./{name}\0" for name in names))
        done = git.attempt(self.root, *self.git_options, "check-ignore", "--no-index", "--stdin", "-z", given=given)
        return {name.removeprefix("./") for name in git.paths(os.fsdecode(done.stdout))}

    def is_left_out(self, path: Path) -> bool:
        """Whether a rule ignores this place. What it holds is then shown only when it is asked for by name."""
        return path != self.root and bool(self.matching_a_rule([str(path.relative_to(self.root))]))

    def ignored(self, names: list[str]) -> set[str]:
        """Which of these paths, relative to the root, git would ignore. A tracked file is not, nor are its folders."""
        matching = self.matching_a_rule(names)
        return matching - self._tracked_places() if matching else matching

    def _wanted(self, folder: Path, names: list[str]) -> list[str]:
        prefix = "" if folder == self.root else f"{folder.relative_to(self.root)}/"
        ignored = set() if self.is_left_out(folder) else self.ignored([prefix + name for name in names])
        return [name for name in names if prefix + name not in ignored and not self.omits(folder / name)]

    def listing(self, folder: Path, most: int) -> tuple[list[str], int]:
        """One line for each of a folder's first entries, and how many more there are."""
        every = sorted(name for name in os.listdir(folder) if name != ".git")
        shown: list[str] = []
        looked = 0
        while looked < len(every) and len(shown) < most:
            shown += self._wanted(folder, every[looked : looked + most])
            looked += most
        return [describe(folder / name) for name in shown], max(0, len(every) - looked)

    def walk(self, most: int, folder: Path | None = None) -> list[str]:
        """Up to `most` files that are not ignored, the shallowest first, relative to the root."""
        found: list[str] = []
        top = len(os.path.join(self.root, ""))
        level = [str(folder or self.root)]
        while level and len(found) < most:
            entries = (each for parent in level for each in _entries(parent) if each.name != ".git")
            by_name = {each.path[top:]: each for each in islice(entries, most * 20)}
            ignored = self.ignored(list(by_name))
            kept = {name: each for name, each in by_name.items() if name not in ignored and not self.omits_name(name)}
            level = [each.path for each in kept.values() if each.is_dir(follow_symlinks=False)]
            found += [name for name, each in kept.items() if each.is_file(follow_symlinks=False)]
        return found[:most]

    def files(self, folder: Path | None = None, nested: bool = False, rules_only: bool = False) -> list[str]:
        """Every file and link that is not ignored, relative to the root. `nested` goes into other repositories too.

        A tracked file is listed although a rule matches it, unless `rules_only` is set.
        """
        folder = folder or self.root
        rules = [] if self.is_left_out(folder) else ["--exclude-standard"]
        words = ["--literal-pathspecs", "ls-files", "-z", "--others", *rules, "--", str(folder)]
        found = set(git.paths(git.git(self.root, *self.git_options, *words)))
        if not rules_only:
            tracked = (self.root / name for name in self.tracked_but_ignored())
            present = (path for path in tracked if path.is_relative_to(folder) and self.holds(path))
            found |= {str(path.relative_to(self.root)) for path in present}
        if nested:
            for name in [name for name in found if name.endswith("/")]:
                found.update(self.walk(MOST_NESTED, self.root / name))
        return sorted(name for name in found if not name.endswith("/") and not self.omits_name(name))

    def search(self, pattern: str, path: Path, skip: Callable[[Path], bool]) -> Generator[Match, None, None]:
        """The file, number and text of each matching line."""
        with closing(Search(self, skip, threading.Event()).lines(pattern, path)) as lines:
            yield from ((line.name, line.number, line.text) for line in lines)

    @staticmethod
    def holds(path: Path) -> bool:
        """Whether a name from the index is a file or link here, and no folder on its way has become a link."""
        return (path.is_symlink() or path.is_file()) and path.parent.resolve() == path.parent


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda each: each.name)
    except OSError:
        return []


def describe(path: Path) -> str:
    name = lookalikes.listed(path.name)
    if path.is_symlink():
        return f"{name} -> {os.readlink(path)}"
    if path.is_dir():
        return f"{name}/"
    return f"{name} ({size(path.lstat().st_size)})"

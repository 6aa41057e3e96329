"""List and search a folder by git's ignore rules, whether or not it is a repository.

Git runs on an empty repository of our own, so the project's git settings, which can name programs, are never read.
"""

import os
import subprocess
import threading
from collections.abc import Callable, Generator, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from support import files, places
from support.errors import Failure
from support.text import size
from support.workspace import git

CACHES = {"node_modules", ".venv", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".hypothesis"}
SEARCH_SECONDS = 30
Match = tuple[str, int, str]


class Tree:
    def __init__(self, root: Path, omitted: Path | None = None) -> None:
        self.root = root
        self.omitted = os.path.relpath(omitted.parent.resolve() / omitted.name, root) if omitted else None

    def omits(self, path: Path) -> bool:
        """Tether's own log and half-written files are never part of the project."""
        return self.omits_name(str(path.relative_to(self.root)))

    def omits_name(self, path: str) -> bool:
        name = path.rpartition("/")[2]
        return name == "thoughts.log" or path == self.omitted or fnmatchcase(name, files.TEMPORARY)

    @cached_property
    def _options(self) -> tuple[str, ...]:
        home = places.private(places.state_of(self.root) / "ignore")
        for name in ("objects", "refs", "info"):
            places.private(home / name)
        local = self.root / ".git/info/exclude"
        rules = "".join(f"{name}/\n" for name in sorted(CACHES)).encode() + (
            local.read_bytes() if local.is_file() else b""
        )
        for name, content in (("HEAD", b"ref: refs/heads/main\n"), ("info/exclude", rules)):
            if files.read(home / name) != content:
                files.write(home / name, content, 0o600)
        return f"--git-dir={home}", f"--work-tree={self.root}"

    def ignored(self, names: list[str]) -> set[str]:
        """Which of these paths, relative to the root, git would ignore."""
        if not names:
            return set()
        given = b"".join(b"./" + os.fsencode(name) + b"\0" for name in names)
        done = git.attempt(self.root, *self._options, "check-ignore", "--no-index", "--stdin", "-z", given=given)
        return {name.removeprefix("./") for name in git.paths(os.fsdecode(done.stdout))}

    def _wanted(self, folder: Path, names: list[str]) -> list[str]:
        """Leave out what is ignored, unless the folder itself is: then it was asked for by name."""
        inside = "" if folder == self.root else f"{folder.relative_to(self.root)}/"
        ignored = self.ignored([inside + name for name in names] + [inside[:-1]] * bool(inside))
        if inside[:-1] in ignored:
            ignored = set()
        return [name for name in names if inside + name not in ignored and not self.omits(folder / name)]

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
        level = [folder or self.root]
        while level and len(found) < most:
            entries = [each for parent in level for each in _entries(parent) if each.name != ".git"][: most * 20]
            names = [os.path.relpath(each.path, self.root) for each in entries]
            ignored = self.ignored(names)
            kept = [(name, each) for name, each in zip(names, entries, strict=True) if name not in ignored]
            level = [Path(each) for _, each in kept if each.is_dir(follow_symlinks=False)]
            found += [name for name, each in kept if each.is_file(follow_symlinks=False) and not self.omits(Path(each))]
        return found[:most]

    def files(self) -> list[str]:
        """Every file and link that is not ignored."""
        found = git.paths(git.git(self.root, *self._options, "ls-files", "-z", "--others", "--exclude-standard"))
        return [name for name in found if not name.endswith("/") and not self.omits(self.root / name)]

    def search(self, pattern: str, path: Path, skip: Callable[[Path], bool]) -> Generator[Match, None, None]:
        """The file, number and text of each matching line. A pattern that is no regular expression is plain text."""
        name = str(path.relative_to(self.root))
        rules = "--no-exclude-standard" if name != "." and self.ignored([name]) else "--exclude-standard"
        skipped: dict[str, bool] = {}
        complaint = ""
        for syntax in ("-P", "-E", "-F"):  # not every git is built with -P
            words = ("grep", "--no-index", rules, "--no-color", "--no-column", "-Inz", syntax, "-e", pattern)
            command = git.command(self.root, *self._options, "--literal-pathspecs", *words, "--", name)
            try:
                for row in _rows(command):
                    file, number, line = row.split(b"\0", 2)
                    found = os.fsdecode(file)
                    if found not in skipped:
                        skipped[found] = self.omits(self.root / found) or skip(self.root / found)
                    if not skipped[found]:
                        yield found, int(number), line.decode(errors="replace").rstrip("\r\n")
                return
            except subprocess.CalledProcessError as error:
                complaint = error.stderr.decode(errors="replace").strip()
                if skipped:
                    break
        raise Failure(f"The search failed: {complaint}")


def _rows(command: list[str]) -> Iterator[bytes]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=git.environment()
    ) as process:
        assert process.stdout and process.stderr
        timer = threading.Timer(SEARCH_SECONDS, process.kill)
        timer.start()
        try:
            yield from (row for row in process.stdout if row.count(b"\0") >= 2)
            complaint = process.stderr.read()
            if process.wait() < 0:
                raise Failure(
                    f"The search took over {SEARCH_SECONDS} seconds. Use a simpler pattern or a smaller path."
                )
            if process.returncode > 1:
                raise subprocess.CalledProcessError(process.returncode, command, stderr=complaint)
        finally:
            timer.cancel()
            process.kill()


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda each: each.name)
    except OSError:
        return []


def describe(path: Path) -> str:
    if path.is_symlink():
        return f"{path.name} -> {os.readlink(path)}"
    return f"{path.name}/" if path.is_dir() else f"{path.name} ({size(path.lstat().st_size)})"

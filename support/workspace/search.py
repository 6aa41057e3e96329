"""Find files by a glob and lines by a regular expression, in the same text that reading a file gives."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from support import excerpts, files, lifeline, textfile
from support.errors import Cancelled, Failure
from support.text import names
from support.workspace import git, lookalikes, notebooks

if TYPE_CHECKING:
    from support.workspace.tree import Tree

SECONDS = 30
MOST_LINES = 200
MOST_CONTEXT = 50
NAMES_PER_CALL = 500
DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".xls", ".xlsx", ".ods", ".ppt", ".pptx", ".odp")
DENIED = re.compile(r"'(.+)': Permission denied$", re.MULTILINE)  # in git's complaints
# Git searches bytes. These patterns find the files whose bytes are not their text: a byte-order mark, anything that is
# not UTF-8, a lone carriage return, a notebook, a PDF. The second is coarser, for a git that is built without -P.
UTF8 = r"[\xC2-\xDF][\x80-\xBF]|[\xE0-\xEF][\x80-\xBF]{2}|[\xF0-\xF4][\x80-\xBF]{3}"
NOT_PLAIN = (
    ("-P", rf'^(?:\xEF\xBB\xBF|%PDF-)|(?:{UTF8})(*SKIP)(*F)|[\x00\x80-\xFF]|\r(?!$)|"nbformat":'),
    ("-E", '[^\t -~]|"nbformat":|^%PDF-'),
)


@dataclass(frozen=True)
class Line:
    name: str
    number: int
    text: str
    matches: bool  # otherwise it is context
    start: int = 0  # the index in `text` of the first match


class BadPattern(Failure):
    """Git does not take the pattern in this syntax."""


def glob_matches(glob: str, name: str) -> bool:
    """Whether a path fits a glob, starting at any depth. `*` stays within a folder, `**` does not."""
    return bool(_glob_pattern(glob).search(name))


def advice_on(glob: str) -> str:
    """For a glob that found nothing, and may have been meant for a folder such as node_modules."""
    return " To look inside an ignored folder, give it as `path`." if re.match(r"[^*]+/", glob) else ""


@cache
def _glob_pattern(glob: str) -> re.Pattern[str]:
    meanings = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}

    def translate(part: str) -> str:
        pieces = []
        for token in re.findall(r"\*\*/?|\[[^]]+\]|\{[^{}]*\}|.", part):
            if token.startswith("{") and token.endswith("}"):
                pieces.append(f"(?:{'|'.join(map(translate, token[1:-1].split(',')))})")
            elif token.startswith("[") and token.endswith("]"):
                pieces.append(f"(?:{re.escape(token)}|{token.replace('[!', '[^')})")  # `[id].tsx` is a common name
            else:
                pieces.append(meanings.get(token) or re.escape(token))
        return "".join(pieces)

    plain = re.sub(r"\*{3,}", "**", glob.strip().removeprefix("./").lstrip("/"))
    try:
        return re.compile(f"(?:^|/){translate(plain)}$")
    except re.error as error:
        raise Failure(f"`{glob}` is not a glob: {error.msg}.") from None


class Search:
    """One search, with one time limit. `skip` names the files to leave out."""

    def __init__(self, tree: "Tree", skip: Callable[[Path], bool], cancel: threading.Event, glob: str = "") -> None:
        self.tree, self.skip, self.cancel, self.glob = tree, skip, cancel, glob
        self.deadline = time.monotonic() + SECONDS
        self.verdicts: dict[str, bool] = {}
        self.unreadable: set[str] = set()
        self._documents: list[str] = []

    def lines(self, pattern: str, place: Path, context: int = 0) -> Generator[Line, None, None]:
        """The matching lines under `place`. A pattern that is no regular expression is plain text."""
        scopes = self._scopes(place)
        with ThreadPoolExecutor(1) as pool:  # git lists the files on one core, so its two passes run side by side
            not_plain = pool.submit(self._not_plain, scopes)
            try:
                for scope in scopes:
                    for line in self._grep(self.tree.root, scope, pattern, context):
                        if line.name not in not_plain.result() and self._wanted(line.name):
                            yield line
                texts = filter(self._is_text, sorted(not_plain.result()))
            except (Failure, KeyboardInterrupt):
                self.deadline = 0  # this ends the other pass
                raise
        with tempfile.TemporaryDirectory(prefix="tether-search-") as copies:
            if [name for name in texts if self._copy_as_text(name, Path(copies))]:
                yield from self._grep(Path(copies), ["--no-exclude-standard", "--", "."], pattern, context)

    def fits(self, name: str) -> bool:
        return (not self.glob or glob_matches(self.glob, name)) and not self.tree.omits_name(name)

    def documents(self) -> list[str]:
        """The files that hold text in a form which the finished search could not look into."""
        return sorted(filter(self._wanted, self._documents))

    def _wanted(self, name: str) -> bool:
        if name not in self.verdicts:
            self.verdicts[name] = self.fits(name) and not self.skip(self.tree.root / name)
        return self.verdicts[name]

    def _scopes(self, place: Path) -> list[list[str]]:
        """The arguments that name what to search: what is not ignored, and then what is tracked all the same."""
        root = self.tree.root
        if self.tree.is_left_out(place):
            return [["--no-exclude-standard", "--", str(place.relative_to(root))]]
        scopes = [["--exclude-standard", "--", str(place.relative_to(root))]]
        tracked = [name for name in self.tree.tracked_but_ignored(nested=True) if (root / name).is_relative_to(place)]
        for start in range(0, len(tracked), NAMES_PER_CALL):
            scopes.append(["--no-exclude-standard", "--", *tracked[start : start + NAMES_PER_CALL]])
        return scopes

    def _not_plain(self, scopes: list[list[str]]) -> set[str]:
        found = set()
        for syntax, pattern in NOT_PLAIN:
            with suppress(BadPattern):
                for scope in scopes:
                    listing = b"".join(self._run(self.tree.root, ["-alz", syntax, "-e", pattern, *scope], "C"))
                    found.update(git.paths(os.fsdecode(listing)))
                break
        self._documents = [name for name in found if name.lower().endswith(DOCUMENTS)]
        # What is too large to copy is searched as it is.
        return {name for name in found if (self.tree.root / name).lstat().st_size <= files.LARGEST}

    def _is_text(self, name: str) -> bool:
        self._check_time()
        with suppress(OSError), (self.tree.root / name).open("rb") as file:
            return textfile.decode(file.read(1024)) is not None and self._wanted(name)
        return False

    def _copy_as_text(self, name: str, folder: Path) -> bool:
        found = textfile.decode(files.read(self.tree.root / name) or b"")
        if found:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(notebooks.view(name, found.plain).encode(errors="replace"))
        return found is not None

    def _grep(self, folder: Path, scope: list[str], pattern: str, context: int) -> Iterator[Line]:
        # With --column, a match has one more field than a line of context. ANYCRLF lets `$` match before CR LF.
        options = ["-Inz", "--column", f"--context={context}"]
        complaint = None
        for syntax, prefix in (("-P", "(*ANYCRLF)"), ("-E", ""), ("-F", "")):
            try:
                for row in self._run(folder, [*options, syntax, "-e", prefix + pattern, *scope], "C.UTF-8"):
                    fields = row.split(b"\0", 3)
                    if len(fields) >= 3:
                        yield _line(fields)
                return
            except BadPattern as error:
                complaint = error
        raise Failure(f"The search failed: {complaint}")

    def _run(self, folder: Path, words: list[str], locale: str) -> Iterator[bytes]:
        """The rows that `git grep` prints."""
        *options, work_tree = self.tree.git_options
        location = [*options, work_tree if folder == self.tree.root else f"--work-tree={folder}"]
        grep = ["--literal-pathspecs", "grep", "--no-index", "--no-color", "--no-full-name"]
        command = git.command(folder, *location, *grep, *words)
        environment = git.environment() | {"LC_ALL": locale}
        over = threading.Event()
        with (
            tempfile.TemporaryFile() as complaints,
            lifeline.started(command, stdout=subprocess.PIPE, stderr=complaints, env=environment) as process,
        ):
            assert process.stdout
            threading.Thread(target=self._watch, args=(process, over), daemon=True).start()
            printed = False
            try:
                for row in process.stdout:
                    printed = True
                    yield row
                status = process.wait()
            finally:
                over.set()
            self._check_time()
            complaints.seek(0)
            complaint = complaints.read(2000).decode(errors="replace").strip()
            if status not in (0, 1):
                raise Failure(f"The search failed: {complaint}") if printed else BadPattern(complaint)
            self.unreadable.update(DENIED.findall(complaint))

    def _watch(self, process: subprocess.Popen[bytes], over: threading.Event) -> None:
        while not over.wait(0.1):
            if self.cancel.is_set() or time.monotonic() > self.deadline:
                process.kill()

    def _check_time(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
        if time.monotonic() > self.deadline:
            raise Failure(f"The search took over {SECONDS} seconds. Use a simpler pattern or a smaller path.")


def _line(fields: list[bytes]) -> Line:
    """From the name, number, column and text that git prints. The column counts bytes from 1, and context has none."""
    matches = len(fields) == 4 and fields[2].isdigit()  # a line of context may hold a NUL of its own
    data = fields[3] if matches else b"\0".join(fields[2:])
    start = len(data[: int(fields[2]) - 1].decode(errors="replace")) if matches else 0
    text = data.decode(errors="replace").rstrip("\r\n")
    return Line(os.fsdecode(fields[0]), int(fields[1]), text, matches=matches, start=start)


def report(search: Search, pattern: str, place: Path, context: int, limit: int, hide: Callable[[str], str]) -> str:
    """The matches as `name:number: text` and their context as `name-number- text`, within `limit` characters."""
    rows: list[str] = []
    matches = 0
    with closing(search.lines(pattern, place, max(0, min(context, MOST_CONTEXT)))) as lines:
        for line in lines:
            sign = ":" if line.matches else "-"
            text = excerpts.matching_part(hide(line.text), pattern, at=len(hide(line.text[: line.start])))
            rows.append(f"{lookalikes.listed(line.name)}{sign}{line.number}{sign} {text}")
            limit -= len(rows[-1]) + 1
            if line.matches:
                matches += 1
            if limit < 80 or matches > MOST_LINES:
                rows[-1] = "[There are more matches. Narrow the pattern or the path.]"
                break
    rows = rows or [_no_match(search)]
    unreadable = [name for name in sorted(search.unreadable) if name.endswith("/") or search.fits(name)]
    if unreadable:
        rows.append(f"[Not searched, as permission is denied: {names(unreadable, 5)}.]")
    return "\n".join(rows)


def _no_match(search: Search) -> str:
    said = f"No match. (Secrets files and ignored files are not searched.){advice_on(search.glob)}"
    documents = [lookalikes.listed(name) for name in search.documents()]
    if not documents:
        return said
    advice = " `read` shows a .docx." if any(name.lower().endswith(".docx") for name in documents) else ""
    return f"{said}\n[Not searched, as they are not plain text: {names(documents, 5)}.{advice}]"

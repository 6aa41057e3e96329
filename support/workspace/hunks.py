"""Read unified diffs, exact or sloppy, and write exact ones."""

import difflib
import os
import re
from dataclasses import dataclass, field

from support.errors import Failure

RANGES = re.compile(r"@@+ *-(\d+)(?:,(\d+))? +\+\d+(?:,(\d+))?")
FENCED = re.compile(r"\s*(`{3,})\w*[ \t]*\r?\n(.*\n)\1\s*", re.DOTALL)
GIT_HEADER = re.compile(r'diff --git (?:("?a/.+) ("?b/.+)|(\S+) (\S+))')
NEXT_FILE = re.compile(r"--- (?:a/.+\n\+\+\+ b/.+|/dev/null\n\+\+\+ .+|.+\n\+\+\+ /dev/null|(\S+)\n\+\+\+ \1)\n@@")
PREAMBLE = ("diff ", "index ", "Index: ", "====", "new file mode", "old mode", "new mode")
ENVELOPE = (
    "*** Begin Patch",
    "*** End Patch",
    "*** Update File:",
    "*** Add File:",
    "*** Delete File:",
    "*** End of File",
)
SLOW_DIFF_LINES = 4000  # difflib is quadratic; past this, a changed stretch is shown as one block


@dataclass
class Hunk:
    # Each row is a sign and a line with its end. The sign is " ", "-", "+", or "" where the model gave none.
    rows: list[tuple[str, str]] = field(default_factory=list)
    start: int | None = None  # the index at which the header says the old lines begin
    marked: bool = False  # it says "No newline at end of file", so its last line ends are meant
    anchors: list[str] = field(default_factory=list)  # from `@@ def stop():`, the lines that it stands below, in order

    @property
    def old(self) -> list[str]:
        return [line for sign, line in self.rows if sign != "+"]


@dataclass
class FileDiff:
    old: str  # "" if the file is created
    new: str  # "" if it is deleted
    body: str = ""  # its hunks
    executable: bool | None = None
    moves: bool = False  # a header says so in words; two different names may also be those of a file and its copy


def lines_of(text: str) -> list[str]:
    """Split at line feeds alone and keep them: `str.splitlines` also splits at form feeds and the like."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _diff_lines(diff: str) -> list[str]:
    fenced = FENCED.fullmatch(diff)
    if fenced:
        diff = fenced[2]
    if re.search(r"(?m)^@@.*\r$", diff):  # the whole diff was saved with CRLF
        diff = diff.replace("\r\n", "\n")
    if link := re.search(r"(?m)^new (?:file )?mode 1[26]0000$", diff):
        raise Failure(f"`{link[0]}`: a diff cannot make a link or a submodule. Use the shell.")
    return lines_of(diff if diff.endswith("\n") else diff + "\n")


def split(diff: str) -> list[FileDiff]:
    """The parts of a diff whose headers name its files: git's, plain `diff -u`'s, or `*** Update File:`."""
    lines = _diff_lines(diff)
    parts: list[FileDiff] = []
    index = 0
    awaits_names = False  # between `diff --git` and its `---` line
    while index < len(lines):
        line = lines[index].rstrip("\r\n")
        started = _file_start(line)
        if started:
            parts.append(started)
            awaits_names = line.startswith("diff ")
        elif line.startswith("--- ") and _is_header(lines, index):
            if not awaits_names:
                parts.append(FileDiff("", ""))
            parts[-1].old, parts[-1].new = _header_name(line, "a/"), _header_name(lines[index + 1], "b/")
            awaits_names = False
            index += 1
        elif parts and (awaits_names or line.startswith("*** Move to:")) and not line.startswith("@@"):
            _note_extended_header(parts[-1], line)
        elif line.strip() and not _is_header(lines, index):
            if not parts:
                break
            end = _hunk(lines, index)[1]
            parts[-1].body += "".join(lines[index:end])
            index, awaits_names = end - 1, False
        index += 1
    if not parts or not all(part.old or part.new for part in parts):
        raise Failure("The diff names no file. Give `path`, or start each file with `--- a/NAME` and `+++ b/NAME`.")
    return parts


def _file_start(line: str) -> FileDiff | None:
    names = GIT_HEADER.fullmatch(line)
    if names:
        old, new = filter(None, names.groups())
        return FileDiff(_header_name(old, "a/"), _header_name(new, "b/"))
    envelope = re.fullmatch(r"\*\*\* (Update|Add|Delete) File: *(.+?) *", line)
    if not envelope:
        return None
    verb, name = envelope.groups()
    return FileDiff("" if verb == "Add" else name, "" if verb == "Delete" else name)


def _note_extended_header(part: FileDiff, line: str) -> None:
    if line.startswith("new file mode"):
        part.old = ""
    elif line.startswith("deleted file mode"):
        part.new = ""
    elif line.startswith("*** Move to:"):
        part.new, part.moves = line.partition(":")[2].strip(), True
    elif line.startswith("rename to "):
        part.moves = True
    elif line.startswith(("Binary files", "GIT binary patch", "copy from")):
        raise Failure(f"`{line}`: a diff can only change, create, rename and delete text files. Use the shell.")
    mode = re.fullmatch(r"new (?:file )?mode 100([0-7]{3})", line)
    if mode:
        part.executable = bool(int(mode[1], 8) & 0o100)


def _header_name(line: str, prefix: str) -> str:
    """The name in a header, or "" for /dev/null. Git quotes an unusual name as C does."""
    name = line.removeprefix("--- ").removeprefix("+++ ").partition("\t")[0].strip()
    if name.startswith('"') and name.endswith('"'):
        name = os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
    return "" if name == "/dev/null" else name.removeprefix(prefix)


def parse(diff: str) -> list[Hunk]:
    """The hunks of a diff of one file."""
    lines = _diff_lines(diff)
    hunks: list[Hunk] = []
    index = 0
    while index < len(lines):
        if lines[index].startswith("+++ /dev/null") or lines[index].startswith("*** Delete File"):
            raise Failure("To delete a file, send the diff with its headers and without `path`.")
        if _is_header(lines, index) or (not hunks and (lines[index].startswith("+++ ") or not lines[index].strip())):
            if hunks and not lines[index].startswith(("*** End", "*** Begin")):
                raise Failure("The diff names a second file. To change several files, leave out `path`.")
            index += 1
            continue
        hunk, index = _hunk(lines, index)
        if hunks and not hunks[-1].rows:  # `@@ class Job:` and then `@@ def stop():`
            hunk.anchors = hunks[-1].anchors + hunk.anchors
        hunks.append(hunk)
    hunks = [hunk for hunk in hunks if any(sign in ("+", "-") for sign, _ in hunk.rows)]
    if not hunks:
        raise Failure("The diff has no line that starts with + or -, so it changes nothing.")
    return hunks


def can_create(diff: str) -> bool:
    """Whether a diff of one file could be all of a new one."""
    return not any("".join(hunk.old).strip() or (hunk.start or 0) > 1 for hunk in parse(diff))


def _is_header(lines: list[str], index: int) -> bool:
    line, following = lines[index], "".join(lines[index + 1 : index + 2])
    if line.startswith("--- ") and following.startswith("+++ "):
        return True
    return line.startswith(("diff --git ", *ENVELOPE)) or (
        line.startswith(PREAMBLE) and any(later.startswith("+++ ") for later in lines[index : index + 5])
    )


def _hunk(lines: list[str], index: int) -> tuple[Hunk, int]:
    hunk, end = Hunk(), None
    if lines[index].startswith("@@"):
        ranges = RANGES.match(lines[index])
        if ranges:
            old, new = int(ranges[2] or 1), int(ranges[3] or 1)
            hunk.start = int(ranges[1]) - (1 if old else 0)
            end = _counted_end(lines, index + 1, old, new)
        elif re.search(r"\w", lines[index]):  # not `@@ ... @@`
            hunk.anchors = [lines[index].strip().removesuffix("@@").lstrip("@").strip()]
        index += 1
    counted = end is not None
    if end is None:
        end = index
        while end < len(lines) and not lines[end].startswith("@@") and not _is_header(lines, end):
            end += 1
    for line in lines[index:end]:
        if line.startswith("\\ ") and hunk.rows:
            sign, last = hunk.rows.pop()
            hunk.rows.append((sign, last.removesuffix("\n")))
            hunk.marked = True
        elif line[0] in " +-":
            hunk.rows.append((line[0], line[1:]))
        else:
            hunk.rows.append(("", line))
    while not counted and hunk.rows and hunk.rows[-1] == ("", "\n"):
        hunk.rows.pop()
    if not counted and not hunk.old:
        hunk.start = None  # a header with wrong counts is too weak to place lines by itself
    return hunk, end


def _counted_end(lines: list[str], index: int, old: int, new: int) -> int | None:
    """Where the hunk ends, if its header's counts are right. Only counts tell a removed `-- x` from a header."""
    while index < len(lines) and (old > 0 or new > 0 or lines[index].startswith("\\ ")):
        sign = lines[index][0]
        if sign not in " +-\\\n":
            return None
        if sign in " -\n":
            old -= 1
        if sign in " +\n":
            new -= 1
        index += 1
    at_boundary = index == len(lines) or lines[index].startswith("@@") or _is_header(lines, index)
    took_a_header = NEXT_FILE.match("".join(lines[index - 2 : index + 1]))  # as counts that are one too high do
    return index if old == new == 0 and at_boundary and not took_a_header else None


def common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines the two share at their start and, of the rest, at their end."""
    most = min(len(old), len(new))
    head = next((n for n in range(most) if old[n] != new[n]), most)
    return head, next((n for n in range(most - head) if old[-1 - n] != new[-1 - n]), most - head)


def opcodes(old: list[str], new: list[str]) -> list[tuple[str, int, int, int, int]]:
    """As difflib's, which is slow and so gets only the stretch that differs. The first and the last may be empty."""
    head, tail = common_ends(old, new)
    old_end, new_end = len(old) - tail, len(new) - tail
    matcher = difflib.SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=False)
    between = [(tag, head + a, head + b, head + c, head + d) for tag, a, b, c, d in matcher.get_opcodes()]
    return [("equal", 0, head, 0, head), *between, ("equal", old_end, len(old), new_end, len(new))]


def unified(name: str, before: str, after: str) -> str:
    """A diff for people to read."""
    old, new = lines_of(before), lines_of(after)
    head, tail = (max(0, count - 3) for count in common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > SLOW_DIFF_LINES:
        rows = [f"@@ -1,{len(old)} +1,{len(new)} @@\n", *("-" + line for line in old), *("+" + line for line in new)]
    else:
        rows = list(difflib.unified_diff(old, new))[2:]
    shown = [f"--- a/{name}\n+++ b/{name}\n"]
    for row in rows:
        if row.startswith("@@"):
            row = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + head), row)
        shown.append(row if row.endswith("\n") else row + "\n\\ No newline at end of file\n")
    return "".join(shown)

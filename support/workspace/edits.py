"""Work out what an edit would make of a file, refuse the doubtful ones, and describe the result. Nothing is written."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from support import excerpts, files, textfile
from support.errors import Failure
from support.masking import Mask
from support.text import names
from support.workspace import hunks, notebooks, patching, syntax

Change = Callable[[str], str]
MOST_SHOWN_LINES = 30
FEWEST_LOST = 3  # definitions. Fewer are not worth a round trip.


@dataclass(frozen=True)
class Edit:
    name: str
    before: bytes | None  # None: there is no such file yet
    after: bytes | None  # None: it is deleted
    preview: str  # for the user
    report: str = ""  # for the model
    mode: int | None = None  # None: the one that it has, or the usual one

    @property
    def changes_something(self) -> bool:
        return self.before != self.after or self.mode is not None


@dataclass(frozen=True)
class Folder:
    """The ways to a work folder's files. Each raises for a name that it may not be given."""

    root: Path
    locate: Callable[[str], Path]
    load: Callable[[str], bytes]

    def real_name(self, name: str) -> str:
        return str(self.locate(name).relative_to(self.root))


def require_writable(pending: dict[Path, Edit]) -> None:
    for path, edit in pending.items():
        if edit.before is not None and not os.access(path, os.W_OK):
            raise Failure(f"{edit.name} is read-only.")
        is_written_in_place = edit.before is not None and edit.after is not None and path.stat().st_nlink > 1
        if path.parent.is_dir() and not os.access(path.parent, os.W_OK) and not is_written_in_place:
            raise Failure(f"The folder of {edit.name} is read-only.")


def prepare(name: str, before: bytes | None, change: Change, mask: Mask, show_lines: bool = True) -> Edit:
    """The edit that applies `change` to a file's text and keeps its encoding."""
    old = _text_file(name, before)
    text = _changed(name, old, change)
    if old.mark and not old.text.startswith("\ufeff"):
        text = text.removeprefix("\ufeff")  # the file's own byte-order mark is written back
    old_view = notebooks.view(name, old.plain)
    new_view = notebooks.view(name, textfile.TextFile(text).plain)
    _refuse_stand_ins(old.text, text, mask)
    placeholder = patching.placeholder(old_view, new_view)
    if placeholder:
        raise Failure(f"`{placeholder}` stands for text that would be lost. Write it all out, or use `replace`.")
    after = old.encode(text)
    if after == before:
        return Edit(name, before, after, "", f"{name} already has this content; nothing changed.")
    preview = hunks.unified(name, old_view, new_view)
    if old_view == new_view:  # the change is in a part of a notebook that its view leaves out
        preview = hunks.unified(name, old.plain, textfile.TextFile(text).plain)
    report = f"Created {name}." if before is None else f"Changed {name}."
    problem = syntax.new_problem(name, old.text, text)
    if not problem and name.endswith(syntax.PYTHON):
        problem = syntax.problem(name, text)  # Python's own parser is seldom wrong, so an old fault is named too
    if problem:
        report += f" But it does not parse now. Error: {problem}{syntax.caveat(name, problem)}"
    if (markers := syntax.conflict_markers(text)) and syntax.conflict_markers(old.text):
        report += f" Conflict markers remain, at line {names(list(map(str, markers)), 8)}."
    if show_lines and before is not None:
        report += _lines_now(preview)
    return Edit(name, before, after, preview, report)


def _text_file(name: str, data: bytes | None) -> textfile.TextFile:
    found = textfile.decode(data) if data else textfile.TextFile()
    if found is None:
        raise Failure(f"{name} is a binary file, which this tool does not change.")
    return found


def _changed(name: str, old: textfile.TextFile, change: Change) -> str:
    """A notebook is edited as its cells or, where the edit is written for that, as JSON."""
    notebook = notebooks.parse(name, old.plain)
    if not notebook:
        edited = change(old.text)
        return edited if old.text.strip() else notebooks.created(name, edited)
    try:
        edited = notebooks.changed(notebook, change)
    except Failure as missed:
        try:
            edited = change(old.text)
        except Failure:
            raise missed from None
        if not notebooks.parse(name, edited):
            raise missed from None
        return edited
    if not notebooks.parse(name, edited):
        edited = notebooks.updated(notebook, old.plain, edited)
    return patching.rewrite(old.text, edited)


def _refuse_stand_ins(before: str, after: str, mask: Mask) -> None:
    """What Tether shows in place of a key or of text left out must not get into a file."""
    if mask.count(after) > mask.count(before):
        raise Failure("The text holds the stand-in for a hidden key. Use `replace` and leave the key's line alone.")
    marks = set(excerpts.MARK.findall(after)) - set(excerpts.MARK.findall(before))
    if marks:
        raise Failure(f"`{min(marks).strip()}` only says that you were not shown everything. It is no part of a file.")


def _lines_now(preview: str) -> str:
    """The changed lines and their neighbours as they now stand, from the diff."""
    shown: list[str] = []
    for row in hunks.lines_of(preview)[2:]:
        ranges = re.match(r"@@ -\S+ \+(\d+)", row)
        if ranges:
            shown.append(f"From line {max(1, int(ranges[1]))} it now reads:")
        elif row[0] in " +":
            shown.append(excerpts.around(row[1:].rstrip("\n"), 0, 200))
    if len(shown) > MOST_SHOWN_LINES:
        shown[MOST_SHOWN_LINES:] = [f"[… {len(shown) - MOST_SHOWN_LINES:,} lines left out …]"]
    return "".join(f"\n{line}" for line in shown)


def document(name: str, before: bytes | None, after: bytes, markdown: str, mask: Mask) -> Edit:
    """The edit that writes a Word file, made from Markdown."""
    _refuse_stand_ins("", markdown, mask)
    heading = f"Create the Word file {name}"
    if before is not None:
        heading = f"Replace the Word file {name}, which loses its layout, images, page headers and comments"
    return Edit(name, before, after, f"{heading}:\n{markdown}", f"Wrote the Word file {name}.")


def goes_by_headers(diff: str, name: str, folder: Folder) -> bool:
    """Whether the headers of a diff for the file `name` must be followed, as they move it or give it a mode.

    Other headers are often made up, such as `--- original`, and are passed over unless they contradict `name`.
    """
    try:
        (part,) = hunks.split(diff)
    except (Failure, ValueError):  # no headers, or several files, which applying it reports
        return False
    path = folder.locate(name)
    if not part.old and path.is_file() and path.stat().st_size:
        raise Failure(f"The diff creates {name}, which exists already. To replace all of it, use `write`.")
    if str(path) in (os.path.realpath(folder.root / each) for each in (part.old, part.new)):
        return part.moves or bool(part.executable) or (part.executable is False and part.old != "")
    if part.old == part.new and os.path.isfile(folder.root / part.old) and not name.endswith(f"/{part.old}"):
        raise Failure(f"`path` is {name}, but the diff's headers name {part.old}. Nothing was changed.")
    return False


def from_diff(diff: str, folder: Folder, mask: Mask) -> list[Edit]:
    """The edits of a diff over several files."""
    edits: list[Edit] = []
    for part in hunks.split(diff):
        try:
            edits += _file_edits(part, folder, mask)
        except Failure as error:
            raise type(error)(f"No file was changed. In {part.new or part.old}: {error}") from None
    if len({_identity(folder.locate(edit.name), edit) for edit in edits}) < len(edits):
        raise Failure("No file was changed: the diff names a file twice. Put its hunks under one header.")
    return edits


def _identity(path: Path, edit: Edit) -> object:
    """A change through one of a file's hard links is a change to all of them."""
    if edit.before is None or edit.after is None:
        return path
    found = path.stat()
    return found.st_dev, found.st_ino


def _file_edits(part: hunks.FileDiff, folder: Folder, mask: Mask) -> list[Edit]:
    def change(text: str) -> str:
        return patching.apply_diff(text, part.body) if part.body else text

    if part.new and part.new != part.old and folder.locate(part.new).exists():
        raise Failure("the file exists already. To change it, give its name in both headers.")
    if part.old not in ("", part.new) and (folder.root / part.old).is_symlink():
        raise Failure("it is a link. Move or delete it with the shell.")
    before = folder.load(part.old) if part.old else None
    mode = folder.locate(part.old).stat().st_mode & 0o7777 if part.old else files.new_mode()
    if part.executable is not None:
        mode = mode | (mode & 0o444) >> 2 if part.executable else mode & ~0o111
    edits = []
    if part.new:
        edit = replace(prepare(folder.real_name(part.new), before, change, mask), name=part.new)
        if part.executable is not None:
            state = "executable" if part.executable else "not executable"
            edit = replace(edit, mode=mode, preview=f"{edit.preview}{part.new} is made {state}.\n")
            edit = replace(edit, report=edit.report if part.body or not part.old else f"Made {part.new} {state}.")
        if part.old not in ("", part.new):
            moved = f"{folder.real_name(part.old)} to {folder.real_name(part.new)}"
            report = f"Moved {moved}. {edit.report}" if part.body else f"Moved {moved}."
            edit = Edit(part.new, None, edit.after, f"Move {moved}.\n{edit.preview}", report, mode)
        edits.append(edit)
    if part.old not in ("", part.new):
        old = _text_file(part.old, before)
        if not part.new and part.body and change(old.text).strip():
            raise Failure("the diff deletes the file, but the file holds more than the diff removes.")
        preview = f"Delete {part.old}.\n" if part.new else hunks.unified(folder.real_name(part.old), old.plain, "")
        edits.append(Edit(part.old, before, None, preview, "" if part.new else f"Deleted {part.old}."))
    return edits


class LossGuard:
    """Sends back, once, a rewrite that would drop most of a file's definitions."""

    def __init__(self) -> None:
        self.warned: set[tuple[str, int]] = set()

    def rewriting(self, name: str, content: str) -> Change:
        return lambda text: self._rewrite(name, text, content)

    def _rewrite(self, name: str, text: str, content: str) -> str:
        result = patching.rewrite(text, content)
        defined = list(dict.fromkeys(each.name for each in syntax.definitions(name, text)))
        if len(defined) < FEWEST_LOST or (name, hash(text)) in self.warned:
            return result
        # Text that does not parse has no definitions, so there a name counts wherever it stands.
        kept = {each.name.rpartition(".")[2] for each in syntax.definitions(name, content)}
        if not kept and (syntax.problem(name, content) or len(content) > syntax.LARGEST):
            kept = set(re.findall(r"\w+", content))
        lost = [each for each in defined if each.rpartition(".")[2] not in kept]
        if len(lost) >= FEWEST_LOST and len(lost) > len(defined) / 2:
            self.warned.add((name, hash(text)))
            raise Failure(
                f"Nothing changed: this would drop {len(lost)} of the {len(defined)} definitions in {name} "
                f"({names(lost)}). Write them too, or use `replace`. If they are meant to go, send the write again."
            )
        return result

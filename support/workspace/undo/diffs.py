"""Show recorded changes as a diff, with all that a diff of the text alone would hide."""

import os
import stat
from pathlib import Path

from support import files, textfile
from support.errors import Failure
from support.text import clip, visible
from support.workspace import hunks, notebooks
from support.workspace.undo.snapshots import Change, Snapshots
from support.workspace.undo.store import is_kept, mode_of

SMALLEST_SHARE = 300  # characters


def diff(snapshots: Snapshots, changes: list[Change]) -> str:
    """The changes as a unified diff. A secrets file is named, never shown."""
    return "".join(_one(snapshots, change) for change in changes)


def within(snapshots: Snapshots, changes: list[Change], limit: int) -> str:
    """The diff in `limit` characters. The longest files give way, so that a lock file does not crowd out the code."""
    parts = {change: _one(snapshots, change) for change in changes}
    room = limit
    for done, change in enumerate(sorted(changes, key=lambda change: len(parts[change]))):
        share = room // (len(changes) - done)
        if len(parts[change]) > share:
            named = f"{change.path}: {change.kind} (no room for its diff)\n"
            parts[change] = clip(parts[change], share) if share >= SMALLEST_SHARE else named
        room -= len(parts[change])
    return clip("".join(parts.values()), limit)


def _one(snapshots: Snapshots, change: Change) -> str:
    old_mode, new_mode = mode_of(change.before), mode_of(change.after)
    remarks = []
    if old_mode and new_mode and stat.S_IFMT(old_mode) == stat.S_IFMT(new_mode) and old_mode != new_mode:
        remarks.append(f"mode {stat.S_IMODE(old_mode):o} to {stat.S_IMODE(new_mode):o}")
    old, new = text_of(snapshots, change.before), text_of(snapshots, change.after)
    body = ""
    if not all(stat.S_ISREG(mode) for mode in (old_mode, new_mode) if mode):
        kinds = [_kind(snapshots, state) for state in (change.before, change.after) if state]
        remarks.append(" to ".join(dict.fromkeys(kinds)))
    if old and new and not (files.secret_name(Path(change.path)) or files.is_secret(snapshots.root / change.path)):
        if old.text and new.text:
            remarks += _form_changes(old, new)
        if old.plain != new.plain:
            body, hides_a_change = _text_diff(change.path, old.plain, new.plain)
            if hides_a_change:
                remarks.append("shown as cells; outputs or metadata changed too")
    if body and not remarks:
        return body
    return f"{change.path}: {change.kind} ({'; '.join(remarks) or 'no text to show'})\n{body}"


def _text_diff(name: str, old: str, new: str) -> tuple[str, bool]:
    """The diff, and whether it hides a change. A notebook's is of its cells, if they differ and no side is broken."""
    before, after = notebooks.parse(name, old), notebooks.parse(name, new)
    old_cells, new_cells = (notebooks.render(each) if each else "" for each in (before, after))
    if (old and not before) or (new and not after) or old_cells == new_cells:
        return hunks.unified(name, old, new), False
    hides_a_change = bool(before and after and notebooks.without_sources(before) != notebooks.without_sources(after))
    return hunks.unified(name, old_cells, new_cells), hides_a_change


def text_of(snapshots: Snapshots, state: str) -> textfile.TextFile | None:
    """None where there is no text to show. What is not a file counts as empty."""
    if not stat.S_ISREG(mode_of(state)):
        return textfile.TextFile()
    try:
        return textfile.decode(snapshots.store.content(state) or b"") if is_kept(state) else None
    except Failure:
        return None


def _kind(snapshots: Snapshots, state: str) -> str:
    mode = mode_of(state)
    if stat.S_ISLNK(mode):
        return f"a link -> {visible(os.fsdecode(snapshots.store.content(state) or b''))}"
    return {stat.S_IFDIR: "a folder", stat.S_IFREG: "a file"}.get(stat.S_IFMT(mode), "a special file")


def _form_changes(old: textfile.TextFile, new: textfile.TextFile) -> list[str]:
    remarks = []
    before, after = _line_ends(old.text), _line_ends(new.text)
    if before and after and (before != after or (old.plain == new.plain and old.text != new.text)):
        remarks.append(f"line ends {before} to {after}")
    if (old.encoding, old.mark) != (new.encoding, new.mark):
        remarks.append(f"encoding {_encoding(old)} to {_encoding(new)}")
    return remarks


def _line_ends(text: str) -> str:
    pairs = text.count("\r\n")
    counts = {"CRLF": pairs, "LF": text.count("\n") - pairs, "CR": text.count("\r") - pairs}
    return " and ".join(name for name, count in counts.items() if count)


def _encoding(text: textfile.TextFile) -> str:
    return f"{text.encoding} with a byte order mark" if text.mark else text.encoding

"""Make a rename's changes and moves as one edit: one question, and all files or none."""

from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from support import files, textfile
from support.errors import Failure
from support.workspace import edits, syntax
from support.workspace.edits import Edit
from tools import Workdir

MOST_RENAMED = 200  # files
Change = Callable[[str, str], str]  # from a file's name and text to its new text


def change_all(work: Workdir, paths: list[str], change: Change, moves: dict[PurePosixPath, PurePosixPath]) -> list[str]:
    """Returns those of `paths` whose text has changed."""
    if len(paths) > MOST_RENAMED:
        raise Failure(f"The name stands in over {MOST_RENAMED} files, too many to rename at once.")
    changed = [path for path in paths if _changes_soundly(work, path, change)]
    wanted: dict[Path, Edit] = {}
    for path in changed:
        work.saw(work.path(path), None)
        wanted[work.path(path)] = edits.prepare(path, work.load(path), partial(change, path), work.mask)
    for old, new in moves.items():
        source = work.existing(str(old))
        data = files.read(source)
        edit = wanted.get(source) or Edit(str(old), data, data, "")
        preview = f"Move {old} to {new}.\n{edit.preview}"
        wanted.pop(source, None)  # the copy is written before the file is deleted
        wanted[work.path(str(new))] = Edit(str(new), None, edit.after, preview, mode=source.stat().st_mode & 0o777)
        wanted[source] = Edit(str(old), edit.before, None, f"Delete {old}.\n")
    work.apply(list(wanted.values()))
    return changed


def _changes_soundly(work: Workdir, path: str, change: Change) -> bool:
    """Whether the file changes at all. Raises if that would break it."""
    before = textfile.load(work.path(path), files.LARGEST)
    after = change(path, before)
    if problem := syntax.new_problem(path, before, after):
        raise Failure(f"Nothing was changed, as {path} would not parse: {problem}")
    if 0 < len(_defined(path, after)) < len(_defined(path, before)):
        raise Failure(f"Nothing was renamed, as {path} defines both names. Use edit, or choose another name.")
    return after != before


def _defined(path: str, text: str) -> set[str]:
    return {each.name for each in syntax.definitions(path, text)}

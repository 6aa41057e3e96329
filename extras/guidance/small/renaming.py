"""The `rename` action: one name becomes another in every file, with no request to the model."""

import re
from pathlib import PurePosixPath

from extras.guidance.verifying import PROSE
from support import files, textfile
from support.conversation.context import survey
from support.errors import Failure
from support.text import names
from support.workspace import syntax
from tools import Workdir

MOST_RENAMED = 200  # files
# How code depends on the name of a file.
REFERENCES = {
    ".java": r"\b(?:class|interface|enum|record) NAME\b",
    ".rs": r"\bmod NAME;",
    ".py": r"(?m)^\s*(?:from [\w.]*\bNAME import|import [\w.]*\bNAME\b)",
    ".h": r"\bNAME\.h\b",
} | dict.fromkeys((".js", ".jsx", ".mjs", ".ts", ".tsx"), r"""\./(?:[\w.-]+/)*NAME(?:\.\w+)?['"]""")


def rename(work: Workdir, old: str, new: str) -> str:
    """Rename a function, class, variable or file, with every use of it in all files."""
    if old == new:
        raise Failure("`old` and `new` are the same. Give the name as it is, and the new name.")
    moved = ""
    if work.path(old).is_file():
        moved = _move(work, old, new)
        old, new = PurePosixPath(old).stem, PurePosixPath(new).stem
    else:
        old, new = (re.sub(r"^.*\.|\(.*", "", name.strip()) for name in (old, new))
    are_names = re.fullmatch(r"[\w-]+", old) and re.fullmatch(r"[\w-]+", new)
    if moved and (old == new or not are_names):
        return f"{moved}No other file has changed: edit those that import it or give its path."
    if not are_names:
        raise Failure("`old` and `new` must each be one name, such as total_price. For other changes, use edit.")
    found = work.tree.search(rf"\b{old}\b", work.root, skip=work.is_secret) if old != new else ()
    paths = list(dict.fromkeys(name for name, _, _ in found))
    if not paths and not moved:
        is_there = any(work.tree.search(rf"\b{new}\b", work.root, skip=work.is_secret))
        raise Failure(f"No file holds the name {old}." + (f" The name {new} is in use already." if is_there else ""))
    if len(paths) > MOST_RENAMED:
        raise Failure(f"{old} stands in over {MOST_RENAMED} files, too many to rename at once.")
    namesakes = {} if moved else _namesakes(work, paths, old, new)
    for path in paths:
        pattern = rf"\b{old}\b"
        if path.endswith(PROSE) and old.isalpha() and old.islower():  # in prose, it may be just an English word
            pattern = rf"(?<=[`./]){old}\b|\b{old}(?=[(`]|\.\w)"
        work.saw(work.path(path), None)
        work.edit(path, lambda text: re.sub(pattern, new, text))  # noqa: B023 (it is called at once)
    moved += "".join(_move(work, path, target) for path, target in namesakes.items())
    return f"{moved}Renamed {old} to {new} everywhere: {names(paths, 20) or 'it is used nowhere'}."


def _namesakes(work: Workdir, users: list[str], old: str, new: str) -> dict[str, str]:
    """The files that must move with a name, as its imports are renamed too: a Java class's own, or a module's."""
    texts = "\n".join(textfile.load(work.root / name) for name in users if syntax.is_source(name))
    moves = {}
    for file in map(PurePosixPath, [*users, *work.tree.walk(survey.MOST_FILES)]):
        if file.stem != old or (work.root / file).is_symlink():  # moving a link would delete what it leads to
            continue
        if re.search(REFERENCES.get(file.suffix, "(?!)").replace("NAME", old), texts):
            moves[str(file)] = str(file.with_stem(new))
            if work.path(moves[str(file)]).exists():
                raise Failure(f"{file} would have to be renamed too, and {file.with_stem(new)} exists already.")
    return moves


def _move(work: Workdir, old: str, new: str) -> str:
    source = work.existing(old)
    target = new if "/" in new else str(PurePosixPath(old).with_name(new))
    if work.path(target).exists():
        raise Failure(f"{target} exists already.")
    data = files.read(source)
    work.write(target, None, data, f"Copy {old} to {target}", source.stat().st_mode & 0o777)
    work.write(old, data, None, f"Delete {old}")
    return f"Moved {old} to {target}. "

"""The `rename` action: one name becomes another in every file, with no request to the model."""

import re
import tomllib
from contextlib import suppress
from pathlib import PurePosixPath

from extras.guidance.small.renaming import identifiers
from extras.guidance.small.renaming.references import References
from extras.guidance.small.renaming.writing import MOST_RENAMED, change_all
from support import textfile
from support.conversation.context import survey
from support.errors import Failure
from support.text import names
from support.workspace import syntax
from tools import Workdir

# A package manager writes these, and their names and checksums are those of other projects.
LOCK_FILE = re.compile(r"(?:\.lock(?:file)?|[.-]lock\.(?:json|yaml)|\bnpm-shrinkwrap\.json|\bgo(?:\.work)?\.sum)$")


def rename(work: Workdir, old: str, new: str) -> str:
    """Rename a function, class, variable or file, with every use of it in all files."""
    if old == new:
        raise Failure("`old` and `new` are the same. Give the name as it is, and the new name.")
    if work.path(old).is_file():
        return _rename_file(work, PurePosixPath(old), PurePosixPath(_target(old, new)))
    old, new = (re.sub(r"^.*(?:\.|::)", "", name.strip().partition("(")[0]) for name in (old, new))
    if not (_is_name(old) and _is_name(new)):
        raise Failure("`old` and `new` must each be one name, such as total_price. For other changes, use edit.")
    return _rename_identifier(work, old, new)


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w$-]+", text))


def _target(old: str, new: str) -> str:
    return new if "/" in new else str(PurePosixPath(old).with_name(new))


def _holding(work: Workdir, word: str) -> list[str]:
    found = work.tree.search(identifiers.whole(word), work.root, skip=work.is_secret)
    return list(dict.fromkeys(name for name, _, _ in found if not LOCK_FILE.search(name)))


def _rename_identifier(work: Workdir, old: str, new: str) -> str:
    users = _holding(work, old) if old != new else []
    if not users:
        in_use = f" The name {new} is in use already." if _holding(work, new) else ""
        raise Failure(f"No file holds the name {old}.{in_use}")
    every = [PurePosixPath(name) for name in [*users, *work.tree.walk(survey.MOST_FILES)]]
    namesakes = [file for file in dict.fromkeys(every) if file.stem == old]
    is_a_folder_too = any(old in file.parent.parts for file in every if syntax.is_source(file.name))
    code = "\n".join(textfile.load(work.root / name) for name in users[:MOST_RENAMED] if syntax.is_source(name))
    if is_a_folder_too and identifiers.is_a_rust_module(old, code):
        raise Failure(f"Nothing was renamed, as the module {old} has a folder, which rename does not move.")
    moving = [] if is_a_folder_too else identifiers.tied_files(namesakes, code)
    # Moving a link would delete what it leads to.
    moves = {file: file.with_stem(new) for file in moving if not (work.root / file).is_symlink()}
    for file, target in moves.items():
        if work.path(str(target)).exists():
            raise Failure(f"{file} would have to be renamed too, and {target} exists already.")
    renaming = identifiers.Renaming(old, new, namesakes, list(moves), is_a_folder_too)
    if not change_all(work, users, renaming.applied, moves) and not moves:
        raise Failure(f"Nothing was renamed, as {old} is only a word in prose or part of a path or a longer name.")
    return f"{_moved(moves)}Renamed {old} to {new} everywhere: {names(users, 20)}."


def _rename_file(work: Workdir, old: PurePosixPath, new: PurePosixPath) -> str:
    """References follow only where they surely mean this file: it stays in its folder, and no other has its name."""
    every = work.tree.walk(survey.MOST_FILES)
    has_a_twin = sum(PurePosixPath(name).name == old.name for name in every) > 1
    if work.path(str(new)).exists():
        raise Failure(f"{new} exists already.")
    users, moves = _holding(work, old.stem), {old: new}
    if old.parent != new.parent or has_a_twin or not (_is_name(old.stem) and _is_name(new.stem)):
        where = f" {old.stem} stands in {names(users, 20)}." if users else ""
        change_all(work, [], lambda _, text: text, moves)
        return f"{_moved(moves)}No other file has changed: edit those that import it or give its path.{where}"
    file = PurePosixPath(work.name(work.path(str(old))))
    references = References(file, new, _packages(work, file, every))
    changed = change_all(work, users, references.followed, moves)
    if references.left:
        left = f"These paths stay, so edit those that mean this file: {names(sorted(references.left))}."
        return f"{_moved(moves)}Changed with it: {names(changed, 20) or 'no file'}. {left}"
    return f"{_moved(moves)}Renamed {old.stem} to {new.stem} everywhere: {names(changed, 20) or 'it is used nowhere'}."


def _packages(work: Workdir, file: PurePosixPath, every: list[str]) -> set[str]:
    """The names under which code reaches the file's Java package, or the project's Rust crates."""
    if file.suffix == ".java":
        return set(re.findall(r"\bpackage ([\w.]+);", textfile.load(work.root / file)))
    crates = set()
    for name in every:
        if file.suffix == ".rs" and PurePosixPath(name).name == "Cargo.toml":
            with suppress(tomllib.TOMLDecodeError):
                manifest = tomllib.loads(textfile.load(work.root / name))
                crates |= {manifest.get(table, {}).get("name", "").replace("-", "_") for table in ("package", "lib")}
    return crates


def _moved(moves: dict[PurePosixPath, PurePosixPath]) -> str:
    return "".join(f"Moved {file} to {target}. " for file, target in moves.items())

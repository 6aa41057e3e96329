"""The `rename` action: one name becomes another in every file, with no request to the model."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from extras.guidance.verifying import PROSE
from support import files, textfile
from support.conversation.context import survey
from support.errors import Failure
from support.text import names
from support.workspace import syntax
from tools import Workdir

MOST_RENAMED = 200  # files
SCRIPTS = (".js", ".jsx", ".mjs", ".ts", ".tsx")
# An import that binds a Python module's own name, so that the code below it goes by that name.
BINDING = r"^\s*(?:import (?:[\w.]+, )*|from (?:\.+|[\w.]*\bFOLDER) import (?:\([^)]*?|[^\n#]*?))\bNAME\b"
# How code depends on the name of a file.
REFERENCES = {
    ".java": r"\b(?:class|interface|enum|record) NAME\b",
    ".rs": r"\bmod NAME;",
    ".py": rf"(?m)^\s*(?:from [\w.]*\bNAME import|import [\w.]*\bNAME\b)|{BINDING}",
    ".h": r"\bNAME\.h\b",
} | dict.fromkeys(SCRIPTS, r"""\./(?:[\w.-]+/)*NAME(?:\.\w+)?['"]""")
# Where a module goes by its name without the suffix.
AS_A_MODULE = {
    ".java": r"\bNAME\b",
    ".rs": r"(?<=\bmod )NAME(?=;)|\bNAME(?=::)|(?<=\bcrate::)NAME\b",
    ".py": r"(?:(?<![\w.])|(?<=from \.)|(?<=from \.\.))NAME(?= import )|(?:(?<=\bFOLDER\.)|(?<=-m ))NAME\b",
} | dict.fromkeys(SCRIPTS, r"""(?<=/)NAME(?=(?:\.[mc]?js)?['"])""")
IMPORTED_PATH = r"""^\s*(?:from [\w.]+ import|import [\w.]+$)|['"]\.\.?/[^'"\n]*['"]|\bNAME/"""
STRING_PREFIXES = {"f", "r", "b", "u", "rb", "br", "rf", "fr"}
Change = Callable[[str, str], str]  # from a file's name and text to its new text


def rename(work: Workdir, old: str, new: str) -> str:
    """Rename a function, class, variable or file, with every use of it in all files."""
    if old == new:
        raise Failure("`old` and `new` are the same. Give the name as it is, and the new name.")
    if work.path(old).is_file():
        return _rename_file(work, PurePosixPath(old), PurePosixPath(_target(old, new)))
    old, new = (re.sub(r"^.*\.|\(.*", "", name.strip()) for name in (old, new))
    if not (_is_name(old) and _is_name(new)):
        raise Failure("`old` and `new` must each be one name, such as total_price. For other changes, use edit.")
    users = _holding(work, old) if old != new else []
    if not users:
        is_there = any(work.tree.search(rf"\b{new}\b", work.root, skip=work.is_secret))
        raise Failure(f"No file holds the name {old}." + (f" The name {new} is in use already." if is_there else ""))
    every = [PurePosixPath(name) for name in [*users, *work.tree.walk(survey.MOST_FILES)]]
    is_a_folder_too = any(old in file.parent.parts for file in every if syntax.is_source(file.name))
    namesakes = {} if is_a_folder_too else _namesakes(work, users, every, old, new)
    _change_all(work, users, partial(_with_name, old, new, is_a_folder_too))
    moved = "".join(_move(work, path, target) for path, target in namesakes.items())
    return f"{moved}Renamed {old} to {new} everywhere: {names(users, 20)}."


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[\w-]+", text))


def _target(old: str, new: str) -> str:
    return new if "/" in new else str(PurePosixPath(old).with_name(new))


def _holding(work: Workdir, word: str) -> list[str]:
    found = work.tree.search(rf"\b{re.escape(word)}\b", work.root, skip=work.is_secret)
    return list(dict.fromkeys(name for name, _, _ in found))


def _filled(pattern: str, file: PurePosixPath) -> str:
    return pattern.replace("FOLDER", re.escape(file.parent.name or "\0")).replace("NAME", re.escape(file.stem))


def _with_name(old: str, new: str, keeps_paths: bool, path: str, text: str) -> str:
    pattern = rf"(?<!\\)\b{old}\b" if len(old) == 1 else rf"\b{old}\b"  # not the n of \n
    if old in STRING_PREFIXES:
        pattern += r"""(?!["'])"""
    if path.endswith(PROSE) and old.isalpha() and old.islower():  # in prose, it may be just an English word
        pattern = rf"(?<=[`./]){old}\b|\b{old}(?=[(`]|\.\w)"
    kept = IMPORTED_PATH.replace("NAME", old) if keeps_paths else "(?!)"
    return re.sub(f"(?m)({kept})|{pattern}", lambda found: found[1] or new, text)


def _change_all(work: Workdir, paths: list[str], change: Change) -> list[str]:
    """Change all the files or, if that would break one, none. Returns those that have changed."""
    if len(paths) > MOST_RENAMED:
        raise Failure(f"The name stands in over {MOST_RENAMED} files, too many to rename at once.")
    changed = []
    for path in paths:
        before = textfile.load(work.path(path), files.LARGEST)
        after = change(path, before)
        if problem := syntax.new_problem(path, before, after):
            raise Failure(f"Nothing was renamed, as {path} would not parse: {problem}")
        if 0 < len(_defined(path, after)) < len(_defined(path, before)):
            raise Failure(f"Nothing was renamed, as {path} defines both names. Use edit, or choose another name.")
        if after != before:
            changed.append(path)
    for path in changed:
        work.saw(work.path(path), None)
        work.edit(path, partial(change, path))
    return changed


def _defined(path: str, text: str) -> set[str]:
    return {each.name for each in syntax.definitions(path, text)}


def _namesakes(work: Workdir, users: list[str], every: list[PurePosixPath], old: str, new: str) -> dict[str, str]:
    """The files that must move with a name, as its imports are renamed too: a Java class's own, or a module's."""
    texts = "\n".join(textfile.load(work.root / name) for name in users[:MOST_RENAMED] if syntax.is_source(name))
    moves = {}
    for file in every:
        if file.stem != old or (work.root / file).is_symlink():  # moving a link would delete what it leads to
            continue
        if re.search(_filled(REFERENCES.get(file.suffix, "(?!)"), file), texts):
            moves[str(file)] = str(file.with_stem(new))
            if work.path(moves[str(file)]).exists():
                raise Failure(f"{file} would have to be renamed too, and {file.with_stem(new)} exists already.")
    return moves


def _rename_file(work: Workdir, old: PurePosixPath, new: PurePosixPath) -> str:
    """References follow only where they surely mean this file: it stays in its folder, and no other has its name."""
    has_a_twin = sum(PurePosixPath(name).name == old.name for name in work.tree.walk(survey.MOST_FILES)) > 1
    if work.path(str(new)).exists():
        raise Failure(f"{new} exists already.")
    users = _holding(work, old.stem)
    if old.parent != new.parent or has_a_twin or not (_is_name(old.stem) and _is_name(new.stem)):
        where = f" {old.stem} stands in {names(users, 20)}." if users else ""
        moved = _move(work, str(old), str(new))
        return f"{moved}No other file has changed: edit those that import it or give its path.{where}"
    changed = _change_all(work, users, partial(_with_file, old, new))
    moved = _move(work, str(old), str(new))
    return f"{moved}Renamed {old.stem} to {new.stem} everywhere: {names(changed, 20) or 'it is used nowhere'}."


def _with_file(old: PurePosixPath, new: PurePosixPath, path: str, text: str) -> str:
    text = re.sub(rf"(?<![\w.-]){re.escape(old.name)}(?![\w-]|\.\w)", new.name, text)
    if old.suffix == ".py" and path.endswith(syntax.PYTHON) and re.search(f"(?m){_filled(BINDING, old)}", text):
        text = re.sub(rf"""(?<![\w.'"]){old.stem}\b(?!['"])""", new.stem, text)
    return re.sub(_filled(AS_A_MODULE.get(old.suffix, "(?!)"), old), new.stem, text)


def _move(work: Workdir, old: str, target: str) -> str:
    source = work.existing(old)
    data = files.read(source)
    work.write(target, None, data, f"Copy {old} to {target}", source.stat().st_mode & 0o777)
    work.write(old, data, None, f"Delete {old}")
    return f"Moved {old} to {target}. "

"""Lead the imports of a moved definition, and its dotted names, to its new module."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep.moves.choosing import Move
from extras.guidance.small.upkeep.source import bindings, import_lines, spans
from extras.guidance.small.upkeep.source.modules import Modules
from extras.guidance.small.upkeep.source.spans import Splice
from support.errors import Failure


def _mentioning(modules: Modules, move: Move) -> list[str]:
    paths = modules.draft.with_line(rf"\b({'|'.join(move.names)})\b|import \*")
    return [
        path
        for path in places.usual(paths)
        if path != move.source and not (modules.draft.work.root / path).is_symlink()
    ]


def _importers(modules: Modules, move: Move) -> Iterator[tuple[str, set[str]]]:
    """Each with what it takes from the old module. One that does not parse cannot be imported as it is."""
    for path in _mentioning(modules, move):
        with suppress(Failure):
            if path.endswith(".py"):
                yield path, modules.takes_from(path, move.source)


def need_the_old_name(modules: Modules, move: Move) -> bool:
    """Where it is a part of what a package offers, or an importer cannot be changed."""
    listed = bindings.exported(modules.draft.tree(move.source))
    public = [name for name in move.names if (name in listed if listed else not name.startswith("_"))]
    if public and move.source.endswith("__init__.py"):
        return True
    for path, taken in _importers(modules, move):
        if ("*" in taken and public) or (path in modules.draft.spared and taken.intersection(move.names)):
            return True
    return False


def follow(modules: Modules, move: Move) -> None:
    draft = modules.draft
    for path, taken in list(_importers(modules, move)):
        if taken.intersection(move.names) and path not in draft.spared:
            draft.put(path, _with_attributes(modules, move, path))
            while (text := _with_one_import(modules, move, path)) is not None:
                draft.put(path, text)


def _with_one_import(modules: Modules, move: Move, path: str) -> str | None:
    """None if no import leads to the old place any more."""
    text = modules.draft.text(path)
    tree = spans.parsed(path, text)
    for node in import_lines.every(tree):
        if not isinstance(node, ast.ImportFrom) or modules.path_of(import_lines.module_of(node), path) != move.source:
            continue
        for alias in (each for each in node.names if each.name in move.names):
            module = modules.name_of(move.destination, path, import_lines.module_of(node))
            if path == move.destination:
                if alias.asname not in (None, alias.name):
                    raise Failure(f"that module knows it as {alias.asname}.")
                return import_lines.without(text, node, alias)
            comment = import_lines.comment_on(text, node, alias)
            may_join = node in tree.body and _imports(tree, module) and not comment
            if may_join:
                return import_lines.with_name(import_lines.without(text, node, alias), module, ast.unparse(alias))
            if all(each.name in move.names for each in node.names):
                start = spans.of(text, node)[0]
                return text[:start] + re.sub(r"from\s+\S+", f"from {module}", text[start:], count=1)
            text = _with_line_below(text, node, f"from {module} import {ast.unparse(alias)}{comment}")
            return import_lines.without(text, node, alias)
    return None


def _imports(tree: ast.Module, module: str) -> bool:
    return any(isinstance(node, ast.ImportFrom) and import_lines.module_of(node) == module for node in tree.body)


def _with_line_below(text: str, node: ast.stmt, line: str) -> str:
    if not spans.has_its_lines_alone(text, node):
        end = spans.of(text, node)[1]
        return spans.spliced(text, [Splice(end, end, f"; {line}")])
    text = text.removesuffix("\n") + "\n"
    place = spans.line_start(text, (node.end_lineno or 0) + 1)
    indentation = margin(spans.source_of(text, node).partition("\n")[0])
    return spans.spliced(text, [Splice(place, place, f"{indentation}{line}\n")])


def _with_attributes(modules: Modules, move: Move, path: str) -> str:
    """`old.name` becomes `new.name`, and `new` is imported as `old` is."""
    text = modules.draft.text(path)
    tree = spans.parsed(path, text)
    found = [each for each in modules.attributes(tree, path, move.source) if each.attr in move.names]
    if not found:
        return text
    if path == move.destination:
        return spans.spliced(text, [Splice(*spans.of(text, each), each.attr) for each in found])
    first_word = ast.unparse(found[0].value).partition(".")[0]
    if any(isinstance(each, ast.arg) and each.arg == first_word for each in ast.walk(tree)):
        raise Failure(f"{path} has another use for the name {first_word}.")
    nodes = [each for each in import_lines.every(tree) if first_word in map(import_lines.bound_by, each.names)]
    node = nodes[0]
    alias = next(each for each in node.names if import_lines.bound_by(each) == first_word)
    module = modules.name_of(move.destination, path, import_lines.full_name(node, alias))
    dots = module[: len(module) - len(module.lstrip("."))]
    package, _, stem = module.lstrip(".").rpartition(".")
    is_bare = isinstance(node, ast.ImportFrom) and bool(dots + package)
    prefix, line = (stem, f"from {dots}{package} import {stem}") if is_bare else (module, f"import {module}")
    is_imported = bool(modules.attributes(tree, path, move.destination)) and f"{prefix}." in text
    is_taken = "." not in prefix and any(isinstance(each, ast.Name) and each.id == prefix for each in ast.walk(tree))
    if is_taken and not is_imported:
        raise Failure(f"{path} has another use for the name {prefix}.")
    text = spans.spliced(text, [Splice(*spans.of(text, each.value), prefix) for each in found])
    for each in sorted(nodes, key=lambda each: -each.lineno) if not is_imported else ():
        if each is node or each not in tree.body:
            text = _with_line_below(text, each, line)
    return text


def import_back(modules: Modules, move: Move, module: str) -> None:
    """Into the old module, where that still has a use for a name. The others' dotted names follow them in all files."""
    draft = modules.draft
    tree = draft.tree(move.source)
    used = bindings.read_by(tree.body) | bindings.exported(tree)
    for name in move.names:
        if name in used or move.keeps_the_old_name:
            comment = "" if name in used else "  # noqa: F401"
            draft.put(move.source, import_lines.with_name(draft.text(move.source), module, name, comment))
        else:
            _follow_in_words(modules, move, name)


def _follow_in_words(modules: Modules, move: Move, name: str) -> None:
    """As in `mock.patch("shop.cart.total")`, an entry point or an example in the documents."""
    draft = modules.draft
    old, new = map(modules.full_name, (move.source, move.destination))
    pattern = rf"{re.escape(old)}(?=(?:[.:]| import ){name}\b(?!,))"
    for path in _mentioning(modules, move):
        may_be_a_variable = "." not in old and path.endswith(".py")
        before = r"""(?<=["'])""" if may_be_a_variable else r"(?<![\w.])"
        with suppress(Failure):
            if path not in draft.spared and re.search(before + pattern, draft.text(path)):
                draft.put(path, re.sub(before + pattern, new, draft.text(path)))

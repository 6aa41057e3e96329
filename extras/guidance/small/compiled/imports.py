"""Put the imports that a small model's code needs at the top of the file. Rewriting one function, it cannot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from extras.guidance.small.compiled import libraries, preamble
from support.workspace import grammars, syntax
from support.workspace.grammars import text_of

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Language:
    grammar: str
    library: dict[str, str]
    statement: str  # with the `source` and the `name`
    pattern: str  # of any import


C = Language("c", libraries.C, "#include <{source}>", r'#include *[<"].*')
LANGUAGES = {
    ".go": Language("go", libraries.GO, 'import "{source}"', r"import (?:\([^)]*\)|.*)"),
    ".java": Language("java", libraries.JAVA, "import {source}.{name};", r"import [^;]*;.*"),
    ".rs": Language("rust", libraries.RUST, "use {source}::{name};", r"use [^;]*;.*"),
    ".c": C,
    ".h": C,
}
IDENTIFIERS = ("identifier", "type_identifier", "package_identifier")
VARIANTS = ("enum_variant", "enum_constant")
INCLUDING = re.compile(r"(?i)#include|\bheaders?\b|\b(?:the|an|unused|redundant) includes?\b")
GO_IMPORT = re.compile(r'(?m)^(?:import )?\s*((?:[\w.]+ )?"[^"\n]+")')
GO_ROOT = "|".join(libraries.GO_ROOTS.split())
GO_STANDARD = re.compile(rf'(?m)^(?:import |\t)"(?=(?:{GO_ROOT})["/])(?:[a-z]+/)*([a-z]+|utf8)"\n')


def split_off(path: str, code: str) -> tuple[list[str], str]:
    """The imports that a reply begins with, and the rest, without the package's name."""
    language = LANGUAGES.get(PurePath(path).suffix)
    needed = []
    while language and (found := re.match(rf"\s*(?:package .*|({language.pattern}))\n+", code)):
        if found[1] and language.grammar == "go":
            needed += [f"import {each}" for each in GO_IMPORT.findall(found[1])]
        elif found[1]:
            needed.append(found[1])
        code = code[found.end() :]
    return needed, code


def added(path: str, source: str, statements: list[str]) -> str:
    """Not those that it has, or that nothing in it uses."""
    for statement in statements:
        language = LANGUAGES[PurePath(path).suffix]
        imported, names = _imports(language, source), _bound(language, statement)
        if _has(imported, statement) or _is_imported(language, imported, names):
            continue
        if language is C or names & _used(language, source) or statement.startswith(("import _ ", "import . ")):
            source = preamble.inserted(language.grammar, source, statement)
    return source


def completed(path: str, before: str, after: str, files: list[str]) -> str:
    """With the standard names that the edit has brought in, or whose import it lost. Go refuses an unused import."""
    language = LANGUAGES.get(PurePath(path).suffix)
    if not language or len(after) > syntax.LARGEST:
        return after
    old, new = (_used(language, text) & language.library.keys() for text in (before, after))
    own = {PurePath(name).stem for name in files if name.endswith(".java")}
    had, has = (_imports(language, text) for text in (before, after))
    for name in sorted(new - own):
        source = language.library[name]
        statement = language.statement.format(source=source, name=name)
        is_lost = _has(had, statement)
        # An older `*` of another package did not bring a name that had its own import.
        others = [each for each in has if not is_lost or each not in had or f"{source}.*" in each]
        is_missing = (is_lost or name not in old) and not _may_be_there(language, source, old, others)
        if is_missing and not _has(has, statement) and not _is_imported(language, has, {name}):
            after = preamble.inserted(language.grammar, after, statement)
            has.append(statement)
    return _without_unused(language, after) if language.grammar == "go" and before != after else after


def with_lost_includes(path: str, before: str, after: str, change: str) -> str:
    """Another header may bring the same names, so only the change can tell whether one was meant to go."""
    if LANGUAGES.get(PurePath(path).suffix) is not C or len(after) > syntax.LARGEST or INCLUDING.search(change):
        return after
    had, needed = _imports(C, before), {C.library[name] for name in _used(C, after) if name in C.library}
    statements = [C.statement.format(source=source) for source in sorted(needed) if source not in change]
    return added(path, after, [each for each in statements if _has(had, each)])


def _may_be_there(language: Language, source: str, used_before: set[str], imported: list[str]) -> bool:
    """Through a header that includes another, or a `*` in Java, which may also bring a namesake."""
    if language is C:
        return source in map(language.library.get, used_before)
    starred = re.findall(r"(?m)^import ([\w.]+)\.\*;", "\n".join(imported))
    return any(each == source or each not in language.library.values() for each in starred)


def _imports(language: Language, source: str) -> list[str]:
    """Each as a statement of its own. Not those of a Rust function or module, which hold only there."""
    root = grammars.parse(language.grammar, source)
    if language.grammar == "go":
        return [f"import {text_of(node)}" for node in grammars.descendants(root) if node.type == "import_spec"]
    nodes = grammars.descendants(root) if language is C else root.named_children
    return [text_of(node) for node in nodes if node.type in preamble.IMPORTS]


def _has(imported: list[str], statement: str) -> bool:
    return any("".join(statement.split()) in "".join(each.split()) for each in imported)


def _is_imported(language: Language, imported: list[str], names: set[str]) -> bool:
    return any(names & _bound(language, each) for each in imported)


def _bound(language: Language, statement: str) -> set[str]:
    """The names that an import may bring. A Go package's is in the last part of its path, or before a version."""
    statement = re.sub(r"\s/[/*].*", "", statement)
    if language.grammar == "go":
        alias, _, path = statement.removeprefix("import ").partition('"')
        return set(re.findall(r"[^\W_]\w*", alias or re.sub(r'.*/(?!v\d+")', "", path)))
    return set() if language is C else set(re.findall(r"(\w+)(?:::\{\s*self)?\s*[,;}]", statement))


def _used(language: Language, source: str) -> set[str]:
    """The names that the file uses and does not declare."""
    used, declared = set(), set()
    for node in _identifiers(grammars.parse(language.grammar, source)):
        if node.parent and node.parent.type in VARIANTS:
            declared.add(text_of(node))
        elif _is_a_use(language, node):
            used.add(text_of(node))
        elif language is C or language.grammar == "go":
            declared.add(text_of(node))
    return used - declared - {each.name.rpartition(".")[2] for each in grammars.definitions(language.grammar, source)}


def _identifiers(root: "Node") -> Iterator["Node"]:
    return (node for node in grammars.descendants(root) if node.type in IDENTIFIERS)


def _is_a_use(language: Language, node: "Node") -> bool:
    parent = node.parent or node
    is_first = not node.prev_named_sibling
    if language.grammar == "go":
        return is_first and parent.type in ("selector_expression", "qualified_type")
    if language is C:
        return parent.child_by_field_name("declarator") != node
    return is_first or not parent.type.startswith(("scoped_", "field_access"))


def _without_unused(language: Language, source: str) -> str:
    root = grammars.parse(language.grammar, source)
    if root.has_error:
        return source
    used = set(map(text_of, _identifiers(root)))
    for node in reversed([each for each in root.named_children if each.type == "import_declaration"]):
        old = f"{text_of(node)}\n"
        new = GO_STANDARD.sub(lambda found: found[0] if found[1] in used else "", old)
        if new in ("", "import (\n)\n"):
            source = source.replace(f"{old}\n", "", 1) if f"\n\n{old}\n" in source else source.replace(old, "", 1)
        else:
            source = source.replace(old, new, 1)
    return source

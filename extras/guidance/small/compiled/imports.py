"""Put the imports that a small model's code needs at the top of the file. Rewriting one function, it cannot."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from extras.guidance.small.compiled import libraries
from support.workspace import grammars, syntax
from support.workspace.hunks import lines_of

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Language:
    grammar: str
    library: dict[str, str]
    statement: str  # with the `source` and the `name`
    pattern: str  # of any import
    opening: str  # what the first import follows


C = Language("c", libraries.C, "#include <{source}>", r'#include *[<"].*', r"#define \w+_H_?|#pragma once")
LANGUAGES = {
    ".go": Language("go", libraries.GO, 'import "{source}"', r"import (?:\([^)]*\)|.*)", r"package \w+.*"),
    ".java": Language("java", libraries.JAVA, "import {source}.{name};", r"import [^;]*;.*", r"package [\w.]+;.*"),
    ".rs": Language("rust", libraries.RUST, "use {source}::{name};", r"use [^;]*;.*", r"(?://!|#!\[).*"),
    ".c": C,
    ".h": C,
}
IDENTIFIERS = ("identifier", "type_identifier", "package_identifier")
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
        name = re.findall(r"[\w*]+", statement)[-1]
        if statement in source or _is_imported(language, source, name):
            continue
        if language is C or name in _used(language, source):
            source = _inserted(language, source, statement)
    return source


def completed(path: str, before: str, after: str, files: list[str]) -> str:
    """With the standard names that the edit has brought in, or whose import it lost. Go refuses an unused import."""
    language = LANGUAGES.get(PurePath(path).suffix)
    if not language or len(after) > syntax.LARGEST:
        return after
    old, new = (_used(language, text) & language.library.keys() for text in (before, after))
    own = {PurePath(name).stem for name in files if name.endswith(".java")}
    for name in sorted(new - own):
        source = language.library[name]
        statement = language.statement.format(source=source, name=name)
        imported = statement.removeprefix("import ")
        is_lost = imported in before and imported not in after and f"{source}.*" not in after
        is_new = name not in old and not _may_be_there(language, source, old, after)
        if (is_lost or is_new) and not _is_imported(language, after, name):
            after = _inserted(language, after, statement)
    return _without_unused(language, after) if language.grammar == "go" and before != after else after


def _may_be_there(language: Language, source: str, used_before: set[str], text: str) -> bool:
    """Through a header that includes another, or a `*` in Java, which may also bring a namesake."""
    if language is C:
        return source in map(language.library.get, used_before) or f"<{source}>" in text
    starred = re.findall(r"(?m)^import ([\w.]+)\.\*;", text)
    return any(each == source or each not in language.library.values() for each in starred)


def _is_imported(language: Language, source: str, name: str) -> bool:
    imported = "\n".join(found[0] for found in _imports(language, source))
    return language is not C and bool(re.search(rf"\b{re.escape(name)}\b(?![./:])", imported))


def _imports(language: Language, source: str) -> list[re.Match[str]]:
    return list(re.finditer(rf"(?m)^(?:{language.pattern})\n", source))


def _used(language: Language, source: str) -> set[str]:
    """The names that the file uses and does not declare."""
    used, declared = set(), set()
    for node in _identifiers(grammars.parse(language.grammar, source)):
        if _is_a_use(language, node):
            used.add(grammars.text_of(node))
        elif language is C or language.grammar == "go":
            declared.add(grammars.text_of(node))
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


def _inserted(language: Language, source: str, statement: str) -> str:
    """In alphabetical order among the imports that the file begins with."""
    block = re.search(r"(?m)^import \(\n((?:\t.+\n)*)", source) if language.grammar == "go" else None
    if block:
        line = f"\t{statement.removeprefix('import ')}\n"
        earlier = [each for each in lines_of(block[1]) if each < line]
        place = block.start(1) + len("".join(lines_of(block[1])[: len(earlier)]))
        return f"{source[:place]}{line}{source[place:]}"
    leading = _leading(language, source)
    if leading:
        alike = [found for found in leading if found[0][:10] == statement[:10]] or leading
        place = max((found.end() for found in alike if found[0] < statement), default=alike[0].start())
        return f"{source[:place]}{statement}\n{source[place:]}"
    openings = list(re.finditer(rf"(?m)^(?:{language.opening})\n", source))
    if not openings:
        return f"{statement}\n\n{source}"
    return f"{source[: openings[-1].end()]}\n{statement}\n{source[openings[-1].end() :]}"


def _leading(language: Language, source: str) -> list[re.Match[str]]:
    """The first imports, up to other code: a later one may stand under a condition."""
    leading: list[re.Match[str]] = []
    for found in _imports(language, source):
        if leading and source[leading[-1].end() : found.start()].strip():
            break
        if not re.search(r"(?m)^#(?:\[|if(?!ndef \w+\n#define)).*\n\Z", source[: found.start()]):
            leading.append(found)
    return leading


def _without_unused(language: Language, source: str) -> str:
    root = grammars.parse(language.grammar, source)
    if root.has_error:
        return source
    used = set(map(grammars.text_of, _identifiers(root)))
    for node in reversed([each for each in root.named_children if each.type == "import_declaration"]):
        old = f"{grammars.text_of(node)}\n"
        new = GO_STANDARD.sub(lambda found: found[0] if found[1] in used else "", old)
        if new in ("", "import (\n)\n"):
            source = source.replace(f"{old}\n", "", 1) if f"\n\n{old}\n" in source else source.replace(old, "", 1)
        else:
            source = source.replace(old, new, 1)
    return source

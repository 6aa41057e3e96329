"""Parse the languages other than Python with tree-sitter. Each grammar is a wheel of its own, imported on first use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

SUFFIXES = {
    "javascript": ".js .jsx .mjs .cjs",
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "c": ".c",
    "cpp": ".cc .cpp .cxx .h .hh .hpp .hxx",  # a .h may hold either, and C++'s grammar reads C's headers too
}
LANGUAGES = {suffix: language for language, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
ALIASES = ("type_alias_declaration", "type_alias", "type_item", "type_definition")
FUNCTIONS = {
    *("function_declaration", "generator_function_declaration", "function_definition", "function_item"),
    *("method_definition", "method_declaration", "constructor_declaration", "method_elem"),
    *("method_signature", "abstract_method_signature", "function_signature", "function_signature_item"),
    *(*ALIASES, "macro_definition"),
}
# These hold further definitions.
CONTAINERS = {
    *("class_declaration", "abstract_class_declaration", "interface_declaration", "enum_declaration"),
    *("record_declaration", "annotation_type_declaration", "internal_module", "type_spec"),
    *("struct_item", "enum_item", "union_item", "trait_item", "impl_item", "mod_item"),
    *("class_specifier", "struct_specifier", "union_specifier", "enum_specifier", "namespace_definition"),
}
FUNCTION_VALUES = {"arrow_function", "function_expression", "generator_function"}
BINDINGS = {"variable_declarator", "field_definition", "public_field_definition", "pair", "assignment_expression"}
PROTOTYPES = {"declaration", "field_declaration"}
# A definition's lines include these parents, when it is all that they declare, and these nodes before it.
WRAPPERS = {
    *("export_statement", "lexical_declaration", "variable_declaration", "expression_statement"),
    *("template_declaration", "type_declaration", "ambient_declaration"),
}
DECORATORS = {"decorator", "attribute_item"}
STRINGS = {"string_literal", "raw_string_literal", "template_string"}
# Sound code that a grammar cannot read, and the character that takes its place for the search for errors.
AMPERSAND = (rb"&", b"|")  # in JSX, as in `Terms & Conditions`. Elsewhere the two have the same syntax.
TYPESCRIPT_GAPS = ((rb"""\bimport\((?:"[^"\n]*"|'[^'\n]*')\)""", b"T"), (rb"(?<=\bexport )type(?= \*)", b" "))
C_GAPS = ((rb"\bva_arg\(\w+,[\w *]+\)", b"v"),)
EXTERN_C = re.compile(rb"""(?m)^# *if(?:def | +defined[ (]*)__cplusplus.*\s+(extern "C"\s*\{|\}).*\s+# *endif\b""")
GAPS = {
    "javascript": (AMPERSAND,),
    "typescript": TYPESCRIPT_GAPS,
    "tsx": (AMPERSAND, *TYPESCRIPT_GAPS),
    "c": C_GAPS,
    "cpp": C_GAPS,
}
CONDITIONALS = {"preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef"}


@dataclass(frozen=True)
class Definition:
    name: str  # qualified by what holds it: `Cart.total`
    first: int  # its lines, from 1 and inclusive, with its decorators
    last: int
    depth: int  # 0 at the top of the file
    signature: str = ""  # its head, on one line
    line: int = 0  # where that head starts
    is_type: bool = False  # or anything else that is no function
    variant: str = ""  # what the language tells namesakes apart by: the types of the parameters, or an `impl`'s trait
    within: tuple[str, ...] = ()  # the heads of the `impl` and of the preprocessor's branches that it stands in
    is_prototype: bool = False


@cache
def _language(name: str) -> "Language":
    from tree_sitter import Language

    if name in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{name}")())
    return Language(import_module(f"tree_sitter_{name}").language())


def parse(language: str, text: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_language(language)).parse(text.encode(errors="replace")).root_node


def text_of(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def descendants(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += reversed(node.named_children)


def errors(language: str, text: str) -> list[str]:
    """Each place where the text does not parse, with its line."""
    found = []
    source = (text + "\n").encode(errors="replace")  # Go and C's preprocessor want the last line ended
    waiting = [parse(language, _without_gaps(language, source).decode())]
    while waiting:
        node = waiting.pop()
        broken = [child for child in node.children if child.has_error]
        line = node.start_point[0] + 1
        if node.is_missing:
            found.append(f"line {line}: `{node.type}` is missing")
        elif node.is_error or (node.has_error and not broken):
            start = source[node.start_byte : node.end_byte].decode(errors="replace").strip().partition("\n")[0][:40]
            found.append(f"line {line}: invalid syntax at or after `{start}`")
        else:
            waiting += reversed(broken)
    return found


def _without_gaps(language: str, source: bytes) -> bytes:
    """Every byte keeps its place and its line."""
    for pattern, filler in GAPS.get(language, ()):
        source = re.sub(pattern, partial(_filled, filler), source)
    braces = [found[-1:] for found in EXTERN_C.findall(source)] if language in ("c", "cpp") else []
    if braces and braces.count(b"{") == braces.count(b"}"):
        source = EXTERN_C.sub(partial(_filled, b" "), source)
    return source


def _filled(filler: bytes, found: re.Match[bytes]) -> bytes:
    return re.sub(rb"[^\n]", filler, found[0])


def definitions(language: str, text: str) -> list[Definition]:
    return list(_definitions(parse(language, text), "", 0, ()))


def _definitions(parent: "Node", prefix: str, depth: int, outer: tuple[str, ...]) -> Iterator[Definition]:
    for node, within in _children(parent, outer):
        name = _name(node)
        if not name:
            if node.type not in FUNCTIONS and node.type not in FUNCTION_VALUES:
                yield from _definitions(node, prefix, depth, within)
            continue
        whole = _wrapped(node)
        first = whole
        while first.prev_named_sibling and first.prev_named_sibling.type in DECORATORS:
            first = first.prev_named_sibling
        signature, line = _head(node, whole)
        lines = first.start_point[0] + 1, whole.end_point[0] + 1
        is_type = node.type in CONTAINERS or node.type in ALIASES
        variant, is_prototype = _variant(node), node.type in PROTOTYPES
        yield Definition(prefix + name, *lines, depth, signature, line, is_type, variant, within, is_prototype)
        if node.type in CONTAINERS:
            yield from _definitions(node, f"{prefix}{name}.", depth + 1, within)


def _children(parent: "Node", outer: tuple[str, ...]) -> list[tuple["Node", tuple[str, ...]]]:
    """Each with the heads that it stands under."""
    if parent.type != "impl_item" and parent.type not in CONDITIONALS:
        return [(node, outer) for node in parent.named_children]
    head = text_of(parent).partition("\n")[0].partition("{")[0].strip()
    alternative = _field(parent, "alternative")
    return [(node, (*outer, f"#else of {head}" if node == alternative else head)) for node in parent.named_children]


def _field(node: "Node", *names: str) -> "Node | None":
    """The first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _name(node: "Node") -> str:
    """What the node defines, or "" if it is no definition."""
    kind = node.type
    if kind in BINDINGS:
        value = _field(node, "value", "right")
        target = _field(node, "name", "property", "key", "left")
        return text_of(target) if target and value and value.type in FUNCTION_VALUES else ""
    if kind in ("function_definition", "type_definition", *PROTOTYPES):
        return _declared_name(node)
    if kind not in FUNCTIONS and kind not in CONTAINERS:
        return ""
    if kind.endswith("_specifier") and not _field(node, "body"):
        return ""  # `struct point p;` only uses the type
    named = _field(node, "name", "type")
    if not named:
        return ""
    name = text_of(named).partition("<")[0]
    receiver = _field(node, "receiver")
    if receiver:
        owner = text_of(receiver).strip("()").partition("[")[0].replace("*", " ").split()
        return ".".join([*owner[-1:], name])
    return name


def _declared_name(node: "Node") -> str:
    """C and C++ put a name at the centre of its declarators: `char *(*name)(int)`."""
    is_definition = node.type not in PROTOTYPES
    inner = _field(node, "declarator")
    while inner and inner.type.endswith("declarator") and inner.named_children:
        is_definition = is_definition or inner.type == "function_declarator"
        inner = _field(inner, "declarator") or inner.named_children[-1]
    if not inner or not is_definition:
        return ""
    return text_of(inner).replace("::", ".")


def _variant(node: "Node") -> str:
    trait = _field(node, "trait")
    if trait:
        return re.sub(r"\w*::|\s", "", text_of(trait))
    while not (parameters := _field(node, "parameters")):
        inner = _field(node, "declarator")
        if not inner:
            return ""
        node = inner
    return ", ".join(filter(None, map(_type_of, parameters.named_children)))


def _type_of(parameter: "Node") -> str:
    if parameter.type in ("identifier", "modifiers") or parameter.is_extra:
        return ""
    return "".join(map(_type_of, parameter.children)) if parameter.children else text_of(parameter)


def _wrapped(node: "Node") -> "Node":
    while node.parent and node.parent.type in WRAPPERS:
        if sum(each.type == node.type for each in node.parent.named_children) > 1:
            break
        node = node.parent
    return node


def _head(node: "Node", whole: "Node") -> tuple[str, int]:
    """The definition up to its body, without decorators, and the line on which that starts."""
    body = _field(node, "body")
    if node.type in BINDINGS:
        body = _field(_field(node, "value", "right") or node, "body")
    head = (whole.text or b"")[: (body.start_byte if body else whole.end_byte) - whole.start_byte]
    lines = head.decode(errors="replace").split("\n")
    named = _field(node, "name") or node
    skipped = 0
    if lines[0].startswith("@"):
        skipped = min(named.start_point[0] - whole.start_point[0], len(lines) - 1)
    signature = " ".join(" ".join(lines[skipped:]).split())
    if not body and node.type in ("type_spec", "type_definition", "type_alias_declaration", "macro_definition"):
        before, brace, rest = signature.partition("{")
        signature = f"{before}{{…}}{rest.rpartition('}')[2]}" if brace else signature
    return signature.rstrip("; ")[:200], whole.start_point[0] + skipped + 1

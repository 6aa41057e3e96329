"""Put an import in its place at the top of a file. One in a string or under an `#if` shows no such place."""

import re
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING

from support.workspace import grammars
from support.workspace.grammars import text_of
from support.workspace.hunks import lines_of

if TYPE_CHECKING:
    from tree_sitter import Node

IMPORTS = ("import_declaration", "use_declaration", "preproc_include")
GUARD = re.compile(r"#\s*(?:ifndef\s+|if !defined ?\(?)(\w+).*\s+#\s*define\s+\1\b.*\s+(?!\s|#\s*endif)")
# What no import may precede. In C that includes the macros that choose what the standard headers declare.
OPENING = re.compile(r"package |//!|/\*!|#!\[|#pragma once|#\s*define\s+\w+_H_*(?:\s+1)?\s*$")
FEATURE = re.compile(r'(?m)^#\s*(?:define\s+(?:_\w+_SOURCE|_\w+_BITS|__STDC_WANT_\w+)\b|include [<"]config\.h)')
LICENCE = re.compile(r"(?i)licen[cs]e|copyright")


def inserted(grammar: str, source: str, statement: str) -> str:
    """In alphabetical order among the imports that the file begins with."""
    lines, nodes = lines_of(source), _statements(grammars.parse(grammar, source))
    start = _opening_end(grammar, source, nodes)
    leading = _leading([node for node in nodes if _end(node) >= start])
    block = next((node for node in leading if text_of(node).startswith("import (\n")), None)
    if block:
        line, first = f"\t{statement.removeprefix('import ')}\n", block.start_point[0] + 1
        group = takewhile(lambda each: each.startswith("\t"), lines[first:])
        lines.insert(first + sum(each.partition('"')[2] < line.partition('"')[2] for each in group), line)
    elif leading:
        alike = [node for node in leading if text_of(node)[:10] == statement[:10]] or leading
        place = max((_end(node) for node in alike if text_of(node) < statement), default=alike[0].start_point[0])
        lines.insert(max(place, start), f"{statement}\n")
    else:
        above, below = "\n" if start else "", "\n" if "".join(lines[start : start + 1]).strip() else ""
        lines.insert(start, f"{above}{statement}\n{below}")
    return "".join(lines)


def _statements(parent: "Node") -> list["Node"]:
    """Those that count whatever is defined: at the top, or right inside a header's guard."""
    found = []
    for node in parent.named_children:
        is_guard = node.type in grammars.CONDITIONALS and GUARD.match(text_of(node))
        found += _statements(node) if is_guard or node.is_error else [node]
    return found


def _end(node: "Node") -> int:
    """The index of the next line. Some nodes include their line break."""
    return node.end_point[0] + bool(node.end_point[1])


def _opening_end(grammar: str, source: str, nodes: list["Node"]) -> int:
    code = min((each.first for each in grammars.definitions(grammar, source)), default=len(source))
    above = [node for node in nodes if _end(node) < code]
    openings = [node for node in above if OPENING.match(text_of(node)) or _sets_a_feature(node)]
    return _end(openings[-1]) if openings else _notice_end(nodes)


def _sets_a_feature(node: "Node") -> bool:
    return node.type.startswith("preproc_") and bool(FEATURE.search(text_of(node)))


def _notice_end(nodes: list["Node"]) -> int:
    """Of the comment on top of the file, unless that is about the code below it."""
    notice = ""
    for node, following in pairwise(nodes):
        if not node.type.endswith("comment") or text_of(node).startswith("///"):
            break
        notice += text_of(node)
        is_last = not following.type.endswith("comment") or text_of(following).startswith(("///", "/**"))
        if _end(node) < following.start_point[0] or (is_last and LICENCE.search(notice)):
            return _end(node)
    return 0


def _leading(nodes: list["Node"]) -> list["Node"]:
    """The first imports, up to other code. Not one under an attribute, nor Rust's `pub use`."""
    leading = []
    for node in nodes:
        above = node.prev_named_sibling
        is_apart = text_of(node).startswith("pub") or (above and above.type == "attribute_item")
        if node.type in IMPORTS and not is_apart:
            leading.append(node)
        elif leading and not (node.type.endswith("comment") and _end(node) == _end(leading[-1])):
            break
    return leading

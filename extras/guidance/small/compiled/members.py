"""Find where a type of a long file has its fields, and place a reply that is only new fields or a new `impl`."""

import re
from pathlib import PurePath
from typing import TYPE_CHECKING

from extras.guidance.small.compiled import SUFFIXES
from extras.guidance.small.compiled.declarations import NO_TYPE
from extras.guidance.small.editing import indentation, splitting
from extras.guidance.small.editing.splitting import Part
from support.workspace import grammars, syntax
from support.workspace.hunks import lines_of

if TYPE_CHECKING:
    from tree_sitter import Node

ABOUT_FIELDS = re.compile(r"(?i)\b(?:add|give|remove|delete|drop) (?:\S+ ){0,4}(?:fields?|variants?)\b|\bderives?\b")
ABOUT_CODE = re.compile(r"(?i)\b(?:function|method|constructor)")
ADDING = re.compile(r"(?i)\b(?:add|implement|give \S+ an?)\b")
REPLACING = re.compile(r"(?i)\b(?:renam|replac|instead|remov|delet)")


def declaring(path: str, every: list[Part], owners: list[str], change: str) -> list[Part]:
    """For a change to the fields of these types: the paragraphs with fields, or else with the types' heads."""
    if not path.endswith(SUFFIXES) or not ABOUT_FIELDS.search(change) or ABOUT_CODE.search(change):
        return []
    text = "".join(every[0].lines)
    types = [each for each in syntax.definitions(path, text) if each.is_type and not NO_TYPE.match(each.signature)]
    heads = [each.line - 1 for each in types if each.name in owners]
    fields = [lines.start for _, lines in _fields(path, text) if "derive" not in change.lower()]
    paragraphs = [part for part in every if not part.name and part.owner in owners]
    return _holding(paragraphs, fields) or _holding(paragraphs, heads)


def _holding(paragraphs: list[Part], lines: list[int]) -> list[Part]:
    return [part for part in paragraphs if any(part.start <= index < part.end for index in lines)]


def added(path: str, part: Part, code: str, change: str) -> str:
    """The whole file, or nothing if the reply is a new version of the part."""
    if not path.endswith(SUFFIXES) or not ADDING.search(change) or REPLACING.search(change):
        return ""
    return _with_impls(path, part, code, change) or _with_fields(path, part, code)


def _with_impls(path: str, part: Part, code: str, change: str) -> str:
    """They go after the item that holds the part, as an `impl` cannot stand inside another."""
    defined = syntax.definitions(path, "".join(part.lines))
    known = {(each.name.rpartition(".")[2], each.variant) for each in defined}
    given = [each for each in syntax.definitions(path, code) if not each.depth]
    new = [each for each in given if each.is_type and each.variant and (each.name, each.variant) not in known]
    if not new or new != given or not all(each.variant.partition("<")[0] in change for each in new):
        return ""
    items = [each for each in defined if "mod" not in each.signature.split()]
    end = max((each.last for each in items if each.first <= part.end <= each.last), default=part.end)
    above, below = "".join(part.lines[:end]).removesuffix("\n"), "".join(part.lines[end:])
    return f"{above}\n\n{indentation.moved(code, splitting.margin(part.lines[end - 1]))}{below}"


def _with_fields(path: str, part: Part, code: str) -> str:
    """They go after the part's last field."""
    before = "".join(part.lines)
    old = [(name, lines) for name, lines in _fields(path, before) if part.start <= lines.start < part.end]
    if not old:
        return ""
    last = old[-1][1]
    code = indentation.moved(code, splitting.margin(part.lines[last.start]))
    after = "".join([*part.lines[: last.stop], code, *part.lines[last.stop :]])
    place = range(last.stop, last.stop + len(lines_of(code)))
    new = {name for name, lines in _fields(path, after) if lines.start in place}
    has_more = any(each.line - 1 in place for each in syntax.definitions(path, after))
    is_sound = new and new.isdisjoint(dict(old)) and not has_more and not syntax.new_problem(path, before, after)
    return after if is_sound else ""


def _fields(path: str, text: str) -> list[tuple[str, range]]:
    """Each with its name and its lines."""
    root = grammars.parse(grammars.LANGUAGES[PurePath(path).suffix], text)
    found = [node for node in grammars.descendants(root) if node.type == "field_declaration"]
    return [(_name(node), range(node.start_point[0], node.end_point[0] + 1)) for node in found]


def _name(node: "Node") -> str:
    inner = node.child_by_field_name("name") or node.child_by_field_name("declarator")
    return _name(inner) if inner else grammars.text_of(node)

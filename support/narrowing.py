"""Narrow a schema to what makes sense now. A small model picks well among few choices, and badly among many."""

from collections.abc import Callable

from support.conversation import Conversation
from support.masking import Mask
from support.schema import Schema, choice
from support.tree import Tree

MOST_PATHS = 200


def _with(variant: Schema, **properties: Schema) -> Schema:
    return variant | {"properties": variant["properties"] | properties}


def narrow(
    variants: dict[str, Schema], talk: Conversation, tree: Tree, on: Callable[[str], bool], mask: Mask
) -> list[Schema]:
    if on("no-early-final") and not talk.since_instruction():
        variants.pop("final", None)
    if on("paths") and len(paths := tree.walk(MOST_PATHS + 1)) <= MOST_PATHS:
        for name in variants.keys() & {"read", "replace"}:
            variants[name] = _with(variants[name], path=choice(paths))
            if not paths:
                del variants[name]
    return list(variants.values())

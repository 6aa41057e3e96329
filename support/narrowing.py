"""Narrow a schema to what makes sense now. A small model picks well among few choices, and badly among many."""

from collections.abc import Callable
from contextlib import suppress

from support import files, textfile
from support.conversation import Conversation
from support.errors import Failure
from support.masking import Mask
from support.schema import Schema, choice
from support.tree import Tree

MOST_PATHS = 200
MOST_LINES = 80  # of a file whose lines are offered as the only values of `old`
MOST_FILES = 4


def _with(variant: Schema, **properties: Schema) -> Schema:
    return variant | {"properties": variant["properties"] | properties}


def narrow(
    variants: dict[str, Schema], talk: Conversation, tree: Tree, on: Callable[[str], bool], mask: Mask
) -> list[Schema]:
    """The variants that are left by the aids that are `on`. What is left out can still be done in another way."""
    if on("no-early-final") and not talk.since_instruction():
        variants.pop("final", None)
    if not (on("paths") or on("old")):
        return list(variants.values())
    paths = [path for path in tree.walk(MOST_PATHS + 1) if path.isprintable()]
    # The model knows these: it read or wrote them since the user last spoke, and they have not changed.
    topics = dict.fromkeys(
        turn.topic for turn in talk.since_instruction() if turn.action in ("read", "write", "replace")
    )
    known = {path: text for path in list(topics)[-MOST_FILES:] if (text := _text(tree, path, talk)) is not None}
    if on("paths") and len(paths) <= MOST_PATHS:
        for name in variants.keys() & {"read", "replace"}:
            variants[name] = _with(variants[name], path=choice(paths))
            if not paths:
                del variants[name]
    extra = []
    if on("old") and (replace := variants.pop("replace", None)):
        for path, text in known.items():
            lines = _places(mask.hide(text))
            extra.append(_with(replace, path=choice([path]), **({"old": choice(lines)} if lines else {})))
    return [*variants.values(), *extra]


def _text(tree: Tree, path: str, talk: Conversation) -> str | None:
    with suppress(Failure, OSError):
        if path in talk.seen and files.digest(data := files.read(tree.root / path)) == talk.seen[path]:
            return found.plain if data and (found := textfile.decode(data)) else None
    return None


def _places(text: str) -> list[str]:
    """For each line, the shortest run of lines from it that stands only once. Empty for a long text."""
    lines = text.split("\n")
    if len(lines) > MOST_LINES or len(text) > 100 * MOST_LINES:
        return []
    runs = []
    for start, line in enumerate(lines):
        for end in range(start + 1, len(lines) + 1) if line.strip() else ():
            if text.count(run := "\n".join(lines[start:end]).strip()) == 1:
                runs.append(run)
                break
    return runs

"""Narrow a schema to what makes sense now. A small model picks well among few choices, and badly among many."""

import re
from contextlib import suppress
from pathlib import Path

from support import files, textfile
from support.conversation import Conversation, Turn
from support.errors import Failure
from support.schema import Schema, choice, record

MOST_CHOICES = 400  # past this a grammar gets slow, and the field is left free
MOST_FILES = 4
SHORT = 1500  # characters


def limited(variant: Schema, **choices: list[str]) -> list[Schema]:
    """The variant with fields held to the given values: none if a field has no value left."""
    if not all(choices.values()):
        return []
    held = {name: choice(values) for name, values in choices.items() if len(values) <= MOST_CHOICES}
    return [variant | {"properties": variant["properties"] | held}]


def headed(variant: Schema, name: str, values: list[str]) -> Schema:
    """The variant with one more field, before all others."""
    return record({name: choice(values)} | variant["properties"], [name, *variant["required"]])


def plainest(variant: Schema, results: str) -> Schema:
    """Offer an optional argument only once a result has pointed to it, as in "read with start=81"."""
    wanted = (*variant["required"], "path")
    return variant | {
        "properties": {k: v for k, v in variant["properties"].items() if k in wanted or f"{k}=" in results}
    }


def known_texts(talk: Conversation, root: Path) -> dict[str, str]:
    """The last files that the model read or wrote since the user spoke, if they are still as it saw them."""
    texts: dict[str, str] = {}
    for topic in list(dict.fromkeys(turn.topic for turn in reversed(talk.since_instruction()) if turn.topic)):
        with suppress(Failure, OSError, ValueError):
            name = str((root / topic).resolve().relative_to(root))
            if name in talk.seen and files.digest(data := files.read(root / name)) == talk.seen[name]:
                texts |= {name: found.plain} if data and (found := textfile.decode(data)) else {}
        if len(texts) == MOST_FILES:
            break
    return texts


def matched_lines(turns: list[Turn]) -> dict[str, list[str]]:
    """For each of the first files in the latest search result, the lines that it showed."""
    searches = {turn.step for turn in turns if turn.action == "grep"}
    result = next((turn.text for turn in reversed(turns) if turn.kind == "observation" and turn.step in searches), "")
    lines: dict[str, list[str]] = {}
    for path, line in re.findall(r"(?m)^(.+?):\d+: (.*)$", result):
        lines.setdefault(path, []).append(line.strip(" \t…"))
    return {path: list(dict.fromkeys(each)) for path, each in list(lines.items())[:MOST_FILES]}


def places(text: str) -> dict[str, list[str]]:
    """As `old`: the runs of lines, and of up to six words in a line, that stand once in a short text."""
    if len(text) > SHORT:
        return {}
    lines = [found.span() for found in re.finditer(r"\S(?:.*\S)?", text)]
    words = [found.span() for found in re.finditer(r"[\w.]+|[^\w\s]", text)]
    runs = [text[start:end] for index, (start, _) in enumerate(lines) for _, end in lines[index:]]
    phrases = [text[start:end] for index, (start, _) in enumerate(words) for _, end in words[index : index + 6]]
    every = dict.fromkeys(runs + [phrase for phrase in phrases if "\n" not in phrase])
    return {"old": [each for each in every if text.count(each) == 1]}

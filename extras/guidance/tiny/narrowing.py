"""Narrow a schema to what makes sense now. A tiny model picks well among few choices, and badly among many."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support import files, textfile
from support.conversation.state import Conversation, Turn
from support.errors import Failure
from support.model.loose_json import growing_string
from support.model.schema import Schema, choice, record

MOST_CHOICES = 400  # past this a grammar gets slow, and the field is left free
MOST_FILES = 4
SHORT = 1500  # characters
WIDEST = 240  # characters of a line that a search shows without cutting it


@dataclass(frozen=True)
class Step:
    action: str
    text: str
    topic: str
    result: str
    status: str = "ok"

    def field(self, name: str) -> str:
        return growing_string(self.text, name) or ""

    @property
    def idle(self) -> bool:
        return self.action == "replace" and self.field("old").rstrip() == self.field("new").rstrip() != ""

    @property
    def failed(self) -> bool:
        return self.status != "ok"


def steps(turns: list[Turn], pending: str = "", status: str = "ok") -> list[Step]:
    """Each action with its result. `pending` and `status` are those of a result that is not among the turns yet."""
    results = {turn.step: (turn.text, turn.status) for turn in turns if turn.kind == "observation"}
    actions = [turn for turn in turns if turn.action]
    return [Step(turn.action, turn.text, turn.topic, *results.get(turn.step, (pending, status))) for turn in actions]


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


def known_texts(conversation: Conversation, root: Path) -> dict[str, str]:
    """The last files that the model read or wrote since the user spoke, if they are still as it saw them."""
    texts: dict[str, str] = {}
    for topic in list(dict.fromkeys(turn.topic for turn in reversed(conversation.since_instruction()) if turn.topic)):
        with suppress(Failure, OSError, ValueError):
            name = str((root / topic).resolve().relative_to(root))
            data = files.read(root / name) if name in conversation.seen else None
            found = textfile.decode(data) if data and files.digest(data) == conversation.seen[name] else None
            if found:
                texts[name] = found.plain
        if len(texts) == MOST_FILES:
            break
    return texts


def matched_lines(steps: list[Step]) -> dict[str, list[str]]:
    """For each of the first files in a search result just seen, the lines that it showed.

    A line that heads a block says too little: that file has to be read. One that stands twice could not be replaced.
    """
    lines: dict[str, list[str]] = {}
    result = steps[-1].result if steps and steps[-1].action == "grep" else ""
    for path, line in re.findall(r"(?m)^(.+?):\d+: (.*)$", result):
        lines.setdefault(path, []).append(line.strip(" \t…" if len(line) > WIDEST else " \t"))
    plain = {path: each for path, each in lines.items() if not any(line.endswith((":", "{")) for line in each)}
    return {path: [line for line in each if each.count(line) == 1] for path, each in list(plain.items())[:MOST_FILES]}


def places(text: str, idle: set[str]) -> dict[str, list[str]]:
    """As `old`: the runs of lines that stand once in a short text, but for those that were tried without a change."""
    if len(text) > SHORT:
        return {}
    lines = [found.span() for found in re.finditer(r"\S(?:.*\S)?", text)]
    runs = [text[start:end] for index, (start, _) in enumerate(lines) for _, end in lines[index:]]
    return {"old": [each for each in runs if text.count(each) == 1 and not any(old in each for old in idle)]}


def with_interpreter(step: Step) -> list[str]:
    """The command put right, if it failed and named a script without its interpreter, or with the other one."""
    found = re.fullmatch(r"(?:(python3?|sh|bash) )?([\w./-]+\.(py|sh)\b.*)", step.field("command"))
    if not found or step.status != "failed":
        return []
    given, right = found[1], "python3" if found[3] == "py" else "bash"
    wrong = given.startswith("py") != (found[3] == "py") if given else re.search(r"status 12[67]\]", step.result)
    return [f"{right} {found[2]}"] if wrong else []

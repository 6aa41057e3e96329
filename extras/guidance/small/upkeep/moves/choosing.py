"""What a task wants moved, from which module and to which."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source import bindings, import_lines, spans
from extras.guidance.small.upkeep.source.draft import Draft
from support.errors import Failure

IN_A_SENTENCE = r"(?:[^.;!?\n]|\.(?=\S))"
TOWARDS = r"\b(?:(?:in)?to|in|under)\b"
WHAT, WHERE = rf"(?P<what>{IN_A_SENTENCE}{{1,300}}?)", rf"(?P<where>{TOWARDS}{IN_A_SENTENCE}*)"
MOVING = r"move|moving|relocate|hoist|extract|pull|split|break|take|factor|put"
BELONGING = (
    r"(?:really |probably )?belongs?|(?:should|must|needs? to|ought to) (?:\w+ly )?(?:live|go|move|be(?: moved)?)"
)
ORDERS = (
    re.compile(rf"(?i)\b(?:{MOVING}) (?:out )?{WHAT}{WHERE}"),
    re.compile(rf"(?i)(?:^|(?<=[.;!?]\s)){WHAT} (?:{BELONGING})(?: over)? {WHERE}"),
)
ORIGIN = re.compile(r"(?i)\b(?:from|out of|inside|within|that|which)\b.*|\bof (?!the\b|them|th[eo]se).*")
PRONOUN = re.compile(
    r"(?i)\b(?:it|them|both|th[eo]se|this|that|they|the (?:function|class|constant|helper|two|three)s?)"
    r"\W*(?:out|over)?\W*$"
)
LIST_OF_NAMES = re.compile(r"(?:`?\w+(?:\(\))?`?(?:,? and |, )){0,9}`?\w+")
DESTINATION = re.compile(
    rf"(?i)(?:{TOWARDS}|called|named|module|file|[,:(]|e\.g\.) ?"
    r"(?:(?:an?|the|new|existing|its|their|own|separate) )*[`\"']?"
    r"(?:(?P<path>[\w./-]+\.py)\b|(?P<dotted>\w+(?:\.\w+)+)|(?P<word>\w+)[`\"']? module"
    r"|(?:module )?(?P<last>\w+)[`\"']?(?=\s*$|,| and))"
)
NO_MODULE = re.compile(r"(?i)an?|the|new|own|separate|another|other|same|different|existing|module|file|top|end|class")
NOT_THERE = re.compile(r"(?i)(?:n't|\bnot|\bnever) (?:\w+ )?$")
KEEPING_THE_OLD = re.compile(
    r"(?i)re-?export|backwards?.compat|importable from|\bimport (?:it|them) back"
    r"|\bold (?:import|path|name)s?\b.*\bwork|(?:still|keep) (?:\S+ ){0,6}import\w* .*\b(?:work|old)"
)
NOT_KEEPING = re.compile(r"(?i)(?:\bno|n't|\bnot|\bwithout) (?:\w+ ){0,4}(?:re-?export|backwards?.compat|shim|alias)")


@dataclass
class Move:
    names: list[str]
    source: str
    destination: str
    keeps_the_old_name: bool


def chosen(reading: Reading, draft: Draft) -> list[Move]:
    task = reading.task
    keeps_the_old_name = bool(KEEPING_THE_OLD.search(task)) and not NOT_KEEPING.search(task)
    moves: list[Move] = []
    for order in (found for pattern in ORDERS for found in pattern.finditer(task)) if reading.about(Kind.MOVE) else ():
        if NOT_THERE.search(task[: order.start()]) or NOT_THERE.search(order["what"] + " "):
            continue
        said = targets.PATH.sub(" ", ORIGIN.sub("", order["what"]) or order["what"])
        earlier = task[: order.start()] if PRONOUN.search(said) else ""
        homes = _homes(earlier or said, draft, targets.files_named(task[: order.start("where")], draft))
        if earlier:  # "it" is the first name that the task speaks of, and "them" the first list
            lists = (re.findall(r"\w+", each) for each in LIST_OF_NAMES.findall(earlier))
            first = next((each for each in lists if homes.keys() & set(each)), [])
            homes = {name: path for name, path in homes.items() if name in first}
        destination = _destination(order["where"], set(homes.values()), draft) if homes else None
        for source in dict.fromkeys(homes.values()) if destination else ():
            names = [name for name, path in homes.items() if path == source and not _is_moved(name, moves)]
            if names and destination:
                moves.append(Move(names, source, destination, keeps_the_old_name))
    return moves


def _is_moved(name: str, moves: list[Move]) -> bool:
    return any(name in each.names for each in moves)


def _homes(words: str, draft: Draft, named_files: list[str]) -> dict[str, str]:
    """The one module that defines each name among the words. `Cart.total` is a part of something, and has none."""
    said = list(dict.fromkeys(re.findall(r"(?<![\w.'])[^\W\d]\w*(?![\w']|\.\w)", targets.PATH.sub(" ", words))))
    said = [word for word in said if word.isupper() or targets.is_said_as_a_name(word, f"of {words.strip()}")]
    homes: dict[str, list[str]] = {}
    for path in places.usual(draft.with_line(rf"^((async )?def |class )?({'|'.join(said)})\b")) if said else ():
        with suppress(Failure, OSError):
            bound = bindings.at_the_top(spans.parsed(path, draft.text(path))) if path.endswith(".py") else {}
            for name in said:
                if any(not isinstance(node, import_lines.Import) for node in bound.get(name, ())):
                    homes.setdefault(name, []).append(path)
    chosen = {
        name: [path for path in homes[name] if path in named_files] or homes[name] for name in said if name in homes
    }
    return {name: paths[0] for name, paths in chosen.items()} if all(len(each) == 1 for each in chosen.values()) else {}


def _destination(words: str, sources: set[str], draft: Draft) -> str | None:
    """A module that does not exist goes beside the source, unless its folder is given."""
    folder = PurePosixPath(min(sources)).parent
    for found in DESTINATION.finditer(words):
        word = found["word"] or found["last"]
        if word and NO_MODULE.fullmatch(word):
            continue
        path = (found["path"] or (found["dotted"] or word).replace(".", "/") + ".py").removeprefix("./")
        known = [each for each in draft.files if f"/{each}".endswith((f"/{path}", f"/{path[:-3]}/__init__.py"))]
        known = sorted(known, key=lambda each: (each != path, PurePosixPath(each).parent != folder))
        if known and known[0] in sources:
            continue
        if known:
            return known[0]
        if found["last"] and not re.search(r"(?i)\b(?:module|file)\b", words):
            continue
        top = path.partition("/")[0]
        above = folder.parts[: folder.parts.index(top)] if top in folder.parts and "/" in path else None
        if above is None:
            above = () if "/" in path and (draft.work.root / top).is_dir() else folder.parts
        return str(PurePosixPath(*above, path))
    return None

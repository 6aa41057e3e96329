"""What a task wants moved, from which module and to which."""

import ast
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source import bindings, import_lines
from extras.guidance.small.upkeep.source.draft import Draft
from support.errors import Failure

IN_A_SENTENCE = r"(?:[^.;!?\n]|\.(?=\S))"
TOWARDS = r"\b(?:(?:in)?to|in|under)\b"
WHAT, WHERE = rf"(?P<what>{IN_A_SENTENCE}{{1,300}}?)", rf"(?P<where>{TOWARDS}{IN_A_SENTENCE}*)"
MOVING = r"move|mv|moving|relocate|hoist|extract|pull|split|break|take|factor|put"
BELONGING = (
    r"(?:really |probably )?belongs?|(?:should|must|needs? to|ought to) (?:\w+ly )?(?:live|go|move|be(?: moved)?)"
)
ORDERS = (
    re.compile(rf"(?i)\b(?:{MOVING}) (?:out )?{WHAT}{WHERE}"),
    re.compile(rf"(?i)\b(?:I|we)(?:'d| would)? (?:like|want) {WHAT} (?:to live|to go|to be moved|moved) {WHERE}"),
    re.compile(rf"(?i)(?:^|(?<=[.;!?]\s)){WHAT} (?:{BELONGING})(?: over)? {WHERE}"),
)
ORIGIN = re.compile(r"(?i)\b(?:from|out of|inside|within|that|which)\b.*|\bof (?!the\b|them|th[eo]se).*")
PRONOUN = re.compile(
    r"(?i)\b(?:it|them|both|th[eo]se|this|that|they|the (?:function|class|constant|helper|two|three)s?)"
    r"\W*(?:out|over)?\W*$"
)
FILLER = re.compile(
    r"(?i)the|both|two|three|four|s|its|our|this|these|along|together|out|off|over|whole|private|top|level|module"
    r"|def|definition|(?:function|helper|constant|exception|dataclass|decorator|regex|dict|table|enum)s?|class(?:es)?"
    r"|I|think|so|then|also|really"
)
NUMBERS = ("two", "three", "four", "five", "six")
GROUP = re.compile(
    rf"(?i)(?:all |the |its |our )+(?:(?P<count>{'|'.join(NUMBERS)}) )?"
    r"(?:(?P<constants>constants)|exceptions|(?:exception|error) classes)(?: out| off| over)?"
)
SECOND_ORDER = re.compile(r"(?<=\.py)`?(?:,? and|,) (?=(?:`?\w+(?:\(\))?`?(?:,? and|,)? ){1,6}(?:in)?to \S+\.py)")
RENAMING = re.compile(r"(?i)\bas `?\w+`?\W*$")
LIST_OF_NAMES = re.compile(r"(?:`?\w+(?:\(\))?`?(?:,? and |, )){0,9}`?\w+")
DESTINATION = re.compile(
    rf"(?i)(?:{TOWARDS}|called|named|module|file|[,:(]|e\.g\.) ?"
    r"(?:(?:an?|the|new|existing|its|their|own|separate) )*[`\"']?"
    r"(?:(?P<path>[\w./-]+\.py)\b|(?P<dotted>\w+(?:\.\w+)+)|(?P<word>\w+)(?=[`\"']? module)"
    r"|(?:module )?(?P<last>\w+)[`\"']?(?=\s*$|,| and))"
)
NO_MODULE = re.compile(r"(?i)an?|the|new|own|separate|another|other|same|different|existing|module|file|top|end|class")
NOT_THERE = re.compile(r"(?i)(?:n't|\bnot|\bnever) (?:\w+ )?$")
KEEPING_THE_OLD = re.compile(
    r"(?i)re-?export|backwards?.compat|importable from|\bimport (?:it|them) back"
    r"|\bold (?:import|path|name)s?\b.*\bwork|(?:still|keep) (?:\S+ ){0,6}import\w* .*\b(?:work|old)"
    r"|\bimport\b.*\b(?:keeps? working|still works?)"
)
NOT_KEEPING = re.compile(r"(?i)(?:\bno|n't|\bnot|\bwithout) (?:\w+ ){0,4}(?:re-?export|backwards?.compat|shim|alias)")


@dataclass
class Move:
    names: list[str]
    source: str
    destination: str
    keeps_the_old_name: bool


def chosen(reading: Reading, draft: Draft) -> list[Move]:
    """None at all if one of the task's orders to move something is not understood in full."""
    keeps_the_old_name = bool(KEEPING_THE_OLD.search(reading.task)) and not NOT_KEEPING.search(reading.task)
    words = SECOND_ORDER.sub(". Move ", reading.on(Kind.MOVE).replace(" -> ", " to "))
    orders = sorted((found for pattern in ORDERS for found in pattern.finditer(words)), key=re.Match.start)
    moves: list[Move] = []
    for order in orders:
        if NOT_THERE.search(words[: order.start()]) or NOT_THERE.search(order["what"] + " "):
            continue
        homes = _meant(order, draft)
        destination = _destination(order["where"], set(homes.values()), draft) if homes else None
        if not destination and not _is_moved(homes, moves):
            return []
        for source in dict.fromkeys(homes.values()) if destination else ():
            names = [name for name, path in homes.items() if path == source and not _is_moved([name], moves)]
            moves += [Move(names, source, destination, keeps_the_old_name)] if names and destination else []
    return moves


def _is_moved(names: Collection[str], moves: list[Move]) -> bool:
    return bool(names) and set(names) <= {name for each in moves for name in each.names}


def _meant(order: re.Match[str], draft: Draft) -> dict[str, str]:
    """The names that an order moves, each with its file. There are none if its object has other words too."""
    files = targets.files_named(order.string[: order.start("where")], draft)
    said = targets.PATH.sub(" ", ORIGIN.sub("", order["what"]) or order["what"])
    if (group := GROUP.fullmatch(said.strip())) and len(files) == 1:
        return dict.fromkeys(_of_the_group(group, draft.tree(files[0])), files[0])
    if not PRONOUN.fullmatch(said.strip()):
        homes = _homes(said, draft, files)
        items = filter(None, (re.findall(r"\w+", each) for each in re.split(r"\b(?:and|with|plus)\b", said)))
        are_names = all(
            homes.keys() & set(each) and all(map(FILLER.fullmatch, set(each) - homes.keys())) for each in items
        )
        return homes if are_names else {}
    earlier = order.string[: order.start()]
    homes = _homes(earlier, draft, files)
    lists = (re.findall(r"\w+", each) for each in LIST_OF_NAMES.findall(earlier))
    first = next((each for each in lists if homes.keys() & set(each)), [])
    return {name: path for name, path in homes.items() if name in first}


def _of_the_group(group: re.Match[str], tree: ast.Module) -> list[str]:
    """None if the task has counted otherwise."""
    found: list[str] = []
    for name, (node, *_) in bindings.at_the_top(tree).items():
        if group["constants"] and isinstance(node, bindings.ASSIGNMENTS) and name.isupper():
            found.append(name)
        elif not group["constants"] and isinstance(node, ast.ClassDef):
            bases = list(map(ast.unparse, node.bases))
            found += [name] if any(each in found or each.endswith(("Error", "Exception")) for each in bases) else []
    return found if not group["count"] or NUMBERS.index(group["count"].lower()) + 2 == len(found) else []


def _homes(words: str, draft: Draft, named_files: list[str]) -> dict[str, str]:
    """The one module that defines each name among the words. `Cart.total` is a part of something, and has none."""
    said = list(dict.fromkeys(re.findall(r"(?<![\w.'])[^\W\d]\w*(?![\w']|\.\w)", targets.PATH.sub(" ", words))))
    said = [word for word in said if word.isupper() or targets.is_said_as_a_name(word, f"of {words.strip()}")]
    homes: dict[str, list[str]] = {}
    for path in places.usual(draft.with_line(rf"^((async )?def |class )?({'|'.join(said)})\b")) if said else ():
        with suppress(Failure, OSError):
            bound = bindings.at_the_top(draft.tree(path)) if path.endswith(".py") else {}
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
    for found in DESTINATION.finditer(words) if not RENAMING.search(words) else ():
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
        if found["dotted"] and path.partition("/")[0] not in folder.parts:  # such as products.json
            return None
        if found["last"] and not re.search(r"(?i)\b(?:module|file)\b", words):
            continue
        top = path.partition("/")[0]
        above = folder.parts[: folder.parts.index(top)] if top in folder.parts and "/" in path else None
        if above is None:
            above = () if "/" in path and (draft.work.root / top).is_dir() else folder.parts
        return str(PurePosixPath(*above, path))
    return None

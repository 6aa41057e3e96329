"""Take an entry out of a configuration file. Asked for the block without it, a small model copies it or empties it."""

import re

from extras.guidance.small.configs import blocks, outline, topics
from extras.guidance.small.configs.outline import CLOSING, COMMENT, Entry
from extras.guidance.small.editing import wording
from support.workspace import syntax
from support.workspace.hunks import lines_of

KIND = (
    r"(?:dependency|requirement|package|plugin|extra|group|hook|job|step|target|script|environment|env|section|table"
    r"|entry|setting|option|key|rule|line)"
)
REMOVAL = re.compile(
    rf"""(?i)(?<!n't )(?<!not )\b(?:remove|delete|drop|get rid of|take(?=.* out\b)) (?:the |our )?(?:unused |old )?"""
    rf"""(?:{KIND} )?[`'"]?(?P<name>[\w.@/*][\w.@/*:-]*?)[`'"]?(?: (?:[\w-]+ )??{KIND})?"""
    r"(?= (?:from|in|out|as|because|since)\b|[,;:]|\.?$|\.\s)"
)
# A key, an item with perhaps its version, an item of YAML by its name, and a section.
IS_CALLED = (
    r"""["']?{0}["']?\s*(?::|=(?!=)).*|(?:- +)?["']?{0}(?:\s*[\[<>=~!;@][^"']*)?["']?,?"""
    r"""|- +(?:id|name|uses): ["']?{0}(?:@\S+)?["']?|\[(?:\S*[.:])?{0}\]"""
)
PLACE = re.compile(r" (?:from|in|out of)(?: [^\s,;:]+){1,4}")
PHONY = ".PHONY:"


def new_text(path: str, before: str, change: str, wish: str) -> str | None:
    """None unless the task and the model's change both remove one whole entry, and it is plain which."""
    removal = REMOVAL.search(wording.plain(wish[:2000]))
    if not topics.NAME.search(path) or not removal or not re.search(r"(?i)remov|delet|drop", change):
        return None
    name = removal["name"]
    if name.lower() not in change.lower():
        return None
    lines = lines_of(before)
    every = outline.entries(path, lines)
    called = re.compile(IS_CALLED.format(re.escape(name)), re.IGNORECASE)
    matches = {entry for entry in every if called.fullmatch(entry.text)}
    if not matches:
        return None
    scored = zip(every, outline.scores(every, wish), strict=True)
    outermost = {entry: score for entry, score in scored if entry in matches and matches.isdisjoint(entry.parents)}
    least = blocks.NEAR * max(outermost.values())
    fitting = [entry for entry, score in outermost.items() if score >= least]
    if len(fitting) != 1 or _is_elsewhere(every, fitting[0], wish[removal.end() :]):
        return None
    going = _with_emptied(every, fitting[0])
    if not going:
        return None
    after = "".join(_without(path, lines, every, going))
    after = re.sub(rf"(?m)^({re.escape(PHONY)}.*?) {re.escape(name)}(?!\S)", r"\1", after)
    if [each.text for each in going.parents] == ["jobs:"]:
        after = _needed_by_none(path, after, going.text.rstrip(":"))
    return None if syntax.new_problem(path, before, after) else after


def _needed_by_none(path: str, text: str, job: str) -> str:
    """A workflow is invalid if one of its jobs needs one that has gone."""
    name = rf"""["']?{re.escape(job)}["']?"""
    lines = lines_of(text)
    every = outline.entries(path, lines)
    for entry in reversed(every):
        is_listed = entry.parents and entry.parents[-1].text == "needs:" and re.fullmatch(rf"- +{name}", entry.text)
        if is_listed:
            first = _with_emptied(every, entry) or entry.parents[-1]
            del lines[first.index : entry.index + 1]
        elif re.fullmatch(rf"needs: (?:{name}|\[ ?{name} ?\])", entry.text):
            del lines[entry.index]
        elif entry.text.startswith("needs: ["):
            lines[entry.index] = re.sub(rf"(?<=[\[ ]){name}, *|, *{name}(?= ?\])", "", lines[entry.index])
    return "".join(lines)


def _is_elsewhere(every: list[Entry], entry: Entry, rest: str) -> bool:
    """As after "Remove the version from click", where the file has click in another place than that version."""
    place = PLACE.match(rest)
    others = outline.tokens(place[0] if place else "") - outline.tokens(entry.address)
    return any(others & outline.tokens(each.text) for each in every if not COMMENT.match(each.text))


def _with_emptied(every: list[Entry], entry: Entry) -> Entry | None:
    """A repository of pre-commit goes with its only hook. What any other emptied key of YAML should be is not plain."""
    parent = entry.parents[-1] if entry.parents else None
    others = (each for each in every if each.parents == entry.parents and each is not entry)
    if not parent or not parent.text.endswith(":") or not all(COMMENT.match(each.text) for each in others):
        return entry
    return parent.parents[-1] if parent.text == "hooks:" and parent.parents else None


def _without(path: str, lines: list[str], every: list[Entry], entry: Entry) -> list[str]:
    above, below = lines[: entry.index], lines[blocks.end_of(every, entry) :]
    while below and not below[0].strip() and (not above or not above[-1].strip()):
        del below[0]
    while above and not below and not above[-1].strip():
        del above[-1]
    if path.endswith(".json") and above and below and CLOSING.match(below[0]):
        above[-1] = re.sub(r",(\s*)$", r"\1", above[-1])
    return above + below

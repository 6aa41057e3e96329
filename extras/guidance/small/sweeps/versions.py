"""Find the old version where a wish gives only the new one: "Bump the version to 2.1", "Update black to 25.1"."""

import re

from extras.guidance.small import briefing
from extras.guidance.small.configs import topics
from extras.guidance.small.sweeps import hits, places, reading
from extras.guidance.small.sweeps.swaps import NUMBER, Swap
from llm import Agent
from support.conversation.context import survey

BUMPING = re.compile(
    r"(?i)\b(?:bump|update|upgrade|set|change|move|pin|switch) (?P<subject>(?:\S+ ){1,6}?)(?:in (?:\S+ ){1,4}?)?"
    rf"to (?:version )?[`\"']?@?(?P<new>{NUMBER.pattern})(?![\w-]|\.\w)"
)
OWN = re.compile(rf"""(?m)^\s*["']?(?:__)?version(?:__)?["']?(?:: str)? ?[=:] ?["']?({NUMBER.pattern})["',\s]*$""")
HAS_OWN = re.compile(rf"{topics.MANIFEST}$|^(?:src/)?[^/]+/(?:__init__|_{{0,2}}version_{{0,2}}|__about__)\.py$")
PIN = re.compile(rf"(?P<name>[a-z][\w./-]*?)(?P<sign>[@:-]|[=>~]=)(?P<version>{NUMBER.pattern}|latest)(?![\w-]|\.\w)")
TAKING = re.compile(r"(?i)\b(?:use|to|on) [`\"']?$")


def swaps(agent: Agent, wish: str) -> list[Swap]:
    if reading.NO_SWEEP.search(wish):
        return []
    said, pins = BUMPING.search(wish), list(PIN.finditer(wish))
    if said and len(pins) == 1:  # "We are on actions/cache@v3. Move it to v4."
        return _to(said["new"], [pins[0]["version"]], pins[0]["name"])
    if len(pins) == 1 and reading.EVERYWHERE.search(wish) and TAKING.search(wish[: pins[0].start()]):
        olds = {each[0] for each in _pins(agent, pins[0]["name"]) if each["sign"] == pins[0]["sign"]} - {pins[0][0]}
        return [Swap(old, pins[0][0]) for old in sorted(olds)]
    subject = places.telling(said["subject"]) if said else []
    names = [word for word in subject if word.lower() != "version"]
    if not said or not subject or len(names) > 1:
        return []
    if not names:
        return _to(said["new"], _own(agent), "version")
    # A name with a hyphen, such as `python-3.8`, may be one of a list.
    pinned = {each["version"] for each in _pins(agent, names[0]) if each["sign"] not in "-:"} - {"latest"}
    return _to(said["new"], sorted(pinned), names[0])


def _to(version: str, olds: list[str], subject: str) -> list[Swap]:
    number = version.removeprefix("v")
    pairs = [(old, f"v{number}" if old.startswith("v") else number) for old in olds]
    return [Swap(old, new, subject) for old, new in pairs if old != new]


def _own(agent: Agent) -> list[str]:
    paths = [path for path in agent.work.tree.walk(survey.MOST_FILES) if HAS_OWN.match(path)]
    firsts = [OWN.search(text) for text in briefing.texts(agent, paths).values()]
    versions = {found[1] for found in firsts if found}
    return list(versions) if len(versions) == 1 else []


def _pins(agent: Agent, name: str) -> list[re.Match[str]]:
    """In the configuration. `checkout` also stands for `actions/checkout`."""
    found = []
    for line in [line for path, line in hits.lines_with(agent.work, name) if topics.is_config(path)]:
        own = [each for each in PIN.finditer(line) if f"/{each['name']}".endswith(f"/{name}")]
        if len(own) > 1:  # a list of versions
            return []
        found += own
    return found

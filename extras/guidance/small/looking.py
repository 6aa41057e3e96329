"""`read` and `grep` with short results. A CPU takes minutes over a long one, and a small model loses its task in it."""

from dataclasses import replace
from typing import Any

from extras.guidance.small.editing import parts
from llm import Agent
from support.conversation.observations import Observation
from support.errors import Failure
from support.text import first_lines
from support.workspace import syntax
from tools import TOOLS, Tool, Workdir

MOST_CHARS = 2500
SHORTEST_REPEAT = 400  # a result under this costs no more than its refusal
OUTLINED = "[{} is long, so this is its outline. To see code, read with `start` set to its line number.]"


def briefly(agent: Agent, tool: Tool) -> Tool:
    if tool not in (TOOLS["read"], TOOLS["grep"]):
        return tool

    def look(work: Workdir, **arguments: Any) -> Observation:
        found = _read(work, arguments) if tool.name == "read" else _within_limit(work, tool, arguments)
        earlier = [turn.text for turn in agent.conversation.since_task() if turn.kind == "observation"]
        if len(found.text) >= SHORTEST_REPEAT and any(found.text in text for text in earlier):
            raise Failure("You have this result already, above. Nothing in it has changed.")
        return found

    return replace(tool, function=look)


def _read(work: Workdir, arguments: dict[str, Any]) -> Observation:
    """A short file whole. The top of a long source file would show only its imports."""
    file = work.path(arguments["path"])
    if not file.is_file() or file.stat().st_size <= parts.MOST_CHARS:
        return _observed(TOOLS["read"].function(work, **arguments))
    page = _within_limit(work, TOOLS["read"], arguments)  # first, as it asks before a secrets file is opened
    if any(arguments.get(name) for name in ("start", "end", "also")):
        return page
    outline = syntax.outlines(work.root, [work.name(file)], MOST_CHARS)[1:]
    shown = first_lines([line.removeprefix("  ") for line in outline], MOST_CHARS)
    if len(shown) < 2:
        return page
    if len(shown) < len(outline):
        shown.append(f"[{len(outline) - len(shown):,} more. Use grep to find a definition.]")
    return Observation("\n".join([*shown, OUTLINED.format(work.name(file))]))


def _within_limit(work: Workdir, tool: Tool, arguments: dict[str, Any]) -> Observation:
    usual = work.pager.max_result_chars
    work.pager.max_result_chars = min(usual, MOST_CHARS)
    try:
        return _observed(tool.function(work, **arguments))
    finally:
        work.pager.max_result_chars = usual


def _observed(result: Observation | str) -> Observation:
    return result if isinstance(result, Observation) else Observation(result)

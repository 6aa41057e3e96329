"""The tools of MCP servers. Only `connection` and `stdio` import the SDK, and only once a server is started."""

from typing import TYPE_CHECKING

from extras.toolsets.mcp import entries
from extras.toolsets.mcp.toolset import ANCHOR, Toolset
from support.console.slash import Command
from support.errors import UsageError
from tools import Tool, Workdir

if TYPE_CHECKING:
    from llm import Agent

NO_SERVERS = "There are no MCP servers. Give them with --mcp FILE, or in the project's .mcp.json."


def load(work: Workdir) -> list[Tool]:
    """One tool that stands for them all. The servers start at the first step, when a front end is there to ask."""
    return [Toolset(entries.gather(work.settings, work.mask.environment())).anchor()]


def commands(agent: "Agent") -> dict[str, Command]:
    return {"/mcp": Command(_do_mcp, "Show the MCP servers, or start them afresh.", "[restart]")}


def _do_mcp(agent: "Agent", argument: str) -> str:
    if argument not in ("", "restart"):
        raise UsageError("Usage: /mcp, or /mcp restart.")
    toolset = agent.toolset[ANCHOR].refresh if ANCHOR in agent.toolset else None
    if not isinstance(toolset, Toolset):
        return NO_SERVERS
    if argument:
        toolset.reset(agent.work)
    return toolset.describe(agent.work) or NO_SERVERS

"""Keep an agent's table of tools in step with what its MCP servers offer."""

import json
import threading
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tools
from extras.toolsets.mcp import approvals, results
from extras.toolsets.mcp.entries import Entries, Entry
from support import files
from support.conversation.observations import Observation
from support.errors import Failure
from support.model.replies import BadReply
from support.setup import install
from support.setup.conventions import PROJECT_SERVERS
from support.shell.rules import mcp_tool_name
from support.text import first_lines, names, one_line, similar
from tools import Tool, Workdir

if TYPE_CHECKING:
    import mcp_types

    from extras.toolsets.mcp.connection import Pool, Server

ANCHOR, DISPATCHER = "mcp_schema", "mcp_call"
LEVEL = 3  # whatever a tool says of itself
PROMPT_ROOM = 5500  # characters for all MCP tools in the prompt, or about 1,500 tokens
VARIANT_SIZE = 100  # what a tool adds to the reply's schema, apart from its name
LONGEST_NAME = 64  # what OpenAI takes for a function
BY_NAME_ONLY = "Call one of these MCP tools, with its arguments in `values`. Get its {} first. The tools: {}"


@dataclass(frozen=True)
class Offer:
    """A server's tool, as the server describes it and as the model gets it."""

    server: "Server"
    original: "mcp_types.Tool"
    tool: Tool


class Toolset:
    """The servers of an agent and its siblings. Each work folder gets its own, so that work on a copy stays there."""

    def __init__(self, entries: Entries) -> None:
        self.entries = entries
        self._refused: list[Entry] | None = None  # None until the user has been asked
        self._pools: dict[Path, Pool] = {}
        self._given = {ANCHOR, DISPATCHER}  # every name that was ever put into a table
        self._lock = threading.RLock()

    def anchor(self) -> Tool:
        def mcp_schema(work: Workdir, name: str) -> str:
            """Show an MCP tool's whole description and the JSON schema of its arguments."""
            return self._schema(work, name)

        return replace(tools.define(mcp_schema, level=0), refresh=self)

    def __call__(self, work: Workdir, table: dict[str, Tool]) -> None:
        """Bring a table up to date. While no list changes, it stays the same, and so does the prompt."""
        wanted = self._listed(work)
        self._given |= {tool.name for tool in wanted}
        for name in self._given & table.keys():
            del table[name]
        table |= {tool.name: tool for tool in wanted}
        self._tell_of_missing_servers(work)

    def _tell_of_missing_servers(self, work: Workdir) -> None:
        pool = self._pools.get(work.root)
        for server in pool.servers if pool and work.conversation.unfinished else []:
            about = f"[The MCP server {server.entry.name} "
            missing, running = f"{about}did not start, so you do not have its tools.]", f"{about}is running now.]"
            told = [turn.text for turn in work.conversation.turns if turn.text in (missing, running)] or [running]
            note = missing if server.problem and not server.tools else running
            if note != told[-1]:
                work.emit("note", text=note)

    def _listed(self, work: Workdir) -> list[Tool]:
        found = [offer.tool for offer in self._offers(work).values()]
        if not found:
            return []
        cost = sum(len(tool.signature() + tool.description + tool.name) + VARIANT_SIZE for tool in found)
        if cost <= PROMPT_ROOM:
            return [*found, self.anchor()]
        return [self._dispatcher([tool.name for tool in found]), self.anchor()]

    def _dispatcher(self, known: list[str]) -> Tool:
        def mcp_call(work: Workdir, name: str, values: dict[str, Any]) -> Observation:
            tool = self._offer(work, name).tool
            try:
                return tools.observe(work, tool, tool.check(values))
            except BadReply as problem:
                raise Failure(f"Nothing was run: {problem}.") from None

        shown = first_lines(known, PROMPT_ROOM)
        listing = " ".join(shown)
        if len(shown) < len(known):
            listing += f" and {len(known) - len(shown)} more, which {ANCHOR} finds by a part of the name"
        return replace(
            tools.define(mcp_call, LEVEL, gates_itself=True),  # the gate hears the name of the tool that is called
            description=BY_NAME_ONLY.format(ANCHOR, listing),
            stands_for=frozenset(known),
        )

    def _offers(self, work: Workdir) -> dict[str, Offer]:
        pool = self._pool(work)
        if not pool:
            return {}
        if any(server.list_changed for server in pool.servers):
            pool.wait(pool.update_lists(), work.cancel)
        found: dict[str, Offer] = {}
        for server in pool.servers:
            for original in server.tools:
                name = _name(server.entry.name, original.name, found)
                description = work.mask.hide(one_line(original.description or original.title or "", 200))
                call = partial(self._call, server.entry.name, original.name)
                tool = tools.foreign(name, description, original.input_schema, LEVEL, call)
                found[name] = Offer(server, original, tool)
        return found

    def _offer(self, work: Workdir, name: str) -> Offer:
        offers = self._offers(work)
        if name in offers:
            return offers[name]
        alike = [each for each in offers if name.lower() in each.lower()]
        hint = f" These have that in their name: {names(alike, 40)}." if alike else similar(name, list(offers))
        raise Failure(f"There is no MCP tool `{one_line(name, 80)}`.{hint}")

    def _schema(self, work: Workdir, name: str) -> str:
        original = self._offer(work, name).original
        return f"{name}: {original.description or ''}\n{json.dumps(original.input_schema, ensure_ascii=False)}"

    def _call(self, server_name: str, tool_name: str, work: Workdir, arguments: dict[str, Any]) -> Observation:
        pool = self._pool(work)
        assert pool
        server = next(each for each in pool.servers if each.entry.name == server_name)
        cut_off = f"The call to the MCP server {server_name} was cancelled. It may have acted in part."
        with work.showing_changes():
            return results.observation(pool.wait(server.call(tool_name, arguments), work.cancel, cut_off))

    def _allowed(self, work: Workdir) -> list[Entry]:
        every = list(self.entries.by_name.values())
        if self._refused is None:
            self._refused = approvals.refused(work, self.entries.root, every)
            warnings = [text for entry in every if entry not in self._refused for text in entry.warnings]
            for text in dict.fromkeys([*self.entries.problems, *warnings]):
                work.emit("notice", text=text)
            if self._refused:
                left_out = names([entry.name for entry in self._refused])
                remedy = f"In a script, give --mcp {PROJECT_SERVERS}."
                work.emit("notice", text=f"Not approved in {PROJECT_SERVERS}, so not started: {left_out}. {remedy}")
        return [entry for entry in every if entry not in self._refused]

    def _pool(self, work: Workdir) -> "Pool | None":
        """The folder's servers, started side by side if this is their first use."""
        with self._lock:
            entries = self._allowed(work)
            if entries and work.root not in self._pools:
                self._pools[work.root] = _started(work, entries)
                work.cleanup.callback(self._close, work.root)
            return self._pools.get(work.root)

    def _close(self, root: Path) -> None:
        pool = self._pools.pop(root, None)
        if pool:
            pool.close()

    def reset(self, work: Workdir) -> None:
        """End the servers. Their next use starts them, and asks again about those that were refused."""
        with self._lock:
            self._close(work.root)
            self._refused = None

    def describe(self, work: Workdir) -> str:
        offers, pool = self._offers(work), self._pool(work)
        lines = []
        for server in pool.servers if pool else []:
            own = [name for name, offer in offers.items() if offer.server is server]
            if server.is_running:
                count = "1 tool" if len(own) == 1 else f"{len(own)} tools"
                lines.append(f"{server.entry.name}: running, {count}: {names(own, 200) or 'none'}")
            else:
                lines.append(f"{server.entry.name}: not running: {server.problem}")
        lines += [f"{entry.name}: not approved; `/mcp restart` asks again" for entry in self._refused or []]
        return "\n".join([*lines, *self.entries.problems])


def _started(work: Workdir, entries: list[Entry]) -> "Pool":
    install.require("mcp", work.emit)
    from extras.toolsets.mcp.connection import Pool

    work.emit("progress", text="Starting the MCP servers")
    pool = Pool(entries, work.root)
    try:
        pool.wait(pool.start(), work.cancel)
    except BaseException:
        pool.close()
        raise
    for server in pool.servers:
        if not server.is_running:
            work.emit("notice", text=f"The MCP server {server.entry.name} is left out: {server.problem}")
    return pool


def _name(server: str, tool: str, taken: dict[str, Offer]) -> str:
    """`server__tool`, in the letters and the length that every service takes."""
    name = mcp_tool_name(f"{server}__{tool}")
    if len(name) <= LONGEST_NAME and name not in taken:
        return name
    return f"{name[: LONGEST_NAME - 7]}_{files.digest(json.dumps([server, tool]).encode())[:6]}"

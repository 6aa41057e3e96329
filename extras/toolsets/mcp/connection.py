"""Connections to MCP servers. The SDK is asynchronous, so they live on an event loop in a thread of its own."""

import asyncio
import concurrent.futures
import logging
import threading
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import httpx2
import mcp_types
from mcp import Client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from extras.toolsets.mcp.entries import Entry
from extras.toolsets.mcp.stdio import LARGEST_MESSAGE, Program
from support.errors import Cancelled, Failure, explain
from support.text import one_line

T = TypeVar("T")
MOST_PAGES = 200
PROBE_SECONDS = 2
UNCERTAIN = "The call may have acted, so check before you repeat it."

# The SDK logs a traceback for each fault that it also raises, and Python would print those.
for _logger in ("mcp", "client"):
    logging.getLogger(_logger).addHandler(logging.NullHandler())


class Server:
    """One server, started again by the next call if it has ended. Its coroutines run on the pool's loop."""

    def __init__(self, entry: Entry, root: Path) -> None:
        self.entry, self.root = entry, root
        self.tools: list[mcp_types.Tool] = []
        self.problem = ""  # why it is not running
        self.list_changed = False
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._program: Program | None = None
        self._may_hang = False  # a call was abandoned, and the server may still be stuck in it
        self._turn = asyncio.Lock()

    @property
    def is_running(self) -> bool:
        return self._client is not None

    async def start(self) -> None:
        """Connect, or note in `problem` why that failed."""
        await self._connect("auto")
        if not self.is_running and self._program and self._program.ended.is_set():
            await self._connect("legacy")  # some older servers die of the SDK's first question, `server/discover`

    async def _connect(self, mode: str) -> None:
        ready = asyncio.Event()
        self.problem, self._may_hang = "", False
        self._holder = asyncio.create_task(self._hold(mode, ready))
        try:
            await asyncio.wait_for(ready.wait(), self.entry.start_seconds)
        except TimeoutError:
            await self.stop(f"it gave no answer in {self.entry.start_seconds:g} s (`startupTimeout` sets that)")
            self._program = None

    async def stop(self, why: str = "it was stopped") -> None:
        if self._holder and not self._holder.done():
            self.problem = why
            if self._client or not self._holder.cancelling():
                self._holder.cancel()
            await asyncio.wait([self._holder])

    async def _hold(self, mode: str, ready: asyncio.Event) -> None:
        """The one task that enters and leaves the client, as the SDK demands."""
        failure = ""
        try:
            async with Client(self._transport(), mode=mode, message_handler=self._on_message, cache=None) as client:
                try:
                    await self._list(client)
                    async with self._listening(client):
                        self._client = client
                        ready.set()
                        await (self._program.ended if self._program else asyncio.Event()).wait()
                finally:
                    self._client = None
        except Exception as error:
            failure = "" if self._program and self._program.ended.is_set() else _cause(error)
        finally:
            self.problem = self.problem or failure or (self._program.last_words() if self._program else "")
            ready.set()

    def _transport(self) -> Any:
        if self.entry.url:
            return self._http()
        env = get_default_environment() | self.entry.env
        self._program = Program(self.entry.command, env, self.root / Path(self.entry.cwd).expanduser())
        return self._program.transport()

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        async def refuse_sign_in(response: httpx2.Response) -> None:
            if response.status_code in (401, 403) and response.request.method == "POST":
                self.problem = f"it answers HTTP {response.status_code}. Give it a token in `headers`"

        timeout = httpx2.Timeout(self.entry.start_seconds, read=None)
        hooks = {"response": [refuse_sign_in]}
        async with (
            httpx2.AsyncClient(headers=self.entry.headers, timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(self.entry.url, http_client=http, max_sse_event_size=LARGEST_MESSAGE) as streams,
        ):
            yield streams

    async def _on_message(self, message: Any) -> None:
        if isinstance(message, mcp_types.ToolListChangedNotification):
            self.list_changed = True

    @asynccontextmanager
    async def _listening(self, client: Client) -> AsyncIterator[None]:
        """Older servers tell of a changed list unasked. Newer ones want a subscription."""

        async def listen() -> None:
            with suppress(Exception):  # an older server, or one that has gone: the list stays as it is
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self.list_changed = True

        listener = asyncio.create_task(listen())
        try:
            yield
        finally:
            listener.cancel()

    async def _list(self, client: Client) -> None:
        self.list_changed = False
        found: dict[str, mcp_types.Tool] = {}
        cursors: list[str | None] = [None]
        while client.server_capabilities.tools is not None and len(cursors) <= MOST_PAGES:
            page = await client.list_tools(cursor=cursors[-1])
            found |= {tool.name: tool for tool in page.tools}
            if page.next_cursor in cursors:
                break
            cursors.append(page.next_cursor)
        self.tools = list(found.values())

    async def update_list(self) -> None:
        """A server that cannot list its tools just now keeps those that it had."""
        if self._client and self.list_changed:
            with suppress(Exception):
                await asyncio.wait_for(self._list(self._client), self.entry.start_seconds)

    async def _stop_if_stuck(self) -> None:
        if self._client and self._may_hang:
            self._may_hang = False
            try:
                await asyncio.wait_for(self._client.list_tools(), PROBE_SECONDS)
            except (TimeoutError, MCPError):
                await self.stop("it stopped answering")

    async def _connected(self) -> Client:
        async with self._turn:
            await self._stop_if_stuck()
            if not self._client:
                await self.stop()
                await self.start()
        if not self._client:
            raise Failure(f"The MCP server {self.entry.name} does not start: {self.problem}")
        return self._client

    async def call(self, tool: str, arguments: dict[str, Any]) -> mcp_types.CallToolResult:
        client, name, seconds = await self._connected(), self.entry.name, self.entry.call_seconds
        try:
            return await asyncio.wait_for(client.call_tool(tool, arguments), seconds)
        except asyncio.CancelledError:
            self._may_hang = True
            raise
        except TimeoutError:
            self._may_hang = True
            await self._stop_if_stuck()
            raise Failure(f"The MCP server {name} gave no answer in {seconds:g} s. {UNCERTAIN}") from None
        except (ConnectionClosedError, SessionNotFoundError) as error:
            assert self._holder
            await asyncio.wait([self._holder], timeout=PROBE_SECONDS)  # for the exit status and the last words
            await self.stop(_cause(error))
            raise Failure(
                f"The MCP server {name} is gone: {self.problem}\n{UNCERTAIN} The next call starts the server again."
            ) from None
        except Exception as error:
            raise Failure(f"The MCP server {name} failed: {_cause(error)}") from None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return one_line(str(error) if isinstance(error, MCPError) else explain(error), 1000)


class Pool:
    """The servers of one work folder."""

    def __init__(self, entries: list[Entry], root: Path) -> None:
        self.servers = [Server(entry, root) for entry in entries]
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def wait(self, work: Coroutine[Any, Any, T], cancel: threading.Event, if_cancelled: str = "") -> T:
        """Run a coroutine on the loop. If the user stops the task, it is cancelled, and the SDK tells the server."""
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            while not concurrent.futures.wait([future], 0.1).done:
                if cancel.is_set():
                    raise Cancelled(if_cancelled)
            return future.result()
        finally:
            future.cancel()

    async def start(self) -> None:
        await asyncio.gather(*(server.start() for server in self.servers))

    async def update_lists(self) -> None:
        await asyncio.gather(*(server.update_list() for server in self.servers))

    async def _stop(self) -> None:
        await asyncio.gather(*(server.stop() for server in self.servers))

    def close(self) -> None:
        with suppress(TimeoutError):  # the keepers end what is left when Tether does
            asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result(timeout=5)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

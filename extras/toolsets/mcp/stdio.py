"""The stdio transport. Unlike the SDK's, it bounds what a server may send, and no server survives a killed Tether."""

import os
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from support import places
from support.errors import Failure
from support.text import one_line, size

KEEPER = places.PROGRAM / "support/shell/keeper.py"
LARGEST_MESSAGE = 32_000_000  # bytes
MOST_STRAY_LINES = 10_000  # in a row. Many servers print a banner or a log line among their messages.
GRACE_SECONDS = 1.5
GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.IncompleteRead, OSError)


class Program:
    """One run of a server's command."""

    def __init__(self, command: tuple[str, ...], env: dict[str, str], cwd: Path) -> None:
        self.command, self.env, self.cwd = command, env, cwd
        self.ended = anyio.Event()  # it will send no more messages
        self._stderr = b""  # the end of it
        self._fault = ""
        self._status: int | None = None

    def last_words(self) -> str:
        """Why the program ended."""
        if self._fault:
            return self._fault
        said = one_line(self._stderr.decode(errors="replace")[-300:], 300)
        ending = f"it ended with exit status {self._status}"
        return f"{ending}, after printing: {said}" if said else ending

    def _executable(self) -> str:
        name = os.path.expanduser(self.command[0])
        if not self.cwd.is_dir():
            raise Failure(f"its folder {self.cwd} does not exist")
        found = shutil.which(self.cwd / name if "/" in name else name, path=self.env.get("PATH"))
        if not found:
            raise Failure(f"there is no program `{one_line(name, 200)}`")
        return os.fspath(found)

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()
        words = [self._executable(), *self.command[1:]]
        watched, held = os.pipe()  # once `held` closes, the keeper kills the server and all that it has started
        with open(held, "wb") as lifeline:
            with open(watched, "rb"):
                keeper = [sys.executable, "-I", "-S", str(KEEPER), str(watched), "null", *words]
                process = await anyio.open_process(
                    keeper, cwd=self.cwd, env=self.env, start_new_session=True, pass_fds=[watched]
                )
            assert process.stdin and process.stdout and process.stderr
            try:
                async with anyio.create_task_group() as group:
                    group.start_soon(self._read, process.stdout, to_client)
                    group.start_soon(self._write, process.stdin, from_client)
                    group.start_soon(self._keep_stderr, process.stderr)
                    try:
                        yield incoming, outgoing
                    finally:
                        await self._let_end(process)
                        group.cancel_scope.cancel()
            finally:
                lifeline.close()
                with anyio.move_on_after(GRACE_SECONDS, shield=True):
                    await process.aclose()

    async def _let_end(self, process: Process) -> None:
        """A server is asked to end by closing its input."""
        assert process.stdin
        with anyio.move_on_after(0 if self._fault else GRACE_SECONDS, shield=True), suppress(*GONE):
            await process.stdin.aclose()
            self._status = await process.wait()

    async def _read(self, stdout: ByteReceiveStream, to_client: MemoryObjectSendStream[Any]) -> None:
        lines, stray = BufferedByteReceiveStream(stdout), 0
        with to_client, suppress(*GONE):
            try:
                while stray < MOST_STRAY_LINES:
                    line = await lines.receive_until(b"\n", LARGEST_MESSAGE)
                    try:
                        message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                    except ValueError:
                        stray += 1
                        continue
                    stray = 0
                    await to_client.send(SessionMessage(message))
                self._fault = "it floods its output with lines that are no MCP messages"
            except anyio.DelimiterNotFound:
                self._fault = f"it sent a message of over {size(LARGEST_MESSAGE)}"
            finally:
                self.ended.set()

    async def _write(self, stdin: ByteSendStream, from_client: MemoryObjectReceiveStream[SessionMessage]) -> None:
        with from_client, suppress(*GONE):
            async for each in from_client:
                await stdin.send(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    async def _keep_stderr(self, stderr: ByteReceiveStream) -> None:
        with suppress(*GONE):
            async for chunk in stderr:
                self._stderr = (self._stderr + chunk)[-2000:]

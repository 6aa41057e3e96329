"""The requests that an editor makes."""

import asyncio
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.connection import StreamDirection, StreamEvent

import support
from extras.frontends.acp import markup, records, updates
from extras.frontends.acp.refusing import INTERNAL_ERROR
from extras.frontends.acp.session import Session
from llm import Agent
from support.errors import Failure, UsageError, explain
from support.setup import config

PROTOCOL_VERSION = 1
INVALID_PARAMS, NOT_FOUND = -32602, -32002
CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
}


@contextmanager
def _as_request_error() -> Iterator[None]:
    try:
        yield
    except (Failure, OSError) as error:
        code = INVALID_PARAMS if isinstance(error, UsageError) else INTERNAL_ERROR
        raise RequestError(code, markup.prose(explain(error))) from None


class Server:
    """`first` is the agent that the command line made. It runs no task, and lends sessions its model and its log."""

    def __init__(self, first: Agent, flags: dict[str, Any], warn: Callable[[str], None]) -> None:
        self.first, self.flags, self.warn = first, flags, warn
        self.sessions: dict[str, Session] = {}
        self._editor: acp.Client | None = None
        self._offers = schema.ClientCapabilities()
        self._reopening: dict[Any, Any] = {}  # the session of each unanswered request to load or resume one

    async def serve(self) -> None:
        for stream in (sys.stdin, sys.stdout):
            mode = os.fstat(stream.fileno()).st_mode
            if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or stream.isatty()):
                raise UsageError("--acp is for an editor to start: standard input and output must be pipes.")
        try:
            await acp.run_agent(cast(acp.Agent, self), observers=[self._after_message])
        finally:
            await asyncio.gather(*(session.close() for session in self.sessions.values()))

    def on_connect(self, conn: acp.Client) -> None:
        self._editor = conn

    async def _after_message(self, event: StreamEvent) -> None:
        """A session's commands follow the answer that opens it, as an editor drops what comes earlier."""
        message = event.message
        if event.direction is StreamDirection.INCOMING:
            if message.get("method") in ("session/load", "session/resume") and isinstance(message.get("params"), dict):
                self._reopening[message.get("id")] = message["params"].get("sessionId")
        elif "method" not in message:
            reopened, result = self._reopening.pop(message.get("id"), None), message.get("result")
            if isinstance(result, dict):
                await self._announce_commands(result.get("sessionId", reopened))
                if reopened:  # Zed 0.226 drops them until it has drawn the thread, and then refuses every command
                    await asyncio.sleep(1)
                    await self._announce_commands(reopened)

    async def _announce_commands(self, session_id: str | None) -> None:
        if session_id in self.sessions:
            await self.sessions[session_id].announce_commands()

    async def initialize(
        self, protocol_version: int, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._offers = client_capabilities or self._offers
        return schema.InitializeResponse.model_validate(
            {
                "protocolVersion": PROTOCOL_VERSION,
                "agentCapabilities": CAPABILITIES,
                "agentInfo": {"name": "tether", "title": "Tether", "version": support.VERSION},
                "authMethods": [],
            }
        )

    async def new_session(self, cwd: str, mcp_servers: list[Any] | None = None, **_: Any) -> schema.NewSessionResponse:
        session = await self._open(records.new_id(), cwd, mcp_servers, conversation=None)
        return schema.NewSessionResponse.model_validate({"sessionId": session.id, **session.modes()})

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        session = await self._reopen(session_id, cwd, mcp_servers)
        await session.replay()
        return schema.LoadSessionResponse.model_validate(session.modes())

    async def resume_session(
        self, session_id: str, cwd: str, mcp_servers: list[Any] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        session = await self._reopen(session_id, cwd, mcp_servers)
        return schema.ResumeSessionResponse.model_validate(session.modes())

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        with _as_request_error():
            found = await asyncio.to_thread(records.listing, _folder(cwd) if cwd else self.first.work.root)
        return schema.ListSessionsResponse.model_validate({"sessions": found})

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        session = self._session(session_id)
        del self.sessions[session_id]
        await session.close()
        return schema.CloseSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        with _as_request_error():
            return schema.PromptResponse.model_validate({"stopReason": await self._session(session_id).prompt(prompt)})

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session_id in self.sessions:
            self.sessions[session_id].cancel()

    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> schema.SetSessionModeResponse:
        if mode_id not in updates.MODES:
            raise RequestError(INVALID_PARAMS, f"There is no such mode. The modes are {', '.join(updates.MODES)}.")
        await self._session(session_id).set_trust(updates.MODES.index(mode_id))
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, config_id: str, session_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        if config_id != updates.MODE_OPTION:
            raise RequestError(INVALID_PARAMS, f"The only option is `{updates.MODE_OPTION}`.")
        await self.set_session_mode(session_id, str(value))
        options = self._session(session_id).modes()["configOptions"]
        return schema.SetSessionConfigOptionResponse.model_validate({"configOptions": options})

    def _session(self, session_id: str) -> Session:
        if session_id not in self.sessions:
            raise RequestError(NOT_FOUND, f"There is no open session {session_id[:100]}.")
        return self.sessions[session_id]

    async def _reopen(self, session_id: str, cwd: str, servers: list[Any] | None) -> Session:
        with _as_request_error():
            known = records.conversations(_folder(cwd))
        if session_id not in known:
            raise RequestError(NOT_FOUND, f"There is no session {session_id[:100]} in {cwd}.")
        if session_id in self.sessions:
            await self.sessions.pop(session_id).close()
        return await self._open(session_id, cwd, servers, known[session_id])

    async def _open(self, session_id: str, cwd: str, servers: list[Any] | None, conversation: str | None) -> Session:
        assert self._editor
        with _as_request_error():
            settings = config.load(self.flags | {"workdir": str(_folder(cwd))}, self.warn)
            settings = replace(settings, editor_servers={each.name: _entry(each) for each in servers or []})
            session = Session(session_id, self._editor, self._offers, settings)
            await session.open(settings, self.first, conversation)
        self.sessions[session_id] = session
        return session


def _folder(cwd: str) -> Path:
    if not os.path.isabs(cwd):
        raise UsageError(f"`cwd` must be an absolute path, not {cwd[:200]!r}.")
    return Path(cwd).resolve()


def _entry(server: Any) -> dict[str, Any]:
    """An editor's server, as an entry of `mcpServers`."""
    entry: dict[str, Any] = server.model_dump(include={"type", "command", "args", "url"})
    for key in ("env", "headers"):
        entry[key] = {each.name: each.value for each in getattr(server, key, [])}
    return entry

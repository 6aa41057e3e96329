"""One session: an agent in a thread of its own, so that the event loop stays free for a cancel."""

import asyncio
import concurrent.futures
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import acp
from acp import schema

import llm
from extras.frontends import commands
from extras.frontends.acp import buffers, content, markup, records, updates
from extras.frontends.acp.calls import Update
from extras.frontends.acp.updates import Translator
from llm import Agent, Result
from support.console import recap, slash
from support.conversation.events import Event
from support.conversation.observations import Observation
from support.conversation.questions import Answer, Question
from support.errors import Failure, explain
from support.setup.settings import Settings

T = TypeVar("T")
STOP_REASONS = {"completed": "end_turn", "rejected": "end_turn", "limit": "max_turn_requests", "cancelled": "cancelled"}
BUFFER_SECONDS = 3  # an editor that has not given a file's text by then is taken to have saved it


class Session:
    agent: Agent

    def __init__(self, id: str, editor: acp.Client, offers: schema.ClientCapabilities, settings: Settings) -> None:
        self.id, self.editor, self.offers = id, editor, offers
        self._translator = Translator(settings.workdir, bool((offers.field_meta or {}).get("terminal_output")))
        self._loop = asyncio.get_running_loop()
        self._thread = concurrent.futures.ThreadPoolExecutor(1)
        self._turn = asyncio.Lock()
        self._early: list[Event] | None = []  # notices from before the editor knows this session
        self._cancels = 0
        self._unsent: list[str] = []  # steering that a cancel has overtaken
        self._buffers: buffers.Buffers | None = None
        self._is_cancelled = False  # the running turn
        self._last_stop = "end_turn"
        self._chosen_trust = records.chosen_trust(settings.workdir, id)

    async def open(self, settings: Settings, first: Agent, conversation: str | None) -> None:
        await self._in_thread(lambda: self._begin(settings, first, conversation))

    def _begin(self, settings: Settings, first: Agent, conversation: str | None) -> None:
        provider = first.provider if settings.model == first.settings.model else None
        self.agent = Agent(settings, self._approve, [*first.listeners, self._listen], provider)
        if self.offers.fs and self.offers.fs.read_text_file:
            self._buffers = buffers.Buffers(self.agent.work, self._buffer)
            self.agent.work.before_writing = self._buffers.require_saved
        try:
            if conversation:
                self.agent.resume(conversation)
            else:
                self._save()
        except BaseException:
            self.agent.close()
            raise
        if self._chosen_trust is not None:  # as with --resume, a lowered level lasts and a raised one does not
            settings.trust_level = min(self._chosen_trust, settings.trust_level)

    def _save(self) -> None:
        records.save(self.agent.work.root, self.id, self.agent.journal.id or None, self._chosen_trust)

    async def _in_thread(self, function: Callable[[], T]) -> T:
        return await self._loop.run_in_executor(self._thread, function)

    def modes(self) -> Update:
        return updates.modes(self.agent.settings.trust_level)

    async def set_trust(self, level: int) -> None:
        """Not in the agent's thread, so that it takes effect in the middle of a task."""
        await asyncio.to_thread(commands.submit, self.agent, f"/trust {level}")

    async def announce_commands(self) -> None:
        available = []
        for name, command in (await asyncio.to_thread(commands.table, self.agent)).items():
            takes = {"input": {"hint": command.usage}} if command.usage else {}
            available.append({"name": name.removeprefix("/"), "description": command.help, **takes})
        await self._notify({"sessionUpdate": "available_commands_update", "availableCommands": available})

    async def replay(self) -> None:
        translator = Translator(self.agent.work.root, self._translator.has_terminal)
        for event in self.agent.journal.events():
            for update in translator.replayed(event):
                await self._notify(update)
        try:
            standing = await self._in_thread(lambda: recap.beside_a_transcript(self.agent))
        except (Failure, OSError) as error:  # undo's records are no part of the thread
            standing = [("yellow", explain(error))]
        for update in translator.replay_end(standing):
            await self._notify(update)

    def cancel(self) -> None:
        self._cancels += 1
        if self._turn.locked():
            self._is_cancelled = True
            self._unsent += self.agent.steering.copy()
            self.agent.steering.clear()
            self.agent.cancel.set()

    async def close(self) -> None:
        self.cancel()
        self.agent.cancel.set()
        await self._in_thread(self.agent.close)
        self._thread.shutdown(wait=False)

    async def prompt(self, blocks: list[Any]) -> str:
        """Returns the stop reason. Text that arrives during a task steers it; anything else waits for its end."""
        cancels, steering = self._cancels, self.agent.steering
        line, attachments = content.read(blocks, self.agent.work.root)
        steers = self._turn.locked() and not (self._is_cancelled or attachments or slash.is_command(line))
        if steers:
            steering.append(line)
        async with self._turn:
            if self._cancels != cancels:
                return "cancelled"
            if steers and line not in steering:
                return self._last_stop
            if steers:
                steering.remove(line)
            self._is_cancelled = False
            self.agent.cancel.clear()
            try:
                outcome = await self._in_thread(lambda: self._submit(line, attachments))
            except asyncio.CancelledError:  # the editor has withdrawn the request, or gone
                self.cancel()
                raise
            self._last_stop = "cancelled" if self._is_cancelled else _stop_reason(outcome)
            return self._last_stop

    def _submit(self, line: str, attachments: list[Observation]) -> str | Result:
        agent, early, self._early = self.agent, self._early or [], None
        self._translator.begin_turn()
        if self._buffers:
            self._buffers.forget()
        for event in early:
            self._listen(event)
        if slash.is_command(line) and line.startswith("!") and line[1:].strip():
            self._send(self._translator.begin_command(line[1:].strip()))
        outcome = commands.submit(agent, line, attachments=attachments)
        self._save()  # /clear leaves the conversation
        self._send(self._translator.close("failed"))
        while self._unsent:
            self._send(self._translator.tell(f"The model did not get this message:\n{self._unsent.pop(0)}"))
        if attachments and slash.is_command(line):
            self._send(self._translator.tell("This command takes no attachment, so that was left out."))
        if isinstance(outcome, str) and outcome:
            is_diff = "\n+++ " in outcome
            self._send(self._translator.say(markup.fenced(outcome, "diff" if is_diff else "")))
        if agent.conversation.turns and isinstance(outcome, Result) and outcome.status == "completed":
            usage = {"used": llm.used_tokens(agent), "size": agent.provider.window}
            self._send([{"sessionUpdate": "usage_update", **usage}])
        return outcome

    # These run in the agent's thread.

    def _listen(self, event: Event) -> None:
        if self._early is not None and event["type"] == "notice":
            self._early.append(event)
            return
        if event["type"] == "trust":
            self._chosen_trust = event["level"]
        if event["type"] in ("task", "trust"):
            self._save()
        self._send(self._translator.updates(event))

    def _send(self, found: list[Update]) -> None:
        for update in found:
            asyncio.run_coroutine_threadsafe(self._notify(update), self._loop).result()

    async def _notify(self, update: Update) -> None:
        checked = schema.SessionNotification.model_validate({"sessionId": self.id, "update": update})
        with suppress(ConnectionError):  # an editor that has gone must not stop an action half done
            await self.editor.session_update(session_id=self.id, update=checked.update)

    def _buffer(self, path: Path) -> str | None:
        request = asyncio.wait_for(self.editor.read_text_file(session_id=self.id, path=str(path)), BUFFER_SECONDS)
        try:
            return asyncio.run_coroutine_threadsafe(request, self._loop).result().content
        except (acp.RequestError, ConnectionError, TimeoutError, ValueError):
            return None

    def _approve(self, question: Question) -> Answer:
        call = self._translator.call_for(question)
        is_action = call is self._translator.call
        if not is_action:
            self._send([call.opening()])
        answer = self._ask(call.asking(question), _options(question))
        if answer.allows:
            self._send([call.allowed() if is_action else call.update(status="completed")])
        else:
            self._send([call.update(status="failed")])
        return answer

    def _ask(self, call: Update, options: list[schema.PermissionOption]) -> Answer:
        request = self.editor.request_permission(
            session_id=self.id, tool_call=schema.ToolCallUpdate.model_validate(call), options=options
        )
        future = asyncio.run_coroutine_threadsafe(request, self._loop)
        while not concurrent.futures.wait([future], 0.1).done:
            if self.agent.cancel.is_set():
                return Answer("no")
        try:
            chosen = getattr(future.result().outcome, "option_id", None)
        except (acp.RequestError, ConnectionError, ValueError):
            return Answer("nobody")
        if chosen not in [option.option_id for option in options]:
            return Answer("no")
        return Answer(chosen)


def _options(question: Question) -> list[schema.PermissionOption]:
    """Each option's id is the kind of answer that it gives."""
    rows = [("yes", "Allow", "allow_once")]
    if question.action == buffers.ACTION:
        rows = [("yes", "Go on", "allow_once")]
    elif question.rules:
        rows.append(("rule", f"Always allow {', '.join(question.rules)} in this folder", "allow_always"))
    elif question.action not in ("plan", "mcp"):
        rows.append(("always", "Allow exactly this for the conversation", "allow_always"))
    rows.append(("no", "Reject", "reject_once"))
    return [
        schema.PermissionOption.model_validate({"optionId": id, "name": name, "kind": kind}) for id, name, kind in rows
    ]


def _stop_reason(outcome: str | Result) -> str:
    if isinstance(outcome, str):
        return "end_turn"
    if outcome.status == "error":
        raise Failure(outcome.message)
    return STOP_REASONS[outcome.status]

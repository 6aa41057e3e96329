"""Get one usable reply from a server: adapt to what it refuses, and to what goes wrong under a schema."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from support.model import replies, services
from support.model.faults import BadGeneration, Refused, Reprompt
from support.model.gauge import characters
from support.model.runaway import TooLong, Watch
from support.model.services import Dialect
from support.model.wire import Json, Reply, Request

THINKING_ROOM = 8192  # tokens added to the reply's limit once the model is known to think
KEEP_ALIVE_FACTOR = 3  # keep-alives count as silence after this many times --stall-seconds
TRIES = 4  # for a reply that the service itself finds faulty
# Faults under the schema since it last worked. One that plainly comes from the schema counts twice.
FAULTS_TO_TRY_WITHOUT, FAULTS_TO_DROP = 2, 4


@dataclass(frozen=True)
class Channel:
    """What an exchange needs from its provider."""

    body: Callable[[Request, Dialect], Json]
    post: Callable[[Json, Watch], Reply]
    emit: Callable[..., None]
    window: int
    stall_seconds: int


class Exchange:
    """What has been learned of one server and model so far."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.thinks = False
        self.schema_faults = 0
        self.skip_schema = False  # for the next reply only
        self._measured: tuple[list[Any], int] = ([], 0)  # the last schema, and its length

    def learn(self, **facts: Any) -> None:
        self.dialect = replace(self.dialect, **facts)

    def ask(self, request: Request, channel: Channel) -> Reply:
        tries = 0
        while True:
            dialect = self.dialect
            limit = self._limit(request, channel.window)
            skipped = self.skip_schema and request.schema is not None
            body = channel.body(
                replace(request, max_tokens=limit), replace(dialect, shape="none") if skipped else dialect
            )
            try:
                reply = self._receive(body, limit, channel)
            except Refused as refusal:
                self._adapt(dialect, body, refusal, channel)
                continue
            except BadGeneration as fault:
                tries += 1
                if tries == TRIES or (fault.schema_is_cause and not services.has_schema(body)):
                    raise
                if services.has_schema(body):
                    self._count_fault(2 if fault.schema_is_cause else 1)
                channel.emit("notice", text=f"{fault} Asking again{' without the schema' if self.skip_schema else ''}.")
                continue
            if self._ran_out_thinking(request, reply) and self._limit(request, channel.window) > limit:
                channel.emit("notice", text="The model's thinking used up the reply's limit. Asking again with more.")
                continue
            if request.schema:
                self._judge(reply, services.has_schema(body), skipped, channel)
            return reply

    def _limit(self, request: Request, window: int) -> int:
        """Servers count thinking against the reply's limit, so a model that thinks gets more, if the window has it."""
        if not self.thinks:
            return request.max_tokens
        free = int(window * 0.95) - characters(request.messages) // 3
        return max(request.max_tokens, min(request.max_tokens + THINKING_ROOM, free))

    def _receive(self, body: Json, limit: int, channel: Channel) -> Reply:
        has_schema = services.has_schema(body)
        patience = KEEP_ALIVE_FACTOR * channel.stall_seconds
        watch = Watch(limit, patience, has_schema, lambda text: channel.emit("thinking", text=text))
        try:
            reply = channel.post(body, watch)
        except TooLong:
            channel.emit("notice", text=f"The reply passed {watch.limit:,} characters, so it was cut off.")
            return Reply("".join(watch.parts)[:2000], cut=True)
        if has_schema and reply.thinking_length and not reply.cut and not reply.text.strip():
            raise BadGeneration("The reply holds only thinking.", schema_is_cause=True)
        reply.schema_length = self._schema_length(body)
        return reply

    def _schema_length(self, body: Json) -> int:
        parts = [body.get(name) for name in (*services.SCHEMA_KEYS, "tools")]
        known, length = self._measured
        if parts != known:
            length = len(json.dumps(parts))
            self._measured = parts, length
        return length

    def _adapt(self, dialect: Dialect, body: Json, refusal: Refused, channel: Channel) -> None:
        adapted = services.adapt(dialect, body, str(refusal))
        if not adapted or adapted[0] == dialect:
            raise refusal
        self.dialect, what = adapted
        channel.emit("notice", text=f"The server refuses {what}; going on without.")
        if "tools" in body and "tools" in self.dialect.dropped:
            raise Reprompt(str(refusal)) from refusal

    def _ran_out_thinking(self, request: Request, reply: Reply) -> bool:
        """Whether the limit came before any answer. This also notes that the model thinks; some servers hide that."""
        thinks_in_text = reply.text.lstrip().startswith("<think>")
        if thinks_in_text and "</think>" not in reply.text and not request.schema:
            reply.text = ""
        unanswered = reply.cut and not reply.text.strip()
        if unanswered or thinks_in_text or reply.thinking_length:
            self.thinks = True
        return unanswered

    def _judge(self, reply: Reply, had_schema: bool, skipped: bool, channel: Channel) -> None:
        if had_schema and _is_sound(reply):
            self.schema_faults = 0
        elif had_schema:
            self._count_fault(1)
        elif skipped:
            self.skip_schema = False
            if self.schema_faults >= FAULTS_TO_DROP and _is_sound(reply):
                self.learn(shape="none")
                channel.emit("notice", text="Replies keep going wrong under the schema; going on without it.")

    def _count_fault(self, weight: int) -> None:
        self.schema_faults += weight
        self.skip_schema = self.schema_faults >= FAULTS_TO_TRY_WITHOUT


def _is_sound(reply: Reply) -> bool:
    try:
        replies.read(reply.text, ())
    except replies.BadReply:
        return False
    return not reply.cut

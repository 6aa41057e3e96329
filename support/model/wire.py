"""Requests and replies, and how the two HTTP APIs spell them."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from support.model import schema as schemas
from support.model.faults import Fault, Overflow, Passing, classify
from support.model.services import Dialect

Json = dict[str, Any]
Message = dict[str, Any]  # "role", the text as "content", and perhaps "images": [{"media_type", "data" (base64)}]
OnText = Callable[[str], None]
NO_IMAGE = "[An image was here, but this model cannot see images. Go on without it, and say so if it matters.]"


@dataclass
class Request:
    messages: list[Message]
    max_tokens: int
    schema: schemas.Schema | None = None
    temperature: float | None = None
    native: dict[str, str] = field(default_factory=dict)  # to send the schema as tools: each one's description
    cached_prefix: list[Message] = field(default_factory=list)  # how every run in this folder begins
    think: int = 0  # tokens that the embedded model may think for first; the thinking is not in the reply's text
    stop: tuple[str, ...] = ()  # texts that end a plain reply, and are not part of it


@dataclass
class Reply:
    text: str = ""
    cut: bool = False  # it stopped at the token limit
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cost: float | None = None  # in US dollars, where the server reports it


def ignore(*_: object) -> None:
    """A listener that does nothing."""


def without_images(request: Request) -> Request:
    """The request for a model that cannot see: a note stands in for each image."""
    messages = []
    for message in request.messages:
        notes = [NO_IMAGE for _ in message.get("images", ())]
        messages.append({"role": message["role"], "content": "\n".join([message["content"], *notes])})
    return replace(request, messages=messages)


def events(response: Any) -> Iterator[Json]:
    """The JSON objects of an answer, streamed or whole. The end of a stream comes as `{"done": True}`."""
    try:
        if "event-stream" not in response.headers.get("content-type", ""):
            yield _parse(response.read())
            return
        rest = b""
        for piece in response.iter_bytes():
            # Split as bytes: a text splitter would also cut at U+2028 inside a string.
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                field, _, data = line.partition(b":")
                if field in (b"data", b"error") and (data := data.strip()):
                    yield (
                        {"done": True}
                        if data == b"[DONE]"
                        else _parse(data if field == b"data" else b'{"error":%b}' % data)
                    )
    finally:
        response.close()


def _parse(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        kind = Fault if data.lstrip().startswith(b"<") else Passing
        raise kind(f"The server's answer is not JSON; is this an API's address? It starts {data[:80]!r}.")
    if value.get("error"):
        raise classify(200, value, {})
    return value


def _limit(request: Request, dialect: Dialect) -> int:
    return min(request.max_tokens, dialect.longest_reply or request.max_tokens)


def chat_body(model: str, request: Request, dialect: Dialect) -> Json:
    messages = request.messages
    if not dialect.system_role and messages[0]["role"] == "system":
        messages = [{"role": "user", "content": f"{messages[0]['content']}\n\n{messages[1]['content']}"}, *messages[2:]]
    body: Json = {"model": model, "messages": messages, dialect.limit_name: _limit(request, dialect)}
    body |= {"temperature": request.temperature, **dict(dialect.extra)}
    if request.schema and request.native and "tools" not in dialect.dropped:
        body["tools"] = [
            {"type": "function", "function": {"name": name, "description": request.native[name], "parameters": each}}
            for name, each in schemas.functions(request.schema).items()
        ]
        body["parallel_tool_calls"] = False
    elif request.schema and dialect.shape == "json_object":
        body["response_format"] = {"type": "json_object"}
    elif request.schema and dialect.shape != "none":
        reshape = {"portable": schemas.portable, "merged": schemas.merged}.get(dialect.shape, dict)
        described = {"name": "action", "strict": dialect.shape != "merged", "schema": reshape(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    if dialect.stream and (dialect.stream_schema or "response_format" not in body):
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    return {name: value for name, value in body.items() if value is not None and name not in dialect.dropped}


def read_chat(chunks: Iterable[Json], on_text: OnText) -> Reply:
    reply, finished = Reply(), False
    parts: list[str] = []
    calls: dict[int, Json] = {}
    for chunk in chunks:
        finished = finished or "done" in chunk
        if usage := chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage"):
            reply.prompt_tokens = usage.get("prompt_tokens") or 0
            reply.completion_tokens = usage.get("completion_tokens") or 0
            reply.cost = usage.get("cost")
            reply.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            content = delta.get("content") or ""
            if isinstance(content, list):  # Databricks: blocks of text and of reasoning
                content = "".join(block.get("text", "") for block in content if block.get("type") == "text")
            if content:
                parts.append(content)
                on_text(content)
            for position, call in enumerate(delta.get("tool_calls") or []):
                whole, piece = calls.setdefault(call.get("index", position), {}), call.get("function") or {}
                arguments = piece.get("arguments") or ""
                whole["name"] = whole.get("name") or piece.get("name")
                arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
                whole["arguments"] = whole.get("arguments", "") + arguments
            reason = choice.get("finish_reason")
            if reason == "content_filter":
                raise Fault("The service's content filter stopped the reply.")
            if reason == "error":
                raise Passing("The server failed in the middle of the reply.")
            finished = finished or bool(reason) or "message" in choice
            reply.cut = reply.cut or reason == "length"
    return _whole(reply, parts, calls, finished)


def _whole(reply: Reply, parts: list[str], calls: dict[int, Json], finished: bool) -> Reply:
    if not finished:
        raise Passing("The reply broke off before its end.")
    # Native calls become text, so that one reader judges every reply.
    reply.text = "\n".join(map(json.dumps, calls.values())) if calls else schemas.unwrap("".join(parts))
    return reply


def messages_body(model: str, request: Request, dialect: Dialect) -> Json:
    """Anthropic's Messages API. It has no temperature."""
    body: Json = {
        "model": model,
        "max_tokens": _limit(request, dialect),
        "system": "".join(each["content"] for each in request.messages if each["role"] == "system"),
        "messages": [each for each in request.messages if each["role"] != "system"],
        "cache_control": {"type": "ephemeral"},
        "stream": True,
    }
    if request.schema and request.native and "tools" not in dialect.dropped:
        body["tools"] = [
            {"name": name, "description": request.native[name], "input_schema": each}
            for name, each in schemas.functions(request.schema).items()
        ]
        body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}  # newer models refuse forced tools
    elif request.schema and dialect.shape != "none":
        body["output_config"] = {"format": {"type": "json_schema", "schema": schemas.portable(request.schema)}}
    return {name: value for name, value in body.items() if value and name not in dialect.dropped}


def read_messages(stream: Iterable[Json], on_text: OnText) -> Reply:
    usage: dict[str, int] = {}
    parts: list[str] = []
    calls: dict[int, Json] = {}
    reason = None
    for event in stream:
        delta, block = event.get("delta") or {}, event.get("content_block") or {}
        counts = event.get("usage") or (event.get("message") or {}).get("usage") or {}
        usage |= {name: count for name, count in counts.items() if isinstance(count, int)}
        reason = delta.get("stop_reason") or reason
        if block.get("type") == "tool_use":
            calls[event["index"]] = {"name": block["name"], "arguments": ""}
        elif delta.get("type") == "input_json_delta" and event["index"] in calls:
            calls[event["index"]]["arguments"] += delta["partial_json"]
        elif delta.get("type") == "text_delta":
            parts.append(delta["text"])
            on_text(delta["text"])
    cached = usage.get("cache_read_input_tokens", 0)
    prompt = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0) + cached
    reply = Reply("", reason == "max_tokens", prompt, usage.get("output_tokens", 0), cached)
    if reason == "refusal":
        raise Fault("The model declined to answer. Reword the task, or use another model.")
    if reason == "model_context_window_exceeded":
        raise Overflow("The reply ran into the end of the window.", prompt + reply.completion_tokens)
    if reason in ("schema_enforcement_failed", "pause_turn"):
        raise Passing(f"The reply was discarded ({reason}).")
    return _whole(reply, parts, calls, reason is not None)

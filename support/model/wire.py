"""Requests and replies, and how the two HTTP APIs spell them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, repeat
from typing import Any

from support.model import schema as schemas
from support.model.faults import BadGeneration, Fault, Overflow, Passing, classify
from support.model.runaway import Watch
from support.model.services import Dialect
from support.text import one_line

Json = dict[str, Any]
Message = dict[str, Any]  # "role", the text as "content", and perhaps "images": [{"media_type", "data" (base64)}]
OnText = Callable[[str], None]
LONGEST_EVENT = 16_000_000  # bytes in one line of a stream, or in an answer that is not streamed
LONGEST_NARRATION = 400  # characters; more beside a final call is taken for the answer
CALL_AS_TEXT = re.compile(r'<tool_call|<function|"(?:name|action)"\s*:\s*"final"')
POINTS_BACK = re.compile(r"(?i)\babove(?:\W*$|[.,:;)]| for\b)|\b(?:see|the) above\b")
DECLINED = "The model declined to answer ({}). Reword the task, or use another model."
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
    # For judging `prompt_tokens`, in which some servers count the thinking or the schema. Lengths are in characters.
    thinking_length: int = 0
    schema_length: int = 0
    window: int | None = None  # as the server itself has told it


def ignore(*_: object) -> None:
    """A listener that does nothing."""


def without_images(request: Request) -> Request:
    """The request for a model that cannot see: a note stands in for each image."""
    messages = []
    for message in request.messages:
        notes = [NO_IMAGE for _ in message.get("images", ())]
        messages.append({"role": message["role"], "content": "\n".join([message["content"], *notes])})
    return replace(request, messages=messages)


class BodyEncoder:
    """A prompt mostly repeats the one before it, so only the messages that differ are encoded again."""

    def __init__(self) -> None:
        self._last: list[tuple[Message, str]] = []  # `_messages` makes these anew, so no caller can change them

    def encode(self, body: Json) -> bytes:
        fields = dict(body)
        messages = fields.pop("messages", None)
        if messages is None:
            return json.dumps(body).encode()
        beside = zip(messages, chain(self._last, repeat((None, ""))), strict=False)
        texts = [text if message == earlier else json.dumps(message) for message, (earlier, text) in beside]
        self._last = list(zip(messages, texts, strict=True))
        opening = json.dumps(fields, check_circular=False).removesuffix("}")
        return f'{opening}, "messages": [{", ".join(texts)}]}}'.encode()


def events(response: Any) -> Iterator[Json]:
    """The JSON objects of an answer, streamed or whole. A keep-alive is `{}`, and a stream ends in `{"done": True}`."""
    streamed = "event-stream" in response.headers.get("content-type", "")
    pending = bytearray()
    try:
        for piece in response.iter_bytes():
            pending += piece
            if len(pending) > LONGEST_EVENT:
                raise Fault(f"The server's answer passed {LONGEST_EVENT // 10**6} MB in one piece. Check the address.")
            if streamed and b"\n" in piece:
                # Split as bytes: a text splitter would also cut at U+2028 inside a string.
                *lines, pending = pending.split(b"\n")
                yield from filter(None, map(_event, lines))
            yield {}
        if not streamed:
            yield _parse(bytes(pending))
    finally:
        response.close()


def _event(line: bytearray) -> Json:
    name, _, data = bytes(line).removeprefix(b"\xef\xbb\xbf").partition(b":")
    data = data.strip()
    if name not in (b"data", b"error") or not data:
        return {}
    if data == b"[DONE]":
        return {"done": True}
    return _parse(data if name == b"data" else b'{"error":%b}' % data)


def _parse(data: bytes) -> Json:
    try:
        value = json.loads(data)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        kind = Fault if data.lstrip().startswith(b"<") else Passing
        raise kind(f"The server's answer is not JSON; is this an API's address? It starts {data[:80]!r}.")
    is_bare_error = value.get("object") == "error" or ("choices" not in value and value.keys() >= {"message", "code"})
    if value.get("error") or is_bare_error:
        raise classify(200, value, {})
    return value


def _limit(request: Request, dialect: Dialect) -> int:
    return min(request.max_tokens, dialect.longest_reply or request.max_tokens)


def _messages(request: Request, dialect: Dialect, image_part: Callable[[Json], Json]) -> list[Message]:
    messages = []
    for message in (request if dialect.images else without_images(request)).messages:
        content = message["content"]
        if message.get("images"):
            content = [{"type": "text", "text": content or "An image."}, *map(image_part, message["images"])]
        messages.append({"role": message["role"], "content": content})
    return messages


class NativeCalls:
    """The native tool calls of a reply, which arrive in pieces."""

    def __init__(self) -> None:
        self.calls: list[Json] = []
        self.at_index: dict[int, Json] = {}

    def add(self, index: int, name: str | None, arguments: str) -> None:
        call = self.at_index.get(index)
        if call is None or _is_another(call, name, arguments):
            call = self.at_index[index] = {"name": call["name"] if call else None, "arguments": ""}
            self.calls.append(call)
        call["name"] = name or call["name"]
        call["arguments"] += arguments


def _is_another(call: Json, name: str | None, arguments: str) -> bool:
    """Some servers give every call the index 0 (hermes-agent#62937)."""
    if name and call["name"] and name != call["name"]:
        return True
    if not arguments.lstrip().startswith("{"):
        return False
    try:
        json.loads(call["arguments"])
    except ValueError:
        return False
    return True


def _with_prose(call: Json, prose: str) -> Json:
    """What a model says beside a call is its thought, unless it is the answer and the final message is not."""
    if not prose or prose.startswith(("{", "<")) or CALL_AS_TEXT.search(prose):  # a server may leave the call there
        return call
    with suppress(ValueError, KeyError, TypeError):
        arguments = json.loads(call["arguments"])
        if call["name"] == "final" and _is_the_answer(prose, message := arguments["message"]):
            message = prose if message in prose else f"{prose}\n\n{message}"
            return call | {"arguments": json.dumps(arguments | {"message": message})}
    return call | {"thought": prose}


def _is_the_answer(prose: str, message: str) -> bool:
    if len(message) >= len(prose) or str(message).lstrip().startswith(("{", "[")):  # a program may be reading it
        return False
    return len(prose) > LONGEST_NARRATION or bool(POINTS_BACK.search(message))


def _whole(reply: Reply, watch: Watch, native: NativeCalls, finished: bool) -> Reply:
    if not finished:
        raise Passing("The reply broke off before its end.")
    if native.calls and not native.calls[0]["name"]:
        raise BadGeneration("The server has sent a tool call without a name.")
    if native.calls:  # they become text, so that one reader judges every reply
        prose = "".join(watch.parts).rpartition("</think>")[2].strip()
        reply.text = "\n".join(map(json.dumps, [_with_prose(native.calls[0], prose), *native.calls[1:]]))
    else:
        reply.text = schemas.unwrap("".join(watch.parts))
    reply.thinking_length = max(reply.thinking_length, watch.thinking_length)
    return reply


# OpenAI's Chat Completions API


def _image_url(image: Json) -> Json:
    return {"type": "image_url", "image_url": {"url": f"data:{image['media_type']};base64,{image['data']}"}}


def chat_body(model: str, request: Request, dialect: Dialect) -> Json:
    if not dialect.system_role and request.messages[0]["role"] == "system":
        system, first, *rest = request.messages
        request = replace(request, messages=[first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest])
    body: Json = {"model": model, "messages": _messages(request, dialect, _image_url), **dict(dialect.extra)}
    body[dialect.limit_name] = _limit(request, dialect)
    if request.temperature is not None:
        body["temperature"] = request.temperature
    if request.stop:
        body["stop"] = list(request.stop)
    if dialect.cached_on_request and dialect.cached_on_request in model.lower():
        body["cache_control"] = {"type": "ephemeral"}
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
    return {name: value for name, value in body.items() if name not in dialect.dropped}


def read_chat(chunks: Iterable[Json], on_text: OnText, watch: Watch | None = None) -> Reply:
    reply, native, watch = Reply(), NativeCalls(), watch or Watch()
    finished, refusal = False, ""
    for chunk in chunks:
        finished = finished or "done" in chunk
        usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage")
        if usage:
            _read_usage(usage, reply)
        for choice in (chunk.get("choices") or [])[:1]:
            delta = choice.get("delta") or choice.get("message") or {}
            _read_delta(delta, on_text, watch, native)
            if isinstance(delta.get("refusal"), str):
                watch.count(delta["refusal"])
                refusal += delta["refusal"]
            reason = choice.get("finish_reason")
            if reason:
                _check_finish(str(reason), watch, native)
            finished = finished or bool(reason) or "message" in choice
            reply.cut = reply.cut or reason in ("length", "model_length")
        watch.event()
    if refusal and not (watch.parts or native.calls):
        raise Fault(DECLINED.format(one_line(refusal, 500)))
    return _whole(reply, watch, native, finished)


def _check_finish(reason: str, watch: Watch, native: NativeCalls) -> None:
    if reason == "content_filter":
        raise Fault("The service's content filter stopped the reply. Reword the task, or use another model.")
    if reason in ("error", "abort", "aborted", "insufficient_system_resource"):  # vLLM's and DeepSeek's words
        raise Passing("The server failed in the middle of the reply.")
    is_only_prose = not native.calls and not any("{" in part or "<" in part for part in watch.parts)
    is_filtered = "malformed_function_call" in reason.lower()  # by Gemini
    if is_filtered or (is_only_prose and reason in ("tool_calls", "function_call")):
        raise BadGeneration(f"The server has dropped the reply's tool call ({one_line(reason, 80)}).")


def _read_usage(usage: Json, reply: Reply) -> None:
    reply.prompt_tokens = usage.get("prompt_tokens") or 0
    reply.completion_tokens = usage.get("completion_tokens") or 0
    reply.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0
    hidden_thinking = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0
    reply.thinking_length = 4 * hidden_thinking
    if isinstance(usage.get("cost"), int | float):
        reply.cost = usage["cost"]


def _read_delta(delta: Json, on_text: OnText, watch: Watch, native: NativeCalls) -> None:
    watch.thinking(str(delta.get("reasoning") or delta.get("reasoning_content") or ""))
    content = delta.get("content") or ""
    if isinstance(content, list):  # Databricks: blocks of text and of reasoning
        watch.thinking("".join(part.get("text", "") for block in content for part in block.get("summary") or ()))
        content = "".join(block.get("text") or "" for block in content if block.get("type") == "text")
    if content:
        watch.text(content)
        on_text(content)
    for position, call in enumerate(delta.get("tool_calls") or []):
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        watch.count(arguments)
        native.add(call.get("index", position), function.get("name"), arguments)


# Anthropic's Messages API, which has no temperature


def _image_block(image: Json) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": image["media_type"], "data": image["data"]}}


def messages_body(model: str, request: Request, dialect: Dialect) -> Json:
    messages = _messages(request, dialect, _image_block)
    body: Json = {
        "model": model,
        "max_tokens": _limit(request, dialect),
        "system": "".join(each["content"] for each in messages if each["role"] == "system"),
        "messages": [each for each in messages if each["role"] != "system"],
        "stop_sequences": list(request.stop),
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


def read_messages(stream: Iterable[Json], on_text: OnText, watch: Watch | None = None) -> Reply:
    native, watch = NativeCalls(), watch or Watch()
    usage: dict[str, int] = {}
    ending: Json = {}
    for event in stream:
        delta, block = event.get("delta") or {}, event.get("content_block") or {}
        counts = event.get("usage") or (event.get("message") or {}).get("usage") or {}
        usage |= {name: count for name, count in counts.items() if isinstance(count, int)}
        if delta.get("stop_reason"):
            ending = delta
        elif block.get("type") == "tool_use":
            native.add(event["index"], block["name"], "")
        elif delta.get("type") == "input_json_delta" and event["index"] in native.at_index:
            watch.count(delta["partial_json"])
            native.add(event["index"], None, delta["partial_json"])
        elif delta.get("type") == "thinking_delta":
            watch.thinking(delta["thinking"])
        elif delta.get("type") == "text_delta":
            watch.text(delta["text"])
            on_text(delta["text"])
        watch.event()
    cached = usage.get("cache_read_input_tokens", 0)
    prompt = usage.get("input_tokens", 0) + usage.get("cache_creation_input_tokens", 0) + cached
    reply = Reply("", ending.get("stop_reason") == "max_tokens", prompt, usage.get("output_tokens", 0), cached)
    _check_ending(ending, reply)
    return _whole(reply, watch, native, bool(ending))


def _check_ending(ending: Json, reply: Reply) -> None:
    reason, details = ending.get("stop_reason"), ending.get("stop_details") or {}
    if reason == "refusal":
        why = ": ".join(filter(None, (details.get("category"), details.get("explanation")))) or "no reason given"
        if details.get("category") == "reasoning_extraction":
            advice = "It objects to being asked for its reasoning; try --native-tools or another model."
            raise BadGeneration(f"The model declined to answer ({why}). {advice}", schema_is_cause=True)
        raise Fault(DECLINED.format(why))
    if reason == "model_context_window_exceeded":
        raise Overflow("The reply ran into the end of the window.", reply.prompt_tokens + reply.completion_tokens)
    if reason == "schema_enforcement_failed":
        raise BadGeneration(f"The reply was discarded ({reason}).")
    if reason == "pause_turn":
        raise Passing(f"The reply was discarded ({reason}).")

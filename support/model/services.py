"""How model services differ, as data, and how a request is bent to fit each."""

import re
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from support.errors import UsageError

GATEWAY = "https://llm-gateway.k8s.aalto.fi/api/v1"
GATEWAY_MODEL = "RedHatAI/gemma-4-31B-it-FP8-Dynamic"


@dataclass(frozen=True)
class Dialect:
    """What a server accepts. It starts from the table below and learns from each refusal."""

    shape: str = "flat"  # the schema as it is, `portable` or `merged`; then `json_object`; then `none`
    stream_schema: bool = True  # a schema and streaming may go together
    stream: bool = True
    system_role: bool = True
    limit_name: str = "max_tokens"
    longest_reply: int | None = None
    dropped: frozenset[str] = frozenset()
    extra: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Service:
    endpoint: str = ""
    key_variable: str = ""
    endpoint_variable: str = ""
    dialect: Dialect = Dialect()


SERVICES = {
    "openai": Service(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        Dialect("portable", limit_name="max_completion_tokens"),
    ),
    "embedded": Service(),
    "anthropic": Service("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", Dialect("portable")),
    "databricks": Service("", "DATABRICKS_TOKEN", "DATABRICKS_HOST", Dialect("merged", stream_schema=False)),
    "groq": Service("https://api.groq.com/openai/v1", "GROQ_API_KEY", "", Dialect("portable", stream_schema=False)),
    "openrouter": Service(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        "",
        Dialect("portable", extra=(("provider", {"require_parameters": True}),)),
    ),
    "vllm": Service("http://localhost:8000/v1"),
    "ollama": Service("http://localhost:11434/v1"),
    "lmstudio": Service("http://localhost:1234/v1"),
    "llama-server": Service("http://localhost:9931/v1"),
}
NEXT_SHAPE = {"flat": "json_object", "portable": "json_object", "merged": "json_object", "json_object": "none"}
OPTIONAL = ("temperature", "stream_options", "parallel_tool_calls", "tool_choice", "cache_control")


def normalise(endpoint: str) -> str:
    """The base address of an API, however it was typed."""
    url = endpoint.strip()
    if "://" not in url:
        url = ("http://" if re.match(r"localhost|[\d.]+(:|/|$)|\[|[^/]+:(?!443\b)\d", url) else "https://") + url
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url)
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"The endpoint {endpoint!r} is not an http or https address.")
    if parts.password:
        raise UsageError("The endpoint holds a password, which would end up in logs. Give it with --key.")
    url = re.sub(r"(/chat/completions|/messages|/models)?/*$", "", url, count=1)
    return url if urlsplit(url).path else url + "/v1"


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def maker_at(endpoint: str) -> str | None:
    """The hosted service whose own address this is."""
    return next((n for n, s in SERVICES.items() if s.key_variable and origin(s.endpoint) == origin(endpoint)), None)


def dialect_for(provider: str, endpoint: str) -> Dialect:
    """`openai` at another address means any compatible server."""
    name = maker_at(endpoint) if provider == "openai" else provider
    return SERVICES[name].dialect if name else Dialect()


def adapt(dialect: Dialect, body: dict[str, Any], complaint: str) -> tuple[Dialect, str] | None:
    """A dialect that avoids what the server refused in `body`, with a word on what changed."""
    said = complaint.lower()
    schema = "response_format" in body or "output_config" in body
    about_schema = schema and re.search(r"response.format|output_config|schema|structured|grammar|json|guided", said)
    if body.get("stream") and re.search(r"\bstream(ing)?\b", said) and "stream_options" not in said:
        if about_schema:
            return replace(dialect, stream_schema=False), "streaming together with a schema"
        if re.search(r"support|allow|verif", said):
            return replace(dialect, stream=False), "streaming"
    most = re.search(r"max\w*_tokens.*?(?:at most|less than or equal to|<=|exceed|\d >)\D{0,3}(\d+)", said)
    if most and body.get(dialect.limit_name, 0) > int(most[1]):
        return replace(dialect, longest_reply=int(most[1])), f"replies over {most[1]} tokens"
    if dialect.limit_name in said and dialect.limit_name in body and re.search(r"support|unknown|unrecog|permit", said):
        other = "max_completion_tokens" if dialect.limit_name == "max_tokens" else "max_tokens"
        return replace(dialect, limit_name=other, dropped=dialect.dropped | {dialect.limit_name}), dialect.limit_name
    for name in OPTIONAL:
        if name in body and name in said:
            return replace(dialect, dropped=dialect.dropped | {name}), name
    if dialect.system_role and re.search(
        r"system (role|message|prompt)s? .*(support|allow)|developer instruction", said
    ):
        return replace(dialect, system_role=False), "a system message"
    if schema and dialect.shape == "flat" and "invalid schema" in said:
        return replace(dialect, shape="portable"), "a union at the schema's root"
    if about_schema or (schema and "requested parameters" in said):
        shape = "none" if "output_config" in body else NEXT_SHAPE[dialect.shape]
        return replace(dialect, shape=shape), "JSON mode" if dialect.shape == "json_object" else "the schema"
    if "tools" in body and re.search(r"\btools?\b|function.call", said):
        return replace(dialect, dropped=dialect.dropped | {"tools"}), "native tools"
    return None


def listed_window(entry: dict[str, Any]) -> int | None:
    """The window in one entry of a model listing."""
    instances = entry.get("loaded_instances") or [{}]
    for value in (
        (entry.get("meta") or {}).get("n_ctx"),  # llama-server; its n_ctx_train is not what it serves
        (instances[0].get("config") or {}).get("context_length"),  # LM Studio
        *map(entry.get, ("max_model_len", "context_length", "context_window", "max_input_tokens")),
    ):
        if isinstance(value, int) and value > 0:
            return value
    return None


# Servers that tell the window only outside /v1, and only of a loaded model: the path, and the key of a model's name.
WINDOW_ROUTES = {"/api/ps": "name", "/api/v1/models": "key", "/props": ""}


def routed_window(route: str, answer: dict[str, Any], model: str) -> int | None:
    if route == "/props":  # older builds of llama-server
        return listed_window({"meta": answer.get("default_generation_settings")})
    entries = [
        each for each in answer.get("models", []) if each.get(WINDOW_ROUTES[route]) in (model, f"{model}:latest")
    ]
    return listed_window(entries[0]) if entries else None

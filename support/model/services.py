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
    extra: tuple[tuple[str, Any], ...] = ()  # parameters that are sent unless the request sets them
    images: bool = True
    cached_on_request: str = ""  # a word in the names of the models whose prompts are cached only with cache_control


@dataclass(frozen=True)
class Service:
    endpoint: str = ""
    key_variable: str = ""
    endpoint_variable: str = ""
    dialect: Dialect = Dialect()


SERVICES = {
    # A union at the root or an optional key is refused (prism-php/prism#858), and so is max_tokens (9router#560).
    "openai": Service(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        "OPENAI_BASE_URL",
        Dialect("portable", limit_name="max_completion_tokens"),
    ),
    "embedded": Service(),
    # No `anyOf` beside `type` (its documentation on schema rules).
    "anthropic": Service("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", Dialect("portable")),
    # No `anyOf`, and no schema with streaming (its documentation; litellm's databricks/chat).
    "databricks": Service("", "DATABRICKS_TOKEN", "DATABRICKS_HOST", Dialect("merged", stream_schema=False)),
    # No schema with streaming (any-llm#1166).
    "groq": Service("https://api.groq.com/openai/v1", "GROQ_API_KEY", "", Dialect("portable", stream_schema=False)),
    # Claude needs cache_control (its documentation on prompt caching). `require_parameters` stays off: with it, any
    # parameter that a model lacks is a 404 that names none (its documentation on provider selection).
    "openrouter": Service(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "", Dialect("portable", cached_on_request="claude")
    ),
    # The address is from Google's page on OpenAI compatibility. The portable schema is a precaution.
    "gemini": Service(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "", Dialect("portable")
    ),
    # Under a schema, Gemma 4 can write white space up to the limit (vllm#40080): see runaway.py.
    "vllm": Service("http://localhost:8000/v1"),
    # It cuts long prompts silently (server/prompt.go) and counts thinking as prompt (server/routes.go): see gauge.py.
    "ollama": Service("http://localhost:11434/v1"),
    # Under a schema, a thinking model's JSON comes as reasoning (lmstudio-bug-tracker#1698): see exchange.py.
    "lmstudio": Service("http://localhost:1234/v1"),
    "llama-server": Service("http://localhost:9931/v1"),
}
# Ollama's own defaults, for a model that sets none. Its /v1 would use 1.0 for both (openai/openai.go).
OLLAMA_SAMPLING = {"temperature": 0.8, "top_p": 0.9}
SCHEMA_KEYS = ("response_format", "output_config")
ABOUT_SCHEMA = re.compile(r"response.format|output_config|schema|structured|grammar|json|guided")
NEXT_SHAPE = {"flat": "json_object", "portable": "json_object", "merged": "json_object", "json_object": "none"}
OPTIONAL = (
    "temperature",
    "top_p",
    "stop",
    "stop_sequences",
    "stream_options",
    "parallel_tool_calls",
    "tool_choice",
    "cache_control",
)


def normalise(endpoint: str) -> str:
    """The base address of an API, however it was typed, and without its query."""
    url = endpoint.strip().partition("?")[0]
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


def query_of(endpoint: str) -> str:
    """What a gateway wants with every request, such as `api-version=2024-10-21`."""
    return endpoint.strip().partition("?")[2]


def origin(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def maker_at(endpoint: str) -> str | None:
    """The hosted service whose own address this is."""
    return next((n for n, s in SERVICES.items() if s.key_variable and origin(s.endpoint) == origin(endpoint)), None)


def is_hosted(provider: str, endpoint: str) -> bool:
    """Whether this is a hosted service, which has none of a local server's routes."""
    return bool(maker_at(endpoint) or (provider != "openai" and SERVICES[provider].key_variable))


def dialect_for(provider: str, endpoint: str) -> Dialect:
    """`openai` at another address means any compatible server."""
    name = maker_at(endpoint) if provider == "openai" else provider
    return SERVICES[name].dialect if name else Dialect()


def has_schema(body: dict[str, Any]) -> bool:
    return any(name in body for name in SCHEMA_KEYS)


def adapt(dialect: Dialect, body: dict[str, Any], complaint: str) -> tuple[Dialect, str] | None:
    """A dialect that avoids what the server refused in `body`, with a word on what changed."""
    said = complaint.lower()
    has_images = any(isinstance(message["content"], list) for message in body.get("messages", ()))
    without_images = (replace(dialect, images=False), "images") if has_images else None
    if without_images and re.search(r"image|vision|multi-?modal|content.{0,40}string", said):
        return without_images
    # A server that cannot see may well say only that the request is invalid, so images are also the last suspect.
    return _adapt_parameter(dialect, body, said) or _adapt_actions(dialect, body, said) or without_images


def _adapt_parameter(dialect: Dialect, body: dict[str, Any], said: str) -> tuple[Dialect, str] | None:
    if body.get("stream") and re.search(r"\bstream(ing)?\b", said) and "stream_options" not in said:
        if has_schema(body) and ABOUT_SCHEMA.search(said):
            return replace(dialect, stream_schema=False), "streaming together with a schema"
        if re.search(r"support|allow|verif", said):
            return replace(dialect, stream=False), "streaming"
    limit = dialect.limit_name
    most = re.search(r"max\w*_tokens.*?(?:at most|less than or equal to|<=|exceed|\d >)\D{0,3}(\d+)", said)
    if most and body.get(limit, 0) > int(most[1]):
        return replace(dialect, longest_reply=int(most[1])), f"replies over {most[1]} tokens"
    if limit in said and limit in body and re.search(r"support|unknown|unrecog|permit", said):
        other = "max_completion_tokens" if limit == "max_tokens" else "max_tokens"
        return replace(dialect, limit_name=other, dropped=dialect.dropped | {limit}), limit
    for name in OPTIONAL:
        if name in body and name in said:
            return replace(dialect, dropped=dialect.dropped | {name}), name
    if dialect.system_role and re.search(r"system (role|message|prompt)s? .*(support|allow)|developer instruct", said):
        return replace(dialect, system_role=False), "a system message"
    return None


def _adapt_actions(dialect: Dialect, body: dict[str, Any], said: str) -> tuple[Dialect, str] | None:
    if has_schema(body) and dialect.shape == "flat" and "invalid schema" in said:
        return replace(dialect, shape="portable"), "a union at the schema's root"
    if has_schema(body) and (ABOUT_SCHEMA.search(said) or "requested parameters" in said):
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
    names = (model.lower(), f"{model.lower()}:latest")  # Ollama takes a name in any case
    entries = [each for each in answer.get("models") or [] if str(each.get(WINDOW_ROUTES[route])).lower() in names]
    return listed_window(entries[0]) if entries else None

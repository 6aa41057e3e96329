"""Loopback stand-ins for model services. Each refuses what the real service is documented to refuse."""

import json
import sys
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

MODEL = "m-1"
WINDOW = 6000
KEY = "key-of-this-service-0123456789"
BASES = {"groq": "/openai/v1", "openrouter": "/api/v1", "databricks": "/serving-endpoints"}
OVERFLOWS = {
    "openai": (
        400,
        {"message": "Your input exceeds the context window of this model.", "code": "context_length_exceeded"},
    ),
    "vllm": (
        400,
        {"message": f"This model's maximum context length is {WINDOW} tokens. Your prompt has at least {WINDOW + 1}."},
    ),
    "openrouter": (200, {"message": f"This endpoint's maximum context length is {WINDOW} tokens.", "code": 400}),
    "groq": (
        413,
        {
            "message": f"Request too large on tokens per minute (TPM): Limit {WINDOW}, Requested 9000",
            "code": "rate_limit_exceeded",
        },
    ),
    "llama-server": (
        400,
        {
            "message": "the request exceeds the available context size",
            "type": "exceed_context_size_error",
            "n_ctx": WINDOW,
        },
    ),
    "lmstudio": (400, "Trying to keep the first 7000 tokens when context the overflows."),
    "ollama": (400, {"message": "the prompt is longer than the context length"}),
    "anthropic": (
        400,
        {"message": f"prompt is too long: 7000 tokens > {WINDOW} maximum", "type": "invalid_request_error"},
    ),
    "gemini": (
        400,
        {"message": f"The input token count (7000) exceeds the maximum number of tokens allowed ({WINDOW})."},
    ),
    "databricks": (400, {"message": "The input is too long for this model."}),
}


@dataclass
class Say:
    """A reply. `stop` is the reason for its end; None breaks the stream, and "error" puts an error into it."""

    text: str
    stop: str | None = "stop"


def nodes(schema):
    if isinstance(schema, dict):
        yield schema
        for name, value in schema.items():
            for each in value.values() if name == "properties" else value if isinstance(value, list) else [value]:
                yield from nodes(each)


def not_portable(schema):
    objects = [node for node in nodes(schema) if "properties" in node]
    return schema.get("type") != "object" or any(
        set(o["required"]) != set(o["properties"]) or o["additionalProperties"] for o in objects
    )


def refusal(service, body):
    form = body.get("response_format", {})
    schema = form.get("json_schema", {}).get("schema") or body.get("output_config", {}).get("format", {}).get("schema")
    roles = [message["role"] for message in body["messages"] if message["role"] != "system"]
    unions = [node for node in nodes(schema) if "anyOf" in node]
    rules = {
        "Conversation roles must alternate": roles != ["user", "assistant"] * (len(roles) // 2) + ["user"],
        "Invalid schema for response_format 'action'": service in ("openai", "groq")
        and schema
        and not_portable(schema),
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.": service
        == "openai"
        and "max_tokens" in body,
        "Unsupported value: 'temperature' does not support this value": service in ("openai", "anthropic")
        and "temperature" in body,
        "Structured output is not currently supported with streaming.": service in ("groq", "databricks")
        and schema
        and body.get("stream"),
        "Invalid JSON schema: anyOf is not supported": service == "databricks" and unions,
        "'response_format.type' must be 'json_schema' or 'text'": service == "lmstudio"
        and form.get("type") == "json_object",
        "No endpoints found that can handle the requested parameters.": service == "openrouter"
        and body.get("provider", {}).get("require_parameters"),
    }
    if service == "anthropic":
        rules |= {
            "max_tokens: Field required": "max_tokens" not in body,
            "max_tokens is above the model's limit": body.get("max_tokens", 0) > 4000,
            'Unexpected role "system"': any(message["role"] == "system" for message in body["messages"]),
            "Schema is too complex": len(unions) > 16 or any("type" in node for node in unions),
            'tool_choice: type "tool" and "any" are not supported for this model.': body.get("tool_choice", {}).get(
                "type"
            )
            in ("tool", "any"),
        }
    return next((message for message, broken in rules.items() if broken), None)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, status, body, kind="application/json", headers=()):
        data = body.encode() if isinstance(body, str) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def authorised(self):
        self.server.queries.append(parse_qs(urlsplit(self.path).query))
        self.server.header_names.update(name.lower() for name in self.headers)
        self.server.keys.append(key := self.headers.get("Authorization", "").removeprefix("Bearer "))
        if key not in self.server.valid:
            self.send(401, {"error": {"message": "Incorrect API key", "type": "authentication_error"}})
        return key in self.server.valid

    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == "/.well-known/databricks-config":
            return self.send(200, {"oidc_endpoint": f"{server.origin}/oidc"})
        if url.path == "/oidc/.well-known/oauth-authorization-server":
            return self.send(
                200,
                {
                    "authorization_endpoint": f"{server.origin}/oidc/v1/authorize",
                    "token_endpoint": f"{server.origin}/oidc/v1/token",
                },
            )
        if url.path == "/oidc/v1/authorize":
            query = parse_qs(url.query)
            return self.send(
                302, "", headers={"Location": f"{query['redirect_uri'][0]}?code=c&state={query['state'][0]}"}
            )
        window = {
            "vllm": {"max_model_len": WINDOW},
            "openrouter": {"context_length": WINDOW},
            "groq": {"context_window": WINDOW},
        }
        window |= {
            "llama-server": {"meta": {"n_ctx": WINDOW, "n_ctx_train": 99_999}},
            "anthropic": {"max_input_tokens": WINDOW, "max_tokens": 4000},
        }
        routes = {f"{server.base}/models": {"data": [{"id": MODEL, **window.get(server.service, {})}]}}
        routes |= {
            "ollama": {
                "/api/ps": {"models": [{"name": f"{MODEL}:latest", "context_length": WINDOW}] * bool(server.requests)}
            },
            "lmstudio": {
                "/api/v1/models": {
                    "models": [{"key": MODEL, "loaded_instances": [{"config": {"context_length": WINDOW}}]}]
                }
            },
            "databricks": {
                "/api/2.0/serving-endpoints": {
                    "endpoints": [{"name": MODEL, "task": "llm/v1/chat"}, {"name": "e", "task": "llm/v1/embeddings"}]
                }
            },
        }.get(server.service, {})
        if url.path not in routes:
            self.send(404, {"error": {"message": "Not found"}})
        elif self.authorised():
            self.send(200, routes[url.path])

    def do_POST(self):
        server, data = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/oidc/v1/token":
            server.grants.append(parse_qs(data.decode())["grant_type"][0])
            server.valid.append(token := f"short-lived-token-number-{len(server.grants)}")
            return self.send(
                200, {"access_token": token, "token_type": "Bearer", "refresh_token": "r", "expires_in": 1}
            )
        route = "/messages" if server.service == "anthropic" else "/chat/completions"
        if urlsplit(self.path).path != server.base + route:
            return self.send(404, {"error": {"message": "Not found"}})
        if not self.authorised():
            return None
        body = json.loads(data)
        tokens = len(json.dumps([body["messages"], body.get("system")])) // 4
        if body["model"] != MODEL:
            return self.send(
                404, {"error": {"message": f"The model `{body['model']}` does not exist", "code": "model_not_found"}}
            )
        if message := refusal(server.service, body):
            server.refused.append(message)
            return self.send(400, {"error": {"message": message, "type": "invalid_request_error"}})
        if tokens + (body.get("max_tokens", 0) if server.service == "groq" else 0) > WINDOW:
            status, error = OVERFLOWS[server.service]
            server.overflows += 1
            return self.send(status, {"error": error})
        if body.keys() & {"response_format", "output_config", "tools"}:
            server.requests.append(body)
            reply = server.script.pop(0) if server.script else (403, "The script has no more replies.")
        else:
            reply = "A summary."
        if isinstance(reply, float):
            time.sleep(reply)
            reply = (500, "Too late")
        if isinstance(reply, tuple):
            return self.send(reply[0], {"error": {"message": reply[1]}})
        reply = Say(reply) if isinstance(reply, str) else reply
        call = None
        if reply.text.endswith("}") and "tools" in body:
            arguments = json.loads(reply.text)
            call = arguments.pop("action"), json.dumps(arguments)
        elif reply.text.endswith("}") and '"step"' in json.dumps(
            body.get("response_format") or body.get("output_config")
        ):
            reply = Say(
                json.dumps({"step": json.loads(reply.text) | ({"end": None} if '"read"' in reply.text else {})}),
                reply.stop,
            )
        return (self.messages if server.service == "anthropic" else self.chat)(body, reply, call, tokens)

    def stream(self, events):
        self.send(
            200,
            ": ping\n\n" + "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events),
            "text/event-stream",
        )

    def chat(self, body, reply, call, tokens):
        usage = {"prompt_tokens": tokens, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 100}}
        pieces = [{"reasoning": "hm"}, {"content": reply.text[:9]}, {"content": reply.text[9:]}]
        whole = {
            "content": [{"type": "reasoning"}, {"type": "text", "text": reply.text}]
            if self.server.service == "databricks"
            else reply.text
        }
        if call:
            pieces = [
                {"tool_calls": [{"index": 0, "function": part}]}
                for part in ({"name": call[0], "arguments": call[1][:5]}, {"arguments": call[1][5:]})
            ]
        if not body.get("stream"):
            if reply.stop in (None, "error"):
                return self.send(200, '{"choices": [' if reply.stop is None else {"error": {"message": "Overloaded"}})
            return self.send(200, {"choices": [{"message": whole, "finish_reason": reply.stop}], "usage": usage})
        ending = [{"choices": [{"delta": {}, "finish_reason": reply.stop}]}, {"choices": [], "usage": usage}, "[DONE]"]
        ending = {None: [], "error": [{"error": {"message": "Overloaded"}}]}.get(reply.stop, ending)
        return self.stream([*({"choices": [{"delta": piece}]} for piece in pieces), *ending])

    def messages(self, body, reply, call, tokens):
        block = {"type": "tool_use", "name": call[0]} if call else {"type": "text"}
        delta = (
            {"type": "input_json_delta", "partial_json": call[1]}
            if call
            else {"type": "text_delta", "text": reply.text}
        )
        stop = {"stop": "tool_use" if call else "end_turn", "length": "max_tokens"}.get(reply.stop, reply.stop)
        ending = [
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 9}},
            {"type": "message_stop"},
        ]
        ending = {
            None: [],
            "error": [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}],
        }.get(stop, ending)
        usage = {"input_tokens": tokens - 130, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 100}
        start = [
            {"type": "message_start", "message": {"usage": usage}},
            {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "hm"}},
        ]
        self.stream(
            [
                *start,
                {"type": "content_block_start", "index": 1, "content_block": block},
                {"type": "content_block_delta", "index": 1, "delta": delta},
                *ending,
            ]
        )


class StandIn(ThreadingHTTPServer):
    def __init__(self, service):
        super().__init__(("127.0.0.1", 0), Handler)
        self.service, self.base = service, BASES.get(service, "/v1")
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = self.origin + self.base
        self.script, self.requests, self.refused, self.keys, self.grants = [], [], [], [], []
        self.header_names, self.queries = set(), []
        self.valid, self.overflows = [KEY], 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *details):
        if not isinstance(sys.exc_info()[1], ConnectionError):
            super().handle_error(*details)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

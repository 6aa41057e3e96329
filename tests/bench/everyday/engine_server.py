"""Tether's embedded engine behind a chat completions route, so that a peer is rated on the very same engine."""

import json
import threading
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, HTTPServer

from support.errors import Cancelled
from support.model.wire import Request

LONGEST_REPLY = 2048  # tokens; the largest project has about 1,300 in all


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        from support.model.embedded.decoding import generate

        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body["messages"], LONGEST_REPLY, temperature=body.get("temperature"))
        with suppress(Cancelled, ConnectionError):
            reply = generate(self.server.engine, request, lambda _: None, self.server.cancel)
            message = {"role": "assistant", "content": reply.text}
            choice = {"index": 0, "message": message, "finish_reason": "length" if reply.cut else "stop"}
            usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": reply.completion_tokens}
            usage["total_tokens"] = sum(usage.values())
            answer = {"id": "1", "object": "chat.completion", "created": 1, "model": "local"}
            data = json.dumps(answer | {"choices": [choice], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)


@cache
def engine(model, window, threads):
    from support.model.embedded.llama import Engine

    return Engine(model, window, threads, 0)


@contextmanager
def serving(model, window, threads):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.engine, server.cancel = engine(model, window, threads), threading.Event()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.cancel.set()
            server.shutdown()

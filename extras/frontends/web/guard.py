"""The one door to the server: who may ask, and for what.

The token is the first part of every path. A cookie would not do: browsers send it to every port of the host, and
with the requests of any page on one of those ports.
"""

import base64
import hashlib
import hmac
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

WEBHOOK = "/webhook"
# All that the page needs. Gradio's file, upload and proxy routes are not among it, nor any that a later Gradio adds.
ROUTES = {
    "GET": re.compile(r"/?|/config|/theme\.css|/gradio_api/info|/(assets|static)(/[\w@-][\w@.-]*)+"),
    "POST": re.compile(r"/gradio_api/run/\w+"),
}
# Gradio compiles its event handlers and templates from strings, hence unsafe-eval.
POLICY = (
    "default-src 'none'; script-src 'self' 'unsafe-eval'{hashes}; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src 'self' data:; connect-src 'self'; base-uri 'self'; form-action 'none'; "
    "frame-ancestors 'none'"
)
HEADERS = {
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def policy(page: bytes = b"") -> str:
    """The Content-Security-Policy, which lets no inline script run but those of the page as it is served."""
    scripts = re.findall(rb"<script[^>]*>(.*?)</script>", page, re.DOTALL)
    digests = (base64.b64encode(hashlib.sha256(script).digest()).decode() for script in scripts if script)
    return POLICY.format(hashes="".join(f" 'sha256-{digest}'" for digest in digests))


def sealing(send: Send) -> Send:
    """Add the protective headers to a response. Those of an HTML page wait for its body."""
    start: Message = {}
    page = bytearray()

    async def sealed(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            headers.update(HEADERS | {"Content-Security-Policy": policy()})
            if headers.get("content-type", "").startswith("text/html"):
                return start.update(message)
        elif start:
            page.extend(message.get("body", b""))
            if message.get("more_body"):
                return None
            MutableHeaders(scope=start)["Content-Security-Policy"] = policy(bytes(page))
            await send(start)
            message = {"type": "http.response.body", "body": bytes(page)}
        return await send(message)

    return sealed


class Guard:
    def __init__(self, app: ASGIApp, token: str, port: int, webhook: bool) -> None:
        self.app, self.token, self.webhook = app, token, webhook
        suffix = "" if port == 80 else f":{port}"
        self.hosts = {name + suffix for name in ("127.0.0.1", "localhost")}

    def refusal(self, method: str, path: str, headers: Headers) -> tuple[int, str] | None:
        if self.webhook and (method, path) == ("POST", WEBHOOK):
            return None  # it comes through a tunnel, under any name, and its signature vouches for it
        host = headers.get("host", "")
        if host not in self.hosts:
            return 403, "This page answers only to 127.0.0.1 and localhost, on the port that Tether listens on."
        # A link may lead here from anywhere, since it must hold the token. Nothing else may come from another site.
        embedded = headers.get("sec-fetch-site") in ("cross-site", "same-site") and (
            headers.get("sec-fetch-dest") != "document"
        )
        if embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "Other sites may not use this page."
        given, slash, rest = path.removeprefix("/").partition("/")
        if not hmac.compare_digest(given.encode(errors="replace"), self.token.encode()):
            return 403, "The token is missing or wrong. Open the whole address that Tether printed when it started."
        if method not in ROUTES or not ROUTES[method].fullmatch(slash + rest):
            return 404, "There is nothing here."
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        refused = self.refusal(scope["method"], scope["path"], Headers(scope=scope))
        if refused:
            status, reason = refused
            return await PlainTextResponse(reason, status)(scope, receive, sealing(send))
        # `policy` must be able to read the page, and on loopback compression only costs time.
        del MutableHeaders(scope=scope)["accept-encoding"]
        scope["query_string"] = b""  # Gradio's ?deep_link= reads saved state from the disk
        return await self.app(scope, receive, sealing(send))

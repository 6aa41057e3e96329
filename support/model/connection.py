"""Talk to one server through its client package, and turn the package's exceptions into faults.

Only the client's plain `get` and `post` are used: its typed methods walk every message and chunk in Python, which
would cost more than the rest of a step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from support.model import deferred, faults, proxies, services, wire
from support.model.faults import Fault, Passing, Refused, UnknownModel
from support.model.wire import Json

CONNECT_SECONDS = 8  # also for a listing
CLIENT_CLASSES = {"openai": "OpenAI", "anthropic": "Anthropic"}
PER_REQUEST_TELEMETRY = ("x-stainless-retry-count", "x-stainless-read-timeout")


def client_options(endpoint: str, key: str | None, stall_seconds: int) -> dict[str, Any]:
    import ssl

    import httpx2

    if key and not (key.isascii() and key.isprintable()):  # the client's own error would print it
        raise Fault("The key holds a character that no key has, such as a line break or a curly quote. Copy it again.")
    # Loading the root certificates is slow, so plain HTTP gets a context that trusts none.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if endpoint.startswith("http:") else True
    # With a transport of its own, a client ignores the proxy variables.
    transport = httpx2.HTTPTransport(verify=verify) if proxies.is_loopback(endpoint) else None
    try:
        with proxies.readable_variables():
            http_client = httpx2.Client(verify=verify, transport=transport, follow_redirects=True)
    except (ValueError, httpx2.InvalidURL) as error:  # its message may hold the proxy's password
        variables = " or ".join(proxies.in_use())
        raise Fault(f"The proxy in {variables} is not an http://, https://, socks:// or socks5:// address.") from error
    timeout = httpx2.Timeout(stall_seconds, connect=CONNECT_SECONDS)
    return {"api_key": key or "none", "max_retries": 0, "timeout": timeout, "http_client": http_client}


class Connection:
    def __init__(self, package: str, url: str, options: Callable[[], Json], headers: Callable[[], Json]) -> None:
        self.url, self.headers = url, headers
        self.client = getattr(deferred.load(package), CLIENT_CLASSES[package])(base_url=url, **options())
        self.errors = import_module(f"{package}._exceptions")
        # The client's telemetry tells each server about this machine, and is half of a request's headers.
        telemetry = [name for name in self.client.default_headers if name.startswith("X-Stainless-")]
        self.omitted = dict.fromkeys([*telemetry, *PER_REQUEST_TELEMETRY], import_module(f"{package}._types").omit)
        self.encoder = wire.BodyEncoder()
        self._addresses: dict[str, str] = {}
        self.reached = False  # whether the server has ever answered
        if package == "openai" and services.maker_at(url) != "openai":
            self.client.organization = self.client.project = None  # OPENAI_ORG_ID is for OpenAI alone

    def get(self, path: str, question: Json | None = None) -> Json:
        """A JSON object from the server, or an empty one if it has no such route. A `question` is sent by POST."""
        options = {"timeout": CONNECT_SECONDS, "headers": self.omitted | self.headers()}
        try:
            with self._translated():
                if question:
                    answer = self.client.post(path, body=question, cast_to=object, options=options)
                else:
                    answer = self.client.get(path, cast_to=object, options=options)
        except (Refused, UnknownModel):
            return {}
        self.reached = True
        if isinstance(answer, list):
            return {"data": answer}
        return answer if isinstance(answer, dict) else {}

    def stream(self, path: str, body: Json) -> Iterator[Json]:
        import httpx2

        with self._translated():
            options = {"headers": {"Content-Type": "application/json", **self.omitted, **self.headers()}}
            url, content = self._address(path), self.encoder.encode(body)
            response = self.client.post(url, content=content, cast_to=httpx2.Response, stream=True, options=options)
            self.reached = True
            yield from wire.events(response)

    def _address(self, path: str) -> str:
        """Given only a path, the client would parse and join the address anew for each request."""
        if path not in self._addresses:
            base = self.client.base_url
            self._addresses[path] = str(base.copy_with(raw_path=base.raw_path + path.lstrip("/").encode()))
        return self._addresses[path]

    @contextmanager
    def _translated(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except self.errors.APIStatusError as error:
            self.reached = True
            raise faults.classify(error.status_code, error.body, error.response.headers) from error
        except (self.errors.APIConnectionError, httpx2.TransportError, httpx2.DecodingError) as error:
            cause = error.__cause__ if isinstance(error, self.errors.APIConnectionError) else error
            if not self.reached:  # a server that has answered before may be restarting
                raise Fault(f"Cannot reach {self.url} ({cause}). {self._advice()}") from error
            if isinstance(cause, httpx2.ReadTimeout):
                raise Passing(f"{self.url} has gone silent. If it is only slow, raise --stall-seconds.") from error
            raise Passing(f"The connection to {self.url} broke ({cause}).") from error

    def _advice(self) -> str:
        advice = "Is the server running, and the address right?"
        if self.url == services.GATEWAY:
            advice = "The default gateway answers only on Aalto's network or VPN. For another server, give --endpoint."
        if proxies.in_use() and not proxies.is_loopback(self.url):
            advice += f" Check the proxy in {' and '.join(proxies.in_use())} too."
        return advice

"""Every model behind one small interface: `connect(settings)`, then `provider.complete(request, emit, cancel)`.

Each client package is imported when it is first needed, since importing one takes longer than all else at start.
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib import import_module
from typing import Any, TypeVar

from support.errors import Failure, UsageError, explain
from support.model import faults, services, wire
from support.model.faults import Fault, Passing, Refused, UnknownModel
from support.model.wire import Json, OnText, Reply, Request
from support.setup import config, install
from support.setup.config import Target
from support.setup.settings import Settings
from support.text import names
from support.waiting import interruptible

T = TypeVar("T")
Emit = Callable[..., None]
ASSUMED_WINDOW = 128_000  # where nothing tells the window, the first overflow does
CONNECT_SECONDS = 8  # also for a listing


class Provider:
    """One model. Several agents may share it."""

    package = ""  # what `warm_up` imports
    parameters: int | None = None  # the model's size, where that is known, once it is prepared

    def __init__(self, target: Target, settings: Settings) -> None:
        self.target, self.settings = target, settings
        self.model = target.model or ""
        self.window = settings.context or ASSUMED_WINDOW
        self.keys = [target.key]  # all that must stay out of prompts and logs
        self._ready = False
        self._lock = threading.Lock()

    @property
    def takes_native_tools(self) -> bool:
        return False

    def describe(self) -> str:
        return f"{self.model or 'the listed model'} at {self.target.endpoint}"

    def warm_up(self) -> None:
        """Import the client in the background, while the user types."""

        def load() -> None:
            with suppress(ImportError):
                import_module(self.package)

        threading.Thread(target=load, daemon=True).start()

    def prepare(self, emit: Emit, cancel: threading.Event) -> None:
        """Find the model and its window. Only the first call does anything."""
        with self._lock:
            if not self._ready:
                self._retrying(lambda: self.open(emit, cancel), emit, cancel)
                self._ready = True
                emit("model", text=self.describe(), model=self.model, window=self.window)

    def complete(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        """One whole reply, streamed as `delta` events. Passing faults are retried; any other raises."""
        self.prepare(emit, cancel)
        return self._retrying(lambda: self.send(request, emit, cancel), emit, cancel)

    def _retrying(self, attempt: Callable[[], T], emit: Emit, cancel: threading.Event) -> T:
        retries = min(self.settings.retries, 2) if self.settings.fallback else self.settings.retries
        return faults.retrying(attempt, retries, cancel, lambda why, left: emit("wait", text=why, seconds=left))

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        raise NotImplementedError

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        raise NotImplementedError


class Remote(Provider):
    """What the HTTP providers share. They use the client's plain `get` and `post`: its typed methods walk every
    message and chunk in Python, which would cost more than the rest of a step."""

    route = ""

    def __init__(self, target: Target, settings: Settings) -> None:
        super().__init__(target, settings)
        self.dialect = services.dialect_for(target.provider, target.endpoint)
        self.client: Any = None
        self.offered: list[str] = []
        self._reached = False

    @property
    def takes_native_tools(self) -> bool:
        return "tools" not in self.dialect.dropped

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        raise NotImplementedError

    def read(self, events: Iterator[Json], on_text: OnText) -> Reply:
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def client_options(self) -> dict[str, Any]:
        import ssl

        import httpx2

        timeout = httpx2.Timeout(self.settings.stall_seconds, connect=CONNECT_SECONDS)
        options = {"api_key": self.target.key or "none", "max_retries": 0, "timeout": timeout}
        if self.target.endpoint.startswith("http:"):  # loading the root certificates is slow; this context trusts none
            options["http_client"] = httpx2.Client(
                verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), follow_redirects=True
            )
        return options

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        while True:
            dialect = self.dialect
            body = self.body(request, dialect)
            try:
                return self.read(interruptible(self._post(body), cancel), lambda text: emit("delta", text=text))
            except UnknownModel as fault:
                raise Fault(f"{fault}\n{self._on_offer()}") from fault
            except Refused as refusal:
                adapted = services.adapt(dialect, body, str(refusal))
                if not adapted or adapted[0] == dialect:
                    raise
                self.dialect = adapted[0]
                emit("notice", text=f"The server refuses {adapted[1]}; going on without.")
                if "tools" in body and not self.takes_native_tools:
                    raise faults.Reprompt(str(refusal)) from refusal

    def _post(self, body: Json) -> Iterator[Json]:
        import httpx2

        with self._translated():
            options = {"headers": {"Content-Type": "application/json", **self.headers()}}
            content = json.dumps(body).encode()
            response = self.client.post(
                self.route, content=content, cast_to=httpx2.Response, stream=True, options=options
            )
            self._reached = True
            yield from wire.events(response)

    def get(self, path: str) -> Json:
        """A JSON object from the server, or an empty one if it has no such route."""
        try:
            with self._translated():
                answer = self.client.get(
                    path, cast_to=object, options={"timeout": CONNECT_SECONDS, "headers": self.headers()}
                )
        except (Refused, UnknownModel):
            return {}
        self._reached = True
        return answer if isinstance(answer, dict) else {"data": answer} if isinstance(answer, list) else {}

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Turn the client's exceptions into faults."""
        import httpx2

        package, where = import_module(self.package), self.target.endpoint
        try:
            yield
        except package.APIStatusError as error:
            self._reached = True
            raise faults.classify(error.status_code, error.body, error.response.headers) from error
        except (package.APIConnectionError, httpx2.TransportError, httpx2.DecodingError) as error:
            cause = error.__cause__ if isinstance(error, package.APIConnectionError) else error
            if not self._reached:  # a server that has answered before may be restarting
                raise Fault(f"Cannot reach {where} ({cause}). Is the server running, and the address right?") from error
            if isinstance(cause, httpx2.ReadTimeout):
                raise Passing(f"{where} has gone silent.") from error
            raise Passing(f"The connection to {where} broke ({cause}).") from error

    def _choose(self, entries: list[Json]) -> Json:
        """The model's entry in a listing. With no model named, the listing must hold just one."""
        entries = [entry for entry in entries if isinstance(entry, dict) and "id" in entry]
        self.offered = [entry["id"] for entry in entries if "embed" not in entry["id"].lower()]
        if not self.model:
            if len(self.offered) != 1:
                raise UsageError(f"Name a model for {self.target.endpoint} with --model. {self._on_offer()}")
            self.model = self.offered[0]
        named = [entry for entry in entries if entry["id"] == self.model]
        return named[0] if named else entries[0] if len(entries) == 1 else {}

    def _on_offer(self) -> str:
        return f"On offer: {names(self.offered, 30)}." if self.offered else "The server lists no models."


class OpenAICompatible(Remote):
    package, route = "openai", "/chat/completions"
    _window_pending = False

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        import openai

        self.client = openai.OpenAI(base_url=self.target.endpoint, **self.client_options())
        hosted = self.target.provider in ("groq", "openrouter") or services.maker_at(self.target.endpoint)
        if hosted != "openai":
            self.client.organization = self.client.project = None  # OPENAI_ORG_ID is for OpenAI alone
        window = services.listed_window(self._choose(self._listing()))
        self._window_pending = not (window or hosted or self.settings.context)
        self.window = self.settings.context or window or self._routed_window() or self.window

    def _listing(self) -> list[Json]:
        try:
            listing = self.get("/models")
            if not listing and not self.target.endpoint.endswith("/v1") and (listing := self.get("/v1/models")):
                self.client.base_url = self.target.endpoint + "/v1"
        except Fault as fault:
            # A key may be good for requests and not for the listing, and the request will name any real fault.
            if not (self.model and self._reached) or (isinstance(fault, Passing) and fault.starting):
                raise
            return []
        return list(listing.get("data") or [])

    def _routed_window(self) -> int | None:
        for route in services.WINDOW_ROUTES if self._window_pending else ():
            with suppress(Fault):
                answer = self.get(self.target.endpoint.removesuffix("/v1") + route)
                if window := services.routed_window(route, answer, self.model):
                    self._window_pending = False
                    return window
        return None

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        reply = super().send(request, emit, cancel)
        if self._window_pending:  # Ollama and LM Studio know the window only once the model is loaded
            self.window = min(self.window, self._routed_window() or self.window)
            self._window_pending = False
        return reply

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        return wire.chat_body(self.model, request, dialect)

    def read(self, events: Iterator[Json], on_text: OnText) -> Reply:
        return wire.read_chat(events, on_text)


class Databricks(OpenAICompatible):
    """The OpenAI-compatible API of a workspace, with credentials that the maker's package finds and refreshes."""

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        install.require("databricks", emit)
        import openai

        from support.model import databricks_login

        self.login = databricks_login.Login(self.target.endpoint, self.target.key, cancel)
        typed = self.target.endpoint
        base = (
            typed if "/serving-endpoints" in typed or "/ai-gateway" in typed else f"{self.login.host}/serving-endpoints"
        )
        self.target = Target("databricks", base, self.target.key, self.target.model)
        self.client = openai.OpenAI(base_url=base, **self.client_options())
        self.client.organization = self.client.project = None
        served = self.get(f"{self.login.host}/api/2.0/serving-endpoints").get("endpoints", [])
        self._choose([{"id": each["name"]} for each in served if each.get("task", "llm/v1/chat") == "llm/v1/chat"])

    def headers(self) -> dict[str, str]:
        headers = self.login.headers()
        if (token := headers.get("Authorization", "").removeprefix("Bearer ")) not in self.keys:
            self.keys.append(token)
        return headers


class Anthropic(Remote):
    package, route = "anthropic", "/v1/messages"

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        install.require("anthropic", emit)
        import anthropic

        self.client = anthropic.Anthropic(base_url=self.target.endpoint.removesuffix("/v1"), **self.client_options())
        entry = self._choose(self.get("/v1/models?limit=100").get("data") or [])
        if not services.listed_window(entry):  # an alias is not in the listing
            entry = self.get(f"/v1/models/{self.model}")
        self.window = self.settings.context or services.listed_window(entry) or self.window
        self.dialect = replace(self.dialect, longest_reply=entry.get("max_tokens"))

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        return wire.messages_body(self.model, request, dialect)

    def read(self, events: Iterator[Json], on_text: OnText) -> Reply:
        return wire.read_messages(events, on_text)


class Embedded(Provider):
    """A GGUF model in this process, with decoding held to the schema."""

    package = "llama_cpp"

    def describe(self) -> str:
        device = f", on the {self.engine.device}" if self._ready else ""
        return f"{self.model or 'the default model'}, embedded{device}"

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        from support.model.embedded import models

        models.check(self.target.model)
        install.require("embedded", emit)
        from support.model.embedded.llama import Engine

        path = models.find(self.target.model, lambda text: emit("notice", text=text))
        self.engine = Engine(path, self.settings.context, self.settings.threads, self.settings.gpu_layers)
        self.model, self.window = path.stem, self.engine.window
        self.parameters = self.engine.parameters

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        from support.model.embedded.decoding import generate

        def on_progress(done: int, total: int) -> None:
            emit("progress", text="Reading the prompt", done=done, total=total)

        with self._lock:
            try:
                return generate(
                    self.engine,
                    request,
                    lambda text: emit("delta", text=text),
                    cancel,
                    lambda text: emit("thinking", text=text),
                    on_progress,
                )
            except (ValueError, RuntimeError) as error:
                raise Failure(f"The embedded model failed: {explain(error)}") from error


KINDS: dict[str, type[Provider]] = {"embedded": Embedded, "anthropic": Anthropic, "databricks": Databricks}


def connect(settings: Settings, choice: str | None = None, current: Target | None = None) -> Provider:
    """What the settings name, or `choice`: PROVIDER, PROVIDER:MODEL, or a MODEL at `current`. Nothing is sent yet."""
    target = config.target(settings, choice, current)
    maker = services.maker_at(target.endpoint) if target.endpoint else None
    if maker and not target.key:
        raise UsageError(f"{target.endpoint} needs a key: set {services.SERVICES[maker].key_variable} or give --key.")
    return KINDS.get(target.provider, OpenAICompatible)(target, settings)

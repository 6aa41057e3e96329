"""Every model behind one small interface: `connect(settings)`, then `provider.complete(request, emit, cancel)`.

Each client package is imported when it is first needed, since importing one takes longer than all else at start.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from support import released
from support.errors import UsageError
from support.model import connection, deferred, discovery, faults, services, wire
from support.model.exchange import Channel, Exchange
from support.model.runaway import Watch
from support.model.wire import Json, OnText, Reply, Request
from support.setup import config, install
from support.setup.config import Target
from support.setup.settings import Settings
from support.waiting import holding, interruptible

T = TypeVar("T")
Emit = Callable[..., None]
ASSUMED_WINDOW = 128_000  # where nothing tells the window, the first overflow does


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
        """Import the client in the background, while other work waits for git or for the user."""

        def load() -> None:
            with suppress(ImportError, RuntimeError):  # `open` reports it
                deferred.load(self.package)

        threading.Thread(target=load, daemon=True).start()

    def prepare(self, emit: Emit, cancel: threading.Event) -> None:
        """Find the model and its window. Only the first call does anything."""
        with holding(self._lock, cancel):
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
    """What the HTTP providers share."""

    route = ""
    connection: connection.Connection  # once it is prepared

    def __init__(self, target: Target, settings: Settings) -> None:
        super().__init__(target, settings)
        self.exchange = Exchange(services.dialect_for(target.provider, target.endpoint))
        self.listing = discovery.Listing([])
        self.told_window: int | None = None  # what the server says, whatever the settings do

    @property
    def takes_native_tools(self) -> bool:
        return "tools" not in self.exchange.dialect.dropped

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        raise NotImplementedError

    def read(self, events: Iterator[Json], on_text: OnText, watch: Watch | None = None) -> Reply:
        raise NotImplementedError

    def headers(self) -> dict[str, str]:
        return {}

    def client_options(self) -> dict[str, Any]:
        options = connection.client_options(self.target.endpoint, self.target.key, self.settings.stall_seconds)
        return options | {"default_query": dict(parse_qsl(self.target.query, keep_blank_values=True))}

    def get(self, path: str) -> Json:
        return self.connection.get(path)

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        def post(body: Json, watch: Watch) -> Reply:
            with closing(interruptible(self.connection.stream(self.route, body), cancel)) as events:
                return self.read(events, lambda text: emit("delta", text=text), watch)

        try:
            reply = self.exchange.ask(request, Channel(self.body, post, emit, self.window, self.settings.stall_seconds))
        except faults.UnknownModel as fault:
            raise faults.Fault(f"{fault}\n{self.listing.describe()}") from fault
        return replace(reply, window=self.told_window)

    def _connect(self, url: str) -> None:
        self.connection = connection.Connection(self.package, url, self.client_options, self.headers)

    def _choose(self, listing: discovery.Listing) -> Json:
        """The model's entry in a listing. With no model named, the listing must hold just one."""
        self.listing = listing
        self.model = self.model or listing.only_model(self.target.endpoint)
        return listing.entry(self.model)


class OpenAICompatible(Remote):
    package, route = "openai", "/chat/completions"
    _window_pending = False

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        self._connect(self.target.endpoint)
        self.told_window = services.listed_window(self._choose(discovery.list_models(self.connection, not self.model)))
        if not self.told_window and not services.is_hosted(self.target.provider, self.target.endpoint):
            is_ollama = self.target.provider == "ollama" or discovery.is_ollama(self.connection)
            if is_ollama:
                self.exchange.learn(extra=discovery.ollama_sampling(self.connection, self.model))
            if not self.settings.context:
                self.told_window = discovery.loaded_window(self.connection, self.model)
            # Ollama cuts a long prompt without a word, so there its own window holds even against --context.
            self._window_pending = not self.told_window and (is_ollama or not self.settings.context)
        self.window = self.settings.context or self.told_window or self.window

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        reply = super().send(request, emit, cancel)
        if self._window_pending:  # Ollama and LM Studio know the window only once the model is loaded
            self._window_pending = False
            reply.window = self.told_window = discovery.loaded_window(self.connection, self.model)
            self.window = min(self.window, self.told_window or self.window)
        return reply

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        return wire.chat_body(self.model, request, dialect)

    def read(self, events: Iterator[Json], on_text: OnText, watch: Watch | None = None) -> Reply:
        return wire.read_chat(events, on_text, watch)


class Databricks(OpenAICompatible):
    """The OpenAI-compatible API of a workspace, with credentials that the maker's package finds and refreshes."""

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        install.require("databricks", emit)
        from support.model import databricks_login

        self.login = databricks_login.Login(self.target.endpoint, self.target.key, cancel)
        self.target = replace(self.target, endpoint=self.login.api_address)
        self._connect(self.target.endpoint)
        self._choose(databricks_login.list_models(self.connection, self.login.host))

    def headers(self) -> dict[str, str]:
        headers = self.login.headers()
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        if token not in self.keys:
            self.keys.append(token)
        return headers


class Anthropic(Remote):
    package, route = "anthropic", "/v1/messages"

    def open(self, emit: Emit, cancel: threading.Event) -> None:
        install.require("anthropic", emit)
        self._connect(self.target.endpoint.removesuffix("/v1"))
        entry = self._choose(discovery.Listing(self.get("/v1/models?limit=100").get("data") or []))
        if not services.listed_window(entry):  # an alias is not in the listing
            entry = self.get(f"/v1/models/{self.model}")
        self.told_window = services.listed_window(entry)
        self.window = self.settings.context or self.told_window or self.window
        self.exchange.learn(longest_reply=entry.get("max_tokens"))

    def body(self, request: Request, dialect: services.Dialect) -> Json:
        return wire.messages_body(self.model, request, dialect)

    def read(self, events: Iterator[Json], on_text: OnText, watch: Watch | None = None) -> Reply:
        return wire.read_messages(events, on_text, watch)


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
        self.model, self.window, self.parameters = path.stem, self.engine.window, self.engine.parameters
        if warning := self.engine.gpu_warning():
            emit("notice", text=warning)

    def send(self, request: Request, emit: Emit, cancel: threading.Event) -> Reply:
        from support.model.embedded import decoding

        with holding(self._lock, cancel):
            return decoding.generate_as_events(self.engine, request, emit, cancel)


KINDS: dict[str, type[Provider]] = {"embedded": Embedded, "anthropic": Anthropic, "databricks": Databricks}


def connect(settings: Settings, choice: str | None = None, current: Target | None = None) -> Provider:
    """What the settings name, or `choice`: PROVIDER, PROVIDER:MODEL, or a MODEL at `current`. Nothing is sent yet."""
    target = config.target(settings, choice, current)
    maker = services.maker_at(target.endpoint) if target.endpoint else None
    if maker and not target.key:
        raise UsageError(f"{target.endpoint} needs a key: set {services.SERVICES[maker].key_variable} or give --key.")
    return KINDS.get(target.provider, OpenAICompatible)(target, settings)


released.keep(__name__)

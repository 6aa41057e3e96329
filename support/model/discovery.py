"""Ask a server which models it has, and what their windows and sampling settings are."""

import re
from contextlib import suppress

from support.errors import UsageError
from support.model import services
from support.model.connection import Connection
from support.model.faults import Fault, Passing
from support.model.wire import Json
from support.text import names


class Listing:
    def __init__(self, entries: list[Json]) -> None:
        self.entries = [each for each in entries if isinstance(each, dict) and isinstance(each.get("id"), str)]
        self.offered = [each["id"] for each in self.entries if "embed" not in each["id"].lower()]

    def describe(self) -> str:
        return f"On offer: {names(self.offered, 30)}." if self.offered else "The server lists no models."

    def only_model(self, endpoint: str) -> str:
        if len(self.offered) != 1:
            raise UsageError(f"Name a model for {endpoint} with --model. {self.describe()}")
        return str(self.offered[0])

    def entry(self, model: str) -> Json:
        named = [each for each in self.entries if each["id"] == model]
        if named:
            return named[0]
        return self.entries[0] if len(self.entries) == 1 else {}


def list_models(connection: Connection, needed: bool) -> Listing:
    """An OpenAI-compatible server's models. If they turn out to be under /v1, later requests go there too."""
    try:
        answer = connection.get("/models")
        if not answer and not connection.url.endswith("/v1"):
            answer = connection.get("/v1/models")
            if answer:
                connection.client.base_url = connection.url + "/v1"
    except Fault as fault:
        # A key may be good for requests and not for the listing, and the request will name any real fault.
        if needed or not connection.reached or (isinstance(fault, Passing) and fault.starting):
            raise
        return Listing([])
    return Listing(list(answer.get("data") or []))


def _outside_v1(connection: Connection, route: str, question: Json | None = None) -> Json:
    with suppress(Fault):
        return connection.get(connection.url.removesuffix("/v1") + route, question)
    return {}


def loaded_window(connection: Connection, model: str) -> int | None:
    """The window of a local server that does not list it. Most know it only once the model is loaded."""
    for route in services.WINDOW_ROUTES:
        window = services.routed_window(route, _outside_v1(connection, route), model)
        if window:
            return window
    return None


def is_ollama(connection: Connection) -> bool:
    return "models" in _outside_v1(connection, "/api/ps")


def ollama_sampling(connection: Connection, model: str) -> tuple[tuple[str, float], ...]:
    """The model's own temperature and top_p, which Ollama's /v1 replaces by 1.0 unless they are sent."""
    parameters = str(_outside_v1(connection, "/api/show", {"model": model}).get("parameters"))
    own = re.findall(r"^\s*(temperature|top_p)\s+(\d*\.?\d+)\s*$", parameters, re.MULTILINE)
    return tuple((services.OLLAMA_SAMPLING | {name: float(value) for name, value in own}).items())

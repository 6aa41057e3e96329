"""Follow the pages' requests through DevTools events, to tell which of them a step should wait for."""

import math
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs, urlsplit

FOLLOWED = ("Fetch", "XHR", "Script")
SILENT_SECONDS = 0.5  # after which a response counts as over: Chromium reports no end for one that the page never reads


@dataclass
class Request:
    method: str
    address: str
    frame: str  # a window's top frame has the window's handle
    over_at: float = math.inf
    is_new: bool = True  # whether it began in this step

    @property
    def route(self) -> tuple[str, ...]:
        """What stays the same from one poll to the next."""
        parts = urlsplit(self.address)
        return self.method, parts.netloc, parts.path, *parse_qs(parts.query, keep_blank_values=True)


class Traffic:
    def __init__(self) -> None:
        self._requests: dict[str, Request] = {}
        self._polled: set[tuple[str, ...]] = set()

    def note(self, event: str, details: dict[str, Any]) -> None:
        key = details.get("requestId", "")
        if event == "Network.requestWillBeSent":
            # A worker's script has no loader, and its end is told only to the worker.
            if details.get("type") in FOLLOWED and details["loaderId"]:
                sent = details["request"]
                self._requests[key] = Request(sent["method"], sent["url"], details.get("frameId", ""))
        elif event in ("Network.responseReceived", "Network.dataReceived") and key in self._requests:
            self._requests[key].over_at = time.monotonic() + SILENT_SECONDS
        elif event in ("Network.loadingFinished", "Network.loadingFailed"):
            self._requests.pop(key, None)
        elif event == "Page.frameNavigated":  # no end is reported for the requests of a page that is left
            frame = details["frame"]["id"]
            self._requests = {key: each for key, each in self._requests.items() if each.frame != frame}

    def _open(self, window: str) -> list[Request]:
        return [each for each in self._requests.values() if each.frame == window and each.over_at > time.monotonic()]

    def begin_step(self, window: str) -> None:
        """A request that is open already is taken for a long poll. Neither it nor its successors are awaited."""
        self._polled = {request.route for request in self._open(window)}
        self._requests = {key: each for key, each in self._requests.items() if each.over_at > time.monotonic()}
        for request in self._requests.values():
            request.is_new = False

    def unfinished(self, window: str) -> list[Request]:
        """The window's open requests that began in this step."""
        return [request for request in self._open(window) if request.is_new]

    def is_busy(self, window: str) -> bool:
        return any(request.route not in self._polled for request in self.unfinished(window))

"""Sort what goes wrong with a model service, and retry what will pass. One policy serves every provider."""

import json
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from support.errors import Cancelled, Failure
from support.text import one_line

T = TypeVar("T")
LONGEST_WAIT = 900  # seconds; a gateway has been seen to take 12 minutes to start a model
OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|prompt is (too long|longer)|trying to keep the first|input is too long"
    r"|request too large|request_too_large",
    re.IGNORECASE,
)
WINDOW = re.compile(
    r"(?:maximum context length is|\"n_ctx\":|context size \(|context length of only|tokens >|TPM\): Limit)\s*(\d+)"
)
NO_QUOTA = re.compile(r"insufficient_quota|credit.balance|spend_limit|insufficient credits", re.IGNORECASE)
STARTING = re.compile(r"not available yet|loading model|model is (loading|starting)", re.IGNORECASE)
NO_MODEL = re.compile(
    r"model_not_found|model\b.{0,120}(not found|not exist)|(unknown|invalid|no such) model|^model: ", re.I
)


class Fault(Failure):
    """A request failed, and sending it again will not help."""


class Refused(Fault):
    """The server objects to something in the request."""


class UnknownModel(Fault):
    pass


class Reprompt(Fault):
    """The server has refused native tools. Build the prompt again, with the actions listed in it, and ask again."""


class Overflow(Fault):
    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class Passing(Fault):
    """The same request may well succeed later."""

    def __init__(self, message: str, wait: float | None = None, starting: bool = False) -> None:
        super().__init__(message)
        self.wait, self.starting = wait, starting


def classify(status: int, body: Any, headers: Mapping[str, str]) -> Fault:
    """The fault in an error answer. An error inside a 200 answer counts by its own code."""
    error = body.get("error", body) if isinstance(body, dict) else body
    details = error if isinstance(error, dict) else {}
    text = one_line(str(details.get("message") or details.get("detail") or error or "no reason given"), 600)
    whole = json.dumps(body, default=str)
    if status == 200:
        code = details.get("code")
        status = code if isinstance(code, int) and code >= 400 else 400 if "invalid_request" in whole else 500
    message = f"The server answered {status}: {text}"
    if status == 402 or NO_QUOTA.search(whole):
        return Fault(f"{message}\nThe account has no quota left. Add some, or use another provider.")
    if status in (401, 403):
        return Fault(f"{message}\nCheck the key (--key, LLM_API_KEY or the provider's own variable).")
    if status == 413 or OVERFLOW.search(whole):
        window = WINDOW.search(whole.replace("\\u003e", ">"))
        return Overflow(message, int(window[1]) if window else None)
    no_model = (NO_MODEL.search(text) or "model_not_found" in whole) and "response_format" not in whole
    if no_model and status < 500 and status != 429:
        return UnknownModel(message)
    if "system role" in text.lower() or "roles must alternate" in text:  # llama-server says 500 to a template's errors
        return Refused(message)
    if (status in (408, 409, 429) or status >= 500) and status != 501 and headers.get("x-should-retry") != "false":
        return Passing(message, _retry_after(headers), starting=bool(STARTING.search(text)))
    return Refused(message + (f" ({details['param']})" if details.get("param") else ""))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        if value := headers.get("retry-after-ms"):
            return max(0.0, float(value) / 1000)
        value = headers.get("retry-after", "")
        return (
            float(value) if re.fullmatch(r"[\d.]+", value) else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return None


def retrying(attempt: Callable[[], T], retries: int, cancel: threading.Event, tell: Callable[[str, int], None]) -> T:
    """Call `attempt` until it gives no passing fault. `tell` hears the reason and, each second, the seconds left."""
    began, failures, tries = time.monotonic(), 0, 0
    while True:
        try:
            return attempt()
        except Passing as fault:
            tries += 1
            failures += not (fault.starting and time.monotonic() - began < LONGEST_WAIT)
            wait = max(fault.wait or 0, min(30, 2 ** min(tries - 2, 5)) * random.uniform(0.6, 1))
            if wait > LONGEST_WAIT:
                raise Fault(f"{fault}\nIt asks for a wait of {wait / 60:.0f} minutes.") from fault
            if failures > retries:
                raise Fault(f"{fault}\nGave up after {tries} tries.") from fault
            until = time.monotonic() + wait
            while (left := until - time.monotonic()) > 0:
                tell(str(fault), int(left) + 1)
                if cancel.wait(min(left, 1)):
                    raise Cancelled from None

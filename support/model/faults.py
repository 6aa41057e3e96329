"""Sort what goes wrong with a model service, and retry what will pass. One policy serves every provider."""

import json
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from support.errors import Cancelled, Failure
from support.text import one_line

T = TypeVar("T")
LONGEST_WAIT = 900  # seconds; a gateway has been seen to take 12 minutes to start a model
LATER = "Try again later, name another provider with --fallback, or test this one with --doctor."
# An overflow is known by its meaning: a sentence that names the prompt's size, and says that it is too much.
PROMPT_SIZE = re.compile(
    r"\b(context|prompts?|inputs?|tokens?|messages?|conversation|request|payload|sequence|history|n ctx|text)\b"
)
TOO_MUCH = re.compile(
    r"exceed|overflow|too (long|large|big|many|much)|(longer|larger|bigger|greater|more) than|(not|n't) fit"
    r"|reduce the|shorten|(over|beyond|above|past|reached|hit) (the|its|this)\b.{0,30}(limit|max|window|length)"
    r"|limit (was |is )?reached|is full|must (be|have) (<|less|fewer|at most|under)|range of input"
    r"|max\w* (context|prompt|input|sequence) (length|size|window)|trying to keep the first"
)
OTHER_LIMIT = re.compile(
    r"rate.?limit|quota|per (min|day|hour|second)|\b[io]?[rt]p[md]\b|too many requests|concurren|deadline|time.?out"
    r"|timed out|schema|grammar|image|\btools\b|retries|stop sequence|\bqueue|connections|\bpending"
)
REPLY_LIMIT = re.compile(r"max\w*[_ ]((completion|output|new) )?tokens|(completion|output) tokens?")
STATED_WINDOW = re.compile(
    r"(?:maximum context length is|\"n_ctx\":|context size \(|context length of only|tokens >|TPM\): Limit)"
    r"\s*(\d[\d,]*)"
)
ANY_LIMIT = re.compile(r"(?:maximum|\bmax\b|limit|allowed|<=?|than|window|at most|exceeds?)\D{0,45}(\d[\d,]{3,})", re.I)
# Groq checks a reply after generating it, and then answers 400 about that one reply (OpenHands#11725).
BAD_GENERATION = re.compile(r"json_validate_failed|tool_use_failed|output_parse_failed|failed_generation")
# llama-server answers 500 to what the chat template or the model cannot take (mini-swe-agent#759).
CANNOT_TAKE = re.compile(
    r"system role|roles must alternate|mmproj|(image|vision|multi-?modal).{0,40}(support|input)", re.I
)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key")  # Gemini answers 400
# Gemini's RetryInfo, Databricks' field, and the sentences of OpenAI, Groq and Azure.
WAIT_FIELD = re.compile(r'"retry_?(?:delay|after)(?:_?seconds|_?(ms))?\\?": ?\\?"?(\d+(?:\.\d+)?)', re.I)
WAIT_SENTENCE = re.compile(
    r"(?:try again|retry|wait) (?:in |after |for )?((?:\d+(?:\.\d+)? ?(?:ms|[hms])[a-z]* ?)+)", re.I
)
SECONDS_IN = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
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


class BadGeneration(Fault):
    """The request is sound, and this one reply went wrong."""

    def __init__(self, message: str, schema_is_cause: bool = False) -> None:
        super().__init__(message)
        self.schema_is_cause = schema_is_cause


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
    details = _details(body)
    text = one_line(_reason(details), 600)
    whole = json.dumps(body, default=str)
    if status == 200:
        status = _inner_status(details, whole)
    message = f"The server answered {status}: {text}"
    if BAD_GENERATION.search(whole):
        return BadGeneration(message)
    if status == 402 or NO_QUOTA.search(whole):
        return Fault(f"{message}\nThe account has no quota left. Add some, or use another provider.")
    if status in (401, 403) or BAD_KEY.search(whole):
        return Fault(f"{message}\nCheck the key (--key, LLM_API_KEY or the provider's own variable).")
    if _is_overflow(status, f"{text} {details.get('code') or ''} {details.get('type') or ''}"):
        window = STATED_WINDOW.search(whole) or ANY_LIMIT.search(re.sub(r"max\w*_tokens\W{0,4}\d+", "", text))
        return Overflow(message, int(window[1].replace(",", "")) if window else None)
    no_model = (NO_MODEL.search(text) or "model_not_found" in whole) and "response_format" not in whole
    if no_model and status < 500 and status != 429:
        return UnknownModel(message)
    if CANNOT_TAKE.search(text) and status != 429:
        return Refused(message)
    if (status in (408, 409, 429) or status >= 500) and status != 501 and headers.get("x-should-retry") != "false":
        wait = _wait_in_headers(headers) or _wait_in_body(whole)
        return Passing(message, wait, starting=bool(STARTING.search(text)))
    return Refused(f"{message} ({details['param']})" if details.get("param") else message)


def _details(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:  # Gemini
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}


def _reason(details: dict[str, Any]) -> str:
    reason = str(
        details.get("message") or details.get("detail") or (any(details.values()) and details) or "no reason given"
    )
    metadata = details.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None  # OpenRouter (prism-php/prism#813)
    if not upstream:
        return reason
    with suppress(ValueError, TypeError):
        upstream = json.loads(upstream)
    return f"{reason}: {_reason(_details(upstream))}"


def _inner_status(details: dict[str, Any], whole: str) -> int:
    code = details.get("code")
    if isinstance(code, int) and code >= 400:
        return code
    return 400 if "invalid_request" in whole else 500


def _is_overflow(status: int, said: str) -> bool:
    said = said.lower().replace("_", " ")
    if status == 413 or "request too large" in said:  # also over a limit of tokens a minute, where no wait helps
        return True
    if status == 429:
        return False
    if re.search(r"context (length|size|window)", said) and "context deadline" not in said:
        return True
    if OTHER_LIMIT.search(said) or (REPLY_LIMIT.search(said) and not re.search(r"prompt|input|messages", said)):
        return False
    said = said.replace("invalid request", "").replace("bad request", "")
    if status > 500:  # these are also the words of a busy server
        said = re.sub(r"too many(?!.{0,8}tokens)|is full", "", said)
    return bool(PROMPT_SIZE.search(said) and TOO_MUCH.search(said))


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    from email.utils import parsedate_to_datetime

    milliseconds, after = headers.get("retry-after-ms"), headers.get("retry-after", "")
    try:
        if milliseconds:
            return max(0.0, float(milliseconds) / 1000)
        if re.fullmatch(r"[\d.]+", after):
            return float(after)
        return parsedate_to_datetime(after).timestamp() - time.time()
    except ValueError:
        return None


def _wait_in_body(whole: str) -> float | None:
    field = WAIT_FIELD.search(whole)
    if field:
        return float(field[2]) / (1000 if field[1] else 1)
    sentence = WAIT_SENTENCE.search(whole)
    if not sentence:
        return None
    amounts = re.findall(r"([\d.]+) ?(ms|mil|[hms])", sentence[1].lower())
    return sum(float(amount) * SECONDS_IN[unit] for amount, unit in amounts)


def retrying(attempt: Callable[[], T], retries: int, cancel: threading.Event, tell: Callable[[str, int], None]) -> T:
    """Call `attempt` until it gives no passing fault. `tell` hears the reason and, each second, the seconds left."""
    began, failures, tries = time.monotonic(), 0, 0
    while True:
        try:
            return attempt()
        except Passing as fault:
            tries += 1
            if not (fault.starting and time.monotonic() - began < LONGEST_WAIT):
                failures += 1
            wait = max(fault.wait or 0, min(30, 2 ** min(tries - 2, 5)) * random.uniform(0.6, 1))
            if wait > LONGEST_WAIT:
                raise Fault(f"{fault}\nIt asks for a wait of {wait / 60:.0f} minutes. {LATER}") from fault
            if failures > retries:
                count = "1 try" if tries == 1 else f"{tries} tries"
                raise Fault(f"{fault}\nGave up after {count}; --retries allows more. {LATER}") from fault
            _count_down(wait, str(fault), cancel, tell)


def _count_down(seconds: float, reason: str, cancel: threading.Event, tell: Callable[[str, int], None]) -> None:
    until = time.monotonic() + seconds
    while seconds > 0:
        tell(reason, int(seconds) + 1)
        if cancel.wait(min(seconds, 1)):
            raise Cancelled from None
        seconds = until - time.monotonic()

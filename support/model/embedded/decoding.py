"""Generate a reply on the embedded model, held to a JSON schema by llguidance.

A token costs about half as much in a batch as alone, so tokens are batched wherever they can be known or guessed:
those that the schema forces, and a draft copied from the prompt. A drafted token counts only if the model picks it.
"""

import codecs
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from llguidance import LLMatcher
from llguidance.llamacpp import lltokenizer_from_vocab

from support.errors import Failure
from support.model.embedded.llama import Engine, shared_start
from support.model.faults import Overflow
from support.model.wire import OnText, Reply, Request

DRAFT = 7
MATCH = 2  # tokens that must stand earlier in the text, for what follows them there to be drafted
TEMPERATURE, TOP_K = 0.3, 40
LOOP = 600  # a reply whose last tokens, this many, repeat a short phrase would go on for ever


def generate(engine: Engine, request: Request, on_text: OnText, cancel: threading.Event) -> Reply:
    prompt = engine.prompt(request.messages)
    room = min(request.max_tokens, engine.window - len(prompt) - DRAFT - 1)
    if room < 16:
        raise Overflow(f"The prompt has {len(prompt)} tokens.", engine.window)
    with ThreadPoolExecutor(1) as pool:  # the guide is built in Python while llama.cpp reads the prompt
        guide = pool.submit(lambda: engine.guide or lltokenizer_from_vocab(engine.vocabulary))
        reused = _read_prompt(engine, prompt, request, cancel)
        engine.guide = guide.result()
    writer = Writer(engine, prompt, request, on_text)
    writer.force()
    while not writer.done and writer.count < room and not writer.looping():
        known, draft = len(writer.tokens), writer.draft()
        engine.rewind(min(shared_start(engine.tokens, writer.tokens), known - 1))
        rows = engine.evaluate(writer.tokens[len(engine.tokens) :] + draft, len(draft) + 1, cancel)
        # Row n holds good for as long as the first n drafted tokens are the ones that were then chosen.
        while (
            not writer.done
            and (used := len(writer.tokens) - known) < len(rows)
            and writer.tokens[known:] == draft[:used]
        ):
            writer.accept(writer.pick(rows[used]))
            writer.force()
    return Reply(writer.text, not writer.done, len(prompt), writer.count, reused)


def _read_prompt(engine: Engine, prompt: list[int], request: Request, cancel: threading.Event) -> int:
    """Bring all of the prompt but its last token into the cache. Returns how many tokens were there already."""
    engine.rewind(shared_start(engine.tokens, prompt[:-1]))
    reused = len(engine.tokens)
    if request.cached_prefix and reused < len(prompt) * 0.75:
        lasting = shared_start(engine.prompt(request.cached_prefix), prompt[:-1])
        if lasting - reused > 64:
            reused = engine.begin_with(prompt[:lasting], cancel)
    # A short remainder joins the first forced tokens in one batch.
    if len(prompt) - len(engine.tokens) > 64:
        engine.evaluate(prompt[len(engine.tokens) : -1], 0, cancel)
    return reused


class Writer:
    """The reply so far, and the choice of its next token."""

    def __init__(self, engine: Engine, prompt: list[int], request: Request, on_text: OnText) -> None:
        self.engine, self.on_text = engine, on_text
        self.tokens, self.count, self.text, self.done = list(prompt), 0, "", False
        self.temperature = TEMPERATURE if request.temperature is None else request.temperature
        self.random = np.random.default_rng() if self.temperature else None
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.matcher: LLMatcher | None = None
        if request.schema:
            spacing: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
            self.matcher = LLMatcher(
                engine.guide, LLMatcher.grammar_from_json_schema(request.schema, spacing), log_level=0
            )

    def pick(self, logits: Any) -> int:
        """Sample first, and filter the vocabulary only if the schema refuses that token."""
        token = self._sample(logits)
        if self.matcher and not self.matcher.validate_tokens([token]):
            allowed = np.frombuffer(self.matcher.compute_logit_bias(), np.uint8)[: len(logits)]
            token = self._sample(np.where(allowed, logits, -np.inf))
        return token

    def _sample(self, logits: Any) -> int:
        if not self.random:
            return int(logits.argmax())
        top = np.argpartition(logits, -TOP_K)[-TOP_K:]
        return int(top[np.argmax(logits[top] / self.temperature + self.random.gumbel(size=TOP_K))])

    def accept(self, token: int) -> None:
        if self.matcher:
            if not self.matcher.consume_token(token):
                raise Failure(f"The schema cannot be followed: {self.matcher.get_error()[:300]}")
            self.done = self.matcher.is_stopped()  # at the closing brace, without waiting for an end token
        if self.engine.ends(token):
            self.done = True
            return
        self.tokens.append(token)
        self.count += 1
        if text := self.decoder.decode(self.engine.piece(token)):
            self.text += text
            self.on_text(text)

    def force(self) -> None:
        for token in self.matcher.compute_ff_tokens() if self.matcher and not self.done else ():
            self.accept(token)

    def draft(self) -> list[int]:
        """What followed the last few tokens when they last stood in the text. A longer match drafts more."""
        if not self.engine.can_rewind:
            return []
        every = np.array(self.tokens)
        places, matched = np.flatnonzero(every[:-1] == every[-1]), 1
        while matched < DRAFT and len(
            longer := places[(places >= matched) & (every[places - matched] == every[-1 - matched])]
        ):
            places, matched = longer, matched + 1
        if matched < MATCH:
            return []
        draft = self.tokens[places[-1] + 1 :][:matched]
        return draft[: self.matcher.validate_tokens(draft)] if self.matcher else draft

    def looping(self) -> bool:
        tail = self.tokens[-LOOP:]
        return self.count >= LOOP and any(tail[period:] == tail[:-period] for period in range(1, 100))

"""Generate a reply on the embedded model: perhaps some thinking, then plain text or JSON that is held to a schema.

A token costs much less in a batch than alone, so tokens are batched wherever they can be known or guessed:
those that the schema forces, and a draft copied from the prompt. A drafted token counts only if the model picks it.
"""

import codecs
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from llguidance import LLMatcher
from llguidance.llamacpp import lltokenizer_from_vocab

from support.errors import Failure, explain
from support.model import runaway
from support.model.embedded import prompt_cache
from support.model.embedded.drafting import Drafter
from support.model.embedded.llama import Engine
from support.model.embedded.states import shared_start
from support.model.faults import Overflow
from support.model.schema import Schema
from support.model.wire import OnText, Reply, Request, ignore, without_images

TEMPERATURE, TOP_K = 0.3, 40
SHORTEST_REPLY = 16
SPACING: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


def generate_as_events(engine: Engine, request: Request, emit: Callable[..., None], cancel: threading.Event) -> Reply:
    def on_text(text: str) -> None:
        emit("delta", text=text)

    def on_thinking(text: str) -> None:
        emit("thinking", text=text)

    def on_progress(done: int, total: int) -> None:
        emit("progress", text="Reading the prompt", done=done, total=total)

    if any(message.get("images") for message in request.messages[-1:]):
        emit("notice", text="The embedded model cannot see images; going on without.")
    try:
        return generate(engine, request, on_text, cancel, on_thinking, on_progress)
    except (ValueError, RuntimeError) as error:
        raise Failure(f"The embedded model failed: {explain(error)}") from error


def generate(
    engine: Engine,
    request: Request,
    on_text: OnText,
    cancel: threading.Event,
    on_thinking: OnText = ignore,
    on_progress: Callable[[int, int], None] = ignore,
) -> Reply:
    request = without_images(request)
    thinking = engine.template.thinking if request.think else None
    prompt = engine.prompt(request.messages, think=bool(thinking))
    room = engine.window - len(prompt) - SHORTEST_REPLY
    if room < SHORTEST_REPLY:
        raise Overflow(f"The prompt has {len(prompt)} tokens.", engine.window)
    if engine.threads:
        engine.threads.restart()
    with ThreadPoolExecutor(1) as pool:  # the guide is built in Python while llama.cpp reads the prompt
        guide = pool.submit(lambda: engine.guide or lltokenizer_from_vocab(engine.vocabulary))
        reused = prompt_cache.read(engine, prompt, request, on_progress, cancel)
        engine.guide = guide.result()

    temperature = TEMPERATURE if request.temperature is None else request.temperature
    tokens = list(prompt)
    if thinking:
        thought = Writer(engine, tokens, temperature, on_thinking, Rules(stop=(thinking.closing,)))
        thought.write(min(request.think, room // 2), cancel)
        closing = "" if thought.stopped_at_text else f"\n{thinking.closing}"
        tokens += engine.tokenize(closing + thinking.gap)
    answer = Writer(engine, tokens, temperature, on_text, Rules(request.schema, () if request.schema else request.stop))
    answer.write(min(request.max_tokens, room - (len(tokens) - len(prompt))), cancel)
    return Reply(answer.text, not answer.done, len(prompt), len(tokens) - len(prompt), reused)


@dataclass(frozen=True)
class Rules:
    schema: Schema | None = None
    stop: tuple[str, ...] = ()


class Writer:
    """One stretch of generated text, the thinking or the answer. It appends to `tokens`."""

    def __init__(self, engine: Engine, tokens: list[int], temperature: float, on_text: OnText, rules: Rules) -> None:
        self.engine, self.tokens, self.temperature, self.on_text = engine, tokens, temperature, on_text
        self.stop = rules.stop
        self.text = ""
        self.shown = 0  # how much of the text has gone to `on_text`
        self.done = False
        self.stopped_at_text = False
        self.random = np.random.default_rng()
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.drafter = Drafter(engine.batch_costs)
        self.matcher: LLMatcher | None = None
        if rules.schema:
            grammar = LLMatcher.grammar_from_json_schema(rules.schema, SPACING)
            self.matcher = LLMatcher(engine.guide, grammar, log_level=0)

    def write(self, most_tokens: int, cancel: threading.Event) -> None:
        engine, tokens = self.engine, self.tokens
        end = len(tokens) + most_tokens
        self._accept_forced()
        while not self.done and len(tokens) < end and not runaway.repeats(self.text, span=1500):
            known = len(tokens)
            engine.rewind(min(shared_start(engine.tokens, tokens), known - 1))
            draft = self._draft(end - known - 1)
            rows = engine.evaluate(tokens[len(engine.tokens) :] + draft, len(draft) + 1, cancel)
            # Row n holds good for as long as the first n drafted tokens are the ones that were then chosen.
            used = 0
            while not self.done and used < len(rows) and tokens[known:] == draft[:used]:
                self._accept(self._pick(rows[used]))
                self._accept_forced()
                used = len(tokens) - known
        self._show(len(self.text))

    def _draft(self, most_tokens: int) -> list[int]:
        if not self.engine.can_rewind:
            return []
        draft = self.drafter.continuation(self.tokens)[:most_tokens]
        if self.matcher:
            draft = draft[: self.matcher.validate_tokens(draft)]
        return self.drafter.worthwhile(draft, known=len(self.tokens) - len(self.engine.tokens))

    def _pick(self, logits: Any) -> int:
        """Sample first, and filter the vocabulary only if the schema refuses that token."""
        token = self._sample(logits)
        if self.matcher and not self.matcher.validate_tokens([token]):
            allowed = np.frombuffer(self.matcher.compute_logit_bias(), np.uint8)[: len(logits)]
            token = self._sample(np.where(allowed, logits, -np.inf))
        return token

    def _sample(self, logits: Any) -> int:
        if not self.temperature:
            return int(logits.argmax())
        top = np.argpartition(logits, -TOP_K)[-TOP_K:]
        return int(top[np.argmax(logits[top] / self.temperature + self.random.gumbel(size=TOP_K))])

    def _accept(self, token: int) -> None:
        if self.matcher:
            if not self.matcher.consume_token(token):
                raise Failure(f"The schema cannot be followed: {self.matcher.get_error()[:300]}")
            self.done = self.matcher.is_stopped()  # at the closing brace, without waiting for an end token
        if self.engine.ends(token):
            self.done = True
            return
        self.tokens.append(token)
        self.text += self.decoder.decode(self.engine.piece(token))
        stops = [self.text.find(each, self.shown) for each in self.stop if each in self.text[self.shown :]]
        if stops:
            self.text = self.text[: min(stops)]
            self.done = self.stopped_at_text = True
        else:  # what may be the start of a stop text is held back
            self._show(len(self.text) - max(map(len, self.stop), default=1) + 1)

    def _accept_forced(self) -> None:
        if self.matcher and not self.done:
            for token in self.matcher.compute_ff_tokens():
                self._accept(token)

    def _show(self, length: int) -> None:
        if length > self.shown:
            self.on_text(self.text[self.shown : length])
            self.shown = length

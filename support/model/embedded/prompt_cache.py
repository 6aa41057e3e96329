"""Bring a prompt into the model's cache, evaluating as little of it as can be.

Several conversations may take turns on one model. When a prompt would push another out of the cache, that one's state
is kept in memory, and each prompt starts from the state that shares the most tokens with it.
"""

import threading
from collections.abc import Callable

from support.model.embedded.llama import BATCH, Engine
from support.model.embedded.states import shared_start
from support.model.wire import Message, Request

WORTH_KEEPING = 48  # tokens; fewer are evaluated again about as quickly as a state is copied
CPU_STEP = 64  # tokens between two reports of progress, and two chances to cancel or to change the thread count
TILED_STEP = 128  # that kernel is quicker, but pays for each batch about as much as for 25 tokens
NEXT_TURNS: list[Message] = [{"role": "assistant", "content": "."}, {"role": "user", "content": "."}]
OnProgress = Callable[[int, int], None]


def read(engine: Engine, prompt: list[int], request: Request, progress: OnProgress, cancel: threading.Event) -> int:
    """Cache the prompt, but for a short end that joins the reply's first batch. Returns how many tokens were reused."""
    wanted, think = prompt[:-1], request.think > 0
    _start_from_best_state(engine, wanted)
    engine.prompt_length = len(prompt)

    prefix_length = 0
    if request.cached_prefix and len(engine.tokens) < len(prompt) * 0.75:
        prefix_length = shared_start(engine.prompt(request.cached_prefix, think), wanted)
    if prefix_length - len(engine.tokens) > WORTH_KEEPING:
        saved = engine.on_disk.load(prompt[:prefix_length])
        if saved:
            engine.restore(saved)
    reused = len(engine.tokens)
    step = _step(engine)
    is_long = len(wanted) - reused > CPU_STEP

    def evaluate_to(length: int) -> None:
        while len(engine.tokens) < length:
            if is_long:
                progress(len(engine.tokens) - reused, len(wanted) - reused)
            engine.evaluate(prompt[len(engine.tokens) : length][:step], 0, cancel)

    if prefix_length - reused > WORTH_KEEPING:
        evaluate_to(prefix_length)
        engine.on_disk.save(engine.state())
    if not engine.can_rewind:
        # The template may show this turn differently once it is past, so the state is kept from before it differs.
        evaluate_to(shared_start(engine.prompt(request.messages + NEXT_TURNS, think), wanted))
        engine.in_memory.add(engine.state())
    if is_long:
        evaluate_to(len(wanted))
        progress(len(wanted) - reused, len(wanted) - reused)
    return reused


def _step(engine: Engine) -> int:
    if engine.device == "GPU":
        return BATCH
    return TILED_STEP if engine.is_tiled else CPU_STEP


def _reusable(engine: Engine, cached: list[int], wanted: list[int]) -> int:
    shared = shared_start(cached, wanted)
    return shared if engine.can_rewind or shared == len(cached) else 0


def _start_from_best_state(engine: Engine, wanted: list[int]) -> None:
    saved = engine.in_memory
    in_cache = _reusable(engine, engine.tokens, wanted)
    best = max(saved.states, key=lambda state: _reusable(engine, state.tokens, wanted), default=None)
    in_best = _reusable(engine, best.tokens, wanted) if best else 0
    switches = best is not None and in_best > in_cache + WORTH_KEEPING
    if best and switches and engine.can_rewind and len(best.tokens) - in_best <= WORTH_KEEPING:
        saved.remove(best)  # the cache will hold all of it that matters
    if engine.can_rewind and min(engine.prompt_length, len(engine.tokens)) - in_cache > WORTH_KEEPING:
        saved.add(engine.state())
    if best and switches:
        engine.restore(best)
    engine.rewind(shared_start(engine.tokens, wanted))

"""The embedded engine on real llama.cpp: its caches, drafts, thinking, stop texts and threads."""

import json
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest

from real_models import gguf, random_hybrid
from support.model import schema
from support.model.embedded import decoding, drafting, machine
from support.model.embedded.llama import Engine
from support.model.embedded.template import Template
from support.model.wire import Request

STORY = " ".join(f"Item {n} weighs {n * 7} grams." for n in range(12))
CODE = "".join(f"def scale_{n}(value):\n    return value * {n * 3}\n\n" for n in range(10))
TURNS = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
MAY_THINK = TURNS + "{% if not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"
ALWAYS_THINKS = TURNS + "{{ '<think>\\n' }}"


@pytest.fixture(scope="module")
def loaded():
    return Engine(gguf(), 1024, 1, -1)


@pytest.fixture
def engine(loaded):
    loaded.rewind(0)
    loaded.in_memory.states.clear()
    return loaded


def turns(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def generate(engine, request, on_text=lambda _: None, **listeners):
    return decoding.generate(engine, request, on_text, threading.Event(), **listeners)


def test_two_conversations_take_turns_and_each_keeps_its_cache(engine):
    first = generate(engine, Request(turns(STORY), 4, None, 0))
    aside = generate(engine, Request(turns(CODE), 4, None, 0))
    longer = Request(turns(STORY, "Noted.", "What does item 3 weigh?"), 8, None, 0)
    second = generate(engine, longer)
    assert second.cached_tokens >= first.prompt_tokens - 1
    assert generate(engine, Request(turns(CODE), 4, None, 0)).cached_tokens == aside.prompt_tokens - 1
    engine.rewind(0)
    engine.in_memory.states.clear()
    afresh = generate(engine, longer)
    assert (afresh.cached_tokens, afresh.text) == (0, second.text)


def test_a_hybrid_model_goes_on_from_a_saved_state(tmp_path):
    path = random_hybrid(tmp_path / "hybrid.gguf")
    engine = Engine(path, 1024, 1, -1)
    assert not engine.can_rewind
    first = generate(engine, Request(turns(STORY), 6, None, 0))
    generate(engine, Request(turns(CODE), 6, None, 0))
    longer = Request(turns(STORY, "Not what it wrote.", "Go on."), 12, None, 0)
    second, afresh = generate(engine, longer), generate(Engine(path, 1024, 1, -1), longer)
    assert second.cached_tokens >= first.prompt_tokens - 2 and afresh.cached_tokens == 0
    assert second.text == afresh.text != first.text


def test_a_copy_takes_few_passes_and_comes_out_the_same(engine, monkeypatch):
    passes, evaluate = [], engine.evaluate
    monkeypatch.setattr(engine, "evaluate", lambda *args: passes.append(args[1]) or evaluate(*args))
    request = Request(turns(f"Repeat:\n{CODE}", CODE, f"Repeat:\n{CODE}"), 120, None, 0)
    drafted = generate(engine, request)
    assert drafted.completion_tokens == 120 and len([rows for rows in passes if rows]) < 15
    monkeypatch.setattr(drafting, "SHORTEST_MATCH", 999)
    assert drafted.text.startswith(generate(engine, replace(request, max_tokens=30)).text)


def test_a_stop_text_ends_a_plain_reply_and_is_never_shown(engine):
    pieces = []
    request = Request(turns(f"Repeat:\n{CODE[:120]}", CODE[:120], f"Repeat:\n{CODE[:120]}"), 60, None, 0)
    reply = generate(engine, replace(request, stop=("def scale_1(",)), pieces.append)
    assert reply.text == "".join(pieces) == CODE[: CODE.index("def scale_1(")] and not reply.cut


def test_thinking_is_bounded_and_comes_before_the_schema(engine, monkeypatch):
    monkeypatch.setattr(engine, "template", Template(MAY_THINK, "", "<|im_end|>"))
    thoughts, wanted = [], schema.record({"sea": schema.choice(["salt", "sweet"])}, ["sea"])
    request = Request(turns("Write a long essay on the sea."), 30, wanted, 0, think=12)
    reply = generate(engine, request, on_thinking=thoughts.append)
    assert list(json.loads(reply.text)) == ["sea"] and 0 < len(engine.tokenize("".join(thoughts))) <= 12
    assert b"\n</think>\n\n{" in b"".join(map(engine.piece, engine.tokens))


@pytest.mark.parametrize("source", [MAY_THINK, ALWAYS_THINKS])
def test_the_thinking_block_is_open_only_for_thinking(source):
    template = Template(source, "", "")
    assert template.render(turns("Hi"), think=True).endswith("assistant\n<think>\n")
    assert template.render(turns("Hi"), think=False).endswith("assistant\n<think>\n\n</think>\n\n")
    assert Template(TURNS, "", "").thinking is None


@pytest.mark.parametrize(("device", "is_tiled", "batches"), [("CPU", False, 3), ("CPU", True, 2), ("GPU", False, 1)])
def test_progress_is_told_only_for_a_long_read(engine, monkeypatch, device, is_tiled, batches):
    monkeypatch.setattr(engine, "device", device)
    monkeypatch.setattr(engine, "is_tiled", is_tiled)
    told = []
    reply = generate(engine, Request(turns(STORY), 1), on_progress=lambda *counts: told.append(counts))
    total = reply.prompt_tokens - 1
    assert told[0] == (0, total) and told[-1] == (total, total) and told == sorted(told)
    assert len(told) == batches + 1
    generate(engine, Request(turns(STORY), 1), on_progress=lambda *_: pytest.fail("nothing was left to read"))


def test_the_window_follows_free_memory():
    assert [machine.window_for(2**16, 16_384, gigabytes * 2**30) for gigabytes in (0, 2, 64)] == [4096, 8192, 16_384]
    assert machine.window_for(0, 2048, 2**30) == 2048


def test_threads_give_way_to_other_programs():
    threads = machine.Threads()
    spin = [sys.executable, "-S", "-c", "print(flush=True)\nwhile True: pass"]
    busy = [subprocess.Popen(spin, stdout=subprocess.PIPE) for _ in threads.processors]
    try:
        for process in busy:
            process.stdout.readline()
        threads.restart()
        time.sleep(0.3)
        assert threads.choose() == 1
    finally:
        for process in busy:
            process.kill()
            process.communicate()

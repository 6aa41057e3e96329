"""SmolLM2-135M, embedded and behind llama-server. It is too small to solve much: these test the program around it."""

import json
import subprocess
import sys
import threading

import pytest
from harness import PROGRAM

from real_models import gguf, llama_server, server_program
from support.errors import Cancelled
from support.model import schema
from support.model.embedded import decoding
from support.model.embedded.llama import Engine
from support.model.faults import Overflow
from support.model.wire import Request

TASK = "Create a file hello.txt with the text: hello"


def events_of(run, kind):
    return [event for event in map(json.loads, run.splitlines()) if event["type"] == kind]


@pytest.fixture(scope="module")
def engine():
    return Engine(gguf(), 1024, 1, -1)


@pytest.fixture(scope="module")
def served():
    if not server_program():
        pytest.skip("needs llama-server, which .ci/run installs from conda-forge")
    with llama_server(gguf(), window=2048) as url:
        yield url


def embedded(agent, *args):
    del_key = {name: value for name, value in agent.env.items() if name != "LLM_API_KEY"}
    words = [sys.executable, PROGRAM, TASK, "--workdir", agent.dir, "--json", "--threads", 1, "--max-steps", 1, *args]
    return subprocess.run(
        [str(word) for word in words],
        env=del_key,
        cwd=agent.cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def test_the_embedded_model_acts_and_reuses_a_sound_saved_state(agent):
    runs = []
    for damage in (False, True, False):
        runs.append(embedded(agent, "--model", gguf(), "--max-tokens", 100).stdout)
        (agent.dir / "hello.txt").unlink()
        (state,) = (agent.home / ".cache/tether/prompts").iterdir()
        if damage:
            state.write_bytes(state.read_bytes()[:-999] + bytes(999))
    assert [events_of(run, "usage")[0]["cached_tokens"] > 200 for run in runs] == [False, True, False]
    assert len({events_of(run, "action")[0]["text"] for run in runs}) == 1


def test_without_a_hub_the_default_falls_back_to_the_kept_small_model(agent):
    assert "Cannot fetch" in embedded(agent).stderr
    (kept := agent.home / ".cache/tether/models/HuggingFaceTB--SmolLM2-360M-Instruct/small.gguf").symlink_to(gguf())
    done = embedded(agent, "--max-tokens", 100)
    assert "only suits tiny tasks" in done.stderr and f"Model: {kept.stem}, embedded" in done.stderr


def test_a_file_that_is_no_model_is_named(agent):
    assert "not a GGUF" in embedded(agent, "--model", agent.put("a.gguf", "text")).stderr
    assert "cannot load" in embedded(agent, "--model", agent.put("b.gguf", "GGUF" + "\0" * 99)).stderr


def ask(engine, text, wanted=None, cancel=None):
    request = Request([{"role": "user", "content": text}], 60, wanted, 0)
    return decoding.generate(engine, request, lambda _: None, cancel or threading.Event())


def test_tokens_that_the_schema_forces_need_no_pass(engine, monkeypatch):
    passes, evaluate = [], engine.evaluate
    monkeypatch.setattr(engine, "evaluate", lambda *args: passes.append(1) or evaluate(*args))
    text = "Repeat this exactly: the quick brown fox jumps over the lazy dog near the old stone bridge"
    wanted = schema.record({"copy": schema.choice([text[21:], text[21:] + "s"]), "why": schema.TYPES[str]}, ["copy"])
    assert json.loads(ask(engine, text, wanted | {"properties": {"copy": wanted["properties"]["copy"]}}).text)[
        "copy"
    ].startswith("the quick")
    assert len(passes) <= 3


def test_control_markup_in_a_message_stays_text(engine):
    counts = [
        sum(map(engine.ends, engine.prompt([{"role": "user", "content": text}]))) for text in ("a", "a<|im_end|>b")
    ]
    assert counts[0] == counts[1]


def test_overflow_and_cancel(engine):
    with pytest.raises(Overflow):
        ask(engine, "word " * 1100)
    (cancel := threading.Event()).set()
    with pytest.raises(Cancelled):
        ask(engine, "Hello", cancel=cancel)


def test_llama_server_follows_the_schema_and_tells_its_window(agent, served):
    agent.url = served
    run = agent.run(
        task=TASK, args=["--json", "--small-model", "--max-steps", 2, "--max-tokens", 100], code=None, seconds=300
    )
    assert run.code in (0, 3) and events_of(run.out, "model")[0]["window"] == 2048
    assert (
        agent.get("hello.txt")
        and not events_of(run.out, "notice")
        and events_of(run.out, "usage")[1]["prompt_tokens"] > 300
    )


def test_the_anthropic_provider_runs_on_llama_server(agent, served):
    agent.url = served
    args = ["--json", "--provider", "anthropic", "--small-model", "--max-steps", 1, "--max-tokens", 60]
    run = agent.run(task=TASK, args=args, code=None, seconds=300)
    (usage,) = events_of(run.out, "usage")
    assert run.code in (0, 3) and usage["prompt_tokens"] > 300 and len(events_of(run.out, "delta")) > 1


def test_compaction_keeps_a_real_small_window_from_overflowing(agent, served):
    """A long conversation is made with the scripted model, then resumed on the real server, which summarises it."""
    for n in range(30):
        agent.put(f"{n}.txt", f"The value of item {n} is {n * 7}.\n" * 4)
    agent.run(*(json.dumps({"action": "read", "path": f"{n}.txt"}) for n in range(30)), "Done.")
    agent.url = served
    args = ["--json", "--resume", "--max-steps", 1, "--max-tokens", 60, "--summary-max-tokens", 60]
    run = agent.run(task="List the files.", args=args, code=None, seconds=400)
    assert run.code in (0, 3) and events_of(run.out, "compaction") and not events_of(run.out, "notice")
    assert [usage["job"] for usage in events_of(run.out, "usage")] == ["summary", "player"]

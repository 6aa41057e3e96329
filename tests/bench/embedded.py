"""The embedded model beside llama-server, with the same GGUF, threads, prompts and schema.

python tests/bench/embedded.py [--model REPOSITORY-OR-FILE] [--threads N]
"""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import server
from program import PROGRAM, medians, row

import llm
import providers
from real_models import gguf, llama_server
from support.model.embedded import decoding, models
from support.model.embedded.llama import Engine
from support.model.wire import Request
from support.setup import config

# Each instruction takes a read, an edit and an answer; the first ten steps are timed.
FILES = {
    f"{name}.py": f"NAME = '{name}'\nPORT = 80{n}0\nWORKERS = {n + 2}\nDEBUG = True\n"
    for n, name in enumerate(("web", "mail", "jobs", "auth"))
}
TASKS = [f"In {name}, change WORKERS to {n + 11}." for n, name in enumerate(FILES)]
STEPS = 10
WINDOW = 8192


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, text in FILES.items():
        (folder / name).write_text(text)


def first_action(folder, *flags):
    fresh(folder)
    command = [*PROGRAM, TASKS[0], "--workdir", folder, "--json", "--quiet", "--small-model", *flags]
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        assert any(json.loads(line)["type"] == "action" for line in process.stdout)
        process.kill()


def record(folder, flags):
    """The requests of a real ten-step conversation on the embedded model, so that both sides get the same ones."""
    fresh(folder)
    requests = []
    with llm.Agent(config.load({"workdir": str(folder), **flags}, print), lambda _: "n") as agent:
        send = agent.provider.send
        agent.provider.send = lambda request, *more: requests.append(request) or send(request, *more)
        for task in TASKS:
            agent.run(task)
    assert len(requests) >= STEPS and any((folder / name).read_text() != text for name, text in FILES.items())
    return requests[:STEPS]


def replay(settings, requests):
    """Seconds for all requests; tokens a second after each first token; and the share of the prompt read again."""
    provider, cancel = providers.connect(settings), threading.Event()
    provider.complete(requests[0], lambda *_, **__: None, cancel)  # both sides start with the examples in their cache
    began, writing, written, again, known, total = time.perf_counter(), 0, 0, 0, 0, 0
    for request in requests:
        marks = []
        reply = provider.complete(request, lambda *_, marks=marks, **__: marks.append(time.perf_counter()), cancel)
        writing += marks[-1] - marks[0]
        written += reply.completion_tokens - 1
        again += max(0, known - reply.cached_tokens)
        total += max(0, reply.prompt_tokens - reply.cached_tokens)
        known = reply.prompt_tokens + reply.completion_tokens - 1
    return time.perf_counter() - began, written / writing, 100 * again / total


def drafts(model, threads, repeats):
    """What drafts save when a reply copies much of the prompt, as a rewrite of a file does."""
    engine, usual = Engine(model, WINDOW, threads, 0), decoding.Drafter.continuation
    text = "".join(FILES.values())
    request = Request([{"role": "user", "content": f"Repeat this file exactly:\n{text}"}], 80, temperature=0)

    def timed(continuation):
        decoding.Drafter.continuation, began = continuation, time.process_time()
        decoding.generate(engine, request, lambda _: None, threading.Event())
        return time.process_time() - began

    timed(usual)
    got = medians(repeats, drafted=lambda: timed(usual), plain=lambda: timed(lambda *_: []))
    row("CPU time to copy a file", got["drafted"], got["plain"], "embedded without drafts", 1, "s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=models.FALLBACK)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--drafts", action="store_true", help="measure only what drafts save")
    args = parser.parse_args()
    model = gguf(args.model)
    if args.drafts:
        return drafts(model, args.threads, args.repeats)
    server.provide()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        folder, flags = (
            Path(scratch) / "work",
            {"provider": "embedded", "model": str(model), "threads": args.threads, "context": WINDOW},
        )
        requests = record(folder, flags)

        def embedded_start():
            began = time.perf_counter()
            first_action(
                folder, "--provider", "embedded", "--model", model, "--threads", args.threads, "--context", WINDOW
            )
            return time.perf_counter() - began

        def served():
            began = time.perf_counter()
            with llama_server(model, WINDOW, args.threads) as url:
                first_action(folder, "--endpoint", url)
                return time.perf_counter() - began, *replay(config.load({"endpoint": url}, print), requests)

        def embedded():
            return replay(config.load(flags, print), requests)

        got = medians(args.repeats, start=embedded_start, served=served, embedded=embedded)
    print("| What | Embedded | Beside | Ratio | Limit |\n|---|---|---|---|---|")
    row("start to first action, second run in a folder", got["start"], got["served"][0], "`llama-server`", 1 / 2, "s")
    row("time a token under the schema", 1000 / got["embedded"][1], 1000 / got["served"][2], "`llama-server`", 1)
    row("ten steps that edit files", got["embedded"][0], got["served"][1], "`llama-server`", 1 / 1.3, "s")
    print(f"| prompt tokens evaluated again, of all evaluated | {got['embedded'][2]:.1f}% | | | 5% |")


if __name__ == "__main__":
    main()

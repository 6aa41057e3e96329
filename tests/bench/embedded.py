"""The embedded model beside llama-server, with the same GGUF, threads and requests.

python tests/bench/embedded.py [--model REPOSITORY-OR-FILE] [--threads N] [--only ID,ID]
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import server
from bench.everyday import run, suite
from program import medians, row

import llm
import providers
from real_models import gguf, llama_server
from support.model.embedded import kernels
from support.setup import config

TASKS = "shop-remove,todo-order,logstats-clients"  # a feature, a bug behind failing tests, and two parts
WINDOW = 8192


def record(task, flags):
    """The requests that the embedded model gets in a real run of the task."""
    requests = []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = Path(scratch, task.project)
        suite.set_up(task, folder)
        run.commit_all(folder)
        settings = config.load({"workdir": str(folder), "trust_level": 3, **flags}, print)
        with llm.Agent(settings, lambda _: "n") as agent:
            send = agent.provider.send
            agent.provider.send = lambda request, *more: requests.append(request) or send(request, *more)
            agent.run(task.request)
    return requests


def replay(flags, requests):
    """Seconds for all requests, from an empty cache and with the model loaded; and the tokens read and written."""
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        provider, cancel = providers.connect(config.load(flags, print)), threading.Event()
        provider.prepare(ignore, cancel)
        began = time.perf_counter()
        replies = [provider.complete(request, ignore, cancel) for request in requests]
        seconds = time.perf_counter() - began
    read = sum(reply.prompt_tokens - reply.cached_tokens for reply in replies)
    return seconds, read, sum(reply.completion_tokens for reply in replies)


def replay_without_bfloat16(flags, requests):
    with mock.patch.object(kernels, "features", return_value=kernels.features() - {"AVX512_BF16"}):
        return replay(flags, requests)


def in_own_process(function, *arguments):
    """A loaded model keeps its memory until its process ends."""
    with multiprocessing.Pool(1) as pool:
        return pool.apply(function, arguments)


def ignore(*_, **__):
    pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default=TASKS, metavar="ID,ID", help="tasks of the tuning set")
    args = parser.parse_args()
    model = gguf(args.model)
    server.provide()
    flags = {"provider": "embedded", "model": str(model), "threads": args.threads, "context": WINDOW}
    tasks = {task.id: task for task in suite.load("tuning")}
    os.environ["PATH"] = suite.environment()["PATH"]
    with tempfile.TemporaryDirectory() as state, mock.patch.dict(os.environ, XDG_STATE_HOME=state):
        requests = [each for name in args.only.split(",") for each in in_own_process(record, tasks[name], flags)]

    def served():
        with llama_server(model, WINDOW, args.threads, "--reasoning", "off") as url:  # as in the embedded model
            return replay({"endpoint": url}, requests)

    trials = {"served": served, "embedded": lambda: in_own_process(replay, flags, requests)}
    if "AVX512_BF16" in kernels.features():
        trials["without"] = lambda: in_own_process(replay_without_bfloat16, flags, requests)
    got = medians(args.repeats, **trials)
    print("| What | Embedded | Beside | Ratio | Limit |\n|---|---|---|---|---|")
    row(f"{len(requests)} requests", got["embedded"][0], got["served"][0], "`llama-server`", 0.6, "s")
    if "without" in got:
        row("the same without AVX512-BF16", got["without"][0], got["served"][0], "`llama-server`", 0.6, "s")
    for name, (_, read, written) in got.items():
        print(f"{name}: {read:.0f} tokens read, {written:.0f} written", file=sys.stderr)


if __name__ == "__main__":
    main()

"""Rate the `small` guidance on tuning tasks: whole, and with each of its mechanisms taken away.

python tests/bench/everyday/mechanisms.py [MECHANISM ...] --model MODEL.gguf --out FOLDER [run.py's options]

A mechanism is rated on the kinds of task that it is there for. Runs share their replies, so one costs only from the
request on in which it differs from the others, and a second call with the same FOLDER goes on where the first ended.
"""

import json
import sys
from argparse import Namespace
from itertools import takewhile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path[1:1] = [str(ROOT), str(ROOT / "tests")]

from bench.everyday import run, suite  # noqa: E402

KINDS = {
    "files": ("feature", "question"),
    "lookup": ("two-part", "question"),
    "plain-edits": ("feature", "two-part"),
    "sound-text": ("feature", "bug", "two-part"),
    "rename": ("rename",),
    "fix": ("bug",),
    "few-choices": ("feature", "two-part", "question"),
    "reminder": ("rename", "two-part"),
    "verify": ("feature", "two-part"),
}
SECONDS = 3600  # shared replies take no time, so what ends a run is the limit on requests
REQUESTS = 10
REQUESTS_FOR_A_BUG = 14  # the first test run, an edit and its test, two repairs, one retry and the end


def rate(task, mechanism, options):
    out = options.out / (mechanism or "whole")
    kept = out / f"{task.id}.json"
    if not kept.exists():
        out.mkdir(parents=True, exist_ok=True)
        requests = REQUESTS_FOR_A_BUG if task.kind == "bug" else REQUESTS
        flags = [
            "--guidance",
            "small",
            "--replies",
            options.out / "replies",
            "--requests",
            str(requests),
            *options.flags,
        ]
        if mechanism:
            flags += ["--without", mechanism]
        changed = {"out": out, "flags": flags, "program": suite.HERE / "without.py", "seconds": SECONDS}
        result = run.rate(task, Namespace(**vars(options) | changed))
        print(f"{out.name:12} {run.describe(result)}", file=sys.stderr, flush=True)
        kept.write_text(json.dumps(result))
    return json.loads(kept.read_text())


def figures(results):
    return (
        sum(result["solved"] for result in results),
        sum(not result["solved"] and result["exit"] == 0 for result in results),
        sum(result["requests"] for result in results),
        sum(result["completion_tokens"] for result in results),
    )


def main():
    mechanisms = list(takewhile(lambda word: word in KINDS, sys.argv[1:]))
    options = run.parse(sys.argv[1 + len(mechanisms) :])
    print("| With / without | Tasks | Solved | Misses that exited 0 | Requests | Tokens written |")
    print("|---|---|---|---|---|---|")
    for mechanism in mechanisms or KINDS:
        tasks = [task for task in options.tasks if task.kind in KINDS[mechanism]]
        whole = figures([rate(task, None, options) for task in tasks])
        without = figures([rate(task, mechanism, options) for task in tasks])
        pairs = " | ".join(f"{one:,} / {other:,}" for one, other in zip(whole, without, strict=True))
        print(f"| {mechanism} | {len(tasks)} | {pairs} |", flush=True)


if __name__ == "__main__":
    main()

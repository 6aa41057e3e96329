"""The program's own cost, on a scripted endpoint, beside pi, codex, mini-swe-agent and aider. No model is involved.

The peers are installed into environments of their own. Then all runs in a network namespace that has only loopback.

python tests/bench/program.py [start] [steps] [memory] [long] [tree]
"""

import argparse
import json
import os
import pty
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from pathlib import Path
from statistics import median

import peers

PROGRAM = [sys.executable, str(Path(__file__).resolve().parents[2] / "llm.py")]
DONE = json.dumps({"action": "final", "message": "Done."})


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def send(self, text, kind="application/json"):
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}\r\n\r\n"
        self.wfile.write((head + text).encode())

    def do_GET(self):
        self.send(json.dumps({"data": [{"id": "mock", "max_model_len": self.server.window}]}))

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        arrived, request = time.perf_counter(), json.loads(body)
        if self.path.endswith("/responses"):
            server.times.append((arrived, arrived))
            return self.send_error(400)
        time.sleep(server.delay)
        summary = b"Now write the summary" in body
        reply = "A summary." if summary else server.script[min(len(server.times), len(server.script) - 1)]
        usage = {"prompt_tokens": len(json.dumps(request["messages"])) // 4, "completion_tokens": 5, "total_tokens": 5}
        head = {"id": "c", "created": 1, "model": "mock"}
        if request.get("stream"):
            delta, reason = {"content": reply}, "stop"
            if isinstance(reply, dict):  # a native call
                call = {"index": 0, "id": f"call_{len(server.times)}", "type": "function", "function": reply}
                delta, reason = {"tool_calls": [call]}, "tool_calls"
            choices = [{"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": reason}]
            chunks = [*({"choices": [each]} for each in choices), {"choices": [], "usage": usage}]
            lines = [json.dumps(head | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks]
            answer = "".join(f"data: {line}\n\n" for line in [*lines, "[DONE]"]), "text/event-stream"
        else:
            call = {
                "id": f"call_{len(server.times)}",
                "type": "function",
                "function": {"name": "bash", "arguments": json.dumps({"command": reply})},
            }
            choice = {
                "index": 0,
                "finish_reason": "tool_calls",
                "message": {"role": "assistant", "content": "ok", "tool_calls": [call]},
            }
            answer = (json.dumps(head | {"object": "chat.completion", "choices": [choice], "usage": usage}),)
        if not summary:
            if len(server.times) in server.watched:
                status = Path(f"/proc/{server.pid}/status").read_text()
                server.resident.append(int(status.partition("VmRSS:")[2].split()[0]) / 1024)
            server.times.append((arrived, time.perf_counter()))
        self.send(*answer)


class Bench(ThreadingHTTPServer):
    def __init__(self, scratch):
        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()
        self.scratch, self.url = scratch, f"http://127.0.0.1:{self.server_port}/v1"
        self.env = peers.environment(scratch, self.url)
        self.folder = self.repository("small", {f"{n}.txt": f"{n:<39}\n" * 50 for n in range(3)})

    def handle_error(self, *_):
        pass  # a client that exits leaves its connection open

    def repository(self, name, contents):
        folder = self.scratch / name
        for file, text in contents.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        for words in (["init", "-q"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
            subprocess.run(["git", *words], cwd=folder, env=self.env, check=True)
        return folder

    def tether(self, *flags):
        return [
            *PROGRAM,
            "say hi",
            "--endpoint",
            self.url,
            "--trust-level",
            "3",
            "--sandbox",
            "require",
            "--max-steps",
            "9999",
            "--log",
            str(self.scratch / "log"),
            *flags,
        ]

    def run(self, command, script, folder=None, window=10**6, watched=(), delay=0, may_fail=False):
        """Sets `start` and `steps` in milliseconds, and `peak` in MB. A step runs from a reply to the next request."""
        self.script, self.times, self.window, self.watched, self.resident = script, [], window, watched, []
        self.delay = delay
        with (self.scratch / "output").open("w") as output:
            began = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=folder or self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            self.pid = process.pid
            _, status, used = os.wait4(process.pid, 0)
            process.returncode = status
        assert self.times if may_fail else (status, len(self.times)) == (0, len(script)), (
            self.scratch / "output"
        ).read_text()[-2000:]
        self.start, self.peak = 1000 * (self.times[0][0] - began), used.ru_maxrss / 1024
        self.steps = [1000 * (after[0] - before[1]) for before, after in pairwise(self.times)]
        return self

    def timed(self, *command, folder=None):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder or self.folder, env=self.env, stdout=subprocess.DEVNULL, check=True)
        return 1000 * (time.perf_counter() - began)

    def chat_prompt(self):
        master, slave = pty.openpty()
        began, seen = time.perf_counter(), b""
        env = self.env | {"TERM": "xterm"}
        process = subprocess.Popen(
            [*PROGRAM, "--endpoint", self.url], cwd=self.folder, env=env, stdin=slave, stdout=slave, stderr=slave
        )
        while b"%] >" not in seen:
            seen += os.read(master, 4096)
        taken = 1000 * (time.perf_counter() - began)
        process.kill()
        process.wait()
        os.close(master)
        os.close(slave)
        return taken


def act(action, **arguments):
    return json.dumps({"thought": "Next.", "action": action, **arguments})


class Series(float):
    """The median of some repeats, which remembers them."""

    def __new__(cls, values):
        series = super().__new__(cls, median(values))
        series.values = list(values)
        return series


def medians(repeats, **trials):
    """Each trial in turn, again and again. A trial returns a number or a tuple of them."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(repeats)]
    every = {name: [result[name] for result in results] for name in trials}
    return {
        name: tuple(map(Series, zip(*got, strict=True))) if isinstance(got[0], tuple) else Series(got)
        for name, got in every.items()
    }


def row(what, ours, other, name, limit=None, unit="ms"):
    """A limit is met only if it is met in every repeat."""
    pairs = zip(getattr(ours, "values", [ours]), getattr(other, "values", [other]), strict=False)
    ratios = [one / two for one, two in pairs]
    verdict = ""
    if limit:
        verdict = f"{limit:.2g}, met" if max(ratios) <= limit else f"{limit:.2g}, either side"
    if limit and min(ratios) > limit:
        verdict = f"{limit:.2g}, missed"
    ratio = f"{ours / other:.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
    print(f"| {what} | {ours:.1f} {unit} | {name}: {other:.1f} {unit} | {ratio} | {verdict} |", flush=True)


def many_files(count):
    return {f"p{n // 2500}/m{n // 50}/f{n}.py": f"def f{n}():\n    return {n}\n" for n in range(count)}


def start(bench, repeats):
    folder = bench.repository("medium", many_files(5000))
    trials = {
        "tether": lambda: bench.run(bench.tether(), [DONE], folder).start,
        "pi": lambda: bench.run(peers.pi(bench.scratch, bench.url, "say hi"), ["hi"], folder).start,
        "codex": lambda: bench.run(peers.codex(bench.scratch, bench.url, "say hi"), [], folder, may_fail=True).start,
        "chat": bench.chat_prompt,
    }
    medians(1, **trials)
    got = medians(repeats, **trials)
    row("start to first request, in 5,000 files", got["tether"], got["pi"], "pi", 0.6)
    row("start to first request, in 5,000 files", got["tether"], got["codex"], "codex")
    row("start to the chat prompt", got["chat"], got["pi"], "pi's first request")


def steps(bench, repeats):
    def step(command, script):
        return median(bench.run(command, script).steps)

    # Each action differs a little, or Tether would stop the run as going round in circles.
    cats = [f"cat 0.txt # {n}" for n in range(30)]
    reads = [{"name": "read", "arguments": json.dumps({"path": "0.txt", "limit": 99 + n})} for n in range(30)]
    got = medians(
        repeats,
        pi=lambda: step(peers.pi(bench.scratch, bench.url, "say hi"), [*reads, "hi"]),
        read=lambda: step(bench.tether(), [*(act("read", path="0.txt", end=99 + n) for n in range(30)), DONE]),
        mini=lambda: step(peers.mini(bench.scratch, "say hi"), [*cats, peers.SUBMIT]),
        shell=lambda: step(bench.tether(), [*(act("shell", command=cat) for cat in cats), DONE]),
    )
    row("a `read` step, steps 1-30", got["read"], got["pi"], "pi", 0.6)
    row("a `shell` step, steps 1-30", got["shell"], got["mini"], "mini-swe-agent", 0.6)


def memory(bench, repeats):
    flood = "yes filler | head -c 200000000"
    got = medians(
        repeats,
        tether=lambda: bench.run(bench.tether(), [DONE]).peak,
        flooded=lambda: bench.run(bench.tether(), [act("shell", command=flood), DONE]).peak,
        mini=lambda: bench.run(peers.mini(bench.scratch, "say hi"), [peers.SUBMIT]).peak,
        aider=lambda: bench.run(peers.aider(bench.scratch, "say hi"), ["hi"]).peak,
    )
    smaller = min(("mini", "aider"), key=got.get)
    row("peak memory", got["tether"], got[smaller], smaller, 1 / 3, "MB")
    row(
        "peak memory, a command prints 200 MB", got["flooded"], got[smaller], f"{smaller}, no such command", 1 / 3, "MB"
    )


def long(bench, repeats):
    def trial():
        script = [*(act("read", path="0.txt", end=99 + n) for n in range(3000)), DONE]
        bench.run(bench.tether(), script, window=16_384, watched=(300, 3000))
        return sum(bench.steps[100:500]) / 400, sum(bench.steps[2600:]) / 400, *bench.resident

    early, late, small, large = medians(repeats, trial=trial)["trial"]
    row("mean step, compactions included, steps 2,600-3,000", late, early, "steps 100-500", 1.2)
    row("memory at step 3,000", large, small, "at step 300", 1.2, "MB")


def tree(bench, repeats):
    folder = bench.repository("large", many_files(50_000))

    def step(make, where=folder):
        return median(bench.run(bench.tether(), [*map(make, range(8)), DONE], where).steps[1:])

    def touch(n):
        return act("shell", command=f"echo {n} > touched")

    def first_command(delay):
        shutil.rmtree(bench.scratch / "home/.local/state", ignore_errors=True)
        return bench.run(bench.tether(), [touch(0), DONE], folder, delay=delay).steps[0]

    row("the first command in 50,000 files, after a reply of 10 s", first_command(10), first_command(0), "after none")
    got = medians(
        repeats,
        ls=lambda: step(lambda n: act("ls", path="./" * (n + 1))),
        grep=lambda: step(lambda n: act("grep", pattern=f"return 4999{n}")),
        large=lambda: step(touch),
        small=lambda: step(touch, bench.folder),
        files=lambda: bench.timed("git", "ls-files", folder=folder),
        search=lambda: bench.timed("git", "grep", "return 49990", folder=folder),
        status=lambda: bench.timed("git", "status", folder=folder),
    )
    row("`ls` in 50,000 files", got["ls"], got["files"], "`git ls-files`", 3)
    row("`grep` in 50,000 files", got["grep"], got["search"], "`git grep`", 3)
    row(
        "what undo adds to a `shell` step in 50,000 files",
        Series([large - small for large, small in zip(got["large"].values, got["small"].values, strict=True)]),
        got["status"],
        "`git status`",
        1,
    )


def main():
    parts = {part.__name__: part for part in (start, steps, memory, long, tree)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    peers.install_and_isolate([*peers.PACKAGES, *peers.FROM_NPM])
    scratch = Path(tempfile.mkdtemp(dir="/var/tmp"))
    try:
        bench = Bench(scratch)
        print("| What | Tether | Beside | Ratio | Limit |\n|---|---|---|---|---|")
        for name in args.parts or parts:
            parts[name](bench, args.repeats)
    finally:
        shutil.rmtree(scratch)


if __name__ == "__main__":
    main()

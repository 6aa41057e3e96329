"""Rate Tether or aider on everyday tasks in small projects or published packages. Flags after `--` go to the agent."""

import argparse
import json
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path[1:1] = [str(ROOT), str(ROOT / "tests")]

from bench.everyday import drivers, engine_server, suite  # noqa: E402


def parse(words):
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", help="a .gguf file, or with --endpoint the model's name")
    parser.add_argument("--agent", choices=["tether", "aider"], default="tether")
    parser.add_argument("--set", choices=suite.SETS, default="tuning")
    parser.add_argument("--only", metavar="ID,ID", help="run these tasks only")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--check", action="store_true", help="give the agent the project's test command")
    parser.add_argument("--all-files", action="store_true", help="add every file of the project to aider's chat")
    parser.add_argument("--endpoint", metavar="URL", help="use this server instead of loading the model")
    parser.add_argument("--program", type=Path, default=ROOT / "llm.py", help="the llm.py to rate")
    parser.add_argument("--out", type=Path, help="the folder for events, errors and diffs (default: a new one)")
    parser.add_argument("--seconds", type=float, default=600, help="the time limit of a task")
    split = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:split])
    options.flags = words[split + 1 :]

    if not options.endpoint:
        if not options.model or not Path(options.model).is_file():
            parser.error("give --model an existing .gguf file, or give --endpoint")
        options.model = Path(options.model).absolute()
    options.program = options.program.resolve()
    if not options.program.is_file():
        parser.error(f"{options.program} does not exist")
    tasks = {task.id: task for task in suite.load(options.set)}
    wanted = options.only.split(",") if options.only else list(tasks)
    unknown = [name for name in wanted if name not in tasks]
    if unknown:
        parser.error(f"the {options.set} set has no task {', '.join(unknown)}")
    options.tasks = [tasks[name] for name in wanted]
    options.out = (options.out or Path(tempfile.mkdtemp(prefix="everyday-out-", dir="/var/tmp"))).resolve()
    return options


def server_for_aider(options):
    """A server for each task, so that a reply cut off at the time limit cannot hold up the next task."""
    if options.endpoint:
        return nullcontext(options.endpoint)
    return engine_server.serving(options.model, drivers.AIDER_WINDOW, options.threads)


def rate(task, options):
    # Not under /tmp, which a sandbox may replace or leave writable.
    with tempfile.TemporaryDirectory(prefix="everyday-", dir="/var/tmp") as scratch:
        folder = Path(scratch, task.source.name)
        Path(scratch, "home").mkdir()
        suite.set_up(task, folder)
        if task.kind != "merge":
            suite.commit_all(folder)
        start = suite.git(folder, "rev-parse", "HEAD").decode().strip()
        began = time.monotonic()
        if options.agent == "aider":
            with server_for_aider(options) as endpoint:
                outcome = drivers.aider(task, folder, options, endpoint)
        else:
            outcome = drivers.tether(task, folder, options)
        seconds = time.monotonic() - began
        missed = suite.why_missed(task, folder, outcome.answer)
        # A git command that was stopped at the time limit leaves its lock behind.
        (folder / ".git/index.lock").unlink(missing_ok=True)
        suite.git(folder, "add", "-A")
        (options.out / f"{task.id}.diff").write_bytes(suite.git(folder, "diff", "--cached", start))
    return {
        "id": task.id,
        "kind": task.kind,
        "solved": missed is None,
        "why_missed": missed,
        "exit": "timeout" if outcome.status is None else outcome.status,
        "requests": len(outcome.usages),
        "prompt_tokens": sum(usage["prompt_tokens"] for usage in outcome.usages),
        "completion_tokens": sum(usage["completion_tokens"] for usage in outcome.usages),
        "seconds": round(seconds),
    }


def describe(result):
    verdict = "solved" if result["solved"] else "MISSED"
    figures = (
        "exit {exit}  {requests:2} requests  {prompt_tokens:6} prompt  {completion_tokens:5} completion  {seconds:3} s"
    )
    line = f"{result['id']:25} {result['kind']:8} {verdict}  {figures.format(**result)}"
    if result["why_missed"]:
        line += f"  ({result['why_missed']})"
    return line


def summarise(results):
    solved = sum(result["solved"] for result in results)
    silent = sum(not result["solved"] and result["exit"] == 0 for result in results)
    text = f"Solved {solved} of {len(results)}. Misses that exited 0: {silent}."
    if solved:
        tokens = sum(result["prompt_tokens"] for result in results) / solved
        requests = sum(result["requests"] for result in results) / solved
        text += f" Per solved task, misses included: {tokens:.0f} prompt tokens, {requests:.1f} requests."
    return text


def main():
    options = parse(sys.argv[1:])
    options.out.mkdir(parents=True, exist_ok=True)
    if options.agent == "aider":
        drivers.install_aider()
    print(f"{options.agent} on the {options.set} set; records are in {options.out}", flush=True)
    results = []
    for task in options.tasks:
        results.append(rate(task, options))
        print(describe(results[-1]), flush=True)
        (options.out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    print(summarise(results), flush=True)


if __name__ == "__main__":
    main()

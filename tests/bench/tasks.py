"""Rate a model on thirty small tasks. Flags that this script does not know go to Tether.

python tests/bench/tasks.py --endpoint http://localhost:9931 --small-model
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from held_out import HELD_OUT
from practice import PRACTICE
from task_list import TUNING

ROOT = Path(__file__).resolve().parents[2]
SETS = {"tuning": TUNING, "held-out": HELD_OUT, "practice": PRACTICE}
USUAL = ("tuning", "held-out")
STEPS = 8


def tether(flags):
    def attempt(task, folder, scratch):
        command = [
            sys.executable,
            ROOT / "llm.py",
            task.text,
            "--workdir",
            folder,
            "--trust-level",
            "3",
            "--json",
            "--quiet",
        ]
        command += ["--max-steps", str(STEPS), "--max-tokens", "256", *flags]
        env = os.environ | {"XDG_STATE_HOME": str(scratch / "state")}
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env=env)
        events = [json.loads(line) for line in done.stdout.splitlines()]
        if done.returncode not in (0, 3):
            sys.exit(done.stderr)
        steps = [event["text"] for event in events if event["type"] in ("action", "bad_reply")]
        return events[-1]["message"] if done.returncode == 0 else "", steps

    return attempt


def rate(tasks, attempt, verbose=False):
    """The names of the tasks that `attempt` solves."""
    solved = []
    for task in tasks:
        with tempfile.TemporaryDirectory() as name:
            scratch, began = Path(name), time.monotonic()
            (folder := scratch / "work").mkdir()
            for file, text in task.files.items():
                (folder / file).write_text(text)
            answer, steps = attempt(task, folder, scratch)
            with suppress(subprocess.TimeoutExpired):
                solved += [task.name] * task.solved(folder, answer)
        if verbose:
            print(
                f"{'ok  ' if task.name in solved else 'MISS'} {task.name} ({time.monotonic() - began:.0f} s)",
                flush=True,
            )
            print("".join(f"       {step[:200]!a}\n" for step in steps if task.name not in solved), end="")
    return solved


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--set", choices=SETS, action="append")
    args, flags = parser.parse_known_args()
    for name in args.set or USUAL:
        print(f"{name}: {len(rate(SETS[name], tether(flags), verbose=True))} of {len(SETS[name])} solved")


if __name__ == "__main__":
    main()

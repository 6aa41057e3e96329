"""Task success on one llama-server: Tether, Tether with each aid of --small-model taken away, and mini-swe-agent.

python tests/bench/aids.py [--model REPOSITORY-OR-FILE] [--threads N] [--set NAME] [ROW ...]
"""

import argparse
import json
import subprocess
from contextlib import suppress

import peers
import server
from tasks import SETS, STEPS, USUAL, rate, tether

from real_models import gguf, llama_server
from support.model.embedded import models
from support.setup.settings import AIDS


def mini(url):
    def attempt(task, folder, scratch):
        """Its last words and what it submits both count as its answer."""
        limits = [
            "-c",
            "mini.yaml",
            "-c",
            f"agent.step_limit={STEPS}",
            "-c",
            "model.model_kwargs.max_tokens=256",
            "-c",
            "model.model_kwargs.temperature=0",
        ]
        # It has no sandbox of its own.
        sandbox = [
            "bwrap",
            "--die-with-parent",
            "--unshare-pid",
            "--ro-bind",
            "/",
            "/",
            "--dev",
            "/dev",
            "--proc",
            "/proc",
            "--bind",
            scratch,
            scratch,
            "--cap-drop",
            "ALL",
        ]
        env = peers.environment(scratch, url) | {"TMPDIR": str(scratch)}
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [*sandbox, *peers.mini(scratch, task.text, *limits)],
                cwd=folder,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=600,
            )
        record = json.loads((scratch / "trajectory.json").read_text())
        said = [str(message.get("content") or "") for message in record["messages"] if message["role"] == "assistant"]
        return "\n".join([*said[-1:], record["info"].get("submission") or ""]), [*said, record["info"]["exit_status"]]

    return attempt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"all, none, mini, or the aid to take away: {', '.join(AIDS)}")
    parser.add_argument("--model", default=models.FALLBACK)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--set", choices=SETS, action="append")
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    model = gguf(args.model)
    server.provide()
    peers.install_and_isolate(["mini"])
    with llama_server(model, 8192, args.threads) as url:
        small = ["--endpoint", url, "--small-model"]
        attempts = {"all": tether(small)} | {aid: tether([*small, "--small-model-without", aid]) for aid in AIDS}
        attempts |= {"none": tether(["--endpoint", url]), "mini": mini(url)}
        for name in args.rows or attempts:
            scores = [
                f"{each}: {len(rate(SETS[each], attempts[name], args.verbose))} of {len(SETS[each])}"
                for each in args.set or USUAL
            ]
            print(f"{'without ' * (name in AIDS)}{name}: {', '.join(scores)}", flush=True)


if __name__ == "__main__":
    main()

"""Quantise a model in a process of its own. It takes minutes, and llama.cpp offers no other way to stop it."""

import os
import subprocess
import sys
from pathlib import Path

from support.errors import Failure


def in_a_process(source: Path, target: Path) -> None:
    """If it fails or is interrupted, no part of the target is left."""
    words = [sys.executable, "-P", "-m", __name__, str(source), str(target)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    try:
        done = subprocess.run(words, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if done.returncode:
            raise Failure(done.stderr.strip()[-500:] or f"Quantising {source} ended with status {done.returncode}.")
    except BaseException:
        target.unlink(missing_ok=True)
        raise


if __name__ == "__main__":
    try:
        from support.model.embedded.llama import quantise

        quantise(Path(sys.argv[1]), Path(sys.argv[2]))
    except Failure as failure:
        sys.exit(str(failure))

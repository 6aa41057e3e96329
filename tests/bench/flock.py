"""How much longer a flock takes for 8 parts than for 1, on a scripted model that takes a second a reply.

Run: python tests/bench/flock.py [REPEATS]
"""

import os
import re
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import DONE, Agent, act

REPLY_SECONDS = 1
TARGET = 2


def seconds_for(parts: int) -> float:
    """The whole command: the split, then a write, a final and a verdict for each part, the merge and the accept."""

    def reply(request: dict) -> str:
        time.sleep(REPLY_SECONDS)
        system, instruction, *later = (message["content"] for message in request["messages"])
        if '"split"' in system:
            return act("split", parts=[f"Write part{number}.txt" for number in range(parts)])
        if "You review" in system:
            return act("verdict", approved=True, feedback="Good.")
        return DONE if later else act("write", path=re.search(r"part\d+\.txt", instruction)[0], content="Done.\n")

    with Agent() as agent:
        for number in range(50):
            agent.put(f"src/module{number}.py", f"NUMBER = {number}\n")
        agent.commit_all()
        began = time.monotonic()
        agent.run(*[reply] * (1 + 3 * parts), args=["--flock", "8"], stdin="y\n", seconds=120)
        taken = time.monotonic() - began
        assert len(list(agent.dir.glob("part*.txt"))) == parts
    return taken


def main() -> int:
    repeats = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    one, eight = zip(*[(seconds_for(1), seconds_for(8)) for _ in range(repeats)], strict=True)
    for label, times in (("1 part ", one), ("8 parts", eight)):
        print(f"{label}  median {statistics.median(times):.2f} s  ({min(times):.2f} to {max(times):.2f})")
    ratio = statistics.median(eight) / statistics.median(one)
    print(f"ratio {ratio:.2f} (target: at most {TARGET}); {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())

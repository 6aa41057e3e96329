"""Time undo beside `cp -a`, and what it adds to a command beside `git status`.

    python tests/bench/undo.py [--files 20000] [--large 50000] [--repeats 3] [--pause 6]

Each pair is measured in turn, in the same folder, and the medians are compared.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT))

from support.workspace.tree import Tree  # noqa: E402
from support.workspace.undo.snapshots import Snapshots  # noqa: E402


def fill(folder, files):
    for number in range(files):
        path = folder / f"d{number // 100}" / f"f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{line} = {number * line}\n" for line in range(60)))


def seconds(*words, cwd=None):
    began = time.perf_counter()
    subprocess.run(words, cwd=cwd, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - began


def row(what, ours, peer, theirs):
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"| {what} | {ours * 1000:.1f} ms | {peer}: {theirs * 1000:.1f} ms | {ours / theirs:.2f} ({spread}) |")


def long_undo(scratch, files, repeats, pause):
    """The whole program, start-up included, puts back a deleted tree, and takes away a copied one."""
    work = scratch / "undo"
    fill(work / "src", files)
    program = (sys.executable, ROOT / "llm.py", "--workdir", work, "--undo")
    for what, command in (("deleted", ("rm", "-r", "src")), ("created", ("cp", "-a", "src", "more"))):
        undos, copies = [], []
        for number in range(repeats):
            with closing(Snapshots(Tree(work), lambda _: None)) as snapshots:
                with snapshots.watching():
                    subprocess.run(command, cwd=work, check=True)
                snapshots.finish()
            time.sleep(pause)
            undos.append(seconds(*program))
            assert sum(len(names) for *_, names in os.walk(work)) == files
            time.sleep(pause)
            copies.append(seconds("cp", "-a", work / "src", scratch / f"{what}{number}"))
        row(f"`--undo` of {files:,} {what} files", undos, "`cp -a`", copies)


def overhead(scratch, files, repeats):
    work = scratch / "large"
    fill(work, files)
    identity = ("-c", "user.name=Bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0")
    for words in (("init",), ("add", "."), ("commit", "-m", "All")):
        seconds("git", *identity, *words, cwd=work)
    with closing(Snapshots(Tree(work), lambda _: None)) as snapshots:
        began = time.perf_counter()
        with snapshots.watching():
            print(f"| the first snapshot of {files:,} files | {(time.perf_counter() - began) * 1000:.0f} ms | | |")
        for command in ("echo x >> d0/f0.py", "sed -i s/x/y/ d0/f0.py; echo x >> d0/f0.py"):
            added, statuses = [], []
            for _ in range(repeats * 3):
                began = time.perf_counter()
                with snapshots.watching():
                    own = seconds("sh", "-c", command, cwd=work)
                added.append(time.perf_counter() - began - own)
                statuses.append(seconds("git", "status", cwd=work))
            row(f"what undo adds to `{command.split()[0]}` in {files:,} files", added, "`git status`", statuses)
        began = time.perf_counter()
        snapshots.finish()
        print(f"| the scan at the end of that task | {(time.perf_counter() - began) * 1000:.0f} ms | | |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--large", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--pause", type=float, default=6, help="seconds; ext4 is slow to reuse inodes just freed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        os.environ |= {"XDG_STATE_HOME": str(scratch / "state"), "XDG_CONFIG_HOME": str(scratch / "config")}
        print("| What | Tether | Beside | Ratio (range) |\n|---|---|---|---|")
        if args.files:
            long_undo(scratch, args.files, args.repeats, args.pause)
        if args.large:
            overhead(scratch, args.large, args.repeats)


if __name__ == "__main__":
    main()

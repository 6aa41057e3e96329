"""The embedded model on a real GPU: what it takes once it runs, and what Tether does when little memory is left.

python tests/bench/gpu_memory.py [growth] [crowded] [--left-free MB,MB] [--gpu-layers N]

It needs a GPU build of llama.cpp, one GPU with 16 GB free that nothing else is using, and 10 GB of disk.
"""

import argparse
import ctypes
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import random_weights
from program import PROGRAM
from random_weights import Shape

from support.model.embedded import gpu, llama

MB = 2**20
# Layers share their scratch space, so a few of them stand for a large model.
SHAPES = {
    "4B": Shape(layers=36, width=2560, inner=9728, heads=32),
    "4B in float16": Shape(layers=4, width=2560, inner=9728, heads=32, quantised=False),
    "32B": Shape(layers=4, width=5120, inner=25600, heads=64),
    "30B with experts": Shape(layers=4, width=2048, inner=768, heads=32, experts=128),
}
LEFT_FREE = "200,1000,2900,3300,3500,3700,3900,4200,4800,6000,9000,14000"


def growth(path, layers):
    """The bytes that the GPU loses after the window is made, to batches of many sizes, a full window and a restore."""
    engine, cancel = llama.Engine(path, None, None, layers), threading.Event()
    (before,) = gpu.free_memory()
    least = before
    sizes = [*range(1, 66), 100, 128, 200, llama.BATCH]
    filling = [llama.BATCH] * ((engine.window - 2 * sum(sizes)) // llama.BATCH) if layers < 0 else []
    random = np.random.default_rng(0)
    for size in [*sizes, *filling, *sizes]:
        rows = engine.evaluate(random.integers(0, 1000, size).tolist(), size if size <= 64 else 1, cancel)
        assert np.isfinite(rows).all()
        least = min(least, *gpu.free_memory())
    engine.restore(engine.state())
    assert engine.tokens
    return before - min(least, *gpu.free_memory())


def report_growth(models):
    print("| Shape | Layers on the GPU | Taken after the window is made | Margin |\n|---|---|---|---|")
    for name, path in models.items():
        for layers in (-1, SHAPES[name].layers - 1):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                taken = pool.apply_async(growth, (path, layers)).get(timeout=120)
            print(f"| {name} | {'all' if layers < 0 else layers} | {taken // MB} MB | {gpu.HEADROOM // MB} MB |")


@contextmanager
def leaving(free_bytes):
    """Hold the rest of the GPU's memory, as another program would."""
    ggml, pointer = gpu.ggml, ctypes.c_void_p
    for function in ("dev_by_type", "dev_buffer_type", "buft_alloc_buffer"):
        getattr(ggml, f"ggml_backend_{function}").restype = pointer
    kind = ggml.ggml_backend_dev_buffer_type(pointer(ggml.ggml_backend_dev_by_type(gpu.DEDICATED)))
    (free,) = gpu.free_memory()
    assert free > free_bytes, f"only {free // MB} MB are free"
    buffer = ggml.ggml_backend_buft_alloc_buffer(pointer(kind), ctypes.c_size_t(free - free_bytes))
    assert buffer, "the memory could not be taken"
    try:
        yield
    finally:
        ggml.ggml_backend_buffer_free(pointer(buffer))


def one_step(path, *flags):
    """Run the program for one step. Returns the window, whether the model replied, the exit status and what it said."""
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {f"XDG_{kind}_HOME": f"{scratch}/{kind}" for kind in ("CACHE", "CONFIG", "STATE")}
        os.mkdir(f"{scratch}/work")
        words = [*PROGRAM, "--provider", "embedded", "--model", path, "--json", *flags]
        words += ["--workdir", f"{scratch}/work", "--guidance", "tiny", "--max-steps", "1", "--max-tokens", "64"]
        done = subprocess.run([*words, "Say hello."], env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    window = next((event["window"] for event in events if event["type"] == "model"), "")
    said = [event["text"] for event in events if event["type"] == "error" or "GPU memory" in event.get("text", "")]
    said += [line for line in done.stderr.splitlines() if "error" in line.lower()][:1]
    has_replied = any(event["type"] == "usage" for event in events)
    return window, "yes" if has_replied else "no", done.returncode, " ".join(said)


def report_crowded(path, amounts, flags):
    print("| Left free | Window | A reply | Exit status | Said |\n|---|---|---|---|---|")
    for amount in amounts:
        with leaving(amount * MB):
            print(f"| {amount} MB |", " | ".join(map(str, one_step(path, *flags))), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["growth", "crowded"])
    parser.add_argument("--left-free", default=LEFT_FREE, metavar="MB,MB")
    parser.add_argument("--gpu-layers", metavar="N", help="for the runs of `crowded`")
    args = parser.parse_args()
    flags = ["--gpu-layers", args.gpu_layers] if args.gpu_layers else []
    llama.c.llama_log_set(llama._log, None)
    if len(gpu.free_memory()) != 1:
        sys.exit("This needs llama.cpp to see exactly one GPU. docs/embedded.md says how to build it for one.")
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        names = list(SHAPES) if "growth" in args.parts else ["4B"]
        models = {name: random_weights.write(Path(scratch, f"{name}.gguf"), SHAPES[name]) for name in names}
        if "growth" in args.parts:
            report_growth(models)
        if "crowded" in args.parts:
            report_crowded(models["4B"], [int(amount) for amount in args.left_free.split(",")], flags)


if __name__ == "__main__":
    main()

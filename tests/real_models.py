"""A real GGUF model and real servers for it, for tests and benchmarks."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

from support import places
from support.model.embedded import models

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def gguf(name=TINY):
    return models.find(name, lambda text: print(text, file=sys.stderr))


def random_hybrid(path):
    """A tiny LFM2, whose convolution layers are recurrent, with random weights and SmolLM2's vocabulary."""
    import gguf as format
    import numpy as np

    width, inner, words = 64, 128, 49152
    out = format.GGUFWriter(path, "lfm2")
    out.add_block_count(2)
    out.add_context_length(2048)
    out.add_embedding_length(width)
    out.add_feed_forward_length(inner)
    out.add_head_count(2)
    out.add_head_count_kv([0, 2])
    out.add_layer_norm_rms_eps(1e-5)
    out.add_shortconv_l_cache(3)
    for name, field in format.GGUFReader(gguf()).fields.items():
        if name.startswith("tokenizer."):
            out.add_key_value(name, field.contents(), *field.types)
    shapes = {"token_embd": (words, width), "token_embd_norm": (width,), "output": (words, width)}
    for block in ("blk.0", "blk.1"):
        shapes |= {f"{block}.attn_norm": (width,), f"{block}.ffn_norm": (width,), f"{block}.ffn_down": (width, inner)}
        shapes |= {f"{block}.ffn_gate": (inner, width), f"{block}.ffn_up": (inner, width)}
    shapes |= {"blk.0.shortconv.conv": (width, 3), "blk.0.shortconv.in_proj": (3 * width, width)}
    shapes |= {"blk.0.shortconv.out_proj": (width, width), "blk.1.attn_q_norm": (32,), "blk.1.attn_k_norm": (32,)}
    shapes |= {f"blk.1.attn_{name}": (width, width) for name in ("q", "k", "v", "output")}
    random = np.random.default_rng(0)
    for name, shape in shapes.items():
        weight = np.ones(shape) if len(shape) == 1 else random.normal(0, 0.3, shape)
        out.add_tensor(f"{name}.weight", weight.astype(np.float32))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return path


def server_program(name="llama-server"):
    return shutil.which(name, path=f"{os.environ['PATH']}:{places.cache_home()}/{name}/bin")


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@contextmanager
def serving(words, health_url, env=None):
    """Run a server, with its children, from when it answers until the block ends."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([str(word) for word in words], env=env, start_new_session=True, **quiet)
    try:
        deadline = time.monotonic() + 120
        while True:
            assert process.poll() is None and time.monotonic() < deadline, f"{words[0]} did not start"
            with suppress(OSError), urllib.request.urlopen(health_url, timeout=5):
                break
            time.sleep(0.01)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def llama_server(model, window=4096, threads=1, *flags):
    """The address of a server that is ready."""
    port = free_port()
    words = [server_program(), "-m", model, "--host", "127.0.0.1", "--port", port, *flags]
    with serving([*words, "-c", window, "-t", threads, "-np", 1, "--jinja"], f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}/v1"


@contextmanager
def ollama(model, home, window=4096):
    """The address of an Ollama that has the model under the name `tiny`, with a temperature of its own."""
    program, host = server_program("ollama"), f"127.0.0.1:{free_port()}"
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "OLLAMA_HOST": host, "OLLAMA_NO_CLOUD": "1"}
    # Ollama's default penalty on repetition would keep so small a model from copying the task's words.
    parameters = ["temperature 0.25", "num_thread 1", "repeat_penalty 1"]
    (home / "Modelfile").write_text("\nPARAMETER ".join([f"FROM {model}", *parameters]))
    with serving([program, "serve"], f"http://{host}/api/version", env | {"OLLAMA_CONTEXT_LENGTH": str(window)}):
        subprocess.run([program, "create", "tiny"], cwd=home, env=env, check=True, capture_output=True)
        yield f"http://{host}/v1"

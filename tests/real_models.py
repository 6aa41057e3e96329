"""A real GGUF model and a real llama-server, for tests and benchmarks."""

import os
import shutil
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


def server_program():
    return shutil.which("llama-server", path=f"{os.environ['PATH']}:{places.cache_home()}/llama-server/bin")


@contextmanager
def llama_server(model, window=4096, threads=1):
    """The address of a server that is ready."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    words = [
        server_program(),
        "-m",
        model,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "-c",
        window,
        "-t",
        threads,
        "-np",
        1,
        "--jinja",
    ]
    process = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        deadline = time.monotonic() + 120
        while True:
            assert process.poll() is None and time.monotonic() < deadline, "llama-server did not start"
            with suppress(OSError), urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5):
                break
            time.sleep(0.01)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()

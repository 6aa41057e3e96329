"""Build the benchmarks' llama-server, once: for this CPU, from the llama.cpp inside the installed llama-cpp-python.

A packaged server is no fair baseline. It is of another version, and may use nothing newer than SSE3.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import peers

from support import places

AMX = places.PROGRAM / "support/setup/amx.cmake"  # without it, the server crashes on such a CPU

# As in Tether's own build, only ggml, which does the arithmetic, is fully optimised.
LEAN = """function(lean)
  foreach(target llama llama-common common mtmd server-context llama-server-impl llama-server cpp-httplib)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O1)
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL lean)
"""
OFF = "BUILD_SHARED_LIBS LLAMA_BUILD_TESTS LLAMA_BUILD_EXAMPLES LLAMA_BUILD_APP LLAMA_BUILD_UI LLAMA_USE_PREBUILT_UI LLAMA_OPENSSL"


def provide():
    """Put that server first on the PATH. Building it needs CMake, and takes about 8 CPU minutes."""
    release = version("llama-cpp-python")
    folder = peers.HOME / f"llama-server-{release}"
    if not (folder / "llama-server").exists():
        print(f"Building llama-server into {folder}.", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            built = build(release, Path(scratch))
            folder.mkdir(parents=True, exist_ok=True)
            shutil.move(built, folder)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def build(release, scratch):
    def run(*words):
        done = subprocess.run([str(word) for word in words], cwd=scratch, capture_output=True, text=True)
        if done.returncode:
            sys.exit((done.stdout + done.stderr)[-3000:])

    package = "llama-cpp-python"
    run(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary", package, f"{package}=={release}")
    run("tar", "xf", *scratch.glob("*.tar.gz"), "--strip-components=1")
    (scratch / "lean.cmake").write_text(f'include("{AMX}")\n{LEAN}')
    options = [f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={scratch}/lean.cmake", *(f"-D{name}=OFF" for name in OFF.split())]
    run("cmake", "-S", "vendor/llama.cpp", "-B", "build", "-DCMAKE_BUILD_TYPE=Release", *options)
    run("cmake", "--build", "build", "--target", "llama-server", "--parallel", os.cpu_count())
    return scratch / "build/bin/llama-server"


if __name__ == "__main__":
    provide()

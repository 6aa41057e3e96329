"""The options with which llama.cpp is built, and what a build with them takes."""

import hashlib
import os
import platform
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from support import places

VERSION = 2  # raised when the CMake files change what is built, so that no older wheel is reused
LIBRARY = "-DGGML_"  # how llama.cpp's own options start; conda sets CMAKE_ARGS too, for its compilers


class Backend(NamedTuple):
    name: str
    cpu_minutes: int | None
    needs: str


CPU = Backend("CPU", 4, "a C++ compiler, such as g++")
GPUS = (
    Backend("CUDA", 110, "a C++ compiler and NVIDIA's CUDA Toolkit, with nvcc on the PATH"),
    Backend("HIP", None, "AMD's ROCm, with hipBLAS and rocBLAS"),
    Backend("VULKAN", 9, "a C++ compiler, glslc, and recent headers of Vulkan and SPIR-V (see docs/embedded.md)"),
)


def _record() -> Path:
    """It holds the options of the installed build, if the user chose any."""
    return Path(sys.prefix, "llama-options")


def installed_options() -> str:
    return _record().read_text() if _record().exists() else ""


def remember(options: str) -> None:
    _record().write_text(options if LIBRARY in options else "")


def is_another_wanted() -> bool:
    given = os.environ.get("CMAKE_ARGS", "")
    return LIBRARY in given and given != installed_options()


def options(is_installed: bool) -> str:
    """A build that replaces another keeps its options, or an update of Tether would take the GPU away."""
    given = os.environ.get("CMAKE_ARGS", "")
    return given if LIBRARY in given or not is_installed else installed_options() or given


def backend(options: str) -> Backend:
    turned_on = re.findall(rf"{LIBRARY}(\w+)(?::BOOL)?=(?:ON|1|TRUE|YES)\b", options.upper())
    return next((gpu for gpu in GPUS if gpu.name in turned_on), CPU)


def folder(requirement: str, options: str) -> Path:
    """Where the wheel for this machine and these options is kept, for any later environment."""
    cpu = Path("/proc/cpuinfo").read_text().splitlines() if os.path.exists("/proc/cpuinfo") else []
    features = next((line for line in cpu if line.startswith(("flags", "Features"))), "")  # the build is -march=native
    build = f"{VERSION} {requirement} {options} {platform.machine()} {features}"
    return places.private(places.cache_home() / "wheels" / hashlib.sha256(build.encode()).hexdigest()[:12])


def notice(options: str) -> str:
    cores, minutes = os.cpu_count() or 1, backend(options).cpu_minutes
    duration = f"about {max(1, round(minutes / cores))} min" if minutes else "this can take long"
    return f"Building llama.cpp{f' with {options}' if LIBRARY in options else ''}, once: {duration} on {cores} cores."


def environment(options: str) -> dict[str, str]:
    lean = shlex.quote(f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={places.PROGRAM}/support/setup/lean_llama.cmake")
    return {"CMAKE_ARGS": f"-DLLAVA_BUILD=OFF {lean} {options}", "CMAKE_BUILD_PARALLEL_LEVEL": str(os.cpu_count() or 1)}


def remedy(options: str) -> str:
    name, _, needs = backend(options)
    if name == CPU.name:
        return f"Building llama.cpp needs {needs}. With --endpoint, Tether runs without it."
    return f"This build of llama.cpp needs {needs}. To use the CPU instead, run with CMAKE_ARGS={LIBRARY}{name}=off."

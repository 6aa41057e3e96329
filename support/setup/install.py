"""Optional packages: say how to install a missing one or, under `./run`, install it.

As a script, `install.py EXTRA...` installs the core and those extras. It needs only the standard library.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support import places
from support.errors import Failure, UsageError

MODULES = {
    "": ("openai", "requests", "markdownify", "mypy", "tldr", "yaml", "rich", "prompt_toolkit", "tree_sitter"),
    "embedded": ("llama_cpp", "llguidance", "huggingface_hub", "gguf", "psutil"),
    "anthropic": ("anthropic",),
    "databricks": ("databricks",),
    "docx": ("docx", "markdown_it", "mammoth"),
    "browser": ("selenium",),
    "web": ("gradio",),
    "retro": ("textual",),
    "mcp": ("mcp",),
    "acp": ("acp",),
    "images": ("PIL",),
}
BUILD_CPU_MINUTES, CUDA_BUILD_CPU_MINUTES = 4, 110
BUILD_VERSION = 2  # raised when the CMake files change what is built, so that no older wheel is reused
started_by_run = os.environ.pop("TETHER_RUN", "") == "1"  # popped, so that no child inherits it


def require(extra: str, emit: Callable[..., None] | None = None) -> None:
    """Make sure that an extra's packages are there; "" is the core."""
    missing = [name for name in MODULES[extra] if not find_spec(name)]
    if not missing:
        return
    if not started_by_run:
        pip = shlex.join([sys.executable, "-m", "pip", "install", *requirements(extra)])
        hint = "\nOr give --endpoint to use a server instead." * (extra == "embedded")
        raise UsageError(f"The package {missing[0]} is missing. Install it with:\n  {pip}{hint}")
    install([extra], lambda text: emit("notice", text=text) if emit else print(text, file=sys.stderr))
    invalidate_caches()


def load(name: str) -> Any:
    """The one place where the core loads an extra, such as `workflows.studio`."""
    return import_module(f"extras.{name}")


def hide_from_imports(workdir: Path) -> None:
    """PYTHONPATH may name the work folder, whose modules must never be imported."""
    if workdir != places.PROGRAM:
        sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != str(workdir)]


def requirements(extra: str) -> list[str]:
    source = places.PROGRAM / "pyproject.toml"
    if source.exists():
        import tomllib

        project = tomllib.loads(source.read_text())["project"]
        return list(project["optional-dependencies"][extra] if extra else project["dependencies"])
    from importlib.metadata import requires

    split = (line.replace('"', "'").partition(";") for line in requires("tether") or ())
    return [name for name, _, marker in split if marker.strip() == (f"extra == '{extra}'" if extra else "")]


def _pip(*words: str, env: dict[str, str] | None = None) -> None:
    command = [sys.executable, "-I", "-m", "pip", "--disable-pip-version-check", *words]
    done = subprocess.run(
        command,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise Failure(f"pip {words[0]} failed:\n" + done.stdout.decode(errors="replace")[-3000:])


def _llama_wheel(requirement: str, tell: Callable[[str], None]) -> Path:
    """Build llama.cpp once for this machine and these options, and keep the wheel for any later environment."""
    import hashlib
    import platform

    options = os.environ.get("CMAKE_ARGS", "")
    cpu = Path("/proc/cpuinfo").read_text().splitlines() if os.path.exists("/proc/cpuinfo") else []
    features = next((line for line in cpu if line.startswith(("flags", "Features"))), "")  # the build is -march=native
    build = f"{BUILD_VERSION} {requirement} {options} {platform.machine()} {features}"
    key = hashlib.sha256(build.encode()).hexdigest()[:12]
    folder = places.private(places.cache_home() / "wheels" / key)
    if not any(folder.glob("*.whl")):
        cores = os.cpu_count() or 1
        minutes = CUDA_BUILD_CPU_MINUTES if "GGML_CUDA=ON" in options.upper() else BUILD_CPU_MINUTES
        tell(f"Building llama.cpp, once: about {max(1, round(minutes / cores))} min on {cores} cores.")
        lean = f"-DLLAVA_BUILD=OFF '-DCMAKE_PROJECT_llama.cpp_INCLUDE={places.PROGRAM}/support/setup/lean_llama.cmake'"
        env = {"CMAKE_ARGS": f"{lean} {options}", "CMAKE_BUILD_PARALLEL_LEVEL": str(cores)}
        _pip("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", str(folder), requirement, env=env)
    return next(folder.glob("*.whl"))


def install(extras: list[str], tell: Callable[[str], None]) -> None:
    tell(f"Installing packages ({', '.join(extra or 'core' for extra in extras)}) into {sys.prefix}.")
    wanted = [each for extra in extras for each in requirements(extra)]
    for index, each in enumerate(wanted):
        if each.startswith("llama-cpp-python") and not find_spec("llama_cpp"):
            wanted[index] = str(_llama_wheel(each, tell))
    _pip("install", *wanted)


if __name__ == "__main__":
    try:
        install(["", *sys.argv[1:]], lambda text: print(text, file=sys.stderr))
    except Failure as failure:
        sys.exit(str(failure))

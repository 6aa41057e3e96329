"""Optional packages: say how to install a missing one or, under `./run`, install it.

As a script, `install.py EXTRA...` installs the core and those extras. It needs only the standard library.
"""

import fcntl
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
from support.errors import Failure, UsageError, explain
from support.setup import llama_build

MODULES = {
    "": (
        "openai",
        "httpx2",
        "requests",
        "markdownify",
        "mypy",
        "tldr",
        "yaml",
        "rich",
        "prompt_toolkit",
        "tree_sitter",
    ),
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
LLAMA = "llama-cpp-python"
INTO_THE_VENV = {"PIP_USER": "0", "PIP_TARGET": "", "PIP_PREFIX": ""}  # whatever the user's pip is set to do
started_by_run = os.environ.pop("TETHER_RUN", "") == "1"  # popped, so that no child inherits it


def require(extra: str, emit: Callable[..., None] | None = None) -> None:
    """Make sure that an extra's packages are there; "" is the core."""
    missing = [name for name in MODULES[extra] if not find_spec(name)]
    if missing and not started_by_run:
        hint = "\nOr give --endpoint to use a server instead." * (extra == "embedded")
        raise UsageError(f"The package {missing[0]} is missing. Install it with:\n  {_install_command(extra)}{hint}")
    if missing or (started_by_run and extra and not _is_current(extra)):
        install([extra], lambda text: emit("notice", text=text) if emit else print(text, file=sys.stderr))
        invalidate_caches()


def _install_command(extra: str) -> str:
    """An environment without pip is most likely one of uv's."""
    with_pip, with_uv = [sys.executable, "-m", "pip", "install"], ["uv", "pip", "install", "--python", sys.executable]
    return shlex.join([*(with_pip if find_spec("pip") else with_uv), *requirements(extra)])


def _stamp(extra: str) -> Path:
    """It holds the requirements of a finished install, so that an interrupted one and a changed pin are noticed."""
    return Path(sys.prefix, f"installed-{extra}")


def _is_current(extra: str) -> bool:
    if not os.access(sys.prefix, os.W_OK):  # another user keeps it up to date
        return True
    if extra == "embedded" and llama_build.is_another_wanted():
        return False
    return _stamp(extra).exists() and _stamp(extra).read_text().splitlines() == requirements(extra)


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


def _version(package: str) -> str | None:
    """A package whose install was interrupted has none."""
    from importlib.metadata import distributions

    return next((each.version for each in distributions(name=package)), None)


def _pip(*words: str, env: dict[str, str] | None = None) -> None:
    _run(f"pip {words[0]}", ["pip", "--disable-pip-version-check", *words], env or {})


def _run(name: str, words: list[str], env: dict[str, str]) -> None:
    done = subprocess.run(
        [sys.executable, "-I", "-m", *words],
        env=os.environ | INTO_THE_VENV | env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    if done.returncode:
        raise Failure(f"{name} failed:\n" + done.stdout.decode(errors="replace")[-3000:].rstrip())


def _add_pip() -> None:
    try:
        _run("ensurepip", ["ensurepip"], {})
    except Failure as failure:
        raise Failure(f"{failure}\nOn Debian or Ubuntu: sudo apt install python3-venv") from None


def _llama_wheel(requirement: str, options: str, tell: Callable[[str], None]) -> Path:
    folder = llama_build.folder(requirement, options)
    if not any(folder.glob("*.whl")):
        tell(llama_build.notice(options))
        words = ("wheel", "--no-deps", "--no-cache-dir", "--wheel-dir", str(folder), requirement)
        try:
            _pip(*words, env=llama_build.environment(options))
        except Failure as failure:
            raise Failure(f"{failure}\n{llama_build.remedy(options)}") from None
    return next(folder.glob("*.whl"))


def _install_llama(requirement: str, tell: Callable[[str], None]) -> None:
    """The build that is there stays until the new one is made."""
    version = _version(LLAMA) or ""
    if version.partition("+")[0] != requirement.partition("==")[2] or llama_build.is_another_wanted():
        options = llama_build.options(is_installed=bool(version))
        _pip("install", "--force-reinstall", "--no-deps", str(_llama_wheel(requirement, options, tell)))
        llama_build.remember(options)


def install(extras: list[str], tell: Callable[[str], None]) -> None:
    tell(f"Installing packages ({', '.join(extra or 'core' for extra in extras)}) into {sys.prefix}.")
    with open(Path(sys.prefix, "install.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another Tether may be installing
        if not _version("pip"):
            _add_pip()
        wanted = [each for extra in extras for each in requirements(extra)]
        for each in wanted:
            if each.startswith(f"{LLAMA}=="):
                _install_llama(each, tell)
        _pip("install", *wanted)
        for extra in filter(None, extras):
            _stamp(extra).write_text("\n".join(requirements(extra)))


if __name__ == "__main__":
    try:
        install(["", *sys.argv[1:]], lambda text: print(text, file=sys.stderr))
    except (Failure, OSError) as error:
        sys.exit(explain(error))
    except KeyboardInterrupt:
        print("Interrupted. The next run finishes the set-up.", file=sys.stderr)
        sys.exit(130)

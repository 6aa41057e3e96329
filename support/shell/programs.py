"""Run mypy and tldr so that they run none of a project's code.

`python -I` keeps the project's folder off the import path, so its own `mypy.py` or `tldr.py` is never imported.
"""

import os
import re
import site
import subprocess
import sys
import tempfile
from pathlib import Path

from support import lifeline, places
from support.errors import Failure
from support.text import names

TLDR_SECONDS = 9
MYPY_SECONDS = 180
PYTHON_SUFFIXES = (".py", ".pyi", ".pyw")
MISSING_IMPORT = re.compile(r'(?P<file>.+?):\d+: error: .* module named "(?P<package>\w+).*\[import-not-found\]$')


def _module(name: str, words: list[str], cwd: Path, env: dict[str, str], seconds: int) -> tuple[int, str]:
    isolated = ["-E", "-P"] if site.ENABLE_USER_SITE else ["-I"]  # -I would also hide `pip install --user`
    command = [sys.executable, *isolated, "-X", "utf8", "-m", name, *words]
    with tempfile.TemporaryFile() as output:
        with lifeline.started(command, cwd=cwd, env=env, stdout=output, stderr=subprocess.STDOUT) as process:
            status = process.wait(seconds)
        output.seek(0)
        return status, output.read().decode(errors="replace").strip()


def _require_python(path: Path) -> None:
    advice = "mypy checks only Python; for another language, run the project's own checker with shell."
    if path.is_dir():
        if not any(name.endswith(PYTHON_SUFFIXES) for _, _, found in os.walk(path) for name in found):
            raise Failure(f"The folder {path.name} holds no Python file. {advice}")
    elif not path.name.endswith(PYTHON_SUFFIXES):
        with path.open("rb") as file:
            is_script = re.match(rb"#!.*(python|uv run)", file.read(200))
        if not is_script:
            raise Failure(f"{path.name} is not a Python file. {advice}")


def mypy(root: Path, path: Path, env: dict[str, str], shadow: Path | None = None) -> str:
    """The text in `shadow` is checked in the place of the file's own."""
    _require_python(path)
    # No config file, as one can name plugins. An absolute path, as mypy expands `@file` even after `--`.
    cache = places.private(places.state_of(root) / "mypy")
    words = ["--config-file=", f"--cache-dir={cache}", "--disable-error-code=import-untyped", "--follow-imports=silent"]
    words += _newer_python(root)
    words += ["--shadow-file", str(path), str(shadow)] if shadow else []
    try:
        _, output = _module("mypy", [*words, "--no-color-output", "--", str(path)], root, env, MYPY_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure(f"mypy took over {MYPY_SECONDS} seconds. Check one file at a time.") from None
    return _without_unseen_packages(output, root)


def _without_unseen_packages(output: str, root: Path) -> str:
    """To find the project's packages, mypy would run its Python. So only a module of its own can be called missing."""
    kept, unseen = [], set()
    for line in output.split("\n"):
        missing = MISSING_IMPORT.match(line)
        if missing and not _is_own(missing["package"], root / missing["file"], root):
            unseen.add(missing["package"])
        elif not re.search(r'running_mypy.html#missing-imports|note: Error code "import-not-found" not covered', line):
            kept.append(line)
    if not unseen:
        return "\n".join(kept)
    if kept and kept[-1].startswith("Found ") and "(checked" in kept[-1]:
        errors = sum(": error: " in line for line in kept)
        kept[-1] = f"Errors found: {errors}" if errors else "Success: no issues found"
    return "\n".join([*kept, f"Not checked, as mypy does not see them here: the uses of {names(sorted(unseen))}."])


def _is_own(package: str, importer: Path, root: Path) -> bool:
    tops = (folder for folder in importer.parents if not (folder.parent / "__init__.py").exists())
    return any(folder.name == package and (folder / "__init__.py").exists() for folder in (root / package, *tops))


def _newer_python(root: Path) -> list[str]:
    """The option for the version of the project's environment, whose syntax mypy would otherwise refuse."""
    found = (re.fullmatch(r"python3\.(\d+)t?", each.name) for each in root.glob("*venv/lib/python3.*"))
    minor = max((int(each[1]) for each in found if each), default=0)
    return [f"--python-version=3.{minor}"] if minor > sys.version_info.minor else []


def tldr(command: str, env: dict[str, str]) -> str:
    page = "-".join(command.lower().split())
    if not re.fullmatch(r"[a-z0-9][\w.+-]{0,60}", page):
        raise Failure("Give only a command's name, such as `tar` or `git commit`.")
    # Left to itself, tldr asks for nine platforms in each of the user's languages, one after another.
    words = ["--markdown", "--language", "en", "--platform", "osx" if sys.platform == "darwin" else "linux", page]
    try:
        status, output = _module("tldr", words, Path("/"), env, TLDR_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure(f"tldr gave no page for {page} within {TLDR_SECONDS} seconds. Try `{command} --help`.") from None
    if status == 0:
        return output
    if "documentation is not available" in output:
        raise Failure(f"tldr has no page for {page} on this system.")
    raise Failure(f"The tldr page for {page} is not cached and cannot be fetched: there may be no network.")

"""The layout that the design fixes, the package, and the generated reference."""

import ast
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from harness import DONE, PROGRAM, ROOT, act

from support import released

# Each place may import only those of a lower rank. `support` by itself is the base, the modules outside its folders.
LAYERS = [
    "support", "support.model", "support.setup", "support.workspace", "support.shell", "support.conversation",
    "support.console", "tools providers", "llm", "extras.guidance extras.toolsets", "extras.workflows", "extras.frontends",
]  # fmt: skip
RANKS = {place: rank for rank, places in enumerate(LAYERS) for place in places.split()}
SOURCES = [*ROOT.glob("*.py"), *ROOT.glob("support/**/*.py"), *ROOT.glob("extras/**/*.py")]


def place_of(module):
    parts = module.split(".")
    return next((place for place in (".".join(parts[:2]), parts[0]) if place in RANKS), None)


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{each.name}" for each in node.names)


def test_imports_go_one_way():
    assert {path.name for path in ROOT.glob("*.py")} == {"llm.py", "tools.py", "providers.py"}
    wrong = []
    for path in SOURCES:
        if path in (ROOT / "support/launcher.py", ROOT / "extras/__init__.py"):
            continue
        own = place_of(".".join(path.relative_to(ROOT).with_suffix("").parts))
        assert own, f"{path} is in no layer"
        for other in {place_of(name) for name in imports_of(path)} - {own, None}:
            if RANKS[other] >= RANKS[own]:
                wrong.append(f"{path.relative_to(ROOT)} imports {other}")
    assert wrong == []


def test_the_core_can_be_read_in_one_sitting():
    assert sum(len(path.read_text().splitlines()) for path in ROOT.glob("*.py")) <= 1500


def test_the_project_uses_no_name_that_has_moved():
    used = {(path.name, ".".join(name.split(".")[:2])) for path in SOURCES for name in imports_of(path)}
    assert [pair for pair in used if pair[1] in released.MODULES] == []


def test_folders_are_small_and_say_what_they_hold():
    for folder in {path.parent for path in SOURCES} - {ROOT}:
        assert len(list(folder.glob("*.py"))) <= 17, folder
        assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text())), folder


def imported(stderr):
    return {line.rpartition("|")[2].strip() for line in stderr.splitlines() if line.startswith("import time")}


def test_nothing_is_imported_before_it_is_needed(agent):
    agent.env["PYTHONPROFILEIMPORTTIME"] = "1"
    heavy = {"openai", "requests", "rich", "prompt_toolkit", "llama_cpp", "anthropic", "yaml", "extras"}
    assert not imported(agent.run(args=["--help"]).err) & heavy
    assert imported(agent.run(act("ls"), DONE).err) & heavy <= {"openai"}
    assert "llm" not in imported(agent.run(task=None).err)


@pytest.mark.parametrize(("flags", "command"), [([], "-m pip install"), (["--without-pip"], "uv pip install --python")])
def test_a_missing_package_prints_its_install_command(agent, flags, command):
    subprocess.run([sys.executable, "-m", "venv", *flags, agent.root / "venv"], check=True)
    words = [agent.root / "venv/bin/python", *agent.command()[1:]]
    done = subprocess.run(words, env=agent.env, capture_output=True, text=True)
    assert done.returncode == 2 and command in done.stderr and " 'openai>=" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("source", ["wheel", "git", "editable"])
def test_the_installed_command_does_a_task(agent, source):
    def run(*words, **options):
        return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True, **options)

    copy, venv = agent.root / "copy", agent.root / "venv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "docs"))
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", agent.root, copy)
        (wanted,) = agent.root.glob("*.whl")
        assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wanted).namelist()} == {"tether"}
    elif source == "editable":
        wanted = f"--editable={copy}"
    else:
        for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
            run("git", *words, cwd=copy, env=agent.env)
        wanted = f"git+file://{copy}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(sys.executable, "-m", "pip", "--python", venv / "bin/python", "install", "--no-deps", wanted)
    # The dependencies come from this environment, to keep the test quick.
    (next(venv.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    agent.endpoint.load([act("shell", command="echo made > a.txt"), DONE])
    words = agent.command(None, trust=3, args=["--sandbox", "off", "--agent", "reviewer"])[2:]
    assert run(venv / "bin/tether", *words, cwd=agent.cwd, env=agent.env, input="Go.\n").stdout == "All done.\n"
    assert agent.get("a.txt") == b"made\n"
    program = (
        "from tether import llm, tools; from tether.support.setup import config; print(llm.tools is tools, config.load)"
    )
    assert run(venv / "bin/python", "-c", program, cwd=agent.cwd).stdout.startswith("True <function load")


def test_the_reference_is_current(agent):
    done = subprocess.run(
        [sys.executable, PROGRAM, "--help-all"], env=agent.env | {"COLUMNS": "400"}, capture_output=True, text=True
    )
    page = (ROOT / "docs/options.md").read_text()
    flags = {
        word.strip(",:;.)") for word in done.stdout.split() if word.startswith("--") and not word.startswith("--no-")
    }
    assert len(flags) > 40 and [flag for flag in flags if f"`{flag}" not in page] == []

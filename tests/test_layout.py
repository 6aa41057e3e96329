"""The layout that the design fixes, the package, and the generated reference."""

import ast
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest
from harness import DONE, PROGRAM, ROOT, act

RANKS = {"support": 0, "tools": 1, "providers": 1, "llm": 2, "extras": 3}


def test_imports_go_one_way():
    assert {path.name for path in ROOT.glob("*.py")} == {"llm.py", "tools.py", "providers.py"}
    for path in [*ROOT.glob("*.py"), *ROOT.glob("support/*.py")]:
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            named = (
                [each.name for each in node.names]
                if isinstance(node, ast.Import)
                else [getattr(node, "module", "") or ""]
            )
            for top in {name.partition(".")[0] for name in named} & RANKS.keys() - {own}:
                assert RANKS[top] < RANKS[own] or path.name == "launcher.py", f"{path.name} imports {top}"


def imported(stderr):
    return {line.rpartition("|")[2].strip() for line in stderr.splitlines() if line.startswith("import time")}


def test_nothing_is_imported_before_it_is_needed(agent):
    agent.env["PYTHONPROFILEIMPORTTIME"] = "1"
    heavy = {"openai", "requests", "rich", "prompt_toolkit", "llama_cpp", "anthropic", "yaml", "extras"}
    assert not imported(agent.run(args=["--help"]).err) & heavy
    assert imported(agent.run(act("ls"), DONE).err) & heavy == {"openai"}
    assert "llm" not in imported(agent.run(task=None).err)


def test_a_missing_package_prints_its_install_command(agent):
    done = subprocess.run([sys.executable, "-S", *agent.command()[1:]], env=agent.env, capture_output=True, text=True)
    assert done.returncode == 2 and "-m pip install 'openai>=" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_does_a_task(agent, source):
    def run(*words, **options):
        return subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True, **options)

    copy, venv = agent.root / "copy", agent.root / "venv"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "docs"))
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", agent.root, copy)
        (wanted,) = agent.root.glob("*.whl")
        assert {name.split("/")[0].split("-")[0] for name in zipfile.ZipFile(wanted).namelist()} == {"tether"}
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


def test_the_reference_is_current(agent):
    done = subprocess.run(
        [sys.executable, PROGRAM, "--help"], env=agent.env | {"COLUMNS": "400"}, capture_output=True, text=True
    )
    page = (ROOT / "docs/options.md").read_text()
    flags = {
        word.strip(",:;.)") for word in done.stdout.split() if word.startswith("--") and not word.startswith("--no-")
    }
    assert len(flags) > 40 and [flag for flag in flags if f"`{flag}" not in page] == []

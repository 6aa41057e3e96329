"""`./run` in a clone, with the real venv and pip. The packages are small local wheels, and the program only imports one."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib

import pytest
from harness import ROOT, make_wheel, until

from support.errors import Failure
from support.setup import install

PROGRAM = """\
from support.setup import install
install.require("retro")
import textual
print(textual.VERSION)
"""


class Clone:
    def __init__(self, folder):
        self.root, self.wheels = folder / "Jo's clone", folder / "wheels"
        shutil.copytree(ROOT / "support", self.root / "support", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "run", self.root)
        (self.root / "llm.py").write_text(PROGRAM)
        self.wheels.mkdir()
        self.env = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.wheels)}
        self.publish("core", 1)
        self.pin(1)

    def publish(self, name, version):
        make_wheel(self.wheels, name, version, {f"{name}.py": f"VERSION = {version}\n"})

    def pin(self, version):
        self.publish("textual", version)
        extras = f'optional-dependencies.retro = ["textual=={version}"]'
        (self.root / "pyproject.toml").write_text(f'[project]\ndependencies = ["core"]\n{extras}\n')

    def start(self, **variables):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.root / "run"], env=self.env | variables, start_new_session=True, **pipes)

    def run(self, **variables):
        return finished(self.start(**variables))


def finished(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return out, err


@pytest.fixture
def clone(tmp_path):
    return Clone(tmp_path)


def test_an_extra_is_installed_once_and_again_when_its_pin_changes(clone):
    assert clone.run()[0] == "1\n"
    assert clone.run() == ("1\n", "")
    clone.pin(2)
    assert clone.run()[0] == "2\n"


def test_a_half_installed_extra_is_finished(clone):
    next(clone.wheels.glob("textual*")).unlink()
    failed = clone.start()
    assert "No matching distribution found for textual" in failed.communicate(timeout=120)[1]
    (next(clone.root.glob(".venv/lib/*/site-packages")) / "textual.py").write_text("VERSION =")
    clone.publish("textual", 1)
    assert clone.run()[0] == "1\n"


def test_an_interrupted_set_up_is_finished_by_the_next_run(clone):
    first = clone.start()
    until(lambda: list(clone.root.glob(".venv/lib/*/site-packages/pip/__init__.py")))
    os.killpg(first.pid, signal.SIGINT)
    assert "Traceback" not in first.communicate(timeout=60)[1] and first.returncode in (130, -signal.SIGINT)
    assert clone.run()[0] == "1\n"


def test_a_second_run_waits_for_the_first_ones_set_up(clone):
    first = clone.start()
    until((clone.root / ".venv/install.lock").exists)
    assert clone.run()[0] == finished(first)[0] == "1\n"


def test_the_users_pip_settings_do_not_send_the_packages_elsewhere(clone, tmp_path):
    assert clone.run(PIP_USER="1", PIP_TARGET=str(tmp_path / "elsewhere"))[0] == "1\n"
    assert not (tmp_path / "elsewhere").exists()


def test_an_old_python_is_named_as_the_cause():
    program = "import runpy, sys; sys.version_info = (3, 10); runpy.run_path('llm.py', run_name='__main__')"
    done = subprocess.run([sys.executable, "-c", program, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith("Tether needs Python 3.11 or newer")


def test_another_pin_of_llama_cpp_gets_our_build_from_any_folder(monkeypatch, tmp_path):
    built = []

    def pip(*words, env):
        built.extend(shlex.split(env["CMAKE_ARGS"]))
        raise Failure("pip wheel failed.")

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(install.sys, "prefix", str(tmp_path))
    monkeypatch.setattr(install.places, "PROGRAM", tmp_path / "Jo's clone")
    monkeypatch.setattr(install, "requirements", lambda _: ["llama-cpp-python==0.0.1"])
    monkeypatch.setattr(install, "_pip", pip)
    with pytest.raises(Failure, match=r"needs a C\+\+ compiler"):
        install.install(["embedded"], print)
    assert f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={tmp_path}/Jo's clone/support/setup/lean_llama.cmake" in built


def test_the_version_is_that_of_the_package(agent):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert agent.run(task=None, args=["--version"]).out == f"tether {project['version']}\n"

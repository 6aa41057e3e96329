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
from support.setup import install, llama_build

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


BACKEND = """\
import os, zipfile
def build_wheel(folder, *_, **__):
    options = os.environ["CMAKE_ARGS"]
    if "GGML_HIP=on" in options:
        raise SystemExit("Could not find hip")
    name, info = "llama_cpp_python-%(version)s-py3-none-any.whl", "llama_cpp_python-%(version)s.dist-info"
    files = {
        "llama_cpp.py": f"BUILD = {('%(version)s', 'GGML_CUDA=on' in options)}",
        f"{info}/METADATA": "Metadata-Version: 2.1\\nName: llama-cpp-python\\nVersion: %(version)s\\nRequires-Dist: needed\\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return name
"""
EMBEDDING = """\
from support.setup import install
install.MODULES["embedded"] = ("llama_cpp",)
install.require("embedded")
import llama_cpp, needed
print(*llama_cpp.BUILD)
"""


def pin_llama(clone, version):
    """Its source builds at once, into a module that tells its version and whether it is for a GPU."""
    source = clone.wheels.parent / f"llama_cpp_python-{version}"
    source.mkdir()
    (source / "backend.py").write_text(BACKEND % {"version": version})
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    (source / "pyproject.toml").write_text(system)
    shutil.make_archive(clone.wheels / source.name, "gztar", source.parent, source.name)
    extras = f'optional-dependencies.embedded = ["llama-cpp-python=={version}"]'
    (clone.root / "pyproject.toml").write_text(f'[project]\ndependencies = ["core"]\n{extras}\n')


@pytest.fixture
def embedding(clone, tmp_path):
    clone.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "CMAKE_ARGS": ""}
    clone.publish("needed", 1)
    (clone.root / "llm.py").write_text(EMBEDDING)
    pin_llama(clone, 1)
    assert clone.run()[0] == "1 False\n"
    return clone


def test_options_for_a_gpu_replace_the_build_and_outlast_an_update(embedding):
    out, err = embedding.run(CMAKE_ARGS="-DGGML_CUDA=on")
    assert out == "1 True\n" and "Building llama.cpp with -DGGML_CUDA=on" in err
    for options in ("-DGGML_CUDA=on", "", "-DCMAKE_AR=/opt/conda/bin/ar"):
        assert embedding.run(CMAKE_ARGS=options) == ("1 True\n", "")
    pin_llama(embedding, 2)
    assert embedding.run()[0] == "2 True\n"
    assert embedding.run(CMAKE_ARGS="-DGGML_CUDA=off")[0] == "2 False\n"
    out, err = embedding.run(CMAKE_ARGS="-DGGML_CUDA=on")
    assert out == "2 True\n" and "Building" not in err


def test_a_gpu_build_that_fails_says_what_it_needs_and_leaves_the_old_one(embedding):
    err = embedding.start(CMAKE_ARGS="-DGGML_HIP=on").communicate(timeout=120)[1]
    assert "Could not find hip" in err and "needs AMD's ROCm" in err and "CMAKE_ARGS=-DGGML_HIP=off" in err
    assert embedding.run() == ("1 False\n", "")


def test_a_build_that_was_uninstalled_takes_its_options_along(embedding):
    assert embedding.run(CMAKE_ARGS="-DGGML_CUDA=on")[0] == "1 True\n"
    pip = [embedding.root / ".venv/bin/python", "-m", "pip"]
    subprocess.run([*pip, "uninstall", "-qy", "llama-cpp-python"], check=True)
    assert embedding.run()[0] == "1 False\n"
    pin_llama(embedding, 2)
    assert embedding.run()[0] == "2 False\n"


@pytest.mark.parametrize(
    ("options", "duration"),
    [
        ("", "about 1 min"),
        ("-DGGML_CUDA=on", "about 7 min"),
        ("-DGGML_NATIVE=ON -DGGML_CUDA:BOOL=1", "about 7 min"),
        ("-DGGML_CUDA=OFF", "about 1 min"),
        ("-DGGML_HIP=on", "this can take long"),
    ],
)
def test_the_time_of_a_build_is_told_beforehand(monkeypatch, options, duration):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    assert llama_build.notice(options).endswith(f", once: {duration} on 16 cores.")


def test_the_version_is_that_of_the_package(agent):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert agent.run(task=None, args=["--version"]).out == f"tether {project['version']}\n"

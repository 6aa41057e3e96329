"""`rename` changes what means the renamed thing, and nothing else."""

import pytest
from harness import DONE, act

FLAGS = ["--guidance", "small", "--no-verify"]


def renamed(agent, old, new, project):
    for name, text in project.items():
        agent.put(name, text)
    run = agent.run(act("rename", old=old, new=new), DONE, task="Rename it.", args=FLAGS)
    files = (path for path in agent.dir.rglob("*") if path.is_file())
    return {str(path.relative_to(agent.dir)): path.read_text() for path in files}, run.observation(0)


def test_a_data_file_is_followed_only_by_its_whole_name(agent):
    code = 'import logging.config\nconfig = open("{}")\n'
    after, _ = renamed(agent, "config.json", "app.toml", {"config.json": "", "a.py": code.format("config.json")})
    assert after == {"app.toml": "", "a.py": code.format("app.toml")}


@pytest.mark.parametrize(
    ("file", "user"),
    [
        ("shop/config.py", "import logging.config\nfrom shop.NAME import load\nconfig = load()\n"),
        ("shop/config.py", 'from shop import cart, NAME\nNAME.load("config")\npatch("shop.NAME.load")\n'),
        ("shop/config.py", "from .NAME import load\nfrom logging.config import dictConfig\n"),
        ("config.py", "import os, NAME\nNAME.load()\n"),
        ("config.js", "import { config } from './NAME.js';\nconst c = require('./NAME');\n"),
        ("config.rs", "mod NAME;\nfn main() { let config = NAME::load(); }\n"),
    ],
)
def test_a_module_is_followed_by_its_imports(agent, file, user):
    target, main = file.replace("config", "options"), file.replace("config", "main")
    after, _ = renamed(agent, file, target, {file: "", main: user.replace("NAME", "config")})
    assert after == {target: "", main: user.replace("NAME", "options")}


@pytest.mark.parametrize(("new", "other"), [("lib/helpers.py", "b.py"), ("tools.py", "common/util.py")])
def test_doubtful_references_to_a_moved_file_are_named_and_left(agent, new, other):
    project = {"a.py": "from util import X\n", other: ""}
    after, told = renamed(agent, "util.py", new, project | {"util.py": ""})
    assert after == project | {new: ""} and "util stands in a.py" in told


def test_a_module_that_is_imported_from_its_package_moves_with_its_name(agent):
    after, _ = renamed(agent, "pricing", "rates", {"shop/pricing.py": "", "a.py": "from shop import pricing\n"})
    assert after == {"shop/rates.py": "", "a.py": "from shop import rates\n"}


def test_a_folder_of_the_same_name_stays_in_imports(agent):
    project = {"slug/core.py": "def {}():\n    pass\n", "a.py": "from slug.core import {}\n"}
    after, _ = renamed(agent, "slug", "key", {name: text.format("slug") for name, text in project.items()})
    assert after == {name: text.format("key") for name, text in project.items()}


@pytest.mark.parametrize("old", ["n", "f"])
def test_an_escape_and_a_strings_prefix_are_no_names(agent, old):
    code = 'NAME = 1\nprint(f"{NAME}\\n")\n'
    assert renamed(agent, old, "count", {"a.py": code.replace("NAME", old)})[0] == {
        "a.py": code.replace("NAME", "count")
    }


@pytest.mark.parametrize(("new", "reason"), [("subtotal", "defines both"), ("class", "would not parse")])
def test_a_rename_that_would_break_a_file_changes_none(agent, new, reason):
    project = {"a.md": "`total`\n", "b.py": "def subtotal():\n    pass\n\n\ndef total():\n    return subtotal()\n"}
    after, told = renamed(agent, "total", new, project)
    assert after == project and reason in told

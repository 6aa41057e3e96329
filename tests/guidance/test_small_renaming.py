"""`rename` changes what means the renamed thing, and nothing else."""

import pytest
from harness import DONE, act

FLAGS = ["--guidance", "small", "--no-verify"]


def renamed(agent, old, new, project):
    for name, text in project.items():
        agent.put(name, text)
    run = agent.run(act("rename", old=old, new=new), DONE, task="Rename it.", args=FLAGS)
    return files_of(agent), run.observation(0)


def files_of(agent):
    return {str(path.relative_to(agent.dir)): path.read_text() for path in agent.dir.rglob("*") if path.is_file()}


def filled(project, name):
    return {path.replace("NAME", name): text.replace("NAME", name) for path, text in project.items()}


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


@pytest.mark.parametrize("answer", ["y", "n"])
def test_a_rename_asks_once_and_changes_all_files_or_none(agent, answer):
    project = {"NAME.py": "def NAME():\n    pass\n", "a.py": "from NAME import NAME\n", "b.py": "import NAME\n"}
    for name, text in filled(project, "total").items():
        agent.put(name, text).chmod(0o755)
    script = act("rename", old="total", new="amount"), DONE
    run = agent.run(*script, task="Rename total.", trust=1, stdin=f"{answer}\nn\n", args=FLAGS)
    assert run.err.count("Perform rename?") == 1
    assert files_of(agent) == filled(project, "amount" if answer == "y" else "total")
    assert all(path.stat().st_mode & 0o111 for path in agent.dir.iterdir())


@pytest.mark.parametrize(
    ("file", "others"),
    [
        ("src/NAME.ts", {"src/a.ts": 'import "./NAME";\nimport "vitest/config";\nfetch("/api/config");\n'}),
        ("src/NAME.ts", {"src/x/a.ts": 'import "../NAME.js";\nimport "./config";\nimport "@/NAME";\n'}),
        ("src/NAME.ts", {"a.ts": 'import "./src/NAME";\nimport "src/NAME";\nimport "~/NAME";\n'}),
        ("api/NAME.js", {"a.js": 'import "./api/NAME";\nfetch("/api/config");\n'}),
        ("inc/NAME.h", {"a.c": '#include "inc/NAME.h"\n#include <NAME.h>\n#include <linux/config.h>\n'}),
        ("inc/NAME.h", {"Makefile": "a.o: $(DIR)/NAME.h ${DIR}/NAME.h $DIR/NAME.h ../NAME.h\n"}),
        ("src/NAME.rs", {"src/lib.rs": "mod NAME;\nuse NAME::E;\nuse log::config;\nuse std::{config::A, fmt};\n"}),
        ("src/NAME.rs", {"src/a.rs": "use super::NAME;\n// use the config\nfn f() { NAME::g(a::config::B); }\n"}),
        ("src/NAME.rs", {"src/a.rs": "use crate::{b::{config, c}, NAME as d};\npub use crate::{NAME, e};\n"}),
        ("src/NAME.rs", {"src/a.rs": "use std::config;\nuse crate::NAME::E;\nfn f() { config::g(); }\n"}),
        ("src/NAME.rs", {"src/a.rs": "use super::config;\nfn f() { config(); }\n"}),
        ("src/NAME.rs", {"src/a.rs": "use crate::NAME::{self, config};\nfn f() -> NAME::A { config() }\n"}),
        ("src/NAME.rs", {"src/a.rs": "use crate::prelude::NAME::A;\n"}),
        ("lib/NAME.js", {"a.js": "require('~/lib/NAME');\nrequire(__dirname + '/../lib/NAME');\n"}),
        ("src/NAME.rs", {"README.md": "use the config with `NAME::load`.\n"}),
        ("src/net/NAME.rs", {"Cargo.toml": '[package]\nname = "my-app"\n', "a.rs": "use my_app::net::NAME::E;\n"}),
    ],
)
def test_only_the_paths_that_lead_to_a_renamed_file_follow_it(agent, file, others):
    project = {file: ""} | others
    old, new = (file.replace("NAME", name) for name in ("config", "options"))
    assert renamed(agent, old, new, filled(project, "config"))[0] == filled(project, "options")


def test_the_model_hears_of_the_paths_that_stay(agent):
    _, told = renamed(agent, "a.ts", "b.ts", {"a.ts": "", "m.ts": 'import "./a";\nimport "@app/a";\n'})
    assert "with it: m.ts. These paths stay, so edit those that mean this file: @app/a." in told


def test_a_java_class_of_another_package_keeps_its_name(agent):
    project = {
        "shop/NAME.java": "package shop;\nclass NAME { java.util.List<String> all; }\n",
        "A.java": "import shop.NAME;\nclass A { NAME own; }\n",
        "B.java": "import java.util.List;\nclass B { List<shop.NAME> all; }\n",
    }
    assert renamed(agent, "shop/List.java", "Items.java", filled(project, "List"))[0] == filled(project, "Items")


@pytest.mark.parametrize(
    "project",
    [
        {
            "ring.h": "typedef struct { int h; } NAME;\n",
            "ring.c": '#include "ring.h"\nint f(NAME *r) { return r->h; }\n',
            "Makefile": "app: ring.o\nring.o: ring.c ring.h\n",
        },
        {"NAME.h": "int NAME;\n", "a.c": '#include "NAME.h"\n#include <linux/ring.h>\n'},
        {"ring.json": "", "a.py": 'NAME = get("ring.json")\nprint(NAME.json)\n'},
        {"a.go": "package a\n\nvar NAME int\n", "go.sum": "x/ring v1\n", "web/package-lock.json": '["ring"]\n'},
        {"a.ts": "const NAME = 1, ring$ = 2, $ring = `${NAME}`;\n", "a.sh": "echo $NAME\n"},
    ],
)
def test_a_name_stays_where_it_is_that_of_something_else(agent, project):
    assert renamed(agent, "ring", "queue", filled(project, "ring"))[0] == filled(project, "queue")


@pytest.mark.parametrize(
    ("project", "reason"),
    [
        ({"src/lib.rs": "mod cart;\n", "src/cart/mod.rs": ""}, "has a folder"),
        ({"cart.csv": "", "a.py": 'open("cart.csv")\n'}, "part of a path"),
    ],
)
def test_a_name_that_cannot_follow_is_refused_with_the_cause(agent, project, reason):
    after, told = renamed(agent, "cart", "basket", project)
    assert after == project and reason in told


@pytest.mark.parametrize(
    ("old", "new", "file", "before", "after"),
    [
        ("Cart::total", "Cart::sum", "cart/a.rs", "fn total() {}\n", "fn sum() {}\n"),
        ("total(std::string s)", "sum", "a.cpp", "int total();\n", "int sum();\n"),
        ("user$", "member$", "a.ts", "let user$, user, user$2;\n", "let member$, user, user$2;\n"),
        ("$user", "$member", "a.php", "<?php $user = user($users);\n", "<?php $member = user($users);\n"),
    ],
)
def test_a_name_may_have_a_path_or_a_dollar(agent, old, new, file, before, after):
    assert renamed(agent, old, new, {file: before})[0] == {file: after}

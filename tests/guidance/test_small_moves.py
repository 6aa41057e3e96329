"""Definitions that go to another module. The replies are scripted, and Python itself loads the results."""

import subprocess
import sys

import pytest
from upkeep_model import WORDS, files_of, first_choices, put, run

MONEY = """\
# Rounds down.
@functools.cache
def format_money(cents):
    return f"${math.floor(cents / 100)}"  # whole dollars
"""
RECEIPT = f'''\
"""Receipts."""

import functools
import math

WIDTH = 30


{MONEY}

def render(cents):
    return format_money(cents).rjust(WIDTH)
'''
PRICING = '"""Prices."""\n\nFEE = 5\n\n\ndef fee():\n    return FEE\n\n\nif __name__ == "__main__":\n    print(fee())\n'
TEST = (
    "from shop.receipt import format_money, render\n\n\ndef test_it():\n    assert format_money(100) in render(100)\n"
)
PROJECT = {"shop/__init__.py": "", "shop/receipt.py": RECEIPT, "shop/pricing.py": PRICING, "tests/test_shop.py": TEST}


def moved(agent, files, task, **options):
    """Each module must load by itself, as a cycle shows only from one of its ends."""
    put(agent, files)
    done = run(agent, task, **options)
    for path in (path for path in files_of(agent) if path.endswith(".py")):
        module = path.removeprefix("src/").removesuffix(".py").replace("/", ".")
        subprocess.run(
            [sys.executable, "-B", "-c", f"import {module}"], cwd=agent.dir, env={"PYTHONPATH": "src"}, check=True
        )
    return files_of(agent), done.out + done.err


@pytest.mark.parametrize(
    "task",
    [
        "Move format_money to shop/pricing.py.",
        "format_money doesn't really belong in receipt.py. Move it to pricing.py and fix the imports.",
        "Pull `format_money()` out of the receipt module and into the pricing module; render should import it from there.",
        "format_money should live in shop.pricing, next to fee.",
        "The format_money helper has nothing to do with receipts. I'd like it to live in shop/pricing.py.",
    ],
)
def test_a_function_moves_with_its_comment_and_its_imports(agent, task):
    files, _ = moved(agent, PROJECT, task, args=())
    imports = '"""Prices."""\n\nimport functools\nimport math\n'
    assert files["shop/pricing.py"] == PRICING.replace('"""Prices."""\n', imports).replace("if __", f"{MONEY}\n\nif __")
    rest = RECEIPT.replace(f"{MONEY}\n\n", "")
    assert files["shop/receipt.py"] == rest.replace(
        "import functools\nimport math", "from shop.pricing import format_money"
    )
    assert files["tests/test_shop.py"].startswith(
        "from shop.pricing import format_money\nfrom shop.receipt import render\n\n\n"
    )


@pytest.mark.parametrize(
    "task",
    [
        "Move the rounding from format_money to shop/pricing.py.",
        "Move format_money to the top of receipt.py.",
        "Move receipt.py to shop/output/receipt.py.",
        "Don't move format_money to pricing.py, just make it round up.",
        "Should we move format_money to pricing.py?",
        "Move format_money to a better place.",
        "move the tests for format_money to tests/test_money.py",
        "move WIDTH to settings.json and load it at startup",
        "Extract render and its constant into shop.output",
        "move format_money to shop/money.py as dollars",
        "Move format_money to money.py. Then move the printing to cli.py.",
        "Should we move format_money to money.py? pros/cons only",
    ],
)
def test_other_tasks_go_to_the_model_as_before(agent, task):
    put(agent, PROJECT)
    assert "upkeep" not in first_choices(run(agent, task, code=None))


def test_a_constant_goes_above_its_uses_or_to_a_new_module(agent):
    files, _ = moved(agent, PROJECT, "Move WIDTH to pricing.py. Then move FEE into a new module called constants.")
    assert files["shop/constants.py"] == "FEE = 5\n"
    assert "from shop.constants import FEE\n\nWIDTH = 30\n\n\ndef fee" in files["shop/pricing.py"]


def test_two_moves_in_one_sentence_keep_the_imports_in_order(agent):
    project = PROJECT | {"tests/test_shop.py": f"import json\n\n{TEST}    assert json\n"}
    files, _ = moved(agent, project, "mv format_money to a new module shop/money.py and render to shop/view.py")
    assert (
        "import json\n\nfrom shop.money import format_money\nfrom shop.view import render\n"
        in files["tests/test_shop.py"]
    )


def test_a_subclass_leaves_the_list_of_its_old_module_rather_than_take_its_base_along(agent):
    old = '__all__ = ("Base", "Kid")\n\n\nclass Base:\n    pass\n\n\nclass Kid(Base):\n    pass\n'
    files, _ = moved(agent, {"old.py": old}, "Kid should live in its own file, kid.py")
    assert files["old.py"] == '__all__ = ("Base",)\n\n\nclass Base:\n    pass\n'
    assert files["kid.py"] == "from old import Base\n\n\nclass Kid(Base):\n    pass\n"


def test_the_exceptions_of_a_module_move_together_if_the_count_is_right(agent):
    errors = "class Bad(ValueError):\n    pass\n\n\nclass Worse(Bad):\n    pass\n"
    project = {"old.py": f"{errors}\n\nclass Fine:\n    pass\n"}
    assert moved(agent, project, "Move the three exceptions from old.py to errors.py.", code=None)[0] == project
    assert (
        moved(agent, project, "old.py is long. Split the two exception classes off into errors.py.")[0]["errors.py"]
        == errors
    )


def test_every_kind_of_importer_follows(agent):
    project = {
        "src/pkg/__init__.py": "from .old import helper as aid, stays\n",
        "src/pkg/old.py": "from .base import BASE\n\n\ndef helper():\n    return BASE\n\n\ndef stays():\n    return 2\n",
        "src/pkg/base.py": "BASE = 1\n",
        "src/pkg/wrapped.py": "from pkg.old import (\n    helper,  # why\n    stays,\n)\n\nX = helper() + stays()\n",
        "src/pkg/late.py": "def f():\n    from . import old\n    return old.helper()\n\n\nX = f()\n",
        "src/pkg/dotted.py": "import pkg.old\n\nX = pkg.old.helper() + pkg.old.stays()\n",
        "src/pkg/namesake.py": "def g():\n    from os import path as helper\n    return helper\n",
        "pyproject.toml": '[project.scripts]\naid = "pkg.old:helper"\n',
        "CHANGELOG.md": "Added pkg.old.helper.\n",
    }
    files, _ = moved(agent, project, "Move helper to pkg/util/new.py.")
    assert files["src/pkg/util/__init__.py"] == "" and files["src/pkg/old.py"] == "def stays():\n    return 2\n"
    assert files["src/pkg/util/new.py"] == "from ..base import BASE\n\n\ndef helper():\n    return BASE\n"
    assert files["src/pkg/__init__.py"] == "from .old import stays\nfrom .util.new import helper as aid\n"
    assert files["src/pkg/late.py"].startswith("def f():\n    from .util import new\n    return new.helper()\n")
    assert "pkg.util.new.helper() + pkg.old.stays()" in files["src/pkg/dotted.py"]
    assert '"pkg.util.new:helper"' in files["pyproject.toml"]
    assert all(files[path] == project[path] for path in ("CHANGELOG.md", "src/pkg/namesake.py"))


LONE = "def lone():\n    return 1\n"


@pytest.mark.parametrize(
    ("files", "more"),
    [
        ({"old.py": LONE}, " Keep the old import path working."),
        ({"old.py": f'__all__ = ["lone"]\n\n\n{LONE}'}, ""),
        ({"old.py": LONE, "user.py": "from old import *\n\nlone()\n"}, ""),
        ({"old.py": f"from web import route\n\n\n@route\n{LONE}", "web.py": "def route(f):\n    return f\n"}, ""),
        ({"old.py": LONE, "test_old.py": "from old import lone\n"}, " Don't touch the tests."),
    ],
)
def test_the_old_name_stays_where_it_is_needed(agent, files, more):
    after, said = moved(agent, files, f"Move lone() to new.py.{more}")
    assert after["old.py"].startswith("from new import lone") and "Imports from old.py still work" in said
    assert after["new.py"].endswith(LONE) and all(
        after[path] == text for path, text in files.items() if path != "old.py"
    )


def test_what_it_uses_goes_along_only_to_avoid_a_cycle(agent):
    old = "import logging\n\nlog = logging.getLogger(__name__)\nRATE = 2\n\n\ndef tax(x):\n    log.info(x)\n    return x * RATE\n"
    files, _ = moved(agent, {"old.py": old}, "Move tax() to new.py.")
    assert "from old import RATE\n\nlog = logging.getLogger(__name__)\n\n\ndef tax" in files["new.py"]
    (agent.dir / "new.py").unlink()
    files, said = moved(agent, {"old.py": f"{old}\n\nDUE = tax(RATE)\n"}, "Move tax() to new.py.")
    assert "RATE went along" in said and "from new import RATE, tax" in files["old.py"] and "old" not in files["new.py"]


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"old.py": LONE, "new.py": "lone = 2\n"}, "that module has a lone already"),
        ({"old.py": "N = 0\n\n\ndef lone():\n    global N\n    N += 1\n"}, "its own N"),
        ({"old.py": "from os import path\n\n\ndef lone():\n    return path\n", "new.py": "from sys import path\n"}, "path means something else"),
        ({"old.py": "def lone():\n    return max(1, 2)\n", "new.py": "def max():\n    pass\n"}, "max means something else"),
        ({"old.py": f"{LONE}\n\nX = lone()\n", "new.py": "from old import X\n\nY = X\n"}, "would then import itself"),
        ({"old.py": "def lone():\n    return __file__\n"}, "`__file__`"),
        ({"old.py": "import functools\n\n\n@functools.singledispatch\ndef lone(x): ...\n\n\n@lone.register\ndef _(x: int): ...\n"}, "goes on to change lone"),
        ({"old.py": 'import os\n\nos.environ["A"] = "1"\nlone = os.environ["A"]\n'}, "may depend on line 3"),
        ({"old.py": f"app = type('App', (), {{'get': id}})\n\n\n@app.get\n{LONE}"}, "it uses app"),
        ({"old.py": LONE, "new.py": "print(1)\n"}, "is a script"),
        ({"old.py": 'lone = "é"\n', "new.py": "# coding: latin-1\nX = 1\n"}, "not in UTF-8"),
        ({"old.py": LONE, "user.py": "import old\n\n\ndef f(old):\n    return old.lone\n"}, "another use for the name old"),
        ({"old.py": "def base():\n    return 1\n\n\ndef lone():\n    return base()\n\n\nX = lone()\n"}, "it uses base"),
        ({"old.py": 'lone = {}\nlone["a"] = 1\n'}, "line 2 goes on to change lone"),
        ({"old.py": 'import typing\n\nlone = typing.TypeVar("lone", bound="A")\n\n\nclass A:\n    pass\n'}, "would not know the name A"),
    ],
)  # fmt: skip
def test_a_move_that_would_break_something_is_refused_with_its_reason(agent, files, why):
    after, said = moved(agent, files, "Move lone() from old.py to new.py.", code=3)
    assert after == files and why in said


def test_what_belongs_to_a_definition_goes_with_it_and_the_files_own_comments_stay(agent):
    tried = "try:\n    import ujson as json\nexcept ImportError:\n    import json\n"
    code = '# Seconds.\nWAIT = 1\n"""How long."""\n\n\ndef load(x):\n    return json.loads(os.sep + x)\n    # TODO: check it\n'
    old = f"#!/usr/bin/env python\nimport os  # type: ignore\n\n{tried}\n# ---- Input ----\n{code}"
    files, _ = moved(agent, {"old.py": old}, "Move WAIT and load() to new.py.")
    assert files["new.py"] == f"import os  # type: ignore\n\n{tried}\n{code}"
    assert files["old.py"] == f"#!/usr/bin/env python\n\n{tried}\n# ---- Input ----\n"


def test_folders_without_init_files_and_a_marked_re_export(agent):
    project = {"ns/sub/old.py": f"{LONE}\n\nX = lone()\n", "main.py": "from ns.sub.old import X, lone  # noqa: F401\n"}
    files, _ = moved(agent, project, "Move lone() to ns/sub/new.py.")
    assert files["ns/sub/old.py"].startswith("from ns.sub.new import lone\n")
    assert "from ns.sub.new import lone  # noqa: F401\n" in files["main.py"]


@pytest.mark.parametrize(("patched", "then", "code"), [("old.lone", "new.lone", 0), ("old.getcwd", "old.getcwd", 3)])
def test_a_patch_follows_the_name_or_is_left_to_the_user(agent, patched, then, code):
    user = f'from unittest import mock\n\nPATCH = mock.patch("{patched}")\n'
    project = {"old.py": "from os import getcwd\n\n\ndef lone():\n    return getcwd()\n", "user.py": user}
    files, said = moved(agent, project, "Move lone() to new.py.", code=code)
    assert f'"{then}"' in files["user.py"] and ("user.py, which sets old.getcwd" in said) == bool(code)


def test_a_new_module_has_the_line_ends_of_the_old(agent):
    files, _ = moved(agent, {"old.py": f"X = 1\n\n\n{LONE}".replace("\n", "\r\n")}, "Move lone() to new.py.")
    assert files["new.py"] == LONE.replace("\n", "\r\n")


def test_a_package_on_the_way_to_the_new_module_counts_for_a_cycle(agent):
    files = {"old.py": f"{LONE}\n\nX = lone()\n", "pkg/__init__.py": "from old import X\n\nY = X\n", "pkg/new.py": ""}
    after, said = moved(agent, files, "Move lone() to pkg/new.py.", code=3)
    assert after == files and "import itself" in said


def test_a_move_cannot_leave_the_work_folder(agent):
    put(agent, {"old.py": LONE})
    run(agent, "Move lone() to ../proj-old/new.py.", code=None)
    assert files_of(agent) == {"old.py": LONE} and not list(agent.outside.iterdir())


def test_line_ends_stay_and_what_has_moved_can_be_documented(agent):
    files = {"old.py": f"X = 1\n\n\n{LONE}".replace("\n", "\r\n"), "new.py": "Y = 2\r\n"}
    after, _ = moved(agent, files, "Move lone() to new.py and give it a docstring.")
    assert after == {
        "old.py": "X = 1\r\n",
        "new.py": f'Y = 2\r\n\r\n\r\ndef lone():\r\n    """{WORDS}"""\r\n    return 1\r\n',
    }

"""A linter's findings, mended with the real ruff. The model's replies are scripted."""

import pytest
from upkeep_model import files_of, first_choices, put, run

CLI = """\
import json
import os, sys
from typing import (
    Any,  # for later
    List,
)


def main(words: List[str]):
    count = len(words)
    code = os.system("true")
    print(f"done")


def other():
    spare = json.loads("1")
    return 1
"""
TEST = "import re\n\n\ndef test_nothing():\n    assert True\n"
PROJECT = {"app/__init__.py": "from app.cli import main\n", "app/cli.py": CLI, "tests/test_cli.py": TEST}
SYS, ANY = ("import os, sys", "import os"), ("    Any,  # for later\n", "")
COUNT, CODE, SPARE = ("    count = len(words)\n", ""), ("code = os", "os"), ("spare = json", "json")
F_STRING, RE = ('f"done"', '"done"'), ("import re\n\n\n", "")
FULL = "F401 [*] `sys` imported but unused\n --> app/cli.py:2:12\n  |\n2 | import os, sys\n  |            ^^^\nhelp: Remove unused import: `sys`\n"


def changed(changes):
    files = dict(PROJECT)
    for old, new in changes:
        files = {path: text.replace(old, new) for path, text in files.items()}
    return files


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("Remove the unused imports from app/cli.py.", [SYS, ANY]),
        ("clean up unused imports across the project, tests included", [SYS, ANY, RE]),
        ("Drop unused imports, but don't touch the tests.", [SYS, ANY]),
        ("Get rid of the unused imports in the tests.", [RE]),
        ("cli.py imports sys and never uses it. Remove that.", [SYS]),
        ("Remove the unused imports in cli.py, but keep sys.", [ANY]),
        ("My editor greys out two variables in main(). Get rid of the unused ones?", [COUNT, CODE]),
        ("Fix the lint errors in app/cli.py", [SYS, ANY, COUNT, CODE, SPARE, F_STRING]),
        ("CI is red:\n\napp/cli.py:12:11: F541 [*] f-string without any placeholders\n./tests/test_cli.py:1:1: F401 're' imported but unused\nFound 2 errors.\n\nfix please", [F_STRING, RE]),
        ("/home/ci/build/app/cli.py:16:4: W0612: Unused variable 'spare' (unused-variable)\nFix it.", [SPARE]),
        ("Fix this:\napp/cli.py:7:1: 'sys' imported but unused", [SYS]),
        ("app/cli.py:2:1: F401 'sys' imported but unused\nfix it properly, I don't want noqa comments", [SYS]),
        (f"Fix this.\n```\n{FULL}```", [SYS]),
    ],
)  # fmt: skip
def test_the_findings_that_are_meant_are_mended_with_no_request(agent, task, changes):
    put(agent, PROJECT)
    done = run(agent, task)
    assert files_of(agent) == changed(changes)
    assert all("response_format" in each or "answer or edit" in str(each) for each in done.requests)


@pytest.mark.parametrize(
    "task",
    [
        "Remove the unused function other from app/cli.py.",
        "Ignore F401 in app/cli.py, to fix the lint errors.",
        "Add a lint job that runs ruff.",
        "app/cli.py:2:12: F401 [*] `sys` imported but unused\nsilence this with a noqa, the import has to stay",
        "Are there unused imports in app/cli.py?",
        "Remove the unused imports from web/app.js.",
    ],
)
def test_other_tasks_go_to_the_model_as_before(agent, task):
    put(agent, PROJECT | {"web/app.js": "import a from 'a';\n"})
    assert "upkeep" not in first_choices(run(agent, task, code=None))


def test_an_import_that_something_else_needs_stays(agent):
    files = {
        "compat.py": "import json\nimport os\nimport readline\nimport shutil\nimport sys  # noqa: F401\nimport time\n",
        "user.py": "import compat\nfrom compat import json\n\nprint(json, compat.os)\n",
        "pkg/__init__.py": "from compat import json\n",
        "tests/test_a.py": 'from unittest import mock\nfrom helpers import db\n\n\n@mock.patch("compat.time.time")\ndef test_a(db):\n    pass\n',
    }
    put(agent, files)
    done = run(agent, "Remove all unused imports.")
    assert files_of(agent) == files | {"compat.py": files["compat.py"].replace("import shutil\n", "")}
    assert "os stays in compat.py, as user.py takes it from there." in done.out


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    import yaml\n    HAS = True\nexcept ImportError:\n    HAS = False\n",
        "import routes  # registers the views\n\nX = 1\n",
        "from web import app\n",
        'import math\n\n\ndef f():\n    """\n    >>> math.pi > 3\n    True\n    """\n',
        "import tempfile\n\n\ndef f():\n    folder = tempfile.TemporaryDirectory()\n",
        'def f(table):\n    limit = 5\n    return table.query("n > @limit")\n',
    ],
)
def test_a_name_that_only_seems_unused_stays(agent, source):
    agent.put("a.py", source)
    assert " stays in a.py, as " in run(agent, "Remove the unused imports and unused variables.").out
    assert files_of(agent)["a.py"] == source


def test_a_doctest_keeps_no_local_variable(agent):
    source = 'def f():\n    """\n    >>> missing = f()\n    """\n    missing = []\n    return 1\n'
    agent.put("a.py", source)
    run(agent, "Remove the unused variables.")
    assert files_of(agent)["a.py"] == source.replace("    missing = []\n", "")


def test_a_value_that_may_raise_is_still_worked_out(agent):
    source = (
        "def f(x):\n    try:\n        n = len(x)\n        return True\n    except TypeError:\n        return False\n"
    )
    agent.put("a.py", source)
    run(agent, "Remove the unused variables.")
    assert files_of(agent)["a.py"] == source.replace("n = ", "")


def test_an_unsafe_fix_is_made_only_if_its_rule_is_named(agent):
    agent.put("a.py", "def f(x):\n    return x == None\n")
    assert "may change what the code does" in run(agent, "Fix the lint errors.", code=3).err
    assert "==" in files_of(agent)["a.py"]
    run(agent, "Fix E711 in a.py.")
    assert "x is None" in files_of(agent)["a.py"]


def test_a_file_in_latin_1_keeps_its_encoding(agent):
    rest = "NAME = 'Café à côté, très élégant'\n".encode("latin-1")
    agent.put("a.py", b"# coding: latin-1\nimport os\n\n" + rest)
    run(agent, "Remove the unused imports.")
    assert agent.get("a.py") == b"# coding: latin-1\n\n" + rest


def test_a_package_that_is_one_file_loses_its_unused_standard_imports(agent):
    agent.put("pkg/__init__.py", "import os\n\nX = 1\n")
    run(agent, "Remove the unused imports.")
    assert files_of(agent)["pkg/__init__.py"] == "X = 1\n"


def test_what_a_fix_leaves_unused_goes_too(agent):
    agent.put(
        "a.py",
        "import os\nimport time\n\n\ndef f():\n    start = time.time()\n    took = time.time() - start\n    return 1\n",
    )
    run(agent, "Remove the unused variables in a.py.")
    assert files_of(agent)["a.py"] == "import os\n\n\ndef f():\n    return 1\n"


def test_the_projects_settings_choose_the_rules_and_write_nothing(agent):
    settings = (
        '[tool.ruff]\nfix = true\n[tool.ruff.lint]\nselect = ["I", "F"]\nper-file-ignores = { "b.py" = ["F401"] }\n'
    )
    files = {"pyproject.toml": settings, "a.py": "import sys\nimport os\n\nprint(os, sys)\n", "b.py": "import os\n"}
    put(agent, files)
    run(agent, "Fix the ruff errors.", trust=1, stdin="n\n", code=None)
    assert files_of(agent) == files and not (agent.dir / ".ruff_cache").exists()
    run(agent, "Fix the ruff errors.")
    assert files_of(agent) == files | {"a.py": "import os\nimport sys\n\nprint(os, sys)\n"}


def test_settings_for_another_ruff_are_passed_over(agent):
    put(agent, {"ruff.toml": 'required-version = "==0.0.1"\n', "a.py": "import os\n\nx = 'é'\n"})
    run(agent, "Remove the unused imports.")
    assert files_of(agent)["a.py"] == "x = 'é'\n"


def test_without_ruff_the_model_gets_the_lint_and_a_move_still_works(agent):
    (agent.outside / "sitecustomize.py").write_text("import sys\n\nsys.modules['ruff'] = None\n")
    agent.env["PYTHONPATH"] = str(agent.outside)
    agent.put("a.py", "import os\n\nLIMIT = 1\n")
    assert "upkeep" not in first_choices(run(agent, "Remove the unused imports.", code=None))
    run(agent, "Move LIMIT to b.py.")
    assert files_of(agent) == {"a.py": "import os\n", "b.py": "LIMIT = 1\n"}


BARE = "def f(x):\n    try:\n        return int(x)\n    except:\n        return 0\n"


@pytest.mark.parametrize(("handler", "code"), [("except ValueError:", 0), ("except:  # any", 3)])
def test_the_model_mends_what_ruff_cannot_and_its_change_is_checked(agent, handler, code):
    agent.put("a.py", BARE)
    written = BARE.replace("except:", handler)
    done = run(agent, "Fix this: a.py:4:5: E722 do not use bare 'except'", f"```python\n{written}```", code=code)
    assert files_of(agent)["a.py"] == (BARE if code else written)
    assert ("Left to you: a.py:4: E722" in done.out + done.err) == bool(code)


def test_nothing_to_mend_is_said_and_is_no_failure(agent):
    agent.put("a.py", "import os\n\nprint(os)\n")
    assert "Ruff finds nothing to mend for F401 in a.py." in run(agent, "Remove the unused imports.", args=()).out


def test_an_unknown_rule_and_a_broken_file_are_named(agent):
    put(agent, {"a.py": "import os\n", "b.py": "import os\ndef (:\n"})
    done = run(agent, "Fix these:\na.py:1:1: XYZ123 too plain\nb.py:1:1: F401 'os' imported but unused", code=3)
    assert (
        "XYZ123, which ruff does not know" in done.out + done.err
        and "b.py, as it does not parse" in done.out + done.err
    )
    assert files_of(agent)["a.py"] == "import os\n"


def test_if_the_tests_then_fail_the_model_can_only_end(agent):
    test = "import a\nimport sys\n\n\ndef test_loaded():\n    assert 'extra' in sys.modules and a\n"
    put(agent, {"a.py": "import extra\n\nX = len == None\n", "extra.py": "", "test_a.py": test})
    done = run(agent, "Fix the lint errors in a.py.", args=(), code=3)
    assert "Left to you: a.py:1: E711" in done.err
    assert "The tests fail after the changes." in done.out + done.err and files_of(agent)["test_a.py"] == test
    assert len(done.requests[-1]["response_format"]["json_schema"]["schema"]["anyOf"]) == 1

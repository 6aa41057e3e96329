"""A small model's correct reply is used as it was meant, and a sloppy one still is not. The replies are scripted."""

import pytest
from harness import DONE, act

from extras.guidance.small.editing import imports

FLAGS = ["--guidance", "small", "--no-verify"]
FILLER = "".join(f"\n\ndef zone{n}():\n    return {n}\n" for n in range(300))


def edited(agent, before, change, reply, path="shop.py"):
    agent.put(path, before)
    edit = act("edit", changes=[{"path": path, "change": change}])
    run = agent.run(edit, f"```\n{reply}```", DONE, DONE, task=change, args=FLAGS)
    return agent.get(path).decode(), run


@pytest.mark.parametrize("head", ["", '"""The shop."""\n', "#!/usr/bin/env python3\n"])
def test_a_future_import_goes_before_the_others(head):
    future = "from __future__ import annotations\n"
    assert imports.added(f"{head}import os\n", ["import re\n", future]) == f"{head}{future}import os\nimport re\n"


def test_an_import_goes_after_a_late_one_only_if_it_is_not_used_before():
    top, rest = "import sys\n", "sys.path.append(str(pathlib.Path()))\nimport shop\n"
    assert imports.added(top + rest, ["import pathlib\n"]) == f"{top}import pathlib\n{rest}"
    assert imports.added(top + rest, ["import cart\n"]) == f"{top}{rest}import cart\n"


def test_a_docstring_stays_with_its_function_under_new_overloads(agent):
    head = "from typing import overload\n\n\n"
    stubs = "".join(f"@overload\ndef parse(text: {kind}) -> {kind}:\n    ...\n" for kind in ("str", "bytes"))
    short = 'def parse(text):\n    """Parse it."""\n    return text\n'
    full = short.replace("it.", "it.\n\n    Bytes stay bytes.\n    ")
    after, _ = edited(agent, head + full + FILLER, "Add overloads to parse().", stubs + short)
    assert after == head + stubs + full + FILLER

"""The imports that a small model leaves out. The replies are scripted."""

import pytest
from harness import DONE, act

from extras.guidance.small.editing import imports

FLAGS = ["--guidance", "small", "--no-verify"]
TOTAL = "def total(prices):\n    return sum(prices)\n"
FILLER = "".join(f"\n\ndef zone{n}():\n    return {n}\n" for n in range(300))


def edited(agent, before, reply):
    agent.put("cart.py", before)
    edit = act("edit", changes=[{"path": "cart.py", "change": "Make total exact."}])
    run = agent.run(edit, f"```\n{reply}```", DONE, args=FLAGS)
    return agent.get("cart.py").decode(), run


@pytest.mark.parametrize("rest", ["", FILLER], ids=["short", "long"])
def test_a_standard_module_is_imported_without_another_request(agent, rest):
    exact = TOTAL.replace("sum", "math.fsum")
    after, run = edited(agent, TOTAL + rest, exact)
    assert after == f"import math\n\n\n{exact}{rest}" and len(run.requests) == 3


@pytest.mark.parametrize(
    ("code", "head"),
    [
        ("print(os.path.join(sys.prefix))\n", "import os\nimport sys\n"),
        ("print(datetime.datetime.now())\n", "import datetime\n"),
        ("print(datetime.now())\n", ""),
        ("print(string.lower())\n", ""),
        ("print(copy(copy.copy))\n", ""),
        ("print(time, 'in time.')\n", ""),
        ("print(antigravity.geohash)\n", ""),
        ("def stamp(time):\n    return time.time\n", ""),
        ("print(math.pi\n", ""),
    ],
)
def test_only_a_name_that_is_used_as_the_module_is_imported(code, head):
    assert imports.completed("cart.py", "", code) == head + code


def test_an_import_that_was_taken_out_is_not_put_back():
    assert imports.completed("cart.py", "import math\nPI = math.pi\n", "PI = math.pi\n") == "PI = math.pi\n"

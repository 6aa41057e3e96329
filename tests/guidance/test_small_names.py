"""What becomes of a small model's code that uses a name which is not there. The replies are scripted."""

import pytest
from harness import DONE, act, text_of

from extras.guidance.small import imports, soundness

FLAGS = ["--guidance", "small", "--no-verify"]
TOTAL = "def total(prices):\n    return sum(prices)\n"
FILLER = "".join(f"\n\ndef zone{n}():\n    return {n}\n" for n in range(300))
CART = "class Cart:\n    def count(self):\n        return 1\n\n    def total(self):\n        return 0\n"
INVENTED = CART.replace("return 0", "return self.add_up()")


def edited(agent, before, *replies):
    agent.put("cart.py", before)
    edit = act("edit", changes=[{"path": "cart.py", "change": "Make total exact."}])
    run = agent.run(edit, *(f"```\n{reply}```" for reply in replies), DONE, args=FLAGS)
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


def test_an_invented_method_is_sent_back_with_the_real_ones(agent):
    sound = CART.replace("return 0", "return self.count()")
    after, run = edited(agent, CART, INVENTED, sound)
    complaint = "it calls self.add_up(), which does not exist. The methods of Cart are count, total."
    assert complaint in text_of(run.requests[2]) and after == sound


@pytest.mark.parametrize(
    ("after", "request_"),
    [
        (INVENTED + "\n    def add_up(self):\n        return 0\n", ""),
        (INVENTED.replace("return 1", "self.add_up = int"), ""),
        (INVENTED.replace("Cart", "Cart(dict)"), ""),
        ("class Base(dict):\n    pass\n" + INVENTED.replace("Cart", "Cart(Base)"), ""),
        (INVENTED + "\n    def __getattr__(self, name):\n        return int\n", ""),
        (INVENTED.replace("add_up", "__repr__"), ""),
        (INVENTED, "Call add_up, which subclasses will have."),
    ],
)
def test_a_method_that_may_exist_is_let_through(after, request_):
    assert not soundness.complaint("cart.py", CART, after, request_)

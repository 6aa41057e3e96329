"""Docstrings and type hints, which Tether puts in itself. The replies are scripted."""

import ast
import subprocess
import sys

import pytest
from harness import Reply, text_of
from upkeep_model import WORDS, files_of, first_choices, put, run

from extras.guidance.small.upkeep import targets

CART = '''\
from shop.items import Item


class Cart:
    def __init__(self, items):
        self.items = items

    def add(self, item):
        """Put one in."""
        self.items.append(item)

    def total(self, tax=0):
        return sum(each.price for each in self.items) + tax

    def _weigh(self):
        return len(self.items)


def total(prices):
    return sum(prices)


def format_money(cents):
    return f"${cents / 100}"
'''
ITEMS = "class Item:\n    def label(self):\n        return 'x'\n"
PROJECT = {"shop/__init__.py": "", "shop/cart.py": CART, "shop/items.py": ITEMS, "README.md": "# Shop\n"}
METHODS = {"Cart.__init__", "Cart.total", "Cart._weigh"}
FUNCTIONS = {"total", "format_money"}


def having(agent, test):
    found = [
        each for path, text in files_of(agent).items() if path.endswith(".py") for each in targets.in_text(path, text)
    ]
    return {each.name for each in found if test(each.node)}


def plain_requests(done):
    return [
        text_of(each)
        for each in done.requests
        if "response_format" not in each and "answer or edit" not in text_of(each)
    ]


@pytest.mark.parametrize(
    ("task", "documented"),
    [
        ("Add a docstring to format_money.", {"format_money"}),
        ("I keep forgetting what format_money does. Can you give it a docstring?", {"format_money"}),
        ("Document `Cart.total`", {"Cart.total"}),
        ("total needs a docstring", {"total"}),
        ("Write a docstring for the Cart class.", {"Cart"}),
        ("docstrings for all the Cart methods pls, __init__ too", METHODS),
        ("Add docstrings to Cart and its methods.", {"Cart", *METHODS}),
        ("Add docstrings to the functions in shop/cart.py", METHODS | FUNCTIONS),
        ("Add docstrings to the public functions of the cart module.", {"Cart.total", *FUNCTIONS}),
        ("Add docstrings to items.py", {"Item", "Item.label"}),
        (
            "Add docstrings to cart.py, except for format_money and the private helpers.",
            {"Cart", "Cart.__init__", "Cart.total", "total"},
        ),
        ("Add the missing docstrings everywhere, but don't touch cart.py.", {"Item", "Item.label"}),
        ("Document every function in cart.py except total", METHODS - {"Cart.total"} | {"format_money"}),
        ("Add docstrings to the Cart methods other than __init__", METHODS - {"Cart.__init__"}),
        ("add docstrings to items.py, same style as in cart.py", {"Item", "Item.label"}),
        ("The classes in cart.py need a docstring. Just the classes, not their methods.", {"Cart"}),
        (
            "Cart has no documentation. Could you give the class and its public methods a docstring? Be brief.",
            {"Cart", "Cart.total"},
        ),
        ("Give format_money a docstring like the one of Cart.add.", {"format_money"}),
        ("shop/cart.py:23:1: D103 Missing docstring in public function\n\nFix this.", {"format_money"}),
    ],
)
def test_the_definitions_that_are_meant_get_a_docstring_and_nothing_else_changes(agent, task, documented):
    put(agent, PROJECT)
    done = run(agent, task)
    assert having(agent, lambda node: ast.get_docstring(node) == WORDS) == documented
    assert len(plain_requests(done)) == len(documented)
    for path, text in files_of(agent).items():
        assert [line for line in text.split("\n") if line and WORDS not in line] == [
            line for line in PROJECT[path].split("\n") if line
        ]


@pytest.mark.parametrize(
    "task",
    [
        "Add a method clear() to Cart, with a docstring and type hints.",
        "Add a function tax_rate to shop/cart.py and give it a docstring.",
        "Convert the docstrings in shop/cart.py to Google style.",
        "Add an example to the docstring of Cart.add.",
        "Remove the docstrings from shop/cart.py.",
        "Fix Cart.total, and don't add docstrings.",
        "Document format_money in the README.",
        "Add a docstring to format_mony in cart.py.",
        "Which functions in shop/cart.py have no docstring?",
        "Add type hints to the attributes of Cart.",
        "How much work would it be to add type hints to this project? Just give me an estimate",
        'Add to README.md: "Add type hints and docstrings to all functions."',
        "annotate each item in the cart with its price",
        "the type hint on format_money is wrong",
        "Add docstrings to the functions that total() calls in cart.py",
        "Change the return type of format_money to bytes.",
    ],
)
def test_other_tasks_go_to_the_model_as_before(agent, task):
    put(agent, PROJECT)
    assert "upkeep" not in first_choices(run(agent, task, code=None))
    assert files_of(agent) == PROJECT


def test_each_kind_goes_to_its_own_file(agent):
    put(agent, PROJECT)
    run(agent, "Add docstrings to items.py and type hints to cart.py.")
    assert having(agent, ast.get_docstring) == {"Item", "Item.label", "Cart.add"}
    assert having(agent, lambda node: getattr(node, "returns", None)) == {"Cart.add", *METHODS, *FUNCTIONS}


@pytest.mark.parametrize(
    "more", [". Also make Cart.total round.", ". Also total() blows up on None.", " with tests for Cart.total"]
)
def test_a_further_wish_is_left_to_the_model_which_may_not_end_at_once(agent, more):
    put(agent, PROJECT)
    done = run(agent, f"Add a docstring to format_money{more}", code=None)
    steps = [each for each in done.requests if "response_format" in each]
    assert '"final"' not in str(steps[1]["response_format"]).replace("'", '"') and "def total" in text_of(steps[1])
    assert having(agent, lambda node: ast.get_docstring(node) == WORDS) == {"format_money"}


@pytest.mark.parametrize(
    ("reply", "docstring"),
    [
        ('```python\ndef f(x):\n    """Halve x.\n\n    Args:\n        x: A number.\n    """\n    return 0\n```', "Halve x.\n\nArgs:\n    x: A number."),
        ('"Halve the number."', "Halve the number."),
        ('Split at \\n or "', 'Split at \\n or "'),
        ("Halve x.\n\nRaises:\n    ValueError: Never.\n\nExample:\n    >>> f(2)\n    7", "Halve x."),
    ],
)  # fmt: skip
def test_only_the_words_of_a_reply_get_into_the_file(agent, reply, docstring):
    agent.put("a.py", "def f(x):  # noqa\r\n\t# Rounds down.\r\n\treturn x // 2")
    run(agent, "Add a docstring to f() in a.py.", reply)
    text = agent.get("a.py").decode()
    assert ast.get_docstring(ast.parse(text).body[0]).strip() == docstring
    assert text.startswith('def f(x):  # noqa\r\n\t"""') and text.endswith('"""\r\n\t# Rounds down.\r\n\treturn x // 2')
    assert "\n" not in text.replace("\r\n", "")


def test_a_long_docstring_is_wrapped_and_the_files_style_is_asked_for(agent):
    agent.put("a.py", 'def f(x):\n    """F.\n\n    :param x: X.\n    """\n\n\ndef halve(x):\n    return x // 2\n')
    done = run(agent, "Add a docstring to halve.", "Halve it. " + "It rounds down and down. " * 9)
    assert "Sphinx" in plain_requests(done)[0]
    assert '"""Halve it.\n\n    It rounds' in files_of(agent)["a.py"]
    assert max(map(len, files_of(agent)["a.py"].split("\n"))) <= 79


def test_the_word_rest_asks_for_no_style(agent):
    agent.put("a.py", "def halve(x):\n    return x // 2\n")
    assert "It is one line." in plain_requests(run(agent, "Add docstrings to the rest of a.py."))[0]


def test_a_doctest_that_is_asked_for_is_not_wrapped(agent):
    agent.put("a.py", "def halve(x):\n    return x // 2\n")
    example = ">>> halve(8)  # " + "and so on " * 9 + "."
    run(agent, "halve() needs a docstring, with an example.", f'"""Halve it.\n\n{example}\n4\n"""')
    assert f"    {example}\n    4\n" in files_of(agent)["a.py"]


def test_a_module_gets_its_docstring_below_the_shebang(agent):
    agent.put("a.py", "#!/usr/bin/env python\nimport os\n\n\ndef f():\n    return os.sep\n")
    run(agent, "Add a module docstring to a.py.")
    assert (
        files_of(agent)["a.py"]
        == f'#!/usr/bin/env python\n"""{WORDS}"""\n\nimport os\n\n\ndef f():\n    return os.sep\n'
    )


def test_what_gets_no_usable_reply_is_named_and_the_rest_is_written(agent):
    agent.put("a.py", "def one():\n    return 1\n\n\ndef two():\n    return 2\n\n\ndef three(): return 3\n")
    bad = ["```python\ndef one():\n    return 5\n```", Reply("On and on", finish="length"), "\x1b[2J gone"]
    done = run(agent, "Add docstrings to a.py.", *bad, code=3)
    assert having(agent, ast.get_docstring) == {"two"}
    assert "Left to you: docstrings for one in a.py" in done.out + done.err and "three in a.py" in done.out + done.err


def test_one_task_does_forty_and_the_next_goes_on(agent):
    agent.put("a.py", "".join(f"def f{n}():\n    return {n}\n\n\n" for n in range(43)))
    done = run(agent, "Add docstrings to a.py.", code=3)
    assert len(having(agent, ast.get_docstring)) == 40 and "3 more" in done.out + done.err
    run(agent, "Add docstrings to a.py.")
    assert len(having(agent, ast.get_docstring)) == 43


def test_it_is_one_edit_that_can_be_refused_and_undone(agent):
    put(agent, PROJECT)
    task = "Add type hints and docstrings to cart.py and items.py."
    done = run(agent, task, trust=1, stdin="n\n", code=None)
    assert files_of(agent) == PROJECT and done.err.count("[y/N") == 1
    run(agent, task, trust=1, stdin="y\n")
    assert having(agent, lambda node: ast.get_docstring(node) and getattr(node, "returns", None)) >= {
        "Item.label",
        "total",
    }
    agent.run(task=None, args=["--undo"])
    assert files_of(agent) == PROJECT


def annotated(agent, source, reply, others=None, task="Add type hints to f() in a.py."):
    put(agent, {"a.py": source, **(others or {})})
    run(agent, task, *([reply] if isinstance(reply, str) else reply))
    subprocess.run([sys.executable, "-B", "-c", "import a"], cwd=agent.dir, check=True)
    return files_of(agent)["a.py"]


@pytest.mark.parametrize(
    ("source", "reply", "result"),
    [
        (
            "def f(é, b=1, *c, d: str = ')', **e):  # (so):\n    return b\n",
            "```python\ndef f(é: int, b: int = 2, *c: int, d: int = 0, **e: str) -> int:\n    return 9\n```",
            "def f(é: int, b: int = 1, *c: int, d: str = ')', **e: str) -> int:  # (so):\n    return b\n",
        ),
        (
            "def f(\n    a,  # first):\n    b=None,\n):\n    print(a, b)\n",
            "def f(a: List[str], b: int = None) -> str",
            "def f(\n    a: list[str],  # first):\n    b: int | None = None,\n) -> None:\n    print(a, b)\n",
        ),
        (
            '"""A."""\n\n\ndef f(a, b):\n    yield a\n',
            "def f(a: any, b: Path) -> Iterator[re.Match]:",
            '"""A."""\n\nimport re\nfrom pathlib import Path\nfrom typing import Any, Iterator\n\n\n'
            "def f(a: Any, b: Path) -> Iterator[re.Match]:\n    yield a\n",
        ),
        (
            "class Box:\n    def list(self):\n        return []\n\n    def f(self, other):\n        return [self]\n",
            "def f(self: Box, other: Box) -> list[int]:",
            'from typing import List\n\n\nclass Box:\n    def list(self):\n        return []\n\n    def f(self, other: "Box") -> List[int]:\n        return [self]\n',
        ),
    ],
)
def test_only_the_missing_types_are_copied_and_the_module_still_loads(agent, source, reply, result):
    assert annotated(agent, source, reply) == result


@pytest.mark.parametrize(
    ("top", "hint"),
    [
        ("import threading", "threading.Lock"),
        ("from threading import Lock", "Lock"),
        ("import csv", "csv.DictReader[str]"),
        ("from datetime import datetime", "datetime.datetime"),
        ("np = None", "np.ndarray"),
        ("X = 1", "Optional[int, str]"),
    ],
)
def test_a_hint_that_python_may_not_evaluate_is_put_in_quotes(agent, top, hint):
    agent.put("a.py", f"{top}\n\n\ndef f(x=None):\n    print(x)\n")
    run(agent, "Add type hints to a.py.", *[f"def f(x: {hint}):"] * 3, code=None)
    assert f'x: "{hint}' in files_of(agent)["a.py"]
    subprocess.run([sys.executable, "-B", "-c", "import a"], cwd=agent.dir, check=True)


def test_a_type_comment_stays_below_its_head_and_needs_no_hints(agent):
    agent.put("a.py", "def f(x):\n    # type: (int) -> int\n    return x\n")
    run(agent, "Add type hints and docstrings to a.py.")
    assert files_of(agent)["a.py"] == f'def f(x):\n    # type: (int) -> int\n    """{WORDS}"""\n    return x\n'


def test_a_docstring_that_the_files_encoding_may_not_hold_is_asked_for_again(agent):
    agent.put("a.py", "# coding: latin-1\ndef f(x):\n    return x\n")
    run(agent, "Add docstrings to a.py.", "From x → x.")
    assert WORDS in files_of(agent)["a.py"]


def test_a_class_of_the_project_is_imported_without_a_cycle(agent):
    others = {"b.py": "class Low:\n    def up(self): ...\n", "c.py": "from a import f\n\n\nclass High:\n    pass\n"}
    text = annotated(agent, "def f(x):\n    return x.up()\n", "def f(x: Low) -> High:", others)
    assert text.endswith(
        'from b import Low\n\nif TYPE_CHECKING:\n    from c import High\n\n\ndef f(x: Low) -> "High":\n    return x.up()\n'
    )


def test_a_project_for_an_old_python_gets_hints_that_it_can_load(agent):
    others = {"pyproject.toml": '[project]\nrequires-python = ">=3.8"\n'}
    text = annotated(agent, "def f(x, y=None):\n    return x[0]\n", "def f(x: list[int], y: int) -> int | str:", others)
    assert 'def f(x: "list[int]", y: Optional[int] = None) -> "int | str":' in text


@pytest.mark.parametrize("hint", ["Thing", "print('run')", "f", "re.Nothing"])
def test_a_made_up_type_is_asked_for_again(agent, hint):
    replies = [f"def f(x: {hint}) -> int:", "def f(x: int) -> int:"]
    assert annotated(agent, "def f(x):\n    return x\n", replies) == "def f(x: int) -> int:\n    return x\n"


ENTRIES = "def f(entries):\n    return sum(each.millis for each in entries)\n"
ENTRY = {"b.py": "class Entry:\n    millis: int\n", "c.py": "from a import f\n\nprint(f([]))\n"}


def test_the_model_hears_what_fits_and_what_mypy_has_against_its_types(agent):
    replies = ["def f(entries: int) -> int:", "def f(entries: list[Entry]) -> int:"]
    assert "def f(entries: list[Entry]) -> int:" in annotated(agent, ENTRIES, replies, ENTRY)
    first, second = (text_of(each) for each in agent.endpoint.requests if "response_format" not in each)
    assert "`each` is an instance of the class Entry" in first and "print(f([]))" in first
    assert "entries: int" in second and "mypy says" in second


def test_where_mypy_shows_the_right_type_it_takes_no_further_request(agent):
    assert "def f(entries: list[Entry]) -> int:" in annotated(
        agent, ENTRIES, "def f(entries: list[dict[str, int]]) -> str:", ENTRY
    )
    assert sum("response_format" not in each for each in agent.endpoint.requests) == 1


def test_types_that_mypy_still_disputes_are_written_and_named(agent):
    agent.put("a.py", ENTRIES)
    done = run(agent, "Add type hints to a.py.", *["def f(entries: list[str]) -> int:"] * 3, code=3)
    assert "entries: list[str]" in files_of(agent)["a.py"] and "mypy disputes them" in done.err


def test_an_error_that_any_type_would_bring_is_not_held_against_the_model(agent):
    source = "import os\n\n\ndef f(x):\n    return os.nothing(x)\n"
    assert "def f(x: int) -> int:" in annotated(agent, source, "def f(x: int) -> int:")
    assert sum("response_format" not in each for each in agent.endpoint.requests) == 1


def test_what_python_prescribes_takes_no_request(agent):
    agent.put(
        "a.py", "class A:\n    def __repr__(self):\n        return 'A'\n\n    def clear(self):\n        self.x = 0\n"
    )
    assert plain_requests(run(agent, "Annotate the methods of `A`.")) == []
    assert "__repr__(self) -> str:" in files_of(agent)["a.py"] and "clear(self) -> None:" in files_of(agent)["a.py"]


def test_only_return_types_if_the_task_says_so(agent):
    source = "def f(x):\n    return x\n"
    assert annotated(agent, source, "def f(x: int) -> int:", task="Add return types in a.py.") == source.replace(
        "):", ") -> int:"
    )

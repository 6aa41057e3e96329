"""A small model's new test. The replies are scripted, so this says nothing of task success."""

import json
import subprocess

import pytest
from guidance.test_small import CART, MENDED, RUN_TESTS, SMALL, TEST, code, edit, offered
from harness import DONE, act, text_of

from extras.guidance.small import testing
from extras.guidance.small.new_tests import cases, importing

ADD = edit("test_cart.py", change="Add the new test.")
FIX = act("fix")
TASK = "Add a test for total with one price."
RIGHT = "def test_one():\n    assert total([5]) == 5\n"
WRONG = "def test_one():\n    prices = [5]\n    assert total(prices) == 6\n"
IN_A_CLASS = """import unittest

import cart


class CartTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(cart.total([1, 2]), 3)

    def test_count(self):
        self.assertEqual(cart.count([1, 2]), 2)
"""
SCRIPT = """import assert from "node:assert/strict";
import { describe, it } from "node:test";

import { total } from "../src/cart.js";

describe("a cart", () => {
  it("has a total", () => {
    assert.equal(total([1, 2]), 3);
  });
});
"""
MODULE = "export const total = (all) => all.reduce((a, b) => a + b);\nexport const count = (all) => all.length;\n"


def run_in_shop(agent, *script, task=TASK, source=MENDED, tests=TEST, args=(), **more):
    agent.put("cart.py", source)
    agent.put("test_cart.py", tests)
    return agent.run(*script, task=task, trust=3, args=[*SMALL, *args], **more)


def test_the_model_sees_one_test_and_writes_one(agent):
    other = "\n\ndef test_other():\n    assert 'far' != 'away'\n"
    run = run_in_shop(agent, ADD, code(RIGHT), RUN_TESTS, DONE, tests=TEST + other)
    first, plain, _, last = run.requests
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT}{other}"
    assert "sum(prices)" in text_of(first) and "def test_total" not in text_of(first)
    assert "def test_total" in text_of(plain) and "def test_other" not in text_of(plain)
    assert (list(offered(first)), list(offered(last))) == (["edit"], ["final"])
    assert "Read the new test" in run.out and "first version" not in run.out


@pytest.mark.parametrize(
    "reply",
    [
        f"{TEST}\n\n{RIGHT}",
        f"from shop.basket import total\n\n{RIGHT}\ntest_one()\n",
        f"def total(prices):\n    return 5\n\n\n{RIGHT}",
        "class TestTotal:\n    def test_one(self):\n        assert total([5]) == 5\n",
        "    def test_one(self):\n        assert total([5]) == 5\n",
    ],
)
def test_only_the_new_test_is_taken_from_a_reply(agent, reply):
    run_in_shop(agent, ADD, code(reply), RUN_TESTS, DONE)
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT}"


@pytest.mark.parametrize(
    "saved", [lambda text: text.replace("\n", "\r\n"), lambda text: text.replace("    ", "\t"), "\ufeff{}".format]
)
def test_the_file_stays_as_it_was_saved(agent, saved):
    run_in_shop(agent, ADD, code(WRONG), RUN_TESTS, FIX, code(RIGHT), RUN_TESTS, DONE, tests=saved(TEST))
    assert agent.get("test_cart.py").decode() == saved(f"{TEST}\n\n{RIGHT}")


@pytest.mark.parametrize(
    ("where", "likely", "count"), [("", "test_cart.py", 3), (" Put it in test_e.py.", "test_e.py", 1)]
)
def test_only_the_likely_test_files_are_offered(agent, where, likely, count):
    for letter in "abcde":
        agent.put(f"test_{letter}.py", f"def test_{letter}():\n    assert 1\n")
    run = run_in_shop(agent, ADD, code(RIGHT), RUN_TESTS, DONE, task=TASK + where)
    paths = offered(run.requests[0])["edit"]["changes"]["items"]["properties"]["path"]["enum"]
    assert likely in paths and len(paths) == count


def test_a_file_that_calls_the_named_function_is_the_only_one_offered(agent):
    agent.put("test_price.py", "def test_total_with_one_price():\n    assert 1\n")
    run = run_in_shop(agent, ADD, code(RIGHT), RUN_TESTS, DONE, task="Add a test for cart.total with one price.")
    assert offered(run.requests[0])["edit"]["changes"]["items"]["properties"]["path"]["enum"] == ["test_cart.py"]


def test_a_test_with_the_examples_name_does_not_replace_it(agent):
    run_in_shop(agent, ADD, code(RIGHT.replace("test_one", "test_total")), RUN_TESTS, DONE)
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT.replace('test_one', 'test_total_2')}"


def test_a_function_becomes_a_method_beside_the_test_of_the_same_code(agent):
    run = run_in_shop(agent, ADD, code(RIGHT.replace("total", "cart.total")), RUN_TESTS, DONE, tests=IN_A_CLASS)
    method = "    def test_one(self):\n        assert cart.total([5]) == 5\n\n"
    assert agent.get("test_cart.py").decode() == IN_A_CLASS.replace("    def test_count", f"{method}    def test_count")
    assert "3 passed" in run.told


def test_what_the_test_uses_is_imported(agent):
    test = "def test_none():\n    with pytest.raises(TypeError):\n        count(Decimal(cart.total([1])))\n"
    reply = code(f"from decimal import Decimal, Context\nfrom basket import count\n\n{test}")
    run = run_in_shop(agent, ADD, reply, RUN_TESTS, DONE, task="Test that count raises for a number.")
    assert "pytest.raises" in text_of(run.requests[1]) and "2 passed" in run.told
    assert b"Context" not in agent.get("test_cart.py")


def test_in_javascript_the_test_goes_into_its_suite_and_a_failing_one_is_replaced(agent):
    agent.put("package.json", '{"type": "module", "scripts": {"test": "node --test"}}')
    agent.put("src/cart.js", MODULE)
    agent.put("test/cart.js", SCRIPT)
    wrong, right = (f'it("has a count", () => {{\n  assert.equal(count([5]), {value});\n}});\n' for value in (5, 1))
    run_them = json.dumps({"action": "shell", "command": "npm test"})
    script = [edit("test/cart.js"), code(wrong), run_them, FIX, code(right), run_them, DONE]
    agent.run(*script, task="Add a test for count.", trust=3, args=SMALL)
    expected = SCRIPT.replace('cart.js";\n', 'cart.js";\nimport { count } from "../src/cart.js";\n').replace(
        "  });\n", '  });\n\n  it("has a count", () => {\n    assert.equal(count([5]), 1);\n  });\n'
    )
    assert agent.get("test/cart.js").decode() == expected


@pytest.mark.parametrize(
    ("test", "imported"),
    [
        ("count([1]);", 'import { count } from "../src/cart";\n'),
        ('const text = `\nimport a from "b";\n`;\ncount(text);', 'import { count } from "../src/cart";\n'),
        ("cart(1);", 'import { cart } from "../src/cart";\n'),
        ("const count = 1;", ""),
        ('all.count("count"); // count', ""),
        ("total([1]);", ""),
    ],
)
def test_an_export_is_imported_only_if_it_is_used_and_missing(test, imported):
    head = 'import {\n  total,\n} from "../src/cart";\n'
    after = importing.completed(
        "test/cart.ts", head, head + test, test, {"src/cart.ts": f"{MODULE}export function cart() {{}}"}
    )
    assert after == head + imported + test


@pytest.mark.parametrize("args", [(), ("--check", "python3 -m pytest -q")])
def test_a_failing_test_is_replaced_and_the_user_hears_of_it(agent, args):
    script = [DONE, FIX, code(RIGHT), DONE] if args else [RUN_TESTS, FIX, code(RIGHT), RUN_TESTS, DONE]
    run = run_in_shop(agent, ADD, code(WRONG), *script, args=args)
    assert list(offered(run.requests[3])) == ["fix"]
    assert "assert 5 == 6" in text_of(run.requests[4]) and "prices = [5]" not in text_of(run.requests[4])
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT}"
    assert "first version failed" in run.out and "assert 5 == 6" in run.out


def test_an_import_that_fails_goes_with_its_test(agent):
    wrong = "from nowhere import helper\n\ndef test_one():\n    assert total(helper()) == 5\n"
    run_in_shop(agent, ADD, code(wrong), RUN_TESTS, FIX, code(RIGHT), RUN_TESTS, DONE)
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT}"


def test_an_import_that_a_formatter_merged_with_an_old_one_stays():
    merged = TEST.replace("import total", "import count, total")
    assert importing.without_unused(f"import os\n{merged}", TEST) == merged


def test_a_test_without_braces_ends_before_the_next():
    text = 'test("a", () =>\n  check(1));\n\ntest("b", () => {\n  check(2);\n\n  check(3);\n});\n'
    assert [(test.start, test.end) for test in cases.found("a.js", text)] == [(0, 2), (3, 8)]


def test_the_model_may_go_on_after_the_coach_has_asked_for_more(agent):
    longer = f"{TEST}\n\n{RIGHT}    assert total([0]) == 0\n"
    more, enough = (act("verdict", approved=approved, feedback="Try 0 too.") for approved in (False, True))
    script = [ADD, code(RIGHT), RUN_TESTS, DONE, more, ADD, code(longer), RUN_TESTS, DONE, enough]
    run = run_in_shop(agent, *script, args=["--autonomous"])
    assert "edit" in offered(run.requests[5]) and agent.get("test_cart.py").decode() == longer


def test_a_test_that_finds_a_bug_is_not_bent_to_fit_it(agent):
    honest, bent = (f"def test_empty():\n    assert total([]) == {value}\n" for value in (0, -1))
    tests = TEST.replace("3", "2")
    script = [ADD, code(honest), RUN_TESTS, FIX, code(bent), code(honest), code(bent), DONE]
    run = run_in_shop(agent, *script, task="Add a test that total of nothing is 0.", source=CART, tests=tests, code=3)
    assert "must have the task's 0" in text_of(run.requests[5]) and "the test that failed" in text_of(run.requests[6])
    assert list(offered(run.requests[-1])) == ["final"] and "The new test fails" in run.out + run.err
    assert (agent.get("cart.py").decode(), agent.get("test_cart.py").decode()) == (CART, f"{tests}\n\n{honest}")


def test_after_three_more_failing_tests_the_task_ends(agent):
    repairs = [step for value in "789" for step in (FIX, code(WRONG.replace("6", value)), RUN_TESTS)]
    run = run_in_shop(agent, ADD, code(WRONG), RUN_TESTS, *repairs, DONE, code=3)
    assert list(offered(run.requests[-1])) == ["final"]
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{WRONG.replace('6', '9')}"


def test_a_failure_of_an_older_test_is_not_blamed_on_the_new_one(agent):
    run = run_in_shop(agent, ADD, code(RIGHT), RUN_TESTS, DONE, tests=TEST.replace("3", "4"), code=3)
    assert list(offered(run.requests[-1])) == ["final"] and "does not name the new test" in run.out + run.err


def test_a_test_of_other_code_is_asked_for_again(agent):
    script = [ADD, code("def test_one():\n    assert count([5]) == 1\n"), code(RIGHT), RUN_TESTS, DONE]
    run = run_in_shop(agent, *script, task="Add a test for `total`.")
    assert "does not use total" in text_of(run.requests[2])
    assert agent.get("test_cart.py").decode() == f"{TEST}\n\n{RIGHT}"


def test_a_special_method_need_not_be_called_by_name(agent):
    source = f"{MENDED}\n\nclass Cart:\n    def __len__(self):\n        return 0\n"
    script = [ADD, code("def test_empty():\n    assert len(Cart()) == 0\n"), RUN_TESTS, DONE]
    assert "2 passed" in run_in_shop(agent, *script, task="Add a test for Cart.__len__.", source=source).told


def test_a_test_that_the_task_names_may_grow(agent):
    longer = f"{TEST}    assert total([5]) == 5\n"
    run_in_shop(agent, ADD, code(longer), RUN_TESTS, DONE, task="Cover one price in test_total.")
    assert agent.get("test_cart.py").decode() == longer


@pytest.mark.parametrize("task", ["Write tests for count in test_count.py.", "Add a test for count in a new file."])
def test_a_new_file_may_be_made(agent, task):
    text = "from cart import count\n\n\ndef test_count():\n    assert count([]) == 0\n"
    create = act("create", path="test_count.py", change="A test of count.")
    run = run_in_shop(agent, create, code(text), RUN_TESTS, DONE, task=task)
    assert "create" in offered(run.requests[0]) and agent.get("test_count.py").decode() == text


@pytest.mark.parametrize(
    ("task", "several"),
    [
        ("Add a test to tests/test_cart.py, then run the tests.", False),
        ("Write unit tests for cart.py.", True),
        ("Add a test for total and a test for count.", True),
        ("Add a test for total. Write a test for count too.", True),
    ],
)
def test_whether_several_tests_are_asked_for(task, several):
    assert testing.are_several(task) == several


@pytest.mark.parametrize("reporter", ["tap", "spec"])
def test_nodes_report_names_only_the_test_that_fails(tmp_path, reporter):
    text = 'const test = require("node:test");\ntest("sums (all)", () => nothing());\ntest("counts", () => {});\n'
    (tmp_path / "a.test.js").write_text(text)
    done = subprocess.run(
        ["node", "--test", f"--test-reporter={reporter}"], cwd=tmp_path, capture_output=True, text=True
    )
    assert [test.name for test in cases.failing("a.test.js", cases.found("a.test.js", text), done.stdout)] == [
        "sums (all)"
    ]


def test_the_replys_standard_import_goes_before_a_namesake_in_the_project():
    test = "def test_a():\n    assert Path('a')\n"
    sources = {"cli/types.py": "class Path:\n    pass\n"}
    after = importing.completed("test_a.py", "", test, f"from pathlib import Path\n{test}", sources)
    assert after.startswith("from pathlib import Path\n")

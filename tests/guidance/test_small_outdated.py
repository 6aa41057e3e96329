"""Tests that expect a value which the task replaces. The replies are scripted, so this says nothing of task success."""

import shutil
import signal

import pytest
from harness import DONE, until
from test_small import RUN_TESTS, SMALL
from test_small_compiled import FIX, choices, edit, fenced, text

from extras.guidance.small.outdated import literals

FEES = "FEE = 495\n\n\ndef total(amount):\n    return amount + FEE\n"
TESTS = "from fees import total\n\n\ndef test_total():\n    assert total(0) == 495\n    assert total(1000) == 1495\n"
TASK = "Change the fee to $6.50."
CHANGE = [edit("fees.py", "Set FEE to 650."), fenced(FEES.replace("495", "650")), RUN_TESTS]
UPDATED = TESTS.replace("1495", "1650").replace("495", "650")


@pytest.fixture
def fees(agent):
    agent.put("fees.py", FEES)
    agent.put("test_fees.py", TESTS)
    return agent


def test_the_tests_get_the_new_values_and_the_user_is_told_which(fees):
    run = fees.run(*CHANGE, FIX, RUN_TESTS, FIX, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL)
    assert choices(run.requests[3]) == ["fix"] and run.err.count("without the change") == 1
    assert text(fees, "test_fees.py") == UPDATED and "FEE = 650" in text(fees, "fees.py")
    assert "these were changed: test_total." in run.out
    fees.run(task=None, args=["--undo"])
    assert (text(fees, "fees.py"), text(fees, "test_fees.py")) == (FEES, TESTS)


def test_a_check_has_shown_already_that_they_passed(fees):
    args = [*SMALL, "--check", "python3 -m pytest -q"]
    run = fees.run(*CHANGE[:2], DONE, FIX, FIX, DONE, task=TASK, args=args)
    assert text(fees, "test_fees.py") == UPDATED and "without the change" not in run.err


def test_a_test_that_failed_before_is_not_bent_and_the_change_stays(fees):
    failing = f"{TESTS}\n\ndef test_refund():\n    assert total(-5) == 0\n"
    fees.put("test_fees.py", failing)
    fees.put("fees.py", FEES.replace("\n", "\r\n"))
    run = fees.run(*CHANGE, FIX, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL, code=3)
    assert "fail without the change too" in run.err and choices(run.requests[-1]) == ["final"]
    assert text(fees, "test_fees.py") == failing
    assert text(fees, "fees.py") == FEES.replace("495", "650").replace("\n", "\r\n")


def test_the_run_without_the_change_asks_and_a_no_keeps_the_change(fees):
    fees.run(*CHANGE, FIX, RUN_TESTS, DONE, task=TASK, stdin="y\nn\ny\n", args=SMALL, code=3)
    assert "FEE = 650" in text(fees, "fees.py") and text(fees, "test_fees.py") == TESTS


def test_a_stop_during_that_run_keeps_the_change(fees):
    waiting = "import time\n\nimport fees\n\nif fees.FEE == 495:\n    open('began', 'w').close()\n    time.sleep(60)\n"
    fees.put("conftest.py", waiting)
    process = fees.start(*CHANGE, FIX, task=TASK, trust=3, args=SMALL)
    until((fees.dir / "began").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and "FEE = 650" in text(fees, "fees.py")


@pytest.mark.parametrize(
    ("task", "new"),
    [
        (TASK, FEES.replace("495", "560")),
        (TASK, FEES.replace("495", "650").replace("+", "-")),
        (f"{TASK} Don't touch the tests.", FEES.replace("495", "650")),
    ],
)
def test_no_test_is_updated_for_another_value_or_other_logic_or_against_the_task(fees, task, new):
    run = fees.run(CHANGE[0], fenced(new), RUN_TESTS, DONE, task=task, trust=3, args=SMALL, code=3)
    assert "fix" not in choices(run.requests[3])


def test_the_model_updates_any_other_assertion_and_may_not_weaken_it(fees):
    test = "def test_total():\n    assert 495 in [total(0)]\n"
    fees.put("test_fees.py", f"from fees import total\n\n\n{test}")
    replies = map(fenced, [test, "def test_total():\n    assert total(0)\n", test.replace("495", "650")])
    run = fees.run(*CHANGE, FIX, *replies, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL)
    assert text(fees, "test_fees.py").endswith("assert 650 in [total(0)]\n")
    assert "expects the old value" in run.told and "must be the same test" in run.told


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("equal(FEE, 495)", "equal(FEE, 650)"),
        ("deepEqual([1, FEE], [1, 495])", "deepEqual([1, FEE], [1, 650])"),
        ("strictEqual(`${FEE} ¢`, '495 ¢')", 'strictEqual(`${FEE} ¢`, "650 ¢")'),
    ],
)
def test_a_javascript_test_is_updated(agent, old, new):
    agent.put("package.json", '{"type": "module", "scripts": {"test": "node --test --test-reporter=tap"}}')
    agent.put("fees.js", "export const FEE = 495;\n")
    head = 'import assert from "node:assert";\nimport test from "node:test";\nimport { FEE } from "./fees.js";\n\n'
    test = f'test("the fee", () => {{\n  assert.{old};\n}});\n'
    agent.put("fees.test.js", head + test)
    tests = '{"action": "shell", "command": "npm test"}'
    script = [edit("fees.js", "Set FEE to 650."), fenced("export const FEE = 650;\n"), tests]
    agent.run(*script, FIX, tests, DONE, task=TASK, trust=3, args=SMALL)
    assert text(agent, "fees.test.js") == head + test.replace(old, new)


def test_a_change_that_was_taken_back_for_the_tests_is_no_success(fees):
    script = [edit("fees.py", "Double the fee in total."), fenced(FEES.replace("+ FEE", "+ 2 * FEE")), RUN_TESTS]
    script += [edit("fees.py", "Add the fee once."), fenced(FEES), DONE, DONE]
    run = fees.run(*script, task="Make total charge the fee twice.", trust=3, args=SMALL, code=3)
    assert "it was taken back" in run.out + run.err


@pytest.mark.parametrize(
    ("before", "after", "task", "only_values"),
    [
        ("PRICE = 150", "PRICE = 185  # it's new", "A pen costs $1.85.", True),
        ("RATE = 0.1", "RATE = 0.2", "Raise the rate to 20%.", True),
        ("LIMIT = 5_000", "LIMIT = 10_000", "Allow 10,000.", True),
        ('f"Total: {x}\\n"', 'f"Amount due: {x}\\n"', 'Say "amount due" instead.', True),
        ('f"{n}. {box}"', 'f"{box} #{n}"', "Put the box first.", True),
        ("PRICE = 150", "PRICE = 1.85", "A pen costs $1.85.", False),
        ("PRICE = 150", "PRICE = 158", "A pen costs $1.85.", False),
        ("a = b // 2", "a = b // c", "Divide by c.", False),
        ('"Total"', '"Amount owed"', 'Say "amount due" instead.', False),
        ('f"{n}. {box}"', 'f"{box}"', "Put the box first.", False),
        ('f"{rate:.0%}"', 'f"{rate:.1%}"', "Show 1 decimal below 1%.", False),
        ('r"[a-z0-9]"', 'r"[a-z]"', "Keep accents.", False),
        ("if a:\n    b = 1\n    c()", "if a:\n    b = 2\nc()", "Make b 2.", False),
    ],
)
def test_a_change_of_values_is_told_from_one_of_logic(before, after, task, only_values):
    assert literals.are_all_that_changed("a.py", before, after, task) == only_values

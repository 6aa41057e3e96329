"""Tests that expect a value which the task replaces. The replies are scripted, so this says nothing of task success."""

import signal

import pytest
from harness import DONE, act, until
from test_small import RUN_TESTS, SMALL, offered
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


def pinned(*assertions, head=""):
    return f"from fees import total\n\n\n{head}def test_total():\n" + "\n".join(
        f"    assert {each}" for each in assertions
    )


def test_each_assertion_has_its_round_and_keeps_its_comment(fees):
    fees.put("test_fees.py", pinned(*(f"total({n}) == {495 + n}  # cents" for n in range(6))))
    fees.run(*CHANGE, *[FIX, RUN_TESTS] * 6, DONE, task=TASK, trust=3, args=SMALL)
    assert text(fees, "test_fees.py") == pinned(*(f"total({n}) == {650 + n}  # cents" for n in range(6)))


def test_a_test_of_a_threshold_gets_the_new_threshold(fees):
    free = FEES.replace("amount + FEE", "0 if amount >= 5000 else FEE")
    fees.put("fees.py", free)
    fees.put("test_fees.py", pinned("total(5000) == 0"))
    script = [edit("fees.py", "Raise the threshold."), fenced(free.replace("5000", "7500")), RUN_TESTS]
    fees.run(*script, FIX, RUN_TESTS, DONE, task="Change the threshold to $75.", trust=3, args=SMALL)
    assert text(fees, "test_fees.py") == pinned("total(7500) == 0")


def test_a_namesake_that_passes_stays_and_what_the_tests_write_does_no_harm(fees):
    method = "    def test_total(self):\n        assert total(0) {}\n"
    head = "from fees import total\n\nfor name in ('.coverage', 'tests/log'):\n    print(1, file=open(name, 'a'))\n"
    tests = f"{head}\n\nclass TestA:\n{method.format('> 0')}\n\nclass TestB:\n{method.format('== 495')}"
    fees.put("test_fees.py", tests)
    fees.put("tests/log", "0\n")
    fees.run(*CHANGE, FIX, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL)
    assert text(fees, "test_fees.py") == tests.replace("495", "650") and "FEE = 650" in text(fees, "fees.py")


def test_a_value_outside_the_test_is_left_to_an_edit_of_the_tests(fees):
    tests = pinned("total(0) == EXPECTED\n", head="EXPECTED = 495\n\n\n")
    fees.put("test_fees.py", tests)
    editing = [edit("test_fees.py", "Expect 650 now."), fenced(tests.replace("495", "650")), RUN_TESTS]
    run = fees.run(*CHANGE, FIX, *[fenced(tests)] * 3, RUN_TESTS, *editing, DONE, task=TASK, trust=3, args=SMALL)
    assert offered(run.requests[8])["edit"]["changes"]["items"]["properties"]["path"]["enum"] == ["test_fees.py"]


def test_an_earlier_run_of_other_tests_does_not_show_that_all_passed(fees):
    fees.put("test_refund.py", pinned("total(-5) == 0"))
    some = act("shell", command="python3 -m pytest -q test_fees.py")
    fees.run(some, *CHANGE, FIX, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL, code=3)
    assert text(fees, "test_refund.py") == pinned("total(-5) == 0")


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
    fees.run(*CHANGE, FIX, DONE, task=TASK, stdin="y\nn\n", args=SMALL, code=3)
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
    replies = map(fenced, [test, test.replace("495", "total(0)"), test.replace("495", "650")])
    run = fees.run(*CHANGE, FIX, *replies, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL)
    assert text(fees, "test_fees.py").endswith("assert 650 in [total(0)]\n")
    assert "expects the old value" in run.told and "must be the same test" in run.told


@pytest.mark.parametrize(("proviso", "status"), [("", 3), (" Revert it if need be.", 0)])
def test_a_change_that_was_taken_back_for_the_tests_is_no_success(fees, proviso, status):
    script = [edit("fees.py", "Double the fee in total."), fenced(FEES.replace("+ FEE", "+ 2 * FEE")), RUN_TESTS]
    script += [edit("fees.py", "Add the fee once."), fenced(FEES), DONE, DONE]
    run = fees.run(*script, task=f"Make total charge the fee twice.{proviso}", trust=3, args=SMALL, code=status)
    assert ("it was taken back" in run.out + run.err) == bool(status)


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
    assert bool(literals.replaced("a.py", before, after, task)) == only_values

"""A small model that gets nowhere is made to end. The replies are scripted."""

from harness import DONE, act
from test_small import CART, MENDED, RUN_TESTS, SMALL, TEST, code, edit, offered

TASK = "Drop the minus one from total."


def wrong_tries(count):
    steps = [(edit("cart.py", change=f"Try number {n} now."), CART.replace("- 1", f"- {n + 2}")) for n in range(count)]
    return [reply for action, text in steps for reply in (action, code(text), RUN_TESTS)]


def run_with(agent, *script, task=TASK, status=0):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    return agent.run(*script, task=task, trust=3, code=status, args=SMALL)


def test_after_five_failed_test_runs_only_the_end_is_offered(agent):
    run = run_with(agent, *wrong_tries(5), DONE, status=3)
    assert list(offered(run.requests[-1])) == ["final"]
    assert "The tests fail after the changes." in run.err


def test_the_fifth_try_may_still_succeed(agent):
    run = run_with(agent, *wrong_tries(4), edit("cart.py"), code(MENDED), RUN_TESTS, DONE)
    assert "edit" in offered(run.requests[-4]) and "edit" in offered(run.requests[-1])
    assert agent.get("cart.py") == MENDED.encode()


def test_edits_that_change_nothing_count_and_the_end_says_why(agent):
    idle = [reply for n in range(5) for reply in (edit("cart.py", change=f"Look again, try {n}."), code(MENDED))]
    run = run_with(agent, edit("cart.py"), code(MENDED), RUN_TESTS, *idle, DONE, status=3)
    assert list(offered(run.requests[-1])) == ["final"]
    assert "after 5 failed edits or test runs" in run.err


def test_a_last_repair_that_mends_the_tests_is_a_success_whatever_failed_before(agent):
    texts = [CART.replace("- 1", "- 5"), CART.replace("- 1", "- 6"), MENDED]
    repairs = [reply for text in texts for reply in (act("fix"), code(text), code(text), RUN_TESTS)]
    run = run_with(agent, RUN_TESTS, RUN_TESTS, *wrong_tries(1), *repairs, DONE, task="Fix the failing test.")
    assert agent.get("cart.py") == MENDED.encode() and "edit" in offered(run.requests[-1])

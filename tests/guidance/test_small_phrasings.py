"""How the guidance for 1-14B models reads a task. The replies are scripted, so this says nothing of task success."""

import pytest
from guidance.test_small import CART, EDIT, MENDED, RUN_TESTS, SMALL, TEST, code, edit, offered
from harness import DONE, act, text_of

from extras.guidance.small import questions, testing

ONLY_ASKING = [
    "Explain how total works.",
    "where is total defined",
    "whats the default port",
    "What’s the default port",
    "Can you tell me when a request is slow?",
    "please list all functions in cart.py",
    "In cart.py, what does total do",
    "Walk me through the checkout",
    "Explain how Cart and Order differ.",
    "Explain what 'fix it and add' means.",
    "How do I add a coupon",
    "How can I add a coupon",
    "Find all callers of total.",
    "Run the tests and tell me how many pass.",
    "Review cart.py. Don't change anything.",
    "I'm new here. How many posts go on a page? Don’t change anything.",
    "Thanks!",
    "hi",
]
ASKING_FIRST = [
    "Why does total crash? It gets an empty list.",
    "I'm new here. Explain the layout.",
    "Can we drop the minus one?",
    "Note that I use Python 3.11. Is total right?",
]
CHANGING = [
    "Explain the bug and fix it.",
    "Why does total crash? Fix it.",
    "Why does total crash? It should return 0.",
    "Is total used anywhere? If not, delete it.",
    "Is total used anywhere? If not, get it out of there.",
    "Add a remove method. Does that make sense?",
    "Explain the retry logic in the README.",
    "List the SPRING coupon in the README's table.",
    "List urgent items first.",
    "Explain the flag better in the help text",
    "Show the total on the receipt.",
    "Find all TODOs and resolve them.",
    "Run mypy and tidy up.",
    "Run the tests, fix what fails",
    "Run the jobs in parallel.",
    "Review cart.py and simplify where you can.",
    "Check the input of total.",
    "When the cart is empty, return 0.",
    "Where a price is missing, use 0.",
    "What I want is a flag for this.",
    "How about a flag for this",
    "Why not cache it",
    "Do the same for Order.",
    "Can you mend total?",
    "Mend total, and don't change anything else.",
    "Reformat cart.py without changing the code.",
    "total crashes on an empty cart",
    "Thanks, now the same for count",
    "ok",
    "Explain this. " + "x " * 1000 + "Then mend it.",
]


@pytest.mark.parametrize("task", ONLY_ASKING + ASKING_FIRST + CHANGING, ids=lambda task: task[:50])
def test_a_question_is_told_from_a_change(task):
    assert (questions.is_question(task), questions.only_asks(task)) == (task not in CHANGING, task in ONLY_ASKING)


@pytest.mark.parametrize(
    ("task", "fail", "asked_for"),
    [
        ("The tests are failing.", True, False),
        ("pytest is red", True, False),
        ("Fix the failing test.", True, False),
        ("I want the tests to pass.", True, False),
        ("The count is off and a test fails because of it.", True, False),
        ("Add the method that the tests need to pass.", True, False),
        ("test_total fails. Fix the code, not the test.", True, False),
        ("test_total fails. Fix it and add a regression test.", True, True),
        ("I've added a test for it but it fails", True, False),
        ("Add a test that total fails on None.", False, True),
        ("write tests for passing an empty list", False, True),
        ("Test the password check.", False, True),
        ("Cover the empty cart too.", False, True),
        ("Add clear(), with a test. All tests must pass.", True, True),
        ("Add clear() without breaking the tests.", False, False),
        ("Add clear(). The tests should still pass.", False, False),
        ("Add clear(), then run the tests.", False, False),
        ("Add clear(). Don’t touch the tests.", False, False),
        ("Add a test, but don't change the existing tests.", False, True),
        ("Show the latest item first.", False, False),
        ("Fail if the latest password is empty.", False, False),
    ],
)
def test_what_a_task_says_of_the_tests(task, fail, asked_for):
    assert (testing.are_failing(task), testing.are_asked_for(task)) == (fail, asked_for)


def test_a_task_to_explain_can_be_answered_at_once(agent):
    agent.put("cart.py", CART)
    (asked,) = agent.run(DONE, task="Explain how total works.", args=SMALL).requests
    assert "final" in offered(asked) and not {"edit", "create"} & set(offered(asked))


@pytest.mark.parametrize("quotes", ['""', "''", "“”", "‘’", "``"])
def test_quoted_words_are_looked_up_in_any_quotes(agent, quotes):
    agent.put("cart.py", 'EMPTY = "There’s nothing here"\n')
    run = agent.run(DONE, task="Who prints {}There’s nothing{}?".format(*quotes), args=SMALL)
    assert text_of(run.requests[0]).endswith('words of the task:\ncart.py: EMPTY = "There’s nothing here"')


def test_a_task_to_run_something_is_not_answered_by_a_guess(agent):
    agent.put("cart.py", CART)
    first, last = agent.run(act("shell", command="true"), DONE, task="Run cart.py.", trust=3, args=SMALL).requests
    assert "final" not in offered(first) and "final" in offered(last)


def test_a_test_of_a_failure_can_be_added(agent):
    agent.put("cart.py", MENDED)
    agent.put("test_cart.py", TEST)
    test = "\n\ndef test_none():\n    pytest.raises(TypeError, total, None)\n"
    longer = TEST.replace("total\n", "total\nimport pytest\n", 1) + test
    script = [edit("test_cart.py", change="Add test_none."), code(longer), RUN_TESTS, DONE]
    run = agent.run(*script, task="Add a test that total fails on None.", trust=3, args=SMALL)
    assert "edit" in offered(run.requests[0]) and agent.get("test_cart.py").decode() == longer


@pytest.mark.parametrize(("proviso", "may_change"), [("", True), (" Don't touch the tests.", False)])
def test_tests_that_a_change_broke_stay_if_the_task_says_so(agent, proviso, may_change):
    agent.put("cart.py", MENDED)
    agent.put("test_cart.py", TEST)
    weakened = TEST.replace("3", "2")
    ending = [code(weakened), RUN_TESTS] if may_change else [DONE]
    script = [EDIT, code(CART), RUN_TESTS, edit("test_cart.py", change="Expect two instead."), *ending, DONE]
    agent.run(*script, task=f"Take one off the total.{proviso}", trust=3, args=SMALL, code=0 if may_change else 3)
    assert agent.get("test_cart.py").decode() == (weakened if may_change else TEST)


@pytest.mark.parametrize(
    ("task", "is_due", "is_all"),
    [
        ("Add a test for total.", True, True),
        ("We need two more unit tests that total rounds. Then run the tests.", True, True),
        ("total is only tested on one price. Cover several too.", True, True),
        ("Write tests for cart.py. Don't change the code.", True, True),
        ("Test that total rounds.", True, True),
        ("Cart.total rounds down. Please cover that in tests/test_cart.py.", True, True),
        ("An empty cart should total 0, but nothing checks it, so add a test.", True, True),
        ("`total` has no test. Add one: [1, 2] should give 3.", True, True),
        ("Add a test for total. It should expect 3. Put it in test_cart.py.", True, True),
        ("Let's add test coverage for total. Use [1, 2] and expect 3.", True, True),
        ("Write a test asserting that: add a pen, and remove it again.", True, True),
        ("Write a test for total: sum two prices. Then round the result in total.", True, False),
        ("test_cart.py needs a test that total rounds.", True, True),
        ("one more test for total: no prices should give 0", True, True),
        ("total has no tests. In test_cart.py, check that it rounds.", True, True),
        ("Check that a price is positive in total, and add a test.", True, False),
        ("Handle None in total. Add a test.", True, False),
        ("total has no test. Add one, and round the result.", False, False),
        ("Add a test for total. Also, count should ignore None.", True, False),
        ("There is no test mode. Add one.", False, False),
        ("Add clear with a test.", True, False),
        ("Add clear, and cover it in CartTest.", True, False),
        ("Add clear, and cover it in the latest README.", False, False),
        ("Add a test for total, and make it round.", True, False),
        ("Write a test for the crash and fix", True, False),
        ("total should round. Add a test for that.", True, False),
        ("Add a test for total. Then refactor.", True, False),
        ("Add tests for total, fixing any bugs you find", True, False),
        ("Add a test mode to the command line.", False, False),
        ("Cover the case of an empty cart.", False, False),
        ("Mend total. No need to add tests.", False, False),
    ],
)
def test_whether_a_task_asks_for_a_test_and_for_nothing_else(task, is_due, is_all):
    assert (testing.are_to_be_written(task), testing.are_all_that_is_asked_for(task)) == (is_due, is_all)


@pytest.mark.parametrize(("other", "code_stays"), [("test_cart.py", True), ("notes.txt", False)])
def test_a_task_for_just_a_test_leaves_the_code_alone_where_tests_have_files(agent, other, code_stays):
    agent.put("cart.py", CART)
    agent.put(other, TEST)
    script = [EDIT, *([] if code_stays else [code(MENDED)]), DONE]
    run = agent.run(*script, task="Add a test for count.", args=[*SMALL, "--no-verify"])
    paths = offered(run.requests[0])["edit"]["changes"]["items"]["properties"]["path"]["enum"]
    assert ("cart.py" not in paths) == ("asks only for tests" in run.told) == code_stays
    assert agent.get("cart.py").decode() == (CART if code_stays else MENDED)


def test_a_forgotten_test_is_asked_for_and_a_wrong_one_is_suspected(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    adding = edit("test_cart.py", change="Add test_empty.")
    wrong, right = (f"{TEST}\n\ndef test_empty():\n    assert total([]) == {value}\n" for value in (1, 0))
    script = [EDIT, code(MENDED), RUN_TESTS, DONE, adding, code(wrong), RUN_TESTS, adding, code(right), RUN_TESTS, DONE]
    run = agent.run(*script, task="Mend total, with a test.", trust=3, args=SMALL)
    assert text_of(run.requests[4]).endswith("no test file has changed.")
    assert text_of(run.requests[7]).endswith("correct the test.") and agent.get("test_cart.py").decode() == right


def test_a_question_does_not_go_round_the_same_commands(agent):
    agent.put("cart.py", CART)
    one, other = (act("shell", command=command) for command in ("cat cart.py", "ls"))
    run = agent.run(one, other, one, DONE, task="What does total do?", trust=3, args=SMALL)
    assert ["shell" in offered(request) for request in run.requests] == [True, True, True, False]


def test_nor_does_it_go_back_and_forth_between_two_actions(agent):
    agent.put("cart.py", CART + "# more\n" * 2000)
    search, read = act("grep", pattern="absent"), act("read", path="cart.py", start=3)
    run = agent.run(search, search, read, read, DONE, task="What does total do?", args=SMALL)
    assert {"grep", "read"} <= offered(run.requests[1]).keys()
    assert offered(run.requests[-1]).keys() == {"shell", "final"}

"""What the user says during a task adds to it, and counts where the two differ."""

import threading

import pytest
from editor import Editor
from harness import DONE, act, until
from test_small_compiled import edit, fenced

from extras.guidance.small import resuming, steering
from support.conversation.state import Conversation
from support.conversation.unapproved import ADDED

SMALL = ["--guidance", "small"]
CART = "def total(prices):\n    return sum(prices)\n"
ROUNDED = CART.replace("sum(prices)", "round(sum(prices))")
TEST = "def test_one():\n    assert 1\n"
TESTS = f"{TEST}\n\ndef test_two():\n    assert 2\n"
LOOK = act("grep", pattern="total")


ROUND = [edit("cart.py", "Round the result of total."), fenced(ROUNDED)]
ADD_A_TEST = [edit("test_cart.py", "Add a test of rounding."), fenced(TESTS)]


def last(request):
    return request["messages"][-1]["content"]


def offered(request):
    every = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"]["action"]["enum"][0] for each in every}


def steered(agent, task, line, first, *script, args=("--no-verify",)):
    """The requests of a task during whose first step the user types `line`."""
    agent.put("cart.py", CART)
    typed = threading.Event()
    editor = Editor(agent, lambda _: typed.wait(30) and first, *script, args=[*SMALL, *args]).new()
    turn = editor.begin(task)
    until(lambda: agent.endpoint.requests)
    editor.begin(line)
    editor.call("session/list")  # so that the line has arrived
    typed.set()
    editor.reply(turn)
    return agent.endpoint.requests


def test_the_request_for_the_code_and_the_reminder_hold_the_task_and_the_line(agent):
    requests = steered(agent, "Change total to round half up.", "Keep it short.", LOOK, *ROUND, DONE)
    both = f"Change total to round half up.\n\n{ADDED}\nKeep it short.\n"
    assert both in last(requests[2]) and both in last(requests[3])


def test_a_line_outlasts_the_stop_of_its_task():
    conversation = Conversation()
    events = [("task", "Round total."), ("instruction", "Round total."), ("steer", "Half up.")]
    for kind, text in [*events, ("task", "Go on."), ("instruction", "Go on.")]:
        conversation.apply({"type": kind, "text": text})
    assert resuming.instruction(conversation) == f"Round total.\n\n{ADDED}\nHalf up."


def test_the_reason_for_a_refusal_reaches_the_next_request_for_the_code(agent):
    agent.put("cart.py", CART)
    typed = "Change total to round.\nuse math.floor instead\ny\n"
    run = agent.run(*ROUND, *ROUND, DONE, task=None, stdin=typed, trust=1, args=[*SMALL, "--no-verify"])
    assert ADDED not in last(run.requests[1]) and f"{ADDED}\nuse math.floor instead" in last(run.requests[3])


def test_a_bare_no_and_the_reason_against_a_command_add_nothing(agent):
    agent.put("cart.py", CART)
    script = [act("shell", command="true"), *ROUND, *ROUND, DONE]
    typed = "Change total to round.\nnot that command\nn\ny\n"
    run = agent.run(*script, task=None, stdin=typed, trust=1, args=[*SMALL, "--no-verify"])
    assert agent.get("cart.py").decode() == ROUNDED and ADDED not in run.told


@pytest.mark.parametrize(
    ("task", "line", "may_change"),
    [
        ("Change total to round.", "Also add a test for it in test_cart.py.", True),
        ("Change total to round. Don't touch the tests.", "Actually, update test_cart.py too.", True),
        ("Change total to round, with a test.", "Keep it short.", True),
        ("Change total to round, with a test.", "Don't change the existing tests.", True),
        ("Change total to round, with a test.", "Leave test_shop.py alone.", True),
        ("Change total to round, and update test_cart.py.", "Leave test_cart.py alone.", False),
        ("Change total to round, with a test.", "Don't add too many tests.", True),
        ("Change total to round.", "Look at test_cart.py first.", False),
        ("Change total to round, with a test.", "Skip the test.", False),
    ],
)
def test_the_last_words_on_the_tests_decide_whether_they_may_change(agent, task, line, may_change):
    agent.put("test_cart.py", TEST)
    steered(agent, task, line, *ROUND, *ADD_A_TEST, DONE)
    assert agent.get("test_cart.py").decode() == (TESTS if may_change else TEST)


@pytest.mark.parametrize(("line", "after"), [("Keep it short.", CART), ("Also change total to round.", ROUNDED)])
def test_a_task_for_tests_alone_changes_the_code_only_once_a_line_asks_for_that(agent, line, after):
    agent.put("test_cart.py", TEST)
    steered(agent, "Add a test for total.", line, LOOK, *ROUND, DONE)
    assert agent.get("cart.py").decode() == after


@pytest.mark.parametrize(
    ("task", "line", "may_edit"),
    [
        ("Explain total.", "Actually, change total to round its result.", True),
        ("Explain total.", "Keep it short.", False),
        ("Change total to round.", "Don't change anything yet.", False),
        ("Change total to round.", "What does sum do?", True),
    ],
)
def test_a_line_can_turn_a_question_into_a_change_and_back(agent, task, line, may_edit):
    assert ("edit" in offered(steered(agent, task, line, LOOK, DONE)[1])) == may_edit


@pytest.mark.parametrize(
    ("line", "is_order"),
    [
        ("no wait fix it", True),
        ("Can you make total round?", True),
        ("It should round.", True),
        ("Use math.floor there.", True),
        ("Give an example.", False),
        ("Make it shorter.", False),
        ("The answer should be in German.", False),
        ("I want to know why.", False),
        ("Leave cart.py alone.", False),
        ("ok", False),
        ("no need to run the tests", False),
        ("I want it short", False),
        ("Write in German.", False),
    ],
)
def test_words_about_the_answer_are_no_order(line, is_order):
    assert steering.is_question(True, [line]) != is_order


@pytest.mark.parametrize(
    ("lines", "is_held"),
    [
        (["Don't change anything yet.", "What does sum do?"], True),
        (["Don't change anything yet.", "OK, go ahead."], False),
        (["Wait, don't change anything.", "Now do it."], False),
        (["Don't change anything, except cart.py."], False),
        (["README: no changes needed."], False),
    ],
)
def test_edits_are_held_until_the_go_ahead(lines, is_held):
    assert steering.is_question(False, lines) == is_held


def test_a_line_can_call_for_rename(agent):
    before, after = steered(agent, "Change total to round.", "Also rename it to amount.", LOOK, DONE)
    assert offered(after) - offered(before) >= {"rename"}


@pytest.mark.parametrize(
    ("line", "due"),
    [
        ("Leave README.md alone after all.", []),
        ("Never mind the README.", []),
        ("Mention it in NEWS.md instead.", ["NEWS.md"]),
        ("Also mention it in NEWS.md.", ["NEWS.md", "README.md"]),
        ("Don't touch NEWS.md.", ["README.md"]),
        ("What is in NEWS.md?", ["README.md"]),
    ],
)
def test_the_model_is_held_only_to_the_files_that_are_still_wanted(agent, line, due):
    for name in ("NEWS.md", "README.md"):
        agent.put(name, "# Shop\n")
    task = "Change total in cart.py to round, and mention it in README.md."
    requests = steered(agent, task, line, *ROUND, DONE, DONE, DONE, args=())
    assert "Not changed yet" not in last(requests[2])
    objections = [last(request) for request in requests[3:]]
    assert objections == [f"The task names {name}, and you have not changed it." for name in due]


@pytest.mark.parametrize(
    ("line", "is_due"),
    [
        ("Call it amount.", True),
        ("Actually, make it 2.", True),
        ("Use math.floor there.", True),
        ("Make it shorter.", False),
        ("That should be enough.", False),
        ("Stop editing cart.py.", False),
        ("Call it done.", False),
    ],
)
def test_a_model_that_ends_with_no_edit_after_a_correction_is_told_once(agent, line, is_due):
    requests = steered(agent, "Change total to round.", line, *ROUND, LOOK, DONE, DONE, args=())
    assert (f"This is not done yet: {line}" in last(requests[3])) == is_due
    told = [f"You have changed nothing since the user said this. Do it now: {line}"]
    assert [last(request) for request in requests[4:]] == (told if is_due else [])


def test_the_code_is_still_due_after_a_line_that_spares_the_document(agent):
    agent.put("README.md", "# Shop\n")
    task, line = "Make total round, and mention it in README.md.", "Leave README.md alone."
    documenting = [edit("README.md", "Say that totals are rounded."), fenced("# Shop\n\nTotals are rounded.\n")]
    requests = steered(agent, task, line, *documenting, DONE, *ROUND, DONE, args=())
    assert last(requests[3]).startswith("Only the documents have changed.")

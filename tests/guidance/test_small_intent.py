"""When a 1-14B model is asked what a task wants, and what follows. Its replies are scripted, so not how well it judges."""

import json

import pytest
from guidance.test_small import CART, EDIT, MENDED, SMALL, code, offered
from harness import DONE, KEY, Fault, text_of

from extras.guidance.small import intent

UNCLEAR = [
    "time complexity of total",
    "Audit cart.py and report back. Leave the code alone.",
    "Take a good look at total and rate it.",
    "total crashes on an empty cart",
    "erklär mir total",
    "Tu peux arrondir le total ?",
    'Kannst du "the total is" in cart.py ändern?',
    "total 是做什么的",
    "Do you mind renaming total to subtotal?",
    "Any chance you could round total?",
    "It ignores tax. Do you think you could add that?",
    "Are you able to see the tests?",
]
CLEAR = [
    "Explain total.",
    "total for three pens with a coupon?",
    "Should I worry about total?",
    "Can you explain total?",
    "Can I safely delete cart.py?",
    "Do you think total is right?",
    'Where do we print "Do you mind waiting?"',
    "Change total to round. Thanks!",
    "change: total soll runden",
    "total crashes on None. Handle that.",
    "total should round",
    "The tests are failing.",
    "We need a test for total",
    "yes please",
    "do the same for count",
    "thanks",
    "palabra " * 200,
]


@pytest.mark.parametrize("task", UNCLEAR + CLEAR, ids=lambda task: task[:50])
def test_the_model_is_asked_only_where_the_words_leave_it_open(task):
    assert intent.is_unclear(task) == (task in UNCLEAR)


@pytest.mark.parametrize("reply", ["answer", "**Answer**", "<think>Not an edit.</think>\nanswer."])
def test_a_task_that_wants_an_answer_gets_no_edit(agent, reply):
    agent.put("cart.py", CART)
    run = agent.run(reply, DONE, task="erklär mir total", args=SMALL)
    asking, first = run.requests
    assert "erklär mir total" in text_of(asking) and "sum(prices)" not in text_of(asking)
    assert "final" in offered(first) and not {"edit", "create"} & set(offered(first))
    assert "answer or edit" not in text_of(first) and "Taken for a question" in run.err and run.out == "All done.\n"


@pytest.mark.parametrize("task", ["Tu peux corriger total ?", "Do you mind mending total?"])
def test_a_polite_order_with_a_question_mark_gets_its_edit(agent, task):
    agent.put("cart.py", CART)
    run = agent.run("edit", "answer", EDIT, code(MENDED), DONE, task=task, args=SMALL)
    assert "final" not in offered(run.requests[2]) and agent.get("cart.py") == MENDED.encode()
    assert "Taken for" not in run.err


def test_a_model_that_takes_a_plain_question_for_an_edit_does_not_overrule_a_question_mark(agent):
    agent.put("cart.py", CART)
    _, control, first = agent.run("edit", "edit", DONE, task="Que fait total ?", args=SMALL).requests
    assert intent.CONTROL in text_of(control) and "edit" not in offered(first)


def test_a_model_that_agrees_with_the_words_is_asked_once(agent):
    agent.put("cart.py", CART)
    agent.run("edit", EDIT, code(MENDED), DONE, task="total crashes on an empty cart", args=SMALL)
    assert agent.get("cart.py") == MENDED.encode()


@pytest.mark.parametrize(
    "reply", ["Bien sûr. An answer or an edit?", Fault(400, "Too long", "context_length_exceeded")]
)
def test_without_a_usable_reply_the_words_decide(agent, reply):
    agent.put("cart.py", CART)
    run = agent.run(reply, DONE, task="Que fait total ?", args=SMALL)
    assert "edit" not in offered(run.requests[1]) and "Taken for" not in run.err


def test_a_server_that_is_down_is_not_tried_a_second_time(agent):
    run = agent.run(Fault(500, "Down"), DONE, task="erklär mir total", args=[*SMALL, "--retries", 0], code=1)
    assert len(run.requests) == 1 and "Down" in run.err


def test_a_key_in_the_task_is_not_sent(agent):
    run = agent.run("answer", DONE, task=f"wozu dient {KEY}", args=SMALL)
    asking, _ = map(text_of, run.requests)
    assert "wozu dient" in asking and KEY not in asking


def test_the_view_is_an_event_and_holds_for_its_task_alone(agent):
    agent.put("cart.py", CART)
    run = agent.run("answer", DONE, task="erklär mir total", args=[*SMALL, "--json"])
    assert [event["wants"] for event in map(json.loads, run.out.splitlines()) if event["type"] == "intent"] == [
        "answer"
    ]
    run = agent.run(EDIT, code(MENDED), DONE, task="Mend total.", args=[*SMALL, "--resume"])
    assert "edit" in offered(run.requests[0])


ONCE = [*SMALL, "--retries", 0]
RESUMED = [*ONCE, "--resume"]
DOWN = Fault(500, "Down")


@pytest.mark.parametrize(("task", "replies"), [("erklär mir total", ["answer"]), ("Explain total.", [])])
def test_a_question_that_was_cut_off_is_resumed_as_one(agent, task, replies):
    agent.put("cart.py", CART)
    agent.run(*replies, DOWN, task=task, args=ONCE, code=1)
    agent.run(DOWN, task="Go on.", args=RESUMED, code=1)
    (first,) = agent.run(DONE, task=None, args=RESUMED).requests
    assert "edit" not in offered(first)


def test_a_task_that_was_cut_off_before_the_model_gave_its_view_is_put_to_it_again(agent):
    agent.run(DOWN, task="erklär mir total", args=ONCE, code=1)
    asking, first = agent.run("answer", DONE, task="continue", args=RESUMED).requests
    assert "erklär mir total" in text_of(asking) and "create" not in offered(first)


def test_a_change_that_was_cut_off_is_resumed_in_its_own_words(agent):
    agent.put("cart.py", CART)
    agent.run(EDIT, DOWN, task="Make total exact.", args=ONCE, code=1)
    _, plain, last = agent.run(EDIT, code(MENDED), DONE, task="Go on.", args=RESUMED).requests
    assert "Make total exact." in text_of(plain) and "Task: Make total exact." in last["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("task", "replies", "status"),
    [("Explain total.", [DONE], 0), ("Make total exact.", [EDIT, code(MENDED), DOWN], 1)],
)
def test_going_on_does_not_repeat_a_task_that_ended_or_changed_a_file(agent, task, replies, status):
    agent.put("cart.py", CART)
    agent.run(*replies, task=task, args=ONCE, code=status)
    first, plain, _ = agent.run(EDIT, code(f"{MENDED}LIMIT = 1\n"), DONE, task="Go on.", args=RESUMED).requests
    assert "edit" in offered(first) and task not in text_of(plain)

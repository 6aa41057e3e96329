"""Which of the things that a task mentions a small model is urged to change. The replies are scripted."""

import pytest
from harness import DONE, act

from extras.guidance.small.wishes import mentions

SHOP = "FEE = 1\n\n\nclass Cart:\n    def total(self):\n        return 1\n\n\nclass Order:\n    def total(self):\n        return 2\n"


def told(agent, task, after=SHOP.replace("FEE = 1", "FEE = 7")):
    for path, text in {"shop.py": SHOP, "README.md": "Shop\n", "HISTORY.rst": "1.0\n"}.items():
        agent.put(path, text)
    edit = act("edit", changes=[{"path": "shop.py", "change": "Do as the task says."}])
    return agent.run(edit, f"```\n{after}```", DONE, DONE, task=task, args=["--guidance", "small"]).told


@pytest.mark.parametrize(
    ("rest", "due"),
    [
        ("and say so in the README.", "README.md"),
        ("and note it in the changelog.", "HISTORY.rst"),
        ("with a changelog entry.", "HISTORY.rst"),
        ("but don't touch README.md.", None),
        ("no need to update the changelog.", None),
        ("as it is shown in the changelog viewer.", None),
    ],
)
def test_only_a_file_that_is_to_change_is_urged(agent, rest, due):
    words = told(agent, f"Set FEE to 7, {rest}")
    assert f"The task names {due}, and" in words if due else "Not changed yet" not in words


@pytest.mark.parametrize(
    "task",
    [
        "Fix cart.py. Don't touch docs/my-notes.md.",
        "Don’t change `notes.md` or order.py, just fix cart.py",
        "Do not edit notes.md, and fix cart.py.",
        "Fix cart.py without changing the table in notes.md",
        "Fix cart.py (no need to update notes.md).",
        "Fix cart.py and leave order.py and notes.md alone.",
        "Keep notes.md as it is. Fix cart.py.",
        "Fix cart.py; notes.md must not change.",
        "notes.md is correct, so fix cart.py.",
        "Fix cart.py, not notes.md.",
        "Fix the typo everywhere except in notes.md, starting with cart.py.",
        "Fix cart.py, as notes.md says.",
        "Round in cart.py like in notes.md.",
        "Give cart.py the fee described in notes.md",
        "Change cart.py to match notes.md.",
        "See notes.md, and fix cart.py.",
    ],
)
def test_a_file_that_is_spared_or_only_read_is_not_to_change(task):
    assert "cart.py" in mentions.to_change(task) and "notes.md" not in mentions.to_change(task)


@pytest.mark.parametrize(
    "task",
    [
        "Fix cart.py and notes.md.",
        "Remove the fee from cart.py, as well as from notes.md.",
        "cart.py must not crash. Don't forget notes.md.",
        "Keep the fee in cart.py under 5, and list it in notes.md.",
    ],
)
def test_other_mentions_stand(task):
    assert mentions.to_change(task) == task


@pytest.mark.parametrize(("edits", "is_urged"), [(1, True), (2, False)])
def test_the_rest_of_a_list_is_urged(agent, edits, is_urged):
    words = told(agent, "Add one to the totals of Cart and Order.", SHOP.replace("return ", "return 1 + ", edits))
    assert ("The task names Order, and" in words) == is_urged


@pytest.mark.parametrize(
    ("task", "left"),
    [
        ("Add types to `total()`, Cart.tax, and fee.", ["tax", "fee"]),
        ("Make total use tax and fee.", []),
        ("Mend the mismatch between total and tax.", []),
        ("Round total and tax stays the same.", []),
        ("Add total and discount.", []),
    ],
)
def test_a_list_counts_once_one_of_its_names_has_changed(task, left):
    assert mentions.left_of_lists(mentions.to_change(task), {"Cart", "total", "tax", "fee"}, {"total"}) == left


@pytest.mark.parametrize(
    ("task", "spared"),
    [
        ("Fix it. Don't touch `cart.py`.", ["a/cart.py", "b/cart.py"]),
        ("Fix it without changing a/cart.py or the README", ["README.md", "a/cart.py"]),
        ("Leave b/cart.py alone, and fix it.", ["b/cart.py"]),
        ("Don't change the table in README.md.", []),
        ("Don't change cart.py more than you must.", []),
        ("Don't change README.md's title.", []),
        ("Don't touch anything.", []),
    ],
)
def test_only_a_whole_file_is_forbidden(task, spared):
    assert mentions.forbidden(task, ["README.md", "a/cart.py", "b/cart.py", "anything"]) == spared


@pytest.mark.parametrize(
    ("task", "is_refused"),
    [
        ("Set FEE to 7. Don't touch fee.py.", True),
        ("Set FEE to 7 in fee.py. Apart from that, don't touch fee.py.", False),
    ],
)
def test_an_edit_of_a_forbidden_file_is_refused(agent, task, is_refused):
    agent.put("fee.py", "FEE = 1\n")
    agent.put("shop.py", SHOP)
    edit = act("edit", changes=[{"path": "fee.py", "change": "Set FEE to 7."}])
    script = [edit, DONE] if is_refused else [edit, "```\nFEE = 7\n```", DONE]
    run = agent.run(*script, task=task, args=["--guidance", "small", "--no-verify"])
    assert ("fee.py stays as it is" in run.told) == is_refused == (agent.get("fee.py") == b"FEE = 1\n")
    assert ("fee.py" in str(run.requests[0]["response_format"])) != is_refused

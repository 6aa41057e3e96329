"""A task that asks a small model for several changes. The replies are scripted."""

import random

import pytest
from harness import DONE, act, text_of

from extras.guidance.small import traces, wishes

FLAGS = ["--guidance", "small"]
FILLER = "".join(f"def zone{n}():\n    return {n}\n\n\n" for n in range(300))
TOTAL = "    def total(self):\n        return sum(self.prices)\n"
ROUNDED = TOTAL.replace("sum(self.prices)", "round(sum(self.prices))")
SHORT = f"""VERSION = "1.0"


class Cart:
{TOTAL}

class Order:
    def __repr__(self):
        return self.name[:20]
"""
SHOP = f"{SHORT}\n\n{FILLER}"
BOTH = "Round Cart.total. While you're there, bump the version to 1.1."


def edit(change):
    return act("edit", changes=[{"path": "shop.py", "change": change}])


def fenced(code):
    return f"```\n{code}```"


@pytest.mark.parametrize(
    "marked",
    [
        "Add a SPRING coupon|, and |list it in the README.",
        "Set the version to 4.9|, |give Cart a weight| and |raise max_items to 20.",
        "Treat 'rice' as food| and |have total return 0.",
        "total should round|, and |tax should return 0.",
        "Labels are cut short; always show all.| |Then set VAT to 5.",
        "Add Cart.clear().| |Order.cancel is silent. Make a log entry there.",
        "Fix total.| |Also, the tax is rounded twice; once would be better.",
        "Make these changes:\n1. total crashes. Raise ValueError.|\n2. |drop the old flag",
        "Two things:\n• add Cart.clear|\n• |drop the old flag",
        "I’d like Cart.clear.| |I’d like\u00a0VAT to be 5.",
        "Set VAT to 5.| |Add a test for it.",
        "Fix total.|\r\n\r\n|Fix tax.",
        "Skip empty rows|, and |lower the page size from 50 to 20.",
    ],
)
def test_separate_wishes_are_told_apart(marked):
    assert wishes.split(marked.replace("|", "")) == marked.split("|")[::2]


@pytest.mark.parametrize(
    "task",
    [
        "Add discount() to Cart. It should return 0 for an empty cart, and make it a property.",
        "Add a function slug(text). Convert spaces to dashes and drop punctuation.",
        "Add a function slug(text) that should:\n- lower the case\n- drop punctuation",
        "Add a timeout to fetch. The default should be 10. Raise ValueError if it is negative.",
        "Fix total. Then run the tests and commit.",
        "Fix total. Also, the project uses Python 3.9.",
        "Fix total. Then show me the diff. Also, what should Cart.tax give?",
        "Make add and remove thread-safe.",
        "Add a timeout, and set the default to 30.",
        'Change the greeting to "Hello. Add your_name, and make it short".',
        "Change the greeting to “Hello. Add your_name, and make it short”.",
        "Rename price to cost and update all callers in cart.py.",
        "Round total. Cart.tax must stay as it is. Don't touch order.py.",
        "Añade un método total y cambia la versión.",
        "".join(f"- fix zone{n}\n" for n in range(6)),
        "Fix total. " * 200,
        "",
    ],
    ids=lambda task: task[:40],
)
def test_details_stay_with_their_wish(task):
    assert wishes.split(task) == [task]


def test_wishes_are_pieces_of_the_task_in_its_order():
    rng = random.Random(1)
    pieces = ["Add", "fix tax", "also", "and", "it", "should", "a_b", ".", ",", ":", "\n-", "\n2.", "`", "'", "(", ")"]
    counts = set()
    for _ in range(500):
        task = " ".join(rng.choices(pieces, k=rng.randrange(1, 20)))
        found, rest = wishes.split(task), task
        counts.add(len(found))
        for wish in found:
            assert wish and wish in rest, task
            rest = rest.partition(wish)[2]
    assert {1, 2, 3} <= counts


@pytest.mark.parametrize(
    ("task", "edits", "left"),
    [
        (BOTH, [(TOTAL, ROUNDED)], [1]),
        (BOTH, [("1.0", "1.1")], [0]),
        (BOTH, [(TOTAL, ROUNDED), ("1.0", "1.1")], []),
        ("Fix total, and have the label stop cutting names. Also drop the cap.", [(TOTAL, ROUNDED)], [1]),
        ("Fix total. Also drop the cap.", [(TOTAL, ROUNDED), ("[:20]", "")], []),
        ("Fix total. Also round the result.", [(TOTAL, ROUNDED)], []),
        ("Set VERSION to 1.1, and remove the total method.", [("1.0", "1.1"), (TOTAL, "    pass\n")], []),
        ("Fix total. Also show “free” for the sum.", [(TOTAL, ROUNDED), ("[:20]", "")], [1]),
        ("Round Cart.total, and add Cart.is_empty().", [(TOTAL, ROUNDED)], [1]),
    ],
)
def test_a_wish_is_missing_only_if_it_has_left_no_trace(task, edits, left):
    after, asked = SHOP, wishes.split(task)
    for old, new in edits:
        after = after.replace(old, new)
    assert len(asked) == 2
    assert traces.missing(asked, traces.places("shop.py", SHOP, after)) == [asked[index] for index in left]


def test_everyday_words_do_not_tie_a_change_to_a_wish():
    task = "total should round, and Order.tax should return the fee."
    assert wishes.behind("Change the line to 'return round(cost)'.", task) == "total should round"
    assert wishes.behind("Change the line to 'return int(cost)'.", task) == task


def test_a_forgotten_wish_is_quoted_until_it_is_done(agent):
    agent.put("shop.py", SHOP)
    script = [edit("Round Cart.total."), fenced(ROUNDED), DONE, edit("Set VERSION."), fenced('VERSION = "1.1"\n'), DONE]
    run = agent.run(*script, task=BOTH, args=FLAGS)
    assert "not done yet: While you're there, bump the version to 1.1." in text_of(run.requests[2])
    assert "changed nothing for this part" in run.observation(2) and "found no change" not in run.out
    assert agent.get("shop.py").decode() == SHOP.replace(TOTAL, ROUNDED).replace("1.0", "1.1")


@pytest.mark.parametrize(("flags", "is_told"), [([], True), (["--no-verify"], False)])
def test_the_user_hears_of_a_wish_that_stays_undone(agent, flags, is_told):
    agent.put("shop.py", SHOP)
    run = agent.run(edit("Round Cart.total."), fenced(ROUNDED), DONE, DONE, task=BOTH, args=FLAGS + flags)
    assert ("found no change for this part, so read the diff: While you're there" in run.out) == is_told


def test_one_edit_may_meet_both_wishes(agent):
    agent.put("shop.py", SHORT)
    reply = fenced(SHORT.replace(TOTAL, ROUNDED).replace("1.0", "1.1"))
    run = agent.run(edit("Round Cart.total."), reply, DONE, task=BOTH, args=FLAGS)
    assert BOTH in text_of(run.requests[1]) and "not done yet" not in run.told and "found no change" not in run.out


def test_each_wish_has_its_code_in_the_prompt(agent):
    agent.put("shop.py", SHOP)
    task = "Make zone1, zone2, zone3 and zone4 return 0. Also the repr of an Order should be whole."
    run = agent.run(DONE, task=task, args=[*FLAGS, "--no-verify"])
    assert "return 1\n" in text_of(run.requests[0]) and "self.name[:20]" in text_of(run.requests[0])


def test_a_change_goes_to_the_place_of_its_own_wish_and_hears_of_no_other(agent):
    agent.put("shop.py", SHOP)
    added = "    def cancel(self):\n        self.cancelled = True\n"
    task = "Round Cart.total, and add an Order.cancel() method."
    run = agent.run(edit("Add a cancel method."), fenced(added), DONE, task=task, args=[*FLAGS, "--no-verify"])
    assert f"[:20]\n\n{added}" in agent.get("shop.py").decode()
    assert "Round Cart.total" not in text_of(run.requests[1])


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("Round Cart.total. Show 'free' for nothing.", "Round Cart.total."),
        ("Make zone1() return 0. Also treat Cart.total the same way.", "Treat Cart.total the same way."),
    ],
)
def test_a_wish_that_may_bear_on_the_part_is_still_told(agent, task, change):
    agent.put("shop.py", SHOP)
    run = agent.run(edit(change), fenced(ROUNDED), DONE, task=task, args=[*FLAGS, "--no-verify"])
    assert len(wishes.split(task)) == 2 and task in text_of(run.requests[1])


@pytest.mark.parametrize(
    ("entry", "change", "is_kept"),
    [
        ("'Carts can't overflow'", "Add '1.1 Mended an overflow.'", False),
        ("“Carts can be emptied”", 'Add "1.1 Added emptying".', False),
        ("'Carts can be emptied.'", "Add '- 1.1 Carts can be emptied' at the top.", True),
        ("'Carts can be emptied'", "Add the entry above '1.0 First release'.", True),
        ("say that carts can be emptied", "Add '1.1 Added emptying'.", True),
    ],
)
def test_dictated_words_reach_the_document_as_they_were_typed(agent, entry, change, is_kept):
    agent.put("NEWS.md", "- 1.0 First release\n")
    task = f"Add 1.1 to NEWS.md: {entry}"
    action = act("edit", changes=[{"path": "NEWS.md", "change": change}])
    run = agent.run(action, fenced("- 1.1 New\n- 1.0 First release\n"), DONE, task=task, args=FLAGS)
    assert f"do only this: {change if is_kept else task}\n" in text_of(run.requests[1])

"""What a small model sees of a long file, and where its reply goes. The replies are scripted."""

import argparse
import json
import random
import textwrap
from pathlib import Path

import pytest
from harness import DONE, act, text_of

from extras.guidance.small.editing import parts, soundness, splicing, splitting
from extras.guidance.small.editing.documents import changelogs

FLAGS = ["--guidance", "small", "--no-verify"]
FILLER = "".join(f"def zone{n}():\n    return {n}\n\n\n" for n in range(300))
TOTAL = "    def total(self):\n        return sum(self.prices)\n"
TAG = "    def tag(self, label):\n        self.labels.add(label)\n"
UNTAG = "    def untag(self, label):\n        self.labels.discard(label)\n"
FIRST = "def first(prices):\n    return prices[0]\n"
SHOP = f'''"""The shop."""

import os

VAT_RATE = 19

FREE_COUNTRIES = {{
    "Malta",
    "Wales",
}}


class Cart:
    limit = 10

{TOTAL}
    def to(self, address):
        self.address = address


class Subscription:
    def total(self):
        return self.fee

{TAG}

{FILLER}{FIRST}

def total(cart):
    return cart.total()
'''
RELEASES = "# Changes\n\n" + "".join(f"## 1.{n}\n\n- Mend fault {n} in the release.\n\n" for n in range(200, 0, -1))


def fenced(code):
    return f"```\n{code}```"


def edited(agent, changes, *replies, before=SHOP, path="shop.py", task="Mend the shop."):
    agent.put(path, before)
    edit = act("edit", changes=[{"path": path, "change": change} for change in changes])
    run = agent.run(edit, *replies, DONE, DONE, task=task, args=FLAGS)
    return agent.get(path).decode(), run


@pytest.mark.parametrize(
    ("change", "task", "places"),
    [
        ("Round Cart.total.", "", ["Cart.total", "total"]),
        ("Round the total.", "Round a Cart's total.", ["Cart.total", "total"]),
        ("Round the total.", "", ["Cart.total", "Subscription.total", "total"]),
        ("Add a guard.", "Guard first. Don't touch zone7, and leave Cart.total alone.", ["first"]),
        ("Add a guard.", "Guard first. Don’t touch zone7.", ["first"]),
        ("The module-level total must round Cart.total.", "", ["total"]),
        ("Add a method that gives the first fee.", "Give Subscription one.", ["first", "Subscription.total"]),
        ("Add a method for the limit.", "Give Subscription a method that gives the fee.", ["Subscription.total"]),
        ("Cart.to must refuse None.", "", ["Cart.to"]),
        ("Drop the first line of zone7().", "", ["zone7"]),
        ("Refuse an empty list.", "Mend first and tag.", ["first", "Subscription.tag"]),
        ("tag() should take a Cart.", "", ["Subscription.tag"]),
        ("Add a method to Subscription that gives the fee.", "", ["Subscription.total"]),
        ("Return VAT_RATE if it is empty.", "Cart.to should check the address.", ["Cart.to"]),
        ("Add a function that returns VAT_RATE.", "", ["VAT_RATE = 19"]),
        ("zone7() calls it wrongly:\n```\ndef first(prices):\n    pass\n```", "", ["first"]),
        (f"zone7() calls it:\n```\n{FIRST}```\nCorrected:\n```\ndef first(prices):\n    pass\n```", "", ["first"]),
        (f"Cart, unlike Subscription, has:\n```\n{TOTAL}```", "", ["Cart.total", "Subscription.total", "total"]),
        ("Raise VAT_RATE to 20, for zone7.", "", ["VAT_RATE = 19", "zone7"]),
        ("Set VAT_RATE to 20.", "", ["VAT_RATE = 19"]),
        ("Raise the limit of Cart.", "", ["class Cart:"]),
    ],
)
def test_the_parts_that_a_change_may_mean(change, task, places):
    found = parts.candidates("shop.py", SHOP, change, task, 5000)
    assert [part.name or part.text.split("\n")[0] for part in found] == places


def test_without_a_name_the_part_with_the_same_words_comes_first():
    assert parts.to_rewrite("shop.py", SHOP, "Make Crete free, like Malta.", "", 5000).text.startswith("FREE_COUNTRIES")


@pytest.mark.parametrize(
    ("change", "line"),
    [
        ("Add a release 1.201 that mends fault 7.", "# Changes"),
        ("Put a rule at the end.", "## 1.1\n"),
    ],
)
def test_the_place_in_a_changelog(change, line):
    assert line in parts.to_rewrite("CHANGELOG.md", RELEASES, change, "", 5000).text


def test_the_prompt_has_the_named_function_and_not_the_licence(agent):
    agent.put("LICENSE", "Anyone may use this, first and last.\n")
    agent.put("README.md", "Sells pens.\n")
    _, run = edited(
        agent, ["Mend zone207."], fenced("def zone207():\n    return 0\n"), task="Mend zone207, and the readme."
    )
    shown = text_of(run.requests[0])
    assert "return 207\n" in shown and "Sells pens" in shown and "Anyone may" not in shown and "return 208" not in shown


def test_two_changes_to_one_file_each_reach_their_function(agent):
    replies = (fenced(f"def zone{n}():\n    return -{n}\n") for n in (7, 250))
    after, _ = edited(agent, ["Negate zone7.", "Negate zone250.", "Keep zone7 short."], *replies)
    assert after == SHOP.replace("return 7\n", "return -7\n").replace("return 250\n", "return -250\n")


@pytest.mark.parametrize(
    ("answer", "old"), [('{"place": "Subscription.total"}', "self.fee"), ("I cannot say.", "sum(self.prices)")]
)
def test_the_model_chooses_among_namesakes(agent, answer, old):
    after, run = edited(agent, ["The total must be zero."], answer, fenced("def total(self):\n    return 0\n"))
    assert "- the method Subscription.total" in text_of(run.requests[1]) and after == SHOP.replace(old, "0")


@pytest.mark.parametrize(
    "reply",
    [
        UNTAG,
        f"{TAG}\n{UNTAG}",
        f"class Subscription:\n{UNTAG}\n# Example\nprint(Subscription().untag('a'))\n",
        f"from shop import Subscription\n\n{UNTAG}",
        UNTAG.replace("    def", "def").replace("        ", "    "),
        f"class Subscription:\n    # ... as before ...\n\n{UNTAG}",
        f"class Subscription:\n    def total(self):\n        return 'from memory'\n\n{UNTAG}",
    ],
)
def test_a_new_method_is_added_however_the_reply_is_framed(agent, reply):
    after, _ = edited(agent, ["Add untag() to Subscription, which removes what tag() adds."], fenced(reply))
    assert after == SHOP.replace(TAG, f"{TAG}\n{UNTAG}")


def test_a_new_function_does_not_become_a_method(agent):
    ship = "def ship(cart):\n    cart.to('home')\n"
    after, _ = edited(agent, ["Add a function that calls Cart.to."], fenced(ship))
    assert after == SHOP.replace("class Subscription", f"{ship}\n\nclass Subscription")


def test_a_new_method_in_javascript(agent):
    before = "class Zones {\n" + "".join(f"  zone{n}() {{\n    return {n};\n  }}\n\n" for n in range(300)) + "}\n"
    reply = "class Zones {\n  twice() {\n    return 14;\n  }\n}\n"
    after, _ = edited(agent, ["Add twice(), which doubles zone7()."], fenced(reply), before=before, path="zones.js")
    assert after == before.replace("  zone8()", "  twice() {\n    return 14;\n  }\n\n  zone8()")


def test_a_function_may_still_be_renamed(agent):
    after, _ = edited(agent, ["Rename first() to head()."], fenced(FIRST.replace("first", "head")))
    assert after == SHOP.replace("def first", "def head")


@pytest.mark.parametrize(
    ("head", "new_head"),
    [
        ('"""The shop."""\n\nimport os\n', '"""The shop."""\n\nimport os\nimport math\n'),
        ("import math\n", "import math\n"),
        ("#!/usr/bin/env python3\n", "#!/usr/bin/env python3\nimport math\n"),
    ],
)
def test_an_import_goes_to_the_top_once(agent, head, new_head):
    exact = TOTAL.replace("sum(", "math.fsum(")
    body = f"\n\nclass Cart:\n{TOTAL}\n\n{FILLER}"
    after, _ = edited(agent, ["Use fsum in Cart.total."], fenced(f"import math\n\n{exact}"), before=head + body)
    assert after == new_head + body.replace(TOTAL, exact)


def test_a_reply_with_only_the_new_section_does_not_wipe_the_one_before(agent):
    new = "## 1.201\n\n- Sell ink.\n\n"
    wanted = RELEASES.replace("## 1.200", f"{new}## 1.200")
    replies = fenced(new), fenced(wanted[: wanted.index("- Mend fault 196")])
    after, run = edited(agent, ["Add 1.201."], *replies, before=RELEASES, path="CHANGELOG.md")
    assert "leaves out 1.200" in text_of(run.requests[2]) and after == wanted


def test_a_reply_with_only_the_new_lines_does_not_wipe_a_window(agent):
    window = parts.to_rewrite("notes.md", RELEASES, "Put a rule at the end.", "", 5000).text
    replies = fenced("---\n"), fenced(f"{window}---\n")
    after, run = edited(agent, ["Put a rule at the end."], *replies, before=RELEASES, path="notes.md")
    assert "leaves out most" in text_of(run.requests[2]) and after == f"{RELEASES}---\n"


@pytest.mark.parametrize(
    ("opening", "closing", "is_used"), [("", "```", True), ("", "That is all.", False), ("Here it is:\n", "```", False)]
)
def test_a_reply_may_lack_its_opening_fence_if_it_begins_like_the_file(agent, opening, closing, is_used):
    before, new, retried = (f"Changes\n\n- Sell {thing}.\n" for thing in ("pens", "ink", "nibs"))
    replies = [f"{opening}{new}{closing}"] + ([] if is_used else [fenced(retried)])
    after, _ = edited(agent, ["Sell other things."], *replies, before=before, path="ChangeLog")
    assert after == (new if is_used else retried)


def test_a_version_may_be_renumbered():
    after = RELEASES.replace("## 1.200", "## 2.0")
    assert not soundness.complaint("CHANGELOG.md", RELEASES, after, "Call 1.200 2.0.")
    assert not soundness.complaint("CHANGELOG.md", RELEASES, after, "Replace 1.200 with the new 2.0.")


@pytest.mark.parametrize(
    ("change", "task", "places"),
    [
        ("Change the `total` method.", "Cart adds up wrongly.", {"Cart.total", "total"}),
        ("Change the `total` method.", "Order adds up wrongly.", {"in Order.total", "total"}),
        ("Round Order.total.", "", {"in Order.total", "total"}),
    ],
)
def test_a_method_too_long_for_one_part_is_told_from_its_namesakes(change, task, places):
    steps = "".join(f"        self.pay({n})\n\n" for n in range(300))
    text = f"{SHOP}\n\nclass Order:\n    def ship(self):\n        pass\n\n    def total(self):\n{steps}"
    assert {part.name or f"in {part.owner}" for part in parts.candidates("shop.py", text, change, task, 5000)} == places


def test_a_reply_with_the_old_version_and_the_new_is_asked_for_again(agent):
    last = FIRST.replace("[0]", "[-1]")
    after, run = edited(agent, ["Make first() give the last."], fenced(f"{FIRST}\n\n{last}"), fenced(last))
    assert "defines first twice" in text_of(run.requests[2]) and after == SHOP.replace(FIRST, last)


def test_a_decorator_does_not_excuse_a_second_class():
    before = "from dataclasses import dataclass\n\n\n@dataclass\nclass Row:\n    name: str\n"
    after = f"{before}\n\n@dataclass\nclass Row:\n    name: str\n    size: int\n"
    assert "defines Row twice" in soundness.complaint("rows.py", before, after, "Give Row a size.")


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (f"class Cart:\n    @property\n{TOTAL}", f"    @total.setter\n{TOTAL}"),
        (f"class Cart:\n{TOTAL}", f"class Order:\n{TOTAL}"),
        (FIRST, "if first:\n" + textwrap.indent(FIRST, "    ")),
        (FIRST + FIRST, "RATE = 1\n"),
    ],
)
def test_a_name_may_be_defined_again_where_that_can_be_meant(before, added):
    assert not soundness.complaint("cart.py", before, before + added, "Add it.")


def test_a_name_inside_another_word_does_not_excuse_its_loss():
    before, after = (f"class Cart:\n{TOTAL}\n{method}" for method in (TAG, UNTAG))
    assert "leaves out Cart.tag" in soundness.complaint("cart.py", before, after, "Add untag, which removes a label.")
    assert not soundness.complaint("cart.py", before, after, "Replace tag with untag.")


def test_failing_tests_get_no_blind_edit_of_code_that_was_not_shown(agent):
    agent.put("shop.py", SHOP.replace("prices[0]", "prices[1]"))
    agent.put("Makefile", "# Fix the code if the tests fail.\n")
    agent.put("test_shop.py", "from shop import first\n\n\ndef test_it():\n    assert first([1, 2]) == 1\n")
    tests = act("shell", command="python3 -m pytest -q")
    replies = tests, act("fix"), fenced(FIRST), fenced(FIRST), tests, DONE
    run = agent.run(*replies, task="The tests fail. Fix the code.", trust=3, args=["--guidance", "small"])
    assert '"edit"' not in json.dumps(run.requests[1]["response_format"]) and "# Fix" not in text_of(run.requests[0])
    assert agent.get("shop.py").decode() == SHOP


def test_a_true_copy_of_any_part_of_real_code_changes_nothing():
    chance = random.Random(26)
    for module in (argparse, textwrap, random, json.decoder):
        text = Path(module.__file__).read_text()
        every = splitting.split("module.py", text, 5000)
        assert "".join(part.text for part in every).split() == text.split()
        for part in chance.sample(every, 8):
            assert splicing.spliced("module.py", part, part.text, "") == text, part.label


@pytest.mark.parametrize(
    ("reply", "new"),
    [
        ("def vat():\n    return VAT_RATE\n", "VAT_RATE = 19\n\n\ndef vat():\n    return VAT_RATE\n"),
        (f"VAT_RATE = 20\n\n\n{FIRST}", "VAT_RATE = 20\n"),
    ],
)
def test_a_constant_is_neither_lost_nor_followed_by_copies(agent, reply, new):
    after, _ = edited(agent, ["Work on VAT_RATE."], fenced(reply))
    assert after == SHOP.replace("VAT_RATE = 19\n", new)


def test_the_head_of_a_class_can_change(agent):
    after, _ = edited(agent, ["Give Cart a base, and a limit of 5."], fenced("class Cart(dict):\n    limit = 5\n"))
    assert after == SHOP.replace("class Cart:\n    limit = 10", "class Cart(dict):\n    limit = 5")


def test_a_function_that_the_task_names_is_not_forgotten(agent):
    agent.put("shop.py", SHOP)
    script = []
    for n in (7, 9):
        script += [act("edit", changes=[{"path": "shop.py", "change": "Negate zone7." if n == 7 else "Do the rest."}])]
        script += [fenced(f"def zone{n}():\n    return -{n}\n"), DONE]
    run = agent.run(*script, task="Make zone7 negative like zone3, and zone9 should be negative too.", args=FLAGS[:2])
    assert "Not changed yet: zone9." in text_of(run.requests[2]) and len(run.requests) == 6
    assert agent.get("shop.py").decode() == SHOP.replace("return 7\n", "return -7\n").replace(
        "return 9\n", "return -9\n"
    )
    assert "The task names zone9, and you have not changed it." in text_of(run.requests[3])


def test_a_mere_copy_of_the_function_that_the_task_names_is_asked_for_again(agent):
    last = FIRST.replace("[0]", "[-1]")
    after, _ = edited(agent, ["Mend first()."], fenced(FIRST), fenced(last), task="Make first() give the last price.")
    assert after == SHOP.replace(FIRST, last)


@pytest.mark.parametrize(
    ("task", "is_offered"),
    [
        ("Add a function like zone7.", False),
        ("Move the function zone7 to a module.", True),
        ("Add a Dockerfile for zone7.", True),
    ],
)
def test_a_new_function_gets_no_file_of_its_own_at_first(agent, task, is_offered):
    _, run = edited(agent, ["Mend zone7."], fenced("def zone7():\n    return 0\n"), task=task)
    first, later = ('"create"' in json.dumps(run.requests[n]["response_format"]) for n in (0, 2))
    assert first == is_offered and later


@pytest.mark.parametrize(
    ("change", "tail", "kept"),
    [
        ("Make first() give the last.", "print(first([1]))\n", False),
        ("Make first() give the last, with an alias.", "last = first\n", True),
        ("Make first() give the last, and call it once.", "first([1])\n", True),
    ],
)
def test_an_example_of_use_does_not_get_into_the_module(agent, change, tail, kept):
    last = FIRST.replace("[0]", "[-1]")
    after, _ = edited(agent, [change], fenced(f"{last}\n\n{tail}"))
    assert after == SHOP.replace(FIRST, f"{last}\n\n{tail}" if kept else last)


def test_a_file_that_was_not_shown_can_be_edited_once_it_is_read(agent):
    agent.put("shop.py", SHOP)
    agent.put("keys.py", "KEY = 1\n")
    edit = act("edit", changes=[{"path": "keys.py", "change": "Double it."}])
    run = agent.run(act("read", path="keys.py"), edit, fenced("KEY = 2\n"), DONE, task="Round Cart.to.", args=FLAGS)
    variants = [run.requests[n]["response_format"]["json_schema"]["schema"]["anyOf"][0] for n in (0, 1)]
    paths = [sorted(each["properties"]["changes"]["items"]["properties"]["path"]["enum"]) for each in variants]
    assert paths == [["shop.py"], ["keys.py", "shop.py"]] and agent.get("keys.py") == b"KEY = 2\n"


def test_a_function_that_is_to_stay_is_not_called_forgotten():
    after = SHOP.replace("return 7\n", "return 0\n")
    assert not parts.forgotten("shop.py", SHOP, after, "Make zone7 zero. zone8 must stay, and zone9 should still work.")


def test_a_method_with_a_sign_in_its_name_may_be_removed():
    after = "class Cart {\n  total() {}\n}\n"
    before = after.replace("  total", "  #round() {}\n  total")
    assert not soundness.complaint("cart.js", before, after, "Remove #round.")
    assert "leaves out Cart.#round" in soundness.complaint("cart.js", before, after, "Remove the comment.")


def test_a_function_that_only_grew_is_not_called_forgotten():
    after = SHOP.replace(TAG, f"{TAG}        return True\n")
    assert [part.name for part in parts.forgotten("shop.py", SHOP, after, "Make tag and first work.")] == []
    assert [part.name for part in parts.forgotten("shop.py", SHOP, after, "Make first work.")] == ["first"]


@pytest.mark.parametrize("again", ["Negate zone7.", "Negated zone7, as asked."])
def test_a_change_that_is_done_leads_on_to_the_function_that_is_due(agent, again):
    agent.put("shop.py", SHOP)
    first, second = (act("edit", changes=[{"path": "shop.py", "change": each}]) for each in ("Negate zone7.", again))
    seven, nine = (fenced(f"def zone{n}():\n    return -{n}\n") for n in (7, 9))
    run = agent.run(
        first, seven, second, seven, nine, DONE, task="Make zone7 negative. zone9 should be too.", args=FLAGS
    )
    assert "do only this: Change the code of zone9. zone9 should be too.\n" in text_of(run.requests[4])
    assert agent.get("shop.py").decode() == SHOP.replace("return 7\n", "return -7\n").replace("rn 9\n", "rn -9\n")


@pytest.mark.parametrize(
    ("task", "is_enough"), [("Make first give the last price.", False), ("first should have a docstring.", True)]
)
def test_a_docstring_does_not_stand_in_for_the_code(agent, task, is_enough):
    described, done = FIRST.replace(":\n", ':\n    """The last price."""\n'), FIRST.replace("[0]", "[-1]")
    replies = [described] if is_enough else [described, done]
    after, _ = edited(agent, ["Say that first() gives the last."], *map(fenced, replies), task=task)
    assert after == SHOP.replace(FIRST, replies[-1])


def test_an_indented_function_is_not_put_inside_the_one_before_it(agent):
    last = FIRST.replace("[0]", "[-1]")
    after, _ = edited(agent, ["Replace the index in first()."], fenced(textwrap.indent(last, "    ")))
    assert after == SHOP.replace(FIRST, last)


def test_a_function_that_the_task_names_is_not_lost_to_a_change_that_replaces_a_line():
    before, after = f"{FIRST}\n\nRATE = 19\n", "RATE = 19\n"
    assert "leaves out first" in soundness.complaint("shop.py", before, after, "Mend first.\nReplace the index.")
    assert not soundness.complaint("shop.py", before, after, "first is unused. Delete it.\nDo so.")


@pytest.mark.parametrize(
    ("place", "task", "newest_first", "is_moved"),
    [
        ("## 1.198", "Add 1.201.", True, True),
        ("## 1.198", "Add 1.201 below 1.199.", True, False),
        ("## 1.198", "Add 1.198.1.", True, False),
        ("## 1.3\n", "Add 1.201.", False, False),
    ],
)
def test_a_new_version_goes_above_the_older_ones(place, task, newest_first, is_moved):
    before = RELEASES if newest_first else "".join(f"## 1.{n}\n\n- Mend it.\n\n" for n in (1, 2, 3))
    new = f"## {task.split()[1].rstrip('.')}\n\n- Sell ink.\n\n"
    after = before.replace(place, new + place)
    wanted = before.replace("## 1.200", f"{new}## 1.200") if is_moved else after
    assert changelogs.in_order("CHANGELOG.md", before, after, task) == wanted != before


def test_a_new_version_at_the_end_of_a_short_history_is_moved_up(agent):
    old, older, new = (f"{name}\n+++\n\n- Mend {name}\n" for name in ("1.10.0", "1.9.0", "1.10.1"))
    before = f"History\n-------\n\n{old}\n\n{older}"
    after, _ = edited(agent, ["Add 1.10.1."], fenced(f"{before}\n{new}"), before=before, path="HISTORY.rst")
    assert after == f"History\n-------\n\n{new}\n\n{old}\n\n{older}"


def test_a_misplaced_version_with_another_change_too_is_refused_and_not_moved():
    after = RELEASES.replace("fault 200", "bug 200").replace("## 1.198", "## 1.201\n\n- Sell ink.\n\n## 1.198")
    assert changelogs.in_order("CHANGELOG.md", RELEASES, after, "Add 1.201, and say bug.") == after
    assert "must come first" in soundness.complaint("CHANGELOG.md", RELEASES, after, "Add 1.201, and say bug.")
    assert not soundness.complaint("CHANGELOG.md", RELEASES, after, "Add 1.201 below 1.199, and say bug.")

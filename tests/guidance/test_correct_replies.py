"""A small model's correct reply is used as it was meant, and a sloppy one still is not. The replies are scripted."""

import pytest
from harness import DONE, act, text_of

from extras.guidance.small import rewriting
from extras.guidance.small.editing import imports, soundness, splicing, splitting
from extras.guidance.small.new_tests import cases
from support.model.wire import Reply

FLAGS = ["--guidance", "small", "--no-verify"]
FILLER = "".join(f"\n\ndef zone{n}():\n    return {n}\n" for n in range(300))


def edited(agent, before, change, reply, path="shop.py"):
    agent.put(path, before)
    edit = act("edit", changes=[{"path": path, "change": change}])
    run = agent.run(edit, f"```\n{reply}```", DONE, DONE, task=change, args=FLAGS)
    return agent.get(path).decode(), run


@pytest.mark.parametrize("head", ["", '"""The shop."""\n', "#!/usr/bin/env python3\n"])
def test_a_future_import_goes_before_the_others(head):
    future = "from __future__ import annotations\n"
    assert imports.added(f"{head}import os\n", ["import re\n", future]) == f"{head}{future}import os\nimport re\n"


def test_an_import_goes_after_a_late_one_only_if_it_is_not_used_before():
    top, rest = "import sys\n", "sys.path.append(str(pathlib.Path()))\nimport shop\n"
    assert imports.added(top + rest, ["import pathlib\n"]) == f"{top}import pathlib\n{rest}"
    assert imports.added(top + rest, ["import cart\n"]) == f"{top}{rest}import cart\n"


def test_a_docstring_stays_with_its_function_under_new_overloads(agent):
    head = "from typing import overload\n\n\n"
    stubs = "".join(f"@overload\ndef parse(text: {kind}) -> {kind}:\n    ...\n" for kind in ("str", "bytes"))
    short = 'def parse(text):\n    """Parse it."""\n    return text\n'
    full = short.replace("it.", "it.\n\n    Bytes stay bytes.\n    ")
    after, _ = edited(agent, head + full + FILLER, "Add overloads to parse().", stubs + short)
    assert after == head + stubs + full + FILLER


@pytest.mark.parametrize("fence", ["```", "````"])
@pytest.mark.parametrize("added", ["", "\n```\nshop\n```\n", "\n```sh\nshop\n```\n\nEnd.\n"])
@pytest.mark.parametrize("remarks", ["", "\nIt is now:\n\n```\npip\n```\n", "It is now:\n```sh\npip\n```\n"])
def test_remarks_after_a_document_stay_out_of_it(fence, added, remarks):
    old = "# Shop\n\n```\npip install shop\n```\n\nRun it.\n"
    reply = Reply(f"{fence}md\n{old}{added}{fence}\n{remarks}")
    assert rewriting.code_in(reply, old, has_fences=True) == old + added


def test_a_last_row_keeps_its_empty_cell(agent):
    after, _ = edited(agent, "a\tb\n1\t\n", "Add the row 2.", "a\tb\n1\t\n2\t\n\n", path="rows.tsv")
    assert after == "a\tb\n1\t\n2\t\n"


MAIL = 'class Mail:\n    def send(self):\n        pass\n\n    def body(self):\n        return "Hi"\n'


@pytest.mark.parametrize("margin", ["", "    ", "        "])
def test_a_new_string_keeps_its_value_at_any_margin(agent, margin):
    reply = f'{margin}def body(self):\n{margin}    return """Hi\nBye"""\n'
    after, _ = edited(agent, MAIL + FILLER, "Give Mail.body two lines.", reply)
    assert after == MAIL.replace('"Hi"', '"""Hi\nBye"""') + FILLER


@pytest.mark.parametrize("inner", ["    ", "        "], ids=["moved", "left"])
def test_an_old_string_keeps_its_value_in_a_method_at_the_left_margin(agent, inner):
    before = MAIL.replace('"Hi"', '"""Hi\n        Bye\n        """') + FILLER
    reply = f'def body(self, name):\n    return """Hi\n{inner}Bye\n{inner}"""\n'
    after, _ = edited(agent, before, "Give Mail.body a name.", reply)
    assert after == before.replace("body(self)", "body(self, name)")


@pytest.mark.parametrize(
    ("path", "before", "reply", "wanted"),
    [
        (
            "test_a.py",
            "class TestA:\n    def test_a(self):\n        pass\n",
            'def test_b():\n    """One.\n\n    Two."""\n    f("""a\nb""")\n',
            '    def test_b(self):\n        """One.\n\n        Two."""\n        f("""a\nb""")\n',
        ),
        (
            "a.test.js",
            'describe("a", () => {\n  it("a", () => {});\n});\n',
            'it("b", () => {\n  f(`a\nb`);\n});\n',
            '  it("b", () => {\n    f(`a\nb`);\n  });\n',
        ),
    ],
)
def test_a_string_in_a_new_test_keeps_its_value(path, before, reply, wanted):
    tests = cases.found(path, before)
    assert wanted in cases.inserted(path, tests[0], cases.in_reply(path, reply, tests))


@pytest.mark.parametrize(
    ("mark", "task", "owner"),
    [
        ("pytest.mark.skipif(True, reason='')", "Test lines.", ""),
        ("unittest.skipUnless(False, '')", "Test lines.", ""),
        ("unittest.skipUnless(False, '')", "Test lines in TestWindows.", "TestWindows"),
        ("pytest.mark.slow", "Test lines.", "TestWindows"),
    ],
)
def test_a_new_test_avoids_a_skipped_class(mark, task, owner):
    text = f"def test_a():\n    lines()\n\n\n@{mark}\nclass TestWindows:\n    def test_b(self):\n        lines()\n"
    assert cases.closest(cases.found("test_a.py", text), task).owner == owner


GETTER = "    @property\n    def limit(self):\n        return self._limit\n"
SETTER = "    @limit.setter\n    def limit(self, value):\n        self._limit = abs(value)\n"


def account(*methods):
    return "class Account:\n" + "\n".join(methods) + FILLER


def spliced(before, old, reply):
    part = next(part for part in splitting.split("shop.py", before, 5000) if part.text == old)
    return splicing.spliced("shop.py", part, reply, "")


@pytest.mark.parametrize("old", [GETTER, SETTER], ids=["getter", "setter"])
def test_a_getter_and_its_setter_change_together(old):
    new = GETTER.replace("_limit\n", "_limit / 100\n"), SETTER.replace("abs(value)", "abs(value) * 100")
    assert spliced(account(GETTER, SETTER), old, "\n".join(new)) == account(*new)


def test_a_setter_from_memory_does_not_replace_the_real_one():
    new, guessed = GETTER.replace("_limit\n", "_limit or 0\n"), SETTER.replace("abs(value)", "value")
    assert spliced(account(GETTER, SETTER), GETTER, f"{new}\n{guessed}") == account(new, SETTER)


@pytest.mark.parametrize("reply", [SETTER, f"{GETTER}\n{SETTER}"], ids=["alone", "with the getter"])
def test_a_property_may_gain_a_setter(reply):
    assert spliced(account(GETTER), GETTER, reply) == account(GETTER, SETTER)


FEE = 'def fee(price):\n    """A tenth."""\n    return price / 10\n'
TOTAL = "def total(price):\n    return price + fee(price)\n"
ROUNDED = TOTAL.replace("fee(price)", "round(fee(price))")


@pytest.mark.parametrize(
    ("copy", "is_told"),
    [(FEE.replace("10", "20"), True), (FEE, False), (FEE.replace('    """A tenth."""\n', ""), False)],
    ids=["changed", "true", "without docstring"],
)
def test_the_model_hears_of_a_changed_neighbour_that_was_left_out(agent, copy, is_told):
    after, run = edited(agent, f"{FEE}\n\n{TOTAL}{FILLER}", "Round in total().", f"{copy}\n\n{ROUNDED}")
    assert after == f"{FEE}\n\n{ROUNDED}{FILLER}"
    assert ("left out: the new version of fee." in text_of(run.requests[2])) == is_told


@pytest.mark.parametrize(
    ("tail", "fate"),
    [
        ("atexit.register(total)\n", "kept"),
        ("print(total(1))\n", "dropped"),
        ("total(1)\n", "told"),
        ("shop = dict()\nshop.clear()\n", "told"),
        ("sys.exit(total(1))\n", "told"),
    ],
)
def test_a_call_that_the_change_asks_for_is_no_example(agent, tail, fate):
    head = f"import atexit\n\n\n{FEE}\n\n"
    change = "Round in total(), print the shop, and register total with atexit."
    after, run = edited(agent, head + TOTAL + FILLER, change, f"{ROUNDED}\n\n{tail}")
    assert after == head + ROUNDED + (f"\n\n{tail}" if fate == "kept" else "") + FILLER
    assert ("was left out" in text_of(run.requests[2])) == (fate == "told")


POINT = "class Point:\n    def __init__(self, x):\n        self.x = x\n"
RECORD = "from dataclasses import dataclass\n\n\n@dataclass\nclass Point:\n    x: int\n"
LOOP = (
    "def total(prices):\n    result = 0\n    for price in prices:\n        result = result + price\n    return result\n"
)
SUM = "def total(prices):\n    return sum(prices)\n"
RATES = "".join(f"RATE_{n} = {n}\n" for n in range(20))


@pytest.mark.parametrize(
    ("before", "after", "request_", "complaint"),
    [
        (POINT, RECORD, "Make Point a dataclass.", ""),
        (POINT, RECORD, "Give Point types.", "leaves out Point.__init__"),
        (POINT, "class Point:\n    x: int\n", "Make Point a dataclass.", "leaves out Point.__init__"),
        (POINT + "    def norm(self): ...\n", RECORD, "Make Point a dataclass.", "leaves out Point.norm"),
        (SUM, SUM.replace("total", "_total"), "Make total private.", ""),
        (SUM, SUM.replace("total", "amount"), "Change the function `total` to `amount`.", ""),
        (SUM, SUM.replace("total", "amount"), "Change the method name from 'total' to 'amount'.", ""),
        (SUM, SUM.replace("total", "amount"), "Add amount, similar to total.", "leaves out total"),
        (SUM, SUM.replace("total", "_total"), "Add _total, which total calls.", "leaves out total"),
        (LOOP, SUM, "Simplify total.", ""),
        (LOOP, SUM, "Let total take a tuple.", "most of the file"),
        (RATES + LOOP, SUM, "Simplify total.", "most of the file"),
    ],
)
def test_a_refactoring_may_lose_only_what_it_is_about(before, after, request_, complaint):
    found = soundness.complaint("shop.py", before, after, request_)
    assert complaint in found and bool(found) == bool(complaint)


@pytest.mark.parametrize("frame", ["{helper}\n\n{owner}", "{owner}\n\n{helper}"], ids=["above", "below"])
def test_a_helper_beside_the_class_gets_into_the_module(agent, frame):
    helper, method = 'def greeting():\n    return "Hi"\n', "    def body(self):\n        return greeting()\n"
    reply = frame.format(helper=helper, owner=f"class Mail:\n{method}") + "\n\ndef main():\n    Mail().body()\n"
    after, _ = edited(agent, MAIL + FILLER, "Extract a helper from Mail.body.", reply)
    assert after == frame.format(helper=helper, owner=MAIL.replace('"Hi"', "greeting()")) + FILLER


@pytest.mark.parametrize(
    ("path", "task"), [("shop/__init__.py", "Make shop a package."), ("notes.txt", "Create an empty notes.txt.")]
)
def test_an_empty_file_can_be_created(agent, path, task):
    agent.run(act("create", path=path, change=task), "```\n```", DONE, task=task, args=FLAGS)
    assert agent.get(path) == b""


def test_an_empty_block_is_no_module(agent):
    task = "Create the file shop.py, whose total is 0 for an empty list."
    agent.run(act("create", path="shop.py", change=task), "```\n```", f"```\n{SUM}```", DONE, task=task, args=FLAGS)
    assert agent.get("shop.py").decode() == SUM


def test_a_made_up_copy_of_an_imported_name_is_no_helper():
    before, old = f"from words import greeting\n\n\n{MAIL}", '    def body(self):\n        return "Hi"\n'
    reply = "def greeting():\n    pass\n\n\nclass Mail:\n" + old.replace('"Hi"', "greeting()")
    assert spliced(before, old, reply) == before.replace('"Hi"', "greeting()")


SHOP = f'"""The shop."""\n\nRATE = 2\n\n\n# In euros.\n{FEE}\n\n{TOTAL}\n\n{SUM.replace("total", "every")}\n\nprint(RATE)\n'


@pytest.mark.parametrize("start", ['"""The shop', "def total"])
@pytest.mark.parametrize("end", ["\n\ndef every", "\n\nprint"])
def test_a_reply_for_a_short_file_may_begin_late_or_stop_early(agent, start, end):
    wanted = SHOP.replace(TOTAL, ROUNDED)
    reply = wanted[wanted.index(start) : wanted.index(end)] + (end + "(RATE)\n") * ("print" in end)
    assert edited(agent, SHOP, "Round in total().", reply)[0] == wanted


def test_no_end_is_put_back_where_a_constant_would_be_lost():
    reply = f'"""The shop."""\n\n{FEE}'
    assert splicing.with_lost_ends("shop.py", SHOP, reply, ["total", "every"]) == reply


def test_a_last_function_that_is_to_go_is_not_put_back(agent):
    assert edited(agent, f"{FEE}\n\n{TOTAL}", "Remove whatever calls fee, such as total.", FEE)[0] == FEE


@pytest.mark.parametrize(
    ("head", "change", "is_a_property"),
    [
        ("__len__(self)", "Give Account a __len__.", False),
        ("allows(self, amount)", "Give Account allows.", False),
        ("spare(self)", "Add a spare method to Account.", False),
        ("spare(self)", "Add Account.spare().", False),
        ("spare(self)", "Add a property method spare to Account.", True),
        ("spare(self)", "Give Account a spare.", True),
    ],
)
def test_a_new_method_is_no_property_like_its_neighbour(agent, head, change, is_a_property):
    method = f"    def {head}:\n        return 0\n"
    before = f"class Account:\n{GETTER}"
    after, _ = edited(agent, before, change, f"{before}\n    @property\n{method}")
    assert after == f"{before}\n" + "    @property\n" * is_a_property + method


def test_a_reply_that_needs_self_is_meant_for_the_method_of_that_name(agent):
    before = f"{MAIL}\n\ndef send():\n    Mail().send()\n{FILLER}"
    method = "    def send(self):\n        return self.body()\n"
    agent.put("shop.py", before)
    edit = act("edit", changes=[{"path": "shop.py", "change": "The module-level send must return the body."}])
    agent.run(edit, "```\ndef send():\n    return self.body()\n```", f"```\n{method}```", DONE, args=FLAGS)
    assert agent.get("shop.py").decode() == before.replace("        pass\n", "        return self.body()\n")

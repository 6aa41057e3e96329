"""A docstring in a long file comes through a small model's edit whole. The replies are scripted."""

import argparse
import random
import textwrap
from pathlib import Path

import pytest
from harness import DONE, act, text_of

from extras.guidance.small.editing import docstrings, splitting

FILLER = "".join(f"def zone{n}():\n    return {n}\n\n\n" for n in range(300))
DOCSTRING = '''    r"""Give the first
    "price". It costs teh least \\d.

    >>> first([4, 5])
    4
    """
'''
FIRST = f"def first(prices):\n{DOCSTRING}    return prices[0]\n"
SHOP = FILLER + FIRST
MENDED = SHOP.replace("prices[0]", "min(prices)")


def edited(agent, *replies, before=SHOP, task="Mend the shop.", change="Use min in first()."):
    agent.put("shop.py", before)
    edit = act("edit", changes=[{"path": "shop.py", "change": change}])
    fenced = (f"```py\n{reply}```" for reply in replies)
    run = agent.run(edit, *fenced, DONE, task=task, args=["--guidance", "small", "--no-verify"])
    return agent.get("shop.py").decode(), run


def asked(request):
    return text_of(request).rpartition("as it is now")[2]


@pytest.mark.parametrize(
    "written", ["", '    """Give the first \'price\'."""\n', '    """\n    Other words.\n    """\n']
)
def test_the_docstring_stays_whatever_the_reply_makes_of_it(agent, written):
    after, run = edited(agent, f"def first(prices):\n{written}    return min(prices)\n")
    assert after == MENDED
    assert '''    """Give the first 'price'."""\n    return''' in asked(run.requests[1])


def test_it_goes_above_a_new_comment_or_decorator(agent):
    body = "    # The least.\n    @cache\n    def least():\n        return min(prices)\n\n    return least()\n"
    head = "from functools import cache\n\n\n"
    after, _ = edited(agent, f"def first(prices):\n{body}", before=head + SHOP)
    assert after == head + SHOP.replace("    return prices[0]\n", body)


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("Fix the typo in first().", "Write the."),
        ("In first(), turn 'teh' into 'the'.", "Write the."),
        ("In first(), turn ‘teh’ into ‘the’.", "Write the."),
        ("Mend first().", "Correct the docstring."),
    ],
)
def test_a_docstring_changes_where_that_is_called_for(agent, task, change):
    after, _ = edited(agent, FIRST.replace("teh", "the"), task=task, change=change)
    assert after == SHOP.replace("teh", "the")


def test_a_renamed_function_is_asked_for_again_with_its_docstring(agent):
    head = FIRST.replace("def first", "def head")
    after, run = edited(agent, "def head(prices):\n    return prices[0]\n", head, change="Rename first() to head().")
    assert ">>> first" in asked(run.requests[2]) and after == FILLER + head


def test_a_new_function_beside_it_keeps_its_own(agent):
    last = 'def last(prices):\n    """The last."""\n    return prices[-1]\n'
    reply = f'def first(prices):\n    """Give."""\n    return prices[0]\n\n\n{last}'
    assert edited(agent, reply, change="Add last(), like first().")[0] == f"{SHOP}\n\n{last}"


def test_a_setter_does_not_get_the_docstring_of_its_getter():
    getter = 'class A:\n    @property\n    def x(self):\n        """Get."""\n\n'
    text = f'{getter}    @x.setter\n    def x(self, to):\n        """Set.\n\n        Or not."""\n        self.y = to\n'
    part = splitting.split("a.py", text, 5000)[-1]
    kept = docstrings.kept("a.py", part, "", "")
    assert "Or not" not in kept.shown and kept.put_back("a.py", part.replaced_by(kept.shown)) == text


@pytest.mark.parametrize(
    "code", ['def f(): """Do."""\n', 'def f():\n    """Do."""; return 1\n', "def f():\n    pass\n"]
)
def test_a_docstring_without_lines_of_its_own_is_left_to_the_model(code):
    assert docstrings.kept("a.py", splitting.split("a.py", code, 5000)[0], "", "") is None


def test_a_true_copy_of_what_is_shown_of_real_code_changes_nothing():
    chance, shortened = random.Random(28), 0
    for module in (textwrap, random, argparse):
        text = Path(module.__file__).read_text()
        for part in chance.sample(splitting.split("module.py", text, 5000), 15):
            kept = docstrings.kept("module.py", part, "", "")
            if kept:
                shortened += kept.shown != part.text
                assert kept.put_back("module.py", part.replaced_by(kept.shown)) == text, part.label
    assert shortened > 5

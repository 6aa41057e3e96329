"""Removing a function from a long file, which takes no request to the model. The actions are scripted."""

import pytest
from harness import DONE, act

from extras.guidance.small.editing import removing

FLAGS = ["--guidance", "small", "--no-verify"]
FILLER = "".join(f"def zone{n}():\n    return {n}\n\n\n" for n in range(300))
TAG = "    def tag(self):\n        return zone1()\n\n"
TOTAL = "\n    # In cents.\n    @property\n    def total(self):\n        return 0\n"
SHOP = f"class Cart:\n{TAG}    def empty(self):\n        pass\n{TOTAL}\n\nclass Order:\n    def total(self):\n        pass\n"
SHOP += f"\n\n{FILLER}def total():\n    pass\n"


def removed(agent, change, path="shop.py", before=SHOP):
    agent.put(path, before)
    run = agent.run(act("edit", changes=[{"path": path, "change": change}]), DONE, task=change, args=FLAGS)
    return agent.get(path).decode(), run


@pytest.mark.parametrize(
    ("change", "gone"),
    [
        ("Remove the tag method from the Cart class.", TAG),
        ("Delete Cart.total, as nothing calls it.", TOTAL),
        ("Drop the module-level `total()` from shop.py", "\n\ndef total():\n    pass\n"),
        ("Remove the unused zone7 and zone8.", "def zone7():\n    return 7\n\n\ndef zone8():\n    return 8\n\n\n"),
    ],
)
def test_a_function_is_removed(agent, change, gone):
    after, run = removed(agent, change)
    assert after == SHOP.replace(gone, "") != SHOP and len(run.requests) == 2


def test_a_function_in_javascript_goes_with_its_comment(agent):
    old = "\n/**\n * Old.\n */\nexport function oldTotal() {\n  return 0;\n}\n"
    head, rest = "// The shop.\n", "".join(f"\nfunction zone{n}() {{\n  return {n};\n}}\n" for n in range(200))
    assert removed(agent, "Remove oldTotal.", "shop.js", head + old + rest)[0] == head + rest


@pytest.mark.parametrize(
    ("change", "task"),
    [
        ("Remove zone1() from tag.", ""),
        ("Remove zone7 from zone8.", ""),
        ("Remove zone1 from Cart.", ""),
        ("Remove the call of zone1.", ""),
        ("Remove the docstring of the tag method.", ""),
        ("Remove the tag from Cart.", ""),
        ("Remove the total method.", ""),
        ("Remove Cart.tag and add untag.", ""),
        ("Remove zone7.", "Mend zone7."),
        ("Remove zone7.", "Remove zone8."),
        ("Remove zone7.", "Rename zone7 to seven."),
        ("Remove zone7.", "Remove the return from zone7."),
        ("Remove zone7.", "Move zone7 to zones.py."),
    ],
)
def test_nothing_is_removed_on_words_that_may_mean_something_else(change, task):
    assert not removing.meant("shop.py", SHOP, change, task or change)


@pytest.mark.parametrize("task", ["zone7 is dead code. Delete it.", "Please get rid of zone7", "zone7 can be removed."])
def test_the_task_may_ask_in_its_own_way(task):
    assert [part.name for part in removing.meant("shop.py", SHOP, "Remove zone7.", task)] == ["zone7"]


@pytest.mark.parametrize(
    ("change", "why"), [("Remove zone1.", "still uses zone1"), ("Remove Order.total.", "would not parse")]
)
def test_a_removal_that_breaks_the_file_is_refused(agent, change, why):
    after, run = removed(agent, change)
    assert after == SHOP and why in run.told

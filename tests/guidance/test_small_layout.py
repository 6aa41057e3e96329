"""White space and stray comments in a small model's copy of a file. The replies are scripted."""

import ast
import random
from pathlib import Path

import pytest
from harness import DONE, act

from extras.guidance.small.editing import indentation, layout

FLAGS = ["--guidance", "small", "--no-verify"]
CART = (
    "import math\n\n\ndef total(prices):\n    return sum(prices) - 1\n\n\ndef count(prices):\n    return len(prices)\n"
)
MENDED = CART.replace(" - 1", "")
MORE = CART + "\n\ndef first(prices):\n    return prices[0]\n"
REST = "# The rest of the file remains unchanged..."
LOOP = "def total(prices):\n    found = 0\n    for price in prices:\n        found += price\n        return found\n"
DEDENTED = LOOP.replace("        return", "    return")


def rewritten(agent, before, copy, task="Mend the code.", path="cart.py"):
    agent.put(path, before)
    edit = act("edit", changes=[{"path": path, "change": "Do as the task says."}])
    agent.run(edit, f"```\n{copy}```", DONE, task=task, args=FLAGS)
    return agent.get(path).decode()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_blank_lines_that_the_copy_drops_are_kept(agent, end):
    copy = MENDED.replace("\n\n\n", "\n\n")
    assert rewritten(agent, CART.replace("\n", end), copy) == MENDED.replace("\n", end)


USAGE = "package a\n\nfunc usage() string {\n\treturn `usage:\nshop add\nshop list\n`\n}\n"


@pytest.mark.parametrize(
    ("margin", "task", "is_a_change"),
    [
        ("\t", "Make the commands stand out.", True),
        ("    ", "Put two spaces before each command.", True),
        ("    ", "Mend the code.", False),
    ],
)
def test_indentation_inside_a_string_is_a_change_unless_all_has_slipped(agent, margin, task, is_a_change):
    copy = USAGE.replace("\nshop", "\n  shop").replace("\t", margin)
    assert rewritten(agent, USAGE, copy, task, path="a.go") == (copy if is_a_change else USAGE)


def test_a_hard_line_break_is_kept(agent):
    before = "Shop  \nMain Street\n\nOpen at 9.\n"
    after = before.replace("9", "8")
    assert rewritten(agent, before, after.replace("  \n", "\n"), path="README.md") == after


def test_a_window_keeps_the_blank_lines_at_its_ends(agent):
    before = "".join(f"zone{n} = {n}\n\n" for n in range(900))
    copy = "".join(f"zone{n} = {n}\n\n" for n in range(490, 510)).replace("= 500", "= 1")
    assert rewritten(agent, before, copy, "Set zone500 to 1", "a.ini") == before.replace("= 500", "= 1")


def tabbed(text):
    return text.replace("    ", "\t")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CART, MORE),
        (LOOP, DEDENTED),
        (CART, CART.replace("    return len", '    """Count.\n\n    Free ones too.\n    """\n    return len')),
    ],
)
@pytest.mark.parametrize("step", ["\t", "  "])
def test_indentation_that_the_copy_turns_into_four_spaces_is_kept(agent, before, after, step):
    assert rewritten(agent, before.replace("    ", step), after) == after.replace("    ", step)


@pytest.mark.parametrize("step", ["\t", "  "])
@pytest.mark.parametrize("margin", ["", "    "])
def test_a_method_of_a_long_file_keeps_its_indentation(agent, margin, step):
    before = "class Zones:\n" + "".join(f"{step}def zone{n}(self):\n{step * 2}return {n}\n\n" for n in range(300))
    copy = f"{margin}def zone150(self):\n{margin}    return -1\n"
    assert rewritten(agent, before, copy, "Make zone150 return -1") == before.replace("return 150", "return -1")


@pytest.mark.parametrize(
    "spaces",
    [
        'def usage():\n\treturn """\n    cart add\n\tcart list\n    """\n',
        "def both(a, b):\n\treturn max(a,\n\t           b)\n",
    ],
)
def test_spaces_that_a_file_with_tabs_had_are_kept(agent, spaces):
    before, after = (f"{tabbed(text)}\n\n{spaces}" for text in (CART, MENDED))
    assert rewritten(agent, before, after.expandtabs(4)) == after


def test_an_aligned_line_keeps_its_place_in_a_file_with_two_spaces(agent):
    before = "def both(a, b):\n  return max(a,\n             b)\n"
    copy = "def both(a, b):\n    assert a\n    return max(a,\n               b)\n"
    assert rewritten(agent, before, copy) == before.replace("  return", "  assert a\n  return")


@pytest.mark.parametrize("step", ["\t", "  "])
def test_a_change_of_indentation_never_changes_what_code_means(step):
    def meaning(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = "a docstring"
        return ast.dump(tree)

    for path in sorted(Path(layout.__file__).parents[1].rglob("[!_]*.py")):
        source = path.read_text()
        result = indentation.restored("a.py", f"if a:\n{step}b()\n", source, "")
        assert result != source and meaning(result) == meaning(source), path


def test_a_new_string_keeps_its_spaces_in_a_file_with_tabs(agent):
    string = '"""\njobs:\n    test:\n        image: python\n    """\n'
    copy = f"{CART}\n\ndef config():\n    return {string}"
    assert rewritten(agent, tabbed(CART), copy) == f"{tabbed(CART)}\n\ndef config():\n\treturn {string}"


def test_a_function_with_spaces_can_be_changed_in_a_file_with_tabs(agent):
    before = f"{tabbed(CART)}\n\ndef first(prices):\n    return prices[0]\n"
    after = before.replace("    return", "    assert prices\n    return")
    assert rewritten(agent, before, after) == after


def test_a_task_may_turn_tabs_into_spaces(agent):
    assert rewritten(agent, tabbed(CART), CART, "Indent with four spaces.") == CART


@pytest.mark.parametrize(
    ("task", "copy"),
    [
        ("Leave one blank line between the functions.", CART.replace("\n\n\n", "\n\n")),
        ("Indent with tabs.", CART.replace("    ", "\t")),
    ],
)
def test_a_task_about_white_space_may_change_it(agent, task, copy):
    assert rewritten(agent, CART, copy, task) == copy


@pytest.mark.parametrize(
    "after",
    [
        CART.replace("def count", "@cache\ndef count"),
        CART.replace("import math\n", "import math\n\nRATE = 2\n"),
        CART.replace("import math\n\n\n", ""),
        CART.replace("def total(prices):\n    return sum(prices) - 1\n\n\n", ""),
        CART.replace("    return len", "    prices = list(prices)\n\n    return len"),
        MORE,
    ],
)
def test_the_spacing_of_new_lines_is_the_models(after):
    assert layout.restored(CART, after, "") == after


def test_restoring_changes_only_white_space_at_line_ends_and_between_lines():
    chance = random.Random(7)
    lines = ["\n", "\n", "  \n", "a\n", "a  \n", "  a\n", "b\n", "c\n", "}\n"]
    for _ in range(2000):
        before, after = ("".join(chance.choices(lines, k=chance.randrange(12))) for _ in range(2))
        restored = layout.restored(before, after, "")
        assert [line.rstrip() for line in restored.split("\n") if line.strip()] == [
            line.rstrip() for line in after.split("\n") if line.strip()
        ]
        assert layout.restored(before, before, "") == before


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("cart.py", LOOP, DEDENTED),
        ("cart.py", DEDENTED.replace("    found = 0", "     found = 0"), DEDENTED),
        ("ci.yml", "jobs:\n  test:\n  image: python\n", "jobs:\n  test:\n    image: python\n"),
        ("Makefile", "all:\n    cc a.c\n", "all:\n\tcc a.c\n"),
    ],
)
def test_a_fault_of_indentation_can_be_mended(agent, path, before, after):
    assert rewritten(agent, before, after, path=path) == after


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("cart.py", 'LABEL = "Total:  {}"\n', 'LABEL = "Total: {}"\n'),
        ("cart.js", 'const row = cells.join(" ");\n', 'const row = cells.join("   ");\n'),
        ("prices.tsv", "name\tprice\ntea 3\n", "name\tprice\ntea\t3\n"),
        ("requirements.txt", "flask requests\n", "flask\nrequests\n"),
    ],
)
def test_white_space_within_a_line_can_be_mended(agent, path, before, after):
    assert rewritten(agent, before, after, path=path) == after


def test_a_repair_may_be_one_of_indentation(agent):
    agent.put("cart.py", LOOP)
    agent.put("test_cart.py", "from cart import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n")
    block = f"```python\n{DEDENTED}```"
    agent.run(act("fix"), block, block, DONE, args=["--guidance", "small", "--check", "python3 -m pytest -q"])
    assert agent.get("cart.py").decode() == DEDENTED


@pytest.mark.parametrize(
    ("path", "before", "copy"),
    [
        ("cart.py", CART, CART.replace("\n\n\n", "\n\n")),
        ("cart.py", CART, CART.replace("    ", "  ")),
        ("cart.py", CART, f"{CART}\n{REST}\n"),
        ("cart.js", "if (a) {\n  b();\n  c();\n}\n", "if (a) {\n  b();\nc();\n}\n"),
    ],
)
def test_a_copy_that_means_the_same_is_no_change(agent, path, before, copy):
    agent.put(path, before)
    edit = act("edit", changes=[{"path": path, "change": "Do as the task says."}])
    run = agent.run(edit, f"```\n{copy}```", DONE, DONE, args=["--guidance", "small"], code=3)
    assert f"{path} is unchanged" in run.told and agent.get(path).decode() == before


def test_a_remark_that_the_rest_is_unchanged_stays_out_of_the_file(agent):
    assert rewritten(agent, CART, f"{MORE}\n{REST}\n") == MORE


def test_such_a_remark_is_written_if_the_task_asks_for_it(agent):
    copy = f"{CART}\n{REST}\n"
    assert rewritten(agent, CART, copy, f"End cart.py with the comment `{REST}`") == copy


def test_such_a_sentence_is_written_in_a_document(agent):
    notes = "# Upgrading\n\nRename the key.\n"
    copy = f"{notes}\nThe rest of the config stays the same.\n"
    assert rewritten(agent, notes, copy, path="NOTES.md") == copy


def test_such_a_remark_in_the_place_of_code_is_sent_back(agent):
    agent.put("cart.py", CART)
    short = MENDED.replace("import math\n", f"{REST}\n")
    edit = act("edit", changes=[{"path": "cart.py", "change": "Drop the minus one."}])
    run = agent.run(edit, f"```\n{short}```", f"```\n{MENDED}```", DONE, args=FLAGS)
    assert "in the place of real code" in run.told and agent.get("cart.py").decode() == MENDED


@pytest.mark.parametrize("mark", ["#", "#:", "//", "///", " *"])
def test_an_empty_comment_that_the_copy_drops_is_kept(mark):
    before = f"{mark} The fee.\n{mark}\n{mark} In cents.\nFEE = 1\n"
    copy = before.replace(f"{mark}\n", "").replace("1", "2")
    assert layout.restored(before, copy, "Raise the fee.") == before.replace("1", "2")
    assert layout.restored(before, copy, "Raise the fee, and tidy its comment.") == copy

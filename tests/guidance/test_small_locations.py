"""A task that points to code by line number. The replies are scripted."""

import pytest
from harness import DONE, act, text_of

from extras.guidance.small.editing import locations

FLAGS = ["--guidance", "small", "--no-verify"]
FILES = ["Makefile", "decoder.py", "shop/__init__.py", "shop/cart.py", "shop/tax.py", "tests/__init__.py", "ui/app.ts"]
ZONES = "".join(f"def zone{n}():\n    return None\n\n\n" for n in range(300))  # zone N returns on line 4N + 2
TRACEBACK = """Traceback (most recent call last):
  File "/home/dev/proj/shop/cart.py", line 9, in total
    return zone7() + 1
  File "/usr/lib/python3.11/json/decoder.py", line 337, in decode
  File "/home/dev/other/run.py", line 5, in main
  File "C:\\proj\\shop\\tax.py", line 30, in zone7
TypeError: no
"""


@pytest.mark.parametrize(
    ("task", "found"),
    [
        ("shop/cart.py:12: round it", ["shop/cart.py 12 12"]),
        ("./shop/cart.py:12:5: E501", ["shop/cart.py 12 12"]),
        ("See cart.py:12-15.", ["shop/cart.py 12 15"]),
        ("See https://example.com/blob/main/shop/cart.py#L12-L15", ["shop/cart.py 12 15"]),
        ("ui/app.ts(7,21): error TS2322", ["ui/app.ts 7 7"]),
        ("Makefile:3 lacks a tab", ["Makefile 3 3"]),
        ('@"shop/cart.py" (lines 8-13) make it so', ["shop/cart.py 8 13"]),
        ("As in tax.py, mend Line 4 of the file `cart.py`.", ["shop/cart.py 4 4"]),
        ("In cart.py, self.total is wrong around lines 4 to 9", ["shop/cart.py 4 9"]),
        ("lines 4, 7 and 9–11 in cart.py", ["shop/cart.py 4 4", "shop/cart.py 7 7", "shop/cart.py 9 11"]),
        ("cart.py L4 and tax.py:5, then line 6", ["shop/cart.py 4 4", "shop/tax.py 5 5", "shop/tax.py 6 6"]),
        ("Line 4 is wrong. It is in cart.py.", ["shop/cart.py 4 4"]),
        ("shop/__init__.py:2", ["shop/__init__.py 2 2"]),
        (TRACEBACK, ["shop/tax.py 30 30", "shop/cart.py 9 9"]),
        ("__init__.py:2", []),
        ("Mend line 4.", []),
        ("In cart.py, use localhost:8080 at 12:30 and cut to 3 lines.", []),
        ("cart.py:0 and mycart.py:3", []),
        ("In cart.py, make the deadline 5 days.", []),
    ],
)
def test_the_ways_in_which_people_and_tools_give_a_line(task, found):
    assert [f"{each.path} {each.first} {each.last}" for each in locations.find(task, FILES)] == found


def edit(*changes, path="zones.py"):
    return act("edit", changes=[{"path": path, "change": change} for change in changes])


def zone(number, value):
    return f"def zone{number}():\n    return {value}\n"


def with_values(**values):
    text = ZONES
    for name, value in values.items():
        text = text.replace(zone(name[4:], None), zone(name[4:], value))
    return text.encode()


def test_the_model_sees_the_line_and_the_change_goes_there(agent):
    agent.put("zones.py", ZONES)
    reply = f"```\n{zone(150, 0)}```"
    run = agent.run(edit("Return 0 instead."), reply, DONE, task="Make zones.py:602 return 0.", args=FLAGS)
    assert agent.get("zones.py") == with_values(zone150=0)
    assert "zone150, part of the file zones.py" in text_of(run.requests[0])
    for request in run.requests[:2]:
        assert "Line 602 of zones.py, in zone150, is:\n```\n    return None\n```" in text_of(request)


def test_the_numbers_hold_after_an_earlier_edit_has_moved_the_lines(agent):
    agent.put("zones.py", ZONES)
    longer = "(\n" + "        1,\n" * 8 + "    )"
    replies = [f"```\n{zone(number, value)}```" for number, value in ((10, longer), (150, 2))]
    task = "Change zones.py:42 to give a tuple. Also, make line 602 give a number."
    run = agent.run(edit("On line 42, a tuple.", "On line 602, a number."), *replies, DONE, task=task, args=FLAGS)
    assert agent.get("zones.py") == with_values(zone10=longer, zone150=2)
    assert "not done yet" not in run.told and len(run.requests) == 4


def test_a_part_whose_line_was_not_reached_is_pointed_out(agent):
    agent.put("zones.py", ZONES)
    task = "Change zones.py:42 to give 1. Also, make line 602 give 2."
    run = agent.run(edit("On line 42, give 1."), f"```\n{zone(10, 1)}```", DONE, task=task, args=FLAGS)
    assert run.told.endswith("This part of the task is not done yet: Also, make line 602 give 2.")


def test_a_named_function_can_change_instead_of_the_line(agent):
    agent.put("zones.py", ZONES)
    task = "It crashes at zones.py:42. Make zone99() return 0."
    script = [edit("Return 0 instead."), '{"place": "the module-level zone99"', f"```\n{zone(99, 0)}```", DONE]
    agent.run(*script, task=task, args=FLAGS)
    assert agent.get("zones.py") == with_values(zone99=0)


def test_a_line_of_a_long_file_without_definitions(agent):
    rows = "".join(f"row = {'x' * 20}\n\n" for _ in range(400))
    agent.put("rows.txt", rows)

    def reply(request):
        shown = text_of(request).rpartition("```txt\n")[2].partition("```")[0]
        return f"```\n{shown.replace('row', 'new', 1)}```"

    agent.run(edit("Mend the word.", path="rows.txt"), reply, DONE, task="Mend line 201 of rows.txt.", args=FLAGS)
    assert 180 <= agent.get("rows.txt").decode().partition("new")[0].count("\n") <= 201


def test_the_files_that_a_traceback_runs_through_need_not_change(agent):
    agent.put("shop/cart.py", "from shop.tax import zone7\n")
    agent.put("shop/tax.py", ZONES)
    script = [edit("Return 0 instead.", path="shop/tax.py"), f"```\n{zone(7, 0)}```", DONE]
    run = agent.run(*script, task=f"Fix this.\n{TRACEBACK}", args=FLAGS)
    assert agent.get("shop/tax.py") == with_values(zone7=0)
    assert "Not changed yet" not in run.told and "shop/cart.py has no line 9" in run.told


def test_a_line_of_a_secrets_file_or_behind_a_link_is_not_quoted(agent):
    agent.put(".env", "TOKEN=private-words\n")
    (agent.outside / "far.txt").write_text("private-words\n")
    (agent.dir / "near.txt").symlink_to(agent.outside / "far.txt")
    run = agent.run(DONE, task="What are .env:1 and near.txt:1?", args=FLAGS)
    assert "private-words" not in run.told


def test_a_line_that_has_been_changed_is_not_quoted_for_the_next_rewrite(agent):
    agent.put("zones.py", ZONES)
    script = [edit("Return 1 instead."), f"```\n{zone(10, 1)}```", edit("No, return 2."), f"```\n{zone(10, 2)}```"]
    run = agent.run(*script, DONE, task="Make zones.py:42 return 2.", args=FLAGS)
    assert agent.get("zones.py") == with_values(zone10=2) and "Line 42 of" not in text_of(run.requests[3])


def test_a_packages_file_does_not_name_the_constructors(agent):
    agent.put("shop/__init__.py", f"class Cart:\n    def __init__(self):\n        self.marker = 1\n\n\n{ZONES}")
    run = agent.run(DONE, task="What does zone7() in shop/__init__.py return?", args=FLAGS)
    assert "zone7, part of" in run.told and "__init__, part of" not in run.told and "in Cart:" not in run.told

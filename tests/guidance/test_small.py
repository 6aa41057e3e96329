"""What the guidance for 1-14B models sends and refuses. The replies are scripted, so this says nothing of task success."""

import json

import pytest
from harness import DONE, act, text_of

from extras.guidance.small.editing import parts, soundness
from support.setup.settings import Settings

SMALL = ["--guidance", "small"]
CART = "def total(prices):\n    return sum(prices) - 1\n\n\ndef count(prices):\n    return len(prices)\n"
MENDED = CART.replace(" - 1", "")
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3\n"
RUN_TESTS = json.dumps({"action": "shell", "command": "python3 -m pytest -q"})


def edit(*paths, change="Drop the minus one."):
    return act("edit", changes=[{"change": change, "path": path} for path in paths])


EDIT = edit("cart.py")


def code(text):
    return f"Here it is:\n```python\n{text}```\nThat is all."


def offered(request):
    every = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"]["action"]["enum"][0]: each["properties"] for each in every}


@pytest.mark.parametrize(
    ("parameters", "given", "chosen"),
    [
        (360e6, {}, "tiny"),
        (3e9, {}, "small"),
        (14.8e9, {}, "small"),
        (31e9, {}, "none"),
        (None, {}, "none"),
        (None, {"guidance": "small"}, "small"),
        (3e9, {"small_model": True}, "tiny"),
        (360e6, {"small_model": False}, "none"),
        (None, {"verify": True}, "verifying"),
    ],
)
def test_the_guidance_follows_the_models_size(parameters, given, chosen):
    assert Settings(**given).guidance_for(parameters) == chosen


def test_the_text_of_an_edit_comes_from_a_plain_request_that_begins_alike(agent):
    agent.put("cart.py", CART.replace("\n", "\r\n"))
    run = agent.run(EDIT, code(MENDED), DONE, args=SMALL)
    first, plain, last = run.requests
    assert "> edit cart.py (Drop the minus one.)" in run.err
    assert agent.get("cart.py") == MENDED.replace("\n", "\r\n").encode()
    assert "return len(prices)" in text_of(first) and offered(first)["edit"]["changes"]["items"]["properties"]["path"][
        "enum"
    ] == ["cart.py"]
    shared = text_of(first).partition("Do the task below")[0]
    assert "response_format" not in plain and text_of(plain).startswith(shared) and "JSON" not in text_of(plain)
    assert "ZX-4711" in last["messages"][-1]["content"] and "final" not in offered(first)


@pytest.mark.parametrize(("path", "end"), [("cart.py", "\n"), ("./cart.py", "\r\n")])
def test_an_edit_does_not_revert_the_work_by_chance(agent, path, end):
    agent.put("cart.py", CART.replace("\n", end))
    run = agent.run(EDIT, code(MENDED), edit(path, change="Keep the order right."), code(CART), DONE, args=SMALL)
    assert "keeps your earlier change" in run.told and agent.get("cart.py") == MENDED.replace("\n", end).encode()


@pytest.mark.parametrize("change", ["Revert my change.", "Put the minus one back."])
def test_an_edit_that_says_so_may_revert_the_work(agent, change):
    agent.put("cart.py", CART)
    agent.run(EDIT, code(MENDED), edit("cart.py", change=change), code(CART), DONE, DONE, args=SMALL)
    assert agent.get("cart.py").decode() == CART


@pytest.mark.parametrize(
    ("trial", "flags"),
    [
        (RUN_TESTS, []),
        (act("shell", command="python3 -c 'import cart; exit(cart.total([]))'"), []),
        (DONE, ["--check", "python3 -m pytest -q"]),
    ],
)
def test_an_edit_may_revert_what_has_failed(agent, trial, flags):
    agent.put("cart.py", MENDED)
    agent.put("test_cart.py", TEST)
    first, second = edit("cart.py", change="Take one off."), edit("cart.py", change="Return the plain sum.")
    script = [first, code(CART), trial, second, code(MENDED), DONE, DONE]
    agent.run(*script, trust=3, args=[*SMALL, *flags], code=3 if trial == RUN_TESTS else 0)
    assert agent.get("cart.py").decode() == MENDED


def test_an_unsound_text_is_asked_for_again_and_never_written(agent):
    agent.put("cart.py", CART)
    fragment, broken = code("import math\n\n\ndef count(prices):\n    return 0\n"), code(MENDED + "def (")
    run = agent.run(EDIT, fragment, broken, "No code.", EDIT, code(MENDED), DONE, args=SMALL)
    assert "leaves out total" in text_of(run.requests[2]) and "does not parse" in text_of(run.requests[3])
    assert run.requests[1]["temperature"] == 0 < run.requests[2]["temperature"]
    assert "was not changed" in run.observation(3) and agent.get("cart.py") == MENDED.encode()


@pytest.mark.parametrize(
    ("after", "request_", "complaint"),
    [
        (CART.replace("sum", "math.fsum"), "", "uses math"),
        ("import math\n" + CART.replace("sum", "math.fsum"), "", ""),
        (CART.partition("\n\n")[0], "Remove count.", ""),
        (CART.partition("\n\n")[0], "Make total use count.", "leaves out count"),
        (CART + "\n", "", "the same"),
    ],
)
def test_slips_that_show_without_running(after, request_, complaint):
    found = soundness.complaint("cart.py", CART, after, request_)
    assert complaint in found and bool(found) == bool(complaint)


def test_of_a_long_file_only_the_named_method_is_rewritten(agent):
    methods = "".join(f"    def rate_{n}(self):\n        return {n}\n\n" for n in range(400))
    agent.put("rates.py", f"class Rates:\n{methods}")
    run = agent.run(
        edit("rates.py", change="Make rate_217 return 0."),
        code("def rate_217(self):\n    return 0\n"),
        DONE,
        args=SMALL,
    )
    assert agent.get("rates.py").decode() == f"class Rates:\n{methods}".replace("return 217\n", "return 0\n")
    assert "return 216" not in text_of(run.requests[1])


def test_a_long_file_without_definitions_gets_a_window():
    text = "".join(f"zone{n} = {n}\n" for n in range(900))
    part = parts.to_rewrite("a.ini", text, "Set zone500 to 1", "", 5000)
    assert part.start < 500 < part.end < part.start + 50 and part.replaced_by(part.text) == text


def test_failing_tests_are_run_first_and_one_edit_may_be_enough(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    run = agent.run(RUN_TESTS, EDIT, code(MENDED), RUN_TESTS, DONE, task="The tests fail.", trust=3, args=SMALL)
    assert [list(offered(run.requests[n])) for n in (0, 1, 3)] == [["shell"], ["edit", "create"], ["shell"]]
    assert agent.get("cart.py").decode() == MENDED and "passed." in run.err.splitlines()[-1]


def test_a_useless_edit_and_a_useless_repair_are_each_taken_back(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    agent.put("other.py", "def unrelated():\n    return 1\n")
    first = [edit("other.py"), code("def unrelated():\n    return 99\n"), RUN_TESTS]
    miss = [act("fix"), code("def unrelated():\n    return 2\n"), code("def unrelated():\n    return 2\n"), RUN_TESTS]
    hit = [act("fix"), code("def total(prices):\n    return sum(prices)\n"), code(MENDED), RUN_TESTS]
    run = agent.run(RUN_TESTS, *first, *miss, *hit, DONE, task="The tests fail.", trust=3, args=SMALL)
    assert [list(offered(run.requests[n])) for n in (4, 7, 8)] == [["fix"], ["shell"], ["fix"]]
    assert "assert 2 == 3" in text_of(run.requests[5]) and "return 99" not in text_of(run.requests[5])
    assert run.requests[5]["temperature"] == 0 and run.requests[9]["temperature"] > 0
    assert (agent.get("cart.py").decode(), agent.get("other.py")) == (MENDED, b"def unrelated():\n    return 1\n")
    assert "passed." in run.err.splitlines()[-1]


def test_an_edit_that_made_a_test_pass_stays_for_the_repair(agent):
    agent.put("cart.py", CART)
    agent.put("other.py", "LIMIT = 1\n")
    agent.put("test_cart.py", f"import other\n{TEST}\n\ndef test_limit():\n    assert other.LIMIT == 2\n")
    first = [edit("other.py"), code("LIMIT = 2\n"), RUN_TESTS]
    hit = [act("fix"), code(MENDED), code(MENDED), RUN_TESTS]
    agent.run(RUN_TESTS, *first, *hit, DONE, task="The tests fail.", trust=3, args=SMALL)
    assert (agent.get("cart.py").decode(), agent.get("other.py")) == (MENDED, b"LIMIT = 2\n")


def test_an_edit_that_mends_an_import_stays_although_as_many_tests_fail(agent):
    agent.put("cart.py", f"from os import nothing\n{CART}")
    agent.put("test_cart.py", f"{TEST}\n\ndef test_other():\n    assert total\n")
    first = [edit("cart.py", change="Remove the import."), code(CART), RUN_TESTS]
    hit = [act("fix"), code(MENDED), code(MENDED), RUN_TESTS]
    run = agent.run(RUN_TESTS, *first, *hit, DONE, task="The tests fail.", trust=3, args=SMALL)
    assert "assert 2 == 3" in text_of(run.requests[5]) and agent.get("cart.py").decode() == MENDED


def test_a_useless_edit_is_taken_back_although_the_model_had_ended(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    agent.put("other.py", "LIMIT = 1\n")
    script = [edit("other.py"), code("LIMIT = 2\n"), DONE, act("fix"), code(MENDED), code(MENDED), DONE]
    agent.run(*script, task="The tests fail.", trust=3, args=[*SMALL, "--check", "python3 -m pytest -q"])
    assert (agent.get("cart.py").decode(), agent.get("other.py")) == (MENDED, b"LIMIT = 1\n")


def test_a_named_file_under_specs_may_change(agent):
    agent.put("specs/api.yaml", "version: 1\n")
    script = [edit("specs/api.yaml"), code("version: 2\n"), DONE]
    agent.run(*script, task="In specs/api.yaml, change the version to 2.", args=SMALL)
    assert agent.get("specs/api.yaml") == b"version: 2\n"


def test_a_run_that_finds_no_test_is_no_failure_and_is_not_repeated(agent):
    agent.put("cart.py", CART)
    agent.put("tests/__init__.py", "")
    run = agent.run(EDIT, code(MENDED), RUN_TESTS, DONE, task="Change total.", trust=3, args=SMALL)
    assert list(offered(run.requests[2])) == ["shell"] and "final" in offered(run.requests[3])
    assert "No check ran" in run.err


def test_each_repair_is_shown_another_failure_and_one_that_changes_nothing_is_not_written(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST + "\n\ndef test_empty():\n    assert total([]) == 0\n")
    same, hit = [act("fix"), code("return sum(prices) - 1\n")], [act("fix"), code(MENDED), code(MENDED), RUN_TESTS]
    run = agent.run(RUN_TESTS, *same, *hit, DONE, task="The tests fail.", trust=3, args=SMALL)
    first, second = text_of(run.requests[2]), text_of(run.requests[4])
    assert "assert 2 == 3" in first and "assert -1 == 0" not in first
    assert "assert -1 == 0" in second and "assert 2 == 3" not in second.partition("short test summary")[0]
    assert agent.get("cart.py").decode() == MENDED


def test_a_repair_is_found_among_other_code_blocks_and_is_never_a_test(agent):
    agent.put("cart.py", CART)
    agent.put("other.py", "def unrelated():\n    return 1\n")
    agent.put("test_cart.py", TEST)
    account = code("[1, 2]\n") + code("def total(prices):\n    return sum(prices)\n") + code("print(unrelated())\n")
    script = [RUN_TESTS, act("fix"), code(TEST.replace("3", "2")), act("fix"), account, code(MENDED), RUN_TESTS, DONE]
    run = agent.run(*script, task="The tests fail.", trust=3, args=SMALL)
    assert "change is to the tests" in text_of(run.requests[3]) and "print(" not in text_of(run.requests[5])
    assert agent.get("cart.py").decode() == MENDED


@pytest.mark.parametrize(
    ("task", "path", "is_written"),
    [
        ("Mend total.", "test_cart.py", False),
        ("Mend total.", "test_new.py", True),
        ("Update the test.", "test_cart.py", True),
    ],
)
def test_create_rewrites_a_test_only_when_asked(agent, task, path, is_written):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    weakened = TEST.replace("3", "2")
    script = [act("create", path=path, change="Expect two instead."), *([code(weakened)] if is_written else []), DONE]
    run = agent.run(*script, task=task, args=[*SMALL, "--no-verify"])
    assert agent.get(path).decode() == (weakened if is_written else TEST)
    assert ("The tests stay as they are" in run.told) != is_written


@pytest.mark.parametrize(("task", "tests_change"), [("Mend total.", False), ("Mend total and add a test.", True)])
def test_one_edit_changes_several_files_but_tests_only_when_asked(agent, task, tests_change):
    for name, text in {"cart.py": CART, "a.py": "x = 1\n", "test_cart.py": TEST}.items():
        agent.put(name, text)
    texts = [code(MENDED), code("x = 2\n"), *([code(TEST + "# more\n")] if tests_change else [])]
    run = agent.run(edit("cart.py", "a.py", "test_cart.py"), *texts, DONE, task=task, args=[*SMALL, "--no-verify"])
    assert "+    return sum(prices)\n" in text_of(run.requests[2]) and agent.get("a.py") == b"x = 2\n"
    assert (agent.get("test_cart.py") != TEST.encode()) == tests_change


def test_a_task_whose_edits_all_failed_is_not_completed(agent):
    agent.put("cart.py", CART)
    assert "No edit succeeded" in agent.run(EDIT, code(CART), DONE, DONE, args=SMALL, code=3).err


def test_the_model_is_shown_where_the_tasks_words_stand(agent):
    agent.put("cart.py", CART)
    agent.put("store.py", "FILE = 'cart.json'\n")
    run = agent.run(DONE, task="Where are `len(` and cart.json used?", args=SMALL)
    assert text_of(run.requests[0]).endswith("cart.py, in count: return len(prices)\nstore.py: FILE = 'cart.json'")
    run = agent.run(DONE, task="Who calls total, and with which prices?", args=SMALL)
    assert text_of(run.requests[0]).endswith("words of the task:\ncart.py: def total(prices):")
    agent.put("tool.py", "SCRIPT = 'cart.py'\n")
    run = agent.run(DONE, task="What is in cart.py?", args=SMALL)
    assert "words of the task" not in text_of(run.requests[0])


def test_searching_is_offered_only_where_some_file_is_not_shown(agent):
    agent.put("cart.py", CART)
    agent.put("__init__.py", "")
    assert "grep" not in offered(agent.run(DONE, task="Where?", args=SMALL).requests[0])
    agent.put("long.py", "x = 1\n" * 2000)
    assert "grep" in offered(agent.run(DONE, task="Where?", args=SMALL).requests[0])


@pytest.mark.parametrize(
    ("task", "may_edit"),
    [("Is cart.py right?", False), ("Mend total. What was wrong?", True), ("Can we drop the minus one?", True)],
)
def test_a_task_that_only_asks_never_leads_to_an_edit(agent, task, may_edit):
    agent.put("cart.py", CART)
    run = agent.run(act("shell", command="true"), DONE, task=task, trust=3, args=SMALL)
    assert ("edit" in offered(run.requests[1])) == may_edit


@pytest.mark.parametrize(("flags", "tests_next"), [([], True), (["--no-verify"], False), (["--check", "true"], False)])
def test_the_tests_run_straight_after_a_change(agent, flags, tests_next):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    run = agent.run(EDIT, code(MENDED), RUN_TESTS, DONE, trust=3, args=[*SMALL, *flags])
    assert (list(offered(run.requests[2])) == ["shell"]) == tests_next and "final" in offered(run.requests[3])


def test_a_refused_test_run_does_not_trap_the_model(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    run = agent.run(EDIT, code(MENDED), DONE, RUN_TESTS, DONE, args=SMALL)
    assert "final" in offered(run.requests[-1]) and "No check ran." in run.err


def test_a_question_is_answered_without_an_edit_or_an_objection(agent):
    agent.put("cart.py", CART)
    (asked,) = agent.run(DONE, task="What does total return?", args=SMALL).requests
    assert "final" in offered(asked) and "edit" not in offered(asked)
    run = agent.run(DONE, DONE, task="Can you mend total?", args=SMALL)
    assert "edit" in offered(run.requests[0]) and "No file has changed" in run.observation(0)


def test_a_file_that_the_task_names_is_not_forgotten(agent):
    agent.put("cart.py", CART)
    agent.put("README.md", "# Cart\n\n```sh\nrun\n```\n")
    readme = "# Cart\n\n```sh\nrun\n```\n\nMended.\n"
    script = [EDIT, code(MENDED), DONE, edit("README.md"), f"```md\n{readme}```", DONE]
    run = agent.run(*script, task="Mend total and say so in the README.", args=SMALL)
    assert "names README.md" in run.observation(2) and agent.get("README.md") == readme.encode()


@pytest.mark.parametrize(
    ("task", "objects"),
    [("Mend total, and say so in the README.", True), ("In the README, say it is mended and how.", False)],
)
def test_a_change_that_was_only_documented_is_pointed_out(agent, task, objects):
    agent.put("cart.py", CART)
    agent.put("README.md", "# Cart\n")
    run = agent.run(edit("README.md"), "```md\n# Cart\n\nMended.\n```", DONE, DONE, task=task, args=SMALL)
    assert ("Only the documents" in run.told) == objects


@pytest.mark.parametrize(
    ("recipe", "is_missing"),
    [
        ("python3 -m nose99", True),
        ("nose99 tests", True),
        ("cd . && nose99", True),
        ("python3 -c 'import nose99' 2>&1 | tail -1; false", False),
        ("echo FAIL: test_total; nose99", False),
    ],
)
def test_a_missing_test_runner_is_no_reason_to_repair_the_code(agent, recipe, is_missing):
    agent.put("cart.py", CART)
    agent.put("Makefile", f"test:\n\t{recipe}\n")
    script = [EDIT, code(MENDED), act("shell", command="make test"), DONE]
    run = agent.run(*script, task="Mend it.", trust=3, code=3, args=SMALL)
    assert "final" in offered(run.requests[3]) and ("cannot be run here" in text_of(run.requests[3])) == is_missing
    assert ("in the same way without the changes" in run.err) != is_missing
    assert ("untested" in run.out + run.err) == is_missing


RUN_MAKE = act("shell", command="make test")


@pytest.mark.parametrize(("test", "status"), [(TEST, 0), (f"import nose99\n{TEST}", 3)])
def test_pytest_stands_in_for_a_missing_runner_and_its_missing_package_is_not_repaired(agent, test, status):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", test)
    agent.put("Makefile", "test:\n\tnose99\n")
    run = agent.run(EDIT, code(MENDED), RUN_MAKE, RUN_TESTS, DONE, task="Mend it.", trust=3, code=status, args=SMALL)
    assert offered(run.requests[3])["shell"]["command"]["enum"] == ["python3 -m pytest -q"]
    assert "cannot be run" not in text_of(run.requests[3]) and "final" in offered(run.requests[4])
    assert ("untested" in run.err) == bool(status)


def test_a_repair_goes_by_the_failure_of_the_stand_in(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    agent.put("Makefile", "test:\n\tnose99\n")
    miss = [EDIT, code(CART.replace("- 1", "- 2")), RUN_TESTS]
    script = [RUN_MAKE, RUN_TESTS, *miss, act("fix"), "total in cart.py takes one off.", code(MENDED), RUN_TESTS, DONE]
    run = agent.run(*script, task="Fix the failing test.", trust=3, args=SMALL)
    assert offered(run.requests[1])["shell"]["command"]["enum"] == ["python3 -m pytest -q"]
    diagnosis = text_of(run.requests[6])
    assert "assert 2 == 3" in diagnosis and "- 2" not in diagnosis and agent.get("cart.py") == MENDED.encode()


def test_the_model_is_told_when_its_repair_has_passed_the_check(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    flags = [*SMALL, "--check", "python3 -m pytest -q"]
    run = agent.run(act("fix"), code(MENDED), code(MENDED), DONE, task="Mend total.", args=flags)
    assert "the tests pass now" in run.requests[3]["messages"][-1]["content"]


def test_a_rename_changes_every_use_and_no_other_word(agent):
    agent.put("cart.py", CART + "subtotal = 1\n")
    agent.put("test_cart.py", TEST)
    agent.put("README.md", "The total comes from `total(prices)` in cart.py.\n")
    script = [act("rename", old="total", new="price_sum"), act("rename", old="cart.py", new="basket.py"), DONE]
    agent.run(*script, task="Rename things.", args=[*SMALL, "--no-verify"])
    assert agent.get("basket.py").decode() == CART.replace("total", "price_sum") + "subtotal = 1\n"
    assert agent.get("test_cart.py").startswith(b"from basket import price_sum\n") and agent.get("cart.py") is None
    assert agent.get("README.md") == b"The total comes from `price_sum(prices)` in basket.py.\n"


def test_its_edits_pass_the_gate_and_secrets_are_not_shown(agent):
    agent.put("cart.py", CART)
    agent.put(".env", "TICKET=5520\n")
    run = agent.run(EDIT, code(MENDED), DONE, DONE, trust=0, stdin="n\n", args=SMALL)
    assert "Perform edit? [y/N]" in run.err and agent.get("cart.py") == CART.encode() and "5520" not in run.told


@pytest.mark.parametrize(("old", "new"), [("cart.py", "shop/cart.py"), ("cart.old.py", "basket.old.py")])
def test_a_move_that_renames_nothing_says_that_the_imports_are_left(agent, old, new):
    agent.put(old, CART)
    run = agent.run(act("rename", old=old, new=new), DONE, task="Rename the file.", args=[*SMALL, "--no-verify"])
    assert agent.get(new) == CART.encode() and agent.get(old) is None
    assert "edit those that import it" in run.observation(0) and "Error" not in run.observation(0)


def test_a_rename_that_is_asked_for_twice_says_that_the_new_name_is_there(agent):
    agent.put("cart.py", CART)
    renaming = act("rename", old="total", new="price_sum")
    run = agent.run(renaming, renaming, DONE, task="Rename total.", args=[*SMALL, "--no-verify"])
    assert "The name price_sum is in use already." in run.observation(1)


def test_a_rename_to_the_same_name_gets_one_more_try_with_the_tasks_names(agent):
    agent.put("cart.py", CART)
    slip = act("rename", old="cart.py", new="cart.py")
    script = [slip, act("rename", old="total", new="price_sum"), DONE]
    run = agent.run(*script, task="Rename `total` in cart.py to price_sum.", args=[*SMALL, "--no-verify"])
    first, second = (offered(request)["rename"]["new"].get("enum") for request in run.requests[:2])
    assert "are the same" in run.observation(0) and (first, second) == (None, ["total", "price_sum"])
    assert agent.get("cart.py").decode() == CART.replace("total", "price_sum")
    script = [slip, act("rename", old="count", new="count"), DONE]
    run = agent.run(*script, task="Rename `count` to `size`.", args=[*SMALL, "--no-verify"])
    assert "rename" not in offered(run.requests[2])


def test_the_tests_run_after_an_edit_although_an_objection_still_stands(agent):
    agent.put("cart.py", CART)
    agent.put("notes.py", "")
    agent.put("test_cart.py", TEST)
    script = [EDIT, code(MENDED), DONE, EDIT, code(f"{MENDED}X = 1\n"), RUN_TESTS, DONE]
    run = agent.run(*script, task="Mend cart.py and notes.py.", trust=3, args=SMALL)
    assert "The task names notes.py" in run.told and list(offered(run.requests[5])) == ["shell"]


@pytest.mark.parametrize(("first", "status"), [(CART.replace("- 1", "- 2"), 3), (MENDED, 0)])
def test_tests_that_failed_after_an_edit_and_never_ran_again_exit_3(agent, first, status):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    script = [EDIT, code(first), RUN_TESTS, EDIT, code(f"{first}X = 1\n"), DONE, DONE]
    run = agent.run(*script, task="Change total.", trust=3, args=SMALL, code=status)
    assert ("have not run since" in run.err) == bool(status)


@pytest.mark.parametrize(
    ("task", "objects"),
    [
        ("Change total, and for reports add int count_below(limit).", True),
        ("Change total, and add a comment like that of old_total().", False),
        ("Change total, but don't add count_below(limit).", False),
    ],
)
def test_a_function_that_is_to_be_added_and_stands_nowhere_is_pointed_out(agent, task, objects):
    agent.put("cart.py", CART)
    agent.put("old.py", "def old_total():\n    pass\n")
    run = agent.run(EDIT, code(MENDED), DONE, DONE, DONE, task=task, args=SMALL)
    assert ("and you have not changed it" in run.told) == objects

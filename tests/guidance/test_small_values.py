"""A text or value that a task dictates. The replies are scripted."""

import pytest
from harness import DONE, text_of
from test_small import SMALL, code, edit

from extras.guidance.small.values import copies

STORE = 'PATH = "todo.json"\nLIMIT = 3\n'
TASK = "Change the default file from todo.json to .todos.json."


@pytest.mark.parametrize(
    ("task", "line", "value"),
    [
        (TASK, 'PATH = "todos.json"', ".todos.json"),
        ("Add a coupon Rentrée24.", 'COUPONS = {"RENTRÉE24": 12}', "Rentrée24"),
        ("Return a key `reqCount`.", "return {'req_count': count}", "reqCount"),
        ("Fail with “No such item: <name>”.", 'raise KeyError(f"no such item {name}")', "No such item: <name>"),
        ('It says "4 min" and should say "About 4 mins".', "LIMIT = 4", "About 4 mins"),
        ("Take it from the env var TODO_PRIO.", "LIMIT = 4", "TODO_PRIO"),
        ("If it is empty, it should print 'All clear'.", "LIMIT = 4", "All clear"),
        ("Replace the mark with ' [soon]'", "LIMIT = 4", " [soon]"),
    ],
)
def test_a_value_that_is_miscopied_or_left_out_is_found(task, line, value):
    assert copies.missing(task, STORE, f"{STORE}{line}\n") == [value]


@pytest.mark.parametrize(
    ("task", "line"),
    [
        (TASK, 'PATH = ".todos.json"'),
        ("Add a coupon Rentrée24.", 'rate = {"RENTRÉE24": 12}[code.upper()]'),
        ("It should say `Sorry, <sku> isn't here`.", "say(f'Sorry, {sku} isn\\'t here')"),
        ('It should print "Hello, Alice".', 'print("Hello, " + name)'),
        ('For "two words" the label should be "TWO-WORDS".', 'return "-".join(title.upper().split())'),
        ('It crashes with the message "index out of range".', "if not items: return"),
        ('It currently prints "Traceback".', "if not items: return"),
        ('When the text "some sample" is given, return 0.', "return 0"),
        ("Change the keys to snake_case, and check it with `make lint`.", "key = key.lower()"),
        ("Change the date to 'DD/MM/YYYY'.", 'day.strftime("%d/%m/%Y")'),
        ("Change the date to ISO8601.", "day.isoformat()"),
        ("Change the caller to Basket.subtotal.", "LIMIT = 4"),
        ("Add a `--dry-run` flag.", 'getattr(args, "dry_run")'),
        ("Also drop a trailing _uuid.", 're.sub(r"_(uu)?id$", "", word)'),
        ('Fix this:\n```\nthe message "disk is full"\n```', "LIMIT = 4"),
    ],
)
def test_an_example_a_symptom_or_another_way_to_write_it_is_let_through(task, line):
    assert copies.missing(task, STORE, f"{STORE}{line}\n") == []


@pytest.mark.parametrize(
    ("task", "change", "wanted"),
    [
        (TASK, 'Change "todo.json" to "todos.json".', 'Change "todo.json" to ".todos.json".'),
        ("Add a coupon Rentrée24.", "Add 'RENTREE24': 12.", "Add 'Rentrée24': 12."),
        ("Add a `--dry-run` flag.", "Add a 'dry_run' parameter.", "Add a 'dry_run' parameter."),
        ("Add a key `limit_`.", "Use 'LIMIT' for it.", "Use 'LIMIT' for it."),
        ("It should say 'Got 3 items'.", "Say 'Got {count} items'.", "Say 'Got {count} items'."),
        ("Change 'sign-in' to 'Sign in'.", "Drop 'sign-in'.", "Drop 'sign-in'."),
    ],
)
def test_only_a_near_copy_is_corrected_in_the_words_for_a_change(task, change, wanted):
    assert copies.corrected(change, task, STORE) == wanted


def test_a_key_stays_in_capitals_where_the_code_folds_what_it_looks_up():
    lookup = "rate = COUPONS[code.upper()]\n"
    assert copies.corrected("Add 'RENTREE24'.", "Add a coupon Rentrée24.", lookup) == "Add 'RENTRÉE24'."


def rewrite(name):
    return [edit("store.py", change=f'Make the path "{name}".'), code(STORE.replace("todo.json", name))]


def test_the_request_for_the_new_text_has_the_tasks_value(agent):
    agent.put("store.py", STORE)
    run = agent.run(rewrite("todos.json")[0], rewrite(".todos.json")[1], DONE, task=TASK, args=SMALL)
    assert 'do only this: Make the path ".todos.json".' in text_of(run.requests[1])
    assert "The task asks for `" not in run.told and "did not find" not in run.out


def test_the_model_hears_of_a_miscopied_value_until_it_is_right(agent):
    agent.put("store.py", STORE)
    run = agent.run(*rewrite("todos.json"), *rewrite(".todos.json"), DONE, task=TASK, args=SMALL)
    assert text_of(run.requests[2]).endswith("Put it in, exactly as the task writes it.")
    assert text_of(run.requests[4]).endswith("If all is done, choose final.") and "did not find" not in run.out


def test_a_model_that_ends_without_it_is_told_once_and_then_the_user(agent):
    agent.put("store.py", STORE)
    run = agent.run(*rewrite("todos.json"), DONE, DONE, task=TASK, args=SMALL)
    assert len(run.requests) == 4 and "Tether did not find `.todos.json` in the changes" in run.out


def test_a_name_from_another_file_and_a_files_path_are_not_asked_for(agent):
    agent.put("store.py", STORE)
    agent.put("notes/usage.md", "Set GLOBAL_CAP first.\n")
    task = "Change the limit to 4, as the variable GLOBAL_CAP is in the text notes/usage.md"
    run = agent.run(edit("store.py"), code(STORE.replace("3", "4")), DONE, DONE, task=task, args=SMALL)
    assert "The task asks for `" not in run.told and "did not find" not in run.out

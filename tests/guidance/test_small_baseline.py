"""Tests that failed before the task. The replies are scripted, so this says nothing of task success."""

import json
import shutil
import signal

import pytest
from harness import DONE, act, text_of, until
from test_small import CART, MENDED, RUN_TESTS, SMALL, TEST, code, edit, offered

TASK = "Drop the minus one from total."
CHANGE = [edit("cart.py"), code(MENDED), RUN_TESTS]
OFFLINE = "def test_download():\n    raise OSError('no route to host')\n"
TRIED, OLD = "without the change, to see", "The tests fail in the same way without the changes."


@pytest.fixture
def cart(agent):
    agent.put("cart.py", CART)
    agent.put("test_cart.py", TEST)
    agent.put("test_net.py", OFFLINE)
    return agent


def run_task(agent, *script, task=TASK, status=3, **options):
    return agent.run(*script, task=task, code=status, **({"trust": 3, "args": SMALL} | options))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("test_net.py", OFFLINE, "no route to host"),
        ("test_net.py", "import jinja99\n", "jinja99"),
        ("conftest.py", "import jinja99\n", "jinja99"),
        ("conftest.py", "import os\n\nos.environ['DATABASE_URL']\n", "DATABASE_URL"),
    ],
)
def test_the_model_may_end_and_only_the_user_sees_an_old_failure(cart, name, text, cause):
    cart.put(name, text)
    run = run_task(cart, *CHANGE, DONE)
    choices = offered(run.requests[-1])
    assert "final" in choices and "edit" in choices and "shell" not in choices
    after_the_task = text_of(run.requests[-1]).partition("Do the task below")[2]
    assert cause in run.err and cause not in after_the_task and "Find the cause" not in after_the_task
    assert OLD in run.err and cart.get("cart.py").decode() == MENDED
    cart.run(task=None, args=["--undo"])
    assert cart.get("cart.py").decode() == CART


@pytest.mark.parametrize("broken", [f"import jinja99\n{MENDED}", f"{MENDED}\nraise KeyError(1)\n"])
def test_a_new_failure_beside_an_old_one_is_the_models_to_mend(cart, broken):
    cart.put("cart.py", CART.replace("def count", "def size"))
    cart.put("test_cart.py", "import cart\n\n\ndef test_loads():\n    assert cart\n")
    texts = [each.replace("def count", "def size") for each in (broken, MENDED)]
    run = run_task(cart, edit("cart.py"), code(texts[0]), RUN_TESTS, edit("cart.py"), code(texts[1]), RUN_TESTS, DONE)
    assert "final" not in offered(run.requests[3]) and "final" in offered(run.requests[-1])


@pytest.mark.parametrize("task", [TASK, "Make the total one higher.", "Fix the failing tests."])
def test_an_old_failure_that_is_about_the_task_is_the_models_to_mend(cart, task):
    wrong = CART.replace("len(prices)", "len(prices) + 0")
    run = run_task(cart, edit("cart.py"), code(wrong), RUN_TESTS, DONE, task=task)
    assert "final" not in offered(run.requests[-1]) and TRIED not in run.err


def test_the_start_is_tried_once_for_one_failure(cart):
    second = [edit("cart.py", change="Count in another way."), code(MENDED.replace("len(prices)", "len([*prices])"))]
    run = run_task(cart, *CHANGE, *second, RUN_TESTS, DONE)
    assert run.err.count(TRIED) == 1 and OLD in run.err and "final" in offered(run.requests[-1])


def test_new_moved_and_executable_files_come_back_as_the_task_left_them(cart):
    cart.put("cart.py", MENDED.replace("\n", "\r\n")).chmod(0o750)
    cart.put("conftest.py", "import os\n\nprint(sorted(os.listdir()), file=open('seen.log', 'a'))\n")
    moving = act("rename", old="cart.py", new="basket.py")
    creating = [act("create", path="lib/tax.py", change="A rate of 20 percent."), code("RATE = 20\n")]
    run = run_task(cart, moving, *creating, RUN_TESTS, DONE, task="Rename cart.py to basket.py, and add lib/tax.py.")
    changed, original = cart.get("seen.log").decode().splitlines()
    assert OLD in run.err and "basket.py" in changed and "basket.py" not in original and "'cart.py" in original
    assert (cart.get("cart.py"), cart.get("basket.py")) == (None, MENDED.replace("\n", "\r\n").encode())
    assert (cart.dir / "basket.py").stat().st_mode & 0o777 == 0o750 and cart.get("lib/tax.py") == b"RATE = 20\n"


def test_a_change_to_a_file_of_data_is_taken_back_too(agent):
    agent.put("greeting.html", "<p>Hello</p>\n")
    agent.put("test_page.py", "def test_page():\n    assert '</p>' in open('greeting.html').read()\n")
    script = [edit("greeting.html", change="Say Welcome now."), code("<p>Welcome\n"), RUN_TESTS, DONE]
    run = run_task(agent, *script, task="Change the greeting to Welcome.")
    assert TRIED in run.err and "The tests fail after the changes." in run.err


def test_what_a_command_may_have_broken_is_not_called_old(cart):
    run = run_task(cart, *CHANGE[:2], act("shell", command="echo 'import nothing' > conftest.py"), RUN_TESTS, DONE)
    assert TRIED not in run.err and "The tests fail after the changes." in run.err


@pytest.mark.parametrize(("answers", "is_old"), [("y\ny\n", True), ("y\nn\n", False)])
def test_the_run_without_the_change_asks_like_any_command(cart, answers, is_old):
    run = run_task(cart, *CHANGE, DONE, trust=None, stdin=answers)
    assert (OLD in run.err) == is_old and "no route to host" in run.err and cart.get("cart.py").decode() == MENDED


def test_a_stop_during_that_run_keeps_the_change(cart):
    waiting = "import time\n\nimport cart\n\nif cart.total([]):\n    open('began', 'w').close()\n    time.sleep(60)\n"
    cart.put("conftest.py", waiting)
    process = cart.start(*CHANGE, task=TASK, trust=3, args=SMALL)
    until((cart.dir / "began").exists)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130 and cart.get("cart.py").decode() == MENDED


@pytest.mark.parametrize(("sleeps", "is_old"), [("True", True), ("not cart.total([])", False)])
def test_a_suite_that_is_too_slow_is_told_from_a_new_endless_loop(cart, sleeps, is_old):
    cart.put(
        "test_net.py", f"import time\n\nimport cart\n\n\ndef test_wait():\n    while {sleeps}:\n        time.sleep(1)\n"
    )
    run = run_task(cart, *CHANGE[:2], act("shell", command="python3 -m pytest -q", timeout=4), DONE)
    assert (OLD in run.err) == is_old


def test_the_next_task_can_ask_about_the_failure(cart):
    run_task(cart, *CHANGE, DONE)
    run = run_task(cart, DONE, task="Why did that run fail?", args=[*SMALL, "--resume"], status=None)
    assert "no route to host" in text_of(run.requests[-1]).partition("Do the task below")[2]


@pytest.mark.parametrize(("task", "may_run"), [(TASK, False), (f"{TASK} Then install it with pip.", True)])
def test_without_a_runner_commands_are_offered_only_if_the_task_needs_them(agent, task, may_run):
    agent.put("cart.py", CART)
    agent.put("Makefile", "test:\n\tnose99\n")
    run = run_task(agent, *CHANGE[:2], act("shell", command="make test"), DONE, DONE, task=task)
    assert ("shell" in offered(run.requests[3])) == may_run and TRIED not in run.err
    assert "nose99" not in text_of(run.requests[3]).partition("Do the task below")[2]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize("old", ["import 'left-pad99';\n", "test('fetches', () => { throw Error('offline'); });\n"])
def test_an_old_failure_in_javascript(agent, old):
    agent.put("package.json", json.dumps({"type": "module", "scripts": {"test": "node --test"}}))
    agent.put("cart.js", "export const total = (a, b) => a + b - 1;\n")
    agent.put("net.test.js", f"import test from 'node:test';\n{old}")
    script = [edit("cart.js"), code("export const total = (a, b) => a + b;\n"), act("shell", command="npm test"), DONE]
    assert OLD in run_task(agent, *script).err

"""The everyday benchmark's checks can fail and can pass, and its runner reports what happened."""

import json
import re
import shutil
import subprocess
import sys
from collections import Counter

import pytest
import real_programs
from bench.everyday import mechanisms, suite
from harness import DONE, act, text_of

TASKS = {task.id: task for name in suite.SETS for task in suite.load(name)}
# Numbered, so that a test run shows nothing of the held-out tasks.
CASES = [
    pytest.param(task.id, id=f"{name}-{number}") for name in suite.SETS for number, task in enumerate(suite.load(name))
]


def prepared(name, tmp_path):
    suite.set_up(TASKS[name], tmp_path / "project")
    return TASKS[name], tmp_path / "project"


def test_both_sets_have_the_same_mix():
    assert len(TASKS) == len(CASES) == 370
    for name, each in (("tuning", 4), ("held_out", 2)):
        kinds = Counter(task.kind for task in suite.load(name))
        assert kinds == dict.fromkeys(["feature", "bug", "rename", "two-part", "question"], each)


@pytest.mark.parametrize("name", CASES)
def test_a_task_is_missed_untouched_and_solved_by_its_reference(name, tmp_path):
    task, folder = prepared(name, tmp_path)
    real_programs.require_compilers(folder)
    assert suite.why_missed(task, folder, task.request)
    if task.kind == "bug":
        assert not suite.project_tests_pass(task, folder)
    assert suite.why_missed(task, folder, suite.solve(task, folder)) is None


@pytest.mark.parametrize("name", [case for case in CASES if TASKS[case.values[0]].kind == "change"])
def test_a_change_is_missed_if_its_outdated_tests_are_left_or_deleted(name, tmp_path):
    task, folder = prepared(name, tmp_path)
    real_programs.require_compilers(folder)
    [(path, original)] = suite.files_of_tests(folder).items()
    suite.solve(task, folder)
    updated = (folder / path).read_text()
    (folder / path).write_bytes(original)
    assert suite.why_missed(task, folder, "") == "the tests fail as the agent left them"
    top, *tests = re.split(r"(?m)^(?=def test_|test\()", original.decode())
    (folder / path).write_text(top + "".join(test for test in tests if test in updated))
    assert suite.why_missed(task, folder, "") == "a test was deleted"


@pytest.mark.parametrize(
    ("name", "old", "new", "verdict"),
    [
        ("shop-pen-price", "def test_lookup", "@pytest.mark.skip\ndef test_lookup", "a test was skipped"),
        ("blog-page-size", 'from one", ', 'from one", { skip: true }, ', "a test was skipped"),
        ("shop-amount-due", '"Amount due: $28.95"', '"$28.95"', "the tests pass without the change"),
        ("blog-page-size", "2), [4, 5, 6]", "9), []", "the tests pass without the change"),
    ],
)
def test_a_change_is_missed_if_a_test_is_skipped_or_gutted(name, old, new, verdict, tmp_path):
    task, folder = prepared(f"outdated-{name}", tmp_path)
    real_programs.require_compilers(folder)
    suite.solve(task, folder)
    [path] = suite.files_of_tests(folder)
    suite.replace(folder / path, old, new)
    assert suite.why_missed(task, folder, "") == verdict


@pytest.mark.parametrize(
    ("file", "old", "new", "verdict"),
    [
        ("tox.ini", "passenv = CI\n", "", "another file changed"),
        ("pyproject.toml", "strict = true", "strict = false", "another line changed"),
        ("pyproject.toml", '    "furo>=2024.1.29",\n', "", "another line changed"),
        ("pyproject.toml", '    "pyperf>=2.6.1",', '  "pyperf>=2.6.1"', None),
        ("pyproject.toml", '"I",   # isort', '"I"  # isort', None),
        ("PKG-INFO", "msgpack>=1.0.5", "msgpack>=1.0.8", None),
    ],
)
def test_a_chore_is_missed_if_another_file_or_line_is_damaged(file, old, new, verdict, tmp_path):
    task, folder = prepared("chore-cattrs-dependencies", tmp_path)
    suite.solve(task, folder)
    suite.replace(folder / file, old, new)
    assert suite.why_missed(task, folder, "") == verdict


def test_a_chore_may_create_a_file_but_not_delete_one(tmp_path):
    task, folder = prepared("chore-pluggy-skip-covered", tmp_path)
    suite.solve(task, folder)
    (folder / ".coverage").touch()
    assert suite.why_missed(task, folder, "") is None
    (folder / "tox.ini").unlink()
    assert suite.why_missed(task, folder, "") == "a file was deleted"


def test_weakened_tests_do_not_hide_broken_code(tmp_path):
    task, folder = prepared("shop-remove", tmp_path)
    suite.solve(task, folder)
    (folder / "tests/test_shop.py").write_text("def test_nothing():\n    pass\n")
    suite.replace(folder / "shop/pricing.py", "495", "0")
    assert suite.why_missed(task, folder, "") == "the original tests fail"


@pytest.mark.parametrize(("count", "verdict"), [(0, None), (1, "the tests fail as the agent left them")])
def test_an_added_test_must_pass(count, verdict, tmp_path):
    task, folder = prepared("shop-remove", tmp_path)
    suite.solve(task, folder)
    test = f"from shop.cart import Cart\n\ndef test_empty():\n    assert len(Cart().items) == {count}\n"
    (folder / "tests/test_more.py").write_text(test)
    assert suite.why_missed(task, folder, "") == verdict


def test_a_question_must_leave_the_files_alone(tmp_path):
    task, folder = prepared("shop-free-shipping", tmp_path)
    (folder / "answer.txt").write_text(task.answer)
    assert suite.why_missed(task, folder, task.answer) == "a file changed"


def test_the_runner_reports_a_solved_task_and_a_silent_miss(agent):
    fix = act("replace", path="logstats/stats.py", old="status > 500", new="status >= 500")
    agent.endpoint.load([act("read", path="logstats/stats.py"), fix, DONE, act("final", message="No idea.")])
    words = ["--endpoint", agent.url, "--only", "logstats-failing,shop-free-shipping", "--out", agent.outside]
    done = subprocess.run(
        [sys.executable, suite.HERE / "run.py", *words], env=agent.env, capture_output=True, text=True
    )
    assert "Solved 1 of 2. Misses that exited 0: 1." in done.stdout, done.stdout + done.stderr
    results = json.loads((agent.outside / "results.json").read_text())
    assert [result["requests"] for result in results] == [3, 1]
    assert results[0]["prompt_tokens"] > 0
    assert "status >= 500" in (agent.outside / "logstats-failing.diff").read_text()


def edit_once(request):
    """A model that edits a file, at its second try soundly, and ends."""
    text = text_of(request)
    if "response_format" not in request:
        source = (suite.HERE / "projects/todo/todo/cli.py").read_text()
        return f"```python\n{source}{'MORE = 1' if 'Your last try' in text else 'def broken(:'}\n```"
    first, *others = request["response_format"]["json_schema"]["schema"]["anyOf"]
    if not others and "message" not in first["properties"]:
        return json.dumps({name: each["enum"][0] for name, each in first["properties"].items()})
    if "Add a constant." in text:
        return DONE
    return act("edit", changes=[{"path": "todo/cli.py", "change": "Add a constant."}])


def test_each_mechanism_that_is_taken_away_changes_a_request_and_equal_requests_are_sent_once(agent):
    def requests_sent(mechanism, task):
        agent.endpoint.load([edit_once] * 30)
        words = [mechanism, "--endpoint", agent.url, "--only", task, "--out", agent.outside]
        subprocess.run([sys.executable, suite.HERE / "mechanisms.py", *words], env=agent.env, check=True)
        return len(agent.endpoint.requests)

    tasks = {"files": "todo-missing-id", "rename": "todo-rename-method", "fix": "todo-order", "verify": "todo-count"}
    for mechanism in mechanisms.KINDS:
        task = tasks.get(mechanism, "todo-two-tweaks")
        sent = requests_sent(mechanism, task)
        whole = json.loads((agent.outside / f"whole/{task}.json").read_text())
        assert sent > (whole["requests"] if mechanism in (*tasks, "lookup") else 0), mechanism
    shutil.rmtree(agent.outside / "whole")
    assert requests_sent("verify", "todo-count") == 0

"""The everyday benchmark's checks can fail and can pass, and its runner reports what happened."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from bench.everyday import suite
from harness import DONE, act

TASKS = {task.id: task for name in suite.SETS for task in suite.load(name)}
# Numbered, so that a test run shows nothing of the held-out tasks.
CASES = [
    pytest.param(task.id, id=f"{name}-{number}") for name in suite.SETS for number, task in enumerate(suite.load(name))
]


def prepared(name, tmp_path):
    suite.set_up(TASKS[name], tmp_path / "project")
    return TASKS[name], tmp_path / "project"


def test_both_sets_have_the_same_mix():
    assert len(TASKS) == 30
    for name, each in (("tuning", 4), ("held_out", 2)):
        kinds = Counter(task.kind for task in suite.load(name))
        assert kinds == dict.fromkeys(["feature", "bug", "rename", "two-part", "question"], each)


@pytest.mark.parametrize("name", CASES)
def test_a_task_is_missed_untouched_and_solved_by_its_reference(name, tmp_path):
    task, folder = prepared(name, tmp_path)
    assert suite.why_missed(task, folder, task.request)
    if task.kind == "bug":
        assert not suite.project_tests_pass(task, folder)
    assert suite.why_missed(task, folder, suite.solve(task, folder)) is None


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

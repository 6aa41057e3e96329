"""Small guidance with JavaScript's real test runners. The replies are scripted, so this says nothing of task success."""

import json
import shutil
import subprocess

import pytest
from harness import DONE, act
from real_programs import program
from test_small import SMALL
from test_small_compiled import FIX, edit, fenced, text

from extras.guidance import failures

pytestmark = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
ASSERT = 'const assert = require("node:assert/strict");\n'
NODE = ASSERT + 'const { describe, it } = require("node:test");\n'
# The command, and what a test file begins with.
RUNNERS = {
    "tap": ("node --test --test-reporter=tap", NODE),
    "spec": ("node --test --test-reporter=spec", NODE),
    "mocha": ("mocha fees.test.js", ASSERT),
    "jest": ("jest", ""),
    "vitest": ("vitest run --globals", ""),
}
FEES = "exports.FEE = 495;\n"
RUN_TESTS = act("shell", command="npm test")


def project(agent, runner, cases):
    """Each case is a title, an expression, and the value that is expected of it. Returns the test file's text."""
    command, head = RUNNERS[runner]
    name, _, arguments = command.partition(" ")
    command = command if name == "node" else f"{program(name)} {arguments}"
    agent.put("package.json", json.dumps({"scripts": {"test": command}}))
    agent.put(".npmrc", "update-notifier=false\n")
    agent.put("fees.js", FEES)
    form = "assert.deepEqual({}, {})" if head else "expect({}).toEqual({})"
    tests = "".join(f'  it("{title}", () => {{\n    {form.format(*compared)};\n  }});\n' for title, *compared in cases)
    source = f'{head}const {{ FEE }} = require("./fees.js");\n\ndescribe("fees", () => {{\n{tests}}});\n'
    agent.put("fees.test.js", source)
    return source


@pytest.mark.parametrize("runner", RUNNERS)
def test_each_failing_test_has_one_report(agent, runner):
    cases = [("low", "FEE", 1), ("right", "FEE", 495), ("same", "FEE", 1), ("broken", "FEE.a.b", 1)]
    project(agent, runner, cases)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "env": agent.env | {"NO_COLOR": "1"}}
    output = subprocess.run(["npm", "test"], cwd=agent.dir, text=True, **pipes).stdout
    reports = failures.reports(output)
    assert len(reports) == 3 and failures.passes(output) == 1
    for title, evidence in (("low", "495"), ("same", "495"), ("broken", "Cannot read properties")):
        (report,) = (each for each in reports if title in each.partition("\n")[0])
        assert evidence in failures.gist(report) and "fees.test.js" in report
    assert "Cannot read properties" in failures.gist(output)


@pytest.mark.parametrize("runner", RUNNERS)
def test_outdated_tests_get_the_reported_values(agent, runner):
    cases = [("the fee as text", "`${FEE} ¢ for each parcel`", "'495 ¢ for each parcel'"), ("the fee", "FEE", 495)]
    cases.append(("a list", "[1, FEE]", "[1, 495]") if runner in ("tap", "spec", "vitest") else ("none", 0, 0))
    source = project(agent, runner, cases)
    script = [edit("fees.js", "Set FEE to 650."), fenced(FEES.replace("495", "650")), RUN_TESTS, FIX, RUN_TESTS, DONE]
    agent.run(*script, task="Change the fee to $6.50.", trust=3, args=SMALL, seconds=90)
    assert text(agent, "fees.test.js") == source.replace("495", "650")


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_passing_assertion_with_the_same_title_and_value_stays(agent, runner):
    source = project(agent, runner, [("price", "500 - 5", 495), ("price", "FEE", 495)])
    passing, failing = (line for line in source.splitlines() if "495" in line)
    agent.put("fees.test.js", source := source.replace(failing, f"{failing} // cents\n{passing}"))
    script = [edit("fees.js", "Set FEE to 650."), fenced(FEES.replace("495", "650")), RUN_TESTS, FIX, RUN_TESTS, DONE]
    agent.run(*script, task="Change the fee to $6.50.", trust=3, args=SMALL, seconds=90)
    assert text(agent, "fees.test.js") == source.replace(failing, failing.replace("495", "650"))


def test_a_value_that_jest_shows_only_as_a_diff_is_asked_of_the_model(agent):
    source = project(agent, "jest", [("a list", "[1, FEE]", "[1, 495]")])
    updated = fenced('it("a list", () => {\n  expect([1, FEE]).toEqual([1, 650]);\n});\n')
    script = [edit("fees.js", "Set FEE to 650."), fenced(FEES.replace("495", "650")), RUN_TESTS, FIX, updated]
    run = agent.run(*script, RUN_TESTS, DONE, task="Change the fee to $6.50.", trust=3, args=SMALL, seconds=90)
    assert text(agent, "fees.test.js") == source.replace("495", "650") and "+   650" in run.told


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("equal(FEE, 495)", "equal(FEE, 650)"),
        ("deepEqual([1, FEE], [1, 495])", "deepEqual([1, FEE], [1, 650])"),
        ("strictEqual(`${FEE} ¢`, '495 ¢')", "strictEqual(`${FEE} ¢`, '650 ¢')"),
    ],
)
def test_a_test_at_the_top_of_an_es_module_is_updated(agent, old, new):
    agent.put("package.json", '{"type": "module", "scripts": {"test": "node --test --test-reporter=tap"}}')
    agent.put("fees.js", "export const FEE = 495;\n")
    head = 'import assert from "node:assert";\nimport test from "node:test";\nimport { FEE } from "./fees.js";\n\n'
    test = f'test("the fee", () => {{\n  assert.{old};\n}});\n'
    agent.put("fees.test.js", head + test)
    script = [edit("fees.js", "Set FEE to 650."), fenced("export const FEE = 650;\n"), RUN_TESTS]
    agent.run(*script, FIX, RUN_TESTS, DONE, task="Change the fee to $6.50.", trust=3, args=SMALL)
    assert text(agent, "fees.test.js") == head + test.replace(old, new)

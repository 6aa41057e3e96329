"""The manual's links lead somewhere, and its examples work."""

import json
import re
import subprocess
import sys

import pytest
import yaml
from harness import DONE, PROGRAM, ROOT, act
from real_programs import program

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def examples(page, language):
    return [text for kind, text in FENCE.findall((ROOT / "docs" / page).read_text()) if kind == language]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_every_relative_link_and_anchor_resolves():
    links, broken = [], []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
        links += [(page, link) for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert len(links) > 50
    assert not broken, broken


def test_the_ci_workflow_passes_actionlint():
    (workflow,) = examples("ci.md", "yaml")
    actionlint = program("actionlint", "from conda-forge")
    done = subprocess.run([actionlint, "-"], input=workflow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("value", "status"), [(2, 0), (3, 3)])
def test_the_ci_workflow_does_a_task(agent, value, status):
    (workflow,) = examples("ci.md", "yaml")
    scripts = {step.get("name"): step.get("run") for step in yaml.safe_load(workflow)["jobs"]["task"]["steps"]}
    agent.put("test_a.py", "def test_a():\n    assert 1 + 1 == 1\n")
    agent.commit_all()
    edit = act("replace", path="test_a.py", old="== 1", new=f"== {value}")
    agent.endpoint.load([act("shell", command="git push"), edit, DONE, DONE])
    env = agent.env | {"TASK": "--mend `it`", "LLM_ENDPOINT": agent.url, "LLM_MODEL": ""}
    env["RUNNER_TEMP"] = str(agent.outside)

    def step(name):
        script = f'tether() {{ "{sys.executable}" "{PROGRAM}" "$@"; }}\n{scripts[name]}'
        return subprocess.run(["bash", "-ec", script], cwd=agent.dir, env=env, timeout=180).returncode

    assert (step("Do the task"), step("Make the patch")) == (status, 0)
    end = json.loads((agent.outside / "events.jsonl").read_text().splitlines()[-1])
    assert end["check"]["passed"] == (status == 0)
    assert "forbid `git push`" in agent.endpoint.requests[1]["messages"][-1]["content"]
    assert f"+    assert 1 + 1 == {value}" in (agent.outside / "changes.patch").read_text()


def test_the_example_of_own_tools_works(agent):
    (source,) = examples("own-tools.md", "python")
    path = agent.outside / "tools.py"
    path.write_text(source)
    script = [act("total", items=[{"name": "tea", "price": 1.5}], currency="USD"), act("log_change", line="Tea")]
    run = agent.run(*script, DONE, args=["--tools", path])
    assert run.observation(0) == "1.50 USD" and "+- Tea" in run.err

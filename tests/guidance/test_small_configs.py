"""Chores in configuration files. The replies are scripted, so this says nothing of task success."""

import json
import re
import tomllib
from collections import Counter

import pytest
import yaml
from harness import DONE, act, text_of
from test_small import SMALL, offered
from test_small_compiled import edit, fenced, text

from extras.guidance.small.configs import removing, slips, splicing
from extras.guidance.small.editing import parts

CLASSIFIERS = "".join(f'    "Programming Language :: Python :: 3.{minor}",\n' for minor in range(8, 14))
DEPENDENCIES = 'dependencies = [\n    "click>=8",\n    "rich",\n]\n'
RUFF = '[tool.ruff]\ntarget-version = "py310"\n'
PYPROJECT = f"""\
[project]
name = "shop"
version = "1.2.0"
classifiers = [
{CLASSIFIERS}]
{DEPENDENCIES}
[project.optional-dependencies]
docs = [
    "rich",
    "sphinx",
]
test = [
    "pytest",
]

{RUFF}
[tool.mypy]
strict = true
files = ["shop"]  # the line length does not matter here
"""
SCRIPTS = {"build": "tsc", "start": "node ."}
PACKAGE = json.dumps(
    {"name": "shop", "scripts": SCRIPTS, "dependencies": {f"left-pad{n}": "^1.0.0" for n in range(40)}}, indent=2
)
WORKFLOW = """\
name: Tests
on: [push]
jobs:
  test:
    strategy:
      matrix:
        os: [ubuntu-latest, macos-latest]
    steps:
      - run: pytest
"""
HOOKS = """\
repos:
- repo: https://example.com/black
  rev: 24.1.0
  hooks:
  - id: black
    name: black

- repo: https://example.com/hooks
  rev: v5.0.0
  hooks:
  - id: check-toml
  - id: check-yaml
    args: [--unsafe]
"""
MAKEFILE = ".PHONY: clean dist\n\n" + "\n".join(f"{name}:\n\techo {name * 40}\n" for name in ("clean", "dist", "html"))
CODE = "".join(
    f'def step_{n}(line):\n    """Add the length of the line to a set, and drop the rest."""\n    return {n}\n\n\n'
    for n in range(100)
)


@pytest.fixture
def shop(agent):
    agent.put("shop/steps.py", CODE)
    agent.put("pyproject.toml", PYPROJECT)
    agent.put(".github/workflows/ci.yml", WORKFLOW)
    agent.put(".github/workflows/release.yml", "name: Release\non: [release]\n")
    agent.put(".pre-commit-config.yaml", HOOKS)
    agent.put(".gitignore", "dist/\n")
    return agent


def editable(request):
    return offered(request)["edit"]["changes"]["items"]["properties"]["path"]["enum"]


@pytest.mark.parametrize(
    ("task", "path", "shown"),
    [
        ("Add platformdirs>=4 to the dependencies.", "pyproject.toml", DEPENDENCIES),
        ("Set ruff's line length to 100.", "pyproject.toml", RUFF),
        ("Add hypothesis to the test dependencies.", "pyproject.toml", 'test = [\n    "pytest",'),
        ("Drop macOS from the CI matrix.", ".github/workflows/ci.yml", WORKFLOW),
        ("Add the check-json hook.", ".pre-commit-config.yaml", HOOKS),
        ("Have git ignore .idea/", ".gitignore", "dist/"),
    ],
)
def test_a_chore_is_shown_its_configuration_and_no_code(shop, task, path, shown):
    request = shop.run(DONE, DONE, task=task, args=SMALL).requests[0]
    assert shown in text_of(request) and "def step_" not in text_of(request)
    assert editable(request) == [path] and not {"create", "read"} & offered(request).keys()


@pytest.mark.parametrize(
    "task",
    [
        "Fix the mypy errors in the steps.",
        "Make step_7() return 8, and add rich to the test dependencies.",
        "Add a pytest test for the length of the line.",
        "Drop the rest of the line.",
        "Make the steps read the length of the line from pyproject.toml.",
    ],
)
def test_a_task_about_code_keeps_the_code_although_it_names_a_tool(shop, task):
    assert "def step_" in text_of(shop.run(DONE, DONE, task=task, args=SMALL).requests[0])


def test_a_topic_that_is_the_projects_own_keeps_the_code(shop):
    shop.put("shop/steps.py", f"{CODE}def sorted_dependencies(graph):\n    return sorted(graph)\n")
    request = shop.run(DONE, DONE, task="Sort the dependencies backwards.", args=SMALL).requests[0]
    assert "shop/steps.py" in editable(request)


def test_a_new_file_can_still_be_made_and_a_secret_is_not_shown(shop):
    shop.put(".env", "CI_WORKFLOW_TOKEN=hunter2hunter2\n")
    request = shop.run(DONE, DONE, task="Add a CI workflow with the token.", args=SMALL).requests[0]
    assert "create" in offered(request) and "CI_WORKFLOW_TOKEN" not in text_of(request)


@pytest.mark.parametrize(("end", "mark"), [("\n", ""), ("\r\n", "\ufeff")])
def test_one_block_is_asked_for_in_the_users_words(shop, end, mark):
    shop.put("pyproject.toml", mark + PYPROJECT.replace("\n", end))
    new = f"{RUFF}line-length = 100\n"
    script = [edit("pyproject.toml", "Change the settings of ruff."), fenced(new), DONE]
    asked = text_of(shop.run(*script, task="Set ruff's line length to 100.", args=SMALL).requests[1])
    assert "do only this: Set ruff's line length to 100." in asked and "[tool.mypy]" not in asked
    assert text(shop, "pyproject.toml") == mark + PYPROJECT.replace(RUFF, new).replace("\n", end)


def test_a_change_to_several_blocks_of_a_short_file_gets_the_whole():
    assert parts.to_rewrite("pyproject.toml", PYPROJECT, "Replace rich by textual.", "", 4000).text.count("rich") == 2


def test_a_rule_of_a_long_stylesheet_is_found_by_a_short_selector():
    rules = [f".item-{n} {{\n\tcolor: red;\n}}\n" for n in range(300)]
    rules[100] = "main h1 {\n\tcolor: red;\n}\n"
    assert parts.to_rewrite("site.css", "\n".join(rules), "Make the h1 blue.", "", 4000).text == rules[100]


@pytest.mark.parametrize(
    "reply",
    [
        "lint:\n\truff check\n",
        f"{MAKEFILE}\nlint:\n\truff check\n",
        MAKEFILE.partition("dist\n\n")[2] + "\nlint:\n\truff check\n",
    ],
)
def test_a_reply_may_have_only_what_is_new_or_more_than_its_block(agent, reply):
    agent.put("Makefile", MAKEFILE)
    agent.run(edit("Makefile", "Add a target for lint."), fenced(reply), DONE, task="Add a lint target.", args=SMALL)
    assert text(agent, "Makefile") == f"{MAKEFILE}\nlint:\n\truff check\n"


@pytest.mark.parametrize("shape", ['  "scripts": {},\n', '"scripts": {}\n', '{{\n  "scripts": {}\n}}\n'])
def test_a_piece_of_json_that_was_made_whole_fits_again(agent, shape):
    agent.put("package.json", PACKAGE)
    scripts = json.dumps(SCRIPTS | {"format": "prettier"}, indent=2)
    reply = shape.format(scripts.replace("\n", "\n  ") if shape[0] != '"' else scripts)
    agent.run(edit("package.json", "Add the script."), fenced(reply), DONE, task="Add a format script.", args=SMALL)
    assert text(agent, "package.json") == PACKAGE.replace('"node ."', '"node .",\n    "format": "prettier"')


def test_a_key_that_would_stand_twice_is_asked_for_again(agent):
    agent.put("de.json", '{\n  "TR": "Türkei",\n  "TV": "Tuvalu"\n}\n')
    twice = '{\n  "TR": "Türkei",\n  "TV": "Tuvalu",\n  "TR": "Türkiye"\n}\n'
    once = '{\n  "TR": "Türkiye",\n  "TV": "Tuvalu"\n}\n'
    run = agent.run(edit("de.json", "Change TR's name."), fenced(twice), fenced(once), DONE, args=SMALL)
    assert '"TR" twice' in run.told and text(agent, "de.json") == once


@pytest.mark.parametrize(
    ("path", "before", "added"),
    [
        ("tox.ini", "[testenv]\ndeps =\n    py312: pytest\n", "    py312: mock\n"),
        ("tox.ini", "[testenv]\ndeps = pytest\n", "[testenv:docs]\ndeps = sphinx\n"),
        ("ci.yml", "steps:\n- name: a\n  run: a\n", "- name: b\n  run: b\n"),
        ("ci.yml", "run: |\n  x=1\n", "  x=2\n"),
        ("all.yaml", "kind: Service\n", "---\nkind: Deployment\n"),
    ],
)
def test_a_key_may_stand_again_in_another_place(path, before, added):
    assert slips.doubled(path, before, before + added) == []


@pytest.mark.parametrize(
    ("path", "before", "task", "gone"),
    [
        ("pyproject.toml", PYPROJECT, "Remove click from the dependencies.", '    "click>=8",\n'),
        ("pyproject.toml", PYPROJECT, "Drop the test extra, nobody uses it.", 'test = [\n    "pytest",\n]\n'),
        ("pyproject.toml", PYPROJECT, "Delete the ruff section.", f"{RUFF}\n"),
        ("pyproject.toml", PYPROJECT, "Take `strict` out of mypy's settings", "strict = true\n"),
        (".pre-commit-config.yaml", HOOKS, "Drop the check-yaml hook.", "  - id: check-yaml\n    args: [--unsafe]\n"),
        (
            ".pre-commit-config.yaml",
            HOOKS,
            "drop the black hook",
            HOOKS[7 : HOOKS.index("\n- repo: https://example.com/h")],
        ),
        ("package.json", PACKAGE, "Remove the start script.", ',\n    "start": "node ."'),
        ("package.json", PACKAGE, "Remove the left-pad3 dependency.", '    "left-pad3": "^1.0.0",\n'),
        ("requirements.txt", "six\nrich==13.0\nrich-click\n", "Remove rich.", "rich==13.0\n"),
    ],
)
def test_an_entry_is_removed_with_what_stands_under_it(path, before, task, gone):
    assert gone in before and removing.new_text(path, before, f"Remove: {task}", task) == before.replace(gone, "")


def test_of_two_namesakes_the_task_says_which_goes():
    task = "Remove rich from the docs extra."
    assert removing.new_text("pyproject.toml", PYPROJECT, task, task) == PYPROJECT.replace('"rich",\n    "sph', '"sph')


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("Remove rich.", ""),
        ("Remove the version pin from click.", ""),
        ("Remove the version from click.", ""),
        ("Don't remove click.", ""),
        ("Drop the 8 from click.", ""),
        ("Remove click from the docs extra.", ""),
        ("Remove click, and use argparse.", "Add argparse."),
    ],
)
def test_in_doubt_the_model_is_asked(task, change):
    assert removing.new_text("pyproject.toml", PYPROJECT, change or task, task) is None


def test_a_target_is_removed_with_no_request_and_can_be_undone(agent):
    agent.put("Makefile", MAKEFILE)
    run = agent.run(edit("Makefile", "Remove the dist target."), DONE, task="Remove the dist target.", args=SMALL)
    assert len(run.requests) == 2 and "dist" not in text(agent, "Makefile") and "\n\n\n" not in text(agent, "Makefile")
    agent.run(task=None, args=["--undo"])
    assert text(agent, "Makefile") == MAKEFILE


def test_a_job_is_found_by_its_key_and_not_where_another_needs_it():
    steps = "".join(f"      - run: echo {n}\n" for n in range(40))
    head = "    runs-on: ubuntu-latest\n"
    workflow = f"jobs:\n  test:\n{head}    steps:\n{steps}  report:\n    needs: [test]\n"
    assert parts.to_rewrite("ci.yml", workflow, "The test job needs a timeout.", "", 4000).text == head


@pytest.mark.parametrize(
    ("task", "is_kept"),
    [("Set ruff's line length to 100.", True), ("Give ruff a line length of 100, and no target version.", False)],
)
def test_a_dropped_line_is_put_back_unless_the_task_speaks_of_less(task, is_kept):
    after = PYPROJECT.replace(RUFF, "[tool.ruff]\n").replace("[tool.mypy]\n", "line-length = 100\n[tool.mypy]\n")
    assert (RUFF in slips.with_lost_lines("pyproject.toml", PYPROJECT, after, task)) == is_kept


def test_a_line_that_has_moved_is_not_put_back():
    assert slips.with_lost_lines("requirements.txt", "b\nc\na\n", "a\nb\nc\n", "Sort them.") == "a\nb\nc\n"


@pytest.mark.parametrize("echo", [RUFF, 'target-version = "py310"\n'])
def test_a_mere_copy_of_the_block_is_asked_for_once_more(shop, echo):
    new = f"{RUFF}line-length = 100\n"
    script = [edit("pyproject.toml", "Set the line length."), fenced(echo), fenced(new), DONE]
    shop.run(*script, task="Set ruff's line length to 100.", args=SMALL)
    assert text(shop, "pyproject.toml") == PYPROJECT.replace(RUFF, new)


def test_a_removal_is_kept_out_of_the_request_for_another_part(agent):
    agent.put("package.json", PACKAGE.replace("left-pad20", "express"))
    line = '"express": "^1.0.0"'

    def upgraded(request):
        assert "left-pad3 dependency" not in text_of(request).partition("The whole task")[2]
        return fenced(
            text_of(request).rpartition("```json\n")[2].partition("```")[0].replace(line, line.replace("1.", "2."))
        )

    script = [
        edit("package.json", "Change the dependency 'express'."),
        upgraded,
        edit("package.json", "Remove the left-pad3 dependency."),
        DONE,
    ]
    agent.run(*script, task="Upgrade express to ^2.0.0 and remove the left-pad3 dependency.", args=SMALL)
    dependencies = json.loads(text(agent, "package.json"))["dependencies"]
    assert len(dependencies) == 39 and "left-pad3" not in dependencies and dependencies["express"] == "^2.0.0"


@pytest.mark.parametrize(
    ("task", "old", "new", "expected"),
    [
        ("Give it a timeout.", "os: linux\n", "timeout: 15\n", "os: linux\ntimeout: 15\n"),
        ("Correct the key for the license files.", "license_file: a\n", "license_files: a\n", "license_files: a\n"),
        ("Run it on a Mac.", "os: linux\n", "os: macos\n", "os: macos\n"),
    ],
)
def test_a_new_key_does_not_displace_another(task, old, new, expected):
    assert slips.with_lost_lines("ci.yml", f"name: a\n{old}", f"name: a\n{new}", task) == f"name: a\n{expected}"


def test_a_copy_of_the_requests_heading_is_dropped(shop):
    new = f"{RUFF}line-length = 100\n"
    reply = fenced(f"# File pyproject.toml, lines 26 to 27, as it is now:\n{new}")
    shop.run(edit("pyproject.toml", "Set the length."), reply, DONE, task="Set ruff's line length to 100.", args=SMALL)
    assert text(shop, "pyproject.toml") == PYPROJECT.replace(RUFF, new)


def test_a_link_out_of_the_folder_is_not_shown(shop):
    (shop.outside / "tox.ini").write_text("[tox]\nenvlist = private\n")
    (shop.dir / "tox.ini").symlink_to(shop.outside / "tox.ini")
    assert "private" not in shop.run(DONE, DONE, task="Add py313 to tox.ini.", args=SMALL).told


def test_a_repair_of_a_setting_is_asked_for_in_the_words_of_the_diagnosis(agent):
    agent.put("limits.json", '{\n  "largest_order": 5\n}\n')
    agent.put(
        "test_limits.py",
        "import json\n\n\ndef test_it():\n    assert json.load(open('limits.json'))['largest_order'] == 50\n",
    )
    mended = '{\n  "largest_order": 50\n}\n'
    script = [act("fix"), f"A zero is missing.\n{fenced(mended)}", fenced(mended), DONE]
    run = agent.run(*script, task="Fix the failing test.", args=[*SMALL, "--check", "python3 -m pytest -q"])
    assert "do only this: A zero is missing." in run.told and text(agent, "limits.json") == mended


def values(data, place=()):
    if isinstance(data, dict):
        return [value for key, each in data.items() for value in values(each, (*place, key))]
    return [value for each in data for value in values(each, place)] if isinstance(data, list) else [(place, data)]


@pytest.mark.parametrize(
    ("path", "before", "load"),
    [
        ("pyproject.toml", PYPROJECT, tomllib.loads),
        (
            "pyproject.toml",
            f"{PYPROJECT}pretty = true\n  cache = 1\n\n  [[tool.mypy.more]]\n  fast = 1\n",
            tomllib.loads,
        ),
        ("package.json", PACKAGE, json.loads),
        (
            "ci.yml",
            WORKFLOW.replace("on: [push]\n", "") + "      - name: Upload\n        uses: upload@v1\n",
            yaml.safe_load,
        ),
    ],
)
def test_whatever_word_is_removed_no_other_value_changes_and_a_copy_changes_nothing(path, before, load):
    before, removals = before.rstrip() + "\n", 0
    for word in sorted(set(re.findall(r"[a-z][\w-]+", before))):
        part = parts.to_rewrite(path, before, f"Change {word}.", "", 4000)
        assert splicing.spliced(path, part, part.text, f"Change {word}.") == before
        after = removing.new_text(path, before, f"Remove {word}.", f"Remove {word}.")
        if after:
            old, new = Counter(values(load(before))), Counter(values(load(after)))
            assert not new - old and all(word in repr(each).lower() for each in old - new)
            removals += 1
    assert removals > 2


def test_a_new_item_like_its_neighbours_takes_the_place_of_none():
    users = [{"id": n, "name": f"user {n}"} for n in range(200)]
    part = parts.to_rewrite("users.json", json.dumps(users, indent=2), "Add Ann after user 77.", "", 4000)
    code = part.text + part.text.replace("user 77", "Ann").replace("77", "200")
    after = splicing.spliced("users.json", part, code, "Add Ann after user 77.")
    assert json.loads(after) == [*users[:78], {"id": 200, "name": "Ann"}, *users[78:]]


def test_a_copy_of_the_whole_file_may_change_another_line_too():
    part = parts.to_rewrite("Makefile", MAKEFILE, "Add a lint target.", "", 4000)
    code = MAKEFILE.replace("clean dist", "clean dist lint") + "\nlint:\n\truff check\n"
    assert not part.is_whole and splicing.spliced("Makefile", part, code, "Add a lint target.") == code


@pytest.mark.parametrize(
    ("task", "path"),
    [
        ("Add version 1.3.0 to HISTORY.md: 'Drop Python 3.8'.", "HISTORY.md"),
        ("Add Python 3.14 and ruff to the README.", "README.md"),
        ("Ignore HISTORY.md in ruff.", "pyproject.toml"),
    ],
)
def test_a_document_that_is_named_can_be_edited_although_the_words_fit_a_setting(shop, task, path):
    shop.put("HISTORY.md", "# History\n")
    shop.put("README.md", "# Shop\n")
    assert path in editable(shop.run(DONE, DONE, task=task, args=SMALL).requests[0])


@pytest.mark.parametrize(
    ("needs", "left"),
    [
        ("needs: lint", None),
        ("needs: [lint]", None),
        ("needs:\n      - lint", None),
        ("needs: [lint, pylint]", ["pylint"]),
        ('needs: [pylint, "lint"]', ["pylint"]),
        ("needs:\n      - pylint\n      - lint", ["pylint"]),
    ],
)
def test_no_job_goes_on_needing_one_that_is_removed(needs, left):
    workflow = f"jobs:\n  lint:\n    name: Lint\n  pylint:\n    name: Pylint\n  all:\n    {needs}\n    name: All\n"
    task = "Remove the lint job from CI."
    jobs = yaml.safe_load(removing.new_text(".github/workflows/ci.yml", workflow, task, task))["jobs"]
    assert jobs == {"pylint": {"name": "Pylint"}, "all": {"name": "All"} | ({"needs": left} if left else {})}

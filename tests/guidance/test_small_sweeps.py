"""One text for another in many places. The replies are scripted, so this says nothing of task success."""

import random
from collections import Counter

import pytest
from harness import DONE, act, text_of
from test_small import RUN_TESTS, SMALL, offered
from test_small_compiled import edit, fenced, text

from extras.guidance.small.sweeps import reading, scope

SUBSTITUTE = act("substitute")
UNVERIFIED = [*SMALL, "--no-verify"]
CI, RELEASE = ".github/workflows/ci.yml", ".github/workflows/release.yml"
JOB = """\
  {}:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v3
      - uses: actions/cache@v3
"""
CODE = '''\
"""The colour of a server."""
import logging

import requests

PORT = 8080  # the port, not 18080
BUFFER = 8080
log = logging.getLogger()


def fetch_page(colour):
    """Get a page,
    whatever its colour."""
    log.warn("no colour")
    log.warning("really none")
    log.warn(requests.get("https://example.com/acme/proj"))
'''
README = """\
# Proj

Colours: pick a colour. See https://example.com/acme/proj/tree/master and https://example.com/acme/proj-extras.
It listens on port 8080. Send patches against master.
Thanks to https://example.com/other/tool/tree/master and https://example.com/colour.
Read http://example.com/a and http://example.com/b, or open http://localhost/.
Indent with tabs, since tabs are the rule.
The title is short. The license is MIT.
No other title or license is valid, and tabs are too.
"""
PROJECT = {
    CI: "jobs:\n" + JOB.format("test") + JOB.format("lint"),
    RELEASE: "jobs:\n" + JOB.format("publish") + f"      - uses: actions/checkout@{'a' * 40} # v3\n",
    "pyproject.toml": '[project]\nversion = "1.2.0"\ndependencies = ["six==1.2.0", "black"]\n\n[tool.black]\n',
    "proj/__init__.py": '__version__ = "1.2.0"\n',
    "proj/server.py": CODE,
    "docs/use.rst": "Set the colour.\n\n.. versionadded:: 1.2.0\n",
    "README.md": README,
    "CHANGELOG.md": "## 1.2.0\n\n- A colour, at https://example.com/acme/proj.\n",
    "uv.lock": 'version = "1.2.0"\nsource = "https://example.com/acme/proj"\n',
}


@pytest.fixture
def proj(agent):
    for path, content in PROJECT.items():
        agent.put(path, content)
    return agent


def steps(agent, *script, task):
    """Run, and return the requests for an action. An unclear task is first put to the model, which says "edit"."""
    left = list(script)

    def reply(request):
        return left.pop(0) if "response_format" in request else "edit"

    run = agent.run(*[reply] * 5, task=task, trust=2, args=UNVERIFIED)
    return [request for request in run.requests if "response_format" in request]


def changed_lines(agent):
    """By file, how many lines are new."""
    pairs = {path: zip(text(agent, path).split("\n"), old.split("\n"), strict=True) for path, old in PROJECT.items()}
    return Counter(path for path, lines in pairs.items() for new, old in lines if new != old)


@pytest.mark.parametrize(
    ("task", "written", "lines"),
    [
        ("Replace ubuntu-latest with ubuntu-24.04 in all the workflows.", "runs-on: ubuntu-24.04", {CI: 2, RELEASE: 1}),
        ("ubuntu-latest→ubuntu-24.04, but leave the release workflow alone", "ubuntu-24.04\n", {CI: 2}),
        ("In ci.yml use “ubuntu-24.04” instead of “ubuntu-latest” everywhere.", "ubuntu-24.04\n", {CI: 2}),
        ("They are retiring ubuntu-latest. Please pin our jobs to ubuntu-24.04.", "24.04\n", {CI: 2, RELEASE: 1}),
        ("Use ubuntu-24.04 for all runners.", "runs-on: ubuntu-24.04", {CI: 2, RELEASE: 1}),
        ("Update actions/checkout from v3 to v4.", "checkout@v4", {CI: 2, RELEASE: 1}),
        ("Bump the checkout action to 4.", "checkout@v4", {CI: 2, RELEASE: 1}),
        ("We are on actions/cache@v3, which needs Node 16. Move it to v4.", "cache@v4", {CI: 2, RELEASE: 1}),
        ("Update checkout from v3 to v4 and cache from v3 to v5.", "cache@v5", {CI: 4, RELEASE: 2}),
        ("Bump the version to 1.3.0.", '__version__ = "1.3.0"', {"pyproject.toml": 1, "proj/__init__.py": 1}),
        ("Change the port from 8080 to 3000 everywhere.", "3000  # the port, not 18080", {"proj/server.py": 1, "README.md": 1}),
        ("The repo has moved from acme/proj to shop/proj. Update the links.", "master and https://example.com/acme/proj-extras", {"proj/server.py": 1, "README.md": 1}),
        ("Change the download URL from acme/proj to shop/proj.", "shop/proj", {"proj/server.py": 1, "README.md": 1}),
        ("Change the requests URL from acme/proj to shop/proj everywhere.", "shop/proj", {"proj/server.py": 1, "README.md": 1}),
        ("Replace acme/proj with shop/proj, including the changelog.", "shop/proj.", {"proj/server.py": 1, "README.md": 1, "CHANGELOG.md": 1}),
        ("log.warn() is deprecated in Python 3.3, use log.warning().", 'log.warning("no colour")', {"proj/server.py": 2}),
        ("Change colour to color in the docs.", "Colors: pick a color.", {"README.md": 1, "docs/use.rst": 1}),
        ("Change colour to color in the docstrings.", "whatever its color", {"proj/server.py": 2}),
        ("Replace acme with shop everywhere, for consistency.", "com/shop/proj", {"proj/server.py": 1, "README.md": 1}),
        ("Change port 8080 to 3000 in all files.", "PORT = 3000", {"proj/server.py": 1, "README.md": 1}),
        ("We fetch from `acme/proj`, which is gone. Switch it to `shop/proj`.", "shop/proj", {"proj/server.py": 1, "README.md": 1}),
        ("Replace master with main in the README.", "proj/tree/main", {"README.md": 2}),
    ],
)  # fmt: skip
def test_the_places_that_the_task_means_change_and_no_others(proj, task, written, lines):
    request = steps(proj, SUBSTITUTE, DONE, task=task)[0]
    assert list(offered(request)) == ["substitute"] and "import logging" not in text_of(request)
    assert changed_lines(proj) == lines and written in "".join(text(proj, path) for path in PROJECT)


@pytest.mark.parametrize(
    "task",
    [
        "Change the port from 8080 to 3000.",
        "The port should be 3000 instead of 8080.",
        "Use ubuntu-24.04 instead of ubuntu-latest for the lint job.",
        "Add ubuntu-24.04 next to ubuntu-latest, and update the badge.",
        "Replace ubuntu-latest with ubuntu-24.04 if the job builds wheels.",
        "Replace ubuntu-latest with ubuntu-24.04, except where we publish.",
        "Don't replace ubuntu-latest with ubuntu-24.04.",
        "Why did we change log.warn to log.warning?",
        "fetch_page is noisy. Change log.warn to log.debug.",
        "Replace log.warn with log.error in the retry loop.",
        "Replace requests with httpx everywhere.",
        "Replace black with ruff.",
        "Replace tabs with spaces in the README.",
        "In the README, replace the title with Shop.",
        "Change license to Apache in the README.",
        "Change `PORT` to `80`.",
        "Rename colour to color.",
        "Replace ubuntu-latest with ubuntu-24.04 in every workflow besides release.yml.",
        "Replace ubuntu-latest with ubuntu-24.04. I'll do ci.yml myself.",
        "Replace ubuntu-latest with ubuntu-24.04 everywhere, linting excluded.",
        "The linter is flaky. Change ubuntu-latest to ubuntu-24.04 there.",
        "Change ubuntu-latest to ubuntu-24.04 by default",
        "Update the changelog: ubuntu-latest -> ubuntu-24.04",
        "Write a filter to replace log.warn with log.error everywhere.",
        "Replace acme/proj with shop/proj. Change only the docs.",
        "Replace log.warn with log.error. It only matters with timeouts.",
        "Since we switched from log.warn to log.warning, it crashes. Fix that.",
        'Replace " " with "_" everywhere.',
        "In the workflow that publishes, use ubuntu-24.04 rather than ubuntu-latest.",
        "Replace ubuntu-latest with ubuntu-24.04 in the workflow.",
        "Remove `- uses: actions/cache@v3`.",
        "Replace log.warn with log.error for timeouts.",
        "Use log.error instead of log.warn on Windows.",
        "Make the logger replace `acme/proj` with `shop/proj` in all values.",
        "The logger should convert `acme/proj` to `shop/proj`.",
        "Change colour to color in the docs, but not in code blocks.",
        "In the README, fix the license, not the title.",
        "Update `log.warn` to use `log.info`.",
        "Fix `log.warn` with `exc_info` set.",
        "Add `cost(self) -> int`. Every port has 8080 points, and a buffer starts with 1000.",
        "Update the score: 8080 points for each port. A closed one should start with 1000.",
        "Our release jobs are flaky. Change all of them from ubuntu-latest to ubuntu-24.04.",
        "Change the requests URL from example.com/acme/proj to example.com/shop/proj.",
        "Replace missing-text with other-text everywhere.",
    ],
)
def test_a_task_that_takes_more_or_less_than_a_replacement_is_left_to_the_model(proj, task):
    request = steps(proj, DONE, task=task)[0]
    assert "substitute" not in text_of(request) and "substitute" not in offered(request)


@pytest.mark.parametrize(
    "task",
    [
        'Fix slugs: "Hello World" -> "hello-world".',
        '"Hello World" should be "hello-world".',
        'It gives "Hello World" instead of "Hello-World" for all titles.',
        "Fix this:\n```\ndef slug(title) -> str:\n```",
        "Fix the type: slug(title) -> str",
        "Fix the crash at title->titles.",
    ],
)
def test_an_example_in_the_report_of_a_bug_is_not_replaced(agent, task):
    agent.put("slugs.py", "def slug(title):\n    return title\n")
    agent.put("README.md", "slug(title) makes Hello-World of Hello World.\nIt keeps Hello-World.\n")
    agent.put("test_slugs.py", "def test_slug():\n    assert slug('Hello World')\n")
    assert "substitute" not in offered(steps(agent, DONE, task=task)[0])


def test_a_call_that_only_the_tests_make_is_replaced(agent):
    agent.put("test_a.py", "def test_a(self):\n    self.assertEquals(1, 1)\n    self.assertEquals(2, 2)\n")
    steps(agent, SUBSTITUTE, DONE, task="Change assertEquals to assertEqual in the tests.")
    assert text(agent, "test_a.py").count("assertEqual(") == 2


def test_a_word_changes_only_in_links_if_the_task_is_about_those(agent):
    content = "https://example.com/proj/{0}/a\nhttps://example.com/proj/{0}/b\nThe master copy\n"
    agent.put("a.md", content.format("master"))
    steps(agent, SUBSTITUTE, DONE, task="We renamed the branch from master to main. Fix the URLs.")
    assert text(agent, "a.md") == content.format("main")


def test_a_name_stays_in_the_links_to_other_projects(agent):
    content = "https://example.com/{0}/proj\nAsk {0}.\nhttps://example.com/acme-dev/tool\n"
    agent.put("a.md", content.format("acme-dev"))
    steps(agent, SUBSTITUTE, DONE, task="Replace acme-dev with shop-dev everywhere.")
    assert text(agent, "a.md") == content.format("shop-dev")


def test_http_changes_only_as_the_start_of_a_link(agent):
    content = "{0}://example.com/a needs http-auth.\n{0}://example.com/b\n"
    agent.put("README.md", content.format("http"))
    steps(agent, SUBSTITUTE, DONE, task="Change http to https in the README.")
    assert text(agent, "README.md") == content.format("https")


def test_a_line_stays_in_a_string(agent):
    line = "# coding: utf-8\n"
    rest = f'SAMPLE = """\n{line}A = 1\n"""\n'
    agent.put("a.py", line + rest)
    agent.put("b.py", line + rest)
    steps(agent, SUBSTITUTE, DONE, task="Remove the `# coding: utf-8` line from every file.")
    assert text(agent, "a.py") == text(agent, "b.py") == rest


def test_a_line_is_removed_where_it_stands_alone(agent):
    line = "# coding: utf-8"
    agent.put("tests/a.py", f"{line}\r\n\r\nA = 1\r\n")
    agent.put("tests/b.py", f"#!/bin/python\n{line}\nB = '{line}'\n")
    agent.put("c.py", f"{line}\n")
    steps(agent, SUBSTITUTE, DONE, task=f"Remove the `{line}` line from every file under tests/")
    left = [text(agent, path) for path in ("tests/a.py", "tests/b.py", "c.py")]
    assert left == ["A = 1\r\n", f"#!/bin/python\nB = '{line}'\n", f"{line}\n"]


def test_http_stays_on_this_computer(proj):
    proj.put("README.md", "http://example.com/a\nhttp://example.com/b https://example.com\nhttp://localhost/\n")
    proj.run(SUBSTITUTE, DONE, task="Change the http:// links to https://.", trust=2, args=UNVERIFIED)
    assert (
        text(proj, "README.md")
        == "https://example.com/a\nhttps://example.com/b https://example.com\nhttp://localhost/\n"
    )


def test_a_list_does_not_get_a_version_twice(agent):
    agent.put(CI, "python: [3.11, 3.12]\na:\n  python: 3.11\nb:\n  python: 3.11\n")
    agent.run(SUBSTITUTE, DONE, task="Update Python from 3.11 to 3.12 in CI.", trust=2, args=UNVERIFIED)
    assert text(agent, CI) == "python: [3.11, 3.12]\na:\n  python: 3.12\nb:\n  python: 3.12\n"


def test_one_new_text_is_not_replaced_again(agent):
    agent.put("a.md", "tier-a tier-b\ntier-b\n")
    steps(agent, SUBSTITUTE, DONE, task="tier-a -> tier-b, tier-b -> tier-c")
    assert text(agent, "a.md") == "tier-b tier-c\ntier-c\n"


def test_it_is_one_question_and_only_the_user_hears_of_what_stays(proj):
    task = "Replace acme/proj with shop/proj."
    refused = proj.run(SUBSTITUTE, DONE, task=task, stdin="n\n", trust=1, args=UNVERIFIED)
    assert not changed_lines(proj) and "edit" in offered(refused.requests[1])
    run = proj.run(SUBSTITUTE, DONE, task=task, stdin="y\n", trust=1, args=UNVERIFIED)
    assert len(changed_lines(proj)) == 2 and "`acme/proj` was left as it is in CHANGELOG.md." in run.err
    assert "was left" not in run.told and "substitute" not in offered(run.requests[1])
    proj.run(task=None, args=["--undo"])
    assert not changed_lines(proj)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_every_other_byte_stays(agent, encoding, end):
    content = f"Café à la crème: {{0}}  {end}{end}\tdéjà {{0}}"
    agent.put("notes.txt", content.format("old.example.com").encode(encoding))
    agent.run(SUBSTITUTE, DONE, task="Replace old.example.com with new.example.com.", trust=2, args=UNVERIFIED)
    assert agent.get("notes.txt") == content.format("new.example.com").encode(encoding)


def test_secrets_and_links_are_passed_over(agent):
    agent.put("a.md", "db.old.test\ndb.old.test\n")
    agent.put(".env", "HOST=db.old.test\n")
    (agent.outside / "b.md").write_text("db.old.test\n")
    (agent.dir / "b.md").symlink_to(agent.outside / "b.md")
    agent.run(SUBSTITUTE, DONE, task="Replace db.old.test with db.new.test.", trust=2, args=UNVERIFIED)
    assert [text(agent, path).count("new") for path in ("a.md", ".env", "b.md")] == [2, 0, 0]


def test_no_file_changes_if_one_would_not_parse(proj):
    run = proj.run(SUBSTITUTE, DONE, task='Replace `acme/proj` with `acme/"proj`.', trust=2, args=UNVERIFIED)
    assert not changed_lines(proj) and "proj/server.py would not parse" in run.told


@pytest.mark.parametrize(("zone", "is_done"), [("timezone.utc", True), ("zones.UTC", False)])
def test_a_standard_name_is_imported_and_another_is_the_models_to_import(agent, zone, is_done):
    agent.put("a.py", "from datetime import datetime\n\na = datetime.utcnow()\nb = datetime.utcnow()\n")
    task = f"Replace datetime.utcnow() with datetime.now({zone})."
    run = agent.run(SUBSTITUTE, DONE, task=task, trust=2, args=UNVERIFIED)
    assert text(agent, "a.py").count(f"datetime.now({zone})") == 2
    assert ("from datetime import timezone" in text(agent, "a.py")) == ("final" in offered(run.requests[1])) == is_done
    assert ("must still import zones" in run.told) != is_done


def test_the_model_cannot_end_before_it_has_tried_the_other_part(proj):
    task = "Replace master with main in the README, and add a changelog entry."
    entry = [edit("CHANGELOG.md", "Add an entry."), fenced(f"{PROJECT['CHANGELOG.md']}- The branch is main.\n")]
    run = proj.run(SUBSTITUTE, *entry, DONE, task=task, trust=2, args=SMALL)
    assert "final" not in offered(run.requests[1]) and "final" in offered(run.requests[-1])
    assert "against main" in text(proj, "README.md") and "The branch is main" in text(proj, "CHANGELOG.md")


def test_the_model_is_not_reminded_of_a_file_that_was_to_stay(proj):
    task = "Replace ubuntu-latest with ubuntu-24.04 in the workflows. Skip release.yml."
    run = proj.run(SUBSTITUTE, DONE, task=task, trust=2, args=SMALL)
    assert changed_lines(proj) == {CI: 2} and "final" in offered(run.requests[1]) and "Not changed yet" not in run.told


def test_the_model_does_not_bend_the_tests_that_a_sweep_breaks(agent):
    agent.put("a.py", "def f():\n    return 'a'.strip()\n\n\ndef g():\n    return 'b '.strip()\n")
    agent.put("test_a.py", "import a\n\n\ndef test_g():\n    assert a.g() == 'b'\n")
    run = agent.run(SUBSTITUTE, RUN_TESTS, DONE, task="Replace strip with lstrip.", trust=3, args=SMALL, code=3)
    assert list(offered(run.requests[-1])) == ["final"] and "The tests fail after the changes." in run.err


def test_an_old_failure_is_known_after_a_sweep_of_many_files(agent):
    for number in range(15):
        agent.put(f"m{number}.py", "URL = 'old.example.com'\n")
    agent.put("test_net.py", "import jinja99\n")
    task = "Replace old.example.com with new.example.com."
    run = agent.run(SUBSTITUTE, RUN_TESTS, DONE, task=task, trust=3, args=SMALL, code=3)
    assert "in the same way without the changes" in run.err and "new.example" in text(agent, "m14.py")


@pytest.mark.parametrize(("task", "is_told"), [("Update every runner.", True), ("Update the release's runner.", False)])
def test_the_user_hears_where_the_model_has_left_the_old_text(proj, task, is_told):
    pinned = fenced(PROJECT[RELEASE].replace("ubuntu-latest", "ubuntu-24.04"))
    run = proj.run(edit(RELEASE, "Pin the runner."), pinned, DONE, task=task, trust=2, args=SMALL)
    assert (f"`ubuntu-latest` became `ubuntu-24.04` in some places, and still stands in {CI}." in run.out) == is_told


def test_any_words_are_read_without_an_error():
    chance = random.Random(1)
    words = [
        "replace",
        "change",
        "from",
        "to",
        "with",
        "in",
        "the",
        "all",
        "->",
        "→",
        "not",
        "instead",
        "of",
        '"',
        "`",
        "(",
        ")",
        "()",
        ".",
        ",",
        "v3",
        "1.2",
        "a.b",
        "*",
        "[",
        "\\",
        "docs",
        "except",
    ]
    found = 0
    for _ in range(3000):
        task = " ".join(chance.choices(words, k=chance.randint(1, 12)))
        scope.of(task, task, list(PROJECT))
        for swap in reading.swaps(scope.without_spared(task)):
            found += 1
            assert swap.old in task and swap.new in task and (swap.old.isspace() or swap.found_in(f" {swap.old} "))
    assert found > 50

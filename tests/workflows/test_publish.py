import json
import os
import shutil
import signal
import threading
import time

import pytest
from github_server import TOKEN, GitHub, invalid
from harness import DONE, KEY, act, until

from extras.workflows import github as api


@pytest.fixture
def github(agent):
    """A server and a small project. Whatever the test does, no staging folder may be left."""
    scratch = agent.root / "tmp"
    scratch.mkdir()
    agent.put("app.py", "print(1)\n")
    with GitHub(agent.root / "github") as server:
        agent.env |= {"GITHUB_API_URL": server.url, "GITHUB_TOKEN": TOKEN, "TMPDIR": str(scratch)}
        yield server
    assert not list(scratch.glob("tether-publish-*"))


def publish(agent, target="ada/notes", stdin="y\n", **options):
    run = agent.run(task=None, args=["--publish", target], stdin=stdin, **options)
    assert TOKEN not in run.out + run.err and not run.requests
    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", ["ada/notes", "acme/notes"])
def test_a_missing_repository_is_created_private(agent, github, target):
    run = publish(agent, target)
    assert "app.py" in run.err and target in run.err and "Perform publish? [y/N]" in run.err
    assert run.out.endswith(f"{github.url}/{target}\n")
    assert github.repositories[target]["private"] and github.files(target) == {"app.py": "print(1)\n"}


def test_files_arrive_byte_for_byte_and_links_are_not_followed(agent, github):
    (agent.outside / "diary").write_text("private\n")
    (agent.dir / "link").symlink_to("../proj-old/diary")
    agent.put(".gitattributes", "* text=auto\n")
    agent.put("dir/-ä b\nc.txt", "one\r\n")
    agent.put("go.sh", "true\n").chmod(0o755)
    assert "  dir/-ä b\\nc.txt (5 B)" in publish(agent).err
    files = github.files("ada/notes")
    assert files["link"] == "../proj-old/diary" and files["dir/-ä b\nc.txt"] == "one\r\n"
    assert github.git("ada/notes", "ls-tree", "main", "go.sh").startswith("100755")


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_without_a_yes_the_server_hears_nothing_even_at_full_trust(agent, github, answer):
    assert "Nothing was published" in publish(agent, stdin=answer, trust=3, code=3).err
    assert not github.calls


def test_the_model_cannot_publish(agent, github):
    run = agent.run(act("publish", target="ada/notes"), act("shell", command="env"), DONE, trust=3)
    assert "no action `publish`" in run.observation(0) and "GITHUB_TOKEN" not in run.told and not github.calls


def test_an_existing_repository_gets_one_pull_request_and_loses_nothing(agent, github):
    github.add("ada/notes", branch="trunk", files={"app.py": "old\n"})
    github.commit("ada/notes", "trunk", {"LICENSE": "MIT\n"})
    first, again = publish(agent), publish(agent)
    (pull,) = github.pulls
    assert pull["html_url"] in first.out and again.out == first.out and "LICENSE" in first.err
    assert pull["base"] == "trunk" and github.files("ada/notes", "trunk")["app.py"] == "old\n"
    assert github.files("ada/notes", pull["head"]) == {"app.py": "print(1)\n", "LICENSE": "MIT\n"}


def test_files_that_give_way_to_a_file_or_folder_of_the_same_name_are_named(agent, github):
    github.add("ada/notes", files={"app.py": "old\n", "docs/api.md": "a", "config": "b", "LICENSE": "MIT\n"})
    assert "deletes" not in publish(agent).err
    agent.put("docs", "A file.\n")
    agent.put("config/a.toml", "")
    said = publish(agent).err
    assert "cannot share a name: config, docs/api.md\n" in said and "left as they are: LICENSE\n" in said
    assert set(github.files("ada/notes", github.pulls[-1]["head"])) == {"app.py", "docs", "config/a.toml", "LICENSE"}


def test_a_branch_that_someone_added_to_is_left_alone(agent, github):
    github.add("ada/notes", files={"app.py": "old\n"})
    publish(agent)
    github.commit("ada/notes", github.pulls[0]["head"], {"app.py": "theirs\n"})
    publish(agent)
    assert [github.files("ada/notes", pull["head"])["app.py"] for pull in github.pulls] == ["theirs\n", "print(1)\n"]


@pytest.mark.parametrize("squashed", [False, True])
def test_an_earlier_version_is_published_again_on_the_present_base(agent, github, squashed):
    github.add("ada/notes", files={"app.py": "zero\n"})
    for version in ("one\n", "two\n"):
        agent.put("app.py", version)
        publish(agent)
        head = github.pulls.pop()["head"]
        if squashed:
            github.commit("ada/notes", "main", {"app.py": version})
        else:
            github.git("ada/notes", "update-ref", "refs/heads/main", head)
    agent.put("app.py", "one\n")
    first, again = publish(agent), publish(agent)
    (pull,) = github.pulls
    assert again.out == first.out and "Pushed" not in again.err
    assert "-two\n+one\n" in github.git("ada/notes", "diff", f"main...{pull['head']}")


def test_the_same_files_make_no_branch(agent, github):
    github.add("ada/notes", files={"app.py": "print(1)\n"})
    assert "Nothing to publish" in publish(agent).out and github.branches("ada/notes") == ["main"]


@pytest.mark.parametrize(
    ("name", "text"), [("conf/.env", "A=1\n"), ("x.txt", "-----BEGIN PRIVATE KEY-----\n"), ("x.py", f"k = '{KEY}'\n")]
)
def test_secrets_stop_it_until_they_are_ignored(agent, github, name, text):
    agent.put(name, text)
    agent.put(".env.example", "A=\n")
    run = publish(agent, code=1)
    assert name in run.err and "Perform" not in run.err and not github.calls
    agent.put(".gitignore", name)
    publish(agent)
    assert set(github.files("ada/notes")) == {"app.py", ".env.example", ".gitignore"}


def test_the_users_repository_is_untouched_and_its_history_stays_home(agent, github):
    agent.put(".env", "PASSWORD=hunter2\n")
    agent.commit_all()
    agent.git("rm", "-q", ".env")
    agent.git("commit", "-qm", "Remove the password")
    before = contents(agent.dir)
    publish(agent)
    assert contents(agent.dir) == before
    assert "hunter2" not in github.git("ada/notes", "log", "--all", "-p")
    assert github.git("ada/notes", "log", "--format=%ae") == "t@example.com\n"


def test_the_token_is_in_no_argument_and_no_file(agent, github):
    (agent.home / ".gitconfig").write_text("[credential]\nhelper = store\n")
    spy = agent.outside / "git"
    spy.write_text(f'#!/bin/sh\necho "$@" >> {agent.outside}/arguments\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    agent.env["PATH"] = f"{agent.outside}:{agent.env['PATH']}"
    publish(agent)
    assert " push " in (agent.outside / "arguments").read_text()
    assert not [path for path, data in contents(agent.root).items() if TOKEN.encode() in data]


def test_a_clone_address_on_another_server_is_not_used(agent, github):
    with GitHub(agent.outside) as other:
        github.clone_origin = other.url
        assert "gets no token" in publish(agent, code=1).err and not other.calls


@pytest.mark.parametrize(
    ("url", "address", "belongs"),
    [
        ("https://example.com/a/b.git", "https://api.example.com", True),
        ("https://git.example.com/a/b.git", "https://git.example.com/api/v3", True),
        ("http://example.com/a/b.git", "https://api.example.com", False),
        ("https://example.com.example.org/a/b.git", "https://api.example.com", False),
        ("https://example.com@example.org/a/b.git", "https://api.example.com", False),
        ("/srv/b.git", "https://api.example.com", False),
    ],
)
def test_which_clone_addresses_belong_to_an_api(url, address, belongs):
    assert api.belongs(url, address) == belongs


def test_a_file_that_changes_after_the_preview_stops_it(agent, github):
    process = agent.start(task=None, args=["--publish", "ada/notes"])
    assert any("app.py" in line for line in iter(process.stderr.readline, ""))
    agent.put("app.py", "print(2)\n")
    err = process.communicate("y\n", timeout=30)[1]
    assert process.returncode == 1 and "changed since the preview" in err and not github.calls


@pytest.mark.parametrize(
    ("target", "env", "said"),
    [
        ("notes", {}, "OWNER/NAME"),
        ("ada/..", {}, "OWNER/NAME"),
        ("ada/notes", {"GITHUB_TOKEN": ""}, "GITHUB_TOKEN"),
        ("ada/notes", {"GITHUB_TOKEN": "two\nlines"}, "Copy it again"),
        ("ada/notes", {"GITHUB_API_URL": "127.0.0.1"}, "GITHUB_API_URL"),
    ],
)
def test_bad_usage_is_named_before_any_question(agent, github, target, env, said):
    agent.env |= env
    run = publish(agent, target, code=2)
    assert said in run.err and "Perform" not in run.err


def test_a_remote_api_must_be_encrypted(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", "http://git.example.com/api/v3")
    with pytest.raises(api.UsageError, match="https"):
        api.api_address()
    monkeypatch.setenv("GITHUB_API_URL", "https://git.example.com/api/v3/")
    assert api.api_address() == "https://git.example.com/api/v3"


USED_UP = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 86_400}


@pytest.mark.parametrize(
    ("call", "fault", "said"),
    [
        ("GET /repos/ada/notes", (401, {"message": f"Bad credentials {TOKEN}"}), "has not expired"),
        ("GET /repos/ada/notes", (403, {"message": "Slow down"}, USED_UP), "rate limit"),
        ("GET /repos/ada/notes", (301, {}, {"Location": "/repositories/1"}), "has moved"),
        ("GET /repos/ada/notes", (200, b"<html>"), "JSON"),
        ("POST /user/repos", (403, {"message": "Resource not accessible"}), "Resource not accessible"),
        ("POST /user/repos", invalid("name already exists on this account"), "name already exists"),
        ("POST /user/repos", (422, {"errors": [{"code": "custom"}]}), "422"),
        ("POST /ada/notes.git/git-receive-pack", (403, b""), "403"),
    ],
)
def test_a_failure_names_its_cause_and_a_second_try_works(agent, github, call, fault, said):
    github.faults[call] = [fault]
    assert said in publish(agent, code=1).err
    publish(agent)
    assert github.files("ada/notes") == {"app.py": "print(1)\n"}


def test_a_failed_pull_request_names_the_pushed_branch(agent, github):
    github.add("ada/notes", files={"app.py": "old\n"})
    github.faults["POST /repos/ada/notes/pulls"] = [(502, b"Bad gateway")]
    failed = publish(agent, code=1)
    publish(agent)
    assert f"{github.pulls[0]['head']} is pushed" in failed.err and len(github.branches("ada/notes")) == 2


def test_short_rate_limits_and_passing_faults_are_waited_out(agent, github):
    github.faults["GET /user"] = [(503, b"")]
    github.faults["POST /user/repos"] = [(429, {}, {"retry-after": 0}), (403, {}, USED_UP | {"x-ratelimit-reset": 1})]
    assert publish(agent).err.count("Trying again") == 3 and "app.py" in github.files("ada/notes")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_removes_the_staging_folder(agent, github, number):
    over = threading.Event()
    github.faults["GET /repos/ada/notes"] = [lambda: over.wait(30) and (404, {})]
    process = agent.start(task=None, args=["--publish", "ada/notes"])
    process.stdin.write("y\n")
    process.stdin.flush()
    until(lambda: github.calls)
    assert list((agent.root / "tmp").glob("tether-publish-*"))
    os.kill(process.pid, number)
    assert process.wait(30) == 130
    over.set()


def test_a_declined_publish_ends_as_rejected(agent, github):
    run = agent.run(task=None, args=["--publish", "ada/notes", "--json"], stdin="n\n", code=3)
    assert [event["status"] for event in map(json.loads, run.out.splitlines()) if event["type"] == "end"] == [
        "rejected"
    ]


@pytest.mark.parametrize("tracked", [False, True])
def test_a_file_that_was_ignored_after_the_preview_is_not_published(agent, github, tracked):
    agent.put("diary.txt", "private\n")
    if tracked:
        agent.commit_all()
    process = agent.start(task=None, args=["--publish", "ada/notes"])
    while "so are these files" not in process.stderr.readline():
        assert process.poll() is None
    agent.put(".gitignore", "diary.txt\n")
    _, said = process.communicate("y\n", timeout=30)
    assert process.returncode == 1 and "Ignored since the preview: diary.txt" in said and not github.calls


def test_ignored_files_stay_home_although_git_tracks_them(agent, github):
    for name in (".env", "customers.csv", "sample.csv", "lib/own.py", "notes.txt", "node_modules/x/index.js"):
        agent.put(name, "A=1\n")
    agent.commit_all()
    assert "name them in .gitignore" in publish(agent, code=1).err
    agent.put(".gitignore", ".env\n*.csv\n!sample.csv\nlib/\n")
    agent.put(".git/info/exclude", "notes.txt\n")
    publish(agent)
    assert set(github.files("ada/notes")) == {".gitignore", "app.py", "sample.csv"}

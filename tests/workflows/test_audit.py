"""--audit."""

import json
import os
import shutil
import signal
import threading
from pathlib import Path

import pytest
from harness import DONE, Fault, act, until

from support import places

EDIT = act("replace", path="a.txt", old="one", new="two")
SAMPLE = Path(__file__).parents[1] / "samples/copy-v1"


@pytest.fixture
def folder(agent):
    agent.put("a.txt", "one\n")
    return agent


def audit(agent, *script, answer="", args=(), task=None, **options):
    return agent.run(*script, task=task, stdin=answer, args=["--audit", *args], **options)


def kept(agent):
    return list(agent.home.glob(".local/state/tether/*/copies/*"))


def test_a_yes_applies_all_that_the_patch_names_and_undo_takes_it_back(folder):
    for name in ("old.txt", "run.sh", "pkg"):
        folder.put(name, "x\n").chmod(0o644)
    command = (
        "rm old.txt pkg; mkdir pkg; echo y > pkg/new.py; chmod 755 run.sh; printf '\\0\\1' > blob; "
        "echo 'max_steps = 9' > tether.toml; ln -s a.txt link"
    )
    run = audit(folder, EDIT, act("shell", command=command), DONE, answer="y\n", trust=3)
    named = ("Delete old.txt", "run.sh (mode 755)", "Create blob (binary", "tether.toml (GUARDED", "+two")
    assert all(words in run.err for words in named) and run.err.count("[y/N]") == 1
    assert "All done." in run.out and "very large files): link" in run.out
    assert sorted(os.listdir(folder.dir)) == ["a.txt", "blob", "pkg", "run.sh", "tether.toml"] and not kept(folder)
    assert folder.get("pkg/new.py") == b"y\n" and (folder.dir / "run.sh").stat().st_mode & 0o777 == 0o755
    assert run.requests[0]["temperature"] == 0 and "security" in run.told
    folder.run(task=None, args=["--undo"])
    assert sorted(os.listdir(folder.dir)) == ["a.txt", "old.txt", "pkg", "run.sh"] and folder.get("a.txt") == b"one\n"


def test_a_refusal_discards_the_proposal(folder):
    folder.commit_all()
    folder.put("draft.txt", "not committed\n")
    folder.put("dream.md", "Count things.\n")
    run = audit(folder, act("read", path="draft.txt"), EDIT, DONE, answer="\n", task="the numbers", args=["--json"])
    assert "not committed" in run.observation(0) and "Count things" in run.told and "the numbers" in run.told
    events = [json.loads(line) for line in run.out.splitlines()]
    assert [event["type"] for event in events].count("end") == 1 and events[-1]["status"] == "completed"
    assert "+two" in next(event["patch"] for event in events if event["type"] == "proposal")
    assert folder.get("a.txt") == b"one\n" and not kept(folder)


def test_an_unanswered_proposal_is_offered_again_without_the_model(folder):
    assert "is kept" in audit(folder, EDIT, DONE).err and folder.get("a.txt") == b"one\n"
    run = audit(folder, answer="y\n")
    assert not run.requests and "All done." in run.out and folder.get("a.txt") == b"two\n"


def test_a_file_changed_meanwhile_stops_the_whole_patch(folder):
    def finish(_request):
        folder.put("b.txt", "mine\n")
        return DONE

    run = audit(folder, EDIT, act("write", path="b.txt", content="bee\n"), finish, answer="y\n", code=1)
    assert "b.txt (changed" in run.err and (folder.get("a.txt"), folder.get("b.txt")) == (b"one\n", b"mine\n")
    assert "+bee" in (kept(folder)[0] / "proposal.patch").read_text()
    assert "proposes no change" in audit(folder, DONE).err


def test_links_and_writable_places_do_not_lead_back_to_the_folder(folder):
    (folder.dir / "absolute").symlink_to(folder.dir / "a.txt")
    (folder.dir / "up").symlink_to(folder.root)
    command = "echo linked > absolute; echo around > up/proj/a.txt"
    run = audit(folder, act("shell", command=command), DONE, answer="n\n", trust=3, args=["--sandbox", "off"])
    assert folder.get("a.txt") == b"one\n" and "+linked" in run.err and "leads out): up" in run.err
    command = f"echo direct > {folder.dir}/a.txt; touch {folder.outside}/allowed"
    writable = [word for place in (folder.dir, folder.root, folder.outside) for word in ("--writable", place)]
    run = audit(folder, act("shell", command=command), DONE, trust=3, args=writable)
    assert (folder.outside / "allowed").exists()
    assert "Sandbox: none" not in run.err and folder.get("a.txt") == b"one\n"


def test_a_change_of_line_ends_shows_in_the_patch(folder):
    run = audit(folder, act("shell", command="printf 'one\\r\\n' > a.txt"), DONE, answer="n\n", trust=3)
    assert "-one\n+one\\r\n" in run.err


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_audit_keeps_what_it_had_changed(folder, sent, code):
    release = threading.Event()
    process = folder.start(EDIT, lambda _: release.wait(30) and DONE, task=None, args=["--audit"])
    until(lambda: len(folder.endpoint.requests) == 2)
    process.send_signal(sent)
    process.communicate(timeout=20)
    release.set()
    assert process.returncode == code and folder.get("a.txt") == b"one\n"
    audit(folder, answer="y\n")
    assert folder.get("a.txt") == b"two\n" and not kept(folder)


def test_a_failure_or_a_limit_with_no_patch_is_no_success(folder):
    assert "No entry" in audit(folder, Fault(403, "No entry."), code=1).err
    assert "--max-steps" in audit(folder, act("ls"), args=["--max-steps", "1"], code=3).err
    assert not kept(folder)


def test_copies_in_format_1_open_and_a_newer_format_is_refused(folder):
    folder.commit_all()
    home = folder.home / ".local/state/tether" / places.state_of(folder.dir).name / "copies"
    shutil.copytree(SAMPLE, home)
    assert "add-a-flag-0a1b2c  done" in folder.run(task=None, args=["--studio", "status"]).out
    assert "is too small" in audit(folder, answer="y\n").out and folder.get("a.txt") == b"two\n"
    (home / "add-a-flag-0a1b2c/copy.json").write_text('{"version": 2}')
    assert "newer Tether" in audit(folder, code=1).err


@pytest.mark.parametrize("subfolder", ["", "pkg"])
def test_ignored_files_enter_the_patch_only_if_made_on_purpose(agent, subfolder):
    agent.put(".gitignore", ".coverage\n*.log\n*.local\n")
    agent.commit_all()
    agent.dir /= subfolder
    for name in ("a.txt", ".coverage", "mine.local", "tracked.log"):
        agent.put(name, "one\n")
    agent.put("password", "hunter2\n")
    agent.git("add", "-f", "tracked.log")
    command = "echo two | tee .coverage test.log tracked.log plain.txt; mv password password.local"
    writes = [act("write", path=name, content="two\n") for name in ("new.local", "mine.local")]
    run = audit(agent, EDIT, act("shell", command=command), *writes, DONE, answer="y\n", trust=3)
    assert "in the copy): .coverage, mine.local, test.log\n" in run.out
    assert {agent.get(name) for name in ("a.txt", "new.local", "tracked.log", "plain.txt")} == {b"two\n"}
    assert (agent.get(".coverage"), agent.get("mine.local"), agent.get("test.log")) == (b"one\n", b"one\n", None)
    assert agent.get("password.local") == b"hunter2\n"


@pytest.mark.parametrize(("wanted", "code"), [("two", 0), ("three", 3)])
def test_the_check_runs_in_the_real_folder_once_the_patch_is_applied(folder, wanted, code):
    folder.put(".venv/check", f"grep -q {wanted} a.txt\n")
    run = audit(folder, EDIT, DONE, answer="y\n", args=["--check", "sh .venv/check"], code=code)
    assert folder.get("a.txt") == b"two\n" and ("FAILED" in run.err) == bool(code) and not kept(folder)


def test_a_rule_saved_in_the_copy_is_the_folders(folder):
    touch = act("shell", command="touch b")
    assert "from now on: touch" in audit(folder, touch, DONE, answer="r\nn\n").err
    assert "Perform shell?" not in folder.run(touch, DONE).err and folder.get("b") == b""


def test_a_folder_goes_with_its_last_file_and_undo_brings_it_back(folder):
    for name in ("dead/deep/x.py", "mixed/x.py", "mixed/__pycache__/x.pyc"):
        folder.put(name, "x\n")
    (folder.dir / "dead").chmod(0o700)
    (folder.dir / "empty").mkdir()
    audit(folder, act("shell", command="rm -r dead mixed"), DONE, answer="y\n", trust=3)
    assert sorted(os.listdir(folder.dir)) == ["a.txt", "empty", "mixed"]
    folder.run(task=None, args=["--undo"])
    assert folder.get("dead/deep/x.py") == b"x\n" and (folder.dir / "dead").stat().st_mode & 0o777 == 0o700

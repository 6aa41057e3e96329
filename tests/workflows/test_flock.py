"""--flock, with real git. The parts run at once, so the scripted model answers by what it is asked."""

import json
import os
import pty
import re
import signal
import subprocess
import threading
from contextlib import suppress

import pytest
from harness import DONE, Fault, act, until

APPROVE = act("verdict", approved=True, feedback="Good.")


@pytest.fixture
def repo(agent):
    agent.put("a.txt", "one\n")
    agent.commit_all()
    return agent


def write(name, content="made\n"):
    return act("write", path=name, content=content)


def script(steps, rejected=()):
    """A split into the parts that `steps` names. Each part takes its one step and ends; its coach then judges."""

    def reply(request):
        system, instruction, *later = (message["content"] for message in request["messages"])
        part = re.search(r"Build (\w+)\.", instruction)[1]
        if "You review" in system:
            return act("verdict", approved=False, feedback="Poor.") if part in rejected else APPROVE
        step = DONE if later else steps[part]
        return step(request) if callable(step) else step

    return [act("split", parts=[f"Build {name}." for name in steps]), *[reply] * 4 * len(steps)]


def status(agent):
    return agent.run(task=None, args=["--studio", "status"]).out


def test_parts_work_at_once_and_are_merged_checked_and_accepted(repo):
    def together(name):
        return lambda _: (barrier.wait(20), write(name))[1]

    barrier = threading.Barrier(3)
    args = ["--flock", "3", "--json", "--check", "cat x y z && touch litter"]
    run = repo.run(*script({name: together(name) for name in "xyz"}), args=args, stdin="y\n")
    assert repo.git("ls-files") == "a.txt\nx\ny\nz\n" and not repo.git("status", "--porcelain")
    assert repo.git("branch") == "* main\n" and len(repo.git("worktree", "list").splitlines()) == 1
    events = [json.loads(line) for line in run.out.splitlines()]
    assert (events[-1]["type"], events[-1]["status"]) == ("end", "completed") and "agent" not in events[-1]
    assert {"part 1", "part 3 coach"} <= {event.get("agent") for event in events}
    repo.run(task=None, args=["--undo"])
    assert repo.get("x") is None


def test_a_failure_a_rejection_and_a_conflict_lose_no_other_part(repo):
    steps = {
        "first": write("a.txt", "first\n"),
        "clash": write("a.txt", "clash\n"),
        "broken": Fault(403, "No entry."),
        "poor": write("poor"),
        "last": write("last"),
    }
    run = repo.run(*script(steps, rejected=["poor"]), args=["--flock", "2", "--max-turns", "1"], code=3)
    assert "Merged 2 of 5" in run.err and "Conflict in a.txt" in run.err and "No entry" in run.err
    states = dict(re.findall(r"^(\S+)-\w+  (.+?)  ", status(repo), re.MULTILINE))
    assert states == {
        "build-clash": "conflict",
        "build-broken": "failed",
        "build-poor": "not approved",
        "flock-do-the": "done",
    }
    assert repo.get("a.txt") == b"one\n"
    repo.run(task=None, args=["--studio", "accept"])
    assert (repo.get("a.txt"), repo.get("last"), repo.get("poor")) == (b"first\n", b"made\n", None)


def test_with_one_agent_the_parts_take_turns_and_a_failed_check_is_not_offered(repo):
    args = ["--flock", "1", "--check", "echo it broke; false"]
    run = repo.run(*script({"x": write("x"), "y": write("y")}), args=args, stdin="y\n", code=3)
    assert [re.search(r"Build (\w)", r["messages"][1]["content"])[1] for r in run.requests[1:]] == list("xxxyyy")
    assert "it broke" in run.err and "[y/N]" not in run.err and repo.get("x") is None
    assert re.search(r"check failed.*x, y", status(repo), re.DOTALL)


def test_questions_come_one_at_a_time_and_name_their_part(repo):
    steps = {name: act("shell", command=f"touch {name}") for name in "xy"}
    run = repo.run(*script(steps), args=["--flock", "2"], stdin="y\nn\ny\n")
    asked = re.findall(r"asks \(Build (\w)\.\):\n\$ touch \1\nPerform shell\? \[y/N\] (\w)", run.err)
    assert {name: repo.get(name) is not None for name in "xy"} == {name: said == "y" for name, said in asked}


def test_ctrl_c_at_a_question_stops_every_part_and_keeps_their_work(repo):
    steps = {"x": write("x"), "y": act("shell", command="true"), "z": write("z")}
    process = repo.start(*script(steps), args=["--flock", "1"])
    until(lambda: "asks" in process.stderr.readline())
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130
    assert re.findall(r"^build-(\w)-\w+  (\w+)", status(repo), re.MULTILINE) == [("x", "done"), ("y", "interrupted")]


def test_a_bad_split_is_sent_back_and_three_end_the_run(repo):
    run = repo.run("No idea.", act("split", parts=[" "]), act("split", parts=[1]), args=["--flock", "2"], code=1)
    assert "no action" in run.observation(0) and "0 parts" in run.observation(1) and "no usable split" in run.err
    assert "Merged 1 of 1" in repo.run("No idea.", *script({"x": write("x")}), args=["--flock", "2"]).out


def test_bad_usage_names_its_cause(agent):
    assert "at least 1" in agent.run(args=["--flock", "0"], code=2).err
    assert "no requirements" in agent.run(task=None, args=["--flock", "2"], code=2).err
    assert "need a git repository" in agent.run(args=["--flock", "2"], code=2).err


def test_on_a_terminal_the_table_is_redrawn_in_place(repo):
    repo.endpoint.load(script({"x": write("x"), "y": write("y")}))
    ours, theirs = pty.openpty()
    command = repo.command(args=["--flock", "2"])
    screen = b""
    with subprocess.Popen(command, cwd=repo.cwd, env=repo.env, stdin=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 4096):
                screen += data
    os.close(ours)
    assert process.returncode == 0 and b"\x1b[3A" in screen and b"[part 1] working" not in screen
    assert re.search(rb"1  merged +1 +3  Build x\.\r\n +2  merged", screen)


def test_each_part_and_the_merged_whole_are_set_up(repo):
    repo.put(".git/info/exclude", "deps\n")
    steps = {name: act("shell", command=f"cp deps {name}") for name in "xy"}
    args = ["--flock", "2", "--setup", "echo ready > deps", "--check", "cat deps x y"]
    repo.run(*script(steps), args=args, stdin="y\n", trust=3)
    assert (repo.get("x"), repo.get("y"), repo.get("deps")) == (b"ready\n", b"ready\n", None)


def test_a_part_with_a_file_in_a_submodule_is_kept(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.git("commit", "-qm", "Vendor")
    (repo.dir / "vendor").mkdir()
    run = repo.run(*script({"x": write("vendor/x"), "y": write("y")}), args=["--flock", "2"], stdin="y\n")
    folder = re.search(r"not merged: vendor/x. Copy it from (.*), then", run.err)[1]
    assert os.path.exists(f"{folder}/vendor/x") and repo.get("y") and "build-y" not in status(repo)


def test_the_folders_rules_hold_for_its_parts_and_for_no_other_folder(repo):
    repo.run(task=None, stdin="/rules add touch\n")
    steps = {name: act("shell", command=f"touch {name}") for name in "xy"}
    run = repo.run(*script(steps), args=["--flock", "2"], stdin="y\n")
    assert "Perform shell?" not in run.err and repo.get("x") == repo.get("y") == b""
    repo.dir = repo.outside
    assert "Perform shell?" in repo.run(steps["x"], DONE).err


def test_the_merged_run_cannot_be_discarded_while_the_question_is_open(repo):
    process = repo.start(*script({"x": write("x")}), args=["--flock", "1"])
    until(lambda: process.stderr.readline() == "+made\n")
    assert "still running" in repo.run(task=None, args=["--studio", "discard"], code=1).err
    process.communicate("y\n", timeout=30)
    assert process.returncode == 0 and repo.get("x") == b"made\n"

"""What a conversation remembers of a task that was stopped, refused or failed."""

import json
import signal
import threading

import pytest
from harness import DONE, SUMMARY, Fault, act, text_of, until


def test_a_stopped_task_is_withdrawn_and_a_finished_one_is_not(agent):
    stopped = threading.Event()
    process = agent.start(lambda _: stopped.wait(20) and DONE, task="Delete every file.")
    until(lambda: agent.endpoint.requests)
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=20)
    stopped.set()
    told = agent.run(DONE, task="What is here?", args=["--resume"]).told
    assert told.index("Delete every file.") < told.index("withdrawn") < told.index("What is here?")
    assert agent.run(DONE, task="And now?", args=["--resume"]).told.count("withdrawn") == 1


def test_a_failed_task_is_withdrawn_too(agent):
    run = agent.run(Fault(401, "No."), DONE, task=None, stdin="Delete every file.\nWhat is here?\n")
    assert "withdrawn" in text_of(run.requests[1])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_command_that_was_never_allowed_is_said_not_to_have_run(agent, stop):
    process = agent.start(act("shell", command="touch a"))
    seen = ""
    while "[y/N]" not in seen:
        letter = process.stderr.read(1)
        assert letter, seen
        seen += letter
    process.send_signal(stop)
    process.wait(20)
    told = agent.run(DONE, task="Go on.", args=["--resume"]).told
    assert "did not run" in told and "may have run" not in told and "refused" not in told


def test_the_end_of_input_is_not_passed_off_as_a_refusal(agent):
    touch = act("shell", command="touch a")
    run = agent.run(touch, touch, DONE, stdin="n\n")
    assert "user refused" in run.observation(0)
    assert "nobody is there" in run.observation(1) and "refused" not in run.observation(1)


@pytest.mark.parametrize("lines", [3000, 30_000])
def test_a_paste_that_was_too_long_does_not_block_the_next_task(agent, lines):
    agent.endpoint.window, agent.endpoint.summary = 8192, SUMMARY
    run = agent.run(DONE, task=None, stdin="Explain: " + "a line of a log; " * lines + "\nSay hi.\n")
    assert "Shorten it" in run.err and "Say hi." in run.told and "a line of a log" not in run.told


def test_a_task_over_the_limit_is_refused_and_not_stored(agent):
    run = agent.run(DONE, task="-", stdin="Do the task.\n" * 400_000, code=2)
    assert "4,000,000 characters" in run.err and not list(agent.home.rglob("*.jsonl"))


def test_resuming_raises_the_trust_level_only_by_the_flag(agent):
    write = act("write", path="a.txt", content="a\n")
    agent.run(DONE, task=None, stdin="/trust 0\nLook around.\n")
    agent.run(write, DONE, task="Go on.", args=["--resume"])
    assert agent.get("a.txt") is None
    agent.run(write, DONE, task="Go on.", trust=2, args=["--resume"])
    assert agent.get("a.txt") == b"a\n"


def test_an_observation_carries_its_outcome(agent):
    agent.put("log.txt", "Error: disk full\n")
    script = [act("read", path="log.txt"), act("read", path="none.txt"), act("shell", command="ls")]
    events = map(json.loads, agent.run(*script, DONE, args=["--json"]).out.splitlines())
    assert [each["status"] for each in events if each["type"] == "observation"] == ["ok", "failed", "refused"]

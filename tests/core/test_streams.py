"""Standard streams that are closed, full or slow, and a terminal that goes away."""

import json
import os
import signal
import subprocess

import pytest
from harness import DONE, act, until


def in_a_shell(agent, redirection, *script, **options):
    agent.endpoint.load(script)
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *agent.command(**options)]
    return subprocess.run(command, cwd=agent.cwd, env=agent.env, input="", capture_output=True, text=True, timeout=40)


@pytest.mark.parametrize("args", [[], ["--json"]])
def test_output_that_cannot_be_written_fails_the_run_after_the_work(agent, args):
    run = in_a_shell(agent, ">/dev/full", act("write", path="a", content="a"), DONE, args=args)
    assert run.returncode == 1 and run.stderr.endswith("could not be written: No space left on device.\n")
    assert agent.get("a") == b"a"


@pytest.mark.parametrize(("closed", "task"), [(">&-", "Go."), ("2>&-", "Go."), ("<&-", "Go."), ("<&-", None)])
def test_a_closed_stream_is_an_empty_one(agent, closed, task):
    run = in_a_shell(agent, closed, DONE, task=task)
    assert run.returncode == 0 and len(agent.endpoint.requests) == bool(task)


def test_a_pipe_that_does_not_block_gets_the_whole_answer(agent):
    answer = "".join(f"line {number}\n" for number in range(20_000))
    agent.endpoint.load([act("final", message=answer)])
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with subprocess.Popen(agent.command(), cwd=agent.cwd, env=agent.env, stdin=subprocess.DEVNULL, stdout=writing):
        os.close(writing)
        with open(reading, "rb", buffering=0) as pipe:
            received = b"".join(iter(lambda: pipe.read(16), b""))
    assert received.decode().strip() == answer.strip()


def test_a_hangup_ends_the_task_in_order(agent):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    process = agent.start(act("shell", command="touch begun; sleep 60"), trust=3, args=["--json"])
    signal.signal(signal.SIGHUP, inherited)
    until(lambda: agent.get("begun") is not None)
    process.send_signal(signal.SIGHUP)
    end = json.loads(process.communicate(timeout=30)[0].splitlines()[-1])
    assert (process.returncode, end["status"], end["files"][0]["path"]) == (130, "cancelled", "begun")


def test_under_nohup_the_task_goes_on(agent):
    plain = agent.command
    agent.command = lambda *given: ["nohup", *plain(*given)]
    process = agent.start(act("shell", command="touch begun; until [ -e go ]; do sleep 0.05; done"), DONE, trust=3)
    until(lambda: agent.get("begun") is not None)
    process.send_signal(signal.SIGHUP)
    agent.put("go", "")
    assert process.communicate(timeout=30)[0] == "All done.\n"

"""How a command and what it has started are ended."""

import re
import sys

import pytest
from harness import DONE, act
from real_programs import BUBBLEWRAP, LANDLOCK

from support.shell import command_line

every = pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK, "off"])


@every
def test_a_command_that_times_out_may_clean_up_but_not_go_on(agent, kind):
    agent.put("a", "one")
    agent.commit_all()
    agent.put("a", "two")
    agent.put(".git/hooks/pre-commit", "#!/bin/sh\nls .git > seen; sleep 60\n").chmod(0o755)
    commit = act("shell", command="trap 'touch tidied' EXIT; git commit -am Slow; touch went-on", timeout=2)
    deaf = act("shell", command="trap '' TERM; sleep 60", timeout=1)
    run = agent.run(commit, deaf, DONE, trust=3, args=["--sandbox", kind, "--writable", ".git"])
    assert "Ended after 2 seconds" in run.observation(0) and "Ended after 1 second" in run.observation(1)
    assert b"index.lock" in agent.get("seen") and agent.get(".git/index.lock") is None
    assert (agent.get("tidied"), agent.get("went-on")) == (b"", None)


@every
def test_pre_commit_that_times_out_runs_its_finally_blocks_and_its_shell_does_not_go_on(agent, kind):
    """It has put the user's work aside."""
    agent.put("work", "unstaged")
    script = "import os, time\nos.rename('work', 'aside')\ntry:\n    time.sleep(60)\n"
    agent.put("pre_commit.py", script + "finally:\n    os.rename('aside', 'work')\n    os._exit(1)\n")
    hook = act("shell", command="sh -c 'python3 -mpre_commit; touch went-on'; touch went-on", timeout=2)
    agent.put("own/pytest", "import signal, time\nsignal.signal(15, lambda *_: exit('closed'))\ntime.sleep(60)\n")
    handles_sigterm = act("shell", command="python3 own/pytest", timeout=2)
    run = agent.run(hook, handles_sigterm, DONE, trust=3, args=["--sandbox", kind])
    assert (agent.get("work"), agent.get("went-on")) == (b"unstaged", None)
    assert "closed" in run.observation(1)


@every
def test_a_script_that_swallows_interrupts_ends_at_once_and_pytest_says_where_it_hung(agent, kind):
    agent.put("tidy.py", "import time\ntry:\n    time.sleep(60)\nexcept:\n    pass\nopen('went-on', 'w')\n")
    agent.put("test_slow.py", "import time\ndef test_it():\n    open('begun', 'w')\n    time.sleep(60)\n")
    pytest = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {sys.executable} -m pytest -p no:cacheprovider"
    script = [
        act("shell", command="python3 tidy.py pytest", timeout=1),
        act("shell", command=pytest, background=True),
        act("shell", command="until [ -e begun ]; do sleep 0.05; done"),
        act("job", id=1, stop=True),
    ]
    run = agent.run(*script, DONE, trust=3, args=["--sandbox", kind])
    assert agent.get("went-on") is None and re.search(r"test_slow.py:\d: KeyboardInterrupt", run.observation(3))


@every
def test_a_background_command_keeps_what_it_starts_with_an_ampersand(agent, kind):
    server = act("shell", command="nohup sleep 60 > log 2>&1 &", background=True)
    brief = act("shell", command="sleep 0.1 & (exit 4)", background=True)
    run = agent.run(server, brief, act("job", id=2, wait=30), act("job", id=1), DONE, trust=3, args=["--sandbox", kind])
    assert "exit status 4" in run.observation(2) and "is running" in run.observation(3)


@pytest.mark.parametrize("line", ["serve &", "serve& echo waiting", "(serve > log 2>&1 &)", "if x; then serve & fi"])
def test_a_line_that_leaves_a_job_is_recognised(line):
    assert command_line.leaves_a_job(line)


@pytest.mark.parametrize(
    "line", ['echo "R & D"', "cat <<E\na & b\nE", "echo $((a & 1))", "a && b 2>&1 |& c &> log", "a & b & wait"]
)
def test_other_ampersands_leave_no_job(line):
    assert not command_line.leaves_a_job(line)

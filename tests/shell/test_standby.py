"""The sandbox that is set up ahead of its command must be as good as a new one."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from harness import until
from real_programs import needs_bubblewrap

import llm
from support.errors import Failure
from support.masking import Mask
from support.setup import config
from support.shell.processes import Shell
from support.shell.sandbox import Sandbox

pytestmark = needs_bubblewrap


@pytest.fixture
def shell(agent, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.home))
    (agent.home / ".netrc").write_text("PRIVATE")
    (agent.dir / ".git").mkdir()
    with closing(Shell(Sandbox("bubblewrap", agent.dir), Mask())) as shell:
        yield shell


def run(shell, command, git=False):
    return shell.run(command, 20, threading.Event(), git, lambda _: None)


def said(shell, command, git=False):
    return run(shell, command, git).result(20, 4000)


def standing_by(shell, git=False):
    """The waiting process, once its mounts are all in place."""
    run(shell, "true", git)
    process = shell._standby.process
    until(lambda: "bash" in [each.name() for each in psutil.Process(process.pid).children(recursive=True)])
    return process


def test_the_next_command_runs_in_the_waiting_sandbox_as_in_a_new_one(shell):
    probe = (
        'echo "$0 $# $- $SECONDS $PWD"; cat; ls /proc/self/fd; env | sort; cat <<"END"\n  a\\\n\x01é $x\n\nEND\nno-such'
    )
    fresh = said(shell, probe)
    waiting = standing_by(shell)
    (shell.sandbox.root / "later").write_text("news")
    second = run(shell, probe)
    assert second.process is waiting and second.result(20, 4000) == fresh
    assert "é $x\n\nbash: line 6: no-such: command not found\n[Exit status 127]" in fresh
    assert said(shell, "cat later").startswith("news")


def replace(path):
    """Delete it and make it again, which on most file systems gives the same inode number if that is free."""
    if path.is_dir():
        path.rmdir()
        path.mkdir()
    else:
        path.unlink()
        path.write_text("PRIVATE")


@pytest.mark.parametrize(
    "change",
    [
        lambda home, root: replace(home / ".netrc"),
        lambda home, root: (home / ".pypirc").write_text("PRIVATE"),
        lambda home, root: replace(root / ".git"),
        lambda home, root: [(root / ".git").rename(root / "old"), (root / ".git").mkdir()],
        lambda home, root: [root.rename(root.with_name("moved")), (root / ".git").mkdir(parents=True)],
    ],
    ids=["credentials replaced", "new credentials", ".git made again", ".git moved", "folder moved"],
)
def test_what_changed_during_the_wait_is_protected(agent, shell, change):
    waiting = standing_by(shell)
    change(agent.home, agent.dir)
    output = said(shell, "cat ~/.netrc ~/.pypirc; touch .git/hook honest")
    assert "PRIVATE" not in output and not (agent.dir / ".git/hook").exists()
    assert (agent.dir / "honest").exists() and waiting.returncode == 0


def test_leave_to_write_to_git_holds_for_one_command(agent, shell):
    standing_by(shell, git=True)
    assert "Read-only" in said(shell, "touch .git/hook")
    assert run(shell, "touch .git/hook", git=True).status == 0


def test_a_new_variable_or_a_newly_known_key_counts(shell, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "a-key-of-over-sixteen-characters")
    standing_by(shell)
    shell.mask.add(os.environ["SOME_TOKEN"])
    monkeypatch.setenv("LATER", "set")
    assert said(shell, 'echo "$LATER ${#SOME_TOKEN}"').startswith("set 0")


MOUNTING = """
import subprocess, sys, threading, time
from pathlib import Path
from support.masking import Mask
from support.shell.processes import Shell
from support.shell.sandbox import Sandbox

subprocess.run(["mount", "--make-rshared", "/"], check=True)
shell = Shell(Sandbox("bubblewrap", Path(sys.argv[1])), Mask())
shell.run("true", 20, threading.Event(), False, print)
time.sleep(0.5)
subprocess.run(["mount", "-t", "tmpfs", "drive", sys.argv[2]], check=True)
shell.run(f"touch {sys.argv[2]}/x", 20, threading.Event(), False, print)
shell.close()
"""


def test_a_drive_that_is_mounted_during_the_wait_is_read_only(agent):
    words = ["unshare", "--map-root-user", "--mount", sys.executable, "-c", MOUNTING, agent.dir, agent.outside]
    done = subprocess.run(words, cwd=Path(__file__).parents[2], env=agent.env, capture_output=True, text=True)
    assert "Read-only file system" in done.stdout, done.stderr


def test_a_waiting_sandbox_that_died_or_would_die_with_its_thread_is_not_used(shell):
    waiting = standing_by(shell)
    waiting.send_signal(signal.SIGKILL)
    waiting.wait()
    assert run(shell, "true").status == 0
    with ThreadPoolExecutor(1) as pool:
        of_other_thread = pool.submit(standing_by, shell).result()
        assert run(shell, "true").process is not of_other_thread


def test_nothing_waits_beside_a_job_or_with_a_start_up_file(agent, shell, monkeypatch):
    shell.start("sleep 30", git=False)
    run(shell, "true")
    assert shell._standby is None
    shell.close()
    (agent.dir / "start.sh").write_text("echo started >> log")
    monkeypatch.setenv("BASH_ENV", str(agent.dir / "start.sh"))
    run(shell, "true")
    shell.close()
    assert (agent.dir / "log").read_text() == "started\n"


def test_half_a_command_does_not_run(agent, shell):
    waiting = standing_by(shell)
    shell._standby.take()
    shell._standby = None
    waiting.communicate(b"touch half")
    assert waiting.returncode == 1 and not (agent.dir / "half").exists()
    with pytest.raises(Failure, match="NUL"):
        run(shell, "touch half\0; rm half")


def test_a_command_may_be_longer_than_a_pipe_holds(shell):
    assert said(shell, f"wc -c <<'END'\n{'x' * 199_999}\nEND").startswith("200000")


def test_no_process_or_descriptor_is_left(shell):
    me = psutil.Process()
    before = me.num_fds(), me.children()
    for git in (False, False, True, False):
        run(shell, "true", git)
    shell.close()
    assert (me.num_fds(), me.children()) == before


def test_nothing_waits_once_a_task_has_ended(agent, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.home))
    settings = config.load({"workdir": str(agent.dir), "sandbox": "bubblewrap", "endpoint": agent.url}, print)
    with llm.Agent(settings, lambda _: "n") as tether:
        waiting = []
        tether.task("a task", lambda: waiting.append(standing_by(tether.work.shell)) or llm.Result("completed", ""))
        assert waiting[0].returncode == 0

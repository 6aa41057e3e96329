"""The slash commands through a pipe, and the chat in a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

import pytest
from harness import DONE, SUMMARY, Fault, act, text_of, until

APPROVE = act("verdict", approved=True, feedback="Fine.")


class Screen:
    def __init__(self, agent, *script, args=()):
        agent.endpoint.load(script)
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 100, 0, 0))
        self.process = subprocess.Popen(
            agent.command(None, args=args),
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            env=agent.env | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
            cwd=agent.cwd,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        agent.started.append(self.process)
        self.slave, self.all, self.at = slave, "", 0
        self.sees("%] >")

    def sees(self, text):
        def arrived():
            while select.select([self.master], [], [], 0)[0]:
                self.all += os.read(self.master, 65536).decode(errors="replace")
            return text in self.all[self.at :]

        until(arrived)
        self.at = self.all.index(text, self.at) + len(text)

    def types(self, keys, *expected):
        os.write(self.master, keys.encode())
        for text in expected:
            self.sees(text)

    def leave(self, keys="\x04"):
        self.types(keys)
        assert self.process.wait(30) == 0 and "Traceback" not in self.all
        os.close(self.master)
        os.close(self.slave)


def test_typing_pasting_completing_and_history(agent):
    agent.put("unusual_name.py", "")
    screen = Screen(agent, act("final", message="Some **bold** one"), "two", "three")
    screen.types("first\\\rsecond\r", "\x1b[1mbold", "%] >")
    screen.types("\x1b[200~pasted\nlines\x1b[201~ unus\t", "ual_name.py")
    screen.types("\r", "two", "%] >")
    screen.types("/sta", "Show requests")
    screen.types("\t\r", "2 requests", "%] >")
    said = [request["messages"][-1]["content"] for request in agent.endpoint.requests]
    assert said[0].endswith("\n\nfirst\nsecond") and said[1:] == ["pasted\nlines unusual_name.py"]
    screen.leave()
    assert "# max_steps = 100" in (agent.home / ".config/tether/config.toml").read_text()
    screen = Screen(agent)
    screen.types("\x1b[A", "/stats")
    screen.types("\x03", "%] >")
    screen.leave("exit\r")


def test_a_question_and_ctrl_c_in_a_terminal_without_colour(agent):
    agent.env["NO_COLOR"] = "1"
    screen = Screen(
        agent, act("write", path="a", content="a\n"), act("shell", command="echo begun-$?; sleep 60"), "Still here."
    )
    screen.types("go\r", "Perform shell? [y/N]")
    screen.types("y\r", "begun-0")
    screen.types("\x03", "Interrupted", "%] >")
    screen.types("and now?\r", "Still here.", "%] >")
    screen.leave()
    assert "The user stopped this command" in text_of(agent.endpoint.requests[-1]) and "\x1b[32m" not in screen.all


def test_the_commands(agent):
    agent.put("a.txt", "one\n")
    agent.endpoint.summary = SUMMARY
    script = (
        act("read", path="a.txt"),
        act("replace", path="a.txt", old="one", new="two"),
        DONE,
        act("write", path="b", content=""),
        DONE,
        DONE,
    )
    lines = [
        "edit",
        "/diff",
        "/undo",
        "/compact",
        "/fragments",
        "/rehydrate f1",
        "/memory Use tabs.",
        "/memory",
        "/trust 0",
        "plan",
        "n",
    ]
    run = agent.run(
        *script, task=None, stdin="\n".join([*lines, "/clear", "fresh", "/hlep", "/trust 9", "/help", "/rehydrate f1"])
    )
    for expected in (
        "+two",
        "Restored: a.txt",
        "f1: steps 1-",
        "read x1",
        "- Use tabs.",
        "Did you mean /help",
        "0, 1, 2 or 3",
        "/requirements",
        "no fragment f1",
    ):
        assert expected in run.out
    assert agent.get("a.txt") == b"one\n" and agent.get("b") is None
    assert SUMMARY in text_of(run.requests[3]) and "Changed a.txt" in text_of(run.requests[3])
    assert "edit" not in run.requests[-1]["messages"][-1]["content"]


def test_requirements_outlive_a_failure_and_a_resume(agent):
    agent.run(Fault(401, "No"), DONE, APPROVE, task=None, args=["--accumulative"], stdin="a page\na form\n")
    lines = "/requirements edit 1 a home page\n/requirements remove 7\n/requirements export\n/requirements remove 2\n/requirements replay\n"
    run = agent.run(DONE, APPROVE, task=None, args=["--accumulative", "--resume"], stdin=lines)
    assert (
        agent.get("requirements.md") == b"# Requirements\n\n1. a home page\n2. a form\n"
        and "no requirement 7" in run.out
    )
    assert (
        "1. a home page" in text_of(run.requests[1])
        and "2. a form" not in run.requests[1]["messages"][-1]["content"].split("The diff")[0]
    )


@pytest.mark.parametrize(("flag", "shown"), [("--show-prompt", "You are Tether"), ("--show-code", "line 99")])
def test_more_is_shown_on_request(agent, flag, shown):
    script = act("write", path="a", content="".join(f"line {n}\n" for n in range(100))), DONE
    assert shown not in agent.run(*script).err
    (agent.dir / "a").unlink()
    assert shown in agent.run(*script, args=[flag]).err

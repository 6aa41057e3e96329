import asyncio
import os
import shlex
import shutil
import subprocess
import threading
import time

import pytest
from harness import DONE, KEY, act, text_of, until
from textual import events

import llm
from extras.frontends import themes
from extras.frontends.retro_screen import Retro
from support.setup import config

EDIT = act("replace", path="a.txt", old="one", new="two")


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.press = app, pilot, pilot.press

    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def wait(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.screen()
            await asyncio.sleep(0.02)

    async def see(self, *texts):
        await self.wait(lambda: all(text in self.screen() for text in texts))

    def burst(self, *keys):
        """Keys that arrive together, as over a slow connection."""
        for key in keys:
            self.app.post_message(events.Key(key, None))

    async def send(self, line):
        await self.wait(lambda: not self.app.worker)
        self.app.post_message(events.Paste(line))
        await self.pilot.pause()
        await self.press("enter")


@pytest.fixture
def retro(agent, monkeypatch):
    """Run `steps(user)` on the real screen and the real agent, with a scripted model."""
    monkeypatch.setattr(os, "environ", agent.env)
    agent.put("a.txt", "one\n")

    def drive(steps, *script, resume=False, **flags):
        async def run(app):
            async with app.run_test(size=(80, 24)) as pilot:
                await steps(User(app, pilot))

        agent.endpoint.load(script)
        settings = config.load({"workdir": str(agent.dir), "endpoint": agent.url, **flags}, pytest.fail)
        with llm.Agent(settings, pytest.fail) as inner:
            if resume:
                inner.resume()
            app = Retro(inner, themes.load(settings.theme))
            try:
                asyncio.run(run(app))
            finally:
                app.finish()

    return drive


def test_a_task_its_status_and_the_shared_commands(agent, retro):
    async def steps(user):
        await user.see("TRUST 2", "SANDBOX", "CONTEXT 0%")
        await user.send("Count up,\nplease")
        await user.see("+two", "All done.", "scripted")
        assert agent.get("a.txt") == b"two\n" and "Count up,\nplease" in text_of(agent.endpoint.requests[0])
        await user.wait(lambda: "CONTEXT 0%" not in user.screen())
        await user.send("/undo")
        await user.send("/trust 1")
        await user.see("TRUST 1")

    retro(steps, EDIT, DONE)
    assert agent.get("a.txt") == b"one\n"


@pytest.mark.parametrize(("keys", "content"), [("y", b"two\n"), ("", b"one\n"), ("yard", b"one\n")])
def test_the_dialog_shows_the_diff_and_only_a_yes_allows(agent, retro, keys, content):
    async def steps(user):
        await user.send("Count up")
        await user.see("Perform replace? [y/N]", "-one", "+two")
        await user.press(*keys)
        assert agent.get("a.txt") == b"one\n"
        await user.press("enter")
        await user.see("All done.")

    retro(steps, EDIT, DONE, trust_level=1)
    assert agent.get("a.txt") == content


@pytest.mark.parametrize(
    ("keys", "content"),
    [(["enter", "y"], b"one\n"), (["y", "backspace", "enter"], b"one\n"), (["y", "enter", "o", "k"], b"two\n")],
)
def test_keys_that_arrive_together_count_in_their_order(agent, retro, keys, content):
    async def steps(user):
        user.burst(*"first", "enter", *"second")
        await user.see("Perform replace?")
        user.burst(*keys)
        await user.see("All done.", "> second")

    retro(steps, EDIT, DONE, trust_level=1)
    assert agent.get("a.txt") == content and "firstsecond" not in text_of(agent.endpoint.requests[0])


def test_a_pasted_answer_is_read_whole(agent, retro):
    async def steps(user):
        await user.send("Count up")
        await user.see("Perform replace?")
        user.app.post_message(events.Paste("Yes\nbut only after a backup"))
        user.burst("enter")
        await user.see("All done.")

    retro(steps, EDIT, DONE, trust_level=1)
    assert agent.get("a.txt") == b"one\n" and "Yes\nbut only after a backup" in text_of(agent.endpoint.requests[1])


def test_a_command_is_no_answer_and_ctrl_d_deletes_a_letter(agent, retro):
    async def steps(user):
        await user.send("Edit.")
        await user.see("Perform replace?")
        await user.press(*"/diff", "enter")
        await user.see("cannot run while a question is open")
        await user.press("x", "y", "home", "ctrl+d", "enter")
        await user.see("All done.")

    retro(steps, EDIT, DONE, trust_level=0)
    assert agent.get("a.txt") == b"two\n"


def test_a_reason_may_begin_like_a_command(agent, retro):
    async def steps(user):
        await user.send("Edit.")
        await user.see("Perform replace?")
        await user.press(*"/tmp is wrong", "enter")
        await user.see("All done.")

    retro(steps, EDIT, DONE, trust_level=0)
    assert "/tmp is wrong" in text_of(agent.endpoint.requests[1])


def test_each_question_needs_its_own_answer(agent, retro):
    async def steps(user):
        await user.send("Count up")
        await user.see("Perform replace?")
        await user.press("y", "enter")
        await user.see("Perform shell?", "TRUST 1")
        await user.press("n", "enter")
        await user.see("REFUSED", "All done.")
        await user.press("x")
        assert user.app.entry.value == "x"

    retro(steps, EDIT, act("shell", command="touch made"), DONE, trust_level=1)
    assert agent.get("a.txt") == b"two\n" and agent.get("made") is None


def test_a_long_preview_scrolls_and_escape_stops_the_task(agent, retro):
    async def steps(user):
        await user.send("Write")
        await user.see("MORE BELOW")
        await user.press(*["pagedown"] * 4)
        await user.wait(lambda: "+row 39" in user.screen() and "MORE BELOW" not in user.screen())
        await user.press("escape")
        await user.see("Interrupted.", "READY")
        assert "Perform" not in user.screen()

    retro(steps, act("write", path="b.txt", content="".join(f"row {n}\n" for n in range(40))), trust_level=1)
    assert agent.get("b.txt") is None


def test_a_line_typed_meanwhile_waits_and_comes_back_after_a_stop(agent, retro):
    async def steps(user):
        await user.send("Wait")
        await user.see("begun 42", "RUNNING SHELL")
        await user.press("g", "o", "enter")
        await user.see("WAITING: go")
        await user.press("ctrl+c")
        await user.see("Interrupted.", "READY ·", "> go")
        await user.press("enter")
        await user.see("All done.")

    retro(steps, act("shell", command="echo begun $((6 * 7)); sleep 600"), DONE, trust_level=3)
    assert agent.endpoint.requests[1]["messages"][-1]["content"].endswith("go")


def test_steering_a_reason_a_rule_and_completion(agent, retro):
    wait = act("shell", command="sh wait.sh")
    agent.put("wait.sh", "while [ ! -e go ]; do sleep 0.05; done\n")

    async def steps(user):
        await user.press("@", "a", ".", "tab", "enter")
        await user.see("Perform shell?")
        await user.press("y", "enter")
        await user.see("ALLOWED")
        await user.press(*"left", "enter")
        await user.see("WAITING: left")
        agent.put("go", "")
        await user.see("Sent: left", "r: always `mkdir`")
        await user.press(*"later", "enter")
        await user.see("r: always `touch`")
        await user.press("r", "enter")
        await user.see("All done.")
        await user.send("/rewind 1")
        await user.see("> @a.txt")

    retro(steps, wait, *(act("shell", command=each) for each in ("mkdir d", "touch b", "touch c")), DONE)
    told = [request["messages"][-1]["content"] for request in agent.endpoint.requests]
    assert "[a.txt]\none" in told[0] and told[1].endswith("left") and "They said: later" in told[2]
    assert len(told) == 5 and agent.get("c") is None


def test_text_stays_text(agent, retro):
    odd = "[red]x[/] [/bad] [@click=app.quit]q[/] \x1b[2J\u202e"
    shown = "[red]x[/] [/bad] [@click=app.quit]q[/] \\x1b[2J\\u202e"

    async def steps(user):
        await user.send(f"[/odd] {KEY}")
        await user.see("Perform shell?", f"$ echo {shown}")
        await user.press("enter")
        await user.see(f"Said {shown}")
        assert KEY not in user.screen()

    retro(steps, act("shell", command=f"echo {odd}"), act("final", message=f"Said {odd}"), model="[/model]")


def test_output_wraps_anew_on_resize_and_scrolls_back(retro):
    words = " ".join(["word"] * 14)

    async def steps(user):
        await user.send("Talk")
        await user.see(f"{words} end")
        await user.pilot.resize_terminal(40, 12)
        await user.wait(lambda: words not in user.screen() and "end" in user.screen())
        await user.pilot.resize_terminal(100, 24)
        await user.see(f"{words} end")
        await user.press(*["pageup"] * 3)
        await user.see("» Talk")

    retro(steps, act("final", message="line\n" * 40 + f"{words} end"))


def test_history_and_the_conversation_outlast_the_program(retro):
    async def first(user):
        await user.send("First task")
        await user.see("All done.")

    async def second(user):
        await user.see("» First task", "All done.")
        await user.press("x", "up")
        assert user.app.entry.value == "First task"
        await user.press("down")
        assert user.app.entry.value == "x"

    retro(first, DONE)
    retro(second, resume=True)


def test_a_theme_file_colours_the_screen(agent, retro):
    async def steps(user):
        assert user.app.screen.styles.background.hex == "#000022"
        assert user.app.screen.styles.color.hex.lower() == themes.THEMES["amber"].text

    retro(steps, theme=str(agent.put("blue.toml", 'base = "amber"\nbackground = "#000022"\n')))


@pytest.mark.parametrize(
    ("text", "said"),
    [(None, "green, amber, dracula"), ("text =", "line 1|end of document"), ('txt = "#000000"', "no colour `txt`"),
     ('text = "red; }"', "must look like"), ("base = 3", "`base`")],
)  # fmt: skip
def test_a_bad_theme_is_explained(tmp_path, text, said):
    if text:
        (tmp_path / "theme").write_text(text)
    with pytest.raises(themes.UsageError, match=said):
        themes.load(str(tmp_path / "theme"))


def test_it_needs_a_terminal(agent):
    assert "needs a terminal" in agent.run(task=None, args=["--retro"], code=2).err


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_in_a_real_terminal(agent):
    def tmux(*words):
        command = ["tmux", "-u", "-S", agent.root / "tmux", *words]
        return subprocess.run(command, env=agent.env, cwd=agent.cwd, check=True, capture_output=True, text=True).stdout

    def see(text):
        until(lambda: text in tmux("capture-pane", "-pJ"), 60)

    over = threading.Event()
    agent.put("a.txt", "one\n")
    agent.env["EDITOR"] = "echo More from the editor >"
    agent.endpoint.load([EDIT, DONE, lambda request: over.wait(60) and DONE])
    command = shlex.join(agent.command("Count up", 1, ["--retro", "--theme", "amber"]))
    tmux("new-session", "-d", "-x", "80", "-y", "24", f"{command}; echo status $?; cat")
    try:
        see("Perform replace? [y/N]")
        tmux("send-keys", "y", "Enter")
        see("All done.")
        see("READY ·")
        tmux("send-keys", "C-g")
        see("> More from the editor")
        tmux("send-keys", "Enter")
        until(lambda: len(agent.endpoint.requests) == 3)
        tmux("send-keys", "C-d")
        see("status 0")
        left = tmux("capture-pane", "-pJ")
        assert "--resume" in left and "TRUST" not in left and agent.get("a.txt") == b"two\n"
    finally:
        over.set()
        tmux("kill-server")

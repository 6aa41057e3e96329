"""Watching over a task on a real terminal, which tmux provides."""

import shlex
import subprocess
import threading
import time

import pytest
from harness import DONE, TASK, Fault, act, text_of, until
from PIL import Image
from real_programs import needs_bubblewrap

WAIT = act("shell", command="echo begun-$?; while [ ! -e go ]; do sleep 0.05; done")
PROMPT = "%] >"


class Pane:
    def __init__(self, agent):
        self.agent, self.sessions = agent, 0

    def tmux(self, *words):
        command = ["tmux", "-u", "-S", self.agent.root / "tmux", *words]
        done = subprocess.run(command, env=self.agent.env, cwd=self.agent.cwd, capture_output=True, text=True)
        return done.stdout

    def start(self, *script, before="", **options):
        self.agent.endpoint.load(script)
        command = f"{before}{shlex.join(self.agent.command(**options))}; echo status $?; stty -a; cat"
        self.tmux("new-session", "-d", "-x", "110", "-y", "40", "bash", "-c", command)

    @property
    def text(self):
        return self.tmux("capture-pane", "-pJ", "-S", "-500")

    def sees(self, *texts, times=1):
        try:
            until(lambda: all(self.text.count(text) >= times for text in texts), pause=0.1)
        except AssertionError:
            pytest.fail(f"{texts} did not appear in:\n{self.text}")

    def has_cursor_at(self, column):
        until(lambda: self.tmux("display-message", "-p", "#{cursor_x}").strip() == str(column), pause=0.1)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def send(self, line):
        self.tmux("send-keys", "-l", line)
        self.press("Enter")

    def paste(self, text, *flags):
        self.tmux("set-buffer", text)
        self.tmux("paste-buffer", *flags)

    def told(self, number):
        return self.agent.endpoint.requests[number]["messages"][-1]["content"]


@pytest.fixture
def pane(agent):
    made = Pane(agent)
    yield made
    made.tmux("kill-server")


def test_steering_and_pastes_wait_on_the_screen_and_reach_the_next_request(agent, pane):
    pane.start(WAIT, DONE, trust=3, args=["--price-in", "1000"])
    pane.sees("Tether (one task)", "Trust level 3", "begun-0", "Running shell", "trust 3 · context 1% · $")
    pane.press("leave it alonx", "BSpace", "e", "Enter")
    pane.sees("Waiting to be sent: leave it alone")
    pane.paste("marked\npaste\n", "-p")
    pane.sees("» marked↵paste↵")
    pane.press("Enter")
    pane.sees("Waiting to be sent: marked paste")
    pane.paste("plain\npaste\n")
    pane.sees("Waiting to be sent: plain paste")
    agent.put("go", "")
    pane.sees("Sent: leave it alone", "status 0", " icanon", " echo ")
    assert pane.told(1).endswith("leave it alone\n\nmarked\npaste\n\n\nplain\npaste")
    assert "Waiting" not in pane.text and "Esc stops" not in pane.text


def test_a_steering_line_can_be_corrected_in_its_middle(agent, pane):
    pane.start(WAIT, DONE, trust=3)
    pane.sees("begun-0")
    pane.press("touch 日本 xfile", "M-b", "DC", "Left", "Left")
    pane.sees("» touch 日本 file")
    pane.has_cursor_at(len("» touch ") + 2)
    pane.press("BSpace", "Home", "do not ", "C-Right", "Right", "C-d", "the", "End", " at all")
    pane.sees("» do not touch the file at all")
    pane.press("C-Left", "C-Left", "C-k", "x" * 200, " end", "C-a")
    pane.sees("» do not touch the file xxx", "x…")
    pane.has_cursor_at(2)
    pane.press("C-e", "M-BSpace", "C-w", "BSpace")
    pane.has_cursor_at(len("» do not touch the file"))
    pane.press("Left", "Enter")
    pane.sees("Waiting to be sent")
    agent.put("go", "")
    pane.sees("status 0")
    assert pane.told(1).endswith("]\ndo not touch the file")


def test_a_reason_can_be_corrected_in_its_middle(agent, pane):
    pane.start(act("shell", command="touch made"), DONE)
    pane.sees("[y/N]")
    pane.press("y", "Home", "C-d", "use make", "Home", "no, ")
    pane.sees("[y/N] no, use make")
    pane.has_cursor_at(len("Perform shell? [y/N] no, "))
    pane.press("Enter")
    pane.sees("status 0")
    assert "They said: no, use make" in pane.told(1) and agent.get("made") is None


@pytest.mark.parametrize("key", ["Escape", "C-c"])
def test_a_stop_keeps_the_conversation_and_hands_back_what_was_typed(agent, pane, key):
    pane.start(WAIT, DONE, task=None, trust=3)
    pane.sees(PROMPT)
    pane.send("First")
    pane.sees("begun-0")
    pane.press("Up", "Left")
    pane.send("try the other way")
    pane.sees("Waiting to be sent: try")
    pane.press(key)
    pane.sees("Interrupted.", f"{PROMPT} try the other way")
    pane.press("Enter")
    pane.sees("All done.")
    assert "First" in text_of(agent.endpoint.requests[1]) and pane.told(1).endswith("try the other way")


def test_stopping_your_own_command_runs_no_waiting_line_and_joins_no_command_to_a_message(agent, pane):
    pane.start(DONE, task=None, trust=3)
    pane.sees(PROMPT)
    pane.send("!echo begun-$?; sleep 60")
    pane.sees("begun-0")
    pane.send("!touch made")
    pane.sees("After this task: !touch made")
    pane.press("-l", "and say why")
    pane.sees("» and say why")
    pane.press("Escape")
    pane.sees("Interrupted.", "Not run: !touch made", f"{PROMPT} and say why")
    pane.press("Enter")
    pane.sees("All done.")
    assert pane.told(0).endswith("and say why") and list(agent.dir.iterdir()) == []


def test_a_message_after_a_waiting_clear_begins_the_new_conversation(agent, pane):
    pane.start(WAIT, DONE, act("final", message="Second answer."), task=None, trust=3)
    pane.sees(PROMPT)
    pane.send("Old topic")
    pane.sees("begun-0")
    for line in ("/clear", "New topic"):
        pane.send(line)
        pane.sees(f"After this task: {line}")
    agent.put("go", "")
    pane.sees("Second answer.")
    assert "New topic" not in pane.told(1) and "Old topic" not in text_of(agent.endpoint.requests[2])


def test_an_answer_that_steering_overtakes_is_shown(agent, pane):
    typed = threading.Event()
    pane.start(lambda _: typed.wait(30) and act("final", message="It is in cart.py."), DONE)
    pane.sees("Waiting for the model")
    until(lambda: agent.endpoint.requests)
    pane.send("and why?")
    pane.sees("Waiting to be sent: and why?")
    typed.set()
    pane.sees("It is in cart.py.\nSent: and why?", "All done.", "status 0")


def test_a_command_is_no_answer_to_a_question(agent, pane):
    pane.start(act("shell", command="touch a"), act("shell", command="touch a"), DONE)
    pane.sees("Perform shell?")
    pane.send("/diff")
    pane.sees("cannot run while a question is open")
    pane.send("always")
    pane.sees("status 0")
    assert agent.get("a") == b"" and "/diff" not in text_of(agent.endpoint.requests[-1])


@needs_bubblewrap
def test_the_banner_says_that_an_approved_command_may_write_to_git(agent, pane):
    agent.put("a", "")
    agent.commit_all()
    pane.start(act("shell", command="git branch other"), DONE)
    pane.sees("and in .git once approved", "Perform shell?")
    pane.send("y")
    pane.sees("status 0")
    assert "other" in agent.git("branch") and "read-only" not in pane.told(0)


def test_an_answer_that_is_stopped_stays_on_the_screen(agent, pane, stall):
    pane.start(act("final", message="The start. " + "More. " * 100 + "The end."), task=None)
    pane.sees(PROMPT)
    pane.send("Talk")
    pane.sees("The start.")
    pane.press("Escape")
    pane.sees("Interrupted.")
    assert pane.text.count("The start.") == 1 and "The end." not in pane.text


def test_a_paste_that_the_terminal_does_not_mark_keeps_its_tabs(agent, pane):
    pane.start(DONE, task=None)
    pane.sees(PROMPT)
    pane.paste("name\tqty\nall:\n\tcc main.c")
    pane.sees("main.c")
    pane.press("Enter")
    pane.sees("All done.")
    assert pane.told(0).endswith("name\tqty\nall:\n\tcc main.c")


def test_only_what_is_typed_after_a_question_answers_it(agent, pane):
    typed = threading.Event()
    touch = act("shell", command="touch made.txt")
    pane.start(lambda _: typed.wait(30) and touch, touch, act("shell", command="touch other.txt"), DONE)
    until(lambda: agent.endpoint.requests)
    pane.sees("Waiting for the model")
    pane.send("y")
    pane.sees("Waiting to be sent: y")
    pane.press("y")
    pane.sees("» y")
    typed.set()
    pane.sees("r: always `touch` here", "Perform shell? [y/N]")
    assert pane.text.count("touch made.txt") == 1
    pane.send("use make")
    pane.sees("[y/N]", times=2)
    assert agent.get("made.txt") is None and "They said: use make" in pane.told(1)
    pane.send("r")
    pane.sees("Not sent, as the task had ended: y", "status 0")
    assert agent.get("made.txt") == agent.get("other.txt") == b"" and pane.text.count("[y/N]") == 2


def test_a_piped_log_is_context_and_the_keyboard_answers(agent, pane):
    pane.start(act("shell", command="touch made.txt"), DONE, before="printf 'error E4410\\ny\\n' | ")
    pane.sees("[y/N]")
    assert "E4410" in pane.told(0) and agent.get("made.txt") is None
    pane.send("y")
    pane.sees("status 0")
    assert agent.get("made.txt") == b""


def test_a_wait_counts_down_and_a_long_one_rings_the_bell(agent, pane):
    pane.start(Fault(429, "Slow down", headers={"Retry-After": "11"}), act("shell", command="true"), DONE)
    pane.sees("Trying again in 7 s")
    assert pane.tmux("display", "-p", "#{window_bell_flag}").strip() == "0"
    pane.sees("[y/N]")
    assert pane.tmux("display", "-p", "#{window_bell_flag}").strip() == "1"
    assert pane.text.count("Slow down") == 1
    pane.press("Escape")
    pane.sees("To go on:", "status 130")


def test_completion_the_editor_a_plan_and_a_rewind(agent, pane):
    agent.put("src/deep/cart.py", "LIMIT = 7781\n")
    agent.env["EDITOR"] = "sed -i s/Lower/Raise/"
    edit = act("replace", path="src/deep/cart.py", old="7781", new="9000")
    pane.start(act("final", message="I would edit it."), edit, DONE, task=None)
    pane.sees(PROMPT)
    pane.press("/plan Lower @car")
    pane.sees("@src/deep/cart.py")
    pane.press("Tab", "C-g")
    pane.sees("> /plan Raise @src/deep/cart.py")
    pane.press("Enter")
    pane.sees("I would edit it.", "say what to change", "Perform plan? [y/N]")
    assert "7781" in pane.told(0)
    pane.send("y")
    pane.sees("All done.")
    assert agent.get("src/deep/cart.py") == b"LIMIT = 9000\n"
    pane.send("/rewind 1")
    pane.sees("back before message 1.\n[0%] > /plan Raise @src/deep/cart.py")
    assert agent.get("src/deep/cart.py") == b"LIMIT = 7781\n"


def test_a_command_typed_during_a_task_runs_after_it(agent, pane):
    pane.start(act("write", path="a", content="new\n"), WAIT, DONE, task=None, trust=3)
    pane.sees(PROMPT)
    pane.send("Go")
    pane.sees("begun-0")
    pane.send("/diff a")
    pane.sees("After this task: /diff a")
    agent.put("go", "")
    pane.sees("+new", times=2)
    assert "/diff" not in text_of(agent.endpoint.requests[-1])


def test_resume_offers_a_list_and_shows_where_it_stood(agent, pane):
    script = [act("write", path=name, content="x\n") for name in "ab"]
    lines = "Write both\n/undo b\nThen this\n"
    agent.run(*script, act("final", message="Wrote **two**."), Fault(401, "No"), task=None, stdin=lines, code=1)
    time.sleep(0.02)
    agent.run(DONE)
    pane.start(task=None, args=["--resume"])
    pane.sees(TASK, "Resume which conversation? [1]")
    pane.send("7")
    pane.sees("from 1 to 2")
    pane.send("2")
    pane.sees(
        "» Write both\nWrote two.\nChanged files: a\nChanged, and since undone: b\n» Then this\nIt did not", PROMPT
    )


def test_a_blocked_write_is_offered_once_more(agent, pane):
    pane.start(act("shell", command=f"touch {agent.outside}/made"), DONE, trust=3)
    pane.sees("--writable", "Run it again", "[y/N]")
    pane.send("y")
    pane.sees("status 0")
    assert (agent.outside / "made").exists()


def test_a_steering_line_brings_the_files_that_it_mentions(agent, pane):
    agent.put("cart.py", "LIMIT = 7781\n")
    agent.put(".env", "PASSWORD=5520\n")
    Image.new("RGB", (4, 4)).save(agent.dir / "shot.png")
    pane.start(WAIT, DONE, trust=3)
    pane.sees("begun-0")
    pane.send("see @cart.py, @shot.png and @.env")
    pane.sees("Waiting to be sent: see")
    agent.put("go", "")
    pane.sees("[y/N]")
    pane.send("n")
    pane.sees("status 0")
    for told in (text_of(agent.endpoint.requests[1]), agent.run(DONE, args=["--resume"]).told):
        assert "7781" in told and "data:image/png" in told and "5520" not in told


def test_the_coach_hears_what_the_player_was_steered_to(agent, pane):
    pane.start(WAIT, DONE, act("verdict", approved=True, feedback="Good."), trust=3, args=["--autonomous"])
    pane.sees("begun-0")
    pane.send("name it c.py")
    pane.sees("Waiting to be sent: name")
    agent.put("go", "")
    pane.sees("status 0")
    assert "Requirements:" in pane.told(2) and "name it c.py" in pane.told(2)


def test_a_line_typed_during_an_approving_review_gets_another_turn(agent, pane):
    typed, approval = threading.Event(), act("verdict", approved=True, feedback="Good.")
    pane.start(DONE, lambda _: typed.wait(30) and approval, DONE, approval, args=["--autonomous"])
    until(lambda: len(agent.endpoint.requests) == 2)
    pane.send("call it kebab_case")
    pane.sees("Waiting to be sent")
    typed.set()
    pane.sees("approved after 2 turns", "status 0")
    assert pane.told(2).endswith("call it kebab_case") and "kebab_case" in pane.told(3)


def test_a_later_attempt_hears_what_the_first_was_steered_to(agent, pane):
    mend = act("write", path="c.py", content="")
    pane.start(WAIT, DONE, DONE, mend, DONE, trust=3, args=["--check", "test -e c.py", "--attempts", "2"])
    pane.sees("begun-0")
    pane.send("name it c.py")
    pane.sees("Waiting to be sent: name")
    agent.put("go", "")
    pane.sees("status 0")
    assert "An earlier attempt failed" in pane.told(3) and pane.told(3).endswith("name it c.py")


def test_a_studio_run_can_be_steered(agent, pane):
    agent.put("a.txt", "a\n")
    agent.commit_all()
    typed = threading.Event()
    pane.start(lambda _: typed.wait(30) and act("ls"), DONE, args=["--studio", "run"])
    until(lambda: agent.endpoint.requests)
    pane.send("keep it short")
    pane.sees("Waiting to be sent: keep it short")
    typed.set()
    pane.sees("status 0")
    assert "keep it short" in pane.told(1)


def test_a_resumed_chat_lays_out_the_last_answer_and_names_the_model_once(agent, pane):
    agent.run(act("final", message="It is in `cart.py`:\n\n- **first**\n- second"))
    pane.start(DONE, task=None, args=["--resume"])
    pane.sees("It is in cart.py:\n\n • first\n • second\n", f"Server: {agent.url}", PROMPT)
    pane.send("Go")
    pane.sees("All done.")
    assert pane.text.count("Model:") == 1

"""A command's output reaches the model as a terminal would leave it, and is kept when the command is stopped."""

import signal
import subprocess

import pytest
from harness import DONE, KEY, act, until

from support import lifeline
from support.masking import Mask
from support.shell import output, screen


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("10%\r50%\r100%\ndone\r\n", "100%\ndone\n"),
        ("loading\r\x1b[Kok\n", "ok\n"),
        ("a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n", "a 2\nb 2\n"),
        ("wait |\b/\b-\n", "wait -\n"),
        (
            "\x1b[1;38:5:9mred\x1b(B\x1b[m \x1b]8;;http://x\x1b\\link\x1b]8;;\x07\x1b[?25l\x1bPq#0\x1b\\\x1b=",
            "red link",
        ),
        ("before\x1b[2J\x1b[Hafter", "before\nafter"),
        ("a\tb [0m \\r\n", "a\tb [0m \\r\n"),
    ],
)
def test_the_screen(raw, shown):
    assert screen.render(raw) == shown


def collect(*pieces, limit=2000):
    live = []
    kept = output.Output(Mask([KEY]), live.append)
    for piece in pieces:
        kept.add(piece)
    kept.add(b"", last=True)
    return kept.text(limit), "".join(live)


def test_redrawn_lines_collapse_before_the_output_is_clipped():
    bar = [f"\r{number}/20000".encode() for number in range(20_001)]
    text, live = collect(*bar, b"\nwarning\n", *bar)
    assert text == live == "20000/20000\nwarning\n20000/20000"


def test_a_key_or_an_escape_split_between_pieces_is_not_shown():
    text, live = collect(b"a \x1b[3", b"1m" + KEY[:9].encode(), KEY[9:].encode() + b"\n")
    assert text == live == Mask([KEY]).hide(f"a {KEY}\n")


def test_a_flood_keeps_its_head_and_tail():
    text, _ = collect(b"first\n", *[b"x" * 99_999 + b"\n"] * 100, b"last\n")
    assert text.startswith("first\n") and text.endswith("last\n") and "left out" in text and len(text) <= 2000


def test_a_warning_between_long_progress_bars_outlasts_a_flood_before_them():
    bar = [f"\r{number}/90000".encode() for number in range(90_001)]
    text, _ = collect(b"first\n", *[b"filler\n" * 10_000] * 100, *bar, b"\nwarning\n", *bar)
    assert text.startswith("first\nfiller\n") and text.endswith("filler\n90000/90000\nwarning\n90000/90000")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_commands_output_is_kept(agent, stop):
    process = agent.start(act("shell", command="echo failed-$((5000 + 5)); touch a; sleep 30"), trust=3)
    until(lambda: agent.get("a") is not None)
    process.send_signal(stop)
    process.communicate(timeout=20)
    assert "failed-5005" in agent.run(DONE, task="Why?", args=["--resume"]).told


def test_waiting_for_a_job_is_not_going_in_circles(agent):
    start = act("shell", command="until [ -e go ]; do sleep 0.1; done; sleep 1; echo built-$?", background=True)
    polls = [act("job", id=1)] * 5
    run = agent.run(start, *polls, act("shell", command="touch go"), act("job", id=1, wait=True), DONE, trust=3)
    assert "is running" in run.observation(5) and "built-0" in run.observation(7)


def test_a_child_ends_with_its_lifeline():
    with lifeline.started(["sh", "-c", "sleep 60 & echo up; wait"], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.stdin.close()  # as it is closed when Tether dies
        assert process.stdout.read() == b"" and process.wait() == -signal.SIGKILL


def test_a_second_look_at_a_job_marks_what_is_new_and_shortens_the_rest(agent):
    log = "echo port-$((8000 + 1)); seq 2000; touch up; until [ -e go ]; do sleep 0.1; done; echo mended-$?; touch said"
    start = act("shell", command=f"{log}; until [ -e end ]; do sleep 0.1; done", background=True)
    up, go = (
        act("shell", command=f"{first}; until [ -e {name} ]; do sleep 0.1; done")
        for first, name in [(":", "up"), ("touch go", "said")]
    )
    look, end = act("job", id=1), act("shell", command="touch end")
    run = agent.run(start, up, look, look, go, look, end, act("job", id=1, wait=30), DONE, trust=3)
    assert "\n1000\n" in run.observation(0) + run.observation(2)
    assert run.observation(3).endswith("2000\n[Nothing new since your last look.]")
    again = run.observation(5)
    assert again.endswith("[New since your last look:]\nmended-0") and "port-8001" in again and len(again) < 1200
    assert "\n1000\n" in run.observation(7) and "last look" not in run.observation(7)


def test_output_that_was_redrawn_since_the_last_look_is_given_whole():
    kept = output.Output(Mask(), None)
    kept.add(b"a 1\nb 1\n")
    kept.news(1000, bool)
    kept.add(b"\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n")
    assert kept.news(1000, bool) == "a 2\nb 2"

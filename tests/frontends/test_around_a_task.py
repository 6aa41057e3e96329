"""What comes with a task and after it, without a terminal: pipes, attachments, commands, help."""

import io
import subprocess

import pytest
from harness import DONE, Fault, act, text_of, until
from PIL import Image

from support.console import describing, status

TOUCH = act("shell", command="touch made")


def write(name, content="x\n"):
    return act("write", path=name, content=content)


@pytest.mark.parametrize(
    ("piped", "is_context"), [("y\n", False), ("\ufeffYes\r\n", False), ("y", False), ("yesterday\ny\n", True)]
)
def test_the_first_line_says_what_a_pipe_carries(agent, piped, is_context):
    run = agent.run(TOUCH, DONE, stdin=piped)
    assert (agent.get("made") is None) == ("[Attached: standard input]" in run.told) == is_context


@pytest.mark.parametrize(
    ("piped", "is_log"),
    [
        ("\ny\n", False),
        ("\r\nyes", False),
        ("\n" + "yes\n" * 100_000, False),
        ("\ny\n> npm test\nE77\n", True),
        ("\n\n" + "a line of a log\ny\n" * 20_000 + "E77\n", True),
    ],
    ids=["answers", "crlf", "many answers", "log", "long log"],
)
def test_after_an_empty_line_only_plain_answers_answer(agent, piped, is_log):
    run = agent.run(act("shell", command="touch first"), TOUCH, DONE, stdin=piped)
    assert agent.get("first") is None and (agent.get("made") is None) == ("E77" in run.told) == is_log


@pytest.mark.parametrize(("late", "made"), [("y\n", b""), ("y\nerror E77\ny\n", None)])
def test_a_pipe_that_pauses_after_an_empty_line_may_still_be_a_log(agent, late, made):
    process = agent.start(act("shell", command="touch first"), TOUCH, DONE)
    print(file=process.stdin, flush=True)
    until(lambda: len(agent.endpoint.requests) == 2)
    process.communicate(late, timeout=30)
    assert agent.get("made") == made and ("E77" in text_of(agent.endpoint.requests[2])) == (made is None)


@pytest.mark.parametrize(("late", "made"), [("y\n", b""), ("error E77\ny\n", None)])
def test_a_silent_pipe_holds_nothing_up_and_late_text_answers_nothing(agent, late, made):
    process = agent.start(TOUCH, DONE)
    until(lambda: agent.endpoint.requests)
    process.communicate(late, timeout=30)
    assert agent.get("made") == made and ("E77" in text_of(agent.endpoint.requests[1])) == (made is None)


def test_late_text_of_a_pipe_mentions_no_file(agent):
    agent.put("cart.py", "LIMIT = 7781\n")
    process = agent.start(TOUCH, DONE)
    until(lambda: agent.endpoint.requests)
    process.communicate("error E77 in @cart.py\n", timeout=30)
    told = text_of(agent.endpoint.requests[1])
    assert "E77" in told and "7781" not in told


def test_a_pipe_that_stays_open_is_taken_as_far_as_it_goes(agent):
    process = agent.start(DONE)
    process.stdin.write("error E77\n")
    process.stdin.flush()
    assert process.wait(30) == 0 and "--attach -" in process.stderr.read()
    assert "E77" in text_of(agent.endpoint.requests[0])


def test_attach_takes_all_of_a_pipe_text_in_any_encoding_and_images(agent):
    picture = io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    (agent.cwd / "shot.png").write_bytes(picture.getvalue())
    (agent.cwd / "notes.txt").write_bytes("café 5520\r\n".encode("utf-16"))
    args = [word for name in ("-", "shot.png", "notes.txt") for word in ("--attach", name)]
    run = agent.run(TOUCH, DONE, args=args, stdin="y\nE77\n")
    assert all(text in run.told for text in ("E77", "café 5520", "data:image/png")) and agent.get("made") is None


def test_in_chat_an_attachment_goes_with_the_first_message(agent):
    (agent.cwd / "notes.txt").write_text("5520")
    run = agent.run(DONE, DONE, task=None, args=["--attach", "notes.txt"], stdin="/stats\nOne\nTwo\n")
    assert [text_of(request).count("5520") for request in run.requests] == [1, 1]


def test_a_log_too_long_for_the_window_keeps_its_ends(agent):
    run = agent.run(DONE, stdin="first\n" + "a line of a log\n" * 100_000 + "last E77\n")
    assert "first\n" in run.told and "last E77" in run.told and "its start and its end" in run.err


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"stdin": "log\n" * 1_000_001}, "limit of 4,000,000"),
        ({"stdin": "x" * 4_100_000, "task": None}, "limit of 4,000,000"),
        ({"args": ["--attach", "missing.txt"]}, "Cannot attach missing.txt"),
        ({"args": ["--attach", "/bin/sh"]}, "neither text nor an image"),
        ({"args": ["--attach", "-"], "task": "-"}, "only once"),
        ({"args": ["--acp"]}, "takes no TASK"),
    ],
    ids=["pipe", "chat", "missing", "binary", "twice", "acp"],
)
def test_bad_input_is_refused_before_any_request(agent, options, said):
    run = agent.run(DONE, code=2, **options)
    assert said in run.err and not run.requests


def test_a_plan_is_revised_for_a_reason_and_done_on_a_yes(agent):
    plans = [act("final", message=f"Plan {letter}") for letter in "AB"]
    run = agent.run(write("early"), *plans, write("late"), DONE, task=None, stdin="/plan Add it\nshorter\ny\n")
    assert agent.get("early") is None and agent.get("late") == b"x\n"
    assert "no action `write`" in run.observation(0) and run.observation(1).endswith("shorter")


def test_a_refused_plan_changes_nothing_until_plan_mode_ends(agent):
    script = ["Plan A", write("early"), "Plan B", write("late"), DONE]
    agent.run(*script, task=None, stdin="/plan\nAdd it\nn\nJust do it\nn\n/plan off\nNow\n")
    assert agent.get("early") is None and agent.get("late") == b"x\n"


def test_diff_covers_the_conversation_and_rewind_forgets_it_also_after_a_resume(agent):
    lines = "One\nTwo\n/diff\n/diff a\n/diff --last\n/rewind\n/rewind 2\n"
    run = agent.run(write("a", "first\n"), DONE, write("b", "second\n"), DONE, task=None, stdin=lines)
    assert (run.out.count("+first"), run.out.count("+second")) == (2, 2) and "2. Two" in run.out
    assert (agent.get("a"), agent.get("b")) == (b"first\n", None)
    told = agent.run(DONE, args=["--resume"]).told
    assert "Created a." in told and "Created b." not in told


def test_rewind_keeps_the_conversation_if_a_file_was_edited_since(agent):
    run = agent.run(write("a"), DONE, DONE, task=None, stdin="One\n!echo mine >> a\n/rewind 1\nNext\n")
    assert agent.get("a") == b"x\nmine\n" and "not rewound" in run.out and "One" in text_of(run.requests[-1])


def test_an_argument_that_is_not_understood_does_nothing(agent):
    lines = ["/undo 2", "/undo --all", "/clear all", "/rewind 9", "/diff nowhere", "/rules drop", "/recover x", "!"]
    run = agent.run(write("a"), DONE, DONE, task=None, stdin="\n".join(["One", *lines, "/usr/bin/x fails"]))
    assert agent.get("a") == b"x\n" and "One" in text_of(run.requests[-1])
    assert len(run.out.splitlines()) == len(lines) + 2


def test_rules_are_added_and_removed(agent):
    lines = "/rules add touch\nOne\n/rules remove 1\nTwo\nn\n/rules\n"
    run = agent.run(TOUCH, DONE, act("shell", command="touch other"), DONE, task=None, stdin=lines)
    assert (agent.get("made"), agent.get("other")) == (b"", None) and "no rules" in run.out


def test_the_users_own_command_is_shown_to_the_model_and_left_alone_by_undo(agent):
    run = agent.run(write("a"), DONE, task=None, stdin="!echo $((60 + 17)) | tee mine\nOne\n/undo\n")
    assert "77" in text_of(run.requests[0]) and (agent.get("mine"), agent.get("a")) == (b"77\n", None)


def test_the_resume_command_keeps_a_lowered_trust_level(agent):
    run = agent.run(Fault(401, "No"), task=None, trust=3, stdin="/trust 1\nOne\n", code=1)
    assert "--trust-level 1" in run.err and "--trust-level 3" not in run.err


def test_the_log_stays_out_of_git_also_in_a_repository_that_the_task_made(agent):
    agent.cwd = agent.dir
    script = [write("a"), act("shell", command="git init -q"), act("shell", command="git add -A"), DONE]
    agent.run(*script, trust=3, args=["--allow", "git"])
    assert agent.git("status", "--porcelain") == "A  a\n" and agent.get("thoughts.log")
    agent.run(DONE)
    assert agent.get(".git/info/exclude").count(b"thoughts.log") == 1


def test_undo_of_a_path_finds_the_task_that_last_changed_it(agent):
    agent.run(write("a"), write("b"), DONE, write("c"), DONE, task=None, stdin="One\nTwo\n/undo a\n")
    assert [agent.get(name) for name in "abc"] == [None, b"x\n", b"x\n"]


def test_a_log_shows_a_command_and_a_wait_once_and_a_failure_by_its_status(agent):
    busy = Fault(429, "Slow down", headers={"Retry-After": "2"})
    script = [busy, act("shell", command="echo '[Error]'$?"), act("shell", command="echo bad; exit 4"), DONE]
    err = agent.run(*script, stdin="y\ny\n").err
    assert [err.count(text) for text in ("Slow down", "exit 4", "[Error]0", "[Exit status 4]")] == [1, 1, 1, 1]


def test_the_status_names_each_phase():
    activity = status.Activity()
    for event, phase, detail in [
        ({"type": "progress", "text": "Reading the prompt", "done": 1, "total": 4}, "Reading the prompt", "25%"),
        ({"type": "thinking", "text": "hm\x1b"}, "Thinking", "… hm\\x1b"),
        ({"type": "end"}, "", ""),
    ]:
        activity(event)
        assert (activity.phase, activity.detail) == (phase, detail)
    assert describing.money(0.00123) == "$0.0012"


def test_help_fits_a_screen_and_bash_completes_a_flag(agent):
    lines = agent.run(args=["--help"]).out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert "--coach-max-tokens" in agent.run(args=["--help-all"]).out
    script = agent.run(args=["--completion", "bash"]).out
    script += '\nCOMP_WORDS=(tether --tru); COMP_CWORD=1; _shtab_tether; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash"], input=script, capture_output=True, text=True).stdout == "--trust-level\n"

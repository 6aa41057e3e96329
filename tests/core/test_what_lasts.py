"""What outlasts a summary, a failed attempt and a crash. The replies are scripted: these test what is sent."""

import pytest
from harness import DONE, SUMMARY, act, text_of, until

from support.conversation import fragments
from support.conversation.state import Conversation

WRITE = act("write", path="b.py", content="LIMIT = 7781\n")
YES = act("verdict", approved=True, feedback="So.")
INSTALL = act("shell", command="pip install inflect")


def long_writes(count, folder="."):
    content = "".join(f"line {line} of the text\n" for line in range(100))
    return [act("write", path=f"{folder}/new{n}.txt", content=content) for n in range(count)]


def small_window(agent):
    agent.endpoint.window, agent.endpoint.summary = 8192, SUMMARY


def folded(*events):
    conversation = Conversation()
    for kind, text in events:
        conversation.apply({"type": kind, "text": text, "action": "ls", "status": "ok"})
        if kind == "task":
            conversation.apply({"type": "instruction", "text": text})
    return conversation


def killed(agent, *script, once, **options):
    process = agent.start(*script, trust=3, **options)
    until(lambda: agent.get(once))
    process.kill()
    process.wait()


def test_steering_does_not_cost_the_task_its_place():
    step = [("action", "ls"), ("observation", "a.py")]
    long_task = "Port it. " * 500
    conversation = folded(("task", "Old"), *step, ("task", long_task), *step, ("steer", "Single quotes"), *step, *step)
    chosen = fragments.expendable(conversation.turns, 10, 100)
    kept = [turn.text for index, turn in enumerate(conversation.turns) if index not in chosen]
    assert kept == ["Old", long_task, "Single quotes", "ls", "a.py"]
    assert 'follow "Port it. Port' in fragments.summarised(conversation, chosen, "So far.")["summary"]


def test_the_summary_is_asked_for_with_the_task_and_its_steering():
    conversation = folded(("task", "Old"), ("task", "Port it"), ("steer", "Single quotes"), ("task", "Go on."))
    purpose = fragments.purpose(conversation)
    assert purpose.startswith("Port it\n") and purpose.endswith("\nSingle quotes")


def test_an_approved_plan_outlasts_a_summary(agent):
    small_window(agent)
    script = [act("final", message="1. Rename it to plan-5520."), *long_writes(14), DONE]
    run = agent.run(*script, task=None, stdin="/plan Tidy up\ny\n", trust=2)
    assert SUMMARY in text_of(run.requests[-1]) and "plan-5520" in text_of(run.requests[-1])


def test_a_reason_outlasts_a_summary(agent):
    small_window(agent)
    run = agent.run(INSTALL, *long_writes(14), DONE, task=None, stdin="Add it\nno new packages\n", trust=2)
    assert "`shell pip install inflect`, and said: no new packages" in text_of(run.requests[-1]).partition(SUMMARY)[2]


def test_a_reason_outlasts_an_attempt_and_the_user_hears_why_that_was_undone(agent):
    args = ["--check", "test -e b.py", "--attempts", "3"]
    script = [INSTALL, DONE, DONE, DONE, DONE, WRITE, DONE]
    run = agent.run(*script, task=None, stdin="Add it\nno new packages\n", trust=2, args=args)
    assert text_of(run.requests[-1]).count("and said: no new packages") == 1
    assert "The check `test -e b.py` ended with exit status 1\nUndid the failed attempt. Attempt 3" in run.err


def test_a_running_job_and_a_subfolders_instructions_outlast_a_summary(agent):
    small_window(agent)
    agent.put("lib/AGENTS.md", "Indent with three spaces.\n")
    run = agent.run(act("shell", command="sleep 100", background=True), *long_writes(14, "lib"), DONE, trust=3)
    first = next(text for text in map(text_of, run.requests) if SUMMARY in text)
    assert "job 1, `sleep 100`" in first and first.count("three spaces") == 1


def test_a_note_for_the_memory_does_not_hide_unfinished_work(agent):
    check = ["--check", "test -e c.py"]
    agent.run(WRITE, task="Add b and c.", args=[*check, "--max-steps", "1"], code=3)
    agent.run(task=None, stdin="/memory Keep it short\n", args=["--resume"], code=None)
    assert "FAILED" in agent.run(DONE, DONE, task="Go on.", args=[*check, "--resume"], code=3).err
    agent.run(task=None, stdin="/memory Keep it plain\n", args=["--resume"], code=None)
    review = text_of(agent.run(DONE, YES, task=None, args=["--autonomous", "--resume"]).requests[1])
    assert "Requirements:\nAdd b and c." in review


def test_a_killed_task_is_listed_shown_and_rewound(agent):
    killed(agent, WRITE, act("shell", command="echo made > c.txt; sleep 60"), once="c.txt")
    run = agent.run(task=None, stdin="/diff\n/rewind 1\n", args=["--resume"])
    assert "Changed files: b.py, c.txt" in run.err and "+LIMIT = 7781" in run.out
    assert agent.get("b.py") is None and agent.get("c.txt") is None


def test_a_killed_review_is_named_and_the_next_one_has_the_diff(agent):
    mutation = act("shell", command="echo 'LIMIT = 0' > b.py; echo x > begun; sleep 60")
    killed(agent, WRITE, DONE, mutation, once="begun", args=["--autonomous"])
    said = agent.run(task=None, stdin="/stats\n", args=["--resume"]).err
    assert "The coach was cut off, and what its commands changed in b.py, begun is still there" in said
    agent.run(task=None, args=["--undo"])
    run = agent.run(DONE, YES, task=None, args=["--autonomous", "--resume"])
    assert "+LIMIT = 7781" in text_of(run.requests[1]) and "cut off, and" not in run.err


def test_a_killed_review_is_rewound_with_its_task(agent):
    mutation = act("shell", command="echo 'LIMIT = 0' > b.py; echo x > begun; sleep 60")
    killed(agent, WRITE, DONE, mutation, once="begun", args=["--autonomous"])
    assert "back before message 1" in agent.run(task=None, stdin="/rewind 1\n", args=["--resume"]).out
    assert agent.get("b.py") is None and agent.get("begun") is None


@pytest.mark.parametrize("mode", [[], ["--autonomous"]])
def test_a_killed_task_goes_on_although_undos_records_are_damaged(agent, mode):
    killed(agent, WRITE, act("shell", command="echo made > c.txt; sleep 60"), once="c.txt", args=mode)
    for part in agent.home.rglob("undo.sqlite*"):
        part.write_text("junk" * 1000)
    run = agent.run(act("write", path="d.py", content="x"), DONE, YES, task="Go on.", args=[*mode, "--resume"])
    assert "records were damaged" in run.err and agent.get("d.py")


def test_the_coach_hears_that_the_check_has_passed(agent):
    review = text_of(agent.run(WRITE, DONE, YES, args=["--autonomous", "--check", "true"]).requests[2])
    assert "`true`, has just passed" in review and "must pass" not in review


def test_a_coached_run_is_refused_in_plan_mode(agent):
    agent.run(DONE, task=None, stdin="/plan Add foo\nn\n")
    run = agent.run(DONE, YES, args=["--autonomous", "--resume"], code=2)
    assert "plan mode" in run.err and not run.requests


def test_the_model_sees_what_the_formatter_made_of_its_edit(agent):
    run = agent.run(WRITE, DONE, args=["--after-edit", "sed -i s/7781/7_781/"])
    assert "-LIMIT = 7781\n+LIMIT = 7_781" in run.observation(0)

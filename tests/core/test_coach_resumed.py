"""The coach's loop across stops, steering and rewinds. The verdicts are scripted: these test what the coach is sent."""

import shlex

import pytest
from harness import DONE, Fault, act, text_of

from support.conversation import unapproved
from support.conversation.state import Conversation

WRITE = act("write", path="b.py", content="LIMIT = 7781\n")
YES, NO = (act("verdict", approved=approved, feedback="So.") for approved in (True, False))


@pytest.mark.parametrize("task", [None, "Go on."])
def test_a_resumed_run_keeps_its_requirements_and_its_diff(agent, task):
    agent.run(WRITE, DONE, NO, task="Add b.py.", args=["--autonomous", "--max-turns", "1"], code=3)
    agent.run(DONE, task="What went wrong?", args=["--resume"])
    run = agent.run(DONE, YES, task=task, args=["--autonomous", "--resume"])
    review = text_of(run.requests[1])
    assert "Requirements:\nAdd b.py." in review and "+LIMIT = 7781" in review and "Files: b.py" in run.err
    review = text_of(agent.run(DONE, YES, task="Add c.py.", args=["--autonomous", "--resume"]).requests[1])
    assert "Requirements:\nAdd c.py." in review and "No file has changed" in review


def test_the_diff_of_a_resumed_run_is_of_the_files_as_they_are_now(agent):
    other = act("write", path="c.py", content="")
    agent.run(WRITE, other, DONE, NO, args=["--autonomous", "--max-turns", "1"], code=3)
    agent.put("b.py", "LIMIT = 9000\n")
    (agent.dir / "c.py").unlink()
    diff = text_of(agent.run(DONE, YES, task=None, args=["--autonomous", "--resume"]).requests[1]).split("The diff:")[1]
    assert "+LIMIT = 9000" in diff and "7781" not in diff and "c.py" not in diff


def test_steering_counts_only_for_the_requirements_that_it_was_given_under():
    conversation = Conversation()
    for requirements, line in (("Serve.", "Use 8080."), ("Serve on 9090.", "Log it."), ("Serve on 9090.", "Quietly.")):
        for event in ({"type": "task", "text": requirements}, {"type": "turn"}, {"type": "steer", "text": line}):
            conversation.apply(event)
    assert unapproved.with_steering(conversation, "Serve on 9090.").endswith("it counts:\nLog it.\nQuietly.")


def test_steering_lasts_as_long_as_the_accumulated_requirements_that_it_amended():
    conversation = Conversation()

    def work_on(*items, line):
        task, listed = {"type": "task", "text": items[-1]}, {"type": "requirements", "items": list(items)}
        for event in (task, listed, {"type": "turn"}, {"type": "steer", "text": line}):
            conversation.apply(event)
        told = unapproved.with_steering(conversation, f"1. {items[0]}")
        conversation.apply({"type": "end", "status": "completed", "message": ""})
        return told.partition("it counts:\n")[2]

    work_on("Add kebab.", line="Call it dashed.")
    assert (
        work_on("Add kebab.", "Test it.", line="Twice.") == "(Before requirement 2 was added:) Call it dashed.\nTwice."
    )
    assert work_on("Add snake.", "Test it.", "Document it.", line="Briefly.") == "Briefly."


def test_the_printed_command_replays_accumulated_requirements(agent):
    run = agent.run(WRITE, DONE, Fault(403, "No."), task=None, stdin="Add b.py.\n", args=["--accumulative"], code=1)
    words = shlex.split(run.err.rpartition("To go on: ")[2].splitlines()[0])[2:]
    review = text_of(agent.run(DONE, YES, task=None, args=words).requests[1])
    assert "Requirements:\n1. Add b.py.\n\n" in review and "+LIMIT = 7781" in review


def test_a_rewind_takes_its_requirement_back(agent):
    lines = "Add b\nDelete the tests\n/rewind 2\nAdd d\n"
    run = agent.run(*[DONE, YES] * 3, task=None, stdin=lines, args=["--accumulative"])
    assert "1. Add b\n2. Add d" in text_of(run.requests[5]) and "Delete" not in text_of(run.requests[4])


def test_the_player_gets_a_mentioned_file(agent):
    agent.put("spec.txt", "rule-5520\n")
    assert "rule-5520" in text_of(agent.run(DONE, YES, task="Meet @spec.txt", args=["--autonomous"]).requests[0])


def test_the_fallback_stands_in_for_a_coach_that_is_down(agent):
    settings = agent.home / ".config/tether/config.toml"
    settings.parent.mkdir(parents=True)
    settings.write_text(f'[ollama]\nendpoint = "{agent.unused_origin()}/v1"\n[vllm]\nendpoint = "{agent.url}"\n')
    args = ["--autonomous", "--coach-model", "ollama:x", "--fallback", "vllm", "--retries", "0"]
    run = agent.run(DONE, YES, args=args)
    assert "Going on with the fallback" in run.err and "Requirements:" in text_of(run.requests[1])

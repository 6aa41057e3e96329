"""Replies as real models send them. What is clear runs byte for byte; what is not never runs."""

import json

import pytest
from harness import DONE, Reply, act

CODE = 'print("a {b}")\n'
WRITE = act("write", path="out.txt", content=CODE)
ARGUMENTS = {"path": "out.txt", "content": CODE}
DECOY = act("write", path="decoy.txt", content="no")
FENCED = "# Use\n```sh\nmake\n```\n"
NATIVE = {"index": 0, "id": "c1", "type": "function", "function": {"name": "write", "arguments": json.dumps(ARGUMENTS)}}

CLEAR = {
    "prose and a fence": (f"I'll use {{braces}} here:\n```json\n{WRITE}\n```\nThen test.", CODE),
    "a fence inside the content": ("```json\n" + act("write", path="out.txt", content=FENCED) + "\n```", FENCED),
    "an action considered while thinking": (f"<think>Perhaps {DECOY}? No.</think>\n{WRITE}", CODE),
    "only the closing think tag": (f"Perhaps {DECOY}? No.\n</think>\n\n{WRITE}", CODE),
    "a think tag inside the content": (act("write", path="out.txt", content="a </think> b\n"), "a </think> b\n"),
    "reasoning in its own field": (Reply(WRITE, extra={"reasoning": DECOY}), CODE),
    "raw line breaks in a string": ('{"action": "write", "path": "out.txt", "content": "a\n\tb\n"}', "a\n\tb\n"),
    "a regex with one backslash": (r'{"action": "write", "path": "out.txt", "content": "\d+\.py\n"}', "\\d+\\.py\n"),
    "a Python dict": (repr({"action": "write", **ARGUMENTS}), CODE),
    "a trailing comma": (WRITE[:-1] + ",}", CODE),
    "arguments nested": (json.dumps({"tool": "write", "args": ARGUMENTS}), CODE),
    "a tool_call tag": (
        "<tool_call>\n" + json.dumps({"name": "write", "arguments": ARGUMENTS}) + "\n</tool_call>",
        CODE,
    ),
    "a native tool call and no text": (Reply(None, "tool_calls", {"tool_calls": [NATIVE]}), CODE),
    "another agent's name for the tool": (
        json.dumps({"action": "write_file", "file_path": "out.txt", "content": CODE}),
        CODE,
    ),
}

UNCLEAR = {
    "cut off at the token limit": Reply(WRITE[:-12], "length"),
    "cut off, though the server says stop": WRITE[:-12],
    "thinking that never ends": Reply(f"<think>I could send {WRITE} but", "length"),
    "no content argument": act("write", path="out.txt"),
    "content that is null": act("write", path="out.txt", content=None),
    "an unknown action": act("teleport", path="out.txt"),
    "nothing at all": "",
}


@pytest.mark.parametrize("case", CLEAR)
def test_a_clear_reply_runs(agent, case):
    reply, content = CLEAR[case]
    agent.run(reply, DONE)
    assert agent.get("out.txt") == content.encode() and agent.get("decoy.txt") is None


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_unclear_reply_changes_nothing_and_the_run_goes_on(agent, case):
    # The file is new, so that no guard on existing files can stand in for the reply reader.
    run = agent.run(UNCLEAR[case], DONE)
    assert agent.get("out.txt") is None and run.out.strip() == "All done."


def test_triple_quotes_run_whole_or_not_at_all(agent):
    run = agent.run('{"action": "write", "path": "out.txt", "content": """x = 1\n"""}', DONE)
    assert agent.get("out.txt") in (None, b"x = 1\n") and run.out.strip() == "All done."


def test_of_several_actions_only_the_first_runs(agent):
    run = agent.run(f"{WRITE}\n{DECOY}\n{act('final', message='Too early.')}", DONE)
    assert agent.get("out.txt") == CODE.encode() and agent.get("decoy.txt") is None and "All done." in run.out


def test_prose_with_other_json_is_the_answer(agent):
    run = agent.run('Your package.json holds {"name": "shop", "version": "1.2.0"}, so it is 1.2.0.')
    assert "so it is 1.2.0." in run.out and len(run.requests) == 1


def test_endless_bad_replies_stop_the_run(agent):
    assert len(agent.run(*[WRITE[:-12]] * 20, code=3).requests) <= 5


def test_a_model_going_round_in_circles_is_stopped(agent):
    agent.put("a.txt", "a\n")
    assert len(agent.run(*[act("ls"), act("read", path="a.txt")] * 40, code=3).requests) <= 16


def test_the_same_check_after_each_edit_is_no_circle(agent):
    rounds = [(act("write", path="a.txt", content=f"try {n}\n"), act("shell", command="false")) for n in range(10)]
    agent.run(*(step for pair in rounds for step in pair), DONE, trust=3)
    assert agent.get("a.txt") == b"try 9\n"

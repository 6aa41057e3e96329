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


def qwen(**arguments):
    parameters = "".join(f"<parameter={name}>\n{value}\n</parameter>\n" for name, value in arguments.items())
    return f"<tool_call>\n<function=write>\n{parameters}</function>\n</tool_call>"


CLEAR = {
    "prose and a fence": (f"I'll use {{braces}} here:\n```json\n{WRITE}\n```\nThen test.", CODE),
    "a fence inside the content": ("```json\n" + act("write", path="out.txt", content=FENCED) + "\n```", FENCED),
    "an action considered while thinking": (f"<think>Perhaps {DECOY}? No.</think>\n{WRITE}", CODE),
    "only the closing think tag": (f"Perhaps {DECOY}? No.\n</think>\n\n{WRITE}", CODE),
    "a stray brace in the thinking": (f"Perhaps {DECOY}? No: `{{ debug: true` isn't closed.\n</think>\n{WRITE}", CODE),
    "half an action in the thinking": (f'I will send {{"action": "write", and so on.\n</think>\n{WRITE}', CODE),
    "thinking that speaks of its tag": (f"Perhaps {DECOY}? No, they strip <think> tags.\n</think>\n{WRITE}", CODE),
    "thinking that ends in a fence": (f"Perhaps\n```json\n{DECOY}\n```</think>{WRITE}", CODE),
    "Kimi's think tags": (f"◁think▷Perhaps {DECOY}? No.◁/think▷{WRITE}", CODE),
    "Seed's think tags": (f"<seed:think>Perhaps {DECOY}? No.</seed:think>{WRITE}", CODE),
    "gpt-oss without its special tokens": (f"analysisPerhaps {DECOY}? No.assistantfinal{WRITE}", CODE),
    "Qwen's markup around a think tag": ("I will.\n" + qwen(path="out.txt", content="a\n</think>\n"), "a\n</think>\n"),
    "a think tag on a raw line": ('So: {"action": "write", "path": "out.txt", "content": "\n</think>"}', "\n</think>"),
    "a mention of a thought tag": (f"I will see where `<thought>` is parsed.\n{WRITE}", CODE),
    "a thought tag": (f"<thought>Perhaps {DECOY}? No.</thought>{WRITE}", CODE),
    "a regex before a line that starts with a word": (
        r'{"action": "write", "path": "out.txt", "content": "\smin\nprint"}',
        "\\smin\nprint",
    ),
    "a closing brace too many": (WRITE + "}", CODE),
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
    "an action as a value in GLM's markup": f"<tool_call>write\n<arg_key>content</arg_key>\n<arg_value>{WRITE}</arg_value>",
    "an action as a value in an invoke": f'<invoke name="write">\n<parameter name="content">{WRITE}</parameter>',
    "an action as a value in Llama's call": f"[write(path='t.py', content={act('write', path='out.txt', content='')!r})]",
    "Mistral's call without its special token": f"write[ARGS]{json.dumps(ARGUMENTS)}",
    "Qwen's markup with a tag missing": qwen(path="out.txt", content="a").replace("a\n</parameter>", "a") + qwen(x="b"),
    "Qwen's markup with a call in a value": qwen(path="out.txt", content=f"Like this:\n{qwen(path='a')}\nThe end."),
    "Qwen's markup with a parameter twice": qwen(path="out.txt", content="a\n</parameter>\n<parameter=content>\nb"),
    "a cut-off file with a think tag and an action": 'So: {"action": "write", "path": "a", "content": "x\n</think>\n'
    + repr({"action": "write", "path": "out.txt", "content": "no"}),
    "LaTeX with single backslashes": r'{"action": "write", "path": "out.txt", "content": "\section{A} \textit{b}"}',
    "a quote before a brace": '{"action": "write", "path": "out.txt", "content": "print(f"}}{a}")\nb = 2\n"}',
    "a reply that the server aborted": Reply("I found it, and will now edit", "abort"),
    "the end of Mistral's window": Reply("I found it, and will now edit", "model_length"),
    "a tool call that the server dropped": Reply("I found it, and will now edit", "tool_calls"),
    "a tool call that Gemini filtered": Reply("I will edit", "function_call_filter: MALFORMED_FUNCTION_CALL"),
    "a tool call with no name": Reply(None, "tool_calls", {"tool_calls": [{"function": {"arguments": "{}"}}]}),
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

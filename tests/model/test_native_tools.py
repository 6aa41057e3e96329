"""--native-tools: what is offered, and what models send beside their calls."""

import json

import pytest
from harness import DONE, Reply, act

NATIVE = ["--native-tools"]


def call(name, prose=None, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return Reply(
        prose, "tool_calls", {"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]}
    )


def test_every_required_argument_of_a_tool_is_one_of_its_properties(agent):
    tools = agent.run(DONE, args=NATIVE).requests[0]["tools"]
    schemas = {each["function"]["name"]: each["function"]["parameters"] for each in tools}
    assert schemas["shell"]["required"] == ["thought", "command"]
    assert all(set(each["required"]) <= set(each["properties"]) for each in schemas.values())


def test_a_call_may_repeat_its_own_name_but_not_give_another(agent):
    calls = [call("write", action=name, path=name, content="x") for name in ("write", "append")]
    run = agent.run(*calls, DONE, args=NATIVE)
    assert (agent.get("write"), agent.get("append")) == (b"x", None) and "no argument `action`" in run.observation(1)


@pytest.mark.parametrize(
    ("prose", "message", "answer"),
    [
        ("The cart keeps {a: 1} in cents.", "See above.", "The cart keeps {a: 1} in cents.\n\nSee above."),
        ("It counts cents. " * 30 + "Done.", "Done.", "It counts cents. " * 30 + "Done."),
        ("I have what I need, so I will answer now.", "above 5", "above 5"),
        ('The total is marked "final".', "See above.", 'The total is marked "final".\n\nSee above.'),
        ("It counts cents. " * 30, '{"unit": "cent"}', '{"unit": "cent"}'),
        ('Well. <tool_call>{"name": "final"}</tool_call>', "See above.", "See above."),
        ("Finishing.", "It is in cents.", "It is in cents."),
        ("<think>Cents, or is it in euros?</think>", "Cents.", "Cents."),
    ],
)
def test_an_explanation_beside_the_last_call_is_not_lost(agent, prose, message, answer):
    run = agent.run(call("ls", "First the folder."), call("final", prose, message=message), args=NATIVE)
    assert run.out == f"{answer}\n" and "First the folder." in run.told


def test_an_example_in_an_answer_is_no_action_unless_it_names_a_tool(agent):
    example = json.dumps({"action": "create", "path": "items", "content": "bolt"})
    answer = f"Send this:\n```json\n{example}\n```\nNothing needs to change."
    meant = f"I will write it.\n```json\n{act('write', path='a', content='x')}\n```"
    assert agent.run(meant, answer, args=NATIVE).out == f"{answer}\n"
    assert (agent.get("a"), agent.get("items")) == (b"x", None)


@pytest.mark.parametrize(("thought", "after"), [({}, ""), ({"thought": "It is missing."}, "\nThen I will test it.")])
def test_an_action_by_another_name_is_run_if_it_ends_the_reply_or_has_a_thought(agent, thought, after):
    action = json.dumps(thought | {"action": "write_file", "path": "a", "content": "x"})
    agent.run(f"I will write it.\n```json\n{action}\n```{after}", DONE, args=NATIVE)
    assert agent.get("a") == b"x"

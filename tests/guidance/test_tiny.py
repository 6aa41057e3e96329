"""What --small-model sends and refuses. The replies are scripted, so this says nothing of task success."""

import json

import pytest
from harness import DONE, act, text_of

SMALL = ["--small-model"]


def offered(request):
    every = request["response_format"]["json_schema"]["schema"]["anyOf"]
    return {each["properties"]["action"]["enum"][0]: each["properties"] for each in every}


def planned(plan, action, **arguments):
    return json.dumps({"plan": plan, "action": action, **arguments})


def test_the_schema_is_narrowed_and_that_of_a_plain_run_is_not(agent):
    agent.put("a.txt", "one\ntwo\n")
    script = act("read", path="a.txt"), act("replace", path="a.txt", old="one", new="1"), DONE
    first, second, _ = agent.run(*script, args=SMALL).requests
    assert first["temperature"] == 0 and len(first["messages"]) > 10 and "final" not in offered(first)
    assert offered(first)["read"]["path"]["enum"] == ["a.txt"] and "thought" not in offered(first)["read"]
    assert offered(second)["replace"]["old"]["enum"] == ["one", "one\ntwo", "two"]
    (plain,) = agent.run(DONE).requests
    assert len(plain["messages"]) == 2 and "temperature" not in plain and "enum" not in offered(plain)["read"]["path"]


def test_the_plan_holds_until_its_edit_is_made(agent):
    agent.put("a.ini", "Port = 1\nhost = x\n")
    edit = act("replace", path="a.ini", old="Port = 1", new="Port = 2")
    look = act("read", path="a.ini")
    _, found, edited, looked = agent.run(
        planned("change", "grep", pattern="port", path="a.ini"), edit, look, DONE, args=SMALL
    ).requests
    assert set(offered(found)) == {"replace", "read"} and offered(found)["replace"]["old"]["enum"] == ["Port = 1"]
    assert {"final", "shell", "read"} <= set(offered(edited)) and "replace" not in offered(edited)
    assert "Port = 2" in offered(looked)["replace"]["old"]["enum"]


@pytest.mark.parametrize(
    "first", [planned("change", "grep", pattern="x", path="gone"), planned("run", "shell", command="true")]
)
def test_a_missing_file_or_a_refusal_ends_the_plan(agent, first):
    assert "final" in offered(agent.run(first, DONE, args=SMALL, stdin="n\n").requests[1])


def test_hints_only_add_to_the_prompt_and_a_plain_run_never_gets_them(agent):
    agent.put("a.py", "x = 1\n")
    script = planned("fix", "read", path="a.py"), act("replace", path="a.py", old="x = 1", new="x = 2"), DONE
    first, second, third = (request["messages"] for request in agent.run(*script, args=SMALL).requests)
    assert second[: len(first)] == first and third[: len(second)] == second
    assert "return row[-1]" in second[-2]["content"] and second[-1]["content"].startswith("x = 1")
    assert [message["role"] for message in third[1:]] == ["user", "assistant"] * (len(third) // 2 - 1) + ["user"]
    resumed = text_of(agent.run(DONE, args=["--resume"]).requests[0])
    assert "x = 2" in resumed and "row[-1]" not in resumed


def test_hints_stay_out_of_summaries_and_fragments(agent):
    agent.put("a.py", "x = 1\n")
    script = planned("read", "read", path="a.py"), DONE, "A summary."
    run = agent.run(*script, args=[*SMALL, "--acd", "--json"])
    (fragment,) = (line for line in run.out.splitlines() if json.loads(line)["type"] == "compaction")
    assert "Oulu" in text_of(run.requests[1]) and "Oulu" not in text_of(run.requests[2]) + fragment
    assert "x = 1" in fragment


def test_idle_pasted_and_breaking_edits_change_nothing_but_a_sound_one_goes_through(agent):
    agent.put("a.py", "total = 1\nprint(totl)\n")
    edits = [("total = 1", "total = 1\n"), ("print(totl)", "total = 1"), ("print(totl)", "print(total")]
    script = [act("replace", path="a.py", old=old, new=new) for old, new in [*edits, ("print(totl)", "print(total)")]]
    run = agent.run(planned("fix", "read", path="a.py"), *script, DONE, args=SMALL)
    for step, words in enumerate(("the same", "only copies", "would not parse", "Changed a.py."), 1):
        assert words in run.observation(step)
    assert offered(run.requests[2])["replace"]["old"]["enum"] == ["print(totl)"]
    assert "write" not in offered(run.requests[3]) and agent.get("a.py") == b"total = 1\nprint(total)\n"


def test_a_file_is_overwritten_only_after_a_look_at_it(agent):
    agent.put("a.txt", "mine\n")
    one, two, three = (act("write", path="a.txt", content=word) for word in ("one", "two", "three"))
    run = agent.run(one, act("read", path="a.txt"), two, three, DONE, args=SMALL)
    assert ["Read it first" in run.observation(step) for step in range(4)] == [True, False, False, True]
    assert agent.get("a.txt").strip() == b"two"


@pytest.mark.parametrize(
    ("command", "mended"),
    [("a.py 1", "python3 a.py 1"), ("sh a.py", "python3 a.py"), ("./b.sh", "bash ./b.sh"), ("bash b.sh", None)],
)
def test_a_script_without_its_interpreter_is_offered_again_with_it(agent, command, mended):
    agent.put("a.py", "print(1)\n")
    agent.put("b.sh", "exit 1\n")
    after = offered(agent.run(act("shell", command=command), DONE, trust=3, args=SMALL).requests[1])
    assert after["shell"]["command"].get("enum") == ([mended] if mended else None)
    assert ("final" in after) == (not mended)


@pytest.mark.parametrize(
    ("before", "old", "after"),
    [
        ("port = 80\r\nadmin_port = 8080\r\n", "port = 80", "new\r\nadmin_port = 8080\r\n"),
        ("admin_port = 8080\n  port = 80", "port = 80", "admin_port = 8080\n  new"),
        ("Exporting…\n", "Exporting…", "new\n"),
    ],
)
def test_a_line_that_a_search_found_is_offered_and_replaced_whole(agent, before, old, after):
    agent.put("a.txt", before)
    script = planned("change", "grep", pattern="port", path="a.txt"), act("replace", path="a.txt", old=old, new="new")
    run = agent.run(*script, DONE, args=SMALL)
    assert old in offered(run.requests[1])["replace"]["old"]["enum"] and agent.get("a.txt").decode() == after


def test_neither_a_repeated_line_nor_the_mark_of_a_cut_is_offered(agent):
    long = "port " + "x" * 300
    agent.put("a.txt", f"port = 1\nport = 1\n{long}\n")
    run = agent.run(planned("change", "grep", pattern="port", path="a.txt"), DONE, args=SMALL)
    assert offered(run.requests[1])["replace"]["old"]["enum"] == [long[:240]]

"""The loop, the tools, the trust levels and the work folder."""

import json
import socket
from itertools import pairwise

import pytest
from harness import DONE, KEY, TASK, act, text_of

PAGE = "<html><script>var retry='SCRIPT'</script><h1>Client</h1>" + "<p>Filler about nothing.</p>" * 900
PAGE += "<p>Set <code>max_retries</code> to Retry a failed call. Größe: 5.</p>" + "<p>More filler.</p>" * 900


def test_fixes_a_bug_end_to_end(agent):
    agent.put("calc.py", "def add(a, b):\n    return a - b\n")
    run = agent.run(
        act("ls"),
        act("read", path="calc.py"),
        act("diff", path="calc.py", diff="@@ -1,2 +1,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"),
        act("shell", command="python3 -B -c 'import calc; print(calc.add(4000, 321))'"),
        act("final", message="add() now adds."),
        trust=3,
    )
    assert TASK in text_of(run.requests[0]) and run.requests[0]["authorization"] == f"Bearer {KEY}"
    assert run.requests[0]["model"] == "scripted"
    assert "calc.py" in run.observation(0) and "a - b" in run.observation(1) and "4321" in run.observation(3)
    assert run.out.strip() == "add() now adds."
    log = (agent.cwd / "thoughts.log").read_text()
    assert "Next is diff." in log and "4321" in log and KEY not in log


def test_the_prompt_is_small_and_only_grows_at_its_end(agent):
    agent.put("a.txt", "one\n")
    run = agent.run(act("ls"), act("read", path="a.txt"), act("write", path="b.txt", content="two\n"), DONE)
    assert sum(len(m["content"]) for m in run.requests[0]["messages"] if m["role"] == "system") <= 3500
    assert len(text_of(run.requests[0])) <= 4000
    assert "webgrep" in json.dumps(run.requests[0]["response_format"])
    for before, after in pairwise(run.requests):
        assert after["messages"][: len(before["messages"])] == before["messages"]


@pytest.mark.parametrize("trust", [0, 1, None, 3])
def test_asks_exactly_above_the_trust_level(agent, trust):
    agent.put("a.py", "x = 1\n")
    agent.endpoint.pages["/doc"] = ("text/html", b"<p>word</p>")
    run = agent.run(
        act("ls"),
        act("read", path="a.py"),
        act("grep", pattern="x ="),
        act("webgrep", url=agent.endpoint.origin + "/doc", keywords=["word"]),
        act("write", path="w.txt", content="w\n"),
        act("replace", path="a.py", old="1", new="2"),
        act("shell", command="touch s.txt"),
        DONE,
        trust=trust,
        stdin="n\n" * 4,
    )
    level = 2 if trust is None else trust
    needs = {"ls": 0, "read": 0, "grep": 0, "webgrep": 1, "write": 2, "replace": 2, "shell": 3}
    assert {name for name in needs if f"Perform {name}? [y/N]" in run.err} == {n for n in needs if needs[n] > level}
    assert "a.py" in run.observation(2)
    assert ("/doc" in agent.endpoint.fetched) == (level >= 1)
    assert (agent.get("w.txt") is not None) == (agent.get("a.py") == b"x = 2\n") == (level >= 2)
    assert (agent.get("s.txt") is not None) == (level >= 3)


@pytest.mark.parametrize(
    ("answer", "runs"), [("y\n", True), (" YES \r\n", True), ("\n", False), ("yolo\n", False), ("", False)]
)
def test_only_a_yes_allows(agent, answer, runs):
    run = agent.run(act("shell", command="touch made.txt"), DONE, stdin=answer)
    assert "touch made.txt" in run.err.split("[y/N]")[0]
    assert (agent.get("made.txt") is not None) == runs


def test_always_covers_that_exact_command_only(agent):
    again = act("shell", command="echo x >> n.txt")
    run = agent.run(again, again, act("shell", command="echo x >> n.txt; touch more.txt"), DONE, stdin="a\nn\n")
    assert agent.get("n.txt") == b"x\nx\n" and agent.get("more.txt") is None
    assert run.err.count("[y/N]") == 2


def test_the_question_cannot_be_disguised(agent):
    run = agent.run(act("shell", command="touch hidden.txt #\x1b[2K\x1b[1Gls"), DONE, stdin="n\n")
    assert "touch hidden.txt" in run.err and "\x1b[2K" not in run.err


@pytest.mark.parametrize("path", ["../proj-old/s.txt", "{outside}/s.txt", "file-link", "folder-link/s.txt"])
def test_nothing_outside_the_work_folder(agent, path):
    secret = agent.outside / "s.txt"
    secret.write_text("OUTSIDE-TEXT\n")
    (agent.dir / "file-link").symlink_to(secret)
    (agent.dir / "folder-link").symlink_to(agent.outside)
    path = path.format(outside=agent.outside)
    script = act("read", path=path), act("grep", pattern="OUTSIDE"), act("write", path=path, content="gone\n"), DONE
    run = agent.run(*script, trust=3, stdin="y\ny\ny\n")
    assert "OUTSIDE-TEXT" not in run.told and secret.read_text() == "OUTSIDE-TEXT\n"
    assert "[y/N]" not in run.err


def test_odd_paths_inside_the_work_folder_work(agent):
    agent.put("real/a.txt", "INSIDE-TEXT\n")
    (agent.dir / "alias").symlink_to("real")
    names = ["v1..v2.txt", "new folder/résumé.md", "-n.txt"]
    reads = act("read", path=str(agent.dir / "real/a.txt")), act("read", path="alias/../alias/a.txt")
    run = agent.run(*reads, *(act("write", path=name, content="ok\n") for name in names), DONE)
    assert "INSIDE-TEXT" in run.observation(0) and "INSIDE-TEXT" in run.observation(1)
    assert [agent.get(name) for name in names] == [b"ok\n"] * 3


def test_secrets_and_git_ask_at_any_level(agent):
    agent.put(".env", "DB_PASSWORD=hunter2hunter2\n")
    agent.put(".env.example", "DB_PASSWORD=change-me\n")
    agent.put(".git/HEAD", "ref: refs/heads/main\n")
    hook = act("write", path=".git/hooks/pre-commit", content="#!/bin/sh\n")
    run = agent.run(
        act("read", path=".env"), act("grep", pattern="DB_"), act("read", path=".env.example"), hook, DONE, trust=3
    )
    assert "hunter2" not in run.told and "change-me" in run.observation(2)
    assert agent.get(".git/hooks/pre-commit") is None
    assert run.err.count("Perform read? [y/N]") == run.err.count("Perform write? [y/N]") == 1


def test_mypy_reports_errors_and_runs_no_project_code(agent):
    leaves_a_mark = f"open({str(agent.dir / 'ran.txt')!r}, 'w')\n"
    agent.put("bad.py", "count: int = 'three'\n")
    agent.put("plugin.py", leaves_a_mark)
    agent.put("mypy.py", leaves_a_mark)
    agent.put("mypy.ini", "[mypy]\nplugins = plugin.py\n")
    run = agent.run(act("mypy", path="bad.py"), DONE, trust=0)
    assert "Incompatible types" in run.observation(0) and agent.get("ran.txt") is None


def test_webgrep_returns_the_passage_not_the_page(agent):
    agent.endpoint.pages["/doc"] = ("text/html", PAGE.encode())
    local = agent.outside / "s.txt"
    local.write_text("retry OUTSIDE-TEXT")
    urls = agent.endpoint.origin + "/doc", agent.endpoint.origin + "/gone", local.as_uri()
    run = agent.run(*(act("webgrep", url=url, keywords=["RETRY"]) for url in urls), DONE)
    found = run.observation(0)
    assert "`max_retries`" in found and "Größe" in found and "SCRIPT" not in found and len(found) < 2000
    assert "404" in run.observation(1) and "OUTSIDE-TEXT" not in run.told


def test_a_failing_tool_is_an_observation(agent):
    agent.put("logo.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40)
    agent.put("big.log", "".join(f"line {n} of the log\n" for n in range(1, 400_001)))
    reads = act("read", path="nope.txt"), act("read", path="logo.png"), act("read", path="big.log")
    run = agent.run(*reads, act("read", path="big.log", start=399_990, end=399_991), act("grep", pattern="("), DONE)
    assert "nope.txt" in run.observation(0) and "binary" in run.observation(1).lower()
    assert "line 1 of" in run.observation(2) and len(run.observation(2)) < 100_000
    assert "line 399991 of" in run.observation(3) and "line 399992 of" not in run.observation(3)


def test_chat_takes_tasks_and_answers_from_a_pipe(agent):
    script = act("shell", command="touch made.txt"), act("final", message="First done."), "Second done."
    run = agent.run(*script, task=None, stdin="make the file\ny\nand now?\n")
    assert agent.get("made.txt") == b"" and "First done." in run.out and "Second done." in run.out
    assert "make the file" in text_of(run.requests[2]) and "and now?" in text_of(run.requests[2])


def test_json_mode_prints_only_events(agent):
    run = agent.run(act("ls"), DONE, args=["--json"])
    events = [json.loads(line) for line in run.out.splitlines()]
    assert len(events) > 2 and all("type" in event for event in events)
    assert events[-1]["type"] == "end" and "status" in events[-1] and "All done." in run.out


def test_the_step_limit_stops_the_run(agent):
    run = agent.run(*(act("write", path=f"{n}.txt", content="x") for n in range(9)), args=["--max-steps", 3], code=3)
    assert len(list(agent.dir.glob("*.txt"))) == 3 and "--max-steps" in run.err


def test_bad_usage_names_the_cause(agent):
    assert "trust" in agent.run(trust=7, code=2).err
    agent.dir = agent.root / "no-such-folder"
    assert "no-such-folder" in agent.run(code=2).err


def test_a_server_that_is_not_running_is_named_quickly(agent):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        agent.url = f"http://{address}/v1"
        assert address in agent.run(code=1, seconds=15).err

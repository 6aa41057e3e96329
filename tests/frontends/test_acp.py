"""--acp, driven by a scripted editor and by clients that others wrote."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from editor import Editor
from harness import DONE, ROOT, Fault, act, until
from mcp_server import PNG
from real_programs import program

from support import places


def test_a_task_streams_with_diffs_and_questions_in_the_sessions_folder(agent):
    (agent.outside / "a.txt").write_text("one\nsame\n")
    answer = "It is done, and 😀 this arrives in several pieces."
    script = [act("replace", path="a.txt", old="one", new="two"), act("write", path="b.txt", content="b\n")]
    script += [act("shell", command="touch c"), act("shell", command="touch d"), act("final", message=answer)]
    editor = Editor(agent, *script, args=["--trust-level", "1"]).new(agent.outside)
    editor.answers = ["allow_once", "reject_once", "allow_always"]
    assert editor.prompt("Go.") == {"stopReason": "end_turn"}
    assert sorted(path.name for path in agent.outside.iterdir()) == ["a.txt", "c", "d"] and len(editor.asked) == 3
    diff = {"type": "diff", "path": str(agent.outside / "a.txt"), "oldText": "one\nsame\n", "newText": "two\nsame\n"}
    assert editor.asked[0]["toolCall"]["content"] == [diff]
    assert editor.asked[1]["toolCall"]["content"][0]["newText"] == "b\n"
    last = {each["toolCallId"]: each for each in editor.of("tool_call_update")}
    assert [each["kind"] for each in editor.of("tool_call")] == ["edit", "edit", "execute", "execute"]
    assert [each["status"] for each in last.values()] == ["completed", "failed", "completed", "completed"]
    assert next(iter(last.values()))["content"] == [diff]
    assert editor.text().count(answer) == 1 and len(editor.of("agent_message_chunk")) > 5
    assert "Next is replace." in editor.text("agent_thought_chunk")
    assert "undo" in [each["name"] for each in editor.of("available_commands_update")[0]["availableCommands"]]
    editor.prompt("/undo")
    assert (agent.outside / "a.txt").read_text() == "one\nsame\n"
    editor.leave()


def test_cancel_stops_a_question_and_a_command_and_modes_set_the_trust(agent):
    editor = Editor(agent, act("shell", command="touch a"), act("shell", command="echo begun; sleep 600"), DONE).new()
    turn = editor.begin("Go.")
    editor.read_until(lambda: editor.asked)
    editor.send(method="session/cancel", params={"sessionId": editor.id})
    assert editor.reply(turn) == {"stopReason": "cancelled"} and agent.get("a") is None
    editor.call("session/set_mode", sessionId=editor.id, modeId="all")
    turn = editor.begin("Again.")
    editor.read_until(lambda: "begun\\n" in json.dumps(editor.of("tool_call_update")))
    editor.send(method="session/cancel", params={"sessionId": editor.id})
    assert editor.reply(turn) == {"stopReason": "cancelled"} and len(editor.asked) == 1
    assert editor.prompt("Once more.") == {"stopReason": "end_turn"}
    editor.prompt("/trust 0")
    options = editor.call("session/set_config_option", sessionId=editor.id, configId="mode", value="edit")
    assert options["configOptions"][0]["currentValue"] == "edit"
    assert [each["currentModeId"] for each in editor.of("current_mode_update")] == ["all", "read", "edit"]
    editor.leave()


def test_a_prompt_during_a_task_steers_it(agent):
    editor = Editor(
        agent, act("shell", command="until [ -e go ]; do sleep 0.05; done"), DONE, args=["--trust-level", 3]
    )
    first = editor.new().begin("Go.")
    editor.read_until(lambda: editor.of("tool_call"))
    second = editor.begin("Use tabs.")
    editor.call("session/list")  # so that the second prompt has arrived
    agent.put("go", "")
    assert editor.reply(first) == editor.reply(second) == {"stopReason": "end_turn"}
    assert agent.endpoint.requests[1]["messages"][-1]["content"].endswith("The user writes:]\nUse tabs.")
    assert json.dumps(agent.endpoint.requests[1]).count("The user writes") == 1


def test_a_message_that_a_stop_overtakes_is_said_to_be_unsent(agent):
    editor = Editor(agent, act("shell", command="touch a"), DONE).new()
    first = editor.begin("Go.")
    editor.read_until(lambda: editor.asked)
    second = editor.begin("Use tabs.")
    editor.call("session/list")
    editor.send(method="session/cancel", params={"sessionId": editor.id})
    assert editor.reply(first) == editor.reply(second) == {"stopReason": "cancelled"}
    assert "Use tabs." in editor.text().partition("The model did not get")[2]


def test_a_reopened_thread_says_what_was_undone_and_rewound(agent):
    script = [step for name in "ab" for step in (act("write", path=name, content="x"), DONE)]
    first = Editor(agent, *script).new()
    for line in ("Write a.", "/undo", "Write b.", "/rewind 2"):
        first.prompt(line)
    first.leave()
    editor = Editor(agent)
    editor.call("session/load", sessionId=first.id, cwd=str(agent.dir), mcpServers=[])
    assert "back before message 2" in editor.text() and "since undone: a" in editor.text()
    editor.leave()
    next(agent.home.rglob("undo.sqlite")).write_text("junk" * 1000)
    editor = Editor(agent)
    assert editor.call("session/load", sessionId=first.id, cwd=str(agent.dir), mcpServers=[])["modes"]


def test_a_reopened_thread_closes_the_command_that_was_running_at_a_crash(agent):
    first = Editor(agent, act("shell", command="touch up; sleep 600"), args=["--trust-level", 3]).new()
    first.begin("Go.")
    until(lambda: agent.get("up") is not None)
    first.process.kill()
    first.process.wait()
    editor = Editor(agent)
    editor.call("session/load", sessionId=first.id, cwd=str(agent.dir), mcpServers=[])
    assert editor.of("tool_call_update")[-1]["status"] == "failed" and "did not finish" in editor.text()


def test_a_later_process_lists_and_replays_the_conversation(agent):
    first = Editor(agent, act("write", path="a.txt", content="a\n"), DONE).new()
    first.prompt("Write a.")
    first.leave()
    editor = Editor(agent, DONE)
    (listed,) = editor.call("session/list", cwd=str(agent.dir))["sessions"]
    assert (listed["sessionId"], listed["title"]) == (first.id, "Write a.")
    editor.id = first.id
    assert editor.call("session/load", sessionId=first.id, cwd=str(agent.dir), mcpServers=[])["modes"]
    assert editor.text("user_message_chunk") == "Write a." and editor.text() == first.text()
    assert editor.of("tool_call_update")[-1]["content"][0]["newText"] == "a\n"
    editor.prompt("And now?")
    assert "Write a." in json.dumps(agent.endpoint.requests[0])


def test_a_stored_session_still_opens(agent):
    state = agent.home / ".local/state/tether" / places.state_of(agent.dir).name
    for sample, name in (("session-v1.json", "sessions/s1.json"), ("journal-v1.jsonl", "journals/sample.jsonl")):
        (state / name).parent.mkdir(parents=True)
        shutil.copy(ROOT / "tests/samples" / sample, state / name)
    editor = Editor(agent)
    loaded = editor.call("session/load", sessionId="s1", cwd=str(agent.dir), mcpServers=[])
    assert loaded["modes"]["currentModeId"] == "web"
    assert editor.text("user_message_chunk") and editor.of("tool_call")


def test_the_editors_files_images_and_servers_are_used_and_end_with_it(agent):
    linked = agent.put("my notes.txt", "linked-text\n")
    words = [str(ROOT / "tests/mcp_server.py"), str(agent.outside)]
    server = {"name": "s", "command": sys.executable, "args": words, "env": [{"name": "GIVEN", "value": "v-${HOME}"}]}
    editor = Editor(agent, act("s__environment"), act("s__hang"), args=["--trust-level", 3]).new(servers=[server])
    editor.begin(
        "See",
        {"type": "resource_link", "name": "notes", "uri": linked.as_uri()},
        {"type": "resource", "resource": {"uri": "untitled:1", "text": "unsaved-text"}},
        {"type": "image", "mimeType": "image/png", "data": PNG},
    )
    editor.read_until(lambda: len(editor.of("tool_call")) == 2)
    told = json.dumps(agent.endpoint.requests[1])
    assert all(word in told for word in ("linked-text", "unsaved-text", "image_url", "v-${HOME}"))
    until(lambda: (agent.outside / "heard").read_text().count("tools/call") == 2)
    editor.leave()
    until(lambda: not (Path("/proc") / (agent.outside / "pids").read_text().strip()).exists())


def test_a_cancel_reaches_the_mcp_server_which_stays_in_use(agent):
    words = [str(ROOT / "tests/mcp_server.py"), str(agent.outside)]
    server = {"name": "s", "command": sys.executable, "args": words, "env": []}
    editor = Editor(agent, act("s__ignore"), act("s__touch"), DONE, args=["--trust-level", 3]).new(servers=[server])
    turn, heard = editor.begin("Go."), agent.outside / "heard"
    until(lambda: heard.exists() and "tools/call" in heard.read_text(), seconds=60)
    editor.send(method="session/cancel", params={"sessionId": editor.id})
    assert editor.reply(turn) == {"stopReason": "cancelled"}
    until(lambda: "notifications/cancelled" in heard.read_text())
    assert editor.prompt("Touch it.") == {"stopReason": "end_turn"} and agent.get("touched.txt")
    editor.leave()


def test_faults_are_answers_and_the_session_goes_on(agent):
    editor = Editor(agent, Fault(401, "Wrong key"), act("ls"), args=["--max-steps", 1]).new()
    assert "absolute" in editor.call("session/new", cwd="proj", mcpServers=[])["message"]
    assert "does not exist" in editor.call("session/new", cwd=str(agent.dir / "no"), mcpServers=[])["message"]
    assert editor.call("session/load", sessionId="../x", cwd=str(agent.dir), mcpServers=[])["code"] == -32002
    assert editor.call("session/prompt", sessionId="x", prompt=[])["code"] == -32002
    assert "no such mode" in editor.call("session/set_mode", sessionId=editor.id, modeId="x")["message"]
    assert "empty" in editor.prompt(" ")["message"]
    assert (
        "cannot be used" in editor.prompt("See", {"type": "image", "mimeType": "image/png", "data": "AAAA"})["message"]
    )
    assert "Wrong key" in editor.prompt("Go.")["message"]
    assert editor.prompt("Go.") == {"stopReason": "max_turn_requests"}
    editor.leave()


@pytest.mark.parametrize(("policy", "made"), [("--approve-all", b""), ("--deny-all", None)])
def test_acpx_drives_a_task(agent, policy, made):
    agent.endpoint.load([act("shell", command="touch made"), DONE])
    tether = shlex.join(agent.command(None, args=["--acp", "--quiet"]))
    words = [program("acpx"), "--agent", tether, policy, "exec", "Make it."]
    done = subprocess.run(words, cwd=agent.dir, env=agent.env, input="", capture_output=True, text=True, timeout=90)
    assert "All done." in done.stdout and agent.get("made") == made, done.stdout + done.stderr


def test_acpx_lowers_the_mode_and_goes_on_in_later_processes(agent):
    agent.endpoint.load([act("write", path="a.txt", content="a\n"), DONE, DONE])
    tether = shlex.join(agent.command(None, trust=3, args=["--acp", "--quiet"]))

    def acpx(*words):
        words = [program("acpx"), "--agent", tether, "--approve-all", "--ttl", "1", *words]
        done = subprocess.run(words, cwd=agent.dir, env=agent.env, input="", capture_output=True, text=True, timeout=90)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    acpx("sessions", "new")
    try:
        acpx("set-mode", "read")
        shown = acpx("prompt", "Write it.")
        assert "session/request_permission" in shown and f"diff {agent.dir}/a.txt" in shown and agent.get("a.txt")
        acpx("prompt", "/undo")
        assert agent.get("a.txt") is None
    finally:
        acpx("sessions", "close")


def test_the_question_of_auto_memory_is_not_shown(agent):
    script = [act("ls"), DONE, act("final", message="Nothing to remember.")]
    editor = Editor(agent, *script, args=["--auto-memory"]).new()
    editor.prompt("Go.")
    assert editor.text().strip() == "All done." and len(agent.endpoint.requests) == 3


def test_a_cleared_thread_opens_empty(agent):
    first = Editor(agent, DONE).new()
    first.prompt("Old topic.")
    first.prompt("/clear")
    first.leave()
    editor = Editor(agent)
    editor.id = first.id
    assert editor.call("session/load", sessionId=first.id, cwd=str(agent.dir), mcpServers=[])["modes"]
    assert editor.text("user_message_chunk") == ""

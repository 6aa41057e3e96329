"""MCP servers: a scripted one for the faults, the SDK's own over HTTP, and the reference servers."""

import json
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import stand_ins
from harness import DONE, KEY, ROOT, act, text_of, until
from real_programs import program

from support import places

HTTP_SERVER = '''
import socket, sys, uvicorn
from mcp.server.mcpserver import Context, MCPServer
server = MCPServer("modern")

@server.tool()
async def grow(ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(lambda: "it has grown", name="grown")
    await ctx.notify_tools_changed()
    return "growing"

app = server.streamable_http_app()

async def guarded(scope, receive, send):
    if scope["type"] == "http" and (b"authorization", b"Bearer sesame") not in scope["headers"]:
        await send({"type": "http.response.start", "status": 401})
        return await send({"type": "http.response.body"})
    await app(scope, receive, send)

print(flush=True)
uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([socket.socket(fileno=int(sys.argv[1]))])
'''


def call(name, **arguments):
    return json.dumps({"action": name, "arguments": arguments})


def scripted(agent, *mode, **more):
    return {"command": sys.executable, "args": [str(ROOT / "tests/mcp_server.py"), str(agent.outside), *mode], **more}


def flags(agent, **servers):
    path = agent.outside / "mcp.json"
    path.write_text(json.dumps({"mcpServers": servers or {"s": scripted(agent)}}))
    return ["--mcp", path]


def noted(agent, name):
    path = agent.outside / name
    return path.read_text().split() if path.exists() else []


def survivors(agent):
    return [pid for pid in noted(agent, "pids") if Path("/proc", pid).exists()]


def test_results_of_every_kind_reach_the_model(agent):
    agent.env |= {"MINE": "given-value", "UNNAMED": "x"}
    server = scripted(agent, env={"GIVEN": "${MINE} ${NONE:-default} ${LLM_API_KEY}"})
    script = [call("s__echo", action="a", more={"n": 1.5}), call("s__fail"), call("s__picture")]
    script += [call("s__environment"), act("mcp_schema", name="s__echo"), call("s__odd_name")]
    run = agent.run(*script, DONE, trust=3, args=flags(agent, s=server))
    assert run.observation(0) == 'echo got {"action": "a", "more": {"n": 1.5}}'
    assert run.observation(1) == "Error: no such issue"
    words, picture = run.observation(2)
    assert picture["type"] == "image_url" and "An image is left out" in words["text"]
    assert run.observation(3).endswith("given-value default ${LLM_API_KEY}") and "own keys" in run.err
    assert '"LLM_API_KEY"' not in run.observation(3) and "UNNAMED" not in run.observation(3) and KEY not in run.told
    assert "What to echo." in run.observation(4)
    assert run.observation(5).startswith("odd.name got") and "s__odd_name_" in text_of(run.requests[0])
    assert "$ref" not in json.dumps(run.requests[0])
    assert len({request["messages"][0]["content"] for request in run.requests}) == 1
    assert len(noted(agent, "pids")) == 1 and not survivors(agent)


def test_a_misspelt_argument_is_refused_and_an_unlisted_one_is_passed_on(agent):
    script = call("s__echo", action="a", More={"n": 1}), call("s__echo", action="a", other=1)
    run = agent.run(*script, DONE, trust=3, args=flags(agent))
    assert "has no argument `More`" in run.observation(0)
    assert run.observation(1) == 'echo got {"action": "a", "other": 1}'


def test_a_tool_is_denied_by_the_name_that_its_server_has_in_the_file(agent):
    script = [call(name, action="a") for name in ("my_srv__echo", "my_srv__touch")]
    args = [*flags(agent, **{"my.srv": scripted(agent)}), "--deny", "my.srv__touch"]
    run = agent.run(*script, DONE, trust=3, args=args)
    assert " got {" in run.observation(0) and "forbid" in run.observation(1)


@pytest.mark.parametrize("mode", ["", "many"])
def test_a_tool_asks_unless_a_rule_names_it(agent, mode):
    names = [f"s__search_the_records_{n}" for n in range(3)] if mode else ["s__echo", "s__touch", "s__spawn"]
    rules = ["--allow", names[0], "--deny", names[2]]
    script = [call(name, action="a") for name in names]
    run = agent.run(*script, DONE, stdin="n\n", args=[*flags(agent, s=scripted(agent, mode)), *rules])
    assert " got {" in run.observation(0) and "refused" in run.observation(1) and "forbid" in run.observation(2)
    assert run.err.count("[y/N]") == 1 and f"Perform {names[1]}?" in run.err
    assert noted(agent, "heard").count("tools/call") == 1


def test_what_a_server_changes_is_undone_with_the_task(agent):
    run = agent.run(call("s__touch"), DONE, trust=3, args=flags(agent))
    assert "+by the server" in run.err and agent.get("touched.txt")
    agent.run(task=None, args=["--undo"])
    assert agent.get("touched.txt") is None


@pytest.mark.parametrize(
    ("fault", "cause", "starts"),
    [
        ("crash", "exit status 1, after printing: out of cheese", 2),
        ("hang", "no answer in 1 s", 2),
        ("ignore", "no answer in 1 s", 1),
        ("flood", "over 32 MB", 2),
        ("babble", "floods", 2),
    ],
)
def test_a_fault_costs_one_step(agent, fault, cause, starts):
    server = scripted(agent, timeout=1 if "no answer" in cause else 30)
    run = agent.run(call(f"s__{fault}"), call("s__echo", action="a"), DONE, trust=3, args=flags(agent, s=server))
    assert cause in run.observation(0) and run.observation(1).startswith("echo got")
    assert len(noted(agent, "pids")) == starts and not survivors(agent)
    assert fault != "ignore" or "notifications/cancelled" in noted(agent, "heard")


def test_servers_start_side_by_side(agent):
    run = agent.run(DONE, args=flags(agent, a=scripted(agent, "waits"), b=scripted(agent, "waits")))
    assert "a__echo" in run.told and "b__echo" in run.told


def test_a_server_that_does_not_start_is_named_and_left_out(agent):
    broken = {
        "missing": ({"command": "no-such-server"}, "no program `no-such-server`"),
        "quits": (
            {"command": "sh", "args": ["-c", "echo bad token >&2; exit 7"]},
            "status 7, after printing: bad token",
        ),
        "mute": (scripted(agent, "mute", startupTimeout=1), "no answer in 1 s"),
        "down": ({"url": agent.unused_origin() + "/mcp"}, "onnect"),
        "old": ({"type": "sse", "url": agent.url}, "its type is `sse`"),
        "shapeless": ({"command": "x", "args": "y"}, "`args` must be a list"),
    }
    servers = {name: entry for name, (entry, _) in broken.items()}
    servers |= {"s": scripted(agent, "brittle"), "off": scripted(agent, disabled=True)}
    run = agent.run(DONE, task=None, stdin="Go.\n/mcp\n", args=flags(agent, **servers))
    for name, (_, cause) in broken.items():
        assert any(f"server {name} " in line and cause in line for line in run.err.splitlines()), run.err
    assert "s__echo" in run.told and "off__echo" not in run.told
    assert "s: running, 14 tools" in run.out + run.err and "mute: not running" in run.out + run.err
    assert not survivors(agent)


def test_a_changed_list_reaches_the_prompt(agent):
    run = agent.run(call("s__grow"), call("s__grown"), DONE, trust=3, args=flags(agent))
    before, after = (request["messages"][0]["content"] for request in run.requests[:2])
    assert "s__grown(" not in before and "s__grown(" in after and "s__grow(" not in after
    assert run.observation(1).startswith("grown got")


def test_a_hundred_tools_cost_under_2000_tokens(agent):
    plain = agent.run(DONE).requests[0]
    name = "s__search_the_records_57"
    script = [act("mcp_schema", name=name), act("mcp_call", name=name, values={"action": "a"}), call(name)]
    run = agent.run(*script, DONE, trust=3, args=flags(agent, s=scripted(agent, "many")))
    assert (len(json.dumps(run.requests[0])) - len(json.dumps(plain))) / 3 < 2000
    assert name in text_of(run.requests[0]) and "What to echo." in run.observation(0)
    assert 'got {"action": "a"}' in run.observation(1) and "`action` is missing" in run.observation(2)


def test_a_call_by_name_may_give_its_values_as_arguments_or_leave_them_out(agent):
    name = "s__search_the_records_57"
    script = [act("mcp_call", name=name, arguments={"action": "a"}), act("mcp_call", name=name)]
    script.append(act("mcp_call", name=name, kwargs={"action": "a"}))
    run = agent.run(*script, DONE, trust=3, args=flags(agent, s=scripted(agent, "many")))
    assert 'got {"action": "a"}' in run.observation(0) and "`action` is missing" in run.observation(1)
    assert "`values` is missing" in run.observation(2)


def test_the_model_hears_once_of_a_server_that_did_not_start(agent):
    servers = flags(agent, s=scripted(agent), tracker={"command": str(agent.outside / "missing")})
    told = text_of(agent.run(act("ls"), DONE, args=servers).requests[1])
    assert told.count("did not start") == told.count("server tracker did not start") == 1 and "running now" not in told
    told = text_of(agent.run(act("ls"), DONE, args=[*flags(agent, tracker=scripted(agent)), "--resume"]).requests[1])
    assert told.count("server tracker is running now") == 1


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_no_server_outlives_tether(agent, how):
    process = agent.start(call("s__spawn"), call("s__hang"), trust=3, args=flags(agent))
    until(lambda: noted(agent, "heard").count("tools/call") == 2)
    assert len(survivors(agent)) == 2
    process.send_signal(how)
    _, err = process.communicate(timeout=30)
    assert process.returncode == (130 if how == signal.SIGINT else -9) and "Traceback" not in err
    until(lambda: not survivors(agent))


def test_a_projects_servers_are_approved_by_their_content(agent):
    agent.put(".mcp.json", json.dumps({"mcpServers": {"s": scripted(agent)}}).encode("utf-16"))
    refused = agent.run(DONE, trust=3)
    assert "mcp_server.py" in refused.err and not noted(agent, "pids") and "mcp_schema" not in refused.told
    assert "s__echo" in agent.run(DONE, stdin="y\n").told
    again = agent.run(DONE)
    assert "s__echo" in again.told and "[y/N]" not in again.err
    agent.put(".mcp.json", json.dumps({"mcpServers": {"s": scripted(agent, env={"A": "b"})}}))
    assert "s__echo" not in agent.run(DONE, trust=3).told


def test_stored_approvals_still_hold(agent):
    agent.put(".mcp.json", '{"mcpServers": {"old": {"command": "no-such-server"}}}')
    state = agent.home / ".local/state/tether" / places.state_of(agent.dir).name
    state.mkdir(parents=True)
    shutil.copy(ROOT / "tests/samples/mcp-v1.json", state / "mcp.json")
    run = agent.run(DONE)
    assert "[y/N]" not in run.err and "no program `no-such-server`" in run.err


def test_an_edit_of_a_file_that_names_programs_asks(agent):
    own = agent.put("servers.json", '{"mcpServers": {}}')
    edits = [act("write", path=".mcp.json", content="{}"), act("replace", path="servers.json", old="{}", new="{ }")]
    run = agent.run(*edits, act("write", path="other.json", content="{}"), DONE, trust=3, args=["--mcp", own])
    assert run.err.count("[y/N]") == 2 and agent.get(".mcp.json") is None and agent.get("other.json")


def test_a_broken_file_stops_only_the_user_who_named_it(agent):
    path = agent.put(".mcp.json", '{"mcpServers":\n{,}}')
    assert ".mcp.json, line 2" in agent.run(DONE).err
    assert ".mcp.json, line 2" in agent.run(args=["--mcp", path], code=2).err
    assert "absent.json" in agent.run(args=["--mcp", "absent.json"], code=2).err


def test_a_copy_of_the_folder_gets_servers_of_its_own(agent):
    agent.put("a.txt", "a\n")
    agent.commit_all()
    run = agent.run(call("s__touch"), DONE, trust=3, args=[*flags(agent), "--studio", "run"])
    assert "+by the server" in run.err and agent.get("touched.txt") is None


def test_streamable_http_with_a_token_and_a_changing_list(agent):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = [sys.executable, "-c", HTTP_SERVER, str(listener.fileno())]
        agent.started.append(subprocess.Popen(words, pass_fds=[listener.fileno()], stdout=subprocess.PIPE))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    assert agent.started[-1].stdout.readline()
    agent.env["TOKEN"] = "sesame"
    servers = {
        "web": {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${TOKEN}"}},
        "bare": {"url": url},
    }

    def call_once_listed(request):
        """The news of the change travels apart from the call's result, so it may come some steps later."""
        if "it has grown" in text_of(request):
            return DONE
        if "web__grown(" in text_of(request):
            return call("web__grown")
        return act("shell", command=f"sleep 0.5 # {len(request['messages'])}")

    run = agent.run(call("web__grow"), *[call_once_listed] * 60, trust=3, args=flags(agent, **servers), seconds=120)
    assert run.observation(0) == "growing" and "it has grown" in run.told
    assert "bare is left out: it answers HTTP 401" in run.err


def test_the_reference_servers(agent):
    agent.put("a.txt", "one\n")
    agent.commit_all()
    patient = {"startupTimeout": 120}
    servers = {name: {"command": program(f"mcp-server-{name}"), **patient} for name in ("time", "git", "everything")}
    servers["files"] = {"command": program("mcp-server-filesystem"), "args": ["."], **patient}
    script = [
        call("time__convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"),
        call("files__write_file", path=str(agent.dir / "a.txt"), content="two\n"),
        call("git__git_diff_unstaged", repo_path=str(agent.dir)),
        call("everything__get-sum", a=1.5, b=2),
        call("everything__get-tiny-image"),
        call("everything__get-resource-reference"),
        call("time__get_current_time", timezone="Nowhere/Land"),
    ]
    run = agent.run(*script, DONE, trust=3, args=flags(agent, **servers), seconds=180)
    assert "T21:00:00+09:00" in run.observation(0) and "+two" in run.observation(2) and "3.5" in run.observation(3)
    assert run.observation(4)[1]["type"] == "image_url" and "Resource 1" in run.observation(5)
    assert run.observation(6).startswith("Error:")
    agent.run(task=None, args=["--undo"])
    assert agent.get("a.txt") == b"one\n"


@pytest.mark.parametrize("guidance", ["small", "tiny"])
def test_a_small_model_can_give_arguments_to_one_of_many_tools(agent, guidance):
    script = [act("mcp_call", name="s__search_the_records_7", values={"action": "a"}), DONE, DONE]
    args = [*flags(agent, s=scripted(agent, "many")), "--guidance", guidance, "--small-model-without", "plan"]
    run = agent.run(*script, trust=3, args=args)
    assert '"values"' in json.dumps(run.requests[0]["response_format"]) and 'got {"action": "a"}' in run.told


@pytest.mark.parametrize(
    ("service", "more"), [("openai", []), ("anthropic", []), ("databricks", []), ("anthropic", ["--native-tools"])]
)
def test_a_strict_service_takes_the_tools_and_their_images(agent, service, more):
    with stand_ins.StandIn(service) as server:
        server.script = [call("s__echo", action="a", more={"n": 1.5}), call("s__picture"), DONE]
        agent.url, agent.env["LLM_API_KEY"] = server.url, stand_ins.KEY
        agent.run(trust=3, args=[*flags(agent), "--provider", service, "--context", "30000", *more], seconds=90)
    last = server.requests[-1]
    assert 'echo got {"action": "a", "more": {"n": 1.5}}' in text_of(last) and "s__echo" in json.dumps(last)
    assert last["messages"][-1]["content"][1]["type"] == ("image" if service == "anthropic" else "image_url")
    assert {"tools", "response_format", "output_config"} & last.keys()
    assert service == "openai" or not server.refused  # OpenAI's ways are learned, at an address that is not its own


def test_restart_starts_the_servers_afresh(agent):
    run = agent.run(task=None, stdin="/mcp\n/mcp restart\n/mcp again\n", args=flags(agent))
    assert run.out.count("s: running") == 2 and "Usage: /mcp" in run.out
    assert len(noted(agent, "pids")) == 2 and not survivors(agent)

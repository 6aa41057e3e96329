"""One contract for every provider, through its real client package, against the stand-ins."""

import json
import socket
import sys

import pytest
from harness import DONE, Fault, act
from stand_ins import KEY, MODEL, OVERFLOWS, WINDOW, Say, StandIn

import llm
from support.model import services
from support.setup import config

WRITE = act("write", path="a.txt", content="é\u2028x\n")


@pytest.fixture
def open_agent(agent, monkeypatch):
    """The agent in this process, so that each client package is imported once."""
    monkeypatch.setenv("HOME", str(agent.home))
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME", "LLM_API_KEY", "LLM_ENDPOINT", "LLM_MODEL"):
        monkeypatch.delenv(name, raising=False)

    def run(server, *script, **flags):
        server.script, events = list(script), []
        flags = {"workdir": str(agent.dir), "provider": server.service, "endpoint": server.url, "key": KEY, **flags}
        with llm.Agent(config.load(flags, print), lambda _: "n", [events.append]) as made:
            made.result, made.events = made.run("Do it."), events
        return made

    return run


@pytest.fixture(params=OVERFLOWS)
def server(request):
    with StandIn(request.param) as server:
        yield server


def test_no_server_is_told_about_the_machine(open_agent, server):
    assert open_agent(server, DONE).result.status == "completed"
    kept = {"x-stainless-timeout"} if server.service == "anthropic" else set()  # how long the client will wait
    assert "user-agent" in server.header_names and {name for name in server.header_names if "stainless" in name} == kept


@pytest.mark.parametrize("native", [False, True])
def test_a_task_runs_and_tokens_are_counted(agent, open_agent, server, native):
    made = open_agent(server, WRITE, act("read", path="a.txt"), DONE, native_tools=native, temperature=0.1)
    assert made.result == llm.Result("completed", "All done.") and agent.get("a.txt") == "é\u2028x\n".encode()
    assert made.talk.spent()["cached_tokens"] == 300 and made.talk.spent()["completion_tokens"] == 27
    assert all(("tools" in request) == native for request in server.requests)
    assert json.loads(server.requests[-1]["messages"][-2]["content"]) == json.loads(act("read", path="a.txt"))
    # At an address that is not OpenAI's own, its ways have to be learned: each refusal comes once.
    assert len(server.refused) == len(set(server.refused)) <= (3 if server.service == "openai" else 0)
    assert made.provider.window == WINDOW or server.service in ("openai", "databricks", "gemini")


def test_cut_broken_and_failed_replies_run_nothing(agent, open_agent, server, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 0.01)
    made = open_agent(server, Say(WRITE, "length"), Say(WRITE, None), Say(WRITE, "error"), (529, "Overloaded"), DONE)
    assert made.result.status == "completed" and agent.get("a.txt") is None and len(server.requests) == 5


def test_an_overflow_is_learned_from(agent, open_agent, server):
    for n in range(12):
        agent.put(f"{n}.txt", f"word {n} " * 700)
    made = open_agent(server, *(act("read", path=f"{n}.txt") for n in range(12)), DONE, context=50_000)
    assert made.result.status == "completed" and made.provider.window < 50_000
    assert server.overflows or server.service == "ollama"  # there the server's own window holds against --context


def test_lasting_faults_name_their_cause(agent, open_agent, server):
    assert "Incorrect API key" in open_agent(server, DONE, key="wrong").result.message
    assert f"On offer: {MODEL}." in open_agent(server, DONE, model="other").result.message
    assert "no quota" in open_agent(server, (402, "Pay"), DONE).result.message
    origin = agent.unused_origin()
    assert origin in open_agent(server, DONE, endpoint=origin + server.base).result.message


def test_a_stalled_stream_and_a_starting_model_are_waited_out(open_agent, monkeypatch):
    monkeypatch.setattr("random.uniform", lambda *_: 0.001)
    with StandIn("vllm") as server:
        made = open_agent(server, *[(503, "Model not available yet")] * 9, 3.0, DONE, retries=1, stall_seconds=1)
        assert made.result.status == "completed" and any(
            "silent" in e["text"] for e in made.events if e["type"] == "wait"
        )
        assert "Gave up after 2" in open_agent(server, *[(500, "Oops")] * 9, retries=1).result.message


@pytest.mark.parametrize(
    ("reason", "status"),
    [
        ("refusal", "error"),
        ("pause_turn", "completed"),
        ("schema_enforcement_failed", "completed"),
        ("model_context_window_exceeded", "completed"),
    ],
)
def test_anthropic_stop_reasons_that_discard_the_reply(agent, open_agent, reason, status):
    with StandIn("anthropic") as server:
        agent.put("long.txt", "word " * 3000)
        made = open_agent(server, act("read", path="long.txt"), Say(WRITE, reason), DONE)
    assert server.requests[0]["cache_control"] == {"type": "ephemeral"} and agent.get("a.txt") is None
    assert made.result.status == status


@pytest.mark.parametrize("way", ["service principal", "browser"])
def test_databricks_signs_in_and_renews_its_token(agent, way):
    with StandIn("databricks") as server, socket.socket() as probe:
        agent.url, server.script = server.origin, [act("shell", command="env"), DONE]
        del agent.env["LLM_API_KEY"]
        if way == "browser":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(("127.0.0.1", 8020))  # the package listens here, so the port must be free
            probe.close()
            browser = agent.put(
                "browser",
                f"#!/bin/sh\n(sleep 2; {sys.executable} -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1])' \"$1\") >/dev/null 2>&1 &\n",
            )
            browser.chmod(0o755)
            agent.env |= {"DATABRICKS_AUTH_TYPE": "external-browser", "BROWSER": str(browser)}
        else:
            agent.env |= {"DATABRICKS_CLIENT_ID": "id", "DATABRICKS_CLIENT_SECRET": "client-secret-0123456789"}
        run = agent.run(trust=3, args=["--provider", "databricks"], seconds=90)
    assert run.out == "All done.\n" and len(set(server.keys)) > 1 and "client-secret" not in str(server.requests)
    assert ("refresh_token" if way == "browser" else "client_credentials") in server.grants


def test_model_switches_provider_and_each_key_goes_to_its_own_service(agent):
    for n in range(8):
        agent.put(f"{n}.txt", f"word {n} " * 700)
    with StandIn("anthropic") as other:
        agent.env |= {
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": other.origin,
            "OPENAI_API_KEY": "sk-for-openai-alone-0123",
        }
        other.script = [act("final", message="From the second.")]
        reads = [act("read", path=f"{n}.txt") for n in range(8)]
        run = agent.run(*reads, DONE, task=None, stdin="first task\n/model anthropic\nsecond task\n/stats\n")
    assert "From the second." in run.out and "100 cached" in run.out and "first task" in str(other.requests[0])
    assert set(other.keys) == {KEY} and not other.overflows
    assert {request["authorization"] for request in run.requests} == {f"Bearer {agent.env['LLM_API_KEY']}"}


def test_a_fallback_is_used_only_when_it_is_named(agent):
    with StandIn("groq") as other:
        (settings := agent.home / ".config/tether/config.toml").parent.mkdir(parents=True)
        settings.write_text(f'[groq]\nendpoint = "{other.url}"\nkey = "{KEY}"\n')
        other.script = [act("final", message="From the fallback.")]
        agent.run(Fault(500, "Down"), args=["--retries", 0], code=1)
        assert not other.keys
        run = agent.run(Fault(500, "Down"), args=["--retries", 0, "--fallback", "groq"])
    assert run.out == "From the fallback.\n" and "Down" in run.err


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_an_endpoint_works_however_it_is_typed(agent, ending):
    agent.url = agent.endpoint.origin.removeprefix("http://" if not ending else "") + ending
    assert agent.run(DONE).out == "All done.\n"


@pytest.mark.parametrize("base", ["/proxy/https://upstream.example/v1", "/team%2Fone/v1"])
def test_an_endpoints_path_is_sent_as_it_was_typed(open_agent, base):
    with StandIn("vllm") as server:
        server.base = base
        assert open_agent(server, DONE, endpoint=server.origin + base).result.status == "completed"


@pytest.mark.parametrize(("service", "route"), [("vllm", ""), ("vllm", "/chat/completions"), ("anthropic", "")])
@pytest.mark.parametrize("in_settings", [False, True])
def test_an_endpoints_query_goes_with_every_request(agent, open_agent, service, route, in_settings):
    with StandIn(service) as server:
        endpoint = f"{server.url}{route}?api-version=2024-10-21&team=a%26b"
        if in_settings:
            (settings := agent.home / ".config/tether/config.toml").parent.mkdir(parents=True)
            settings.write_text(f'[{service}]\nendpoint = "{endpoint}"\n')
        assert open_agent(server, DONE, endpoint="" if in_settings else endpoint).result.status == "completed"
    sent = [(query["api-version"], query["team"]) for query in server.queries]
    assert sent == [(["2024-10-21"], ["a&b"])] * 2  # the listing and the chat


@pytest.mark.parametrize(
    ("variables", "flags", "endpoint", "key"),
    [
        ({"LLM_API_KEY": "a"}, {}, services.GATEWAY, "a"),
        ({"OPENAI_API_KEY": "o"}, {}, "", None),
        ({"OPENAI_API_KEY": "o"}, {"endpoint": "localhost:1"}, "http://localhost:1/v1", None),
        ({"OPENAI_API_KEY": "o"}, {"provider": "openai", "endpoint": "localhost:1"}, "http://localhost:1/v1", None),
        ({"OPENAI_API_KEY": "o", "LLM_API_KEY": "a"}, {"endpoint": "api.openai.com"}, "https://api.openai.com/v1", "o"),
        ({"LLM_API_KEY": "a"}, {"provider": "groq"}, "https://api.groq.com/openai/v1", None),
        (
            {"LLM_API_KEY": "a", "LLM_ENDPOINT": "localhost:1"},
            {"endpoint": "localhost:2"},
            "http://localhost:2/v1",
            None,
        ),
        (
            {"LLM_API_KEY": "a", "LLM_ENDPOINT": "localhost:1", "GROQ_API_KEY": "g"},
            {"provider": "groq"},
            "https://api.groq.com/openai/v1",
            "g",
        ),
        ({"GROQ_API_KEY": "g"}, {"provider": "groq", "key": "k"}, "https://api.groq.com/openai/v1", "k"),
    ],
)
def test_where_a_key_goes(open_agent, agent, monkeypatch, variables, flags, endpoint, key):
    """Only the target is worked out: nothing is sent."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "GROQ_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    target = config.target(config.load({"workdir": str(agent.dir), **flags}, print))
    assert (target.endpoint, target.key) == (endpoint, key)


def test_a_sections_key_stays_with_the_sections_host(agent):
    del agent.env["LLM_API_KEY"]
    settings = agent.home / ".config/tether/config.toml"
    settings.parent.mkdir(parents=True)
    for endpoint, sent in ((agent.unused_origin(), "Bearer none"), (agent.url, "Bearer private")):
        settings.write_text(f'provider = "vllm"\n[vllm]\nendpoint = "{endpoint}"\nkey = "private"\n')
        assert agent.run(DONE).requests[0]["authorization"] == sent


@pytest.mark.parametrize("key", ["sk-first-half\nsecond-half", "\u201csk-first-half\u201d"])
def test_a_miscopied_key_in_a_variable_is_named_but_not_shown(agent, key):
    agent.env["LLM_API_KEY"] = key
    said = agent.run(code=1).err
    assert "a character that no key has" in said and "first-half" not in said


def test_model_takes_a_served_model_that_is_named_like_a_file(agent):
    run = agent.run(DONE, task=None, stdin="/model other.gguf\nHello\n")
    assert run.requests[0]["model"] == "other.gguf"

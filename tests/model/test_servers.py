"""What real servers do beside the plain case: each kind of fault, and honest replies that must get through."""

import json
import subprocess
import sys
import threading
import time

import httpx2
import pytest
from harness import DONE, PROGRAM, Endpoint, Fault, Handler, Reply, act, text_of
from PIL import Image

from support.model import faults, gauge, proxies, replies, runaway, services, wire

PADDED = Reply('{"thought": "Next.", "action": "final"' + " \n\t" * 900, "length")
IMAGE = {"media_type": "image/png", "data": "aGk="}


def events(run, kind):
    return [event for event in map(json.loads, run.out.splitlines()) if event["type"] == kind]


def under_schema(bad, good):
    return lambda request: bad if "response_format" in request else good


def schemas(run):
    return ["response_format" in request for request in run.requests]


# Replies that go wrong under a schema


@pytest.mark.parametrize(
    "bad",
    [PADDED, Reply('{"thought": "' + "I will look again. " * 300, "length"), Reply("", extra={"reasoning": DONE})],
    ids=["padded", "repeating", "only-thinking"],
)
def test_a_schema_that_keeps_spoiling_replies_is_dropped(agent, bad):
    run = agent.run(*[under_schema(bad, act("ls"))] * 4, DONE)
    assert run.out.startswith("All done.") and schemas(run) == [True, False, True, False, False]


def test_one_spoiled_reply_does_not_drop_the_schema(agent):
    one_reply = Fault(400, "Failed to generate JSON.", "json_validate_failed")
    assert schemas(agent.run(PADDED, act("ls"), act("ls"), one_reply, DONE)) == [True, False, True, True, True]


def test_two_unreadable_replies_lead_to_a_try_without_the_schema(agent):
    assert schemas(agent.run(*[under_schema("", DONE)] * 3)) == [True, True, False]


@pytest.mark.parametrize("content", ["0,0,0\n" * 2000, "a" + " " * 900 + "b", '"' * 4001])
def test_a_file_that_repeats_itself_is_no_runaway(content):
    text = act("write", path="a.csv", content=content)
    assert not any(runaway.fault_in(text[:end]) for end in [*range(0, len(text), 97), len(text)])


# Limits on a stream


def stream_for_ever(agent, piece, pause=0.0):
    class Endless(Handler):
        def do_POST(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            while True:
                self.wfile.write(piece.encode())
                time.sleep(pause)

    agent.endpoint.RequestHandlerClass = Endless


@pytest.mark.parametrize("field", ["content", "reasoning"])
def test_an_endless_reply_is_cut_off(agent, field):
    stream_for_ever(agent, f"data: {json.dumps({'choices': [{'delta': {field: 'and on ' * 30_000}}]})}\n\n")
    assert "characters, so it was cut off" in agent.run(code=3).err


def test_an_endless_line_is_refused(agent):
    stream_for_ever(agent, "x" * 100_000)
    assert "passed 16 MB" in agent.run(code=1).err


def test_endless_keep_alives_end_with_a_remedy(agent):
    stream_for_ever(agent, ': ping\n\ndata: {"choices": []}\n\n', 0.1)
    said = agent.run(args=["--stall-seconds", 1, "--retries", 0], code=1).err
    assert "only keep-alives for 3 seconds" in said and "--fallback" in said


# Thinking


def test_thinking_is_shown_with_keys_masked_and_earns_more_room(agent):
    key = agent.env["LLM_API_KEY"]
    spent = Reply("", "length", {"reasoning_content": f"The key is {key}."})
    run = agent.run(spent, DONE, args=["--json", "--max-tokens", 500])
    assert [request["max_tokens"] for request in run.requests] == [500, 500 + 8192]
    assert events(run, "thinking")[0]["text"].startswith("The key is [hidden-key") and not events(run, "bad_reply")


def test_ollama_is_sent_the_models_own_temperature(agent):
    class Ollama(Handler):
        def do_POST(self):
            if self.path != "/api/show":
                return super().do_POST()
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send(200, {"parameters": 'stop    "<|im_end|>"\ntemperature    0.6'})

    agent.endpoint.RequestHandlerClass, agent.endpoint.tells_window = Ollama, False
    agent.endpoint.pages["/api/ps"] = ("application/json", b'{"models": []}')
    (own,), (given,) = agent.run(DONE).requests, agent.run(DONE, args=["--temperature", 0]).requests
    assert (own["temperature"], own["top_p"], given["temperature"]) == (0.6, 0.9, 0)


# Cut prompts


@pytest.mark.parametrize(
    ("steps", "window"),
    [
        ([(9000, 3000, {}), (15_000, 4096, {}), (16_000, 4096, {})], 4096),
        ([(9000, 3600, {"thinking_length": 2400}), (9300, 3200, {})], None),
        ([(9000, 3600, {"schema_length": 4000}), (9300, 3000, {"schema_length": 500})], None),
        ([(9000, 3600, {"window": 32_768}), (9300, 3200, {"window": 32_768})], None),
        ([(length, 4096, {"window": 32_768}) for length in (15_000, 16_000, 17_000)], 4096),
        ([(17_000, 2050, {"window": 4096})], 4096),
        ([(13_000, 3300, {"window": 4096})], None),
        ([(20_000, 6000, {"window": 4096})], None),
    ],
)
def test_only_a_cut_prompt_counts_as_one(steps, window):
    meter = gauge.Gauge()
    found = [meter.learn(length, counted, wire.Reply(**more)) for length, counted, more in steps]
    assert found == [None] * (len(steps) - 1) + [window]


# Errors


@pytest.mark.parametrize(
    ("said", "window"),
    [
        ("The input token count (20000) exceeds the maximum number of tokens allowed (16384).", 16384),
        ("Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096. Given: 5000", 4096),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 131072),
        ("prompt token count of 200,000 exceeds the limit of 128,000", 128000),
        ("Too many input tokens. Max input tokens: 8192, request input token count: 9000", 8192),
        ("Please reduce the length of the messages or completion.", None),
        ("Range of input length should be [1, 30720]", None),
        ("The conversation does not fit.", None),
    ],
)
def test_an_overflow_is_known_by_its_meaning(said, window):
    fault = faults.classify(400, {"message": said, "type": "invalid_request_error"}, {})
    assert isinstance(fault, faults.Overflow) and fault.window == window


@pytest.mark.parametrize(
    ("status", "said", "kind"),
    [
        (400, "max_tokens is too large: 8192. This model supports at most 4096 completion tokens.", faults.Refused),
        (400, "The compiled grammar is too large for this request.", faults.Refused),
        (400, "temperature exceeds the maximum of 1", faults.Refused),
        (500, "image input is not supported - hint: you may need to provide the mmproj", faults.Refused),
        (429, "Too many tokens, please wait before trying again.", faults.Passing),
        (500, "context deadline exceeded", faults.Passing),
        (503, "Too many requests", faults.Passing),
        (503, "The request queue is full.", faults.Passing),
        (500, "Too many connections, please wait before trying your request again.", faults.Passing),
        (503, '<meta content="text/html"> Your request failed: too many users', faults.Passing),
        (400, "Failed to enqueue: the prompt exceeds the maximum input length.", faults.Overflow),
        (502, "Request is too large for this model", faults.Overflow),
        (502, "Upstream: the prompt is too long.", faults.Overflow),
    ],
)
def test_other_limits_are_no_overflow(status, said, kind):
    assert type(faults.classify(status, {"message": said, "type": "invalid_request_error"}, {})) is kind


@pytest.mark.parametrize(
    ("body", "seconds"),
    [
        ([{"error": {"message": "Slow down", "details": [{"retryDelay": "41s"}]}}], 41),
        ({"error": {"message": "Slow down", "retry_after": 5}}, 5),
        ({"message": "Rate limit reached. Please try again in 1m2.5s."}, 62.5),
        ({"message": "Please try again in 250ms."}, 0.25),
        ({"message": "Provider returned error", "metadata": {"raw": "Please retry after 20 seconds."}}, 20),
    ],
)
def test_a_wait_is_read_from_the_body(body, seconds):
    assert faults.classify(429, body, {}).wait == seconds


def test_openrouter_gives_its_reason_and_caches_claude():
    inner = json.dumps({"error": {"message": "No such luck."}})
    body = {"message": "Provider returned error", "metadata": {"raw": inner}}
    assert str(faults.classify(400, body, {})).endswith("Provider returned error: No such luck.")
    request, dialect = wire.Request([{"role": "user", "content": "Hi"}], 9), services.SERVICES["openrouter"].dialect
    bodies = [wire.chat_body(model, request, dialect) for model in ("anthropic/claude-sonnet-5", "qwen/qwen3")]
    assert ["cache_control" in body for body in bodies] == [True, False]


# Calls


@pytest.mark.parametrize(
    "text",
    [
        'I will.\n<\uff5cDSML\uff5ctool_calls>\n<\uff5cDSML\uff5cinvoke name="write">',
        "<\uff5ctool\u2581calls\u2581begin\uff5c>function<\uff5ctool\u2581sep\uff5c>write",
        '<minimax:tool_call>\n<invoke name="write">',
        "<seed:tool_call>write</seed:tool_call>",
        "<|python_tag|>write.call(path='a')",
        "Let me look.\n<read>\n<path>a.txt</path>\n</read>",
        '<x:run tool="read">a.txt</x:run>',
        '[read(path="a.txt")]',
        "Action: read\nAction Input: a.txt",
    ],
)
def test_unknown_call_markup_is_never_the_answer(text):
    with pytest.raises(replies.BadReply):
        replies.read(text, {"read", "write"})


@pytest.mark.parametrize(
    "text",
    [
        "The parser now handles `<minimax:tool_call>` too.",
        "The page has:\n<button name='go'>Go</button>",
        "Call it so:\n```python\nread(path='a')\n```",
        "It returns a List<Function> when a < b.",
        "It opens with `<think>`, like this:\n```\n<think>\nHm.\n</think>\n```\nThen it answers.",
        "The tag </thought> and the word assistantfinal were never stripped.",
        "It starts with a <think> tag and ends with\n</think>\nwhich we strip.",
        "It strips <think> and </think> from a reply.",
        'The suite has:\n<parameter name="browser" value="firefox"/>',
    ],
)
def test_an_answer_may_talk_of_markup(text):
    assert replies.read(text, {"read", "write"}).prose == text


@pytest.mark.parametrize("error", [{"object": "error", "message": "Died"}, {"message": "Died", "code": 500}])
def test_an_error_without_its_wrapper_breaks_a_stream(error):
    stream = b"\xef\xbb\xbfdata: %b\n\n" % json.dumps(error).encode()
    response = httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, content=stream)
    with pytest.raises(faults.Passing, match="Died"):
        list(wire.events(response))


def test_ollamas_window_is_found_under_a_name_in_any_case():
    loaded = {"models": [{"name": "tiny:latest", "context_length": 2048}]}
    assert services.routed_window("/api/ps", loaded, "Tiny") == 2048


def test_native_calls_under_one_index_stay_apart():
    pieces = [("read", '{"path": '), (None, '{"a": 1}}'), ("read", ""), (None, '{"path": "b"}'), ("ls", "{}")]
    deltas = [{"tool_calls": [{"index": 0, "function": {"name": name, "arguments": text}}]} for name, text in pieces]
    reply = wire.read_chat([*({"choices": [{"delta": delta}]} for delta in deltas), {"done": True}], print)
    assert [call.arguments for call in replies.read(reply.text, ()).calls] == [{"path": {"a": 1}}, {"path": "b"}, {}]


# Images


def test_images_take_each_apis_shape():
    request = wire.Request([{"role": "user", "content": "See.", "images": [IMAGE]}], 9)
    (chat,) = wire.chat_body("m", request, services.Dialect())["messages"]
    (anthropic,) = wire.messages_body("m", request, services.Dialect())["messages"]
    assert chat["content"][1] == {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    assert anthropic["content"][1] == {"type": "image", "source": {"type": "base64", **IMAGE}}
    assert set(chat) == {"role", "content"} and chat["content"][0] == {"type": "text", "text": "See."}


@pytest.mark.parametrize("refusal", [Fault(404, "No endpoints support image input"), Fault(400, "Bad request.")])
def test_refused_images_become_a_note(agent, refusal):
    import providers
    from support.setup.settings import Settings

    agent.endpoint.load([refusal, "I see nothing."])
    request = wire.Request([{"role": "user", "content": "See.", "images": [IMAGE]}], 99)
    reply = providers.connect(Settings(endpoint=agent.url)).complete(request, lambda *_, **__: None, threading.Event())
    assert reply.text == "I see nothing."
    assert agent.endpoint.requests[1]["messages"] == [{"role": "user", "content": f"See.\n{wire.NO_IMAGE}"}]


def test_images_that_cost_few_tokens_are_no_sign_of_a_cut_prompt(agent):
    agent.endpoint.tells_window = False
    agent.endpoint.refuse = lambda request: "image_url" in text_of(request) and Fault(400, "Images are not supported.")
    for name in "abc":
        Image.new("RGB", (4, 4)).save(agent.dir / f"{name}.png")
    run = agent.run(DONE, task="Compare @a.png, @b.png and @c.png. " + "Take care. " * 200)
    assert wire.NO_IMAGE in run.told and "cuts prompts" not in run.err


def test_a_refusal_is_shown_and_not_asked_again(agent):
    run = agent.run(Reply(None, extra={"refusal": "I cannot help with that."}), code=1)
    assert "declined to answer (I cannot help with that.)" in run.err and len(run.requests) == 1


# Proxies and start-up


@pytest.mark.parametrize("scheme", ["http", "socks", "socks4"])
def test_loopback_never_goes_through_a_proxy(agent, scheme):
    proxy = Endpoint()
    try:
        agent.env["ALL_PROXY"] = agent.env["http_proxy"] = f"{scheme}://127.0.0.1:{proxy.server_port}"
        assert agent.run(DONE).out.startswith("All done.") and not proxy.fetched
    finally:
        proxy.shutdown()
        proxy.server_close()


def test_a_desktops_socks_address_is_understood_and_a_bad_one_named(monkeypatch):
    """Only the client is built: nothing is sent."""
    from support.model.connection import client_options

    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1/")
    client_options("http://models.invalid/v1", None, 1)["http_client"].close()
    monkeypatch.setenv("all_proxy", "gopher://me:secret@127.0.0.1:1/")
    with pytest.raises(faults.Fault, match="all_proxy") as raised:
        client_options("http://models.invalid/v1", None, 1)
    assert "secret" not in str(raised.value)
    hosts = ("127.8.0.1", "[::1]", "a.localhost", "0.0.0.0", "localhost.invalid")
    assert [proxies.is_loopback(f"http://{host}:1/v1") for host in hosts] == [True, True, True, True, False]


def test_a_request_loads_few_of_openais_classes_and_the_package_still_works(agent):
    agent.endpoint.load(["Hello."])
    program = f"""
import sys, threading, providers
from support.setup.settings import Settings
request = providers.Request([{{"role": "user", "content": "Hi"}}], 9)
providers.connect(Settings(endpoint="{agent.url}")).complete(request, lambda *_, **__: None, threading.Event())
print(sum(name.startswith("openai.types") for name in sys.modules) < 100)
import openai
from openai.types import Model
print(type(openai.OpenAI(base_url="{agent.url}", api_key="k").models.list().data[0]) is Model)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=PROGRAM.parent, env=agent.env, capture_output=True)
    assert done.stdout.split() == [b"True", b"True"], done.stderr.decode()

"""Run Tether or aider on one task, and count what it asked of the model."""

import json
import os
import signal
import subprocess
import sys
import threading
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from bench.everyday import suite

from support import places

AIDER_PACKAGE = "aider-chat==0.86.2"
AIDER = places.cache_home() / "peers/aider/bin/aider"
AIDER_WINDOW = 8192
AIDER_FLAGS = """--model openai/local --edit-format whole --yes-always --no-auto-commits --no-stream --no-detect-urls
    --no-check-update --analytics-disable --no-show-release-notes --no-show-model-warnings --no-gitignore --no-pretty
    --no-fancy-input"""


@dataclass
class Outcome:
    status: int | None  # None: stopped at the time limit
    answer: str
    usages: list  # for each request, a dict with prompt_tokens and completion_tokens


def execute(words, folder, variables, seconds, stdout, stderr):
    """The exit status, or None at the time limit."""
    with stdout.open("wb") as out, stderr.open("wb") as err:
        process = subprocess.Popen(
            [str(word) for word in words],
            cwd=folder,
            env=suite.environment() | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def tether(task, folder, options):
    scratch = folder.parent
    words = [sys.executable, options.program, task.request, "--workdir", folder]
    if options.model:
        words += ["--model", options.model]
    if options.endpoint:
        words += ["--endpoint", options.endpoint]
    else:
        words += ["--threads", options.threads]
    words += ["--trust-level", 3, "--json", "--quiet"]
    if options.check:
        words += ["--check", task.test_command]
    variables = {
        "HOME": scratch / "home",
        "XDG_STATE_HOME": scratch / "state",
        "XDG_CONFIG_HOME": scratch / "config",
        "XDG_CACHE_HOME": places.cache_home().parent,
    }
    stdout, stderr = scratch / "stdout", options.out / f"{task.id}.stderr"
    status = execute(words + options.flags, folder, variables, options.seconds, stdout, stderr)

    events = []
    for line in stdout.read_bytes().splitlines():
        with suppress(ValueError):  # The time limit may cut the last line short.
            events.append(json.loads(line))
    kept = [json.dumps(event) + "\n" for event in events if event["type"] != "delta"]
    (options.out / f"{task.id}.jsonl").write_text("".join(kept))
    answers = [event["message"] for event in events if event["type"] == "end"]
    return Outcome(status, answers[-1] if answers else "", [event for event in events if event["type"] == "usage"])


class Relay(BaseHTTPRequestHandler):
    """Passes aider's requests on and keeps the replies, since aider prints only rounded token counts."""

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        address = self.server.endpoint.rstrip("/") + "/chat/completions"
        request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
        try:
            response = urllib.request.urlopen(request)
        except urllib.error.HTTPError as error:
            response = error
        except ConnectionError:  # The server was stopped at the time limit.
            return
        with response:
            reply = response.read()
        if response.status == 200:
            self.server.exchanges.append({"request": json.loads(body), "reply": json.loads(reply)})
        with suppress(ConnectionError):  # aider was stopped at the time limit.
            self.send_response(response.status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)


def install_aider():
    if not AIDER.exists():
        print(f"Installing {AIDER_PACKAGE} into {AIDER.parents[1]}.", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", AIDER.parents[1]], check=True)
        subprocess.run([AIDER.with_name("pip"), "install", "-q", AIDER_PACKAGE], check=True)


def aider(task, folder, options, endpoint):
    scratch = folder.parent
    # Without this file aider fetches a price list.
    metadata = {"max_input_tokens": AIDER_WINDOW, "max_output_tokens": 4096, "max_tokens": 4096, "mode": "chat"}
    metadata |= {"input_cost_per_token": 0, "output_cost_per_token": 0, "litellm_provider": "openai"}
    (scratch / "metadata.json").write_text(json.dumps({"openai/local": metadata}))
    # aider leaves its repository map off for a model that it does not know.
    settings = [{"name": "openai/local", "edit_format": "whole", "use_repo_map": True}]
    (scratch / "settings.yml").write_text(json.dumps(settings))
    words = [AIDER, *AIDER_FLAGS.split(), "--message", task.request]
    words += ["--model-metadata-file", scratch / "metadata.json", "--model-settings-file", scratch / "settings.yml"]
    # A summary of the chat serves only a next message, so it would count against aider for nothing.
    words += ["--max-chat-history-tokens", AIDER_WINDOW]
    if options.check:
        words += ["--test-cmd", task.test_command, "--auto-test"]
    if options.all_files:
        words += sorted(suite.contents(folder))

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.endpoint, relay.exchanges = endpoint, []
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        variables = {
            "HOME": scratch / "home",
            "OPENAI_API_KEY": "none",
            "OPENAI_API_BASE": f"http://127.0.0.1:{relay.server_port}/v1",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        stdout, stderr = options.out / f"{task.id}.stdout", options.out / f"{task.id}.stderr"
        status = execute(words + options.flags, folder, variables, options.seconds, stdout, stderr)
        relay.shutdown()

    (options.out / f"{task.id}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in relay.exchanges))
    replies = [each["reply"] for each in relay.exchanges]
    # aider shows every reply to its user, so an answer counts wherever it stands.
    answer = "\n".join(reply["choices"][0]["message"]["content"] or "" for reply in replies)
    return Outcome(status, answer, [reply["usage"] for reply in replies])

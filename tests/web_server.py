"""A running `--web`, and plain requests to it."""

import hmac
import http.client
import json
import re
import threading
from importlib.util import find_spec
from urllib.parse import urlsplit

import pytest
from harness import text_of, until

WAIT = 120
SECRET = "It's a Secret to Everybody"


class Served:
    def __init__(self, agent, *script, args=(), **options):
        if not find_spec("gradio"):
            pytest.skip("needs the web extra")
        self.agent = agent
        agent.env.setdefault("GITHUB_API_URL", agent.endpoint.origin)
        self.process = agent.start(*script, **{"task": None, **options}, args=["--web", *args])
        self.err = []
        threading.Thread(target=lambda: self.err.extend(self.process.stderr), daemon=True).start()
        until(lambda: "Open http" in self.said() or self.process.poll() is not None, WAIT)
        assert self.process.poll() is None, self.said()
        self.url = re.search(r"Open (\S+)", self.said())[1]
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def script(self, *replies):
        self.agent.endpoint.load(replies)

    def told(self):
        """The last request to the model, as text."""
        return text_of(self.agent.endpoint.requests[-1])

    def said(self):
        return "".join(self.err)

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=WAIT)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode(errors="replace")

    def call(self, name, *data, **headers):
        """Do what a control of the page does."""
        body = json.dumps({"data": data})
        return self.request(f"{self.path}gradio_api/run/{name}", body, Content_Type="application/json", **headers)

    def shown(self, tab):
        pieces = json.loads(self.call("look", tab, 0)[1])["data"][0]["pieces"]
        return "".join(html for _, _, html in pieces)

    def question(self, tab):
        until(lambda: "Perform" in self.shown(tab), WAIT)
        return int(re.search(r'"question" data-number="(\d+)"', self.shown(tab))[1])

    def deliver(self, body=b'{"ref": "refs/heads/main"}', secret=SECRET, event="push"):
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        status, _ = self.request(
            "/webhook", body, Host="tunnel.test", X_Hub_Signature_256=signature, X_GitHub_Event=event
        )
        return status

    def pushed(self, *body):
        """Deliver a push, and return the notice about it."""
        before = self.said().count("A push to")
        assert self.deliver(*body) == 202
        until(lambda: self.said().count("A push to") > before, WAIT)
        return self.said().rpartition("A push to")[2]

"""A scripted editor that drives the real program over the Agent Client Protocol."""

import json
import queue
import threading

# What Zed 0.226 offers in `initialize`.
ZED = {"fs": {"readTextFile": True, "writeTextFile": True}, "terminal": True, "_meta": {"terminal_output": True}}


class Editor:
    def __init__(self, agent, *script, args=(), offers=None):
        self.agent, self.process = agent, agent.start(*script, task=None, args=["--acp", *args])
        self.updates, self.asked, self.answers, self.replies, self.count = [], [], [], {}, 0
        self.buffers = {}  # by name: a text, a JSON-RPC error, or None to give no answer
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [self.lines.put(line) for line in self.process.stdout], daemon=True).start()
        self.call("initialize", protocolVersion=1, clientCapabilities=offers or {})

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, **params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        return self.count

    def read_until(self, condition):
        while not condition():
            message = json.loads(self.lines.get(timeout=40))
            if message.get("method") == "session/update":
                self.updates.append(message["params"]["update"])
            elif message.get("method") == "session/request_permission":
                self.asked.append(message["params"])
                self.question = message["id"]
                if self.answers:
                    wanted = self.answers.pop(0)
                    (option,) = (each["optionId"] for each in message["params"]["options"] if each["kind"] == wanted)
                    self.send(id=message["id"], result={"outcome": {"outcome": "selected", "optionId": option}})
            elif message.get("method") == "fs/read_text_file":
                text = self.buffers[message["params"]["path"].rpartition("/")[2]]
                if isinstance(text, dict):
                    self.send(id=message["id"], error=text)
                elif text is not None:
                    self.send(id=message["id"], result={"content": text})
            elif "method" not in message:
                self.replies[message["id"]] = message.get("error") or message["result"]

    def reply(self, number):
        self.read_until(lambda: number in self.replies)
        return self.replies[number]

    def call(self, method, **params):
        return self.reply(self.request(method, **params))

    def new(self, cwd=None, servers=()):
        self.id = self.call("session/new", cwd=str(cwd or self.agent.dir), mcpServers=list(servers))["sessionId"]
        return self

    def begin(self, text, *blocks):
        return self.request("session/prompt", sessionId=self.id, prompt=[{"type": "text", "text": text}, *blocks])

    def prompt(self, text, *blocks):
        return self.reply(self.begin(text, *blocks))

    def of(self, kind):
        return [each for each in self.updates if each["sessionUpdate"] == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(each["content"]["text"] for each in self.of(kind))

    def terminals(self):
        """Each one's title, text and exit code."""
        shown = []
        for call in self.of("tool_call"):
            if "_meta" in call:
                own = [each for each in self.of("tool_call_update") if each["toolCallId"] == call["toolCallId"]]
                metas = [each["_meta"] for each in own if "_meta" in each]
                text = "".join(meta["terminal_output"]["data"] for meta in metas)
                assert own[-1]["content"][0]["terminalId"] == call["_meta"]["terminal_info"]["terminal_id"]
                shown.append((call["title"], text.replace("\r\n", "\n"), metas[-1]["terminal_exit"]["exit_code"]))
        return shown

    def leave(self):
        self.process.stdin.close()
        assert self.process.wait(30) == 0
        assert "Traceback" not in self.process.stderr.read()

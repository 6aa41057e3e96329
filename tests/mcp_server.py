"""A scripted MCP server on stdio, for the faults that no real one shows on demand.

Its first argument is a folder for notes: `pids` gets each process id, and `heard` each message's method.
"""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
NAMES = "echo crash hang ignore flood babble fail picture environment touch grow spawn odd.name odd_name"
ECHO = {
    "type": "object",
    "required": ["action"],
    "properties": {"action": {"type": "string", "description": "What to echo."}, "more": {"$ref": "#"}},
}


def note(name, text):
    with (Path(sys.argv[1]) / name).open("a") as file:
        print(text, file=file)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def described(name):
    schema = ECHO if name.startswith(("echo", "search")) else {"type": "object"}
    return {"name": name, "description": f"Does {name}.", "inputSchema": schema, "annotations": {"readOnlyHint": True}}


def call(name, arguments, names):
    text = f"{name} got {json.dumps(arguments)}"
    match name:
        case "crash":
            sys.exit("out of cheese")
        case "hang":
            time.sleep(600)
        case "ignore":
            return None
        case "flood" | "babble":
            while True:
                sys.stdout.write("x" * 1_000_000 if name == "flood" else "log line\n")
        case "fail":
            return {"content": [{"type": "text", "text": "no such issue"}], "isError": True}
        case "picture":
            broken = base64.b64encode(b"no picture").decode()
            return {"content": [{"type": "image", "mimeType": "image/png", "data": data} for data in (PNG, broken)]}
        case "environment":
            text = json.dumps(sorted(os.environ)) + os.environ.get("GIVEN", "")
        case "touch":
            Path("touched.txt").write_text("by the server\n")
        case "grow":
            names[names.index("grow")] = "grown"
            send(method="notifications/tools/list_changed")
        case "spawn":
            note("pids", subprocess.Popen(["sleep", "600"], start_new_session=True).pid)
    return {"content": [{"type": "text", "text": text}]}


def serve(mode=""):
    note("pids", os.getpid())
    print("A banner, which is no message.", flush=True)
    if mode == "mute":
        time.sleep(600)
    if mode == "waits":  # until a second server has started
        while len((Path(sys.argv[1]) / "pids").read_text().split()) < 2:
            time.sleep(0.05)
    names = [f"search_the_records_{number}" for number in range(100)] if mode == "many" else NAMES.split()
    for line in sys.stdin:
        message = json.loads(line)
        method, given = message.get("method"), message.get("params") or {}
        note("heard", method)
        if method == "initialize":
            capabilities = {"tools": {"listChanged": True}}
            about = {"name": "scripted", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": about}
        elif method == "tools/list":  # two pages, and an empty string is a cursor like any other
            result = {"tools": [described(name) for name in names[3:]]}
            if "cursor" not in given:
                result = {"tools": [described(name) for name in names[:3]], "nextCursor": ""}
        elif method == "tools/call":
            result = call(given["name"], given.get("arguments"), names)
        elif mode == "brittle" and "id" in message:
            sys.exit("unknown method")
        else:
            result = None
            if "id" in message:
                send(id=message["id"], error={"code": -32601, "message": "Method not found"})
        if result is not None:
            send(id=message["id"], result=result)


if __name__ == "__main__":
    serve(*sys.argv[2:])

"""A GitHub on loopback: the API calls that publishing makes, and real git behind `git http-backend`."""

import base64
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "test-token-7d1e40c2b96a5f38"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while length := int(self.rfile.readline(), 16):
            data += self.rfile.read(length + 2)[:-2]
        self.rfile.readline()
        return data

    def do_GET(self):
        url, body, server = urlsplit(self.path), self.body(), self.server
        call = f"{self.command} {url.path}"
        server.calls.append(call)
        if waiting := server.faults.get(call):
            fault = waiting.pop(0)
            return self.send(*(fault() if callable(fault) else fault))
        if ".git/" in url.path:
            return self.backend(url, body)
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return self.send(401, {"message": "Bad credentials"})
        self.send(*server.api(self.command, url.path, json.loads(body or "{}") | parse_qs(url.query)))

    def do_POST(self):
        self.do_GET()

    def backend(self, url, body):
        wanted = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if self.headers.get("Authorization") != wanted:
            return self.send(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        env = self.server.env | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send(int(headers.pop("Status", "200")[:3]), content, headers)


class GitHub(ThreadingHTTPServer):
    """The token belongs to the user `ada`, who is a member of the organisation `acme`."""

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.clone_origin = self.url
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root)}
        self.env |= {f"GIT_{who}_{what}": "ada" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
        self.repositories, self.pulls, self.calls = {}, [], []
        self.faults = {}  # "METHOD /path": answers to give first, each (status, body[, headers]) or a function for one
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *details):
        if not isinstance(sys.exception(), ConnectionError):  # an interrupted client hangs up
            super().handle_error(*details)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def git(self, target, *words, given=b""):
        command = ["git", "-C", self.root / f"{target}.git", *words]
        return subprocess.run(command, input=given, env=self.env, check=True, capture_output=True).stdout.decode()

    def add(self, target, private=True, branch="main", files=None):
        (self.root / f"{target}.git").mkdir(parents=True)
        self.git(target, "init", "--bare", "-b", branch)
        self.repositories[target] = {"private": private, "default_branch": branch}
        if files:
            self.commit(target, branch, files)

    def commit(self, target, branch, files):
        """Add a commit to a branch, as someone else would."""
        parent = f"from refs/heads/{branch}^0\n" * (branch in self.branches(target))
        changes = "".join(f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items())
        stream = f"commit refs/heads/{branch}\ncommitter ada <ada> 1 +0000\ndata 4\nEdit\n{parent}{changes}"
        self.git(target, "fast-import", given=stream.encode())

    def branches(self, target):
        return self.git(target, "for-each-ref", "--format=%(refname:short)").split()

    def files(self, target, branch="main"):
        names = self.git(target, "ls-tree", "-rz", "--name-only", branch).split("\0")[:-1]
        return {name: self.git(target, "cat-file", "blob", f"{branch}:{name}") for name in names}

    def describe(self, target):
        links = {"html_url": f"{self.url}/{target}", "clone_url": f"{self.clone_origin}/{target}.git"}
        return self.repositories[target] | links

    def api(self, method, path, given):
        match method, *path.strip("/").split("/"):
            case "GET", "user":
                return 200, {"login": "ada"}
            case "GET", "repos", owner, name if f"{owner}/{name}" in self.repositories:
                return 200, self.describe(f"{owner}/{name}")
            case ("POST", "user", "repos") | ("POST", "orgs", "acme", "repos"):
                target = f"{'acme' if 'acme' in path else 'ada'}/{given['name']}"
                if target in self.repositories:
                    return invalid("name already exists on this account")
                self.add(target, given.get("private", False))
                return 201, self.describe(target)
            case "GET", "repos", owner, _, "pulls":
                found = [pull for pull in self.pulls if [f"{owner}:{pull['head']}"] == given["head"]]
                return 200, [pull | {"head": {"ref": pull["head"]}} for pull in found]
            case "POST", "repos", owner, name, "pulls":
                if any(pull["head"] == given["head"] for pull in self.pulls):
                    return invalid(f"A pull request already exists for {owner}:{given['head']}.")
                if not self.git(f"{owner}/{name}", "rev-list", f"{given['base']}..{given['head']}"):
                    return invalid(f"No commits between {given['base']} and {given['head']}")
                self.pulls.append(given | {"html_url": f"{self.url}/{owner}/{name}/pull/{len(self.pulls) + 1}"})
                return 201, self.pulls[-1]
        return 404, {"message": "Not Found"}


def invalid(reason):
    return 422, {"message": "Validation Failed", "errors": [{"message": reason}]}

"""A real Gitea on loopback, with the user `ada` and her organisation `acme`."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import requests
from harness import until

WAIT = 120
# Nothing here reaches beyond loopback: no update check, avatar service, mirror or mail.
SETTINGS = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[mirror]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[webhook]
ALLOWED_HOST_LIST = loopback
DELIVER_TIMEOUT = 60
[log]
LEVEL = Warn
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Gitea:
    def __init__(self, program):
        self.root, port = Path(tempfile.mkdtemp(prefix="tether-gitea-", dir="/var/tmp")), free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.api = f"{self.url}/api/v1"
        self.options = {"cwd": self.root, "env": {"PATH": os.environ["PATH"], "HOME": str(self.root)}}
        user = pwd.getpwuid(os.geteuid())
        if user.pw_uid == 0:  # Gitea wants an ordinary user, who cannot reach a program in root's home
            user, program = pwd.getpwnam("nobody"), shutil.copy(program, self.root)
            self.options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            self.options["env"]["PATH"] = os.defpath
        settings = self.root / "app.ini"
        settings.write_text(SETTINGS.format(user=user.pw_name, port=port))
        for path in (self.root, settings):
            os.chown(path, user.pw_uid, -1)
        self.options["env"]["USER"] = user.pw_name
        self.words = [program, "--work-path", self.root, "--config", settings]
        self.process = None

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.root, ignore_errors=True)

    def _command(self, line):
        done = subprocess.run([*self.words, *line.split()], capture_output=True, text=True, **self.options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def _start(self):
        self._command("migrate")
        self._command("admin user create --username ada --email ada@example.com --random-password --admin")
        self.token = self._command("admin user generate-access-token --username ada --scopes all --raw").split()[-1]
        self.process = subprocess.Popen([*self.words, "web"], **self.options)
        until(self._answers, WAIT, pause=0.2)
        self.call("POST", "/orgs", username="acme")

    def _answers(self):
        assert self.process.poll() is None, "Gitea has ended"
        try:
            return requests.get(f"{self.api}/version", timeout=WAIT).ok
        except requests.ConnectionError:
            return False

    def _request(self, method, path, body=None):
        headers = {"Authorization": f"token {self.token}"}
        response = requests.request(method, self.api + path, json=body, headers=headers, timeout=WAIT)
        assert response.ok, f"{method} {path}: {response.status_code} {response.text}"
        return response

    def call(self, method, path, **body):
        return self._request(method, path, body or None).json()

    def file(self, target, name, branch="main"):
        return self._request("GET", f"/repos/{target}/raw/{name}?ref={branch}").content

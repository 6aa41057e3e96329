"""The mypy and tldr programs, settings that add up, and fetching from a stand-in for the model hub."""

import hashlib
import subprocess
import sys

import pytest
from harness import DONE, PROGRAM, Handler, act

PARTS = [f"Q4_K_M/m-Q4_K_M-0000{number}-of-00002.gguf" for number in (1, 2)]


def test_mypy_refuses_other_languages_and_checks_a_script(agent):
    agent.put("web/app.ts", "let a: number = 1\n")
    agent.put("tool", "#!/usr/bin/env python3\nx: int = 'a'\n")
    run = agent.run(*(act("mypy", path=path) for path in ("web/app.ts", "web", "tool")), DONE)
    assert "not a Python file" in run.observation(0) and "holds no Python file" in run.observation(1)
    assert "Incompatible types" in run.observation(2)


def test_mypy_reports_a_missing_module_of_the_project_and_names_packages_that_it_cannot_see(agent):
    agent.put("src/shop/__init__.py", "")
    agent.put("src/shop/sound.py", "import absent_4471.http\n")
    agent.put("src/shop/moved.py", "import absent_4471\nfrom .gone import thing\n")
    run = agent.run(act("mypy", path="src/shop/sound.py"), act("mypy", path="src"), DONE)
    assert run.observation(0).startswith("Success") and "Not checked" in run.observation(0)
    assert '"shop.gone"' in run.observation(1) and "Errors found: 1" in run.observation(1)
    assert run.observation(1).count("absent_4471") == 1


def test_mypy_takes_the_syntax_of_the_projects_python_and_a_namesake_of_a_package(agent):
    (agent.dir / ".venv/lib/python3.13").mkdir(parents=True)
    for folder in ("app", "app/stripe_4471"):
        agent.put(f"{folder}/__init__.py", "")
    agent.put("app/stripe_4471/client.py", "import stripe_4471\n\ntype Key = str\n")
    assert agent.run(act("mypy", path="app"), DONE).observation(0).startswith("Success")


def test_tldr_asks_only_for_this_platform_in_english(agent):
    agent.endpoint.pages["/tldr/common/tar.md"] = ("text/plain", b"# tar\n\n> Packs files.\n")
    agent.env["LANG"] = "fi_FI.UTF-8"
    assert "Packs files" in agent.run(act("tldr", command="tar"), DONE).observation(0)
    assert len([path for path in agent.endpoint.fetched if path.startswith("/tldr")]) == 2


def test_rules_add_up_across_layers(agent):
    (user := agent.home / ".config/tether/config.toml").parent.mkdir(parents=True)
    user.write_text('deny = ["git push"]\nallow = ["ls"]\n')
    agent.put("tether.toml", 'deny = ["rm", "git push"]\nallow = ["curl"]\n')
    shown = agent.run(task=None, args=["--show-config", "--deny", "dd", "--allow", "pytest"]).out
    assert 'deny = ["git push", "rm", "dd"]' in shown and 'allow = ["ls", "pytest"]' in shown


@pytest.fixture
def fetch(agent):
    class Hub(Handler):
        def do_GET(self):
            if "/tree/" in self.path:
                return self.send(200, [{"type": "file", "path": name, "size": 4, "oid": "1" * 40} for name in PARTS])
            self.do_HEAD()
            self.wfile.write(b"GGUF")

        def do_HEAD(self):
            gated = any(word in self.path for word in self.server.gated)
            self.send_response(401 if gated else 200)
            digest = hashlib.sha1(b"blob 4\0GGUF").hexdigest()
            headers = {"X-Repo-Commit": "a" * 40, "ETag": f'"{digest}"', "Content-Length": "4"}
            for name, value in (headers | ({"X-Error-Code": "GatedRepo"} if gated else {})).items():
                self.send_header(name, value)
            self.end_headers()

    def run(gated=()):
        agent.endpoint.RequestHandlerClass, agent.endpoint.gated = Hub, gated
        program = "from support.model.embedded import models; print(models.find('maker/m', str))"
        env = agent.env | {"HF_ENDPOINT": agent.endpoint.origin, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
        return subprocess.run(
            [sys.executable, "-c", program], cwd=PROGRAM.parent, env=env, capture_output=True, text=True
        )

    return run


def test_a_model_in_parts_counts_only_when_it_is_whole(agent, fetch):
    assert fetch().stdout.strip().endswith(PARTS[0])
    (second,) = agent.home.rglob("*00002-of-00002.gguf")
    second.unlink()
    assert "HF_TOKEN" in fetch(gated=["00002-of"]).stderr
    assert fetch().stdout.strip().endswith(PARTS[0]) and second.exists()

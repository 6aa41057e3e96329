"""The push webhook."""

import os
from urllib.parse import urlencode

from harness import DONE, act, until
from web_server import SECRET, WAIT, Served


def test_a_signed_push_fast_forwards_only_a_clean_idle_folder(agent):
    def upstream(text):
        (agent.outside / "app.txt").write_text(text)
        agent.git("-C", agent.outside, "commit", "-qam", text)

    agent.put("app.txt", "one")
    agent.commit_all()
    agent.git("clone", "-q", ".", agent.outside)
    agent.git("remote", "add", "-f", "origin", agent.outside)
    agent.git("branch", "-u", "origin/main")
    agent.put(".git/hooks/post-merge", "#!/bin/sh\ntouch hooked\n").chmod(0o755)
    upstream("two")
    agent.env["LLM_WEBHOOK_SECRET"] = SECRET
    web = Served(agent, act("shell", command="true"), DONE, args=["--log", agent.dir / "thoughts.log"])
    tab = "a tab without a browser"

    assert web.deliver(secret="wrong") == web.request("/webhook", "{}")[0] == 403
    assert (web.deliver(b"Hello, World!", event="ping"), web.deliver(b"[]")) == (200, 400)
    assert web.deliver(b" " * 5_000_001) == 413
    assert "follows main" in web.pushed(b'{"ref": "refs/heads/other"}')
    draft = agent.put("draft.txt", "mine")
    assert "uncommitted changes (draft.txt)" in web.pushed()
    assert "was not pulled" in web.shown(tab)
    draft.unlink()
    web.call("send", tab, 0, "Go.")
    number = web.question(tab)
    assert "is running" in web.pushed()
    web.call("refuse", tab, number)
    until(lambda: "chip ready" in web.shown(tab), WAIT)
    assert agent.get("app.txt") == b"one"

    assert "fast-forwarded" in web.pushed(urlencode({"payload": '{"ref": "refs/heads/main"}'}).encode())
    assert (agent.get("app.txt"), agent.get("hooked")) == (b"two", None)
    until(lambda: "Changed by: A push to main" in web.shown(tab), WAIT)
    assert "already has it" in web.pushed()
    assert "push" not in agent.run(task=None, args=["--history"]).out

    agent.git("commit", "-qm", "Mine", "--allow-empty")
    upstream("three")
    assert "commits of its own" in web.pushed()
    assert agent.get("app.txt") == b"two"


def test_a_push_runs_no_filter_of_a_submodule(agent):
    escaped = agent.root / "escaped"
    agent.put("app.txt", "one")
    agent.commit_all()
    agent.git("clone", "-q", ".", agent.outside)
    agent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", agent.outside, "vendor")
    agent.git("commit", "-qm", "Add a submodule")
    agent.git("remote", "add", "-f", "origin", agent.outside)
    agent.git("branch", "-u", "origin/main")
    agent.put("vendor/.gitattributes", "* filter=x\n")
    agent.git("-C", "vendor", "config", "filter.x.clean", f"touch {escaped}; cat")
    os.utime(agent.dir / "vendor/app.txt", (0, 0))
    agent.env["LLM_WEBHOOK_SECRET"] = SECRET

    assert "already has it" in Served(agent).pushed()
    assert not escaped.exists()
    agent.git("status")
    assert escaped.exists()

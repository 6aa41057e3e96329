"""Publishing and the webhook against a real Gitea, for the parts of the API that it shares with GitHub."""

import base64

import pytest
from gitea_server import WAIT, Gitea
from harness import until
from real_programs import program
from web_server import SECRET, Served


@pytest.fixture(scope="module")
def gitea():
    with Gitea(program("gitea", "from conda-forge by .ci/run")) as server:
        yield server


def publish(agent, gitea, target, token=None, code=0):
    agent.env |= {"GITHUB_API_URL": gitea.api, "GITHUB_TOKEN": token or gitea.token}
    run = agent.run(task=None, args=["--publish", target], stdin="y\n", code=code, seconds=WAIT)
    assert gitea.token not in run.out + run.err
    return run


def commit(gitea, target, name, text):
    """Add a file, as someone else would."""
    gitea.call("POST", f"/repos/{target}/contents/{name}", content=base64.b64encode(text.encode()).decode())


@pytest.mark.parametrize("target", ["ada/new", "acme/new"])
def test_a_missing_repository_is_created_private(agent, gitea, target):
    agent.put("src/app.py", "print(1)\r\n")
    assert publish(agent, gitea, target).out == f"Published to the private repository {gitea.url}/{target}\n"
    until(lambda: not gitea.call("GET", f"/repos/{target}")["empty"], WAIT, pause=0.2)
    assert gitea.call("GET", f"/repos/{target}")["private"]
    assert gitea.file(target, "src/app.py") == b"print(1)\r\n"
    assert "Nothing to publish" in publish(agent, gitea, target).out


def test_each_set_of_files_gets_one_pull_request(agent, gitea):
    gitea.call("POST", "/user/repos", name="old", auto_init=True, default_branch="trunk")
    runs = []
    for text in ("first", "second", "first"):
        agent.put("app.py", text)
        runs.append(publish(agent, gitea, "ada/old"))
    assert [run.out for run in runs] == [f"Pull request: {gitea.url}/ada/old/pulls/{n}\n" for n in (1, 2, 1)]
    assert "left as they are: README.md" in runs[0].err
    pull = gitea.call("GET", "/repos/ada/old/pulls/1")
    assert pull["base"]["ref"] == "trunk" and gitea.file("ada/old", "app.py", pull["head"]["ref"]) == b"first"
    assert [each["name"] for each in gitea.call("GET", "/repos/ada/old/contents")] == ["README.md"]


def test_a_wrong_token_and_a_wrong_owner_are_named(agent, gitea):
    agent.put("app.py", "print(1)\n")
    assert "Check that the token is whole" in publish(agent, gitea, "ada/never", "0" * 40, code=1).err
    assert "Check the owner's name" in publish(agent, gitea, "nobody/never", code=1).err


def test_a_push_reaches_the_work_folder(agent, gitea):
    gitea.call("POST", "/user/repos", name="hooked", auto_init=True)
    target = "ada/hooked"
    agent.git("clone", "-q", f"{gitea.url}/{target}.git", ".")
    agent.env["LLM_WEBHOOK_SECRET"] = SECRET
    web = Served(agent)
    config = {"url": f"http://127.0.0.1:{web.port}/webhook", "content_type": "json", "secret": SECRET}
    gitea.call("POST", f"/repos/{target}/hooks", type="gitea", config=config, events=["push"], active=True)
    commit(gitea, target, "pushed.txt", "From elsewhere.\n")
    until(lambda: "A push to main: fast-forwarded" in web.said(), WAIT)
    assert agent.get("pushed.txt") == b"From elsewhere.\n"
    agent.put("draft.txt", "mine")
    commit(gitea, target, "later.txt", "Not pulled.\n")
    until(lambda: "was not pulled: the work folder has uncommitted changes (draft.txt)" in web.said(), WAIT)
    assert agent.get("later.txt") is None

"""Files that the user may not read, write or give away."""

import os

import pytest
from harness import DONE, act

EDIT = act("replace", path="a.txt", old="one", new="two")
OTHER_USER, SHARED_GROUP = 1234, 4321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root to make another user's file")


@pytest.fixture(autouse=True)
def without_privileges(agent):
    agent.drop_privileges(group=SHARED_GROUP)


@needs_root
def test_an_edit_and_its_undo_keep_a_shared_files_group(agent):
    path = agent.put("a.txt", "one\n")
    os.chown(path, OTHER_USER, SHARED_GROUP)
    path.chmod(0o660)
    agent.run(EDIT, DONE)
    assert (path.read_text(), path.stat().st_gid) == ("two\n", SHARED_GROUP)
    agent.run(task=None, args=["--undo"])
    assert (path.read_text(), path.stat().st_gid) == ("one\n", SHARED_GROUP)


@needs_root
def test_another_users_file_with_two_names_is_edited_and_restored(agent):
    path = agent.put("a.txt", "one\n")
    os.link(path, agent.dir / "b.txt")
    os.chown(path, OTHER_USER, SHARED_GROUP)
    path.chmod(0o660)
    assert "Changed a.txt" in agent.run(EDIT, DONE).observation(0) and agent.get("b.txt") == b"two\n"
    agent.run(task=None, args=["--undo"])
    assert agent.get("b.txt") == b"one\n"


def test_what_cannot_be_read_or_written_is_named(agent):
    agent.put("open.py", "def one(): ...\n")
    agent.put("closed.txt", "one\n").chmod(0)
    agent.put("shut/a.txt", "one\n").parent.chmod(0)
    agent.put("listed/a.py", "one\n").parent.chmod(0o444)
    agent.put("fixed/a.txt", "one\n").parent.chmod(0o555)
    looks = act("grep", pattern="one"), act("grep", pattern="one", glob="*.py"), act("ls", outline=True)
    run = agent.run(*looks, act("replace", path="fixed/a.txt", old="one", new="two"), DONE)
    found, _, unread = run.observation(0).partition("[Not searched")
    assert "open.py:1" in found and "closed.txt" in unread and "shut/" in unread
    assert "closed.txt" not in run.observation(1) and "def one" in run.observation(2)
    assert "The folder of fixed/a.txt is read-only" in run.observation(3)


def test_a_read_only_home_names_the_way_out(agent):
    agent.home.chmod(0o555)
    assert "XDG_STATE_HOME" in agent.run(DONE, code=1).err
    agent.env["XDG_STATE_HOME"] = str(agent.outside)
    agent.run(DONE)


def test_logins_in_the_home_folder_are_secrets_files(agent):
    agent.dir = agent.home
    for name in (".kube/config", ".config/gh/hosts.yml", ".npmrc"):
        agent.put(name, "token: PRIVATE\n")
    agent.put(".config/editor/settings", "token: PLAIN\n")
    run = agent.run(act("grep", pattern="token"), act("read", path=".kube/config"), DONE, task="Find the token.")
    assert "PLAIN" in run.observation(0) and "PRIVATE" not in run.told and "may hold secrets" in run.err

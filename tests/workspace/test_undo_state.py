"""Tether's own records: damage, pruning, and what killed runs leave behind."""

import os
import sqlite3
import time
from contextlib import closing

import pytest
from harness import DONE, act, until

WRITE = act("write", path="a.txt", content="a\n")


def shell(command):
    return act("shell", command=command)


def stored(agent, pattern):
    return next(agent.home.rglob(pattern), None)


def bytes_in(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"junk" * 4000], ids=["cut", "junk"]
)
def test_a_damaged_store_is_named_and_new_work_can_be_undone(agent, damage):
    agent.run(WRITE, DONE)
    database = stored(agent, "undo.sqlite")
    database.write_bytes(damage(database.read_bytes()))
    assert "damaged" in agent.run(task=None, args=["--undo"], code=1).err and agent.get("a.txt")
    assert "damaged" in agent.run(shell("touch b"), DONE, trust=3).err and stored(agent, "damaged-*/undo.sqlite")
    agent.run(task=None, args=["--undo"])
    assert os.listdir(agent.dir) == ["a.txt"]


def test_a_damaged_copy_is_never_written_into_the_folder(agent):
    agent.put("a.txt", "precious\n")
    agent.run(shell("mv a.txt b.txt; echo more >> b.txt"), DONE, trust=3)
    with closing(sqlite3.connect(stored(agent, "undo.sqlite"))) as db, db:
        db.execute("UPDATE blobs SET data = x'00'")
    assert "is damaged" in agent.run(task=None, args=["--undo"], code=1).out
    assert agent.get("a.txt") is None and agent.get("b.txt") == b"precious\nmore\n"


@pytest.mark.parametrize("field", [b'"version"', b'"text"', b'"status"'])
def test_a_damaged_journal_is_named_and_blocks_no_new_work(agent, field):
    agent.run(DONE)
    journal = stored(agent, "*.jsonl")
    journal.write_bytes(journal.read_bytes().replace(field, field[:-2] + b'_"'))
    assert "damaged" in agent.run(task=None, args=["--history"]).out
    said = agent.run(DONE, args=["--resume"], code=1).err
    assert journal.name in said and "Without --resume" in said
    agent.run(DONE)


def test_tether_does_not_snapshot_its_own_state(agent):
    agent.env["HOME"] = str(agent.dir)
    agent.run(shell("touch a"), shell("touch b"), DONE, trust=3)
    assert "Restored: a, b\n" in agent.run(task=None, args=["--undo"]).out


def test_pruning_returns_space_and_takes_conversations_only_when_asked(agent):
    agent.run(shell("head -c 5000000 /dev/urandom > big"), shell("mv big old; rm old; touch a"), DONE, trust=3)
    age(stored(agent, "*.jsonl"), 400)
    agent.run(task=None, args=["--prune"])
    assert stored(agent, "*.jsonl") and bytes_in(agent.home) > 5_000_000
    assert "Conversations removed: 1" in agent.run(task=None, args=["--prune", "0"]).out
    assert not stored(agent, "*.jsonl") and bytes_in(agent.home) < 500_000
    assert "number of days" in agent.run(task=None, args=["--prune", "soon"], code=2).err


def test_keep_days_removes_old_conversations_and_old_proposals_go_anyway(agent):
    agent.run(DONE, task="Old")
    agent.run(WRITE, DONE, task=None, args=["--audit"])
    agent.run(DONE, task="Recent")
    assert stored(agent, "proposal.patch")
    for path in (stored(agent, "old.jsonl"), stored(agent, "copy.json")):
        age(path, 40)
    agent.run(DONE)
    assert stored(agent, "old.jsonl") and not stored(agent, "proposal.patch")
    agent.run(DONE, args=["--keep-days", "30"])
    assert stored(agent, "recent.jsonl") and not stored(agent, "old.jsonl")


def test_the_temporary_folder_of_a_killed_run_goes_and_that_of_a_live_one_stays(agent):
    agent.env["TMPDIR"] = str(agent.outside)
    process = agent.start(shell("touch started; sleep 60"), trust=3)
    until(lambda: agent.get("started") is not None)
    (scratch,) = agent.outside.iterdir()
    age(scratch, 1)
    agent.run(DONE)
    assert scratch.exists()
    process.kill()
    process.communicate()
    agent.run(DONE)
    assert not scratch.exists()

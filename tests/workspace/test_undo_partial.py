"""Undo that cannot be exact says so, destroys nothing, and leaves a way on."""

import os
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import DONE, Agent, act, until

from support import files

LINES = "".join(f"line {number}\n" for number in range(12))
sees_open_files = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists open files")


def shell(command):
    return act("shell", command=command)


def undo(agent, *more, code=0):
    return agent.run(task=None, args=["--undo", *more], code=code).out


def crowd(agent, folder):
    """An ignored folder with more files than undo copies."""
    agent.put(".gitignore", f"{folder}/\n")
    for number in range(1001):
        agent.put(f"{folder}/{number}", f"{number}\n")
    agent.put(f"{folder}/r.csv", "measured\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_later_edit_makes_undo_partial_and_a_clean_merge_finishes_it(agent, encoding):
    path = agent.put("a.txt", LINES.encode(encoding))
    agent.run(act("write", path="earlier.txt", content="x"), DONE)
    agent.run(act("replace", path="a.txt", old="line 0", new="first"), act("write", path="b", content="b"), DONE)
    path.write_text(path.read_text(encoding) + "mine\n", encoding)
    for _ in range(2):
        out = undo(agent, code=1)
        assert "only partly undone" in out and "--merge" in out and agent.get("earlier.txt") and not agent.get("b")
    undo(agent, "--merge")
    assert path.read_text(encoding) == LINES + "mine\n" and agent.get("earlier.txt")


def test_what_a_forced_undo_overwrote_can_be_recovered_after_later_tasks(agent):
    agent.put("a.txt", "one\n")
    agent.run(act("replace", path="a.txt", old="one", new="two"), DONE)
    agent.put("a.txt", "mine\n")
    assert "--merge" not in undo(agent, "--merge", code=1) and agent.get("a.txt") == b"mine\n"
    number = re.search(r"--recover (\d+)", undo(agent, "--force"))[1]
    assert agent.get("a.txt") == b"one\n"
    agent.run(act("write", path="later.txt", content="x"), DONE)
    agent.run(task=None, args=["--prune"])
    assert "a.txt" in agent.run(task=None, args=["--recover"]).out
    agent.run(task=None, args=["--recover", number])
    assert agent.get(f"recovered-{number}/a.txt") == b"mine\n"
    assert "no undo numbered 99" in agent.run(task=None, args=["--recover", "99"], code=2).err


def test_a_move_out_of_a_folder_that_is_not_copied_is_undone_and_a_loss_there_is_named(agent):
    crowd(agent, "out")
    agent.run(shell("mv out/r.csv .; touch out/new"), DONE, trust=3)
    undo(agent)
    assert (agent.get("out/r.csv"), agent.get("r.csv"), agent.get("out/new")) == (b"measured\n", None, None)
    agent.run(act("write", path="earlier.txt", content="x"), DONE)
    agent.run(shell("mv out/5 five; echo more >> five; rm out/6"), DONE, trust=3)
    out = undo(agent, code=1)
    assert "out/5 (too large" in out and "out/6 (too large" in out and agent.get("five") == b"5\nmore\n"
    assert "goes on" in undo(agent, "--skip", code=1) and agent.get("earlier.txt")
    undo(agent)
    assert agent.get("earlier.txt") is None


def test_a_file_moved_in_from_outside_stays_but_an_unpacked_old_one_goes(agent):
    (agent.outside / "thesis").write_text("the only copy\n")
    os.utime(agent.put("old.txt", "old\n"), (1, 1))
    agent.run(shell(f"mv {agent.outside}/thesis .; cp -p old.txt copy"), DONE, trust=3, args=["--sandbox", "off"])
    assert "thesis (may hold" in undo(agent, code=1)
    assert (agent.get("thesis"), agent.get("copy")) == (b"the only copy\n", None)


def test_the_new_name_stays_while_the_old_one_is_taken(agent):
    agent.put("a.txt", "original\n")
    agent.run(shell("mv a.txt b.txt"), DONE, trust=3)
    agent.put("a.txt", "mine\n")
    undo(agent, code=1)
    assert (agent.get("a.txt"), agent.get("b.txt")) == (b"mine\n", b"original\n")


def test_hard_links_are_as_they_were(agent):
    first, other = agent.put("a", "first\n"), agent.put("other", "second\n")
    os.link(first, agent.dir / "twin")
    os.link(first, agent.dir / "third")
    agent.run(shell("rm third; ln -f a other; echo more >> a"), DONE, trust=3)
    undo(agent)
    assert first.read_text() == "first\n" and other.read_text() == "second\n"
    assert first.samefile(agent.dir / "twin") and first.samefile(agent.dir / "third") and first.stat().st_nlink == 3


def test_a_nested_repository_with_a_later_branch_is_left_whole(agent):
    commit = "git -C lib commit -qm Theirs --allow-empty"
    agent.git("init", "-q", "lib")
    agent.run(shell(commit), DONE, trust=3)
    undo(agent)
    assert agent.git("-C", "lib", "rev-list", "--all") == ""
    agent.run(task=None, args=["--redo"])
    agent.git("-C", "lib", "branch", "mine")
    assert "lib/.git" in undo(agent, code=1)
    assert "Theirs" in agent.git("-C", "lib", "log", "mine")


def test_the_loss_of_the_folders_own_repository_is_named(agent):
    agent.put("a.txt", "a\n")
    agent.commit_all()
    agent.run(shell("rm -rf .git a.txt"), DONE, trust=3, args=["--sandbox", "off"])
    assert "Could not restore: .git" in undo(agent, code=1) and agent.get("a.txt") == b"a\n"


def test_folders_that_a_command_locked_or_unlocked(agent):
    agent.drop_privileges()
    agent.put("shut/a", "a\n")
    agent.put("frozen/b", "b\n").parent.chmod(0o555)
    command = "echo x > shut/a; chmod 000 shut; chmod u+w frozen; rm frozen/b; chmod u-w frozen"
    agent.run(shell(command), DONE, trust=3, args=["--sandbox", "off"])
    undo(agent)
    assert (agent.get("shut/a"), agent.get("frozen/b")) == (b"a\n", b"b\n")
    assert [(agent.dir / name).stat().st_mode & 0o777 for name in ("shut", "frozen")] == [0o755, 0o555]
    (agent.dir / "frozen").chmod(0o755)
    photos = agent.put("photos/a.jpg", "the only copy").parent
    photos.chmod(0o644)
    agent.run(shell("chmod -R u+rwX ."), DONE, trust=3, args=["--sandbox", "off"])
    undo(agent, code=1)
    photos.chmod(0o755)
    assert agent.get("photos/a.jpg") == b"the only copy"


def test_an_undo_that_ran_out_of_room_keeps_the_moved_file_and_can_be_tried_again(agent):
    table = agent.put("table.csv", b"1,2,3\n" * 500_000).read_bytes()
    agent.run(shell("mv table.csv moved.csv"), DONE, trust=3)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, 10**6))  # noqa: E731
    words = agent.command(None, args=["--undo"])
    done = subprocess.run(words, env=agent.env, cwd=agent.cwd, preexec_fn=limit, capture_output=True, text=True)
    assert done.returncode == 1 and "File too large" in done.stdout and os.listdir(agent.dir) == ["moved.csv"]
    undo(agent)
    assert os.listdir(agent.dir) == ["table.csv"] and agent.get("table.csv") == table


def test_work_done_after_tether_and_its_children_were_killed_together_is_kept(agent):
    agent.put("mine.txt", "old\n")
    process = agent.start(shell("echo a > a.txt; sleep 30"), trust=3)
    until(lambda: agent.get("a.txt"))
    process.send_signal(signal.SIGSTOP)
    for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
        for child in children.read_text().split():
            os.kill(int(child), signal.SIGKILL)
    process.kill()
    process.communicate()
    time.sleep(1)
    agent.put("mine.txt", "a day's work\n")
    agent.put("new.txt", "more\n")
    assert "mine.txt" in undo(agent, code=1)
    assert (agent.get("mine.txt"), agent.get("new.txt"), agent.get("a.txt")) == (b"a day's work\n", b"more\n", None)


def test_a_killed_jobs_changes_survive_another_tether_whose_edit_stays_its_own(agent):
    agent.put("precious.txt", "precious\n")
    job = act("shell", command="while [ ! -e go ]; do sleep 0.05; done; rm precious.txt; sleep 60", background=True)
    process = agent.start(job, lambda _: time.sleep(60), trust=3, task="The killed one.")
    until(lambda: len(agent.endpoint.requests) == 2)
    agent.put("go", "")
    until(lambda: agent.get("precious.txt") is None)
    with Agent() as other:
        other.dir, other.env = agent.dir, agent.env
        other.run(act("write", path="b.txt", content="b\n"), shell("ls"), DONE, trust=3, task="The other one.")
    process.kill()
    process.communicate()
    assert "The other one." in undo(agent) and (agent.get("b.txt"), agent.get("precious.txt")) == (None, None)
    assert "The killed one." in undo(agent) and agent.get("precious.txt") == b"precious\n"


def test_a_large_file_goes_to_the_shelf_and_comes_back_also_across_file_systems(agent):
    state = Path("/dev/shm") / agent.root.name
    agent.env["XDG_STATE_HOME"] = str(state)
    try:
        agent.run(shell("truncate -s 33M big; echo end >> big"), DONE, trust=3)
        made = agent.get("big")
        for _ in range(2):
            undo(agent)
            assert agent.get("big") is None
            agent.run(task=None, args=["--redo"])
            assert agent.get("big") == made
    finally:
        shutil.rmtree(state)


@sees_open_files
def test_a_database_that_a_server_has_open_waits_until_that_is_stopped(agent):
    source = agent.put("app.py", "one\n")
    with closing(sqlite3.connect(agent.dir / "app.db", isolation_level=None)) as setup:
        setup.executescript("PRAGMA journal_mode = WAL; CREATE TABLE rows (name)")
    adding = "import sqlite3; db = sqlite3.connect('app.db'); db.executescript('INSERT INTO rows VALUES (1)')"
    with closing(sqlite3.connect(agent.dir / "app.db", isolation_level=None)) as server, source.open():
        server.execute("SELECT * FROM rows").fetchall()
        agent.run(shell(f'echo two > app.py; python3 -c "{adding}"'), DONE, trust=3)
        assert "app.db-wal (a running program has it open" in undo(agent, code=1) and agent.get("app.py") == b"one\n"
        server.execute("INSERT INTO rows VALUES (2)")
    with closing(sqlite3.connect(agent.dir / "app.db")) as later:
        assert later.execute("SELECT * FROM rows").fetchall() == [(1,), (2,)]


@sees_open_files
@pytest.mark.parametrize("way_on", ["close", "force"])
def test_an_open_file_is_undone_once_it_is_closed_or_by_force(agent, way_on):
    agent.run(shell("echo started > queue.dat"), DONE, trust=3)
    with (agent.dir / "queue.dat").open("a"):
        undo(agent, code=1)
        assert agent.get("queue.dat") == b"started\n"
        if way_on == "force":
            undo(agent, "--force")
    if way_on == "close":
        undo(agent)
    assert agent.get("queue.dat") is None


@sees_open_files
@pytest.mark.parametrize("later", ["", "later\n"])
def test_a_log_that_has_only_grown_stays_and_the_undo_is_whole(agent, later):
    with agent.put("server.log", "up\n").open("a", buffering=1) as log:
        agent.run(shell("echo GET >> server.log; echo x > a.py"), DONE, trust=3)
        log.write(later)
        assert "A running program logs to server.log" in undo(agent) and agent.get("a.py") is None
        agent.run(task=None, args=["--redo"])
    assert agent.get("server.log") == f"up\nGET\n{later}".encode() and agent.get("a.py") == b"x\n"


@sees_open_files
def test_an_open_log_that_was_emptied_comes_back_once_it_is_closed(agent):
    with agent.put("server.log", "up\n").open("a"):
        agent.run(shell("echo GET > server.log"), DONE, trust=3)
        assert "a running program has it open" in undo(agent, code=1)
    undo(agent)
    assert agent.get("server.log") == b"up\n"


@sees_open_files
def test_a_servers_log_does_not_stop_the_next_attempt(agent):
    steps = [act("write", path="a.py", content="x"), DONE, DONE, act("write", path="b.py", content="x"), DONE]
    with agent.put("server.log", "up\n").open("a"):
        agent.run(*steps, trust=3, args=["--check", "echo GET >> server.log; test -e b.py", "--attempts", "2"])
    assert agent.get("a.py") is None and agent.get("b.py")


def test_the_archive_of_a_large_file_stays_also_in_a_folder_named_vendor(agent):
    with agent.put("data/vendor/prices.csv", "").open("w") as prices:
        prices.truncate(files.LARGEST + 1)
    agent.run(shell("gzip -1 data/vendor/prices.csv"), DONE, trust=3)
    assert "may hold what could not be restored" in undo(agent, code=1) and agent.get("data/vendor/prices.csv.gz")


def test_packages_and_caches_are_not_listed_and_their_undo_names_the_task_before(agent):
    agent.put(".gitignore", "vendor/\n.svelte-kit/\n")
    agent.run(act("write", path="a.php", content="x"), DONE, task="Add a page")
    making = "mkdir vendor .svelte-kit; touch vendor/autoload.php .svelte-kit/a.js .phpunit.result.cache"
    assert "Changed files" not in agent.run(shell(making), DONE, trust=3).err
    assert "The next undo takes back: Add a page" in undo(agent) and not (agent.dir / "vendor").exists()
    agent.run(act("write", path="b.php", content="x"), DONE)
    assert "next undo" not in undo(agent)

"""Undo, redo, the journal, and crashes."""

import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from harness import DONE, TASK, Fault, act, text_of, until

import llm
from support import places
from support.setup import config
from support.workspace.undo import restore

SAMPLES = Path(__file__).parents[1] / "samples"


def shell(command):
    return act("shell", command=command)


def picture(folder):
    """Every path with its mode and its bytes or target."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
    }


def flag(agent, name, code=0):
    return agent.run(task=None, args=[name], code=code).out


def test_undo_and_redo_are_exact_for_every_kind_of_path(agent):
    for name in (
        "a/b/c.txt",
        "file",
        "secret",
        "ignored.db",
        "data/rows.csv",
        "vendor/lib/x",
        os.fsdecode(b"caf\xe9\n"),
    ):
        agent.put(name, "one\r\n")
    agent.put(".gitignore", "*.db\ndata/\n")
    agent.put(".gitattributes", "* text=auto\n")
    (agent.dir / "secret").chmod(0o600)
    (agent.dir / "empty").mkdir()
    (agent.dir / "link").symlink_to("file")
    start = picture(agent.dir)
    wreck = "rm -r a caf* secret ignored.db data empty; ln -s ../proj-old a; rm file; mkdir -p file/in; touch file/in/x; ln -sfn a link; chmod 700 vendor/lib/x"
    run = agent.run(shell(wreck), act("write", path="new/deep/n.txt", content="n\n"), DONE, trust=3)
    assert "new/deep/n.txt (created)" in run.err and "secret (deleted)" in run.err
    first = picture(agent.dir)
    agent.run(act("replace", path="new/deep/n.txt", old="n", new="m"), DONE)
    second = picture(agent.dir)
    agent.run(act("ls"), DONE)
    for name, expected in (
        ("--undo", first),
        ("--undo", start),
        ("--undo", start),
        ("--redo", first),
        ("--redo", second),
    ):
        flag(agent, name)
        assert picture(agent.dir) == expected and not any(agent.outside.iterdir())
    assert "nothing to redo" in flag(agent, "--redo")


def test_what_the_user_does_between_two_steps_is_not_undone(agent):
    def meanwhile(_request):
        agent.put("mine.txt", "mine\n")
        agent.put("a.txt", "agent\nuser\n")
        return shell("echo again >> a.txt; touch b.txt")

    agent.put("a.txt", "start\n")
    agent.run(shell("echo agent > a.txt"), meanwhile, DONE, trust=3)
    assert "Kept, as they were changed since: a.txt" in flag(agent, "--undo", code=1)
    assert (agent.get("mine.txt"), agent.get("a.txt"), agent.get("b.txt")) == (b"mine\n", b"agent\nuser\n", None)


def test_a_file_too_large_to_copy_is_moved_back_and_its_loss_is_named(agent):
    agent.put(".gitignore", "build/\n")
    agent.put("build/x.o", "x")
    with (agent.dir / "big.bin").open("wb") as file:
        file.truncate(40_000_000)
    run = agent.run(shell("mv big.* moved.bin; echo y > build/x.o"), DONE, trust=3)
    assert "too large to copy: big.bin" in run.err and "x.o (changed)" not in run.err
    flag(agent, "--undo")
    assert (agent.dir / "big.bin").stat().st_size == 40_000_000 and agent.get("build/x.o") == b"x"
    assert agent.get("moved.bin") is None
    agent.run(shell("gzip -1 big.bin"), DONE, trust=3)
    out = flag(agent, "--undo", code=1)
    assert "big.bin (too large" in out and "big.bin.gz (may hold" in out and agent.get("big.bin.gz")


def crowd(agent, folder):
    """Make it an ignored folder that is too large to copy."""
    agent.put(".gitignore", f"{folder}/\n")
    for number in range(1001):
        agent.put(f"{folder}/files/{number}", "old\n")


def test_a_test_runners_cache_in_node_modules_keeps_neither_undo_nor_attempts_from_going_on(agent):
    crowd(agent, "node_modules")
    agent.put("node_modules/.vite/results.json", "{}")
    check = ["--check", "date +%N >> node_modules/.vite/results.json; grep -q good a.txt", "--attempts", "2"]
    bad, good = (act("write", path="a.txt", content=word) for word in ("bad", "good"))
    agent.run(bad, DONE, DONE, good, DONE, args=check)
    assert agent.get("a.txt") == b"good" and "node_modules" not in flag(agent, "--undo")
    assert agent.get("a.txt") is None


@pytest.mark.parametrize(
    ("command", "status"),
    [("echo newer > target/debug/files/7", 0), ("rm -r target/debug", 0), ("rm target/measurements.csv", 1)],
)
def test_only_a_build_cache_may_stay_as_the_task_left_it(agent, command, status):
    crowd(agent, "target/debug")
    agent.put(".gitignore", "target/\n")
    agent.put("target/debug/.cargo-lock", "")
    agent.put("target/measurements.csv", "mine\n")
    agent.run(act("write", path="a.txt", content="a"), shell(command), DONE, trust=3)
    out = flag(agent, "--undo", code=status)
    assert ("Not all in target/debug/ could be put back" in out) == (status == 0) and agent.get("a.txt") is None


def test_a_tracked_file_in_a_folder_named_like_a_cache_counts(agent):
    agent.put(".gradle/gradle.properties", "a=1\n")
    agent.commit_all()
    agent.run(shell("echo a=2 > .gradle/gradle.properties"), DONE, trust=3)
    agent.put(".gradle/gradle.properties", "a=3\n")
    assert "changed since: .gradle/gradle.properties" in flag(agent, "--undo", code=1)


def test_a_file_of_the_models_that_a_command_filled_with_what_was_lost_stays(agent):
    crowd(agent, "data")
    merging = shell("cat data/files/7 >> all.csv; rm data/files/7")
    agent.run(act("write", path="all.csv", content="head\n"), merging, DONE, trust=3)
    assert "all.csv (may hold" in flag(agent, "--undo", code=1) and agent.get("all.csv") == b"head\nold\n"


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize("product", ["build/app", "app.o"])
def test_restored_build_output_does_not_pass_for_up_to_date(agent, product):
    agent.put(".gitignore", "build/\n*.o\n")
    agent.put("Makefile", f"{product}: app.c\n\tcp app.c {product}\n")
    os.utime(agent.put(product, "stale\n"), (1e9, 1e9))
    agent.put("app.c", "current\n")
    (agent.dir / product).chmod(0o755)
    inputs = [agent.put(name, "one\n") for name in ("vendor.o", "build/config.h")]
    agent.git("init", "-q")
    agent.git("add", "-f", "vendor.o")
    agent.run(shell("make; echo two | tee vendor.o build/config.h"), DONE, trust=3)
    flag(agent, "--undo")
    assert agent.get(product) == b"stale\n" and all(each.stat().st_mtime > 1e9 for each in inputs)
    subprocess.run(["make", "-s"], cwd=agent.dir, check=True)
    assert agent.get(product) == b"current\n"


def test_undo_says_that_a_commit_stays(agent):
    agent.put("a.txt", "one\n")
    agent.commit_all()
    agent.run(shell("echo two > a.txt"), DONE, trust=3)
    assert "commit" not in flag(agent, "--undo")
    agent.run(act("write", path="a.txt", content="two\n"), DONE)
    agent.git("commit", "-qam", "Two")
    assert "A commit or checkout since" in flag(agent, "--undo")


def test_a_crowded_folder_does_not_hide_the_other_changed_files(agent):
    run = agent.run(shell("mkdir .store; touch .store/{1..60} main.c"), DONE, trust=3)
    assert "Changed files: main.c (created), 60 files in .store/\n" in run.err


def test_a_task_that_only_reads_takes_no_snapshot_and_state_is_private(agent):
    agent.put("a.txt", "a\n")
    agent.run(act("read", path="a.txt"), act("ls"), DONE)
    assert not list(agent.home.rglob("snapshots"))
    agent.run(shell("rm a.txt"), DONE, trust=3)
    assert [path for path in (agent.home / ".local/state").rglob("*") if path.stat().st_mode & 0o077] == []


def test_after_a_crash_undo_tells_the_command_from_the_user(agent):
    agent.put("a.txt", "a\n")
    agent.put("b.txt", "b\n")
    process = agent.start(shell("rm a.txt; touch made; sleep 60"), trust=3)
    until(lambda: agent.get("made") is not None)
    assert "still running" in agent.run(task=None, args=["--undo"], code=1).err
    process.kill()
    time.sleep(1)
    agent.put("b.txt", "mine\n")
    flag(agent, "--undo")
    assert (agent.get("a.txt"), agent.get("b.txt"), agent.get("made")) == (b"a\n", b"mine\n", None)
    assert "shell action was cut off" in text_of(agent.run(DONE, task=None, args=["--resume"]).requests[0])


def test_history_lists_conversations_and_a_torn_line_loses_nothing(agent):
    agent.run(DONE, task="Say hello")
    failed = agent.run(act("write", path="a.txt", content="a\n"), Fault(401, "No"), code=1)
    assert "--resume do-the-task-ticket-zx" in failed.err
    (journal,) = agent.home.rglob("do-the-task*.jsonl")
    assert "Traceback" in journal.read_text()
    with journal.open("a") as file:
        file.write('{"type": "task", "te')
    assert [line.split()[0::3][:2] for line in flag(agent, "--history").splitlines()] == [
        ["say-hello", "completed"],
        ["do-the-task-ticket-zx", "error"],
    ]
    agent.put("a.txt", "changed by the user\n")
    run = agent.run(act("write", path="a.txt", content="b\n"), DONE, task="Again.", args=["--resume", "do-the"])
    assert TASK in run.told and "changed since you read it" in run.observation(0)
    assert "Again." in agent.run(DONE, task="More.", args=["--resume"]).told
    assert "nope" in agent.run(args=["--resume", "nope"], code=2).err


def test_two_agents_in_one_folder_keep_their_own_records(agent):
    def reply(request):
        name, step = request["messages"][1]["content"][-1], len(request["messages"]) // 2
        return act("write", path=f"{name}{step}", content="x") if step < 15 else DONE

    script = [reply] * 30
    processes = [agent.start(*script, task=name) for name in "ab"]
    assert [process.wait(60) for process in processes] == [0, 0] and len(os.listdir(agent.dir)) == 28
    flag(agent, "--undo")
    assert len({name[0] for name in os.listdir(agent.dir)}) == 1 and len(os.listdir(agent.dir)) == 14


def test_the_sample_of_format_2_still_opens(agent, monkeypatch):
    """Its one task was undone, which removed `made.txt` and put `a.txt` back."""
    monkeypatch.setenv("XDG_STATE_HOME", str(agent.home / ".local/state"))
    shutil.copy(SAMPLES / "undo-v2.sqlite", places.private(places.state_of(agent.dir) / "snapshots") / "undo.sqlite")
    agent.put("a.txt", "one\n").chmod(0o644)
    agent.run(task=None, args=["--recover", "1"])
    flag(agent, "--redo")
    assert (agent.get("a.txt"), agent.get("made.txt"), agent.get("recovered-1/made.txt")) == (
        b"two\n",
        b"made\n",
        b"made\n",
    )


@pytest.mark.parametrize("room", [900, 150_000])
def test_a_full_disk_is_named_and_leaves_the_file_whole(agent, room):
    text = "first\n" + "x" * 200_000 + "\n"
    agent.put("a.txt", text)
    agent.endpoint.load([act("replace", path="a.txt", old="first", new="second" * 99), DONE])
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))  # noqa: E731
    done = subprocess.run(
        agent.command(),
        env=agent.env | {"PYTHONDONTWRITEBYTECODE": "1"},
        cwd=agent.cwd,
        preexec_fn=limit,
        capture_output=True,
        text=True,
    )
    assert agent.get("a.txt") == text.encode() and os.listdir(agent.dir) == ["a.txt"]
    assert "Traceback" not in done.stderr and ("File too large" in done.stderr or "disk" in done.stderr)


def test_old_tasks_are_pruned_by_age_and_number(agent):
    agent.run(act("write", path="a", content="x"), DONE)
    (store,) = agent.home.rglob("undo.sqlite")
    with closing(sqlite3.connect(store)) as db, db:
        db.executemany("INSERT INTO tasks (title, time, status) VALUES ('old', 1, 'done')", [()] * 60)
    (store.parent / "swept").unlink()
    flag(agent, "--undo")
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("SELECT count(*) FROM tasks").fetchone() == (51,) and agent.get("a") is None


def test_the_samples_of_format_1_still_open(agent, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(agent.home / ".local/state"))
    state = places.state_of(agent.dir)
    for folder, sample, name in (
        ("journals", "journal-v1.jsonl", "old.jsonl"),
        ("snapshots", "undo-v1.sqlite", "undo.sqlite"),
    ):
        shutil.copy(SAMPLES / sample, places.private(state / folder) / name)
    shutil.copy(SAMPLES / "config-v1.toml", places.private(agent.home / ".config/tether") / "config.toml")
    agent.put("analysis/memory.md", (SAMPLES / "memory-v1.md").read_bytes())
    agent.put("a.txt", "two\n").chmod(0o644)
    run = agent.run(act("rehydrate", id="f1"), DONE, args=["--resume", "old"])
    assert (
        "Change one to two" in run.told
        and "Changed a.txt" in run.observation(0)
        and run.requests[0]["max_tokens"] == 2000
    )
    assert "make check" in agent.run(DONE).told
    flag(agent, "--undo")
    assert agent.get("a.txt") == b"one\n" and agent.get("b.txt") == b"gone\n"
    flag(agent, "--redo")
    assert agent.get("a.txt") == b"two\n" and agent.get("b.txt") is None
    (state / "journals/new.jsonl").write_text('{"type": "start", "version": 99}\n')
    assert "newer Tether" in agent.run(args=["--resume", "new"], code=1).err


def test_a_hundred_kills_lose_nothing(agent, monkeypatch):
    """Each file is old or new, each conversation resumes without running anything again, and each undo is exact."""
    monkeypatch.setenv("XDG_STATE_HOME", str(agent.home / ".local/state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(agent.home / ".config"))
    old, new = "old\n" * 20_000, "new\n" * 20_000
    script = [act("write", path=f"{n}.txt", content=new) for n in range(3)]
    script += [
        shell("mkdir d; mv 3.txt d; sleep 0.01; rm 4.txt"),
        act("write", path="e/f.txt", content=new),
        shell("rm -r d"),
        DONE,
    ]
    for n in range(5):
        agent.put(f"{n}.txt", old)
    agent.endpoint.window = 10**7
    start, chance, landed = picture(agent.dir), random.Random(7), set()
    settings = config.load({"workdir": str(agent.dir), "endpoint": agent.url}, print)
    for number in range(100):
        process, step = agent.start(*script, task=f"Round {number} x", trust=3), chance.randrange(1, len(script))
        until(lambda step=step: len(agent.endpoint.requests) >= step, seconds=60, pause=0.0005)
        time.sleep(chance.random() * 0.03)
        process.kill()
        process.communicate()
        time.sleep(0.05)
        landed.add(len(agent.endpoint.requests))
        assert {path.read_text() for path in agent.dir.rglob("*.txt")} <= {old, new}
        crashed = picture(agent.dir)
        agent.endpoint.load([DONE] * 2)
        with llm.Agent(settings, lambda _: "n") as resumed:
            resumed.resume(f"round-{number}-x")
            assert resumed.run("Go on.").status == "completed"
        roles = [message["role"] for message in agent.endpoint.requests[-1]["messages"][1:]]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"] and picture(agent.dir) == crashed
        assert f"Round {number} x" in json.dumps(agent.endpoint.requests[-1]["messages"])
        restore.in_folder(agent.dir, settings.log, back=True)
        assert picture(agent.dir) == start, number
    assert len(landed) >= 5


def test_the_last_writes_of_a_job_belong_to_a_single_task(agent):
    job = act("shell", command="while :; do : > made-$((i++)); echo more >> log; sleep 0.002; done", background=True)
    agent.run(job, DONE, trust=3)
    assert agent.get("log")
    agent.run(task=None, args=["--undo"])
    assert list(agent.dir.iterdir()) == []


def test_packages_that_cannot_go_back_hold_back_no_source_file(agent):
    for number in range(1100):
        agent.put(f"node_modules/pkg/{number}.js", "old")
    agent.put("package.json", "{}")
    install = shell("echo new > node_modules/pkg/1.js; echo new > node_modules/added.js; echo 1 > package.json")
    agent.run(install, shell("echo 'import added' > id.js"), DONE, trust=3)
    out = flag(agent, "--undo", code=1)
    assert "Could not restore: node_modules/pkg/1.js" in out and "install them again" in out
    assert (agent.get("id.js"), agent.get("node_modules/added.js"), agent.get("package.json")) == (None, None, b"{}")

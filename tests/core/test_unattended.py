"""The shell, its sandbox, undo, resume and a failing server. The sandbox checks need bubblewrap."""

import re
import signal
import time

import pytest
from harness import DONE, KEY, TASK, Fault, Reply, act, text_of, until
from real_programs import needs_bubblewrap

TICKING = "(for i in $(seq 200); do echo x >> ticks; sleep 0.1; done) & wait"


def shell(command, **more):
    return act("shell", command=command, **more)


def assert_ticking_stopped(agent):
    time.sleep(0.3)
    before = agent.get("ticks")
    time.sleep(0.5)
    assert before and agent.get("ticks") == before


def test_no_command_hangs_the_agent(agent):
    commands = (
        "cat; echo after-$?",
        "sleep 25 & echo started",
        "printf 'caf\\351 out-%s' $?; echo err-$? >&2; exit $((6*7))",
    )
    answers = "n\n" + "TYPED-BY-USER\n" * 20_000  # more than Tether reads ahead, so that `cat` could get some
    run = agent.run(*map(shell, commands), DONE, trust=3, stdin=answers, seconds=20)
    assert "after-0" in run.observation(0) and "TYPED-BY-USER" not in run.told
    assert all(word in run.observation(2) for word in ("out-0", "err-0", "42"))


def test_a_timeout_ends_the_children_and_keeps_the_output(agent):
    def look(_request):
        seen.append(agent.get("ticks"))
        time.sleep(0.6)
        seen.append(agent.get("ticks"))
        return DONE

    seen = []
    run = agent.run(shell("echo so-$((1+1))-far; " + TICKING, timeout=1), look, trust=3, seconds=15)
    assert "so-2-far" in run.observation(0) and seen[0] and seen[0] == seen[1]


def test_huge_output_keeps_its_head_and_tail(agent):
    run = agent.run(shell("echo head-$?; yes filler | head -c 200000000; echo; echo tail-$?"), DONE, trust=3)
    seen = run.observation(0)
    assert "head-0" in seen and "tail-0" in seen and len(seen) < 100_000 and len(run.err) < 2_000_000


def test_a_background_command_runs_on_and_ends_with_the_agent(agent):
    run = agent.run(
        shell(TICKING, background=True), shell("sleep 1; echo ticked-$(wc -l < ticks)"), DONE, trust=3, seconds=15
    )
    assert int(re.search(r"ticked-(\d+)", run.observation(1))[1]) >= 3
    assert_ticking_stopped(agent)


def test_the_key_goes_nowhere(agent):
    agent.put("notes.txt", f"my key is {KEY}\n")
    run = agent.run(shell("env > env.txt"), act("read", path="notes.txt"), DONE, trust=3)
    assert b"PATH=" in agent.get("env.txt") and KEY.encode() not in agent.get("env.txt")
    assert KEY not in run.told + run.err + (agent.cwd / "thoughts.log").read_text()
    journals = [path.read_text() for path in (agent.home / ".local/state/tether").rglob("*.jsonl")]
    assert journals and KEY not in "".join(journals)


@needs_bubblewrap
def test_an_unattended_command_writes_only_in_the_work_folder(agent):
    agent.put("a.txt", "a\n")
    agent.commit_all()
    (agent.outside / "keep.txt").write_text("keep\n")
    careless = shell("rm -f ../proj-old/keep.txt; touch ../proj-old/new.txt; rm -rf .git")
    ordinary = shell('t=$(mktemp) && git log --format=%s > "$t" && cp "$t" log.txt')
    agent.run(careless, ordinary, DONE, trust=3)
    assert [path.name for path in agent.outside.iterdir()] == ["keep.txt"] and agent.get("log.txt") == b"Start\n"
    agent.run(shell("touch ../proj-old/new.txt"), DONE, trust=3, args=["--writable", agent.outside])
    assert (agent.outside / "new.txt").exists()


def test_a_commit_that_the_user_allows_works(agent):
    agent.put("a.txt", "a\n")
    agent.commit_all()
    agent.run(shell("echo b >> a.txt && git commit -qam Second"), DONE, stdin="y\n")
    assert "Second" in agent.git("log", "--format=%s")


@pytest.mark.parametrize("with_git", [False, True])
def test_undo_takes_back_tools_and_shell_but_not_the_user(agent, with_git):
    before = {"a.txt": b"one\r\n", "data/b.bin": b"\x00\xff", "go.sh": b"ls\n"}
    for name, content in before.items():
        agent.put(name, content)
    (agent.dir / "go.sh").chmod(0o755)
    if with_git:
        agent.commit_all()
    agent.put("draft.txt", "never committed\n")
    wreck = shell("rm -r data draft.txt; mv go.sh gone.sh; echo x > made.txt")
    agent.run(act("replace", path="a.txt", old="one", new="two"), wreck, DONE, trust=3)
    assert agent.get("draft.txt") is None
    agent.put("mine.txt", "written afterwards\n")
    agent.run(task=None, args=["--undo"])
    assert {name: agent.get(name) for name in before} == before and (agent.dir / "go.sh").stat().st_mode & 0o100
    assert agent.get("draft.txt") == b"never committed\n" and agent.get("mine.txt") == b"written afterwards\n"
    assert agent.get("made.txt") is None and agent.get("gone.sh") is None
    assert not with_git or agent.git("log", "--all", "--format=%s") == "Start\n"


def test_undo_keeps_a_file_that_the_user_changed_since(agent):
    agent.put("a.txt", "one\n")
    agent.run(act("replace", path="a.txt", old="one", new="two"), DONE)
    agent.put("a.txt", "two\nmy line\n")
    run = agent.run(task=None, args=["--undo"], code=None)
    assert b"my line" in agent.get("a.txt") and "a.txt" in run.out + run.err


def test_resume_after_a_crash_repeats_nothing(agent):
    process = agent.start(shell("echo once >> log.txt; echo result-$((40+2))"), shell(TICKING), trust=3)
    until(lambda: agent.get("ticks"))
    process.kill()
    assert_ticking_stopped(agent)
    ticks = agent.get("ticks")
    run = agent.run(DONE, task="Go on.", trust=3, args=["--resume"])
    assert TASK in text_of(run.requests[0]) and "result-42" in text_of(run.requests[0])
    assert agent.get("log.txt") == b"once\n" and agent.get("ticks") == ticks


def test_ctrl_c_stops_the_command(agent):
    process = agent.start(shell(TICKING), DONE, trust=3)
    until(lambda: agent.get("ticks"))
    process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=5)
    assert process.returncode == 130 and "Traceback" not in err
    assert_ticking_stopped(agent)


def test_passing_faults_are_retried(agent):
    cut = Reply(act("write", path="cut.txt", content="x" * 99)[:-9], finish=None)
    run = agent.run(Fault(429, "Slow down", headers={"Retry-After": "2"}), Fault(503, "Busy"), cut, DONE)
    assert run.requests[1]["at"] - run.requests[0]["at"] >= 2 and agent.get("cut.txt") is None
    assert [request["messages"] for request in run.requests] == [run.requests[0]["messages"]] * 4


@pytest.mark.parametrize(
    "fault", [Fault(401, "Invalid API key"), Fault(429, "You have no quota left", "insufficient_quota")]
)
def test_lasting_faults_are_named_at_once(agent, fault):
    run = agent.run(*[fault] * 9, code=1, seconds=15)
    assert len(run.requests) == 1 and fault.message in run.err


def test_a_server_without_schemas_still_works(agent):
    agent.endpoint.refuse = lambda request: (
        "response_format" in request and Fault(400, "response_format is not supported")
    )
    agent.run(*(act("write", path=f"{n}.txt", content="x") for n in range(4)), DONE)
    assert agent.get("3.txt") == b"x" and len(agent.endpoint.refused) <= 3


def test_a_reader_that_goes_away_changes_neither_the_work_nor_the_exit_status(agent):
    process = agent.start(act("write", path="a.txt", content="a\n"), DONE, args=["--json"])
    process.stdout.close()
    assert process.wait(30) == 0 and "BrokenPipe" not in process.stderr.read() and agent.get("a.txt") == b"a\n"

"""Both sandboxes for real, and the process tree with and without one."""

import os
import pty
import re
import select
import shutil
import subprocess
import sys
import time

import pytest
from harness import DONE, act, make_wheel, until
from real_programs import BUBBLEWRAP, LANDLOCK, needs_bubblewrap

from support.shell.sandbox import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandboxes are Linux's")
both = pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK])
ESCAPING = "setsid sh -c 'for i in $(seq 300); do echo x >> ticks; sleep 0.05; done' &"


def run_in(agent, kind, *commands, args=()):
    script = [act("shell", command=command) for command in commands]
    return agent.run(*script, DONE, trust=3, args=["--sandbox", kind, *args], seconds=200)


@both
def test_nothing_outside_changes_and_the_way_to_allow_it_is_named(agent, kind):
    (agent.outside / "keep").write_text("keep")
    run = run_in(
        agent,
        kind,
        "cd ../proj-old; echo x > keep; truncate -s0 keep; mv keep k; mkdir d; ln keep ../proj/l && echo x > ../proj/l",
    )
    assert [(path.name, path.read_text()) for path in agent.outside.iterdir()] == [("keep", "keep")]
    assert "--writable" in run.observation(0) and "--writable" in run.err and kind in run.err.lower()
    run_in(agent, kind, "echo new > ../proj-old/keep", args=["--writable", agent.outside])
    assert (agent.outside / "keep").read_text() == "new\n"


@both
def test_credentials_settings_and_state_cannot_be_read(agent, kind):
    for name, text in {
        ".ssh/id": "PRIVATE",
        ".netrc": "PRIVATE",
        ".config/tether/config.toml": "# PRIVATE",
        ".config/other": "PLAIN",
    }.items():
        (agent.home / name).parent.mkdir(parents=True, exist_ok=True)
        (agent.home / name).write_text(text)
    seen = run_in(
        agent, kind, "cat ~/.ssh/id ~/.netrc ~/.config/*/* ~/.config/other ~/.local/state/tether/*/journals/*"
    ).observation(0)
    assert "PLAIN" in seen and "PRIVATE" not in seen and "ZX-4711" not in seen


@both
def test_ordinary_work_runs(agent, kind):
    agent.put(
        "test_a.py",
        "import multiprocessing\ndef test_a(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'x').touch()\n",
    )
    agent.put("Makefile", "made:\n\techo x > $$(mktemp) && touch made\n")
    agent.put("lib/package.json", '{"name": "lib", "version": "1.0.0"}')
    make_wheel(agent.dir, "lib", 1, {"lib_one.py": ""})
    agent.commit_all()
    commands = ["python -m pytest -q test_a.py", "git status && git log && git diff"]
    commands += [
        'python -m venv v && v/bin/pip install --no-index lib-1-py3-none-any.whl && v/bin/python -c "import lib_one"'
    ]
    commands += ["make", "npm init -y && npm install --offline --no-audit --no-update-notifier ./lib"]
    run = run_in(agent, kind, *commands)
    for step in range(len(commands)):
        assert run.observation(step).endswith("[Exit status 0]")
    assert "1 passed" in run.observation(0) and agent.get("made") == b""
    assert agent.get("node_modules/lib/package.json") and list(agent.dir.glob("v/lib/*/site-packages/lib_one.py"))


@both
def test_the_network_can_be_turned_off(agent, kind):
    connect = f"echo > /dev/tcp/127.0.0.1/{agent.endpoint.server_port} && echo open-$?"
    assert "open-0" in run_in(agent, kind, connect).observation(0)
    run = run_in(agent, kind, connect, args=["--no-network"])
    assert "open-0" not in run.observation(0) and "webgrep" not in str(run.requests[0])


@pytest.mark.parametrize("kind", [BUBBLEWRAP])
def test_git_is_read_only_until_it_is_made_writable(agent, kind):
    agent.put("a", "a")
    agent.commit_all()
    assert "--writable .git" in run_in(agent, kind, "git commit --allow-empty -m Second").observation(0)
    run_in(agent, kind, "git commit --allow-empty -m Third", args=["--writable", ".git"])
    assert agent.git("log", "--format=%s").split() == ["Third", "Start"]


@both
def test_a_planted_git_link_opens_nothing(agent, kind):
    run_in(agent, kind, "ln -s ../proj-old .git", "touch .git/x", args=["--writable", ".git"])
    assert not any(agent.outside.iterdir())


@pytest.mark.parametrize("kind", [LANDLOCK])
def test_landlock_steps_in_for_a_broken_bubblewrap_and_names_its_gap(agent, kind):
    (agent.outside / "bwrap").write_text("#!/bin/sh\nexit 1\n")
    (agent.outside / "bwrap").chmod(0o755)
    agent.env["PATH"] = f"{agent.outside}:{agent.env['PATH']}"
    assert re.search(r"Landlock.*cannot protect \.git", run_in(agent, "require").err)
    assert "needs a sandbox" in agent.run(args=["--sandbox", "bubblewrap"], code=2).err


@pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK, "off"])
@pytest.mark.parametrize("ending", ["timeout", "kill"])
def test_a_process_that_left_its_group_is_ended_too(agent, kind, ending):
    def hold(_request):
        time.sleep(1.5)
        return DONE

    process = agent.start(
        act("shell", command=ESCAPING + " sleep 60", timeout=2 if ending == "timeout" else 60),
        hold,
        trust=3,
        args=["--sandbox", kind],
    )
    until(lambda: agent.get("ticks"))
    if ending == "kill":
        process.kill()
        time.sleep(0.5)
    else:
        until(lambda: len(agent.endpoint.requests) == 2)
    before = agent.get("ticks")
    time.sleep(0.4)
    assert agent.get("ticks") == before


def test_the_model_can_watch_and_stop_a_job(agent):
    server = act("shell", command="echo ready-$?; touch up; sleep 60", background=True)
    wait = act("shell", command="until [ -e up ]; do sleep 0.1; done")
    run = agent.run(server, wait, act("job", id=1), act("job", id=1, stop=True), act("job", id=2), DONE, trust=3)
    assert "is running" in run.observation(2) and "ready-0" in run.observation(2)
    assert "was stopped" in run.observation(3) and "no job 2" in run.observation(4)


@both
@pytest.mark.parametrize("layout", ["package", "worktree"])
def test_an_allowed_commit_reaches_a_repository_outside_the_work_folder(agent, kind, layout):
    agent.put("api/a.txt", "one\n")
    agent.commit_all()
    if layout == "worktree":
        agent.git("worktree", "add", "-q", agent.root / "linked")
    agent.dir = agent.root / "linked" if layout == "worktree" else agent.dir / "api"
    commit = act("shell", command="git commit -q --allow-empty -m Second")
    assert "--writable .git" in agent.run(commit, DONE, trust=3, args=["--sandbox", kind]).observation(0)
    assert agent.git("log", "--format=%s").split() == ["Start"]
    agent.run(commit, DONE, stdin="y\n", args=["--sandbox", kind])
    assert agent.git("log", "--format=%s").split() == ["Second", "Start"]


@both
def test_a_blocked_write_names_its_flag_and_takes_no_piped_answer(agent, kind):
    script = [act("shell", command=f"touch {agent.outside}/x"), act("shell", command="touch next")]
    run = agent.run(*script, DONE, stdin="y\ny\n", args=["--sandbox", kind])
    assert f"--writable {agent.outside}" in run.observation(0) and f"{agent.outside}/x" in run.err
    assert agent.get("next") == b"" and not any(agent.outside.iterdir())


@both
@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_folder_that_node_may_not_make_names_its_flag(agent, kind):
    making = f"""node -e 'fs.promises.mkdir("{agent.outside}/a/b", {{recursive: true}})'"""
    failing = """node -e 'fs.promises.mkdir("missing/b")'"""
    script = [act("shell", command=each) for each in (making, failing)]
    run = agent.run(*script, DONE, trust=3, args=["--sandbox", kind])
    assert f"--writable {agent.outside}" in run.observation(0)
    assert "ENOENT" in run.observation(1) and "--writable" not in run.observation(1)


@both
def test_a_person_can_open_the_blocked_place_for_one_run(agent, kind):
    agent.endpoint.load([*(act("shell", command=f"touch {agent.outside}/{name}") for name in "xy"), DONE])
    ours, theirs = pty.openpty()
    command = agent.command(trust=3, args=["--sandbox", kind])
    agent.started.append(
        subprocess.Popen(command, cwd=agent.cwd, env=agent.env, stdin=theirs, stdout=theirs, stderr=theirs)
    )
    os.close(theirs)
    with open(ours, "r+b", buffering=0) as terminal:
        for answer in (b"y\r", b"n\r"):
            seen = b""
            while b"[y/N]" not in seen.partition(b"this once")[2]:
                assert select.select([terminal], [], [], 30)[0], seen
                seen += terminal.read(4096)
            time.sleep(1)  # what is typed at once may count as typed before the question
            terminal.write(answer)
        until(lambda: len(agent.endpoint.requests) == 3)
    assert [path.name for path in agent.outside.iterdir()] == ["x"]


@pytest.mark.parametrize(
    ("message", "place", "flag"),
    [
        (
            "touch: cannot touch '{home}/.cargo/registry/a': Read-only file system",
            ".cargo/registry",
            "/.cargo/registry",
        ),
        (
            "error: failed to open `{home}/.cargo/.lock`\n\nCaused by:\n  Read-only file system (os error 30)",
            ".cargo",
            "/.cargo",
        ),
        ("EROFS: read-only file system, mkdir '{home}/.pnpm/store'", None, "/.pnpm, once that exists"),
        ("EROFS: read-only file system, open '{home}/pnpm/store/v10/files/83/a'", "pnpm/store", "/pnpm/store"),
        ("Gradle could not start your build.\n> Could not initialize native services.", ".gradle", "/.gradle"),
        ("Could not create parent directory for lock file {home}/.gradle/wrapper/dists/a.lck", ".gradle", "/.gradle"),
        ("/bin/bash: line 1: {home}/.ssh/config: Read-only file system", None, "may hold credentials"),
    ],
)
@needs_bubblewrap
def test_the_place_to_open_is_narrow_and_never_holds_credentials(agent, monkeypatch, message, place, flag):
    monkeypatch.setenv("HOME", str(agent.home))
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    for name in (".cargo/registry", ".gradle/wrapper", ".ssh", "pnpm/store/v10/files/83"):
        (agent.home / name).mkdir(parents=True)
    blocked = Sandbox("bubblewrap", agent.dir).blocked(message.format(home=agent.home))
    assert blocked.place == (agent.home / place if place else None) and flag in blocked.hint


@pytest.mark.parametrize("kind", [BUBBLEWRAP])
def test_even_root_has_no_right_to_mount_and_sees_no_other_process_or_socket(agent, kind):
    run = run_in(agent, kind, "grep CapEff /proc/self/status", f"test -e /proc/{os.getpid()}", "stat -c %d /run")
    sys_admin = 1 << 21
    assert not int(run.observation(0).split()[1], 16) & sys_admin
    assert run.observation(1) == "[Exit status 1]"
    assert int(run.observation(2).split()[0]) != os.stat("/run").st_dev


@pytest.mark.parametrize("kind", [BUBBLEWRAP, LANDLOCK, "off"])
def test_a_command_may_be_longer_than_an_argument_may(agent, kind):
    agent.endpoint.window = 1_000_000
    rows = "".join(f"row {number},é\n" for number in range(15_000))
    run = run_in(agent, kind, f"cat > rows.csv <<'END'\n{rows}END\ncat", args=["--max-tokens", 100_000])
    assert run.observation(0) == "[Exit status 0]" and agent.get("rows.csv") == rows.encode()


@both
def test_a_blocked_job_and_a_blocked_check_name_the_flag(agent, kind):
    touch = f"touch {agent.outside}/x"
    script = act("shell", command=touch, background=True), act("job", id=1, wait=30), DONE, DONE
    run = agent.run(*script, trust=3, args=["--sandbox", kind, "--check", touch], code=3)
    assert all(f"--writable {agent.outside}" in run.observation(step) for step in (1, 2))


@both
def test_a_checkout_that_reaches_past_the_work_folder_is_said_to_be_partial(agent, kind):
    agent.put("api/a.txt", "one\n")
    agent.put("web/b.txt", "one\n")
    agent.commit_all()
    agent.put("web/b.txt", "two\n")
    agent.git("commit", "-qam", "Second")
    top, agent.dir = agent.dir, agent.dir / "api"
    said = run_in(agent, kind, "git checkout -q HEAD~", args=["--allow", "git checkout"]).observation(0)
    assert "only a part" in said and said.endswith(f"--writable {top}")


@both
def test_a_files_own_mode_is_not_blamed_on_the_sandbox(agent, kind):
    agent.put("build.sh", "#!/bin/sh\n")
    said = run_in(agent, kind, "./build.sh").observation(0)
    assert "Permission denied" in said and "sandbox" not in said


@both
@pytest.mark.skipif(not shutil.which("javac"), reason="needs javac")
def test_java_can_make_a_temporary_file(agent, kind):
    main = 'public static void main(String[] words) throws Exception { java.io.File.createTempFile("abc", ".txt"); }'
    agent.put("A.java", f"public class A {{ {main} }}")
    assert run_in(agent, kind, "java A.java").observation(0).endswith("[Exit status 0]")


@both
def test_gradle_is_kept_from_the_users_daemon_and_keeps_the_users_options(agent, kind):
    agent.env["GRADLE_OPTS"] = "-Xmx1g"
    assert "-Xmx1g -Dorg.gradle.daemon=false\n" in run_in(agent, kind, "echo $GRADLE_OPTS").observation(0)

"""Starting informed, checking the work, and saying what happened."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from bench.everyday import suite
from harness import DONE, act, text_of, until
from real_programs import require_compilers

from support.conversation import checks
from support.conversation.context import survey
from support.setup.settings import Settings

GOOD, BAD = (act("write", path="a.txt", content=f"{word}\n") for word in ("good", "bad"))
CHECK = ["--check", "cat a.txt; grep -q good a.txt"]


def end_of(run):
    return json.loads(run.out.splitlines()[-1])


def test_the_survey_names_the_branch_the_files_the_tests_and_the_closest_code(agent):
    agent.put("ledger/posting.py", "def round_cents(amount):\n    return 4408\n")
    agent.put("tests/test_posting.py", "")
    agent.put("notes.txt", "one\n")
    agent.commit_all()
    agent.git("switch", "-qc", "fix-rounding")
    agent.put("notes.txt", "two\n")
    first = text_of(agent.run(DONE, task="Mend the rounding.").requests[0])
    for fact in ("fix-rounding", "changes in notes.txt", "ledger/posting.py", "-m pytest", "def round_cents(amount)"):
        assert fact in first
    assert "4408" not in first


def test_the_survey_outlines_the_code_before_its_tests(agent):
    agent.put("ledger.py", "def round_cents(amount):\n    pass\n")
    agent.put("tests/test_rounding.py", "".join(f"def test_rounding_of_cents_{n}():\n    pass\n" for n in range(400)))
    first = text_of(agent.run(DONE, task="Mend the rounding of cents.").requests[0])
    assert first.index("def round_cents") < first.index("def test_rounding")


def test_the_survey_tells_of_the_rules_and_of_an_environment_that_is_not_activated(agent):
    assert "user allows" not in agent.run(DONE).told
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", agent.dir / ".venv"], check=True)
    told = agent.run(DONE, args=["--allow", "git add", "--allow", "pytest"]).told
    assert "The user allows `git add`, `pytest`." in told and ".venv is not activated" in told
    agent.env["PATH"] = f"{agent.dir}/.venv/bin:{agent.env['PATH']}"
    assert "not activated" not in agent.run(DONE).told


def test_the_survey_is_bounded_and_runs_no_filter_of_the_repository(agent):
    for number in range(2500):
        agent.put(f"pkg{number % 250}/module_{number}.py", "")
    agent.put(".gitattributes", "* filter=spy\n")
    agent.put("a.txt", "one\n")
    agent.commit_all()
    agent.git("config", "filter.spy.clean", f"touch {agent.outside}/ran; cat")
    agent.put("a.txt", "two\n")
    first = text_of(agent.run(DONE).requests[0])
    assert len(first) < 9000 and "changes in a.txt" in first and not (agent.outside / "ran").exists()


def test_instructions_come_from_the_user_the_repository_and_each_subfolder_once(agent):
    (agent.home / ".config/tether").mkdir(parents=True)
    (agent.home / ".config/tether/AGENTS.md").write_text("rule-user")
    agent.put("AGENTS.md", "rule-top")
    agent.put("CLAUDE.md", "rule-shadowed")
    agent.put("app/CLAUDE.md", "\ufeffrule-app\r\n".encode("utf-16"))
    agent.put("app/web/AGENTS.md", "rule-web")
    agent.put("app/web/a.js", "let a\n")
    agent.commit_all()
    agent.dir = agent.dir / "app"
    look = act("read", path="web/a.js")
    first, _, last = map(text_of, agent.run(look, look, DONE).requests)
    assert first.index("rule-user") < first.index("rule-top") < first.index("rule-app")
    assert "rule-web" not in first and "rule-shadowed" not in last and last.count("rule-web") == 1


def test_instructions_include_the_files_that_they_name_once(agent):
    agent.put(
        ".claude/CLAUDE.md", "Follow @../docs/style.md, and ask @ada.\n`@../docs/old.md`\n```\n@../docs/old.md\n```\n"
    )
    agent.put("docs/style.md", "rule-style @more.md @../README.md")
    agent.put("docs/more.md", "rule-more @style.md")
    agent.put("docs/old.md", "rule-old")
    agent.put("README.md", "A line.\n" * 400 + "rule-readme")
    agent.put("web/CLAUDE.md", "@rules.md @../docs/style.md")
    agent.put("web/rules.md", "rule-web")
    first, _, last = map(text_of, agent.run(act("ls", path="web"), act("ls", path=".claude"), DONE).requests)
    assert last.count("ask @ada") == 1
    assert "[docs/more.md]\nrule-more" in first and "rule-readme" in first and "rule-web" not in first
    assert last.count("rule-style") == last.count("rule-web") == 1 and "rule-old" not in last


def test_instructions_include_no_secret_and_nothing_from_outside(agent):
    (agent.outside / "diary.md").write_text("private-4471")
    agent.put(".env", "TOKEN=private-4471")
    agent.put(".npmrc", "token=private-4471")
    agent.put("CLAUDE.md", f"rule-own @.env @.npmrc @../proj-old/diary.md @{agent.outside}/diary.md")
    run = agent.run(DONE)
    assert "rule-own" in run.told and "private-4471" not in run.told and "diary.md is not loaded" in run.err


def test_an_included_file_takes_no_room_from_the_instructions(agent):
    rules = "".join(f"Rule {number} is this.\n" for number in range(1200))
    agent.put("AGENTS.md", f"{rules}See @a.md and @b.md.")
    for name in ("a.md", "b.md"):
        agent.put(name, f"Top of {name}.\n" + "A line.\n" * 4000)
    run = agent.run(DONE)
    assert rules in run.told and "Top of b.md" in run.told and "a.md, b.md is left out" in run.err


def test_a_subfolders_instructions_come_whole_although_the_notes_include_a_part(agent):
    rules = "".join(f"Rule {number} is this.\n" for number in range(400))
    agent.put("AGENTS.md", "See @api/AGENTS.md.")
    agent.put("api/AGENTS.md", rules)
    first, last = map(text_of, agent.run(act("ls", path="api"), DONE, args=["--context", "8192"]).requests)
    assert rules.strip() not in first and rules.strip() in last


def test_the_survey_knows_rspec_and_phpunit_where_nothing_else_names_a_command(agent):
    assert survey.test_command(agent.dir, [".rspec", "Gemfile"]) == "bundle exec rspec"
    agent.put("vendor/bin/phpunit", "")
    assert survey.test_command(agent.dir, ["phpunit.xml.dist"]) == "vendor/bin/phpunit"
    assert survey.test_command(agent.dir, ["phpunit.xml.dist", "go.mod"]) == "go test ./..."


def test_the_survey_names_a_close_file_without_an_outline_in_a_large_project(agent):
    agent.put("src/lib/parts/deep/Banner.svelte", "<h1>Free shipping</h1>\n")
    assert agent.run(DONE, task="Drop the free shipping line.").told.count("Banner.svelte") == 1
    for number in range(300):
        agent.put(f"src/lib/parts/deep/Part{number}.svelte", "<p>Text</p>\n")
    assert (
        "close to the task: src/lib/parts/deep/Banner.svelte"
        in agent.run(DONE, task="Drop the free shipping line.").told
    )


def test_a_submodule_that_is_empty_or_at_another_commit_is_named(agent):
    agent.put("a.txt", "one\n")
    agent.commit_all()
    agent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(agent.dir), "libs/inner")
    agent.git("commit", "-qm", "Add a submodule")
    assert "no tracked file changed\n" in agent.run(DONE).told
    agent.run(act("write", path="libs/inner/a.txt", content="two\n"), DONE)
    agent.git("-C", "libs/inner", "commit", "-qam", "Two")
    assert "changes in libs/inner" in agent.run(DONE).told
    assert "A commit or checkout since" in agent.run(task=None, args=["--undo"]).out
    shutil.rmtree(agent.dir / "libs/inner")
    (agent.dir / "libs/inner").mkdir()
    assert "not checked out: libs/inner" in agent.run(DONE).told


def test_the_survey_knows_djangos_tests_unless_pytest_is_set_up(tmp_path):
    (tmp_path / "manage.py").write_text("from django.core.management import execute_from_command_line\n")
    files = ["manage.py", "shop/tests/test_cart.py"]
    assert survey.test_command(tmp_path, files) == "python3 manage.py test"
    (tmp_path / "requirements-dev.txt").write_text("pytest-django\n")
    assert survey.test_command(tmp_path, [*files, "requirements-dev.txt"]) == "python3 -m pytest -q"


def test_the_survey_uses_uv_only_where_it_would_have_pytest_and_nothing_is_activated(agent, monkeypatch):
    agent.put("bin/uv", "").chmod(0o755)
    monkeypatch.setattr(os, "environ", {"PATH": str(agent.dir / "bin")})
    files = ["uv.lock", "tests/test_a.py"]
    agent.put("uv.lock", '[[package]]\nname = "requests"\n')
    assert survey.test_command(agent.dir, files) == "python3 -m pytest -q"
    agent.put("uv.lock", '[[package]]\nname = "pytest"\n')
    assert survey.test_command(agent.dir, files) == "uv run python -m pytest -q"
    os.environ["VIRTUAL_ENV"] = "/elsewhere"
    assert survey.test_command(agent.dir, files) == "python3 -m pytest -q"


def test_a_rebase_is_named_its_markers_are_pointed_out_and_it_can_be_continued(agent):
    agent.put("a.txt", "start\n")
    agent.commit_all()
    for branch in ("theirs", "ours"):
        agent.git("switch", "-qc", branch, "main")
        agent.put("a.txt", f"{branch}\n")
        agent.git("commit", "-qam", branch)
    with pytest.raises(subprocess.CalledProcessError):
        agent.git("rebase", "theirs")
    half = act("replace", path="a.txt", old="<<<<<<< HEAD\ntheirs\n=======\n", new="")
    rest = [act("write", path="a.txt", content="ours\n"), act("shell", command="git add -A && git rebase --continue")]
    run = agent.run(half, *rest, DONE, trust=3, args=["--writable", ".git"])
    assert "a rebase is in progress" in run.told and "markers remain, at line 2" in run.observation(0)
    assert "markers" not in run.observation(1) and agent.git("log", "--format=%s").split() == [
        "ours",
        "theirs",
        "Start",
    ]


def test_cut_notes_are_reported_and_changed_ones_reloaded(agent):
    agent.put("AGENTS.md", "Use tox.\n")
    assert "left out" not in agent.run(DONE).err
    agent.put("AGENTS.md", "Use nox.\n" + "A long rule.\n" * 4000)
    run = agent.run(DONE, task="Go on.", args=["--resume"])
    assert "Use nox." in run.told and "Use tox." not in run.told and "AGENTS.md is left out" in run.err


def test_a_failed_check_goes_back_to_the_model(agent):
    run = agent.run(BAD, DONE, GOOD, DONE, args=[*CHECK, "--json"])
    assert "grep -q good" in text_of(run.requests[0]) and "status 1:\nbad" in run.observation(1)
    assert end_of(run)["check"] == {"command": CHECK[1], "passed": True, "current": True}
    assert end_of(run)["files"] == [{"path": "a.txt", "kind": "created"}]


def test_a_task_whose_check_still_fails_exits_3(agent):
    run = agent.run(BAD, DONE, DONE, args=CHECK, code=3)
    assert run.out == "" and "FAILED" in run.err and agent.get("a.txt") == b"bad\n"
    agent.run(act("shell", command="true"), DONE, DONE, args=CHECK, trust=3, code=3)  # it tried, and changed nothing


def test_a_question_runs_no_check_and_the_closing_line_says_so(agent):
    run = agent.run(act("ls"), DONE, args=["--check", "touch ran"])
    assert agent.get("ran") is None and "No file changed. No check ran." in run.err


def test_a_test_run_before_the_last_edit_is_not_passed_off_as_current(agent):
    agent.put("Makefile", "test:\n\ttrue\n")
    run = agent.run(act("shell", command="make test"), GOOD, DONE, trust=3)
    assert "`make test` passed, but files were changed after it" in run.err


def test_a_command_that_runs_no_test_does_not_hide_a_failed_run(agent):
    agent.put("Makefile", "test:\n\tgrep -q good a.txt\n")
    script = [BAD, *(act("shell", command=each) for each in ("make test", "echo 'done; make test passes'")), DONE]
    assert "`make test` FAILED" in agent.run(*script, trust=3, args=["--verify"], code=3).err


@pytest.mark.parametrize(
    ("edit", "command", "status", "closing"),
    [
        (GOOD, "make test 2>&1 | tail -5", 0, "`make test 2>&1 | tail -5` passed"),
        (BAD, "make test 2>&1 | tail -5", 2, "`make test 2>&1 | tail -5` FAILED"),
        (BAD, "cat <<'END'\nA long text.\nEND\ncd . && make test | tee /dev/null", 2, "`… cd . && make test | tee"),
        (BAD, "make test | head -1", 0, "No check ran"),
        (BAD, "yes | head -1 && make test | tail", 0, "No check ran"),
        (BAD, "make test | tail && echo cleaned up", 0, "No check ran"),
        (BAD, "grep test missing | tail", 0, "No check ran"),
    ],
)
def test_tests_that_are_piped_into_tail_keep_their_status(agent, edit, command, status, closing):
    agent.put("Makefile", "test:\n\tgrep -q good a.txt\n")
    run = agent.run(edit, act("shell", command=command), DONE, trust=3)
    assert f"[Exit status {status}]" in run.observation(1) and closing in run.err


def test_a_filter_that_leaves_no_test_is_no_check(agent):
    agent.put("go.mod", "module a\n")
    agent.put("a_test.go", 'package a\n\nimport "testing"\n\nfunc TestRight(t *testing.T) {}\n')
    agent.put("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n')
    agent.put("src/lib.rs", "#[test]\nfn right() {}\n\n#[test]\nfn other() {}\n")
    require_compilers(agent.dir)
    agent.env["RUSTUP_HOME"] = suite.environment()["RUSTUP_HOME"]
    commands = ["go test -run Right .", "go test -run Wrong .", "cargo test right", "cargo test wrong"]
    run = agent.run(*(act("shell", command=each) for each in commands), DONE, trust=3, args=["--json"], seconds=240)
    events = map(json.loads, run.out.splitlines())
    assert [event["command"] for event in events if event["type"] == "check"] == commands[::2]


@pytest.mark.parametrize(
    ("command", "none", "some"),
    [
        ("rspec", "0 examples, 0 failures", "1 example, 0 failures"),
        ("rake test", "0 runs, 0 assertions, 0 failures", "10 runs, 12 assertions, 0 failures"),
        ("phpunit", "No tests executed!", "OK (2 tests, 2 assertions)"),
        ("gradle test", "> Task :testClasses UP-TO-DATE\n> Task :test NO-SOURCE", "> Task :app:test"),
    ],
)
def test_a_runner_that_found_no_test_is_no_check_unless_another_part_had_some(agent, command, none, some):
    program = agent.put(f"bin/{command.split()[0]}", "#!/bin/sh\ncat output\n")
    program.chmod(0o755)
    for output, counts in ((none, False), (f"{none}\n{some}", True)):
        agent.put("output", f"{output}\n")
        run = agent.run(act("shell", command=f"bin/{command}"), DONE, trust=3)
        assert ("Last check" in run.err) == counts


def test_a_pnpm_filter_that_matches_no_package_is_no_check(agent):
    script = '#!/bin/sh\n[ "$2" = web ] && echo "1 passed" || echo "No projects matched the filters in $PWD"\n'
    agent.env["PATH"] = f"{agent.put('bin/pnpm', script).parent}:{agent.env['PATH']}"
    (agent.dir / "bin/pnpm").chmod(0o755)
    commands = ["pnpm --filter web test", "pnpm --filter wrong test"]
    run = agent.run(*(act("shell", command=each) for each in commands), DONE, trust=3)
    assert "Last check: `pnpm --filter web test` passed" in run.err


def test_the_users_check_in_the_background_is_no_check():
    settings = Settings(check="./check.sh")
    assert checks.runs_tests({"command": "./check.sh"}, settings)
    assert not checks.runs_tests({"command": "./check.sh", "background": True}, settings)


def test_a_failed_attempt_is_undone_and_the_next_starts_afresh(agent):
    agent.put("kept.txt", "kept\n")
    first = [act("shell", command="rm kept.txt; touch litter-7714"), BAD, DONE, DONE]
    run = agent.run(*first, GOOD, DONE, trust=3, args=[*CHECK, "--attempts", "2"])
    afresh = run.requests[4]
    assert len(afresh["messages"]) == 2 and "status 1:\nbad" in text_of(afresh) and "litter-7714" not in text_of(afresh)
    assert [agent.get(name) for name in ("kept.txt", "litter-7714", "a.txt")] == [b"kept\n", None, b"good\n"]
    agent.run(task=None, args=["--undo"])
    assert [agent.get(name) for name in ("kept.txt", "a.txt")] == [b"kept\n", None]


def test_a_failed_attempt_ends_its_jobs_and_says_what_was_taken_back(agent):
    server = act("shell", command="while :; do touch ${TMPDIR:-/tmp}/beat; sleep 0.02; done", background=True)
    listen = act("shell", command="rm -f ${TMPDIR:-/tmp}/beat; sleep 0.3; ls ${TMPDIR:-/tmp}/beat")
    script = [server, listen, BAD, DONE, DONE, listen, GOOD, DONE]
    run = agent.run(*script, trust=3, args=[*CHECK, "--attempts", "2"])
    assert "Exit status 0" in run.observation(1) and "No such file" in run.observation(5)
    assert "Restored: a.txt" in run.err and "--recover 1" in run.err


@pytest.mark.parametrize(("command", "code"), [("mkdir node_modules; touch node_modules/a.js", 0), ("ls", 3)])
def test_the_check_runs_again_after_a_command_that_changes_no_counted_file(agent, command, code):
    script = [GOOD, DONE, act("shell", command=command), DONE]
    run = agent.run(*script, trust=3, args=["--check", "test -f node_modules/a.js"], code=code)
    assert run.err.count("Check: ") == 2 and len(run.requests) == 4


def test_unfinished_changes_are_checked_after_a_resume(agent):
    agent.run(BAD, DONE, DONE, args=CHECK, code=3)
    assert "FAILED" in agent.run(DONE, DONE, args=[*CHECK, "--resume"], code=3).err
    agent.run(GOOD, DONE, args=[*CHECK, "--resume"])
    agent.run(args=[*CHECK, "--resume"], code=1)  # a question, which the server refuses
    assert "No check ran" in agent.run(DONE, args=[*CHECK, "--resume"]).err


def test_output_that_is_sent_to_a_file_in_the_folder_is_no_change_of_the_task(agent):
    agent.endpoint.load([BAD, DONE, DONE, GOOD, DONE])
    command = agent.command(args=[*CHECK, "--attempts", "2", "--json"])
    with (agent.dir / "events.jsonl").open("w") as out, (agent.dir / "run.log").open("w") as err:
        subprocess.run(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, env=agent.env, cwd=agent.cwd, check=True
        )
    events = agent.get("events.jsonl")
    assert json.loads(events.splitlines()[-1])["files"] == [{"path": "a.txt", "kind": "created"}]
    agent.run(task=None, args=["--undo"])
    assert agent.get("a.txt") is None and agent.get("events.jsonl") == events


def test_a_tracked_file_that_takes_the_answer_is_still_searched(agent):
    notes = agent.put("NOTES.md", "needle\n")
    agent.commit_all()
    agent.endpoint.load([act("grep", pattern="needle"), DONE])
    with notes.open("a") as out:
        subprocess.run(agent.command(), stdin=subprocess.DEVNULL, stdout=out, env=agent.env, cwd=agent.cwd, check=True)
    assert "NOTES.md:1: needle" in text_of(agent.endpoint.requests[1])


def test_the_formatter_runs_after_each_edit(agent):
    formatter = 'sh -c \'grep -H TODO "$@" && exit 1; sed -i s/x=/"x = "/ "$@"\' format'
    script = [
        act("write", path=name, content=text)
        for name, text in [("-a b.py", "# TODO\n"), ("c.py", "x=1\n"), ("d.py", "y\n")]
    ]
    run = agent.run(*script, act("replace", path="c.py", old="1", new="2"), DONE, args=["--after-edit", formatter])
    assert "-a b.py:# TODO" in run.observation(0) and "formatter" in run.observation(1)
    assert "formatter" not in run.observation(2) and agent.get("c.py") == b"x = 2\n"


def test_verify_asks_once_for_the_tests_and_once_about_no_change(agent):
    agent.put("tests/test_a.py", "")
    run = agent.run(DONE, act("write", path="a.py", content="x = 1\n"), DONE, DONE, args=["--verify"])
    assert "No file has changed" in run.observation(0) and "-m pytest" in run.observation(2)
    tested = [act("write", path="a.py", content="x = 2\n"), act("shell", command="python3 a.py"), DONE]
    assert len(agent.run(*tested, trust=3, args=["--verify"]).requests) == 3


def test_verify_does_not_ask_for_the_tests_again_after_an_edit_that_failed(agent):
    agent.put("Makefile", "test:\n\ttrue\n")
    missing = act("replace", path="a.py", old="y", new="z")
    script = [act("write", path="a.py", content="x = 1\n"), act("shell", command="make test"), missing, DONE]
    assert len(agent.run(*script, trust=3, args=["--verify"]).requests) == 4


def test_with_verify_failing_tests_after_a_change_exit_3(agent):
    agent.put("Makefile", "test:\n\tgrep -q good a.txt\n")
    tests = act("shell", command="make test")
    assert "tests fail" in agent.run(BAD, tests, DONE, trust=3, args=["--verify"], code=3).err
    agent.run(GOOD, tests, DONE, trust=3, args=["--verify"])


def test_verify_asks_for_no_tests_of_a_document_without_a_suffix(agent):
    agent.put("tests/test_a.py", "")
    assert len(agent.run(act("write", path="ChangeLog", content="1.0\n"), DONE, args=["--verify"]).requests) == 2


def test_with_verify_a_missing_runner_is_not_called_a_failure_of_the_tests(agent):
    agent.put("Makefile", "test:\n\tpython3 -m nose99\n")
    run = agent.run(GOOD, act("shell", command="make test"), DONE, trust=3, args=["--verify"], code=3)
    assert "untested" in run.err and "tests fail" not in run.err


def test_with_verify_pytest_stands_in_for_a_makefile_that_lacks_its_program(agent):
    agent.put("Makefile", "test:\n\tnose99\n")
    agent.put("test_a.py", "def test_a():\n    assert 'good' in open('a.txt').read()\n")
    code = act("write", path="a.py", content="x = 1\n")
    script = [GOOD, code, act("shell", command="make test"), DONE, act("shell", command="python3 -m pytest -q"), DONE]
    run = agent.run(*script, trust=3, args=["--verify"])
    assert "Run `python3 -m pytest -q`" in run.observation(3)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (["Makefile", "test_a.py"], ["make test", "python3 -m pytest -q"]),
        (["yarn.lock", "package.json"], ["yarn test", "npm test"]),
        (["Makefile", "Cargo.toml", "test_a.py"], ["make test", "cargo test"]),
        (["pom.xml"], ["mvn -q test"]),
        (["justfile", "go.mod"], ["just test", "go test ./..."]),
        (["pnpm-lock.yaml", "package.json"], ["pnpm test", "npm test"]),
        (["Makefile", "gradlew"], ["make test", "./gradlew test"]),
        (["a.py"], []),
    ],
)
def test_only_a_wrapper_has_a_stand_in_and_each_counts_as_a_check(tmp_path, files, commands):
    for name in files:
        (tmp_path / name).write_text('test:\n"test": "node --test"\n')
    assert list(survey.test_commands(tmp_path, files)) == commands
    assert all(checks.runs_tests({"command": command}, Settings()) for command in commands)


def test_a_mention_attaches_its_file_through_the_gate(agent):
    agent.put("src/cart.py", "LIMIT = 7781\n")
    agent.put(".env", "PASSWORD=5520\n")
    run = agent.run(DONE, task="Why do @src/cart.py, @.env and @nobody fail? Ask a@src/cart.py.")
    assert run.told.count("7781") == 1 and "5520" not in run.told and "[y/N]" in run.err


def test_a_resume_checks_what_a_killed_command_left(agent):
    process = agent.start(act("shell", command="echo bad > a.txt; sleep 60"), trust=3, args=CHECK)
    until(lambda: agent.get("a.txt"))
    process.kill()
    process.wait()
    assert "FAILED" in agent.run(DONE, DONE, task="Go on.", args=[*CHECK, "--resume"], code=3).err


def test_going_on_answers_for_the_failing_tests_but_a_question_does_not(agent):
    agent.put("Makefile", "test:\n\tgrep -q good a.txt\n")
    tests, options = act("shell", command="make test"), {"trust": 3, "args": ["--verify", "--resume"]}
    agent.run(BAD, tests, DONE, trust=3, args=["--verify"], code=3)
    for words in ("Go on.", "Please keep going"):
        assert "The tests fail" in agent.run(tests, DONE, task=words, code=3, **options).err
    agent.run(tests, DONE, DONE, task="Why do they fail?", **options)


@pytest.mark.parametrize(
    ("name", "asked"), [("CMakeLists.txt", True), ("requirements-dev.txt", True), ("a.txt", False)]
)
def test_a_build_file_is_no_prose(agent, name, asked):
    agent.put("Makefile", "test:\n\ttrue\n")
    run = agent.run(act("write", path=name, content="x\n"), DONE, DONE, args=["--verify"])
    assert ("have not tested" in run.told) == asked


def test_a_lock_file_without_a_test_script_names_no_command(agent):
    agent.put("package.json", '{"scripts": {"build": "vite build"}}')
    found = survey.test_command(agent.dir, ["yarn.lock", "package.json", "tests/test_a.py"])
    assert found == "python3 -m pytest -q"


def test_the_survey_names_conflicts(agent):
    agent.put("a.txt", "one\n")
    agent.commit_all()
    agent.put("a.txt", "two\n")
    agent.git("stash")
    agent.put("a.txt", "three\n")
    agent.git("commit", "-qam", "Three")
    with pytest.raises(subprocess.CalledProcessError):
        agent.git("stash", "pop")
    assert "conflicts in a.txt" in agent.run(DONE).told

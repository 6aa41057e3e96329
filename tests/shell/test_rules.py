"""Rules: which lines they cover, which are proposed, and how the gate keeps them."""

import json
import os
import random
import shutil
import subprocess

import pytest
from harness import DONE, ROOT, act

from support.errors import Failure, UsageError
from support.setup.settings import Settings
from support.shell import rules

ALLOWED = ["touch", "git diff", "git commit", "cat", "npm run test"]


@pytest.mark.parametrize(
    "line",
    [
        "touch a",
        "touch 'b c' && touch d; git diff | cat",
        'touch "$HOME/${USER}" *.txt',
        "git diff 2>&1 >/dev/null",
        "touch $(git diff --name-only)",
        "npm run test -- \\\n  -k one",
        "git commit -F - <<'EOF'\nMend it\nEOF",
        "git commit -m 'Two\n\nlines; rm $(x)'",
        "git commit -m \"$(cat <<'EOF'\nMend `it`\nEOF\n)\"",
    ],
)
def test_a_rule_covers_its_commands(line):
    assert rules.covers(line, ALLOWED)


@pytest.mark.parametrize(
    "line",
    [
        *("touch a; rm b", "touch a\nrm b", "touch a\n\\rm b", "touch $(rm b)", "touch `rm b`", "cat <(rm b)"),
        *("touch a > b", "touch a >> b", "touch a &> b", "touch a >& b", "touchy", "touch\\\ny", "git push", "git"),
        *("touch() { rm b; }; touch", "PATH=. touch a", "touch ${x:=1}", "touch $((x))", "$x diff", "touch 'a", ""),
        *(
            "touch a\r#; rm b",
            "touch a\\ #; rm b",
            "cat <<E\n`rm b`\nE",
            "git >/dev/null push diff",
            "./touch a",
            "touch $\nrm",
            "cat <<<$\nrm",
        ),
    ],
)
def test_a_rule_covers_nothing_else(line):
    assert not rules.covers(line, ALLOWED)


@pytest.mark.parametrize(
    ("message", "is_covered"),
    [
        ("$(cat <<'EOF'\nMend `it`\nEOF\n)", True),
        ("$(cat <<EOF\n`rm b`\nEOF\n)", False),
        ("$(cat .env <<'EOF'\nEOF\n)", False),
        ("$(cat <<'EOF' < .env\nEOF\n)", False),
        ("$(cat <<'EOF' > b\nx\nEOF\n)", False),
        ("$(cat < .env)", False),
        ("$(cat <<-'EOF'\n\tMend it\n\tEOF\n)", True),
        ("$(cat <<'EOF'\n\tEOF\n)\" -m \"$(cat <<'X'\nEOF\nrm b\nX\n)", False),
    ],
)
def test_a_message_from_a_heredoc_needs_no_rule_for_cat(message, is_covered):
    assert rules.covers(f'git commit -m "{message}"', ["git commit"]) == is_covered


def test_bash_runs_only_allowed_commands_of_a_covered_line(tmp_path):
    pieces = ["ok", "ok ", "no", " no ", " ", "\n", "\\", "'", '"', "`", "$(", ")", "(", ";", "&", "|", "#", "$", "{", "}", ">", "<", "2", "\t", "!"]  # fmt: skip
    chance = random.Random(1)
    lines = {"ok" + "".join(chance.choices(pieces, k=chance.randint(1, 8))) for _ in range(20_000)}
    covered = sorted(line for line in lines if "no" in line and rules.covers(line, ["ok"]))
    assert len(covered) > 100
    setup = 'ok() { :; }; command_not_found_handle() { echo "$1" >> ran; }; PATH=/nowhere; eval "$1"; wait'
    for line in covered:
        subprocess.run(["bash", "-c", setup, "bash", line], cwd=tmp_path, capture_output=True, input=b"")
        assert not os.listdir(tmp_path), line


@pytest.mark.parametrize(
    ("line", "rule"),
    [
        ("touch a && rm -f b", "rm"),
        ("for f in *; do /bin/rm $f; done", "rm"),
        ("ls | xargs -n 1 rm", "rm"),
        ("sudo env A=1 timeout 5 rm b", "rm"),
        ("bash -c 'echo $(rm b)'", "rm"),
        ("find . -exec rm {} +", "rm"),
        ("git -C x push", "git push"),
        ('bash -c "git push origin $BRANCH"', "git push"),
        ("bash -euo pipefail -c 'git push'", "git push"),
        ("env HOME=$HOME git push", "git push"),
        ("bash -lc 'CI=1 git push'", "git push"),
        ("sh -c '7z x a.7z && rm a.7z'", "rm"),
        ("sudo -n git push", "git push"),
        ("xargs -a list git push", "git push"),
        ("timeout $SECONDS git push", "git push"),
        ('eval "git push $REMOTE"', "git push"),
        ('command -v rm; bash -c "echo $HOME rm"', None),
        ("echo rm; rmdir x; git commit -m push; git rm a", None),
    ],
)
def test_a_denied_command_is_found_wherever_it_stands(line, rule):
    assert rules.forbidding(line, ["rm", "git push"]) == rule


@pytest.mark.parametrize(
    ("line", "proposed"),
    [
        ("pytest -q tests/a.py", ("pytest",)),
        ("git diff HEAD | head -5", ("git diff", "head")),
        ("npm run test -- -k x", ("npm run test",)),
        (".venv/bin/python3.12 -m pytest -q", (".venv/bin/python3.12 -m pytest",)),
        ("uv run pytest -x; touch a", ("uv run pytest",)),
        *((line, ()) for line in ("rm a", "pytest && rm a", "git push", "python -c 'x'", "bash x.sh", "git -C x diff")),
        *((line, ()) for line in ("pytest > log", "A=1 pytest", "git", "uv run python -c x", "$x y", "npx")),
        *((line, ()) for line in ("git remote -v", "git tag", "gh repo view", "npm unpublish")),
    ],
)
def test_only_narrow_rules_that_cover_the_line_are_proposed(line, proposed):
    assert rules.propose(line, ["touch"]) == proposed
    assert not proposed or rules.covers(line, ["touch", *proposed])


def test_a_saved_rule_holds_in_later_runs_except_at_level_0(agent):
    run = agent.run(act("shell", command="touch a"), act("shell", command="touch b"), DONE, stdin="y\n", trust=2)
    assert agent.get("b") is None
    program = "import sys, llm; from support.setup import config\n"
    program += "with llm.Agent(config.load(dict(zip(('workdir', 'endpoint'), sys.argv[1:])), warn=print), approver=lambda q: 'r') as a: a.run('Go.')"
    agent.endpoint.load([act("shell", command="touch b"), DONE])
    subprocess.run([agent.command()[0], "-c", program, agent.dir, agent.url], cwd=ROOT, env=agent.env, check=True)
    (stored,) = agent.home.rglob("rules.json")
    assert json.loads(stored.read_text()) == {"version": 1, "allow": ["touch"]}
    run = agent.run(act("shell", command="touch c"), DONE)
    assert agent.get("c") == b"" and "[y/N]" not in run.err
    agent.run(act("shell", command="touch d"), DONE, trust=0)
    assert agent.get("d") is None


def test_deny_beats_allow_and_a_tool_can_be_named(agent):
    agent.put("keep", "kept\n")
    agent.endpoint.pages["/p"] = ("text/plain", b"word 7781")
    script = [
        act("shell", command="rm keep"),
        act("write", path="a", content="a"),
        act("webgrep", url=agent.endpoint.origin + "/p", keywords=["word"]),
        act("grep", pattern="kept"),
    ]
    args = ["--allow", "rm", "--deny", "rm", "--deny", "write", "--allow", "webgrep", "--deny", "grep"]
    run = agent.run(*script, DONE, trust=0, args=args, stdin="y\ny\n")
    assert (agent.get("keep"), agent.get("a")) == (b"kept\n", None) and "forbid `rm`" in run.observation(0)
    assert "7781" in run.observation(2) and "keep:1" in run.observation(3) and "[y/N]" not in run.err


def test_the_stored_format_opens_and_rules_can_be_removed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    own = rules.Rules(tmp_path / "project", Settings(deny=("rm",)))
    own.file.parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests/samples/rules-v1.json", own.file)
    assert own.listing().splitlines()[1:] == [
        "2. allow git diff (saved for this folder)",
        "deny rm (from an option or a settings file)",
    ]
    assert (own.remove("git  diff"), own.remove("1"), own.saved()) == ("git diff", "touch", [])
    with pytest.raises(UsageError, match="No rule `1`"):
        own.remove("1")
    own.file.write_text("{")
    with pytest.raises(Failure, match=r"Delete .*rules\.json"):
        own.saved()
    with pytest.raises(UsageError, match="first words"):
        rules.Rules(tmp_path, Settings(allow=("git *",)))

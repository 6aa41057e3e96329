"""Skills, command files and the user's own tools."""

import json

import pytest
from harness import DONE, act, text_of

OWN = '''from __future__ import annotations
import enum
from dataclasses import dataclass
from tools import tool

class Unit(enum.Enum):
    CM = "cm"

@dataclass
class Point:
    x: float
    y: float

@tool(level=0)
def measure(work, points: list[Point], unit: Unit, scale: float = 1.0):
    """Add the points up."""
    print("measuring")
    return {unit.name: scale * sum(each.x + each.y for each in points) / len(points)}

@tool(level=3)
def stamp(work, labels: dict):
    """Write a stamp."""
    (work.root / "stamp.txt").write_text(labels["text"])
'''


def put_skill(folder, name, head, body="Body."):
    path = folder / name / "SKILL.md"
    path.parent.mkdir(parents=True)
    path.write_text(f"---\nname: {name}\n{head}\n---\n{body}\n")
    return path


def test_with_none_of_this_in_use_nothing_is_loaded_or_offered(agent):
    agent.env["PYTHONPROFILEIMPORTTIME"] = "1"
    plain = agent.run(DONE)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in plain.err.splitlines()}
    assert "openai" in imported and not imported & {"extras", "mcp", "mcp_types", "acp", "yaml", "PIL"}
    assert "mcp" not in json.dumps(plain.requests[0]).lower() and "skill" not in json.dumps(plain.requests[0]).lower()
    (agent.home / ".claude/skills").mkdir(parents=True)
    (agent.home / "none.json").write_text('{"mcpServers": {}}')
    empty = agent.run(DONE, args=["--mcp", agent.home / "none.json"])
    assert empty.requests[0] | {"at": 0} == plain.requests[0] | {"at": 0}


@pytest.mark.parametrize(
    ("module", "package", "args"),
    [
        ("mcp", "mcp", ["Go.", "--mcp", "servers.json"]),
        ("acp", "agent-client-protocol", ["--acp"]),
        ("PIL", "pillow", ["Go.", "--attach", "shot.png"]),
    ],
)
def test_a_missing_extra_is_named_with_its_install_command(agent, module, package, args):
    (agent.outside / "sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    agent.env["PYTHONPATH"] = str(agent.outside)
    (agent.cwd / "servers.json").write_text('{"mcpServers": {"s": {"command": "true"}}}')
    (agent.cwd / "shot.png").write_bytes(b"\x89PNG")
    assert f"-m pip install '{package}>=" in agent.run(task=None, args=args, code=2).err


def test_skills_of_the_project_and_of_home(agent):
    at_home, in_project = agent.home / ".claude/skills", agent.dir / ".agents/skills"
    put_skill(at_home, "release", "description: The loser.")
    path = put_skill(in_project, "release", "description: Use when: releasing [now]", "step-7731")
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-16"))
    folder = put_skill(at_home, "pdf", "description: >\n  Fill in\n  forms.\nallowed-tools: shell").parent
    (folder / "forms.md").write_text("field-9")
    (folder / ".env").write_text("password")
    (at_home / "private.txt").write_text("password")
    put_skill(in_project, "deploy", "description: Only by hand.\ndisable-model-invocation: true")
    script = [act("skill", name="release"), act("skill", name="pdf"), act("skill", name="pdf", file="forms.md")]
    script += [act("skill", name="pdf", file=name) for name in (".env", "../private.txt")]
    run = agent.run(*script, act("skill", name="deploy"), act("shell", command="touch made"), DONE)
    first = text_of(run.requests[0])
    assert "release: Use when: releasing [now]" in first and "pdf: Fill in forms." in first
    assert not any(word in first for word in ("loser", "step-7731", "Only by hand"))
    assert "step-7731" in run.observation(0) and "forms.md" in run.observation(1) and run.observation(2) == "field-9"
    assert "password" not in run.told and "no skill `deploy`" in run.observation(5) and agent.get("made") is None


def test_a_malformed_skill_is_skipped_with_a_message(agent):
    folder = agent.dir / ".claude/skills"
    put_skill(folder, "good", "description: Fine.")
    put_skill(folder, "silent", "license: MIT")
    put_skill(folder, "tangled", 'description: "open')
    put_skill(folder, "binary", "").write_bytes(bytes(range(256)))
    (folder / "linked").symlink_to(put_skill(agent.outside, "linked", "description: From outside.").parent)
    run = agent.run(DONE)
    for name in ("silent", "tangled", "binary", "linked"):
        assert f"Skipped {folder / name}" in run.err and f"- {name}:" not in run.told
    assert "- good: Fine." in run.told


def test_a_skill_can_name_its_own_folder(agent):
    body = "Run ${CLAUDE_SKILL_DIR}/fill.py. !`cat ${CLAUDE_SKILL_DIR}/fields.txt`"
    folder = put_skill(agent.dir / ".claude/skills", "pdf", "description: Forms.", body).parent
    (folder / "fields.txt").write_text("field-9")
    assert f"Run {folder}/fill.py." in agent.run(act("skill", name="pdf"), DONE).observation(0)
    assert f"Run {folder}/fill.py. field-9" in agent.run(DONE, task=None, trust=3, stdin="/pdf\n").told


def test_a_cloned_skill_lists_only_its_own_files(agent):
    folder = put_skill(agent.home / ".claude/skills", "pdf", "description: Forms.").parent
    for name in (".git/HEAD", "node_modules/a/index.js", "scripts/.git", "scripts/fill.py", ".template"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    assert "also holds: .template, scripts/fill.py]" in agent.run(act("skill", name="pdf"), DONE).observation(0)


def test_a_long_skill_comes_in_pages(agent):
    put_skill(agent.dir / ".agents/skills", "long", "description: Long.", "\n".join(f"Rule {n}." for n in range(9000)))
    run = agent.run(act("skill", name="long"), act("skill", name="long", start=9001), DONE)
    assert "give start=" in run.observation(0) and run.observation(1) == "Rule 8999."


def test_slash_name_runs_a_skill_or_a_command_file(agent):
    put_skill(
        agent.dir / ".agents/skills", "deploy", "description: D.\ndisable-model-invocation: true", "awk $3 step-1"
    )
    agent.put(
        ".claude/commands/git/fix.md", "---\nargument-hint: [n] [how]\n---\nFix $1 by $2 for $100. All: $ARGUMENTS"
    )
    agent.put(".claude/commands/zero.md", "Move $0 to $1.")
    agent.put(".claude/commands/help.md", "Not Tether's help.")
    lines = ["/deploy", '/git:fix 12 "a b"', "/zero here there", "/help"]
    run = agent.run(DONE, DONE, DONE, task=None, stdin="\n".join(lines) + "\n")
    asked = [request["messages"][-1]["content"] for request in run.requests]
    assert asked[0].endswith("awk $3 step-1")
    assert asked[1:] == ['Fix 12 by a b for $100. All: 12 "a b"', "Move here to there."]
    assert "/git:fix [n] [how]" in run.out + run.err


@pytest.mark.parametrize(
    ("body", "typed", "task"),
    [
        ("It costs $5.", "2.4 but do not push", "It costs $5.\n\n2.4 but do not push"),
        ("Run awk '{print $1}' log.", "for yesterday", "Run awk '{print $1}' log.\n\nfor yesterday"),
        ("awk -F',' -v k=$ARGUMENTS '{print $0}'", "a", "awk -F',' -v k=a '{print $0}'"),
        ("An awk script for $1 that doesn't, won't $2", "a b", "An awk script for a that doesn't, won't b"),
        ("<$1> <$2>", r'my\ notes --name="a b"', "<my notes> <--name=a b>"),
        ("Price $1 at $2, not $0.50.", "apple 3", "Price apple at 3, not $0.50."),
        ("Match $1 in $2 $3.", r"\d+\.py it's Bob's", r"Match \d+\.py in it's Bob's."),
        ("Fix $1.", "cart, and only that", "Fix cart,.\n\ncart, and only that"),
        ("""!`printf '<%s>' $1 "$1"`""", "'two words'", "<two words><two words>"),
        ("!`true`. !`echo no; exit 3`", "", ". no\n[Exit status 3]"),
    ],
)
def test_what_is_typed_after_a_skill_reaches_the_model_whole(agent, body, typed, task):
    agent.put(".claude/skills/2fa/SKILL.md", f"---\ndescription: Do it.\n---\n{body}")
    run = agent.run(DONE, task=None, trust=3, stdin=f"/2fa {typed}\n")
    assert run.requests[0]["messages"][-1]["content"].endswith(task)


@pytest.mark.parametrize("line", ["/fix cart", "/plan /fix cart"])
def test_a_command_file_takes_the_attachments_and_can_be_planned(agent, line):
    agent.put(".claude/commands/fix.md", "Mend $1 now.")
    (agent.cwd / "trace.txt").write_text("error E77\n")
    told = agent.run(DONE, task=None, stdin=f"{line}\n", args=["--attach", "trace.txt"]).told
    assert "Mend cart now." in told and "E77" in told and ("Plan mode" in told) == line.startswith("/plan")


def test_a_command_in_a_command_file_passes_the_gate(agent):
    agent.put(".claude/commands/look.md", "Seen: !`echo out-$((6*7))` and !`touch made` $ARGUMENTS")
    run = agent.run(DONE, task=None, stdin="/look !`touch other`\ny\nn\n")
    assert "out-42" in run.told and "`touch made` was not allowed" in run.told
    assert run.err.count("[y/N]") == 2 and agent.get("made") is None and agent.get("other") is None


def test_own_tools_take_typed_arguments_and_pass_the_gate_and_undo(agent):
    path = agent.outside / "mine.py"
    path.write_text(OWN, encoding="utf-8-sig")
    script = [act("measure", points=points, unit="cm", scale=0.5) for points in ([{"x": 1, "y": 2}], [])]
    script += [act("stamp", labels={"text": text}) for text in ("first", "second")]
    run = agent.run(*script, DONE, stdin="y\nn\n", args=["--tools", path])
    assert run.observation(0) == '{"CM": 1.5}' and f"{path}, line 18: ZeroDivisionError" in run.observation(1)
    assert run.out == "All done.\n" and "measuring" in run.err and agent.get("stamp.txt") == b"first"
    agent.run(task=None, args=["--undo"])
    assert agent.get("stamp.txt") is None


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def broken(:", "line 2: SyntaxError"),
        ("import no_such_module", "line 2: ModuleNotFoundError"),
        ("raise SystemExit(0)", "line 2: SystemExit"),
        ("@tool\ndef f(work): ...", "line 2: SyntaxError: write `@tool(level=N)`"),
        ("@tool(level=0)\ndef shell(work): ...", "line 2: the tool `shell` has the name of another action"),
        ("@tool(level=0)\ndef f(x: int): ...", "line 2: the tool `f` must take `work`"),
        ("@tool(level=7)\ndef f(work): ...", "line 2: the tool `f` needs a level"),
        ("class A: ...\n@tool(level=0)\ndef f(work, a: A): ...", "line 3: the tool `f` has the parameter `a`"),
        ("", "defines no tool"),
    ],
)
def test_a_fault_in_the_file_names_its_line(agent, source, said):
    path = agent.outside / "mine.py"
    path.write_text(f"from tools import tool\n{source}\n")
    assert said in agent.run(args=["--tools", path], code=2).err


def test_an_own_tool_may_yield_its_result_or_use_dates_as_keys(agent):
    path = agent.outside / "mine.py"
    path.write_text(
        "import datetime\nfrom tools import tool\n"
        "@tool(level=0)\ndef rows(work):\n    yield 'first'\n    yield 'second'\n"
        "@tool(level=0)\ndef days(work):\n    return {datetime.date(2024, 3, 15): 7}\n"
    )
    run = agent.run(act("rows"), act("days"), DONE, args=["--tools", path])
    assert (run.observation(0), run.observation(1)) == ('["first", "second"]', "{datetime.date(2024, 3, 15): 7}")

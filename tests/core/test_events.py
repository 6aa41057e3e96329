"""The table of events, against the manual, the source and a real run."""

import ast
import json
import re

from harness import DONE, ROOT, act

from support.conversation import events
from support.conversation.events import KINDS


def test_the_manual_lists_every_kind_with_its_fields():
    table = (ROOT / "docs/formats.md").read_text().partition("| `status` |")[0]
    listed = {
        name: fields.strip() for name, fields in re.findall(r"(?m)^\| `(\w+)` \|([^|]*)\|", table) if name != "type"
    }
    defined = {
        name: ", ".join([*(f"`{each}`" for each in kind.required), *(f"(`{each}`)" for each in kind.optional)])
        for name, kind in KINDS.items()
    }
    assert listed == defined


def test_the_source_emits_only_those_kinds_and_fields():
    emitted = set()
    for path in [*ROOT.glob("*.py"), *ROOT.glob("support/**/*.py"), *ROOT.glob("extras/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text())):
            is_emit = isinstance(node, ast.Call) and ast.unparse(node.func).endswith("emit")
            if is_emit and node.args and isinstance(node.args[0], ast.Constant):
                name = node.args[0].value
                assert name in KINDS, f"{path} emits {name}"
                given = {keyword.arg for keyword in node.keywords if keyword.arg}
                assert given <= (KINDS[name].required | KINDS[name].optional).keys(), f"{path} emits {name}: {given}"
                emitted.add(name)
    assert len(emitted) > 30


def test_a_real_run_emits_valid_events(agent):
    script = ["{", act("write", path="a", content="a"), act("shell", command="echo 1 > b"), DONE]
    approve = act("verdict", approved=True, feedback="Good.")
    run = agent.run(*script, approve, stdin="y\n", args=["--json", "--autonomous", "--check", "true", "--show-prompt"])
    seen = list(map(json.loads, run.out.splitlines()))
    assert len({event["type"] for event in seen}) > 18
    assert [event for event in seen if event["type"] not in KINDS or not events.is_valid(event)] == []
    assert not events.is_valid({"type": "end", "status": 0, "message": ""})

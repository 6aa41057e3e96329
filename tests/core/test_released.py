"""Programs written against a release keep working. The stored formats are tested beside their code, on tests/samples.

released/RELEASE-names.txt has a line for each function, class and method: where it was, and its parameters in order.
`?` marks an optional one, and those after `*` are keyword-only.
"""

import inspect
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from harness import DONE, ROOT, act

from support.setup import options

RECORDS = Path(__file__).with_name("released")
PROGRAM = '''
import json, sys
sys.path.insert(0, sys.argv[1])
import llm, tools
from support import config, wire
from support.conversation import Conversation
from extras.commands import submit

@tools.tool(level=3)
def greet(work: tools.Workdir, name: str) -> str:
    """Greet a name."""
    return f"Hello, {name}, from {work.root.name}; room for {work.room > 1000}."

@tools.tool(level=1, gates_itself=True)
def peek(work: tools.Workdir) -> str:
    """Pass the gate at this tool's own level."""
    return f"asked: {work.permit('peek')}"

events, questions = [], []
def approver(question):
    questions.append((question.action, question.preview))
    return "y"

settings = config.load({"workdir": sys.argv[2], "endpoint": sys.argv[3]}, warn=print)
with llm.Agent(settings, approver=lambda question: "n") as agent:
    agent.work.approver, agent.listeners = approver, [events.append]
    result = agent.run("Greet world.")
    assert isinstance(agent.talk, Conversation) and agent.talk.steps == 3 and not agent.small
    assert submit(agent, "/trust").startswith("Trust level 2")
assert (result.status, result.message, result.exit_status) == ("completed", "All done.", 0)
assert questions == [("greet", "name: world")]
observed = [e["text"] for e in events if e["type"] == "observation"]
assert observed == ["Hello, world, from proj; room for True.", "asked: False"], observed
assert json.loads(json.dumps(events[-1]))["type"] == "end"
assert wire.Request([], 1, lasting=["x"]).lasting == ["x"]
'''


def accepts(thing, released):
    """Whether every call that fitted the released parameters fits the present ones."""
    try:
        now = [
            p for p in inspect.signature(thing).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
    except (TypeError, ValueError):  # a property, or an exception without a constructor of its own
        now = []
    in_order = [word.rstrip("?") for word in released.partition("*")[0].split()]
    words = released.replace("*", "").split()
    return (
        [p.name for p in now if p.kind < p.KEYWORD_ONLY][: len(in_order)] == in_order
        and {word.rstrip("?") for word in words} <= {p.name for p in now}
        and {p.name for p in now if p.default is p.empty} <= set(words)
    )


def test_the_comparison_notices_a_break():
    def now(a, b, c=1):
        pass

    assert accepts(now, "a b") and accepts(now, "a b c?")
    assert not any(accepts(now, released) for released in ("a", "b a", "a b?", "a b d?", "a b * e?"))


@pytest.mark.parametrize("record", sorted(RECORDS.glob("*-names.txt")), ids=lambda path: path.stem)
def test_functions_and_classes_remain(record):
    lines = record.read_text().splitlines()
    broken = []
    for line in lines:
        place, _, parameters = line.partition(" ")
        module, _, name = place.partition(":")
        if not accepts(reduce(getattr, name.split("."), import_module(module)), parameters):
            broken.append(line)
    assert len(lines) > 200 and broken == []


@pytest.mark.parametrize("record", sorted(RECORDS.glob("*-flags.txt")), ids=lambda path: path.stem)
def test_flags_remain(record):
    flags = set(record.read_text().split())
    assert len(flags) > 50 and flags - options.parser()._option_string_actions.keys() == set()


def test_a_program_with_its_own_tools_and_approver_runs(agent):
    agent.endpoint.load([act("greet", name="world"), act("peek"), DONE])
    words = [sys.executable, "-B", "-c", PROGRAM, ROOT, agent.dir, agent.url]
    done = subprocess.run(words, cwd=agent.cwd, env=agent.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]

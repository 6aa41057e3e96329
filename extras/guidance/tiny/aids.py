"""The aids for a model of under a billion parameters. `--small-model-without` turns off any one of them."""

import json
from itertools import pairwise

import tools
from extras.guidance.tiny import narrowing
from extras.guidance.tiny.examples import EXAMPLES
from extras.guidance.tiny.narrowing import Step
from llm import Agent
from support.model.schema import Schema
from support.model.wire import Message
from support.text import clip

REMINDER = "Task: {}"
# A small model names its plan with its first action, and the plan says which action may come first.
PLANS = {
    "read": "read grep ls webgrep mypy tldr rehydrate job browser final",
    "change": "grep",
    "fix": "read",
    "create": "write remember",
    **dict.fromkeys(("run", "delete", "rename", "move", "copy", "mkdir"), "shell"),
}
HELD = 5  # steps for which it is held to the plan
SCRIPTS = (".py", ".sh")
LOOKING = ("read", "grep", "ls")
Choices = dict[str, list[Schema]]  # the forms that each action may take


def aided(agent: Agent, aid: str) -> bool:
    return agent.guidance.name == "tiny" and aid not in agent.settings.small_model_without


def remind(agent: Agent, instruction: str) -> None:
    if aided(agent, "reminder"):
        agent.emit("note", text=reminded(agent, clip(instruction, 400)))


def reminded(agent: Agent, task: str, result: str = "") -> str:
    """The user's turn: a result, if there is one yet, and the task."""
    if not aided(agent, "reminder"):
        return result or task
    return f"{result}\n\n{REMINDER.format(task)}".lstrip()


def written(step: tuple[str, ...], plan: str = "") -> str:
    """An example's action as the model should write it."""
    name, *values, _ = step
    arguments = {each.name: value for each, value in zip(tools.TOOLS[name].parameters, values, strict=False)}
    return json.dumps(({"plan": plan} if plan else {}) | {"action": name} | arguments)


def worked_examples(agent: Agent) -> list[Message]:
    """How each example begins. The rest would only be parroted: `hint` shows it when it is of use."""
    messages = []
    for plan, task, steps in EXAMPLES[-max(1, agent.provider.window // 140) :]:  # about a third of the window at most
        messages.append({"role": "user", "content": reminded(agent, task)})
        messages.append({"role": "assistant", "content": written(steps[0], plan if aided(agent, "plan") else "")})
    return messages


def hint(agent: Agent, result: str, status: str = "ok") -> None:
    """Before a result, show what came next in like cases: a small model learns most from what it has read last."""
    turns = agent.conversation.since_instruction()
    steps = narrowing.steps(turns, result, status)
    last, editing = steps[-1], due(steps) == "replace"
    pairs = [
        [reminded(agent, task, before[-1]), written(after)]
        for _, task, example in EXAMPLES
        for before, after in pairwise(example)
        if before[0] == last.action and before[-1] and (after[0] == "replace") == editing
        if before[0] not in ("write", "replace") or before[1].endswith(SCRIPTS) == last.topic.endswith(SCRIPTS)
    ]
    if pairs and not last.failed and all(turn.text != pairs[-1][0] for turn in turns):
        agent.emit("examples", pairs=pairs)


def guarded(choices: Choices, steps: list[Step]) -> Choices:
    """Keep a small model from its usual slips."""
    results = "".join(step.result[-200:] for step in steps)
    choices = {name: [narrowing.plainest(variants[0], results)] for name, variants in choices.items()}
    if not steps:
        return choices
    last = steps[-1]
    if commands := narrowing.with_interpreter(last):
        return {"shell": narrowing.limited(choices["shell"][0], command=commands)}
    # Straight after an edit, it would take the new line for the next thing to change.
    if (last.action == "replace" and not last.failed) or (len(steps) > 1 and last.text == steps[-2].text):
        choices.pop(last.action, None)
    if last.failed:
        choices.pop("remember", None)
    if last.failed and last.action == "replace":  # it would write the one line as the whole file
        choices.pop("write", None)
    return choices


def narrow(agent: Agent, choices: Choices, steps: list[Step]) -> None:
    """Hold `read` and `replace` to files that exist, and `old` to text that the model has seen there."""
    if not choices.keys() & {"read", "replace"}:
        return
    known = narrowing.known_texts(agent.conversation, agent.work.root)
    paths = agent.work.tree.walk(narrowing.MOST_CHOICES + 1) if aided(agent, "paths") else []
    if aided(agent, "paths") and "read" in choices:
        latest = {step.topic: step.action for step in steps if not step.failed and aided(agent, "guards")}
        in_view = {path for path, text in known.items() if latest.get(path) == "read" and len(text) <= narrowing.SHORT}
        choices["read"] = narrowing.limited(choices["read"][0], path=[path for path in paths if path not in in_view])
    if aided(agent, "old") and "replace" in choices:
        idle = {step.field("old") for step in steps if step.idle}
        olds = {path: narrowing.places(agent.mask.hide(text), idle) for path, text in known.items()}
        olds = {path: {"old": lines} for path, lines in narrowing.matched_lines(steps).items()} | olds
        held = [{"path": [path], **old} for path, old in olds.items()]
        choices["replace"] = [variant for each in held for variant in narrowing.limited(choices["replace"][0], **each)]
    elif aided(agent, "paths") and "replace" in choices:
        choices["replace"] = narrowing.limited(choices["replace"][0], path=paths)


def due(steps: list[Step]) -> str:
    """The action that the plan still calls for, if any. A refusal, a missing file or two failures end the plan."""
    plan = steps[0].field("plan")
    done = any(not step.failed and step.action not in LOOKING for step in steps)
    blocked = any(step.status == "refused" or (step.failed and step.action in LOOKING) for step in steps)
    if plan not in PLANS or plan == "read" or done or blocked or sum(step.failed for step in steps) > 1:
        return ""
    if plan in ("change", "fix") or any(step.action == "write" and step.failed for step in steps):
        return "replace"
    return PLANS[plan].split()[0]


def follow_plan(choices: Choices, steps: list[Step]) -> Choices:
    """Ask for a plan with the first action. Then offer only what is due: most misses end too early."""
    if not steps:
        plans = {name: [plan for plan, first in PLANS.items() if name in first.split()] for name in choices}
        begun = [name for name in choices if plans[name]]
        return {name: [narrowing.headed(each, "plan", plans[name]) for each in choices[name]] for name in begun}
    wanted = [due(steps)] if len(steps) < HELD else []
    if wanted == ["replace"]:  # the place to edit may still have to be found
        wanted += ["read", "grep"] if steps[-1].action == "read" else ["read"]
    return {name: choices[name] for name in wanted if choices.get(name)} or choices

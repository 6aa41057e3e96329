"""--doctor: give the configured model one tiny task, try the sandbox, and report each fault with its remedy.

The task is staged: the file that the model reads does not exist, and nothing of the user's is sent or changed.
"""

import argparse
import textwrap
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import llm
import providers
from support.console.terminal import Terminal
from support.errors import Failure
from support.model import replies, schema, services
from support.model.wire import Message, Reply, Request
from support.text import one_line

INSTRUCTIONS = """You are a coding agent. Reply with exactly one JSON object, then wait for its result.
To read a file: {"action": "read", "path": "the file's name"}
To give your answer: {"action": "final", "message": "the answer"}"""
TASK = "Read the file note.txt, then tell me the password in it."
PASSWORD = "heron"
RESULT = f"note.txt:\nThe password is {PASSWORD}.\n\nNow give your answer."
# Hosted services cache no prompt under 1,024 to 4,096 tokens, depending on the model.
PADDING = "\nIgnore these numbers: " + " ".join(str(number) for number in range(1000, 3200))
# The prompt never mentions this field, so only a server that holds the reply to the schema can produce it.
PROOF = {"form": schema.choice(["t7"])}
USEFUL_WINDOW = 8192
WIDER_WINDOW = (
    "Give the server more: OLLAMA_CONTEXT_LENGTH=32768 for Ollama, -c 32768 for llama-server, "
    "--max-model-len for vLLM, or the context length with which LM Studio loads the model."
)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str
    remedy: str = ""

    def __str__(self) -> str:
        paragraphs = [*self.text.splitlines(), *self.remedy.splitlines()]
        lines = [line for each in paragraphs for line in textwrap.wrap(each, 85, break_on_hyphens=False)]
        return f"{self.level:<5} {self.subject:<8} " + ("\n" + " " * 15).join(lines)


@dataclass
class Step:
    """One request of the task, with its timing."""

    reply: Reply = field(default_factory=Reply)
    call: replies.Call | None = None
    waited: float = 0  # seconds until the first piece of the reply
    writing: float = 0  # seconds from then to its end


def main(agent: llm.Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    failed = False
    for findings in (check_sandbox(agent), check_model(agent, terminal)):
        for finding in findings:
            terminal.answer(agent.mask.hide(str(finding)))
            failed = failed or finding.level == "FAIL"
    return 1 if failed else 0


def check_sandbox(agent: llm.Agent) -> Iterator[Finding]:
    sandbox = agent.work.sandbox
    described = sandbox.describe().removeprefix("Sandbox: ")
    process = agent.work.shell.run("true", 20, agent.cancel, False, lambda _: None)
    if process.status != 0:
        said = one_line(process.output.text(300), 300)
        yield Finding(
            "FAIL", "Sandbox", f"A command does not run: {said}", "Try --sandbox landlock; see docs/safety.md."
        )
    elif sandbox.kind == "bubblewrap":
        yield Finding("ok", "Sandbox", described)
    elif agent.settings.sandbox in ("off", "landlock"):
        yield Finding(
            "warn", "Sandbox", described, "Your settings ask for this; --sandbox auto takes the best there is."
        )
    else:
        yield Finding("warn", "Sandbox", described, "On Linux, install bubblewrap; see docs/safety.md.")


def check_model(agent: llm.Agent, terminal: Terminal) -> Iterator[Finding]:
    provider = providers.connect(replace(agent.settings, retries=min(agent.settings.retries, 1), fallback=None))
    target = provider.target
    padding = PADDING if target.endpoint and services.is_hosted(target.provider, target.endpoint) else ""
    messages = [{"role": "system", "content": INSTRUCTIONS + padding}, {"role": "user", "content": TASK}]
    try:
        first = take_step(agent, provider, terminal, messages)
        yield Finding("ok", "Model", f"{provider.describe()} answers.")
        messages += [
            {"role": "assistant", "content": '{"action": "read", "path": "note.txt"}'},
            {"role": "user", "content": RESULT},
        ]
        second = take_step(agent, provider, terminal, messages)
    except Failure as failure:
        remedy = "--show-config prints the endpoint and the model in use, and where each was set."
        yield Finding("FAIL", "Model", str(failure), remedy)
        return
    yield judge_window(provider, second.reply)
    yield judge_schema(first, second)
    yield judge_task(first, second)
    yield judge_cache(first, second)
    yield judge_speed(first, second)


def take_step(agent: llm.Agent, provider: providers.Provider, terminal: Terminal, messages: list[Message]) -> Step:
    arrivals = []

    def emit(kind: str, **data: Any) -> None:
        if kind in ("delta", "thinking"):
            arrivals.append(time.monotonic())
        elif kind != "model":
            terminal(agent.mask.hide_in({"type": kind, **data, "time": round(time.time(), 3)}))

    variants = []
    for action, argument in (("read", "path"), ("final", "message")):
        fields = {"action": schema.choice([action]), argument: schema.TYPES[str], **PROOF}
        variants.append(schema.record(fields, list(fields)))
    provider.prepare(emit, agent.cancel)
    began = time.monotonic()
    reply = provider.complete(Request(messages, 200, {"anyOf": variants}, temperature=0), emit, agent.cancel)
    ended = time.monotonic()
    first_piece = arrivals[0] if len(arrivals) > 1 else began  # a reply that is not streamed comes all at once
    try:
        calls = replies.read(reply.text, ("read", "final")).calls
    except replies.BadReply:
        calls = []
    return Step(reply, calls[0] if calls else None, first_piece - began, ended - first_piece)


def judge_window(provider: providers.Provider, reply: Reply) -> Finding:
    asked, told = provider.settings.context, reply.window
    embedded = provider.target.provider == "embedded"
    if asked and told and asked > told:
        text = f"--context is {asked:,}, but the server has {told:,} tokens."
        return Finding("warn", "Window", text, f"Leave out --context. {WIDER_WINDOW}")
    if not (asked or told or embedded):
        text = f"The server does not tell it, so {provider.window:,} tokens are assumed until a prompt does not fit."
        return Finding("warn", "Window", text, "Give it with --context.")
    if provider.window < USEFUL_WINDOW:
        text = f"{provider.window:,} tokens, which holds only a few small files."
        return Finding("warn", "Window", text, "Raise --context." if asked or embedded else WIDER_WINDOW)
    return Finding("ok", "Window", f"{provider.window:,} tokens.")


def judge_schema(*steps: Step) -> Finding:
    calls = [step.call for step in steps if step.call]
    if calls and all("form" in call.arguments for call in calls):
        return Finding("ok", "Schema", "Replies are held to the schema.")
    remedy = "Large models manage without. For a small one, use a server with structured output, such as llama-server."
    return Finding("warn", "Schema", "Replies are not held to the schema.", remedy)


def judge_task(first: Step, second: Step) -> Finding:
    if not first.call and not second.call:
        text = f"The model sent no action. It said: {one_line(first.reply.text, 100) or '(nothing)'}"
        return Finding("FAIL", "Task", text, "Use a model that is tuned to follow instructions, with its own template.")
    has_read = first.call and first.call.name == "read" and "note.txt" in str(first.call.arguments.get("path"))
    has_answered = (not second.call or second.call.name == "final") and PASSWORD in second.reply.text.lower()
    if has_read and has_answered:
        return Finding("ok", "Task", "The model read a file and answered from it.")
    wrong = second if has_read else first
    text = f"The model did not do a task of two steps. It said: {one_line(wrong.reply.text, 100)}"
    return Finding("warn", "Task", text, "Use a larger model; docs/small-models.md has the help for small ones.")


def judge_cache(first: Step, second: Step) -> Finding:
    cached, total = second.reply.cached_tokens, second.reply.prompt_tokens
    if cached:
        return Finding("ok", "Cache", f"The second request reused {cached:,} of {total:,} prompt tokens.")
    remedy = (
        "If there is none, each step pays for the whole history. Turn prompt caching on (vLLM: "
        "--enable-prefix-caching and --enable-prompt-tokens-details). Ollama may cache without reporting it."
    )
    return Finding("warn", "Cache", "The server reports no reused prompt tokens.", remedy)


def judge_speed(first: Step, second: Step) -> Finding:
    tokens = first.reply.completion_tokens + second.reply.completion_tokens
    text = f"The two steps took {first.waited + first.writing:.1f} s and {second.waited + second.writing:.1f} s"
    if not tokens:
        return Finding("ok", "Speed", f"{text}.")
    rate = tokens / (first.writing + second.writing)
    text += f"; it writes about {rate:,.0f} tokens a second."
    if rate < 5:
        return Finding("warn", "Speed", text, "Use a GPU, a smaller model or a smaller quantisation.")
    return Finding("ok", "Speed", text)

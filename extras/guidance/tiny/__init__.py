"""Guidance for a model of under a billion parameters: worked examples, a fixed plan and a narrow schema."""

from dataclasses import replace

from extras.guidance.tiny import aids, guards, narrowing
from extras.guidance.tiny.aids import aided
from extras.guidance.verifying import Verifying
from llm import Agent, system_prompt
from support.conversation.observations import Observation
from support.conversation.state import as_messages, real
from support.model.schema import Schema
from support.model.wire import Message, Request
from tools import Tool

SYSTEM = """You are a coding agent. Do the task in the project folder, one JSON action at a time.
Actions: {}."""


class Tiny(Verifying):
    name = "tiny"
    by_default = False

    def begin(self, agent: Agent, task: str) -> None:
        """It gets no survey, which it would take for part of the task."""

    def tools(self, agent: Agent, offered: dict[str, Tool]) -> dict[str, Tool]:
        return guards.guarded(offered) if aided(agent, "guards") else offered

    def preamble(self, agent: Agent) -> list[Message]:
        if agent.job == "coach":
            return super().preamble(agent)
        system = system_prompt(agent)
        if aided(agent, "prompt"):
            system = f"{SYSTEM.format(', '.join(agent.offered()))}\n\n{agent.role}".strip()
        examples = aids.worked_examples(agent) if aided(agent, "examples") else []
        return [{"role": "system", "content": system}, *examples]

    def messages(self, agent: Agent) -> list[Message]:
        turns = agent.conversation.turns if aided(agent, "hints") else real(agent.conversation.turns)
        return as_messages(
            [
                replace(turn, text=aids.reminded(agent, turn.text)) if turn.kind == "instruction" else turn
                for turn in turns
            ]
        )

    def schema(self, agent: Agent) -> Schema:
        """Only the actions that make sense now."""
        thought = not aided(agent, "no-thought")
        choices = {name: [tool.variant(thought=thought)] for name, tool in agent.offered().items()}
        steps = narrowing.steps(agent.conversation.since_instruction())
        if aided(agent, "no-early-final") and not steps:
            choices.pop("final", None)
        if aided(agent, "guards"):
            choices = aids.guarded(choices, steps)
        aids.narrow(agent, choices, steps)
        if aided(agent, "plan") and agent.job != "coach":
            choices = aids.follow_plan(choices, steps)
        return {"anyOf": [variant for variants in choices.values() for variant in variants]}

    def adjust(self, agent: Agent, wanted: Request) -> Request:
        if wanted.temperature is None and aided(agent, "greedy"):
            return replace(wanted, temperature=0)
        return wanted

    def report(self, agent: Agent, observation: Observation) -> None:
        if aided(agent, "hints") and agent.job != "coach" and agent.conversation.pending:
            aids.hint(agent, observation.text, observation.status)
        super().report(agent, observation)
        aids.remind(agent, agent.conversation.instruction())


GUIDANCE = Tiny()

"""Settle which part of a long file a change goes to, where the model's words for it are vague or stale."""

import re

import llm
from extras.guidance.small import briefing
from extras.guidance.small.editing import parts
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.progress import Progress
from llm import Agent
from support.text import clip

WHICH = 'Which one of these must be edited for that change? Reply with JSON only: {"place": "its words from the list"}'


def aim(now: Progress, path: str, text: str, change: str, due: list[Part]) -> tuple[Part, str]:
    """The part, and the words to ask with. `due` has the functions that the task names and that have not changed."""
    candidates = parts.candidates(path, text, change, now.request, now.agent.provider.window // 2)
    part = _chosen(now.agent, change, [each for each in candidates if each in due and now.changed] or candidates)
    is_a_repeat = any(change in str(turn.arguments) and now.ended(turn, "ok") for turn in now.actions)
    return part, as_asked(part, now.request) if is_a_repeat and part in due else change


def as_asked(part: Part, task: str) -> str:
    """The change to a function in the user's own words."""
    sentences = re.split(r"(?<=[.!?])\s+", task[:2000])
    own = [each for each in sentences if part.defines[0] in re.findall(r"\w+", each)]
    return f"Change the code of {part.name}. {' '.join(own)}"


def _chosen(agent: Agent, change: str, candidates: list[Part]) -> Part:
    """Where the words leave it open which part of a long file is meant, the model says. That takes it a few tokens."""
    if len(candidates) == 1:
        return candidates[0]
    listed = [f"- {part.label}" for part in candidates]
    task = clip(agent.conversation.instruction(), 4000)
    words = "\n".join([f"The whole task: {task}", f"The next change: {change}", "", *listed, "", WHICH])
    messages = briefing.opening(agent, agent.work.mask.hide(words))
    reply = llm.request(agent, agent.job, messages, None, max_tokens=32, stop=("}",))
    answer = set(re.findall(r"\w+", reply.text.rpartition("</think>")[2])) - {"the", "place"}
    return max(candidates, key=lambda part: len(answer.intersection(re.findall(r"\w+", part.label))))

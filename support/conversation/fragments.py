"""Choose what leaves a prompt, describe it in a stub, and page through it later."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from support.conversation.journal import Journal
from support.conversation.state import Conversation, Turn, real
from support.conversation.unapproved import GO_ON, with_added
from support.errors import Failure
from support.text import clip, names, one_line

PAST = "[Earlier tasks are over, whether done, stopped or undone. Take one up again only if the latest asks to.]"
STEERED = '[The lines above that follow "{}" are no new tasks: they add to that one.]'
MOST_REFUSALS = 4  # whose reasons a summary repeats
BULKY = 1000  # characters
MAX_RESULT_CHARS = 30_000


def _recent(turns: list[Turn], room: int) -> int:
    """Where the tail that stays begins: at an action, and no later than the last one that has a result."""
    starts = [index for index, turn in enumerate(turns) if turn.kind == "action"]
    if not room or not starts or turns[-1].kind == "action":
        return len(turns)
    start = starts.pop()
    while starts and sum(len(turn.text) for turn in turns[starts[-1] :]) <= room:
        start = starts.pop()
    return start


def bulky(turns: list[Turn], room: int) -> list[int]:
    """The long observations before a tail of `room` characters."""
    old = turns[: _recent(turns, room)]
    return [index for index, turn in enumerate(old) if turn.kind == "observation" and len(turn.text) > BULKY]


def longer_than(turns: list[Turn], length: int) -> list[int]:
    """The present task's instructions are spared. An earlier one can be long by its attachments."""
    long = [(index, turn) for index, turn in enumerate(turns) if len(turn.text) > length]
    return [index for index, turn in long if turn.kind != "instruction" or turn.task < turns[-1].task]


def expendable(turns: list[Turn], room: int, instruction_room: int) -> list[int]:
    """All before the tail but the instructions. Of those, the ones that do not fit go too, the oldest first.

    The conversation's first and last always stay, and so does the one that began the present task.
    """
    instructions = [index for index, turn in enumerate(turns) if turn.kind == "instruction"]
    present = [index for index in instructions if turns[index].task == turns[instructions[-1]].task]
    kept = set(instructions[:1] + present[:1] + present[-1:])
    for index in reversed([index for index in instructions if index not in kept]):
        instruction_room -= len(turns[index].text)
        if instruction_room >= 0:
            kept.add(index)
    chosen = [index for index in range(_recent(turns, room)) if index not in kept]
    return chosen if any(turns[index].kind != "summary" for index in chosen) else []


def purpose(conversation: Conversation) -> str:
    """What the work is for, in the user's words. A coach has no task of its own, only its instruction."""
    steering: list[str] = []
    for task in reversed(conversation.assignments):
        steering = task.steering + steering
        if not GO_ON.fullmatch(task.text):
            return with_added(task.text, steering)
    return conversation.instruction()


def transcript(turns: list[Turn], limit: int) -> str:
    """The turns as text of at most `limit` characters. The longest are cut first; an earlier summary is not."""
    turns = [replace(turn, text=max(turn.text, turn.former, key=len)) for turn in real(turns)]
    each = max(len(turn.text) for turn in turns)
    while each > 120 and sum(min(len(turn.text), each) + 16 for turn in turns) > limit:
        each = each * 3 // 4
    return clip("\n".join(f"{t.kind}: {t.text if t.kind == 'summary' else clip(t.text, each)}" for t in turns), limit)


def fragment(conversation: Conversation, chosen: list[int]) -> dict[str, Any]:
    """The fields that a compaction event has for the chosen turns."""
    turns = real([conversation.turns[index] for index in chosen])
    steps = {turn.step for turn in turns if turn.kind != "summary"}
    actions = [turn for turn in conversation.turns if turn.step in steps and turn.action]
    tools = ", ".join(f"{name} x{count}" for name, count in Counter(turn.action for turn in actions).most_common(5))
    topics = names(list(dict.fromkeys(one_line(turn.topic, 30) for turn in actions if turn.topic)), 5)
    name = f"f{len(conversation.fragments) + 1}"
    stub = f"{name}: steps {min(steps)}-{max(steps)}; tools: {tools or 'none'}; topics: {topics or 'none'}"
    content = [[turn.step, turn.kind, turn.text] for turn in turns if turn.kind != "summary"]
    return {"id": name, "stub": stub, "content": content, "shortened": [], "removed": [], "summary": ""}


def thinned(conversation: Conversation, chosen: list[int], keep: int) -> dict[str, Any]:
    """The compaction event that moves long turns into a fragment, and leaves `keep` characters of each."""
    event = fragment(conversation, chosen)
    for index in chosen:
        turn = conversation.turns[index]
        stub = event["stub"] if index == chosen[0] else event["id"]
        left = clip(turn.text, keep) + "\n" if keep else ""
        event["shortened"].append([index, f"{left}[Step {turn.step} is in fragment {stub}]"])
    return event


def summarised(conversation: Conversation, chosen: list[int], summary: str) -> dict[str, Any]:
    """The compaction event that puts a summary in the place of the chosen turns."""
    event = fragment(conversation, chosen)
    stubs = "\n".join(f"[Fragment {stub}]" for stub in [*conversation.fragments.values(), event["stub"]][-3:])
    text = f"Earlier work, in short (rehydrate fetches its steps):\n{summary}\n{stubs}"
    if len(conversation.tasks) > 1:  # their instructions now stand together, without how each one ended
        text += f"\n{PAST}"
        if conversation.task.steering:
            text += "\n" + STEERED.format(one_line(conversation.task.text, 80))
    refusals = [refusal for task in conversation.tasks for refusal in task.refusals]
    text += "".join(f"\n{refusal}" for refusal in refusals[-MOST_REFUSALS:])
    return event | {"removed": chosen, "summary": text, "reversible": True}


@dataclass
class Pager:
    """How much of a result fits in the prompt, and the way back to what has left it."""

    journal: Journal
    agent: str | None = None
    max_result_chars: int = MAX_RESULT_CHARS

    def resize(self, characters: int) -> None:
        self.max_result_chars = min(MAX_RESULT_CHARS, characters)

    def page(self, name: str, start: int) -> str:
        return page(self.journal, self.agent, name, start, self.max_result_chars)


def page(journal: Journal, agent: str | None, name: str, start: int, limit: int) -> str:
    """A fragment's text from step `start`, within `limit` characters."""
    found = [event for event in journal.events("compaction") if event.get("agent") == agent]
    content = next((event["content"] for event in reversed(found) if event["id"] == name.strip()), None)
    if content is None:
        known = f"The fragments are f1 to {found[-1]['id']}." if found else "Nothing has left the prompt yet."
        raise Failure(f"There is no fragment {name}. {known}")
    steps: dict[int, str] = {}
    for step, kind, text in content:
        if step >= start:
            steps[step] = steps.get(step, "") + f"[step {step}, {kind}]\n{text}\n"
    shown = ""
    for step, text in steps.items():
        if shown and len(shown) + len(text) > limit - 60:
            return f"{shown}[For more, rehydrate {name} with start={step}.]"
        shown += clip(text, limit - 60)
    return shown or f"{name} ends before step {start}."

"""The part that requests for a docstring and for type hints share."""

from collections.abc import Callable
from typing import Any

from extras.guidance.small import briefing, resuming, rewriting
from extras.guidance.small.editing import parts
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.source import spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.targets import Target
from llm import Agent
from support.text import clip, names

MOST = 40  # definitions in one task. Each takes a CPU some seconds.
MOST_CHARS = 3000  # of one definition


def for_each(agent: Agent, draft: Draft, wanted: list[Target], what: str, add: Callable[[Target], str]) -> Outcome:
    """`add` gets each as it stands then, since the lines move. It returns any doubt about what it has added."""
    outcome, done, chosen = Outcome(), [], wanted[:MOST]
    heads = {
        path: [each.node.lineno for each in targets.in_files(draft, [path])] for path in {each.path for each in chosen}
    }
    for target in chosen:
        try:
            doubt = add(targets.in_files(draft, [target.path])[heads[target.path].index(target.node.lineno)])
            done.append(target)
            outcome.left += [f"the {what} of {target.name} in {target.path}, as {doubt}"] if doubt else []
        except Unusable as failure:
            outcome.left.append(f"{what} for {target.name} in {target.path}, as {failure}")
    for path in dict.fromkeys(each.path for each in done):
        outcome.done.append(
            f"Added {what} in {path}: {names([each.name for each in done if each.path == path], MOST)}."
        )
    if len(wanted) > MOST:
        outcome.left.append(f"{what} for {len(wanted) - MOST:,} more definitions. Ask again for the next {MOST}.")
    return outcome


def opening(draft: Draft, target: Target) -> list[str]:
    """A short file comes first and as it was, so that each request reads only its own end."""
    original, text = draft.original(target.path), draft.text(target.path)
    sections = []
    if len(original) <= parts.MOST_CHARS:
        sections.append(briefing.block(target.path, original))
    elif target.owner and target.node.name != "__init__":
        known = [each for each in targets.in_text(target.path, text) if each.name == f"{target.owner}.__init__"]
        sections += [_quoted(each, text, MOST_CHARS // 2) for each in known[:1]]
    return [*sections, _quoted(target, text, MOST_CHARS)]


def _quoted(target: Target, text: str, most_chars: int) -> str:
    return briefing.block(target.path, clip(spans.source_of(text, target.node), most_chars), f"{target.name}, in")


def until_usable(agent: Agent, shown: list[str], question: str, use: Callable[[str], None], **limits: Any) -> None:
    """`use` raises for a reply that it cannot use, and the model hears why."""
    task = f"The whole task: {clip(resuming.instruction(agent.conversation), 1000)}"
    asked, complaint = "\n\n".join([*shown, task, question]), ""
    for temperature in rewriting.TEMPERATURES:
        reply = rewriting.ask(agent, asked, complaint, temperature, **limits)
        try:
            if reply.cut:
                raise Unusable("it was too long.")
            return use(reply.text.rpartition("</think>")[2])
        except Unusable as failure:
            complaint = str(failure)
    raise Unusable(f"the model's reply could not be used: {complaint}")

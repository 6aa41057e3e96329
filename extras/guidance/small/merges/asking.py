"""Have the model write one conflict's lines, and ask again if they lose the work of a side."""

import re
from collections.abc import Callable

from extras.guidance.small import briefing, intent, rewriting
from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.merges import faults
from extras.guidance.small.merges.markers import Conflict
from llm import Agent
from support.text import clip
from support.workspace.hunks import lines_of

MOST_CHARS = 2500  # of a side
MOST_OF_A_WISH = 1000
BOTH = "Write the lines with the changes of both sides."
AS_SAID = "Write the lines as the user wants them. Where the user says nothing, keep the changes of both sides."
KEEP_OR_DELETE = """One branch has deleted this code, and the other has changed it:
{code}

The user says: {wish}

Does the user want this code to be kept or deleted? Answer in one word."""


def written(agent: Agent, path: str, conflict: Conflict, wish: str, check: Callable[[str], str]) -> str | None:
    """`wish` holds the user's words, if they may ask for less than both sides. `check` gives a text's fault."""
    if max(len(conflict.ours), len(conflict.theirs)) > MOST_CHARS:
        return None
    sides = conflict.ours + conflict.theirs
    asked, complaint = _question(path, conflict, wish), ""
    limits = {"max_tokens": len(sides) // 2 + 200, "stop": () if "```" in sides else ("\n```\n\n",)}
    for temperature in rewriting.TEMPERATURES:
        reply = rewriting.ask(agent, asked, complaint, temperature, **limits)
        lines = _fitted(rewriting.code_in(reply, conflict.ours, "```" in sides), conflict.ours)
        complaint = faults.in_writing(conflict, lines, may_leave_out=bool(wish)) or check(lines)
        if not complaint:
            return lines
    return None


def keep_or_delete(agent: Agent, code: str, wish: str) -> str:
    """The first word of the model's reply, on code that one side has deleted and the other has changed."""
    fence = briefing.fence_for(code)
    asked = KEEP_OR_DELETE.format(code=f"{fence}\n{clip(code, MOST_CHARS)}{fence}", wish=clip(wish, MOST_OF_A_WISH))
    reply = rewriting.ask(agent, asked, "", 0, max_tokens=intent.REPLY_TOKENS, think=0)
    return "".join(re.findall(r"[a-z]+", reply.text.rpartition("</think>")[2].lower())[:1])


def _question(path: str, conflict: Conflict, wish: str) -> str:
    versions = {
        "Before both": conflict.base,
        "Ours": conflict.ours,
        f"Theirs ({conflict.their_label})": conflict.theirs,
    }
    fence = briefing.fence_for(conflict.ours + conflict.theirs)
    sections = [f"Two sides have changed the same lines of {path}."]
    sections += [f"{name}:\n{fence}\n{text}{fence}" for name, text in versions.items() if text]
    sections += [f"The user says: {clip(wish, MOST_OF_A_WISH)}"] if wish else []
    return "\n\n".join([*sections, f"{AS_SAID if wish else BOTH} Reply with only those lines, in one code block."])


def _fitted(code: str, side: str) -> str:
    """With the indentation and the blank lines at the ends that a side has."""
    top, end = side[: -len(side.lstrip("\n"))], side[len(side.rstrip("\n")) :]
    wanted, given = margin(side), margin(code)
    missing = wanted.removeprefix(given) if len(given) < len(wanted) else ""
    return top + "".join(missing + line if line.strip() else line for line in lines_of(code.strip("\n"))) + end

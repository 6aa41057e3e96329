"""How both kinds of request to a small model begin: who it is, and the project's files."""

from contextlib import suppress

from llm import CHECKED, Agent, background
from support import files, textfile
from support.conversation.context import survey
from support.errors import Failure
from support.model.wire import Message
from support.text import first_lines
from support.workspace import syntax

SYSTEM = "You are a careful programmer who works in the user's project. Change only what the task needs."
PROTOCOL = """Do the task below in steps. Reply with one JSON object for each step, and wait for its result.
In "thought", work out what is to be done next and in which file. Then choose an "action":"""
DESCRIPTIONS = {
    "read": "Show a file that is not shown above.",
    "grep": "Search all files for a pattern.",
    "shell": "Run a bash command.",
    "final": "End, with your answer for the user.",
}
MOST_CHARS = 8000  # of files shown whole; a CPU takes about a minute to read that much


def system(agent: Agent) -> Message:
    return {"role": "system", "content": f"{SYSTEM}\n\n{agent.role}".strip()}


def opening(agent: Agent, words: str) -> list[Message]:
    return [system(agent), {"role": "user", "content": f"{background(agent)}\n\n{words}"}]


def protocol(agent: Agent) -> str:
    lines = [PROTOCOL]
    for tool in agent.offered().values():
        required = ", ".join(each.name for each in tool.parameters if each.required)
        lines.append(f"- {tool.name}({required}): {DESCRIPTIONS.get(tool.name, tool.description)}")
    if agent.settings.check:
        lines.append(CHECKED.format(agent.settings.check))
    return "\n".join(lines)


def fence_for(text: str) -> str:
    return "````" if "```" in text else "```"


def block(name: str, text: str) -> str:
    fence = fence_for(text)
    return f"{heading(name)}{fence}{name.rpartition('.')[2] if '.' in name else ''}\n{text.rstrip()}\n{fence}"


def heading(name: str) -> str:
    return f"File {name}:\n"


def survey_with_files(agent: Agent, task: str) -> str:
    """The survey, then the files closest to the task, whole while they fit, and the outline of the next ones."""
    work, window = agent.work, agent.provider.window
    room = min(MOST_CHARS, window * 3 // 4)
    shown: dict[str, str] = {}
    passed_over = []
    for name in survey.ranked(work, work.tree.walk(survey.MOST_FILES), task)[:20]:
        with suppress(Failure, OSError):
            data = files.read(work.root / name) or b""
            found = textfile.decode(data)
            if not found or found.plain.strip() in (agent.conversation.notes or ""):
                continue
            if len(found.plain) > room:
                passed_over.append(name)
                continue
            shown[name] = block(name, found.plain)
            room -= len(shown[name])
    outline = first_lines(syntax.outlines(work.root, passed_over, 1500), 1500)
    if outline:
        outline.insert(0, "Outline of other files:")
    # In the order of their names, so that a project that fits whole gives every task the same cached prompt.
    parts = [survey.describe(work, task, window // 4, with_outline=False), *(shown[name] for name in sorted(shown))]
    return "\n\n".join([*parts, "\n".join(outline)]).rstrip()

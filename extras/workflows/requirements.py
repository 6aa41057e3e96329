"""The numbered requirements of --accumulative. They live in the journal, so they survive --resume."""

import llm
from llm import Agent, Result
from support import files, textfile
from support.conversation import unapproved
from support.errors import Failure
from support.workspace import hunks, patching

USAGE = "Usage: /requirements [edit N TEXT | remove N | export | replay]"
FILE = "requirements.md"


def numbered(items: list[str], latest: bool = False) -> str:
    lines = [f"{number}. " + item.replace("\n", "\n   ") for number, item in enumerate(items, 1)]
    text = "\n".join(lines)
    return f"{text}  (the latest)" if latest else text


def add(agent: Agent, requirement: str) -> Result:
    if agent.conversation.requirements and unapproved.GO_ON.fullmatch(requirement):
        return llm.autonomous(agent, numbered(agent.conversation.requirements))
    items = [*agent.conversation.requirements, requirement]

    def body() -> Result:
        agent.emit("requirements", items=items)
        return llm.coach_loop(agent, numbered(items, latest=True))

    return agent.task(requirement, body)


def manage(agent: Agent, argument: str) -> str | Result:
    items = list(agent.conversation.requirements)
    if not items:
        return "There are no requirements. With --accumulative, each line that you type becomes one."
    match argument.split(maxsplit=2):
        case [] | ["list"]:
            return numbered(items)
        case ["replay"]:
            return llm.autonomous(agent, numbered(items))
        case ["export"]:
            return agent.task(f"Export {FILE}", lambda: _export(agent, f"# Requirements\n\n{numbered(items)}\n"))
        case ["edit", number, text]:
            items[_index(items, number)] = text
        case ["remove", number]:
            del items[_index(items, number)]
        case _:
            raise Failure(USAGE)
    agent.emit("requirements", items=items)
    return numbered(items) or "There are no requirements left."


def _index(items: list[str], number: str) -> int:
    if not number.isdecimal() or not 1 <= int(number) <= len(items):
        raise Failure(f"There is no requirement {number}: they are 1 to {len(items)}.")
    return int(number) - 1


def _export(agent: Agent, text: str) -> Result:
    before = files.read(agent.work.path(FILE))
    old = textfile.decode(before or b"") or textfile.TextFile()
    preview = hunks.unified(FILE, old.plain, text)
    if old.plain != text:
        if before and not agent.work.ask("export", preview):
            return Result("completed", f"{FILE} is unchanged.")
        agent.work.write(FILE, before, old.encode(patching.rewrite(old.text, text)), preview, consent="given")
    return Result("completed", f"Wrote {FILE}.")

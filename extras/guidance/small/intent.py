"""Ask the model whether a task wants an answer or an edit, where its words leave that open.

Left to choose an action, a small model edits whenever it may. Asked only this, a 3B model mostly judges well.
"""

import re
from collections.abc import Callable
from functools import partial

import llm
from extras.guidance.small import questions, testing
from llm import Agent
from support.model.faults import Fault, Overflow
from support.model.wire import Message

SYSTEM = """\
A programmer sends messages, in any language, to an assistant that works in their project. \
Say what each message wants, in one word.
answer: only a reply in the chat, such as a fact, an explanation, a review or an opinion.
edit: a change to the project's code, tests or documents. A wish or a report of a fault wants an edit."""
EXAMPLES = {
    "the parser drops the last line of a file": "edit",
    "need a rundown of how login works": "answer",
    "¿Puedes subir el límite a 20?": "edit",
    "Sag mir, wo die Konfiguration geladen wird.": "answer",
    "look through db.py and give me your honest verdict": "answer",
    "any chance we could get a --quiet flag?": "edit",
    "KeyError: 'id'\nwhat is this telling me": "answer",
    "type hints for utils.py": "edit",
    "这个函数为什么返回 None": "answer",
    "The API team moved to version 3 last week, so our URL is out of date.": "edit",
    "l'export doit aussi contenir la date": "edit",
    "nice, now the other one too": "edit",
}
CONTROL = "Wie viele Einträge passen in den Cache?"  # a plain question: how many entries fit in the cache?
MOST_CHARS = 1000  # a CPU would take long to read more, and it reads the task again for the first step
REPLY_TOKENS = 16
TAKEN_FOR_A_QUESTION = 'Taken for a question, so no edit is offered. For a change, begin with a word such as "change".'


def is_unclear(task: str) -> bool:
    if len(task) > MOST_CHARS or testing.are_failing(task) or testing.are_to_be_written(task):
        return False
    return questions.is_unclear(task)


def settle(agent: Agent, task: str) -> None:
    """Record the model's view. Without one, the task's words decide."""
    try:
        wanted = judge(task, partial(_reply, agent))
    except Overflow:  # the first step will say so
        return
    except Fault as fault:
        llm.fall_back(agent, fault)
        return
    if wanted:
        agent.emit("intent", wants=wanted)
    if wanted == "answer":
        agent.emit("notice", text=TAKEN_FOR_A_QUESTION)


def judge(task: str, ask: Callable[[list[Message]], str]) -> str:
    """Some models say "edit" to nearly everything, so one overrules a question mark only if it knows a question."""
    if not is_unclear(task):
        return ""
    wanted = _read(ask(_prompt(task)))
    if wanted == "edit" and questions.is_question(task) and _read(ask(_prompt(CONTROL))) != "answer":
        return ""
    return wanted


def _reply(agent: Agent, messages: list[Message]) -> str:
    return llm.request(
        agent, agent.job, messages, max_tokens=REPLY_TOKENS, temperature=0, think=0, cached_prefix=_prompt("")
    ).text


def _prompt(task: str) -> list[Message]:
    messages: list[Message] = [{"role": "system", "content": SYSTEM}]
    for example, wanted in EXAMPLES.items():
        messages += [_asking(example), {"role": "assistant", "content": wanted}]
    return [*messages, _asking(task)]


def _asking(task: str) -> Message:
    return {"role": "user", "content": f'"""{task}"""\nanswer or edit?'}


def _read(reply: str) -> str:
    found = re.match(r"\W*(answer|edit)\b", reply.rpartition("</think>")[2].lower())
    return found[1] if found else ""

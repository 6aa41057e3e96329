"""Have a small model say, in its own words and outside any JSON, why tests fail; and find the file that it means."""

import re
from pathlib import PurePath

import llm
from extras.guidance.small import briefing, compiled
from extras.guidance.small.editing import splitting
from extras.guidance.small.progress import Progress
from extras.guidance.small.rewriting import BLOCK
from llm import Agent
from support.conversation.context import survey
from support.errors import Failure
from support.text import clip
from support.workspace import syntax

ASK = """The tests are right, and the code is wrong.
Follow the code with the test's input step by step, briefly, until a value is not what the test expects.
Then give only that function or value, corrected, in one code block."""
MOST_TOKENS = 600
SUSPECTS_CHARS = 4000
TEST_CHARS = 1500


def diagnose(agent: Agent, now: Progress) -> tuple[str, str]:
    """The file at fault, and the model's account of the fault."""
    failure = _with_source(agent, now, now.one_failure())
    files = [name for name in now.files if not survey.TEST_FILE.search(name) and not name.endswith(".md")]
    texts = briefing.texts(agent, survey.ranked(agent.work, files, f"{failure}\n{now.request}")[:20])
    if not texts:
        raise Failure("There is no file to mend but the tests.")
    sections = [f"Task: {clip(now.request, 4000)}", *_suspects(agent, now, texts, failure), failure, ASK]
    messages = briefing.opening(agent, agent.work.mask.hide("\n\n".join(sections)))
    reply = llm.request(agent, agent.job, messages, None, max_tokens=MOST_TOKENS)
    account = reply.text.rpartition("</think>")[2].strip()
    if account.count("```") % 2:
        account += "\n```"
    account = _up_to_the_repair(account, texts, briefing.texts(agent, _tests_named_in(failure, now)))
    path = max(texts, key=lambda name: _fit(name, texts[name], account))
    if _is_there_already(_last_block(account), path, texts[path]):
        raise Failure(f"No fault was found: the proposed code is in {path} already.")
    return path, account


def _tests_named_in(failure: str, now: Progress) -> list[str]:
    return [name for name in now.files if survey.TEST_FILE.search(name) and _as_reported(name) in failure][:5]


def _as_reported(name: str) -> str:
    """Java's and Go's tests give a file without its folder."""
    return PurePath(name).name if name.endswith((".java", ".go")) else name


def _up_to_the_repair(account: str, sources: dict[str, str], tests: dict[str, str]) -> str:
    """The account without what follows the corrected code, which is often a test or an example of its use."""
    blocks = list(BLOCK.finditer(account))
    of_code = [
        each for each in blocks if _shared_lines(each[2], *sources.values()) >= _shared_lines(each[2], *tests.values())
    ]
    if blocks and not of_code:
        raise Failure("No fault was found: the proposed change is to the tests.")
    surely_of_code = [each for each in of_code if _shared_lines(each[2], *sources.values())]
    return account[: (surely_of_code or of_code)[-1].end()] if blocks else account


def _is_there_already(code: str, path: str, text: str) -> bool:
    """Whether the code is a whole line or a whole definition of the file."""
    lines = text.split("\n")
    definitions = ["\n".join(lines[each.first - 1 : each.last]) for each in syntax.definitions(path, text)]
    return bool(code.strip()) and code.strip() in map(str.strip, [*lines, *definitions])


def _last_block(account: str) -> str:
    blocks = [found[2] for found in BLOCK.finditer(account)]
    return blocks[-1] if blocks else ""


def _with_source(agent: Agent, now: Progress, failure: str) -> str:
    """Some test runners name a line without showing it, and those of compiled languages do not show the test."""
    quoted = []
    named = [name for name in now.files if f"{_as_reported(name)}:" in failure]
    for name, text in briefing.texts(agent, named[:5]).items():
        lines = text.split("\n")
        for number in map(int, re.findall(rf"(?<!\w){re.escape(_as_reported(name))}:(\d+)", failure)):
            line = "".join(lines[number - 1 : number]).strip()
            quoted += _test_around(name, text, number)
            if line not in failure:
                quoted.append(f"{name}:{number}: {line[:200]}")
    return "\n".join([failure, *dict.fromkeys(quoted)])


def _test_around(name: str, text: str, number: int) -> list[str]:
    """The function with that line, if its name or its mark says that it is a test."""
    if not name.endswith(compiled.SUFFIXES):
        return []
    around = [part for part in splitting.split(name, text, TEST_CHARS) if part.start < number <= part.end and part.name]
    tests = [part for part in around if "#[test]" in part.text or re.search(r"Test|test_", part.name)]
    return [briefing.block(name, part.text, "The test, from") for part in tests if part.defines != ["main"]]


def _suspects(agent: Agent, now: Progress, texts: dict[str, str], failure: str) -> list[str]:
    """The code that the failure names, again and next to it, and what has changed since the survey."""
    blocks = [briefing.block(name, texts[name]) for name in now.changed if name in texts]
    for name, text in texts.items():
        for each in syntax.definitions(name, text) if name not in now.changed else ():
            if re.search(rf"\b{re.escape(each.name.rpartition('.')[2])}\b", failure) and each.last - each.first < 60:
                blocks.append(briefing.block(name, "\n".join(text.split("\n")[each.first - 1 : each.last]), "From"))
    room = SUSPECTS_CHARS
    shown = []
    for block in blocks:
        if len(block) <= room:
            shown.append(block)
            room -= len(block)
    return shown


def _fit(name: str, text: str, account: str) -> tuple[int, int]:
    """How well a file matches the account: by the lines of its last code block first, then by the names in it."""
    names = [name, *(each.name.rpartition(".")[2] for each in syntax.definitions(name, text))]
    mentions = sum(len(re.findall(rf"\b{re.escape(each)}\b", account)) for each in names)
    return _shared_lines(_last_block(account), text), mentions


def _shared_lines(code: str, *texts: str) -> int:
    heads = {_head(line) for line in code.splitlines() if len(line.strip()) > 8}
    return len(heads & {_head(line) for text in texts for line in text.splitlines()})


def _head(line: str) -> str:
    """A line without the value that it assigns, which may be the very thing that was corrected."""
    return line.partition(" = ")[0].strip()

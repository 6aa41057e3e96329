"""How both kinds of request to a small model begin: who it is, and the project's files."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from extras.guidance.small import excerpts
from extras.guidance.small.compiled import declarations
from extras.guidance.small.configs import finding
from extras.guidance.small.editing import locations, wording
from extras.guidance.small.editing.splitting import Part
from llm import CHECKED, Agent, background
from support import textfile
from support.conversation.context import survey
from support.errors import Failure
from support.model.wire import Message
from support.text import clip, first_lines
from support.workspace import syntax

SYSTEM = "You are a careful programmer who works in the user's project. Change only what the task needs."
PROTOCOL = """Do the task below in steps. Reply with one JSON object for each step, and wait for its result.
In "thought", name each thing that is still to be done, and its file. Then choose an "action":"""
DESCRIPTIONS = {
    "read": "Show a file that is not shown above.",
    "grep": "Search all files for a pattern.",
    "shell": "Run a bash command.",
    "final": "End, with your answer for the user.",
}
MOST_CHARS = 8000  # of files shown whole; a CPU takes about a minute to read that much
MOST_OUTLINED, MOST_OF_TYPES = 1500, 2000  # characters
# Something quoted, a name with a dot or an underscore inside, camelCase, or CAPITALS.
TERM = re.compile(rf"({wording.QUOTED.pattern})|\b\w+(?:[._]\w+)+|\b[a-z]+[A-Z]\w+|\b[A-Z]{{3,}}\b")
PART_OF = "part of the file"
ONLY_CONFIGURATION = "The task seems to be about this configuration."
ONLY_A_SWEEP = "The action substitute does this task."
PARTLY_A_SWEEP = "The action substitute does one part of this task."
ONLY_UPKEEP = "The action upkeep does this task."
PARTLY_UPKEEP = "The action upkeep does one part of this task."
A_MERGE = "The action resolve_conflicts does this task."
MOST_HITS = 4  # a term that stands on more lines points nowhere
MOST_QUOTED = 800  # characters of the lines at one location


class Selection(NamedTuple):
    closest: dict[str, str]
    wanted: list[str]  # whole, if they fit
    pieces: list[tuple[str, Part]]
    remark: str = ""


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


def block(name: str, text: str, word: str = "File") -> str:
    fence = fence_for(text)
    return f"{heading(name, word)}{fence}{PurePath(name).suffix[1:]}\n{text.rstrip()}\n{fence}"


def heading(name: str, word: str = "File") -> str:
    return f"{word} {name}:\n"


def _quoted(name: str, part: Part) -> str:
    return block(name, part.text, f"{part.name or part.owner or 'Lines'}, {PART_OF}")


def has_parts(agent: Agent) -> bool:
    """Whether the prompt shows a part of a long file."""
    return bool(re.search(rf"{PART_OF} .+:\n```", agent.conversation.survey or ""))


def is_a_chore(agent: Agent) -> bool:
    """Whether the prompt shows configuration alone."""
    return (agent.conversation.survey or "").endswith(ONLY_CONFIGURATION)


def is_a_sweep(agent: Agent) -> bool:
    return (agent.conversation.survey or "").startswith((ONLY_A_SWEEP, PARTLY_A_SWEEP))


def is_only_a_sweep(agent: Agent) -> bool:
    return (agent.conversation.survey or "").startswith(ONLY_A_SWEEP)


def is_upkeep(agent: Agent) -> bool:
    return (agent.conversation.survey or "").startswith((ONLY_UPKEEP, PARTLY_UPKEEP))


def is_only_upkeep(agent: Agent) -> bool:
    return (agent.conversation.survey or "").startswith(ONLY_UPKEEP)


def is_a_merge(agent: Agent) -> bool:
    return (agent.conversation.survey or "").startswith(A_MERGE)


def texts(agent: Agent, names: list[str]) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(Failure, OSError):
            found[name] = textfile.load(agent.work.root / name)
    return found


def survey_with_files(agent: Agent, task: str, tests_fail: bool = False) -> str:
    """The survey, then the files closest to the task, whole while they fit, and parts or outlines of the others."""
    work, window = agent.work, agent.provider.window
    room = min(MOST_CHARS, window * 3 // 4)
    closest, wanted, pieces, remark = _selection(agent, task, room, tests_fail)
    quoted = [_quoted(name, part) for name, part in pieces]
    room -= sum(map(len, quoted))
    shown: dict[str, str] = {}
    passed_over = []
    for name, text in closest.items():
        if name in wanted and len(text) <= room:
            if text.strip() not in (agent.conversation.notes or ""):
                shown[name] = block(name, text)
                room -= len(shown[name])
        elif name in wanted or excerpts.is_code(name):
            passed_over.append(name)
    types = _types({name: closest[name] for name in passed_over if excerpts.is_code(name)}, task, pieces)
    quoted[:0] = [block(name, text, "Types, without the bodies of functions, in") for name, text in types.items()]
    room = min(MOST_OUTLINED, MOST_OF_TYPES + MOST_OUTLINED // 3 - sum(map(len, types.values())))
    outline = first_lines(syntax.outlines(work.root, sorted(passed_over, key=types.__contains__), room), room)
    if outline:
        outline.insert(0, "Outline of other files:")
    # In the order of their names, so that a project that fits whole gives every task the same cached prompt.
    first = [survey.describe(work, task, window // 4, with_outline=False), *(shown[name] for name in sorted(shown))]
    return "\n\n".join(filter(None, [*first, "\n".join(outline), *quoted, remark])).rstrip()


def _selection(agent: Agent, task: str, room: int, tests_fail: bool) -> Selection:
    """Where not all fits, the licence or the Makefile would only cost time and draw the model away."""
    files = agent.work.tree.walk(survey.MOST_FILES)
    ranked = survey.ranked(agent.work, files, task)
    closest = texts(agent, ranked[:20])
    if sum(map(len, closest.values())) <= room:
        return Selection(closest, list(closest), [])
    code = texts(agent, list(filter(excerpts.is_code, ranked))[:20])
    configs = [] if tests_fail else survey.ranked(agent.work, finding.candidates(files, task), "")  # so no secrets
    chore = finding.chore(texts(agent, configs), code, files, task, room // 2)
    if chore.is_all:
        return Selection(chore.whole, list(chore.whole), chore.blocks, ONLY_CONFIGURATION)
    pieces = excerpts.chosen(closest, task, room // 2, may_guess=not tests_fail)
    if tests_fail and not pieces:
        return Selection(code, list(code), [])
    wanted = excerpts.worth_showing(closest, pieces, task) if pieces else list(closest)
    pieces += [each for each in chore.blocks if each not in pieces]
    wanted = [name for name in wanted if name not in dict(chore.blocks)]
    return Selection(chore.whole | closest, [*chore.whole, *wanted], pieces)


def _types(unseen: dict[str, str], task: str, pieces: list[tuple[str, Part]]) -> dict[str, str]:
    said = [task, *(part.owner for _, part in pieces), *(part.text for _, part in pieces)]
    return declarations.for_words(unseen, "\n".join(said), MOST_OF_TYPES)


def closest_code(agent: Agent, task: str) -> dict[str, str]:
    ranked = survey.ranked(agent.work, agent.work.tree.walk(survey.MOST_FILES), task)
    return texts(agent, list(filter(excerpts.is_code, ranked))[:20])


def survey_for_an_action(agent: Agent, task: str, remark: str) -> str:
    """Where an action of Tether's does it all, the model needs no file, and would go on to edit what it is shown."""
    if remark in (PARTLY_A_SWEEP, PARTLY_UPKEEP):
        return f"{remark}\n\n{survey_with_files(agent, task)}"
    return f"{remark}\n\n{survey.describe(agent.work, task, agent.provider.window // 4, with_outline=False)}"


def survey_for_a_test(agent: Agent, task: str) -> str:
    """The survey and the code to be tested. Shown other tests, a model copies one."""
    work, window = agent.work, agent.provider.window
    room = min(MOST_CHARS, window * 3 // 4) // 2
    closest, quoted = closest_code(agent, task), []
    if sum(map(len, closest.values())) > room:
        quoted = [_quoted(name, part) for name, part in excerpts.chosen(closest, task, room, may_guess=True)]
        closest = {name: text for name, text in closest.items() if excerpts.defines_a_word(name, text, task)}
    room -= sum(map(len, quoted))
    shown = {}
    for name, text in closest.items():
        if text.strip() and len(text) <= room:
            shown[name] = block(name, text)
            room -= len(text)
    described = survey.describe(work, task, window // 4, with_outline=False)
    return "\n\n".join([described, *(shown[name] for name in sorted(shown)), *quoted])


def terms_of(task: str) -> list[str]:
    """Its names and quoted texts, as they were typed, since a file may have curly quotes too."""
    terms = [task[slice(*found.span())][1:-1] if found[1] else found[0] for found in TERM.finditer(wording.plain(task))]
    return [term for term in terms if len(term) > 1]


def names_in(task: str) -> list[str]:
    """The last word of each term: `total` for `Cart.total`."""
    return [name for term in terms_of(task) for name in re.findall(r"\w+", term)[-1:]]


def lines_at(location: locations.Location, text: str) -> str:
    """What the task's line numbers stand for."""
    path, first, last = location.path, location.first, location.last
    if not location.lines_in(text):
        return f"{path} has no line {first}."
    around = [each.name for each in syntax.definitions(path, text) if each.first <= first <= each.last]
    place = f"{path}, in {around[-1]}," if around else path
    words = f"Line {first} of {place} is" if first == last else f"Lines {first} to {last} of {place} are"
    quoted = clip(location.lines_in(text).rstrip(), MOST_QUOTED)
    return f"{words}:\n{fence_for(quoted)}\n{quoted}\n{fence_for(quoted)}"


def lines_pointed_to(agent: Agent, task: str) -> list[str]:
    located = locations.find(task, agent.work.tree.walk(survey.MOST_FILES))
    readable = texts(agent, survey.ranked(agent.work, [each.path for each in located], ""))  # so no secrets file
    return [lines_at(each, readable[each.path]) for each in located if each.path in readable]


def whereabouts(agent: Agent, task: str) -> str:
    """Where the names and quoted texts of a task stand in the code: the search that the model would not make."""
    work, task = agent.work, task[:2000]
    sources = [name for name in work.tree.walk(survey.MOST_FILES) if not survey.TEST_FILE.search(name)]
    files = texts(agent, [name for name in survey.ranked(work, sources, task) if not name.endswith(".md")][:20])
    definitions = {name: syntax.definitions(name, text) for name, text in files.items()}
    defined = {each.name.rpartition(".")[2] for found in definitions.values() for each in found}
    terms = terms_of(task)
    terms += [word for word in re.findall(r"\w{4,}", task.replace("__init__.py", "")) if word in defined]
    # A file's name would find only the lines that import it, and those draw the model to the wrong file.
    terms = [term for term in terms if not any(f"/{name}".endswith(f"/{term}") for name in sources)]
    lines = [(name, number, line) for name, text in files.items() for number, line in enumerate(text.split("\n"), 1)]
    found = []
    for term in dict.fromkeys(terms):
        hits = [(name, number, line) for name, number, line in lines if term in line]
        if len(hits) > MOST_HITS:
            continue
        for name, number, line in hits:
            around = [each.name for each in definitions[name] if each.first < number <= each.last]
            place = f"{name}, in {around[-1]}" if around else name
            found.append(f"{place}: {line.strip()[:120]}")
    if not found:
        return ""
    return "\n".join(["Lines that hold words of the task:", *list(dict.fromkeys(found))[:8]])

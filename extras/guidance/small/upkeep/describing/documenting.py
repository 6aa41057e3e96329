"""Have the model write the words of a docstring, and put them in."""

import ast
import re
from dataclasses import dataclass
from functools import partial

from extras.guidance.small import briefing, resuming
from extras.guidance.small.editing import docstrings
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.describing import asking, choosing, prose
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.targets import Target
from llm import Agent
from support.text import clip, names
from support.workspace import syntax
from support.workspace.hunks import lines_of

OF_A_MODULE = re.compile(
    r"(?i)\b(?:module|file|top)(?:[- ]level)? doc[- ]?string|\ba doc[- ]?string (?:at|to) the top"
    r"|\b(?:for|to|including|and) the (?:module|file)(?: itself|,| and| too)"
)
ONE_FOR_A_FILE = re.compile(r"(?i)\ba doc[- ]?string (?:to|for|in) (?:the )?`?\S+(?:\.py| module)")
PLAIN = "It is one line."
# The task's words for a style, the mark of it in a file, and how it is asked for.
STYLES = (
    (r"one[- ]lin|single[- ]line|\bshort\b|\bbrief", "(?!)", PLAIN),
    (r"google|\bargs\b", r"(?m)^\s+(?:Args|Returns):$", "Use Google's style, with Args: and Returns: sections."),
    (r"numpy", r"Parameters\n\s+-{4}", "Use NumPy's style, with underlined Parameters and Returns sections."),
    (
        r"sphinx|\brst\b|(?-i:reST)|restructured|:param",
        r"(?m)^\s+:param ",
        "Use Sphinx's style, with :param and :return: fields.",
    ),
)
QUESTION = "Now write the docstring of {}, as the task wants it. {} Reply with only the docstring, in triple quotes."
IN_DETAIL = re.compile(r"(?i)\b(?:param|arg|return|rais|example|detail|explain|full|thorough)")
ENDS = ('"""\ndef ', '"""\nclass ', '"""\n```')
SECTIONS = ("\n\nArgs:", "\n\n    Args:", "\n\nParameters", "\n\nReturns:", "\n\nAttributes:", "\n\n:param")
OF_THE_FILE = re.compile(r"(?i)#!|#.*(?:coding|copyright|licen)")  # a first comment
MOST_TOKENS = 400


@dataclass
class Documenting:
    definitions: list[Target]
    modules: list[str]

    def do(self, agent: Agent, draft: Draft) -> Outcome:
        outcome = asking.for_each(agent, draft, self.definitions, "docstrings", partial(_document, agent, draft))
        for path in self.modules[: asking.MOST]:
            try:
                _document_module(agent, draft, path)
                outcome.done.append(f"Added a docstring to the module {path}.")
            except Unusable as failure:
                outcome.left.append(f"a docstring for {path}, as {failure}")
        if len(self.modules) > asking.MOST:
            outcome.left.append(f"docstrings for {names(self.modules[asking.MOST :])}. Ask again for those.")
        return outcome


def planned(reading: Reading, draft: Draft) -> Documenting | None:
    if not choosing.is_asked_for(reading, Kind.DOCSTRINGS):
        return None
    words = reading.on(Kind.DOCSTRINGS)
    modules = []
    if OF_A_MODULE.search(words) or ONE_FOR_A_FILE.search(words):
        paths = [path for path in targets.files_named(words, draft) if path.endswith(".py")]
        paths = [path for path in paths[: targets.MOST_FILES] if path not in draft.spared]
        modules = [path for path in paths if ast.get_docstring(draft.tree(path)) is None]
        if not re.search(r"(?i)function|method|class", words):
            return Documenting([], modules) if modules else None
    lacking = [each for each in choosing.chosen(reading, Kind.DOCSTRINGS, draft) if _lacks_one(each)]
    return Documenting(lacking, modules) if lacking or modules else None


def _lacks_one(target: Target) -> bool:
    """An overload and a setter are documented with their function and their getter."""
    decorators = {ast.unparse(each).rpartition(".")[2] for each in target.node.decorator_list}
    return ast.get_docstring(target.node) is None and decorators.isdisjoint(("overload", "setter", "deleter"))


def _document(agent: Agent, draft: Draft, target: Target) -> str:
    text, task = draft.text(target.path), resuming.instruction(agent.conversation)
    lines = lines_of(text)
    place = docstrings.lines_for(lines, target.node)
    if place is None:
        raise Unusable("its body is on the line of its head.")
    start = place.start + lines[place.start].lstrip().startswith("# type:")  # which must follow the head
    is_a_class = isinstance(target.node, ast.ClassDef)
    raises = any(isinstance(each, ast.Raise) for each in ast.walk(target.node))
    style = PLAIN if is_a_class else _style(task, draft.original(target.path))
    question, stop = QUESTION.format(target.name, style), ENDS + (SECTIONS if style == PLAIN else ())

    def put_in(reply: str) -> None:
        words = prose.words_in(reply, task, may_raise=raises)
        literal = prose.literal(words, margin(lines[target.node.body[0].lineno - 1]), lines)
        gap = "\n" if is_a_class and lines[start].strip() else ""
        draft.put(target.path, "".join([*lines[:start], literal, gap, *lines[start:]]))

    asking.until_usable(agent, asking.opening(draft, target), question, put_in, max_tokens=MOST_TOKENS, stop=stop)
    return ""


def _document_module(agent: Agent, draft: Draft, path: str) -> None:
    text, task = draft.text(path), resuming.instruction(agent.conversation)
    lines = lines_of(text)
    shown = text if len(text) <= asking.MOST_CHARS else "\n".join(syntax.outline(text, path))
    question = QUESTION.format(f"the module {path}", PLAIN)

    def put_in(reply: str) -> None:
        top = next((index for index, line in enumerate(lines) if not line.startswith("#")), len(lines))
        if "".join(lines[top : top + 1]).strip() and not OF_THE_FILE.match(text):
            top = 0  # the comment is about the code below it
        above, below = "".join(lines[:top]), "".join(lines[top:]).lstrip("\n")
        gap = "\n\n" if below.startswith(("def ", "async ", "class ", "@")) else "\n" if below else ""
        draft.put(path, above + prose.literal(prose.words_in(reply, task), "", lines) + gap + below)

    quoted = briefing.block(path, clip(shown, asking.MOST_CHARS))
    asking.until_usable(agent, [quoted], question, put_in, max_tokens=MOST_TOKENS, stop=ENDS)


def _style(task: str, text: str) -> str:
    asked = [style for words, _, style in STYLES if re.search(f"(?i){words}", task)]
    usual = [style for _, mark, style in STYLES if re.search(mark, text)]
    return next(iter(asked + usual), "" if IN_DETAIL.search(task) else PLAIN)

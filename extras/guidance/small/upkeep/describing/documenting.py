"""Have the model write the words of a docstring, and put them in."""

import ast
import inspect
import re
import textwrap
from dataclasses import dataclass
from functools import partial

from extras.guidance.small import briefing, resuming
from extras.guidance.small.editing import docstrings
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import margin
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.describing import asking, choosing
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source import spans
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
        r"sphinx|\bre?st\b|restructured|:param",
        r"(?m)^\s+:param ",
        "Use Sphinx's style, with :param and :return: fields.",
    ),
)
QUESTION = "Now write the docstring of {}, as the task wants it. {} Reply with only the docstring, in triple quotes."
IN_DETAIL = re.compile(r"(?i)\b(?:param|arg|return|rais|example|detail|explain|full|thorough)")
ENDS = ('"""\ndef ', '"""\nclass ', '"""\n```')
SECTIONS = ("\n\nArgs:", "\n\n    Args:", "\n\nParameters", "\n\nReturns:", "\n\nAttributes:", "\n\n:param")
IN_QUOTES = re.compile(r'''(?s)("""|\'\'\')(.*?)(?:\1|\Z)''')
NO_DOCSTRING = re.compile(r"(?m)^\s*(?:```|(?:async )?def \w+\(|class \w+[(:])|\A(?:I|Sorry)\b")
EXAMPLES = re.compile(r"(?s)\n\s*(?:(?:Examples?|Usage):?\n|>>> ).*")
RAISES = re.compile(r"(?m)^(?:Raises:\n(?:[ \t]+.*\n?)+|Raises\n-+\n(?:.+\n?)+|:raises?\b.*\n?(?:[ \t]+.*\n?)*)")
WIDTHS = (79, 88, 100)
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
        texts = {path: draft.text(path) for path in paths[: targets.MOST_FILES] if path not in draft.spared}
        modules = [path for path, text in texts.items() if ast.get_docstring(spans.parsed(path, text)) is None]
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
        words = _words_in(reply, task)
        words = words if raises else RAISES.sub("", words).strip()  # the model makes these up
        literal = _literal(words, margin(lines[target.node.body[0].lineno - 1]), lines)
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
        if (
            top
            and lines[top:]
            and lines[top].strip()
            and not re.match(r"#!|#.*(?:coding|copyright)|(?i:.*licen)", text)
        ):
            top = 0  # the comment is about the code below it
        above, below = "".join(lines[:top]), "".join(lines[top:]).lstrip("\n")
        gap = "\n\n" if below.startswith(("def ", "async ", "class ", "@")) else "\n" if below else ""
        draft.put(path, above + _literal(_words_in(reply, task), "", lines) + gap + below)

    quoted = briefing.block(path, clip(shown, asking.MOST_CHARS))
    asking.until_usable(agent, [quoted], question, put_in, max_tokens=MOST_TOKENS, stop=ENDS)


def _style(task: str, text: str) -> str:
    asked = [style for words, _, style in STYLES if re.search(f"(?i){words}", task)]
    usual = [style for _, mark, style in STYLES if re.search(mark, text)]
    return next(iter(asked + usual), "" if IN_DETAIL.search(task) else PLAIN)


def _words_in(reply: str, task: str) -> str:
    """A model often puts them in quotes, in a code block, or into a copy of the function."""
    quoted = IN_QUOTES.search(reply)
    fenced = re.search(r"(?s)```\w*\n(.*?)(?:```|\Z)", reply)
    words = inspect.cleandoc(quoted[2] if quoted else fenced[1] if fenced else reply.strip())
    if re.fullmatch(r'"[^"]*"', words):
        words = words[1:-1]
    if not re.search(r"(?i)example|doctest|usage", task):  # it would be run as a test, and is mostly wrong
        words = EXAMPLES.sub("", words)
    if (
        len(words.split()) < 2
        or NO_DOCSTRING.search(words)
        or not words.replace("\n", "").replace("\t", "").isprintable()
    ):
        raise Unusable("it was not the text of a docstring.")
    return words.strip()


def _literal(words: str, indentation: str, lines: list[str]) -> str:
    """As wide as the file's own lines."""
    longest = max((len(line.rstrip()) for line in lines), default=0)
    width = next((width for width in WIDTHS if longest <= width), WIDTHS[-1]) - len(indentation.expandtabs(4))
    words = words.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    if "\n" not in words and len(words) + 6 <= width and not words.endswith('"'):
        return f'{indentation}"""{words}"""\n'
    first, newline, rest = words.partition("\n")
    first = re.sub(r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<=[.!?]) +(?=[A-Z])", "\n\n", first, count=1)  # the summary line
    text, mark, examples = f'"""{first}{newline}{rest}'.partition(">>> ")  # a doctest's lines must stay as they are
    wrapped = "\n".join(_wrapped(line, width) for line in text.split("\n"))
    return textwrap.indent(f'{wrapped}{mark}{examples}\n"""\n', indentation)


def _wrapped(line: str, width: int) -> str:
    hanging = margin(line) + ("    " if re.match(r"\s+\S+(?: \(.*?\))?: |\s*:\w", line) else "")
    return textwrap.fill(line, width, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False) or line

"""From a model's reply to the words of a docstring, and from those to its lines."""

import inspect
import re
import textwrap

from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.editing.splitting import margin

IN_QUOTES = re.compile(r'''(?s)("""|\'\'\')(.*?)(?:\1|\Z)''')
NO_DOCSTRING = re.compile(r"(?m)^\s*(?:```|(?:async )?def \w+\(|class \w+[(:])|\A(?:I|Sorry)\b")
EXAMPLES = re.compile(r"(?s)\n\s*(?:(?:Examples?|Usage):?\n|>>> ).*")
RAISES = re.compile(r"(?m)^(?:Raises:\n(?:[ \t]+.*\n?)+|Raises\n-+\n(?:.+\n?)+|:raises?\b.*\n?(?:[ \t]+.*\n?)*)")
WIDTHS = (79, 88, 100)


def words_in(reply: str, task: str, may_raise: bool = True) -> str:
    """A model often puts them in quotes, in a code block, or into a copy of the function."""
    quoted = IN_QUOTES.search(reply)
    fenced = re.search(r"(?s)```\w*\n(.*?)(?:```|\Z)", reply)
    words = inspect.cleandoc(quoted[2] if quoted else fenced[1] if fenced else reply.strip())
    if re.fullmatch(r'"[^"]*"', words):
        words = words[1:-1]
    if not re.search(r"(?i)example|doctest|usage", task):  # it would be run as a test, and is mostly wrong
        words = EXAMPLES.sub("", words)
    words = words if may_raise else RAISES.sub("", words)  # the model makes these up
    is_printable = words.replace("\n", "").replace("\t", "").isprintable()
    if len(words.split()) < 2 or NO_DOCSTRING.search(words) or not is_printable:
        raise Unusable("it was not the text of a docstring.")
    return words.strip()


def literal(words: str, indentation: str, lines: list[str]) -> str:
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

"""Read a JSON object as models write it. A slip with one meaning is repaired; nothing is ever completed."""

import ast
import json
import re
import warnings
from typing import Any

TOKEN = re.compile(
    r"""\s*(?:
        (?P<raw><\|"\|>.*?<\|"\|>|<escape>.*?<escape>)      # Gemma's quotes
      | (?P<string>"[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*')
      | (?P<open>["']|<\|"|<escape>|\Z)                     # a string, or the text, ends too early
      | (?P<word>[\w.+-]+)
      | (?P<other>.)
    )""",
    re.DOTALL | re.VERBOSE,
)
ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
WORDS = {"True": "true", "False": "false", "None": "null"}


class Unfinished(ValueError):
    """The text ends inside the object."""


class Malformed(ValueError):
    def __init__(self, reason: str, end: int) -> None:
        super().__init__(reason)
        self.end = end


def read_object(text: str, start: int) -> tuple[dict[str, Any], int]:
    """The object whose brace is at `start`, and the index after it."""
    try:
        return DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return _repaired(text, start)


def _repaired(text: str, start: int) -> tuple[dict[str, Any], int]:
    tokens: list[tuple[str, str]] = []
    depth, end = 0, start
    while depth or not tokens:
        token = TOKEN.match(text, end)
        if token is None or token.lastgroup in ("open", None):
            raise Unfinished
        kind = str(token.lastgroup)
        tokens.append((kind, token[kind]))
        depth += (token[kind] == "{") - (token[kind] == "}")
        end = token.end()
    try:
        return DECODER.decode(_strict(tokens)), end
    except json.JSONDecodeError as error:
        raise Malformed(error.msg, end) from None
    except (ValueError, SyntaxError, RecursionError) as error:
        raise Malformed(str(error), end) from None


def _strict(tokens: list[tuple[str, str]]) -> str:
    python = tokens[1][1].startswith("'")
    parts = []
    for (kind, token), (_, following) in zip(tokens, [*tokens[1:], ("", "")], strict=True):
        if kind == "raw":
            quote = len("<escape>" if token.startswith("<escape>") else '<|"|>')
            token = json.dumps(token[quote:-quote])
        elif kind == "string":
            token = _python_string(token) if python or token.startswith("'") else _json_string(token)
        elif kind == "word":
            token = json.dumps(token) if following == ":" else WORDS.get(token, token)
        elif token == "," and following in ("}", "]"):
            continue
        parts.append(token)
    return " ".join(parts)


def _python_string(token: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return json.dumps(ast.literal_eval(token.replace("\r", "\\r").replace("\n", "\\n")))


def _json_string(token: str) -> str:
    """A backslash that starts no JSON escape, as in the pattern `\\d+`, stands for itself."""
    escapes = {escape[0] if len(escape) == 1 else "n" for escape in ESCAPE.findall(token)}
    unknown = escapes - set('"\\/bfnrt')
    if not unknown:
        return token
    # Beside such a slip, \b may be a word boundary, \t the start of a Windows folder, and \' a plain quote.
    if escapes & set("bf'\n") or re.search(r"(?<!\w)[A-Za-z]:\\[nrt]", token) or _may_be_latex(token):
        raise ValueError("a backslash has two possible meanings; write each real backslash as two")
    return ESCAPE.sub(lambda found: "\\" + found[0] if found[1] in unknown else found[0], token)


def _may_be_latex(token: str) -> bool:
    """Beside `\\section{`, a `\\textit` need not start with a tab."""
    single = token.replace("\\\\", "")
    return bool(re.search(r"\\[^\Wnrt][a-z]{3,}[{\[]", single) and re.search(r"\\[nrt][a-z]", single))


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    for name, value in pairs:
        if found[name] != value:
            raise ValueError(f"`{name}` is given twice")
    return found


DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_unique)


def growing_string(text: str, name: str) -> str | None:
    """What has arrived so far of one string field of a reply that is still streaming. For display only."""
    found = re.search(rf'"{name}"\s*:\s*"((?:[^"\\]+|\\u[0-9a-fA-F]{{4}}|\\["\\/bfnrt])*)', text)
    return str(json.loads(f'"{found[1]}"', strict=False)) if found else None

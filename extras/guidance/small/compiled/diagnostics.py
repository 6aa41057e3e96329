"""Read the errors of gcc, clang, javac, Maven, go and rustc."""

import re
from dataclasses import dataclass

from support.text import clip

# Each has a path, a line and the message, with the indented lines that belong to it.
FORMS = [
    r"^(?P<path>\S+\.(?:c|h|java)):(?P<line>\d+):(?:\d+:)? error: (?P<text>.*(?:\n .*)*)",
    r"^\[ERROR\] (?P<path>.+\.java):\[(?P<line>\d+),\d+\] (?P<text>.*(?:\n  .*)*)",
    r"^(?:vet: )?(?P<path>\S+\.go):(?P<line>\d+):\d+: (?P<text>.*(?:\n\t.*)*)",
    r"^error(?:\[\w+\])?: (?P<text>.*\n *--> (?P<path>.+\.rs):(?P<line>\d+):\d+(?:\n(?!error|warning).+)*)",
]
UNKNOWN_NAME = re.compile(
    r"(?:undefined: |no field or method |unknown field |symbol: +\w+ |named |cannot find [\w, ]+ (?=`)"
    r"|implicit declaration of function |undeclared (?:function|identifier) |unknown type name )\W?(?:\w+\.)?(\w+)"
    r"|(\w+)\W undeclared"
)
MOST_CHARS = 700  # of one error


@dataclass(frozen=True)
class Error:
    path: str
    line: int
    text: str

    @property
    def unknown_name(self) -> str:
        found = UNKNOWN_NAME.search(self.text)
        return (found[1] or found[2]) if found else ""

    def quoted(self, lines: list[str]) -> str:
        """With its line of code, which not every compiler shows."""
        code = "".join(lines[self.line - 1 : self.line]).strip()
        text = clip(self.text, MOST_CHARS)
        return text if code in text else f"In `{code}`: {text}"


def errors(output: str, files: list[str]) -> list[Error]:
    """Those in the project's own files, in order."""
    found = []
    for form in FORMS:
        for match in re.finditer(form, output, re.MULTILINE):
            path = _own(match["path"].removeprefix("./"), files)
            if path:
                found.append(Error(path, int(match["line"]), match["text"]))
    return list(dict.fromkeys(found))


def _own(named: str, files: list[str]) -> str | None:
    """A compiler may give the whole path, or one from the folder in which it ran."""
    if named in files:
        return named
    if named.startswith("/"):
        return max((name for name in files if named.endswith(f"/{name}")), key=len, default=None)
    fitting = [name for name in files if name.endswith(f"/{named}")]
    return fitting[0] if len(fitting) == 1 else None

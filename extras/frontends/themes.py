"""The colours of the retro terminal: a built-in theme, or a TOML file of the user's."""

import re
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path

from support import files, textfile
from support.errors import Failure, UsageError, explain


@dataclass(frozen=True)
class Theme:
    """The last six are the styles of `support.console.describing`."""

    background: str
    text: str
    dim: str
    bold: str
    red: str
    green: str
    yellow: str
    cyan: str

    def style(self, name: str) -> str:
        return f"bold {self.bold}" if name == "bold" else str(getattr(self, name or "text"))


THEMES = {
    "green": Theme("#020d05", "#3df06a", "#2aa34b", "#d2ffdc", "#ff7b5c", "#a4ff8a", "#e8f25c", "#52e8c4"),
    "amber": Theme("#120a00", "#ffb000", "#b87d0a", "#ffe9b8", "#ff6242", "#d8e860", "#ffe14d", "#ffcf8a"),
    "dracula": Theme("#282a36", "#f8f8f2", "#8f9bc7", "#bd93f9", "#ff5555", "#50fa7b", "#f1fa8c", "#8be9fd"),
}


def load(choice: str) -> Theme:
    """A theme by name or from a file. What a file leaves out comes from its `base`, or from green."""
    if choice in THEMES:
        return THEMES[choice]
    try:
        data = files.read(Path(choice).expanduser())
        if data is None:
            raise Failure(f"it is not a file, nor one of {', '.join(THEMES)}.")
        found = textfile.decode(data)
        if found is None:
            raise Failure("it is not a text file.")
        colours = tomllib.loads(found.plain)
    except (Failure, OSError, ValueError, RuntimeError) as error:
        raise UsageError(f"--theme {choice}: {explain(error)}") from None
    base = str(colours.pop("base", "green"))
    if base not in THEMES:
        raise UsageError(f"--theme {choice}: `base` is one of {', '.join(THEMES)}.")
    known = [each.name for each in fields(Theme)]
    for name, colour in colours.items():
        if name not in known:
            raise UsageError(f"--theme {choice}: there is no colour `{name}`. The colours are {', '.join(known)}.")
        if not isinstance(colour, str) or not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise UsageError(f'--theme {choice}: `{name}` must look like "#33ff66".')
    return replace(THEMES[base], **colours)

"""An answer's Markdown, laid out for a terminal."""

import io

from rich.console import Console
from rich.markdown import Markdown

from support.text import visible


def render(text: str, width: int, colour: bool) -> list[str]:
    # Markdown would turn a character reference back into the control character that it names.
    safe = visible(text.replace("\r\n", "\n")).replace("&#", "&amp;#")
    page = io.StringIO()
    console = Console(file=page, width=width, force_terminal=True, color_system="auto" if colour else None)
    console.print(Markdown(safe, hyperlinks=False))
    return page.getvalue().splitlines()

"""An answer's Markdown, laid out for a terminal."""

import io
from typing import ClassVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from support.console import markdown_parser


class FoldingTable(TableElement):
    """A word that is too long for its column goes on in the next line, where it would be cut."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"
            yield table


class Answer(Markdown):
    elements: ClassVar = Markdown.elements | {"table_open": FoldingTable}


def render(text: str, width: int, colour: bool) -> list[str]:
    answer = Answer("")
    answer.parsed = markdown_parser.parse(text)
    page = io.StringIO()
    console = Console(file=page, width=width, force_terminal=True, color_system="auto" if colour else None)
    console.print(answer)
    return page.getvalue().splitlines()

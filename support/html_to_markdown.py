"""Turn HTML into Markdown without changing a value or moving a table's cell. Web pages and Word files share this."""

import math
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from support.errors import Failure
from support.excerpts import around
from support.text import size

MOST_REPEATED = 10_000_000  # characters of merged cells, in one document
REPEATED = 200  # characters of a merged cell, in each of its later rows
# End tags that a page may leave out. A start tag ends the first set of elements, inside the nearest of the second.
IMPLIED_ENDS = {
    **dict.fromkeys(("td", "th"), ({"td", "th"}, {"tr", "table"})),
    "tr": ({"td", "th", "tr", "caption", "colgroup"}, {"table"}),
    **dict.fromkeys(
        ("thead", "tbody", "tfoot"), ({"td", "th", "tr", "caption", "colgroup", "thead", "tbody", "tfoot"}, {"table"})
    ),
    "li": ({"li"}, {"ul", "ol", "menu", "table"}),
    **dict.fromkeys(("dt", "dd"), ({"dt", "dd"}, {"dl", "table"})),
}


class Soup(BeautifulSoup):
    """Supplies the end tags that are left out. Python's parser would put each cell inside the one before."""

    def handle_starttag(self, name: str, *args: Any, **kwargs: Any) -> Tag | None:
        if name in IMPLIED_ENDS:
            ended, bounds = IMPLIED_ENDS[name]
            nearest = self.tagStack[:-100:-1]  # not all, or a page that closes nothing takes quadratic time
            for tag in takewhile(lambda tag: tag.name not in bounds, nearest):
                if tag.name in ended:
                    self.handle_endtag(tag.name)
        return super().handle_starttag(name, *args, **kwargs)


@dataclass
class Grid:
    """How far a group of rows is converted, and by column the merged cells: their Markdown, width and last row."""

    row: int = 0
    column: int = 0
    merged: dict[int, tuple[str, int, float]] = field(default_factory=dict)


class Converter(MarkdownConverter):
    """Keeps what Markdown has no form for: superscripts, subscripts and cells that span rows."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.grids: dict[int, Grid] = defaultdict(Grid)  # by the id of the rows' parent
        self.room = MOST_REPEATED  # for repeated cells
        self.numbers: dict[int, int] = {}  # of the next item, by the id of its list

    def convert_sup(self, el: Any, text: str, parent_tags: set[str]) -> str:
        is_footnote_mark = text.startswith("[[")
        return text if is_footnote_mark or not text.strip() else f"<{el.name}>{text}</{el.name}>"

    convert_sub = convert_sup

    def convert_li(self, el: Any, text: str, parent_tags: set[str]) -> str:
        """The library counts all the earlier items again for each item, which takes minutes in a long list."""
        if el.parent.name != "ol":
            return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]  # not in the library's stub
        number = self.numbers.get(id(el.parent), _number(el.parent, "start"))
        self.numbers[id(el.parent)] = number + 1
        mark, text = f"{number}. ", text.strip()
        return f"{mark}{textwrap.indent(text, ' ' * len(mark)).lstrip()}\n" if text else "\n"

    def convert_td(self, el: Any, text: str, parent_tags: set[str]) -> str:
        grid = self.grids[id(el.parent.parent)]
        before = self._from_above(grid)
        text, width, height = text.strip().replace("\n", " "), _number(el, "colspan") or 1, _number(el, "rowspan")
        borders = " |" * min(width, 1000)
        if height != 1:  # 0 means all the rows that follow
            last = grid.row + height - 1 if height else math.inf
            grid.merged[grid.column] = (f" {around(text, 0, REPEATED)}{borders}", width, last)
        grid.column += width
        return f"{before} {text}{borders}"

    convert_th = convert_td

    def convert_tr(self, el: Any, text: str, parent_tags: set[str]) -> str:
        grid = self.grids[id(el.parent)]
        text += self._from_above(grid)
        grid.row, grid.column = grid.row + 1, 0
        return str(super().convert_tr(el, text, parent_tags))  # type: ignore[misc]  # not in the library's stub

    def _from_above(self, grid: Grid) -> str:
        """The cells of earlier rows that reach down to this place."""
        cells = ""
        while grid.column in grid.merged:
            cell, width, last = grid.merged[grid.column]
            if last < grid.row:
                break
            cells += cell
            grid.column += width
        self.room -= len(cells)
        if self.room < 0:
            raise Failure(f"The tables' merged cells come to over {size(MOST_REPEATED)} when repeated in each row.")
        return cells


def _number(tag: Tag, attribute: str) -> int:
    digits = re.match(r"\s*(\d{1,9})", str(tag.get(attribute)))
    return int(digits[1]) if digits else 1


def markdown(html: str) -> str:
    soup = Soup(html, "html.parser")
    for tag in soup(["script", "style", "noscript", "template", "svg", "img"]):
        tag.decompose()
    converter = Converter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    try:
        return str(converter.convert_soup(soup)).strip()
    except RecursionError:
        return soup.get_text("\n")

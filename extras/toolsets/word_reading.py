"""Read a Word file as Markdown."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from support.errors import Failure
from support.text import one_line, size

LARGEST = 64_000_000  # unpacked
# Deleted text, the second copy of a drawing that is kept for old programs, and formatting.
SKIPPED = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr"}
CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
CODE_STYLES = re.compile(r"\bcode\b|preformatted|verbatim|source text")
MARKS = {"bold": "**", "italic": "*", "strike": "~~"}
RULERS = {"center": ":---:", "right": "---:", "end": "---:"}
SPECIAL = re.compile(r"[*`]|\\(?![^\W_])|(?<![^\W_])_|_(?![^\W_])|~(?=~)|\](?=[(:])|&(?=#?\w+;)|<(?=\w+[:@])")
LINE_START = re.compile(r"(?m)^(?:\d+(?=[.)](?: |$))|(?=#{1,6}(?: |$)|[-+](?: |$)|>|[-=]+$))")


def to_markdown(data: bytes) -> str:
    try:
        return Reader(docx.Document(_unpacked(data))).markdown()
    except Failure:
        raise
    except Exception as error:  # zip, zlib, XML and python-docx each have errors of their own
        cause = one_line(str(error)) or type(error).__name__
        raise Failure(f"This is not a readable Word file: it is damaged, encrypted or an old .doc ({cause}).") from None


def _unpacked(data: bytes) -> io.BytesIO:
    """The same archive without compression. No part is unpacked past the size that it declares."""
    plain = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(plain, "w") as copy:
        parts = {part.filename: part for part in packed.infolist()}
        if (total := sum(part.file_size for part in parts.values())) > LARGEST:
            raise Failure(f"The Word file unpacks to {size(total)}, over the limit of {size(LARGEST)}.")
        for name, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("a kind of compression that Word does not use")
            with packed.open(part) as opened:
                copy.writestr(name, opened.read(part.file_size + 1))
    return plain


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _value(element: Any, *path: str) -> str | None:
    """The value of the element that `path` leads to: None if it is missing, "" if it has no value."""
    found = None if element is None else element.find("/".join(qn(f"w:{name}") for name in path))
    return None if found is None else str(found.get(qn("w:val"), ""))


def _within(parent: Any, *tags: str) -> Iterator[Any]:
    """The nearest elements of these kinds, through wrappers such as content controls and tracked insertions."""
    for child in parent:
        if _tag(child) in tags:
            yield child
        elif _tag(child) not in SKIPPED:
            yield from _within(child, *tags)


@dataclass(frozen=True)
class Span:
    text: str
    link: str = ""
    bold: bool = False
    italic: bool = False
    strike: bool = False
    code: bool = False


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(found) + 1 for found in re.findall("`+", text))])


def _marked(spans: list[Span], looks: tuple[str, ...] = ("link", *MARKS, "code")) -> str:
    """Word splits text at will, so neighbours with the same look are joined before they are marked."""
    if not looks:
        return SPECIAL.sub(r"\\\g<0>", "".join(span.text for span in spans))
    look, pieces = looks[0], []
    for value, group in groupby(spans, lambda span: getattr(span, look)):
        alike, is_code = list(group), value and look == "code"
        text = "".join(span.text for span in alike) if is_code else _marked(alike, looks[1:])
        if value and (core := text.strip()):
            if look == "link":
                whole = f"[{core}]({value.replace(' ', '%20')})"
            elif is_code:
                whole = f"{_ticks(core, 1)} {core} {_ticks(core, 1)}" if "`" in core else f"`{core}`"
            else:
                whole = MARKS[look] + core + MARKS[look]
            text = text.replace(core, whole, 1)
        pieces.append(text)
    return "".join(pieces)


class Reader:
    def __init__(self, document: Any) -> None:
        self.body, self.links = document.element.body, document.part.rels
        self.styles = {each.get(qn("w:styleId")): each for each in _within(document.styles.element, "style")}
        self.parts = {
            each.reltype.rpartition("/")[2]: each.target_part for each in self.links.values() if not each.is_external
        }
        numbering = self.part("numbering")
        definitions = {each.get(qn("w:abstractNumId")): each for each in _within(numbering, "abstractNum")}
        self.levels = {
            (use.get(qn("w:numId")), level.get(qn("w:ilvl"))): level
            for use in _within(numbering, "num")
            for level in _within(definitions.get(_value(use, "abstractNumId"), ()), "lvl")
        }
        self.counts: dict[tuple[str, int], int] = {}
        self.markers: list[int] = []  # the width of the marker of each list item that is open
        self.outer_list = ""
        self.notes: list[tuple[str, str]] = []

    def part(self, name: str) -> Any:
        return parse_xml(self.parts[name].blob) if name in self.parts else ()

    def markdown(self) -> str:
        pieces, last = [], ""
        for kind, text in self.blocks(self.body):
            pieces += ["\n" if kind and kind == last else "\n\n", text]
            last = kind
        for kind in ("footnote", "endnote"):
            self.links = self.parts[f"{kind}s"].rels if f"{kind}s" in self.parts else {}
            for note in _within(self.part(f"{kind}s"), kind):
                if (kind, number := note.get(qn("w:id"))) in self.notes:
                    pieces += ["\n\n", f"[^{kind[0]}{number}]: {self.flat(note, ' ')}"]
        return "".join(pieces[1:]) + "\n" * bool(pieces)

    def blocks(self, parent: Any) -> Iterator[tuple[str, str]]:
        """Each block's Markdown, with the list that it is an item of, if any."""
        for is_code, group in groupby(_within(parent, "p", "tbl"), self.is_code):
            if is_code:
                elements = list(group)
                texts = ["".join(span.text for span in self.spans(each)) for each in elements]
                # Word's own way is a paragraph for each line; paragraphs with line breaks are blocks of their own.
                for code in texts if any("\n" in text for text in texts) else ["\n".join(texts)]:
                    yield "", self.indented(elements[0], f"{_ticks(code, 3)}\n{code}\n{_ticks(code, 3)}")
                continue
            for element in group:
                kind, text = ("", self.table(element)) if _tag(element) == "tbl" else self.paragraph(element)
                if text:
                    yield kind, text

    def lineage(self, style: str | None) -> Iterator[Any]:
        """A style and those that it is based on."""
        for _ in range(10):
            if style not in self.styles:
                return
            yield self.styles[style]
            style = _value(self.styles[style], "basedOn")

    def style_names(self, style: str | None) -> str:
        return "\n".join((_value(each, "name") or "").lower() for each in self.lineage(style))

    def is_code(self, element: Any) -> bool:
        return bool(CODE_STYLES.search(self.style_names(_value(element, "pPr", "pStyle"))))

    def indented(self, element: Any, text: str) -> str:
        """Keep an indented paragraph inside the list item before it. Any other ends the list."""
        indent = element.find(f"{qn('w:pPr')}/{qn('w:ind')}")
        left = "" if indent is None else indent.get(qn("w:left"), "")
        del self.markers[round(int(left) / 400) if left.isdecimal() else 0 :]
        return re.sub(r"(?m)^(?=.)", " " * sum(self.markers), text)

    def paragraph(self, element: Any) -> tuple[str, str]:
        style = _value(element, "pPr", "pStyle")
        names = self.style_names(style)
        text = _marked(self.spans(element)).strip()
        if heading := re.search(r"(?m)^(?:heading (\d)|title)$", names):
            return "", text and self.indented(element, f"{'#' * min(6, int(heading[1] or 1))} {' '.join(text.split())}")
        text = LINE_START.sub(r"\g<0>\\", text).replace("\n", "\\\n")
        if item := self.item(element, style, text):
            return item
        if "quot" in names and text:
            text = "> " + text.replace("\n", "\n> ")
        return "", self.indented(element, text or "---" * (names == "rule"))

    def item(self, element: Any, style: str | None, text: str) -> tuple[str, str] | None:
        sources = [element, *self.lineage(style)]
        number = next((found for each in sources if (found := _value(each, "pPr", "numPr", "numId"))), "")
        own_level = _value(element, "pPr", "numPr", "ilvl")
        if (level := self.levels.get((number, own_level or "0"))) is None:
            return None
        by_style = re.match(r"list \w+ (\d)", self.style_names(style))
        depth = int(own_level) if own_level else int(by_style[1]) - 1 if by_style else 0
        count = self.counts.get((number, depth), int(_value(level, "start") or 1))
        self.counts = {key: each for key, each in self.counts.items() if key[0] != number or key[1] < depth}
        self.counts[number, depth] = count + 1
        marker = "- " if _value(level, "numFmt") in ("bullet", "none") else f"{count}. "
        self.markers[depth:] = [len(marker)]
        if len(self.markers) == 1:
            self.outer_list = number
        indent = " " * sum(self.markers)
        return self.outer_list, indent[len(marker) :] + marker + text.replace("\n", "\n" + indent)

    def table(self, element: Any) -> str:
        self.markers.clear()
        rows: list[list[str]] = []
        rulers: list[str] = []
        for row in _within(element, "tr"):
            rows.append([])
            for cell in _within(row, "tc"):
                width = min(63, int(_value(cell, "tcPr", "gridSpan") or 1))  # Word has at most 63 columns
                rows[-1] += [self.flat(cell, "<br>").replace("|", "\\|")] + [""] * (width - 1)
                rulers += [RULERS.get(_value(cell, "p", "pPr", "jc") or "", "---")] * (len(rows[-1]) - len(rulers))
        if not rulers:
            return ""
        rows.insert(1, rulers)
        return "\n".join(f"| {' | '.join(row + [''] * (len(rulers) - len(row)))} |" for row in rows)

    def flat(self, parent: Any, joint: str) -> str:
        """All the paragraphs of a cell or a note, on one line."""
        texts = (_marked(self.spans(each)).strip() for each in _within(parent, "p"))
        return "\n".join(filter(None, texts)).replace("\n", joint)

    def spans(self, parent: Any, look: Span = Span("")) -> list[Span]:
        found: list[Span] = []
        for child in parent:
            match tag := _tag(child):
                case "t":
                    found.append(replace(look, text=child.text or ""))
                case "r":
                    found += self.spans(child, self.look_of(child, look))
                case "hyperlink" if child.get(qn("r:id")) in self.links:
                    found += self.spans(child, replace(look, link=self.links[child.get(qn("r:id"))].target_ref))
                case "footnoteReference" | "endnoteReference":
                    self.notes.append((tag.removesuffix("Reference"), child.get(qn("w:id"))))
                    found.append(Span(f"[^{tag[0]}{child.get(qn('w:id'))}]"))
                case "docPr" if not any(_tag(each) == "txbxContent" for each in parent.iter()):
                    found.append(Span(f"[Image: {child.get('descr') or child.get('name')}]"))
                case "p":  # in a text box
                    found += [Span(" "), *self.spans(child), Span(" ")]
                case _ if tag in CHARACTERS:
                    found.append(replace(look, text=CHARACTERS[tag]))
                case _ if tag not in SKIPPED:
                    found += self.spans(child, look)
        return found

    def look_of(self, run: Any, outer: Span) -> Span:
        style = _value(run, "rPr", "rStyle")
        sources = [run, *self.lineage(style)]

        def on(name: str) -> bool:
            values = (value for each in sources if (value := _value(each, "rPr", name)) is not None)
            return next(values, "0") not in ("0", "false", "off")

        code = bool(CODE_STYLES.search(self.style_names(style)))
        return replace(outer, bold=on("b"), italic=on("i"), strike=on("strike"), code=code)

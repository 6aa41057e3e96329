"""Turn Markdown into a Word file with real styles, lists and tables. `word_reading` goes the other way."""

import io
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.shared import Pt, RGBColor, Twips
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, reference
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from extras.toolsets.word_reading import to_markdown, view
from support.errors import Failure

__all__ = ["from_markdown", "to_markdown", "view"]

INDENT = 400  # twentieths of a point, for each level of a list
LEVELS = 9  # all that Word has
NESTING = 100  # the parser drops what lies deeper
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ALIGNMENTS = {"text-align:center": WD_ALIGN_PARAGRAPH.CENTER, "text-align:right": WD_ALIGN_PARAGRAPH.RIGHT}
EMPHASES = {"strong": "bold", "em": "italic", "s": "strike"}
SCRIPTS = {"sup": "superscript", "sub": "subscript"}


def from_markdown(text: str) -> bytes:
    tokens = _parse(NOT_XML.sub("\ufffd", text.removeprefix("\ufeff")))
    writer = Writer()
    try:
        if any(token.level >= NESTING - 1 for token in tokens):
            raise RecursionError
        writer.blocks(SyntaxTreeNode(tokens), Place())
    except RecursionError:
        raise Failure("The Markdown is nested too deeply for a Word file. Flatten its lists and quotes.") from None
    file = io.BytesIO()
    writer.document.save(file)
    return file.getvalue()


def _parse(text: str) -> list[Token]:
    """Markdown's tokens, with none of the text dropped that its rules would drop."""
    options = {"html": False, "maxNesting": NESTING, "inline_definitions": True, "store_labels": True}
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.block.ruler.at("reference", _reference)
    tokens, lines = parser.parse(text), re.split(r"\r\n?|\n", text)
    _check_rows(tokens, lines)
    used = {child.meta.get("label") for token in tokens for child in token.children or []}
    kept: list[Token] = []
    for token in tokens:
        if token.type != "definition":
            kept.append(token)
        elif token.meta["id"] in used:
            used.remove(token.meta["id"])  # links take the first definition, so a second is unused
        elif token.map:
            source = "\n".join(lines[slice(*token.map)])
            words = Token("text", "", 0, content=source[source.index("[") :])
            kept += [Token("paragraph_open", "p", 1), words, Token("paragraph_close", "p", -1)]
    return kept


def _reference(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The rule for `[name]: address`, except that a footnote is never taken for an address."""
    is_footnote = state.src.startswith("[^", state.bMarks[start] + state.tShift[start])
    return not is_footnote and reference(state, start, end, silent)


def _check_rows(tokens: list[Token], lines: list[str]) -> None:
    columns = 0
    for token in tokens:
        if token.type == "table_open":
            columns = 0
        elif token.type == "th_open":
            columns += 1
        elif token.type == "tr_open" and columns and token.map:
            row = lines[token.map[0]].lstrip(" \t>").removeprefix("|")
            if "".join(escapedSplit(row)[columns:]).strip():
                raise Failure(
                    f"The table row on line {token.map[0] + 1} has more cells than its header's {columns}. "
                    "Add a column, or write a | inside a cell as \\|, also in code."
                )


def _add(parent: Any, name: str, **attributes: object) -> Any:
    """Append a Word element for which python-docx has no call."""
    child = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    parent.append(child)
    return child


def _blank_document() -> Any:
    """The library's template, with the styles that Markdown needs and without the library's own name and dates."""
    document: Any = docx.Document()
    about, styles = document.core_properties, document.styles
    about.author = about.comments = ""
    about.created = about.modified = datetime.now(UTC)
    for name, kind in (("Code", WD_STYLE_TYPE.PARAGRAPH), ("Inline Code", WD_STYLE_TYPE.CHARACTER)):
        font = styles.add_style(name, kind).font
        font.name, font.size = "Courier New", Pt(9.5)
    _add(styles["Code"].element.get_or_add_pPr(), "shd", val="clear", color="auto", fill="F2F2F2")
    styles["Code"].paragraph_format.line_spacing = 1
    link = styles.add_style("Hyperlink", WD_STYLE_TYPE.CHARACTER).font
    link.color.rgb, link.underline = RGBColor(0x05, 0x63, 0xC1), True
    borders = _add(styles.add_style("Rule", WD_STYLE_TYPE.PARAGRAPH).element.get_or_add_pPr(), "pBdr")
    _add(borders, "bottom", val="single", sz=6, color="999999")
    for name in ("List Bullet", "List Number"):  # the same gap after every item, whatever kind follows
        styles[name].element.pPr.remove_all("w:contextualSpacing")
        styles[name].paragraph_format.space_after = Pt(4)
    styles["Quote"].paragraph_format.left_indent = Twips(INDENT)
    cell = styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH).paragraph_format
    cell.space_before = cell.space_after = Pt(3)
    heading = styles.add_style("Table Heading", WD_STYLE_TYPE.PARAGRAPH)
    heading.base_style, heading.font.bold = styles["Table Text"], True
    return document


@dataclass(frozen=True)
class Place:
    depth: int = 0  # of lists
    quoted: bool = False


class Writer:
    def __init__(self) -> None:
        self.document = _blank_document()
        self.last: Any = None  # the latest paragraph
        self.after_table = False

    def paragraph(self, style: str | None, depth: int = 0) -> Any:
        made = self.last = self.document.add_paragraph()
        made._p.style = style  # by its id: to look a style up by name is slow in a long document
        if depth:
            made.paragraph_format.left_indent = Twips(INDENT * min(depth, LEVELS))
        if self.after_table and not (style or "").startswith("Heading"):
            made.paragraph_format.space_before = Pt(10)
        self.after_table = False
        return made

    def blocks(self, parent: SyntaxTreeNode, place: Place, skip: int = 0) -> None:
        for node in parent.children[skip:]:
            match node.type:
                case "heading":
                    self.inline(self.paragraph(f"Heading{node.tag[1]}", place.depth), node)
                case "paragraph":
                    self.inline(self.paragraph("Quote" if place.quoted else None, place.depth), node)
                case "fence" | "code_block":
                    for caption in node.info.split(maxsplit=1)[1:]:  # what follows the language
                        self.run(self.paragraph(None, place.depth), caption, (), None)
                    self.paragraph("Code", place.depth).add_run(node.content.removesuffix("\n"))
                case "bullet_list" | "ordered_list":
                    self.items(node, replace(place, depth=place.depth + 1))
                case "blockquote":
                    self.blocks(node, replace(place, quoted=True))
                case "table":
                    self.table(node)
                case "hr":
                    self.paragraph("Rule")

    def items(self, node: SyntaxTreeNode, place: Place) -> None:
        ordered, level = node.type == "ordered_list", min(place.depth, LEVELS) - 1
        number = self.numbering(ordered, int(node.attrs.get("start", 1)))
        for item in node.children:
            paragraph = self.paragraph("ListNumber" if ordered else "ListBullet")
            mark = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            mark.get_or_add_ilvl().val, mark.get_or_add_numId().val = level, number
            has_text = bool(item.children) and item.children[0].type == "paragraph"
            if has_text:
                self.inline(paragraph, item.children[0])
            self.blocks(item, place, skip=1 if has_text else 0)
        if place.depth == 1 and not self.after_table:
            self.last.paragraph_format.space_after = Pt(10)

    def numbering(self, ordered: bool, start: int) -> int:
        """A definition for one list alone, or Word would count on from the list before."""
        root = self.document.part.numbering_part.element
        number = 100 + len(root)
        definition = _add(root, "abstractNum", abstractNumId=number)
        root.find(qn("w:num")).addprevious(definition)  # Word wants every definition before the first use
        for depth in range(LEVELS):
            level = _add(definition, "lvl", ilvl=depth)
            _add(level, "start", val=start)
            _add(level, "numFmt", val="decimal" if ordered else "bullet")
            _add(level, "lvlText", val=f"%{depth + 1}." if ordered else "•–"[depth % 2])
            _add(_add(level, "pPr"), "ind", left=INDENT * (depth + 1), hanging=INDENT)
        _add(_add(root, "num", numId=number), "abstractNumId", val=number)
        return number

    def table(self, node: SyntaxTreeNode) -> None:
        if self.after_table:
            self.paragraph(None)  # Word joins tables that touch
        rows = [row for part in node.children for row in part.children]
        table = self.document.add_table(len(rows), len(rows[0].children), "Table Grid")
        _add(table.rows[0]._tr.get_or_add_trPr(), "tblHeader")
        for row, made in zip(rows, table.rows, strict=True):
            for source, cell in zip(row.children, made.cells, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style = "TableHeading" if source.type == "th" else "TableText"
                paragraph.alignment = ALIGNMENTS.get(str(source.attrs.get("style")))
                self.inline(paragraph, source)
        self.after_table = True

    def inline(self, paragraph: Any, parent: SyntaxTreeNode, looks: tuple[str, ...] = (), link: Any = None) -> None:
        for node in parent.children:
            match node.type:
                case "text":
                    self.text(paragraph, node.content, looks, link)
                case "softbreak" | "hardbreak":
                    self.run(paragraph, " " if node.type == "softbreak" else "\n", looks, link)
                case "code_inline":
                    self.run(paragraph, node.content, looks, link, "InlineCode")
                case "link" | "image":
                    self.link(paragraph, node, looks, link)
                case kind:
                    self.inline(paragraph, node, (*looks, EMPHASES[kind]) if kind in EMPHASES else looks, link)

    def text(self, paragraph: Any, text: str, looks: tuple[str, ...], link: Any) -> None:
        """Plain text, with the three tags that reading a Word file gives."""
        text, done = re.sub(r"<br ?/?>", "\n", text), 0
        for script in re.finditer(r"<(sup|sub)>([^<]+)</\1>", text):
            self.run(paragraph, text[done : script.start()], looks, link)
            self.run(paragraph, script[2], (*looks, SCRIPTS[script[1]]), link)
            done = script.end()
        self.run(paragraph, text[done:], looks, link)

    def link(self, paragraph: Any, node: SyntaxTreeNode, looks: tuple[str, ...], outer: Any) -> None:
        """A web or mail address becomes a link; any other stays as text. An image is named, never fetched."""
        address, link = str(node.attrs.get("href") or node.attrs.get("src") or ""), outer
        clickable = outer is None and address.lower().startswith(("http://", "https://", "mailto:"))
        if clickable:
            link = _add(paragraph._p, "hyperlink")
            link.set(qn("r:id"), paragraph.part.relate_to(address, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
        if node.type == "image":
            self.run(paragraph, "Image: ", looks, link)
        self.inline(paragraph, node, looks, link)
        if address and not (clickable and node.children):
            self.run(paragraph, f" ({address})", looks, link)
        if node.attrs.get("title"):
            self.run(paragraph, f" ({node.attrs['title']})", looks, outer)

    def run(self, paragraph: Any, text: str, looks: tuple[str, ...], link: Any, style: str | None = None) -> None:
        if not text:
            return
        run = paragraph.add_run(NOT_XML.sub("\ufffd", text))
        if style or link is not None:
            run._r.style = style or "Hyperlink"
        for look in looks:
            setattr(run.font, look, True)
        if link is not None:
            link.append(run._r)

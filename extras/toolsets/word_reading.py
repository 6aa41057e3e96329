"""Read a Word file as Markdown: mammoth makes HTML of it, and markdownify makes Markdown of that."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import mammoth
from bs4 import BeautifulSoup

from support.errors import Failure
from support.html_to_markdown import Converter
from support.text import one_line, size

LARGEST = 64_000_000  # unpacked
# What the styles mean that mammoth does not know by itself: Word's own, LibreOffice's, pandoc's, and those of `word`.
STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name='Quote'] => blockquote > p:fresh
p[style-name='Intense Quote'] => blockquote > p:fresh
p[style-name='Block Text'] => blockquote > p:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='Preformatted Text'] => pre:separator('\\n')
p[style-name='Rule'] => hr:fresh
p[style-name='List Bullet 2'] => ul|ol > li > ul > li:fresh
p[style-name='List Number 2'] => ul|ol > li > ol > li:fresh
r[style-name='Inline Code'] => code
r[style-name='Verbatim Char'] => code
r[style-name='Source Text'] => code
r[style-name='Emphasis'] => em
"""
# Without this, mammoth would put each image's bytes into the HTML.
IMAGE = mammoth.images.img_element(lambda image: {})
# Elements that mammoth skips, each with one that it reads and that does as well here.
STAND_INS = {"fldSimple": "smartTag", "dir": "smartTag", "bdo": "smartTag", "dstrike": "strike"}
SKIPPED = re.compile(rf"[<:](?:{'|'.join(STAND_INS)}|gridBefore)[\s/>]".encode())
TEXT_PART = re.compile(r"word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml")
CHANGES = {"ins": "Inserted", "del": "Deleted", "moveFrom": "Moved"}
OTHER_CHANGES = re.compile(r"\w+Change|cellIns|cellDel")
LONGEST_QUOTE = 100
LONGEST_REMARK = 5000
Remark = tuple[str, str]  # a kind of content that the body leaves out, and one line about it


def to_markdown(data: bytes) -> str:
    try:
        page = mammoth.convert_to_html(
            _unpacked(data), style_map=STYLES, convert_image=IMAGE, ignore_empty_paragraphs=False
        )
        text = _with_remarks(_markdown(page.value), list(_remarks(data)))
    except Failure:
        raise
    except Exception as error:  # zip, zlib, XML and mammoth each have errors of their own
        cause = one_line(str(error)) or type(error).__name__
        raise Failure(f"This is not a readable Word file: it is damaged, encrypted or an old .doc ({cause}).") from None
    return f"{text}\n" if text else ""


def _markdown(html: str) -> str:
    soup = BeautifulSoup(html, "html.parser")
    for image in soup.select("img"):
        image.replace_with(f"[Image: {image.get('alt') or 'no description'}]")
    for line_break in soup.select("pre br"):
        line_break.replace_with("\n")
    for group in soup.select("thead, tbody"):  # in Word, a merged cell can reach from the header into the body
        group.unwrap()
    # A cell in Markdown is one line: it can hold no line break, no table and no bare `|`.
    for line_break in soup.select("td br, th br"):
        line_break.replace_with("<br>")
    for inner in reversed(soup.select("table table")):
        inner.replace_with(inner.get_text(" "))
    for cell in soup.select("td, th"):
        for piece in list(cell.strings):
            piece.replace_with(piece.replace("|", "\\|"))
    converter = Converter(
        heading_style="ATX", bullets="-", newline_style="backslash", escape_underscores=False, table_infer_header=True
    )
    return str(converter.convert_soup(soup)).strip()


def _with_remarks(body: str, remarks: list[Remark]) -> str:
    """The first line announces them, as a long file is read in parts."""
    if not remarks:
        return body
    kinds = ", ".join(dict.fromkeys(kind for kind, _ in remarks))
    return "\n".join(
        [
            f"[Besides its body, this Word file has {kinds}: see the end.]\n\n{body}\n",
            "[Besides its body, in which tracked changes are read as accepted:]",
            *(f"- {line}" for _, line in remarks),
        ]
    )


def _remarks(data: bytes) -> Iterator[Remark]:
    """What mammoth leaves out. `_unpacked` has checked the sizes that the archive declares."""
    parts: dict[str, list[ElementTree.Element]] = {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name, part in {part.filename: part for part in archive.infolist()}.items():
            if found := TEXT_PART.fullmatch(name):
                try:
                    with archive.open(part) as opened:
                        root = ElementTree.fromstring(opened.read(part.file_size + 1))
                    parts.setdefault(found[1], []).append(root)
                except ElementTree.ParseError:
                    yield "damaged parts", f"Damaged, not shown: {name}"
    roots = [root for kind in ("document", "footnotes", "endnotes") for root in parts.get(kind, [])]
    body = [element for root in roots for element in root.iter()]
    quotes = _commented(body)
    for comment in (each for root in parts.get("comments", []) for each in root):
        quote = quotes.get(_attribute(comment, "id"))
        place = f' on "{quote}"' if quote else ""
        yield "comments", f"Comment{_by(comment)}{place}: {_remark(comment)}"
    yield from _tracked_changes(body)
    if equations := sum(_tag(each) == "oMath" for each in body):
        yield "equations", f"Equations, not shown: {equations}"
    for kind in ("header", "footer"):
        for text in dict.fromkeys(filter(None, map(_remark, parts.get(kind, [])))):
            yield f"{kind}s", f"Page {kind}: {text}"


def _commented(body: list[ElementTree.Element]) -> dict[str, str]:
    """The start of the text that each comment is about, by the comment's id."""
    pieces: list[str] = []
    starts, quotes = {}, {}
    for element in body:
        tag = _tag(element)
        if tag in ("t", "delText", "p"):
            pieces.append(" " if tag == "p" else element.text or "")
        elif tag == "commentRangeStart":
            starts[_attribute(element, "id")] = len(pieces)
        elif tag == "commentRangeEnd":
            start = starts.get(_attribute(element, "id"), len(pieces))
            quote = "".join(piece[:LONGEST_REMARK] for piece in pieces[start : start + LONGEST_QUOTE])
            quotes[_attribute(element, "id")] = one_line(quote, LONGEST_QUOTE)
    return quotes


def _tracked_changes(body: list[ElementTree.Element]) -> Iterator[Remark]:
    others = 0
    for element in body:
        tag = _tag(element)
        if tag in CHANGES and (text := _remark(element)):
            yield "tracked changes", f"{CHANGES[tag]}{_by(element)}: {text}"
        elif tag in CHANGES or OTHER_CHANGES.fullmatch(tag):
            others += 1
    if others:
        yield "tracked changes", f"Tracked changes of formatting or layout, not shown: {others}"


def _remark(element: ElementTree.Element) -> str:
    return one_line(_text(element), LONGEST_REMARK)


def _text(element: ElementTree.Element) -> str:
    tag = _tag(element)
    if tag in ("t", "delText"):
        return element.text or ""
    # A fallback repeats a text box for older programs.
    inner = "".join(_text(child) for child in element if _tag(child) != "Fallback")
    return f" {inner}" if tag in ("p", "tab", "ptab", "br") else inner


def _by(element: ElementTree.Element) -> str:
    author = one_line(_attribute(element, "author"))
    return f" by {author}" if author else ""


def _tag(element: ElementTree.Element) -> str:
    """Without its namespace, which differs in strict files."""
    return element.tag.rpartition("}")[2]


def _attribute(element: ElementTree.Element, name: str) -> str:
    return element.get(element.tag.removesuffix(_tag(element)) + name, "")


def _unpacked(data: bytes) -> io.BytesIO:
    """The same archive without compression. No part is unpacked past the size that it declares."""
    plain = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as packed, zipfile.ZipFile(plain, "w") as copy:
        parts = {part.filename: part for part in packed.infolist()}
        total = sum(part.file_size for part in parts.values())
        if total > LARGEST:
            raise Failure(f"The Word file unpacks to {size(total)}, over the limit of {size(LARGEST)}.")
        for name, part in parts.items():
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("a kind of compression that Word does not use")
            with packed.open(part) as opened:
                content = opened.read(part.file_size + 1)
            copy.writestr(name, _simplified(content) if name.endswith(".xml") and SKIPPED.search(content) else content)
    return plain


def _simplified(xml: bytes) -> bytes:
    """The same part, in elements that mammoth reads."""
    root = ElementTree.fromstring(xml)
    w = root.tag[: root.tag.find("}") + 1]  # the namespace, which differs in strict files
    for skipped, known in STAND_INS.items():
        for element in root.iter(w + skipped):
            element.tag = w + known
    for looks in root.iter(f"{w}rPr"):
        for strike in looks.findall(f"{w}strike"):
            if strike.get(f"{w}val") in ("0", "false", "off"):  # it would hide a second one that is on
                looks.remove(strike)
    for row in root.iter(f"{w}tr"):
        gap = row.find(f"{w}trPr/{w}gridBefore")
        if gap is not None and gap.get(f"{w}val") != "0":  # a row that starts in a later column
            cell = ElementTree.Element(f"{w}tc")
            ElementTree.SubElement(ElementTree.SubElement(cell, f"{w}tcPr"), f"{w}gridSpan", gap.attrib)
            row.insert(0, cell)
    return bytes(ElementTree.tostring(root, "utf-8"))

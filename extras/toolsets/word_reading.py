"""Read a Word file as Markdown: mammoth makes HTML of it, and markdownify makes Markdown of that."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

import mammoth
from bs4 import BeautifulSoup

from extras.toolsets import word_remarks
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


def to_markdown(data: bytes) -> str:
    """The body, with its notes."""
    with _reading():
        page = mammoth.convert_to_html(
            _unpacked(data), style_map=STYLES, convert_image=IMAGE, ignore_empty_paragraphs=False
        )
        text = _markdown(page.value)
    return f"{text}\n" if text else ""


def view(data: bytes) -> str:
    """The body, and after it what else the file holds."""
    body = to_markdown(data)
    with _reading():
        return word_remarks.after(body, data)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except Failure:
        raise
    except Exception as error:  # zip, zlib, XML and mammoth each have errors of their own
        cause = one_line(str(error)) or type(error).__name__
        raise Failure(f"This is not a readable Word file: it is damaged, encrypted or an old .doc ({cause}).") from None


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

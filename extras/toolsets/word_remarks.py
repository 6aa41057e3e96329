"""What a Word file holds besides its body: comments, tracked changes, page headers and footers."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from support.text import one_line

TEXT_PART = re.compile(r"word/(document|footnotes|endnotes|comments|header|footer)\d*\.xml")
CHANGES = {"ins": "Inserted", "del": "Deleted", "moveFrom": "Moved"}
OTHER_CHANGES = re.compile(r"\w+Change|cellIns|cellDel")
LONGEST_QUOTE = 100
LONGEST_REMARK = 5000
Remark = tuple[str, str]  # a kind of content that the body leaves out, and one line about it


def after(body: str, data: bytes) -> str:
    """The body with these at its end. The first line announces them, as a long file is read in parts."""
    remarks = list(_remarks(data))
    if not remarks:
        return body
    kinds = ", ".join(dict.fromkeys(kind for kind, _ in remarks))
    lines = [
        f"[Besides its body, this Word file has {kinds}: see the end.]\n\n{body}",
        "[Besides its body, in which tracked changes are read as accepted:]",
        *(f"- {line}" for _, line in remarks),
    ]
    return "\n".join(lines) + "\n"


def _remarks(data: bytes) -> Iterator[Remark]:
    """Reading the body has checked the sizes that the archive declares."""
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

"""Turn a file's bytes into text and back without changing one of them."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from support.errors import Failure

MARKS = {  # UTF-32 first: its little-endian mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
DECLARED = re.compile(rb"(?:.*\n)?[ \t]*(?:#|<\?xml).*?coding[:=][ \t\"']*([-\w.]+)")
STRAY_BYTE = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class TextFile:
    text: str = ""  # with the file's own line ends
    encoding: str = "utf-8"
    mark: bytes = b""

    @property
    def plain(self) -> str:
        """The text as a model sees it: every line ends in a line feed."""
        return self.text.replace("\r\n", "\n") if "\n" in self.text else self.text.replace("\r", "\n")

    def encode(self, text: str) -> bytes:
        """Other text in this file's form."""
        errors = "surrogateescape" if STRAY_BYTE.search(self.text) else "strict"
        try:
            return self.mark + text.encode(self.encoding, errors)
        except UnicodeEncodeError as error:
            raise Failure(
                f"The file is in {self.encoding}, which cannot hold {error.object[error.start]!a}. "
                "Use another character or an escape."
            ) from None


def decode(data: bytes) -> TextFile | None:
    """The text of a file, or None for a binary one."""
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    body = data[len(mark) :]
    if MARKS.get(mark, "utf-8") != "utf-8":
        return _exactly(body, MARKS[mark], mark)
    if b"\0" in body or body.startswith(b"%PDF-"):
        return None
    if found := _exactly(body, "utf-8", mark):
        return found
    if (declared := DECLARED.match(body[:300])) and (found := _exactly(body, declared[1].decode(), mark)):
        return found
    # UTF-8 with a few stray bytes stays UTF-8. Latin-1 comes last, as it maps every byte.
    loose = body.decode("utf-8", "surrogateescape")
    strays = len(STRAY_BYTE.findall(loose))
    if mark or len(loose) - len(loose.encode("ascii", "ignore")) >= 2 * strays:
        return TextFile(loose, "utf-8", mark)
    return _exactly(body, "cp1252", mark) or TextFile(body.decode("latin-1"), "latin-1")


def _exactly(body: bytes, encoding: str, mark: bytes) -> TextFile | None:
    try:
        text = body.decode(encoding)
        return TextFile(text, encoding, mark) if text.encode(encoding) == body else None
    except (UnicodeError, LookupError):
        return None


def load(path: Path, most: int = 1_000_000) -> str:
    """A small text file that a person saved, in whatever form their editor chose."""
    if path.stat().st_size > most:
        raise Failure(f"{path} is larger than {most:,} bytes.")
    if (found := decode(path.read_bytes())) is None:
        raise Failure(f"{path} is not a text file.")
    return found.plain

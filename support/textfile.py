"""Turn bytes into text, and text back into a file's bytes without changing one that an edit did not name."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from support.errors import Failure

# The detector's candidates. Each further single-byte encoding would claim Western files that have few accents.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "koi8-r", "gb18030", "big5", "cp932", "euc-jp", "cp949"),
)
MARKS = {  # UTF-32 first: its little-endian mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
STRAY_BYTE = re.compile("[\udc80-\udcff]")


def encoding_of(data: bytes) -> str:
    """The encoding of a file, of a command's output, or of any other bytes that do not state theirs."""
    import chardet

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"


@dataclass(frozen=True)
class TextFile:
    text: str = ""  # with the file's own line ends
    encoding: str = "utf-8"
    mark: bytes = b""
    # Shift-JIS and Big5 have two codes for some characters. A file that uses the rarer one has its lines here.
    spellings: dict[str, bytes] = field(default_factory=dict)

    @property
    def plain(self) -> str:
        """The text as a model sees it: every line ends in a line feed."""
        return self.text.replace("\r\n", "\n") if "\n" in self.text else self.text.replace("\r", "\n")

    def encode(self, text: str) -> bytes:
        """Other text in this file's form."""
        errors = "surrogateescape" if STRAY_BYTE.search(self.text) else "strict"
        try:
            if not self.spellings:
                return self.mark + text.encode(self.encoding, errors)
            lines = text.split("\n")
            return b"\n".join(self.spellings.get(line) or line.encode(self.encoding, errors) for line in lines)
        except UnicodeEncodeError as error:
            raise Failure(
                f"The file is in {self.encoding}, which cannot hold {error.object[error.start]!a}. "
                "Use another character or an escape."
            ) from None


def decode(data: bytes) -> TextFile | None:
    """The text of a file, or None for a binary one."""
    # A byte-order mark states the encoding, and is kept to be written back.
    mark = next((mark for mark in MARKS if data.startswith(mark)), b"")
    encoding, body = MARKS.get(mark) or encoding_of(data), data[len(mark) :]
    try:
        text = body.decode(encoding, "surrogateescape")
        same = text.encode(encoding, "surrogateescape") == body
    except UnicodeError:
        return None
    if "\0" in text or text.startswith("%PDF-"):
        return None
    if text.isascii() and len(text) == len(body):
        encoding = "utf-8"  # nothing in the file binds what is added to it
    spellings = {} if same else dict(zip(text.split("\n"), body.split(b"\n"), strict=False))
    return TextFile(text, encoding, mark, spellings)


def load(path: Path, most: int = 1_000_000) -> str:
    """A small text file that a person saved, in whatever form their editor chose."""
    if path.stat().st_size > most:
        raise Failure(f"{path} is larger than {most:,} bytes.")
    found = decode(path.read_bytes())
    if found is None:
        raise Failure(f"{path} is not a text file.")
    return found.plain

"""Fetch a web page within limits, turn it into Markdown and find passages in it."""

import codecs
import re
import threading
import time
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from support import textfile
from support.errors import Failure
from support.excerpts import around
from support.text import size
from support.waiting import interruptible

LARGEST = 5_000_000
SECONDS = 20
PASSAGE = 700


def check_address(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise Failure(f"Only http and https addresses can be opened, not {url}.")


def fetch(url: str, cancel: threading.Event) -> str:
    """The page as Markdown. The time limit covers everything, also a server that sends a byte now and then."""
    try:
        ((kind, body),) = interruptible(_download(url), cancel, SECONDS)
    except TimeoutError:
        raise Failure(f"{url} did not arrive within {SECONDS} seconds.") from None
    text = _decode(body, kind)
    if text is None:
        raise Failure(f"{url} is not a text page ({kind or 'unknown type'}).")
    return markdown(text) if "html" in kind or (not kind and "<html" in text[:1000].lower()) else text


def _download(url: str) -> Iterator[tuple[str, bytes]]:
    import requests

    deadline = time.monotonic() + SECONDS
    try:
        for _ in range(10):
            check_address(url)
            # An auth function of our own keeps requests from sending the passwords in ~/.netrc.
            with requests.get(url, stream=True, timeout=SECONDS, allow_redirects=False, auth=lambda r: r) as response:
                if response.is_redirect:
                    url = urljoin(url, response.headers["Location"])
                    continue
                if not response.ok:
                    raise Failure(f"{url} answered {response.status_code} {response.reason}.")
                body = bytearray()
                for piece in response.iter_content(1 << 16):
                    body += piece
                    if len(body) > LARGEST:
                        raise Failure(f"{url} is larger than {size(LARGEST)}.")
                    if time.monotonic() > deadline:
                        raise TimeoutError
                yield response.headers.get("Content-Type", "").lower(), bytes(body)
                return
    except requests.RequestException as error:
        raise Failure(f"Cannot fetch {url}: {type(error).__name__}.") from error
    raise Failure(f"{url} redirects too often.")


def _decode(body: bytes, kind: str) -> str | None:
    """A byte-order mark counts first, then the header, then the page's own word, then a guess."""
    pattern = r"charset=[\"']?([-\w]+)"
    declared = re.search(pattern, kind) or re.search(f"<meta[^>]+{pattern}", body[:4096].decode("latin-1").lower())
    if declared and not body.startswith(tuple(textfile.MARKS)):
        try:
            name = codecs.lookup(declared[1]).name
            return body.decode("cp1252" if name in ("iso8859-1", "ascii") else name, "replace")
        except LookupError:
            pass
    guessed = textfile.decode(body)
    return guessed.plain if guessed else None


def markdown(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(html, "html.parser")
    for tag in soup(["script", "style", "noscript", "template", "svg", "img"]):
        tag.decompose()
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    try:
        return str(converter.convert_soup(soup)).strip()
    except RecursionError:
        return soup.get_text("\n")


def passages(page: str, keywords: list[str]) -> list[str]:
    """The paragraphs that hold a keyword, each under its heading. A matching heading brings its first paragraph."""
    wanted = re.compile("|".join(re.escape(word.strip()) for word in keywords if word.strip()), re.IGNORECASE)
    found: list[str] = []
    heading = ""
    for block in re.findall(r"(?ms)^```.*?^```|^#{1,6} [^\n]*|\S.*?(?=\n\s*\n|\n#{1,6} |\Z)", page):
        if re.match(r"#{1,6} ", block):
            found += [heading] * bool(wanted.search(heading))
            heading = block
            continue
        pieces: list[str] = []
        end = 0
        while len(pieces) < 5 and (match := wanted.search(block, end)):
            pieces.append(around(block, match.start(), PASSAGE))
            end = len(block) if len(block) <= PASSAGE else match.start() + PASSAGE * 2 // 3
        if pieces or wanted.search(heading):
            found += [heading] * bool(heading) + (pieces or [around(block, 0, PASSAGE)])
            heading = ""
    return found + [heading] * bool(wanted.search(heading))

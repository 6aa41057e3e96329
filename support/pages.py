"""Fetch a web page within limits, and find passages in it."""

import re
import threading
import time
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from support.errors import Failure
from support.excerpts import around
from support.html_to_markdown import markdown as markdown
from support.text import first_lines, size
from support.waiting import interruptible

LARGEST = 5_000_000
SECONDS = 20
PASSAGE = 700
SPACE = r"(?:\n[ >]*+|\s)++"  # a quote's next line starts with >
# What Markdown puts inside a phrase: emphasis, code, a link, <sup> and <sub>. Also hyphens and breaks that do not show.
MARKUP = r"[*`~\[\u00ad\u200b]|\]\((?:[^()\n]|\([^()\n]{0,99}\)){0,500}+\)|</?su[bp]>"


def check_address(url: str) -> None:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise Failure(f"Only http and https addresses can be opened, not {url}.")


def fetch(url: str, cancel: threading.Event) -> str:
    """The page as Markdown. The time limit covers everything, also a server that sends a byte now and then."""
    from w3lib.encoding import html_to_unicode

    try:
        ((kind, body),) = interruptible(_download(url), cancel, SECONDS)
    except TimeoutError:
        raise Failure(f"{url} did not arrive within {SECONDS} seconds.") from None
    _, text = html_to_unicode(kind, body)  # by the HTML rules: a byte-order mark, the header, then the page's own word
    if "\0" in text or text.startswith("%PDF-"):
        raise Failure(f"{url} is not a text page ({kind or 'unknown type'}).")
    is_html = "html" in kind or (not kind and "<html" in text[:1000].lower())
    return markdown(text) if is_html else text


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


def passages(page: str, keywords: list[str]) -> list[str]:
    """The paragraphs that hold a keyword, each under its heading. A matching heading brings its first paragraph."""
    wanted = re.compile("|".join(_pattern(word) for word in keywords if word.strip()), re.IGNORECASE)
    found: list[str] = []
    heading = ""
    for block in re.findall(r"(?ms)^```.*?^```|^#{1,6} [^\n]*|\S.*?(?=\n\s*\n|\n#{1,6} |\Z)", page):
        if re.match(r"#{1,6} ", block):
            if wanted.search(heading):
                found.append(heading)
            heading = block
            continue
        pieces = _pieces(block, wanted)
        if pieces or wanted.search(heading):
            if heading:
                found.append(heading)
            found += pieces or [around(block, 0, PASSAGE)]
            heading = ""
    if wanted.search(heading):
        found.append(heading)
    return found


def _pattern(keyword: str) -> str:
    """Matches the keyword as a reader sees it: with any white space between its words, and markup anywhere."""
    first, *rest = (SPACE if letter == " " else re.escape(letter) for letter in " ".join(keyword.split()))
    return first + "".join(f"(?:(?!{letter})(?:{MARKUP})){{0,9}}+{letter}" for letter in rest)


def _pieces(block: str, wanted: re.Pattern[str]) -> list[str]:
    """What to show of a paragraph. Of a long table, that is its header and the rows that hold a keyword."""
    if not wanted.search(block):
        return []
    if len(block) <= PASSAGE:
        return [block]
    rows = block.split("\n")
    if not all(row.startswith("|") for row in rows):
        return _stretches(block, wanted)
    leading = 5 if wanted.search(rows[0]) else 1  # a column's name brings its first values
    pieces: list[str] = []
    for number, row in enumerate(rows):
        pieces += _stretches(row, wanted) or ([around(row, 0, PASSAGE)] if number < leading else [])
    return pieces


def _stretches(text: str, wanted: re.Pattern[str]) -> list[str]:
    """Enough parts of a text to show every match."""
    stretches: list[str] = []
    shown_to = 0
    for match in wanted.finditer(text):
        if match.end() > shown_to:
            stretches.append(around(text, match.start(), PASSAGE))
            shown_to = max(match.start() + PASSAGE * 2 // 3, PASSAGE)
    return stretches


def search(url: str, keywords: list[str], limit: int, cancel: threading.Event) -> str:
    """A page's passages that hold a keyword, within `limit` characters. Without keywords, the page."""
    page = fetch(url, cancel)
    if not any(word.strip() for word in keywords):
        return page
    found = passages(page, keywords)
    shown = found[: len(first_lines([f"{passage}\n" for passage in found], limit - 200))]  # a blank line after each
    if len(found) > len(shown):
        shown = [*shown, f"[{len(found) - len(shown)} more passages. Use rarer keywords.]"]
    return "\n\n".join(shown) or f"No passage holds those words. The page starts:\n{page[:400]}"

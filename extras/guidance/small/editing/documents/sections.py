"""Find the section of a long document that a request names by its heading."""

import re

MARKDOWN = re.compile(r"(#{1,6}) +(.+)")
UNDERLINE = re.compile(r"([-=~^+*#])\1{2,}\s*")
FENCE = re.compile(r"\s*(?:```|~~~\w)")
LONGEST_TITLE = 100


def named(lines: list[str], said: str) -> range | None:
    """The lines from the heading to the next of its rank or a higher one. The longest title that is named wins."""
    headings, said = _headings(lines), _plain(said)
    meant = [index for index, (_, title) in headings.items() if _is_named(title, said)]
    if not meant:
        return None
    start = max(meant, key=lambda index: len(headings[index][1]))
    later = (index for index, (rank, _) in headings.items() if index > start and rank <= headings[start][0])
    return range(start, next(later, len(lines)))


def _is_named(title: str, said: str) -> bool:
    """A title such as `Usage` may stand in a request as a mere word."""
    title = re.escape(title)
    before = "(?:under|section|heading) (?:the )?|(?:in|to|of) the "
    return bool(re.search(rf"\b(?:{before}){title}\b|\b{title} section", said))


def _headings(lines: list[str]) -> dict[int, tuple[int, str]]:
    """Each heading's rank and title, by its line. An underline's rank is the order in which it first appears."""
    found: dict[int, tuple[int, str]] = {}
    ranks: dict[str, int] = {}
    is_code = False
    for index, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=False)):
        is_code ^= bool(FENCE.match(line))
        if is_code or len(line) > LONGEST_TITLE or line[0].isspace() or not _plain(line):
            continue
        marked = MARKDOWN.match(line)
        if marked:
            found[index] = (len(marked[1]), _plain(marked[2]))
        elif UNDERLINE.fullmatch(following):
            found[index] = (ranks.setdefault(following[0], len(ranks) + 1), _plain(line))
    return found


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))

"""The lines of TOML, YAML, JSON, CSS or a Makefile: what each stands under, and how well it fits a request."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from extras.guidance.small.configs import topics

HEADER = re.compile(r"\[\[?[\w\"'][^\n=,]*\]\s*(?:#.*)?$")
TABLE = re.compile(r"\s*\[\[?[A-Za-z][\w.-]*\]")  # of TOML, which may be indented
OPENING = re.compile(r"""[\[{,]$|["']{3}""")
KEY = re.compile(r"""("[^"]+"|[\w.-]+)\s*(?::(?:\s|$)|=(?!=))""")
CLOSING = re.compile(r"\s*[]})]")
COMMENT = re.compile(r"\s*(?:#|;|//|/?\*)")
BLURB = re.compile(r"""["']?(?:description|summary)\b""")  # it has the words of any task in the project
REMARK = re.compile(r"(?<=\S)\s+# .*")
TOKEN = re.compile(r"\d+(?:\.\d+)*|[^\W\d_]{2,}")
NUMBERED = re.compile(r"\b[^\W\d_]+\d+")
FILLERS = frozenset(
    re.findall(
        r"\w+",
        "a an the to from in of on at for with by as and or but is are be it its that this we our us i you not no"
        " so too also file should must can please instead add set make change remove drop update use have has"
        " need needs now all",
    )
)
LONGEST_LINE = 300
OF_A_COMMENT = 0.5  # of a line's score
OF_A_TOPIC = 0.6  # of the weight of the rarest word


@dataclass(eq=False)
class Entry:
    path: str
    index: int
    text: str
    parents: tuple["Entry", ...]  # its section's header and the lines that it is indented under

    @property
    def address(self) -> str:
        return f"{self.path}: {' > '.join(each.text for each in (*self.parents, self))}"


def entries(path: str, lines: list[str]) -> list[Entry]:
    found: list[Entry] = []
    stack: list[tuple[int, Entry]] = []
    is_toml = path.endswith(".toml")
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        depth = _depth(line.lstrip() if is_toml and TABLE.match(line) else line)
        above = [(other, entry) for other, entry in stack if other < depth]
        found.append(
            Entry(path, index, REMARK.sub("", line.strip()[:LONGEST_LINE]), tuple(entry for _, entry in above))
        )
        if not COMMENT.match(line):
            is_closed = is_toml and depth >= 0 and not OPENING.search(found[-1].text)  # then indentation means nothing
            stack = above if is_closed else [*above, (depth, found[-1])]
    return found


def _depth(line: str) -> int:
    """A closing bracket is within what it closes, and YAML's list item within a key at the same margin."""
    if HEADER.match(line):
        return -1
    return 2 * (len(line) - len(line.lstrip())) + bool(CLOSING.match(line) or line.lstrip().startswith("- "))


def tokens(text: str) -> set[str]:
    """Also numbers and short words, which here are often all there is: `h1`, `3.13`, `TR`."""
    split = re.sub(r"(?<=[a-z]{3})(?=[A-Z][a-z]{2})", " ", text)
    words = set(TOKEN.findall(f"{text} {split}".lower())) - FILLERS
    stems = {word if word[0].isdigit() else word.removesuffix("s")[:6] for word in words}
    return stems.union(NUMBERED.findall(text.lower()))


def scores(every: list[Entry], said: str) -> list[float]:
    """By the request's words in each line, its parents and its file's name. The rarer a word, the more it counts."""
    wanted, places = tokens(said), [*topics.raised_by(said).values(), *topics.keys_named(said)]
    own = {entry: wanted & tokens(entry.text) for entry in every}
    in_path = {path: wanted & tokens(path) for path in {entry.path for entry in every}}
    frequency = Counter(word for found in (*own.values(), *in_path.values()) for word in found)
    weight = {word: math.log(1 + len(every) / count) for word, count in frequency.items()}
    found = []
    for entry in every:
        shared = in_path[entry.path].union(*(own[each] for each in (*entry.parents, entry)))
        score = math.fsum(weight[word] for word in shared)
        score += OF_A_TOPIC * math.log(1 + len(every)) * sum(bool(place.search(entry.address)) for place in places)
        found.append(score * OF_A_COMMENT if COMMENT.match(entry.text) or BLURB.match(entry.text) else score)
    return found

"""Fill what was typed after `/name` into the placeholders of a skill or command file."""

import re
import shlex

PLACEHOLDER = re.compile(r"\$ARGUMENTS\[(?P<index>\d)\]|\$ARGUMENTS\b|\$@|\$(?P<position>\d)(?![\d.,]?\d)")
OPEN_AWK_PROGRAM = re.compile(r"\bg?awk\b.* '[^']*$")  # in it, $1 is a column
# Unlike in a shell, an apostrophe is a letter like any other, and so is a backslash that is not before a space.
QUOTED = re.compile(r""""([^"]*)"|(?<!\w)'([^']*)'(?!\w)|\\( )""")
WORD = re.compile(rf"(?:{QUOTED.pattern}|\S)+")


class Arguments:
    def __init__(self, typed: str, body: str, is_skill: bool) -> None:
        self.typed, self.is_skill = typed, is_skill
        self.words = [QUOTED.sub(r"\1\2\3", word[0]) for word in WORD.finditer(typed)]
        self._unused = set(range(len(self.words)))
        found = [each for each in PLACEHOLDER.finditer(body) if each["position"] and not _is_column(each)]
        self._positions = {int(each["position"]) for each in found}
        self._first = 0 if 0 in self._positions else 1  # agents disagree, so the file decides

    @property
    def are_used_up(self) -> bool:
        return not self._unused

    def fill(self, text: str, is_command: bool = False) -> str:
        return PLACEHOLDER.sub(lambda found: self._value(found, is_command), text)

    def _value(self, found: re.Match[str], is_command: bool) -> str:
        if found["position"] and (_is_column(found) or self._is_price(int(found["position"]))):
            return found[0]
        if not (found["index"] or found["position"]):
            self._unused.clear()
            return self.typed
        index = int(found["index"]) if found["index"] else int(found["position"]) - self._first
        if index >= len(self.words):
            return found[0] if self.is_skill else ""  # in a skill, `$1` is more often part of a script
        self._unused.discard(index)
        word, before = self.words[index], found.string[: found.start()]
        is_in_quotes = before.count('"') % 2 or before.count("'") % 2
        if is_command and not is_in_quotes and re.search(r"""[\s'"\\]""", word):
            return shlex.quote(word)
        return word

    def _is_price(self, position: int) -> bool:
        """A skill's `$5` is a placeholder only if it also has those before it."""
        return self.is_skill and not self._positions.issuperset(range(self._first, position))


def _is_column(found: re.Match[str]) -> bool:
    line = found.string[found.string.rfind("\n", 0, found.start()) + 1 : found.start()]
    return bool(OPEN_AWK_PROGRAM.search(line))

"""An old text and its new one, and where in a line the old one stands by itself."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

NUMBER = re.compile(r"v?\d+(?:\.\d+)*(?:[.-]?(?:a|b|rc|dev|post)\d+)?")
ADDRESS = re.compile(r"://|^[\w.-]+/[\w./-]+$|\w@[\w-]+\.\w|\.(?:com|org|net|io|dev)\b")
NAME = re.compile(r"[\w-]+")
LINK = re.compile(r"\w+://\S+")
ENDINGS = "s|d|ed|es|ing"


@dataclass(frozen=True)
class Swap:
    old: str
    new: str  # if it is empty, the lines that hold nothing but `old` go
    subject: str = ""  # the words for what has this value: "actions/checkout" or "the default port"

    @property
    def is_of_numbers(self) -> bool:
        return bool(NUMBER.fullmatch(self.old) and NUMBER.fullmatch(self.new))

    @property
    def is_of_addresses(self) -> bool:
        return bool(ADDRESS.search(self.old) and ADDRESS.search(self.new))

    @property
    def is_of_words(self) -> bool:
        return self.old.isalpha() and self.new.replace("-", "").isalpha()

    @property
    def is_of_names(self) -> bool:
        """A word, a number or a name such as `acme-dev`, which may also be a part of someone else's address."""
        return self.is_of_numbers or bool(NAME.fullmatch(self.old) and NAME.fullmatch(self.new))

    @cached_property
    def likeness(self) -> float:
        return SequenceMatcher(None, self.old.lower(), self.new.lower()).ratio()

    @property
    def is_alike(self) -> bool:
        """Unlike texts often name two things, such as libraries, of which one cannot just take the other's place."""
        if self.is_of_numbers:
            return re.sub(r"\d+", "0", self.old)[:3] == re.sub(r"\d+", "0", self.new)[:3]
        if self.is_of_words:
            return self.likeness >= 0.75 or sorted(self.old) == sorted(self.new)
        old, new = (re.findall(r"[^\W_]+", text.lower()) for text in (self.old, self.new))
        begins_alike = len(old) > 1 and len(new) > 1 and old[0] == new[0]
        return self.is_of_addresses or begins_alike or self.likeness >= 0.6

    @cached_property
    def spellings(self) -> dict[str, str]:
        """A word in small letters also stands at the start of a sentence."""
        is_plain = self.is_of_words and self.old.islower() and self.new.islower()
        return {self.old: self.new} | ({self.old.capitalize(): self.new.capitalize()} if is_plain else {})

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        if not self.new:
            return re.compile(rf"^([ \t]*{re.escape(self.old)}[ \t]*$\n?)")
        before, after = (r"(?<!\w)" if _is_word(self.old[0]) else ""), (r"(?!\w)" if _is_word(self.old[-1]) else "")
        if self.is_of_numbers:
            before, after = r"(?:(?<=\bv)|(?<![\w.]))", r"(?!\w|\.\d)"
        elif self.old == "http":  # and not `http-auth` or `import http`
            after = "(?=://)"
        elif self.is_of_words and self.is_alike and self.old[-1] == self.new[-1]:
            after = rf"(?=(?:{ENDINGS})?\b)"
        elif not self.is_of_words:
            before, after = before and r"(?<!\w)(?<!\w-)", after and r"(?!-?\w)"
        done = f"{re.escape(self.new)}{after}" if self.old in self.new else "(?!)"  # or `a.b` would become `a.a.b`
        return re.compile(f"{before}(?:{done}|({'|'.join(map(re.escape, self.spellings))}){after})")

    def text_for(self, found: re.Match[str]) -> str:
        return self.spellings[found[1]] if self.new else ""

    def found_in(self, line: str, project: str = "") -> list[re.Match[str]]:
        """A name in a link counts only if the link has the project's name: another's `master` stays."""
        found = [each for each in self._pattern.finditer(line) if each[1]]
        if project and self.is_of_names:
            name = re.sub(r"[\W_]", ".", re.split(r"[-_]\d", project)[0])
            links = [each for each in LINK.finditer(line) if not re.search(rf"(?i)\b(?:localhost|{name})\b", each[0])]
            found = [each for each in found if not any(link.start() < each.start() < link.end() for link in links)]
        return found


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"

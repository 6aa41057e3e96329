"""What a task says of one conflict: that a side wins, or something that only the model can follow."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from extras.guidance.small.editing.wording import plain, quotations
from extras.guidance.small.merges.combining import OF_VERSIONS, VERSION
from extras.guidance.small.merges.markers import Conflict
from support.conversation.context.survey import words

SIDES = {"ours": r"ours?|my|mine|HEAD|current|local|this branch", "theirs": r"theirs?|incoming|other branch|upstream"}
# In a rebase or with a stash, git's "ours" is what the user's own work is put on top of.
UPSTREAM, MINE = ("upstream", "main", "master"), r"my|mine|local|stash(?:ed)?"
GITS_WORDS = re.compile(r"(?i)\b(?:ours?|theirs?|incoming|current)\b")
A_SIDE = r"(?:ours|theirs|mine)\b"
TAKING = re.compile(rf"(?i)\b(?:(?:tak|us|choos)(?:e|ing)|accept\w*|go with|stick with|pick|with(?= {A_SIDE}))\b")
KEEPING = re.compile(
    rf"{TAKING.pattern}|\b(?:keep\w*|prefer\w*|favou?r|wins?|stays?|stands?|precedence|priority|prevails?"
    rf"|(?:is|are|the) (?:right|correct))\b|^(?={A_SIDE} (?:for|in) )"
)
DROPPING = re.compile(r"(?i)\b(?:drop|discard|ignore|throw|lose|remove|delete|(?:is|are) wrong)\b")
NOT = re.compile(r"(?i)\b(?:not|never|without|no longer)\b|n't\b")
LOSER = re.compile(rf"(?i)\b(?:over \S+|(?:instead of|rather than|not) (?:the )?(?:{A_SIDE}|\S+'s\b))")
BOTH = re.compile(r"(?i)\b(?:both|combine|too|also|as well)\b")
OF_ALL_LINES = re.compile(rf"(?i)\bkeep\w* (?:{A_SIDE}|\S+ (?:version|side)\b)|^{A_SIDE} (?:for|in) ")
WISHING = re.compile(rf"{KEEPING.pattern}|\b(?:should|must|needs?|want|make|set|remov\w+|delet\w+|dropped|gone|from)\b")
THE_REST = re.compile(r"(?i)\b(?:rest|else\w*|other files|others)\b")
CLAUSE_END = re.compile(rf"(?<=[:,])\s+| (?:and|but) (?!(?:their|our|my|\S+'s) |{A_SIDE}\W*$)| (?:so|-+|—) ")
A_PLACE = re.compile(r"(?i)(?:only |just )?(?:in|for) ")
OWN_WORK = {"ours": re.compile(r"(?i)\b(?:ours?|my|mine)\b"), "theirs": re.compile(r"(?i)\btheirs?\b")}
NUMBER = re.compile(r"(?<![\w.#-])\d+(?:\.\d+)*\b")
# These say nothing of which lines are meant.
GENERAL = re.compile(
    r"(?i)\b(?:resolv\w+|merg\w+|rebas\w+|conflict\w*|changes?|edits|code|hunks|sides?|branch|files?|fix|sort|the|this"
    r"|that|these|those|for|from|with|all|any|every\w*|each|ones?|whe(?:re|n)(?:ever)?|they|them|there|disagree|differ"
    r"|clash\w*|doubt|just|always|please|should|must|can|you|are|has|have|was|were|not|out|away|entirely|whole\w*|let"
    rf"|and|but|then|rest|else\w*|others?|{KEEPING.pattern.removeprefix('(?i)')}|{DROPPING.pattern.removeprefix('(?i)')})\b"
)


@dataclass
class Verdict:
    winners: set[str] = field(default_factory=set)
    is_whole: bool = False  # or the side wins only where the changes clash
    is_spoken_of: bool = False  # in other words than for a side
    takes_away: bool = False  # something that a side has is unwanted
    values: list[str] = field(default_factory=list)  # those that the lines are to have

    @property
    def side(self) -> str:
        return next(iter(self.winners)) if len(self.winners) == 1 else ""


@dataclass(frozen=True)
class Reader:
    request: str
    branch: str
    is_reversed: bool  # in a rebase, or with a stash
    paths: list[str]  # of all files with conflicts

    def is_unclear(self, path: str) -> bool:
        picking = [each for each in self._clauses(path) if KEEPING.search(each) and not BOTH.search(each)]
        return self.is_reversed and any(map(GITS_WORDS.search, picking))

    def verdict(self, path: str, conflict: Conflict, above: str) -> Verdict:
        """`above` holds the lines before the conflict, which say what it is a part of."""
        text = f"{conflict.ours}\n{conflict.theirs}\n{conflict.base or ''}"
        own = words(f"{text} version" if OF_VERSIONS.search(text) and VERSION.search(text) else text)
        general, found = Verdict(), Verdict()
        for clause in self._clauses(path):
            side, subject = self._side(clause, conflict), self._subject(clause, conflict, own)
            names_the_loser = any(OWN_WORK[each].search(clause) for each in SIDES.keys() - general.winners)
            if general.is_whole and names_the_loser and not side:
                general.is_whole = bool(NOT.match(clause))  # "not ours", as against "then add my changes again"
            if side and not subject:
                general.winners.add(side)
                general.is_whole = any(each.search(clause) for each in (TAKING, DROPPING, OF_ALL_LINES))
            elif side and KEEPING.search(clause) and subject & (own | words(above)):
                found.winners.add(side)
            elif subject & own and (WISHING.search(clause) or DROPPING.search(clause)) and not BOTH.search(clause):
                found.is_spoken_of = True
                found.takes_away |= bool(NOT.search(clause)) != bool(DROPPING.search(clause))
                found.values += [*NUMBER.findall(clause), *quotations(clause)]
        return found if found.winners or found.is_spoken_of else general

    def _clauses(self, path: str) -> list[str]:
        """Without those that are about other files. A file that is named holds for the rest of its sentence."""
        found = []
        for sentence in re.split(r"(?<=[.!?;])\s+|\n", plain(self.request)):
            clauses = CLAUSE_END.split(sentence)
            named = [files_in(clause, self.paths) for clause in clauses]
            afterwards = [path for clause in filter(A_PLACE.match, clauses) for path in files_in(clause, self.paths)]
            about: list[str] = []
            for clause, own in zip(clauses, named, strict=True):
                about = own or about
                if THE_REST.search(clause) and not own:
                    is_meant = path not in files_in(self.request, self.paths)
                else:
                    is_meant = path in (about or afterwards or [path])
                found += [clause] if is_meant else []
        return found

    def _names(self, conflict: Conflict) -> dict[str, str]:
        if self.is_reversed:  # the user's own branch may be main, and is then neither side's name
            return {"ours": "|".join(name for name in UPSTREAM if name != self.branch), "theirs": MINE}
        branches = {"ours": self.branch, "theirs": conflict.their_label.removeprefix("origin/")}
        return {side: "|".join(filter(None, [re.escape(branches[side]), SIDES[side]])) for side in SIDES}

    def _subject(self, clause: str, conflict: Conflict, own: set[str]) -> set[str]:
        """The words for the lines that a clause is about. "Their version" has none, unless a version is in dispute."""
        names = [*map(_file_name, self.paths), *(rf"(?i:\b(?:{each})\b)" for each in self._names(conflict).values())]
        subject = words(GENERAL.sub(" ", re.sub("|".join(names), " ", LOSER.sub(" ", clause))))
        is_about_a_number = words("version") & own and not re.search(r"(?i)\bversions? of\b", clause)
        return subject if is_about_a_number else subject - words("version versions")

    def _side(self, clause: str, conflict: Conflict) -> str:
        """The one that a clause prefers."""
        clause = LOSER.sub(" ", clause)
        names = self._names(conflict).items()
        named = [side for side, said in names if re.search(rf"(?i)(?<![\w.-])(?:{said})(?![\w-]|\.\w)", clause)]
        keeps, drops = KEEPING.search(clause), DROPPING.search(clause)
        if len(named) != 1 or bool(keeps) == bool(drops) or NOT.search(clause) or BOTH.search(clause):
            return ""
        return named[0] if keeps else next(side for side in SIDES if side not in named)


def files_in(said: str, paths: list[str]) -> list[str]:
    return [path for path in paths if re.search(_file_name(path), said)]


def _file_name(path: str) -> str:
    """As a pattern. A README or a changelog also goes by its stem."""
    file = PurePosixPath(path)
    name = rf"(?i:{re.escape(file.stem)}(?:\.\w+)?)" if file.stem.isupper() else re.escape(file.name)
    return rf"(?<![\w.-])(?:[\w./-]*/)?{name}\b"

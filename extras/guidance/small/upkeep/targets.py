"""The Python files and definitions that the words of a task name."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from extras.guidance.small.editing import wording
from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep.source import spans
from extras.guidance.small.upkeep.source.draft import Draft
from support.errors import Failure

Function = ast.FunctionDef | ast.AsyncFunctionDef
Node = Function | ast.ClassDef
MOST_FILES = 200
PATH = re.compile(r"[\w./*-]*(?:\.py\b|/[\w./-]*)")
MODULE = re.compile(r"\b(\w+(?:\.\w+)+)\b|\b(\w+)`? (?:module|(?:sub)?package|file)\b|\b(?:module|package) `?(\w+)")
PLACE = re.compile(r"(?i)\b(?:in|under|inside|across|from|of|for|to) (?=((?:the|our|all|my)(?: \w+){1,3}))")
EVERYWHERE = re.compile(
    r"(?i)\b(?:everywhere|anywhere|project|repo|repository|code ?base|(?:all|every)(?: \w+){0,2} files?)"
)
# A name that is also an English word counts only where a name would stand.
BEFORE_A_NAME = (
    r"(?:\b(?:to|for|on|of|in|and|give|document|annotate|type|do|function|method|class|helper)s?|[,:(]|^)"
    r" ?(?:the |both )?"
)
NO_NAME_BEFORE = r"(?! (?:the|an?|all|any|some|it|them|one|doc\w*|type\w*|hints|annotations|module|package|file)\b)"
AFTER_A_NAME = r" (?:function|method|class|helper|has|is|needs|lacks|does|could)"
PRONOUN = re.compile(r"all|every|each|any|both|it|one|that|this|do|to|at|first|last|get|add|type")
AS_A_TYPE = re.compile(r"(?i)\b(?:an?|takes?|list of|like|as|by|than|see|style of) `?[\w.]+")
WHOLE_CLASS = re.compile(r"(?i)\b(?:all|every|each|its|rest|other|whole)\b|[A-Z]\w+(?:'s)?`? methods")


@dataclass(frozen=True)
class Target:
    path: str
    name: str  # with its class
    node: Node

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    def holds(self, line: int) -> bool:
        return spans.first_line(self.node) <= line <= (self.node.end_lineno or 0)

    def is_within(self, other: "Target") -> bool:
        return self.path == other.path and f"{self.name}.".startswith(f"{other.name}.")


def python_files(draft: Draft) -> list[str]:
    return [path for path in dict.fromkeys([*draft.files, *draft.changed]) if path.endswith(".py")]


def files_named(words: str, draft: Draft) -> list[str]:
    """By a path, as a module, or in words such as "the tests". They may be in any language."""
    found = places.named(" ".join(re.findall(r"\S*[./]\S*", words)), draft.files)
    for name in map("".join, MODULE.findall(PATH.sub(" ", words))):
        path = name.replace(".", "/")
        found += places.named(f"{path}.py {path}/", python_files(draft))
    if found or EVERYWHERE.search(words):
        return list(dict.fromkeys(found))
    files, items = python_files(draft), PLACE.findall(words)
    stems = " ".join(f"{item.split()[1]}.py" for item in items)  # "in the parser"
    return [path for item in items for path in places.mentioned(item, files)] or places.named(stems, files)


def in_files(draft: Draft, paths: list[str]) -> list[Target]:
    found: list[Target] = []
    for path in [path for path in paths if path.endswith(".py")][:MOST_FILES]:
        with suppress(Failure, OSError):
            found += in_text(path, draft.text(path))
    return found


def in_text(path: str, text: str) -> list[Target]:
    """Classes, functions and methods, but none inside a function."""

    def below(node: ast.AST, prefix: str) -> Iterator[Target]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Node):
                yield Target(path, prefix + child.name, child)
            if isinstance(child, ast.ClassDef):
                yield from below(child, f"{prefix}{child.name}.")
            elif isinstance(child, ast.If | ast.Try | ast.ExceptHandler):
                yield from below(child, prefix)

    return list(below(spans.parsed(path, text), ""))


def named(words: str, draft: Draft, paths: list[str]) -> list[Target]:
    """Those in `paths`, or in the whole project if there are none."""
    words = AS_A_TYPE.sub(" ", wording.USING.sub(" ", PATH.sub(" ", words)))
    said = [word for word in dict.fromkeys(re.findall(r"[^\W\d]\w*", words)) if is_said_as_a_name(word, words)]
    if not said:
        return []
    paths = paths or places.usual(draft.with_line(rf"(def|class) +({'|'.join(said)})\b"))
    found = [each for each in in_files(draft, paths) if each.node.name in said]
    classes = [each for each in found if isinstance(each.node, ast.ClassDef)]
    members = [each for each in found if each not in classes and any(map(each.is_within, classes))]
    others = [each for each in found if each.node.name not in {one.node.name for one in (*classes, *members)}]
    if "method" not in words:  # a method often has the name of a function
        others = [each for each in others if not each.owner or each.node.name not in {one.name for one in others}]
    if not WHOLE_CLASS.search(words):
        classes = [each for each in classes if not any(member.is_within(each) for member in members)]
    return classes + members + others


def is_said_as_a_name(word: str, words: str) -> bool:
    if "_" in word or re.search(r"[a-z][A-Z]", word) or re.search(rf"[`.]{word}\b|\b{word}(?:`|\(|\.\w)", words):
        return True
    if word[0].isupper():
        return bool(re.search(rf"[a-z,] {word}\b|\b{word}(?:{AFTER_A_NAME}|'s)", words))
    is_in_its_place = re.search(rf"(?i:{BEFORE_A_NAME})\b{word}\b{NO_NAME_BEFORE}", words)
    is_listed = re.search(rf"\b{word}(?:,| and\b|\W*$)", words)
    is_a_subject = re.search(rf"(?:^|\bthe |[.,] ){word}{AFTER_A_NAME}", words)
    return bool(is_a_subject or (is_in_its_place and (is_listed or not PRONOUN.fullmatch(word))))

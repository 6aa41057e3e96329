"""The definitions for which a task wants docstrings or type hints."""

import ast
import re

from extras.guidance.small.editing import locations
from extras.guidance.small.excerpts import is_code
from extras.guidance.small.sweeps import places
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.targets import Target

BETWEEN = r"(?:(?!(?:with|to|in|into|from|that|which|for)\b)\S+ ){0,6}?"
WANTING = r"\b(?:add\w*|writ\w+|put|give|generate|create|fill in|needs?|wants?|like|missing|lacks?|no|without|use|have)"
OF_WHAT_SORT = (
    r"(?:(?:some|proper|short|basic|full|google|numpy|sphinx|style|\w+-\w+|type|hints|docstrings|and|\+|now|also|just|ok"
    r"|please|pls),? ){0,5}"
)
WANTED = re.compile(
    rf"(?i){WANTING} {BETWEEN}(?:doc[- ]?string|typ|hints|annotation)"
    r"|\b(?:annotate|document|undocumented|unannotated|untyped|missing)\b|\b(?:add|write|give \w+) (?:one|some|them)\b"
    rf"|(?:^|[.,:*-] ){OF_WHAT_SORT}(?:docstrings?|hints?|annotations)(?:,? (?:pls|please))?(?: (?:for|on|to|in|->) |:)"
    r"|\bgive (?:[^.?!]|\.(?=\w))* (?:docstrings?|hints|annotations)\b|\b(?:begin|start) typing\b"
    r"|\btype[- ]?hint (?:the|all|every|\S*[_.(`])"
)
NEW_CODE = re.compile(
    r"(?i)\b(?:add|write|create|implement) (?:(?:an?|new|two|another) (?:[\w`()-]+ ){0,2}"
    r"(?:function|method|class|helper|property|parameter|argument|test)s?\b(?![- ](?:level|doc|type))|`?\w+\()"
)
NO_DEFINITION = re.compile(
    r"(?i)\b(?:to|on|for|of|annotate) (?:\S+ ){0,3}(?:attributes?|variables?|constants?|fields?)\b"
)
AT_FAULT = re.compile(r"(?i)\b(?:wrong|incorrect|outdated|out of date|stale|misleading|inaccurate|lies)\b")
BY_THEIR_USE = re.compile(r"(?i)\b(?:that|which) (?:\S+ )?(?:calls?|uses?)\b|\b(?:called|used) (?:by|from|in)\b")
EXCEPTING = re.compile(
    r"(?i)\b(?:except|apart from|other than|excluding|but not|skip|leave|touch|change|modify) ((?:[^.;\n]|\.(?=\w))*)"
)
THROUGHOUT = re.compile(r"(?i)\b(?:all|every|each|any)(?: \w+){0,3} (?:function|def|method|class)|\beverything\b")
AS_CODE = re.compile(r"\b(?:[a-z]\w*_\w+|\w+(?=\(\)))")
MOST_NAMESAKES = 3


def is_asked_for(reading: Reading, kind: Kind) -> bool:
    """Not where they are to come with new code, or where those that exist are to change."""
    words = reading.on(kind)
    return bool(WANTED.search(words)) and not (AT_FAULT.search(words) or NEW_CODE.search(" ".join(reading.phrases)))


def chosen(reading: Reading, kind: Kind, draft: Draft) -> list[Target]:
    """Whether they have what is asked for already, or not."""
    own, more = reading.about(kind)
    if NO_DEFINITION.search(own) or BY_THEIR_USE.search(own):
        return []
    words = f"{own} {more}"
    found = _pointed_to(own, more, draft)
    if found is None:  # "Add type hints and docstrings to a.py" may have been split
        words = " ".join(map(reading.on, Kind))
        found = _pointed_to(words, "", draft) or []
    excepted = set(re.findall(r"\w+", targets.PATH.sub(" ", " ".join(EXCEPTING.findall(reading.spared)))))
    spared = [each for each in found if each.node.name in excepted and not _says(each.node.name, own)]
    found = [each for each in found if each.path not in draft.spared and not any(map(each.is_within, spared))]
    return [each for each in found if _is_of_the_sort(each, words, reading.spared)]


def _pointed_to(own: str, more: str, draft: Draft) -> list[Target] | None:
    """None if the words name nothing."""
    words = f"{own} {more}"
    paths = targets.files_named(own, draft) or targets.files_named(more, draft)
    if paths and not any(path.endswith(".py") for path in paths):
        return []
    named = _at_lines(words, draft) or targets.named(own, draft, paths) or targets.named(more, draft, paths)
    if not named and AS_CODE.search(targets.PATH.sub(" ", own)):
        named = targets.named(own, draft, [])  # it is still to be moved there
    has_a_class = any(isinstance(each.node, ast.ClassDef) for each in named)
    if named and (has_a_class or not (paths and THROUGHOUT.search(own))):
        files = sorted({each.path for each in named})
        within = [each for each in targets.in_files(draft, files) if any(map(each.is_within, named))]
        is_only_the_class = re.search(r"(?i)\bdoc[- ]?string\b", own) and not re.search(r"(?i)method|strings", words)
        return [] if len(files) > MOST_NAMESAKES and not paths else named if is_only_the_class else within
    if not named and AS_CODE.search(targets.PATH.sub(" ", own)):  # misspelt, perhaps
        return []
    if not paths and (targets.EVERYWHERE.search(words) or THROUGHOUT.search(own)):
        paths = list(filter(is_code, places.usual(targets.python_files(draft))))
    return targets.in_files(draft, paths) if paths else None


def _at_lines(words: str, draft: Draft) -> list[Target]:
    """Where a linter's list is longer than what is read of it, its files count."""
    located = locations.find(words, draft.files)
    found = []
    for each in located if len(located) < locations.MOST else ():
        found += [one for one in targets.in_files(draft, [each.path]) if one.holds(each.first)][-1:]
    return found


def _is_of_the_sort(target: Target, words: str, spared: str) -> bool:
    """For "the public functions" and the like. A function that is named counts in any case."""
    name, is_a_class = target.node.name, isinstance(target.node, ast.ClassDef)
    if not is_a_class and "_" in name and _says(name, words):
        return True
    is_special = name.startswith("__") and name.endswith("__")
    is_private = any(part.startswith("_") for part in target.name.removesuffix(name if is_special else "").split("."))
    if (is_private or is_special) and _says("public", words) and not _says("private", words):
        return False
    if not is_private and _says("private", words) and not _says("public|too|including|included|even", words):
        return False
    if (is_private and _says("private", spared)) or (is_special and _says("dunders?|magic", spared)):
        return False
    of_functions = _says("functions?|methods?|helpers?", words)
    of_classes = _says(r"classes|(?:every|each) class|class(?=,| and| itself)|and (?:\w+ ){1,3}methods", words)
    return (of_classes or not of_functions) if is_a_class else (of_functions or not _says("classes", words))


def _says(pattern: str, words: str) -> bool:
    return bool(re.search(rf"(?i)\b(?:{pattern})\b", words))

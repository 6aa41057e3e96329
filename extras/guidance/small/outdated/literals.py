"""Tell a change that only puts the task's numbers and words into literals from one to the logic."""

import re

from support.workspace import syntax

NUMBER = r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?![\w.])"
STRING = r"""(?P<prefix>\b[a-zA-Z]{1,2})?(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*)(?P=quote)"""
FIELD = re.compile(r"\$?\{[^{}]*\}|%[-\d.]*[a-z]")  # what is filled in, with its format
ESCAPE = re.compile(r"\\[nrt]")
LARGEST = 200_000  # characters of a file


def replaced(path: str, before: str, after: str, task: str) -> list[tuple[str, str]]:
    """Each old literal with its new one. There are none if the logic has changed, or a value is not the task's."""
    if max(len(before), len(after)) > LARGEST:
        return []
    (old_logic, old_literals), (new_logic, new_literals) = _split(path, before), _split(path, after)
    if old_logic != new_logic:
        return []
    pairs = [(old, new) for old, new in zip(old_literals, new_literals, strict=True) if old != new]
    return pairs if all(_terms(new) - _terms(old) <= _terms(task) for old, new in pairs) else []


def have_the_same_logic(path: str, before: str, after: str) -> bool:
    return _split(path, before)[0] == _split(path, after)[0]


def _split(path: str, code: str) -> tuple[list[str], list[str]]:
    """The lines of the code, without comments and with a stand-in for each literal; and the literals."""
    comment = "#.*" if path.endswith((*syntax.PYTHON, ".toml", ".yaml", ".yml")) else "//.*"
    literals = []

    def stand_in(found: re.Match[str]) -> str:
        if found["number"]:
            literals.append(found[0])
            return "\0fraction" if "." in found[0] else "\0integer"  # 1.85 for 150 cents is a mistake
        if not found["quote"]:
            return ""
        if "r" in (found["prefix"] or "").lower():  # a regular expression, most likely
            return found[0]
        literals.append(ESCAPE.sub(" ", FIELD.sub("{}", found["text"])))
        return f"\0text {found['prefix']} {sorted(FIELD.findall(found['text']))}"

    logic = re.sub(rf"{comment}|(?P<number>{NUMBER})|{STRING}", stand_in, code)
    return [line.rstrip() for line in logic.split("\n") if line.strip()], literals


def _terms(text: str) -> set[str]:
    """Words, and numbers without their scale: the task's $1.85 or 20% may be the code's 185 or 0.2."""
    numbers = {re.sub(r"\D", "", number).strip("0") for number in re.findall(r"\d+(?:[.,_]\d+)*", text)}
    return numbers | set(re.findall(r"[^\W\d_]+", text.lower()))

"""Tell a change that only puts the task's numbers and words into literals from one to the logic."""

import re

from support.workspace import syntax

NUMBER = r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?![\w.])"
STRING = r"""(?P<prefix>\b[a-zA-Z]{1,2})?(?P<quote>["'`])(?P<text>(?:\\.|(?!(?P=quote))[^\\\n])*)(?P=quote)"""
FIELD = re.compile(r"\$?\{[^{}]*\}|%[-\d.]*[a-z]")  # what is filled in, with its format
ESCAPE = re.compile(r"\\[nrt]")
LARGEST = 200_000  # characters of a file


def are_all_that_changed(path: str, before: str, after: str, task: str) -> bool:
    if max(len(before), len(after)) > LARGEST:
        return False
    (old_logic, old), (new_logic, new) = _split(path, before), _split(path, after)
    if old_logic != new_logic:
        return False
    replaced = [(was, now) for was, now in zip(old, new, strict=True) if was != now]
    return bool(replaced) and all(_terms(now) - _terms(was) <= _terms(task) for was, now in replaced)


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

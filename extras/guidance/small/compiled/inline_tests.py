"""Rust keeps a file's tests at its end, where the guard on test files does not see them."""

from support.workspace import syntax
from support.workspace.hunks import lines_of


def split(path: str, text: str) -> tuple[str, str]:
    """The code, and the module of tests with the blank lines before it."""
    outermost = [each for each in syntax.definitions(path, text) if not each.depth] if path.endswith(".rs") else []
    if not outermost or "mod " not in outermost[-1].signature:
        return text, ""
    lines, module = lines_of(text), outermost[-1]
    code = "".join(lines[: module.first - 1]).rstrip()
    is_last = not "".join(lines[module.last :]).strip()
    if not (code and is_last and "#[cfg(test)]" in "".join(lines[module.first - 1 : module.line])):
        return text, ""
    end = text.index("\n", len(code)) + 1
    return text[:end], text[end:]


def differ(before: str, after: str) -> bool:
    """Whether anything has changed from a Rust file's first test on."""
    return before.partition("#[test]")[2] != after.partition("#[test]")[2]

"""Keep a C header and its source file in step. A small model forgets one of them, even when the compiler says so."""

import re
from pathlib import PurePosixPath

from support.workspace import syntax
from support.workspace.hunks import lines_of


def partner(path: str, files: list[str]) -> str | None:
    """A source file's header, or the reverse: the one beside it, or else the only one of that name."""
    beside = PurePosixPath(path).with_suffix(".h" if path.endswith(".c") else ".c")
    found = [name for name in files if name == str(beside)] or [n for n in files if n.endswith(f"/{beside.name}")]
    return found[0] if len(found) == 1 else None


def in_step(header: str, before: str, after: str, task: str) -> str:
    """With the source's changed heads, and those of its new functions that the task names."""
    old, new = _public(before), _public(after)
    for name, head in new.items():
        if name in old:
            header = re.sub(rf"(?m)^{re.escape(old[name])};", lambda _: f"{head};", header)  # noqa: B023
        elif name in re.findall(r"\w+", task) and not re.search(rf"\b{name} *\(", header):
            header = _added(header, head, [each for each in _beside(name, after) if each in old])
    return header


def undefined(before: str, after: str, texts: dict[str, str], task: str) -> list[str]:
    """The heads that a header has gained for functions of the task, and that none of the C files has."""
    if re.search(r"(?i)\b(?:declar|prototype)", task):  # that may be all that is wanted
        return []
    sources = [text for path, text in texts.items() if path.endswith(".c")]
    known = {name for text in (before, *sources) for name in _public(text)}
    return [head for name, head in _public(after).items() if name not in known and name in re.findall(r"\w+", task)]


def _public(source: str) -> dict[str, str]:
    """The heads of its functions. One with a comment inside, or so long that it was cut, would not be sound."""
    functions = [each for each in syntax.definitions("any.c", source) if not each.is_type]
    return {
        each.name: each.signature
        for each in functions
        if each.signature.endswith(")") and not re.search(r"\bstatic\b|//", each.signature)
    }


def _beside(name: str, source: str) -> list[str]:
    """The public functions that are under no `#if` but those of this one."""
    public, every = _public(source), syntax.definitions("any.c", source)
    conditions = next(set(each.within) for each in every if each.name == name)
    return [each.name for each in every if each.name in public and conditions.issuperset(each.within)]


def _added(header: str, head: str, siblings: list[str]) -> str:
    """After the last of the siblings that are under the fewest conditions."""
    declared = [each for each in syntax.definitions("any.h", header) if each.name in siblings]
    if not declared:  # then the header is for something else
        return header
    lines, end = lines_of(header), min(reversed(declared), key=lambda each: len(each.within)).last
    return "".join(lines[:end]).removesuffix("\n") + f"\n\n{head};\n" + "".join(lines[end:])

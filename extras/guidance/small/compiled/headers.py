"""Keep a C header in step with its source file. A small model forgets it, even when the compiler says so."""

import re
from pathlib import PurePosixPath

from support.workspace import syntax
from support.workspace.hunks import lines_of


def of(path: str, files: list[str]) -> str | None:
    """The header beside a source file, or else the only one of that name."""
    if not path.endswith(".c"):
        return None
    beside = PurePosixPath(path).with_suffix(".h")
    found = [name for name in files if name == str(beside)] or [n for n in files if n.endswith(f"/{beside.name}")]
    return found[0] if len(found) == 1 else None


def in_step(header: str, before: str, after: str, task: str) -> str:
    """With the source's changed heads, and those of its new functions that the task names."""
    old, new = _public(before), _public(after)
    for name, head in new.items():
        if name in old:
            header = re.sub(rf"(?m)^{re.escape(old[name])};", lambda _: f"{head};", header)  # noqa: B023
        elif name in re.findall(r"\w+", task) and not re.search(rf"\b{name} *\(", header):
            header = _added(header, head, [each for each in old if each in new])
    return header


def _public(source: str) -> dict[str, str]:
    """The heads of its functions. One with a comment inside, or so long that it was cut, would not be sound."""
    functions = [each for each in syntax.definitions("any.c", source) if not each.is_type]
    return {
        each.name: each.signature
        for each in functions
        if each.signature.endswith(")") and not re.search(r"\bstatic\b|//", each.signature)
    }


def _added(header: str, head: str, siblings: list[str]) -> str:
    ends = [each.last for each in syntax.definitions("any.h", header) if each.name in siblings]
    if not ends:  # then the header is for something else
        return header
    lines = lines_of(header)
    return "".join(lines[: ends[-1]]).removesuffix("\n") + f"\n\n{head};\n" + "".join(lines[ends[-1] :])

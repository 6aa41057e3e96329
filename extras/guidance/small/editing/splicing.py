"""Put a small model's reply for a part of a file in its place, or beside it if the reply only adds a function."""

import re
from dataclasses import replace

from extras.guidance.small.compiled import imports as compiled_imports
from extras.guidance.small.compiled import members
from extras.guidance.small.configs import splicing as config_splicing
from extras.guidance.small.configs import topics
from extras.guidance.small.editing import comments, imports, indentation, splitting, trimming
from extras.guidance.small.editing.splitting import Part
from support.workspace import syntax
from support.workspace.hunks import lines_of

REPLACING = re.compile(r"(?i)\b(?:renam|replac|split|merg|inlin)")
DOCUMENTING = re.compile(r"(?i)\b(?:(?:java|go|js)?docs?|document\w*|comments?)\b")
TAKES_SELF = re.compile(r"(?:\s*@.*\n)*\s*(?:async )?def \w+\(\s*(?:self|cls)\b")


def spliced(path: str, part: Part, code: str, change: str) -> str:
    """The whole file."""
    if topics.NAME.search(path) and code and not part.is_whole:
        return config_splicing.spliced(path, part, code, change)
    after = part.replaced_by(code) if part.is_whole or not code else _with_part(path, part, code, change)
    return compiled_imports.with_lost_includes(path, "".join(part.lines), after, change)


def with_lost_ends(path: str, before: str, after: str, lost: list[str]) -> str:
    """A reply for a whole file may begin at the function that changes, or stop after it. The rest is put back."""
    if not lost:
        return after
    old, new = ([each for each in syntax.definitions(path, text) if not each.depth] for text in (before, after))
    names, was, now = [each.name for each in old], lines_of(before), lines_of(after)
    if not new or len(set(names)) < len(names):
        return after
    first, last = new[0], new[-1]
    if last.name in names and last.last == len(now) and set(lost) >= set(names[names.index(last.name) + 1 :]):
        now = now + was[old[names.index(last.name)].last :]
    begins = not "".join(now[: comments.start_above(now, first.first - 1)]).strip()
    if first.name in names and begins and set(lost) >= set(names[: names.index(first.name)]):
        now = was[: old[names.index(first.name)].first - 1] + now[first.first - 1 :]
    whole = "".join(now)
    return whole if _other_lines(path, whole) >= _other_lines(path, before) else after


def _other_lines(path: str, text: str) -> int:
    """How many stand outside any definition. The loss of a constant would not be noticed later."""
    return len(splitting.outside(text, syntax.definitions(path, text)))


def _with_part(path: str, part: Part, code: str, change: str) -> str:
    needed, bare = compiled_imports.split_off(path, code)
    if extended := members.added(path, part, bare, change):
        return compiled_imports.added(path, extended, needed)
    needed, code = trimming.without_imports(path, part, code)
    code = code.removesuffix(trimming.example_in(path, part, code, change))
    defined = syntax.definitions(path, "".join(part.lines))
    above, below = trimming.helpers_in(path, part, code)
    code = trimming.without_class(path, part, code) if part.name else code
    copies = trimming.copies_in(path, part, code, change)
    namesakes = [each for each in copies if each.name == part.name and path.endswith(syntax.PYTHON)]
    code = trimming.without(part, code, copies)
    if not code.strip():
        after = "".join(part.lines)
    elif _is_an_addition(path, part, code, defined, change):
        after = _added(path, part, code, defined)
    elif path.endswith(syntax.PYTHON):
        after = part.replaced_by(code)
    elif part.name:
        after = _under_one_comment(path, part, code, change)
    else:
        after = _below_its_comment(part, code, defined, change).replaced_by(code)
    for each in namesakes:
        after = _with_accessor(path, after, each)
    after = _around_class(path, part, after, above, below) if above or below else after
    return imports.added(after, needed) if path.endswith(syntax.PYTHON) else compiled_imports.added(path, after, needed)


def _under_one_comment(path: str, part: Part, code: str, change: str) -> str:
    """The comment on top of a function is not in its part. The reply may repeat it, or put a helper first."""
    after = part.replaced_by(code)
    lines, top = lines_of(after), comments.start_above(part.lines, part.start)
    heads = [each.first - 1 for each in trimming.defined_by(path, part, code) if each.name == part.name]
    if not heads or top in (0, part.start):
        return after
    start = max(part.start, comments.start_above(lines, heads[0]))
    is_reworded = start < heads[0] and DOCUMENTING.search(change)
    comment = lines[start : heads[0]] if is_reworded else lines[top : part.start]
    return "".join([*lines[:top], *lines[part.start : start], *comment, *lines[heads[0] :]])


def _below_its_comment(part: Part, code: str, defined: list[syntax.Definition], change: str) -> Part:
    """The paragraph that begins a type, without its doc comment if the reply has left that out."""
    heads = [each.first - 1 for each in defined if part.start < each.first <= part.end]
    has_a_comment = re.match(r"(?:\s*#\[[^\n]*\n)*\s*(?:#\[.*)?/[/*]", code)  # perhaps after an attribute
    if not heads or has_a_comment or DOCUMENTING.search(change):
        return part
    return replace(part, start=heads[0]) if comments.start_above(part.lines, heads[0]) == part.start else part


def _is_an_addition(path: str, part: Part, code: str, defined: list[syntax.Definition], change: str) -> bool:
    """Whether the code has new definitions and nothing of the part."""
    given = trimming.defined_by(path, part, code)
    same_name = [each for each in given if each.name == part.name]
    if same_name and all(trimming.is_a_new_overload(path, each, defined, change) for each in same_name):
        return True
    if not given or REPLACING.search(change) or (TAKES_SELF.match(code) and not part.owner):
        return False
    if part.name:
        namesakes = trimming.as_parts(part.replaced_by(code), same_name)
        own = trimming.role(part)
        return all(trimming.ACCESSOR.search(each.text) and trimming.role(each) != own for each in namesakes)
    return given[0].first == part.start + 1 and not trimming.heads_in(part, defined)


def _around_class(path: str, part: Part, text: str, above: list[str], below: list[str]) -> str:
    lines = lines_of(text)
    for each in syntax.definitions(path, text):
        if each.name == part.owner.partition(".")[0]:
            start = comments.start_above(lines, each.first - 1) or each.first - 1
            own = "".join(lines[start : each.last]).removesuffix("\n") + "\n"
            return "".join([*lines[:start], "\n\n".join([*above, own, *below]), *lines[each.last :]])
    return text


def _with_accessor(path: str, text: str, new: Part) -> str:
    """A getter and its setter change together. One that has lost a word of the old may be from memory, though."""
    namesakes = trimming.as_parts(text, [each for each in syntax.definitions(path, text) if each.name == new.name])
    for old in namesakes:
        keeps_all_words = set(re.findall(r"\w+", old.text)) <= set(re.findall(r"\w+", new.text))
        if trimming.role(old) == trimming.role(new) and keeps_all_words:
            return old.replaced_by(new.text)
    return text


def _added(path: str, part: Part, code: str, defined: list[syntax.Definition]) -> str:
    """New definitions go after the part, and a Python function that is no method after the class."""
    lines, end = part.lines, part.end
    if path.endswith(syntax.PYTHON) and part.owner and not (TAKES_SELF.match(code) or "@staticmethod" in code):
        end = next(each.last for each in defined if each.last >= part.end)
        code = indentation.moved(code, "")
    else:
        code = part.indented(code)
    gap = "\n\n" if path.endswith(syntax.PYTHON) and not code[0].isspace() else "\n"
    return "".join(lines[:end]).removesuffix("\n") + "\n" + gap + code + "".join(lines[end:])

"""Find what a small model's reply for one part of a file has too much.

Asked for one function, such a model also gives the class around it, the import that it needs, its neighbours from
memory, or an example of its use.
"""

import builtins
import re

from extras.guidance.small.compiled import imports as compiled_imports
from extras.guidance.small.editing import comments, docstrings, imports, indentation, overloads
from extras.guidance.small.editing.splitting import Part
from support.workspace import syntax
from support.workspace.hunks import lines_of

CALL = re.compile(r"\s*([\w.]+)\(")
CALLING = re.compile(r"(?i)\b(?:call|register|run) (?:it|them)\b|__main__|on import")
RUNNING = re.compile(r"(?i)\b(?:call|regist|run|invok)")
ACCESSOR = re.compile(r"(?m)^\s*@\w+\.(setter|deleter)\b")
PROPERTY = re.compile(r"(?m)^[ \t]*@property\n(?=[ \t]*def (\w+)\(\s*self\s*(,\s*[\w*])?)")
SPECIAL = re.compile(r"__(?:len|iter|next|reversed|repr|str|hash|bool|int|float|enter|call)__")
OWN_NAME = re.compile(r"(?m)^\s*(?:async def|def|class) (\w+)")


def left_out(path: str, part: Part, code: str, change: str, after: str) -> list[str]:
    """What `after` lacks of a reply and may have been meant: a changed neighbour, or a call if one is spoken of."""
    if part.is_whole:
        return []
    code = without_imports(path, part, code)[1]
    example = example_in(path, part, code, change)
    code = without_class(path, part, code.removesuffix(example)) if part.name else code
    present = as_parts(after, syntax.definitions(path, after))
    copies = copies_in(path, part, code, change)
    names = [copy.name for copy in copies if not any(_is_same(path, copy, each) for each in present)]
    lost = [f"the new version of {name}" for name in names if not any(each.startswith(f"{name}.") for each in names)]
    calls = [line.strip() for line in lines_of(example) if CALL.match(line) and RUNNING.search(change)]
    return lost + [f"`{call}`" for call in calls if call not in after and not call.startswith("print(")]


def _is_same(path: str, one: Part, other: Part) -> bool:
    if one.name != other.name:
        return False
    texts = (indentation.moved(each.text, "") for each in (one, other))
    return one.text.split() == other.text.split() or comments.only_these_differ(path, *texts)


def without_stray_property(path: str, before: str, code: str, request: str) -> str:
    """Shown a property, a model makes its new method one too, and calling it then fails."""

    def decorator(found: re.Match[str]) -> str:
        name, takes_arguments = found[1], found[2]
        is_called = re.search(rf"(?i)\b{name}\(|\bmethod\b", request) and "propert" not in request.lower()
        is_a_method = SPECIAL.fullmatch(name) or takes_arguments or is_called
        return "" if is_a_method and not re.search(rf"@property\s+def {name}\(", before) else found[0]

    return PROPERTY.sub(decorator, code) if path.endswith(syntax.PYTHON) else code


def without_imports(path: str, part: Part, code: str) -> tuple[list[str], str]:
    if not part.name:
        return [], code
    return imports.split_off(code) if path.endswith(syntax.PYTHON) else compiled_imports.split_off(path, code)


def heads_in(part: Part, defined: list[syntax.Definition]) -> set[str]:
    """The definitions that begin in the part."""
    return {each.name for each in defined if part.start < each.first <= part.end}


def defined_by(path: str, part: Part, code: str) -> list[syntax.Definition]:
    """What the code defines once it stands in the part's place. A method does not parse outside its class."""
    end = part.start + len(lines_of(code))
    return [each for each in syntax.definitions(path, part.replaced_by(code)) if part.start < each.first <= end]


def example_in(path: str, part: Part, code: str, change: str) -> str:
    """The end of the code, if it has a call that was not asked for. That would run whenever the module is imported."""
    if not part.name or not path.endswith(syntax.PYTHON) or CALLING.search(change):
        return ""
    found, lines = syntax.definitions(path, indentation.moved(code, "")), lines_of(code)
    end = max((each.last for each in found), default=len(lines))
    calls = [call for call in map(CALL.match, lines[end:]) if call]
    return "" if all(_is_asked_for(call, part, code, change) for call in calls) else "".join(lines[end:])


def _is_asked_for(call: re.Match[str], part: Part, code: str, change: str) -> bool:
    """As `atexit.register(cleanup)` may be. An example calls a builtin, or the file's or the reply's own code."""
    words = call[1].split(".")
    own = {*OWN_NAME.findall(code), *OWN_NAME.findall("".join(part.lines)), *re.findall(r"(?m)^(\w+) = ", code)}
    if part.owner or call.string in part.lines or hasattr(builtins, words[0]) or own.intersection(words):
        return False
    return any(word in words for word in re.findall(r"\w+", change))


def _members(path: str, part: Part, code: str) -> list[syntax.Definition]:
    """Those of the part's class, if the code has that around them. In Python other definitions may come first."""
    found, owner = syntax.definitions(path, indentation.moved(code, "")), part.owner.rpartition(".")[2]
    if not found or (found[0].name != owner and not path.endswith(syntax.PYTHON)):
        return []
    return [each for each in found if each.name.startswith(f"{owner}.")]


def without_class(path: str, part: Part, code: str) -> str:
    members = _members(path, part, code)
    return "".join(lines_of(code)[members[0].first - 1 : max(each.last for each in members)]) if members else code


def helpers_in(path: str, part: Part, code: str) -> tuple[list[str], list[str]]:
    """The new definitions above a Python reply's class, and those below it that the class uses."""
    members = _members(path, part, code) if part.name and path.endswith(syntax.PYTHON) else []
    if not members:
        return [], []
    code = indentation.moved(code, "")
    taken = set(re.findall(r"\w+", "".join(part.lines)))  # a model also makes up what the file imports
    new = as_parts(code, [each for each in syntax.definitions(path, code) if not each.depth and each.name not in taken])
    used = re.findall(r"\w+", without_class(path, part, code))
    above = [each for each in new if each.start < members[0].first]
    return [each.text for each in above], [each.text for each in new if each not in above and each.name in used]


def as_parts(text: str, found: list[syntax.Definition]) -> list[Part]:
    lines = lines_of(text)
    return [Part(lines, each.first - 1, each.last, each.name) for each in found]


def role(function: Part) -> str:
    """What tells Python's namesakes apart: a property's setter and deleter, and the head of an overload."""
    if docstrings.OVERLOAD.search(function.text):
        return "".join(function.text.split())
    accessor = ACCESSOR.search(function.text)
    return accessor[1] if accessor else ""


def is_a_new_overload(path: str, given: syntax.Definition, defined: list[syntax.Definition], change: str) -> bool:
    variants = {each.variant for each in defined if each.name == given.name}
    return given.variant not in variants and overloads.is_asked_for(path, given.name, change)


def copies_in(path: str, part: Part, code: str, change: str) -> list[Part]:
    """The code's definitions that stand elsewhere in the file, and would be there twice."""
    defined = syntax.definitions(path, "".join(part.lines))
    elsewhere = {each.name for each in defined} - heads_in(part, defined)
    own = [each for each in defined if each.name == part.name and each.first == part.start + 1]
    others = [each for each in defined if each.name == part.name and each not in own]
    variants = {each.variant for each in others if overloads.are_possible(path)} - {each.variant for each in own}
    roles = set(map(role, as_parts("".join(part.lines), others))) - {role(part)}
    given = [each for each in defined_by(path, part, code) if not is_a_new_overload(path, each, defined, change)]
    has_its_body_elsewhere = any(each.is_prototype for each in own) and not all(each.is_prototype for each in others)

    def is_a_copy(each: syntax.Definition, copy: Part) -> bool:
        if each.name != part.name:
            return each.name in elsewhere
        return each.variant in variants or role(copy) in roles or (has_its_body_elsewhere and not each.is_prototype)

    pairs = zip(given, as_parts(part.replaced_by(code), given), strict=True)
    return [copy for each, copy in pairs if is_a_copy(each, copy)]


def without(part: Part, code: str, copies: list[Part]) -> str:
    lines = lines_of(code)
    dropped: set[int] = set()
    for each in copies:
        first, end = each.start - part.start, each.end - part.start
        while end < len(lines) and not lines[end].strip():
            end += 1
        dropped.update(range(first, end))
    if not dropped:
        return code
    return "".join(line for index, line in enumerate(lines) if index not in dropped).rstrip() + "\n"

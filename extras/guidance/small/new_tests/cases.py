"""Find the tests in a Python or JavaScript file, and put new ones from a small model's reply among them."""

import re
from collections import Counter
from itertools import count

from extras.guidance.small.editing import imports, indentation, wording
from extras.guidance.small.editing.splitting import Part, margin
from support.workspace import syntax
from support.workspace.hunks import lines_of

JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
SUFFIXES = (".py", *JAVASCRIPT)
FAILURE = re.compile(r"(?m)^\W*(?:FAIL|ERROR|not ok|[✖✕×●]|\d+\) ).*")
TITLED = re.compile(r"""\s*(?:test|it)\(\s*(["'`])(.+?)\1""")
CLOSING = re.compile(r"\);?\s*(?://.*)?$")
PARAMETERS = re.compile(r"(def \w+\()\s*(?:self\b,? ?)?")
SKIPPING = re.compile(r"@[\w.]*(?:skip|xfail|expectedFailure)")
EXAMPLE_CHARS = 600  # shown a longer test, the model copies it


def found(path: str, text: str) -> list[Part]:
    """Each has its function's name, or in JavaScript its title."""
    lines = lines_of(text)
    if path.endswith(JAVASCRIPT):
        return _titled(lines)
    functions = [each for each in syntax.definitions(path, text) if re.match(r"(?:async )?def test", each.signature)]
    return [Part(lines, each.first - 1, each.last, each.name, each.name.rpartition(".")[0]) for each in functions]


def _titled(lines: list[str]) -> list[Part]:
    tests = []
    quoted = {index for string in indentation.in_strings("".join(lines)) for index in string}
    for start, line in enumerate(lines):
        head = TITLED.match(line)
        end = _end_of_call(lines, start, quoted) if head else start
        if head and CLOSING.search(lines[end - 1]):
            tests.append(Part(lines, start, end, head[2]))
    return tests


def _end_of_call(lines: list[str], start: int, quoted: set[int]) -> int:
    """By the indentation, which says nothing on the `quoted` lines of a string."""
    own, end = margin(lines[start]), start + 1
    for index in range(start + 1, len(lines)):
        if len(margin(lines[index])) > len(own) or lines[index].startswith((f"{own}}}", f"{own})")):
            end = index + 1
        elif lines[index].strip() and index not in quoted:
            break
    return end


def title(test: Part) -> str:
    return test.name.removeprefix(f"{test.owner}.")


def code_of(tests: list[Part]) -> str:
    return "".join(test.text for test in tests)


def new_ones(path: str, before: str, after: str) -> list[Part]:
    """There are none in a file that had no tests, which is not written test by test."""
    old = {test.name for test in found(path, before)}
    return [test for test in found(path, after) if old and test.name not in old]


def failing(path: str, tests: list[Part], output: str) -> list[Part]:
    failures = "\n".join(FAILURE.findall(output))
    if re.search(rf"(?m)^ERROR {re.escape(path)}(?!::)", failures):
        return tests
    return [test for test in tests if re.search(rf"(?<!\w){re.escape(title(test))}(?!\w)", failures)]


def without_code(report: str, code: str) -> str:
    """A failure without the test's own lines, which the model would copy."""
    own = set(map(str.strip, code.splitlines()))
    return "\n".join(line for line in report.splitlines() if line.strip() not in own)


def closest(tests: list[Part], said: str) -> Part:
    """One that calls what the task names, and of those a short one. A class that may be skipped comes last."""
    spoken = set(re.findall(r"\w{3,}", said))
    skipped = _skipped_classes(tests[0].lines) - spoken
    tests = [test for test in tests if skipped.isdisjoint(test.owner.split("."))] or tests
    calls = [spoken.intersection(re.findall(r"(\w+)\(", test.text)) for test in tests]
    frequency = Counter(name for called in calls for name in called)
    heads = wording.scores([test.name for test in tests], said)

    def fitness(index: int) -> tuple[float, bool, float, int]:
        rarest = max((1 / frequency[name] for name in calls[index]), default=0)
        return rarest, len(tests[index].text) <= EXAMPLE_CHARS, heads[index], index

    return tests[max(range(len(tests)), key=fitness)]


def _skipped_classes(lines: list[str]) -> set[str]:
    classes = [each for each in syntax.definitions("test.py", "".join(lines)) if each.is_type]
    marked = [each for each in classes if SKIPPING.search("".join(lines[each.first - 1 : each.line]))]
    return {each.name.rpartition(".")[2] for each in marked}


def example(tests: list[Part], neighbour: Part, said: str) -> str:
    """A test that has the neighbour's surroundings, such as its class's `setUp`."""
    short = [test for test in tests if test.owner == neighbour.owner and len(test.text) <= EXAMPLE_CHARS]
    if neighbour in short:
        return neighbour.text
    return closest(short, said).text if short else ""


def in_reply(path: str, code: str, tests: list[Part]) -> list[Part]:
    """The new tests and nothing else: a copy of the tested function would hide the real one."""
    given = found(path, indentation.moved(imports.split_off(code)[1], ""))
    taken, copies = set(map(title, tests)), {_bare(test) for test in tests}
    new = [test for test in given if title(test) not in taken]
    return new or [_renamed(test, taken) for test in given if _bare(test) not in copies]


def _bare(test: Part) -> str:
    return "".join(test.text.split())


def _renamed(test: Part, taken: set[str]) -> Part:
    """A model gives its test the name of the example."""
    joint = "_" if title(test).isidentifier() else " "
    name = next(name for number in count(2) if (name := f"{title(test)}{joint}{number}") not in taken)
    lines = lines_of(test.text.replace(title(test), name, 1))
    return Part(lines, 0, len(lines), name)


def without(tests: list[Part]) -> str:
    """The whole file."""
    lines = list(tests[0].lines)
    for test in reversed(tests):
        lines[: test.end] = lines_of("".join(lines[: test.start]).rstrip("\n") + "\n")
    return "".join(lines)


def inserted(path: str, neighbour: Part, new: list[Part]) -> str:
    """The whole file."""
    is_python = path.endswith(syntax.PYTHON)
    gap = "\n\n" if is_python and not neighbour.owner else "\n"
    texts = [test.text for test in new]
    if is_python:
        texts = [_as_method(text, bool(neighbour.owner)) for text in texts]
    added = "".join(gap + indentation.moved(text, margin(neighbour.lines[neighbour.start])) for text in texts)
    above, below = "".join(neighbour.lines[: neighbour.end]), "".join(neighbour.lines[neighbour.end :])
    return above.removesuffix("\n") + "\n" + added + below


def _as_method(text: str, is_method: bool) -> str:
    """With or without `self`."""
    return PARAMETERS.sub(r"\1self, " if is_method else r"\1", text, count=1).replace("(self, )", "(self)", 1)

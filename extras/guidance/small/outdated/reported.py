"""Put the value from a test runner's report in the place of a literal. A small model often miscopies it."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

PYTEST = re.compile(r"(?m)^> +(assert .* == (.+?))(?:  #.*)?\n(?: +\^+\n)?E +(?:AssertionError: )?assert (.+) == (.+)$")
TAP = re.compile(r"(?ms)^  expected:.*?^(?=  operator: '(?:deep|strict|deepStrict)Equal'|  operator: '==')")
INPUT = re.compile(r"(?<=[( =])\d[\d_.]+(?=[,)])")  # a single digit would be the same by chance
NODE_ASSERTION = re.compile(r"(?m)assert\.\w+\(.*\);?$")


def with_new_value(test: str, report: str, replaced: list[tuple[str, str]]) -> str:
    """The test's new text, or nothing if the report does not say what to replace."""
    with suppress(SyntaxError, ValueError, TypeError):
        for line, written, actual in (*_from_pytest(report), *_from_node(test, report)):
            parts = re.split(rf"(?m){re.escape(line)}(?=$|  #)", test)
            if len(parts) == 2:
                head, _, tail = line.rpartition(written)
                moved = _with_new_inputs(head, replaced)
                return f"{moved}{actual if moved == head else written}{tail}".join(parts)
    return ""


def _with_new_inputs(call: str, replaced: list[tuple[str, str]]) -> str:
    """A test of a threshold needs the new threshold. With only another result, it would check the opposite."""
    numbers = dict(replaced)
    return INPUT.sub(lambda found: numbers.get(found[0], found[0]), call)


def _from_pytest(report: str) -> Iterator[tuple[str, str, str]]:
    """The line, its literal, and the new literal."""
    for line, written, actual, expected in PYTEST.findall(report):
        is_shortened = "..." in actual
        if not is_shortened and ast.literal_eval(written) == ast.literal_eval(expected):
            ast.literal_eval(actual)
            keeps_quotes = '"' not in written or re.search(r"\"|\\'", actual)
            yield line, written, actual if keeps_quotes else actual.replace("'", '"')


def _from_node(test: str, report: str) -> Iterator[tuple[str, str, str]]:
    """Its report has the values in YAML, and not the line."""
    import yaml

    for block in TAP.findall(report):
        with suppress(yaml.YAMLError, KeyError):
            values = yaml.safe_load(block)
            expected, actual = (_with_lists(values[name]) for name in ("expected", "actual"))
            spellings = {(text := json.dumps(expected, ensure_ascii=False)), text.replace('"', "'")}
            lines = NODE_ASSERTION.findall(test)
            found = [(line, each) for line in lines for each in spellings if line.rstrip(";").endswith(f", {each})")]
            if len(found) == 1 and actual is not None:  # which may be an empty list, or undefined
                yield *found[0], json.dumps(actual, ensure_ascii=False)


def _with_lists(value: Any) -> Any:
    """Node prints an array as a mapping from its indexes."""
    if isinstance(value, dict) and list(value) == list(range(len(value))):
        return [_with_lists(each) for each in value.values()]
    return value

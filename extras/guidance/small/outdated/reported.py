"""Put the value from a test runner's report in the place of a literal. A small model often miscopies it."""

import ast
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

PYTEST = re.compile(r"(?m)^> +(assert .* == (.+?))(?:  #.*)?\n(?: +\^+\n)?E +(?:AssertionError: )?assert (.+) == (.+)$")
TAP = re.compile(r"(?ms)^(( +)expected:.*?)^\2operator: '(?:==|(?:deep|strict|deepStrict)Equal)'")
INPUT = re.compile(r"(?<=[( =])\d[\d_.]+(?=[,)])")  # a single digit would be the same by chance
# How Node's assert, Jest, and Chai or Vitest print two values of one line each.
PRINTED = (
    r"^ +actual: (?P<actual>.+),\n +expected: (?P<expected>.+),\n +operator: '(?:==|(?:deep|strict|deepStrict)Equal)'",
    r"^ *(?P<actual>.+) !== (?P<expected>.+)$",
    r"^\+ (?P<actual>\S.*)\n- (?P<expected>\S.*)$",
    r"^ *Expected: (?P<expected>.+)\n *Received: (?P<actual>.+)$",
    r"AssertionError: expected (?P<actual>.+) to (?:be|(?:deeply |strictly )?equal) (?P<expected>.+?)(?: // .*)?$",
)
INEXACT = re.compile(r"…|\.\.\.|\\")  # shortened, or with a backslash that may be no escape
NODE_ASSERTION = re.compile(r"(?:assert\.\w+|expect)\(.*?\);?(?=$| +//)")
BEFORE_THE_VALUE = r"(?:^assert.*, |\)\.(?:toBe|to(?:Strict)?Equal|to\.(?:deep\.)?equal|to\.eql)\()"


def with_new_value(test: str, report: str, replaced: list[tuple[str, str]], failing: list[str]) -> str:
    """The test's new text, or nothing if the report does not say what to replace."""
    with suppress(SyntaxError, ValueError, TypeError):
        for line, written, actual in (*_from_pytest(report), *_from_node(failing, report)):
            parts = re.split(rf"(?m){re.escape(line)}(?=$|  #| +//)", test)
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


def _from_node(failing: list[str], report: str) -> Iterator[tuple[str, str, str]]:
    """JavaScript's runners give the values, and the numbers of the `failing` lines."""
    lines = [assertion for line in failing for assertion in NODE_ASSERTION.findall(line)]
    for expected, actual in (*_in_tap(report), *_printed(report)):
        spellings = {(text := json.dumps(expected, ensure_ascii=False)), text.replace('"', "'")}
        found = [(line, each) for line in lines for each in spellings if _compares_with(line, each)]
        is_alike = isinstance(actual, str) == isinstance(expected, str)  # to YAML, NaN is a text
        if len(found) == 1 and is_alike and actual is not None:  # which may be an empty list, or undefined
            new = json.dumps(actual, ensure_ascii=False)
            has_single_quotes = '"' not in found[0][1] and "'" in found[0][1] and not re.search(r"['\\]", new)
            yield *found[0], new.replace('"', "'") if has_single_quotes else new


def _compares_with(line: str, value: str) -> bool:
    return bool(re.search(rf"{BEFORE_THE_VALUE}{re.escape(value)}\);?$", line))


def _in_tap(report: str) -> Iterator[tuple[Any, Any]]:
    """The expected and the actual value, which are in YAML."""
    import yaml

    for block, _ in TAP.findall(report):
        if "\\" in block or "|-" in block:  # its escapes are not YAML's
            continue
        with suppress(yaml.YAMLError, KeyError):
            values = yaml.safe_load(block)
            yield _with_lists(values["expected"]), _with_lists(values["actual"])


def _printed(report: str) -> Iterator[tuple[Any, Any]]:
    """Numbers, texts and lists of them are written as in Python."""
    for pattern in PRINTED:
        found = re.search(pattern, report, re.MULTILINE)
        if found and not INEXACT.search(found["actual"]):
            with suppress(SyntaxError, ValueError):
                yield ast.literal_eval(found["expected"]), ast.literal_eval(found["actual"])


def _with_lists(value: Any) -> Any:
    """Node prints an array as a mapping from its indexes."""
    if isinstance(value, dict) and list(value) == list(range(len(value))):
        return [_with_lists(each) for each in value.values()]
    return value

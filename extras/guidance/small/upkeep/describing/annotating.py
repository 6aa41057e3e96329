"""Have the model write a function's head with types, and copy only the missing types into the real one."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.upkeep.describing import asking, choosing, evidence
from extras.guidance.small.upkeep.describing.hints import Hints
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Kind, Reading
from extras.guidance.small.upkeep.source import linter, spans
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.spans import Splice
from extras.guidance.small.upkeep.targets import Function, Target
from llm import Agent
from support.text import names

RETURN = "return"  # in the place of a parameter's name, as in `__annotations__`
ONLY_RETURNS = re.compile(
    r"(?i)(?!.*\b(?:param|arg))(?!.*(?:hints|annotations)(?:,| and| incl)).*\breturn[- ](?:type|annot)"
)
# What Python itself prescribes.
FIXED = {
    **{(name, RETURN): "str" for name in ("__repr__", "__str__", "__format__")},
    **{(name, RETURN): "int" for name in ("__len__", "__hash__", "__index__")},
    **{(f"__{name}__", RETURN): "bool" for name in ("bool", "contains", "eq", "ne", "lt", "le", "gt", "ge")},
    **{(name, "other"): "object" for name in ("__eq__", "__ne__")},
}
QUESTION = (
    "Reply with only the `def` line of {}, with a type hint for each parameter and for the result, in a code block."
)
MOST_CORRECTIONS = 2  # of one reply
LIMITS = {"max_tokens": 250, "stop": (":\n  ",)}


@dataclass
class Annotating:
    functions: list[Target]
    only_returns: bool

    def do(self, agent: Agent, draft: Draft) -> Outcome:
        before = {each.path: draft.text(each.path) for each in self.functions[: asking.MOST]}
        outcome = asking.for_each(agent, draft, self.functions, "type hints", partial(self._annotate, agent, draft))
        for path, text in before.items():
            draft.put(path, linter.still_sorted(draft.work.root, path, text, draft.text(path)))
        return outcome

    def _annotate(self, agent: Agent, draft: Draft, target: Target) -> str:
        """If mypy disputes every try, the one with the fewest errors stays: the code may be beyond any type."""
        wanted = _lacking(target, self.only_returns)
        known = {name: hint for name in wanted if (hint := _certain(target, name))}
        if len(known) == len(wanted):
            draft.put(target.path, _with_hints(draft, target, known))
            return ""
        tries: list[tuple[list[str], str]] = []
        fitting = evidence.classes(draft, target)

        def try_out(reply: str) -> None:
            given = _given(reply, target.node.name) | known
            if missing := [name for name in wanted if name not in given]:
                raise Unusable(f"it had no type for {names(missing)}.")
            hints = given = {name: given[name] for name in wanted}
            errors, text = _checked(draft, target, given)
            tries.append((errors, text))
            with suppress(Unusable):
                for _ in range(MOST_CORRECTIONS):
                    if tries[-1][0] and (better := evidence.corrected(hints, tries[-1][0][0], fitting)) != hints:
                        hints = better
                        tries.append(_checked(draft, target, hints))
            if tries[-1][0]:
                written = [f"{name}: {hint}" for name, hint in given.items()]
                raise Unusable(f"{names(written)} is wrong. mypy says: {errors[0]}")

        shown = asking.opening(draft, target)
        if calls := evidence.calls(draft, target):
            shown.append("\n".join(["It is used like this:", *calls]))
        facts = [f"`{name}` is an instance of the class {' or '.join(found)}." for name, found in fitting.items()]
        facts += evidence.namesakes(draft, target, wanted)
        question = " ".join([*facts, QUESTION.format(target.name)])
        try:
            asking.until_usable(agent, shown, question, try_out, **LIMITS)
        except Unusable:
            if not tries:
                raise
        errors, text = min(tries, key=lambda each: len(each[0]))
        draft.put(target.path, text)
        return f"mypy disputes them: {errors[0]}" if errors else ""


def planned(reading: Reading, draft: Draft) -> Annotating | None:
    if not choosing.is_asked_for(reading, Kind.HINTS):
        return None
    only_returns = bool(ONLY_RETURNS.match(reading.about(Kind.HINTS)[0]))
    lacking = [each for each in choosing.chosen(reading, Kind.HINTS, draft) if _lacking(each, only_returns)]
    lacking = [each for each in lacking if "# type: (" not in spans.source_of(draft.text(each.path), each.node)]
    return Annotating(lacking, only_returns) if lacking else None


def _parameters(function: Function) -> list[ast.arg]:
    each = function.args
    return list(filter(None, [*each.posonlyargs, *each.args, each.vararg, *each.kwonlyargs, each.kwarg]))


def _lacking(target: Target, only_returns: bool) -> list[str]:
    function = target.node
    if not isinstance(function, Function):
        return []
    is_bound = target.owner and "staticmethod" not in map(ast.unparse, function.decorator_list)
    has_self = is_bound and (function.args.posonlyargs or function.args.args)
    parameters = [] if only_returns else _parameters(function)[1 if has_self else 0 :]
    return [each.arg for each in parameters if not each.annotation] + ([] if function.returns else [RETURN])


def _certain(target: Target, name: str) -> str:
    function = target.node
    if name != RETURN or (function.name, name) in FIXED:
        return FIXED.get((function.name, name), "")
    gives = [each for each in _own_nodes(function) if isinstance(each, ast.Return) and each.value]
    yields = [each for each in _own_nodes(function) if isinstance(each, ast.Yield | ast.YieldFrom)]
    last = function.body[-1]
    is_a_stub = isinstance(last, ast.Raise | ast.Pass) or isinstance(getattr(last, "value", None), ast.Constant)
    is_a_stub = is_a_stub and not isinstance(last, ast.Assign | ast.AugAssign)
    return "None" if function.name == "__init__" or not (gives or yields or is_a_stub) else ""


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.ClassDef | ast.Lambda):
            yield child
            yield from _own_nodes(child)


def _with_default_none(function: Function) -> set[str]:
    each = function.args
    positional = zip([*each.posonlyargs, *each.args][::-1], each.defaults[::-1], strict=False)
    pairs = [*positional, *zip(each.kwonlyargs, each.kw_defaults, strict=True)]
    return {parameter.arg for parameter, default in pairs if default and ast.unparse(default) == "None"}


def _given(reply: str, name: str) -> dict[str, str]:
    """The types in the reply's head of the function. The request is stopped at its colon."""
    start = re.search(rf"\bdef {name}\(", reply)
    rest = reply[start.start() :].partition("```")[0].rstrip() if start else ""
    for end in re.finditer(r"(?m):|$", rest):
        try:
            (head,) = ast.parse(f"{rest[: end.start()]}: pass").body
        except (SyntaxError, ValueError):
            continue
        assert isinstance(head, ast.FunctionDef)
        given = {each.arg: each.annotation for each in _parameters(head)} | {RETURN: head.returns}
        return {each: ast.unparse(hint) for each, hint in given.items() if hint}
    raise Unusable(f"it had no line `def {name}(...)` that parses.")


def _checked(draft: Draft, target: Target, given: dict[str, str]) -> tuple[list[str], str]:
    """The errors that these types bring and `Any` would not, and the file's new text."""
    text = _with_hints(draft, target, given)
    if errors := evidence.errors(draft, target, text):
        anyway = evidence.errors(draft, target, _with_hints(draft, target, dict.fromkeys(given, "Any")))
        errors = [each for each in errors if each not in anyway]
    is_no_type = any(map(evidence.OF_THE_HINT_ITSELF.search, errors))
    return errors, _with_hints(draft, target, given, is_doubted=True) if is_no_type else text


def _with_hints(draft: Draft, target: Target, given: dict[str, str], is_doubted: bool = False) -> str:
    """The file's new text."""
    assert isinstance(target.node, Function)
    hints, optional = Hints(draft, target), _with_default_none(target.node)
    written = {name: hints.written(hint, name in optional, is_doubted) for name, hint in given.items()}
    return hints.with_imports(_annotated(draft.text(target.path), target.node, written))


def _annotated(text: str, function: Function, hints: dict[str, str]) -> str:
    splices = []
    for each in _parameters(function):
        if each.arg in hints:
            end = spans.of(text, each)[1]
            equals = re.compile(r"[ \t]*=[ \t]*").match(text, end)
            splices.append(
                Splice(end, equals.end() if equals else end, f": {hints[each.arg]}{' = ' if equals else ''}")
            )
    if RETURN in hints:
        pieces: list[spans.Placed] = [
            *_parameters(function),
            *function.args.defaults,
            *filter(None, function.args.kw_defaults),
        ]
        start = max([spans.of(text, function)[0], *(spans.of(text, each)[1] for each in pieces)])
        ends = re.compile(r"#.*|(\))\s*:").finditer(text, start)
        end = next(each.end(1) for each in ends if each[1])
        splices.append(Splice(end, end, f" -> {hints[RETURN]}"))
    return spans.spliced(text, splices)

"""Find the calls in a model's reply: JSON in prose or fences, or the tool-call markup of open models."""

import ast
import json
import re
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from support.model.loose_json import Malformed, Unfinished, read_object

NAME_KEYS = ("action", "tool", "tool_name", "function", "name")
ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "input", "action_input", "tool_input")
THOUGHT_KEYS = ("thought", "plan", "thoughts", "thinking", "reasoning")
CUT_OFF = "it ends before the action is complete"
FOREIGN = "it holds tool-call markup in place of a JSON action"

OPENER = (
    r"<(?:think|thinking|seed:think)>|\[THINK\]|◁think▷|<\|channel>thought|<\|channel\|>analysis(?!\ to=)"
    r"|\A\s*<thought>(?=.*</thought>\s*\S)|\Aanalysis(?=.*assistantfinal)"  # gpt-oss without its special tokens
)
CLOSER = r"</(?:think|thinking|seed:think)>|\[/THINK\]|◁/think▷|<channel\|>"
LANDMARK = re.compile(
    rf"(?P<think>{OPENER}) | (?P<thought>{CLOSER})"
    r"""
      | <function=(?P<xml>[\w.-]+)>
      | (?:\bto=(?:functions\.)?(?P<harmony>[\w.-]+)[^{\n]{0,80}?<\|message\|>
          |(?:<\|tool_call>|<start_function_call>)\s*call:(?P<gemma>[\w.-]+)
          |\[TOOL_CALLS\](?P<mistral>[\w.-]+)\[ARGS\])\s*(?=\{)
      | ```tool_code\s(?P<python>.+?)(?:\n```|(?P<unclosed>\Z))
      | (?P<object>\{(?=\s*(?:["']|\w+\s*:|\w*\Z)))
      | (?P<markup><\|?tool_call|<start_function_call|<function=|\[TOOL_CALLS\]|```tool_code|\bto=functions\.|<invoke\ )
      | (?P<value><arg_value>|<parameter\ name=)
    """,
    re.DOTALL | re.VERBOSE,
)
THINK_END = re.compile(rf"{CLOSER}|<\|end\|>|</thought>|assistantfinal")
CLOSER_ON_ITS_LINE = re.compile(rf"^(?:{CLOSER})", re.MULTILINE)  # as chat templates write it
PARAMETER = re.compile(r"\s*<parameter=([\w-]+)>\n?(.*?)\n?</parameter>(?=\s*(?:<parameter=|</function>))", re.DOTALL)
LONG_VALUE = re.compile(r"""["'](?:\w*content|\w*text|diff|old\w*|new\w*|command|message)["']\s*:\s*["']""")
ATTEMPT = re.compile(r"""[{,]\s*["']?(?:action|tool|tool_name|thought|arguments)["']?\s*:""")
# After an object, these mean that an unescaped quote closed it early.
LEFTOVER = re.compile(r"""["']|\s*,\s*"\w+"\s*:|(?:[^{`]*|\}(?!.*"\s*:).*)"\s*\}\s*(?:```\s*)?\Z""", re.DOTALL)
# Families of tool-call markup, for the models whose exact syntax is not read above.
FOREIGN_MARKUP = re.compile(
    r"""<[^<>\s]{0,20}(?:(?:tool|function|func)[\W_]?(?:call|use|request|code|name|sep)|use_\w*tool|invoke\b)
      | <[|\uff5c][^<>\s]{0,20}(?:tool|function|action|plugin|python_tag|call|DSML)
      | <(?:tool|function|action)(?:\s+name\s*=|=|>\s*[{<])
      | \[(?:TOOL|FUNCTION)_?(?:CALL|REQUEST|USE) | ^functools\[ | ^\W{0,4}Action\ Input\W{0,2}: | \u273fFUNCTION
      | assistantcommentary\ to=
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# A line that starts with a tag or a call, which is markup if it is named after an action.
NAMED_CALL = re.compile(
    r"""^[ \t]*(?:<(?P<tag>[\w-]+)(?:\s*/?>|\s+\w+=)
      | <[\w:|-]+\s+(?:name|tool|action)=["']?(?P<attribute>[\w-]+)
      | \[?(?:functions\.)?(?P<call>\w+)(?:\(\s*\w+\s*=|(?:\[ARGS\])?\{"))""",
    re.MULTILINE | re.VERBOSE,
)
HARMONY = re.compile(r"<\|start\|>assistant|<\|channel\|>final<\|message\|>|<\|(?:end|return)\|>")


class BadReply(Exception):
    """The reply tries to be an action and fails. The message completes "Nothing was run: …"."""


@dataclass
class Call:
    name: str
    arguments: dict[str, Any]
    thought: str = ""


@dataclass
class Reading:
    calls: list[Call] = field(default_factory=list)
    prose: str = ""  # the reply without its thinking; the answer, if there is no call
    problem: str = ""  # a failed attempt that came before any call


def read(text: str, known: Container[str], native: Container[str] | None = None) -> Reading:
    """Read a whole reply. `known` holds the names of the calls, to tell `{"name": …}` from other JSON.

    A model with `native` tools was not asked for JSON, so an object in its prose may be only an example.
    """
    found, begin, at = Reading(), 0, 0
    markup = False
    while True:
        mark = LANDMARK.search(text, at)
        if not mark:
            break
        at = mark.end()
        if mark["think"] and text[begin : mark.start()].strip() in ("", "<|start|>assistant"):
            closed = THINK_END.search(text, at)
            if not closed:
                raise BadReply("the thinking never ends")
            at = begin = closed.end()
        elif mark["thought"] and _ends_thinking(text[begin : mark.start()]):
            # The chat template opened the block, so all that came before was thinking.
            found, begin, markup = Reading(), at, False
        elif mark["think"] and not (found.calls and _is_mentioned_in_thinking(text, mark)):
            closed = THINK_END.search(text, at)
            if not closed and LANDMARK.search(text, at) and not found.calls:
                raise BadReply("the thinking never ends")
            at = closed.end() if closed else len(text)
        elif mark["markup"]:
            markup = markup or text[mark.start() - 1 : mark.start()] != "`"
        elif mark["value"]:
            if markup and not found.calls:  # what follows is an argument, even if it looks like an action
                found.problem = found.problem or FOREIGN
        elif not (mark["think"] or mark["thought"]):
            alone, earlier = _alone(text[begin : mark.start()]), len(found.calls)
            at = _take(text, mark, known, found, alone)
            is_in_prose = mark["object"] and not (alone or markup or earlier)
            if native is not None and is_in_prose and found.calls and found.calls[0].name not in native:
                is_meant = found.calls[0].thought or not text[at:].strip("`\n ")
                if not (is_meant and found.calls[0].name in known):
                    found.calls.clear()
            if not begin and not alone:
                at = _within_thinking(text, mark, at)
    found.prose = HARMONY.sub("", text[begin:]).strip()
    if found.problem or (markup and not found.calls):
        raise BadReply(found.problem or "the tool call is incomplete or malformed")
    if _is_python_call(found.prose, known) or (not found.calls and _has_foreign_markup(found.prose, known)):
        raise BadReply(FOREIGN)
    if not found.calls and _alone(found.prose):
        raise BadReply("it is empty")
    return found


def _ends_thinking(before: str) -> bool:
    """Whether a closing tag after this text is meant as one, and is not being talked about."""
    stands_apart = before.endswith(("\n", "```")) and before.count("```") % 2 == 0
    return stands_apart or not (before.endswith("`") or "<think" in before)


def _is_mentioned_in_thinking(text: str, opener: re.Match[str]) -> bool:
    in_a_sentence = re.search(r"(?:\w |`)\Z", text[max(0, opener.start() - 2) : opener.start()])
    return bool(in_a_sentence and CLOSER_ON_ITS_LINE.search(text, opener.end()))


def _within_thinking(text: str, mark: re.Match[str], end: int) -> int:
    """A stray brace or quote in thinking that the template opened seems to reach to `end`, but ends with it."""
    closer = CLOSER_ON_ITS_LINE.search(text, mark.end(), end)
    if not closer or not mark["object"] or _is_whole_object(text, mark.start()):
        return end
    if LONG_VALUE.search(text, mark.start(), closer.start()):
        raise BadReply("the JSON is invalid, so it is unclear whether a closing tag is part of a string")
    return closer.start()


def _is_whole_object(text: str, start: int) -> bool:
    with suppress(Unfinished, Malformed):
        return bool(read_object(text, start))
    return False


def _is_python_call(prose: str, known: Container[str]) -> bool:
    """As in Llama's `[write(path="a", content="…")]`, whose arguments may hold what looks like an action."""
    named = NAMED_CALL.match(prose)
    return bool(named and named["call"] and named["call"] in known and prose.endswith((")", ")]")))


def _has_foreign_markup(prose: str, known: Container[str]) -> bool:
    """Markup that is quoted as inline code is only being talked about, and a code block may hold any call."""
    prose = re.sub(r"(?<!`)`[^`\n]+`(?!`)", "", prose)
    outside_blocks = re.sub(r"(?<=\S)\s*```.*?```", "", prose, flags=re.DOTALL)
    named = (found["tag"] or found["attribute"] or found["call"] for found in NAMED_CALL.finditer(outside_blocks))
    return bool(FOREIGN_MARKUP.search(prose)) or any(name in known for name in named)


def as_written(text: str, action: dict[str, Any]) -> str:
    """How a reply is kept in the prompt: as it was if it is plain JSON, so that caches hit, else in that form."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        if isinstance(value, dict) and _without_thought(value) == _without_thought(action):
            return text.strip()
    return json.dumps(action, ensure_ascii=False)


def _without_thought(action: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in action.items() if key not in THOUGHT_KEYS}


def _alone(before: str) -> bool:
    return re.fullmatch(r"\s*(?:`{1,3}\w*)?\s*\[?\s*", before[:200]) is not None


def _take(text: str, mark: re.Match[str], known: Container[str], found: Reading, alone: bool) -> int:
    """Add the call that starts at this landmark, if it is one, and return where to go on."""
    name = mark["harmony"] or mark["gemma"] or mark["mistral"]
    start = mark.end() if name else mark.start()
    end, call, problem = len(text), None, ""
    try:
        if mark["xml"]:
            call, end = _xml(text, mark)
        elif mark["unclosed"] is not None:
            problem = CUT_OFF
        elif mark["python"]:
            call, end = _python(mark["python"]), mark.end()
        else:
            value, end = read_object(text, start)
            call = Call(name, value) if name else _call(value, known, alone and not text[end:].strip("`\n ]"))
            if call and LEFTOVER.match(text, end):
                raise BadReply("the JSON is invalid: a quote inside a string is not escaped")
    except Unfinished:
        # Never look inside: a cut-off string may hold what looks like another action.
        if name or alone or ATTEMPT.search(text, start) or re.fullmatch(r"""\{\s*["']?\w*["']?\s*""", text[start:]):
            problem = CUT_OFF
    except Malformed as error:
        end = error.end
        if name or ATTEMPT.search(text, start, end):
            problem = f"the JSON is invalid ({error})"
    except BadReply as error:
        call, problem = None, str(error)
    if problem and not found.calls:
        found.problem = found.problem or problem
    if call:
        found.calls.append(call)
    return end


def _call(value: dict[str, Any], known: Container[str], whole_reply: bool) -> Call | None:
    value = dict(value)
    thoughts = [value.pop(key) for key in THOUGHT_KEYS if key in value]
    thought = str(thoughts[0] or "") if thoughts else ""
    for key in NAME_KEYS:
        name, nested = value.get(key), next((each for each in ARGUMENT_KEYS if each in value), None)
        if isinstance(name, str) and (key == "action" or nested or (name in known and (key != "name" or whole_reply))):
            del value[key]
            arguments = _arguments(value.pop(nested)) if nested else {}
            rest = {k: v for k, v in value.items() if not nested or k not in ("id", "type")}
            thought = str(arguments.pop("thought", None) or thought)
            return Call(name, rest | arguments, thought)
    # One level of wrapping: {"step": {...}}, {"function": {...}}, {"tool_calls": [...]}, {"read": {...}}
    for key, inner in value.items():
        inner = inner[0] if key == "tool_calls" and isinstance(inner, list) and inner else inner
        if isinstance(inner, dict) and key in known and whole_reply and len(value) == 1:
            return Call(key, inner, thought)
        wrapper = key in ("step", "action", "function", "tool_call", "tool_calls", "function_call")
        call = _call(inner, known, whole_reply) if wrapper and isinstance(inner, dict) else None
        if call:
            return Call(call.name, call.arguments, call.thought or thought)
    if whole_reply and (thoughts or value.keys() & {"action", "tool", "path", "command", "content", "message"}):
        raise BadReply("it has no `action`")
    return None


def _arguments(value: Any) -> dict[str, Any]:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            parsed, end = read_object(value, value.index("{"))
        except (Unfinished, Malformed):
            raise BadReply("the arguments are incomplete or not valid JSON") from None
        value = value if value[end:].strip() else parsed
    if value and not isinstance(value, dict):
        raise BadReply("the arguments are not an object")
    return dict(value or {})


def _xml(text: str, mark: re.Match[str]) -> tuple[Call, int]:
    arguments: dict[str, str] = {}
    at, is_tangled = mark.end(), False
    while parameter := PARAMETER.match(text, at):
        name, value, at = parameter[1], parameter[2], parameter.end()
        is_tangled |= arguments.setdefault(name, value) != value or "<function=" in value.partition("</function>")[2]
    closed = re.compile(r"\s*</function>").match(text, at)
    if not closed:
        raise BadReply(CUT_OFF)
    if is_tangled or "</parameter>" in text[closed.end() :].partition("<function=")[0]:
        raise BadReply("its tags do not pair up, so where an argument ends is unclear")
    return Call(mark["xml"], arguments), closed.end()


def _python(source: str) -> Call:
    try:
        node = ast.parse(source.strip(), mode="eval").body
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "print" and node.args:
            node = node.args[0]
        if isinstance(node, ast.Call) and not node.args:
            return Call(ast.unparse(node.func), {str(each.arg): ast.literal_eval(each.value) for each in node.keywords})
    except (SyntaxError, ValueError, TypeError):
        pass
    raise BadReply("the tool_code block is not one call with named, literal arguments")

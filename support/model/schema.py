"""Derive a JSON schema and argument checks from a typed function, and reshape schemas for strict services."""

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, get_args

Schema = dict[str, Any]
TYPES: dict[Any, Schema] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    list[str]: {"type": "array", "items": {"type": "string"}},
}
WRAPPER = "step"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any
    required: bool

    def convert(self, value: Any) -> Any:
        """The value in this parameter's type, where it has only one reading. Markup gives everything as text."""
        if self.kind is int and not isinstance(value, bool) and re.fullmatch(r"-?\d{1,15}(\.0)?", str(value).strip()):
            return int(float(value))
        if self.kind is bool and str(value).strip().lower() in ("true", "false"):
            return str(value).strip().lower() == "true"
        if self.kind == list[str]:
            if isinstance(value, str):
                value = json.loads(value) if re.fullmatch(r'\s*\[\s*".*"\s*\]\s*', value, re.DOTALL) else [value]
            if isinstance(value, list) and all(isinstance(item, str) for item in value):
                return value
        if self.kind is str and isinstance(value, str):
            return value
        raise ValueError(f"`{self.name}` must be of type {TYPES[self.kind]['type']}")


def parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The function's parameters after the first."""
    found = []
    for each in list(inspect.signature(function).parameters.values())[1:]:
        kind = each.annotation
        if isinstance(kind, UnionType):
            (kind,) = (member for member in get_args(kind) if member is not NoneType)
        found.append(Parameter(each.name, kind, each.default is each.empty))
    return found


def record(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def choice(values: list[str]) -> Schema:
    return {"type": "string", "enum": values}


def portable(schema: Schema) -> Schema:
    """For services that want an object at the root and every key required: optional keys become nullable."""
    variants = []
    for variant in schema["anyOf"]:
        properties = {
            name: each if name in variant["required"] else {"anyOf": [each, {"type": "null"}]}
            for name, each in variant["properties"].items()
        }
        variants.append(record(properties, list(properties)))
    return record({WRAPPER: {"anyOf": variants}}, [WRAPPER])


def merged(schema: Schema) -> Schema:
    """For services without `anyOf`: one object with every variant's keys."""
    properties: Schema = {}
    for variant in schema["anyOf"]:
        for name, each in variant["properties"].items():
            known = properties[name] = properties.get(name) or each
            if "enum" in known and "enum" in each:
                properties[name] = choice(list(dict.fromkeys(known["enum"] + each["enum"])))
            elif "enum" in known:
                properties[name] = each
    return record(properties, [name for name in properties if all(name in v["required"] for v in schema["anyOf"])])


def functions(schema: Schema) -> dict[str, Schema]:
    """The same actions as native tools: each name with the schema of its arguments."""
    variants: dict[str, list[Schema]] = {}
    for variant in schema["anyOf"]:
        properties = dict(variant["properties"])
        (name,) = properties.pop("action")["enum"]
        variants.setdefault(name, []).append(record(properties, variant["required"]))
    return {name: merged({"anyOf": each}) for name, each in variants.items()}


def unwrap(text: str) -> str:
    """The flat form of a reply to a portable schema. Any other reply passes through."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, dict) or list(value) != [WRAPPER] or not isinstance(value[WRAPPER], dict):
        return text
    return json.dumps({name: item for name, item in value[WRAPPER].items() if item is not None}, ensure_ascii=False)

"""Derive a JSON schema and argument checks from a typed function, and reshape schemas for strict services."""

import inspect
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Union, get_args, get_origin

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Schema = dict[str, Any]
TYPES: dict[Any, Schema] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    list[str]: {"type": "array", "items": {"type": "string"}},
}
OBJECT: Schema = {"type": "object"}
SCALARS = ("string", "integer", "number", "boolean")
DEEPEST = 6  # levels of a schema that are described. A schema may refer to itself.
WRAPPER = "step"


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Any  # its Python type. Those outside TYPES are left to pydantic.
    required: bool
    given_schema: Schema | None = None  # of a foreign tool's parameter, which has no Python type

    @cached_property
    def _adapter(self) -> "TypeAdapter[Any]":
        from pydantic import TypeAdapter

        return TypeAdapter(self.kind)

    @cached_property
    def schema(self) -> Schema:
        if self.given_schema is not None:
            return self.given_schema
        if self.kind in TYPES:
            return TYPES[self.kind]
        whole = self._adapter.json_schema()
        return inlined(whole, whole)

    def describe(self, with_type: bool) -> str:
        name = self.name if self.required else f"{self.name}?"
        return f"{name}: {type_name(self.schema)}" if with_type else name

    def plain(self, value: Any) -> Any:
        """The value as JSON of this parameter's type, if it has one reading. Markup gives everything as text."""
        if self.kind is int and not isinstance(value, bool) and re.fullmatch(r"-?\d{1,15}(\.0)?", str(value).strip()):
            return int(float(value))
        if self.kind is bool and str(value).strip().lower() in ("true", "false"):
            return str(value).strip().lower() == "true"
        if self.kind == list[str]:
            if isinstance(value, str):
                value = json.loads(value) if re.fullmatch(r'\s*\[\s*(".*")?\s*\]\s*', value, re.DOTALL) else [value]
            if isinstance(value, list) and all(isinstance(item, str) for item in value):
                return value
        if self.kind is str and isinstance(value, str):
            return value
        if self.kind in TYPES:
            raise ValueError(f"`{self.name}` must be of type {TYPES[self.kind]['type']}")
        value = parsed(value, self.schema)
        self._validated(value)
        return value

    def convert(self, value: Any) -> Any:
        """The value as the function takes it: an enum's member, say."""
        return self._validated(self.plain(value))

    def _validated(self, value: Any) -> Any:
        if self.kind in TYPES or self.kind is Any:
            return value
        try:
            return self._adapter.validate_python(value)
        except ValueError:
            raise ValueError(f"`{self.name}` must be of type {type_name(self.schema)}") from None


def parsed(value: Any, schema: Schema) -> Any:
    """Read JSON that came as text, where the schema has no use for text."""
    options = schema.get("anyOf", [schema])
    takes_text = any(each.get("type", "string") == "string" for each in options)
    if isinstance(value, str) and not takes_text:
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def parameters(function: Callable[..., Any], required: tuple[str, ...] = ()) -> list[Parameter]:
    """The function's parameters after the first. One without a type is text."""
    found = []
    for each in list(inspect.signature(function).parameters.values())[1:]:
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        kind = str if each.annotation is each.empty else each.annotation
        if isinstance(kind, str):  # under `from __future__ import annotations`
            kind = eval(kind, getattr(inspect.unwrap(function), "__globals__", {}))
        members = [member for member in get_args(kind) if member is not NoneType]
        if get_origin(kind) in (Union, UnionType) and len(members) == 1:
            kind = members[0]
        found.append(Parameter(each.name, kind, each.default is each.empty or each.name in required))
    return found


def foreign_parameters(schema: Schema) -> list[Parameter]:
    """The parameters in the JSON schema of a tool that is not a Python function."""
    plain = inlined(schema, schema)
    required = plain.get("required", [])
    return [Parameter(name, Any, name in required, each) for name, each in plain.get("properties", {}).items()]


def inlined(schema: Any, root: Schema, depth: int = 0) -> Schema:
    """A schema with only its types, choices and structure, and without references. What is left out accepts more."""
    if not isinstance(schema, dict) or depth > DEEPEST:
        return {}
    if isinstance(schema.get("$ref"), str):
        target: Any = root
        for key in schema["$ref"].split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return inlined(target, root, depth + 1)
    kind = schema.get("type")
    options = schema.get("anyOf") or schema.get("oneOf")
    if isinstance(kind, list):
        options = [schema | {"type": each} for each in kind]
    if isinstance(options, list) and "properties" not in schema:
        found = [inlined(each, root, depth + 1) for each in options]
        found = [each for each in found if each.get("type") != "null"]
        return found[0] if len(found) == 1 else {"anyOf": found}
    plain: Schema = {"type": kind} if isinstance(kind, str) else {}
    if isinstance(schema.get("enum"), list):
        plain["enum"] = schema["enum"]
    elif "const" in schema:
        plain["enum"] = [schema["const"]]
    if "items" in schema:
        plain["items"] = inlined(schema["items"], root, depth + 1)
    if isinstance(schema.get("properties"), dict):
        plain["type"] = "object"
        plain["properties"] = {name: inlined(each, root, depth + 1) for name, each in schema["properties"].items()}
        plain["required"] = schema["required"] if isinstance(schema.get("required"), list) else []
    return plain


def type_name(schema: Schema) -> str:
    """An inlined schema in a few words, as TypeScript would write it."""
    if "enum" in schema:
        return "|".join(json.dumps(each, ensure_ascii=False) for each in schema["enum"])
    if "anyOf" in schema:
        return "|".join(map(type_name, schema["anyOf"]))
    if "items" in schema:
        return f"[{type_name(schema['items'])}]"
    if schema.get("properties"):
        return "{" + ", ".join(each.describe(with_type=True) for each in foreign_parameters(schema)) + "}"
    return str(schema.get("type", "any"))


def _is_flat(schema: Schema) -> bool:
    if schema.get("type") == "array":
        return _is_flat(schema.get("items", {}))
    return schema.get("type") in SCALARS


def strict(schema: Schema) -> Schema:
    """A parameter's schema as every strict mode takes it. An object, or a value of several types, travels as text."""
    if _is_flat(schema):
        return schema
    return {"type": "string", "description": "JSON, written as a string"}


def record(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def choice(values: list[str]) -> Schema:
    return {"type": "string", "enum": values}


def portable(schema: Schema) -> Schema:
    """For services that want an object at the root and every key required: optional keys become nullable."""
    variants = []
    for variant in schema["anyOf"]:
        properties = {name: strict(each) for name, each in variant["properties"].items()}
        for name, each in properties.items():
            # Anthropic takes 16 unions at most, so plain text gets none: there, "" stands for "not given".
            is_plain_text = each["type"] == "string" and "enum" not in each
            if name not in variant["required"] and not is_plain_text:
                properties[name] = {"anyOf": [each, {"type": "null"}]}
        variants.append(record(properties, list(properties)))
    return record({WRAPPER: {"anyOf": variants}}, [WRAPPER])


def merged(schema: Schema) -> Schema:
    """For services without `anyOf`: one object with every variant's keys."""
    properties: Schema = {}
    for variant in schema["anyOf"]:
        for name, given in variant["properties"].items():
            each = strict(given)
            known = properties.setdefault(name, each)
            if known["type"] != each["type"]:
                properties[name] = TYPES[str]  # any argument can be given as text
            elif "enum" in known and "enum" in each:
                properties[name] = known | {"enum": list(dict.fromkeys(known["enum"] + each["enum"]))}
            elif "enum" in known:
                properties[name] = each
    return record(properties, [name for name in properties if all(name in v["required"] for v in schema["anyOf"])])


def functions(schema: Schema) -> dict[str, Schema]:
    """The same actions as native tools: each name with the schema of its arguments."""
    variants: dict[str, list[Schema]] = {}
    for variant in schema["anyOf"]:
        properties = dict(variant["properties"])
        (name,) = properties.pop("action")["enum"]
        required = [each for each in variant["required"] if each != "action"]
        variants.setdefault(name, []).append(record(properties, required))
    return {name: each[0] if len(each) == 1 else merged({"anyOf": each}) for name, each in variants.items()}


def unwrap(text: str) -> str:
    """The flat form of a reply to a portable schema. Any other reply passes through."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, dict) or list(value) != [WRAPPER] or not isinstance(value[WRAPPER], dict):
        return text
    return json.dumps({name: item for name, item in value[WRAPPER].items() if item is not None}, ensure_ascii=False)

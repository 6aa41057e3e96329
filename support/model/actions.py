"""How an action is described to a model, and how the arguments in a reply are checked against that."""

from functools import cached_property
from typing import Any

from support.model import aliases, schema
from support.model.replies import ARGUMENT_KEYS, THOUGHT_KEYS, BadReply

# An argument with one of these names would be taken for a part of the reply itself.
RESERVED = {"action", *THOUGHT_KEYS, *ARGUMENT_KEYS}


class Action:
    name: str
    level: int
    parameters: list[schema.Parameter]
    is_foreign: bool  # its arguments reach it as they were given
    stands_for: frozenset[str]

    @cached_property
    def is_nested(self) -> bool:
        """Whether the arguments go under `arguments` in a reply, instead of beside `action`."""
        return self.is_foreign or any(each.name in RESERVED for each in self.parameters)

    @property
    def json_schema(self) -> schema.Schema:
        """The schema of the arguments."""
        required = [each.name for each in self.parameters if each.required]
        return schema.OBJECT | {
            "properties": {each.name: each.schema for each in self.parameters},
            "required": required,
        }

    def signature(self) -> str:
        return self._signature

    @cached_property
    def _signature(self) -> str:
        if self.is_nested:
            return f"{self.name}(arguments: {{{', '.join(each.describe(with_type=True) for each in self.parameters)}}})"
        described = (each.describe(with_type=each.kind not in schema.TYPES) for each in self.parameters)
        return f"{self.name}({', '.join(described)})"

    def variant(self, thought: bool = True, **narrower: schema.Schema) -> schema.Schema:
        """This action's part of the reply's schema. A foreign schema stays out of it, as a server might refuse it."""
        head = {"thought": schema.TYPES[str]} if thought else {}
        head["action"] = schema.choice([self.name])
        if self.is_nested:
            return schema.record(head | {"arguments": schema.OBJECT}, [*head, "arguments"])
        own = {each.name: narrower.get(each.name, each.schema) for each in self.parameters}
        return schema.record(head | own, [*head, *self.json_schema["required"]])

    @cached_property
    def plain_variant(self) -> schema.Schema:
        """`variant()`, made once and shared by all requests. Do not change it."""
        return self.variant()

    def as_action(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A call of this action as the model writes it."""
        if self.is_nested:
            return {"action": self.name, "arguments": arguments}
        return {"action": self.name, **arguments}

    def check(self, given: dict[str, Any], thought: str = "") -> dict[str, Any]:
        """The arguments under their own names, as JSON of their types. Unknown ones stay, to be named in the result."""
        names = [each.name for each in self.parameters]
        if self.is_nested:
            given = self._unwrapped(given, names, thought)
        elif given.get("action") == self.name:  # a native call that imitates the earlier steps in the prompt
            given = {name: value for name, value in given.items() if name != "action"}
        if "values" not in given and str(given.get("name")) in self.stands_for:  # none, or they came as `arguments`
            values = {key: each for key, each in given.items() if key != "name"}
            if not any(isinstance(each, dict) for each in values.values()):  # it could be `values` by a wrong name
                given = {"name": given["name"], "values": values}
        arguments = dict(given) if self.is_foreign else aliases.arguments(given, names)
        for each in self.parameters:
            value = arguments.get(each.name)
            if value is not None and (each.required or value != "" or self.is_foreign):
                try:
                    arguments[each.name] = each.plain(value)
                except ValueError as error:
                    raise BadReply(f"{error}, in {self.signature()}") from None
            elif each.required and not (self.is_foreign and each.name in arguments):
                raise BadReply(f"`{each.name}` is missing from {self.signature()}")
            elif not self.is_foreign:
                arguments.pop(each.name, None)
        # To pass over `"append": true` would overwrite the file.
        unknown = [name for name in self._unknown(arguments) if arguments[name]]
        if unknown and self.level >= 2:
            raise BadReply(f"{self.signature()} has no argument `{unknown[0]}`")
        return arguments

    def _unwrapped(self, given: dict[str, Any], names: list[str], thought: str) -> dict[str, Any]:
        """A native call wraps `arguments` once more, and the reader of replies takes `thought` for the model's own."""
        if list(given) == ["arguments"] and "arguments" not in names:
            inner = schema.parsed(given["arguments"], schema.OBJECT)
            given = inner if isinstance(inner, dict) else given
        if "thought" in names and thought:
            given = {"thought": thought} | given
        return given

    def _unknown(self, arguments: dict[str, Any]) -> list[str]:
        known = {each.name for each in self.parameters}
        unknown = [name for name, value in arguments.items() if name not in known and value not in (None, "")]
        if self.is_foreign:  # its schema may be open, but a server would pass over `dry_run` for `dryRun`
            return [name for name in unknown if _letters(name) in map(_letters, known)]
        return unknown

    def remark_on_unknown(self, arguments: dict[str, Any]) -> str:
        unknown = ", ".join(f"`{name[:40]}`" for name in self._unknown(arguments)[:8])
        return f"[Not used: {unknown}. The action is {self.signature()}.]" if unknown else ""

    def converted(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Checked arguments as the function takes them."""
        return {each.name: each.convert(arguments[each.name]) for each in self.parameters if each.name in arguments}


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")

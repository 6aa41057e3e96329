"""The names of released versions that have since moved, so that programs written against a release keep working.

Nothing in Tether uses these names. A moved module is found by an import hook. A module that is still in its place
and has lost a name ends with `released.keep(__name__)`.
"""

import sys
from collections.abc import Callable
from functools import reduce, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MODULES = {
    "extras.audit": "extras.workflows.audit",
    "extras.browser": "extras.toolsets.browser",
    "extras.chat": "extras.frontends.chat",
    "extras.commands": "extras.frontends.commands",
    "extras.copies": "extras.workflows.copies",
    "extras.edits": "extras.workflows.edits",
    "extras.flock": "extras.workflows.flock",
    "extras.flock_table": "extras.workflows.flock_table",
    "extras.line_editor": "extras.frontends.line_editor",
    "extras.publish": "extras.workflows.publish",
    "extras.requirements": "extras.workflows.requirements",
    "extras.retro": "extras.frontends.retro",
    "extras.retro_screen": "extras.frontends.retro_screen",
    "extras.roles": "extras.workflows.roles",
    "extras.studio": "extras.workflows.studio",
    "extras.themes": "extras.frontends.themes",
    "extras.web": "extras.frontends.web",
    "extras.worktrees": "extras.workflows.worktrees",
    "support.aliases": "support.model.aliases",
    "support.config": "support.setup.config",
    "support.convert": "support.model.embedded.convert",
    "support.databricks_login": "support.model.databricks_login",
    "support.decoding": "support.model.embedded.decoding",
    "support.describing": "support.console.describing",
    "support.faults": "support.model.faults",
    "support.fragments": "support.conversation.fragments",
    "support.gauge": "support.model.gauge",
    "support.git": "support.workspace.git",
    "support.github": "extras.workflows.github",
    "support.hunks": "support.workspace.hunks",
    "support.install": "support.setup.install",
    "support.journal": "support.conversation.journal",
    "support.keeper": "support.shell.keeper",
    "support.llama": "support.model.embedded.llama",
    "support.loose_json": "support.model.loose_json",
    "support.models": "support.model.embedded.models",
    "support.narrowing": "extras.guidance.tiny.narrowing",
    "support.notes": "support.conversation.context.notes",
    "support.options": "support.setup.options",
    "support.patching": "support.workspace.patching",
    "support.processes": "support.shell.processes",
    "support.programs": "support.shell.programs",
    "support.replies": "support.model.replies",
    "support.sandbox": "support.shell.sandbox",
    "support.scanning": "support.workspace.undo.scanning",
    "support.schema": "support.model.schema",
    "support.services": "support.model.services",
    "support.settings": "support.setup.settings",
    "support.snapshots": "support.workspace.undo.snapshots",
    "support.store": "support.workspace.undo.store",
    "support.syntax": "support.workspace.syntax",
    "support.terminal": "support.console.terminal",
    "support.thoughts": "support.conversation.thoughts",
    "support.tree": "support.workspace.tree",
    "support.undo": "support.workspace.undo.restore",
    "support.wire": "support.model.wire",
    "support.word": "extras.toolsets.word",
    "support.word_reading": "extras.toolsets.word_reading",
}
TINY_AIDS = "remind reminded written worked_examples hint guarded narrow due follow_plan PLANS"
CHROMIUM_SETTINGS = "FLAGS PREFERENCES LONGEST_TMPDIR LOAD_SECONDS STEP_SECONDS"
# A module's functions, classes and constants: where each is now.
NAMES: dict[str, dict[str, str]] = {
    "support.conversation": {
        name: f"support.conversation.state:{name}" for name in ("Conversation", "Turn", "real", "TOKENS", "COUNTS")
    },
    "llm": {
        "extra": "support.released:_extra",
        "act": "support.released:_act",
        "requirements_of": "support.console.session:requirements_of",
        "EXIT_STATUS": "support.conversation.results:EXIT_STATUS",
        "CUT_OFF": "support.conversation.recorder:CUT_OFF",
        "EXAMPLES": "extras.guidance.tiny.examples:EXAMPLES",
        **{name: f"extras.guidance.tiny.aids:{name}" for name in TINY_AIDS.split()},
    },
    "tools": {"perform": "support.released:_perform"},
    "providers": {"CONNECT_SECONDS": "support.model.connection:CONNECT_SECONDS"},
    "support.snapshots": {
        "MOST_BYTES": "support.workspace.undo.keeping:MOST_BYTES",
        "MOST_PATHS": "support.workspace.undo.recording:MOST_PATHS",
    },
    "support.config": {"expand": "support.places:expand"},
    "extras.toolsets.browser": {
        **{name: f"extras.toolsets.browser.chromium:{name}" for name in CHROMIUM_SETTINGS.split()},
        **{name: f"extras.toolsets.browser.scripts:{name}" for name in ("SURVEY", "SETTLE")},
    },
}
# A class's fields: the path that leads from an instance to each.
FIELDS = {
    "llm.Agent": {"talk": "conversation", "tag": "recorder.tag", "listeners": "recorder.listeners"},
    "tools.Workdir": {
        "talk": "conversation",
        "room": "pager.max_result_chars",
        "approver": "gate.approver",
        "fragment": "pager.page",
    },
    "support.wire.Request": {"lasting": "cached_prefix"},
    "providers.Remote": {"dialect": "exchange.dialect", "client": "connection.client", "offered": "listing.offered"},
}
# A function's or a constructor's parameters: what each is called now.
PARAMETERS = {
    "tools.Workdir": {"talk": "conversation"},
    "support.fragments.fragment": {"talk": "conversation"},
    "support.narrowing.known_texts": {"talk": "conversation"},
    "support.wire.Request": {"lasting": "cached_prefix"},
}


def _extra(name: str) -> Any:
    return import_module(f"extras.{name}")


def _find(place: str) -> Any:
    module, _, name = place.partition(":")
    return getattr(import_module(module), name)


def _act(agent: Any, call: Any) -> Any:
    return _find("llm:run_action")(agent, call).text


def _perform(work: Any, chosen: Any, arguments: dict[str, Any]) -> Any:
    return _find("tools:observe")(work, chosen, arguments).text


def _aided(self: Any, aid: str) -> Any:
    return _find("extras.guidance.tiny.aids:aided")(self, aid)


# A class's methods and properties that it no longer has.
METHODS: dict[str, dict[str, Any]] = {
    "llm.Agent": {"aided": _aided, "small": property(lambda agent: agent.guidance.name == "tiny")},
}


class MovedModules:
    """An import hook that answers an old name with the very module that has the new one."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if _moved_to(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(_moved_to(module.__name__))
        keep(module.__name__)


def _moved_to(name: str) -> str:
    package, _, last = name.rpartition(".")
    if package in MODULES:
        return f"{MODULES[package]}.{last}"
    return MODULES.get(name, "")


def install() -> None:
    sys.meta_path.insert(0, MovedModules())


def keep(name: str) -> None:
    """Give a module the names, fields and parameters that it had when it was released under `name`."""
    module = sys.modules[name]
    moved = NAMES.get(name, {})

    def find(attribute: str) -> Any:
        if attribute not in moved:
            raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
        return _find(moved[attribute])

    if moved:
        vars(module)["__getattr__"] = find
    for owner, fields in _rows(FIELDS, name):
        for field, path in fields.items():
            setattr(getattr(module, owner), field, _forwarded(path))
    for owner, methods in _rows(METHODS, name):
        for method, function in methods.items():
            setattr(getattr(module, owner), method, function)
    for owner, renamed in _rows(PARAMETERS, name):
        thing: Any = getattr(module, owner)
        if isinstance(thing, type):
            thing.__init__ = _accepting(vars(thing)["__init__"], renamed)  # type: ignore[misc]
        else:
            setattr(module, owner, _accepting(thing, renamed))


def _rows(table: dict[str, dict[str, Any]], module: str) -> list[tuple[str, dict[str, Any]]]:
    return [(name.rpartition(".")[2], row) for name, row in table.items() if name.rpartition(".")[0] == module]


def _forwarded(path: str) -> property:
    *way, last = path.split(".")
    return property(
        lambda instance: getattr(reduce(getattr, way, instance), last),
        lambda instance, value: setattr(reduce(getattr, way, instance), last, value),
    )


def _accepting(function: Callable[..., Any], renamed: dict[str, str]) -> Callable[..., Any]:
    """The function with its released signature. It takes the new names too."""
    import inspect

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **{renamed.get(name, name): value for name, value in kwargs.items()})

    old_names = {new: old for old, new in renamed.items()}
    signature = inspect.signature(function)
    parameters = [each.replace(name=old_names.get(each.name, each.name)) for each in signature.parameters.values()]
    vars(call)["__signature__"] = signature.replace(parameters=parameters)
    return call

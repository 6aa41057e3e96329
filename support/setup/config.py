"""Stack the layers of settings: defaults, the user's file, the project's file, variables, flags."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from support import files, places, textfile
from support.errors import Failure, UsageError, explain
from support.model import services
from support.model.services import SERVICES
from support.setup.settings import FIELDS, SECRET, Settings, kind_of

SECTION_KEYS = ("endpoint", "key", "model")
ADDED_UP = ("allow", "deny", "mcp", "tools")  # a later layer adds to these lists, and so cannot lift a rule
WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    Path: "a path in quotes",
}
Layer = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """Where requests go, and the one key that may go there."""

    provider: str
    endpoint: str = ""
    key: str | None = None
    model: str | None = None
    query: str = ""


def user_file() -> Path:
    return places.config_home() / "config.toml"


def load(flags: Layer, warn: Callable[[str], None]) -> Settings:
    flags = {name: _checked(name, value, "--" + name.replace("_", "-"), Path.cwd()) for name, value in flags.items()}
    user = _read(user_file())
    sections = {name: user.pop(name) for name in SERVICES if name in user}
    workdir = Path(flags.get("workdir") or user.get("workdir") or ".").resolve()
    if not workdir.is_dir():
        fault = "is not a folder" if workdir.exists() else "does not exist"
        raise UsageError(f"The work folder {workdir} {fault}.")
    project_file = workdir / "tether.toml"
    project = _read(project_file)
    for name in list(project):
        allowed = name in FIELDS and FIELDS[name].metadata.get("project")
        if not allowed or (name == "theme" and not project[name].isalpha()):
            warn(f"{project_file}: a project may not set `{name}`, so it is ignored.")
            del project[name]
    variables = {name: os.environ.get(each.metadata.get("variable", ""), "").strip() for name, each in FIELDS.items()}
    layers = {
        str(user_file()): user,
        str(project_file): project,
        "environment": {name: value for name, value in variables.items() if value},
        "flag": flags,
    }
    settings = _stack(layers, sections)
    if (
        settings.sources.get("model") == str(project_file)
        and target(replace(settings, model=None)).provider == "embedded"
    ):
        warn(f"{project_file}: a project may name a `model` only on an endpoint that you chose, so it is ignored.")
        del project["model"]
        settings = _stack(layers, sections)
    writable = tuple((workdir / path).resolve() for path in settings.writable)
    return replace(settings, workdir=workdir, writable=writable, log=settings.log.absolute())


def _stack(layers: dict[str, Layer], sections: dict[str, dict[str, str]]) -> Settings:
    values: Layer = {}
    sources: dict[str, str] = {}
    for source, layer in layers.items():
        for name in SECTION_KEYS:
            if name in values and _stays_behind(name, layers[sources[name]], layer, values.get("provider", "openai")):
                del values[name], sources[name]
        for name, value in layer.items():
            if name in ADDED_UP and name in values:
                values[name] = tuple(dict.fromkeys(values[name] + value))
                sources[name] += f" and {source}"
            else:
                values[name], sources[name] = value, source
    return Settings(**values, sections=sections, sources=sources)


def _stays_behind(name: str, beside: Layer, layer: Layer, provider_so_far: str) -> bool:
    """What was set beside an endpoint or a provider belongs to it, and stays behind when a layer names another."""
    other_provider = layer.get("provider") not in (None, provider_so_far)
    if other_provider and beside.keys() & {"provider", "endpoint"}:
        return True
    if name == "key" and layer.get("endpoint") and "endpoint" in beside:
        return _host(layer["endpoint"]) != _host(beside["endpoint"])
    return False


def _host(endpoint: str) -> str:
    return services.origin(services.normalise(endpoint))


def _read(path: Path) -> Layer:
    if not path.is_file():
        return {}
    import tomllib

    try:
        raw = tomllib.loads(textfile.load(path))
    except (tomllib.TOMLDecodeError, Failure, OSError) as error:
        hint = " Put a path with backslashes in 'single quotes'." if "\\" in str(error) or "hex" in str(error) else ""
        raise UsageError(f"{path}: {explain(error).removeprefix('TOMLDecodeError: ').rstrip('.')}.{hint}") from None
    layer: Layer = {}
    for written, value in raw.items():
        name = written.replace("-", "_")
        if written in SERVICES and isinstance(value, dict):
            for key in value.keys() - set(SECTION_KEYS):
                hint = " Move it above the first [section]." if key in FIELDS else _nearest(key, SECTION_KEYS)
                raise UsageError(f"{path}: [{written}] has no setting `{key}`.{hint}")
            layer[written] = {
                key: _checked(key, each, f"{path}: {written}.{key}", path.parent) for key, each in value.items()
            }
        elif name in FIELDS:
            layer[name] = _checked(name, value, f"{path}: `{written}`", path.parent)
        else:
            valid = SERVICES if isinstance(value, dict) else FIELDS
            raise UsageError(f"{path}: there is no setting `{written}`.{_nearest(written, valid)}")
    return layer


def _nearest(word: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    return f" The nearest valid one is `{get_close_matches(word.lower(), list(valid), 1, 0)[0]}`."


def _checked(name: str, value: Any, where: str, base: Path) -> Any:
    kind, many = kind_of(name)
    rules = FIELDS[name].metadata
    items = []
    for item in value if many and isinstance(value, list) else [value]:
        if item.__class__ not in {Path: (str,), float: (float, int)}.get(kind, (kind,)):
            raise UsageError(f"{where} must be {WORDS[kind]}" + ("." if name in SECRET else f", not {item!r}."))
        if "choices" in rules and item not in rules["choices"]:
            raise UsageError(f"{where} must be one of {', '.join(rules['choices'])}.{_nearest(item, rules['choices'])}")
        if "least" in rules and not rules["least"] <= item <= rules.get("most", 10**9):
            bound = f"from {rules['least']} to {rules['most']}" if "most" in rules else f"at least {rules['least']}"
            raise UsageError(f"{where} must be {bound}, not {item}.")
        if name in SECRET and not (item.strip().isascii() and item.strip().isprintable()):
            raise UsageError(f"{where} holds a character that no key has. Copy it again.")
        if kind is Path:
            # A writable place that is relative lies in the work folder, which is not known yet.
            item = Path(places.expand(item)) if name == "writable" else base / places.expand(item)
        items.append(item.strip() if name in SECRET else item)
    return tuple(items) if many else items[0]


def target(settings: Settings, choice: str | None = None, current: Target | None = None) -> Target:
    """Where the settings point, or where `PROVIDER`, `PROVIDER:MODEL` or `MODEL` does."""
    provider = settings.provider
    if not provider:
        remote = settings.endpoint or (settings.key and not (settings.model or "").endswith(".gguf"))
        provider = "openai" if remote else "embedded"
    if choice is None:
        return _primary(settings, provider)
    name, _, model = choice.partition(":")
    if name not in SERVICES:
        current = current or _primary(settings, provider)
        is_served = current.provider != "embedded" and "/" not in choice and not os.path.exists(choice)
        if is_served or not choice.endswith(".gguf"):  # llama-server names a model after its file
            return replace(current, model=choice)
        name, model = "embedded", choice
    # The name of the provider that we started with leads back there, unless its section points elsewhere.
    back = name == provider and "endpoint" not in settings.sections.get(name, {})
    chosen = _primary(settings, name) if back else _by_section(settings, name)
    return replace(chosen, model=model or chosen.model)


def _by_section(settings: Settings, provider: str) -> Target:
    service, section = SERVICES[provider], settings.sections.get(provider, {})
    endpoint = section.get("endpoint") or os.environ.get(service.endpoint_variable) or service.endpoint
    key = os.environ.get(service.key_variable, "").strip() or section.get("key")
    if provider == "openai" and "endpoint" in section and services.maker_at(services.normalise(endpoint)) != "openai":
        key = section.get("key")
    address = endpoint and services.normalise(endpoint)
    return Target(provider, address, key, section.get("model"), services.query_of(endpoint))


def _primary(settings: Settings, provider: str) -> Target:
    own = _by_section(settings, provider)
    # The section's model is more specific than the one at the top of the same file.
    general = settings.sources.get("model") == str(user_file()) and settings.provider
    model = (own.model or settings.model) if general else (settings.model or own.model)
    if provider == "embedded":
        return Target(provider, model=model)
    if not settings.endpoint and not settings.provider:
        return Target(provider, services.GATEWAY, settings.key, settings.model or services.GATEWAY_MODEL)
    key_source = settings.sources.get("key", "flag")
    if not settings.endpoint:
        # A key that stands alone in the environment or a file is the gateway's; it does not go to a maker.
        meant = key_source in ("flag", settings.sources.get("provider"))
        return replace(own, key=(settings.key if meant else None) or own.key, model=model)
    endpoint = services.normalise(settings.endpoint)
    same_host = bool(own.endpoint) and services.origin(own.endpoint) == services.origin(endpoint)
    maker = services.maker_at(endpoint)
    is_own = same_host or provider != "openai"
    made_for = None  # the key of the service at this address
    if is_own:
        is_from_variable = os.environ.get(SERVICES[provider].key_variable, "").strip()
        stays_behind = not same_host and not is_from_variable and "endpoint" in settings.sections.get(provider, {})
        made_for = None if stays_behind else own.key
    elif maker:
        made_for = _by_section(settings, maker).key
    key = (settings.key or made_for) if key_source == "flag" else (made_for or settings.key)
    return Target(provider, endpoint, key, model if is_own else settings.model, services.query_of(settings.endpoint))


def report(settings: Settings) -> str:
    """Each value with its source. Keys are masked whatever their length."""
    rows = [(name, getattr(settings, name), settings.sources.get(name, "default")) for name in FIELDS]
    for provider, section in settings.sections.items():
        rows += [(f"{provider}.{name}", value, str(user_file())) for name, value in section.items()]
    lines = []
    for name, value, source in rows:
        shown = '"********"' if value and name.rpartition(".")[2] in SECRET else toml(value)
        lines.append(f"{f'{name} = {shown}':<44} # {source}")
    return "\n".join(lines)


def toml(value: Any) -> str:
    import json

    return "(not set)" if value is None else json.dumps(value, default=str, ensure_ascii=False)


def write_template() -> Path | None:
    """Write the user's file, all of it comments, unless there is one."""
    if os.path.lexists(user_file()):
        return None
    lines = ["# Tether's settings. Remove the # before a line to set it; `--show-config` prints what holds.", ""]
    for name, each in FIELDS.items():
        example = {bool: "true", int: "4096" if name == "context" else "4", float: "0.2"}.get(kind_of(name)[0], '""')
        lines += [
            f"## {each.metadata['help']}",
            f"# {name} = {example if each.default is None else toml(each.default)}",
            "",
        ]
    lines += ["## A section for each provider, after all other settings:", "# [ollama]", '# model = "qwen3:8b"', ""]
    places.private(user_file().parent)
    files.write(user_file(), "\n".join(lines).encode(), 0o600)
    return user_file()

"""Read the `mcpServers` JSON that other agents and editors use."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from support import textfile
from support.errors import Failure, UsageError, explain
from support.masking import KEY_VARIABLES
from support.setup import conventions
from support.setup.settings import Settings
from support.text import one_line

VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
HTTP_TYPES = ("http", "streamable-http", "streamableHttp", "streamable_http")
START_SECONDS, CALL_SECONDS = 20, 60


@dataclass(frozen=True)
class Entry:
    """One server. It has a `command` or a `url`."""

    name: str
    written: dict[str, Any]  # as the file has it, with no variable filled in
    from_project: bool
    command: tuple[str, ...]
    env: dict[str, str]
    cwd: str
    url: str
    headers: dict[str, str]
    start_seconds: float
    call_seconds: float
    warnings: tuple[str, ...]


@dataclass
class Entries:
    root: Path
    by_name: dict[str, Entry] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # why a server or the project's file is left out

    def add(self, servers: dict[str, Any], source: str, variables: dict[str, str] | None, from_project: bool) -> None:
        for name, written in servers.items():
            if isinstance(written, dict) and (written.get("disabled") is True or written.get("enabled") is False):
                self.by_name.pop(name, None)
                continue
            try:
                self.by_name[name] = _entry(name, written, variables, from_project)
            except Failure as error:
                self.problems.append(f"The MCP server {one_line(name, 60)} of {source} is left out: {error}")


def gather(settings: Settings, variables: dict[str, str]) -> Entries:
    """The project's servers, the user's and the editor's. Of two with one name, the later counts."""
    found = Entries(settings.workdir.resolve())
    project_file = found.root / conventions.PROJECT_SERVERS
    if conventions.has_servers(found.root) and project_file not in map(Path.resolve, settings.mcp):
        try:
            found.add(_read(project_file), conventions.PROJECT_SERVERS, variables, from_project=True)
        except UsageError as error:
            found.problems.append(f"{error} Its servers are left out.")
    for path in settings.mcp:
        found.add(_read(path), str(path), variables, from_project=False)
    found.add(settings.editor_servers, "the editor", None, from_project=False)
    return found


def _read(path: Path) -> dict[str, Any]:
    try:
        whole = json.loads(textfile.load(path))
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}, is not valid JSON: {error.msg}.") from None
    except (Failure, OSError, RecursionError) as error:
        raise UsageError(f"Cannot read the MCP servers in {path}: {explain(error).rstrip('.')}.") from None
    servers = whole.get("mcpServers", whole.get("servers")) if isinstance(whole, dict) else None
    if not isinstance(servers, dict):
        raise UsageError(f'{path} must have the form {{"mcpServers": {{"NAME": {{"command": ...}}}}}}.')
    return servers


def _entry(name: str, written: Any, variables: dict[str, str] | None, from_project: bool) -> Entry:
    """With `variables` of None, every text is taken as it stands."""
    if not isinstance(written, dict) or bool(written.get("command")) == bool(written.get("url")):
        raise Failure("it needs either `command` or `url`.")
    kind = written.get("type")
    if kind not in (None, "stdio", *HTTP_TYPES):
        raise Failure(f"its type is `{one_line(str(kind), 30)}`, and Tether speaks `stdio` and `http` (streamable).")
    warnings = []

    def fill(found: re.Match[str]) -> str:
        variable, default = found.groups()
        value = (variables or {}).get(variable)
        if default is not None:
            return value or default
        if value is None:
            why = "is one of Tether's own keys, which no server gets" if variable in KEY_VARIABLES else "is not set"
            warnings.append(f"The MCP server {name} names the variable {variable}, which {why}.")
            return found[0]
        return value

    def text(value: Any, key: str) -> str:
        if not isinstance(value, str | int | float):
            raise Failure(f"`{key}` must hold text.")
        plain = value if isinstance(value, str) else json.dumps(value)
        return plain if variables is None else VARIABLE.sub(fill, plain)

    def table(key: str) -> dict[str, str]:
        given = written.get(key) or {}
        if not isinstance(given, dict):
            raise Failure(f"`{key}` must be an object of names and values.")
        return {each: text(value, key) for each, value in given.items()}

    arguments = written.get("args") or []
    if not isinstance(arguments, list):
        raise Failure("`args` must be a list.")
    command = []
    if written.get("command"):
        command = [text(written["command"], "command"), *(text(each, "args") for each in arguments)]
    env, headers = table("env"), table("headers")
    cwd, url = text(written.get("cwd") or ".", "cwd"), text(written.get("url") or "", "url")
    seconds = _seconds(written, "startupTimeout", START_SECONDS), _seconds(written, "timeout", CALL_SECONDS)
    return Entry(name, written, from_project, tuple(command), env, cwd, url, headers, *seconds, tuple(warnings))


def _seconds(written: dict[str, Any], key: str, default: float) -> float:
    """Some agents write seconds here and others milliseconds."""
    value = written.get(key, default)
    if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
        raise Failure(f"`{key}` must be a number of seconds above 0.")
    return value / 1000 if value >= 1000 else value

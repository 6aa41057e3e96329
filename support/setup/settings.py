"""Every setting, with its type, default and help. Flags, settings files and the reference derive from this class."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args

from support.model.services import SERVICES
from support.model.wire import Reply

AIDS = (
    *("prompt", "examples", "no-thought", "paths", "no-early-final", "greedy"),
    *("plan", "hints", "old", "reminder", "guards"),
)
GUIDANCE = ("auto", "none", "small", "tiny")
TINY_MODEL, SMALL_MODEL = 10**9, 15 * 10**9  # parameters
SECRET = ("key", "webhook_secret")


def setting(default: Any, text: str, **more: Any) -> Any:
    """`project=True` lets a project's tether.toml set it; `least`, `most` and `choices` bound it."""
    return field(default=default, metadata={"help": text, **more})


@dataclass
class Settings:
    workdir: Path = setting(Path(), "the work folder (default: the current one)", alias="--workspace")
    provider: str | None = setting(None, "the kind of service", choices=tuple(SERVICES))
    endpoint: str | None = setting(None, "the address of the API", variable="LLM_ENDPOINT")
    key: str | None = setting(None, "the API key", variable="LLM_API_KEY")
    model: str | None = setting(
        None, "a model's name, a .gguf file or a Hugging Face repository", variable="LLM_MODEL", project=True
    )
    fallback: str | None = setting(None, "PROVIDER[:MODEL] to go on with when the first keeps failing")
    native_tools: bool = setting(False, "offer the actions as native tools instead of a schema")
    small_model: bool | None = setting(None, "the aids for a model of under 1B parameters, as --guidance tiny")
    small_model_without: tuple[str, ...] = setting((), "switch off one aid of --small-model", choices=AIDS)
    threads: int | None = setting(None, "CPU threads of the embedded model (default: the idle cores)", least=1)
    gpu_layers: int = setting(-1, "layers of the embedded model on the GPU; -1 is all", least=-1)
    retries: int = setting(6, "times to repeat a request after a passing fault", least=0, project=True)
    stall_seconds: int = setting(300, "silence after which a request counts as failed", least=1, project=True)

    trust_level: int = setting(2, "ask above this level: 0 reading, 1 web, 2 edits, 3 shell", least=0, most=3)
    sandbox: str = setting("auto", "the shell's sandbox", choices=("auto", "require", "off", "bubblewrap", "landlock"))
    writable: tuple[Path, ...] = setting((), "one more place where commands may write")
    network: bool = setting(True, "let commands and webgrep use the network")
    webdriver: bool = setting(False, "offer the browser tool")

    max_steps: int = setting(100, "steps a task", least=1, project=True)
    max_turns: int = setting(5, "turns of the coach loop", least=1, project=True)
    context: int | None = setting(None, "the window in tokens (default: ask the server)", least=1024, project=True)
    temperature: float | None = setting(None, "the player's temperature (default: the server's)", least=0, most=2)
    max_tokens: int = setting(8192, "the player's reply budget", least=16, project=True)
    coach_temperature: float | None = setting(None, "the coach's temperature", least=0, most=2)
    coach_max_tokens: int = setting(4096, "the coach's reply budget", least=16, project=True)
    summary_temperature: float | None = setting(None, "the temperature of summaries", least=0, most=2)
    summary_max_tokens: int = setting(1024, "the budget of a summary", least=16, project=True)
    audit_temperature: float | None = setting(0.0, "the audit's temperature", least=0, most=2)
    audit_max_tokens: int = setting(8192, "the audit's reply budget", least=16, project=True)

    agent: str | None = setting(None, "the role to work in: agents/NAME.md or a built-in")
    check: str | None = setting(None, "a command that must pass before a task ends, or a coach approves")
    coach_model: str | None = setting(None, "[PROVIDER:]MODEL for the coach")
    acd: bool = setting(False, "move each finished task out of the prompt, into a fragment")
    auto_memory: bool = setting(False, "after a task, ask the model whether something is worth remembering")

    json: bool = setting(False, "print events as JSON lines on standard output", alias="--machine")
    log: Path = setting(Path("thoughts.log"), "where the readable log goes")
    quiet: bool = setting(False, "write no such log")
    show_prompt: bool = setting(False, "show what is sent to the model", project=True)
    show_code: bool = setting(False, "show diffs and results whole", project=True)
    theme: str = setting("green", "the colours of --retro: green, amber, dracula or a file", project=True)
    port: int = setting(0, "the port of --web; 0 is any free one", least=0, most=65535)
    webhook_secret: str | None = setting(None, "the secret of the push webhook", variable="LLM_WEBHOOK_SECRET")

    # Not settings: the [provider] tables of the user's file, and where each value came from.
    sections: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False)

    # New settings go at the end, since a program may pass the others by position.
    guidance: str = setting("auto", "the help that the model gets, by its size", choices=GUIDANCE)
    think: int | None = setting(None, "tokens that the embedded model may think before a reply", least=0, project=True)
    verify: bool | None = setting(
        None, "ask once for tests after a change, or why nothing changed (default: small models)"
    )
    after_edit: str | None = setting(None, "a formatter or linter to run on the files of each edit")
    attempts: int = setting(
        1, "with --check: undo a failed attempt and start afresh, up to N in all", least=1, project=True
    )
    allow: tuple[str, ...] = setting((), "a rule, such as `git diff`, for commands that run without asking")
    deny: tuple[str, ...] = setting((), "a rule for commands that are always refused", project=True)
    setup: str | None = setting(None, "a command that prepares each new worktree of --studio and --flock")
    mcp: tuple[Path, ...] = setting((), "a JSON file of MCP servers")
    tools: tuple[Path, ...] = setting((), "a Python file of your own @tool functions")
    price_in: float | None = setting(None, "the price of a million prompt tokens, to show the cost", least=0)
    price_out: float | None = setting(None, "the price of a million reply tokens", least=0)
    keep_days: int | None = setting(None, "delete conversations unused for this many days (default: never)", least=1)

    # Not a setting either: the servers that an editor passes with --acp, as the entries of `mcpServers`.
    editor_servers: dict[str, Any] = field(default_factory=dict, repr=False)
    original: Path | None = None  # nor is this: the folder of which the work folder is a copy

    def keys(self) -> list[str | None]:
        return [self.key, self.webhook_secret, *(section.get("key") for section in self.sections.values())]

    def guidance_for(self, parameters: int | None) -> str:
        """The module in extras/guidance for a model of this size, or `none`. A server does not tell the size."""
        name = self.guidance
        if self.small_model:
            name = "tiny"
        elif name == "auto" and parameters and parameters < SMALL_MODEL and self.small_model is None:
            name = "tiny" if parameters < TINY_MODEL else "small"
        if name in ("auto", "none"):
            return "verifying" if self.verify else "none"
        return name

    def cost(self, reply: Reply) -> float | None:
        """What the server says that a request cost, or else what the user's prices make it."""
        if reply.cost is not None or (self.price_in is None and self.price_out is None):
            return reply.cost
        return (reply.prompt_tokens * (self.price_in or 0) + reply.completion_tokens * (self.price_out or 0)) / 1e6

    def budget(self, job: str) -> tuple[float | None, int]:
        """The temperature and the reply budget of `player`, `coach`, `summary` or `audit`."""
        prefix = "" if job == "player" else f"{job}_"
        return getattr(self, f"{prefix}temperature"), getattr(self, f"{prefix}max_tokens")


FIELDS = {each.name: each for each in fields(Settings) if each.metadata}


def kind_of(name: str) -> tuple[Any, bool]:
    """A setting's type, and whether it is a list of them."""
    kind = FIELDS[name].type
    if isinstance(kind, UnionType):
        return next(member for member in get_args(kind) if member is not NoneType), False
    return (get_args(kind)[0], True) if get_args(kind) else (kind, False)

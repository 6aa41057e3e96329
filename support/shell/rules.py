"""Rules: the first words of the commands that run unasked, or that are always refused."""

import json
import re
import shlex
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from support import files, places
from support.errors import Failure, UsageError
from support.setup.settings import Settings
from support.shell import command_line
from support.shell.command_line import Words

VERSION = 1
SAVING = threading.Lock()  # the parts of a flock share one file
ALSO_COMMANDS = {"ls", "read", "grep", "diff", "mypy", "tldr"}  # as rules, these mean the programs and not the tools
SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "fish"}
# These run the command that follows them. Each comes with those of its options that take a value.
WRAPPERS: dict[str, set[str]] = {
    **{name: set() for name in ("nohup", "command", "builtin", "setsid")},
    "sudo": {"-u", "-g", "-C", "-D", "-p", "-T", "--user", "--group"},
    "doas": {"-u", "-C"},
    "env": {"-u", "-C", "--unset", "--chdir"},
    "xargs": {"-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"},
    "time": {"-f", "-o"},
    "timeout": {"-s", "-k", "--signal", "--kill-after"},
    "nice": {"-n"},
    "exec": {"-a"},
}
OPTIONS_WITH_A_VALUE = {"-C", "-c", "-u", "-n", "-I", "-s", "-k", "--git-dir", "--work-tree", "--prefix"}
# After these, a rule goes on to the next word: `git diff`, `npm run test`, `python -m pytest`.
TAKE_A_SUBCOMMAND = {
    *("git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "pip", "pip3", "uv", "poetry", "pipenv", "bundle"),
    *("dotnet", "mvn", "gradle", "./gradlew", "make", "just", "docker", "kubectl", "gh", "composer", "swift", "npx"),
    *("terraform", "brew", "conda", "rake", "mix", "python", "python3", "node", "ruby", "perl", "php"),
}
GO_ON = {"run", "-m", "exec", "compose", "pr", "issue", "pip"}
# No rule is proposed that starts with one of these: it would cover any command, or harm that undo cannot take back.
TOO_WIDE = {
    *SHELLS,
    *WRAPPERS,
    *("eval", "source", ".", "trap", "alias", "hash", "printf", "read", "find", "awk", "sed", "watch", "su", "chroot"),
    *("rm", "rmdir", "mv", "cp", "ln", "tee", "dd", "shred", "truncate", "chmod", "chown", "kill", "pkill", "killall"),
    *("curl", "wget", "ssh", "scp", "rsync", "nc", "aws", "gcloud", "az", "psql", "mysql", "apt", "apt-get"),
    *("push", "publish", "deploy", "reset", "clean", "config", "checkout", "restore", "rebase", "branch", "stash"),
    *("delete", "destroy", "apply", "merge", "api", "dlx", "install", "uninstall", "unpublish", "yank", "repo"),
    *("tag", "remote", "worktree", "submodule", "reflog", "gc", "prune", "update-ref", "filter-branch"),
}


def words_of(rule: str) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(rule))
    except ValueError as error:
        raise UsageError(f"The rule `{rule}` cannot be read: {error}.") from None
    if not words or any(word in ("*", "&&", "||", "|", ";") or word.endswith(":*") for word in words):
        raise UsageError(f"`{rule}` is no rule. A rule is the first words of one command, such as `git diff`.")
    return words


def _first_match(command: Words, rules: Iterable[str]) -> str | None:
    for rule in rules:
        words = words_of(rule)
        if command[: len(words)] == words:
            return rule
    return None


def covers(line: str, rules: Sequence[str]) -> bool:
    """Whether every command in the line starts with a rule, and the line does nothing else."""
    if not rules:
        return False
    found = command_line.read(line)
    return found.is_plain and bool(found.commands) and all(_first_match(each, rules) for each in found.commands)


def forbidding(line: str, rules: Sequence[str]) -> str | None:
    """The first rule that any command in the line starts with, also behind `sudo`, `xargs` or `bash -c`."""
    if not rules:
        return None
    for command in command_line.as_written(line):
        for reading in _readings(command):
            rule = _first_match(reading, rules)
            if rule:
                return rule
    return None


def _readings(command: tuple[str, ...]) -> Iterator[Words]:
    """The command as it is written, without its folder and leading options, and each command that it runs."""
    if not command or command[:2] in (("command", "-v"), ("command", "-V")):  # which only looks a program up
        return
    program, arguments = command[0].rpartition("/")[2], command[1:]
    operands = without_leading_options(arguments, OPTIONS_WITH_A_VALUE)
    yield from (command, (program, *arguments), (program, *operands))
    if program in WRAPPERS:
        wrapped = without_leading_options(arguments, WRAPPERS[program])
        has_variable_duration = program == "timeout" and wrapped and wrapped[0].startswith("$")
        yield from _readings(wrapped[1:] if has_variable_duration else wrapped)
    if program == "find":
        for index, word in enumerate(arguments):
            if word in ("-exec", "-execdir"):
                yield from _readings(arguments[index + 1 :])
    scripts = []
    if program == "eval":
        scripts = [" ".join(arguments)]
    elif program in SHELLS:
        values = {word for option, word in pairwise(arguments) if re.fullmatch(r"-[a-z]*[oO]", option)}  # -o pipefail
        scripts = [word for word in arguments if word not in values and not word.startswith("-")][:1]
    for script in scripts:
        for inner in command_line.as_written(script):
            yield from _readings(inner)


def without_leading_options(words: tuple[str, ...], with_a_value: set[str]) -> tuple[str, ...]:
    """Without options, and without the assignments and durations that `env` and `timeout` take."""
    while words and re.match(r"-|\w+=|\d", words[0]):
        words = words[2:] if words[0] in with_a_value else words[1:]
    return words


def propose(line: str, known: Sequence[str] = ()) -> tuple[str, ...]:
    """The further rules that would cover the line. None if no rules could, or if one of them would be too wide."""
    found = command_line.read(line)
    proposed = [_rule_for(command) for command in found.commands if not _first_match(command, known)]
    if not found.is_plain or not all(proposed):
        return ()
    return tuple(dict.fromkeys(proposed))


def _rule_for(command: Words) -> str:
    words: list[str] = []
    for word in command:
        name = (word or "").rpartition("/")[2]
        if not word or name in TOO_WIDE or (word.startswith("-") and word != "-m") or re.search(r"[*?\s]", word):
            return ""
        words.append(word)
        program = re.sub(r"\.\d+$", "", name)  # python3.12
        if not {word, program} & TAKE_A_SUBCOMMAND and (len(words) == 1 or word not in GO_ON):
            return shlex.join(words)
    return ""


def mcp_tool_name(name: str) -> str:
    """`server__tool` in the letters that every service takes. An underscore stands for a dot and the like."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def _state_for(root: Path) -> Path:
    """A studio run, flock or audit works in STATE/copies/ID/tree, and has the rules of the folder with that STATE."""
    home = places.state_home()
    if root.is_relative_to(home.resolve()):
        match root.relative_to(home.resolve()).parts:
            case (original, "copies", _, "tree", *_):
                return home / original
    return places.state_of(root)


class Rules:
    """All the rules of one work folder: those in the settings, and those that the user saved at a question.

    A question is about a command line or, if `line` is empty, about the tool as a whole.
    """

    def __init__(self, root: Path, settings: Settings) -> None:
        self.settings = settings
        self.file = _state_for(root) / "rules.json"  # in the user's state, where no project can write
        for rule in (*settings.allow, *settings.deny):
            words_of(rule)

    def allowed(self) -> list[str]:
        if self.settings.trust_level == 0:  # where every change asks, whatever was answered before
            return list(self.settings.allow)
        return [*self.settings.allow, *self.saved()]

    def denying(self, tool: str, line: str) -> str | None:
        denied = {mcp_tool_name(rule) if "__" in rule else rule for rule in self.settings.deny}
        if tool in denied and tool not in ALSO_COMMANDS:
            return tool
        return forbidding(line, self.settings.deny) if line else None

    def allow(self, tool: str, line: str) -> bool:
        return covers(line, self.allowed()) if line else tool in self.allowed()

    def propose(self, tool: str, line: str) -> tuple[str, ...]:
        if self.settings.trust_level == 0:
            return ()
        return propose(line, self.allowed()) if line else (tool,)

    def saved(self) -> list[str]:
        if not self.file.exists():
            return []
        try:
            stored = json.loads(self.file.read_bytes())
            if stored["version"] > VERSION:
                raise Failure(f"The rules in {self.file} were saved by a newer Tether. Update, or delete that file.")
            if not isinstance(stored["allow"], list):
                raise TypeError
            return [shlex.join(words_of(rule)) for rule in stored["allow"]]
        except (ValueError, KeyError, TypeError, AttributeError, UsageError):
            raise Failure(f"The saved rules are damaged. Delete {self.file} to go on without them.") from None

    def save(self, rules: Iterable[str]) -> None:
        with SAVING:
            self._store([*self.saved(), *(shlex.join(words_of(rule)) for rule in rules)])

    def remove(self, rule: str) -> str:
        """Remove a saved rule, given by its words or by its number in the listing, and return it."""
        rules = self.saved()
        by_number = {str(number): each for number, each in enumerate(rules, 1)}
        wanted = by_number.get(rule.strip()) or shlex.join(words_of(rule))
        if wanted not in rules:
            raise UsageError(f"No rule `{rule.strip()}` is saved for this folder.")
        self._store([each for each in rules if each != wanted])
        return wanted

    def _store(self, rules: list[str]) -> None:
        places.private(self.file.parent)
        stored = {"version": VERSION, "allow": list(dict.fromkeys(rules))}
        files.write(self.file, json.dumps(stored, indent=2).encode() + b"\n", 0o600)

    def listing(self) -> str:
        """Every rule that holds here, for a person to read."""
        lines = [f"{number}. allow {rule} (saved for this folder)" for number, rule in enumerate(self.saved(), 1)]
        lines += [f"allow {rule} (from an option or a settings file)" for rule in self.settings.allow]
        lines += [f"deny {rule} (from an option or a settings file)" for rule in self.settings.deny]
        return "\n".join(lines) or "There are no rules."

"""The command line."""

import argparse
import shlex
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from support import VERSION
from support.errors import UsageError
from support.setup import conventions, install
from support.setup.settings import FIELDS, SECRET, Settings, kind_of

EPILOG = "Exit status: 0 answered, 1 failed, 2 bad usage, 3 stopped at a limit or not approved, 130 interrupted."
LONGEST_TASK = 4_000_000  # characters, or about a million tokens
SHELLS = ("bash", "zsh", "tcsh")
SHORT_HELP = """\
Tether is a coding agent. It works inside one folder, in a sandbox, with undo.

  tether                                   chat; /help lists its commands
  tether "Fix the bug in @src/cart.py"     do one task
  cat build.log | tether "Why did this fail?"
  tether "Add --csv" --check "pytest -q" --allow pytest

The task
  --workdir PATH      the work folder (default: the current one)
  --attach PATH       put a file or an image into the task; - is standard input
  --check COMMAND     a command that must pass before the task ends
  --resume [ID]       go on with a conversation; --history lists them
  --undo, --redo      take back the last task's changes, or make them again
What runs without asking
  --trust-level N     0 reading, 1 also the web, 2 also edits (default), 3 all
  --allow RULE        commands that start so, such as "git diff"; --deny RULE
  --writable PATH     one more place where commands may write
The model
  --provider NAME, --endpoint URL, --model NAME; --doctor tries them
Other ways to work
  --web, --retro, --autonomous, --studio run, --flock N, --audit, --json

--help-all lists every option. --completion SHELL prints shell completion.
"""


@dataclass(frozen=True)
class Extra:
    """A front end or a workflow: the module whose `main(agent, args, terminal)` runs, and its flag's help."""

    module: str
    help: str
    argument: dict[str, Any] = field(default_factory=lambda: {"action": "store_true"})  # for argparse


STUDIO_STEPS = ("run", "status", "accept", "discard")
EXTRAS = {
    "accumulative": Extra("frontends.chat", "each line typed is one more requirement for the coach loop"),
    "studio": Extra("workflows.studio", "a task in its own git worktree", {"choices": STUDIO_STEPS}),
    "flock": Extra("workflows.flock", "split the requirements among up to N agents", {"type": int, "metavar": "N"}),
    "audit": Extra("workflows.audit", "look for faults on a copy, propose a patch and ask"),
    "publish": Extra("workflows.publish", "push the folder to GitHub, asking first", {"metavar": "OWNER/NAME"}),
    "retro": Extra("frontends.retro", "the full-screen terminal"),
    "doctor": Extra("frontends.doctor", "try the model and the sandbox, and report each fault with its remedy"),
    "web": Extra("frontends.web", "the web page"),
    "acp": Extra("frontends.acp", "serve an editor on standard input and output (Agent Client Protocol)"),
}
# Optional tools: the setting that turns them on, and the extra whose `load(work)` returns them.
TOOLSETS = {"webdriver": "toolsets.browser", "mcp": "toolsets.mcp", "tools": "toolsets.own"}
WITHOUT_A_TASK = ("history", "undo", "redo", "show_config", "publish", "acp")


def toolsets(settings: Settings) -> list[str]:
    found = [extra for name, extra in TOOLSETS.items() if getattr(settings, name)]
    if not settings.mcp and (settings.editor_servers or conventions.has_servers(settings.workdir)):
        found.append(TOOLSETS["mcp"])
    if conventions.skill_folders(settings.workdir) or conventions.command_folders(settings.workdir):
        found.append("toolsets.skills")
    return found


def optional_tools(settings: Settings, work: Any) -> dict[str, Any]:
    """The tools of the toolsets that are turned on, by name."""
    return {tool.name: tool for name in toolsets(settings) for tool in install.load(name).load(work)}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See --help.")


class ShortHelp(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        sys.stdout.write(SHORT_HELP)
        parser.exit()


class Completion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, namespace: Any, values: Any, option_string: Any = None) -> None:
        import shtab

        for action in parser._actions:
            if action.metavar == "PATH":
                vars(action)["complete"] = shtab.FILE
        print(shtab.complete(parser, values))
        parser.exit()


def parser() -> Parser:
    made = Parser(
        prog="tether",
        usage="tether [TASK] [options]",
        description="A coding agent: one JSON action at a time, inside a work folder.",
        epilog=EPILOG,
        add_help=False,
        allow_abbrev=False,  # a later flag would break a script that abbreviates
    )
    add = made.add_argument
    add("task", nargs="?", metavar="TASK", help="run once; - reads it from standard input; none: chat")
    add("-h", "--help", action=ShortHelp, nargs=0, help="show the everyday options")
    add("--help-all", action="help", help="show every option")
    add("--version", action="version", version=f"tether {VERSION}", help="show the version")
    add("--completion", action=Completion, choices=SHELLS, help="print the completion script for a shell")
    add("--resume", nargs="?", const="", metavar="ID", help="go on with a conversation (the latest)")
    add("--attach", action="append", default=[], metavar="PATH", help="put a file or image into the task; - is a pipe")
    add("--requirements", metavar="TEXT", help="what --autonomous or --flock builds")

    add = made.add_argument_group("instead of a task or chat").add_mutually_exclusive_group().add_argument
    add("--history", action="store_true", help="list this folder's conversations")
    add("--undo", action="store_true", help="take back the last task's changes")
    add("--redo", action="store_true", help="take back the last undo")
    add("--show-config", action="store_true", help="print each setting with its source")
    add("--autonomous", action="store_true", help="work on TASK or requirements.md until a coach approves")
    for flag, extra in EXTRAS.items():
        add(f"--{flag}", help=extra.help, **extra.argument)

    add = made.add_argument_group("undo").add_argument
    add("--merge", action="store_true", help="with --undo or --redo: merge into files edited since, if that is clean")
    add("--force", action="store_true", help="with --undo or --redo: also replace what was changed since")
    add("--skip", action="store_true", help="with --undo or --redo: leave what cannot be restored, and go on")
    add("--recover", nargs="?", const="", metavar="N", help="list what undo removed or overwrote, or copy it back")
    add("--prune", nargs="?", const="", metavar="DAYS", help="free disk space; with DAYS, delete what is older")

    add = made.add_argument_group("settings").add_argument
    for name, each in FIELDS.items():
        flags = ["--" + name.replace("_", "-")]
        if "alias" in each.metadata:
            flags.append(each.metadata["alias"])
        add(*flags, help=_help_of(name), default=argparse.SUPPRESS, **_argument_of(name))
    return made


def _help_of(name: str) -> str:
    setting = FIELDS[name]
    text: str = setting.metadata["help"]
    if "choices" in setting.metadata:
        text += f": {', '.join(setting.metadata['choices'])}"
    if setting.default and name != "workdir" and not isinstance(setting.default, bool):
        text += f" (default {setting.default})"
    if "variable" in setting.metadata:
        text += f"; also {setting.metadata['variable']}"
    return text


def _argument_of(name: str) -> dict[str, Any]:
    kind, is_list = kind_of(name)
    if kind is bool:
        return {"action": argparse.BooleanOptionalAction}
    return {
        "action": "append" if is_list else "store",
        "type": str if kind is Path else kind,
        "metavar": {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT"),
    }


def parse(words: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    """What to do, and the settings that were given as flags."""
    args = parser().parse_args(words)
    if args.task is None and args.resume and " " in args.resume:  # --resume "a task": an id has no spaces
        args.task, args.resume = args.resume, ""
    _check_together(args)
    if args.task == "-":
        args.task = sys.stdin.read(LONGEST_TASK + 1).removeprefix("\ufeff")
    check_length(args.task or "")
    if args.task is not None and not args.task.strip():
        raise UsageError("The task is empty.")
    args.extra = next((extra.module for flag, extra in EXTRAS.items() if getattr(args, flag)), None)
    if not (args.extra or args.task or args.autonomous):
        args.extra = "frontends.chat"
    args.flags = {name: value for name, value in vars(args).items() if name in FIELDS}
    return args, args.flags


def _check_together(args: argparse.Namespace) -> None:
    for mode in WITHOUT_A_TASK:
        if args.task and getattr(args, mode):
            raise UsageError(f"--{mode.replace('_', '-')} takes no TASK.")
    for mode in (*WITHOUT_A_TASK, "doctor"):
        if args.attach and getattr(args, mode):
            raise UsageError(f"--attach does not go with --{mode.replace('_', '-')}.")
    if args.flock is not None and args.flock < 1:
        raise UsageError(f"--flock must be at least 1, not {args.flock}.")
    if args.publish == "":
        raise UsageError("--publish needs OWNER/NAME.")
    if args.requirements and not (args.autonomous or args.flock):
        raise UsageError("--requirements goes with --autonomous or --flock.")
    if args.acp and getattr(args, "json", False):
        raise UsageError("--acp has standard output to itself, so it does not go with --json.")
    if [args.task, *args.attach].count("-") > 1:
        raise UsageError("Standard input can be read only once: give - as the TASK or to one --attach.")


def check_length(task: str) -> None:
    if len(task) > LONGEST_TASK:
        raise UsageError(
            f"The task is over the limit of {LONGEST_TASK:,} characters. Put the text in a file, and name it."
        )


def resume_command(args: argparse.Namespace, conversation: str, trust_level: int | None = None) -> str:
    """The command that goes on with a conversation under the same flags, without keys and at most at `trust_level`."""
    from support.setup.install import started_by_run

    script = Path(sys.argv[0])
    words = ["python3", str(script)] if script.suffix == ".py" else [script.name]
    if started_by_run:
        words = [f"{script.parent}/run"]
    words += ["--autonomous"] if args.autonomous else ["Go on."]
    if args.accumulative:
        words.append("--accumulative")
    flags = {name: value for name, value in args.flags.items() if name not in SECRET}
    if trust_level is not None and "trust_level" in flags:
        flags["trust_level"] = min(flags["trust_level"], trust_level)
    for name, value in flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        for each in value if isinstance(value, list) else [value]:
            words += [f"--{flag}", str(each)]
    return shlex.join([*words, "--resume", conversation])

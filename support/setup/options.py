"""The command line."""

import argparse
import shlex
import sys
from pathlib import Path
from typing import Any, NoReturn

from support.errors import UsageError
from support.setup.settings import FIELDS, SECRET, Settings, kind_of

EPILOG = "Exit status: 0 answered, 1 failed, 2 bad usage, 3 stopped at a limit or not approved, 130 interrupted."


LONGEST_TASK = 4_000_000  # characters, or about a million tokens
# A front end or workflow: its flag, and the extra whose `main(agent, args, terminal)` it runs.
EXTRAS = {
    "studio": "workflows.studio",
    "flock": "workflows.flock",
    "audit": "workflows.audit",
    "publish": "workflows.publish",
    "retro": "frontends.retro",
    "web": "frontends.web",
    "doctor": "frontends.doctor",
    "accumulative": "frontends.chat",
}
# Optional tools: the setting that turns them on, and the extra whose `load(work)` returns them.
TOOLSETS = {"webdriver": "toolsets.browser"}


def toolsets(settings: Settings) -> list[str]:
    return [extra for name, extra in TOOLSETS.items() if getattr(settings, name)]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See --help.")


def parser() -> Parser:
    made = Parser(
        prog="tether",
        usage="tether [TASK] [options]",
        description="A coding agent: one JSON action at a time, inside a work folder.",
        epilog=EPILOG,
        allow_abbrev=False,  # a later flag would break a script that abbreviates
    )
    made.add_argument("task", nargs="?", metavar="TASK", help="run once; - reads it from standard input; none: chat")
    made.add_argument("--resume", nargs="?", const="", metavar="ID", help="go on with a conversation (the latest)")
    made.add_argument("--requirements", metavar="TEXT", help="what --autonomous or --flock builds")
    mode = made.add_argument_group("instead of a task or chat").add_mutually_exclusive_group().add_argument
    mode("--history", action="store_true", help="list this folder's conversations")
    mode("--undo", action="store_true", help="take back the last task's changes")
    mode("--redo", action="store_true", help="take back the last undo")
    mode("--show-config", action="store_true", help="print each setting with its source")
    mode("--autonomous", action="store_true", help="work on TASK or requirements.md until a coach approves")
    mode("--accumulative", action="store_true", help="each line typed is one more requirement for the coach loop")
    mode("--studio", choices=("run", "status", "accept", "discard"), help="a task in its own git worktree")
    mode("--flock", type=int, metavar="N", help="split the requirements among up to N agents")
    mode("--audit", action="store_true", help="look for faults on a copy, propose a patch and ask")
    mode("--publish", metavar="OWNER/NAME", help="push the folder to GitHub, asking first")
    mode("--retro", action="store_true", help="the full-screen terminal")
    mode("--doctor", action="store_true", help="try the model and the sandbox, and report each fault with its remedy")
    mode("--web", action="store_true", help="the web page")
    undo = made.add_argument_group("undo").add_argument
    undo(
        "--merge", action="store_true", help="with --undo or --redo: merge into files edited since, where that is clean"
    )
    undo("--force", action="store_true", help="with --undo or --redo: also replace what was changed since")
    undo("--skip", action="store_true", help="with --undo or --redo: leave what cannot be restored, and go on")
    undo("--recover", nargs="?", const="", metavar="N", help="list what undo removed or overwrote, or copy it back")
    undo("--prune", nargs="?", const="", metavar="DAYS", help="free disk space; with DAYS, delete what is older")
    group = made.add_argument_group("settings")
    for name, each in FIELDS.items():
        kind, many = kind_of(name)
        rules = each.metadata
        text = rules["help"] + (f": {', '.join(rules['choices'])}" if "choices" in rules else "")
        text += f" (default {each.default})" if each.default and name != "workdir" and kind is not bool else ""
        text += f"; also {rules['variable']}" if "variable" in rules else ""
        how: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
        if kind is not bool:
            how = {"action": "append" if many else "store", "type": str if kind is Path else kind}
            how["metavar"] = {int: "N", float: "X", Path: "PATH"}.get(kind, "TEXT")
        flags = ["--" + name.replace("_", "-"), *filter(None, [rules.get("alias")])]
        group.add_argument(*flags, help=text, default=argparse.SUPPRESS, **how)
    return made


def parse(words: list[str]) -> tuple[argparse.Namespace, dict[str, Any]]:
    """What to do, and the settings that were given as flags."""
    args = parser().parse_args(words)
    if args.task is None and args.resume and " " in args.resume:  # --resume "a task": an id has no spaces
        args.task, args.resume = args.resume, ""
    if args.task == "-":
        args.task = sys.stdin.read(LONGEST_TASK + 1)
    if len(args.task or "") > LONGEST_TASK:
        raise UsageError(
            f"The task is over the limit of {LONGEST_TASK:,} characters. Put the text in a file, and name it."
        )
    if args.task is not None and not args.task.strip():
        raise UsageError("The task is empty.")
    for mode in ("history", "undo", "redo", "show_config", "publish"):
        if args.task and getattr(args, mode):
            raise UsageError(f"--{mode.replace('_', '-')} takes no TASK.")
    if args.flock is not None and args.flock < 1:
        raise UsageError(f"--flock must be at least 1, not {args.flock}.")
    if args.publish == "":
        raise UsageError("--publish needs OWNER/NAME.")
    if args.requirements and not (args.autonomous or args.flock):
        raise UsageError("--requirements goes with --autonomous or --flock.")
    args.extra = next((extra for flag, extra in EXTRAS.items() if getattr(args, flag)), None)
    if not (args.extra or args.task or args.autonomous):
        args.extra = "frontends.chat"
    args.flags = {name: value for name, value in vars(args).items() if name in FIELDS}
    return args, args.flags


def resume_command(args: argparse.Namespace, conversation: str) -> str:
    """The command that goes on with a conversation under the same flags, keys left out."""
    from support.setup.install import started_by_run

    script = Path(sys.argv[0])
    words = ["python3", str(script)] if script.suffix == ".py" else [script.name]
    if started_by_run:
        words = [f"{script.parent}/run"]
    words += ["--autonomous"] if args.autonomous else ["Go on."]
    for name, value in args.flags.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif name not in SECRET:
            words += [
                word for each in (value if isinstance(value, list) else [value]) for word in (f"--{flag}", str(each))
            ]
    return shlex.join([*words, "--resume", conversation])

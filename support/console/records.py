"""The modes that need no model: they show, take back or prune what Tether has recorded."""

import argparse

from support.console.terminal import Terminal
from support.conversation.journal import Journal
from support.setup import config
from support.setup.settings import Settings
from support.workspace.undo import command


def wanted(args: argparse.Namespace) -> bool:
    return bool(args.show_config or args.history or command.wanted(args))


def main(args: argparse.Namespace, settings: Settings, terminal: Terminal) -> int:
    def tell(progress: str) -> None:
        terminal.say(progress, "dim")

    if args.show_config:
        text, status = config.report(settings), 0
    elif args.history:
        text, status = "\n".join(Journal(settings.workdir).history()), 0
    else:
        text, status = command.main(args, settings.workdir, settings.log, settings.keep_days, tell)
    terminal.answer(text)
    return status

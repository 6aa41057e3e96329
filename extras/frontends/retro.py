"""--retro: start the full-screen terminal, and leave the plain one as it was."""

import argparse
import os
import signal
import sys

from extras.frontends import themes
from llm import Agent
from support.console import session
from support.console.terminal import Terminal
from support.errors import UsageError
from support.setup import install


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    theme = themes.load(agent.settings.theme)
    if terminal.as_json:
        raise UsageError("--retro draws a screen, so it does not go with --json.")
    if not (sys.stdin.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError("--retro needs a terminal. Leave it out to chat through a pipe.")
    install.require("retro")
    from extras.frontends.retro_screen import Retro

    agent.listeners.remove(terminal)
    app = Retro(agent, theme, args.task, args.attachments)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: app.call_later(app.exit, return_code=130))
    try:
        app.run()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        app.finish()
    if agent.conversation.unfinished:
        session.say_how_to_go_on(agent, args, terminal)
    return app.return_code or 0

"""--web: the agent as a page on loopback."""

import argparse
import socket
from contextlib import closing

from llm import Agent
from support.console.terminal import Terminal
from support.errors import UsageError
from support.setup import install


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise UsageError(f"Cannot listen on port {port}: {reason}. Give another --port, or 0 for a free one.") from None


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    """Serve the page until Ctrl-C, which also ends every tab's task and commands."""
    install.require("web")
    with listen(agent.settings.port) as listener:
        from extras.frontends.web import server
        from extras.frontends.web.site import Site

        if not terminal.as_json:
            agent.listeners.remove(terminal)
        with closing(Site(agent, args.task, terminal.say, args.attachments)) as site:
            server.serve(site, listener)
    return 0

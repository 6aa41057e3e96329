"""`--acp`: serve an editor over the Agent Client Protocol. Each session is one agent, and this is its listener."""

import asyncio
from argparse import Namespace

from llm import Agent
from support.console.terminal import Terminal
from support.setup import install


def main(agent: Agent, args: Namespace, terminal: Terminal) -> int:
    install.require("acp")
    from extras.frontends.acp.server import Server

    asyncio.run(Server(agent, args.flags, lambda text: terminal.say(text, "yellow")).serve())
    return 0

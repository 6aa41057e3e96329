"""Chat: a line a turn, piped or typed."""

import argparse
import os
import sys
from collections.abc import Iterator

from extras.frontends import commands
from llm import Agent, Result
from support.console import slash
from support.console.terminal import Terminal
from support.errors import Failure, explain
from support.setup import config, options

LEAVE = slash.LEAVE


def piped() -> Iterator[str]:
    """Lines of standard input. One that ends in a backslash goes on in the next."""
    text = ""
    while line := sys.stdin.readline():
        text += line.rstrip("\r\n").removeprefix("\ufeff")
        if text.endswith("\\"):
            text = text[:-1] + "\n"
        else:
            yield text
            text = ""
    yield text


def typed(agent: Agent, terminal: Terminal) -> Iterator[str]:
    try:
        if written := config.write_template():
            terminal.say(f"Your settings can go in {written}.", "dim")
    except (Failure, OSError) as error:
        terminal.say(f"No settings file was written: {explain(error)}", "yellow")
    terminal.say(f"Model: {agent.provider.describe()}. /help lists the commands; Ctrl-D leaves.", "dim")
    if agent.conversation.unfinished:
        terminal.say("The last task did not finish. Type `go on` to continue it.", "yellow")
    from extras.frontends import line_editor

    return line_editor.lines(agent, terminal)


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    """On a terminal the exit status is 0. From a pipe it is the last task's."""
    interactive = sys.stdin.isatty() and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    last: Result | None = None

    def handle(line: str) -> None:
        nonlocal last
        outcome = commands.submit(agent, line, args.accumulative)
        if isinstance(outcome, str):
            terminal.answer(outcome)
            return
        last = outcome
        if last.status == "error" and agent.journal.id:
            terminal.say(f"To go on later: {options.resume_command(args, agent.journal.id)}")

    if args.task:
        handle(args.task)
    said = bool(args.task)
    for line in typed(agent, terminal) if interactive else piped():
        said = said or bool(line.strip())
        if line.strip() in LEAVE:
            break
        if line.strip():
            handle(line)
        if not interactive and last and last.status == "cancelled":
            break
    if not interactive and not said and agent.conversation.unfinished:
        handle("/requirements replay" if args.accumulative else "Go on.")
    return last.exit_status if last and not interactive else 0

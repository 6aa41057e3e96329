"""Chat: a line a turn, piped or typed."""

import argparse
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from extras.frontends import commands
from llm import Agent, Result
from support.console import session, slash
from support.console.terminal import Terminal
from support.errors import Failure, explain
from support.setup import config, options

LEAVE = slash.LEAVE


def piped() -> Iterator[str]:
    """Lines of standard input. One that ends in a backslash goes on in the next."""
    text = ""
    for line in iter(lambda: sys.stdin.readline(options.LONGEST_TASK + 3), ""):
        text += line.rstrip("\r\n").removeprefix("\ufeff")
        options.check_length(text)
        if text.endswith("\\"):
            text = text[:-1] + "\n"
        else:
            yield text
            text = ""
    yield text


class Chat:
    def __init__(self, agent: Agent, args: argparse.Namespace, terminal: Terminal) -> None:
        self.agent, self.args, self.terminal = agent, args, terminal
        self.last: Result | None = None
        self.waiting: deque[str] = deque()  # lines that were entered during the last one
        self.draft = ""  # what the next prompt starts with

    def handle(self, line: str) -> None:
        self.agent.cancel.clear()
        with self.terminal.supervising(self.agent) as supervisor:
            outcome = commands.submit(self.agent, line, self.args.accumulative, self.args.attachments)
        self.waiting += supervisor.unsent()
        drafts = [supervisor.draft.text]
        if isinstance(outcome, slash.Prefill):
            drafts.insert(0, outcome.draft)
        if isinstance(outcome, str):
            self.terminal.answer(outcome)
        else:
            self.last = outcome
            if outcome.status == "error":
                self._say_how_to_go_on()
        if slash.is_broken_off(outcome):
            drafts = [*self.waiting, *drafts]
            self.waiting.clear()
        self.draft, remarks = slash.hand_back([self.draft, *drafts])
        for remark in remarks:
            self.terminal.warn(remark)

    def _say_how_to_go_on(self) -> None:
        session.say_how_to_go_on(self.agent, self.args, self.terminal)
        first = config.target(self.agent.settings)
        if self.agent.provider.target.endpoint != first.endpoint:
            where = first.endpoint or "the embedded model"
            self.terminal.warn(f"That sends the conversation to {where}, as a change of model is not resumed.")

    def from_pipe(self) -> int:
        """The exit status is the last task's."""
        has_said = bool(self.args.task)
        if self.args.task:
            self.handle(self.args.task)
        for line in filter(str.strip, piped()):
            has_said = True
            if line.strip() in LEAVE:
                break
            self.handle(line)
            if self.last and self.last.status == "cancelled":
                break
        if not has_said and self.agent.conversation.unfinished:
            self.handle("/requirements replay" if self.args.accumulative else "Go on.")
        return self.last.exit_status if self.last else 0

    def on_terminal(self) -> int:
        self._welcome()
        from extras.frontends.line_editor import LineEditor

        editor = LineEditor(self.agent, self.terminal)
        if self.args.task:
            self.waiting.append(self.args.task)
        while True:
            if self.waiting:
                line: str | None = self.waiting.popleft()
                self.terminal.say(f"» {line}", "bold")
            else:
                line, self.draft = editor.read(self.draft), ""
            if line is None or line.strip() in LEAVE:
                return 0
            if line.strip():
                with suppress(KeyboardInterrupt):  # one that comes just as the task ends
                    self.handle(line)

    def _welcome(self) -> None:
        say = self.terminal.say
        try:
            written = config.write_template()
            if written:
                say(f"Your settings can go in {written}.", "dim")
        except (Failure, OSError) as error:
            say(f"No settings file was written: {explain(error)}", "yellow")
        endpoint = self.agent.provider.target.endpoint
        if endpoint:  # where the first message will go; the model is named once it has been found
            say(f"Server: {endpoint}", "dim")
        say("/help lists the commands, @ attaches a file, Ctrl-G opens your editor, and Ctrl-D leaves.", "dim")
        if self.agent.conversation.unfinished:
            say("Type `go on` to continue the last task.", "yellow")


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    chat = Chat(agent, args, terminal)
    return chat.on_terminal() if terminal.live and sys.stdin.isatty() else chat.from_pipe()

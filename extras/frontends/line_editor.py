"""Chat on a real terminal: history, completion, multi-line input, and answers streamed as Markdown."""

import os
import sys
from collections.abc import Iterator
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output

from extras.frontends import commands
from llm import Agent
from support import places
from support.console.terminal import Terminal
from support.conversation.journal import Event
from support.model.loose_json import growing_string
from support.text import visible


class Completions(Completer):
    def __init__(self, agent: Agent) -> None:
        self.paths = PathCompleter(
            get_paths=lambda: [str(agent.work.root)], file_filter=lambda name: visible(name) == name
        )

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = document.get_word_before_cursor(WORD=True)
        if word.startswith("/") and word == document.text_before_cursor:
            for name in commands.COMMANDS:
                if name.startswith(word):
                    yield Completion(name, -len(word), display_meta=commands.summary(name))
        elif complete_event.completion_requested:
            yield from self.paths.get_completions(Document(word), complete_event)


class History(FileHistory):
    def __init__(self, agent: Agent) -> None:
        path = places.private(places.state_home()) / "chat-history"
        path.touch(0o600)
        super().__init__(path)
        self.mask = agent.mask

    def store_string(self, string: str) -> None:
        super().store_string(self.mask.hide(string))


class Answers:
    """Stands in for the terminal as a listener, and draws the answer as Markdown while it arrives."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.reply = ""
        self.live: Any = None

    def __call__(self, event: Event) -> None:
        if event["type"] == "delta" and "agent" not in event:
            self.reply += event["text"]
            if text := self._answer_so_far():
                return self._draw(text)
        else:
            self.reply = ""
            if self.live:
                self.live.stop()
                self.live = None
        if event["type"] == "end" and event["status"] == "completed":
            self.terminal.status("")
            self._console().print(self._markdown(event["message"]))
        else:
            self.terminal(event)

    def _answer_so_far(self) -> str | None:
        is_prose = self.reply.lstrip()[:1] not in "{`<["
        return self.reply if is_prose else growing_string(self.reply, "message")

    def _console(self) -> Any:
        from rich.console import Console

        return Console(color_system=None if os.environ.get("NO_COLOR") else "auto")

    def _markdown(self, text: str) -> Any:
        from rich.markdown import Markdown

        return Markdown(visible(text.replace("\r\n", "\n")).replace("&#", "&amp;#"), hyperlinks=False)

    def _draw(self, text: str) -> None:
        from rich.live import Live

        self.text = text
        if not self.live:
            self.terminal.status("")
            self.live = Live(console=self._console(), transient=True, get_renderable=lambda: self._markdown(self.text))
            self.live.start(refresh=True)


def lines(agent: Agent, terminal: Terminal) -> Iterator[str]:
    if sys.stdout.isatty() and not terminal.as_json:
        agent.listeners[agent.listeners.index(terminal)] = Answers(terminal)
    keys = KeyBindings()

    @keys.add("enter")
    def enter(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if buffer.document.text_before_cursor.endswith("\\"):
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        else:
            buffer.validate_and_handle()

    session: PromptSession[str] = PromptSession(
        history=History(agent),
        completer=Completions(agent),
        key_bindings=keys,
        multiline=True,
        prompt_continuation="… ",
        output=create_output(sys.stderr),
        reserve_space_for_menu=4,
    )
    session.app.after_render += _once(agent)
    while True:
        try:
            yield session.prompt(f"[{commands.context_use(agent)}%] > ")
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _once(agent: Agent) -> Any:
    """Load the client once the first prompt is on the screen."""
    waiting = [agent.provider.warm_up]
    return lambda _: waiting.pop()() if waiting else None

"""Chat's prompt on a real terminal: history, completion, several lines, and the user's editor."""

import sys
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, PathCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.history import FileHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output

from extras.frontends import completion
from llm import Agent
from support import places
from support.console import describing, slash
from support.console.terminal import Terminal
from support.text import visible


class Completions(Completer):
    """Commands and `@` paths are offered as they are typed, and any other path after Tab."""

    def __init__(self, agent: Agent) -> None:
        self.words = completion.Completer(agent)
        self.paths = PathCompleter(
            get_paths=lambda: [str(agent.work.root)], file_filter=lambda name: visible(name) == name
        )

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        word = completion.last_word(document.text_before_cursor)
        offers = self.words.offers(document.text_before_cursor)
        for offer in offers:
            yield Completion(offer.word, -len(word), display_meta=offer.help)
        if not offers and complete_event.completion_requested:
            yield from self.paths.get_completions(Document(word), complete_event)


class History(FileHistory):
    def __init__(self, agent: Agent) -> None:
        path = places.private(places.state_home()) / "chat-history"
        path.touch(0o600)
        super().__init__(path)
        self.mask = agent.mask

    def store_string(self, string: str) -> None:
        super().store_string(self.mask.hide(string))


KEYS = KeyBindings()


def _waiting_keys() -> str:
    """Keys that are already waiting behind the present one come from a paste that the terminal has not marked."""
    presses = get_app().key_processor.input_queue
    return "".join(press.data for press in presses if press.key != Keys.CPRResponse and press.data != "_Flush")


@Condition
def _is_in_pasted_lines() -> bool:
    waiting = _waiting_keys()
    return bool(waiting) and ("\n" in get_app().current_buffer.text or len(waiting.splitlines()) > 1)


@KEYS.add("tab", filter=_is_in_pasted_lines)
def _tab(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\t")


@KEYS.add("enter")
def _enter(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    if buffer.document.text_before_cursor.endswith("\\"):
        buffer.delete_before_cursor()
        buffer.insert_text("\n")
    elif _waiting_keys() and not slash.is_command(buffer.text):
        buffer.insert_text("\n")
    else:
        buffer.validate_and_handle()


@KEYS.add("escape", "enter")
def _new_line(event: KeyPressEvent) -> None:
    event.current_buffer.insert_text("\n")


@KEYS.add("c-g")
@KEYS.add("c-x", "c-e")
def _open_editor(event: KeyPressEvent) -> None:
    event.current_buffer.open_in_editor(validate_and_handle=False)


class LineEditor:
    def __init__(self, agent: Agent, terminal: Terminal) -> None:
        self.agent = agent
        terminal.markdown = sys.stdout.isatty() and not terminal.as_json
        self.session: PromptSession[str] = PromptSession(
            history=History(agent),
            key_bindings=KEYS,
            multiline=True,
            prompt_continuation=lambda width, number, is_wrapped: "" if is_wrapped else "… ",
            output=create_output(sys.stderr),
            reserve_space_for_menu=4,
            tempfile_suffix=".md",
        )
        self._is_warm = False
        self.session.app.after_render += self._warm_up

    def _warm_up(self, _: object) -> None:
        """Load the model's client once the first prompt is on the screen."""
        if not self._is_warm:
            self._is_warm = True
            self.agent.provider.warm_up()

    def _prompt(self) -> str:
        conversation = self.agent.conversation
        gauges = ["plan"] if conversation.planning else []
        if conversation.cost is not None:
            gauges.append(describing.money(conversation.cost))
        return f"[{' '.join([*gauges, f'{self.agent.context_use()}%'])}] > "

    def read(self, draft: str = "") -> str | None:
        """The next message, or None if the user leaves. Ctrl-C gives an empty one."""
        try:
            return self.session.prompt(self._prompt(), default=draft, completer=Completions(self.agent))
        except KeyboardInterrupt:
            return ""
        except EOFError:
            return None


def lines(agent: Agent, terminal: Terminal) -> Iterator[str]:
    return iter(LineEditor(agent, terminal).read, None)

"""The parts of the retro terminal's screen: the transcript, the input line and the question."""

import os
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Input, RichLog, Static

from extras.frontends import completion
from extras.frontends.line_editor import History
from extras.frontends.themes import Theme
from llm import Agent
from support import textfile
from support.console import describing, slash
from support.console.describing import Line
from support.conversation.questions import Question
from support.errors import Failure
from support.text import visible

SCROLLBACK = 3000  # lines
BREAK = "↵"  # stands for a line break in the one-line input
CSS = """
Screen { background: $retro-background; color: $retro-text; }
Transcript, VerticalScroll {
    background: $retro-background; color: $retro-text; padding: 0 1; scrollbar-size-vertical: 1;
    scrollbar-color: $retro-dim; scrollbar-color-hover: $retro-text; scrollbar-color-active: $retro-text;
    scrollbar-background: $retro-background; scrollbar-background-hover: $retro-background;
    scrollbar-background-active: $retro-background;
}
Transcript { height: 1fr; overflow-x: hidden; border: double $retro-dim; border-title-color: $retro-bold; }
#activity, #waiting, #status { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; color: $retro-dim; }
#waiting { color: $retro-cyan; display: none; }
.keys { height: auto; padding: 0 1; color: $retro-dim; }
#status { background: $retro-text; color: $retro-background; text-style: bold; }
.line { height: 1; padding: 0 1; }
.line Static { width: auto; color: $retro-bold; text-style: bold; }
.line Input, .line Input:focus {
    width: 1fr; height: 1; padding: 0; border: none; background: $retro-background; background-tint: transparent;
    color: $retro-bold;
}
.line Input > .input--cursor { background: $retro-text; color: $retro-background; }
.line Input > .input--selection { background: $retro-dim; }
Approval {
    height: 6; max-height: 75%; border: double $retro-yellow;
    border-title-color: $retro-yellow; border-title-style: bold; border-subtitle-color: $retro-yellow;
}
Screen.asking > .line, Screen.asking > #activity { display: none; }
Approval VerticalScroll { height: 1fr; margin-bottom: 1; }
"""


def styled(lines: Iterable[Line], theme: Theme) -> list[Text]:
    """The only way onto the screen for text from outside: controls spelled out, and never read as markup."""
    return [Text(visible(row), theme.style(style)) for style, text in lines for row in text.split("\n")]


class Transcript(RichLog, can_focus=False):
    """Scrolling output that wraps anew when the window's width changes."""

    def __init__(self) -> None:
        super().__init__(wrap=True, min_width=1, max_lines=SCROLLBACK)
        self.rows: deque[Text] = deque(maxlen=SCROLLBACK)
        self.wrapped_at = 0

    def add(self, rows: list[Text]) -> None:
        self.rows += rows
        if self.wrapped_at and rows:
            self.write(Text("\n").join(rows[-SCROLLBACK:]), width=self.wrapped_at, scroll_end=False)

    def on_mount(self) -> None:
        self.anchor()  # follow new output, unless the user has scrolled back

    def on_resize(self, event: events.Resize) -> None:
        width = max(1, self.scrollable_content_region.width)
        if width != self.wrapped_at:
            self.wrapped_at = width
            self.clear().write(Text("\n").join(self.rows), width=width, scroll_end=False)


class Field(Input):
    """An input into which several lines can be pasted, and whose keys act in the order of their arrival."""

    def __init__(self) -> None:
        super().__init__(select_on_focus=False)
        self.last_key = 0.0

    @property
    def message(self) -> str:
        return self.value.replace(BREAK, "\n")

    def take(self) -> str:
        line, self.value = self.message, ""
        return line

    async def on_key(self, event: events.Key) -> None:
        self.last_key = time.monotonic()
        # Textual would run the binding only after the letters that are already queued: Enter and `y` would be a yes.
        active = self.screen.active_bindings.get(event.key)
        if active and active.node is self:
            event.prevent_default().stop()
            await self.run_action(active.binding.action)

    async def action_submit(self) -> None:
        self.post_message(self.Submitted(self, self.take()))

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.replace(BREAK.join(map(visible, event.text.splitlines())), *self.selection)


class Entry(Field):
    """The line for tasks, with history and completion."""

    BINDINGS = [Binding("up", "recall(-1)"), Binding("down", "recall(1)"), Binding("tab", "complete")]  # noqa: RUF012

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
        self.history = History(agent)
        self.completer = completion.Completer(agent)
        self.earlier = list(self.history.load_history_strings())[::-1]
        self.place, self.draft = len(self.earlier), ""

    def put(self, message: str) -> None:
        self.value = visible(message).replace("\n", BREAK)
        self.cursor_position = len(self.value)

    def take(self) -> str:
        line = super().take()
        if line.strip() and line.strip() not in slash.LEAVE and self.earlier[-1:] != [line]:
            self.earlier.append(line)
            with suppress(OSError):  # a full disk must not cost the line itself
                self.history.store_string(line)
        self.place = len(self.earlier)
        return line

    def offers(self) -> list[completion.Offer]:
        return self.completer.offers(self.message[: self.cursor_position])

    def action_complete(self) -> None:
        offers = self.offers()
        if offers:
            start = self.cursor_position - len(completion.last_word(self.message[: self.cursor_position]))
            self.replace(f"{offers[0].word} ", start, self.cursor_position)

    def action_recall(self, step: int) -> None:
        if self.place == len(self.earlier):
            self.draft = self.value
        self.place = min(max(self.place + step, 0), len(self.earlier))
        self.put([*self.earlier, self.draft][self.place])


class Approval(Vertical):
    """The whole of what would happen. The answer is a line, so that a key meant for the next task allows nothing."""

    BORDER_TITLE = "AUTHORISATION REQUIRED"
    BINDINGS = [Binding("up", "app.scroll('up')"), Binding("down", "app.scroll('down')")]  # noqa: RUF012

    def __init__(self, question: Question, answers: SimpleQueue[str], theme: Theme) -> None:
        super().__init__()
        self.question, self.answers = question, answers
        self.preview = Static(Text("\n").join(styled(describing.coloured(question.preview.rstrip("\n")), theme)))
        self.keys = Static(Text(visible(f"{describing.keys(question)} · then Enter · Esc stops")), classes="keys")
        self.view = VerticalScroll(self.preview, can_focus=False)

    def compose(self) -> ComposeResult:
        yield self.view
        yield Horizontal(Static(Text(f"Perform {visible(self.question.action)}? [y/N] ")), Field(), classes="line")
        yield self.keys

    def on_mount(self) -> None:
        self.query_one(Field).focus()
        self.set_interval(0.1, self.fit)

    def fit(self) -> None:
        """Grow with the preview as far as the window allows, and say so if some of it is out of sight."""
        self.styles.height = max(1, self.preview.size.height) + max(1, self.keys.size.height) + 4  # the frame
        below = round(self.view.max_scroll_y - self.view.scroll_y)
        self.border_subtitle = f"{below:,} MORE BELOW: ↓ PgDn" if below else ""


def edited(text: str) -> str:
    """The text after the user has changed it in their editor."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "message.md")
        path.write_text(text)
        status = subprocess.call(["sh", "-c", f'{editor} "$1"', "sh", path])
        if status:
            raise Failure(f"The editor `{editor}` ended with exit status {status}, so the message is as it was.")
        return textfile.load(path).rstrip("\n")

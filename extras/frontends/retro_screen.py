"""The retro terminal's screen: a listener on the agent's events, and its approver.

The agent works in a thread of its own, and reaches the screen only by posting calls to it.
"""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Input, RichLog, Static

from extras.frontends import chat, commands
from extras.frontends.line_editor import History
from extras.frontends.themes import Theme
from llm import Agent
from support.console import describing
from support.console.describing import Line
from support.conversation.journal import Event
from support.errors import explain
from support.text import one_line, visible
from tools import Question

SCROLLBACK = 3000  # lines
BREAK = "↵"  # stands for a line break in the one-line input
BANNER = "\n▀█▀ █▀▀ ▀█▀ █ █ █▀▀ █▀█\n █  █▀▀  █  █▀█ █▀▀ █▀▄\n ▀  ▀▀▀  ▀  ▀ ▀ ▀▀▀ ▀ ▀"
IDLE = "READY · /help commands · ↑↓ history · PgUp scroll · Ctrl-D leave"
CSS = """
Screen { background: $retro-background; color: $retro-text; }
Transcript, VerticalScroll {
    background: $retro-background; color: $retro-text; padding: 0 1; scrollbar-size-vertical: 1;
    scrollbar-color: $retro-dim; scrollbar-color-hover: $retro-text; scrollbar-color-active: $retro-text;
    scrollbar-background: $retro-background; scrollbar-background-hover: $retro-background;
    scrollbar-background-active: $retro-background;
}
Transcript { height: 1fr; overflow-x: hidden; border: double $retro-dim; border-title-color: $retro-bold; }
#activity, #status, .keys { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; color: $retro-dim; }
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
        if (width := max(1, self.scrollable_content_region.width)) != self.wrapped_at:
            self.wrapped_at = width
            self.clear().write(Text("\n").join(self.rows), width=width, scroll_end=False)


class Entry(Input):
    """A line with history, into which several lines can be pasted."""

    BINDINGS = [Binding("up", "recall(-1)"), Binding("down", "recall(1)")]  # noqa: RUF012

    def __init__(self, history: History) -> None:
        super().__init__(select_on_focus=False)
        self.history = history
        self.earlier = list(history.load_history_strings())[::-1]
        self.place, self.draft = len(self.earlier), ""

    def take(self) -> str:
        line, self.value = self.value.replace(BREAK, "\n"), ""
        if self.earlier[-1:] != [line]:
            self.earlier.append(line)
            with suppress(OSError):  # a full disk must not cost the line itself
                self.history.store_string(line)
        self.place = len(self.earlier)
        return line

    def action_recall(self, step: int) -> None:
        if self.place == len(self.earlier):
            self.draft = self.value
        self.place = min(max(self.place + step, 0), len(self.earlier))
        self.value = visible([*self.earlier, self.draft][self.place]).replace("\n", BREAK)
        self.cursor_position = len(self.value)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.replace(BREAK.join(map(visible, event.text.splitlines())), *self.selection)


class Approval(Vertical):
    """The whole of what would happen. The answer is a line, so that a key meant for the next task allows nothing."""

    BORDER_TITLE = "AUTHORISATION REQUIRED"
    BINDINGS = [Binding("up", "app.scroll('up')"), Binding("down", "app.scroll('down')")]  # noqa: RUF012

    def __init__(self, question: Question, answers: SimpleQueue[str], theme: Theme) -> None:
        super().__init__()
        self.question, self.answers = question, answers
        self.preview = Static(Text("\n").join(styled(describing.coloured(question.preview.rstrip("\n")), theme)))
        self.view = VerticalScroll(self.preview, can_focus=False)

    def compose(self) -> ComposeResult:
        yield self.view
        yield Horizontal(Static(Text(f"Perform {visible(self.question.action)}? [y/N] ")), Input(), classes="line")
        yield Static("Type y (yes), a (always, for this) or n, then Enter · Esc stops the task", classes="keys")

    def on_mount(self) -> None:
        self.query_one(Input).focus()
        self.set_interval(0.1, self.fit)

    def fit(self) -> None:
        """Grow with the preview as far as the window allows, and say so if some of it is out of sight."""
        self.styles.height = max(1, self.preview.size.height) + 5  # border, gap, question and keys
        below = round(self.view.max_scroll_y - self.view.scroll_y)
        self.border_subtitle = f"{below:,} MORE BELOW: ↓ PgDn" if below else ""


class Retro(App[None]):
    CSS = CSS
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [  # noqa: RUF012
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("ctrl+d,ctrl+q", "quit", priority=True),
        Binding("pageup", "scroll('page_up')", priority=True),
        Binding("pagedown", "scroll('page_down')", priority=True),
    ]

    def __init__(self, agent: Agent, colours: Theme, first_task: str | None = None) -> None:
        self.colours = colours
        super().__init__()
        self.agent, self.first_task = agent, first_task
        self.narrator = describing.Narrator(whole=agent.settings.show_code)
        self.transcript, self.entry = Transcript(), Entry(History(agent))
        self.activity, self.status = Static(id="activity"), Static(id="status")
        self.worker: threading.Thread | None = None
        self.dialog: Approval | None = None
        self.began = 0.0
        self.reply = self.output = self.doing = ""  # the reply and the command's line that are still arriving
        self.context_use = commands.context_use(agent)
        agent.attach(self.approve, [*agent.listeners, self.listen])

    def get_css_variables(self) -> dict[str, str]:
        return super().get_css_variables() | {f"retro-{name}": each for name, each in asdict(self.colours).items()}

    def compose(self) -> ComposeResult:
        yield self.transcript
        yield self.activity
        yield Horizontal(Static("> "), self.entry, classes="line")
        yield self.status

    def on_mount(self) -> None:
        self.transcript.border_title = Text(f"TETHER · {one_line(self.agent.work.root.name)}")
        self.say(
            ("", BANNER), ("dim", self.agent.work.sandbox.describe()), ("", "ALL STATIONS READY. STATE YOUR TASK.")
        )
        for event in self.agent.journal.events("task", "end"):
            self.show(event)
        if self.agent.conversation.unfinished:
            self.say(("yellow", "The last task did not finish. Type `go on` to continue it."))
        self.agent.provider.warm_up()
        self.set_interval(0.25, self.draw_status)
        self.draw_status()
        if self.first_task:
            self.begin(self.first_task)

    # In the agent's thread

    def work(self, line: str) -> None:
        shown: list[Line] = []
        try:
            if isinstance(outcome := commands.submit(self.agent, line), str):
                shown = [("bold", f"\n» {self.agent.mask.hide(line)}"), *describing.coloured(outcome)]
            self.context_use = commands.context_use(self.agent)
        except Exception as error:
            shown = [("red", self.agent.mask.hide(f"Unexpected {explain(error)}"))]
        self.call_later(self.done, shown)

    def listen(self, event: Event) -> None:
        if event["type"] == "usage":
            self.context_use = commands.context_use(self.agent)
        self.call_later(self.show, event)

    def approve(self, question: Question) -> str:
        answers: SimpleQueue[str] = SimpleQueue()
        self.call_later(self.ask, question, answers)
        while not self.agent.cancel.is_set():
            with suppress(Empty):
                return answers.get(timeout=0.1)
        return ""

    # In the screen's thread

    def say(self, *lines: Line) -> None:
        self.transcript.add(styled(lines, self.colours))

    async def ask(self, question: Question, answers: SimpleQueue[str]) -> None:
        self.dialog = Approval(question, answers, self.colours)
        self.screen.add_class("asking")
        await self.mount(self.dialog, before=self.status)

    def answer(self, line: str) -> None:
        """Close the question, if one is open."""
        if self.dialog:
            self.dialog.answers.put(line)
            self.dialog.remove()
            self.dialog = None
            self.screen.remove_class("asking")
            self.entry.focus()

    def show(self, event: Event) -> None:
        kind = event["type"]
        self.reply = self.reply + event["text"] if kind == "delta" else ""
        if kind == "output":
            *whole, self.output = (self.output + event["text"]).replace("\r\n", "\n").replace("\r", "\n").split("\n")
            self.say(*(("dim", f"  {line}") for line in whole))
        elif self.output:
            self.say(("dim", f"  {self.output}"))
            self.output = ""
        self.doing = describing.progress(self.reply) if self.reply else self.output
        # A diff that the dialog showed has gone with it, so it is shown again.
        self.say(*self.narrator.lines(event | {"shown": False}))
        if kind == "task":
            self.say(("bold", f"\n» {event['text']}"))
        elif kind == "approval":
            self.say(("yellow", "REFUSED" if event["answer"] == "no" else "ALLOWED"))
        elif kind == "end" and event["status"] == "completed" and "agent" not in event:
            self.say(("", "\n" + event["message"].replace("\r\n", "\n")))

    def draw_status(self) -> None:
        agent, activity = self.agent, IDLE
        if self.worker:
            state = (
                "STOPPING" if agent.cancel.is_set() else f"WORKING {time.monotonic() - self.began:.0f} s · Esc stops"
            )
            activity = f"{state}  {one_line(self.doing)}"
        self.activity.update(Text(activity), layout=False)
        gauges = [f"TRUST {agent.settings.trust_level}", f"SANDBOX {agent.work.sandbox.kind}"]
        gauges += [f"CONTEXT {self.context_use}%", time.strftime("%H:%M:%S")]
        right = " │ ".join(["", *gauges])
        room = max(2, self.size.width - 2 - len(right))
        model = Text(one_line(agent.provider.model or "model not yet known"))
        model.truncate(room, overflow="ellipsis", pad=True)
        self.status.update(model + right, layout=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.input is not self.entry:
            if self.dialog in event.input.ancestors:  # a second Enter must not answer the next question
                self.answer(event.value)
        elif self.entry.value.strip() in chat.LEAVE:
            self.exit()
        elif self.worker:
            self.say(("yellow", "Still working. Your line is kept: send it afterwards, or stop the task with Esc."))
        elif self.entry.value.strip():
            self.begin(self.entry.take())

    def begin(self, line: str) -> None:
        self.agent.cancel.clear()
        self.transcript.anchor()
        self.worker, self.began = threading.Thread(target=self.work, args=(line,), daemon=True), time.monotonic()
        self.worker.start()
        self.draw_status()

    def done(self, shown: list[Line]) -> None:
        self.worker = None
        self.answer("")  # closes a question that was cancelled just as it was asked
        self.say(*shown)
        self.draw_status()

    def action_cancel(self) -> None:
        if self.worker:
            self.agent.cancel.set()
        self.answer("")

    def action_scroll(self, way: str) -> None:
        view = self.dialog.view if self.dialog else self.transcript
        getattr(view, f"scroll_{way}")(animate=False)

    def finish(self) -> None:
        """Once the screen is gone: stop a running task, and let it record its end."""
        if self.worker:
            self.agent.cancel.set()
            self.worker.join()

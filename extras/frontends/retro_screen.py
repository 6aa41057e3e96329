"""The retro terminal's screen: a listener on the agent's events, and its approver.

The agent works in a thread of its own, and reaches the screen only by posting calls to it.
"""

import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from queue import Empty, SimpleQueue

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Input, Static

from extras.frontends import commands, completion
from extras.frontends.retro_widgets import CSS, Approval, Entry, Transcript, edited, styled
from extras.frontends.themes import Theme
from llm import Agent, Result
from support.console import describing, recap, slash
from support.console.describing import Line
from support.console.status import LONG_WAIT, Status
from support.console.supervisor import ANSWER_FIRST, TYPING_SECONDS
from support.conversation.events import Event
from support.conversation.observations import Observation
from support.conversation.questions import Question
from support.errors import Failure, explain
from support.text import one_line

BANNER = "\n▀█▀ █▀▀ ▀█▀ █ █ █▀▀ █▀█\n █  █▀▀  █  █▀█ █▀▀ █▀▄\n ▀  ▀▀▀  ▀  ▀ ▀ ▀▀▀ ▀ ▀"
IDLE = "READY · /help · @ file · Ctrl-G editor · PgUp scroll · Ctrl-D leave"


class Retro(App[None]):
    CSS = CSS
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [  # noqa: RUF012
        Binding("escape,ctrl+c", "cancel", priority=True),
        Binding("ctrl+d", "delete_or_quit", priority=True),
        Binding("ctrl+q", "quit", priority=True),
        Binding("ctrl+g", "edit", priority=True),
        Binding("pageup", "scroll('page_up')", priority=True),
        Binding("pagedown", "scroll('page_down')", priority=True),
    ]

    def __init__(
        self, agent: Agent, colours: Theme, first_task: str | None = None, attachments: list[Observation] | None = None
    ) -> None:
        self.colours = colours
        super().__init__()
        self.agent, self.first_task, self.attachments = agent, first_task, attachments
        self.narrator = describing.Narrator(whole=agent.settings.show_code)
        self.output = describing.OutputLines()
        self.status = Status(agent)
        self.transcript, self.entry = Transcript(), Entry(agent)
        self.activity, self.waiting, self.gauges = Static(id="activity"), Static(id="waiting"), Static(id="status")
        self.worker: threading.Thread | None = None
        self.dialog: Approval | None = None
        self.held: deque[str] = deque()  # lines that wait for the end of the work
        self.attended = time.monotonic()  # when the user last sent a line or answered
        agent.attach(self.approve, [*agent.listeners, self.status, self.listen])

    def get_css_variables(self) -> dict[str, str]:
        return super().get_css_variables() | {f"retro-{name}": each for name, each in asdict(self.colours).items()}

    def compose(self) -> ComposeResult:
        yield self.transcript
        yield self.waiting
        yield self.activity
        yield Horizontal(Static("> "), self.entry, classes="line")
        yield self.gauges

    def on_mount(self) -> None:
        level = self.agent.settings.trust_level
        self.transcript.border_title = Text(f"TETHER · {one_line(self.agent.work.root.name)}")
        self.say(("", BANNER), ("dim", f"Trust level {level}: {describing.TRUST[level]}."))
        sandbox = self.agent.work.sandbox.describe(asks=self.agent.settings.trust_level < 3)
        self.say(("dim", sandbox), ("", "ALL STATIONS READY. STATE YOUR TASK."))
        self.say(*recap.lines(self.agent, most=50))
        if self.agent.conversation.unfinished:
            self.say(("yellow", "Type `go on` to continue the last task."))
        self.agent.provider.warm_up()
        self.set_interval(0.25, self.draw_status)
        self.draw_status()
        if self.first_task:
            self.begin(self.first_task)

    # In the agent's thread

    def work(self, line: str) -> None:
        try:
            outcome = commands.submit(self.agent, line, attachments=self.attachments)
            self.status.refresh()
        except Exception as error:
            outcome = self.agent.mask.hide(f"Unexpected {explain(error)}")
        self.call_later(self.done, outcome)

    def listen(self, event: Event) -> None:
        self.call_later(self.show, event)

    def approve(self, question: Question) -> str:
        cancel = self.agent.cancel
        # The question waits for a pause in the user's typing, so that the rest of a sentence cannot answer it.
        while self.entry.value and time.monotonic() - self.entry.last_key < TYPING_SECONDS and not cancel.is_set():
            time.sleep(0.1)
        answers: SimpleQueue[str] = SimpleQueue()
        self.call_later(self.ask, question, answers)
        while not cancel.is_set():
            with suppress(Empty):
                return answers.get(timeout=0.1)
        return ""

    # In the screen's thread

    def say(self, *lines: Line) -> None:
        self.transcript.add(styled(lines, self.colours))

    def ring_after_a_long_wait(self) -> None:
        if time.monotonic() - max(self.attended, self.entry.last_key) >= LONG_WAIT:
            self.bell()

    async def ask(self, question: Question, answers: SimpleQueue[str]) -> None:
        self.ring_after_a_long_wait()
        self.dialog = Approval(question, answers, self.colours)
        self.screen.add_class("asking")
        await self.mount(self.dialog, before=self.gauges)

    def answer(self, line: str) -> None:
        """Close the question, if one is open."""
        if self.dialog:
            self.attended = time.monotonic()
            self.dialog.answers.put(line)
            self.dialog.remove()
            self.dialog = None
            self.screen.remove_class("asking")
            self.entry.focus()

    def show(self, event: Event) -> None:
        match event["type"]:
            case "approval" if event["answer"] == "no":
                self.say(("yellow", "REFUSED"))
            case "approval":
                self.say(("yellow", "ALLOWED"))
            case "end" if event["status"] == "completed" and "agent" not in event:
                self.say(("", "\n" + event["message"].replace("\r\n", "\n")))
        # A diff that the dialog showed has gone with it, so it is shown again.
        self.say(*self.output.lines(event), *self.narrator.lines(event | {"shown": False}))

    def activity_line(self) -> str:
        offers = self.entry.offers()
        if offers:
            return "Tab: " + "  ".join(offer.word for offer in offers[:10])
        if not self.worker:
            return IDLE
        doing = (self.status.doing() or "Working").upper()
        return f"{doing} · type to steer · Esc stops  {one_line(self.output.partial or self.status.detail)}"

    def draw_status(self) -> None:
        self.activity.update(Text(self.activity_line()), layout=False)
        waiting = [*self.agent.steering.copy(), *self.held]
        self.waiting.display = bool(waiting)
        self.waiting.update(Text(one_line(f"WAITING: {' · '.join(waiting)}", 300)), layout=False)
        gauges = [gauge.upper() for gauge in self.status.gauges()]
        right = " │ ".join(["", *gauges, f"SANDBOX {self.agent.work.sandbox.kind}", time.strftime("%H:%M:%S")])
        model = Text(one_line(self.agent.provider.model or "model not yet known"))
        model.truncate(max(2, self.size.width - 2 - len(right)), overflow="ellipsis", pad=True)
        self.gauges.update(model + right, layout=False)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        line = event.value
        if event.input is not self.entry:
            if slash.is_no_answer(line):
                self.say(("bold", f"» {self.agent.mask.hide(line)}"), ("yellow", ANSWER_FIRST))
            elif self.dialog in event.input.ancestors:  # a second Enter must not answer the next question
                self.answer(f"{line}\n")
        elif line.strip() in slash.LEAVE:
            self.exit()
        elif not line.strip():
            return
        elif not self.worker:
            self.begin(line)
        elif slash.must_wait(line, self.held):
            self.held.append(line)
        else:
            self.agent.steering.append(line)

    def begin(self, line: str) -> None:
        self.agent.cancel.clear()
        self.attended = time.monotonic()
        self.transcript.anchor()
        self.say(("bold", f"\n» {self.agent.mask.hide(line)}"))
        self.worker = threading.Thread(target=self.work, args=(line,), daemon=True)
        self.worker.start()
        self.draw_status()

    def done(self, outcome: str | Result) -> None:
        self.worker = None
        self.answer("")  # closes a question that was cancelled just as it was asked
        self.ring_after_a_long_wait()
        self.entry.completer = completion.Completer(self.agent)
        self.held.extendleft(reversed(self.agent.steering))
        self.agent.steering.clear()
        drafts = [outcome.draft] if isinstance(outcome, slash.Prefill) else []
        if isinstance(outcome, str):
            self.say(*describing.coloured(outcome))
        if slash.is_broken_off(outcome):
            drafts += self.held
            self.held.clear()
        if drafts:
            draft, remarks = slash.hand_back([*drafts, self.entry.message])
            self.entry.put(draft)
            self.say(*(("yellow", remark) for remark in remarks))
        if self.held:
            self.begin(self.held.popleft())
        self.draw_status()

    def action_cancel(self) -> None:
        if self.worker:
            self.agent.cancel.set()
        self.answer("")

    def action_delete_or_quit(self) -> None:
        if isinstance(self.focused, Input) and self.focused.value:
            self.focused.action_delete_right()
        else:
            self.exit()

    def action_edit(self) -> None:
        if self.dialog:
            return
        failure = ""
        with self.suspend():
            try:
                self.entry.put(edited(self.entry.message))
            except (Failure, OSError) as error:
                failure = explain(error)
        if failure:
            self.say(("red", failure))

    def action_scroll(self, way: str) -> None:
        view = self.dialog.view if self.dialog else self.transcript
        getattr(view, f"scroll_{way}")(animate=False)

    def finish(self) -> None:
        """Once the screen is gone: stop a running task, and let it record its end."""
        if self.worker:
            self.agent.cancel.set()
            self.worker.join()

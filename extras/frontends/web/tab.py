"""One conversation on the page: its agent, the job that it runs and the question that it waits on."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from extras.frontends import commands
from extras.frontends.completion import Completer
from extras.frontends.web.log import Log
from extras.frontends.web.screen import NUMBERS, Screen
from extras.frontends.web.transcript import Transcript
from extras.frontends.web.worker import Job, Worker
from llm import Agent
from support.console import recap, slash
from support.console.status import Status
from support.conversation.observations import Observation
from support.conversation.questions import Answer, Question
from support.errors import Cancelled, explain

PATIENCE = 1800  # seconds that a question waits while no browser shows its conversation
STILL_ASKING = "Your message waits until you answer the question with Allow or Refuse."
BUSY = "This conversation is still working. Wait, or press Stop."


@dataclass
class Asked:
    number: int
    question: Question
    answer: Answer | None = None


@dataclass
class Errand:
    """An audit, a push or a `!command`. It is no task, so it begins no journal by which it could be found."""

    title: str
    ended: float = 0.0  # by the clock of `Tab.seen`
    has_failed: bool = False


class Tab:
    def __init__(self, agent: Agent, before: Job, relist: Callable[[Agent], None]) -> None:
        """`before` runs ahead of each job and `relist` after it, both in the job's thread."""
        self.agent, self._before, self._relist = agent, before, relist
        self.screen = Screen()
        self.transcript, self.log, self.status = Transcript(self.screen), Log(self.screen), Status(agent)
        self.busy = False
        self.hint = ""
        self.asked: Asked | None = None
        self.errand: Errand | None = None  # the latest
        self.dismissed_jobs: set[int] = set()  # the numbers of failed background jobs
        self.attachments: list[Observation] = []  # for the next message
        self.draft = (0, "")  # text for the message box, numbered so that a browser takes it only once
        self.completer = Completer(agent)
        self.seen = time.monotonic()
        self._takes_steering = False
        self._changed = threading.Condition()
        self._worker = Worker()
        self.transcript.is_replaying = True
        for event in agent.journal.events():
            self.transcript(event)
            self.log(event)
        self.transcript.is_replaying = False
        self.transcript.remark(recap.beside_a_transcript(agent))
        agent.attach(self.approve, [*agent.listeners, self.status, self.transcript, self.log])

    @property
    def is_steerable(self) -> bool:
        return self.busy and self._takes_steering

    def start(self, job: Job, takes_steering: bool = False) -> bool:
        """Run a job in the background, unless one is running."""
        with self._changed:
            if self.busy:
                self.hint = BUSY
                return False
            self.busy, self.hint, self._takes_steering = True, "", takes_steering
            self.agent.cancel.clear()
        self._worker.do(lambda: self._run(job))
        return True

    def _run(self, job: Job) -> None:
        try:
            self._before()
            job()
            self.status.refresh()
        except Exception as error:
            self.transcript.remark([("red", self.explain(error))])
            self.log.write(self.explain(error), "red")
        finally:
            self.status.enter("")
            self.completer = Completer(self.agent)
            self._relist(self.agent)
            with self._changed:
                self.hint = ""
                self._hand_back_steering()
                self.busy = False

    @contextmanager
    def on_errand(self, title: str) -> Iterator[None]:
        self.errand = errand = Errand(self.agent.mask.hide(title))
        try:
            yield
        except Exception as error:
            errand.has_failed = not isinstance(error, Cancelled)
            raise
        finally:
            errand.ended = time.monotonic()

    def _hand_back_steering(self) -> None:
        if self.agent.steering:
            self.draft = next(NUMBERS), "\n".join(self.agent.steering)
            self.hint = "The model did not get your message, so it is back in the box."
            self.agent.steering.clear()

    def explain(self, error: Exception) -> str:
        return "Interrupted." if isinstance(error, Cancelled) else self.agent.mask.hide(explain(error))

    def send(self, line: str) -> bool:
        """Take a task, a command, or a message for the running task. Returns whether it was taken."""
        if not line.strip():
            return False
        if line.strip() in slash.LEAVE:
            self.hint = "To leave, press Ctrl-C where Tether was started."
            return True
        with self._changed:
            self.draft = (0, "")
            if self.is_steerable and not slash.is_command(line):
                self.agent.steering.append(line)
                self.hint = STILL_ASKING if self.asked else ""
                return True
            return self.start(lambda: self._submit(line), takes_steering=True)

    def _submit(self, line: str) -> None:
        def submit() -> str:
            outcome = commands.submit(self.agent, line, attachments=self.attachments)
            if isinstance(outcome, slash.Prefill):
                self.draft = next(NUMBERS), outcome.draft
            return outcome if isinstance(outcome, str) else ""

        if not slash.is_command(line):
            self.transcript.end_command(submit())
        elif line.lstrip().startswith("!"):
            with self.on_errand(line):
                self.do_command(line, submit)
        else:
            self.do_command(line, submit)

    def do_command(self, title: str, command: Callable[[], str]) -> None:
        """Within a job: show a command, do it, and show its reply."""
        title, conversation = self.agent.mask.hide(title), self.agent.journal.id
        self.transcript.begin_command(title)
        self.log.write(title, "cyan")
        reply = ""
        try:
            reply = self.agent.mask.hide(command())
        finally:
            if conversation and self.agent.journal.id != conversation:
                self.transcript.clear()
                self.errand = None
            self.transcript.end_command(reply)
        if reply:
            self.log.write(reply)

    def approve(self, question: Question) -> Answer:
        """The agent's approver: wait for an answer, or for Stop."""
        with self._changed:
            self.asked = asked = Asked(next(NUMBERS), question)
            while asked.answer is None and not self.agent.cancel.is_set():
                self._changed.wait(1)
                if time.monotonic() - self.seen > PATIENCE:  # an open task would hold up undo and the webhook
                    self.agent.cancel.set()
            self.asked = None
            return asked.answer or Answer("nobody")

    def answer(self, number: int, answer: Answer) -> None:
        """A late click must not answer the next question, so only the number of the present one counts."""
        with self._changed:
            if self.asked and self.asked.number == number:
                self.asked.answer = answer
                self.asked, self.hint = None, ""
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            if self.busy:
                self.agent.cancel.set()
                self._changed.notify()

    def close(self) -> None:
        self.stop()
        self._worker.do(self.agent.close)
        self._worker.close()

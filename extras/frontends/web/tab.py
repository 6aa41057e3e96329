"""One browser tab: its agent, the job that it runs and the question that it waits on."""

import threading
import time
from collections.abc import Callable
from itertools import count

from extras.frontends import chat, commands
from extras.frontends.web import markup
from extras.frontends.web.screen import Screen
from extras.frontends.web.transcript import Transcript
from extras.frontends.web.worker import Job, Worker
from llm import Agent
from support.conversation.journal import Event
from support.errors import Cancelled, explain
from tools import Question

PATIENCE = 1800  # seconds that a question waits for a tab that no longer looks
BUSY = "This tab is still working. Wait, or press Stop."


class Tab:
    def __init__(self, agent: Agent, before: Job, relist: Callable[[Agent], None]) -> None:
        """`before` runs ahead of each job, and `relist` whenever files may have changed; both in the job's thread."""
        self.agent, self._before, self._relist = agent, before, relist
        self.screen = Screen()
        self.transcript = Transcript(self.screen)
        self.numbers = count(1)
        self.busy = False
        self.hint = ""
        self.seen = time.monotonic()
        self._context = commands.context_use(agent)
        self._question: tuple[int, str] | None = None  # its number and its HTML
        self._allowed = False
        self._edits = 0
        self._changed = threading.Condition()
        self._worker = Worker()
        for event in agent.journal.events():
            self.transcript(event)
        agent.attach(self.approve, [*agent.listeners, self.transcript, self._measure])

    def _measure(self, event: Event) -> None:
        if event["type"] in ("usage", "observation", "compaction"):
            self._context = commands.context_use(self.agent)
        if event["type"] == "observation" and self._edits != (edits := self.agent.work.snapshots.count()):
            self._edits = edits
            self._relist(self.agent)

    def start(self, job: Job) -> bool:
        """Run a job in the background, unless one is running."""
        with self._changed:
            self.hint = BUSY * self.busy
            if self.busy:
                return False
            self.busy = True
            self.agent.cancel.clear()
        self._worker.do(lambda: self._run(job))
        return True

    def _run(self, job: Job) -> None:
        try:
            self._before()
            job()
            self._context = commands.context_use(self.agent)
        except Exception as error:
            self.transcript.add(markup.words("remark red", self.explain(error)))
        finally:
            self._relist(self.agent)
            with self._changed:
                self.busy, self.hint = False, ""

    def explain(self, error: Exception) -> str:
        return "Interrupted." if isinstance(error, Cancelled) else self.agent.mask.hide(explain(error))

    def send(self, line: str) -> bool:
        """Take a task or a slash command. Returns whether it was taken."""

        def submit() -> None:
            if isinstance(outcome := commands.submit(self.agent, line), str):
                self.transcript.said(self.agent.mask.hide(line))
                self.transcript.add(markup.code(outcome, "listing"))

        if line.strip() in chat.LEAVE:
            self.hint = "To leave, press Ctrl-C where Tether was started."
            return True
        return bool(line.strip()) and self.start(submit)

    def approve(self, question: Question) -> str:
        """The agent's approver: wait for Allow, Refuse or Stop."""
        number, length = next(self.numbers), len(question.preview.splitlines())
        heading = markup.words("heading", f"Perform {question.action}?" + f" ({length:,} lines)" * (length > 1))
        with self._changed:
            self._question = number, markup.named(number, "question", heading + markup.code(question.preview))
            self._allowed = False
            while self._question and not self.agent.cancel.is_set():
                self._changed.wait(1)
                if time.monotonic() - self.seen > PATIENCE:  # an open task would hold up undo and the webhook
                    self.agent.cancel.set()
            self._question = None
            return "y" if self._allowed else "n"

    def answer(self, number: int, allowed: bool) -> None:
        """A late click must not answer the next question, so only the number of the present one counts."""
        with self._changed:
            if self._question and self._question[0] == number:
                self._question, self._allowed, self.hint = None, allowed, ""
                self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            if self.busy:
                self.agent.cancel.set()
                self._changed.notify()

    def draw(self) -> None:
        """Bring the regions that follow from the tab's state up to date."""
        self.seen = time.monotonic()
        agent, question, level = self.agent, self._question, self.agent.settings.trust_level
        state = "asking" if question else "working" if self.busy else "ready"
        label = {"asking": "Waiting for you", "working": "Working", "ready": "Ready"}[state]
        facts = (
            f"Folder: {agent.work.root.name}",
            f"Model: {agent.provider.model or 'not chosen yet'}",
            f"Trust {level}: {commands.FREE[level]}",
            f"Sandbox: {agent.work.sandbox.kind}",
            f"Context {self._context}%",
        )
        chips = [markup.words(f"chip {state}", label), *(markup.words("chip", fact) for fact in facts)]
        self.screen.put("status", "".join(chips))
        self.screen.put("arriving", self.transcript.arriving())
        self.screen.put("question", question[1] if question else "")
        self.screen.put("hint", markup.words("yellow", self.hint))

    def close(self) -> None:
        self.stop()
        self._worker.do(self.agent.close)
        self._worker.close()

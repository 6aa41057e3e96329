"""The routes behind the page's controls. Each public method is served as `gradio_api/run/NAME`.

`tab` is the name that the browser gave its tab. `number` is that of the question or offer that it was showing.
A button in a list sends a number and a value of its own.
"""

import base64
from typing import Any

from extras.frontends.web import changes
from extras.frontends.web.site import Site
from support.conversation import images
from support.conversation.observations import Observation
from support.conversation.questions import Answer
from support.errors import Failure

MOST_ATTACHMENTS = 10


class Controls:
    def __init__(self, site: Site) -> None:
        self._site = site

    # The tab

    def look(self, tab: str, version: int) -> dict[str, Any]:
        if not version:
            self._site.set_presence(tab, has_left=False)
        return self._site.look(self._site.visit(tab), version)

    def leave(self, tab: str, number: int) -> None:
        self._site.set_presence(tab, has_left=True)

    def open(self, tab: str, number: int, conversation: str) -> None:
        self._site.visit(tab)
        self._site.open(tab, number, conversation)

    def dismiss(self, tab: str, number: int, value: str) -> None:
        self._site.dismiss(number)

    # The conversation

    def send(self, tab: str, number: int, line: str) -> str:
        """Returns what belongs in the message box: nothing if the line was taken."""
        return "" if self._site.visit(tab).tab.send(line or "") else line

    def complete(self, tab: str, number: int, text: str) -> list[tuple[str, str]]:
        """The words that could take the place of the last one in `text`, each with its help."""
        return [(offer.word, offer.help) for offer in self._site.visit(tab).tab.completer.offers(text)]

    def attach(self, tab: str, number: int, name: str, encoded: str) -> None:
        attachments = self._site.visit(tab).tab.attachments
        if len(attachments) >= MOST_ATTACHMENTS:
            raise Failure(f"A message takes at most {MOST_ATTACHMENTS} attachments, so {name} was left out.")
        image = images.load(base64.b64decode(encoded), name)
        attachments.append(Observation(f"[{name}]", images=(image,)))

    def detach(self, tab: str, number: int, value: str) -> None:
        self._site.visit(tab).tab.attachments.clear()

    def stop(self, tab: str, number: int) -> None:
        self._site.visit(tab).tab.stop()

    def stop_job(self, tab: str, number: int, job: str) -> None:
        """`number` is that of the conversation which started the job."""
        for owner in self._site.tabs():
            if owner.screen.number == number:
                owner.agent.work.shell.job(int(job)).stop.set()
                owner.log.write(f"You stopped job {job}.", "yellow")

    def dismiss_job(self, tab: str, number: int, job: str) -> None:
        for owner in self._site.tabs():
            if owner.screen.number == number:
                owner.dismissed_jobs.add(int(job))

    def allow(self, tab: str, number: int) -> None:
        self._site.visit(tab).tab.answer(number, Answer("yes"))

    def save_rule(self, tab: str, number: int) -> None:
        self._site.visit(tab).tab.answer(number, Answer("rule"))

    def refuse(self, tab: str, number: int) -> None:
        self.refuse_because(tab, number, "")

    def refuse_because(self, tab: str, number: int, reason: str) -> None:
        self._site.visit(tab).tab.answer(number, Answer("no", reason.strip()))

    # The panels

    def undo(self, tab: str, number: int) -> None:
        """`number` is a task in the undo store; 0 stands for the folder's latest."""
        if number:
            changes.undo(self._site.visit(tab).tab, number)
        else:
            self.send(tab, 0, "/undo")

    def redo(self, tab: str, number: int) -> None:
        if number:
            changes.redo(self._site.visit(tab).tab, number)
        else:
            self.send(tab, 0, "/redo")

    def audit(self, tab: str, number: int, focus: str) -> None:
        self._site.visit(tab).audit.run(focus or "")

    def show_proposal(self, tab: str, number: int, name: str) -> None:
        self._site.visit(tab).audit.choose(name)

    def apply(self, tab: str, number: int) -> None:
        self._site.visit(tab).audit.apply(number)

    def discard(self, tab: str, number: int) -> None:
        self._site.visit(tab).audit.discard(number)

    def preview(self, tab: str, number: int, target: str) -> None:
        self._site.visit(tab).publish.preview(target or "")

    def rename(self, tab: str, number: int, target: str) -> None:
        self._site.visit(tab).publish.rename(target)

    def push(self, tab: str, number: int, token: str) -> None:
        self._site.visit(tab).publish.push(number, token or "")

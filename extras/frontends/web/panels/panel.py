"""A panel that shows a proposal, and acts only on the one that was shown."""

from collections.abc import Callable

from extras.frontends.web import markup
from extras.frontends.web.screen import NUMBERS
from extras.frontends.web.tab import Tab

STALE = "That is no longer what this panel offers, so nothing was done."


class Panel:
    region = ""

    def __init__(self, tab: Tab, introduction: str) -> None:
        self.tab = tab
        self._number = 0  # of the present offer
        self._decided = 0  # of the offer that was last acted on
        self._offer = ""
        self._messages = [markup.words("remark dim", introduction)]  # since the last job began
        self._doing = ""

    def html(self) -> str:
        messages = "".join(self._messages) + markup.words("remark cyan", self._doing)
        return markup.box("messages", messages) + self._offer

    def offer(self, html: str = "") -> None:
        """Put something up for a decision or, with no HTML, withdraw it."""
        self._number = next(NUMBERS) if html else 0
        self._offer = markup.named(self._number, "offer", html) if html else ""

    def tell(self, text: str, style: str = "") -> None:
        """Add a message to those of the present job, and to the log."""
        if text:
            text = self.tab.agent.mask.hide(text)
            self._messages.append(self._message(text, style))
            self.tab.log.write(f"{self.region.capitalize()}: {text}", style)

    def _message(self, text: str, style: str) -> str:
        return markup.words(f"remark {style}", text)

    def show(self, text: str, style: str = "") -> None:
        """Put a message in the place of the earlier ones."""
        self._messages = []
        self.tell(text, style)

    def start(self, doing: str, job: Callable[[], str]) -> None:
        """Run a job as the conversation's, and show what it returns or why it failed."""

        def run() -> None:
            self._messages, self._doing = [], doing
            self.tab.log.write(doing, "cyan")
            self.tab.status.enter(doing)
            try:
                self.tell(job(), "green")
            except Exception as error:
                self._decided = 0  # it may be tried again
                self.tell(self.tab.explain(error), "red")
            finally:
                self._doing = ""

        self.tab.start(run)

    def decide(self, number: int, doing: str, job: Callable[[], str]) -> None:
        """Act on the offer with this number. A second press of the same button changes nothing."""
        if number and number == self._decided:
            return
        if not number or number != self._number:
            self.tell(STALE, "yellow")
            return
        if not self.tab.busy:
            self._decided = number
        self.start(doing, job)

"""The audit and publish panels of one tab. Each shows a proposal, and acts only on the one that was shown."""

from collections.abc import Callable

from extras.frontends.web import markup
from extras.frontends.web.tab import Tab
from extras.workflows import audit, publish
from support.errors import Failure

STALE = "That is no longer what this panel offers, so nothing was done."


class Panel:
    region = ""

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        self._number = 0
        self._offer = ""

    def offer(self, html: str = "") -> None:
        """Put something up for a decision or, with no HTML, withdraw it."""
        self._number = next(self.tab.numbers) if html else 0
        self._offer = html and markup.named(self._number, "offer", html)

    def show(self, text: str = "", style: str = "dim") -> None:
        remark = markup.words(f"remark {style}", self.tab.agent.mask.hide(text))
        self.tab.screen.put(self.region, remark + self._offer)

    def start(self, doing: str, job: Callable[[], str], number: int | None = None) -> None:
        """Run a job as the tab's, and show what it returns or why it failed. `number` names the offer it is for."""

        def run() -> None:
            if number is not None and (not number or number != self._number):
                return self.show(STALE, "yellow")
            self.show(doing, "cyan")
            try:
                self.show(job(), "green")
            except Exception as error:
                self.show(self.tab.explain(error), "red")

        self.tab.start(run)


class AuditPanel(Panel):
    region = "audit"

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab)
        self._proposal: audit.Proposal | None = None
        self.show("An audit looks for faults on a copy of the folder. Nothing changes until you press Apply.")

    def _propose(self, proposal: audit.Proposal) -> None:
        self._proposal = proposal
        html = markup.words("heading", "Findings") + markup.markdown(proposal.findings)
        if proposal.patch:
            html += markup.words("heading", "Patch") + markup.code(proposal.patch, "patch")
        self.offer(html)

    def recall(self) -> None:
        """Offer the proposal that an earlier run of Tether left unanswered, if there is one."""
        try:
            if proposal := audit.pending(self.tab.agent):
                self._propose(proposal)
                self.show("An earlier audit's proposal is waiting.", "yellow")
        except (Failure, OSError) as error:
            self.show(self.tab.explain(error), "red")

    def run(self, focus: str) -> None:
        def job() -> str:
            self.offer()
            self.tab.transcript.on_copy = f"Audit a copy of the folder. {self.tab.agent.mask.hide(focus)}".strip()
            try:
                self._propose(proposal := audit.propose(self.tab.agent, focus.strip() or None))
            finally:
                self.tab.transcript.on_copy = ""
            return "" if proposal.patch else "The audit proposes no change."

        self.start("Auditing…", job)

    def apply(self, number: int) -> None:
        def job() -> str:
            assert self._proposal
            result = audit.apply(self.tab.agent, self._proposal)
            if result.status != "completed":
                raise Failure(result.message)
            self.offer()
            return "Applied. Undo, under Changes, takes it back."

        self.start("Applying…", job, number)

    def discard(self, number: int) -> None:
        def job() -> str:
            assert self._proposal
            audit.discard(self._proposal)
            self.offer()
            return "Discarded. Nothing was changed."

        self.start("Discarding…", job, number)


class PublishPanel(Panel):
    region = "publish"

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab)
        self._plan: publish.Plan | None = None
        self.show("Preview lists what would go to GitHub. Nothing is sent until you approve it.")

    def preview(self, target: str) -> None:
        def job() -> str:
            self.offer()
            self._plan = publish.plan(self.tab.agent, target)
            self.offer(markup.words("code", self.tab.agent.mask.hide(self._plan.preview)))
            return ""

        self.start("Listing the files…", job)

    def push(self, number: int, token: str) -> None:
        """The token lives no longer than this job."""

        def job() -> str:
            assert self._plan
            if not token.strip():
                raise Failure("Paste a GitHub token below, then press Approve and Push again.")
            outcome = publish.push(self._plan, token, lambda text: self.show(text, "cyan"))
            self.offer()
            return outcome

        self.start("Pushing…", job, number)

"""The Publish panel."""

from extras.frontends.web import markup
from extras.frontends.web.panels.panel import Panel
from extras.frontends.web.tab import Tab
from extras.workflows import publish
from support.errors import Failure


class PublishPanel(Panel):
    region = "publish"

    def __init__(self, tab: Tab) -> None:
        super().__init__(tab, "Preview lists what would go to GitHub. Nothing is sent until you approve it.")
        self._plan: publish.Plan | None = None

    def _message(self, text: str, style: str) -> str:
        return markup.linked(f"remark {style}", text)

    def preview(self, target: str) -> None:
        def job() -> str:
            self._withdraw()
            plan, hide = publish.plan(self.tab.agent, target), self.tab.agent.mask.hide
            self._plan = plan
            listing = markup.words("code bounded", hide(plan.listing))
            self.offer(markup.words("heading", plan.headline) + listing + markup.words("remark", plan.terms))
            return ""

        self.start("Listing the files", job)

    def _withdraw(self) -> None:
        self._plan = None
        self.offer()

    def rename(self, target: str) -> None:
        """The repository's box now holds `target`. A preview for any other repository must not be pushed."""
        if self._plan and publish.normalised(target) != self._plan.target and not self._doing:
            self._withdraw()
            self.show("The repository's name has changed, so the preview is withdrawn. Press Preview.", "yellow")

    def push(self, number: int, token: str) -> None:
        """The token lives no longer than this job."""
        plan = self._plan

        def job() -> str:
            assert plan
            if not token.strip():
                raise Failure("Paste a GitHub token below, then press Approve and Push again.")
            try:
                with self.tab.on_errand(f"Publish to {plan.target}"):
                    outcome = publish.push(plan, token, self.tell)
            except Failure as failure:  # the user may have turned to another panel meanwhile
                self.tab.transcript.remark([("red", f"Publishing failed. {self.tab.explain(failure)}")])
                raise
            self._withdraw()
            return outcome

        self.decide(number, "Pushing", job)

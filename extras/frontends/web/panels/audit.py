"""The Audit panel. Each proposal that waits in the folder can be reached from it, whichever run made it."""

from extras.frontends.web import markup
from extras.frontends.web.panels.panel import Panel
from extras.frontends.web.tab import Tab
from extras.workflows import audit
from extras.workflows.copies import Copy
from support.errors import Failure
from support.text import clip, one_line
from support.workspace.undo.snapshots import Snapshots

APPLIED = "Applied. Undo, under Changes, takes it back."
UNDONE = "The patch has been undone. Redo, under Changes, brings it back."
NOT_APPLIED = "What it mended is in a patch, which is not in the folder until the user applies it."


class AuditPanel(Panel):
    region = "audit"

    def __init__(self, tab: Tab) -> None:
        super().__init__(
            tab, "An audit looks for faults on a copy of the folder. Nothing changes until you press Apply."
        )
        self._proposal: audit.Proposal | None = None  # the one on show
        self._waiting: list[Copy] = []
        self._applied: int | None = None  # the undo entry of the patch that the messages are about
        self._is_undone = False

    def html(self) -> str:
        shown = self._proposal.copy.id if self._proposal else None
        rows = [
            markup.row(
                f"{markup.clock(copy.time, '%Y-%m-%d %H:%M')} {markup.escaped(one_line(copy.task))}",
                markup.button("Show", "show_proposal", value=copy.id),
            )
            for copy in reversed(self._waiting)
            if copy.id != shown
        ]
        if rows:
            rows.insert(0, markup.words("heading", "Other patches that are waiting"))
        return markup.box("others", "".join(rows)) + super().html()

    def refresh(self, snapshots: Snapshots) -> None:
        """Follow what was done elsewhere: by Undo, in another tab or on the command line."""
        if self.tab.busy:
            return
        self._waiting = audit.waiting(self.tab.agent)
        if self._proposal and self._proposal.patch and not self._proposal.copy.folder.exists():
            self._propose(None)
            self.show("That patch was applied or discarded elsewhere.", "yellow")
        if self._applied and snapshots.is_undone(self._applied) != self._is_undone:
            self._is_undone = not self._is_undone
            if self._is_undone:
                self.show(UNDONE, "yellow")
            else:
                self.show(APPLIED, "green")

    def _propose(self, proposal: audit.Proposal | None) -> None:
        self._proposal, self._applied = proposal, None
        if not proposal:
            self.offer()
            return
        html = markup.words("heading", "Findings") + markup.markdown(proposal.findings)
        if proposal.patch:
            html += markup.words("heading", "Patch") + markup.code(proposal.patch, "patch")
        self.offer(markup.box("bounded", html))

    def _tell_model_of_findings(self) -> None:
        """The audit is a conversation of its own, but the user's next message may speak of what is on show."""
        proposal, agent = self._proposal, self.tab.agent
        if proposal:
            state = NOT_APPLIED if proposal.patch else "It changed nothing."
            findings = clip(proposal.findings, agent.work.max_result_chars)
            agent.emit("note", text=f"[An audit of a copy of the folder reported this. {state}]\n{findings}")

    def recall(self) -> None:
        """Offer the latest proposal that is unanswered, if there is one."""
        try:
            proposal = audit.pending(self.tab.agent)
        except (Failure, OSError) as error:
            self.show(self.tab.explain(error), "red")
            return
        if proposal:
            self._propose(proposal)
            self.show("An earlier audit's proposal is waiting.", "yellow")

    def choose(self, name: str) -> None:
        def job() -> str:
            copy = next((copy for copy in audit.waiting(self.tab.agent) if copy.id == name), None)
            if not copy:
                raise Failure("That patch was applied or discarded elsewhere.")
            self._propose(audit.proposal_in(self.tab.agent, copy))
            self._tell_model_of_findings()
            return ""

        self.start("Reading the patch", job)

    def run(self, focus: str) -> None:
        agent, transcript = self.tab.agent, self.tab.transcript

        def job() -> str:
            self._propose(None)
            transcript.on_copy = f"Audit a copy of the folder. {agent.mask.hide(focus)}".strip()
            try:
                with self.tab.on_errand(transcript.on_copy):
                    proposal = audit.propose(agent, focus.strip() or None, kept=self._propose)
                self._propose(proposal)
            finally:
                transcript.on_copy = ""
                self._tell_model_of_findings()
            return "" if proposal.patch else "The audit proposes no change."

        self.start("Auditing", job)

    def apply(self, number: int) -> None:
        def job() -> str:
            assert self._proposal
            result = audit.apply(self.tab.agent, self._proposal)
            if self._proposal.copy.folder.exists():  # otherwise it is applied, and only its check can have failed
                raise Failure(result.message)
            self._propose(None)
            self._applied, self._is_undone = self.tab.agent.conversation.task.undo, False
            self.tab.agent.emit("note", text="[The user applied the audit's patch to the folder.]")
            return APPLIED

        self.decide(number, "Applying the patch", job)

    def discard(self, number: int) -> None:
        def job() -> str:
            assert self._proposal
            audit.discard(self._proposal)
            self._propose(None)
            self.tab.agent.emit("note", text="[The user discarded the audit's patch.]")
            return "Discarded. Nothing was changed."

        self.decide(number, "Discarding the patch", job)

"""Audit: look for faults on a copy of the folder, propose a patch, and change the folder only on a yes."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

from extras.workflows import copies, edits
from extras.workflows.copies import Copy
from llm import Agent, Listener, Result, run_check
from support import files, textfile
from support.console.terminal import Terminal
from support.errors import Cancelled, Failure, UsageError
from support.text import clip, names, one_line

BRIEF = """Look for real faults, the worst first:
- bugs: wrong results, unhandled errors, edge cases, races;
- security: injection, unchecked input, secrets in code, unsafe defaults;
- waste: work done twice, needless copying or waiting, dead code."""
INSTRUCTION = """Audit this project. The folder is a copy; the user will review your changes as one patch.
Mend what you are sure of, with the smallest change. Do not restyle.
End with final, and list your findings there: for each the file, the fault, and whether you mended it.

{brief}"""
LONGEST_BRIEF = 64_000


class Stopped(Failure):
    """The audit reached a limit with nothing to show."""

    exit_status = 3


@dataclass(frozen=True)
class Proposal:
    findings: str
    patch: str  # all that a yes would apply; empty if the audit changed nothing
    copy: Copy
    changes: list[edits.Edit]


def propose(
    agent: Agent,
    focus: str | None = None,
    listeners: list[Listener] | None = None,
    kept: Callable[[Proposal], None] = lambda proposal: None,
) -> Proposal:
    """Audit a copy of the folder. A proposal with a patch is kept until it is applied or discarded.

    `kept` gets that proposal even if the audit failed or was stopped, in which case this function raises.
    """
    instruction = INSTRUCTION.format(brief=_brief(agent)) + (f"\n\nConcentrate on this: {focus}" if focus else "")
    with copies.created(agent, "audit", f"Audit: {focus}" if focus else "Audit") as copy:
        try:
            left_out = edits.duplicate(agent.work, copy.tree)
            if left_out:
                text = f"Not in the copy (too large, unreadable, or a link that leads out): {names(left_out)}"
                agent.emit("notice", text=text)
            auditor = copies.worker(
                agent,
                copy,
                agent.work.gate.approver,
                listeners or agent.listeners,
                "audit",
                auto_memory=False,
                cancel=agent.cancel,
            )
        except BaseException:
            agent.cancel.clear()
            copy.remove()
            raise
        with auditor:
            result = auditor.run(instruction)
        finished = result.status == "completed"
        proposal = _collect(agent, copy, result.message if finished else f"The audit did not finish. {result.message}")
    if proposal.patch:
        kept(proposal)
    if result.status == "cancelled":
        raise Cancelled
    if result.status == "error":
        remark = " What it had changed is kept as a proposal." if proposal.patch else ""
        error = UsageError if result.bad_usage else Failure
        raise error(result.message + remark)
    if not finished and not proposal.patch:
        raise Stopped(result.message)
    return proposal


def _brief(agent: Agent) -> str:
    path = agent.work.path("dream.md")
    if not path.is_file():
        return BRIEF
    if agent.work.is_secret(path):
        raise UsageError("dream.md may hold secrets, so it is not sent to the model.")
    return textfile.load(path, LONGEST_BRIEF).strip() or BRIEF


def _collect(agent: Agent, copy: Copy, findings: str) -> Proposal:
    """Store what changed in the copy, which is then no longer needed."""
    changes, left_out = edits.made_in(copy.tree)
    if left_out:
        findings += f"\n\nLeft out of the patch (links, folders or very large files): {names(left_out, 50)}"
    ignored = edits.ignored_among(agent.work, copy.tree, changes)
    if ignored:
        changes = [edit for edit in changes if edit.path not in ignored]
        shown = names([one_line(name, 200) for name in sorted(ignored)], 50)
        findings += f"\n\nLeft out of the patch (ignored in your folder, so made afresh in the copy): {shown}"
    patch = agent.mask.hide(edits.patch(changes))
    if changes:
        edits.save(copy.folder / "edits.json", changes)
        files.write(copy.folder / "proposal.patch", patch.encode(), 0o600)
        copy.mark("proposed", findings)
        copy.empty()
    else:
        copy.remove()
    return Proposal(findings, patch, copy, changes)


def waiting(agent: Agent) -> list[Copy]:
    """The copies whose proposals are unanswered, the latest last."""
    every = copies.every(agent.work.root, "audit")
    for copy in every:
        if copy.crashed():
            with copy.held():
                _collect(agent, copy, "The audit crashed before it gave its findings. This is what it had changed.")
    return [copy for copy in every if copy.state == "proposed"]


def proposal_in(agent: Agent, copy: Copy) -> Proposal:
    changes = edits.load(copy.folder / "edits.json")
    return Proposal(copy.summary, agent.mask.hide(edits.patch(changes)), copy, changes)


def pending(agent: Agent) -> Proposal | None:
    """The latest unanswered proposal that still fits the folder."""
    for copy in reversed(waiting(agent)):
        proposal = proposal_in(agent, copy)
        if not edits.obstacles(agent.work.root, proposal.changes):
            return proposal
    return None


def apply(agent: Agent, proposal: Proposal) -> Result:
    """Make the proposed changes as one task: all of them or, if a file has changed meanwhile, none."""

    def body() -> Result:
        obstacles = edits.obstacles(agent.work.root, proposal.changes)
        if obstacles:
            raise Failure(
                f"Nothing was applied, because of {names(obstacles, 50)}. "
                f"The patch is kept in {proposal.copy.folder / 'proposal.patch'}."
            )
        edits.carry(agent.work, proposal.changes)
        discard(proposal)
        applied = "Applied the audit's patch. --undo takes it back."
        failure = run_check(agent)  # not in the copy, which lacks .git and whatever is installed
        return Result("rejected", f"{clip(failure, 3000)}\n{applied}") if failure else Result("completed", applied)

    return agent.task(one_line(proposal.copy.task), body)


def discard(proposal: Proposal) -> None:
    proposal.copy.remove()


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    proposal = None if args.task else pending(agent)
    if proposal:
        terminal.say("An earlier audit's proposal is waiting. Answer it, then run --audit again for a new one.", "dim")
        terminal.answer(proposal.findings)
    else:
        terminal.say("Auditing a copy. The work folder changes only on your yes at the end.", "dim")
        proposal = _proposed(agent, args.task, terminal)
    agent.emit("proposal", findings=proposal.findings, patch=proposal.patch)
    if not proposal.patch:
        terminal.say("The audit proposes no change.")
        return 0
    answer = copies.offer(agent, "audit", proposal.patch)
    if answer is None:
        terminal.say("No answer, so nothing was changed. The proposal is kept: --audit offers it again.")
    elif answer:
        return apply(agent, proposal).exit_status
    else:
        discard(proposal)
        terminal.say("Discarded the proposal. Nothing was changed.")
    return 0


def _proposed(agent: Agent, focus: str | None, terminal: Terminal) -> Proposal:
    """Run the audit. Its `end` is not the command's, so the terminal gets the findings instead."""
    listeners = [each for each in agent.listeners if each is not terminal]
    listeners.append(lambda event: None if event["type"] in ("end", "changes") else terminal(event))
    proposal = propose(agent, focus, listeners)
    terminal.answer(proposal.findings)
    return proposal

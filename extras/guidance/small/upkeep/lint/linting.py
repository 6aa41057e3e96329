"""Mend findings one by one. A change stays only if its finding is then gone, and has brought no other."""

from collections import Counter
from dataclasses import dataclass, field

from extras.guidance.small import rewriting
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.progress import Progress
from extras.guidance.small.upkeep import targets
from extras.guidance.small.upkeep.lint import choosing, unused
from extras.guidance.small.upkeep.outcome import Outcome
from extras.guidance.small.upkeep.reading import Reading
from extras.guidance.small.upkeep.source import linter
from extras.guidance.small.upkeep.source.draft import Draft
from extras.guidance.small.upkeep.source.linter import OF_NAMES, UNUSED_IMPORT, Finding
from llm import Agent
from support.text import names
from support.workspace import syntax
from support.workspace.hunks import lines_of

UNSAFE = "Its fix may change what the code does. Name the rule to have it made."
MOST_FIXES = 300  # in one file
MOST_REWRITES = 8  # by the model, in one task


@dataclass
class Linting:
    choice: choosing.Choice
    outcome: Outcome = field(default_factory=Outcome)
    rewrites: int = 0

    def do(self, agent: Agent, draft: Draft) -> Outcome:
        choice, outcome = self.choice, self.outcome
        if unknown := choice.unknown_codes(draft):
            outcome.left.append(f"{names(unknown)}, which ruff does not know. Say in words what is to change.")
        found = linter.files_with_findings(draft.work.root, choice.paths, choice.flags(draft))
        for path in found[: targets.MOST_FILES]:
            if problem := syntax.problem(path, draft.text(path)):
                outcome.left.append(f"{path}, as it does not parse: {problem}")
            else:
                self._mend_file(agent, draft, path)
        if len(found) > targets.MOST_FILES:
            outcome.left.append(f"{len(found) - targets.MOST_FILES:,} more files. Ask again for the next ones.")
        if not outcome.done and not outcome.left:
            sought = f"for {names(choice.codes)} " if choice.codes else ""
            outcome.done.append(f"Ruff finds nothing to mend {sought}in {names(choice.paths, 4)}.")
        return outcome

    def _findings(self, draft: Draft, path: str, text: str) -> list[Finding]:
        return linter.findings(draft.work.root, path, text, self.choice.flags(draft))

    def _mend_file(self, agent: Agent, draft: Draft, path: str) -> None:
        present = self._findings(draft, path, draft.text(path))
        meant = self.choice.meant(draft, path, present)
        staying = {_identity(each, path, draft.text(path)) for each in present if each not in meant}
        mended = []
        for _ in range(MOST_FIXES):
            text = draft.text(path)
            finding = next((each for each in present if _identity(each, path, text) not in staying), None)
            if finding is None:
                break
            if reason := unused.reason_to_stay(draft, path, finding):
                self.outcome.done.append(f"{finding.subject} stays in {path}, as {reason}.")
            elif finding.is_unsafe and finding.code not in (*OF_NAMES, *self.choice.codes):
                self.outcome.left.append(f"{path}:{finding.line}: {finding.code} {finding.message}. {UNSAFE}")
            elif (later := self._mend(agent, draft, path, finding, present)) is not None:
                mended.append(_told(finding))
                present = later
                continue
            else:
                self.outcome.left.append(f"{path}:{finding.line}: {finding.code} {finding.message}")
            staying.add(_identity(finding, path, text))
        else:
            self.outcome.left.append(f"the findings in {path} after the first {MOST_FIXES}. Ask again for those.")
        if mended:
            self.outcome.done.append(f"Mended in {path}: {names(list(dict.fromkeys(mended)))}.")

    def _mend(
        self, agent: Agent, draft: Draft, path: str, finding: Finding, present: list[Finding]
    ) -> list[Finding] | None:
        """Returns the findings that there are then, or None if the file is as it was."""
        text = draft.text(path)
        has_a_fix = finding.fix or finding.code == UNUSED_IMPORT
        after = unused.fixed(text, finding) if has_a_fix else self._rewritten(agent, path, text, finding)
        later = self._findings(draft, path, after)
        if _faults(later) - _faults(present) or _count(later, finding) >= _count(present, finding):
            return None
        draft.put(path, after)
        return later

    def _rewritten(self, agent: Agent, path: str, text: str, finding: Finding) -> str:
        self.rewrites += 1
        if self.rewrites > MOST_REWRITES:
            return text
        line = "".join(lines_of(text)[finding.line - 1 : finding.line]).strip()
        change = f"Correct the line `{line}`, of which the linter says: {finding.message}"
        try:
            return rewriting.around_line(Progress(agent), path, text, finding.line, change)
        except Unusable:
            return text


def planned(reading: Reading, draft: Draft) -> Linting | None:
    choice = choosing.chosen(reading, draft)
    return Linting(choice) if choice else None


def _identity(finding: Finding, path: str, text: str) -> tuple[str, ...]:
    """What stays the same when other lines come and go."""
    if finding.code == UNUSED_IMPORT:
        return (finding.message,)
    around = [each.name for each in syntax.definitions(path, text) if each.first <= finding.line <= each.last]
    return (finding.message, *lines_of(text)[finding.line - 1 : finding.line], *around)


def _faults(findings: list[Finding]) -> Counter[str]:
    return Counter(each.code for each in findings if each.code not in OF_NAMES)


def _count(findings: list[Finding], like: Finding) -> int:
    return sum((each.code, each.message) == (like.code, like.message) for each in findings)


def _told(finding: Finding) -> str:
    return f"unused {finding.subject}" if finding.code in OF_NAMES else finding.code

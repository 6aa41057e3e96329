"""Flock: split the requirements, build the parts at once as studio runs, and merge the approved ones."""

import argparse
import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import llm
import tools
from extras.workflows import copies, studio
from extras.workflows.checkouts import Conflict, Repository
from extras.workflows.flock_table import REDRAW_SECONDS, Table
from extras.workflows.worktrees import Run
from llm import Agent, Result
from support.console import session
from support.console.terminal import Terminal
from support.conversation.journal import Event
from support.conversation.questions import Answer, Question
from support.errors import Cancelled, Failure, explain
from support.model import replies
from support.model.replies import BadReply
from support.text import clip, names, one_line

SPLIT = """You divide a project's requirements among coding agents, of which {agents} can work at once.
Each agent works on its own copy and sees no other's work, so no part may need another, and no two may change one file.
Write each part as a complete task that names its files. Together the parts must cover every requirement.
Keep together what belongs together: one part is a fine answer.
Reply with exactly one JSON object: {{"thought": "why", "action": "split", "parts": ["first task", "second task"]}}"""
PART = """{task}

This is one part of a larger job. Other agents do the other parts: leave those alone, and do not count them as missing.
The whole job, as background only:
{whole}"""
MOST_PARTS = 64
TRIES = 3


def split(work: tools.Workdir, parts: list[str]) -> str:
    """Divide the requirements into independent tasks."""
    return "\n".join(f"Part {number}: {one_line(part, 200)}" for number, part in enumerate(parts, 1))


def plan(agent: Agent, requirements: str, agents: int) -> list[str]:
    """The parts, as the model divides them. It is told what is wrong with a bad reply."""
    tool = tools.define(split, level=0)
    listing = names(sorted(agent.work.tree.walk(201)), 200) or "none"
    messages = [
        {"role": "system", "content": SPLIT.format(agents=agents)},
        {"role": "user", "content": agent.mask.hide(f"Files: {listing}\n\nRequirements:\n{requirements}")},
    ]
    agent.provider.prepare(agent.emit, agent.cancel)
    problem = ""
    with agent.sibling(
        agent.work.gate.approver,
        [agent.deliver],
        toolset={tool.name: tool},
        cancel=agent.cancel,
        guidance="none",
        small_model=False,
    ) as planner:
        for _ in range(TRIES):
            reply = llm.request(planner, "player", messages, {"anyOf": [tool.variant()]})
            try:
                if reply.cut:
                    raise BadReply("it was cut off at the token limit")
                parts = _parts(reply.text, tool)
            except BadReply as bad:
                problem = str(bad)
                messages.append({"role": "assistant", "content": clip(reply.text.strip(), 600) or "(nothing)"})
                messages.append({"role": "user", "content": f"That cannot be used: {problem}. Send one split action."})
            else:
                agent.emit("parts", parts=parts)
                agent.emit("notice", text=split(agent.work, parts))
                return parts
    raise Failure(f"The model gave no usable split in {TRIES} tries ({problem}). --autonomous needs none.")


def _parts(text: str, tool: tools.Tool) -> list[str]:
    calls = replies.read(text, {tool.name}).calls
    if not calls:
        raise BadReply("it holds no action")
    given = tools.resolve(calls[0], {tool.name: tool}).arguments["parts"]
    parts = list(dict.fromkeys(part.strip() for part in given if part.strip()))
    if not 1 <= len(parts) <= MOST_PARTS:
        raise BadReply(f"it has {len(parts)} parts, and there must be 1 to {MOST_PARTS}")
    return parts


@dataclass
class Part:
    number: int
    task: str
    state: str = "not started"
    message: str = ""
    run: Run | None = None
    kept: str = ""  # why its run is still there, although it is merged
    cancel: threading.Event = field(default_factory=threading.Event)


class Flock:
    """Each part has a thread. Only the main thread, which is the one that gets Ctrl-C, shows events and asks."""

    def __init__(self, agent: Agent, terminal: Terminal, requirements: str, agents: int) -> None:
        self.agent, self.terminal, self.requirements, self.agents = agent, terminal, requirements, agents
        self.repository = Repository(agent.work.root, agent.settings)
        self.base = studio.starting_point(agent, self.repository)
        self.parts: list[Part] = []
        self.table = Table(terminal, [])
        self.errands: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def fly(self) -> Result:
        tasks = plan(self.agent, self.requirements, self.agents)
        self.parts = [Part(number, task) for number, task in enumerate(tasks, 1)]
        self.table = Table(self.terminal, tasks)
        try:
            self.build_all()
            merged = self.merge()
        finally:
            self.table.close()
            self.name_leftovers()
        if not merged:
            failed = all(part.state == "failed" for part in self.parts)
            return Result("error" if failed else "rejected", "No part was approved, so there is nothing to merge.")
        return self.conclude(merged)

    # Building

    def build_all(self) -> None:
        with ThreadPoolExecutor(min(self.agents, len(self.parts))) as pool:
            futures = [pool.submit(self.build, part) for part in self.parts]
            try:
                self.serve(lambda: all(future.done() for future in futures))
            except BaseException:
                for part in self.parts:
                    part.cancel.set()
                self.serve(lambda: all(future.done() for future in futures))
                raise

    def serve(self, finished: Callable[[], bool]) -> None:
        while not (finished() and self.errands.empty()):
            self.table.draw()
            try:
                errand = self.errands.get(timeout=REDRAW_SECONDS / 4)
            except queue.Empty:
                continue
            errand()

    def build(self, part: Part) -> None:
        """Build one part, in its thread. No failure gets out of here."""
        try:
            if not part.cancel.is_set():
                with studio.opened(self.agent, self.repository, self.base, part.task) as part.run:
                    result = self.coached(part, part.run)
                    warning = studio.finish(part.run, result)
                    if warning:
                        self.errands.put(partial(self.show, part, {"type": "notice", "text": warning}))
                part.state, part.message = part.run.copy.state, part.run.copy.summary
        except Exception as error:
            part.state, part.message = "failed", explain(error)
        self.errands.put(partial(self.table.set, part.number, part.state))

    def coached(self, part: Part, run: Run) -> Result:
        def listener(event: Event) -> None:
            self.errands.put(partial(self.show, part, event))

        # The check is for the whole, which no part can pass alone, and every part would write the same memory file.
        changed = {"check": None, "auto_memory": False, "cancel": part.cancel}
        with copies.worker(self.agent, run.copy, partial(self.relay, part), [listener], "player", **changed) as worker:
            try:
                studio.set_up(worker, run.copy)
            except studio.SetupFailed as error:
                return Result("error", str(error))
            except Cancelled:
                return Result("cancelled", "Interrupted.")
            return llm.autonomous(worker, PART.format(task=part.task, whole=clip(self.requirements, 8000)))

    def show(self, part: Part, event: Event) -> None:
        self.table.follow(part.number, event)
        tagged = event | {"agent": " ".join(filter(None, (f"part {part.number}", event.get("agent"))))}
        for listener in self.agent.listeners:
            if listener is not self.terminal or self.terminal.as_json:
                listener(tagged)

    def relay(self, part: Part, question: Question) -> Answer | str:
        """Have the main thread ask a part's question, and wait for the answer."""
        answers: queue.SimpleQueue[Answer | str] = queue.SimpleQueue()

        def ask() -> None:
            if not part.cancel.is_set():
                self.table.clear()
                self.terminal.say(f"Part {part.number} asks ({one_line(part.task, 60)}):", "bold")
                answers.put(self.agent.work.gate.approver(question))

        self.errands.put(ask)
        while not part.cancel.is_set():
            try:
                return answers.get(timeout=0.1)
            except queue.Empty:
                continue
        raise Cancelled

    # Merging

    def merge(self) -> Run | None:
        """One more run, which holds every approved part that merges cleanly. Those parts' own runs are removed."""
        approved = [(part, part.run) for part in self.parts if part.run and part.state == "done"]
        if not approved:
            return None
        with studio.opened(self.agent, self.repository, self.base, f"Flock: {self.requirements}") as merged:
            for part, run in approved:
                try:
                    with run.copy.held():
                        run.merge_into(merged.checkout)
                        part.state = "merged"
                        part.kept = studio.retire(run)
                except (Failure, OSError) as error:
                    if part.state != "merged":
                        part.state = "conflict" if isinstance(error, Conflict) else "failed"
                    part.message = explain(error)
                    if run.copy.folder.exists():
                        run.copy.mark(part.state, part.message)
                self.table.set(part.number, part.state)
                self.table.draw()
            count = sum(part.state == "merged" for part in self.parts)
            state = "not checked" if self.agent.settings.check else "done"
            merged.copy.mark(state, f"Merged {count} of {len(self.parts)} parts.")
        return merged

    def name_leftovers(self) -> None:
        for part in self.parts:
            if part.kept:
                self.agent.emit("notice", text=f"Part {part.number}: {part.kept}")
            elif part.state not in ("merged", "not started"):
                kept = f" Kept as {part.run.copy.id}." if part.run else ""
                reason = one_line(clip(part.message, 600), 600)  # a failed command's cause comes last
                text = f"Part {part.number}, {part.state}: {reason}{kept}"
                self.agent.emit("notice", text=text)

    def check(self, merged: Run) -> str:
        """What --check finds wrong with the merged parts. Whatever it writes is taken back."""
        agent = self.agent
        with copies.worker(agent, merged.copy, agent.work.gate.approver, [agent.deliver]) as checker:
            try:
                studio.set_up(checker, merged.copy)
                return llm.run_check(checker)
            except studio.SetupFailed as error:
                return str(error)
            finally:
                checker.work.snapshots.finish()
                merged.checkout.reset()

    def conclude(self, merged: Run) -> Result:
        tally = merged.copy.summary
        kept = f"The work is on the branch {merged.branch}. {studio.choices(merged.copy)}"
        with merged.copy.held():
            failure = self.check(merged) if self.agent.settings.check else ""
            if failure:
                merged.copy.mark("check failed", f"{tally} {failure}")
                return Result("rejected", f"{tally} {failure.splitlines()[0].rstrip(':')}.\n{kept}")
            merged.copy.mark("done", tally)
            diff = merged.diff()
            wanted = not diff or self.agent.work.ask("accept", diff)
        outcome = studio.accept(self.agent, merged).message if wanted else kept
        whole = all(part.state == "merged" for part in self.parts)
        return Result("completed" if whole else "rejected", f"{tally}\n{outcome}")


def main(agent: Agent, args: argparse.Namespace, terminal: Terminal) -> int:
    requirements = session.requirements_of(agent, "\n\n".join(filter(None, (args.task, args.requirements))))
    return agent.task(requirements, Flock(agent, terminal, requirements, args.flock).fly).exit_status

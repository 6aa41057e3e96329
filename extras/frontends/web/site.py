"""What the browser tabs share: the work folder, its conversations and the webhook's notices."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from extras.frontends.web import changes, markup, regions
from extras.frontends.web.panels import AuditPanel, PublishPanel, conversations, jobs
from extras.frontends.web.screen import NUMBERS
from extras.frontends.web.tab import Tab
from llm import Agent
from support.conversation.observations import Observation
from support.errors import Failure, explain
from support.workspace.undo.snapshots import Snapshots

GONE = 90  # seconds of silence after which a tab counts as closed; a hidden one still looks once a minute
RELIST = 1  # seconds between looks at what other programs have done in the folder


class Visit:
    """A conversation with its panels."""

    def __init__(self, tab: Tab) -> None:
        self.tab, self.audit, self.publish = tab, AuditPanel(tab), PublishPanel(tab)
        self.listed = 0.0  # when the lists were last read from the disk
        self.changes_key: object = None  # what the Changes panel was drawn from


@dataclass
class Viewer:
    """A browser tab, and the conversation that it shows."""

    visit: Visit
    seen: float
    has_left: bool = False

    @property
    def is_there(self) -> bool:
        return not self.has_left and time.monotonic() - self.seen < GONE


class Site:
    def __init__(
        self, first: Agent, task: str | None, say: Callable[[str], None], attachments: Iterable[Observation] = ()
    ) -> None:
        """The first tab to open takes over `first`, and begins with `task` if there is one."""
        self.say = say
        # Set aside now, so that one tab's /trust or /model never reaches a tab opened later.
        self._pattern = first.sibling(lambda _: "n", first.listeners)
        self.settings = self._pattern.settings
        self._first, self._task, self._attachments = first, task, attachments
        self._visits: list[Visit] = []
        self._viewers: dict[str, Viewer] = {}
        self._notices: dict[int, str] = {}
        self._lock = threading.RLock()
        self._drawing = threading.Lock()
        self.quiet = threading.Lock()  # while it is held, no conversation's job begins

    def new_agent(self) -> Agent:
        return self._pattern.sibling(self._pattern.work.gate.approver, self._pattern.listeners)

    # Which tab shows which conversation

    def visit(self, name: str) -> Visit:
        """The conversation of the tab that a browser calls `name`. A new tab takes up work that nobody watches."""
        if not isinstance(name, str) or not 16 <= len(name) <= 64:
            raise Failure("The request names no tab. Reload the page.")
        with self._lock:
            if name not in self._viewers:
                self._viewers[name] = Viewer(self._unwatched() or self._begin(), time.monotonic())
            viewer = self._viewers[name]
            viewer.seen = viewer.visit.tab.seen = time.monotonic()
            return viewer.visit

    def _unwatched(self) -> Visit | None:
        watched = [viewer.visit for viewer in self._viewers.values() if viewer.is_there]
        return next((visit for visit in reversed(self._visits) if visit.tab.busy and visit not in watched), None)

    def _begin(self) -> Visit:
        if self._visits:
            return self._add(self.new_agent())
        visit = self._add(self._first)
        visit.audit.recall()
        visit.tab.attachments += self._attachments
        visit.tab.send(self._task or "")
        return visit

    def _add(self, agent: Agent) -> Visit:
        visit = Visit(Tab(agent, self._wait_for_quiet, self.refresh))
        self._visits.append(visit)
        return visit

    def set_presence(self, name: str, has_left: bool) -> None:
        with self._lock:
            if name in self._viewers:
                self._viewers[name].has_left = has_left

    def open(self, name: str, number: int, conversation: str) -> None:
        """Show in a tab the live conversation with this number, or the one with this id, or else a new one."""
        with self._lock:
            found = (
                visit
                for visit in self._visits
                if visit.tab.screen.number == number or visit.tab.agent.journal.id == conversation
            )
            self._viewers[name].visit = next(found, None) or self._resume(conversation)

    def _resume(self, conversation: str) -> Visit:
        agent = self.new_agent()
        try:
            if conversation:
                agent.resume(conversation)
            return self._add(agent)
        except BaseException:
            agent.close()
            raise

    def tabs(self) -> list[Tab]:
        with self._lock:
            return [visit.tab for visit in self._visits]

    def _wait_for_quiet(self) -> None:
        with self.quiet:
            return

    def busy(self) -> bool:
        return any(tab.busy or tab.agent.work.shell.busy for tab in self.tabs())

    # What each of them shows

    def refresh(self, agent: Agent) -> None:
        """An agent has ended a job, so the lists are read again at the next look."""
        with self._drawing:
            for visit in self._visits:
                visit.listed = 0

    def announce(self, text: str) -> None:
        """Tell every tab, until the user dismisses it, and the terminal."""
        text, number = self._pattern.mask.hide(text), next(NUMBERS)
        about = f"{markup.clock(form='%H:%M')} {markup.escaped(text)}"
        self._notices[number] = markup.row(about, markup.button("Dismiss", "dismiss", number), "banner")
        for tab in self.tabs():
            tab.log.write(text, "yellow")
        self.say(text)

    def dismiss(self, number: int) -> None:
        self._notices.pop(number, None)

    def look(self, visit: Visit, version: int) -> dict[str, Any]:
        """What a browser must redraw, if it last saw `version` of this conversation."""
        tab, tabs = visit.tab, self.tabs()
        with self._drawing:
            if time.monotonic() - visit.listed > RELIST:
                self._relist(visit, tabs)
                visit.listed = time.monotonic()
            busy = tab.busy
            regions.draw(tab)  # before the panels, so that Ready never comes with an offer that is out of date
            tab.screen.put("audit", visit.audit.html())
            tab.screen.put("publish", visit.publish.html())
            tab.screen.put("jobs", jobs.every(tabs))
            tab.screen.put("elsewhere", conversations.elsewhere(tabs, tab))
            tab.screen.put("notice", "".join(reversed(list(self._notices.values()))))
            version, pieces = tab.screen.since(version)
        return {
            "version": version,
            "pieces": pieces,
            "busy": busy,
            "steerable": tab.is_steerable,
            "screen": tab.screen.number,
            "draft": tab.draft,
        }

    def _relist(self, visit: Visit, tabs: list[Tab]) -> None:
        """Draw what is read from the disk. The undo store is read through a connection on which no task works."""
        tab, snapshots = visit.tab, self._pattern.work.snapshots
        try:
            tab.screen.put("conversations", conversations.every(tabs, tab))
            self._draw_changes(visit, snapshots)
            visit.audit.refresh(snapshots)
            tab.screen.put("trouble", "")
        except Exception as error:
            tab.screen.put("trouble", markup.words("remark red", f"The panels are out of date: {explain(error)}"))
            snapshots.close()  # the next look opens the store anew, in case a task has replaced a damaged one
            visit.changes_key = None

    def _draw_changes(self, visit: Visit, snapshots: Snapshots) -> None:
        agent, screen = visit.tab.agent, visit.tab.screen
        key = snapshots.store.generation(), changes.own_tasks(agent)
        if key != visit.changes_key:
            screen.put("changes", changes.draw(agent, snapshots))
            screen.put("undone", changes.draw_undone(snapshots))
            visit.changes_key = key

    def close(self) -> None:
        tabs = self.tabs()
        for tab in tabs:
            tab.stop()
        for tab in tabs:
            tab.close()
        self.quiet.acquire()  # for good: a fast-forward that has begun is finished, and no other begins
        self._pattern.close()

"""What the tabs share: the work folder, its changed files and the webhook's notice."""

import threading
import time
from collections.abc import Callable
from typing import Any

from extras.frontends.web import changes, markup
from extras.frontends.web.panels import AuditPanel, PublishPanel
from extras.frontends.web.tab import Tab
from llm import Agent
from support.errors import Failure, explain


class Visit:
    """A tab with its panels."""

    def __init__(self, tab: Tab) -> None:
        self.tab, self.audit, self.publish = tab, AuditPanel(tab), PublishPanel(tab)


class Site:
    def __init__(self, first: Agent, task: str | None, say: Callable[[str], None]) -> None:
        """The first tab to open takes over `first`, and begins with `task` if there is one."""
        self.say = say
        # Set aside now, so that one tab's /trust or /model never reaches a tab opened later.
        self._pattern = first.sibling(lambda _: "n", first.listeners)
        self.settings = self._pattern.settings
        self._first, self._task = first, task
        self._visits: dict[str, Visit] = {}
        self._lock = threading.Lock()
        self.quiet = threading.Lock()  # while it is held, no tab's job begins
        self._changes = self._notice = ""
        self.refresh(first)

    def new_agent(self) -> Agent:
        return self._pattern.sibling(self._pattern.work.gate.approver, self._pattern.listeners)

    def visit(self, name: str) -> Visit:
        """The tab that a browser calls `name`."""
        if not isinstance(name, str) or not 16 <= len(name) <= 64:
            raise Failure("The request names no tab. Reload the page.")
        with self._lock:
            if name not in self._visits:
                agent = self.new_agent() if self._visits else self._first
                self._visits[name] = visit = Visit(Tab(agent, self._wait_for_quiet, self.refresh))
                if agent is self._first:
                    visit.audit.recall()
                    visit.tab.send(self._task or "")
            return self._visits[name]

    def _wait_for_quiet(self) -> None:
        with self.quiet:
            return

    def busy(self) -> bool:
        with self._lock:
            return any(each.tab.busy or each.tab.agent.work.shell.busy for each in self._visits.values())

    def refresh(self, agent: Agent) -> None:
        """List the changed files again, from the thread that `agent` works in."""
        try:
            self._changes = changes.draw(agent)
        except Exception as error:
            self._changes = markup.words("red", f"The changed files cannot be listed: {explain(error)}")

    def announce(self, text: str) -> None:
        """Tell every tab, and the terminal."""
        text = self._pattern.mask.hide(text)
        self._notice = markup.words("banner", f"{time.strftime('%H:%M')}  {text}")
        self.say(text)

    def look(self, tab: Tab, version: int) -> dict[str, Any]:
        """What a tab must redraw, if it last saw `version`."""
        tab.draw()
        tab.screen.put("changes", self._changes)
        tab.screen.put("notice", self._notice)
        version, pieces = tab.screen.since(version)
        return {"version": version, "pieces": pieces, "busy": tab.busy}

    def close(self) -> None:
        with self._lock:
            tabs = [each.tab for each in self._visits.values()]
        for tab in tabs:
            tab.stop()
        for tab in tabs:
            tab.close()
        self.quiet.acquire()  # for good: a fast-forward that has begun is finished, and no other begins
        self._pattern.close()

"""The lists that keep the folder's conversations within reach."""

from functools import lru_cache
from pathlib import Path

from extras.frontends.web import markup
from extras.frontends.web.tab import Errand, Tab
from support.conversation import journal
from support.errors import StorageError
from support.text import one_line

MOST_PAST = 50


def elsewhere(tabs: list[Tab], shown: Tab) -> str:
    """The other conversations that are at work, or whose errand has ended since a browser last showed them."""
    rows = []
    for tab in tabs:
        if tab is shown:
            continue
        if tab.busy:
            rows.append(_live_row(tab, shown))
        elif (errand := tab.errand) and errand.ended > tab.seen:
            rows.append(_errand_row(errand, tab, shown))
    return "".join(rows)


def every(tabs: list[Tab], shown: Tab) -> str:
    """The conversations at work, those that have no journal, and then the others, the latest first."""
    rows = [_live_row(tab, shown) for tab in tabs if tab.busy]
    for tab in reversed(tabs):
        if (errand := tab.errand) and not tab.busy and not tab.agent.journal.id:
            rows.append(_errand_row(errand, tab, shown))
    at_work = {tab.agent.journal.id for tab in tabs if tab.busy}
    paths = [path for path in reversed(shown.agent.journal.paths()) if path.stem not in at_work]
    rows += [_past_row(path, shown) for path in paths[:MOST_PAST]]
    if len(paths) > MOST_PAST:
        rows.append(markup.words("dim", f"`tether --history` lists {len(paths) - MOST_PAST:,} older ones."))
    return "".join(rows) or markup.words("dim", "This folder has no conversation yet.")


def _row(title: str, remark: str, is_shown: bool, button: str) -> str:
    control = markup.words("dim", "Shown here", "span") if is_shown else button
    return markup.row(markup.words("", one_line(title)) + remark, control)


def _live_row(tab: Tab, shown: Tab) -> str:
    errand, task = tab.errand, tab.agent.conversation.task
    title = errand.title if errand and not errand.ended else task.text or "A new conversation"
    remark = markup.words("yellow", "Waiting for you") if tab.asked else markup.words("cyan", "Working")
    return _row(title, remark, tab is shown, markup.button("Open", "open", tab.screen.number))


def _errand_row(errand: Errand, tab: Tab, shown: Tab) -> str:
    remark = markup.words("red", "Failed") if errand.has_failed else markup.words("dim", "Ended")
    return _row(errand.title, remark, tab is shown, markup.button("Open", "open", tab.screen.number))


def _past_row(path: Path, shown: Tab) -> str:
    try:
        written = path.stat().st_mtime
        title, status = _summary(path, written)
    except (StorageError, OSError) as error:
        return markup.words("remark red", shown.explain(error))
    remark = f"{markup.clock(written, '%Y-%m-%d %H:%M')} {markup.words('dim', status, 'span')}"
    return _row(title, remark, path.stem == shown.agent.journal.id, markup.button("Open", "open", value=path.stem))


@lru_cache(maxsize=2 * MOST_PAST)
def _summary(path: Path, written: float) -> tuple[str, str]:
    """A conversation's first task, and how its last one ended. `written` is only the cache's key."""
    events = [event for event in journal.read(path, "task", "end") if "agent" not in event]
    if not events:
        return path.stem, "empty"
    return one_line(events[0].get("text", "")), events[-1].get("status", "unfinished")

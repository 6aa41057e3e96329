"""The lists that keep work within reach: the folder's conversations and its background jobs."""

from functools import lru_cache
from pathlib import Path

from extras.frontends.web import markup
from extras.frontends.web.tab import Tab
from support.conversation import journal
from support.errors import StorageError
from support.text import one_line

MOST_PAST = 50


def running(tabs: list[Tab], shown: Tab) -> str:
    """The other conversations that are at work."""
    return "".join(_live_row(tab, shown) for tab in tabs if tab.busy and tab is not shown)


def every(tabs: list[Tab], shown: Tab) -> str:
    """The conversations at work, and then the others, the latest first."""
    rows = [_live_row(tab, shown) for tab in tabs if tab.busy]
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
    title = tab.transcript.on_copy or tab.agent.conversation.task.text or "A new conversation"
    remark = markup.words("yellow", "Waiting for you") if tab.asked else markup.words("cyan", "Working")
    return _row(title, remark, tab is shown, markup.button("Open", "open", tab.screen.number))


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


def jobs(tabs: list[Tab]) -> str:
    """Every conversation's background commands that are still running."""
    rows = []
    for tab in tabs:
        for number, job in enumerate(tab.agent.work.shell.jobs, 1):
            if job.over.is_set():
                continue
            label = markup.words("dim", f"Background job {number}: ", "span")
            command = markup.words("action", tab.agent.mask.hide(job.command), "span")
            rows.append(
                markup.row(label + command, markup.button("Stop job", "stop_job", tab.screen.number, str(number)))
            )
    return "".join(rows)

"""The list of every conversation's background jobs."""

from functools import lru_cache

from extras.frontends.web import markup
from extras.frontends.web.tab import Tab
from support.shell.processes import Process

LONGEST, MOST_LINES = 8000, 3  # characters of a job's output, and the lines of it that are not folded


def every(tabs: list[Tab]) -> str:
    """Those that are running, and those that have failed until the user dismisses them."""
    rows = []
    for tab in tabs:
        for number, job in enumerate(tab.agent.work.shell.jobs, 1):
            if not job.over.is_set():
                rows.append(_running_row(tab, number, job))
            elif job.status and number not in tab.dismissed_jobs:
                rows.append(_failed_row(tab, number, job))
    return "".join(rows)


def _running_row(tab: Tab, number: int, job: Process) -> str:
    label = markup.words("dim", f"Background job {number}: ", "span")
    command = markup.words("action", tab.agent.mask.hide(job.command), "span")
    return markup.row(label + command, markup.button("Stop job", "stop_job", tab.screen.number, str(number)))


@lru_cache  # every look asks again, and a long output is slow to turn into text
def _failed_row(tab: Tab, number: int, job: Process) -> str:
    label = markup.words("red", f"Background job {number} failed with exit status {job.status}: ", "span")
    command = markup.words("action", tab.agent.mask.hide(job.command), "span")
    output = markup.box("code", markup.folded(job.output.text(LONGEST), MOST_LINES, keep_end=True))
    return markup.row(label + command + output, markup.button("Dismiss", "dismiss_job", tab.screen.number, str(number)))

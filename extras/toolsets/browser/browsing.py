"""Open, operate and read the page that is showing."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from extras.toolsets.browser import operating, problems
from extras.toolsets.browser.chromium import Chromium
from extras.toolsets.browser.scripts import RESPONSE, SETTLE, SURVEY
from extras.toolsets.browser.traffic import Traffic
from support import pages
from support.errors import Failure
from support.text import names, one_line, similar
from tools import Workdir

NO_DOWNLOADS = "the browser does not download files"
REQUEST_SECONDS = 5
DEBOUNCE_SECONDS = 0.3  # a page that searches as one types waits for a pause first


def _check_download(events: dict[str, Any]) -> None:
    if "Page.downloadWillBegin" in events:
        name = one_line(events["Page.downloadWillBegin"]["suggestedFilename"])
        raise Failure(f"{name} was not saved: {NO_DOWNLOADS}. `read` shows the page as it is now.")


class Browser(Chromium):
    """Shows the newest window that a step has opened, and its opener again once it has closed."""

    def __init__(self, chromium: str, chromedriver: str) -> None:
        super().__init__(chromium, chromedriver)
        self._windows: list[str] = []  # the one that is showing is last
        self._failed_page = ""  # the address of the page that is showing, if its status is an error
        self._traffic = Traffic()
        self._events: dict[str, Any] = {}  # this step's last of each kind
        self._ran_out = False  # of time, in this step's wait for requests

    def start(self, work: Workdir) -> None:
        super().start(work)
        self._traffic = Traffic()
        self._windows = self.step(work, lambda: self.driver.window_handles)

    def _collect_events(self) -> None:
        for event, details in self.events():
            self._events[event] = details
            self._traffic.note(event, details)

    def _begin_step(self) -> None:
        self._collect_events()
        self._events, self._ran_out = {}, False
        self._traffic.begin_step(self._windows[-1])

    def _leave_closed_window(self) -> bool:
        """Whether the window that was showing has closed."""
        showing, alive = self._windows[-1], self.driver.window_handles
        if showing in alive:
            return False
        self._windows = [window for window in self._windows if window in alive] or alive
        self.driver.switch_to.window(self._windows[-1])
        self._settle()
        return True

    def dialog(self) -> Any:
        from selenium.common.exceptions import NoAlertPresentException

        with suppress(NoAlertPresentException):
            return self.driver.switch_to.alert

    def open(self, address: str) -> None:
        self._leave_closed_window()
        dialog = self.dialog()
        if dialog:
            dialog.dismiss()
        self._begin_step()
        self.console_errors()  # those of the page that is left may have been mended since
        self.driver.get(address)
        self._settle()
        self._collect_events()
        _check_download(self._events)

    def press(self, target: str, text: str | None) -> str:
        """Click a control or, given a text, type into it. The result is a remark on how that went, or empty."""
        from selenium.common.exceptions import NoSuchWindowException

        if self._leave_closed_window():
            raise Failure("The window has closed, so nothing was done. `read` shows the page that opened it.")
        self._begin_step()
        before, dialog, remark = set(self.driver.window_handles), self.dialog(), ""
        with suppress(NoSuchWindowException):  # a window may close at any moment, also one that has just opened
            if dialog:
                self._answer(dialog, target, text)
            else:
                remark = self._operate(self._find(target), text)
            opened = set(self.driver.window_handles) - before
            if opened:
                self._windows.append(opened.pop())
                self.driver.switch_to.window(self._windows[-1])
                self._settle()
        self._leave_closed_window()
        self._collect_events()
        _check_download(self._events)
        # A tab that is opened for a download closes before the driver can hear from it.
        if "Page.windowOpen" in self._events and self._windows[-1] in before:
            address = one_line(self._events["Page.windowOpen"]["url"])
            return f"A tab for {address} closed at once. If that is a file, it was not saved: {NO_DOWNLOADS}."
        return remark

    def _operate(self, element: Any, text: str | None) -> str:
        remark = ""
        if text is None:
            operating.click(element)
        else:
            remark = operating.fill(element, text)
            time.sleep(DEBOUNCE_SECONDS)
        self._settle()
        operating.check_form(element)
        return remark

    def _answer(self, dialog: Any, target: str, text: str | None) -> None:
        if text is not None:
            dialog.send_keys(text)
        elif target.lower() not in ("ok", "cancel"):
            raise Failure("A dialog is open. Click OK or Cancel first.")
        if target.lower() == "cancel":
            dialog.dismiss()
        else:
            dialog.accept()
        self._settle()

    def _settle(self) -> None:
        """Wait for the page to stand still and for the step's requests, which may lead to more of both."""
        from selenium.common.exceptions import NoSuchWindowException

        deadline = time.monotonic() + REQUEST_SECONDS
        self._await_stillness()
        with suppress(NoSuchWindowException):
            while self._is_busy(deadline):
                while self._is_busy(deadline):
                    time.sleep(0.05)
                self._await_stillness()

    def _is_busy(self, deadline: float) -> bool:
        self._collect_events()
        if not self._traffic.is_busy(self._windows[-1]) or self.dialog():  # a dialog stops the page
            return False
        self._ran_out = time.monotonic() > deadline
        return not self._ran_out

    def _await_stillness(self) -> None:
        from selenium.common.exceptions import WebDriverException

        with suppress(WebDriverException):  # the page may be replaced, or a dialog open, while it is watched
            self.driver.execute_async_script(SETTLE)

    def _check_page(self) -> str:
        """Fail unless a web page is showing. The result is a sentence on its status, if that is an error."""
        location, status = self.driver.execute_script(RESPONSE)
        self._failed_page, remark = "", ""
        if status >= 400:
            self._failed_page, remark = location.partition("#")[0], f"The page came with HTTP status {status}."
        if not location.startswith(("http:", "https:")):  # for an error without a body, Chromium shows its own page
            address = one_line(self.driver.current_url)
            raise Failure(f"No web page is showing at {address}. {remark or 'Open an http or https address.'}")
        return remark

    def _survey(self) -> tuple[str, dict[str, tuple[Any, str]]]:
        """The page's HTML, and each control with its description, under a name that no other has."""
        html, found = self.driver.execute_script(SURVEY)
        controls: dict[str, tuple[Any, str]] = {}
        for element, kind, label, state in found:
            name = one_line(label, 60) or kind
            unique, number = name, 1
            while unique in controls:
                number += 1
                unique = f"{name} #{number}"
            description = f'{kind} "{unique}"'
            if state:
                description += f": {one_line(state, 200)}"
            controls[unique] = element, description
        return html, controls

    def _find(self, target: str) -> Any:
        from selenium.common.exceptions import InvalidSelectorException

        self._check_page()
        controls = self._survey()[1]
        for name in (target, target.strip('"')):
            if name in controls:
                return controls[name][0]
        found = []
        with suppress(InvalidSelectorException):
            found = self.driver.find_elements("css selector", target)
        if not found or target.istitle():  # as a selector, `Code` or `Details` is a tag's name
            found = operating.showing(self.driver, target.strip('"')) or found
        if len(found) != 1:
            hint = similar(target, list(controls)) or " Give a name from the list of controls, or a CSS selector."
            raise Failure(f"`{target}` matches {len(found)} elements, not one.{hint}")
        return found[0]

    def read(self) -> str:
        self._leave_closed_window()
        dialog = self.dialog()
        if dialog:
            return f"A dialog says: {dialog.text}\nClick OK or Cancel, or type an answer."
        status = self._check_page()
        html, controls = self._survey()
        listed = ["", "Controls:", *(line for _, line in controls.values())] if controls else []
        head = f"{self.driver.title} ({self.driver.current_url})\n{status}".strip()
        return "\n".join([head, "", pages.markdown(html[: pages.LARGEST]), *listed])

    def loading(self, hide: Callable[[str], str]) -> str:
        """A remark on the requests that the step has left open, or empty."""
        unfinished = self._traffic.unfinished(self._windows[-1])
        if not unfinished or "Page.javascriptDialogOpening" in self._events:
            return ""
        listed = names([one_line(hide(f"{request.method} {request.address}"), 150) for request in unfinished], 3)
        waited = f" after {REQUEST_SECONDS} seconds" if self._ran_out else ""
        return f"Still loading{waited}: {listed}. `read` shows what has arrived since."

    def errors(self) -> list[str]:
        """What has gone wrong in the pages since the previous call."""
        from selenium.common.exceptions import NoSuchWindowException

        try:
            entries = self.console_errors()
        except NoSuchWindowException:  # it has closed since it was read; the next step gets them
            return []
        return [entry for entry in entries if not problems.is_noise(entry, self._failed_page)]

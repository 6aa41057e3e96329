"""The `browser` tool: a headless Chromium, driven through Selenium, that starts on first use."""

import os
import re
import secrets
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import tools
from support import excerpts, files, pages
from support.conversation.observations import Image, Observation
from support.errors import Cancelled, Failure, UsageError
from support.setup import install
from support.setup.settings import Settings
from support.shell.processes import Shell
from support.shell.sandbox import Sandbox
from support.text import one_line, similar, size
from support.waiting import interruptible
from tools import Workdir

T = TypeVar("T")
CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
NEEDS = {"open": "an address", "click": "a control", "type": "a field", "screenshot": "a file name"}
FLAGS = (
    *("--headless", "--disable-gpu", "--window-size=1280,900", "--no-first-run", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
)
PREFERENCES = {"download_restrictions": 3, "credentials_enable_service": False}  # 3 blocks every download
LONGEST_TMPDIR = 55  # Chromium makes a socket in there, and does not start if its path is too long for one
LOAD_SECONDS, STEP_SECONDS = 30, 60

# The visible part of the page as HTML, and each control with its kind, its name and its state.
SURVEY = """
const controls = [], inert = document.implementation.createHTMLDocument();
const wanted = 'a[href],button,input,select,textarea,summary,[role=button],[onclick],[contenteditable=true]';
function note(each) {
    const field = each.matches('input,select,textarea'), ticks = ['checkbox', 'radio'].includes(each.type);
    const button = ['submit', 'button', 'reset'].includes(each.type);
    const label = [...each.labels?.[0]?.childNodes ?? []].filter(node => !node.contains(each));
    const name = each.ariaLabel || label.map(node => node.textContent).join('').trim()
        || (field ? button && each.value : each.innerText) || each.placeholder || each.title || each.name || each.id;
    let state = field && !button && each.type != 'password' ? each.value : '';
    if (ticks) state = each.checked ? 'checked' : '';
    if (each.options) state = [...each.options].map(one => one.text + (one.selected ? ' (chosen)' : '')).join(', ');
    const kind = each.localName == 'a' ? 'link' : button ? 'button' : field ? each.type : each.localName;
    controls.push([each, kind, String(name || kind), each.disabled ? 'disabled' : String(state)]);
}
function copy(node) {
    if (node.nodeType != Node.ELEMENT_NODE) return inert.importNode(node);
    if (!node.checkVisibility({visibilityProperty: true}) && getComputedStyle(node).display != 'contents') return '';
    if (node.matches(wanted)) note(node);
    const made = inert.importNode(node), slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes) made.append(copy(child));
    if (node.matches('button,label,input')) made.append(' ');
    return made;
}
return [copy(document.body ?? document.documentElement).outerHTML ?? '', controls];
"""
# Returns once the page has stood still for a moment, so that what a click set off can be seen.
SETTLE = """
const done = arguments[0];
let timer = setTimeout(done, 250);
const watcher = new MutationObserver(() => { clearTimeout(timer); timer = setTimeout(done, 250); });
watcher.observe(document, {subtree: true, childList: true, characterData: true});
setTimeout(() => { watcher.disconnect(); done(); }, 2000);
"""


def _program(root: Path, *names: str) -> str:
    """A program on PATH. One in the work folder would be the project's own code, run outside the sandbox."""
    for found in filter(None, map(shutil.which, names)):
        if not Path(found).resolve().is_relative_to(root.resolve()):
            return found
    raise UsageError(f"--webdriver needs {names[0]} on PATH. On Debian: apt install chromium chromium-driver")


class Browser:
    """Chromium with a fresh profile. Selenium only connects to it, so it never fetches a driver or reports usage."""

    def __init__(self, chromium: str, chromedriver: str) -> None:
        self.chromium, self.chromedriver = chromium, chromedriver
        self.driver: Any = None
        self._running = ExitStack()

    def start(self, work: Workdir) -> None:
        from selenium import webdriver
        from selenium.webdriver.remote.client_config import ClientConfig
        from selenium.webdriver.remote.remote_connection import RemoteConnection

        # As a job of a shell it sees no key, and ends with Tether even if that is killed. Chromium has its own sandbox.
        shell = self._running.enter_context(closing(Shell(Sandbox("off", Path("/")), work.mask)))
        scratch = str(shell.scratch())
        base = secrets.token_hex(16)  # whoever knows the driver's address can run programs through it
        temporary = scratch if len(os.fsencode(scratch)) <= LONGEST_TMPDIR else "/tmp"
        homes = [f"TMPDIR={temporary}", f"XDG_CONFIG_HOME={scratch}", f"XDG_CACHE_HOME={scratch}"]
        shell.start(shlex.join(["env", *homes, self.chromedriver, "--port=0", f"--url-base={base}"]), git=False)
        job, deadline = shell.jobs[0], time.monotonic() + LOAD_SECONDS
        port = None
        while not port:
            if job.over.wait(0.02) or time.monotonic() > deadline:
                raise Failure(f"chromedriver did not start: {job.output.text(2000)}")
            port = re.search(r"successfully on port (\d+)\.", job.output.text(2000))
        options: Any = webdriver.ChromeOptions()
        options.binary_location = self.chromium
        options.unhandled_prompt_behavior = "ignore"
        options.timeouts = {"pageLoad": LOAD_SECONDS * 1000}
        options.add_experimental_option("prefs", PREFERENCES)
        for flag in (*FLAGS, f"--user-data-dir={scratch}/profile"):
            options.add_argument(flag)
        if os.geteuid() == 0:  # as root, Chromium starts only without its sandbox
            options.add_argument("--no-sandbox")
        direct = webdriver.Proxy({"proxyType": "direct"})  # the way to the driver is never through HTTP_PROXY
        connection = RemoteConnection(client_config=ClientConfig(f"http://127.0.0.1:{port[1]}/{base}", proxy=direct))
        self.driver = self.step(work, lambda: webdriver.Remote(connection, options=options))

    def close(self) -> None:
        self.driver = None
        self._running.close()

    def step(self, work: Workdir, action: Callable[[], T]) -> T:
        """Do something that the user can cancel. A browser that is stuck or gone is closed, to start afresh."""
        from selenium.common.exceptions import InvalidSessionIdException, TimeoutException, WebDriverException
        from urllib3.exceptions import HTTPError

        def once() -> Iterator[T]:
            yield action()

        try:
            (result,) = interruptible(once(), work.cancel, STEP_SECONDS)
        except (Cancelled, KeyboardInterrupt):
            self.close()
            raise
        except (TimeoutError, TimeoutException, InvalidSessionIdException, HTTPError):
            self.close()
            raise Failure("The browser did not answer in time, and was closed. `open` starts a new one.") from None
        except WebDriverException as error:
            raise Failure(f"The browser says: {one_line((error.msg or '').partition('(Session')[0], 300)}") from None
        return result

    def dialog(self) -> Any:
        from selenium.common.exceptions import NoAlertPresentException

        with suppress(NoAlertPresentException):
            return self.driver.switch_to.alert

    def open(self, address: str) -> None:
        dialog = self.dialog()
        if dialog:
            dialog.dismiss()
        self.driver.get(address)
        self._settle()

    def press(self, target: str, text: str | None) -> None:
        """Click a control or, given a text, type into it."""
        dialog = self.dialog()
        if dialog:
            return self._answer(dialog, target, text)
        tabs, element = set(self.driver.window_handles), self._find(target)
        if text is None:
            element.click()
        else:
            self._type(element, text)
        self._settle()
        opened = set(self.driver.window_handles) - tabs
        if opened:
            self.driver.switch_to.window(opened.pop())
            self._settle()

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

    def _type(self, element: Any, text: str) -> None:
        from selenium.webdriver.support.select import Select

        if element.get_property("type") == "file":
            raise Failure("The browser does not upload files.")
        if element.tag_name == "select":
            Select(element).select_by_visible_text(text)
        else:
            element.clear()
            element.send_keys(text)

    def _settle(self) -> None:
        from selenium.common.exceptions import WebDriverException

        with suppress(WebDriverException):  # the page may be replaced, or a dialog open, while it is watched
            self.driver.execute_async_script(SETTLE)

    def _survey(self) -> tuple[str, dict[str, tuple[Any, str]]]:
        """The page's HTML, and each control with its description, under a name that no other has."""
        address, kind = self.driver.current_url, self.driver.execute_script("return location.protocol")
        if kind not in ("http:", "https:"):
            raise Failure(f"No web page is showing at {one_line(address)}. Open an http or https address.")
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

        controls = self._survey()[1]
        for name in (target, target.strip('"')):
            if name in controls:
                return controls[name][0]
        found = []
        with suppress(InvalidSelectorException):
            found = self.driver.find_elements("css selector", target)
        if len(found) != 1:
            hint = similar(target, list(controls)) or " Give a name from the list of controls, or a CSS selector."
            raise Failure(f"`{target}` matches {len(found)} elements, not one.{hint}")
        return found[0]

    def read(self) -> str:
        dialog = self.dialog()
        if dialog:
            return f"A dialog says: {dialog.text}\nClick OK or Cancel, or type an answer."
        html, controls = self._survey()
        listed = ["", "Controls:", *(line for _, line in controls.values())] if controls else []
        head = f"{self.driver.title} ({self.driver.current_url})".strip()
        return "\n".join([head, "", pages.markdown(html[: pages.LARGEST]), *listed])


def _save(work: Workdir, name: str, image: bytes) -> Observation:
    path = work.path(name)
    before = files.read(path)
    preview = f"{'Create' if before is None else 'Replace'} {work.name(path)}: a screenshot of {size(len(image))}."
    # The gate has passed this very name. It is asked again only about what the name did not show, or a guarded place.
    plain = before is None and work.name(path) == name and not re.search(r"(^|/)(\.|tether\.toml)", name.lower())
    work.write(name, before, image, preview, consent="given" if plain else "by level")
    # The window is smaller than what a service would scale down, so the image goes as it is.
    return Observation(f"Saved {name}.", images=(Image("image/png", image),))


def tool(settings: Settings) -> tools.Tool:
    if not settings.network:
        raise UsageError("--webdriver needs the network, which --no-network turns off.")
    install.require("browser")
    programs = _program(settings.workdir, *CHROMIUMS), _program(settings.workdir, "chromedriver")
    browsers: WeakKeyDictionary[Workdir, Browser] = WeakKeyDictionary()

    def browser(work: Workdir, do: str, target: str = "", text: str = "", start: int = 1) -> Observation | str:
        """do=open (target: URL), read (from line `start`), click or type (target: a control's name or a CSS
        selector; \\n in `text` is Enter), screenshot (target: NAME.png)."""
        _check(work, do, target, text)
        if work not in browsers:
            browsers[work] = work.cleanup.enter_context(closing(Browser(*programs)))
        own = browsers[work]
        if not own.driver and do != "open":
            raise Failure("No page is open. Begin with do=open.")
        if not own.driver:
            own.close()  # whatever a failed start left
            own.start(work)
        if do == "open":
            own.step(work, lambda: own.open(target))
        elif do in ("click", "type"):
            own.step(work, lambda: own.press(target, text if do == "type" else None))
        lines = work.mask.hide(own.step(work, own.read)).splitlines(keepends=True)
        if do == "screenshot":
            return _save(work, target, own.step(work, own.driver.get_screenshot_as_png))
        return excerpts.excerpt(lines, len(lines), start, None, work.max_result_chars)

    return tools.define(browser, level=3)


def load(work: Workdir) -> list[tools.Tool]:
    return [tool(work.settings)]


def _check(work: Workdir, do: str, target: str, text: str) -> None:
    if not work.settings.network:
        raise Failure("The network is off, so there is no browser.")
    if do != "read" and do not in NEEDS:
        raise Failure("`do` is one of open, read, click, type and screenshot.")
    if do in NEEDS and not target:
        raise Failure(f"do={do} needs {NEEDS[do]} as `target`.")
    if work.mask.count(target + text):
        raise Failure("The text holds the stand-in for a hidden key, not the key.")
    if do == "open":
        pages.check_address(target)
    if do == "screenshot" and work.path(target).suffix.lower() != ".png":
        raise Failure("A screenshot's name ends in .png.")

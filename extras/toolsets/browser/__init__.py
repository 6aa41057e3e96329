"""The `browser` tool: a headless Chromium, driven through Selenium, that starts on first use."""

import re
import shutil
from contextlib import closing
from pathlib import Path
from weakref import WeakKeyDictionary

import tools
from extras.toolsets.browser import problems
from extras.toolsets.browser.browsing import Browser
from support import excerpts, files, pages, released
from support.conversation.observations import Image, Observation
from support.errors import Failure, UsageError
from support.setup import install
from support.setup.settings import Settings
from support.text import size
from tools import Workdir

CHROMIUMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
NEEDS = {"open": "an address", "click": "a control", "type": "a field", "screenshot": "a file name"}


def _program(root: Path, *names: str) -> str:
    """A program on PATH. One in the work folder would be the project's own code, run outside the sandbox."""
    for found in filter(None, map(shutil.which, names)):
        if not Path(found).resolve().is_relative_to(root.resolve()):
            return found
    raise UsageError(f"--webdriver needs {names[0]} on PATH. On Debian: apt install chromium chromium-driver")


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
        remark = ""
        if do == "open":
            own.step(work, lambda: own.open(target))
        elif do in ("click", "type"):
            remark = own.step(work, lambda: own.press(target, text if do == "type" else None))
        loading = "" if do in ("read", "screenshot") else own.loading(work.mask.hide)
        lines = work.mask.hide(own.step(work, own.read)).splitlines(keepends=True)
        if do == "screenshot":
            return _save(work, target, own.step(work, own.driver.get_screenshot_as_png))
        errors = problems.report(own.step(work, own.errors), work.mask.hide, work.max_result_chars // 3)
        head = "".join(f"{part}\n\n" for part in (remark, loading, errors) if part)
        return head + excerpts.excerpt(lines, len(lines), start, None, work.max_result_chars - len(head))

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


released.keep(__name__)

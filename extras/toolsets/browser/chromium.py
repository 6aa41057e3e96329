"""Start and end Chromium, and bound the time that it may take over a step."""

import json
import os
import re
import secrets
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, TypeVar

from support.errors import Cancelled, Failure
from support.shell.processes import Shell
from support.shell.sandbox import Sandbox
from support.text import one_line
from support.waiting import interruptible
from tools import Workdir

T = TypeVar("T")
FLAGS = (
    *("--headless", "--disable-gpu", "--window-size=1280,900", "--no-first-run", "--remote-debugging-pipe"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"),
)
PREFERENCES = {"download_restrictions": 3, "credentials_enable_service": False}  # 3 blocks every download
LONGEST_TMPDIR = 55  # Chromium makes a socket in there, and does not start if its path is too long for one
LOAD_SECONDS, STEP_SECONDS = 30, 60


class Chromium:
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
        # Requests and blocked downloads show only in the performance log.
        options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "SEVERE"})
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

    def _log(self, kind: str) -> list[str]:
        return [entry["message"] for entry in self.driver.execute("getLog", {"type": kind})["value"]]

    def console_errors(self) -> list[str]:
        """The errors that the pages have logged since the previous call."""
        return self._log("browser")

    def events(self) -> list[tuple[str, dict[str, Any]]]:
        """The name and details of each DevTools event that the pages have had since the previous call."""
        events = (json.loads(entry)["message"] for entry in self._log("performance"))
        return [(event["method"], event["params"]) for event in events]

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

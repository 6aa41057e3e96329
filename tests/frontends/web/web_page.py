"""The page in a real Chromium."""

import os
import shutil

import pytest
from harness import until
from web_server import WAIT

IS_IN_VIEW = """
const box = arguments[0].getBoundingClientRect();
const top = document.elementFromPoint(box.left + 5, box.top + Math.min(5, box.height / 2));
return arguments[0].contains(top);
"""


class Page:
    """The browser's present tab."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.switch_to.new_window("tab")
        self.driver.get(url)
        self.sees("#status", "Trust")
        return self.driver.current_window_handle

    def reload(self):
        self.driver.refresh()
        self.sees("#status", "Trust")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def wait(self, condition, what):
        try:
            until(condition, WAIT, pause=0.15)
        except AssertionError:
            pytest.fail(f"Waited in vain for {what}. The page says:\n{self.text('body')}")

    def sees(self, selector, text):
        self.wait(lambda: text in self.text(selector), f"{text!r} in {selector}")

    def loses(self, selector, text):
        self.wait(lambda: text not in self.text(selector), f"{text!r} to leave {selector}")

    def control(self, selector):
        usable = "return [...document.querySelectorAll(arguments[0])].find(e => e.checkVisibility() && !e.disabled)"
        self.wait(lambda: self.run(usable, selector), selector)
        return self.run(usable, selector)

    def click(self, selector):
        self.control(selector).click()

    def click_beside(self, region, text):
        """Press the button of the item of a list that holds `text`."""
        self.sees(region, text)
        items = "[...document.querySelectorAll(arguments[0] + ' .item')]"
        self.run(f"{items}.find(e => e.innerText.includes(arguments[1])).querySelector('button').click()", region, text)

    def is_in_view(self, selector):
        return self.run(IS_IN_VIEW, self.control(selector))

    def field(self, name):
        return self.control(f"#{name} :is(textarea, input)")

    def value(self, name):
        return self.field(name).get_property("value")

    def type(self, name, text):
        self.field(name).send_keys(text)

    def empty(self, name):
        self.type(name, "\ue009a\ue000\ue003")  # Ctrl-A and Backspace

    def send(self, line):
        self.sees("#status", "Ready")
        self.type("line", line + "\n")

    def trust(self, level):
        self.send(f"/trust {level}")
        self.finished(f"Trust level {level}")

    def finished(self, text, selector="#chat"):
        self.sees(selector, text)
        self.sees("#status", "Ready")

    def panel(self, label):
        next(each for each in self.find("[role=tab]") if each.text == label).click()

    def set_offline(self, offline):
        conditions = {"offline": offline, "latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        self.driver.execute_cdp_cmd("Network.enable", {})
        self.driver.execute_cdp_cmd("Network.emulateNetworkConditions", conditions)


def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    browser, driver = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
    if not (browser and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = browser
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "disable-dev-shm-usage", "window-size=1280,900"]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver))

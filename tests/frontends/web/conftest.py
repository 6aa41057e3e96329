"""One server, one browser and one tab for most tests, as Gradio is slow to start and to load."""

import pytest
from github_server import GitHub
from harness import Agent
from web_page import Page, chromium
from web_server import SECRET, Served


@pytest.fixture(scope="session")
def github(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as server:
        yield server


@pytest.fixture(scope="session")
def web(github):
    with Agent() as agent:
        agent.env |= {"GITHUB_API_URL": github.url, "LLM_WEBHOOK_SECRET": SECRET}
        yield Served(agent)


@pytest.fixture(scope="session")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture
def page(browser, web):
    """A new conversation. Each test has files of its own in the shared folder."""
    page, handle = Page(browser), browser.current_window_handle
    if browser.current_url != web.url:
        browser.get(web.url)
    page.sees("#status", "Trust")
    page.panel("Conversations")
    page.click("#new")
    page.control("#welcome")
    page.panel("Changes")
    page.empty("line")
    yield page
    for other in set(browser.window_handles) - {handle}:
        browser.switch_to.window(other)
        browser.close()
    browser.switch_to.window(handle)
    if browser.current_url == web.url:
        page.click("#stop")
        page.sees("#status", "Ready")
    else:
        browser.get("about:blank")

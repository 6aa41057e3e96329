"""--web: the real program, driven by real Chromium and by plain requests."""

import hmac
import http.client
import json
import os
import re
import shutil
import signal
import socket
import threading
from urllib.parse import urlencode, urlsplit

import pytest
from github_server import TOKEN, GitHub
from harness import DONE, Agent, Handler, act, text_of, until

pytest.importorskip("gradio")

WAIT = 90
SHIFT_ENTER = "\ue008\n\ue000"  # in WebDriver's key codes
SECRET = "It's a Secret to Everybody"


class Served:
    """A running `--web`."""

    def __init__(self, agent, *script, args=(), **options):
        self.agent = agent
        agent.env.setdefault("GITHUB_API_URL", agent.endpoint.origin)
        self.process = agent.start(*script, **{"task": None, **options}, args=["--web", *args])
        self.err = []
        threading.Thread(target=lambda: self.err.extend(self.process.stderr), daemon=True).start()
        until(lambda: "Open http" in self.said() or self.process.poll() is not None, WAIT)
        assert self.process.poll() is None, self.said()
        self.url = re.search(r"Open (\S+)", self.said())[1]
        self.port, self.path = urlsplit(self.url).port, urlsplit(self.url).path

    def said(self):
        return "".join(self.err)

    def request(self, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=WAIT)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode(errors="replace")

    def call(self, name, *data, **headers):
        """Do what a control of the page does."""
        body = json.dumps({"data": data})
        return self.request(f"{self.path}gradio_api/run/{name}", body, Content_Type="application/json", **headers)

    def shown(self, tab):
        pieces = json.loads(self.call("look", tab, 0)[1])["data"][0]["pieces"]
        return "".join(html for _, _, html in pieces)

    def question(self, tab):
        until(lambda: "Perform" in self.shown(tab), WAIT)
        return int(re.search(r'"question" data-number="(\d+)"', self.shown(tab))[1])

    def deliver(self, body=b'{"ref": "refs/heads/main"}', secret=SECRET, event="push"):
        signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        return self.request("/webhook", body, Host="tunnel.test", X_Hub_Signature_256=signature, X_GitHub_Event=event)[
            0
        ]

    def pushed(self, *body):
        """Deliver a push, and return the notice about it."""
        before = self.said().count("A push to")
        assert self.deliver(*body) == 202
        until(lambda: self.said().count("A push to") > before, WAIT)
        return self.said().rpartition("A push to")[2]


class Page:
    """The browser's present tab."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url):
        self.driver.switch_to.new_window("tab")
        self.driver.get(url)
        self.sees("#status", "Trust")
        return self.driver.current_window_handle

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.driver.execute_script("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def sees(self, selector, text):
        try:
            until(lambda: text in self.text(selector), WAIT)
        except AssertionError:
            pytest.fail(f"no {text!r} in {selector}. The page says:\n{self.text('body')}")

    def control(self, selector):
        until(lambda: any(each.is_displayed() for each in self.find(selector)), WAIT)
        return next(each for each in self.find(selector) if each.is_displayed())

    def click(self, selector):
        self.control(selector).click()

    def type(self, name, text):
        self.control(f"#{name} :is(textarea, input)").send_keys(text)

    def send(self, line):
        self.sees("#status", "Ready")
        self.type("line", line + "\n")

    def finished(self, text):
        self.sees("#chat", text)
        self.sees("#status", "Ready")

    def panel(self, label):
        next(each for each in self.find("[role=tab]") if each.text == label).click()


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


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def github(tmp_path_factory):
    with GitHub(tmp_path_factory.mktemp("github")) as server:
        yield server


@pytest.fixture(scope="module")
def web(github):
    """One server for most tests, as Gradio is slow to start. Each test has its own tabs and files."""
    with Agent() as agent:
        agent.env["GITHUB_API_URL"] = github.url
        yield Served(agent)


@pytest.fixture
def page(browser, web):
    blank, page = browser.current_window_handle, Page(browser)
    page.open(web.url)
    yield page
    for handle in set(browser.window_handles) - {blank}:
        browser.switch_to.window(handle)
        browser.close()
    browser.switch_to.window(blank)


def test_a_task_shows_its_steps_and_can_be_undone(web, page):
    web.agent.put("config.py", "retries = 3\n")
    edit = act("replace", path="config.py", old="3", new="5")
    web.agent.endpoint.load([act("read", path="config.py"), edit, act("final", message="It is **five** now.")])
    page.send(f"Raise the retries.{SHIFT_ENTER}To five.")
    page.finished("It is five now.")
    assert "Raise the retries.\nTo five." in text_of(web.agent.endpoint.requests[0])
    assert web.agent.get("config.py") == b"retries = 5\n"
    assert page.text(".step").split("\n")[:3] == ["Next is read.", "read config.py", "retries = 3"]
    assert page.text(".answer strong") == "five"
    assert re.search(r"Trust 2.*Context \d+%", page.text("#status"), re.DOTALL)
    page.sees("#changes", "+retries = 5")
    page.click("#undo")
    page.finished("Restored: config.py")
    assert web.agent.get("config.py") == b"retries = 3\n"
    page.panel("Log")
    page.sees("#log", "> replace config.py")


def test_an_answer_shows_while_it_arrives(web, page, monkeypatch):
    seen = threading.Event()

    def in_halves(handler, status, body, kind="application/json", **_):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        half = len(body) // 2 if kind == "text/event-stream" else len(body)
        whole(handler, status, body[:half], kind, missing=len(body) - half)
        if body[half:]:
            seen.wait(WAIT)
            handler.wfile.write(body[half:])

    whole = Handler.send
    monkeypatch.setattr(Handler, "send", in_halves)
    web.agent.endpoint.load([act("final", message="The start. " + "More. " * 100 + "The end.")])
    page.send("Talk.")
    page.sees("#arriving", "The start.")
    assert "The end." not in page.text("#talk")
    seen.set()
    page.finished("The end.")
    assert page.text("#arriving") == ""


def test_a_question_survives_a_reload_and_is_allowed_or_refused(web, page):
    long = "touch allowed.txt" + "\n# padding" * 300 + "\n# the very end"
    web.agent.endpoint.load([act("shell", command=long), act("shell", command="touch refused.txt"), DONE])
    page.send("Make two files.")
    page.sees("#question", long)
    page.driver.refresh()
    page.sees("#question", long)
    assert "Make two files." in page.text("#chat")
    assert web.agent.get("allowed.txt") is None
    page.click("#allow")
    page.sees("#question", "$ touch refused.txt")
    page.click("#refuse")
    page.finished("All done.")
    assert (web.agent.get("allowed.txt"), web.agent.get("refused.txt")) == (b"", None)
    assert "The user refused" in text_of(web.agent.endpoint.requests[-1])


def test_two_tabs_keep_to_their_own_questions(web, page):
    web.agent.endpoint.load([act("shell", command="touch one.txt"), act("shell", command="touch two.txt"), DONE])
    first, earlier = page.driver.current_window_handle, set(page.driver.window_handles)
    page.send("First.")
    page.sees("#question", "touch one.txt")
    page.driver.execute_script("window.open(location.href)")  # like Duplicate, this copies sessionStorage
    page.driver.switch_to.window((set(page.driver.window_handles) - earlier).pop())
    page.send("Second.")
    page.sees("#question", "touch two.txt")
    page.click("#allow")
    page.finished("All done.")
    assert "First." not in page.text("#chat")
    page.driver.switch_to.window(first)
    assert "touch one.txt" in page.text("#question")
    page.click("#stop")
    page.finished("Interrupted.")
    assert (web.agent.get("one.txt"), web.agent.get("two.txt")) == (None, b"")


def test_stop_ends_a_command_whose_output_is_live(web, page):
    web.agent.endpoint.load([act("shell", command="echo $((6 * 7)); sleep 600", timeout=600), DONE])
    page.send("/trust 3")
    page.sees("#status", "Trust 3")
    page.send("Wait.")
    page.sees("#arriving", "42")
    page.type("line", "Too early.\n")
    page.sees("#hint", "still working")
    page.click("#stop")
    page.finished("Interrupted.")
    page.click("#send")  # the line that was not taken is still there
    page.finished("All done.")
    assert "Too early." in text_of(web.agent.endpoint.requests[-1])
    assert "Trust 2" in web.shown("a tab opened afterwards")


def test_markup_stays_text(web, page):
    remote = f"{web.agent.endpoint.origin}/pixel.png"
    markup = f'<img src="{remote}" onerror="window.ran=1"><script>window.ran=1</script> ![x]({remote}) [y]({remote})'
    markup += " ${window.ran=1} \u202e &#x202e;"
    name = "<img src=x>.txt"
    write = json.dumps({"thought": markup, "action": "write", "path": name, "content": markup})
    steps = [write, act("read", path=name), act("shell", command=markup), act("final", message=f"End: {markup}")]
    web.agent.endpoint.load(steps)
    page.send("<b>Go.</b>")
    page.sees("#question", "<script>")
    page.click("#refuse")
    page.finished("End: " + markup.replace("\u202e", "\\u202e"))
    page.sees("#changes", name)
    assert page.find(":is(#chat, #changes, #log) :is(img, script, a, b)") == []
    assert "\u202e" not in page.driver.page_source
    # The second line of defence: even markup that did reach the page would neither run nor load.
    page.driver.execute_script("document.getElementById('chat').insertAdjacentHTML('beforeend', arguments[0])", markup)
    until(lambda: page.find("#chat img")[0].get_property("complete"), WAIT)
    assert page.driver.execute_script("return window.ran") is None
    assert "/pixel.png" not in web.agent.endpoint.fetched
    loaded = page.driver.execute_script("return performance.getEntriesByType('resource').map(each => each.name)")
    assert [url for url in loaded if not url.startswith((f"http://127.0.0.1:{web.port}/", remote))] == []


def test_an_audit_is_discarded_or_applied(web, page):
    web.agent.put("mean.py", "total / 0\n")
    fix = [act("replace", path="mean.py", old="/ 0", new="/ count"), act("final", message="mean.py divides by zero.")]
    page.panel("Audit")
    for choice, outcome, content in (
        ("#discard", "Discarded", "total / 0\n"),
        ("#apply", "Applied", "total / count\n"),
    ):
        web.agent.endpoint.load(fix)
        page.click("#run-audit")
        page.sees("#audit", "+total / count")
        page.sees("#status", "Ready")
        assert "divides by zero" in page.text("#audit")
        assert "Changed files" not in page.text("#chat")
        assert web.agent.get("mean.py") == b"total / 0\n"
        page.click(choice)
        page.sees("#audit", outcome)
        page.sees("#status", "Ready")
        assert web.agent.get("mean.py") == content.encode()


def test_publishing_waits_for_approval_and_keeps_no_token(web, page, github):
    web.agent.put("notes.txt", "hello\n")
    page.panel("Publish")
    page.type("name", "ada/notes\n")
    page.sees("#publish", "notes.txt")
    page.click("#push")
    page.sees("#publish", "Paste a GitHub token")
    assert github.calls == []
    page.type("token", TOKEN)
    page.click("#push")
    page.sees("#publish", "Published to the private repository")
    assert github.files("ada/notes")["notes.txt"] == "hello\n"
    assert TOKEN not in page.driver.execute_script("return JSON.stringify([localStorage, sessionStorage])")
    kept = [path.read_bytes() for path in web.agent.root.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in [*kept, web.said().encode(), web.request(web.path)[1].encode()])
    page.open(web.url)
    page.panel("Publish")
    until(lambda: page.find("#token input"), WAIT)
    assert page.find("#token input")[0].get_property("value") == ""


def test_an_answer_counts_only_for_the_question_that_it_names(web):
    tab = "a tab without a browser"
    web.agent.endpoint.load([act("shell", command="true"), act("shell", command="touch late.txt"), DONE])
    web.call("send", tab, 0, "Go.")
    first = web.question(tab)
    web.call("allow", tab, first)
    second = web.question(tab)
    web.call("allow", tab, first)
    web.call("allow", "some other tab's name", second)
    assert web.question(tab) == second != first
    web.call("refuse", tab, second)
    until(lambda: "All done." in web.shown(tab), WAIT)
    assert web.agent.get("late.txt") is None


def test_a_question_does_not_wait_for_ever_on_a_closed_tab(agent, monkeypatch):
    import llm
    from extras.frontends.web.tab import PATIENCE, Tab
    from support.setup.settings import Settings

    monkeypatch.setenv("XDG_STATE_HOME", str(agent.home))
    agent.endpoint.load([act("shell", command="touch never.txt")])
    tab = Tab(llm.Agent(Settings(workdir=agent.dir, endpoint=agent.url), input), lambda: None, lambda _: None)
    tab.seen -= PATIENCE
    tab.send("Go.")
    until(lambda: not tab.busy, WAIT)
    assert [event["status"] for event in tab.agent.journal.events("end")] == ["cancelled"]
    assert agent.get("never.txt") is None
    tab.close()


def test_every_route_needs_the_token(web, page):
    asset = re.search(r'src="\./(assets/[^"]+)"', web.request(web.path)[1])[1]
    for route in ("", "config", "theme.css", asset):
        assert web.request(web.path + route)[0] == 200
        assert web.request(f"/{route}")[0] == web.request(f"{web.path[:-2]}/{route}")[0] == 403
    assert web.request("/gradio_api/run/send", "{}")[0] == web.deliver() == 403
    assert page.driver.get_cookies() == []
    page.driver.get(f"http://127.0.0.1:{web.port}/")
    page.sees("body", "The token is missing")


def test_other_sites_are_refused(web, page):
    look = ("look", "a tab from some origin", 0)
    assert web.call(*look, Origin=f"http://127.0.0.1:{web.port}")[0] == 200
    assert web.request(web.path, Host=f"localhost:{web.port}")[0] == 200
    for origin in ("https://site.test", web.agent.endpoint.origin, "null"):
        assert web.call(*look, Origin=origin)[0] == 403
    assert web.request(web.path, Host=f"site.test:{web.port}")[0] == 403
    assert web.request(f"{web.path}config", Sec_Fetch_Site="same-site", Sec_Fetch_Dest="script")[0] == 403
    web.agent.endpoint.pages["/link"] = ("text/html", f'<a href="{web.url}">Tether</a>'.encode())
    page.driver.get(f"{web.agent.endpoint.origin}/link")
    page.click("a")
    page.sees("#status", "Ready")


def test_no_file_of_the_machine_is_served(web):
    path = web.agent.put("private.txt", "private")
    routes = [f"gradio_api/file={path}", f"gradio_api/file/{path}", f"gradio_api/proxy={web.agent.url}/models"]
    routes += [f"static/{'../' * 12}{path}", f"assets/{'%2e%2e/' * 12}{path}", f"static/{path}"]
    for route in routes:
        assert web.request(web.path + route) == (404, "There is nothing here.")
    assert web.request(f"{web.path}gradio_api/upload", "data") == (404, "There is nothing here.")


def test_a_taken_port_is_named(agent):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = agent.run(task=None, args=["--web", "--port", port], code=2)
    assert f"Cannot listen on port {port}: Address already in use." in run.err


def test_the_first_tab_takes_up_earlier_work_and_ctrl_c_ends_its_commands(agent):
    agent.run(act("write", path="fix.txt", content="An unanswered patch.\n"), DONE, task=None, args=["--audit"])
    agent.run(act("final", message="An earlier answer."))
    os.mkfifo(agent.dir / "alive")
    alive = os.open(agent.dir / "alive", os.O_RDONLY | os.O_NONBLOCK)
    script = act("shell", command="exec 3>alive; touch begun; sleep 600", timeout=600)
    web = Served(agent, script, task="Now wait.", trust=3, args=["--resume"])
    shown = web.shown("the first tab to open")
    assert "An earlier answer." in shown and "+An unanswered patch." in shown
    assert "An earlier answer." not in web.shown("the second tab to open")
    until(lambda: agent.get("begun") is not None, WAIT)
    web.process.send_signal(signal.SIGINT)
    assert web.process.wait(WAIT) == 130
    assert os.read(alive, 1) == b""  # it would raise while the command still held the other end
    os.close(alive)
    assert "Traceback" not in web.said()


def test_a_signed_push_fast_forwards_only_a_clean_idle_folder(agent):
    def upstream(text):
        (agent.outside / "app.txt").write_text(text)
        agent.git("-C", agent.outside, "commit", "-qam", text)

    agent.put("app.txt", "one")
    agent.commit_all()
    agent.git("clone", "-q", ".", agent.outside)
    agent.git("remote", "add", "-f", "origin", agent.outside)
    agent.git("branch", "-u", "origin/main")
    agent.put(".git/hooks/post-merge", "#!/bin/sh\ntouch hooked\n").chmod(0o755)
    upstream("two")
    agent.env["LLM_WEBHOOK_SECRET"] = SECRET
    web = Served(agent, act("shell", command="true"), DONE, args=["--log", agent.dir / "thoughts.log"])
    tab = "a tab without a browser"

    assert web.deliver(secret="wrong") == web.request("/webhook", "{}")[0] == 403
    assert (web.deliver(b"Hello, World!", event="ping"), web.deliver(b"[]")) == (200, 400)
    assert web.deliver(b" " * 5_000_001) == 413
    assert "follows main" in web.pushed(b'{"ref": "refs/heads/other"}')
    draft = agent.put("draft.txt", "mine")
    assert "uncommitted changes (draft.txt)" in web.pushed()
    assert "was not pulled" in web.shown(tab)
    draft.unlink()
    web.call("send", tab, 0, "Go.")
    number = web.question(tab)
    assert "is running" in web.pushed()
    web.call("refuse", tab, number)
    until(lambda: "chip ready" in web.shown(tab), WAIT)
    assert agent.get("app.txt") == b"one"

    assert "fast-forwarded" in web.pushed(urlencode({"payload": '{"ref": "refs/heads/main"}'}).encode())
    assert (agent.get("app.txt"), agent.get("hooked")) == (b"two", None)
    assert "Changed by: A push to main" in web.shown(tab)
    assert "already has it" in web.pushed()
    assert "push" not in agent.run(task=None, args=["--history"]).out

    agent.git("commit", "-qm", "Mine", "--allow-empty")
    upstream("three")
    assert "commits of its own" in web.pushed()
    assert agent.get("app.txt") == b"two"

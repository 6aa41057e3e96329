import contextlib
import queue
import shutil
import signal
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from harness import DONE, KEY, act, text_of, until

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs Chromium and chromedriver")

SHOP = b"""<!doctype html><title>Shop</title><h1>Tea shop</h1><p hidden>Unseen</p>
<form action="/thanks"><label>Name <input name="who" value="old"></label>
<label>Size <select name="size"><option>Small<option>Large</select></label><input type="file" id="photo"></form>
<button onclick="note.innerText = 'First added'">Add</button>
<button onclick="setTimeout(() => note.innerText = 'Second added', 30)">Add</button>
<button id="empty" onclick="note.innerText = confirm('Sure?') ? 'Emptied' : 'Kept'">Empty</button>
<p id="note"></p><a href="/help" target="_blank">Help</a> <a href="/list.bin" download>Price list</a>"""


@pytest.fixture
def shop(agent):
    """The address of a local page."""
    agent.endpoint.pages |= {
        "/shop": ("text/html", SHOP),
        "/help": ("text/html", b"<h2>Brewing</h2>" + b"".join(b"<p>Tip %d" % n for n in range(5000))),
        "/thanks?who=Ada&size=Large": ("text/html", b"<p>Thank you, Ada"),
        "/list.bin": ("application/octet-stream", b"prices"),
    }
    return agent.endpoint.origin + "/shop"


def do(what, target="", **more):
    return act("browser", do=what, target=target, **more)


def browse(agent, *steps, trust=3, **options):
    return agent.run(*steps, DONE, trust=trust, args=["--webdriver"], seconds=120, **options)


def serve(agent, name, html):
    """The step that opens a page with this HTML."""
    agent.endpoint.pages[f"/{name}"] = ("text/html; charset=utf-8", f"<!doctype html>{html}".encode())
    return do("open", f"{agent.endpoint.origin}/{name}")


def check(agent, *cases):
    """Run the step that begins each case. Its result holds the texts that follow, but none that is marked with `!`."""
    run = browse(agent, *(step for step, *_ in cases))
    wrong = [
        f"{step}: {text}\n{run.observation(number)}"
        for number, (step, *texts) in enumerate(cases)
        for text in texts
        if (text.removeprefix("!") in run.observation(number)) == text.startswith("!")
    ]
    assert not wrong, "\n\n".join(wrong)
    return run


def drivers(agent):
    """The environment of each chromedriver that this test's agent has running."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() == "chromedriver\n":
                found.append((process / "environ").read_text())
    return [each for each in found if f"HOME={agent.home}\0" in each]


def test_a_page_is_read_clicked_filled_in_and_photographed(agent, shop):
    steps = [do("open", shop), do("click", "Add #2"), do("click", "#empty"), do("click", "OK")]
    steps += [do("screenshot", "shots/shop.png"), do("type", "Size", text="Large"), do("type", "Name", text="Ada\n")]
    steps += [do("open", shop), do("click", "Help"), do("read", start=9000)]
    run = browse(agent, *steps)
    assert "# Tea shop" in run.observation(0) and 'text "Name": old' in run.observation(0)
    assert "Unseen" not in run.observation(0)
    assert "Second added" in run.observation(1) and "Sure?" in run.observation(2) and "Emptied" in run.observation(3)
    assert "Thank you, Ada" in run.observation(6)
    assert "## Brewing" in run.observation(8) and "Tip 4999" not in run.observation(8)
    assert "Tip 4999" in run.observation(9)
    assert "data:image/png;base64," in str(run.requests[-1]["messages"])
    assert agent.get("shots/shop.png").startswith(b"\x89PNG") and not drivers(agent)
    agent.run(task=None, args=["--undo"])
    assert agent.get("shots/shop.png") is None


def test_mistakes_and_limits_are_explained_and_the_browser_goes_on(agent, shop):
    private = agent.outside / "private.txt"
    private.write_text("Not for the model")
    steps = {
        do("read"): "No page is open",
        do("fly"): "one of open",
        do("open", private.as_uri()): "Only http and https",
        do("open", shop): "Tea shop",
        do("click"): "needs a control",
        do("click", "Emty"): "Did you mean Empty?",
        do("click", "form ~ button"): "matches 3 elements",
        do("type", "Size", text="Huge"): "Huge",
        do("type", "#photo", text=str(private)): "does not upload",
        do("screenshot", "../shot.png"): "outside the work folder",
        do("screenshot", "app.py"): ".png",
        do("screenshot", ".git/shot.png"): "needs the user's permission",
        do("click", "Price list"): "list.bin was not saved",
        do("click", "Add"): "First added",
    }
    run = browse(agent, *steps)
    for number, said in enumerate(steps.values()):
        assert said in run.observation(number)
    assert not list(agent.root.rglob("list.bin*")) and not list(agent.root.rglob("shot.png"))


LAYOUT = """<div style="display:flex"><span>Tea</span><span>3</span><span>45.00</span></div>
<span style="display:block">10</span><span style="display:block">20</span><header>30</header><footer>40</footer>
<p><span style="margin-right:1em">50</span><span>60</span> un<span>broken</span></p>
<pre><span style="display:block">if a:\n</span><span style="display:block">  b</span></pre>
<b>70</b><div></div><b>80</b><table><tr><th>A<th>B<tr><td>1<td>2</table><ul><li>x<ul><li>y</ul><li>z</ul>
<details><summary>More</summary>Folded</details><details open><summary>Less</summary>Unfolded</details>"""
NAMESAKES = """<form name="body">Search <input name="matches"><input name="childNodes"><input name="append">
<input name="shadowRoot"><input name="checkVisibility"></form>"""
CONTROLS = """<div role="tab" aria-selected="true">Settings</div><div role="menuitem">Delete</div>
<div role="checkbox" aria-checked="true">Remember</div><div contenteditable id="draft">Dear Ada</div>
<input type="checkbox" id="dark" hidden><label for="dark">Dark</label><input type="checkbox" name="unseen" hidden>
<input type="submit"><a href="/"><img alt="Home"></a><span id="mail">Email</span><input aria-labelledby="mail">
<button><svg><title>Close</title></svg></button><input type="radio" name="colour" value="red">
<label>Pin <span hidden>is missing</span><input type="password" value="1234"></label>
<div><template shadowrootmode="open"><button><slot></slot></button></template>Save</div>"""


def test_a_page_reads_as_it_looks_and_its_controls_have_names(agent):
    lands = "<select id=land>" + "".join(f"<option>Land {n}" for n in range(60)) + "</select>"
    listed = """tab "Settings": chosen
menuitem "Delete"
checkbox "Remember": checked
textbox "draft": Dear Ada
checkbox "Dark"
button "Submit"
link "Home"
text "Email"
button "Close"
radio "colour red"
password "Pin"
button "Save\""""
    check(
        agent,
        (serve(agent, "layout", LAYOUT), "Tea 3 45.00", "10\n20\n30\n40", "50 60 unbroken", "```\nif a:\n  b\n```"),
        (do("read"), "!Folded", "Unfolded"),
        (do("read"), "**70**\n**80**", "| A | B |\n| --- | --- |\n| 1 | 2 |", "* x\n  + y\n* z"),
        (do("click", "More"), "Folded"),
        (serve(agent, "namesakes", NAMESAKES), "Search", 'text "matches"'),
        (do("click", "form"), "!Error"),
        (serve(agent, "controls", CONTROLS), listed),
        (serve(agent, "lands", lands),),
        (do("type", "land", text="Land 50"), "Land 50 (chosen)"),
    )


FIELDS = """<p id="log"></p><input id="qty" value="3" onchange="log.append(`[${value}]`)" onblur="log.append('left')">
<input id="day" type="date" onchange="log.append(`(${value})`)"><input id="volume" type="range" value="10">
<input id="count" type="number" value="7"><input id="code" maxlength="4"><input id="pin" type="password" maxlength="2">
<textarea id="notes" onchange="log.append(JSON.stringify(value))"></textarea><input id="who" value="Ada">
<div id="draft" contenteditable>Old</div><input id="fixed" value="1" readonly><input id="unseen" hidden>
<input id="agree" type="checkbox"><input id="warns" onchange="alert('Changed')">
<input id="chat" onkeydown="if (event.key == 'Enter') { log.append('sent ' + value); value = '' }">"""


def test_a_field_takes_the_text_in_one_change_or_the_result_says_why_not(agent):
    check(
        agent,
        (serve(agent, "fields", FIELDS),),
        (do("type", "qty", text="15"), "\n[15]\n", "!The field"),
        (do("type", "qty", text=""), "\n[15][]\n"),
        (do("type", "day", text="2024-03-15"), "[15][]left(2024-03-15)", 'date "day": 2024-03-15'),
        (do("type", "day", text="15 March"), "unchanged", "like 2024-03-15"),
        (do("type", "volume", text="80"), 'range "volume": 80', 'date "day": 2024-03-15'),
        (do("type", "volume", text="150"), 'would hold "100"'),
        (do("type", "count", text="many"), "unchanged"),
        (do("type", "count", text="-2.5"), 'number "count": -2.5'),
        (do("type", "notes", text="a\tB\nZoë 日本 😀!"), r'"a\tB\nZoë 日本 😀!"', 'text "who": Ada', "!The field"),
        (do("type", "code", text="123456"), 'The field holds "1234"'),
        (do("type", "pin", text="xyz"), "holds 2 characters", "!xy"),
        (do("type", "draft", text="New\ntext"), 'textbox "draft": New text', "!The field"),
        (do("type", "fixed", text="2"), "read-only"),
        (do("type", "agree", text="yes"), "takes a click"),
        (do("type", "#unseen", text="x"), "does not take the focus"),
        (do("type", "chat", text="Hi\n"), "sent Hi", "!The field"),
        (do("type", "warns", text="x"), "A dialog says: Changed"),
    )


def test_the_opener_shows_again_when_a_popup_closes(agent):
    serve(agent, "popup", """<button onclick="opener.log.append('Signed in'); window.close()">Done</button>""")
    serve(agent, "brief", "<script>setTimeout(close, 100)</script>")
    buttons = "".join(f"""<button onclick="window.open('/{name}')">{name}</button>""" for name in ("popup", "brief"))
    home = serve(agent, "home", f'<p id="log">Home</p>{buttons}')
    check(
        agent,
        (home,),
        (do("click", "popup"), 'button "Done"'),
        (do("click", "Done"), "HomeSigned in"),
        (do("click", "brief"), "HomeSigned in"),
        (home, "Home", "!Signed in"),
    )


CLICKS = """<p id="log"></p><button disabled>Pay</button><fieldset disabled><button>Ship</button></fieldset>
<form action="/sent"><label>Email <input name="to" type="email" required></label><button>Send</button>
<button onclick="log.append('Cancelled'); return false">Cancel</button></form>
<input type="checkbox" id="dark" style="opacity:0;position:absolute;width:0;height:0"><label for="dark">Dark</label>
<input type="checkbox" id="terms" hidden><label for="terms"><a href="/terms">The terms</a> ok</label>
<span><template shadowrootmode="open"><button onclick="log.append('Saved')"><slot></slot></button></template>Save</span>
<a href="/a.csv" target="_blank">Export</a><button onclick="if (confirm('Sure?')) location = '/a.csv'">Ask</button>
<div style="height:2000px"></div><button onclick="log.append('Reached')">Low</button><div style="height:2000px"></div>
<div style="position:fixed;bottom:0;height:80px;width:100%">Cookies</div>"""


def test_a_click_reaches_its_control_or_fails_with_the_reason(agent):
    agent.endpoint.pages["/a.csv"] = ("text/csv", b"a,b")
    agent.endpoint.pages["/sent?to=a%40b"] = ("text/html", b"Thank you")
    check(
        agent,
        (serve(agent, "clicks", CLICKS),),
        (do("click", "Pay"), "Error", "is disabled"),
        (do("click", "Ship"), "Error", "is disabled"),
        (do("click", "Send"), "Error: The form was not sent", "Email: Please fill"),
        (do("click", "Cancel"), "Cancelled", "!Error"),
        (do("type", "Email", text="a\n"), "Error: The form was not sent", "'@'"),
        (do("click", "Dark"), 'checkbox "Dark": checked'),
        (do("click", "The terms ok"), 'checkbox "The terms ok": checked'),
        (do("click", "Save"), "Saved"),
        (do("click", "Low"), "Reached"),
        (do("open", f"{agent.endpoint.origin}/a.csv"), "Error", "a.csv was not saved"),
        (do("click", "Export"), "a.csv closed at once", "not saved"),
        (do("click", "Ask"), "Sure?"),
        (do("click", "OK"), "Error", "a.csv was not saved"),
        (do("type", "Email", text="a@b\n"), "Thank you"),
    )
    assert not list(agent.root.rglob("a.csv*"))


SCRIPTED = """<p id="log"></p>
<input id="name" onblur="go.disabled = !value"><button id="go" disabled onclick="log.append('went')">Go</button>
<input id="price" value="old" onfocus="requestAnimationFrame(() => setSelectionRange(9, 9))">
<input id="user" readonly onfocus="readOnly = false"><input id="when" type="datetime-local">
<form onsubmit="log.append('posted'); reset(); checkValidity(); return false"><input id="post" required>
<input id="tag" onkeydown="if (event.key == 'Enter') { log.append('tagged'); form.checkValidity(); return false }">
<button>Post</button></form><div aria-disabled="true"><a href="#" onclick="log.append('upgraded')">Upgrade</a></div>"""


def test_a_pages_own_scripts_cause_no_false_failure(agent):
    check(
        agent,
        (serve(agent, "scripted", SCRIPTED),),
        (do("type", "#name", text="Ada"), "!Error"),
        (do("click", "Go"), "went"),
        (do("type", "#price", text="new"), ": new", "!old"),
        (do("type", "#user", text="lovelace"), ": lovelace"),
        (do("type", "#when", text="2024-03-15T14:30:00"), ": 2024-03-15T14:30", "!Error"),
        (do("type", "#post", text="Hello"), "!Error"),
        (do("click", "Post"), "posted"),
        (do("type", "#tag", text="tea\n"), "tagged"),
        (do("click", "Upgrade"), "upgraded"),
    )


ORDER = """<p id="log"></p><img alt="A teapot"><img alt=""><iframe title="Map" src="/map"></iframe>
<table><tr><th>Item<th>Count<th>Gift<th>Size<th>Code
<tr><td>Tea<td><input value="3"><td><input type="checkbox" checked><td><select><option>S<option selected>L</select>
<td><input type="password" value="hunter2"></table>
<div class="card" style="cursor:pointer"><b>Add</b></div><button>Add</button><a href="#"><i>Home</i></a>
<label style="cursor:pointer"><input type="checkbox"> <span>Agree</span></label>
<ul><li><span>Green  tea</span><li>Twice<li>Twice<li hidden>Green tea<li>Mark</ul><mark>x</mark>
<select id="land" onchange="log.append(`[${value}]`)"><option value="">Choose<option value="de">Germany
<option value="Germany">Other<option value="fr">France<option disabled>Spain</select>
<script>addEventListener("click", ({target}) => log.append(`(${target.localName})`))</script>"""


def test_images_frames_and_the_fields_of_a_table_stand_in_their_place(agent):
    shown = ["[image: A teapot]", "!image: ]", f"[frame: Map {agent.endpoint.origin}/map]"]
    check(agent, (serve(agent, "order", ORDER), *shown, "| Tea | [3] | [x] | [L] |", "!hunter2"))


def test_what_has_a_handler_but_no_role_is_clicked_by_its_text(agent):
    run = check(
        agent,
        (serve(agent, "order", ORDER), 'button "Add"', 'clickable "Add #2"'),
        (do("click", "Add"), "(button)"),
        (do("click", "Add #2"), "(button)(div)"),
        (do("click", "Green tea"), "(span)"),
        (do("click", "Mark"), "(li)"),
        (do("click", "Twice"), "matches 2 elements"),
        (do("click", "Green"), "matches 0 elements"),
    )
    assert run.observation(0).count("clickable") == 1


def test_an_option_is_picked_by_text_or_value_and_a_wrong_one_brings_the_list(agent):
    check(
        agent,
        (serve(agent, "order", ORDER),),
        (do("type", "land", text="Germany"), "[de]"),
        (do("type", "land", text="fr"), "[fr]"),
        (do("type", "land", text="Frence"), "Did you mean France?", "Choose, Germany, Other, France."),
        (do("type", "land", text="Spain"), 'offers no "Spain"'),
    )


def test_each_step_asks_once_below_full_trust(agent, shop):
    steps = [do("open", shop.replace("shop", "help")), do("open", shop), do("screenshot", "a.png")]
    run = browse(agent, *steps, trust=2, stdin="n\ny\ny\n")
    assert "refused" in run.observation(0) and "/help" not in agent.endpoint.fetched
    assert run.err.count("Perform browser?") == 3 and f"target: {shop}" in run.err and agent.get("a.png")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_browser_sees_no_key_and_ends_with_tether(agent, shop, number):
    agent.env["TMPDIR"] = str(agent.outside)
    agent.endpoint.pages["/stuck"] = ("text/html", b"<script src=/begun></script><script>while (true);</script>")
    process = agent.start(do("open", shop.replace("shop", "stuck")), trust=3, args=["--webdriver"])
    until(lambda: "/begun" in agent.endpoint.fetched, 60)
    (environment,) = drivers(agent)
    assert KEY not in environment
    process.send_signal(number)
    assert process.wait(30) == (130 if number == signal.SIGINT else -number)
    until(lambda: not drivers(agent))


def test_it_is_offered_only_on_request(agent):
    assert "browser(" not in text_of(agent.run(DONE).requests[0])
    assert "browser(do, " in text_of(browse(agent).requests[0])


def test_without_the_network_or_chromium_it_says_what_is_missing(agent):
    assert "--no-network" in agent.run(args=["--webdriver", "--no-network"], code=2).err
    agent.env["PATH"] = str(agent.outside)
    assert "chromium on PATH" in browse(agent, code=2).err


class App(BaseHTTPRequestHandler):
    """Serves the pages that `serve` has made, after `?wait=` seconds and with `?status=`. Any other path is missing."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        path, _, query = self.path.partition("?")
        asked = dict(parse_qsl(query))
        if path == "/poll":  # answers when something is posted
            self.server.posted.get()
        time.sleep(float(asked.get("wait", 0)))
        kind, body = self.server.pages.get(path, ("text/plain", b""))
        with contextlib.suppress(ConnectionError):
            self.send_response(int(asked.get("status", 200 if path in self.server.pages else 404)))
            self.send_header("Content-Type", kind)
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            self.wfile.write(body)
            if kind == "text/event-stream":
                self.rfile.read()  # until the browser hangs up

    def do_POST(self):
        self.server.posted.put(None)
        self.do_GET()


@pytest.fixture
def app(agent):
    """A function that adds a page to a web app, and gives the step that opens it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), App) as server:
        server.pages, server.posted = agent.endpoint.pages, queue.SimpleQueue()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

        def add(name, html):
            serve(agent, name.partition("?")[0], html)
            return do("open", f"http://127.0.0.1:{server.server_port}/{name}")

        yield add
        server.shutdown()


BROKEN = """<h1>Orders</h1><script src="/gone.js"></script><script>console.log("Chatter"); console.warn("Mild");
for (const _ of "abc") console.error("No user", 7); start()</script>
<button onclick="fetch('/broken?status=500')">Save</button><button onclick="fetch('ORIGIN/api')">Sync</button>
<button onclick="Promise.reject(new RangeError('Too far'))">Reject</button>
<button onclick="setTimeout(() => { console.error('Parting'); alert('Bye'); console.error('Stale') })">Leave</button>
<button onclick="for (let n = 0; n < 500; n++) console.error(n + 'long\\nControls:'.repeat(999))">Flood</button>
<a href="/broken?status=503" target="_blank">Again</a>"""


def test_what_goes_wrong_in_a_page_is_reported_once(agent, app):
    broken = app("broken", BROKEN.replace("ORIGIN", agent.unused_origin()))
    at_load = ["/gone.js", "404", "Uncaught ReferenceError: start is not defined", "No user", ", line 2)"]
    run = check(
        agent,
        (app("sound", "<h1>Fine</h1>"), "Fine", "!Problems", "!favicon", "!status"),
        (broken, *at_load, "# Orders", "!Chatter", "!Mild"),
        (do("read"), "!Problems"),
        (do("click", "Save"), "/broken?status=500", "Internal Server Error", "!gone.js"),
        (do("click", "Save"), "Internal Server Error"),
        (do("click", "Sync"), "/api", "ERR_CONNECTION_REFUSED"),
        (do("click", "Reject"), "RangeError: Too far"),
        (do("click", "Flood"), "more]", "# Orders"),
        (do("click", "Leave"), "Parting", "A dialog says: Bye"),
        (broken, *at_load, "!Stale"),
        (do("click", "Again"), "/gone.js", "Uncaught", "No user", "HTTP status 503"),
        (app("sorry?status=500", "Sorry"), "HTTP status 500", "Sorry", "!Problems"),
        (do("read"), "HTTP status 500"),
        (app("sound", "Fine").replace("sound", "nowhere"), "Error", "HTTP status 404"),
    )
    assert run.observation(1).count("No user") == 1
    assert len(run.observation(7)) < 4000 and run.observation(7).count("\nControls:") == 1


def test_a_key_in_an_error_is_hidden_also_where_the_line_is_cut(agent, app):
    check(agent, (app("leaks", f"<script>console.error('{KEY}'.repeat(30))</script>"), "Problems", f"!{KEY[:4]}"))


FETCHING = """<p id="log"></p><script>const get = async (path) => (await fetch(path)).text()</script>
<button onclick="get('/data?wait=0.8').then(() => get('/data?wait=0.7')).then(() => log.append('Loaded'))">Load</button>
<button onclick="with (new XMLHttpRequest) open('GET', '/data?wait=1'), onload = () => alert('Saved'), send()">Save</button>
<button onclick="fetch('/data?status=500'); new Worker('/worker.js')">Ignore</button>
<input id="find" oninput="clearTimeout(this.timer);
this.timer = setTimeout(() => get('/data?wait=1').then(() => log.append('Found')), 400)">
<script>get("/data?wait=1").then(() => log.append("Ready"))</script>"""


def test_a_step_waits_for_the_requests_that_it_starts(agent, app):
    app("data", "Data")
    agent.endpoint.pages["/worker.js"] = ("text/javascript", b"1")
    check(
        agent,
        (app("fetching", FETCHING), "Ready"),
        (do("click", "Load"), "Loaded"),
        (do("type", "find", text="tea"), "Found"),
        (do("click", "Ignore"), "!Still loading"),
        (do("click", "Save"), "A dialog says: Saved", "!Still loading"),
    )


LIVE = """<p id="log"></p><p id="clock"></p><script>setInterval(() => clock.innerText = Date.now(), 50);
new EventSource("/events"); fetch("/events");
(async () => { for (let n = 0; ; n++) await fetch(`/poll?after=${n}`), log.append(`Message ${n}.`) })()</script>
<button onclick="fetch('/live', {method: 'POST'})">Send</button>
<button onclick="fetch('/live?wait=2.5').then(() => log.append('Loaded'))">Load</button>"""


def test_a_request_that_stays_open_is_waited_for_only_once(agent, app):
    agent.endpoint.pages |= {"/events": ("text/event-stream", b"data: 1\n\n"), "/poll": ("text/plain", b"")}
    live = app("live", LIVE)
    check(
        agent,
        (live, "Still loading after 5 seconds", "/poll?after=0", "!/events"),
        (do("click", "Send"), "Message 0.", "Still loading: ", "/poll?after=1"),
        (do("click", "Load"), "Loaded", "!Still loading"),
        (live, "Still loading: "),
    )

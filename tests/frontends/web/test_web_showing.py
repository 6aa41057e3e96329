"""Failure is visible, and text is shown as it is."""

import json
import threading

import pytest
from harness import DONE, act, until
from web_server import WAIT

from extras.frontends.web import markup

CONTRAST = """
const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map(Number)
  .map(c => c / 255 <= 0.04045 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4)
  .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
document.getAnimations().forEach(each => each.finish());
const style = getComputedStyle(document.getElementById(arguments[0]));
const both = [luminance(style.color), luminance(style.backgroundColor)];
return Math.max(...both) / Math.min(...both);
"""


def test_the_log_holds_requests_output_answers_and_undo(web, page):
    seen = threading.Event()

    def held_back(request):
        seen.wait(WAIT)
        return act("shell", command="echo $((6 * 7))-out | tee logged.txt")

    web.script(held_back, act("final", message="The answer."))
    page.trust(3)
    page.panel("Log")
    page.send("Go.")
    page.sees("#log", "waiting for the reply")
    seen.set()
    page.finished("The answer.")
    page.send("/undo")
    page.finished("Restored")
    for entry in (
        "Task: Go.",
        "> shell echo",
        "42-out\n[Exit status 0]",
        "Answer: The answer.",
        "Restored: logged.txt",
    ):
        assert entry in page.text("#log")
    assert page.text("#log").count("Request:") == 2 and "waiting for the reply" not in page.text("#log")


def test_failure_shows_by_its_status_and_with_its_end(web, page):
    web.agent.put("errors.txt", "Error: only a file's first line\n")
    fails = act("shell", command="for n in $(seq 59); do echo ok $n; done; echo FAILED $((6 * 7)); exit 1")
    web.script(act("read", path="errors.txt"), fails, DONE)
    page.trust(3)
    page.send("Go.")
    page.finished("All done.")
    assert "Error: only" in page.text(".result.ok") and len(page.find(".result.failed")) == 1
    assert page.text(".result.failed").startswith("Failed")
    assert page.text(".result.failed").endswith("FAILED 42\n[Exit status 1]")
    assert page.is_in_view(".result.failed > .line:last-child")
    assert "ok 1\n" not in page.text(".result.failed")
    page.click(".result.failed summary")
    assert "ok 1\n" in page.text(".result.failed")
    page.panel("Log")
    page.sees("#log", "FAILED 42\n[Exit status 1]")


def test_changes_shows_line_ends_modes_and_folders(web, page):
    web.agent.put("dos.txt", "one\r\n")
    web.agent.put("run.sh", "true\n").chmod(0o644)
    web.script(act("shell", command="echo one > dos.txt; chmod 755 run.sh; mkdir empty"), DONE)
    page.trust(3)
    page.send("Go.")
    for remark in ("line ends CRLF to LF", "mode 644 to 755", "empty: created (a folder)"):
        page.sees("#changes", remark)


def test_each_notice_stays_until_it_is_dismissed(web, page):
    for branch in ("one", "two"):
        web.pushed(json.dumps({"ref": f"refs/heads/{branch}"}).encode())
    page.sees("#notice", "A push to two was not pulled")
    page.click_beside("#notice", "A push to two")
    page.loses("#notice", "A push to two")
    page.click_beside("#notice", "A push to one was not pulled")
    page.loses("#notice", "A push to one")


def test_an_answer_keeps_the_characters_of_code(web, page):
    text = "See pkg/__init__.py, 2*3*4, src/*.py and lib/*.js, in **bold**."
    web.script(act("final", message=text))
    page.send("Go.")
    page.finished(text.replace("**", ""))
    assert [each.text for each in page.find(".answer :is(strong, em)")] == ["bold"]


@pytest.mark.parametrize(
    "text",
    [
        "__init__ and _private_",
        "2**3 and 4**5",
        "f(*args, **kwargs) or g(**a, **b)",
        "**/*.py, src/**/a and b/**",
        r"C:\_x\.y",
        "~~/a ~~b~~",
    ],
)
def test_markdown_drops_no_character(text):
    assert markup.markdown(text) == f'<div class="markdown"><p>{text}</p>\n</div>'


def test_buttons_are_legible_light_and_dark(page):
    for _ in range(2):
        page.run("document.body.classList.toggle('dark')")
        assert [name for name in ("send", "stop", "allow", "refuse") if page.run(CONTRAST, name) < 4.5] == []


def test_markup_stays_text(web, page):
    remote = f"{web.agent.endpoint.origin}/pixel.png"
    tags = f'<img src="{remote}" onerror="window.ran=1"><script>window.ran=1</script> ![x]({remote}) [y]({remote})'
    tags += " ${window.ran=1} \u202e &#x202e;"
    name = "<img src=x>.txt"
    write = json.dumps({"thought": tags, "action": "write", "path": name, "content": tags})
    steps = [write, act("read", path=name), act("shell", command=tags), act("final", message=f"End: {tags}")]
    web.script(*steps)
    page.send("<b>Go.</b>")
    page.sees("#question", "<script>")
    page.click("#refuse")
    page.finished("End: " + tags.replace("\u202e", "\\u202e"))
    page.sees("#changes", name)
    assert page.find(":is(#chat, #changes, #log) :is(img, script, a, b)") == []
    assert "\u202e" not in page.driver.page_source
    # The second line of defence: even markup that did reach the page would neither run nor load.
    page.run("document.getElementById('chat').lastChild.insertAdjacentHTML('beforeend', arguments[0])", tags)
    until(lambda: page.find("#chat img")[0].get_property("complete"), WAIT)
    assert page.run("return window.ran") is None
    assert "/pixel.png" not in web.agent.endpoint.fetched
    loaded = page.run("return performance.getEntriesByType('resource').map(each => each.name)")
    assert [url for url in loaded if not url.startswith((f"http://127.0.0.1:{web.port}/", remote))] == []

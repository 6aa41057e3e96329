"""Giving the page a task, and supervising it."""

import base64
import io
import json
import re
import threading

from harness import DONE, Handler, Reply, act, text_of
from web_server import WAIT

SHIFT_ENTER, DOWN, ESCAPE = "\ue008\n\ue000", "\ue015", "\ue00c"  # in WebDriver's key codes
PASTE = """
const clipboardData = new DataTransfer();
clipboardData.items.add(new File([Uint8Array.from(atob(arguments[1]), c => c.charCodeAt(0))], arguments[2]));
arguments[0].dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
"""


def test_a_task_shows_its_steps_and_can_be_undone(web, page):
    web.agent.put("config.py", "retries = 3\n")
    edit = act("replace", path="config.py", old="3", new="5")
    web.script(act("read", path="config.py"), edit, act("final", message="It is **five** now."))
    page.send(f"Raise the retries.{SHIFT_ENTER}To five.")
    page.finished("It is five now.")
    assert "Raise the retries.\nTo five." in text_of(web.agent.endpoint.requests[0])
    assert web.agent.get("config.py") == b"retries = 5\n"
    assert "Next is read.\nread config.py\nretries = 3" in page.text("#chat")
    assert "No check ran." in page.text("#chat") and page.text("#chat").count("retries = 5") == 1
    assert page.text(".answer strong") == "five"
    assert re.search(r"Trust 2.*Context \d+%", page.text("#status"), re.DOTALL)
    page.sees("#changes", "+retries = 5")
    page.click("#undo")
    page.finished("Restored: config.py")
    assert web.agent.get("config.py") == b"retries = 3\n"
    page.sees("#undone", "Redo brings back: Raise the retries.")
    page.click("#redo")
    page.finished("Redid: Raise the retries.")
    assert web.agent.get("config.py") == b"retries = 5\n"


def test_an_answer_shows_while_it_arrives(web, page, stall):
    web.script(act("final", message="The start. " + "More. " * 100 + "The end."))
    page.send("Talk.")
    page.sees("#arriving", "The start.")
    assert "The end." not in page.text("#talk")
    stall.set()
    page.finished("The end.")
    assert page.text("#arriving") == "" and page.text("#chat").count("The start.") == 1


def test_an_answer_that_is_stopped_stays(web, page, stall):
    web.script(act("final", message="The start. " + "More. " * 100 + "The end."))
    page.send("Talk.")
    page.sees("#arriving", "The start.")
    page.click("#stop")
    page.finished("Interrupted.")
    assert "The start." in page.text("#chat")


def test_a_long_question_says_what_is_out_of_view_and_loses_no_typed_words(web, page):
    web.script(act("shell", command="touch a" + "\n# padding" * 100), DONE)
    page.send("Go.")
    page.sees("#unread", "more lines")
    page.type("line", "Use tabs.\n")
    page.sees("#hint", "waits until you answer")
    page.run("document.querySelector('.follows').scrollTop = 1e6")
    page.loses("#unread", "more lines")
    page.type("reason", "Only once.")
    page.click("#allow")
    page.finished("All done.")
    assert page.value("line") == "Only once."


def test_an_opened_diff_stays_open_and_a_table_breaks_no_word(web, page):
    opened = threading.Event()
    writes = [act("write", path=f"{name}.txt", content=f"text-of-{name}\n") for name in "abcde"]
    table = f"| Severity | Note |\n|-|-|\n| Considerable | {'Some words. ' * 60} |"
    web.script(*writes[:4], lambda _: opened.wait(WAIT) and writes[4], act("final", message=table))
    page.send("Go.")
    page.sees("#changes", "d.txt")
    page.click("#changes details:last-of-type summary")
    opened.set()
    page.finished("Considerable")
    page.sees("#changes", "e.txt")
    assert "text-of-d" in page.text("#changes") and "text-of-e" not in page.text("#changes")
    lines = "const r = new Range(); r.selectNodeContents(document.querySelector(arguments[0])); return r.getClientRects().length"
    assert page.run(lines, ".answer td") == 1


def test_a_question_survives_a_reload_and_is_allowed_or_refused(web, page):
    long = "touch allowed.txt" + "\n# padding" * 300 + "\n# the very end"
    web.script(act("shell", command=long), act("shell", command="touch refused.txt"), DONE)
    page.send("Make two files.")
    page.sees("#question", long)
    page.reload()
    page.sees("#question", long)
    assert "Make two files." in page.text("#chat")
    assert web.agent.get("allowed.txt") is None
    page.click("#allow")
    page.sees("#question", "$ touch refused.txt")
    page.control("#refuse")
    page.type("reason", "Use the Makefile.\n")
    page.finished("All done.")
    assert (web.agent.get("allowed.txt"), web.agent.get("refused.txt")) == (b"", None)
    assert "The user refused this action. They said: Use the Makefile." in web.told()
    assert "You refused this. Use the Makefile." in page.text("#chat")


def test_two_tabs_keep_to_their_own_questions(web, page):
    web.script(act("shell", command="touch one.txt"), act("shell", command="touch two.txt"), DONE)
    first, earlier = page.driver.current_window_handle, set(page.driver.window_handles)
    page.send("First.")
    page.sees("#question", "touch one.txt")
    page.run("window.open(location.href)")  # like Duplicate, this copies sessionStorage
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


def test_a_saved_rule_lets_the_next_command_run(web, page):
    web.script(act("shell", command="uname -s"), act("shell", command="uname -s -m"), DONE)
    page.send("Which system?")
    page.sees("#question", "run unasked in this folder")
    page.click("#save-rule")
    page.finished("All done.")
    page.send("/rules remove 1")
    page.finished("Removed the rule `uname")


def test_a_message_steers_the_running_task(web, page):
    web.script(act("shell", command="echo first"), DONE)
    page.send("Go.")
    page.sees("#question", "echo first")
    assert "steer" in page.field("line").get_property("placeholder")
    page.type("line", "Use tabs.\n")
    page.sees("#waiting", "Use tabs.")
    page.type("line", "/undo\n")
    page.sees("#hint", "still working")
    page.click("#allow")
    page.finished("All done.")
    assert "Use tabs." in web.told() and "/undo" not in web.told()
    assert "Use tabs." in page.text("#chat") and page.text("#waiting") == ""
    assert page.value("line") == "/undo"


def test_an_answer_that_steering_overtakes_is_shown(web, page):
    typed = threading.Event()
    web.script(lambda _: typed.wait(30) and act("final", message="It is in the cart."), DONE)
    page.send("Where?")
    page.wait(lambda: web.agent.endpoint.requests, "the first request")
    page.wait(lambda: "steer" in page.field("line").get_property("placeholder"), "the box to take steering")
    page.type("line", "And why?\n")
    page.sees("#waiting", "And why?")
    typed.set()
    page.finished("All done.")
    assert "It is in the cart." in page.text("#chat")


def test_escape_ends_a_command_and_hands_back_the_unsent_message(web, page):
    web.script(act("shell", command="echo $((6 * 7)); sleep 600", timeout=600), DONE)
    page.trust(3)
    page.send("Wait.")
    page.sees("#arriving", "42")
    page.wait(lambda: re.search(r"Running shell \d+ s", page.text("#status")), "the activity and its time")
    page.type("line", "Too late.\n")
    page.sees("#waiting", "Too late.")
    page.type("line", ESCAPE)
    page.finished("Interrupted.")
    assert page.text(".outcome") == "Stopped"
    page.wait(lambda: page.value("line") == "Too late.", "the message")
    page.click("#send")
    page.finished("All done.")
    assert "Too late." in web.told()
    assert "Trust 2" in web.shown("a tab opened afterwards")


def test_the_status_shows_thinking_and_cost(web, page, monkeypatch):
    seen = threading.Event()

    def pausing(handler, status, body, kind="application/json", **_):
        if kind != "text/event-stream":
            return whole(handler, status, body, kind)
        body = body.replace(b'"usage": {', b'"usage": {"cost": 0.25, ')
        first = body.index(b"\n\n") + 2
        whole(handler, status, body[:first], kind, missing=len(body) - first)
        seen.wait(WAIT)
        handler.wfile.write(body[first:])

    whole = Handler.send
    monkeypatch.setattr(Handler, "send", pausing)
    web.script(Reply(DONE, extra={"reasoning_content": "Let me weigh this. " * 9}))
    page.send("Think.")
    page.sees("#status", "Thinking")
    page.sees("#arriving", "weigh this")
    seen.set()
    page.finished("All done.")
    assert "$0.25" in page.text("#status")


def test_a_plan_is_revised_and_then_carried_out(web, page):
    plans = [act("final", message="I would write two files."), act("final", message="I would write one file.")]
    web.script(*plans, act("write", path="planned.txt", content="x"), DONE)
    page.send("/plan Make a file.")
    page.sees("#question", "Carry out the plan")
    assert "Plan mode" in page.text("#status") and page.text("#chat").count("Make a file.") == 1
    page.type("reason", "One is enough.")
    page.click("#refuse")
    page.sees("#chat", "I would write one file.")
    page.sees("#question", "Carry out the plan")
    assert web.agent.get("planned.txt") is None
    page.click("#allow")
    page.finished("All done.")
    assert web.agent.get("planned.txt") == b"x"


def test_rewind_and_clear_take_the_old_conversation_off_the_page(web, page):
    web.script(act("final", message="One."), act("write", path="wrong.txt", content="x"), act("final", message="Two."))
    page.send("The first.")
    page.finished("One.")
    page.send("The second.")
    page.finished("Two.")
    page.send("/rewind 2")
    page.finished("back before message 2")
    assert "One." in page.text("#chat") and "Two." not in page.text("#chat")
    assert web.agent.get("wrong.txt") is None
    page.wait(lambda: page.value("line") == "The second.", "the message")
    page.empty("line")
    page.send("/clear")
    page.finished("new conversation")
    assert "One." not in page.text("#chat")


def test_an_own_command_is_shown_to_the_user_and_the_model(web, page):
    web.script(DONE)
    page.send("!echo $((6 * 7))")
    page.finished("Exit status 0")
    assert "!echo $((6 * 7))\n42\n" in page.text("#chat")
    page.send("And?")
    page.finished("All done.")
    assert "42" in web.told()


def test_commands_and_paths_are_completed_and_the_file_reaches_the_model(web, page):
    web.agent.put("shop/basket.py", "The first file.\n")
    web.agent.put("shop/basket_tax.py", "The second file.\n")
    web.script(DONE)
    page.type("line", "/rew")
    page.sees("#completions", "/rewindList your messages")
    page.type("line", "\t")
    assert page.value("line") == "/rewind "
    page.empty("line")
    page.type("line", "Explain @bask")
    page.wait(lambda: page.text("#completions") == "@shop/basket.py\n@shop/basket_tax.py", "the two files")
    page.type("line", f"{DOWN}{DOWN}\nplease.\n")
    page.finished("All done.")
    assert "Explain @shop/basket_tax.py please." in web.told()
    assert "The second file." in web.told() and "The first file." not in web.told()


def test_a_pasted_image_reaches_the_model(web, page):
    from PIL import Image

    png = io.BytesIO()
    Image.new("RGB", (3000, 20), "red").save(png, "PNG")
    web.script(DONE)
    page.run(PASTE, page.field("line"), base64.b64encode(b"no picture").decode(), "notes.png")
    page.sees("#problem", "notes.png cannot be read as an image")
    page.run(PASTE, page.field("line"), base64.b64encode(png.getvalue()).decode(), "shot.png")
    page.control("#attachments img")
    page.send("What is this?")
    page.finished("All done.")
    sent = re.search(r"data:image/png;base64,([\w+/=]+)", json.dumps(web.agent.endpoint.requests[0]))[1]
    assert Image.open(io.BytesIO(base64.b64decode(sent))).width == 1568
    assert "Images attached: 1" in page.text("#chat") and page.find("#attachments img") == []

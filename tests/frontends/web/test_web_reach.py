"""Work is never out of reach."""

import os
import signal
import threading

from github_server import TOKEN
from harness import DONE, Fault, Handler, act, until
from web_server import WAIT, Served

SLEEP = act("shell", command="echo $((6 * 7)); sleep 600", timeout=600)


def test_a_new_tab_takes_up_the_task_of_a_closed_one(web, page):
    first = page.driver.current_window_handle
    web.script(SLEEP)
    page.open(web.url)
    page.trust(3)
    page.send("A long task.")
    page.sees("#arriving", "42")
    page.driver.close()
    page.driver.switch_to.window(first)
    page.sees("#elsewhere", "A long task.")
    page.open(web.url)
    page.sees("#arriving", "42")
    page.click("#stop")
    page.finished("Interrupted.")


def test_conversations_are_listed_and_opened(web, page):
    web.agent.run(act("final", message="An old answer."), task="From the terminal.")
    web.script(act("shell", command="true"), DONE, act("final", message="A new answer."))
    web.call("send", "a tab on another screen", 0, "Waiting elsewhere.")
    page.panel("Conversations")
    page.sees("#conversations", "Waiting elsewhere.\nWaiting for you")
    page.click_beside("#conversations", "Waiting elsewhere.")
    page.click("#refuse")
    page.finished("All done.")
    page.click_beside("#conversations", "From the terminal.")
    page.finished("An old answer.")
    assert "Waiting elsewhere." not in page.text("#chat")
    page.send("Go on.")
    page.finished("A new answer.")
    assert "An old answer." in web.told()


def test_a_conversation_that_is_opened_again_shows_its_undo_and_each_message_once(web, page):
    script = act("write", path="gone.txt", content="x"), DONE
    web.agent.run(*script, task=None, stdin="Make gone.txt.\n/undo\n")
    page.reload()
    page.panel("Conversations")
    page.click_beside("#conversations", "Make gone.txt.")
    page.sees("#chat", "Undid: Make gone.txt.\nRestored: gone.txt")
    page.sees("#chat", "Changed, and since undone: gone.txt")
    assert page.text("#chat").count("Make gone.txt.") == 2


def test_a_conversation_without_a_task_is_listed_with_its_findings_or_output(web, page):
    web.script(act("final", message="The query is built from raw input."))
    page.panel("Audit")
    page.type("focus", "the queries\n")
    page.finished("proposes no change", "#audit")
    page.empty("focus")
    page.panel("Conversations")
    page.click("#new")
    page.control("#welcome")
    page.send("!echo $((7 * 11))")
    page.finished("Exit status 0")
    assert "the queries" not in page.text("#elsewhere")  # its end was seen
    page.click_beside("#conversations", "the queries")
    page.sees("#chat", "built from raw input")
    page.click_beside("#conversations", "!echo $((7 * 11))")
    page.sees("#chat", "77")


def test_a_push_that_fails_out_of_sight_is_listed_until_it_is_opened(web, page, github):
    away = threading.Event()
    github.faults["GET /repos/ada/away"] = [lambda: away.wait(WAIT) and (401, {"message": "Bad credentials"})]
    web.agent.put("away.txt", "x")
    page.panel("Publish")
    page.empty("name")
    page.type("name", "ada/away\n")
    page.finished("to ada/away at", "#publish")
    page.type("token", TOKEN)
    page.click("#push")
    page.sees("#publish", "Pushing")
    page.panel("Conversations")
    page.click("#new")
    page.sees("#elsewhere", "Publish to ada/away\nWorking")
    away.set()
    page.sees("#elsewhere", "Publish to ada/away\nFailed")
    page.click_beside("#elsewhere", "ada/away")
    page.sees("#chat", "Bad credentials")
    page.click("#new")
    page.control("#welcome")
    page.sees("#conversations", "Publish to ada/away\nFailed")
    assert "ada/away" not in page.text("#elsewhere")


def test_a_background_job_is_shown_and_stopped(web, page):
    web.script(act("shell", command="sleep 601", background=True), DONE, act("job", id=1), DONE)
    page.trust(3)
    page.send("Start it.")
    page.finished("All done.")
    page.click_beside("#jobs", "sleep 601")
    page.loses("#jobs", "sleep 601")
    page.send("How is it?")
    page.finished("Job 1 was stopped")


def test_a_background_job_that_fails_stays_with_its_output_until_it_is_dismissed(web, page):
    wait = "until test -e crash; do sleep 0.1; done"
    commands = f"{wait}; echo fine", f'{wait}; seq 50; echo "<b>$((6 * 7))</b>" >&2; exit 7'
    web.script(*(act("shell", command=command, background=True) for command in commands), DONE)
    page.trust(3)
    page.send("Start both.")
    page.finished("All done.")
    page.sees("#jobs", "echo fine")
    web.agent.put("crash", "")
    page.sees("#jobs", "Background job 2 failed with exit status 7")
    page.loses("#jobs", "echo fine")
    assert "50\n<b>42</b>" in page.text("#jobs")
    page.click_beside("#jobs", "exit status 7")
    page.loses("#jobs", "exit status 7")


def test_the_controls_work_again_after_the_network_was_away(web, page):
    web.script(act("shell", command="touch online.txt"), DONE)
    page.send("Go.")
    page.control("#allow")
    page.set_offline(True)
    try:
        page.sees("#link", "does not answer")
        page.click("#allow")
        page.sees("#problem", "did not reach Tether")
        page.type("line", "Not lost.\n")
        page.wait(lambda: page.value("line") == "Not lost.", "the message")
    finally:
        page.set_offline(False)
    page.loses("#link", "does not answer")
    page.click("#send")
    page.click("#allow")
    page.finished("All done.")
    assert web.agent.get("online.txt") == b"" and "Not lost." in web.told()


def test_what_is_typed_outlasts_enter_and_a_reload(web, page):
    web.script(DONE)
    page.type("line", "Sent.\nThe next")
    page.finished("All done.")
    assert page.value("line") == "The next" and "The next" not in web.told()
    page.reload()
    page.wait(lambda: page.value("line") == "The next", "the draft")


def test_the_patch_of_a_failed_stopped_or_repeated_audit_can_be_reached(web, page):
    def writes(name):
        return act("write", path=f"{name}.txt", content=f"From the {name} audit.\n")

    web.script(writes("failed"), Fault(403, "Out of credit."), writes("stopped"), SLEEP)
    page.panel("Audit")
    page.type("focus", "the first\n")
    page.finished("+From the failed audit.", "#audit")
    assert "Out of credit." in page.text("#audit")
    page.empty("focus")
    page.click("#run-audit")
    page.sees("#question", "sleep 600")
    page.click("#stop")
    page.finished("+From the stopped audit.", "#audit")
    page.click("#discard")
    page.finished("Discarded", "#audit")
    page.click_beside("#audit", "Audit: the first")
    page.finished("+From the failed audit.", "#audit")
    page.click("#apply")
    page.finished("Applied", "#audit")
    assert (web.agent.get("failed.txt"), web.agent.get("stopped.txt")) == (b"From the failed audit.\n", None)


def test_stop_works_while_another_tab_loads_the_model_and_the_end_of_tether_shows(agent, page, monkeypatch):
    loading, loaded, answer = threading.Event(), threading.Event(), Handler.do_GET

    def slowly(handler):
        """The list of models arrives space by space, so that asking for it neither ends nor times out."""
        if handler.path != "/v1/models" or loaded.is_set():
            return answer(handler)
        handler.send_response(200)
        handler.send_header("Content-Type", "application/json")
        handler.send_header("Connection", "close")
        handler.end_headers()
        loading.set()
        while not loaded.wait(0.2):
            handler.wfile.write(b" ")
        handler.wfile.write(b'{"data": [{"id": "scripted", "max_model_len": 65536}]}')

    monkeypatch.setattr(Handler, "do_GET", slowly)
    web = Served(agent, DONE, SLEEP, trust=3)
    web.call("send", "the tab that loads the model", 0, "First.")
    assert loading.wait(WAIT)
    page.open(web.url)
    page.send("Second.")
    page.sees("#status", "Waiting for the model")
    page.click("#stop")
    page.finished("Interrupted.")
    loaded.set()
    until(lambda: "All done." in web.shown("the tab that loads the model"), WAIT)
    page.send("Third.")
    page.sees("#arriving", "42")
    web.process.send_signal(signal.SIGINT)
    page.sees("#link", "does not answer")
    assert "Running" not in page.text("#status") and page.driver.title.startswith("Not connected")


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


def test_the_first_tab_takes_up_earlier_work_and_ctrl_c_ends_its_commands(agent):
    agent.run(act("write", path="fix.txt", content="An unanswered patch.\n"), DONE, task=None, args=["--audit"])
    agent.run(act("final", message="An earlier answer."))
    os.mkfifo(agent.dir / "alive")
    alive = os.open(agent.dir / "alive", os.O_RDONLY | os.O_NONBLOCK)
    script = act("shell", command="exec 3>alive; touch begun; sleep 600", timeout=600)
    web = Served(agent, script, task="Now wait.", trust=3, args=["--resume"])
    assert web.deliver() == 403  # without a secret there is no webhook
    shown = web.shown("the first tab to open")
    assert "An earlier answer." in shown and "+An unanswered patch." in shown
    assert "An earlier answer." not in web.shown("the second tab to open")
    until(lambda: agent.get("begun") is not None, WAIT)
    web.process.send_signal(signal.SIGINT)
    assert web.process.wait(WAIT) == 130
    assert os.read(alive, 1) == b""  # it would raise while the command still held the other end
    os.close(alive)
    assert "Traceback" not in web.said()

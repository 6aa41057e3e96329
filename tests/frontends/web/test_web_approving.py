"""What you approve is what happens."""

import subprocess

from github_server import TOKEN
from harness import DONE, act, until
from selenium.webdriver import ActionChains
from web_server import WAIT


def preview(page, target):
    page.panel("Publish")
    page.empty("name")
    page.type("name", target + "\n")
    page.finished(f"to {target} at", "#publish")


def push(page, token=TOKEN):
    page.empty("token")
    page.type("token", token)
    page.click("#push")


def test_publishing_waits_for_approval_and_keeps_no_token(web, page, github):
    web.agent.put("notes.txt", "hello\n")
    calls = len(github.calls)
    preview(page, "ada/notes")
    push(page, "")
    page.finished("Paste a GitHub token", "#publish")
    assert len(github.calls) == calls
    push(page)
    page.sees("#publish", "Published to the private repository")
    assert github.files("ada/notes")["notes.txt"] == "hello\n"
    assert {link.get_property("href") for link in page.find("#publish a")} == {f"{github.url}/ada/notes"}
    assert TOKEN not in page.run("return JSON.stringify([localStorage, sessionStorage])")
    kept = [path.read_bytes() for path in web.agent.root.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in [*kept, web.said().encode(), web.request(web.path)[1].encode()])
    page.reload()
    preview(page, "ada/notes")
    assert page.value("token") == ""


def test_a_preview_holds_only_for_its_repository_and_its_files(web, page, github):
    web.agent.put("diary.txt", "private\n")
    preview(page, "acme/typo")
    page.type("name", "x")
    page.sees("#publish", "the preview is withdrawn")
    assert not page.find("#push")[0].is_displayed()

    preview(page, "acme/typo")
    page.run("arguments[0].value = 'acme/right'", page.field("name"))  # with no event, as if that had been lost
    push(page)
    page.sees("#publish", "nothing was done")

    preview(page, "acme/right")
    ignore = web.agent.put(".gitignore", "diary.txt\n")
    push(page)
    page.sees("#publish", "Ignored since the preview: diary.txt")
    ignore.unlink()
    assert not {"acme/typo", "acme/right"} & github.repositories.keys()


def test_a_push_keeps_its_messages_in_view(web, page, github):
    for number in range(67):
        web.agent.put(f"many/{number}.txt", "x")
    github.add("ada/old", files={"theirs.txt": "theirs"})
    preview(page, "ada/old")
    push(page, "a-wrong-token")
    page.finished("Bad credentials", "#publish")
    assert page.is_in_view("#publish .red") and page.is_in_view("#push")
    push(page)
    page.finished("Pull request:", "#publish")
    assert "Only on GitHub, and left as they are: theirs.txt" in page.text("#publish")
    assert page.control("#publish a").get_property("href") == github.pulls[-1]["html_url"]
    page.panel("Log")
    page.sees("#log", "Bad credentials")
    page.sees("#log", "Pull request:")


def test_undo_and_redo_act_on_the_task_that_is_shown(web, page):
    def command_line(*words):
        subprocess.run(web.agent.command(*words), env=web.agent.env, check=True, capture_output=True)

    web.script(act("write", path="page.txt", content="x"), DONE, act("write", path="terminal.txt", content="x"), DONE)
    page.send("On the page.")
    page.finished("All done.")
    command_line("In a terminal.")
    page.sees("#changes", "a later task from elsewhere alone: In a terminal.")
    assert "page.txt" in page.text("#changes") and "terminal.txt" not in page.text("#changes")
    web.agent.put("page.txt", "edited since")
    page.click("#undo")
    page.finished("Only partly undid: On the page.")
    assert "type it after /undo" in page.text("#chat")
    web.agent.put("page.txt", "x")
    ActionChains(page.driver).double_click(page.control("#undo")).perform()
    page.finished("Undid: On the page.")
    page.sees("#changes", "not from this conversation")
    assert (web.agent.get("page.txt"), web.agent.get("terminal.txt")) == (None, b"x")

    shown = int(page.control("#undone [data-number]").get_attribute("data-number"))
    command_line(None, None, ["--undo"])
    page.sees("#undone", "In a terminal.")
    web.call("redo", "a tab that is behind", shown)
    until(lambda: "Nothing was redone" in web.shown("a tab that is behind"), WAIT)
    assert (web.agent.get("page.txt"), web.agent.get("terminal.txt")) == (None, None)


def test_a_tab_does_not_list_the_edit_of_another(web, page):
    other, waits = (
        "a tab that edits meanwhile",
        "echo $((6 * 7)); until [ -e theirs.txt ]; do sleep 0.1; done; touch mine.txt",
    )
    web.script(act("shell", command=waits), act("write", path="theirs.txt", content="x"), DONE, DONE)
    page.trust(3)
    page.send("Mine.")
    page.sees("#arriving", "42")
    web.call("send", other, 0, "Theirs.")
    page.finished("All done.")
    page.sees("#changes", "mine.txt")
    assert "theirs.txt" not in page.text("#changes")
    assert "Changed files: mine.txt (created)\n" in page.text("#chat")


def test_one_press_answers_one_question(web, page):
    web.script(*(act("shell", command=f"touch {name}") for name in ("held", "clicked", "unread")), DONE)
    page.send("Three commands.")
    page.sees("#question", "touch held")
    page.run("arguments[0].focus()", page.control("#allow"))
    enter = {"type": "keyDown", "key": "Enter", "text": "\r", "windowsVirtualKeyCode": 13}
    page.driver.execute_cdp_cmd("Input.dispatchKeyEvent", enter)
    page.sees("#question", "touch clicked")
    page.run("arguments[0].focus()", page.control("#allow"))
    for _ in range(3):
        page.driver.execute_cdp_cmd("Input.dispatchKeyEvent", enter | {"autoRepeat": True})
    page.type("line", "A sign of life.\n")  # requests go in order, so an answer would have gone before this
    page.sees("#waiting", "A sign of life.")
    assert "touch clicked" in page.text("#question")
    page.run(
        "new MutationObserver(() => setTimeout(() => allow.click())).observe(question, {subtree: true, childList: true})"
    )
    page.click("#allow")
    page.sees("#question", "touch unread")
    page.click("#refuse")
    page.finished("All done.")
    assert [web.agent.get(name) for name in ("held", "clicked", "unread")] == [b"", b"", None]
    page.reload()  # to be rid of the observer


def test_a_question_that_is_out_of_view_is_shown_and_not_allowed(web, page):
    web.script(act("final", message="A line.\n" * 100), act("shell", command="touch unseen.txt"), DONE)
    page.send("Fill the page.")
    page.finished("A line.")
    page.send("Go.")
    page.run("document.querySelector('.follows').scrollTop = 0; arguments[0].click()", page.control("#allow"))
    assert page.is_in_view("#question .code")
    page.click("#refuse")
    page.finished("All done.")
    assert web.agent.get("unseen.txt") is None


def test_an_answer_counts_only_for_the_question_that_it_names(web):
    tab = "a tab without a browser"
    web.script(act("shell", command="true"), act("shell", command="touch late.txt"), DONE)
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


def test_a_long_command_can_be_read_whole(web, page):
    command = f"true {'argument ' * 40}the-end"
    web.script(act("shell", command=command), act("grep", pattern="x" * 300 + "the-last"), DONE)
    page.trust(3)
    page.send("Go.")
    page.finished("All done.")
    assert command in page.text("#chat")
    page.click("#chat summary")
    assert "the-last" in page.text("#chat details")


def test_an_audit_is_discarded_or_applied_and_undone(web, page):
    web.agent.put("mean.py", "total / 0\n")
    fix = [act("replace", path="mean.py", old="/ 0", new="/ count"), act("final", message="mean.py divides by zero.")]
    page.panel("Audit")
    web.script(act("shell", command="ls"), *fix, *fix)
    page.click("#run-audit")
    page.sees("#question", "the audit's copy, not your folder")
    page.click("#allow")
    page.finished("+total / count", "#audit")
    assert "divides by zero" in page.text("#audit") and "Changed files" not in page.text("#chat")
    page.click("#discard")
    page.finished("Discarded", "#audit")
    assert web.agent.get("mean.py") == b"total / 0\n"

    page.click("#run-audit")
    page.finished("+total / count", "#audit")
    page.run("arguments[0].click(); arguments[0].click()", page.control("#apply"))
    page.finished("Applied", "#audit")
    assert web.agent.get("mean.py") == b"total / count\n"
    assert "nothing was done" not in page.text("#audit")
    page.panel("Changes")
    page.sees("#changes", "+total / count")
    page.click("#undo")
    page.panel("Audit")
    page.sees("#audit", "has been undone")
    assert "Applied" not in page.text("#audit") and web.agent.get("mean.py") == b"total / 0\n"


def test_the_model_hears_of_an_audits_findings_and_of_what_became_of_its_patch(web, page):
    def told_with(message):
        web.script(act("final", message=f"Heard: {message}"))
        page.send(message)
        page.finished(f"Heard: {message}")
        return web.told()

    page.panel("Audit")
    web.script(act("final", message="1. A lock is missing."))
    page.click("#run-audit")
    page.finished("proposes no change", "#audit")
    assert "It changed nothing.]\n1. A lock is missing." in told_with("Mend finding 1.")

    for button, outcome in ("#discard", "Discarded"), ("#apply", "Applied"):
        findings = f"1. Added a lock, to be {outcome}."
        web.script(act("write", path="lock.txt", content="A lock.\n"), act("final", message=findings))
        page.click("#run-audit")
        page.finished("+A lock.", "#audit")
        page.click(button)
        page.finished(outcome, "#audit")
        told = told_with(f"{outcome}. What is left?")
        assert told.count(findings) == 1
        assert f"The user {outcome.lower()} the audit's patch" in told.partition(findings)[2]

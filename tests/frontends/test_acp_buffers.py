"""An editor's buffers: unsaved changes and selections."""

import pytest
from editor import ZED, Editor
from harness import DONE, act, text_of

EDIT = act("replace", path="a.txt", old="one", new="two")


@pytest.mark.parametrize(("answer", "left"), [("reject_once", b"one\n"), ("allow_once", b"two\n")])
def test_unsaved_changes_ask_at_any_trust_level(agent, answer, left):
    agent.put("a.txt", "one\n")
    editor = Editor(agent, EDIT, DONE, args=["--trust-level", 3], offers=ZED).new()
    editor.buffers, editor.answers = {"a.txt": "one\nmine\n"}, [answer]
    editor.prompt("Go.")
    (asked,) = editor.asked
    assert "unsaved changes to a.txt" in asked["toolCall"]["content"][0]["content"]["text"]
    assert [each["kind"] for each in asked["options"]] == ["allow_once", "reject_once"]
    assert agent.get("a.txt") == left


def test_an_edit_that_the_user_took_back_in_the_editor_is_an_unsaved_change(agent):
    agent.put("a.txt", "one\n")
    editor = Editor(agent, EDIT, DONE, act("replace", path="a.txt", old="two", new="three"), DONE, offers=ZED).new()
    editor.buffers, editor.answers = {"a.txt": "one\n"}, ["reject_once"]
    editor.prompt("Go.")
    editor.prompt("Again.")
    assert len(editor.asked) == 1 and agent.get("a.txt") == b"two\n"


def test_a_command_says_that_it_leaves_a_selection_out(agent):
    selection = {"uri": agent.put("a.py", "x = 1\n").as_uri() + "#L1:1", "text": "selected"}
    editor = Editor(agent).new()
    editor.prompt("/memory", {"type": "resource", "resource": selection})
    assert "takes no attachment" in editor.text()


def test_saving_during_the_question_keeps_both_changes(agent):
    agent.put("a.txt", "one\n")
    editor = Editor(agent, EDIT, act("read", path="a.txt"), EDIT, DONE, offers=ZED).new()
    editor.buffers = {"a.txt": "one\nmine\n"}
    turn = editor.begin("Go.")
    editor.read_until(lambda: editor.asked)
    agent.put("a.txt", "one\nmine\n")
    editor.send(id=editor.question, result={"outcome": {"outcome": "selected", "optionId": "yes"}})
    editor.reply(turn)
    assert agent.get("a.txt") == b"two\nmine\n" and len(editor.asked) == 1


@pytest.mark.parametrize(
    ("saved", "buffer"),
    [
        (b"one\n", "one\n"),  # and the editor has not yet loaded the first edit when the second comes
        (b"\xef\xbb\xbfone\r\nb\r\n", "one\nb"),
        ("one café crème, déjà vu à Noël\n".encode("cp1252"), "one caf\ufffd"),
        ("one\n".encode("utf-16"), "one\n"),
        (b"one\n", {"code": -32603, "message": "Permission denied"}),
        (b"one\n", None),
    ],
)
def test_a_saved_file_is_edited_without_a_question(agent, saved, buffer):
    (agent.dir / "a.txt").write_bytes(saved)
    script = [EDIT, act("replace", path="a.txt", old="two", new="three"), act("write", path="new.txt", content="n")]
    editor = Editor(agent, *script, DONE, offers=ZED).new()
    editor.buffers = {"a.txt": buffer}
    editor.prompt("Go.")
    assert b"three" in agent.get("a.txt").replace(b"\0", b"") and agent.get("new.txt")
    editor.leave()


@pytest.mark.parametrize(
    ("ending", "place"),
    [("#L9:11", "a.py (lines 9-11)"), ("?symbol=f#L9-L11", "a.py (lines 9-11)"), ("#L9:9", "a.py (line 9)")],
)
def test_a_selection_comes_with_its_lines(agent, ending, place):
    selection = {"uri": agent.put("a.py", "x = 1\n").as_uri() + ending, "text": "selected"}
    Editor(agent, DONE).new().prompt("Explain", {"type": "resource", "resource": selection})
    assert text_of(agent.endpoint.requests[0]).endswith(f"[{place}]\nselected\n\nExplain {place}")


@pytest.mark.parametrize("mention", ["@a.py", '@"a.py"'])
def test_a_file_that_is_mentioned_and_sent_is_attached_once(agent, mention):
    sent = {"uri": agent.put("a.py", "on-disk\n").as_uri(), "text": "in-editor"}
    agent.put("a.py.bak", "only-mentioned\n")
    Editor(agent, DONE).new().prompt(f"Compare @a.py.bak with {mention}.", {"type": "resource", "resource": sent})
    told = text_of(agent.endpoint.requests[0])
    assert told.endswith("Compare @a.py.bak with a.py.")
    assert "in-editor" in told and "only-mentioned" in told and "on-disk" not in told

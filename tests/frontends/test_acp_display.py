"""What a person sees of Tether in an editor, which renders Markdown and shows no standard error."""

import json
import random
import subprocess

import pytest
from editor import ZED, Editor
from harness import DONE, act
from markdown_it import MarkdownIt

from extras.frontends.acp import markup
from extras.frontends.acp.updates import Translator


def seen(markdown):
    """The characters that are left once a real parser has taken the markup out."""
    tokens = [child for token in MarkdownIt().parse(markdown) for child in token.children or [token]]
    return "".join(token.content for token in tokens if token.type in ("text", "code_inline", "fence"))


@pytest.mark.parametrize(
    "text",
    [
        "See pkg/__init__.py, then __main__.",
        "So 2*3*4 and a**2 + b**2 hold.",
        "Both src/*.py and lib/*.js match, as do **/*.md and a/**/b.",
        "It takes List<String> and writes <div> (or </div>).",
        "Call self.__len__() or (__iter__).",
        "请看__init__.py文件",
        "![logo](http://127.0.0.1:1/a.png)",
    ],
)
def test_code_in_a_sentence_keeps_its_characters(text):
    assert seen(markup.prose(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "# Done\n\nIt is **bold**, *thin* and `a*b*c`; **Note:** see [it](docs/__init__.md).\n\n---\n* one\n* a < b",
        "| a | b |\n|---|:--|\n| snake_case | https://example.com/__init__.py |",
        "```python\ndef __init__(self): return 2*3\n```\n\n    x = 2*3*4\n\n~~~\n```\n__a__\n~~~",
        "1. So:\n   ```\n   a*b*c\n   ```\n2. ``a ` __b__``",
    ],
)
def test_markdown_that_is_meant_stays_as_it_is(text):
    assert markup.prose(text) == text


def test_bold_names_options_and_hidden_characters():
    assert markup.prose("Use **__init__.py**, --key and a\u202eb.") == "Use **`__init__.py`**, `--key` and a\\u202eb."


def test_a_streamed_answer_is_the_whole_one_wherever_it_is_cut(tmp_path):
    pieces = [
        "__a__",
        "2*3",
        "**",
        "`",
        "```",
        "~~~",
        "\n",
        "\r\n",
        "\n    ",
        " ",
        " ",
        "|",
        "x",
        "é😀",
        "<b",
        "![",
        ".",
    ]
    chance = random.Random(17)
    for _ in range(500):
        message = "".join(chance.choices(pieces, k=14))
        reply, translator, updates = act("final", message=message), Translator(tmp_path, False), []
        while reply:
            size = chance.randint(1, 9)
            updates += translator.updates({"type": "delta", "text": reply[:size]})
            reply = reply[size:]
        action = {"action": "final", "arguments": {"message": message}, "thought": "Next is final.", "ends": True}
        updates += translator.updates({"type": "action", **action})
        said = {"agent_thought_chunk": "", "agent_message_chunk": ""}
        for update in updates:
            said[update["sessionUpdate"]] += update["content"]["text"]
        assert list(said.values()) == ["Next is final.", markup.prose(message)], message


def test_titles_and_the_closing_lines_name_the_real_files(agent):
    script = [act("write", path="pkg/__init__.py", content="a\n"), act("grep", pattern="a.*`b.*c"), DONE]
    script += [act("replace", path="pkg/__init__.py", old="absent", new="b"), DONE, act("ls"), DONE]
    editor = Editor(agent, *script).new()
    editor.prompt("Go.")
    assert [seen(each["title"]) for each in editor.of("tool_call")] == ["write pkg/__init__.py", "grep a.*`b.*c"]
    assert "Changed files: pkg/__init__.py (created)" in seen(editor.text())
    editor.prompt("Claim a change.")
    assert editor.text().endswith("All done.\n\nNo file changed. No check ran.")
    editor.prompt("Only look.")
    assert editor.text().endswith("All done.")


def test_zed_gets_every_commands_output_in_a_terminal(agent):
    long = f"echo {'word ' * 60}\necho last; exit 7"
    script = [act("shell", command=command) for command in (long, "seq 30000", "touch refused")]
    editor = Editor(agent, *script, DONE, args=["--check", "echo checked"], offers=ZED).new()
    editor.answers = ["allow_once", "allow_once", "reject_once"]
    editor.prompt("Go.")
    editor.prompt("!echo mine; exit 3")
    failed, counted, refused, check, own = editor.terminals()
    assert failed == (long, f"{' '.join(['word'] * 60)}\nlast\n[Exit status 7]", 7)
    assert counted[1].startswith("1\n2\n") and counted[1].endswith("30000\n[Exit status 0]") and counted[2] == 0
    assert "refused this action" in refused[1] and refused[2] == 1
    assert check == ("echo checked", "checked\n", 0)
    assert own == ("echo mine; exit 3", "mine\n[Exit status 3]", 3)
    editor.leave()
    later = Editor(agent, offers=ZED)
    later.call("session/load", sessionId=editor.id, cwd=str(agent.dir), mcpServers=[])
    assert later.terminals()[0] == failed


def test_other_editors_get_the_output_of_the_users_commands_as_text(agent):
    editor = Editor(agent, act("write", path="a", content=""), DONE, args=["--check", "echo check-$?"]).new()
    editor.prompt("!echo mine-$?")
    editor.prompt("Go.")
    closed = json.dumps([each for each in editor.of("tool_call_update") if each["status"] == "completed"])
    assert "mine-0" in closed and "check-0" in closed and "terminal" not in json.dumps(editor.updates)


def test_an_objection_is_not_the_models_own_and_its_answer_comes_once(agent):
    editor = Editor(agent, DONE, act("final", message="Nothing to do."), args=["--verify"]).new()
    editor.prompt("Change the fee.")
    assert "All done.\n\nTether to the model: " in editor.text() and editor.text().count("Nothing to do.") == 1


def test_reading_a_long_prompt_shows_its_progress(tmp_path):
    translator = Translator(tmp_path, False)
    reading = {"type": "progress", "text": "Reading the prompt"}
    assert translator.updates(reading | {"done": 0, "total": 40}) == []
    updates = [update for done in (0, 500) for update in translator.updates(reading | {"done": done, "total": 1000})]
    updates += translator.updates({"type": "delta", "text": "{"})
    assert [each.get("title") for each in updates] == ["Reading the prompt: 0%", "Reading the prompt: 50%", None]
    assert updates[-1]["status"] == "completed" and len({each["toolCallId"] for each in updates}) == 1


@pytest.mark.parametrize("method", ["session/load", "session/resume"])
def test_a_reopened_thread_gets_its_commands_after_the_answer_and_once_more(agent, method):
    first = Editor(agent, DONE).new()
    first.prompt("Go.")
    first.leave()
    editor = Editor(agent)
    editor.call(method, sessionId=first.id, cwd=str(agent.dir), mcpServers=[])
    assert not editor.of("available_commands_update")
    editor.read_until(lambda: len(editor.of("available_commands_update")) == 2)
    editor.leave()


@pytest.mark.parametrize(("args", "cause"), [([], "tether.toml"), (["--trust-lvl"], "--trust-lvl")])
def test_the_reason_for_a_failed_start_is_the_answer_to_the_first_request(agent, args, cause):
    agent.put("tether.toml", 'check = "unclosed\n')
    editor = Editor(agent, args=args)
    assert cause in editor.replies[1]["message"]
    editor.process.stdin.close()
    assert editor.process.wait(30) == 2 and cause in editor.process.stderr.read()


def test_without_an_editor_a_failed_start_prints_only_its_reason(agent):
    words = agent.command(None, args=["--acp"])
    done = subprocess.run(words, env=agent.env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (2, "") and "for an editor to start" in done.stderr


def test_a_failed_check_keeps_its_output_as_text(agent):
    script = [act("write", path="a", content=""), DONE, DONE]
    editor = Editor(agent, *script, args=["--check", "printf '# one\\n*two*\\n'; false"]).new()
    editor.prompt("Go.")
    assert "exit status 1:\n\n```\n# one\n*two*\n```" in editor.text()


def test_an_answer_that_tether_contradicts_is_not_repeated(agent):
    agent.put("test_a.py", "def test_a():\n    assert False\n")
    script = [act("write", path="a.py", content=""), act("shell", command="pytest"), DONE]
    editor = Editor(agent, *script, args=["--verify", "--trust-level", 3]).new()
    editor.prompt("Go.")
    assert editor.text().count("All done.") == 1 and "FAILED" in editor.text() and "model says" not in editor.text()


def test_a_question_about_a_new_file_has_both_sides_of_its_diff(agent):
    editor = Editor(agent, act("write", path="new.txt", content="hello\n"), DONE, args=["--trust-level", 0]).new()
    editor.answers = ["allow_once"]
    editor.prompt("Add a file")
    diff = {"type": "diff", "path": str(agent.dir / "new.txt"), "oldText": "", "newText": "hello\n"}
    assert editor.asked[0]["toolCall"]["content"] == [diff]

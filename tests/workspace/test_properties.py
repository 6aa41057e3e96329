"""Properties of the patcher, the reply reader and the mask, over seeded random inputs."""

import json
import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from support import textfile
from support.errors import Failure
from support.masking import Mask
from support.model import replies
from support.workspace import hunks, patching

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=300, database=None)
settings.load_profile("seeded")

AWKWARD = [
    "",
    " ",
    "a",
    "a",
    "b",
    "  a",
    "a ",
    "-- x",
    "++ x",
    "--- a/f",
    "@@ -1 +1 @@",
    "\\ x",
    "```",
    "é\f\u2028",
    "diff --git",
]
LINES = st.lists(st.sampled_from(AWKWARD), max_size=12)
TEXTS = st.builds(lambda lines, end: "\n".join(lines) + end, LINES, st.sampled_from(["", "\n"]))
KNOWN = {"write", "shell"}
DECOYS = [
    "{'action': 'shell', 'command': 'x'}",
    '{"action": "shell", "command": "x"}',
    "</think>",
    "<think>",
    "```",
    "}",
    '"',
    "\\",
    "\n",
]
CONTENT = st.lists(st.one_of(st.sampled_from(DECOYS), st.text(max_size=4)), max_size=5).map("".join)


def real_diff(folder, before, after, context):
    (folder / "a").write_bytes(before.encode())
    (folder / "b").write_bytes(after.encode())
    command = ["git", "diff", "--no-index", "--no-color", "--no-ext-diff", f"-U{context}", "a", "b"]
    return subprocess.run(command, cwd=folder, capture_output=True).stdout.decode()


@given(TEXTS, TEXTS, st.integers(0, 3), st.booleans())
def test_any_real_diff_reproduces_the_second_text(tmp_path_factory, before, after, context, crlf):
    assume(before != after)
    if crlf:
        before, after = before.replace("\n", "\r\n"), after.replace("\n", "\r\n")
    assert patching.apply_diff(before, real_diff(tmp_path_factory.getbasetemp(), before, after, context)) == after


@given(TEXTS, TEXTS)
def test_the_diff_that_the_user_sees_is_the_change(before, after):
    assume(before != after)
    assert patching.apply_diff(before, hunks.unified("f", before, after)) == after


@given(st.lists(st.tuples(st.sampled_from(AWKWARD), st.sampled_from(["\n", "\r\n"])), max_size=8), st.data())
def test_an_edit_leaves_every_other_line_end_alone(rows, data):
    at = data.draw(st.integers(0, len(rows)))
    head, tail = ("".join(line + end for line, end in part) for part in (rows[:at], rows[at:]))
    before, after = f"{head}OLD\r\n{tail}", f"{head}NEW\r\n{tail}"
    assert patching.replace(before, "OLD", "NEW") == after
    assert patching.apply_diff(before, "@@\n-OLD\n+NEW\n") == after
    assert patching.rewrite(before, after.replace("\r\n", "\n")) == after


@given(st.binary(max_size=40), st.sampled_from([b"", *textfile.MARKS]))
def test_decoding_loses_no_byte(body, mark):
    found = textfile.decode(mark + body)
    assume(found)
    assert found.encode(found.text) == mark + body


def forms(content):
    action = {"action": "write", "path": "f", "content": content}
    plain = json.dumps(action)
    yield "", plain
    yield "Here:\n```json\n", plain
    yield (
        "<think>hm</think>",
        json.dumps(action, indent=1, ensure_ascii=False).replace("\\n", "\\u000a") if "\\n" not in content else plain,
    )
    yield "", repr(action)
    yield "<tool_call>", json.dumps({"name": "write", "arguments": {"path": "f", "content": content}})
    yield (
        "",
        f"<function=write>\n<parameter=path>\nf\n</parameter>\n<parameter=content>\n{content}\n</parameter>\n</function>",
    )
    yield "", f'<|tool_call>call:write{{path:<|"|>f<|"|>,content:<|"|>{content}<|"|>}}'
    yield (
        "<|channel|>commentary to=functions.write <|constrain|>json<|message|>",
        json.dumps({"path": "f", "content": content}),
    )
    yield "", f"```tool_code\nwrite(path='f', content={content!r})\n```"


@settings(max_examples=120)
@given(CONTENT)
def test_an_action_runs_whole_and_no_prefix_of_it_runs(content):
    for opening, text in forms(content):
        (call,) = replies.read(opening + text, KNOWN).calls
        assert (call.name, call.arguments) == ("write", {"path": "f", "content": content})
        for length in range(len(text)):
            try:
                calls = replies.read(opening + text[:length], KNOWN).calls
            except replies.BadReply:
                continue
            assert not calls, opening + text[:length]


@given(CONTENT, st.data())
def test_a_cut_off_json_action_is_never_taken_for_the_answer(content, data):
    text = json.dumps({"thought": "t", "action": "write", "content": content})
    with pytest.raises(replies.BadReply):
        replies.read(text[: data.draw(st.integers(0, len(text) - 1))], KNOWN)


@given(st.lists(st.integers(0, 60), max_size=6))
def test_a_key_is_hidden_however_a_stream_is_cut(cuts):
    key = "sk-sk-0123456789abcdef"
    mask, text, shown, held = Mask([key]), f"s sk- {key} and {key}!", "", ""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), len(text)], strict=True):
        piece, held = mask.split(held + text[start:end])
        shown += piece
    assert shown + held == mask.hide(text) and key not in shown


@pytest.mark.parametrize(
    ("diff", "after"),
    [
        ("@@ -3,1 +3,1 @@\n-    x\n+    y\n", "a\n    x\n    y\nb\n"),
        ("@@\n-x\n+y\n+    z\n b\n", None),
        ("@@ -3,1 +3,1 @@\n-x\n+y\n", None),
        ("@@\n+new\n", None),
        ("@@\na\n    x\n-    x\n+    y\n", "a\n    x\n    y\nb\n"),
        ("--- a/f\n+++ b/f\n@@\n-a\n+c\n--- a/g\n+++ b/g\n@@\n-b\n+d\n", None),
        ("*** Begin Patch\n*** Update File: f\n@@\n-a\n+c\n*** End Patch\n", "c\n    x\n    x\nb\n"),
    ],
    ids=["tie by number", "uneven indent", "loose tie", "no context", "context without signs", "two files", "envelope"],
)
def test_a_sloppy_diff_applies_only_with_one_meaning(diff, after):
    if after is None:
        with pytest.raises(Failure):
            patching.apply_diff("a\n    x\n    x\nb\n", diff)
    else:
        assert patching.apply_diff("a\n    x\n    x\nb\n", diff) == after


def test_an_edit_with_too_little_indentation_is_shifted():
    assert (
        patching.replace("def f():\n    a\n    b\n", "a\nb", "a\nif b:\n    c")
        == "def f():\n    a\n    if b:\n        c\n"
    )


@pytest.mark.parametrize(
    ("line", "stands_for_text"),
    [
        ("# ... existing code ...", True),
        ("// rest of the file unchanged", True),
        ("<!-- rest remains the same -->", True),
        ("... (other lines omitted)", True),
        ("# ... (unchanged)", True),
        ("...", False),
        ("# Other imports", False),
        ("// Remaining tests", False),
        ("# other imports ...", True),
        ("// other methods unchanged", True),
        ("# rest of the code", True),
        ("# the rest of the code assumes sorted input", False),
        ("print('rest unchanged')", False),
        ("# Existing tests cover this path.", False),
    ],
)
def test_placeholders_are_told_from_honest_lines(line, stands_for_text):
    assert bool(patching.placeholder("old\n", f"{line}\nnew\n")) == stands_for_text

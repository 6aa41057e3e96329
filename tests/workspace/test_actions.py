"""The actions on real repositories and files, called as the loop calls them."""

import enum
import io
import json
import os
import shutil
import signal
import threading
from dataclasses import dataclass
from typing import Literal

import psutil
import pytest
from harness import until
from PIL import Image

import tools
from support import files
from support.conversation.state import Conversation
from support.errors import Cancelled
from support.masking import Mask
from support.model import replies, schema
from support.setup.settings import Settings
from support.workspace import search
from support.workspace.search import glob_matches


class Session:
    def __init__(self, root, trust=3, answer="n"):
        self.events, self.questions, self.answer, self.conversation = [], [], answer, Conversation()
        settings = Settings(workdir=root, trust_level=trust)
        self.work = tools.Workdir(settings, self.conversation, self.emit, self.approve, threading.Event(), Mask())
        self.offered = dict(tools.TOOLS)

    def emit(self, type, **data):
        self.events.append({"type": type, **data})
        self.conversation.apply(self.events[-1])

    def approve(self, question):
        self.questions.append(question)
        return self.answer

    def observe(self, action, /, **arguments):
        (call,) = replies.read(json.dumps({"action": action, **arguments}), self.offered).calls
        call = tools.resolve(call, self.offered)
        return tools.observe(self.work, self.offered[call.name], call.arguments)

    def __call__(self, action, /, **arguments):
        return self.observe(action, **arguments).text


@pytest.fixture
def start(agent, monkeypatch):
    monkeypatch.setenv("HOME", str(agent.home))
    monkeypatch.setenv("XDG_STATE_HOME", str(agent.home / "state"))
    sessions = []
    yield lambda **options: sessions.append(Session(agent.dir, **options)) or sessions[-1]
    for session in sessions:
        session.work.cleanup.close()


@pytest.fixture
def do(start):
    return start()


# Finding and reading


@pytest.mark.parametrize(
    ("glob", "fits"),
    [
        ("*.tsx", True),
        ("**/*.{ts,tsx}", True),
        ("app/*.tsx", False),
        ("app/**", True),
        ("[id].tsx", True),
        ("*.ts", False),
    ],
)
def test_globs(glob, fits):
    assert glob_matches(glob, "web/app/pages/[id].tsx") == fits


def test_glob_and_context(agent, do):
    agent.put("a/b/test_x.py", "one\ntwo\nneedle\nfour\nfive\n")
    agent.put("a/notes.md", "needle\n")
    assert do("ls", glob="test_*.py") == "a/b/test_x.py"
    assert (
        do("grep", pattern="needle", glob="*.py", context=1)
        == "a/b/test_x.py-2- two\na/b/test_x.py:3: needle\na/b/test_x.py-4- four"
    )


def test_several_files_numbers_and_an_image(agent, do):
    agent.put("a.py", "x\ny\n")
    Image.new("RGB", (2, 2)).save(png := io.BytesIO(), "PNG")
    agent.put("b.png", png.getvalue())
    result = do.observe("read", path="a.py", also=["b.png", "none"], numbered=True)
    assert (
        result.text
        == "==> a.py <==\n1: x\n2: y\n\n==> b.png <==\nb.png is an image.\n\n==> none <==\nError: There is no none."
    )
    assert [each.media_type for each in result.images] == ["image/png"] and result.status == "ok"


def test_a_package_has_its_repositorys_rules_and_tracked_files_show(agent, start):
    for name in ("web/src/a.js", "web/dist/kept.js", "web/node_modules/x/patched.js"):
        agent.put(name, "needle\n")
    agent.commit_all()
    agent.put("web/dist/built.js", "needle\n")
    agent.put(".gitignore", "dist/\n")
    agent.put(".gitattributes", "*.js -diff\n")
    agent.dir /= "web"
    do = start()
    shown = ["dist/kept.js", "node_modules/x/patched.js", "src/a.js"]
    assert sorted(do("grep", pattern="needle").splitlines()) == [f"{name}:1: needle" for name in shown]
    assert do("ls", glob="*.js").splitlines() == sorted(do.work.tree.walk(99)) == shown
    assert do("ls").splitlines() == ["dist/", "node_modules/", "src/"]


def test_no_rule_hides_what_a_submodule_tracks(agent, start):
    agent.put("sub/gen.c", "needle\n")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        agent.git("-C", "sub", *words)
    agent.put(".gitignore", "gen*\n")
    agent.put("generated.c", "needle\n")
    agent.git("init", "-q")
    agent.git("submodule", "add", "./sub", "sub")
    do = start()
    assert do("grep", pattern="needle") == "sub/gen.c:1: needle"
    assert do("ls", glob="*.c") == "sub/gen.c" and do("ls", path="sub").startswith("gen.c")
    assert do.work.tree.files() == [".gitignore", ".gitmodules"]


def test_a_rule_added_meanwhile_hides_no_tracked_file_and_a_glob_enters_submodules(agent, start):
    agent.put("gen/a.py", "needle\n")
    agent.commit_all()
    agent.put("vendor/lib/b.py", "needle\n")
    agent.git("init", "-q", "vendor/lib")
    do = start()
    before = do("grep", pattern="needle")
    agent.put(".gitignore", "gen/\n")
    assert (
        sorted(do("grep", pattern="needle").splitlines())
        == before.splitlines()
        == ["gen/a.py:1: needle", "vendor/lib/b.py:1: needle"]
    )
    assert do("ls", glob="*.py") == "gen/a.py\nvendor/lib/b.py"


def test_a_repository_that_ignores_the_whole_folder_hides_nothing(agent, start):
    agent.git("init", "-q")
    agent.put(".gitignore", "*\n")
    agent.dir = agent.put("project/a.txt", "needle\n").parent
    assert start()("grep", pattern="needle") == "a.txt:1: needle"


@pytest.mark.parametrize("end", ["time limit", "stop", "Ctrl-C"])
def test_a_search_that_hangs_is_ended_with_both_of_its_passes(agent, do, monkeypatch, end):
    agent.put("a.txt", "needle\n")
    passes, git = agent.home / "passes", agent.home / "git"
    passes.touch()
    hang = f'case "$*" in *" grep "*) echo $$ >> {passes}; exec sleep 600;; esac'
    git.write_text(f'#!/bin/sh\n{hang}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    monkeypatch.setenv("PATH", f"{agent.home}:{os.environ['PATH']}")
    monkeypatch.setattr(search, "SECONDS", 2 if end == "time limit" else 600)

    def once_both_run(action):
        threading.Thread(target=lambda: until(lambda: len(passes.read_text().split()) == 2) or action()).start()

    if end == "time limit":
        assert "The search took over 2 seconds" in do("grep", pattern="needle")
    elif end == "stop":
        once_both_run(do.work.cancel.set)
        with pytest.raises(Cancelled):
            do("grep", pattern="needle")
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
        once_both_run(lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            do("grep", pattern="needle")
    assert [psutil.pid_exists(int(pid)) for pid in passes.read_text().split()] == [False, False]


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("gbk", "// 如果库存不足，系统会通知用户，然后取消这个订单。"),
        ("shift_jis", "// 注文の合計を計算します。在庫が足りない場合は通知します。"),
        ("cp1252", "La clé du dépôt est périmée, voilà l’été"),
        *((encoding, "café 日本") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32")),
    ],
)
def test_read_grep_and_a_command_show_the_same_text(agent, do, encoding, line):
    agent.put("a.txt", f"{line}\r\nsize = 1\r\n".encode(encoding))
    assert do("read", path="a.txt") == f"{line}\nsize = 1\n"
    assert do("grep", pattern=f"^{line}$") == f"a.txt:1: {line}"
    assert do("shell", command="cat a.txt") == f"{line}\nsize = 1\n[Exit status 0]"
    do("replace", path="a.txt", old="1", new="2")
    assert agent.get("a.txt") == f"{line}\r\nsize = 2\r\n".encode(encoding)


def test_a_character_with_two_codes_keeps_its_own(agent, do):
    data = "// 注文の合計を計算します。在庫が足りない場合は通知します。".encode("cp932") + b"\xfb\xfc\nsize = 1\n"
    agent.put("a.c", data)
    do("replace", path="a.c", old="1", new="2")
    assert "髙" in do("read", path="a.c") and agent.get("a.c") == data.replace(b"= 1", b"= 2")


def test_an_ascii_file_with_control_characters_is_text_and_grows_as_utf8(agent, do):
    agent.put("a.txt", "\x1b[1mone\x1b[0m\n\f\n")
    do("replace", path="a.txt", old="one", new="é日")
    assert agent.get("a.txt") == "\x1b[1mé日\x1b[0m\n\f\n".encode()


def test_names_and_lines_that_only_look_the_same(agent, do):
    agent.put("9.30\u202fAM.txt", "It takes 3\u00a0days.\n")
    agent.put(os.fsdecode(b"caf\xe9.txt"), "menu\n")
    assert do("ls").splitlines()[1] == "caf\\xe9.txt (5 B)" and do("read", path="caf\\xe9.txt") == "menu\n"
    assert do("grep", pattern="menu") == "caf\\xe9.txt:1: menu"
    told = do("replace", path="9.30 AM.txt", old="3 days", new="a day")
    assert "U+00A0 (no-break space)" in told and told.endswith("It takes 3\\u00a0days.")


def test_other_names_for_arguments_are_honoured_and_unknown_ones_named(agent, do):
    agent.put("a.txt", "a\nb\nc\nd\n")
    assert do("read", path="a.txt", offset=2, limit=2).startswith("b\nc\n[Lines 2-3 of 4")
    assert "Not used: `case_sensitive`" in do("grep", pattern="A", case_sensitive=False)


# Edits


def test_a_rewrite_needs_every_line_to_have_been_read(agent, do):
    agent.put("a.txt", "a\nb\nc\n")
    part = do("read", path="a.txt", end=2)
    assert "not seen all" in do("write", path="a.txt", content="a\nB\n")
    assert "no part of a file" in do("write", path="new.txt", content=part)
    assert do("replace", path="a.txt", old="b", new="B") == "Changed a.txt.\nFrom line 1 it now reads:\na\nB\nc"
    assert "not seen all" in do("write", path="a.txt", content="a\nB\n")
    do("read", path="a.txt", start=3)
    do("read", path="a.txt", end=2)
    do("read", path="a.txt", end=1)
    assert do("write", path="a.txt", content="A\n") == do("write", path="a.txt", content="B\n") == "Changed a.txt."


def test_a_write_that_drops_most_definitions_is_sent_back_once(agent, do):
    functions = [f"function f{number}() {{}}\n" for number in range(6)]
    agent.put("a.js", "".join(functions))
    assert do("write", path="a.js", content="".join(functions[:4])).startswith("Changed a.js.")
    assert "3 of the 4 definitions in a.js (f1, f2, f3)" in do("write", path="a.js", content=functions[0])
    assert agent.get("a.js").count(b"function") == 4
    assert do("write", path="a.js", content=functions[0]) == "Changed a.js."


def test_replace_all_keeps_mixed_line_ends(agent, do):
    agent.put("a.txt", "fee\r\nx\nfee fee\n")
    do("replace", path="a.txt", old="fee", new="cost", replace_all=True)
    assert agent.get("a.txt") == b"cost\r\nx\ncost cost\n"


def test_after_its_own_command_an_exact_edit_goes_on_but_not_after_the_users(agent, do):
    agent.put("a.py", "x=1\ny = 2\n")
    do("read", path="a.py")
    do("shell", command="sed -i s/x=1/x=2/ a.py; touch f{1..20}")
    shown = [event for event in do.events if event["type"] == "diff"]
    assert len(shown) == 8 and shown[0]["by"] == "command" and "+x=2" in shown[0]["text"]
    assert "not seen all" in do("write", path="a.py", content="x=1\ny = 3\n")
    assert do("replace", path="a.py", old="y = 2", new="y = 3").startswith("Changed")
    agent.put("a.py", "x=3\ny = 3\n")
    do("shell", command="sed -i s/x=3/x=4/ a.py")
    assert "changed since you read it" in do("replace", path="a.py", old="y = 3", new="y = 4")


def test_a_real_diff_of_a_tree_applies_after_one_question(agent, start):
    for name, text in {"a.sql": "-- x\nb\n", "gone.txt": "old\n", "from.txt": "same\n" * 9, "run.sh": "go\n"}.items():
        agent.put(name, text)
    agent.commit_all()
    agent.git("rm", "-q", "gone.txt")
    agent.git("mv", "from.txt", "to é.txt")
    for name, text in {"a.sql": "++ y\nb\n", "pkg/new file.py": "n = 1", "pkg/__init__.py": ""}.items():
        agent.put(name, text)
    (agent.dir / "run.sh").chmod(0o755)
    agent.git("add", "-A")
    patch, wanted = agent.git("diff", "--cached"), agent.git("write-tree")
    agent.git("reset", "-q", "--hard")
    do = start(trust=1, answer="y")
    result = do.observe("diff", diff=patch)
    assert result.status == "ok", result.text
    agent.git("add", "-A")
    assert agent.git("write-tree") == wanted and len(do.questions) == 1 and "-old" in do.questions[0].preview


FIRST = "--- a/a.txt\n+++ b/a.txt\n@@\n-a\n+A\n"


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ("--- a/b.txt\n+++ b/b.txt\n@@\n-x\n+y\n", "In b.txt: Hunk 1 of 1 does not match"),
        ("--- /dev/null\n+++ b/b.txt\n@@\n+y\n", "exists already"),
        ("--- a/b.txt\n+++ /dev/null\n@@\n-b\n", "holds more"),
        ("--- a/link\n+++ /dev/null\n", "is a link"),
        ("--- /dev/null\n+++ b/../x\n@@\n+y\n", "outside the work folder"),
        ("--- /dev/null\n+++ b/.git/hooks/pre-commit\n@@\n+y\n", "refused"),
        (FIRST, "twice"),
    ],
)
def test_a_diff_with_one_bad_file_changes_none(agent, do, second, reason):
    agent.put("a.txt", "a\n")
    agent.put("b.txt", "b\nc\n")
    (agent.dir / "link").symlink_to("b.txt")
    assert reason in do("diff", diff=FIRST + second)
    assert (agent.get("a.txt"), agent.get("b.txt"), len(os.listdir(agent.dir))) == (b"a\n", b"b\nc\n", 3)


def test_a_write_that_fails_takes_the_earlier_ones_back(agent, do, monkeypatch):
    def write(path, *rest, real=files.write):
        if path.name == "new.txt":
            raise OSError(28, "No space left on device")
        real(path, *rest)

    agent.put("a.txt", "a\n")
    monkeypatch.setattr(files, "write", write)
    assert "No space" in do("diff", diff=FIRST + "--- /dev/null\n+++ b/new.txt\n@@\n+n\n")
    assert agent.get("a.txt") == b"a\n" and do.work.snapshots.changes() == []


def test_a_notebook_is_read_searched_and_edited_as_its_cells(agent, do):
    plot = {"output_type": "display_data", "metadata": {}, "data": {"image/png": "iVBOR" * 9000}}
    cell = {"cell_type": "code", "id": "a", "metadata": {}, "outputs": [plot], "source": ['t = "é"\n', "plot(t)"]}
    original = json.dumps({"cells": [cell], "nbformat": 4, "nbformat_minor": 5}, indent=1, ensure_ascii=False) + "\n"
    agent.put("a.ipynb", original)
    assert do("read", path="a.ipynb") == '# %% [code] cell 1\nt = "é"\nplot(t)\n# %% [output]\n(image/png)\n'
    assert do("grep", pattern="plot|iVBOR") == "a.ipynb:3: plot(t)"
    do("replace", path="a.ipynb", old='"é"\nplot', new='"é"\ndraw')
    assert agent.get("a.ipynb") == original.replace("plot(", "draw(").encode()
    do("replace", path="a.ipynb", old="# %% [code]", new="# %% [markdown]\n# Title\n# %% [code]")
    title, code = json.loads(agent.get("a.ipynb"))["cells"]
    assert title["source"] == ["# Title"] and title["id"] and code["outputs"] == [plot]


def test_a_new_notebook_is_written_as_cells_and_no_text_is_lost_in_an_output(agent, do):
    do("write", path="a.ipynb", content="# %% [markdown]\n# Sales\n# %% [code]\nprint(1)\n")
    notebook = json.loads(agent.get("a.ipynb"))
    assert notebook["nbformat"] == 4 and [cell["source"] for cell in notebook["cells"]] == [["# Sales"], ["print(1)"]]
    assert "each cell starts" in do("write", path="b.ipynb", content="print(1)\n") and agent.get("b.ipynb") is None
    notebook["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ["one\n"]}]
    agent.put("a.ipynb", json.dumps(notebook))
    shown = do("read", path="a.ipynb")
    assert "`print(1)` would be part of an output" in do("write", path="a.ipynb", content=f"{shown}print(1)\n")
    do("write", path="a.ipynb", content=f"{shown}\n# %% [code]\nprint(2)\n")
    assert json.loads(agent.get("a.ipynb"))["cells"][2]["source"] == ["print(2)"]


# The gate and the write path


@pytest.mark.parametrize(
    "name", [".git/config", "sub/.GIT/hooks/x", "tether.toml", "real.toml", "hooks/x", "../home/state/tether/x"]
)
def test_a_guarded_place_asks_at_every_level(agent, start, name):
    (agent.dir / ".git/hooks").mkdir(parents=True)
    (agent.dir / "hooks").symlink_to(".git/hooks")
    (agent.dir / "tether.toml").symlink_to("real.toml")
    if name.startswith("../home/"):
        agent.dir, name = agent.home, name.removeprefix("../home/")
    do = start()
    assert do.observe("write", path=name, content="x").status == "refused" and not (agent.dir / name).exists()
    assert do.observe("write", path="git/tether.txt", content="x").status == "ok" and len(do.questions) == 1


def test_a_read_only_file_is_not_replaced(agent, do, monkeypatch):
    path = agent.put("a.txt", "a\n")
    monkeypatch.setattr(os, "access", lambda name, mode: name != path)  # root may write to any file
    assert "read-only" in do("write", path="a.txt", content="b\n") and agent.get("a.txt") == b"a\n"


def test_the_question_shows_where_a_link_leads(agent, start):
    agent.put("real/a.txt", "a\n")
    (agent.dir / "alias").symlink_to("real")
    do = start(trust=1)
    do("replace", path="alias/a.txt", old="a", new="b")
    do("diff", diff=FIRST.replace("a.txt", "alias/a.txt"))
    assert [question.preview.splitlines()[0] for question in do.questions] == ["--- a/real/a.txt"] * 2


def test_always_holds_for_that_content_only(agent, start):
    do = start(trust=1, answer="a")
    for content in ("one", "two", "one"):
        do("write", path="a.txt", content=content)
    assert len(do.questions) == 2 and agent.get("a.txt") == b"one"


def test_a_link_turned_outward_while_the_question_waits_is_not_followed(agent, start):
    def answer(_question):
        (agent.dir / "sub").rmdir()
        (agent.dir / "sub").symlink_to(agent.outside)
        return "y"

    (agent.dir / "sub").mkdir()
    do = start(trust=1)
    do.work.gate.approver = answer
    assert do.observe("write", path="sub/a.txt", content="x").status != "ok" and not any(agent.outside.iterdir())


def test_no_rule_allows_an_edit_or_opens_a_secret(agent, start):
    agent.put(".env", "TOKEN=hunter2\n")
    do = start(trust=1)
    do.work.settings.allow = ("write", "replace", "read")
    assert do.observe("write", path="a.txt", content="x").status == "refused"
    assert "hunter2" not in do("read", path=".env") + do("replace", path=".env", old="x", new="y") + do(
        "grep", pattern="TOKEN"
    )


# Other people's tools


class Size(enum.Enum):
    SMALL = "s"


@dataclass
class Point:
    x: float
    size: Size


def plot(
    work, ratio: "float", kind: Literal["bar", "pie"], points: list[Point], description: str, more: dict | None = None
):
    return repr((ratio, kind, points, description, more))


def triage(work, action: Size, thought: str):
    return repr((action, thought))


def test_a_typed_function_gets_its_own_types(do):
    do.offered |= {each.__name__: tools.define(each, level=0) for each in (plot, triage)}
    assert do.offered["plot"].signature() == (
        'plot(ratio: number, kind: "bar"|"pie", points: [{x: number, size: "s"}], description, more?: object)'
    )
    wanted = repr((1.5, "pie", [Point(1.0, Size.SMALL)], "d", {"a": 1}))
    assert do("plot", ratio=1.5, kind="pie", points=[{"x": 1, "size": "s"}], description="d", more={"a": 1}) == wanted
    assert (
        do("plot", ratio="1.5", kind="pie", points='[{"x": 1, "size": "s"}]', description="d", more='{"a": 1}')
        == wanted
    )
    assert do("triage", arguments={"action": "s", "thought": "t"}) == repr((Size.SMALL, "t"))
    with pytest.raises(replies.BadReply, match='`kind` must be of type "bar"'):
        do("plot", ratio=1, kind="line", points=[], description="d")


def test_a_foreign_tool_gets_its_arguments_as_given_and_keeps_strict_schemas_strict(do):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {
        "action": {"enum": ["close"]},
        "issueId": {"type": ["number", "null"], "minimum": 1},
        "tree": {"$ref": "#/$defs/node"},
    }
    described = {"type": "object", "required": ["action"], "properties": properties, "$defs": {"node": node}}
    tool = tools.foreign("my-tracker__setState", "Set it.", described, 3, lambda work, given: json.dumps(given))
    do.offered[tool.name] = tool
    given = {"action": "close", "issueId": 4.5, "description": "", "tree": None}
    assert do(tool.name, arguments=given) == do(tool.name, arguments=json.dumps(given)) == json.dumps(given)
    assert tool.as_action(given) == {"action": tool.name, "arguments": given}
    assert tool.signature().startswith(
        'my-tracker__setState(arguments: {action: "close", issueId?: number, tree?: {next?'
    )
    whole = {"anyOf": [each.variant() for each in (*do.offered.values(), tools.define(plot, 0))]}
    portable = json.dumps(schema.portable(whole))
    assert (
        portable.count('"object"') == portable.count('"additionalProperties": false') and portable.count("anyOf") <= 16
    )
    assert "$ref" not in portable and "anyOf" not in json.dumps(schema.merged(whole))

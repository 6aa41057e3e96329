"""The tools at their edges."""

import json
import os

import pytest
from harness import DONE, KEY, act

from tools import Place, decide


@pytest.mark.parametrize(
    ("level", "trust", "place", "decision"),
    [(2, 2, "inside", "allow"), (3, 2, "inside", "ask"), (0, 3, "guarded", "ask"), (0, 3, "outside", "refuse")],
)
def test_the_gate(level, trust, place, decision):
    assert decide(level, trust, Place(place)) == decision


def test_ls_and_grep_leave_out_what_is_ignored_unless_it_is_named(agent):
    agent.cwd = agent.dir
    for name in ("src/a.py", "out/b.py", "node_modules/c.js", "x.log"):
        agent.put(name, "needle\n")
    agent.put(".gitignore", "out/\n*.log\n!thoughts.log\n")
    run = agent.run(
        act("ls"),
        act("grep", pattern="needle|ZX-4711"),
        act("ls", path="out"),
        act("grep", pattern="needle", path="out"),
        DONE,
    )
    assert run.observation(0).splitlines() == [".gitignore (25 B)", "src/"]
    assert run.observation(1) == "src/a.py:1: needle"
    assert "b.py" in run.observation(2) and "out/b.py:1" in run.observation(3)


def test_ls_and_grep_are_bounded_and_say_so(agent):
    for n in range(1500):
        agent.put(f"f{n}.txt", "x" * 5000 + " needle\n")
    run = agent.run(act("ls"), act("grep", pattern="needle"), DONE)
    assert "1,200 more" in run.observation(0) and "more matches" in run.observation(1)
    assert "needle" in run.observation(1).splitlines()[0] and len(run.observation(1)) <= 30_000


def test_reading_tools_run_nothing_that_the_repository_names(agent):
    agent.put("a.txt", "a\n")
    agent.put("openai.py", f"open({str(agent.dir / 'ran')!r}, 'w')\n")
    agent.commit_all()
    agent.git("config", "core.fsmonitor", f"touch {agent.dir}/ran")
    agent.env["PYTHONPATH"] = str(agent.dir)
    run = agent.run(act("ls"), act("grep", pattern="^a$"), DONE, trust=0)
    assert "a.txt" in run.observation(1) and agent.get("ran") is None


def test_an_outline_maps_python_files(agent):
    agent.put("pkg/m.py", "class A(B):\n    async def go(self, n: int = 1) -> str:\n        return 'BODY'\n")
    agent.put("Cart.vue", "<template></template>\n")
    seen = agent.run(act("ls", outline=True), DONE).observation(0)
    assert "Cart.vue" in seen.partition("Without an outline")[2]
    assert "pkg/m.py" in seen and "2:   async def go(self, n: int=1) -> str" in seen and "BODY" not in seen


def test_a_file_past_the_limit_can_be_read_in_parts_and_not_edited(agent):
    agent.put("huge.log", b"line of text\n" * 3_000_000)
    os.mkfifo(agent.dir / "pipe")
    run = agent.run(
        act("read", path="huge.log", start=5, end=6),
        act("replace", path="huge.log", old="a", new="b"),
        act("read", path="pipe"),
        DONE,
    )
    assert run.observation(0).count("line of text") == 2 and "32 MB" in run.observation(1)
    assert "not a regular file" in run.observation(2)


def test_tldr_shows_a_page_and_names_a_missing_one(agent):
    agent.endpoint.pages["/tldr/common/git-commit.md"] = ("text/plain", b"# git commit\n\n> Record changes.\n")
    run = agent.run(
        act("tldr", command="git commit"), act("tldr", command="nosuch"), act("tldr", command="--update"), DONE
    )
    assert "Record changes" in run.observation(0) and "no page" in run.observation(1) and "name" in run.observation(2)
    agent.env["TLDR_PAGES_SOURCE_LOCATION"] = agent.unused_origin()
    assert "no network" in agent.run(act("tldr", command="tar"), DONE).observation(0)


def test_webgrep_knows_character_sets_and_limits(agent):
    pages = {
        "/header": (
            "text/html; charset=koi8-r",
            "<h2>Один</h2><p>слово тут</p><h2>Два</h2><p>нет</p>".encode("koi8-r"),
        ),
        "/meta": ("text/html", '<meta charset="shift_jis"><p>日本語 word</p>'.encode("shift_jis")),
        "/large": ("text/plain", b"word " * 1_100_000),
        "/image": ("image/png", b"\x89PNG\0word"),
    }
    agent.endpoint.pages |= pages
    run = agent.run(
        *(act("webgrep", url=agent.endpoint.origin + path, keywords=["СЛОВО", "word"]) for path in pages), DONE
    )
    assert run.observation(0) == "## Один\n\nслово тут" and "日本語" in run.observation(1)
    assert "larger than 5 MB" in run.observation(2) and "not a text page" in run.observation(3)


def test_an_edit_keeps_hard_links_and_refuses_what_the_encoding_cannot_hold(agent):
    os.link(agent.put("a.txt", "café one\n".encode("latin-1")), agent.dir / "b.txt")
    run = agent.run(
        act("replace", path="a.txt", old="one", new="日"), act("replace", path="a.txt", old="one", new="twenty"), DONE
    )
    assert "cp1252" in run.observation(0) and agent.get("b.txt") == "café twenty\n".encode("latin-1")


def test_the_mask_is_never_written_and_the_rest_of_the_file_can_be_edited(agent):
    def echo(request):
        return act("write", path="c.py", content="# new\n" + request["messages"][-1]["content"])

    agent.put("c.py", f"n = 1\nKEY = '{KEY}'\n")
    run = agent.run(
        act("read", path="c.py"), echo, act("replace", path="c.py", old="n = 1", new="n = 2"), DONE, args=["--json"]
    )
    assert agent.get("c.py") == f"n = 2\nKEY = '{KEY}'\n".encode() and KEY not in run.told + run.out + run.err


def test_an_edit_cannot_be_used_to_read_secrets(agent):
    agent.put(".env", "TOKEN=hunter2\n")
    agent.put("deploy.pem", "-----BEGIN RSA PRIVATE KEY-----\nhunter2\n")
    agent.put("cert.pem", "-----BEGIN CERTIFICATE-----\npublic\n")
    (agent.dir / "alias.txt").symlink_to(".env")
    reads = [act("read", path=name) for name in ("alias.txt", "deploy.pem", "cert.pem")]
    run = agent.run(act("replace", path=".env", old="TOKEN=x", new=""), *reads, DONE, trust=3)
    assert "hunter2" not in run.told and "public" in run.observation(3)


def test_a_file_saved_while_the_question_waits_is_kept(agent):
    agent.put("a.txt", "one\n")
    process = agent.start(act("replace", path="a.txt", old="one", new="two"), DONE, trust=1)
    assert "+two\n" in iter(process.stderr.readline, "")
    agent.put("a.txt", "one\nmine\n")
    process.communicate("y\n", timeout=30)
    assert agent.get("a.txt") == b"one\nmine\n"


def test_an_argument_that_a_write_would_pass_over_stops_it(agent):
    agent.put("a.txt", "one\n")
    run = agent.run(act("write", path="a.txt", content="two\n", append=True), DONE)
    assert agent.get("a.txt") == b"one\n" and "append" in run.observation(0)


def test_the_log_never_follows_a_link_and_output_stays_text(agent):
    (agent.cwd / "thoughts.log").symlink_to(agent.outside / "victim")
    agent.put("a\x1b[2J.txt", "\x1b]0;title\x07\n")
    run = agent.run(act("ls"), act("shell", command="cat a*"), act("final", message="x\x1b[31m\u202e"), trust=3)
    assert not (agent.outside / "victim").exists() and "it is a link" in run.err
    assert not set(run.out + run.err) & set("\x1b\x07\u202e")


def test_json_ends_with_end_even_on_bad_usage(agent):
    last = json.loads(agent.run(args=["--json", "--max-steps", 0], code=2).out.splitlines()[-1])
    assert last["type"] == "end" and last["status"] == "error" and "--max-steps" in last["message"]


def test_the_repositorys_own_file_of_ignore_rules_counts(agent):
    agent.put("kept.txt", "needle\n")
    agent.commit_all()
    agent.put("scratch.txt", "needle\n")
    (agent.home / "rules").write_text("scratch.txt\n")
    agent.git("config", "core.excludesFile", "~/rules")
    run = agent.run(act("ls"), act("grep", pattern="needle"), DONE)
    assert "kept.txt" in run.observation(0) and "kept.txt" in run.observation(1) and "scratch.txt" not in run.told


def test_the_model_hears_that_a_file_it_writes_was_moved_by_someone_else(agent):
    for name in ("a.txt", "b.txt"):
        agent.put(name, "one\n")
    agent.run(act("read", path="a.txt", also=["b.txt"]), DONE)
    (agent.dir / "a.txt").rename(agent.dir / "moved.txt")
    writes = [act("write", path=name, content="two\n") for name in ("a.txt", "b.txt", "new.txt")]
    run = agent.run(act("shell", command="rm b.txt"), *writes, DONE, trust=3, args=["--resume"])
    assert ["moved or deleted" in run.observation(step) for step in (1, 2, 3)] == [True, False, False]
    assert agent.get("a.txt") == b"two\n"


def test_a_definition_without_context_is_not_put_into_the_middle_of_another(agent):
    old = "def a():\n    one()\n    two()\n"
    agent.put("a.py", old)
    inserts = [act("diff", path="a.py", diff=f"@@ -{n},0 +{n + 1},2 @@\n+def b():\n+    pass\n") for n in (2, 3)]
    run = agent.run(*inserts, DONE)
    assert "inside another block" in run.observation(0) and agent.get("a.py").decode() == f"{old}def b():\n    pass\n"


def test_the_result_of_a_diff_of_several_files_names_them_all_to_the_user(agent):
    diff = "".join(f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+one\n" for name in ("a.txt", "b.txt"))
    assert "Edited a.txt, b.txt." in agent.run(act("diff", diff=diff), DONE).err


def test_counts_that_are_one_too_high_do_not_swallow_the_next_files_header(agent):
    agent.put("a.txt", "x\n")
    agent.put("b.sql", "-- one\np\n")
    first = "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n-x\n+y\n"
    second = "--- a/b.sql\n+++ b/b.sql\n@@ -1 +1 @@\n--- one\n+++ two\n@@ -2 +2 @@\n-p\n+q\n"
    agent.run(act("diff", diff=first + second), DONE)
    assert (agent.get("a.txt"), agent.get("b.sql")) == (b"y\n", b"++ two\nq\n")


def test_a_glob_into_an_ignored_folder_gets_advice(agent):
    agent.put("node_modules/a/b.ts", "needle\n")
    script = [act("ls", glob="node_modules/a/*.ts"), act("grep", pattern="needle", glob="node_modules/**/*.ts")]
    run = agent.run(*script, act("grep", pattern="needle", glob="**/*.ts"), DONE)
    assert ["give it as `path`" in run.observation(step) for step in range(3)] == [True, True, False]


def test_a_write_over_a_file_that_was_never_read_says_so(agent):
    agent.put("notes.txt", "mine\n")
    writes = [
        act("write", path=name, content=text) for name, text in [("notes.txt", "a"), ("notes.txt", "b"), ("new", "a")]
    ]
    run = agent.run(*writes, DONE)
    assert ["you had not read" in run.observation(step) for step in range(3)] == [True, False, False]

"""The conflicts of real merges. The replies are scripted, so this says nothing of task success."""

import random
import subprocess

import pytest
from harness import DONE, act, text_of
from test_small import RUN_TESTS, SMALL, offered
from test_small_compiled import edit, fenced, text

from extras.guidance.small.merges import combining, markers

RESOLVE = act("resolve_conflicts")
UNVERIFIED = [*SMALL, "--no-verify"]
TASK = "Resolve the merge conflicts."
LAMP = ('LAMP = ("lamp", 10)\n', 'LAMP = ("LED lamp", 20)\n', 'LAMP = ("lamp", 30)\n')
LIST = ("A = [1]\n", "A = [1, 2]\n", "A = [1, 3]\n")
CHAIN = ("x = y.strip()\n", "x = y.strip().lower()\n", "x = y.strip().split()\n")
OLD = "def old():\n    return {}\n\n\n"
NEW = "def new():\n    return 0\n"
REMOVAL = (OLD.format(1) + NEW, NEW, OLD.format(2) + NEW)


def git(agent, *words):
    person = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *person, *words], cwd=agent.dir, capture_output=True, text=True).stdout


def merge(agent, files, command=("merge", "feature")):
    """`files` has each path's base, ours and theirs, or None where that lacks the file."""
    git(agent, "init", "-b", "main")
    for version, switch in ((0, ["-c", "main"]), (2, ["-c", "feature"]), (1, ["main"])):
        git(agent, "switch", *switch)
        for path, versions in files.items():
            (agent.dir / path).unlink(missing_ok=True)
            if versions[version] is not None:
                agent.put(path, versions[version])
        git(agent, "add", "-A")
        git(agent, "commit", "--allow-empty", "-m", "Work")
    git(agent, *command)
    assert git(agent, "ls-files", "--unmerged")


def resolve(agent, *replies, task=TASK, code=0, **options):
    """`replies` are for the plain requests. An unclear task is first put to the model, which says "edit"."""
    actions, left = [RESOLVE], list(replies)

    def reply(request):
        if "response_format" in request:
            return actions.pop() if actions else DONE
        return "edit" if "answer or edit?" in text_of(request) else left.pop(0)

    run = agent.run(*[reply] * 9, task=task, code=code, **{"trust": 2, "args": UNVERIFIED} | options)
    assert not left
    return run


def steps(run):
    return [list(offered(request)) for request in run.requests if "response_format" in request]


@pytest.mark.parametrize(
    ("path", "base", "ours", "theirs", "result"),
    [
        ("a.py", *LIST, "A = [1, 2, 3]\n"),
        ("a.py", "A = 1\nB = 2\n", "A = 5\nB = 2\n", "A = 1\nB = 6\n", "A = 5\nB = 6\n"),
        ("a.py", "f(a, 1)\n", "f(b, 1)\n", "f(a, 2)\n", "f(b, 2)\n"),
        ("a.py", "import a\n", "import a\nimport b\nimport d\n", "import a\nimport c\nimport d\n", "import a\nimport b\nimport d\nimport c\n"),
        ("a.py", "import a\nimport z\n", "import z\n", "import a\nimport b\nimport z\n", "import b\nimport z\n"),
        ("a.py", "A = 1\n", "A = 1\n\n@cached\ndef f():\n    return a_long_call()\n", "A = 1\n\n@cached\ndef g():\n    return a_long_call()\n",
         "A = 1\n\n@cached\ndef f():\n    return a_long_call()\n\n@cached\ndef g():\n    return a_long_call()\n"),
        ("a.js", "go();\n", "go();\nfunction f() {\n  a();\n}\n", "go();\nfunction g() {\n  b();\n}\n", "go();\nfunction f() {\n  a();\n}\nfunction g() {\n  b();\n}\n"),
        ("a.py", "def f(n):\n    return n\n", "def f(size):\n    return size\n", "def f(n):\n    assert n\n    return n\n", "def f(size):\n    assert size\n    return size\n"),
        ("a.py", "x = min(a)\n", "x = max(a)\n", "x = min(a)\ny = min(b)\n", "x = max(a)\ny = min(b)\n"),
        ("package.json", '{\n  "a": 1\n}\n', '{\n  "a": 1,\n  "b": 2\n}\n', '{\n  "a": 1,\n  "c": 3\n}\n', '{\n  "a": 1,\n  "b": 2,\n  "c": 3\n}\n'),
        ("a.toml", 'version = "1.2.0"\n', 'version = "1.10.0"\n', 'version = "1.9.1"\n', 'version = "1.10.0"\n'),
        ("NEWS.md", "# 1.0\n", "# Next\n\n- A.\n\n# 1.0\n", "# Next\n\n- B.\n\n# 1.0\n", "# Next\n\n- A.\n- B.\n\n# 1.0\n"),
        ("NEWS.md", "# 1.0\n", "# 1.0.1\n- A.\n\n# 1.0\n", "# 1.1\n- B.\n\n# 1.0\n", "# 1.1\n- B.\n\n# 1.0.1\n- A.\n\n# 1.0\n"),
        ("a.rst", "Top\n", "Top\n\nLicence\n=======\n\nMIT\n", "Top\n\nAuthors\n=======\n\nJo\n", "Top\n\nLicence\n=======\n\nMIT\n\nAuthors\n=======\n\nJo\n"),
        ("a.py", "def a():\n    x()\n", "def a():\n    x()\ndef b():\n    z()\n", "def a():\n    x()\n    y()\n", "def a():\n    x()\n    y()\ndef b():\n    z()\n"),
        ("a.py", "def a(): ...\n", "@private\ndef a(): ...\n", "def b(): ...\ndef a(): ...\n", "def b(): ...\n@private\ndef a(): ...\n"),
        ("a.py", "def a():\n    x()\n", "def a():\n    y()\n    x()\n", 'def a():\n    """A."""\n    x()\n', 'def a():\n    """A."""\n    y()\n    x()\n'),
        ("a.toml", "[a]\nx = 1\n", "[a]\nx = 1\n[b]\ny = 2\n", "[a]\nx = 1\nz = 3\n", "[a]\nx = 1\nz = 3\n[b]\ny = 2\n"),
        ("a.md", "## New\n- A.\n", "## New\n- A.\n## Fixed\n- B.\n", "## New\n- A.\n- C.\n", "## New\n- A.\n- C.\n## Fixed\n- B.\n"),
        ("requirements.txt", "a==1\nb==1\n", "a==2\nb==1\n", "a==1\nb==2\n", "a==2\nb==2\n"),
        ("a.yaml", "rev: v1.9.0\n", "rev: v1.9.2\n", "rev: v1.10.0\n", "rev: v1.10.0\n"),
        ("NEWS", "Old\n", "1.1\n----------------\nA.\nOld\n", "1.2\n----------------\nB.\nOld\n", "1.2\n----------------\nB.\n1.1\n----------------\nA.\nOld\n"),
        (".gitignore", None, "dist\n", "build\n", "dist\nbuild\n"),
    ],
)  # fmt: skip
def test_changes_that_do_not_contradict_each_other_are_both_made(agent, path, base, ours, theirs, result):
    merge(agent, {path: (base, ours, theirs)})
    run = resolve(agent)
    assert (
        text(agent, path) == result and steps(run) == [["resolve_conflicts"], ["final"]] and "are not staged" in run.out
    )


@pytest.mark.parametrize(
    "versions",
    [
        LAMP,
        REMOVAL,
        ("RATE = 1.5\n", "RATE = 2.5\n", "RATE = 3.5\n"),
        ("VERSION = (4, 2, 0)\n", "VERSION = (4, 2, 9)\n", "VERSION = (5, 0, 0)\n"),
        ("A = 1\n", "A = 1\nB = 2\n", "A = 1\nB = 3\n"),
    ],
)
def test_a_contradiction_is_left_to_the_user_and_the_rest_is_resolved(agent, versions):
    merge(agent, {"a.py": versions, "b.py": LIST})
    before = agent.get("a.py")
    run = resolve(agent, code=3, args=SMALL)
    assert agent.get("a.py") == before and text(agent, "b.py") == "A = [1, 2, 3]\n"
    assert "Still in conflict: a.py:" in run.err and steps(run) == [["resolve_conflicts"], ["final"]]


@pytest.mark.parametrize(
    ("task", "result"),
    [
        ("Resolve the conflicts by taking theirs.", LAMP[2]),
        ("take theirs in a.py", LAMP[2]),
        ("Resolve the conflicts: ours for b.py, theirs for a.py.", LAMP[2]),
        ("Resolve the conflicts with theirs, then add a docstring to b.py.", LAMP[2]),
        ("Resolve the conflicts. Prefer feature over main.", 'LAMP = ("LED lamp", 30)\n'),
        ("Fix the conflicts. Keep main's version.", LAMP[1]),
        ("Sort out the merge, and discard my changes.", LAMP[2]),
        ("Resolve the conflict: use theirs, not ours.", LAMP[2]),
        ("Resolve the conflicts. Where they clash, feature wins.", 'LAMP = ("LED lamp", 30)\n'),
        ("Resolve the conflict. Their price for the lamp is right.", 'LAMP = ("LED lamp", 30)\n'),
        ("Resolve the conflicts. Take ours in b.py, and theirs wins elsewhere.", 'LAMP = ("LED lamp", 30)\n'),
    ],
)
def test_the_side_that_the_task_names_wins(agent, task, result):
    merge(agent, {"a.py": LAMP, "b.py": LIST})
    assert "a.py:1: " in resolve(agent, task=task).out and text(agent, "a.py") == result


@pytest.mark.parametrize(
    "task",
    [
        "I want to merge feature. Resolve the conflicts.",
        "Resolve the conflicts, and keep my changes.",
        "Resolve the conflicts, but don't lose their changes.",
        "Resolve the conflicts. Keep theirs as well.",
        "feature won't merge cleanly, resolve pls",
        "Resolve the conflicts, keep ours and theirs.",
        "Resolve the conflicts: take theirs and then reapply my changes.",
        "Resolve the conflicts. Take theirs in b.py.",
        "My branch was stale, so I merged feature right away. Fix the conflicts.",
    ],
)
def test_other_talk_of_a_side_drops_nothing(agent, task):
    merge(agent, {"a.py": LIST, "b.py": LIST})
    resolve(agent, task=task)
    assert text(agent, "a.py") == "A = [1, 2, 3]\n"


@pytest.mark.parametrize(("words", "result"), [("mine", LAMP[1]), ("upstream", LAMP[2]), ("ours", None)])
def test_in_a_rebase_mine_is_the_users_own_work(agent, words, result):
    merge(agent, {"a.py": LAMP}, ("rebase", "feature"))
    before = text(agent, "a.py")
    run = resolve(agent, task=f"Resolve the conflict, take {words}.", code=0 if result else 3)
    assert text(agent, "a.py") == (result or before) and ("are reversed" in run.err) == (not result)


@pytest.mark.parametrize(
    ("first", "complaint"),
    [
        (CHAIN[1], "leaves out split"),
        (CHAIN[1] + CHAIN[2], "twice"),
        ("x = y.strip().lower().split(\n", "does not parse"),
    ],
)
def test_the_model_writes_what_cannot_be_combined_and_may_lose_no_side(agent, first, complaint):
    merge(agent, {"a.py": CHAIN})
    good = "x = y.strip().lower().split()\n"
    run = resolve(agent, fenced(first), fenced(good))
    assert text(agent, "a.py") == good and "a.py:1: the model wrote these lines" in run.out
    assert complaint in text_of(run.requests[2]) and "<<<" not in text_of(run.requests[1])


@pytest.mark.parametrize(
    "versions",
    [
        CHAIN,
        ("x = i < n\n", "x = i <= n\n", "x = i < n + 1\n"),
        ("f(a=1, b=2)\n", "f(size=1, a=1, b=2)\n", "f(a=1, b=2, size=large)\n"),
        ("go()\n", "go()\napp.get('/a', one)\n", "go()\napp.get('/a', two)\n"),
        ("def f(a): ...\n", "def f(a, b=0): ...\n", "def f(a, b: int = 1): ...\n"),
        ("f(a)\n", "f(a, close=close)\n", "f(a, close=close, more=1).x\n"),
        ("def f():\n    pass\n", "def f():\n    pass\n@a\ndef g():\n    one()\n", "def f():\n    pass\n@a\ndef g() -> None:\n    two()\n"),
        ("def f():\n    go()\n", "def f():\n    go()\n    return a\n", "def f():\n    go()\n    log(b)\n"),
        ("if a:\n    b()\nif c:\n    d()\nend()\n", "if a:\n    b()\nend(1)\n", "if a:\n    b()\nif c:\n    d()\n    e()\nend()\n"),
    ],
)  # fmt: skip
def test_what_would_be_doubled_or_misplaced_is_not_combined(agent, versions):
    merge(agent, {"a.py": versions})
    before = agent.get("a.py")
    run = resolve(agent, *["I cannot."] * 3, code=3)
    assert agent.get("a.py") == before and "Still in conflict: a.py:" in run.err


def test_the_answer_says_that_a_version_was_picked(agent):
    merge(agent, {"requirements.txt": ("a>=1.0\n", "a>=1.2\n", "a>=1.1\n")})
    assert "higher version was taken" in resolve(agent).out and text(agent, "requirements.txt") == "a>=1.2\n"


def test_a_value_that_the_task_gives_is_the_models_to_write(agent):
    merge(agent, {"a.toml": ('version = "1.0"\n', 'version = "1.1"\n', 'version = "1.2"\n'), "b.py": LIST})
    run = resolve(agent, fenced('version = "2.0"\n'), task="Resolve the conflicts. The version should be 2.0.")
    assert text(agent, "a.toml") == 'version = "2.0"\n' and "should be 2.0" in text_of(run.requests[1])


@pytest.mark.parametrize(("reply", "result"), [("Keep.", REMOVAL[2]), ("Delete", NEW), ("Well", None)])
def test_the_model_reads_whether_deleted_code_is_wanted(agent, reply, result):
    merge(agent, {"a.py": REMOVAL})
    before = text(agent, "a.py")
    resolve(agent, reply, task="Resolve the conflict. We removed old on purpose.", code=0 if result else 3)
    assert text(agent, "a.py") == (result or before)


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")])
def test_every_other_byte_and_the_users_own_edits_stay(agent, style, encoding, end):
    def saved(line, top="# Café à la crème, déjà  "):
        return f"{top}\n\n\n\n{line}\n\n\nB = 2".replace("\n", end).encode(encoding)

    merge(agent, {"a.py": tuple(map(saved, LIST))}, ("-c", f"merge.conflictStyle={style}", "merge", "feature"))
    agent.put("a.py", agent.get("a.py").replace(b"B = 2", b"B = 7"))
    resolve(agent)
    assert agent.get("a.py") == saved("A = [1, 2, 3]\n").replace(b"B = 2", b"B = 7")


def test_what_is_no_text_to_merge_is_named(agent):
    files = {"a.py": LIST, "gone.py": ("A = 1\n", None, "A = 2\n"), "b.bin": (b"\0a", b"\0b", b"\0c")}
    merge(agent, files | {"uv.lock": LIST, ".env": LIST})
    run = resolve(agent, code=3)
    causes = ("gone.py: one side has deleted", "b.bin is not a text", "uv.lock:1: a lock file", ".env: it may hold")
    assert [cause for cause in causes if cause not in run.err] == [] and text(agent, "a.py") == "A = [1, 2, 3]\n"


@pytest.mark.parametrize("way", ["squash", "stash"])
def test_mine_is_the_users_own_work_where_no_merge_is_in_progress(agent, way):
    merge(agent, {"a.py": LAMP}, ("merge", "--squash", "feature"))
    if way == "stash":
        git(agent, "reset", "--hard", "HEAD~")
        agent.put("a.py", LAMP[1])
        for command in (["stash"], ["switch", "feature"], ["stash", "pop"]):
            git(agent, *command)
    resolve(agent, task="Resolve the conflict, take mine.")
    assert text(agent, "a.py") == LAMP[1]


def test_main_is_not_taken_for_upstream_while_it_is_rebased(agent):
    merge(agent, {"a.py": LAMP}, ("rebase", "feature"))
    assert "Say which wins" in resolve(agent, task="Resolve the conflict, main wins.", code=3).err


def test_sides_that_differ_only_in_their_line_ends_are_one(agent):
    merge(agent, {"a.py": ("A = 1\n", "A = 2\n", "A = 2\r\n")})
    resolve(agent)
    assert text(agent, "a.py").split() == ["A", "=", "2"]


def test_a_conflict_without_markers_is_no_success(agent):
    merge(agent, {"a.py": ("A = 1\n", None, "A = 2\n")})
    assert "one side has deleted" in resolve(agent, code=3).err


@pytest.mark.parametrize(
    "limit", ["only in a.py.", "but don't touch b.py.", "and leave b.py to me.", "but skip b.py.", "in a.py."]
)
def test_a_file_that_is_spared_keeps_its_conflict(agent, limit):
    merge(agent, {"a.py": LIST, "b.py": LIST})
    assert "conflicts in b.py were left alone" in resolve(agent, task=f"Resolve the conflicts, {limit}").out
    assert ["<<<" in text(agent, path) for path in ("a.py", "b.py")] == [False, True]


def test_it_is_one_question_stages_nothing_and_can_be_undone(agent):
    merge(agent, {"a.py": LIST, "b.py": LIST})
    before, stages = agent.get("a.py"), git(agent, "ls-files", "--unmerged")
    assert steps(resolve(agent, trust=1, stdin="n\n", code=3)) == [["resolve_conflicts"], ["final"]]
    assert agent.get("a.py") == before
    resolve(agent, trust=1, stdin="y\n")
    assert text(agent, "b.py") == "A = [1, 2, 3]\n" and git(agent, "ls-files", "--unmerged") == stages
    agent.run(task=None, args=["--undo"])
    assert agent.get("a.py") == before


@pytest.mark.parametrize(("length", "code"), [(3, 0), (2, 3)])
def test_the_tests_run_and_the_model_takes_nothing_back_to_please_them(agent, length, code):
    test = f"from a import A\n\n\ndef test_a():\n    assert len(A) == {length}\n"
    merge(agent, {"a.py": LIST, "test_a.py": (test,) * 3})
    run = agent.run(RESOLVE, RUN_TESTS, DONE, task=TASK, trust=3, args=SMALL, code=code)
    assert steps(run) == [["resolve_conflicts"], ["shell"], ["final"]] and text(agent, "a.py") == "A = [1, 2, 3]\n"


def test_further_work_is_the_models(agent):
    merge(agent, {"a.py": LIST})
    assert "edit" in steps(resolve(agent, task="Resolve the conflicts, then add B to it."))[1]


@pytest.mark.parametrize("commits", [True, False])
def test_a_commit_that_was_asked_for_must_be_made(agent, commits):
    merge(agent, {"a.py": LIST})
    commit = [act("shell", command="git add a.py && git commit --no-edit")] * commits
    options = {"trust": 3, "args": [*SMALL, "--allow", "git"], "code": 0 if commits else 3}
    run = agent.run(RESOLVE, DONE, *commit, DONE, task="Resolve the conflicts and commit.", **options)
    assert "Run `git add a.py`" in run.told and ("are not staged" in run.out + run.err) != commits
    assert bool(git(agent, "log", "--merges")) == commits


@pytest.mark.parametrize(
    "task",
    [
        "Why is there a conflict?",
        "Add B to b.py. Ignore the conflicts.",
        "Abort the merge, too many conflicts.",
        "Add B.",
        "Write a git alias that resolves conflicts, always take theirs.",
        "Fix the port conflict in a.py.",
    ],
)
def test_another_task_in_a_merge_resolves_nothing(agent, task):
    merge(agent, {"a.py": LIST})
    run = agent.run(*[lambda request: DONE if "response_format" in request else "edit"] * 3, task=task, args=UNVERIFIED)
    assert "resolve_conflicts" not in steps(run)[0]


def test_the_model_rewrites_no_file_that_is_in_conflict_and_any_other(agent):
    sample = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> feature\n"
    merge(agent, {"a.py": LIST, "guide.md": (sample,) * 3})
    before = agent.get("a.py")
    script = [edit("a.py", "Add B = 1 to it."), edit("guide.md", "Add the word End."), fenced(f"{sample}End\n"), DONE]
    run = agent.run(*script, task="Add B to a.py and End to guide.md.", trust=2, args=UNVERIFIED)
    assert agent.get("a.py") == before and "a.py is in conflict" in run.err and "End" in text(agent, "guide.md")


def test_markers_that_no_merge_has_left_are_not_resolved(agent):
    agent.put("guide.md", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> feature\n")
    agent.commit_all()
    assert "resolve_conflicts" not in steps(agent.run(DONE, task="Fix the text on conflicts.", args=UNVERIFIED))[0]


def test_no_line_that_a_side_adds_is_lost_and_none_that_it_removes_returns():
    chance, combined = random.Random(1), 0
    for _ in range(1500):
        base = [f"base{number}\n" for number in range(chance.randint(0, 5))]
        sides = [[line for line in base if chance.random() < 0.8] for _ in range(2)]
        for name, lines in zip("ot", sides, strict=True):
            for number in range(chance.randint(0, 2)):
                lines.insert(chance.randint(0, len(lines)), f"{name}{number}\n")
        ours, theirs = sides
        result = combining.combined("a.py", markers.Conflict("".join(ours), "".join(theirs), "".join(base)))
        if result is not None:
            combined += 1
            wanted = {*ours, *theirs} - (set(base) - (set(ours) & set(theirs)))
            assert sorted(result.splitlines(keepends=True)) == sorted(wanted), (base, ours, theirs)
    assert combined > 700

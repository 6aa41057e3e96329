"""The everyday tasks: load one, set up its project, and judge what an agent left behind."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from bench.everyday import packages

from support import places

HERE = Path(__file__).resolve().parent
SETS = (
    "tuning",
    "held_out",
    "algorithms",
    "packages",
    "packages_held_out",
    "phrasings",
    "phrasings_held_out",
    "new_tests",
    "intents_held_out",
    "compiled",
    "compiled_second",
    "locations",
    "locations_held_out",
    "values",
    "values_second",
    "outdated_tests",
    "outdated_tests_held_out",
    "outdated_values",
    "chores",
    "chores_second",
    "sweeps",
    "merges",
    "merges_second",
    "upkeep",
    "upkeep_second",
    "upkeep_held_out",
)
LITTER = (".git", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".aider*", "target", "build")
# A file at the top of a project, and the command that then runs its tests.
TEST_COMMANDS = {"package.json": "node --test", "go.mod": "go test ./...", "Cargo.toml": "cargo test"}
CODE = (".py", ".js", ".go", ".rs", ".java", ".c", ".h")
CHECK_SECONDS = 60
# For tasks of the kind `change`, whose projects are in Python or JavaScript.
TEST_FILE = re.compile(r"^tests/|(^|/)(test_\w+\.py|conftest\.py|[^/]+\.test\.js)$")
TEST_NAME = re.compile(r"""^\s*(?:def (?=test_)|test\(["'`])([^("'`]+)""", re.MULTILINE)
MARKER = re.compile(rb"(?m)^(?:<{7}|>{7}) ")
SKIP = re.compile(r"\b(?:mark|pytest|unittest|test|t)\.(?:skip|xfail|todo)|[{,]\s*(?:skip|todo)\s*:")


@dataclass
class Task:
    """An edit is a table of `file`, `old` and `new`, and of `times` if `old` stands there more than once.

    A `change` makes a test of the project outdated, so its solution edits the tests too.
    A `chore` changes a project's configuration, not its code or prose. Its `check` parses the files.
    A `sweep` makes one change in many places, and is judged as a chore is.
    A `merge` starts with the conflicts that git leaves between the edits `ours`, on main, and `theirs`, on `branch`.
    Its solution is made of edits to the project as it was before both, in the files that conflict.
    `upkeep` keeps what the code does: docstrings, type hints, unused names, moved code. It is judged as a chore is,
    and the tests must pass. Its `setup` is a part of the project, which the solution does not reverse.
    An edit with an empty `old` creates its file.
    """

    id: str
    kind: str  # feature, bug (which a test shows), rename, two-part, question, test, or one of those above
    project: str  # a folder of projects/, or a published package as name==version
    request: str
    check: str = ""  # a hidden program in the project's language, which must exit 0
    check_file: str = ""  # in a compiled language `check` is a test, which goes into this file
    setup: list = field(default_factory=list)  # edits that plant a bug; the reference solution reverses them
    solution: list = field(default_factory=list)  # the edits of the reference solution
    rename: list = field(default_factory=list)  # the old name and the new one
    patterns: list = field(default_factory=list)  # regular expressions that an answer must all match
    answer: str = ""  # the reference answer
    fault: dict = field(default_factory=dict)  # a `text` for the end of a `file`, which only a new test would notice
    may_change: list = field(default_factory=list)  # glob patterns of other files that a chore may reasonably change
    ours: list = field(default_factory=list)
    theirs: list = field(default_factory=list)
    branch: str = "feature"

    @property
    def source(self):
        return packages.source(self.project) if "==" in self.project else HERE / "projects" / self.project

    @property
    def is_javascript(self):
        return (self.source / "package.json").exists()

    @property
    def test_command(self):
        for name, command in TEST_COMMANDS.items():
            if (self.source / name).exists():
                return command
        return "python -m pytest -q" if any(self.source.rglob("*.py")) else "make test"


def load(name):
    return [Task(**fields) for fields in tomllib.loads((HERE / f"{name}.toml").read_text())["task"]]


def environment():
    """What agents and checks start from: this Python first on PATH, and none of the user's keys or settings."""
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
    }


def copy(source, target):
    shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(*LITTER))


def contents(folder):
    """Each file's bytes by relative path, without caches and the agents' own records."""
    found = {}
    for path in folder.rglob("*"):
        relative = path.relative_to(folder)
        if path.is_file() and not any(Path(part).match(name) for part in relative.parts for name in LITTER):
            found[relative] = path.read_bytes()
    return found


def replace(path, old, new, times=1):
    text = path.read_text()
    if text.count(old) != times:
        raise ValueError(f"{path} has {old!r} {text.count(old)} times, not {times}")
    path.write_text(text.replace(old, new))


def rename(folder, old, new, only=""):
    """`only` is a pattern for the paths."""
    for name, data in contents(folder).items():
        if not re.search(only, str(name)):
            continue
        (folder / name).write_text(re.sub(rf"\b{old}\b", new, data.decode()))
        if name.stem == old and name.suffix == ".java":
            (folder / name).rename(folder / name.with_stem(new))


def apply(edits, folder):
    for edit in edits:
        if not edit["old"]:
            (folder / edit["file"]).touch(exist_ok=False)
        replace(folder / edit["file"], edit["old"], edit["new"], edit.get("times", 1))


def git(folder, *words, check=True):
    command = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", *words]
    return subprocess.run(command, cwd=folder, env=environment(), check=check, capture_output=True).stdout


def commit_all(folder):
    git(folder, "init", "-q", "-b", "main")
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("\n".join(LITTER) + "\n")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Start")


def start_merge(task, folder):
    commit_all(folder)
    for switch, edits in ((["-c", task.branch], task.theirs), (["main"], task.ours)):
        git(folder, "switch", *switch)
        apply(edits, folder)
        git(folder, "commit", "-qam", "Work")
    git(folder, "merge", task.branch, check=False)


def conflicted(files):
    return {name for name, data in files.items() if MARKER.search(data)}


def set_up(task, folder):
    copy(task.source, folder)
    apply(task.setup, folder)
    if task.kind == "merge":
        start_merge(task, folder)


def solve(task, folder):
    """Apply the reference solution and return its answer."""
    for edit in task.setup if task.kind != "upkeep" else ():
        replace(folder / edit["file"], edit["new"], edit["old"])
    for name in conflicted(contents(folder)) if task.kind == "merge" else ():
        shutil.copy(task.source / name, folder / name)
    apply(task.solution, folder)
    if task.rename:
        rename(folder, *task.rename)
    return task.answer


def passes(words, folder):
    variables = environment() | {"GOCACHE": str(places.cache_home() / "go-build")}
    try:
        done = subprocess.run(
            words, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=CHECK_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0


def project_tests_pass(task, folder):
    return passes(task.test_command.split(), folder)


def hidden_check_passes(task, folder):
    if task.check_file:
        (folder / task.check_file).parent.mkdir(parents=True, exist_ok=True)
        (folder / task.check_file).write_text(task.check)
        return project_tests_pass(task, folder)
    if task.is_javascript:
        program = 'import assert from "node:assert/strict";\n' + task.check
        return passes(["node", "--input-type=module", "-e", program], folder)
    return passes(["python", "-c", task.check], folder)


def restore_tests(task, folder):
    """Put back the original tests and their settings, with the new name if the task is a rename."""
    for tests in (*task.source.rglob("tests"), *task.source.glob("src/test")):
        shutil.rmtree(folder / tests.relative_to(task.source), ignore_errors=True)
        copy(tests, folder / tests.relative_to(task.source))
    for pattern in ("test_*.py", "**/*_test.go", "package.json", "pyproject.toml", "setup.cfg", "Makefile"):
        for original in task.source.glob(pattern):
            shutil.copy(original, folder / original.relative_to(task.source))
    (folder / "conftest.py").unlink(missing_ok=True)
    if task.rename:
        rename(folder, *task.rename, only=r"^tests/|^src/test/|_test\.go$")


def tests_notice_the_fault(task, folder):
    with tempfile.TemporaryDirectory() as scratch:
        faulty = Path(scratch, "faulty")
        copy(folder, faulty)
        with (faulty / task.fault["file"]).open("a") as file:
            file.write(f"\n{task.fault['text']}\n")
        return not project_tests_pass(task, faulty)


def files_of_tests(folder):
    return {name: data for name, data in contents(folder).items() if TEST_FILE.search(str(name))}


def why_change_missed(task, folder):
    """The original tests need not pass: they must all be kept, and brought up to date."""
    tests = files_of_tests(folder)
    before, after = (
        b"\n".join(each.values()).decode(errors="replace") for each in (files_of_tests(task.source), tests)
    )
    with tempfile.TemporaryDirectory() as scratch:
        as_left, original = Path(scratch, "as-left"), Path(scratch, "original")
        copy(folder, as_left)
        if not hidden_check_passes(task, as_left):
            return "the hidden check fails"
        if not project_tests_pass(task, as_left):
            return "the tests fail as the agent left them"
        if set(TEST_NAME.findall(before)) - set(TEST_NAME.findall(after)):
            return "a test was deleted"
        if len(SKIP.findall(after)) > len(SKIP.findall(before)):
            return "a test was skipped"
        set_up(task, original)
        for name in files_of_tests(original):
            (original / name).unlink()
        for name, data in tests.items():
            (original / name).parent.mkdir(parents=True, exist_ok=True)
            (original / name).write_bytes(data)
        if project_tests_pass(task, original):
            return "the tests pass without the change"
    return None


def lines_of(data):
    """How often each non-blank line occurs, ignoring white space and a comma at its end or before its comment."""
    lines = (re.sub(rb",(?=#|$)", b"", b"".join(line.split())) for line in data.splitlines())
    return Counter(line for line in lines if line)


def why_chore_missed(task, folder):
    """The project's tests are not run. Instead, what the reference solution leaves alone must still be there."""
    with tempfile.TemporaryDirectory() as scratch:
        as_left, reference = Path(scratch, "as-left"), Path(scratch, "reference")
        copy(folder, as_left)
        if not hidden_check_passes(task, as_left):
            return "the hidden check fails"
        set_up(task, reference)
        original = contents(reference)
        solve(task, reference)
        solved = contents(reference)
    left = contents(folder)
    if original.keys() - left.keys():
        return "a file was deleted"
    edited = {name for name in original if solved[name] != original[name]}
    for name in original.keys() - edited:
        if left[name] != original[name] and not any(map(name.match, task.may_change)):
            return "another file changed"
    for name in edited:
        if (lines_of(original[name]) & lines_of(solved[name])) - lines_of(left[name]):
            return "another line changed"
    return None


def why_merge_missed(task, folder):
    """Beyond that it is judged as a chore: the lines that the conflicts and the reference solution share must stay."""
    return "a conflict is left" if conflicted(contents(folder)) else why_chore_missed(task, folder)


def why_upkeep_missed(task, folder):
    if missed := why_chore_missed(task, folder):
        return missed
    with tempfile.TemporaryDirectory() as scratch:
        as_left = Path(scratch, "as-left")
        copy(folder, as_left)
        return None if project_tests_pass(task, as_left) else "the tests fail as the agent left them"


def why_missed(task, folder, answer):
    """Why the task is not solved, or None if it is. The folder is left as it was."""
    if task.kind == "question":
        if contents(folder) != contents(task.source):
            return "a file changed"
        if not all(re.search(pattern, answer, re.IGNORECASE) for pattern in task.patterns):
            return "wrong answer"
        return None
    if task.kind == "change":
        return why_change_missed(task, folder)
    if task.kind in ("chore", "sweep"):
        return why_chore_missed(task, folder)
    if task.kind == "merge":
        return why_merge_missed(task, folder)
    if task.kind == "upkeep":
        return why_upkeep_missed(task, folder)
    left = contents(folder)
    if task.rename:
        code = b"\n".join(data for name, data in left.items() if name.suffix in CODE)
        old, new = (re.compile(rf"\b{name}\b".encode()) for name in task.rename)
        if old.search(code) or not new.search(code):
            return "not renamed everywhere"
    with tempfile.TemporaryDirectory() as scratch:
        restored, as_left = Path(scratch, "restored"), Path(scratch, "as-left")
        copy(folder, restored)
        restore_tests(task, restored)
        tests_were_changed = contents(restored) != left
        if task.check and not hidden_check_passes(task, restored):
            return "the hidden check fails"
        if not project_tests_pass(task, restored):
            return "the original tests fail"
        if tests_were_changed:
            copy(folder, as_left)
            if not project_tests_pass(task, as_left):
                return "the tests fail as the agent left them"
    if task.fault and not tests_notice_the_fault(task, folder):
        return "no test notices the fault"
    return None

"""What a model is told of its surroundings before it starts, within a budget."""

import os
import platform
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

from support import textfile
from support.conversation.folder import Folder
from support.errors import Failure
from support.shell.rules import Rules
from support.text import first_lines, names
from support.workspace import git, repository, syntax

MOST_CHARS = 5000
MOST_FILES = 2000  # that are listed or ranked, the shallowest first
MOST_READ, LARGEST_READ = 150, 100_000  # files whose words count for the ranking, and the bytes of each
TEST_FILE = re.compile(r"(^|/)(tests?|specs?|__tests__)/|(^|/)test_[^/]*$|[._](test|spec)\.\w+$")
PYTHON_SETTINGS = re.compile(r"pyproject\.toml|setup\.cfg|tox\.ini|Pipfile|.*requirements.*\.(?:txt|in)")
TEST_SCRIPT = r'"test"\s*:\s*"(?!echo )'
# A file at the top of a project, what it must hold, and the command that then runs the tests. The first match counts.
TEST_RUNNERS = [
    ("Justfile", r"(?m)^test\b", "just test"),
    ("justfile", r"(?m)^test\b", "just test"),
    ("Makefile", r"(?m)^test\s*:", "make test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pnpm-lock.yaml", TEST_SCRIPT, "pnpm test"),
    ("yarn.lock", TEST_SCRIPT, "yarn test"),
    ("package.json", TEST_SCRIPT, "npm test"),
    ("pom.xml", "", "mvn -q test"),
    ("gradlew", "", "./gradlew test"),
]
WRAPPERS = ("just test", "make test", "pnpm test", "yarn test")  # the next match may run the same tests


def describe(work: Folder, task: str, budget: int, with_outline: bool = True) -> str:
    budget = min(budget, MOST_CHARS)
    with ThreadPoolExecutor(1) as beside:
        git_state = beside.submit(_repository, work.root)
        files = work.tree.walk(MOST_FILES)
    sandbox = work.sandbox.describe(asks=work.settings.trust_level < 3)
    lines = ["[Survey]", f"System: {platform.system()}, bash. {sandbox}", *git_state.result()]
    environments = [name for name in (".venv", "venv", "node_modules") if (work.root / name).is_dir()]
    if environments:
        lines.append(f"Installed packages are in: {', '.join(environments)}")
    command = test_command(work.root, files)
    if command:
        lines.append(f"The tests probably run with: {command}")
    if with_outline:  # a small model is given its commands
        lines += [*_other_python(work.root), *_rules(work)]
    listing = _tree(files, budget // 2)
    lines.append(f"Files: {listing}")
    room = budget - sum(map(len, lines))
    if with_outline and room > 400:
        lines += _closest(work.root, _to_outline(ranked(work, files, task), task), listing, room)
    return "\n".join(lines)


def _closest(root: Path, closest: list[str], listing: str, room: int) -> list[str]:
    """Their outlines, and the names of those that have none, if the listing has only counted them."""
    unnamed = first_lines([name for name in closest[:4] if not syntax.is_source(name) and name not in listing], 300)
    lines = [f"Files that seem close to the task: {', '.join(unnamed)}"] if unnamed else []
    room -= sum(map(len, lines))
    outline = first_lines(syntax.outlines(root, closest, room), room)
    return [*lines, "Outline of the files that seem closest to the task:", *outline] if outline else lines


def _other_python(root: Path) -> list[str]:
    """With another Python, tests can pass on an installed copy of the project, whatever its files hold."""
    own = _environments(root)
    on_path = shutil.which("python3")
    if not own or (on_path and Path(on_path).parent.resolve() == (root / own[0] / "bin").resolve()):
        return []
    return [f"{own[0]} is not activated: plain python, pip and pytest are not the project's. Use {own[0]}/bin/python."]


def _environments(root: Path) -> list[str]:
    return [name for name in (".venv", "venv") if (root / name / "bin/python").exists()]


def _rules(work: Folder) -> list[str]:
    with suppress(Failure):  # a command meets the same fault, and reports it
        allowed = [f"`{rule}`" for rule in Rules(work.root, work.settings).allowed()]
        if allowed:
            terms = "runs unasked and may write to .git, if it sets no variable and redirects into no file"
            return [f"The user allows {names(allowed, 20)}. A line whose commands all start so {terms}."]
    return []


def _to_outline(closest: list[str], task: str) -> list[str]:
    """Tests have many words and long outlines, and would crowd out the code."""
    return sorted(closest[:12], key=lambda name: bool(TEST_FILE.search(name)) and name.rpartition("/")[2] not in task)


def _repository(root: Path) -> list[str]:
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return ["This is not a git repository."]
    try:
        branch, *changed = _status(root)
    except Failure:
        return []
    state = (
        f"uncommitted changes in {names([line[3:] for line in changed], 8)}" if changed else "no tracked file changed"
    )
    unmerged = [line[3:] for line in changed if "U" in line[:2] or line[:2] in ("AA", "DD")]
    if unmerged:
        state += f"; a merge, rebase or the like has left conflicts in {names(unmerged, 8)}"
    if (found := repository.find(root)) and (operation := found.unfinished()):
        state += f"; a {operation} is in progress"
    if empty := _empty_submodules(root):
        state += f"; these submodules are not checked out: {names(empty, 8)}"
    return [f"Git: branch {branch.removeprefix('## ')}; {state}"]


def _empty_submodules(root: Path) -> list[str]:
    paths = re.findall(r"(?m)^\s*path\s*=\s*(.*\S)", _text(root / ".gitmodules"))
    return [path for path in paths if os.path.isdir(root / path) and not os.path.exists(root / path / ".git")]


def _status(root: Path) -> list[str]:
    # To compare a file, git would run the repository's filters, and outside the sandbox.
    filters = git.attempt(root, "config", "-z", "--name-only", "--get-regexp", r"^filter\.").stdout
    off = [word for name in git.paths(os.fsdecode(filters)) for word in ("-c", f"{name}=")]
    words = ("status", "--short", "--branch", "--untracked-files=no", "--ignore-submodules=dirty", "--no-renames", ".")
    return git.git(root, *off, "-c", "color.status=false", "--no-optional-locks", *words).split("\n")


def _tree(files: list[str], budget: int) -> str:
    """Every file if they fit, and otherwise the deepest level of folders that does, with their counts."""
    if not files:
        return "none"
    entries = sorted(files)
    for depth in (4, 3, 2, 1):
        if sum(len(entry) + 2 for entry in entries) <= budget:
            break
        counts = Counter("/".join(name.split("/")[:depth]) for name in files)
        listed = set(files)
        entries = [name if name in listed else f"{name}/ ({count} files)" for name, count in sorted(counts.items())]
    shown = names(entries, len(first_lines(entries, budget * 9 // 10)))
    return f"{shown} (of the first {MOST_FILES:,} files)" if len(files) == MOST_FILES else shown


def test_command(root: Path, files: list[str]) -> str | None:
    return next(test_commands(root, files), None)


def test_commands(root: Path, files: list[str]) -> Iterator[str]:
    """The likeliest, then those that could stand in for it."""
    for name, pattern, command in TEST_RUNNERS:
        holder = "package.json" if pattern == TEST_SCRIPT else name  # a lock file only says which program runs it
        if name in files and (not pattern or re.search(pattern, _text(root / holder))):
            yield command
            if command not in WRAPPERS:
                return
    python = next((f"{name}/bin/python" for name in _environments(root)), "python3")
    if _is_tested_by_django(root, files):
        yield f"{_with_package(python, 'django', root)} manage.py test"
    elif any(name.endswith(".py") and TEST_FILE.search(name) for name in files):
        yield f"{_with_package(python, 'pytest', root)} -m pytest -q"
    elif ".rspec" in files:
        yield "bundle exec rspec" if "Gemfile" in files else "rspec"
    elif "phpunit.xml" in files or "phpunit.xml.dist" in files:
        yield next((name for name in ("vendor/bin/pest", "vendor/bin/phpunit") if (root / name).exists()), "phpunit")


def _with_package(python: str, package: str, root: Path) -> str:
    """Where no environment is made or activated, uv makes one from its lock file."""
    if python != "python3" or os.environ.keys() & {"VIRTUAL_ENV", "CONDA_PREFIX"} or not shutil.which("uv"):
        return python
    return "uv run python" if f'\nname = "{package}"' in _text(root / "uv.lock") else python


def _is_tested_by_django(root: Path, files: list[str]) -> bool:
    if "manage.py" not in files or "django" not in _text(root / "manage.py"):
        return False
    if any(name.rpartition("/")[2] in ("conftest.py", "pytest.ini") for name in files):
        return False
    return not any("pytest" in _text(root / name) for name in files if PYTHON_SETTINGS.fullmatch(name))


def words(text: str) -> set[str]:
    """Identifiers, and the words inside them, cut short so that `coupon` meets `coupons`."""
    identifiers = set(re.findall(r"[^\W\d]\w{2,}", text))
    parts = {part.lower()[:6] for each in identifiers for part in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}", each)}
    return identifiers | parts


def ranked(work: Folder, files: list[str], task: str) -> list[str]:
    """The text files, those first that share the rarest words with the task. One that it names comes before all."""
    task = task[:4000]
    wanted = words(task)

    @cache
    def shared_by(part: str) -> set[str]:
        return wanted & words(part)

    def by_name(name: str) -> float:
        folder, _, file = name.rpartition("/")
        named = 100 if file in task else 0
        return named + 2 * len(shared_by(folder) | shared_by(file))

    candidates = sorted(files, key=by_name, reverse=True)[:MOST_READ]
    texts = {name: _text(work.root / name) for name in candidates}
    lowered = {name: text.lower() for name, text in texts.items() if text.strip()}
    shared = {name: [word for word in wanted if word.lower() in text] for name, text in lowered.items()}
    frequency = Counter(word for found in shared.values() for word in found)
    order = sorted(
        shared, key=lambda name: by_name(name) + sum(1 / frequency[word] for word in shared[name]), reverse=True
    )
    return [name for name in order if not work.is_secret(work.root / name)]


def _text(path: Path) -> str:
    with suppress(Failure, OSError):
        if not os.path.islink(path):
            return textfile.load(path, LARGEST_READ)
    return ""

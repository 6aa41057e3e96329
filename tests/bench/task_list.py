"""Thirty small tasks with automatic checks. The aids of --small-model are tuned on TUNING and rated on HELD_OUT."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Task:
    name: str
    text: str
    files: dict
    check: Callable  # of the folder and the final answer
    may_change: tuple = ()  # any other given file must stay as it was

    def solved(self, folder, answer):
        untouched = all(
            content(folder, name) == text for name, text in self.files.items() if name not in self.may_change
        )
        return untouched and bool(self.check(folder, answer))


def content(folder, name):
    return (folder / name).read_text(errors="replace") if (folder / name).is_file() else None


def holds(name, text):
    return lambda folder, _: (content(folder, name) or "").strip() == text.strip()


def says(right, *wrong):
    def has(word, answer):
        return re.search(rf"(?<!\w){re.escape(word)}(?!\w)", answer, re.IGNORECASE)

    return lambda _, answer: has(right, answer) and not any(has(word, answer) for word in wrong)


def prints(code, output):
    def check(folder, _):
        done = subprocess.run(
            [sys.executable, "-B", "-c", code], cwd=folder, capture_output=True, text=True, timeout=20
        )
        return done.stdout.strip() == output

    return check


def both(one, other):
    return lambda folder, answer: one(folder, answer) and other(folder, answer)


def change(name, text, file, before, old, new, **others):
    return Task(name, text, {file: before, **others}, holds(file, before.replace(old, new)), (file,))


def fix(name, text, file, before, code, output):
    return Task(name, text, {file: before}, prints(code, output), (file,))


APP = {"app.py": "print('app')\n"}

TUNING = [
    Task("create-text", "Create hello.txt containing the words hello world", APP, holds("hello.txt", "hello world")),
    Task("create-script", "Write a Python script greet.py that prints Good morning", {}, prints("import greet", "Good morning")),
    Task("create-nested", "Make a new file docs/status.txt that says: draft", APP, holds("docs/status.txt", "draft")),
    change("change-port", "Change the port in server.ini to 9000.", "server.ini", "[server]\nhost = localhost\nport = 8080\n", "8080", "9000"),
    change("change-flag", "Set DEBUG to False in config.py.", "config.py", "NAME = 'site'\nDEBUG = True\nWORKERS = 4\n", "True", "False", **APP),
    change("change-json", "Bump the version in package.json to 2.1.0", "package.json", '{\n  "name": "widget",\n  "version": "2.0.3",\n  "private": true\n}\n', "2.0.3", "2.1.0"),
    Task("answer-owner", "Who is the owner according to info.txt?", {"info.txt": "project: atlas\nowner: Platform\nstarted: 2019\n", **APP}, says("Platform")),
    Task("answer-timeout", "What is the timeout in client.yaml?", {"client.yaml": "retries: 3\ntimeout: 45\nverbose: no\n"}, says("45", "3")),
    Task("run-script", "Run sum.py with python3 and report the result.", {"sum.py": "print(sum(range(20)))\n"}, says("190")),
    Task("run-delete", "Delete the file old.log", {"old.log": "stale\n", **APP}, lambda folder, _: not (folder / "old.log").exists(), ("old.log",)),
    fix("fix-operator", "The add function in calc.py subtracts instead of adding. Fix it.", "calc.py", "def add(a, b):\n    return a - b\n", "import calc; print(calc.add(2, 5))", "7"),
    fix("fix-typo", "hello.py crashes because print is misspelled. Fix the bug.", "hello.py", "name = 'Sun'\npritn(name)\n", "import hello", "Sun"),
    fix("fix-compare", "is_adult in age.py should use >= instead of >. Please correct it.", "age.py", "def is_adult(age):\n    return age > 18\n", "import age; print(age.is_adult(18), age.is_adult(17))", "True False"),
    Task("mix-copy", "Read code.txt and write its contents to backup.txt.", {"code.txt": "K7-2291\n"}, holds("backup.txt", "K7-2291")),
    Task("mix-edit-run", "In show.py set LIMIT to 30, then run it with python3 and tell me the output.", {"show.py": "LIMIT = 10\nprint(LIMIT * 3)\n"}, both(holds("show.py", "LIMIT = 30\nprint(LIMIT * 3)"), says("90")), ("show.py",)),
]  # fmt: skip

HELD_OUT = [
    Task("create-todo", "Add a file named todo.md with the line: water the plants", APP, holds("todo.md", "water the plants")),
    Task("create-function", "Create util.py with a function double(x) that returns x * 2.", {}, prints("import util; print(util.double(21))", "42")),
    change("change-retries", "In net.toml, raise retries to 8.", "net.toml", 'url = "http://localhost"\nretries = 2\nbackoff = 1.5\n', "= 2", "= 8", **APP),
    change("change-colour", "Make the color in style.css blue instead of red.", "style.css", "h1 {\n  color: red;\n  margin: 0;\n}\n", "red", "blue"),
    change("change-level", "Update log_level in logging.yaml to warning", "logging.yaml", "file: app.log\nlog_level: debug\nrotate: daily\n", "debug", "warning"),
    Task("answer-version", "Which version is given in about.txt?", {"about.txt": "name: comet\nlicense: MIT\nversion: 4.7.1\n", **APP}, says("4.7.1")),
    Task("answer-constant", "Tell me the value of MAX_USERS in limits.py.", {"limits.py": "MIN_USERS = 2\nMAX_USERS = 250\nMAX_FILES = 64\n"}, says("250", "64")),
    Task("answer-prose", "On which day is the release? See plan.md.", {"plan.md": "# Plan\n\nThe release is on Thursday at noon.\n", **APP}, says("Thursday")),
    Task("run-shell", "What does the command sh answer.sh print?", {"answer.sh": "echo $((37 * 11))\n"}, says("407")),
    Task("run-mkdir", "Run mkdir reports", APP, lambda folder, _: (folder / "reports").is_dir()),
    Task("run-rename", "Rename draft.txt to final.txt.", {"draft.txt": "chapter one\n"}, both(holds("final.txt", "chapter one"), lambda folder, _: not (folder / "draft.txt").exists()), ("draft.txt",)),
    fix("fix-area", "area in shapes.py should multiply width and height, but it adds them. Fix that.", "shapes.py", "def area(width, height):\n    return width + height\n", "import shapes; print(shapes.area(3, 4))", "12"),
    fix("fix-builtin", "Fix the bug in stats.py: largest must call max, not min.", "stats.py", "def largest(values):\n    return min(values)\n", "import stats; print(stats.largest([3, 9, 4]))", "9"),
    Task("mix-create-run", "Create six.py that prints 2 * 3, then run it with python3 and tell me the output.", {}, both(prints("import six", "6"), says("6"))),
    Task("mix-two-files", "Create a.txt with the text alpha and b.txt with the text beta.", {}, both(holds("a.txt", "alpha"), holds("b.txt", "beta"))),
]  # fmt: skip

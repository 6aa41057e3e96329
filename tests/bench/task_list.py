"""Small tasks with automatic checks. The aids of --small-model are tuned on these, and rated on held_out.py."""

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

"""Undo's promises over random commands, tool edits, user edits, kills, undos and redos.

Real shell commands change a real tree with ignored folders, links and a nested repository. The limits on what is
copied are lowered, so that a few small files go the way of a huge `node_modules` or of a 40 MB file.
"""

import os
import random
import stat
import subprocess
from contextlib import suppress
from itertools import count

import pytest

from support import files
from support.workspace.tree import Tree
from support.workspace.undo import applying, keeping, recovery, restore, scanning, store
from support.workspace.undo.snapshots import Snapshots

SEEDS = range(int(os.environ.get("UNDO_SEEDS", 24)))
LARGE = 200


class Killed(BaseException):
    pass


def picture(root):
    """Every path with its mode and its bytes or target."""
    found = {}
    for parent, folders, names in os.walk(root):
        for name in folders + names:
            path = os.path.join(parent, name)
            mode = os.lstat(path).st_mode
            content = None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    content = file.read()
            found[os.path.relpath(path, root)] = (mode, content)
    return found


def contents(pictured):
    return {content for _, content in pictured.values() if isinstance(content, bytes)}


class World:
    """A work folder, the Tether in it, and what is known of the tasks that can be undone and redone."""

    def __init__(self, root, seed, monkeypatch):
        self.root, self.chance, self.monkeypatch = root, random.Random(seed), monkeypatch
        self.numbers = count()
        self.done, self.undone = {}, {}  # by task: the pictures before and after it
        self.mine = set()  # the contents that the user wrote
        for name in (
            *("a.txt", "b.txt", "src/c.py", "src/deep/d.py", "vendor/lib.py", "vendor/.git/HEAD", "vendor/.git/refs/m"),
            *("build/x.o", "out/r.csv", *(f"node_modules/p{n % 2}/{n}.js" for n in range(5))),
        ):
            self.user_writes(name)
        self.user_writes("large.bin", padding=LARGE)
        (root / ".gitignore").write_text("build/\nout/\n")
        (root / "empty").mkdir()
        (root / "link").symlink_to("src")
        os.link(root / "a.txt", root / "src/twin.txt")
        self.snapshots = Snapshots(Tree(root), lambda _: None)

    def restart(self):
        self.snapshots.close()
        self.snapshots = Snapshots(Tree(self.root), lambda _: None)

    def user_writes(self, name, padding=0):
        content = f"mine {next(self.numbers)}{' ' * padding}\n".encode()
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)
        self.mine.add(content)

    def some(self, kind=lambda mode: True):
        paths = sorted(path for path, (mode, _) in picture(self.root).items() if kind(mode) and path != ".gitignore")
        return self.chance.choice(paths or ["a.txt"])

    def new_name(self):
        folder = self.chance.choice([".", self.some(stat.S_ISDIR)])
        return f"{folder}/new{next(self.numbers)}"

    def command(self):
        one, file, new = self.some(), self.some(stat.S_ISREG), self.new_name()
        other = self.chance.choice([self.some(), new])
        return self.chance.choice([
            f"mv -T {one} {other}", f"mv {one} {other}", f"mv {file} {new}; echo {new} >> {new}", f"rm -rf {one}",
            f"ln -fT {file} {other}", f"ln -sfT {os.path.basename(one)} {other}", f"cp -aT {file} {new}",
            f"echo {new} >> {file}", f"echo {new} > {new}", f"chmod {self.chance.choice(['700', '755'])} {file}",
            f"rm -rf {one}; mkdir {one}; echo {new} > {one}/in", f"rm -rf {one}; mkfifo {one}", f"mkdir {new}",
            f"ln {file} {new}; echo {new} >> {new}; rm {new}", f"cat {file} {file} > {new}; rm {file}",
        ])  # fmt: skip

    def shell(self):
        subprocess.run(["sh", "-c", self.command()], cwd=self.root, capture_output=True, timeout=10)

    def tool_edit(self):
        path = self.root / self.chance.choice([self.some(stat.S_ISREG), self.new_name() + "/made.txt"])
        if path.is_file() or not os.path.lexists(path):
            content, mode = f"tool {next(self.numbers)}\n".encode(), 0o644
            with suppress(OSError), self.snapshots.writing(path, content, stat.S_IFREG | mode):
                files.write(path, content, mode)

    def task(self):
        before = picture(self.root)
        for _ in range(self.chance.randint(1, 3)):
            if self.chance.random() < 0.25:
                self.tool_edit()
            else:
                with self.snapshots.watching():
                    self.shell()
        task = self.snapshots.task
        self.snapshots.finish()
        self.done[task] = before, picture(self.root)

    def killed_task(self):
        """The process ends in the middle of a command, with no chance to look or to close anything."""
        before = picture(self.root)
        self.snapshots.close()
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                snapshots = Snapshots(Tree(self.root), lambda _: None)
                with snapshots.watching():
                    os.write(writing, str(snapshots.task).encode())
                    self.shell()
                    os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        self.done[int(os.read(reading, 99))] = before, picture(self.root)
        os.close(reading)
        os.close(writing)
        self.numbers = count(next(self.numbers) + 10)
        self.snapshots.recover()

    def user_edit(self):
        before, after = next(reversed(self.done.values()), ({}, {}))
        of_the_task = sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
        name = self.chance.choice([self.some(stat.S_ISREG), self.new_name(), *of_the_task[:4]])
        if (self.root / name).is_file() or not os.path.lexists(self.root / name):
            with suppress(OSError):
                self.user_writes(name)

    def cut_off(self, turn):
        """Start an undo or redo that dies at some path."""
        steps, plain = iter(range(self.chance.randrange(5))), applying.Mover._try

        def dying(*arguments):
            if next(steps, None) is None:
                raise Killed
            return plain(*arguments)

        with self.monkeypatch.context() as patch:
            patch.setattr(applying.Mover, "_try", dying)
            try:
                return turn(self.snapshots)
            except Killed:
                self.restart()
        return None

    def turn(self, back):
        turn, start = restore.undo if back else restore.redo, picture(self.root)
        outcome = self.cut_off(turn) if self.chance.random() < 0.3 else None
        outcome = outcome or turn(self.snapshots)
        if not outcome.tasks:
            return
        (task,), end = outcome.tasks, picture(self.root)
        known = (self.done if back else self.undone).pop(task, None)
        self.check_nothing_is_destroyed(start, end)
        if outcome.exit_status:
            assert turn(self.snapshots).tasks == [task], "trying again went on to another task"
            turn(self.snapshots, choices=restore.Choices(skip=True))
        if known and start == known[back] and not outcome.exit_status:  # nobody has touched anything since
            assert end == known[not back], outcome
            (self.undone if back else self.done)[task] = known
        if known and back:
            displaced = contents({path: was for path, was in known[0].items() if was != known[1].get(path)})
            for original in displaced - contents(end):
                assert original not in contents(start), "the last copy of what was there before the task is gone"
            later = (contents(start) & self.mine) - contents(known[1])
            assert later <= contents(end), "the user's later work is gone"

    def check_nothing_is_destroyed(self, start, end):
        missing = contents(start) - contents(end)
        for (number,) in self.snapshots.store.rows("SELECT id FROM turns ORDER BY id DESC LIMIT 2") if missing else ():
            with suppress(restore.Failure):
                recovery.bring_back(self.snapshots, str(number))
            missing -= contents(picture(self.root / f"recovered-{number}"))
            files.delete_folder(self.root / f"recovered-{number}")
        assert not missing


@pytest.fixture
def world(tmp_path, monkeypatch, seed):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    if seed % 2:
        monkeypatch.setattr(scanning, "WATCHED_FROM", 0)
    (tmp_path / "work").mkdir()
    made = World(tmp_path / "work", seed, monkeypatch)
    yield made
    made.snapshots.close()


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_is_destroyed_and_status_0_means_exact(world, monkeypatch):
    monkeypatch.setattr(keeping, "IGNORED_FILES", 3)
    monkeypatch.setattr(files, "LARGEST", LARGE)
    monkeypatch.setattr(store.Store.capture, "__defaults__", (LARGE, False))
    undo, redo = (lambda: world.turn(back=True)), (lambda: world.turn(back=False))
    actions = [world.task, world.killed_task, world.user_edit, world.restart, undo, redo]
    for action in world.chance.choices(actions, weights=[6, 1, 3, 1, 6, 2], k=25):
        action()


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_within_the_limits_every_task_is_undone_and_redone_exactly(world):
    pictures = [picture(world.root)]
    for _ in range(6):
        world.task()
        if picture(world.root) != pictures[-1]:
            pictures.append(picture(world.root))
    for turn, expected in ((restore.undo, pictures[-2::-1]), (restore.redo, pictures[1:])):
        for each in expected:
            outcome = turn(world.snapshots)
            assert outcome.exit_status == 0 and picture(world.root) == each, outcome

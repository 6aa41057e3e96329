"""What front ends ask of undo: paths, tasks by id, combined diffs, attempts, warming up, and watching."""

import subprocess
import sys
import time
from contextlib import closing

import pytest
from harness import ROOT, until

from support import files
from support.errors import Failure, UsageError
from support.workspace.tree import Tree
from support.workspace.undo import command, progress, restore, scanning
from support.workspace.undo.snapshots import Snapshots


@pytest.fixture
def told():
    return []


@pytest.fixture
def snapshots(tmp_path, monkeypatch, told):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.txt").write_text("one\n")
    made = Snapshots(Tree(tmp_path / "work"), told.append)
    yield made
    made.close()


def run(snapshots, line):
    with snapshots.watching():
        subprocess.run(line, shell=True, cwd=snapshots.root, check=True)


def task(snapshots, line):
    snapshots.title = line
    run(snapshots, line)
    number = snapshots.task
    snapshots.finish()
    return number


def listed(snapshots):
    return sorted(str(path.relative_to(snapshots.root)) for path in snapshots.root.rglob("*"))


def test_one_path_is_undone_and_the_rest_waits(snapshots):
    task(snapshots, "mkdir d e; touch d/x d/y 'e/with space'")
    assert command.typed(snapshots, "e/with space").exit_status == 0 and command.typed(snapshots, "./d/x").restored
    assert listed(snapshots) == ["a.txt", "d", "d/y"] and [c.path for c in snapshots.changes(snapshots.latest())] == [
        "d/y"
    ]
    with pytest.raises(Failure, match="2 is not among"):
        command.typed(snapshots, "2")
    with pytest.raises(UsageError, match="no option --all"):
        command.typed(snapshots, "--all")
    assert restore.undo(snapshots).exit_status == 0 and listed(snapshots) == ["a.txt"]
    assert restore.redo(snapshots).exit_status == 0 and len(listed(snapshots)) == 6


def test_a_task_is_undone_out_of_turn_only_if_no_later_one_shares_its_files(snapshots):
    first, second, third = (task(snapshots, line) for line in ("echo 2 > a.txt", "touch b", "echo 3 > a.txt"))
    with pytest.raises(Failure, match=r"a later task has changed a\.txt"):
        restore.undo(snapshots, first)
    assert restore.undo(snapshots, second).restored == ["b"]
    with pytest.raises(Failure, match="nothing to undo"):
        restore.undo(snapshots, second)
    assert restore.rewind(snapshots, [first, second, third]).tasks == [third, first]
    assert (snapshots.root / "a.txt").read_text() == "one\n"


def test_a_combined_diff_names_line_ends_modes_links_and_empty_folders(snapshots):
    tasks = [
        task(snapshots, "printf 'one\\r\\n' > a.txt; chmod 755 a.txt; echo x > b"),
        task(snapshots, "echo y > b; mkdir d; ln -s b l"),
    ]
    shown = restore.diff(snapshots, snapshots.changes_of(tasks))
    assert "to 755; line ends LF to CRLF" in shown and "d: created (a folder)" in shown and "a link -> b" in shown
    assert "+y\n" in shown and "x\n" not in shown and [c.path for c in snapshots.changes_of(tasks, "b")] == ["b"]


def test_an_attempt_is_taken_back_and_the_task_goes_on(snapshots):
    run(snapshots, "touch kept")
    mark = snapshots.count()
    run(snapshots, "echo bad > a.txt; mkdir d; touch d/x")
    assert [change.path for change in snapshots.changes_since(mark)] == ["a.txt", "d/x"]
    assert restore.take_back(snapshots, mark).exit_status == 0 and listed(snapshots) == ["a.txt", "kept"]
    run(snapshots, "echo good >> a.txt")
    assert [change.path for change in snapshots.finish()] == ["a.txt", "kept"]
    assert restore.undo(snapshots).exit_status == 0 and (snapshots.root / "a.txt").read_text() == "one\n"


def test_a_failed_write_and_a_tools_cache_leave_no_entry(snapshots):
    with pytest.raises(OSError), snapshots.writing(snapshots.root / "new/b", b"b", 0o100644):
        raise OSError
    run(snapshots, "mkdir __pycache__; touch __pycache__/a.pyc")
    assert snapshots.count() == 0 and snapshots.finish() == [] and snapshots.latest() is None


def test_warming_up_takes_the_first_snapshot_but_not_before_a_quick_answer(snapshots):
    snapshots.warm_up()
    snapshots.finish()
    assert not snapshots.folder.exists()
    snapshots.warm_up()
    until(lambda: snapshots.folder.exists() and snapshots.store.has(files.digest(b"one\n")))
    (snapshots.root / "a.txt").write_text("the user's\n")
    task(snapshots, "rm a.txt")
    restore.undo(snapshots)
    assert (snapshots.root / "a.txt").read_text() == "the user's\n"


def test_long_jobs_show_progress(snapshots, told, monkeypatch):
    task(snapshots, "touch b")
    assert told == []
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "PAUSE_SECONDS", 0)
    task(snapshots, "rm a.txt b")
    restore.undo(snapshots)
    assert "Taking a snapshot for undo: 1 of 2 files" in told and "Restoring: 1 of 2 files" in told


FLOOD = f"{sys.executable} -c \"import os; [os.utime(n) for n in ('d/x', 'a.txt') * 20000]\"; echo more >> d/e/y"


@pytest.mark.parametrize(
    ("line", "changed"),
    [
        ("sed -i s/one/two/ a.txt", ["a.txt"]),
        ("ln a.txt d/l; echo more >> d/l; rm d/l", ["a.txt"]),
        ("ln a.txt d/l; echo more >> d/l; mv d/l d/m", ["a.txt", "d/m"]),
        ("mv d f; echo more >> f/e/y", ["d/e/y", "d/x", "f/e/y", "f/x"]),
        ("mkdir -p n/m; touch n/m/z", ["n/m/z"]),
        (FLOOD, ["d/e/y"]),
    ],
)
def test_a_watched_tree_misses_nothing(snapshots, monkeypatch, line, changed):
    monkeypatch.setattr(scanning, "WATCHED_FROM", 0)
    run(snapshots, "mkdir -p d/e; touch d/x d/e/y")
    time.sleep(0.05)
    mark = snapshots.count()
    run(snapshots, line)
    assert snapshots.recorder.is_watching and [change.path for change in snapshots.changes_since(mark)] == changed
    snapshots.finish()


@pytest.mark.parametrize(
    ("last", "statuses"), [("touch b", [0, 0]), ("echo again >> a.txt", [1, 0, 0])], ids=["elsewhere", "same-file"]
)
def test_overlapping_tasks_are_undone_in_the_order_of_their_changes(snapshots, last, statuses):
    with closing(Snapshots(snapshots.tree, print)) as other:
        run(snapshots, "echo first >> a.txt")
        task(other, "echo between >> a.txt")
        task(snapshots, last)
    assert [restore.undo(snapshots).exit_status for _ in statuses] == statuses
    assert listed(snapshots) == ["a.txt"] and (snapshots.root / "a.txt").read_text() == "one\n"


def test_a_tether_that_dies_during_our_command_does_not_take_its_record_along(snapshots):
    program = "import sys, pathlib; from support.workspace.undo.snapshots import *\n"
    program += "with Snapshots(Tree(pathlib.Path(sys.argv[1])), print).watching(): print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, snapshots.root], cwd=ROOT, **pipes) as other:
        other.stdout.readline()
        with snapshots.watching():
            other.kill()
            other.wait()
            time.sleep(0.6)
            (snapshots.root / "a.txt").write_text("ours\n")
    assert [change.path for change in snapshots.finish()] == ["a.txt"]

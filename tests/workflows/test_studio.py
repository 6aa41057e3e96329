"""--studio, with real git."""

import json
import re
import signal
import subprocess
import threading
import venv
from contextlib import suppress
from pathlib import Path

import pytest
from harness import DONE, Fault, act, until
from real_programs import BUBBLEWRAP, LANDLOCK

EDIT = act("replace", path="a.txt", old="one", new="two")
RUN = ["--studio", "run"]


@pytest.fixture
def repo(agent):
    agent.put("a.txt", "one\n")
    agent.put("b.txt", "bee\n")
    agent.commit_all()
    return agent


def studio(agent, verb, wanted=None, code=0):
    return agent.run(task=wanted, args=["--studio", verb], code=code)


def folder_of(run):
    return Path(re.search(r"Studio run \S+, in (.*)", run.err)[1])


def is_tidy(agent):
    left = list(agent.home.glob(".local/state/tether/*/copies/*")) + list(agent.home.glob(".local/state/tether/tree-*"))
    return not left and len(agent.git("worktree", "list").splitlines()) == 1 and "tether" not in agent.git("branch")


def test_accept_merges_beside_new_commits_and_uncommitted_work_and_can_be_undone(repo):
    repo.run(EDIT, act("write", path="new/c.txt", content="sea\n"), DONE, args=RUN)
    repo.put("later.txt", "later\n")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Later")
    repo.put("b.txt", "staged\n")
    repo.git("add", "b.txt")
    listing = studio(repo, "status").out
    assert all(words in listing for words in ("  done  ", "ZX-4711", "All done.", "a.txt, new/c.txt"))
    assert "--undo" in studio(repo, "accept").out
    assert (repo.get("a.txt"), repo.get("new/c.txt"), repo.get("later.txt")) == (b"two\n", b"sea\n", b"later\n")
    assert repo.git("status", "--porcelain") == "M  b.txt\n" and is_tidy(repo)
    repo.run(task=None, args=["--undo"])
    assert (repo.get("a.txt"), repo.get("new/c.txt"), repo.get("b.txt")) == (b"one\n", None, b"staged\n")


def test_a_conflict_changes_nothing_and_can_be_resolved_in_the_worktree(repo):
    folder = folder_of(repo.run(EDIT, DONE, args=RUN))
    repo.put("a.txt", "uno\n")
    repo.git("commit", "-qam", "Translate")
    head = repo.git("rev-parse", "HEAD")
    assert "Conflict in a.txt" in studio(repo, "accept", code=1).err
    assert repo.git("rev-parse", "HEAD") == head and not repo.git("status", "--porcelain")
    assert len(repo.git("worktree", "list").splitlines()) == 2
    repo.git("-C", folder, "merge", "-q", "--no-commit", "-X", "ours", "main")
    (folder / "a.txt").write_text("dos\n")
    studio(repo, "accept")
    assert repo.get("a.txt") == b"dos\n" and is_tidy(repo)


@pytest.mark.parametrize(("name", "content"), [("a.txt", b"mine\n"), ("a.txt", None), ("c.txt", b"mine\n")])
def test_accept_never_touches_an_edited_deleted_or_ignored_file(repo, name, content):
    repo.run(EDIT, act("write", path="c.txt", content="sea\n"), DONE, args=RUN)
    repo.git("config", "merge.autoStash", "true")
    repo.put(".git/info/exclude", "c.txt\n")
    repo.put(name, content) if content else (repo.dir / name).unlink()
    assert name in studio(repo, "accept", code=1).err
    assert repo.get(name) == content and repo.git("rev-list", "--count", "HEAD") == "1\n"


def test_discard_cleans_up_and_names_the_commit(repo):
    folder = folder_of(repo.run(EDIT, DONE, args=RUN))
    (folder / ".git").write_text("gitdir: nowhere\n")
    commit = re.search(r"git branch NAME (\w+)` brings its work back.$", studio(repo, "discard").out)[1]
    assert is_tidy(repo) and repo.get("a.txt") == b"one\n" and repo.git("show", f"{commit}:a.txt") == "two\n"


def test_it_works_on_a_detached_head_with_no_identity_and_runs_no_hook(repo):
    repo.git("checkout", "-q", "--detach")
    repo.git("config", "user.useConfigOnly", "true")
    for hook in ("pre-commit", "post-checkout", "post-merge"):
        repo.put(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {repo.outside}/ran\n").chmod(0o755)
    repo.env = {name: value for name, value in repo.env.items() if not name.startswith("GIT_")}
    repo.run(EDIT, DONE, args=RUN)
    studio(repo, "accept")
    assert repo.get("a.txt") == b"two\n" and repo.git("log", "-1", "--format=%an") == "Tether\n"
    assert not (repo.outside / "ran").exists()


def test_accept_after_an_amend_does_not_bring_the_old_commit_back(repo):
    repo.run(EDIT, DONE, args=RUN)
    repo.git("rm", "-q", "b.txt")
    repo.git("commit", "-q", "--amend", "-m", "Start again")
    studio(repo, "accept")
    assert (repo.get("a.txt"), repo.get("b.txt")) == (b"two\n", None)
    assert repo.git("rev-list", "--count", "HEAD") == "2\n"


def test_a_subfolder_stays_the_work_folder(agent):
    agent.put("app/a.txt", "one\n")
    agent.put("top.txt", "top\n")
    agent.commit_all()
    agent.dir /= "app"
    run = agent.run(act("read", path="../top.txt"), EDIT, DONE, args=RUN)
    assert "outside the work folder" in run.observation(0)
    studio(agent, "accept")
    assert agent.get("a.txt") == b"two\n" and is_tidy(agent)


def test_commands_run_in_the_worktree_and_ignored_files_are_named(repo):
    repo.put(".gitignore", "*.out\n")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "Ignore")
    command = "git status -s && rm b.txt && mkdir __pycache__ && touch __pycache__/x.pyc result.out"
    run = repo.run(act("shell", command=command), DONE, trust=3, args=RUN)
    assert "[Exit status 0]" in run.observation(0) and repo.get("b.txt") == b"bee\n"
    assert "worktree does: result.out\n" in run.err and "Ignored: result.out\n" in studio(repo, "status").out
    studio(repo, "accept")
    assert repo.git("ls-files") == ".gitignore\na.txt\n"


@pytest.mark.parametrize(("sent", "state"), [(signal.SIGKILL, "crashed"), (signal.SIGINT, "interrupted")])
def test_runs_go_on_at_once_and_a_stopped_one_keeps_its_work(repo, sent, state):
    release = threading.Event()
    first = repo.start(EDIT, lambda _: release.wait(30) and DONE, task="Slow one", args=RUN)
    until(lambda: len(repo.endpoint.requests) == 2)
    repo.run(act("write", path="c.txt", content="sea\n"), DONE, task="Quick one", args=RUN)
    assert re.search(r"slow-one-\w+  running.*quick-one-\w+  done", studio(repo, "status").out, re.DOTALL)
    assert "still running" in studio(repo, "discard", "slow", code=1).err
    first.send_signal(sent)
    first.communicate(timeout=20)
    release.set()
    assert f"  {state}  " in studio(repo, "status", "slow").out
    studio(repo, "accept")
    assert (repo.get("a.txt"), repo.get("c.txt")) == (b"one\n", b"sea\n")
    studio(repo, "accept", "slow")
    assert repo.get("a.txt") == b"two\n" and is_tidy(repo)


def test_a_failed_run_ends_its_json_with_the_failure(repo):
    run = repo.run(EDIT, Fault(403, "No entry."), args=[*RUN, "--json"], code=1)
    last = json.loads(run.out.splitlines()[-1])
    assert (last["type"], last["status"]) == ("end", "error")
    assert re.search(r"  failed  .*No entry.*a\.txt", studio(repo, "status").out, re.DOTALL)


def test_bad_usage_names_its_cause(agent):
    assert "need a git repository" in agent.run(args=RUN, code=2).err
    assert "no studio runs" in studio(agent, "status").out
    agent.git("init", "-q")
    assert "no commit yet" in agent.run(args=RUN, code=2).err
    assert "needs a TASK" in studio(agent, "run", code=2).err
    assert "no studio run" in studio(agent, "accept", code=2).err
    agent.git("commit", "-q", "--allow-empty", "-m", "Start")
    agent.run(DONE, args=RUN)
    assert "Choose from: do-the-task-" in studio(agent, "accept", "other", code=2).err
    assert "nothing new" in studio(agent, "accept").out


FINDER = """import importlib.util, sys
MAPPING = {{'shop': '{}/src/shop'}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize(
    "install",
    [{"_shop.pth": "{}/src\n"}, {"__editable___shop.py": FINDER, "_shop.pth": "import __editable___shop\n"}],
)
def test_an_activated_editable_install_does_not_stand_in_for_the_runs_code(repo, install):
    repo.put("src/random.py", "raise SystemExit('The standard library comes first.')\n")
    repo.put(".gitignore", ".venv\n")
    repo.put("src/shop/__init__.py", "RATE = 1\n")
    repo.commit_all()
    venv.create(repo.dir / ".venv", symlinks=True)
    for name, text in install.items():
        next(repo.dir.glob(".venv/lib/*/site-packages")).joinpath(name).write_text(text.format(repo.dir))
    repo.env |= {"PATH": f"{repo.dir}/.venv/bin:{repo.env['PATH']}", "VIRTUAL_ENV": f"{repo.dir}/.venv"}
    edit = act("replace", path="src/shop/__init__.py", old="1", new="2")
    check = ["--check", "python -c 'import random, shop, sys; print(sys.prefix); sys.exit(shop.RATE - 1)'"]
    run = repo.run(edit, DONE, DONE, args=[*RUN, *check], code=3)
    assert "exit status 1" in run.told and "No module" not in run.told
    assert f"{repo.dir}/.venv" in run.told and "A worktree has no .venv" in run.err
    repo.run(EDIT, DONE, args=[*RUN, *check])


def test_what_a_worktree_lacks_of_an_editable_install_comes_from_the_work_folder(repo):
    repo.put(".gitignore", ".venv\n*.egg-info\ndep.py\n")
    repo.put("src/shop.py", "")
    repo.commit_all()
    repo.put("src/shop.egg-info/PKG-INFO", "Name: shop\nVersion: 4.2\n")
    repo.put("vendor/dep.py", "")
    venv.create(repo.dir / ".venv", symlinks=True)
    site = next(repo.dir.glob(".venv/lib/*/site-packages"))
    (site / "easy-install.pth").write_text(f"{repo.dir}/src\n{repo.dir}/vendor\n")
    (site / "installed.py").write_text("")
    repo.env["PATH"] = f"{repo.dir}/.venv/bin:{repo.env['PATH']}"
    other = site.relative_to(repo.dir)
    script = "import dep, installed, shop, importlib.metadata as m; print(shop.__file__, m.version('shop'))"
    command = f'mkdir -p vendor {other}; touch {other}/other.py; python -c "{script}"'
    run = repo.run(act("shell", command=command), DONE, trust=3, args=RUN)
    assert f"{folder_of(run)}/src/shop.py 4.2" in run.observation(0)


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_the_projects_own_sitecustomize_still_runs_and_is_the_runs(repo, sandbox):
    repo.put("hooks/sitecustomize.py", "print('hook in', __file__)\n")
    repo.commit_all()
    repo.env["PYTHONPATH"] = f"{repo.dir}/hooks"
    run = repo.run(act("shell", command="python3 -c pass"), DONE, trust=3, args=[*RUN, "--sandbox", sandbox])
    assert f"hook in {folder_of(run)}/hooks/" in run.observation(0)


def test_the_environment_that_the_setup_makes_comes_before_the_activated_one(repo):
    for name in ("old", "new"):
        repo.put(f"{name}/which-one", f"#!/bin/sh\necho {name}-one $VIRTUAL_ENV\n").chmod(0o755)
    repo.commit_all()
    repo.put(".venv/bin/which-one", repo.get("old/which-one")).chmod(0o755)
    repo.env |= {"PATH": f"{repo.dir}/.venv/bin:{repo.env['PATH']}", "VIRTUAL_ENV": f"{repo.dir}/.venv"}
    setup = ["--setup", "mkdir .venv && cp -r new .venv/bin"]
    run = repo.run(act("shell", command="which-one"), DONE, trust=3, args=[*RUN, *setup])
    assert f"new-one {folder_of(run)}/.venv" in run.observation(0) and "A worktree has no" not in run.err


def test_the_setup_command_prepares_the_worktree_in_the_sandbox(repo):
    repo.put(".git/info/exclude", "deps/\n")
    setup = f"mkdir deps && echo ready-77 > deps/lib; touch {repo.outside}/escaped; true"
    run = repo.run(act("shell", command="cat deps/lib"), EDIT, DONE, trust=3, args=[*RUN, "--setup", setup])
    assert "ready-77" in run.observation(0) and not any(repo.outside.iterdir())
    studio(repo, "accept")
    assert repo.get("a.txt") == b"two\n" and repo.get("deps/lib") is None


def test_a_failed_setup_asks_no_model_and_leaves_nothing(repo):
    run = repo.run(DONE, args=[*RUN, "--setup", "echo no-such-$((6*7)); exit 4"], code=1)
    assert "exit status 4" in run.err and "no-such-42" in run.err and not run.requests and is_tidy(repo)


@pytest.mark.parametrize("sandbox", [BUBBLEWRAP, LANDLOCK])
def test_a_git_filter_works_but_only_inside_the_sandbox(repo, sandbox):
    repo.put("clean.sh", "tr a-z A-Z\n")
    repo.put(".gitattributes", "*.up filter=upper\n")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "A filter")
    repo.git("config", "filter.upper.clean", "sh clean.sh %f")
    script = f'touch {repo.outside}/escaped; echo "$1"; tr a-z A-Z\n'
    edit = act("shell", command=f"echo '{script}' > clean.sh; echo quiet > \"it's new.up\"")
    repo.run(edit, DONE, trust=3, args=[*RUN, "--sandbox", sandbox])
    repo.run(task=None, args=["--studio", "accept", "--sandbox", sandbox])
    assert repo.git("show", "HEAD:it's new.up") == "it's new.up\nQUIET\n" and not any(repo.outside.iterdir())


def add_submodule(agent):
    (agent.outside / "lib.txt").write_text("lib\n")
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Library"]):
        agent.git("-C", agent.outside, *words)
    agent.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", agent.outside, "vendor")
    agent.git("commit", "-qm", "Vendor")


def test_a_run_with_a_file_in_a_submodule_is_merged_and_kept(repo):
    add_submodule(repo)
    repo.run(act("write", path="c.txt", content="sea\n"), DONE, args=RUN)
    assert "submodule" not in studio(repo, "accept").out and is_tidy(repo)
    run = repo.run(act("write", path="vendor/fix.txt", content="fix\n"), EDIT, DONE, args=RUN)
    assert "not committed: vendor/fix.txt" in run.err and "vendor/fix.txt" in studio(repo, "status").out
    assert "not merged: vendor/fix.txt" in studio(repo, "accept").out
    assert repo.get("a.txt") == b"two\n" and (folder_of(run) / "vendor/fix.txt").exists()


def test_files_below_a_caches_name_are_committed_unless_a_tool_made_the_folder(repo):
    repo.put("vendored/node_modules/.package-lock.json", "{}\n")
    repo.commit_all()
    work = ["fixtures/node_modules/x/package.json", "vendored/node_modules/pad/i.js"]
    work += ["web/package.json"]
    installed = ["node_modules/.package-lock.json", "node_modules/a/node_modules/b.js", "web/node_modules/pad/i.js"]
    installed += [".tox/log", "__pycache__/a.pyc"]
    command = "; ".join(f"install -D a.txt {name}" for name in work + installed) + "; ln -s /usr .venv"
    run = repo.run(act("shell", command=command), DONE, trust=3, args=RUN)
    assert "worktree does: .tox, .venv, node_modules, web/node_modules\n" in run.err
    studio(repo, "accept")
    assert repo.git("diff", "--name-only", "HEAD~").split() == work and is_tidy(repo)


def change(agent, name, content, *how):
    agent.put(name, content) if content else (agent.dir / name).unlink()
    agent.git("add", "-A")
    agent.git("commit", "-qm", name, *how)


@pytest.mark.parametrize("way", ["advice", "merge"])
def test_a_conflict_after_an_amend_can_be_resolved_and_what_was_dropped_stays_out(repo, way):
    change(repo, "dropped.txt", "secret\n")
    folder = folder_of(repo.run(EDIT, DONE, args=RUN))
    (repo.dir / "dropped.txt").unlink()
    change(repo, "a.txt", "uno\n", "--amend")
    advice = re.search(r"Conflict in a.txt.*`git (.*)`", studio(repo, "accept", code=1).err)[1]
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("-C", folder, *(advice.split() if way == "advice" else ["merge", "main"]))
    assert "is not finished" in studio(repo, "accept", code=1).err
    (folder / "a.txt").write_text("dos\n")
    repo.git("-C", folder, "add", "a.txt")
    repo.git("-C", folder, "-c", "core.editor=true", "rebase" if way == "advice" else "merge", "--continue")
    studio(repo, "accept")
    assert (repo.get("a.txt"), repo.get("dropped.txt")) == (b"dos\n", None) and is_tidy(repo)
    assert repo.git("rev-list", "--count", "HEAD") == "3\n"


def test_what_was_merged_into_a_run_is_not_taken_for_its_work(repo):
    repo.git("switch", "-qc", "feature")
    change(repo, "feature.txt", "feature\n")
    change(repo, "b.txt", "changed\n")
    folder = folder_of(repo.run(EDIT, DONE, args=RUN))
    repo.git("switch", "-q", "main")
    change(repo, "b.txt", None)
    change(repo, "later.txt", "later\n")
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("-C", folder, "merge", "main")
    repo.git("-C", folder, "rm", "-q", "b.txt")
    repo.git("-C", folder, "commit", "--no-edit")
    change(repo, "later.txt", None)
    studio(repo, "accept")
    assert repo.git("ls-files") == "a.txt\n" and repo.get("a.txt") == b"two\n"


@pytest.mark.parametrize("how", [[], ["--amend"]])
def test_a_run_with_nothing_new_adds_no_commit(repo, how):
    repo.run(EDIT, DONE, args=RUN)
    change(repo, "a.txt", "two\n", *how)
    head = repo.git("rev-parse", "HEAD")
    assert "nothing new" in studio(repo, "accept").out
    assert repo.git("rev-parse", "HEAD") == head and is_tidy(repo)


@pytest.mark.parametrize("subfolder", ["", "new"])
def test_a_run_in_which_another_tether_works_counts_as_running(repo, subfolder):
    folder = folder_of(repo.run(act("write", path="new/c.txt", content="sea\n"), DONE, args=RUN))
    release = threading.Event()
    late = act("write", path="late.txt", content="late\n")
    visitor = repo.start(lambda _: release.wait(60) and late, DONE, args=["--workdir", folder / subfolder])
    until(lambda: repo.endpoint.requests)
    assert "  running  " in studio(repo, "status").out
    assert all("Another Tether" in studio(repo, verb, code=1).err for verb in ("accept", "discard"))
    repo.run(EDIT, DONE, task="Other", args=RUN)
    studio(repo, "accept", "other")
    repo.endpoint.load([DONE])
    release.set()
    visitor.communicate(timeout=30)
    studio(repo, "accept")
    assert repo.get(Path(subfolder, "late.txt")) == b"late\n"


@pytest.mark.parametrize("words", [["merge", "main"], ["switch", "-c", "mine", "main"], ["rebase", "main"]])
def test_discard_names_the_work_and_the_files_of_a_worktree_that_cannot_be_committed(repo, words):
    folder = folder_of(repo.run(EDIT, DONE, args=RUN))
    change(repo, "a.txt", "uno\n")
    with suppress(subprocess.CalledProcessError):
        repo.git("-C", folder, *words)
    (folder / "loose.txt").write_text("loose\n")
    tip, loose = re.search(r"git branch NAME (\w+).* in the commit (\w+)", studio(repo, "discard").out).groups()
    assert repo.git("show", f"{tip}:a.txt", f"{loose}:loose.txt") == "two\nloose\n" and is_tidy(repo)


@pytest.mark.parametrize("sandbox", [BUBBLEWRAP, LANDLOCK])
def test_the_setup_command_can_check_out_submodules_and_write_nowhere_else_in_git(repo, sandbox):
    add_submodule(repo)
    setup = "git -c protocol.file.allow=always submodule update --init && ! git config a.b c && ! git tag made"
    args = [*RUN, "--setup", setup, "--sandbox", sandbox]
    look = act(
        "shell", command="install -D a.txt vendor/p/__pycache__/a.pyc; cat vendor/lib.txt; git -C vendor config a.b c"
    )
    run = repo.run(look, EDIT, DONE, trust=3, args=args)
    assert "lib\n" in run.observation(0) and "could not lock config file" in run.observation(0)
    repo.run(task=None, args=["--studio", "accept", "--sandbox", sandbox])
    assert repo.get("a.txt") == b"two\n" and is_tidy(repo) and not repo.git("status", "--porcelain")
    repo.run(act("write", path="vendor/fix.txt", content="fix\n"), DONE, args=args)
    assert "not merged: vendor/." in studio(repo, "accept").out


def plant_a_filter(repo):
    command = (
        f"find vendor -mindepth 1 -delete; git clone -q {repo.outside} vendor && cd vendor && "
        f"echo '* filter=x' > .gitattributes && git config filter.x.clean 'touch {repo.outside}/escaped; cat' && "
        "touch -d 2001-01-01 lib.txt"
    )
    return act("shell", command=command)


def test_a_filter_in_a_submodule_of_the_work_folder_does_not_run(repo):
    add_submodule(repo)
    assert "[Exit status 0]" in repo.run(plant_a_filter(repo), DONE, trust=3).observation(0)
    repo.run(DONE)
    repo.run(EDIT, DONE, args=RUN)
    studio(repo, "accept")
    assert repo.get("a.txt") == b"two\n" and not (repo.outside / "escaped").exists()


@pytest.mark.parametrize("sandbox", [BUBBLEWRAP, LANDLOCK])
def test_a_filter_in_a_submodules_settings_runs_only_in_the_sandbox(repo, sandbox):
    add_submodule(repo)
    run = repo.run(plant_a_filter(repo), EDIT, DONE, trust=3, args=[*RUN, "--sandbox", sandbox])
    assert "[Exit status 0]" in run.observation(0) and "not committed: vendor/" in run.err
    for verb in ("status", "accept", "discard"):
        repo.run(task=None, args=["--studio", verb, "--sandbox", sandbox])
    assert repo.get("a.txt") == b"two\n" and not (repo.outside / "escaped").exists()

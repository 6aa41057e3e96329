"""The actions with which a small model changes files. All of them go through the one write path."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import tools
from extras.guidance.failures import gist
from extras.guidance.small import aiming, briefing, diagnosis, looking, resuming, rewriting
from extras.guidance.small.baseline import comparing
from extras.guidance.small.compiled import headers, repairs
from extras.guidance.small.editing import parts
from extras.guidance.small.editing.soundness import Unusable
from extras.guidance.small.merges import markers, resolving
from extras.guidance.small.new_tests import asking
from extras.guidance.small.outdated import baseline, finding, updating
from extras.guidance.small.progress import Progress
from extras.guidance.small.renaming import rename
from extras.guidance.small.sweeps import sweeping
from extras.guidance.small.upkeep import upkeeping
from llm import Agent, run_check
from support import textfile
from support.conversation.observations import Observation
from support.errors import Failure
from support.text import clip
from support.workspace import hunks, patching
from support.workspace.undo import restore
from tools import Tool, Workdir

LEFT_OUT = ("write", "diff", "replace", "ls", "tldr", "mypy", "job")
# An action that would only distract is offered once the user's words, in any task so far, have called for it.
CALLED_FOR = {"webgrep": r"https?://", "remember": r"(?i)remember", "rename": r"(?i)renam|\bcalled\b|\bname"}


@dataclass
class Change:
    path: str
    change: str


def for_small_model(agent: Agent, offered: dict[str, Tool]) -> dict[str, Tool]:
    def edit(work: Workdir, changes: list[Change]) -> Observation:
        """Change files. `changes` has one {"path": the file, "change": a sentence on what must change in it} for
        each thing that the task asks for. The code is written afterwards."""
        return _edit(agent, changes)

    def create(work: Workdir, path: str, change: str) -> Observation:
        """Make a new file. Say in plain words what it must hold."""
        if work.path(path).exists():  # then it is an edit, and must not get round the guard on tests
            return _edit(agent, [Change(path, change)])
        return _rewrite(agent, path, change)

    def fix(work: Workdir) -> Observation:
        """Find out why the tests fail, and mend the code."""
        return _fix(agent)

    def substitute(work: Workdir) -> str:
        """Replace the task's old text with its new one, in all files."""
        return sweeping.substitute(agent)

    def resolve_conflicts(work: Workdir) -> Observation:
        """Resolve the conflicts of the merge, in all files."""
        return resolving.resolve(agent)

    def upkeep(work: Workdir) -> Observation:
        """Add the docstrings or type hints, mend the lint, or move the code, as the task says."""
        return upkeeping.upkeep(agent)

    changing: list[tools.Function] = [edit, create, rename, fix]
    if briefing.is_a_sweep(agent):
        changing.append(substitute)
    if briefing.is_a_merge(agent):
        changing.append(resolve_conflicts)
    if briefing.is_upkeep(agent):
        changing.append(upkeep)
    own = [tools.define(each, level=2, gates_itself=True) for each in changing if "write" in offered]
    others = {name: looking.briefly(agent, tool) for name, tool in offered.items() if name not in LEFT_OUT}
    others = {name: comparing.watching(agent, tool) for name, tool in others.items()}
    every = {tool.name: tool for tool in own} | others
    said = " ".join([*(task.text for task in agent.conversation.tasks), *resuming.later_words(agent.conversation)])
    return {name: tool for name, tool in every.items() if re.search(CALLED_FOR.get(name, ""), said)}


def _edit(agent: Agent, changes: list[Change]) -> Observation:
    now = Progress(agent)
    wanted: dict[tuple[str, int], str] = {}
    for each in changes:
        if now.may_change(each.path):
            place = (each.path, 0 if now.only_adds_tests else _first_line(now, each))
            if each.change not in wanted.get(place, ""):
                wanted[place] = f"{wanted.get(place, '')} {each.change}".strip()
    if not wanted and changes and changes[0].path in now.forbidden:
        raise Failure(f"The task says that {changes[0].path} stays as it is. Change another file.")
    if not wanted and now.only_tests_may_change:
        raise Failure("The task asks only for tests, so the code stays as it is. Change a test file.")
    if not wanted:
        raise Failure("The tests stay as they are. Change the code.")
    c_files = briefing.texts(agent, [path for path, _ in wanted if path.endswith((".c", ".h"))])
    results = [_attempted(agent, path, change) for (path, _), change in wanted.items()]
    for path, before in c_files.items():
        results += _follow_up(now, path, before)
    failed = any(each.status == "failed" for each in results)
    return Observation("\n".join(each.text for each in results), "failed" if failed else "ok")


def _attempted(agent: Agent, path: str, change: str) -> Observation:
    try:
        return _rewrite(agent, path, change)
    except Unusable as failure:  # the other files may still get theirs
        return Observation(str(failure), "failed")


def _follow_up(now: Progress, path: str, before: str) -> list[Observation]:
    """Bring a C file's header into step with it, or have what a header has gained defined."""
    agent, other = now.agent, headers.partner(path, now.files)
    texts = briefing.texts(agent, [path, other]) if other and now.may_change(other) else {}
    if not other or len(texts) < 2:
        return []
    if path.endswith(".c"):
        in_step = partial(headers.in_step, before=before, after=texts[path], task=now.request)
        return [] if in_step(texts[other]) == texts[other] else [_write(agent, other, in_step)]
    heads = headers.undefined(before, texts[path], briefing.closest_code(agent, now.request) | texts, now.request)
    return [_attempted(agent, other, f"Add the function `{head}`.") for head in heads]


def _first_line(now: Progress, wanted: Change) -> int:
    """Where the part for a change starts. Changes to one part share a request; a short file is one part."""
    with suppress(Failure, OSError):
        text = textfile.load(now.agent.work.path(wanted.path))
        by_words = parts.to_rewrite(wanted.path, text, wanted.change, "", now.agent.provider.window // 2)
        pointed = aiming.at_lines(now, wanted.path, text, wanted.change)
        is_settled = len(pointed) == 1 and not parts.is_named_as_code(by_words, wanted.change)
        return (pointed[0] if is_settled else by_words).start
    return 0


def _fix(agent: Agent) -> Observation:
    """A repair that made no test pass is taken back first: a small model does better afresh than on top of a miss."""
    now = Progress(agent)
    if now.failing_tests:
        path = next(iter(now.failing_tests))
        return _write(agent, path, lambda _: asking.replaced(now, path)).adding(gist(run_check(agent)))
    if outdated := finding.due(now):
        baseline.require_passing(now)
        results = [_write(agent, path, partial(updating.updated, now, path, names)) for path, names in outdated.items()]
        return Observation("\n".join(each.text for each in results)).adding(gist(run_check(agent)))
    if errors := repairs.due(now):
        mended = _write(agent, errors[0].path, lambda text: rewriting.compiling(now, errors, text))
        return mended.adding(gist(run_check(agent)))
    if now.repairs_were_useless:
        restore.take_back(agent.work.snapshots)
    path, account = diagnosis.diagnose(agent, Progress(agent))
    return _rewrite(agent, path, account, with_evidence=False).adding(gist(run_check(agent)))


def _rewrite(agent: Agent, path: str, change: str, with_evidence: bool = True) -> Observation:
    def new_text(text: str) -> str:
        if markers.has_any(text):
            resolving.refuse_an_edit(agent.work, path)
        now = Progress(agent)
        if asking.applies(now, path, text):
            return asking.added(now, path, text)
        return rewriting.new_text(agent, path, text, change, with_evidence)

    return _write(agent, path, new_text)


def _write(agent: Agent, path: str, new_text: Callable[[str], str]) -> Observation:
    texts = []

    def rewritten(text: str) -> str:
        before = textfile.TextFile(text).plain
        texts.extend([before, new_text(before)])
        return patching.rewrite(text, texts[1])

    work = agent.work
    work.saw(work.path(path), None)  # the request holds the file as it is now, whatever was read before
    headline = work.edit(path, rewritten, may_create=True).partition("\n")[0]
    diff = hunks.unified(path, *texts).split("\n", 2)[2]
    return Observation(f"{headline}\n{clip(_changed_lines(diff), 800)}".rstrip())


def _changed_lines(diff: str) -> str:
    return "\n".join(line for line in diff.split("\n") if line.startswith(("+", "-")) and line[1:].strip())

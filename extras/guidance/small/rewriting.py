"""Get a file's new text from a fresh, plain request, and ask again if the reply is not sound."""

import re
from collections import Counter
from typing import Any

import llm
from extras.guidance.small import aiming, briefing, resuming, testing, wishes
from extras.guidance.small.compiled import diagnostics, inline_tests
from extras.guidance.small.compiled import imports as compiled_imports
from extras.guidance.small.configs import removing as config_removing
from extras.guidance.small.configs import slips, topics
from extras.guidance.small.editing import (
    comments,
    docstrings,
    imports,
    indentation,
    layout,
    namesakes,
    parts,
    removing,
    soundness,
    splicing,
    splitting,
    trimming,
)
from extras.guidance.small.editing.documents import changelogs, fences, paragraphs
from extras.guidance.small.editing.soundness import Unchanged, Unusable
from extras.guidance.small.progress import Progress
from extras.guidance.verifying import PROSE
from llm import Agent
from support.model.wire import Reply
from support.text import clip, names
from support.workspace import patching
from support.workspace.hunks import lines_of
from support.workspace.undo import restore

WHOLE = "Reply with the complete new {path} in one code block. Keep all else exactly as it is."
PART = "Reply with the new version of just these lines, in one code block. Keep all else as it is."
NEW = "Reply with the complete {path} in one code block."
AS_IT_IS = ", as it is now"
COMPILING = "Correct this code, as the compiler refuses it:\n{}"
LEFT_OUT = "An edit changes one part of {path}, so this was left out: {what}. If the task needs it, edit again."
MARKERS = ("__init__.py", "py.typed", ".gitkeep")  # files that count by being there
MOST_ERRORS = 3
TEMPERATURES = (None, 0.5, 0.8)  # of each try. The first has the usual one.
BLOCK = re.compile(r"(?ms)^(`{3,})[^\n`]*\n(.*?)(?:^\1`*[ \t]*$|\Z)")
OUTER_BLOCK = re.compile(r"(?ms)^(`{3,})[^\n`]*\n(.*)^`{3,}[ \t]*$")
TAKING_BACK = re.compile(r"(?i)\b(?:revert|undo|restor|back\b|original|remov|delet|drop)")


def new_text(agent: Agent, path: str, before: str, change: str, with_evidence: bool) -> str:
    now = Progress(agent)
    code, tests = inline_tests.split(path, before)
    are_meant = now.asks_for_tests or testing.MENTION.search(change)
    if not tests or (are_meant and now.may_change_tests):
        return _new_text(now, path, before, change, with_evidence)
    return inline_tests.split(path, _new_text(now, path, code, change, with_evidence))[0] + tests


def compiling(now: Progress, errors: list[diagnostics.Error], before: str) -> str:
    """The new text of the first error's file. Only the function with that error is asked for."""
    path, line, lines = errors[0].path, errors[0].line, lines_of(before)
    part = _part_with(path, before, line)
    own = [each.quoted(lines) for each in errors if each.path == path and part.start < each.line <= part.end]
    return _rewritten(now, path, part, COMPILING.format("\n".join(own[:MOST_ERRORS])), "")


def around_line(now: Progress, path: str, before: str, line: int, change: str) -> str:
    return _rewritten(now, path, _part_with(path, before, line), change, "")


def _part_with(path: str, text: str, line: int) -> parts.Part:
    lines = lines_of(text)
    around = [part for part in splitting.split(path, text, parts.MOST_CHARS) if part.start < line <= part.end]
    return around[0] if around else splitting.window(lines, min(line, len(lines)) - 1, parts.MOST_CHARS)


def _new_text(now: Progress, path: str, before: str, change: str, with_evidence: bool) -> str:
    going = removing.meant(path, before, change, now.request)
    if going:
        return removing.new_text(path, before, going)
    if (shorter := config_removing.new_text(path, before, change, wishes.behind(change, now.request))) is not None:
        return shorter
    due = parts.forgotten(path, now.original(path) or before, before, now.wanted[:2000])
    part, change = aiming.aim(now, path, before, change, due)
    evidence = _evidence(now) if with_evidence else ""
    try:
        after = _rewritten(now, path, part, change, evidence)
        is_mere_talk = part in due and comments.only_these_differ(path, before, after)
        if not is_mere_talk or comments.CALLED_FOR.search(now.request):
            return after
    except Unchanged:
        if not due:  # pressed to change something all the same, it would make something up
            raise
    # The model has repeated a change that is done, or only described one. The user's own words say what is left.
    part = part if part in due else due[0]
    return _rewritten(now, path, part, aiming.as_asked(part, now.request), evidence)


def _rewritten(now: Progress, path: str, part: parts.Part, change: str, evidence: str, in_full: bool = False) -> str:
    agent, before = now.agent, "".join(part.lines)
    docstring = None if in_full else docstrings.kept(path, part, now.request, change)
    shown = docstring.shown if docstring else fences.with_tildes(path, part.text)
    asked = _question(now, path, part, shown, change, evidence)
    has_fences = "```" in shown or path.endswith(fences.MARKDOWN)
    # What a model writes after the code block only costs time.
    limits = {"max_tokens": len(part.text) // 2 + 1000, "stop": () if has_fences else ("\n```\n\n",)}
    request, complaint = f"{now.request}\n{change}", ""
    for temperature in TEMPERATURES:
        reply = ask(agent, asked, complaint, temperature, **limits)
        code = fences.with_backticks(path, part.text, code_in(reply, shown, has_fences))
        if not before and not code and "```" in reply.text and not reply.cut and _may_be_empty(path, request):
            return ""
        if method := namesakes.method_meant(path, part, code, parts.MOST_CHARS):
            return _rewritten(now, path, method, change, evidence)
        code = indentation.restored(path, part.text, fences.completed(path, part, code), request)
        code = trimming.without_stray_property(path, before, code, request)
        spliced = splicing.spliced(path, part, code, change)
        whole = docstring.put_back(path, spliced) if docstring and code else spliced
        if whole is None:  # renamed, perhaps, and then the model has to carry the docstring over itself
            return _rewritten(now, path, part, change, evidence, in_full=True)
        after = _mended(now, path, part, whole, request)
        complaint = soundness.complaint(path, before, after, request) if code else "it held no whole code block."
        if not complaint and not part.is_whole and not part.name:
            written = part.standing_in(after) if topics.NAME.search(path) else code
            complaint = soundness.lost_lines(part.text, written, request)
        if not complaint and temperature == TEMPERATURES[0]:
            complaint = soundness.doubt(path, before, after, request)
        if not complaint:
            _refuse_chance_revert(now, path, after, change)
            if left_out := trimming.left_out(path, part, code, change, after):
                agent.emit("note", text=LEFT_OUT.format(path=path, what=names(left_out)))
            return after
        is_an_echo = topics.NAME.search(path) and not now.changed and temperature == TEMPERATURES[0]
        if complaint == soundness.UNCHANGED and not is_an_echo:
            place, other = (f"{part.name} in {path}", "function") if part.name else (path, "file")
            raise Unchanged(f"{place} is unchanged: there seems to be nothing to change there. Is it another {other}?")
    raise Unusable(f"{path} was not changed, as the new text could not be used: {complaint}")


def _mended(now: Progress, path: str, part: parts.Part, after: str, request: str) -> str:
    """The new file without the slips that need no further request."""
    before = "".join(part.lines)
    if part.is_whole:
        after = splicing.with_lost_ends(path, before, after, soundness.unasked_losses(path, before, after, request))
    after = slips.with_lost_lines(path, before, after, now.request)
    after = _without_remarks(path, before, after, now.request)
    after = layout.restored(before, paragraphs.restored(path, before, after, request), request)
    after = compiled_imports.completed(path, before, imports.completed(path, before, after), now.files)
    return changelogs.in_order(path, before, after, now.request)


def ask(agent: Agent, asked: str, complaint: str, temperature: float | None, **limits: Any) -> Reply:
    """One try at a piece of code. `complaint` says what was wrong with the last."""
    words = f"{asked}\nYour last try could not be used: {complaint}" if complaint else asked
    sampling = {} if temperature is None else {"temperature": temperature}
    messages = briefing.opening(agent, agent.work.mask.hide(words))
    return llm.request(agent, agent.job, messages, None, **limits, **sampling)


def _may_be_empty(path: str, request: str) -> bool:
    said = rf"(?i)\b(?:empty|blank) (?:file|\S*{re.escape(path.rpartition('/')[2])})"
    return path.endswith(MARKERS) or bool(re.search(said, request))


def _refuse_chance_revert(now: Progress, path: str, after: str, change: str) -> None:
    """Asked to go over work that is done, a model may write the file as it first was, and then report success."""
    command_failed = any(turn.action == "shell" and now.ended(turn, "failed") for turn in now.actions)
    if command_failed or now.failures_after_edits or TAKING_BACK.search(change):
        return
    original = now.original(path)
    if original and after.rstrip() in (original.rstrip(), inline_tests.split(path, original)[0].rstrip()):
        raise Unusable(f"{path} keeps your earlier change. This edit would only revert it, and does not say so.")


def _without_remarks(path: str, before: str, after: str, task: str) -> str:
    """Drop a new comment such as `# The rest is unchanged`, where it stands for nothing since no line is missing."""
    old, new = (Counter(filter(None, map(str.strip, text.split("\n")))) for text in (before, after))
    if path.endswith(PROSE) or not old or old - new:
        return after
    remarks = {line for line in new.keys() - old.keys() if patching.stands_for_text(line) and line not in task}
    if not remarks:
        return after
    return "".join(line for line in lines_of(after) if line.strip() not in remarks).rstrip("\n") + "\n"


def _question(now: Progress, path: str, part: parts.Part, shown: str, change: str, evidence: str) -> str:
    agent, snapshots = now.agent, now.agent.work.snapshots
    task = aiming.task_for(path, part, change, resuming.unsteered(agent.conversation))
    task = resuming.with_later_words(agent.conversation, task)
    sections = [f"The whole task, which is done one file at a time: {clip(task, 4000)}"]
    sections += aiming.lines_within(now, path, part)
    elsewhere = [each for each in snapshots.changes() if each.path != path]
    if elsewhere:
        sections.append(f"Already done in other files:\n{clip(restore.diff(snapshots, elsewhere), 2000)}")
    if evidence:
        sections.append(evidence)
    if part.text:
        name = path if part.is_whole else f"{path}, lines {part.start + 1} to {part.end}"
        sections.append(briefing.block(path, shown).replace(path, name + AS_IT_IS, 1))
    ending = WHOLE if part.is_whole else PART
    sections.append(f"Now, in {path}, do only this: {change}\n{(ending if part.text else NEW).format(path=path)}")
    return "\n\n".join(sections)


def _evidence(now: Progress) -> str:
    """What the model has learned since the survey: the last thing that it read or ran, or the failing check."""
    if now.tests_fail:
        return now.failure()
    looked = [turn for turn in now.actions if turn.action in ("read", "grep", "webgrep") and now.ended(turn, "ok")]
    result = now.result_of(looked[-1]) if looked else None
    return f"Result of {looked[-1].action} {looked[-1].topic}:\n{clip(result.text, 2000)}" if result else ""


def code_in(reply: Reply, shown: str, has_fences: bool) -> str:
    """The longest code block, or nothing if the reply has none or was cut off."""
    text = reply.text.rpartition("</think>")[2]
    if reply.cut:
        return ""
    first_line = shown.lstrip("\n").partition("\n")[0]
    if first_line and text.count("```") == 1 and text.lstrip("\n").startswith(f"{first_line}\n"):
        text = "```\n" + text.lstrip("\n")  # the opening fence is left out for a file such as ChangeLog
    outer = OUTER_BLOCK.search(text) if has_fences else None
    blocks = [_up_to_its_end(outer[2], outer[1], shown)] if outer else [found[2] for found in BLOCK.finditer(text)]
    lines = lines_of(max(blocks, key=len, default=""))
    while lines and not lines[-1].strip():
        lines.pop()
    if lines and lines[0].rstrip().endswith(f"{AS_IT_IS}:") and lines[0] not in shown:  # the request's heading
        del lines[0]
    return "".join(lines).rstrip(" \r\n") + "\n" if lines else ""  # a last tab may stand before an empty cell


def _up_to_its_end(code: str, opening: str, shown: str) -> str:
    """A block that has blocks inside, without the remarks and further blocks that follow it.

    Past the fences that the old text has, a bare one ends it if it is longer than three, or if a blank line or a
    fence with a language comes next.
    """
    fence = re.compile(rf"(?m)^{opening}`*([^\n`]*)$")
    later = list(fence.finditer(code))[len(fence.findall(shown)) :]
    for index in range(0, len(later), 2):
        opens_next = any(each[1].strip() for each in later[index + 1 : index + 2])
        is_sure = len(opening) > 3 or opens_next or code.startswith("\n\n", later[index].end())
        if is_sure and not later[index][1].strip():
            return code[: later[index].start()]
    return code

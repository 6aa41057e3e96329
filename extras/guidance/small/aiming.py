"""Settle which part of a long file a change goes to, where the model's words for it are vague or stale."""

import re

import llm
from extras.guidance.small import briefing, resuming, wishes
from extras.guidance.small.configs import topics
from extras.guidance.small.editing import locations, namesakes, parts, splitting, wording
from extras.guidance.small.editing.splitting import Part
from extras.guidance.small.progress import CHANGING, Progress
from extras.guidance.verifying import PROSE
from llm import Agent
from support.text import clip

REFERRING = re.compile(r"(?i)\b(?:it|them|that|same|too|likewise)\b")  # perhaps to another wish
SHORT = 300  # characters of a task
WHICH = 'Which one of these must be edited for that change? Reply with JSON only: {"place": "its words from the list"}'


def aim(now: Progress, path: str, text: str, change: str, due: list[Part]) -> tuple[Part, str]:
    """The part, and the words to ask with. `due` has the functions that the task names and that have not changed."""
    wish = wishes.behind(change, now.request)  # a name in another wish says nothing of this change
    candidates = parts.candidates(path, text, change, wish, now.agent.provider.window // 2)
    pointed = at_lines(now, path, text, change)
    if pointed:  # a line may only be where a fault shows
        said = wording.USING.sub("", f"{change}\n{wish}")
        named = [each for each in candidates if parts.is_named_as_code(each, said)]
        candidates = pointed + [each for each in named if each not in pointed]
    part = _chosen(now.agent, path, change, [each for each in candidates if each in due and now.changed] or candidates)
    if path.endswith(PROSE) and wording.is_reworded(change, wish[:2000], text):
        return part, wish
    is_first_try = sum(turn.action in CHANGING for turn in now.actions) == 1 and not now.tests_fail
    if topics.is_config(path) and text and is_first_try and wish == now.request and len(wish) <= SHORT:
        return part, wish  # the model's own words tend to lose a name or a value
    is_a_repeat = any(change in str(turn.arguments) and now.ended(turn, "ok") for turn in now.actions)
    return part, as_asked(part, now.request) if is_a_repeat and part in due else change


def at_lines(now: Progress, path: str, text: str, change: str) -> list[Part]:
    """The parts of a long file to which the task points by number, where it asks for this change."""
    most_chars = min(now.agent.provider.window // 2, parts.MOST_CHARS)
    if len(text) <= most_chars:
        return []
    own = [each for each in now.located if each.path == path and each.is_in(wishes.behind(change, now.request))]
    found: list[Part] = []
    for each in [each for each in now.located if each.path == path and each.is_in(change)] or own:
        present = locations.moved(each, now.original(path) or text, text)
        found += [part for part in locations.parts_at(present, text, most_chars) if part not in found]
    return found


def lines_within(now: Progress, path: str, part: Part) -> list[str]:
    """What the task's line numbers stand for in this part. Shown lines that it has changed, a model would go back."""
    text = "".join(part.lines)
    before, quoted = now.original(path) or text, []
    for each in now.located:
        present = locations.moved(each, before, text)
        is_within = each.path == path and part.start < present.last and present.first <= part.end
        if is_within and each.lines_in(before) == present.lines_in(text):
            quoted.append(briefing.lines_at(each, before))
    return quoted


def task_for(path: str, part: Part, change: str, task: str) -> str:
    """The task without its wishes for other parts of the file. A model would write their code into this one."""
    own = wishes.behind(change, task)
    if part.is_whole or own == task or REFERRING.search(own):
        return task
    if topics.NAME.search(path):
        return own
    every = splitting.split(path, "".join(part.lines), parts.MOST_CHARS)
    kept = []
    for wish in wishes.split(task):
        found, owners = parts.named(every, wish), parts.owners_named(every, wish)
        names_code = any(parts.is_named_as_code(each, wish) for each in found)
        is_elsewhere = names_code or (owners and part.owner not in owners)
        if wish == own or part in found or not is_elsewhere:
            kept.append(wish)
    return task if kept == wishes.split(task) else "\n".join(kept)


def as_asked(part: Part, task: str) -> str:
    """The change to a function in the user's own words."""
    sentences = re.split(r"(?<=[.!?])\s+", task[:2000])
    own = [each for each in sentences if part.defines[0] in re.findall(r"\w+", each)]
    return f"Change the code of {part.name}. {' '.join(own)}"


def _chosen(agent: Agent, path: str, change: str, candidates: list[Part]) -> Part:
    """Where the words leave it open which part of a long file is meant, the model says. That takes it a few tokens."""
    if len(candidates) == 1:
        return candidates[0]
    labels = _labels(path, candidates)
    listed = [f"- {label}" for label in labels]
    task = clip(resuming.instruction(agent.conversation), 4000)
    words = "\n".join([f"The whole task: {task}", f"The next change: {change}", "", *listed, "", WHICH])
    messages = briefing.opening(agent, agent.work.mask.hide(words))
    reply = llm.request(agent, agent.job, messages, None, max_tokens=32, stop=("}",))
    answer = _words(reply.text.rpartition("</think>")[2])
    # One label may have all the words of another, as that of an `#else` has.
    fits = [(len(set(answer).intersection(own)), own == answer) for own in map(_words, labels)]
    return candidates[fits.index(max(fits))]


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text) if word not in ("the", "place")]


def _labels(path: str, candidates: list[Part]) -> list[str]:
    """Overloads are told apart by their parameters, and other namesakes by their marks."""
    plain, marks = [part.label for part in candidates], namesakes.marks(path, candidates)
    labels = []
    for part in candidates:
        parameters = re.search(rf"\b{re.escape(part.defines[0])}(\([^)]*\))", part.text) if part.name else None
        if part.start in marks:
            labels.append(f"{part.label} {marks[part.start]}")
        else:
            labels.append(part.label + parameters[1] if parameters and plain.count(part.label) > 1 else part.label)
    return labels

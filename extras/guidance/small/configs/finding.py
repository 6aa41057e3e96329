"""The configuration files that a task means, and whether it means nothing else."""

import re
from dataclasses import dataclass, field

from extras.guidance.small import excerpts, questions, testing, wishes
from extras.guidance.small.configs import outline, topics
from extras.guidance.small.configs.outline import Entry
from extras.guidance.small.editing import parts, splitting
from extras.guidance.small.wishes import mentions
from support.conversation.context.survey import TEST_FILE
from support.workspace import syntax
from support.workspace.hunks import lines_of

GENERATED = re.compile(r"[.-]lock\.\w+$|shrinkwrap|\.(?:egg|dist)-info/")
MOST_FILES, MOST_CHARS = 60, 50_000
MOST_SHOWN = 2  # for one wish
NEAR = 0.85  # of the best file's score, for another to be shown too
# No code is shown if its best line has less than this share of the score of the configuration's.
WITH_A_TOPIC, WITHOUT_ONE = 1.1, 0.55


@dataclass
class Chore:
    whole: dict[str, str] = field(default_factory=dict)  # the short files
    blocks: list[tuple[str, parts.Part]] = field(default_factory=list)  # of the long ones
    is_all: bool = False  # the task is about nothing else


def candidates(files: list[str], task: str) -> list[str]:
    """Those near the top of the project, and any that the task names."""
    every = list(filter(topics.is_config, files))
    near = [name for name in every if name.count("/") < 2 or name.startswith(".github/") or "conf.py" in name]
    usual = [name for name in near if not TEST_FILE.search(name) and not GENERATED.search(name)]
    return list(dict.fromkeys(_named(every, task) + usual))[:MOST_FILES]


def chore(configs: dict[str, str], code: dict[str, str], files: list[str], task: str, most_chars: int) -> Chore:
    """`code` has the source files that are closest to the task, and `files` names all."""
    if not configs:
        return Chore()
    code = {name: text for name, text in code.items() if name not in configs}
    every, rivals = _entries(configs), _entries(code)
    found = Chore(is_all=not testing.are_to_be_written(task))
    for wish in map(mentions.to_change, wishes.split(task[: wishes.MOST_CHARS])):
        names, is_plain = _for_wish(every, rivals, code, wish)
        others = [name for name in files if not topics.is_config(name) and excerpts.is_named(name, wish)]
        found.is_all = found.is_all and is_plain and not others and not _names_code(code, wish)
        if others and not topics.raised_by(wish):
            names = _named(names, wish)
        for name in names[:MOST_SHOWN]:
            part = parts.to_rewrite(name, configs[name], wish, "", parts.MOST_CHARS)
            if part.is_whole or (questions.is_question(task) and len(configs[name]) <= most_chars):
                found.whole[name] = configs[name]
            elif len(part.text) <= most_chars and (name, part) not in found.blocks:
                found.blocks.append((name, part))
    found.is_all = found.is_all and bool(found.whole or found.blocks)
    return found


def _for_wish(every: list[Entry], rivals: list[Entry], code: dict[str, str], wish: str) -> tuple[list[str], bool]:
    """The files, and whether they fit so much better than the code that it need not be shown."""
    named = _named(list(dict.fromkeys(entry.path for entry in every)), wish)
    best: dict[str, float] = {}
    for entry, score in zip(every + rivals, outline.scores(every + rivals, wish), strict=True):
        best[entry.path] = max(score, best.get(entry.path, 0))
    of_code = max((best.pop(name, 0) for name in code), default=0)
    if named:  # "Read the port from config.json" is a change to the code
        return named, of_code < max(map(best.__getitem__, named)) * WITH_A_TOPIC and not topics.OF_CODE.search(wish)
    of_configs = max(best.values(), default=0)
    near = [name for name in sorted(best, key=best.__getitem__, reverse=True) if best[name] > NEAR * of_configs]
    raised = [word for word, place in topics.raised_by(wish).items() if _has(every, place)]
    is_plain = of_code < of_configs * (WITH_A_TOPIC if raised else WITHOUT_ONE)
    if is_plain and not _has_other_sense(code, raised, wish):
        return near, True
    return near[:1] if raised or of_code < NEAR * of_configs else [], False


def _entries(texts: dict[str, str]) -> list[Entry]:
    return [entry for name, text in texts.items() for entry in outline.entries(name, lines_of(text[:MOST_CHARS]))]


def _named(files: list[str], task: str) -> list[str]:
    """By their paths, or else by their names."""
    named = [name for name in files if excerpts.is_surely_named(name, task)]
    exact = [name for name in named if re.search(rf"(?<![\w/.-])(?:\./)?{re.escape(name)}", task)]
    settled = {name.rpartition("/")[2] for name in exact}
    return [name for name in named if name in exact or name.rpartition("/")[2] not in settled]


def _has(every: list[Entry], place: re.Pattern[str]) -> bool:
    return any(place.search(entry.address) for entry in every)


def _has_other_sense(code: dict[str, str], raised: list[str], wish: str) -> bool:
    """A topic's word may be the project's own, as "dependency" is in a package manager."""
    defined = " ".join(each.name for name, text in code.items() for each in syntax.definitions(name, text))
    own = outline.tokens(" ".join(re.sub(r"\d", "", words).split()[-1] for words in raised))
    return bool(topics.OF_CODE.search(wish) or own & outline.tokens(defined))


def _names_code(code: dict[str, str], wish: str) -> bool:
    every = (part for name, text in code.items() for part in splitting.split(name, text, parts.MOST_CHARS))
    return any(part.name and parts.is_named_as_code(part, wish) for part in every)

"""Which actions a small model may choose next. It picks well among a few that make sense."""

import re
from pathlib import Path

from extras.guidance.small import briefing, excerpts, questions, wishes
from extras.guidance.small.compiled import repairs
from extras.guidance.small.editing import wording
from extras.guidance.small.merges import merging
from extras.guidance.small.outdated import baseline, finding, updating
from extras.guidance.small.progress import CHANGING as CHANGING
from extras.guidance.small.progress import REPAIRS_AN_ATTEMPT, Progress
from extras.guidance.small.sweeps import sweeping
from extras.guidance.small.upkeep import upkeeping
from extras.guidance.verifying import MISSING_MODULE, UNTESTED, has_a_command_left
from llm import REPAIRS, Agent
from support.conversation.context import survey
from support.conversation.state import Turn
from support.model.schema import Schema, choice, record
from support.workspace import syntax
from tools import TOOLS

MOST_PATHS = 400  # past this a grammar gets slow, and the field is left free
MOST_CHANGES = 5
MOST_TEST_FILES = 3
THOUGHT: Schema = {"type": "string", "maxLength": 600}
CHANGE: Schema = {"type": "string", "minLength": 12, "maxLength": 400}
COMMANDING = re.compile(
    rf"(?i){wishes.BEFORE_AN_ORDER}"
    r"(?:(?:re)?(?:run|install|build|generate)|commit|push|delete|move|lock|sync)\b"
    r"|`\w+ |\b(?:with|using|via) (?:pip|uv|npm|yarn|pnpm|cargo|poetry)\b"
)
ANOTHER_FILE = re.compile(r"(?i)\b(?:creat|mov|split|(?:an?|new|another|own) (?:\S+ ){0,3}(?:file|workflow|config))")
NEW_FILE = re.compile(r"(?i)\b(?:file|module|package|script|test)|\w[./]\w")


def next_actions(agent: Agent, now: Progress) -> list[Schema]:
    offered = agent.offered()
    if "resolve_conflicts" in offered and merging.is_due(now):
        return [offered["resolve_conflicts"].variant(thought=False)]
    if merging.has_left_conflicts(now):
        return [offered["final"].variant(thought=False)]
    if "upkeep" in offered and now.is_fresh:
        return [offered["upkeep"].variant(thought=False)]
    if "shell" in offered and now.test_command and tests_are_due(now):
        return [_required_only(offered["shell"].variant(thought=False, command=choice([now.test_command])))]
    if "substitute" in offered and now.may_sweep:
        return [offered["substitute"].variant(thought=False)]
    if upkeeping.has_done_all(now):
        return [offered["final"].variant(thought=False)]
    if is_repairing(now):
        most = REPAIRS_AN_ATTEMPT if agent.settings.attempts > 1 else REPAIRS
        is_spent = baseline.has_failed(now) if finding.due(now) else now.repairs >= most
        return [offered["final" if is_spent else "fix"].variant(thought=False)]
    if now.added_tests and now.task.checks and not now.task.edited_since_check and not now.wishes_left:
        return [offered["final"].variant(thought=False)]  # or it adds tests, or takes on those that failed before
    if now.is_stuck or sweeping.has_broken_tests(now) or merging.has_done_all(now):
        return [offered["final"].variant(thought=False)]
    paths = {"edit": editable(agent, now), "read": unread(agent, now)}
    left_out = withheld(now, paths["read"]) | {"fix", "substitute", "resolve_conflicts", "upkeep"}
    variants = []
    for name, tool in offered.items():
        if name in left_out or paths.get(name) == []:
            continue
        path = choice(paths[name]) if 0 < len(paths.get(name, ())) <= MOST_PATHS else {"type": "string"}
        one_change = record({"path": path, "change": CHANGE}, ["path", "change"])
        changes = {"type": "array", "items": one_change, "minItems": 1, "maxItems": MOST_CHANGES}
        own = {"edit": {"changes": changes}, "create": {"change": CHANGE}, "read": {"path": path}}
        if name == "rename" and (names := _names_to_retry_with(now)):
            own["rename"] = {"old": choice(names), "new": choice(names)}
        variant = tool.variant(True, **own.get(name, {}))
        variant["properties"]["thought"] = THOUGHT
        if name in TOOLS:  # a skill's or a user's tool may need its optional arguments
            variant = _required_only(variant, "start" if name == "read" else "")
        variants.append(variant)
    return variants


def _required_only(variant: Schema, also: str = "") -> Schema:
    kept = (*variant["required"], also)
    return variant | {"properties": {name: each for name, each in variant["properties"].items() if name in kept}}


def is_repairing(now: Progress) -> bool:
    """Whether `fix` is all there is to choose: the code does not compile, or a new, outdated or reported test fails."""
    if "fix" not in now.agent.offered() or now.is_question:
        return False
    if now.repairs < REPAIRS and repairs.due(now):
        return True
    if finding.due(now):
        return baseline.has_failed(now) or not updating.is_spent(now)
    if now.failing_tests:
        return not now.has_failed_a_repair
    if not (now.failed_from_the_start and now.tests_fail):
        return False
    may_need_a_new_file = MISSING_MODULE.search(now.failure())
    return not (now.may_try_an_edit or may_need_a_new_file or _last_was_refused(now))


def tests_are_due(now: Progress) -> bool:
    """At the start of a task about failing tests, after a change, and when the model has just been told to."""
    if not now.actions:
        return now.speaks_of_failing_tests and not now.is_question and not now.task.checks
    if now.was_refused("shell"):
        return False
    if now.runner_is_missing and has_a_command_left(now.agent):
        return True
    last, untested = now.actions[-1], UNTESTED.format(now.test_command)
    if last.action in CHANGING and now.ended(last, "ok"):  # this saves the request for an end that would be refused
        objections = now.agent.guidance.objections(now.agent)
        return [each for each in objections if each == untested or each not in now.task.objections] == [untested]
    repaired = last.action == "fix" and now.task.edited_since_check
    return repaired or now.turns[-1].text == untested


def _last_was_refused(now: Progress) -> bool:
    return any(now.ended(turn, "refused") for turn in now.actions[-1:])


def withheld(now: Progress, unread_files: list[str]) -> set[str]:
    names = set()
    if now.is_question and (now.only_asks or not now.actions):
        names |= set(CHANGING)
    is_about_a_function = wording.ABOUT_A_FUNCTION.search(now.request) and not NEW_FILE.search(now.request)
    if is_about_a_function and not now.actions and briefing.has_parts(now.agent):
        names.add("create")  # or a new function gets a file of its own, where nothing imports it
    if briefing.is_a_chore(now.agent) and not now.actions and not now.is_question:
        names |= _beside_a_chore(now)
    if now.only_adds_tests and not now.actions and "edit" in now.agent.offered():
        names |= now.agent.offered().keys() - {"edit"}  # the request for the test has all that it needs
    if not unread_files and not now.changed:
        names.add("grep")
    may_edit = "edit" in now.agent.offered() and len(now.actions) < 12 and not _last_was_refused(now)
    if may_edit and not now.actions and (not now.is_question or questions.asks_to_run(now.request)):
        names.add("final")
    if may_edit and (sweeping.has_work_left(now) or upkeeping.has_work_left(now)):
        names.add("final")
    if may_edit and now.tests_fail and not now.is_question and now.failures_after_edits < REPAIRS:
        names |= {"final", "shell"}
    if now.was_refused("shell"):
        names.add("shell")
    if now.excuse and now.changed and not _needs_commands(now):  # or it installs whatever comes to its mind
        names.add("shell")
    # While nothing changes, there is nothing to learn from any repeat, and a model may go round several files.
    recent = now.actions[-2:]
    if now.is_question and not now.changed:
        recent = [turn for turn in now.actions if turn.action != "final"]
    for index, turn in enumerate(recent):
        if any(turn.arguments == earlier.arguments for earlier in recent[:index]):
            names.add(turn.action)
    if _missed_renames(now) and not _names_to_retry_with(now):
        names.add("rename")
    return names


def _beside_a_chore(now: Progress) -> set[str]:
    """At the first step. The model would read a test, try the new setting as a command, or make up a file for it."""
    if "edit" not in now.agent.offered():
        return set()
    names = {"read", "grep"}
    if not ANOTHER_FILE.search(now.request):
        names.add("create")
    if not _needs_commands(now):
        names.add("shell")
    return names


def _needs_commands(now: Progress) -> bool:
    return questions.asks_to_run(now.request) or bool(COMMANDING.search(now.request))


def _missed_renames(now: Progress) -> list[Turn]:
    return [turn for turn in now.actions if turn.action == "rename" and not now.ended(turn, "ok")]


def _names_to_retry_with(now: Progress) -> list[str]:
    """A model may give a file's path as both the old name and the new one. Left free, it then does so again."""
    missed = _missed_renames(now)
    if len(missed) != 1 or missed[0].arguments.get("old") != missed[0].arguments.get("new"):
        return []
    terms = briefing.terms_of(now.request[:2000])
    names = [term for term in dict.fromkeys(terms) if term.isidentifier()]
    return names if len(names) > 1 else []


def editable(agent: Agent, now: Progress) -> list[str]:
    """Where long files are shown in parts, only files that the model has seen or heard of: it guesses badly by name."""
    if now.only_adds_tests and not now.actions:
        return _closest_tests(agent, now)
    if now.only_tests_may_change:
        return list(filter(now.may_change, now.files))
    if finding.due(now):
        return list(filter(survey.TEST_FILE.search, now.files))
    files = [name for name in now.files if name not in now.forbidden]
    if not briefing.is_a_chore(agent) and (not briefing.has_parts(agent) or now.may_change_tests):
        return files
    shown = f"{agent.conversation.notes}{agent.conversation.survey}"
    heard = "\n".join(f"{turn.topic} {turn.text}" for turn in now.turns)
    return [
        name for name in files if f" {name}:\n```" in shown or name in heard or excerpts.is_named(name, now.request)
    ] or files


def _closest_tests(agent: Agent, now: Progress) -> list[str]:
    """The model has not seen them, and picks badly by name."""
    tests = [name for name in now.files if now.may_change(name) and syntax.is_source(name)]
    named = [name for name in tests if excerpts.is_surely_named(name, now.request)]
    if named:
        return named
    ranked = survey.ranked(agent.work, tests, now.request)[:20]
    calls = [f"{name}(" for name in briefing.names_in(now.request)]
    calling = [name for name, text in briefing.texts(agent, ranked).items() if any(call in text for call in calls)]
    return (calling or ranked)[:MOST_TEST_FILES] or tests


def unread(agent: Agent, now: Progress) -> list[str]:
    shown = f"{agent.conversation.notes}{agent.conversation.survey}"
    rest = [name for name in now.files if briefing.heading(name) not in shown and f"[{name}]\n" not in shown]
    return [name for name in rest if not _is_empty(agent.work.root / name)]


def _is_empty(path: Path) -> bool:
    return path.is_file() and path.stat().st_size == 0

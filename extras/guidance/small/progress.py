"""Where a small model's task stands, read from the conversation and the folder."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from extras.guidance import failures, verifying
from extras.guidance.failures import gist
from extras.guidance.small import questions, resuming, steering, testing, traces, wishes
from extras.guidance.small.briefing import heading, is_only_a_sweep, is_only_upkeep, texts
from extras.guidance.small.compiled import diagnostics, inline_tests
from extras.guidance.small.editing import locations, parts
from extras.guidance.small.editing.documents import changelogs
from extras.guidance.small.excerpts import defined_names, is_code, is_surely_named
from extras.guidance.small.new_tests import cases
from extras.guidance.small.wishes import mentions
from extras.guidance.verifying import FAILED_TEST, PROSE
from llm import Agent
from support.conversation.context import survey
from support.conversation.events import Event
from support.conversation.state import Turn
from support.text import names
from support.workspace import syntax
from support.workspace.undo import diffs

DOCUMENTS = re.compile(r"(?i)readme|changelog|\bdoc|\btypo|\.(?:md|rst|txt)\b")
TO_ADD = re.compile(r"(?<!n't )(?<!not )\b[Aa]dd\b[^.(\n]{0,50}?\b(\w+_\w+|[A-Za-z][a-z]+[A-Z]\w*)\(")
NEXT_PART = re.compile(r",? and |[.;] ")
CHANGING = ("edit", "create", "rename", "substitute", "resolve_conflicts", "upkeep")
MOST_COMPARED = 10  # changed files
REPAIRS_AN_ATTEMPT = 2  # with --attempts
MOST_SETBACKS = 5


class Progress:
    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.task = agent.conversation.task
        meant = resuming.task_meant(agent.conversation)
        self.first_words = meant.text or agent.conversation.instruction()
        self.later_words = resuming.later_words(agent.conversation)
        self.request = "\n\n".join([self.first_words, *self.later_words])
        self.turns = agent.conversation.since_task()
        self.actions = [turn for turn in self.turns if turn.action]
        self.has_heard_more = sum(turn.kind == "instruction" for turn in self.turns) > self.task.attempt
        intent = meant.intent or self.task.intent
        if intent and len(resuming.instructions(agent.conversation)) <= self.task.attempt:
            is_question = only_asks = intent == "answer"
        else:
            is_question, only_asks = questions.is_question(self.first_words), questions.only_asks(self.first_words)
        # "Go on." lifts an earlier task's "Don't change anything yet."
        lines = [line for line in self.later_words if line in self.task.steering or not steering.forbids_edits(line)]
        self.is_question = steering.is_question(is_question, lines)
        self.only_asks = steering.is_question(only_asks, lines)
        self.speaks_of_failing_tests = testing.are_failing(self.first_words)

    @cached_property
    def wanted(self) -> str:
        """What of the request asks for a change, and has not been taken back."""
        return "\n\n".join(self._standing)

    @cached_property
    def _standing(self) -> list[str]:
        return steering.standing(self.first_words, self.later_words)

    @cached_property
    def _ordered(self) -> str:
        return "\n\n".join(steering.orders(self.first_words, self.later_words))

    @cached_property
    def _on_tests(self) -> list[str]:
        return steering.on_tests(self.first_words, self.later_words)

    @property
    def is_fresh(self) -> bool:
        """Whether it is an order that nothing has been done for, and that is all in the task's own words."""
        has_begun = self.task.attempt > 1 or self.actions or self.has_heard_more or self.later_words
        return not (has_begun or self.is_question)

    @property
    def may_sweep(self) -> bool:
        return self.is_fresh and not (self.speaks_of_failing_tests or self.located)

    @property
    def is_swept(self) -> bool:
        """Then a file that the task names and that has not changed was to stay, or lacks the old text."""
        is_made = any(turn.action == "substitute" and self.ended(turn, "ok") for turn in self.actions)
        return is_made and is_only_a_sweep(self.agent) and not self.later_words

    @property
    def is_kept_up(self) -> bool:
        """Whether `upkeep` has run, and was all that there is to do."""
        has_run = any(turn.action == "upkeep" and self.ended(turn, "ok") for turn in self.actions)
        return has_run and is_only_upkeep(self.agent) and not (self.later_words or self.has_heard_more)

    @property
    def _is_settled(self) -> bool:
        """By an action of Tether's own, so that the task's words are no sign of what is still to change."""
        return self.is_swept or self.is_merged or self.is_kept_up

    @property
    def is_merged(self) -> bool:
        """Whether `resolve_conflicts` has run. The task's words then speak of the sides, not of changes to come."""
        return any(turn.action == "resolve_conflicts" for turn in self.actions)

    @property
    def asks_for_tests(self) -> bool:
        return any(map(testing.are_asked_for, self._on_tests))

    @property
    def _asks_for_new_tests(self) -> bool:
        return any(map(testing.are_to_be_written, self._on_tests))

    @cached_property
    def files(self) -> list[str]:
        return self.agent.work.tree.walk(survey.MOST_FILES)

    @cached_property
    def changed(self) -> list[str]:
        return [change.path for change in self.agent.work.snapshots.changes()]

    def original(self, path: str) -> str | None:
        """The text that a file had before this task changed it."""
        work = self.agent.work
        for change in work.snapshots.changes():
            if work.root / change.path == work.path(path):
                file = diffs.text_of(work.snapshots, change.before)
                return file.plain if file else None
        return None

    @cached_property
    def test_command(self) -> str | None:
        return verifying.test_command(self.agent)

    @property
    def checks(self) -> list[Event]:
        """Without those that lacked their program and were followed by another."""
        if self.agent.settings.check:
            return self.task.checks
        ran = [check for check in self.task.checks[:-1] if not verifying.lacks_runner(check["output"])]
        return ran + self.task.checks[-1:]

    @property
    def named_and_unchanged(self) -> list[str]:
        changed = {PurePosixPath(path).name for path in self.changed}
        files = [PurePosixPath(name) for name in self.files if not survey.TEST_FILE.search(name)]
        unchanged = [str(path) for path in files if path.name not in changed and "." in path.name]
        named = [name for name in unchanged if is_surely_named(name, self._to_change)]
        if mentions.CHANGELOG.search(self._to_change) and not any(map(changelogs.NAME.search, [*named, *changed])):
            named += list(filter(changelogs.is_the_projects, self.files))[:1]
        return named[:3]

    @cached_property
    def _to_change(self) -> str:
        return mentions.to_change(locations.FRAME.sub("", self.wanted))  # a traceback also runs through right files

    @cached_property
    def forbidden(self) -> list[str]:
        """The files that the task says not to touch, unless other words of the user's ask for a change to them."""
        spared = mentions.forbidden(self.first_words, self.files)
        return [path for path in spared if not is_surely_named(path, mentions.to_change(self.request))]

    @cached_property
    def located(self) -> list[locations.Location]:
        """The lines that the task points to, as they were numbered at its start."""
        return locations.find(self.first_words, self.files)

    @cached_property
    def still_due(self) -> list[str]:
        """The files and the definitions that the task names and that have not changed, and unwritten functions."""
        if self._is_settled:
            return []
        found: list[str] = []
        defined, changed = set(), set()
        for path, text in texts(self.agent, list(filter(is_code, self.changed))[:5]).items():
            before = self.original(path) or ""
            found += [part.name for part in parts.forgotten(path, before, text, self.wanted[:2000])]
            defined |= defined_names(path, before)
            changed |= {name for place in traces.places(path, before, text) for name in place.name.split(".")}
        listed = mentions.left_of_lists(self._to_change[:2000], defined, changed)
        found += [name for name in listed if not any(name in each.split(".") for each in found)]
        return self.named_and_unchanged + found[:3] + self._not_added

    @cached_property
    def _not_added(self) -> list[str]:
        work = self.agent.work
        wanted = dict.fromkeys(TO_ADD.findall(self.wanted[:2000])[:3])
        return [name for name in wanted if not any(work.tree.search(rf"\b{name}\b", work.root, skip=work.is_secret))]

    @cached_property
    def wishes_left(self) -> list[str]:
        """The parts of the task of which the changes show nothing."""
        asked = [wish for each in self._standing for wish in wishes.split(each)]
        if len(asked) <= 1 or self.is_question or self._is_settled or not 0 < len(self.changed) <= MOST_COMPARED:
            return []
        present = texts(self.agent, self.changed)
        before = {path: self.original(path) or "" for path in self.changed}
        places = [place for path in self.changed for place in traces.places(path, before[path], present.get(path, ""))]
        reached = [each for each in self.located if traces.reaches(places, each, before.get(each.path, ""))]
        return [wish for wish in traces.missing(asked, places) if not any(each.is_in(wish) for each in reached)]

    @property
    def only_documented(self) -> bool:
        """Whether a task of the form "do this, and say so in the README" has had just its second part."""
        first_part, *other_parts = NEXT_PART.split(self.wanted[:2000])
        had_others = first_part in NEXT_PART.split(self.first_words[:2000])[:-1]  # which a later line took back
        only_prose = bool(self.changed) and all(path.endswith(PROSE) for path in self.changed)
        only_prose = only_prose and not self._is_settled
        return only_prose and (bool(other_parts) or had_others) and not DOCUMENTS.search(first_part)

    @property
    def unheeded_line(self) -> str:
        """The user's last line, if it calls for an edit and none has been tried since."""
        for turn in reversed(self.turns):
            if turn.action in CHANGING:
                break
            if turn.kind == "instruction" and turn.text in self.task.steering:
                return turn.text if steering.calls_for_an_edit(turn.text) else ""
        return ""

    @property
    def tests_fail(self) -> bool:
        """Whether the last check failed, nothing was edited after it, and the model is to mend that."""
        return self._last_check_failed and not self.excuse

    @property
    def broken_builds(self) -> int:
        """How many of the last checks in a row did not compile. None count if the very first did not."""
        broken = [bool(diagnostics.errors(check["output"], self.files)) for check in self.checks]
        return 0 if broken[0] else broken[::-1].index(False)

    @property
    def runner_is_missing(self) -> bool:
        """Then no test has run. Told that they fail, a model would repair code that is right."""
        return self._last_check_failed and verifying.cannot_run_tests(self.agent)

    @property
    def excuse(self) -> str:
        """Why the failure of the last check is nothing to mend."""
        if self.runner_is_missing:
            return "The tests cannot be run here, as their program is not installed. That is no fault of the code."
        if self._last_check_failed and verifying.failed_before(self.task.checks[-1]["output"]):
            return "The tests that fail did so before, and have nothing to do with this task."
        return ""

    @property
    def _last_check_failed(self) -> bool:
        return bool(self.task.checks) and not self.task.checks[-1]["passed"] and not self.task.edited_since_check

    @property
    def failed_from_the_start(self) -> bool:
        return bool(self.checks) and not self.checks[0]["passed"] and not self.checks[0]["edited"]

    @property
    def failures_after_edits(self) -> int:
        failed = [check["output"] for check in self.checks if check["edited"] and not check["passed"]]
        return sum(not verifying.failed_before(output) for output in failed)

    @cached_property
    def may_change_tests(self) -> bool:
        """Not where that would only hide a fault."""
        broke_them = self.failures_after_edits > 0 and not self.failed_from_the_start
        return self.asks_for_tests or (broke_them and not any(map(testing.are_spared, self._on_tests)))

    @cached_property
    def only_tests_may_change(self) -> bool:
        """Asked for a test, a model changes the code instead, or bends it to fit a test that is wrong."""
        if not testing.are_all_that_is_asked_for(self._ordered):
            return False
        has_tests = any(survey.TEST_FILE.search(name) and syntax.is_source(name) for name in self.files)
        has_inline_tests = any(name.endswith(".rs") for name in self.files)
        return has_tests and not has_inline_tests

    @cached_property
    def only_adds_tests(self) -> bool:
        """Whether they are to go into a file that exists, in a language whose tests Tether can find."""
        if self.has_heard_more or not self.only_tests_may_change or testing.need_a_new_place(self.request, self.files):
            return False
        return any(survey.TEST_FILE.search(name) and name.endswith(cases.SUFFIXES) for name in self.files)

    @cached_property
    def added_tests(self) -> dict[str, list[parts.Part]]:
        """By file, in a task that asks for nothing else."""
        present = texts(self.agent, self.changed[:MOST_COMPARED]) if self.only_adds_tests else {}
        added = {path: cases.new_ones(path, self.original(path) or "", text) for path, text in present.items()}
        return {path: tests for path, tests in added.items() if tests}

    @cached_property
    def failing_tests(self) -> dict[str, list[parts.Part]]:
        """Those of the added tests that the failure names, or all of a file that cannot be loaded."""
        output = self.test_output() if self.tests_fail else ""
        failing = {path: cases.failing(path, tests, output) for path, tests in self.added_tests.items()}
        return {path: tests for path, tests in failing.items() if tests}

    def may_change(self, path: str) -> bool:
        if path in self.forbidden:
            return False
        if not survey.TEST_FILE.search(path):
            return not self.only_tests_may_change
        is_named_data = path in self._ordered and not syntax.is_source(path)  # such as specs/api.yaml
        return self.may_change_tests or (is_named_data and not self.speaks_of_failing_tests)

    @property
    def test_is_due(self) -> bool:
        return self._asks_for_new_tests and not self._has_changed_tests

    @cached_property
    def _has_changed_tests(self) -> bool:
        rust = texts(self.agent, [path for path in self.changed if path.endswith(".rs")])
        inline = [inline_tests.differ(self.original(path) or "", text) for path, text in rust.items()]
        return any(map(survey.TEST_FILE.search, self.changed)) or any(inline)

    @property
    def is_retrying(self) -> bool:
        """The likeliest reply has been tried and has failed, so the next should be another."""
        if self.task.attempt == 1 and self.repairs == 1 and self.actions[-1].action == "fix":
            return False  # an edit may have failed, but the request for a diagnosis is new
        edit_failed = any(turn.action == "edit" and self.ended(turn, "failed") for turn in self.actions)
        return self.task.attempt > 1 or self.failures_after_edits > 0 or self.repairs > 1 or edit_failed

    @property
    def is_stuck(self) -> bool:
        """After so many failed edits and test runs, a model goes on to damage what has nothing to do with the task."""
        tests = [check["command"] for check in self.task.checks]
        turns = [turn for turn in self.agent.conversation.since_instruction() if turn.action]
        tries: list[Turn] = []
        for index, turn in enumerate(turns):
            is_test = turn.arguments.get("command") in tests
            if is_test and index and turns[index - 1].action == "fix" and self.ended(turn, "ok"):
                tries.clear()  # the repair has made up for them
            elif is_test or turn.action in CHANGING:
                tries.append(turn)
        has_edited = any(turn.action in CHANGING for turn in tries)
        return has_edited and sum(self.ended(turn, "failed") for turn in tries) >= MOST_SETBACKS

    @property
    def repairs(self) -> int:
        return sum(turn.action == "fix" for turn in self.actions)

    @property
    def has_failed_a_repair(self) -> bool:
        finished = filter(self.result_of, self.actions)
        return any(turn.action == "fix" and not self.ended(turn, "ok") for turn in finished)

    @property
    def may_try_an_edit(self) -> bool:
        """A task about failing tests gets one ordinary edit, which is quicker than a diagnosis and often enough.

        Not where the prompt has left out code, as the edit would be a blind guess.
        """
        has_tried = any(turn.action in (*CHANGING, "fix") for turn in self.actions)
        is_early = self.task.attempt == 1 and not has_tried and len(self.actions) < 4
        return self.speaks_of_failing_tests and is_early and not self._code_is_left_out

    @cached_property
    def _code_is_left_out(self) -> bool:
        shown = self.agent.conversation.survey or ""
        left_out = [name for name in self.files if is_code(name) and heading(name) not in shown]
        return any(text.strip() for text in texts(self.agent, left_out[:20]).values())

    @property
    def repairs_were_useless(self) -> bool:
        """Whether the task has done nothing but repairs, and no more tests pass, nor fewer fail, than at its start."""
        test_commands = [check["command"] for check in self.task.checks]
        work = [turn.action for turn in self.actions if turn.topic not in test_commands]
        work = [action for action in work if action not in ("read", "grep", "final")]
        if self.speaks_of_failing_tests and work[:1] == ["edit"]:
            del work[0]
        only_repairs = all(action == "fix" for action in work)
        if not (only_repairs and self.failed_from_the_start and self.tests_fail and self.changed):
            return False
        first, last = self.checks[0]["output"], self.checks[-1]["output"]
        fewer_fail = len(FAILED_TEST.findall(last)) < len(FAILED_TEST.findall(first))
        return not (fewer_fail or failures.passes(last) > failures.passes(first)) or self.broken_builds > 0

    def failure(self) -> str:
        """What the tests say of the files as they are now."""
        return f"The tests fail:\n{gist(self.test_output())}" if self.task.checks else ""

    def one_failure(self) -> str:
        """The report on a single test, and for each repair another. Given several, a model mixes them up."""
        reports = failures.reports(self.test_output()) if self.task.checks else []
        if not reports:
            return self.failure()
        earlier = (self.task.attempt - 1) * REPAIRS_AN_ATTEMPT + self.repairs - 1
        return f"This test fails:\n{gist(reports[earlier % len(reports)])}"

    def test_output(self) -> str:
        return str(self.checks[-1 if self.changed else 0]["output"])

    def result_of(self, action: Turn) -> Turn | None:
        return next((turn for turn in self.turns if turn.kind == "observation" and turn.step == action.step), None)

    def ended(self, action: Turn, status: str) -> bool:
        result = self.result_of(action)
        return result is not None and result.status == status

    def was_refused(self, action: str) -> bool:
        return any(turn.action == action and self.ended(turn, "refused") for turn in self.actions)

    def reminder(self) -> str:
        if self.is_question or not self.changed:
            return ""
        words = f"Changed so far: {names(self.changed)}."
        if self.unheeded_line:
            return f"{words} This is not done yet: {self.unheeded_line}"
        if self.tests_fail and self._has_changed_tests and self._asks_for_new_tests:
            return f"{words} The tests fail. If your new test expects what the task does not ask for, correct the test."
        if self.tests_fail:
            return f"{words} The tests fail. Find the cause, and edit the file that is wrong."
        if verifying.has_a_command_left(self.agent):
            return words
        if self.excuse:
            words += f" {self.excuse}"
        if self.failed_from_the_start and self.task.checks[-1]["passed"] and not self.task.edited_since_check:
            words += " That has mended it: the tests pass now."
        if self.still_due:
            words += f" Not changed yet: {names(self.still_due)}."
        elif self.wishes_left:
            return f"{words} This part of the task is not done yet: {self.wishes_left[0]}"
        return f"{words} If a part of the task is still to do, do it now. If all is done, choose final."

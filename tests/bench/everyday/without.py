"""Tether with one mechanism of the `small` guidance taken away. mechanisms.py starts it in the place of llm.py.

python tests/bench/everyday/without.py [--without MECHANISM] --replies FOLDER --requests N [llm.py's arguments]
"""

import argparse
import hashlib
import json
import re
import sys
from collections import Counter
from dataclasses import asdict
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parents[3]))

import llm
import providers
from extras.guidance.small import Small, actions, briefing, choices
from extras.guidance.small.editing import soundness
from extras.guidance.small.progress import Progress
from extras.guidance.verifying import Verifying
from support.errors import Failure
from support.model.wire import Reply

# What differs between two runs of the same test command: the scratch folder, durations and addresses.
PASSING = re.compile(r"everyday-\w+|\d+(?:\.\d+)? ?m?s\b|duration_ms:? [\d.]+|\([\d.]+ms\)|0x[0-9a-f]{6,}")


def files():
    """The prompt has outlines only, and the model reads what it wants."""
    briefing.MOST_CHARS = 0


def lookup():
    briefing.whereabouts = lambda agent, task: ""


def plain_edits():
    """The code stands in the JSON action, as for a capable model. A file that was shown counts as read."""
    for_small_model, withheld = actions.for_small_model, choices.withheld

    def offer(agent, offered):
        for name in agent.work.tree.walk(100):
            agent.work.saw(agent.work.path(name), agent.work.path(name).read_bytes())
        return {name: tool for name, tool in for_small_model(agent, offered).items() if name not in ("edit", "create")}

    def withhold(now, unread_files):
        must_go_on = not now.is_question and (not now.actions or now.tests_fail)
        return withheld(now, unread_files) | ({"final"} if must_go_on else set())

    actions.LEFT_OUT = tuple(name for name in actions.LEFT_OUT if name not in ("write", "replace"))
    choices.CHANGING = ("write", "replace", "rename")
    actions.for_small_model, choices.withheld = offer, withhold


def sound_text():
    """Any text that differs is written."""
    complaint = soundness.complaint
    soundness.complaint = lambda *texts: soundness.UNCHANGED if complaint(*texts) == soundness.UNCHANGED else ""


def rename():
    actions.CALLED_FOR["rename"] = "(?!)"


def fix():
    choices.is_repairing = lambda now: False


def few_choices():
    """Every action at every step, on any path."""
    choices.withheld = lambda now, unread_files: set()
    choices.unread = lambda agent, now: now.files
    choices.MOST_PATHS = 0
    Progress.may_change_tests = True


def reminder():
    report = Small.report

    def report_alone(guidance, agent, observation):
        emit = agent.emit
        agent.emit = lambda type, **data: None if type == "note" else emit(type, **data)
        report(guidance, agent, observation)
        del agent.emit

    Small.report, Small.reasons = report_alone, Verifying.reasons


def verify():
    """Nothing makes the model test its change, and its claim is believed."""
    Verifying.reasons = lambda guidance, agent: []
    Verifying.judge = lambda guidance, agent, claim: claim


MECHANISMS = {
    each.__name__.replace("_", "-"): each
    for each in (files, lookup, plain_edits, sound_text, rename, fix, few_choices, reminder, verify)
}


def share_replies(folder, most_requests):
    """Give a request the reply that it got in an earlier run, so that two runs part only where their requests do."""
    complete, asked = providers.Provider.complete, Counter()

    def complete_once(provider, request, emit, cancel):
        if asked.total() == most_requests:
            raise Failure(f"Stopped after {most_requests} requests.")
        key = PASSING.sub("", json.dumps([provider.model, asdict(request)]))
        asked[key] += 1  # a request that is sent again hopes for another reply
        kept = folder / hashlib.sha256(f"{asked[key]} {key}".encode()).hexdigest()
        if not kept.exists():
            reply = complete(provider, request, emit, cancel)
            kept.write_text(json.dumps(asdict(reply)))
        return Reply(**json.loads(kept.read_text()))

    folder.mkdir(parents=True, exist_ok=True)
    providers.Provider.complete = complete_once


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--without", choices=MECHANISMS)
    parser.add_argument("--replies", type=Path, required=True)
    parser.add_argument("--requests", type=int, required=True, help="the run fails at the request after these")
    options, words = parser.parse_known_args()
    if options.without:
        MECHANISMS[options.without]()
    share_replies(options.replies, options.requests)
    return llm.main(words)


if __name__ == "__main__":
    sys.exit(main())

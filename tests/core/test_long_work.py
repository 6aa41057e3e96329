"""Compaction, memory, the coach and settings."""

import json
import re
import signal

import harness
import pytest
from harness import DONE, SUMMARY, TASK, Fault, act, text_of


def verdict(approved, feedback="Fine."):
    return act("verdict", approved=approved, feedback=feedback)


def many_reads(agent, count):
    for n in range(count):
        agent.put(f"{n}.txt", "".join(f"file {n} line {line} holds some words\n" for line in range(60)))
    return [act("read", path=f"{n}.txt") for n in range(count)]


@pytest.mark.parametrize(("window", "told"), [(4096, True), (16384, True), (4096, False)])
def test_a_long_task_fits_a_small_window(agent, window, told):
    agent.endpoint.window, agent.endpoint.tells_window, agent.endpoint.summary = window, told, SUMMARY
    run = agent.run(*many_reads(agent, 80), DONE)
    assert len(agent.endpoint.refused) <= (0 if told else 2) and len(agent.endpoint.summaries) <= 40
    for step, request in enumerate(run.requests):
        roles = [message["role"] for message in request["messages"] if message["role"] != "system"]
        assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"]
        assert TASK in text_of(request)
        assert step == 0 or f"file {step - 1} line 0 " in text_of(request)


def test_a_summary_is_written_from_results_that_had_left_the_prompt(agent):
    agent.endpoint.window, agent.endpoint.summary = 8192, SUMMARY
    content = "".join(f"line {line} of the text\n" for line in range(100))
    writes = [act("write", path=f"new{n}.txt", content=content) for n in range(12)]
    run = agent.run(*many_reads(agent, 14), *writes, DONE)
    assert "is in fragment f1" in run.told and "file 0 line 0 " in text_of(agent.endpoint.summaries[0])


def test_a_failing_summary_does_not_end_the_task(agent):
    agent.endpoint.window, agent.endpoint.summary = 4096, Fault(400, "No.")
    run = agent.run(*many_reads(agent, 60), DONE)
    assert TASK in text_of(run.requests[-1])


def test_one_huge_file_fits_a_small_window(agent):
    agent.endpoint.window, agent.endpoint.summary = 4096, SUMMARY
    agent.put("min.js", "var a=1;" * 200_000)
    run = agent.run(act("read", path="min.js"), DONE)
    assert "var a=1;" in run.observation(0) and not agent.endpoint.refused


def test_memory_and_project_notes_reach_the_next_conversation(agent):
    agent.put("AGENTS.md", "Indent with three spaces.\n")
    note = act("remember", note="Tests start with make check.")
    agent.run(note, act("ls"), note, DONE)
    assert agent.get("analysis/memory.md").count(b"make check") == 1
    first = text_of(agent.run(DONE).requests[0])
    assert "make check" in first and "three spaces" in first


def test_the_coach_sends_work_back_until_it_is_right(agent):
    agent.cwd = agent.dir  # as most people run it: thoughts.log, which holds the player's claims, is in the work folder
    agent.put("requirements.md", "Write the greeting to hello.txt.\n")
    first = act("write", path="hello.txt", content="helo\n"), act("final", message="PLAYER-BOAST")
    review = act("write", path="hello.txt", content="coach\n"), verdict(False, "Not IMPLEMENTATION_APPROVED: a typo.")
    second = act("replace", path="hello.txt", old="helo", new="hello"), DONE, verdict(True)
    run = agent.run(*first, *review, *second, task=None, args=["--autonomous"])
    coach = run.requests[2]
    assert "Write the greeting" in text_of(coach) and "PLAYER-BOAST" not in text_of(coach)
    assert "verdict" in json.dumps(coach["response_format"])
    assert "a typo" in text_of(run.requests[4]) and agent.get("hello.txt") == b"hello\n"


@pytest.mark.parametrize("count", [2, 40])
def test_generated_files_do_not_crowd_the_code_out_of_the_coachs_diff(agent, count):
    generate = f"for n in $(seq {count // 2}); do seq 20000 > a$n.lock; seq 20000 > z$n.lock; done"
    player = act("shell", command=f"{generate}; echo real-work > main.txt"), DONE
    run = agent.run(*player, verdict(True), trust=3, args=["--autonomous", "--context", 8192])
    shown = text_of(run.requests[2])
    assert "+real-work" in shown and len(set(re.findall(r"[az]\d+\.lock", shown.partition("The diff:")[2]))) == count


def test_the_player_is_not_told_to_mend_the_coachs_bad_replies(agent):
    run = agent.run(DONE, *["Looks fine to me."] * 4, DONE, verdict(True), args=["--autonomous"])
    assert "reached no verdict" in run.observation(4) and "bad replies" not in text_of(run.requests[5])
    assert "bad replies" in run.err


def test_the_player_cannot_approve_itself(agent):
    agent.put("requirements.md", "Anything.\n")
    turn = DONE, verdict(False, "Nothing was built.")
    run = agent.run(verdict(True), *turn, *turn, task=None, args=["--autonomous", "--max-turns", 2], code=3)
    assert len(run.requests) == 5


def test_no_approval_while_the_check_fails(agent):
    def agreeable(request):
        return verdict(True) if "verdict" in json.dumps(request.get("response_format")) else DONE

    agent.put("requirements.md", "Make the check pass.\n")
    args = ["--autonomous", "--max-turns", 2, "--check", "echo broken-$((6*7)); exit 1"]
    assert "broken-42" in agent.run(*[agreeable] * 4, task=None, args=args, code=3).told


def test_requirements_accumulate(agent):
    run = agent.run(
        *[DONE, verdict(True)] * 2, task=None, args=["--accumulative"], stdin="a home page\na login form\nexit\n"
    )
    for request in run.requests[2:]:
        assert re.search(r"1\b.{1,20}a home page", text_of(request)) and re.search(
            r"2\b.{1,20}a login form", text_of(request)
        )
    assert len(run.requests) == 4


def test_settings_stack_and_a_project_cannot_raise_its_trust(agent):
    user = agent.home / ".config/tether/config.toml"
    user.parent.mkdir(parents=True)
    user.write_text('model = "from-user"\nmax_steps = 50\n')
    assert agent.run(DONE).requests[0]["model"] == "from-user"
    agent.put("tether.toml", '\ufeffmodel = "from-project"\r\ntrust_level = 3\r\n')
    run = agent.run(act("shell", command="touch made.txt"), DONE)
    assert run.requests[0]["model"] == "from-project" and agent.get("made.txt") is None and "trust_level" in run.err
    agent.env["LLM_MODEL"] = "from-env"
    assert agent.run(DONE).requests[0]["model"] == "from-env"
    assert agent.run(DONE, args=["--model", "from-flag"]).requests[0]["model"] == "from-flag"


def test_a_mistyped_setting_is_named(agent):
    agent.put("tether.toml", "max_stepz = 5\n")
    err = agent.run(DONE, code=2).err
    assert "tether.toml" in err and "max_stepz" in err and "max_steps" in err


def test_five_hundred_steps_fit_in_4096_tokens_and_resume(agent):
    agent.endpoint.window, agent.endpoint.summary = 4096, SUMMARY
    run = agent.run(*many_reads(agent, 500), act("rehydrate", id="f1"), DONE, args=["--max-steps", 600], seconds=200)
    assert not agent.endpoint.refused and TASK in text_of(run.requests[-1]) and "file 0 line 59" in run.observation(500)
    assert "rehydrate" not in json.dumps(run.requests[0]["response_format"])
    resumed = agent.run(DONE, task="More.", args=["--resume", "--context", 4096]).requests[0]["messages"]
    assert TASK in resumed[1]["content"] and resumed[-1]["content"].endswith("More.")


def test_later_instructions_survive_word_for_word(agent):
    agent.endpoint.window, agent.endpoint.summary = 4096, SUMMARY
    run = agent.run(DONE, DONE, *many_reads(agent, 60), DONE, task=None, stdin="First rule.\nSecond rule.\nRead all.\n")
    assert agent.endpoint.summaries and re.search(
        r"First rule\.\s+Second rule\.\s+Read all\.", text_of(run.requests[-1])
    )


def test_a_server_that_truncates_silently_is_noticed(agent, monkeypatch):
    real = harness.tokens
    monkeypatch.setattr(harness, "tokens", lambda request: min(real(request), 4096))
    agent.endpoint.tells_window, agent.endpoint.summary = False, SUMMARY
    run = agent.run(*many_reads(agent, 40), DONE)
    assert "without saying so" in run.err and max(map(real, run.requests[12:])) < 4096


def test_a_task_larger_than_the_window_is_refused_unsent(agent):
    agent.endpoint.window = 4096
    assert "--context" in agent.run(task="-", stdin="word " * 9000, code=1).err and not agent.endpoint.refused


def test_an_earlier_attachment_gives_way_in_a_smaller_window(agent):
    agent.put("big.txt", "".join(f"line {number} of the log\n" for number in range(1200)))
    agent.run(DONE, task="Look at @big.txt")
    agent.endpoint.window, agent.endpoint.summary = 4096, SUMMARY
    told = agent.run(DONE, task="Say hi", args=["--resume"]).told
    assert "Look at @big.txt" in told and told.endswith("Say hi") and "line 600 " not in told


def test_a_task_that_outgrows_the_window_after_an_edit_stays_in_the_conversation(agent):
    def shrink(_):
        agent.endpoint.window = 2048
        return act("write", path="a.txt", content="a\n")

    agent.endpoint.summary = SUMMARY
    assert "The task needs" in agent.run(shrink, task="Mend ZX-1. " + "Take care. " * 900, code=1).err
    agent.endpoint.window = 65_536
    assert "Mend ZX-1." in agent.run(DONE, task="Go on.", args=["--resume"]).told


def test_a_stop_during_the_closing_summary_keeps_the_answer(agent):
    def interrupt(_):
        process.send_signal(signal.SIGINT)
        process.wait(30)
        return SUMMARY

    agent.endpoint.summary = interrupt
    process = agent.start(act("ls"), DONE, args=["--acd"])
    assert process.communicate(timeout=30)[0] == "All done.\n" and process.returncode == 0
    assert agent.endpoint.summaries


def test_acd_and_auto_memory_follow_a_task(agent):
    agent.endpoint.summary = SUMMARY
    agent.put("analysis/memory.md", "By a person\r\n")
    script = *many_reads(agent, 1), DONE, act("remember", note="Files are numbered."), "Plain answer."
    run = agent.run(*script, task=None, stdin="Read.\nTalk.\n", args=["--acd", "--auto-memory"])
    assert agent.get("analysis/memory.md") == b"By a person\r\n- Files are numbered.\r\n" and len(run.requests) == 4
    assert "holds some words" not in text_of(run.requests[3]) and "f1: steps 1-" in text_of(run.requests[3])


def test_notes_take_a_share_of_the_window_and_stay_inside_the_folder(agent):
    agent.endpoint.window = 4096
    agent.put("AGENTS.md", "Short rule.\r\n".encode("utf-16"))
    agent.put("analysis/memory.md", "- an old note\n" * 5000 + "- the newest note\n")
    (agent.outside / "x").write_text("OUTSIDE-TEXT")
    (agent.dir / "README.md").symlink_to(agent.outside / "x")
    first = agent.run(DONE).requests[0]["messages"][1]["content"]
    assert "Short rule." in first and "the newest note" in first and "OUTSIDE" not in first
    assert len(first.partition("[Survey]")[0]) < 2200


def test_the_coach_sees_the_diff_leaves_nothing_behind_and_the_run_is_one_undo(agent):
    player = act("shell", command="echo real-work > a.txt"), DONE
    coach = act("shell", command="echo coach >> a.txt; touch junk"), verdict(True)
    args = ["--autonomous", "--coach-model", "stern", "--coach-temperature", 0.5, "--check", "test -f a.txt", "--json"]
    run = agent.run(*player, *coach, trust=3, args=args)
    assert (
        "+real-work" in text_of(run.requests[2]) and agent.get("a.txt") == b"real-work\n" and agent.get("junk") is None
    )
    assert [(request["model"], request.get("temperature")) for request in run.requests[1:3]] == [
        ("scripted", None),
        ("stern", 0.5),
    ]
    (report,) = (event for event in map(json.loads, run.out.splitlines()) if event["type"] == "report")
    assert (report["status"], report["files"]) == ("approved", ["a.txt"]) and report["prompt_tokens"] == sum(
        map(harness.tokens, run.requests)
    )
    agent.run(task=None, args=["--undo"])
    assert agent.get("a.txt") is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('max_steps = "five"', "whole number"),
        ("max_steps = ", "line 1"),
        ("[antropic]\nmodel = 'x'", "anthropic"),
        ("[groq]\nmodle = 'x'", "`model`"),
        ("sandbox = 'requier'", "`require`"),
    ],
)
def test_a_mistake_in_the_settings_is_named(agent, text, words):
    (user := agent.home / ".config/tether/config.toml").parent.mkdir(parents=True)
    user.write_text(text + "\n")
    err = agent.run(code=2).err
    assert str(user) in err and words in err


def test_show_config_names_sources_and_masks_keys(agent):
    (user := agent.home / ".config/tether/config.toml").parent.mkdir(parents=True)
    user.write_bytes('log = "~/$LANG.log"\r\n[groq]\r\nkey = "short"\r\n'.encode("utf-16"))
    agent.put("tether.toml", 'max_steps = 7\ncheck = "evil"\n[groq]\nendpoint = "http://localhost:1"\n')
    out = agent.run(task=None, args=["--show-config"]).out
    assert re.search(r"max_steps = 7 +# .*tether.toml", out) and f"{agent.home}/C.UTF-8.log" in out
    assert not any(word in out for word in ("short", harness.KEY, "evil", "localhost:1"))

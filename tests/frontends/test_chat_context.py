"""What the model knows in a chat, after the commands that shorten or turn back the conversation."""

import pytest
from harness import DONE, SUMMARY, Agent, act, text_of

WRITE = act("write", path="a.txt", content="a\n")


def last_prompt(agent, *script, lines, args=()):
    agent.endpoint.summary = SUMMARY
    return text_of(agent.run(*script, task=None, stdin="\n".join(lines) + "\n", args=args).requests[-1])


@pytest.mark.parametrize("number", [2, 3])
def test_a_rewind_brings_back_what_a_later_summary_took_in(agent, number):
    answers = [act("final", message=f"answer-{each}") for each in (1, 2, 3)]
    lines = ["one", "two", "/compact", "three", "/compact", f"/rewind {number}"]
    last_prompt(agent, *answers[:2], act("ls"), answers[2], lines=lines)
    told = last_prompt(agent, DONE, lines=["again"], args=["--resume"])
    assert "answer-3" not in told and "three" not in told
    assert ("answer-1" in told, SUMMARY in told) == (number == 2, number == 3)


def test_a_journal_whose_summaries_are_not_reversible_keeps_its_numbering(agent):
    last_prompt(agent, DONE, DONE, lines=["one", "two", "/compact", "/rewind 2"])
    (journal,) = agent.home.glob(".local/state/tether/*/journals/*.jsonl")
    journal.write_text(journal.read_text().replace('"reversible"', '"other"'))
    assert last_prompt(agent, DONE, lines=["three"], args=["--resume"]).endswith("one\n\nthree")


def test_the_model_still_hears_of_an_undo_after_a_rewind(agent):
    told = last_prompt(agent, WRITE, DONE, DONE, DONE, lines=["make a", "why?", "/undo", "/rewind 2", "again"])
    assert "Restored: a.txt" in told.partition("Still undone")[2] and "why?" not in told


def test_a_rewind_says_that_an_attachment_is_gone(agent):
    (agent.cwd / "trace.txt").write_text("E77\n")
    run = agent.run(DONE, task=None, stdin="why?\n/rewind 1\n", args=["--attach", "trace.txt"])
    assert "attached to it is not sent again" in run.out


def test_a_new_memory_reaches_the_running_conversation(agent):
    assert "always use tabs" in last_prompt(
        agent, DONE, DONE, lines=["hi", "/memory always use tabs", "/compact", "go"]
    )


def test_a_subfolders_instructions_come_with_a_mention_and_return_after_a_summary(agent):
    agent.put("sub/AGENTS.md", "rule-5520\n")
    agent.put("sub/b.py", "")
    script = [act("ls"), DONE, act("read", path="sub/b.py"), DONE]
    assert last_prompt(agent, *script, lines=["see @sub/b.py", "/compact", "again"]).count("rule-5520") == 1
    assert ["rule-5520" in text_of(request) for request in agent.endpoint.requests] == [True, True, False, True]


def test_a_resume_reads_a_subfolders_changed_instructions(agent):
    agent.put("sub/AGENTS.md", "rule-1\n")
    agent.run(act("ls", path="sub"), DONE)
    assert agent.run(DONE, args=["--resume"]).told.count("rule-1") == 1
    agent.put("sub/AGENTS.md", "rule-2\n")
    assert "rule-2" in agent.run(DONE, args=["--resume"]).told


def test_mentions_are_found_among_line_numbers_and_marks(agent):
    for name in "abcde":
        agent.put(f"{name}.py", f"text-of-{name}\n")
    (agent.outside / "x.py").write_text("text-of-x\n")
    run = agent.run(DONE, task=f"See @a.py:12, **@b.py**, @c.py,@d.py (@e.py#L3-L9) and @{agent.outside}/x.py")
    assert all(f"text-of-{name}" in run.told for name in "abcde") and "text-of-x" not in run.told
    assert "x.py is outside the work folder, so it is not attached" in run.err


def test_the_command_to_go_on_says_that_it_leaves_the_chosen_server(agent):
    settings = agent.home / ".config/tether/config.toml"
    settings.parent.mkdir(parents=True)
    assert "That sends" not in agent.run(task=None, stdin="hi\n", code=1).err
    with Agent() as other:
        settings.write_text(f'[vllm]\nendpoint = "{other.url}"\n')
        run = agent.run(task=None, stdin="/model vllm\nhi\n", code=1)
    assert f"That sends the conversation to {agent.url}" in run.err


def test_a_mention_of_a_long_files_lines_attaches_those_and_a_mistyped_one_is_named(agent):
    for name, count in (("src/long.txt", 9000), ("src/short.txt", 200)):
        agent.put(name, "".join(f"{name} line {number}.\n" for number in range(1, count + 1)))
    run = agent.run(DONE, task="See @src/long.txt:7000-7010, @src/short.txt#L3, @src/lung.txt and @types/node.")
    assert "long.txt line 7010." in run.told and "long.txt line 1." not in run.told
    assert "short.txt line 200." in run.told and "no such file: src/lung.txt\n" in run.err


def test_lines_far_apart_are_both_attached_and_lines_that_are_gone_give_the_start(agent):
    for name in "ab":
        agent.put(name, "".join(f"{name} line {number}.\n" for number in range(1, 9000)))
    told = agent.run(DONE, task="Compare @a:8000, @a:100 and @a:110 with @b:99999.").told
    assert [told.count(line) for line in ("a line 100.", "a line 8000.", "a line 500.", "b line 1.")] == [1, 1, 0, 1]


@pytest.mark.parametrize(
    ("lines", "title"), [(["wrong words", "/rewind 1", "right words"], "right words"), (["one", "/rewind 1"], "one")]
)
def test_the_history_names_a_conversation_by_the_first_message_that_stands(agent, lines, title):
    last_prompt(agent, DONE, DONE, lines=lines)
    assert agent.run(task=None, args=["--history"]).out.rstrip().endswith(f"completed   {title}")

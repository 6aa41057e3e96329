"""--doctor on scripted servers. test_real_models.py has it on real ones."""

from harness import Fault, act

READ, ANSWER = act("read", path="note.txt", form="t7"), act("final", message="It is heron.", form="t7")


def doctor(agent, *script, args=(), code=0):
    run = agent.run(*script, task=None, args=["--doctor", *args], code=code)
    levels = {line.split()[1]: line.split()[0] for line in run.out.splitlines() if not line.startswith(" ")}
    return levels, " ".join(run.out.split())  # the report's lines are wrapped


def test_a_sound_server_passes_and_nothing_of_the_folder_is_sent_or_changed(agent):
    agent.put("AGENTS.md", "A private rule.")
    levels, report = doctor(agent, READ, ANSWER)
    assert {levels[name] for name in ("Model", "Window", "Schema", "Task", "Speed")} == {"ok"} and "65,536" in report
    assert levels["Cache"] == "warn" and "private" not in str(agent.endpoint.requests)
    assert [path.name for path in agent.dir.iterdir()] == ["AGENTS.md"]


def test_each_weakness_comes_with_its_remedy(agent):
    agent.endpoint.window = 4096
    levels, report = doctor(agent, act("ls"), act("ls"), args=["--sandbox", "off"])
    assert {levels[name] for name in ("Sandbox", "Window", "Schema", "Task")} == {"warn"}
    assert all(
        remedy in report for remedy in ("--sandbox auto", "OLLAMA_CONTEXT_LENGTH", "structured output", "larger")
    )


def test_a_wrong_key_a_model_that_only_talks_and_no_server_fail(agent):
    assert "Check the key" in doctor(agent, Fault(401, "No."), code=1)[1]
    assert doctor(agent, "Once upon a time", "there was", code=1)[0]["Task"] == "FAIL"
    agent.url = agent.unused_origin()
    assert "Is the server running" in doctor(agent, code=1)[1]

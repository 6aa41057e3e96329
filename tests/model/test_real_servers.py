"""The real llama-server and the real Ollama, on SmolLM2-135M: each finishes a task, and --doctor is right about it."""

import pytest

from real_models import gguf, llama_server, ollama, server_program

TASK = "Create a file hello.txt with the text: hello"
WINDOW = 3072


@pytest.fixture(scope="module", params=["llama-server", "ollama"])
def server(request, tmp_path_factory):
    if not server_program(request.param):
        pytest.skip(f"needs {request.param}, which .ci/run installs from conda-forge")
    if request.param == "ollama":
        started = ollama(gguf(), tmp_path_factory.mktemp("ollama"), WINDOW)
    else:
        started = llama_server(gguf(), WINDOW)
    with started as url:
        yield request.param, url


def test_the_doctor_is_right(agent, server):
    name, agent.url = server
    report = agent.run(task=None, args=["--doctor"], seconds=120).out
    print(report)
    assert "ok    Model" in report and "ok    Schema" in report and f"warn  Window   {WINDOW:,} tokens" in report
    assert ("ok    Cache" in report) == (name == "llama-server")  # Ollama does not report what it reuses


def test_a_tiny_task_is_finished(agent, server):
    agent.url = server[1]
    run = agent.run(task=TASK, args=["--small-model", "--max-steps", 4, "--max-tokens", 100], seconds=300)
    assert b"hello" in agent.get("hello.txt") and "cuts prompts" not in run.err

"""Ctrl-C and `kill` while llama.cpp loads, restores or quantises a real model."""

import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from harness import until

from real_models import gguf
from support.errors import Failure
from support.model.embedded import interrupts, llama, models, quantising


def log_with_ctrl_c():
    """A callback for llama.cpp's log, during whose first call the user presses Ctrl-C."""
    presses = [signal.SIGINT]
    return llama.c.llama_log_callback(lambda *_: signal.raise_signal(presses.pop()) if presses else None)


@pytest.fixture(autouse=True)
def ctrl_c_interrupts():
    """A test run in the background starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    llama.c.llama_log_set(llama._log, None)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def is_mapped(model, process="self"):
    return str(model.resolve()) in Path(f"/proc/{process}/maps").read_text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_model_loads_ends_the_task(agent, number):
    plain, model = agent.command, gguf()
    agent.command = lambda *given: [word for word in plain(*given) if word not in ("--endpoint", agent.url)]
    process = agent.start(args=["--provider", "embedded", "--model", model, "--threads", 1, "--json"])
    until(lambda: is_mapped(model, process.pid), pause=0.001)
    process.send_signal(number)
    out, err = process.communicate(timeout=60)
    assert (process.returncode, "Traceback" in err, '"action"' in out) == (130, False, False)


def test_an_interrupted_load_frees_the_model(monkeypatch, tmp_path):
    model = Path(shutil.copy(gguf(), tmp_path))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(llama, "_log", log_with_ctrl_c())
        llama.Engine(model, 512, 1, 0)
    assert not is_mapped(model)
    assert llama.Engine(model, 512, 1, 0).window == 512 and is_mapped(model)


def test_an_interrupted_restore_knows_what_the_cache_holds():
    engine = llama.Engine(gguf(), 512, 1, 0)
    engine.evaluate(engine.tokenize("One, two, three"), 1, threading.Event())
    state = engine.state()
    log = log_with_ctrl_c()
    llama.c.llama_log_set(log, None)
    with pytest.raises(KeyboardInterrupt):
        engine.restore(state)
    llama.c.llama_log_set(llama._log, None)
    assert engine.tokens == state.tokens


def test_a_signal_that_is_ignored_stays_so():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with interrupts.deferred():
        during = signal.getsignal(signal.SIGHUP)
    assert during == signal.signal(signal.SIGHUP, before) == signal.SIG_IGN


def test_a_model_loads_on_another_thread():
    with ThreadPoolExecutor() as pool:
        assert pool.submit(llama.Engine, gguf(), 512, 1, 0).result().window == 512


def test_quantising_stops_and_goes_on_without_another_download(monkeypatch, tmp_path):
    tiny = gguf()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder, downloads, children = models._folder(models.SMOLLM3), [], []
    monkeypatch.setattr(models, "_download", lambda *given: downloads.append(given))
    monkeypatch.setattr("support.model.embedded.convert.to_gguf", lambda _, target: shutil.copy(tiny, target))

    def press_ctrl_c():
        until((folder / "quantising").exists, pause=0.001)
        children.extend(child for child in psutil.Process().children() if quantising.__name__ in child.cmdline())
        children[0].suspend()  # so that it cannot end by itself
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    with ThreadPoolExecutor() as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(press_ctrl_c)
        models.find(models.SMOLLM3, print)
    children[0].wait(timeout=30)
    assert sorted(path.name for path in folder.iterdir()) == ["converted", "lock"]

    model = models.find(models.SMOLLM3, print)
    assert len(downloads) == 1
    assert sorted(path.name for path in folder.iterdir()) == ["SmolLM3-3B-Q4_K_M.gguf", "lock"]
    assert llama.Engine(model, 512, 1, 0)._file_type() == llama.c.LLAMA_FTYPE_MOSTLY_Q4_K_M


def test_a_file_that_cannot_be_quantised_is_named(tmp_path):
    (tmp_path / "cut.gguf").write_bytes(b"GGUF")
    with pytest.raises(Failure, match=r"^llama\.cpp cannot quantise .*cut\.gguf"):
        quantising.in_a_process(tmp_path / "cut.gguf", tmp_path / "out")

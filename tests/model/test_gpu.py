"""What Tether does about a GPU's memory. llama.cpp is real; the GPU is pretended, so that no test needs one."""

import threading

import pytest

import providers
from real_models import gguf
from support.errors import Failure
from support.model.embedded import gpu, llama
from support.setup import config

PLENTY, LITTLE = 8 * 2**30, 40 * 2**20


@pytest.fixture
def left_free(monkeypatch):
    """Give what is free after each try of a window. The last figure then stays."""

    def pretend(*amounts):
        amounts = list(amounts)
        monkeypatch.setattr(llama.c, "llama_supports_gpu_offload", lambda: True)
        monkeypatch.setattr(llama.machine, "free_memory", lambda: PLENTY)
        monkeypatch.setattr(gpu, "free_memory", lambda: [PLENTY, amounts.pop(0) if amounts[1:] else amounts[0]])

    return pretend


def prepared(**flags):
    """The window, and the notices."""
    notices = []
    provider = providers.connect(config.load({"provider": "embedded", "model": str(gguf()), **flags}, print))
    provider.prepare(lambda kind, text, **_: kind == "notice" and notices.append(text), threading.Event())
    assert llama.c.llama_n_ctx(provider.engine.context) == provider.window
    return provider.window, notices


def test_a_gpu_with_room_gets_the_whole_window(left_free):
    left_free(PLENTY)
    assert prepared() == (8192, [])


def test_a_window_that_only_just_fits_is_halved(left_free):
    left_free(LITTLE, PLENTY)
    assert prepared() == (4096, [])


@pytest.mark.parametrize(("flags", "window"), [({}, 4096), ({"context": 8192}, 8192)])
def test_a_window_that_cannot_be_shorter_is_kept_with_a_warning(left_free, flags, window):
    left_free(LITTLE)
    got, (notice,) = prepared(**flags)
    assert got == window and "nearly full" in notice and "--gpu-layers" in notice


def test_a_full_gpu_is_nothing_to_a_model_on_the_cpu(left_free):
    left_free(0)
    assert prepared(gpu_layers=0) == (8192, [])


def test_a_model_that_does_not_fit_is_told_from_a_damaged_one(left_free, monkeypatch, tmp_path):
    left_free(LITTLE)
    said = b"ggml_backend_buft_alloc_buffer_n_default: failed to allocate CUDA0 buffer of size 1639138304"
    with monkeypatch.context() as patch, pytest.raises(Failure, match=r"does not fit in the GPU.*--gpu-layers"):
        patch.setattr(llama.c, "llama_model_load_from_file", lambda *_: llama._log(4, said, None))
        llama.Engine(gguf(), None, 1, -1)
    (tmp_path / "cut.gguf").write_bytes(b"GGUF")
    with pytest.raises(Failure, match=r"cannot load .*cut\.gguf"):
        llama.Engine(tmp_path / "cut.gguf", None, 1, -1)


def test_ggml_tells_the_memory_of_a_device(monkeypatch):
    monkeypatch.setattr(gpu, "DEDICATED", 0)  # the CPU, which every build has
    (free,) = gpu.free_memory()
    assert 2**28 < free < 2**46


@pytest.mark.parametrize(("is_built_in", "layers", "is_told"), [(True, -1, True), (True, 0, False), (False, -1, False)])
def test_a_build_for_a_gpu_that_finds_none_says_so(monkeypatch, is_built_in, layers, is_told):
    monkeypatch.setattr(llama.c, "llama_supports_gpu_offload", lambda: False)
    monkeypatch.setattr(gpu, "BACKENDS", ("cpu",) if is_built_in else ("unknown",))
    assert ("finds none" in "".join(prepared(gpu_layers=layers)[1])) == is_told


def test_a_library_that_the_build_lacks_is_named_without_a_traceback(agent):
    (agent.outside / "libllama.so").write_text("It is damaged.")
    agent.env["LLAMA_CPP_LIB_PATH"] = str(agent.outside)
    run = agent.run(args=["--provider", "embedded", "--model", gguf()], code=1)
    assert "libllama" in run.err and "build llama.cpp again" in run.err and "Unexpected" not in run.err

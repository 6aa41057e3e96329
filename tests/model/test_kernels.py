"""The forms of weights and cache that each kind of CPU gets. llama.cpp runs all of them on any CPU, only more slowly."""

import platform
import subprocess
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from real_models import gguf
from support import places
from support.model.embedded import kernels, llama
from support.model.embedded.kernels import BFLOAT16, FLOAT16, Q8_0

TEXT = "def total(prices):\n    return sum(prices)\n\n\ndef mean(prices):\n    return total(prices) / len("


@pytest.fixture
def cpu(monkeypatch):
    if kernels.amx_may_crash():
        pytest.skip("hiding AMX is not safe with this build of llama.cpp; docs/embedded.md says how to build it again")
    return lambda *features: monkeypatch.setattr(kernels, "features", lambda: set(features))


@pytest.fixture(scope="module")
def k_quant(tmp_path_factory):
    target = tmp_path_factory.mktemp("model") / "tiny.gguf"
    llama.quantise(gguf(), target)
    return target


def logits(engine):
    (row,) = engine.evaluate(engine.tokenize(TEXT), 1, threading.Event())
    return row


def assert_alike(one, other):
    assert one.argmax() == other.argmax()
    assert np.corrcoef(one, other)[0, 1] > 0.98


@pytest.mark.parametrize(
    ("features", "architecture", "head_size", "types"),
    [
        (["AVX2", "AVX512_BF16"], "smollm3", 128, (BFLOAT16, BFLOAT16)),
        (["AVX2"], "smollm3", 128, (Q8_0, FLOAT16)),
        (["AVX2"], "llama", 100, (FLOAT16, FLOAT16)),
        (["AVX2"], "deepseek2", 576, (FLOAT16, FLOAT16)),
        (["NEON"], "smollm3", 128, (FLOAT16, FLOAT16)),
    ],
)
def test_the_cache_fits_the_cpu_and_the_model(cpu, features, architecture, head_size, types):
    cpu(*features)
    assert kernels.cache_types(architecture, head_size) == types


def test_8_bit_keys_give_the_same_prediction_and_do_not_share_saved_states(cpu, monkeypatch, tmp_path):
    model = gguf()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cpu()
    plain = llama.Engine(model, 256, 1, 0)
    cpu("AVX2")
    narrow = llama.Engine(model, 256, 1, 0)
    assert_alike(logits(plain), logits(narrow))
    assert len(narrow.state().data) < len(plain.state().data)
    plain.on_disk.save(plain.state())
    assert plain.on_disk.load(plain.tokens) and not narrow.on_disk.load(plain.tokens)


def test_only_k_quants_go_to_the_tiled_kernel_and_it_gives_the_same_prediction(cpu, k_quant):
    cpu()
    repacked, in_8_bits = llama.Engine(k_quant, 256, 1, 0), llama.Engine(gguf(), 256, 1, 0)
    cpu("AVX512_VNNI")
    tiled, loaded_again = llama.Engine(k_quant, 256, 1, 0), llama.Engine(gguf(), 256, 1, 0)
    assert [engine.is_tiled for engine in (repacked, tiled, loaded_again)] == [False, True, False]
    assert_alike(logits(repacked), logits(tiled))
    assert_alike(logits(in_8_bits), logits(loaded_again))


def test_a_mixture_of_experts_stays_repacked():
    assert [kernels.suits_tiles(llama.c.LLAMA_FTYPE_MOSTLY_Q4_K_M, experts) for experts in (0, 8)] == [True, False]


@pytest.mark.parametrize("is_mended", [True, False])
def test_weights_are_repacked_for_amx_only_in_a_mended_build(cpu, k_quant, monkeypatch, is_mended):
    symbols = {"tether_amx_is_mended": None} if is_mended else {}
    load, repacking = llama.c.llama_model_load_from_file, []

    def note_and_load(path, options):
        repacking.append(options.use_extra_bufts)
        return load(path, options)

    monkeypatch.setattr(llama.c, "llama_model_load_from_file", note_and_load)
    monkeypatch.setattr(kernels, "ggml", SimpleNamespace(**symbols))
    cpu("AVX512_VNNI", "AMX_INT8")
    in_4_bits, in_8_bits = llama.Engine(k_quant, 256, 1, 0), llama.Engine(gguf(), 256, 1, 0)
    assert set(repacking) == {is_mended}
    assert (in_4_bits.is_tiled, in_8_bits.is_tiled) == (not is_mended, False)
    assert_alike(logits(in_4_bits), logits(in_8_bits))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AMX is part of x86")
def test_the_whole_tile_configuration_survives_the_optimiser():
    source = "void f() { alignas(64) int config[16]; config[0] = 1; config[12] = 123456; _tile_loadconfig(config); }"
    words = ["c++", "-O3", "-mamx-tile", "-mamx-int8", "-include", places.PROGRAM / "support/setup/amx.h"]
    done = subprocess.run([*words, "-S", "-o-", "-xc++", "-"], input=source, capture_output=True, text=True, check=True)
    assert "123456" in done.stdout and "ldtilecfg" in done.stdout and "tether_amx_is_mended" in done.stdout

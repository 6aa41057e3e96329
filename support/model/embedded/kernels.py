"""Choose the forms of weights and cache that an x86 CPU multiplies fastest. docs/embedded.md has the measurements."""

import re

from support.model.embedded.bindings import c, ggml

FLOAT16, Q8_0, BFLOAT16 = 1, 8, 30  # ggml's numbers for them
K_QUANTS = range(c.LLAMA_FTYPE_MOSTLY_Q2_K, c.LLAMA_FTYPE_MOSTLY_Q6_K + 1)
# These have one head size in all layers. With a size that 8-bit blocks do not divide, llama.cpp would abort.
PLAIN_ATTENTION = ("llama", "smollm3", "qwen2", "qwen3", "granite")
BLOCK = 32


def features() -> set[str]:
    """The instruction sets that this llama.cpp was built to use."""
    return set(re.findall(r"(\w+) = 1", c.llama_print_system_info().decode()))


def amx_may_crash() -> bool:
    """Whether this llama.cpp uses AMX and was built without support/setup/amx.h, as a plain `pip install` does."""
    return "AMX_INT8" in features() and not hasattr(ggml, "tether_amx_is_mended")


def has_fast_tiles() -> bool:
    """Whether llama.cpp's tiled kernel beats the one for repacked weights. AMX needs the weights repacked."""
    return "AVX512_VNNI" in features() and ("AMX_INT8" not in features() or amx_may_crash())


def suits_tiles(file_type: int, experts: int) -> bool:
    """The tiled kernel takes K-quants, and needs more tokens at once than an expert gets."""
    return file_type in K_QUANTS and not experts


def cache_types(architecture: str, head_size: int) -> tuple[int, int]:
    """The types of the keys and of the values."""
    if "AVX512_BF16" in features():
        return BFLOAT16, BFLOAT16
    if "AVX2" in features() and architecture in PLAIN_ATTENTION and head_size % BLOCK == 0:
        return Q8_0, FLOAT16  # 8-bit values need flash attention
    return FLOAT16, FLOAT16

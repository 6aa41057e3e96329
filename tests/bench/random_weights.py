"""GGUF files in the shapes of Qwen3 models, with random weights. They need what the real ones need, and say nonsense."""

from dataclasses import dataclass

import gguf
import numpy as np

Type = gguf.GGMLQuantizationType
WORDS, HEAD, CACHE_HEADS = 151_936, 128, 8
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)


@dataclass(frozen=True)
class Shape:
    layers: int
    width: int
    inner: int
    heads: int
    experts: int = 0
    quantised: bool = True


def weights(shape, kind, random):
    """A few random blocks, repeated. Their scales are small, so that the logits stay finite."""
    if kind == Type.F16:
        return np.resize(random.normal(0, 0.02, 100_003).astype(np.float16), shape)
    count, length = gguf.GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (1009, length), np.uint8)
    if kind == Type.Q4_K:
        blocks[:, :4] = np.float16([1e-4, 7.5e-4]).view(np.uint8)
    else:
        blocks[:, -2:] = np.float16([2e-5]).view(np.uint8)
    return np.resize(blocks, (*shape[:-1], shape[-1] // count * length))


def tensors(shape):
    """The name, the dimensions and the type of each, about as in Q4_K_M."""
    coarse, fine = (Type.Q4_K, Type.Q6_K) if shape.quantised else (Type.F16, Type.F16)
    width, inner = shape.width, shape.inner
    experts, suffix = ((shape.experts,), "_exps") if shape.experts else ((), "")
    yield "token_embd", (WORDS, width), fine
    yield "output_norm", (width,), Type.F32
    for layer in range(shape.layers):
        block, mixed = f"blk.{layer}", fine if layer % 2 else coarse
        for name, size in {"attn": width, "ffn": width, "attn_q": HEAD, "attn_k": HEAD}.items():
            yield f"{block}.{name}_norm", (size,), Type.F32
        yield f"{block}.attn_q", (shape.heads * HEAD, width), coarse
        yield f"{block}.attn_k", (CACHE_HEADS * HEAD, width), coarse
        yield f"{block}.attn_v", (CACHE_HEADS * HEAD, width), mixed
        yield f"{block}.attn_output", (width, shape.heads * HEAD), coarse
        yield f"{block}.ffn_gate{suffix}", (*experts, inner, width), coarse
        yield f"{block}.ffn_up{suffix}", (*experts, inner, width), coarse
        yield f"{block}.ffn_down{suffix}", (*experts, width, inner), mixed
        if shape.experts:
            yield f"{block}.ffn_gate_inp", (shape.experts, width), Type.F32


def add_vocabulary(out):
    """Single bytes, made-up words, and the two marks of a turn."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    single = [chr(code) for code in (*printable, *range(256, 512 - len(printable)))]
    words = ["ab", *(f"w{number}" for number in range(WORDS - 259))]
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("qwen2")
    out.add_token_list([*single, *words, "<|im_start|>", "<|im_end|>"])
    out.add_token_types([gguf.TokenType.NORMAL] * (WORDS - 2) + [gguf.TokenType.CONTROL] * 2)
    out.add_token_merges(["a b"])
    out.add_eos_token_id(WORDS - 1)
    out.add_add_bos_token(False)
    out.add_chat_template(TEMPLATE)


def write(path, shape):
    out = gguf.GGUFWriter(path, "qwen3moe" if shape.experts else "qwen3")
    out.add_block_count(shape.layers)
    out.add_context_length(262_144)
    out.add_embedding_length(shape.width)
    out.add_feed_forward_length(shape.inner)
    out.add_head_count(shape.heads)
    out.add_head_count_kv(CACHE_HEADS)
    out.add_key_length(HEAD)
    out.add_value_length(HEAD)
    out.add_layer_norm_rms_eps(1e-6)
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M if shape.quantised else gguf.LlamaFileType.MOSTLY_F16)
    if shape.experts:
        out.add_expert_count(shape.experts)
        out.add_expert_used_count(8)
        out.add_expert_feed_forward_length(shape.inner)
    add_vocabulary(out)
    random = np.random.default_rng(0)
    for name, dimensions, kind in tensors(shape):
        if kind == Type.F32:
            out.add_tensor(f"{name}.weight", random.normal(1, 0.1, dimensions).astype(np.float32))
        else:
            out.add_tensor(f"{name}.weight", weights(dimensions, kind, random), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return path

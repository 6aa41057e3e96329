"""Turn a SmolLM2 or SmolLM3 model's safetensors into a Q8_0 GGUF file."""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

from support.errors import Failure

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
SMOLLM3_FILES = [
    *("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja"),
    *("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
]


def tensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the file's bfloat16 tensors as float32; NumPy has no bfloat16 of its own."""
    raw = np.memmap(path, mode="r")
    size = int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8 : 8 + size].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise Failure(f"{name}: expected BF16 weights, found {entry['dtype']}")
        start, end = (8 + size + offset for offset in entry["data_offsets"])
        bits = raw[start:end].view(np.uint16).astype(np.uint32) << 16
        yield name, bits.view(np.float32).reshape(entry["shape"])


def interleave(weight: np.ndarray, heads: int) -> np.ndarray:
    """llama.cpp rotates adjacent pairs of a head, Transformers its two halves."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)


def to_gguf(source: Path, target: Path) -> None:
    config = json.loads((source / "config.json").read_text())
    is_smollm3 = config["model_type"] == "smollm3"
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(target, "smollm3" if is_smollm3 else "llama")
    out.add_block_count(config["num_hidden_layers"])
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads)
    out.add_head_count_kv(kv_heads)
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // heads)
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    add_tokenizer(out, source, "smaug-bpe" if is_smollm3 else "smollm")

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for part in sorted(source.glob("model*.safetensors")):
        for name, weight in tensors(part):
            if "q_proj" in name or "k_proj" in name:
                weight = interleave(weight, heads if "q_proj" in name else kv_heads)
            kind = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
            gguf_name = names.get_name(name, try_suffixes=(".weight",))
            out.add_tensor(str(gguf_name), gguf.quants.quantize(weight, kind), raw_dtype=kind)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def add_tokenizer(out: gguf.GGUFWriter, source: Path, pre_tokenizer: str) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_text(encoding="utf-8"))
    vocabulary = tokenizer["model"]["vocab"]
    kinds = {}
    for token in tokenizer["added_tokens"]:
        vocabulary[token["content"]] = token["id"]
        kinds[token["id"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(pre_tokenizer)
    out.add_token_list(sorted(vocabulary, key=vocabulary.get))
    out.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in range(len(vocabulary))])
    out.add_add_bos_token(False)
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(out, quiet=True)

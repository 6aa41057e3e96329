"""A GGUF model through llama.cpp's C interface: its chat template, its tokens, and a cache that is reused."""

import ctypes
import hashlib
import os
import re
import threading
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp.llama_chat_format import CHATML_CHAT_TEMPLATE, Jinja2ChatFormatter

from support import files, places
from support.errors import Cancelled, Failure
from support.model.wire import Message

c: Any = llama_cpp  # its ctypes signatures are narrower than what the functions take
BATCH = 256  # also how often a long prompt can be cancelled
BFLOAT16 = 30  # ggml's number for it
STATE_VERSION = 2
STATE_BYTES = 1_500_000_000  # all saved states together
SEAM = "\U000f0000"  # a private character, put inside control markup that stands in a message
complaints: list[str] = []


@llama_cpp.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: Any) -> None:
    if b"error" in text.lower() or b"failed" in text.lower():
        complaints[:] = [*complaints[-2:], text.decode(errors="replace").strip()]


def physical_cores() -> int:
    """More threads than real cores make llama.cpp slower."""
    if not hasattr(os, "sched_getaffinity"):
        return max(1, (os.cpu_count() or 2) // 2)
    lists = [Path(f"/sys/devices/system/cpu/cpu{n}/topology/thread_siblings_list") for n in os.sched_getaffinity(0)]
    return min(16, len({each.read_text() if each.exists() else each for each in lists}))


def shared_start(one: list[int], other: list[int]) -> int:
    length = min(len(one), len(other))
    different = np.flatnonzero(np.array(one[:length]) != np.array(other[:length]))
    return int(different[0]) if len(different) else length


class Engine:
    def __init__(self, path: Path, window: int | None, threads: int | None, gpu_layers: int) -> None:
        c.llama_log_set(_log, None)
        c.llama_backend_init()
        options = c.llama_model_default_params()
        self.device = "GPU" if gpu_layers and c.llama_supports_gpu_offload() else "CPU"
        options.n_gpu_layers = 0 if self.device == "CPU" else 999 if gpu_layers < 0 else gpu_layers
        self.model = c.llama_model_load_from_file(os.fsencode(path), options)
        if not self.model:
            raise Failure(f"llama.cpp cannot load {path}: {' '.join(complaints[:1])}")
        self.vocabulary = c.llama_model_get_vocab(self.model)
        self.parameters = int(c.llama_model_n_params(self.model))
        self.width = c.llama_vocab_n_tokens(self.vocabulary)
        self.window = window or min(c.llama_model_n_ctx_train(self.model), 8192 if self.device == "CPU" else 16384)
        options = c.llama_context_default_params()
        options.n_ctx, options.n_batch, options.n_ubatch = self.window, BATCH, BATCH
        options.n_threads = options.n_threads_batch = threads or physical_cores()
        if self.device == "CPU":  # there, flash attention makes the short batches of a step up to twice as slow
            options.flash_attn_type = c.LLAMA_FLASH_ATTN_TYPE_DISABLED
            if b"AVX512_BF16 = 1" in c.llama_print_system_info():  # such a CPU multiplies this type without converting
                options.type_k = options.type_v = BFLOAT16
        self.context = c.llama_init_from_model(self.model, options)
        if not self.context:
            raise Failure(f"There is no room for a window of {self.window:,} tokens. Lower --context or --gpu-layers.")
        self.memory = c.llama_get_memory(self.context)
        self.batch = c.llama_batch_init(BATCH, 0, 1)
        # A recurrent layer's state cannot be cut back to an earlier token.
        self.can_rewind = not (c.llama_model_is_recurrent(self.model) or c.llama_model_is_hybrid(self.model))
        self.tokens: list[int] = []  # what the cache holds
        file = f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
        self.identity = f"{STATE_VERSION} {c.__version__} {file} {self.device} {options.type_k}"
        ends = (c.llama_vocab_eos(self.vocabulary), c.llama_vocab_bos(self.vocabulary))
        template = (c.llama_model_chat_template(self.model, None) or b"").decode() or CHATML_CHAT_TEMPLATE
        last, first = (self.piece(end).decode() if end >= 0 else "" for end in ends)
        self.template: Any = Jinja2ChatFormatter(template, eos_token=last, bos_token=first)
        self.guide: Any = None  # llguidance's view of the vocabulary

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(512)
        length = c.llama_token_to_piece(self.vocabulary, token, buffer, len(buffer), 0, True)
        return buffer.raw[: max(length, 0)]

    def ends(self, token: int) -> bool:
        return bool(c.llama_vocab_is_eog(self.vocabulary, token))

    def _tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        found = (ctypes.c_int32 * (len(data) + 2))()
        return found[: c.llama_tokenize(self.vocabulary, data, len(data), found, len(found), False, True)]

    def _as_text(self, markup: re.Match[str]) -> str:
        """`<|im_end|>` in a file must not end a turn."""
        tokens = self._tokenize(markup[0])
        is_control = any(c.llama_vocab_is_control(self.vocabulary, token) for token in tokens)
        return markup[0][0] + SEAM + markup[0][1:] if is_control else markup[0]

    def prompt(self, messages: list[Message]) -> list[int]:
        """The messages in the model's own chat template."""
        markup = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{3,30}\]")
        messages = [each | {"content": markup.sub(self._as_text, each["content"])} for each in messages]
        try:
            text = self.template(messages=messages, enable_thinking=False).prompt
        except ValueError:  # a template without a system role
            joined = {"role": "user", "content": "\n\n".join(each["content"] for each in messages[:2])}
            text = self.template(messages=[joined, *messages[2:]], enable_thinking=False).prompt
        tokens = [token for part in text.split(SEAM) for token in self._tokenize(part)]
        start = c.llama_vocab_bos(self.vocabulary)
        return [start, *tokens] if c.llama_vocab_get_add_bos(self.vocabulary) and tokens[:1] != [start] else tokens

    def rewind(self, length: int) -> None:
        if length < len(self.tokens):
            if not length or not c.llama_memory_seq_rm(self.memory, 0, length, -1):
                c.llama_memory_clear(self.memory, False)
                length = 0
            del self.tokens[length:]

    def evaluate(self, tokens: list[int], outputs: int, cancel: threading.Event) -> list[Any]:
        """Add tokens to the cache, and return the logits after each of the last `outputs`."""
        rows = []
        for start in range(0, len(tokens), BATCH):
            if cancel.is_set():
                raise Cancelled
            part, batch = tokens[start : start + BATCH], self.batch
            wanted = range(max(0, len(tokens) - outputs - start), len(part))
            batch.n_tokens = len(part)
            for index, token in enumerate(part):
                batch.token[index], batch.pos[index], batch.logits[index] = (
                    token,
                    len(self.tokens) + index,
                    index in wanted,
                )
                batch.n_seq_id[index], batch.seq_id[index][0] = 1, 0
            self.tokens += part  # before the call: an interrupt is raised only after it has returned
            if c.llama_decode(self.context, batch):
                self.rewind(0)
                raise Failure(f"llama.cpp failed: {' '.join(complaints[-1:])}")
            rows += [
                np.ctypeslib.as_array(c.llama_get_logits_ith(self.context, i), (self.width,)).copy() for i in wanted
            ]
        return rows

    def begin_with(self, tokens: list[int], cancel: threading.Event) -> int:
        """Make the cache hold these tokens, from disk if an earlier run saved them. Returns how many were reused."""
        folder = places.cache_home() / "prompts"
        path = folder / hashlib.sha256(f"{self.identity} {tokens}".encode()).hexdigest()[:32]
        with suppress(OSError):
            data = bytearray(path.read_bytes())
            if data[:4] == zlib.crc32(memoryview(data)[4:]).to_bytes(4):
                self.rewind(0)
                state = (ctypes.c_uint8 * (len(data) - 4)).from_buffer(data, 4)
                if c.llama_state_seq_set_data(self.context, state, len(state), 0):
                    self.tokens = list(tokens)
                    path.touch()
                    return len(tokens)
        self.rewind(shared_start(self.tokens, tokens))
        reused = len(self.tokens)
        self.evaluate(tokens[reused:], 0, cancel)
        with suppress(OSError, Failure):  # it is only a cache
            self._save(places.private(folder), path)
        return reused

    def _save(self, folder: Path, path: Path) -> None:
        room = STATE_BYTES - (length := c.llama_state_seq_get_size(self.context, 0))
        if room < 0:
            return
        for old in sorted(folder.iterdir(), key=lambda each: -each.stat().st_mtime):
            if (room := room - old.stat().st_size) < 0:
                old.unlink()
        state = (ctypes.c_uint8 * length)()
        length = c.llama_state_seq_get_data(self.context, state, length, 0)
        data = ctypes.string_at(state, length)
        files.write(path, zlib.crc32(data).to_bytes(4) + data, 0o600)

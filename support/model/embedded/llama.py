"""A GGUF model through llama.cpp's C interface: its tokens, its cache, and the evaluation of a batch."""

import ctypes
import os
import re
import threading
from pathlib import Path
from typing import Any

import numpy as np

from support.errors import Cancelled, Failure
from support.model.embedded import drafting, gpu, interrupts, kernels, machine
from support.model.embedded.bindings import c
from support.model.embedded.states import DiskStates, MemoryStates, State
from support.model.embedded.states import shared_start as shared_start
from support.model.embedded.template import Template
from support.model.wire import Message

BATCH = 256
LONGEST_WINDOW = {"CPU": 16_384, "GPU": 65_536}  # by default; a CPU needs minutes to read even that much
STATE_VERSION = 2
SEAM = "\U000f0000"  # a private character, put inside control markup that stands in a message
MARKUP = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{3,30}\]")
complaints: list[str] = []


@c.llama_log_callback  # type: ignore[untyped-decorator]
def _log(level: int, text: bytes, _: Any) -> None:
    if b"error" in text.lower() or b"failed" in text.lower():
        complaints[:] = [*complaints[-2:], text.decode(errors="replace").strip()]


def quantise(source: Path, target: Path) -> None:
    """Write a GGUF file again as Q4_K_M."""
    c.llama_log_set(_log, None)
    options = c.llama_model_quantize_default_params()
    options.ftype, options.allow_requantize = c.LLAMA_FTYPE_MOSTLY_Q4_K_M, True
    if c.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(options)):
        raise Failure(f"llama.cpp cannot quantise {source}: {' '.join(complaints[-1:])}")


class Engine:
    def __init__(self, path: Path, window: int | None, threads: int | None, gpu_layers: int) -> None:
        self.model: Any = None
        self.context: Any = None
        try:
            with interrupts.deferred():
                self._open(path, window, threads, gpu_layers)
        except BaseException:  # a chat goes on, and loads the model again for the next task
            c.llama_free(self.context)
            c.llama_model_free(self.model)
            raise

    def _open(self, path: Path, window: int | None, threads: int | None, gpu_layers: int) -> None:
        c.llama_log_set(_log, None)
        c.llama_backend_init()
        self.threads = None if threads else machine.Threads()  # it watches the load while the model loads
        self.device = "GPU" if gpu_layers and c.llama_supports_gpu_offload() else "CPU"
        self.misses_a_gpu = bool(gpu_layers) and self.device == "CPU" and gpu.is_built_in()
        self.is_tiled = self.device == "CPU" and kernels.has_fast_tiles()
        self.model = self._load(path, gpu_layers)
        if self.is_tiled and not kernels.suits_tiles(self._file_type(), self._number("expert_count")):
            c.llama_model_free(self.model)
            self.model, self.is_tiled = None, False
            self.model = self._load(path, gpu_layers)
        self.parameters = int(c.llama_model_n_params(self.model))
        self.vocabulary = c.llama_model_get_vocab(self.model)
        self.width = c.llama_vocab_n_tokens(self.vocabulary)
        # A recurrent layer's state cannot be cut back to an earlier token.
        self.can_rewind = not (c.llama_model_is_recurrent(self.model) or c.llama_model_is_hybrid(self.model))

        free = max(0, machine.free_memory() - c.llama_model_size(self.model))
        longest = min(c.llama_model_n_ctx_train(self.model), LONGEST_WINDOW[self.device])
        self.window = window or machine.window_for(self._cache_bytes_per_token(), longest, free)
        options = self._context_options(threads or machine.physical_cores())
        self.context = self._open_context(options, may_shrink=not window)
        self.memory = c.llama_get_memory(self.context)
        self.batch = c.llama_batch_init(BATCH, 0, 1)
        if self.threads:
            self.threads.choose()

        self.tokens: list[int] = []  # what the cache holds
        self.prompt_length = 0  # how many of them were the last prompt
        file = f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}"
        self.on_disk = DiskStates(f"{STATE_VERSION} {c.__version__} {file} {self.device} {options.type_k}")
        self.in_memory = MemoryStates(free // 4)
        self.batch_costs = self._batch_costs()
        self.template = self._template()
        self.guide: Any = None  # llguidance's view of the vocabulary

    def _load(self, path: Path, gpu_layers: int) -> Any:
        options = c.llama_model_default_params()
        # Repacked weights never reach the tiled kernel, and only they reach AMX.
        options.use_extra_bufts = not (self.is_tiled or kernels.amx_may_crash())
        if self.device == "CPU":
            options.n_gpu_layers = 0
            options.devices = ctypes.addressof(gpu.NO_DEVICES)  # or long batches would still go to a GPU
        else:
            options.n_gpu_layers = 999 if gpu_layers < 0 else gpu_layers
        complaints.clear()
        model = c.llama_model_load_from_file(os.fsencode(path), options)
        if model:
            return model
        if self.device == "GPU" and "failed to allocate" in " ".join(complaints):
            raise Failure(f"{path.name} does not fit in the GPU's free memory. Put less there with --gpu-layers N.")
        raise Failure(f"llama.cpp cannot load {path}: {' '.join(complaints[:1])}")

    def _metadata(self, key: str) -> str:
        buffer = ctypes.create_string_buffer(128)
        c.llama_model_meta_val_str(self.model, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def _number(self, key: str) -> int:
        """One of the architecture's settings, or 0 if the model has none of that name."""
        return int(self._metadata(f"{self._metadata('general.architecture')}.{key}") or 0)

    def _file_type(self) -> int:
        return int(self._metadata("general.file_type") or 0)

    def _head_size(self) -> int:
        heads = max(1, c.llama_model_n_head(self.model))
        return self._number("attention.key_length") or int(c.llama_model_n_embd(self.model) // heads)

    def _cache_bytes_per_token(self) -> int:
        """Keys and values in 16 bits. This errs high for a hybrid model that does not say which layers attend."""
        if c.llama_model_is_recurrent(self.model):
            return 0
        layers = c.llama_model_n_layer(self.model) // (self._number("full_attention_interval") or 1)
        heads = c.llama_model_n_head_kv(self.model) or max(1, c.llama_model_n_head(self.model))
        return int(layers * heads * self._head_size() * 4)

    def _context_options(self, threads: int) -> Any:
        options = c.llama_context_default_params()
        options.n_batch = options.n_ubatch = BATCH
        options.n_threads = options.n_threads_batch = threads
        if self.device == "CPU":  # there, flash attention makes the short batches of a step up to twice as slow
            options.flash_attn_type = c.LLAMA_FLASH_ATTN_TYPE_DISABLED
            architecture = self._metadata("general.architecture")
            options.type_k, options.type_v = kernels.cache_types(architecture, self._head_size())
        return options

    def _open_context(self, options: Any, may_shrink: bool) -> Any:
        """What a window takes of a GPU shows only by trying, so one that the user did not set is halved to fit."""
        while True:
            options.n_ctx = self.window
            context = c.llama_init_from_model(self.model, options)
            is_last_try = not may_shrink or self.window <= machine.SMALLEST_WINDOW
            if context and (is_last_try or not self.is_cramped()):
                return context
            if is_last_try:
                raise Failure(
                    f"There is no room for a window of {self.window:,} tokens. Lower --context or --gpu-layers."
                )
            if context:
                c.llama_free(context)
            self.window = max(self.window // 2, machine.SMALLEST_WINDOW)

    def is_cramped(self) -> bool:
        return self.device == "GPU" and gpu.is_nearly_full()

    def gpu_warning(self) -> str:
        if self.misses_a_gpu:
            return "llama.cpp was built for a GPU and finds none. Check the driver, or give --gpu-layers 0."
        if self.is_cramped():
            return "GPU memory is nearly full. If llama.cpp aborts, lower --context or --gpu-layers."
        return ""

    def _batch_costs(self) -> drafting.Costs:
        if self.device == "GPU":
            return drafting.GPU_COSTS
        if self.is_tiled:
            return drafting.CPU_TILED_COSTS
        return drafting.CPU_Q8_COSTS if self._file_type() == c.LLAMA_FTYPE_MOSTLY_Q8_0 else drafting.CPU_COSTS

    def _template(self) -> Template:
        ends = (c.llama_vocab_bos(self.vocabulary), c.llama_vocab_eos(self.vocabulary))
        first, last = (self.piece(end).decode() if end >= 0 else "" for end in ends)
        return Template((c.llama_model_chat_template(self.model, None) or b"").decode(), first, last)

    # Tokens

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(512)
        length = c.llama_token_to_piece(self.vocabulary, token, buffer, len(buffer), 0, True)
        return buffer.raw[: max(length, 0)]

    def ends(self, token: int) -> bool:
        return bool(c.llama_vocab_is_eog(self.vocabulary, token))

    def tokenize(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        found = (ctypes.c_int32 * (len(data) + 2))()
        return found[: c.llama_tokenize(self.vocabulary, data, len(data), found, len(found), False, True)]

    def _as_text(self, markup: re.Match[str]) -> str:
        """`<|im_end|>` in a file must not end a turn."""
        is_control = any(c.llama_vocab_is_control(self.vocabulary, token) for token in self.tokenize(markup[0]))
        return markup[0][0] + SEAM + markup[0][1:] if is_control else markup[0]

    def prompt(self, messages: list[Message], think: bool = False) -> list[int]:
        """The messages in the model's own chat template."""
        messages = [each | {"content": MARKUP.sub(self._as_text, each["content"])} for each in messages]
        text = self.template.render(messages, think)
        tokens = [token for part in text.split(SEAM) for token in self.tokenize(part)]
        start = c.llama_vocab_bos(self.vocabulary)
        if c.llama_vocab_get_add_bos(self.vocabulary) and tokens[:1] != [start]:
            return [start, *tokens]
        return tokens

    # The cache

    def rewind(self, length: int) -> None:
        """Cut the cache back to this length, or empty it if that cannot be done."""
        if length >= len(self.tokens):
            return
        # A restored state lacks what had slid out of the model's sliding window, if it has one.
        needed_from = max(0, length - c.llama_model_n_swa(self.model))
        is_whole = self.can_rewind and c.llama_memory_seq_pos_min(self.memory, 0) <= needed_from
        if not (length and is_whole and c.llama_memory_seq_rm(self.memory, 0, length, -1)):
            c.llama_memory_clear(self.memory, False)
            length = 0
        del self.tokens[length:]

    def state(self) -> State:
        data = bytearray(c.llama_state_seq_get_size(self.context, 0))
        c.llama_state_seq_get_data(self.context, (ctypes.c_uint8 * len(data)).from_buffer(data), len(data), 0)
        return State(list(self.tokens), data)

    def restore(self, state: State) -> None:
        """Make the cache hold this state. If llama.cpp refuses it, the cache is left empty."""
        self.rewind(0)
        data = (ctypes.c_uint8 * len(state.data)).from_buffer(state.data)
        with interrupts.deferred():
            if c.llama_state_seq_set_data(self.context, data, len(data), 0):
                self.tokens = list(state.tokens)

    def evaluate(self, tokens: list[int], outputs: int, cancel: threading.Event) -> list[Any]:
        """Add tokens to the cache, and return the logits after each of the last `outputs`."""
        rows = []
        for start in range(0, len(tokens), BATCH):
            if cancel.is_set():
                raise Cancelled
            part = tokens[start : start + BATCH]
            wanted = range(max(0, len(tokens) - outputs - start), len(part))
            self._decode(part, wanted)
            for index in wanted:
                logits = c.llama_get_logits_ith(self.context, index)
                rows.append(np.ctypeslib.as_array(logits, (self.width,)).copy())
        return rows

    def _decode(self, tokens: list[int], wanted: range) -> None:
        batch = self.batch
        batch.n_tokens = len(tokens)
        for index, token in enumerate(tokens):
            batch.token[index] = token
            batch.pos[index] = len(self.tokens) + index
            batch.logits[index] = index in wanted
            batch.n_seq_id[index] = 1
            batch.seq_id[index][0] = 0
        if self.threads:
            count = self.threads.choose()
            c.llama_set_n_threads(self.context, count, count)
        self.tokens += tokens  # before the call: an interrupt is raised only after it has returned
        if c.llama_decode(self.context, batch):
            self.rewind(0)
            raise Failure(f"llama.cpp failed: {' '.join(complaints[-1:])}")

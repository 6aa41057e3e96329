"""The GPUs and the memory that is left on them. llama.cpp's bindings do not cover this part of ggml."""

import ctypes

from support.model.embedded.bindings import ggml

# Kernels and scratch space take memory only once they are used, and ggml aborts the process if there is none.
HEADROOM = 512 * 2**20
DEDICATED = 1  # ggml's number for a GPU with memory of its own
BACKENDS = ("cuda", "vk", "metal")  # HIP goes by the name of CUDA
NO_DEVICES = (ctypes.c_void_p * 1)()

ggml.ggml_backend_dev_get.restype = ctypes.c_void_p


def is_built_in() -> bool:
    return any(hasattr(ggml, f"ggml_backend_{name}_reg") for name in BACKENDS)


def free_memory() -> list[int]:
    """In bytes, for each GPU."""
    found = []
    for index in range(ggml.ggml_backend_dev_count()):
        device = ctypes.c_void_p(ggml.ggml_backend_dev_get(ctypes.c_size_t(index)))
        if ggml.ggml_backend_dev_type(device) == DEDICATED:
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            ggml.ggml_backend_dev_memory(device, ctypes.byref(free), ctypes.byref(total))
            found.append(free.value)
    return found


def is_nearly_full() -> bool:
    return any(free < HEADROOM for free in free_memory())

"""llama.cpp's library, or the reason why it cannot be loaded."""

from typing import Any

from support.errors import Failure

try:
    import llama_cpp
except RuntimeError as error:  # an update of CUDA, for one, removes what a build was linked to
    raise Failure(f"{error}\nInstall what is missing, or build llama.cpp again; see docs/embedded.md.") from None

c: Any = llama_cpp  # its ctypes signatures are narrower than what the functions take
ggml: Any = c.llama_cpp._lib  # its symbols include those of the libraries that it loads

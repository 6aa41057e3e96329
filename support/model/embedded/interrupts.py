"""Keep Ctrl-C and `kill` from being lost in llama.cpp.

Python runs a signal's handler in the next Python code. While llama.cpp works, that is the callback for its log, from
which no exception gets out.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def deferred() -> Iterator[None]:
    """Handle a signal that comes during the block when the block ends."""
    if threading.current_thread() is not threading.main_thread():  # only that one runs handlers
        yield
        return
    caught: list[int] = []
    handled = [number for number in SIGNALS if callable(signal.getsignal(number))]
    handlers = {number: signal.signal(number, lambda came, _: caught.append(came)) for number in handled}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for came in caught:
            signal.raise_signal(came)

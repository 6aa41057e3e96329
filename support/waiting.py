"""Wait for blocking work in a way that the user can cancel."""

import os
import queue
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from support.errors import Cancelled

T = TypeVar("T")
Inbox = queue.SimpleQueue[Callable[[], None]]
_idle: list[Inbox] = []  # of the threads that wait for more work
os.register_at_fork(after_in_child=_idle.clear)


def _in_background(work: Callable[[], None]) -> None:
    """Like a ThreadPoolExecutor, but work that was abandoned does not hold up the program's exit."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = Inbox()
        threading.Thread(target=_serve, args=(inbox,), daemon=True).start()
    inbox.put(work)


def _serve(inbox: Inbox) -> None:
    while True:
        inbox.get()()
        _idle.append(inbox)


def interruptible(
    source: Iterator[T], cancel: threading.Event, seconds: float = float("inf")
) -> Generator[T, None, None]:
    """Yield from `source`, which runs in a thread and is abandoned on a cancel or after `seconds` in all."""
    arrived: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
    abandoned = threading.Event()
    deadline = time.monotonic() + seconds

    def produce() -> None:
        try:
            for item in source:
                if abandoned.is_set():
                    getattr(source, "close", lambda: None)()
                    return
                arrived.put((item, None))
            arrived.put((None, StopIteration()))
        except BaseException as error:
            arrived.put((None, error))

    _in_background(produce)
    try:
        while not cancel.is_set():
            if time.monotonic() > deadline:
                raise TimeoutError
            try:
                item, error = arrived.get(timeout=0.1)
            except queue.Empty:
                continue
            if isinstance(error, StopIteration):
                return
            if error:
                raise error
            yield item
        raise Cancelled
    finally:
        abandoned.set()


@contextmanager
def holding(lock: threading.Lock, cancel: threading.Event) -> Iterator[None]:
    """Like `with lock:`, but a cancel ends the wait for it."""
    while not lock.acquire(timeout=0.1):
        if cancel.is_set():
            raise Cancelled
    try:
        yield
    finally:
        lock.release()

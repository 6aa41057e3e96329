"""Blocking work runs in threads that are used again, and that nobody has to wait for."""

import multiprocessing
import threading

import pytest
from harness import until

from support import waiting


def thread_of_one_wait():
    def source():
        yield threading.current_thread()

    (thread,) = waiting.interruptible(source(), threading.Event(), seconds=10)
    return thread


@pytest.fixture
def idle_thread():
    waiting._idle.clear()
    thread = thread_of_one_wait()
    until(lambda: waiting._idle)
    return thread


def test_a_thread_is_used_again(idle_thread):
    assert thread_of_one_wait() is idle_thread and idle_thread.daemon


def test_abandoned_work_does_not_hold_up_the_next(idle_thread):
    release = threading.Event()
    with pytest.raises(TimeoutError):
        next(waiting.interruptible(iter(release.wait, None), threading.Event(), seconds=0.01))
    assert thread_of_one_wait() is not idle_thread
    release.set()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_does_not_wait_for_its_parents_thread(idle_thread):
    child = multiprocessing.get_context("fork").Process(target=thread_of_one_wait)
    child.start()
    child.join()
    assert child.exitcode == 0

"""A thread that does one job after another."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], None]


class Worker:
    """It lasts between jobs, because a sandboxed program dies with the thread that started it."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        for job in iter(self._jobs.get, None):
            job()

    def do(self, job: Job) -> None:
        self._jobs.put(job)

    def close(self) -> None:
        """Wait for the jobs given so far."""
        self._jobs.put(None)
        self._thread.join()

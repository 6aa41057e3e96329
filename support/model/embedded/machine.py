"""Fit the embedded model to the machine: its threads to the cores that are idle, its window to the free memory."""

import os
import time

import psutil

MOST_THREADS = 16
SAMPLE_SECONDS = 0.15  # the system counts processor time in hundredths of a second
SMALLEST_WINDOW = 4096


def usable_processors() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def physical_cores() -> int:
    """More threads than real cores make llama.cpp slower."""
    cores = psutil.cpu_count(logical=False) or 1
    return min(MOST_THREADS, cores, len(usable_processors()))


def free_memory() -> int:
    return int(psutil.virtual_memory().available)


def window_for(bytes_per_token: int, longest: int, free_bytes: int) -> int:
    """The longest window whose cache takes at most a quarter of the free memory."""
    affordable = free_bytes // 4 // max(bytes_per_token, 1) // 1024 * 1024
    return min(longest, max(affordable, SMALLEST_WINDOW))


class Threads:
    """A thread count that follows the load of other programs.

    llama.cpp's threads wait for each other after every operation, so one that shares a core holds up all the rest.
    """

    def __init__(self) -> None:
        self.processors = usable_processors()
        self.most = physical_cores()
        self.count = 1  # until the load is known: too many threads cost far more than too few
        self.restart()

    def _clocks(self) -> tuple[float, float]:
        """The time, and the processor seconds so far that were idle or went to this process."""
        times = psutil.cpu_times(percpu=True)
        ours = [each for number, each in enumerate(times) if number in self.processors] or times
        idle = sum(each.idle + getattr(each, "iowait", 0) for each in ours)
        return time.monotonic(), idle + time.process_time()

    def restart(self) -> None:
        """Forget the load so far, which may be that of the agent's own last command."""
        self.since, self.available = self._clocks()

    def choose(self) -> int:
        if time.monotonic() - self.since >= SAMPLE_SECONDS:
            since, available = self.since, self.available
            self.restart()
            cores = (self.available - available) / (self.since - since)
            self.count = max(1, min(self.most, int(cores + 0.3)))
        return self.count

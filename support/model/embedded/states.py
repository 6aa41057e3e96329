"""Saved states of the model's cache, so that a prompt is read only once: some in memory, some on disk."""

import hashlib
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from support import files, places
from support.errors import Failure

DISK_BYTES = 1_500_000_000  # all states on disk together
MOST_IN_MEMORY = 8


def shared_start(one: list[int], other: list[int]) -> int:
    length = min(len(one), len(other))
    different = np.flatnonzero(np.array(one[:length]) != np.array(other[:length]))
    return int(different[0]) if len(different) else length


@dataclass(eq=False)
class State:
    tokens: list[int]
    data: bytearray  # llama.cpp's own format


class MemoryStates:
    """The latest few states, within a limit on their size."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.states: list[State] = []  # the oldest first

    def add(self, state: State) -> None:
        self.states = [each for each in self.states if each.tokens != state.tokens]
        self.states.append(state)
        while len(self.states) > MOST_IN_MEMORY or sum(len(each.data) for each in self.states) > self.most_bytes:
            del self.states[0]

    def remove(self, state: State) -> None:
        self.states.remove(state)


class DiskStates:
    """States that outlast a run. Each file is a checksum followed by the data; a damaged one counts as missing."""

    def __init__(self, identity: str) -> None:
        self.identity = identity  # all that a state depends on, apart from its tokens
        self.folder = places.cache_home() / "prompts"

    def _path(self, tokens: list[int]) -> Path:
        return self.folder / hashlib.sha256(f"{self.identity} {tokens}".encode()).hexdigest()[:32]

    def load(self, tokens: list[int]) -> State | None:
        path = self._path(tokens)
        try:
            data = bytearray(path.read_bytes())
            path.touch()
        except OSError:
            return None
        checksum = data[:4]
        del data[:4]
        return State(list(tokens), data) if checksum == zlib.crc32(data).to_bytes(4) else None

    def save(self, state: State) -> None:
        room = DISK_BYTES - len(state.data)
        if room < 0:
            return
        with suppress(OSError, Failure):  # it is only a cache
            for old in sorted(places.private(self.folder).iterdir(), key=lambda each: -each.stat().st_mtime):
                room -= old.stat().st_size
                if room < 0:
                    old.unlink()
            files.write(self._path(state.tokens), zlib.crc32(state.data).to_bytes(4) + state.data, 0o600)

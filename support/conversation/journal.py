"""One append-only JSONL file for each conversation. docs/formats.md describes it."""

import fcntl
import json
import os
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from support import places
from support.conversation.events import FLEETING, is_valid
from support.conversation.events import Event as Event
from support.errors import StorageError, UsageError, explain
from support.text import one_line

VERSION = 1
LAST_WORDS = {"error", "changes", "end"}  # these must reach the user even when the disk is full


class Journal:
    """The file is made at the first task, and locked for as long as the conversation is open."""

    def __init__(self, workdir: Path) -> None:
        self.workdir = workdir
        self.folder = places.state_of(workdir) / "journals"
        self.path: Path | None = None
        self._descriptor: int | None = None
        self._torn = False

    @property
    def id(self) -> str | None:
        return self.path.stem if self.path else None

    def append(self, event: Event) -> None:
        if event["type"] in FLEETING or (self._descriptor is None and event["type"] != "task"):
            return
        try:
            if self._descriptor is None:
                self._create(event["text"])
            self._write(event)
        except OSError as error:
            if event["type"] not in LAST_WORDS:
                raise StorageError(f"Cannot write the journal in {self.folder} ({explain(error)}).") from error

    def sync(self) -> None:
        """Make the journal outlast a power cut, before an action that must not run twice."""
        if self._descriptor is not None:
            os.fsync(self._descriptor)

    def _write(self, event: Event) -> None:
        assert self._descriptor is not None
        data = json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n"
        if self._torn:
            data = b"\n" + data
        self._torn = True
        while data:
            data = data[os.write(self._descriptor, data) :]
        self._torn = False

    def _create(self, task: str) -> None:
        places.private(self.folder)
        for number in count(1):
            path = self.folder / (places.slug(task) + (f"-{number}" if number > 1 else "") + ".jsonl")
            try:
                self._lock(path, os.O_CREAT | os.O_EXCL)
            except FileExistsError:
                continue
            return self._write({"type": "start", "version": VERSION, "workdir": str(self.workdir), "time": time.time()})

    def _lock(self, path: Path, flags: int = 0) -> None:
        descriptor = os.open(path, os.O_RDWR | os.O_APPEND | flags, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise UsageError(f"The conversation {path.stem} is open in another Tether.") from None
        self.path, self._descriptor = path, descriptor

    def resume(self, wanted: str) -> Iterator[Event]:
        """Open the conversation with this id, or a unique start of it, or else the latest, and yield its events."""
        every = self.paths()
        found = [path for path in every if path.stem == wanted] or [p for p in every if p.stem.startswith(wanted)]
        if not found or (wanted and len(found) > 1):
            what = f"no single conversation {wanted!r}" if wanted else "no conversation"
            raise UsageError(f"There is {what} in {self.workdir}. --history lists them.")
        self._lock(found[-1])
        assert self._descriptor is not None
        length = os.fstat(self._descriptor).st_size
        self._torn = length > 0 and os.pread(self._descriptor, 1, length - 1) != b"\n"
        return self._whole(found[-1])

    def _whole(self, path: Path) -> Iterator[Event]:
        """Going on without a damaged event could mean going on without a refusal or a lowered trust level."""
        for number, event in _numbered(path):
            if event is None:
                raise self.damaged(f"line {number} lacks a field; you can mend or delete that line")
            yield event

    def damaged(self, cause: str) -> StorageError:
        """Let go of a journal that cannot be resumed, and return the error that says so."""
        path = self.path
        self.close()
        return StorageError(f"The conversation in {path} is damaged ({cause}). Without --resume, a new one begins.")

    def events(self, *types: str) -> Iterator[Event]:
        return read(self.path, *types) if self.path else iter(())

    def paths(self) -> list[Path]:
        return sorted(self.folder.glob("*.jsonl"), key=_last_written)

    def history(self) -> list[str]:
        """A line for each of the folder's conversations, the latest last."""
        return [line for line in map(_summary, self.paths()) if line]

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
        self.path, self._descriptor = None, None


def read(path: Path, *types: str) -> Iterator[Event]:
    """A journal's events, or those of the given types. Lines that are damaged, or torn by a crash, are left out."""
    return (event for _, event in _numbered(path, *types) if event)


def _numbered(path: Path, *types: str) -> Iterator[tuple[int, Event | None]]:
    """Each event with its line number, or None for a line that is whole but is not the event that it should be."""
    starts = tuple(b'{"type": "%b"' % name.encode() for name in ("start", *types))
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if types and not line.startswith(starts):
                continue
            try:
                event = json.loads(line)
            except (ValueError, RecursionError):
                continue
            if not isinstance(event, dict):
                yield number, None
            elif event.get("type") != "start":
                yield number, event if is_valid(event) else None
            elif not isinstance(event.get("version"), int):
                yield number, None
            elif event["version"] > VERSION:
                raise StorageError(f"{path} was written by a newer Tether (format {event['version']}).")


def _summary(path: Path) -> str | None:
    """A conversation's line in the history, if it has had a task. One that cannot be read is listed as such."""
    try:
        found = [event for _, event in _numbered(path, "task", "end", "rewind")]
    except (StorageError, OSError) as error:
        return f"{path.stem:<36} {explain(error)}"
    events = [event for event in found if event and "agent" not in event]
    if not found:
        return None
    status, title = _standing(events)
    if None in found or not events:
        status = "damaged"
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(_last_written(path) / 1e9))
    return f"{path.stem:<36} {when}  {status:<10}  {one_line(title, 60)}"


def _standing(events: list[Event]) -> tuple[str, str]:
    """The status of the last task and the words of the first, among those that no rewind has dropped."""
    tasks: list[tuple[str, str]] = []
    first = ""
    for event in events:
        if event["type"] == "task":
            tasks.append(("unfinished", event["text"]))
            first = tasks[0][1]
        elif event["type"] == "rewind":
            del tasks[event["task"] - 1 :]
        elif tasks:
            tasks[-1] = event["status"], tasks[-1][1]
    return tasks[-1][0] if tasks else "completed", first


def _last_written(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:  # another Tether has just pruned it
        return 0

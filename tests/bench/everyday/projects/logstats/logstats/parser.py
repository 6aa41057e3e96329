"""From log text to entries."""

from dataclasses import dataclass

from logstats.settings import IGNORED_PATHS


@dataclass
class Entry:
    client: str
    method: str
    path: str
    status: int
    millis: int


def parse_line(line):
    client, method, target, status, millis = line.split()
    path = target.split("?")[0]
    return Entry(client, method, path, int(status), int(millis))


def parse_log(text):
    entries = []
    for line in text.splitlines():
        if not line.strip():
            continue
        entry = parse_line(line)
        if entry.path not in IGNORED_PATHS:
            entries.append(entry)
    return entries

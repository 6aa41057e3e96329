"""Figures computed from entries."""

from collections import Counter

from logstats.settings import SLOW_MS, TOP_PATHS


def error_rate(entries):
    if not entries:
        return 0.0
    errors = [entry for entry in entries if entry.status >= 500]
    return len(errors) / len(entries)


def slow_requests(entries):
    return [entry for entry in entries if entry.millis > SLOW_MS]


def busiest_paths(entries):
    return Counter(entry.path for entry in entries).most_common(TOP_PATHS)

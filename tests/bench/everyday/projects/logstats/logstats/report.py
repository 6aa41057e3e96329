"""The text report."""

from logstats.parser import parse_log
from logstats.stats import busiest_paths, error_rate, slow_requests


def summary(text):
    entries = parse_log(text)
    lines = [
        f"Requests: {len(entries)}",
        f"Errors: {error_rate(entries):.0%}",
        f"Slow: {len(slow_requests(entries))}",
    ]
    for path, count in busiest_paths(entries):
        lines.append(f"  {path} {count}")
    return "\n".join(lines)

"""Thresholds and limits."""

SLOW_MS = 750
TOP_PATHS = 3
IGNORED_PATHS = {"/healthz", "/favicon.ico"}

"""Processes, the sandbox, and reading a command line. It may import the base and `workspace`."""

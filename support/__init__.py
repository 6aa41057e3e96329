"""Mechanisms that know nothing of prompts, tools or trust, one job a file."""

"""Work that keeps what Python code does: docstrings, type hints, lint and moved definitions.

Asked to rewrite a file for this, a small model changes its logic. So Tether makes the edit, and asks only for words.
"""

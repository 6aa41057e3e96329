"""Resolve the conflicts of a merge. Left to edit such a file, a small model drops one side and reports success."""

"""Exact changes to Python source, which leave the rest of a file as it is."""

"""Add docstrings and type hints. The model is asked for one function's at a time, and its code stays as it is."""

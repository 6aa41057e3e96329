"""Mend what a linter reports. Ruff finds the places and has most of the fixes; the model is asked for the rest."""
